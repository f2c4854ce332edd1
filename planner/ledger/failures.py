"""What can go wrong with a ledger on either database, in the user's words."""

from topoplan.planner.model.diagnostics import TopoplanError, error

_RESTORE = "Restore it from a backup: `topoplan state import` reads an export into an empty ledger"


def missing(ledger: str) -> TopoplanError:
    hint = "Check --state and TOPOPLAN_STATE; the first `topoplan apply` creates a ledger"
    return TopoplanError(error("ledger-missing", f"There is no ledger at {ledger}", hint))


def not_a_ledger(ledger: str, what: str) -> TopoplanError:
    hint = "Check --state and TOPOPLAN_STATE; the name of an export must end in .json"
    return TopoplanError(error("not-a-ledger", f"{ledger} is not a topoplan ledger: {what}", hint))


def corrupt(ledger: str, cause: str) -> TopoplanError:
    return TopoplanError(error("ledger-corrupt", f"The ledger {ledger} is corrupt: {cause}", _RESTORE))


def locked(ledger: str, holder: str | None, seconds: float) -> TopoplanError:
    message = f"The ledger {ledger} is locked: waited {seconds:g} s for {holder or 'another program'}"
    hint = "Try again, or raise --lock-timeout; the lock ends with its process and never needs breaking"
    return TopoplanError(error("ledger-locked", message, hint))


def denied(ledger: str, cause: str) -> TopoplanError:
    hint = "`plan` needs permission to read the ledger; `apply` also to write it, and a file's directory"
    return TopoplanError(error("ledger-denied", f"The ledger {ledger} refuses access: {cause}", hint))


def disk_full(ledger: str, cause: str) -> TopoplanError:
    message = f"The disk of the ledger {ledger} is full or failing: {cause}"
    return TopoplanError(error("ledger-disk", message, "Nothing was lost; make room and try again"))


def conflict(what: str) -> TopoplanError:
    hint = "Nothing was written. Plan again; if it happens again, run `topoplan state verify`"
    return TopoplanError(error("ledger-conflict", f"The ledger refused the write: {what}", hint))


def failed(ledger: str, cause: str) -> TopoplanError:
    hint = "Nothing was written; check --state and TOPOPLAN_STATE, and try again"
    return TopoplanError(error("ledger-failed", f"The ledger {ledger} cannot be used: {cause}", hint))
