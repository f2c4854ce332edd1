"""One apply at a time for each stack on a cloud, under a lease that ends by itself."""

from sqlalchemy import delete, select, update

from topoplan.planner.ledger.author import Author
from topoplan.planner.ledger.backends.database import Database
from topoplan.planner.ledger.tables import leases
from topoplan.planner.model.diagnostics import TopoplanError, error


def take(database: Database, stack: str, author: Author, seconds: float) -> int:
    token, holder, expires = _latest(database, stack)
    if expires and expires > database.time():
        message = f"stack {stack} is being applied by {holder}, whose lease runs until {expires[:19]}Z"
        hint = "wait for that apply; if it has died, its lease ends by itself at that time"
        raise TopoplanError(error("stack-busy", message, hint))
    database.run(delete(leases).filter_by(stack=stack))
    database.load(leases, [(stack, token + 1, str(author), database.time(ahead=seconds))])
    return token + 1


def renew(database: Database, stack: str, token: int, seconds: float) -> None:
    """A lease that ran out is still good if nobody has taken one since."""
    newest, holder, expires = _latest(database, stack)
    if newest != token or not expires:
        successor = f" to {holder}" if newest > token else ""
        message = f"this apply has lost its lease on stack {stack}{successor}"
        hint = "apply again once no other apply is running; it finishes what this one began"
        raise TopoplanError(error("lease-lost", message, hint))
    database.run(update(leases).filter_by(stack=stack).values(expires=database.time(ahead=seconds)))


def release(database: Database, stack: str, token: int) -> None:
    database.run(update(leases).filter_by(stack=stack, token=token).values(expires=None))


def _latest(database: Database, stack: str) -> tuple[int, str, str | None]:
    rows = list(database.rows(select(*leases.c["token", "holder", "expires"]).filter_by(stack=stack)))
    return rows[0] if rows else (0, "", None)
