"""Filling an empty ledger from an export."""

from collections.abc import Iterator

from sqlalchemy import select, update

from topoplan.planner.ledger import reservations, schema, tables
from topoplan.planner.ledger.backends.database import Database, Row, to_json
from topoplan.planner.ledger.exports.contents import Contents
from topoplan.planner.ledger.records import pending_row, resource_rows, stack_row
from topoplan.planner.ledger.storing import crowd_of, stored_claims, use_rows
from topoplan.planner.ledger.unique_claims import store_unique_claims
from topoplan.planner.model.diagnostics import TopoplanError, error


def restore(database: Database, contents: Contents) -> None:
    """A whole ledger keeps its identity, and so its saved plans. A part of one must not pass for it."""
    _require_empty(database)
    fill(database, contents)
    if contents.only_stack:
        database.run(update(tables.ledger).values(identity=schema.new_identity()))


def fill(database: Database, contents: Contents) -> None:
    database.run(update(tables.ledger).values(identity=contents.identity, serial=contents.serial))
    database.load(tables.stacks, map(stack_row, contents.stacks))
    database.load(tables.resources, resource_rows(contents.resources))
    database.load(tables.claims, _claim_rows(contents, database.now))
    store_unique_claims(database)
    database.load(tables.uses, use_rows(database, {each.id: each for each in contents.resources}))
    database.load(tables.pending, (pending_row(**each) for each in contents.pending))
    database.load(tables.applies, (tuple(each.values()) for each in contents.applies))
    database.load(tables.changes, _change_rows(contents))
    database.load(tables.released, (row for row in _holding_rows(contents) if row[-1]))
    database.load(tables.reservations, reservations.rows_of(contents.reservations))


def _require_empty(database: Database) -> None:
    for table in (tables.stacks, tables.pending, tables.applies, tables.reservations):
        if database.scalar(select(select(table).exists())):
            message = f"the ledger {database.display} is not empty"
            hint = "import into a new file or an empty database, and point --state at it once that has worked"
            raise TopoplanError(error("ledger-not-empty", message, hint))


def _claim_rows(contents: Contents, now: str) -> Iterator[Row]:
    since = {row[:3]: row[-2] for row in _holding_rows(contents) if not row[-1]}
    for resource in contents.resources:
        for claim in stored_claims(resource):
            yield *claim, resource.id, crowd_of(resource), since.get(claim, now)


def _change_rows(contents: Contents) -> Iterator[Row]:
    for *plain, before, after in map(dict.values, contents.changes):
        yield *plain, to_json(before), to_json(after)


def _holding_rows(contents: Contents) -> Iterator[Row]:
    for space, low, high, *rest in map(dict.values, contents.holdings):
        yield space, *(int(digits, 16).to_bytes(tables.NUMBER_BYTES) for digits in (low, high)), *rest
