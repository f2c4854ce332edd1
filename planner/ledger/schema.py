"""Making a ledger's tables, and bringing an older ledger's up to date.

To change them, edit `tables.py`, add a migration under `migrations/versions/` and list it in `REVISIONS`.
"""

import os
from pathlib import Path

from sqlalchemy import select

from topoplan.planner.ledger import failures, tables
from topoplan.planner.ledger.backends.database import Database
from topoplan.planner.model.diagnostics import TopoplanError, error

REVISIONS = ("0001",)  # oldest first; listed here because Alembic takes half a second to import
MIGRATIONS = Path(__file__).with_name("migrations")


def require_current(database: Database) -> None:
    """Readers never migrate: an upgrade on one machine must not lock the older releases out."""
    if not is_current(database):
        message = f"the ledger {database.display} has the tables of an older release of topoplan"
        hint = "run `topoplan state migrate` once, or any `topoplan apply`, with permission to write"
        raise TopoplanError(error("ledger-outdated", message, hint))


def prepare(database: Database) -> None:
    """Runs under the write lock and in its transaction, so of two first runs one finds it done."""
    if not database.has_ledger():
        create(database)
    elif not is_current(database):
        migrate(database)


def create(database: Database) -> None:
    tables.metadata.create_all(database.connection, checkfirst=False)
    for statement in tables.GUARDS[database.connection.dialect.name]:
        database.connection.exec_driver_sql(statement)
    database.load(tables.revision, [(REVISIONS[-1],)])
    database.load(tables.ledger, [(new_identity(), 0)])


def migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": database.connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def new_identity() -> str:
    return os.urandom(16).hex()


def is_current(database: Database) -> bool:
    revision: str | None = database.scalar(select(tables.revision))
    if revision is None:
        raise failures.corrupt(database.display, "it does not say which revision its tables have")
    if revision not in REVISIONS:
        message = (
            f"the ledger {database.display} was written by a newer release of topoplan: "
            f"its tables have revision {revision}, and this release knows up to {REVISIONS[-1]}"
        )
        raise TopoplanError(error("ledger-newer", message, "upgrade topoplan"))
    return revision == REVISIONS[-1]
