"""Who changed what, and who held a value when."""

from topoplan.planner.api.ledgers import pick_stack
from topoplan.planner.ledger import Ledger
from topoplan.planner.ledger.history import OUTPUTS_ADDRESS, SITE_ADDRESS, find_applies, find_holders
from topoplan.planner.model.address import MODULE, split_address
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.wording import nearest


def applies(ledger: Ledger, stack: str | None, address: str | None, limit: int | None) -> list[Values]:
    """Oldest first, of every stack unless one is named."""
    if address is not None:
        _require_address(address)
    with ledger.inspect() as snapshot:
        return find_applies(snapshot.database, stack and pick_stack(snapshot, stack), address, limit)


def holders(ledger: Ledger, stack: str | None, value: str, limit: int | None) -> list[Values]:
    """Oldest first. The present holder has no `until`."""
    with ledger.inspect() as snapshot:
        found = find_holders(snapshot.database, value, stack and pick_stack(snapshot, stack))
    return found[-limit:] if limit else found


def _require_address(address: str) -> None:
    kind, key = split_address(address)
    if address in (SITE_ADDRESS, OUTPUTS_ADDRESS) or (kind in (*KINDS, MODULE) and key and key.isprintable()):
        return
    if key and kind not in KINDS and (close := nearest(kind, KINDS)):
        hint = f"did you mean {close}.{key}?"
    else:
        hint = "write it as KIND.KEY, such as server.web; for an IP address or a segment id, use --value"
    raise TopoplanError(error("history-address", f"{address!r} is not the address of a resource", hint))
