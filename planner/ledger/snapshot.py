"""Reading a ledger that exists."""

from sqlalchemy import func, select

from topoplan.planner.ledger import failures, tables
from topoplan.planner.ledger.backends.database import Database, from_json
from topoplan.planner.ledger.other_stacks import StoredOtherStacks
from topoplan.planner.ledger.records import FEW, read_resources, read_stacks, select_resources
from topoplan.planner.model.kinds import upgraded
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.site import Site
from topoplan.planner.model.world import StackRecord, World


class StoredSnapshot:
    identity: str | None
    serial: int

    def __init__(self, database: Database) -> None:
        self.database = database
        rows = list(database.rows(select(tables.ledger)))
        if len(rows) != 1:
            raise failures.corrupt(database.display, f"it has {len(rows)} identities instead of one")
        self.identity, self.serial = rows[0]

    def world(self, stack: str) -> World:
        columns = tables.resources.c
        own = select_resources(columns.stack == stack)
        others = select_resources(columns.stack != stack, columns.kind.in_(FEW))
        site_stack, site = self._site()
        return World(
            stack=self.stack(stack) or StackRecord(stack),
            ledger=self.identity,
            ledger_serial=self.serial,
            site=site,
            site_stack=site_stack,
            resources={each.id: each for each in read_resources(self.database, own, others)},
            other_stacks=StoredOtherStacks(self.database, stack),
            pending=self.pending(),
            once_had=lambda address: self._once_had(stack, address),
        )

    def stack(self, name: str) -> StackRecord | None:
        return next(iter(read_stacks(self.database, name)), None)

    def stacks(self) -> dict[str, StackRecord]:
        return {record.name: record for record in read_stacks(self.database)}

    def resources(self, stack: str | None = None, kind: str | None = None) -> list[Resource]:
        wanted = {name: value for name, value in (("stack", stack), ("kind", kind)) if value is not None}
        return read_resources(self.database, select_resources().filter_by(**wanted))

    def pending(self) -> dict[str, list[Resource]]:
        rows = self.database.rows(select(tables.pending).order_by(tables.pending.c.stack))
        return {stack: [upgraded(Resource(**each)) for each in from_json(text)] for stack, text in rows}

    def counts(self) -> list[int]:
        """Of stacks, resources and applies."""
        counted = (tables.stacks, tables.resources, tables.applies)
        return [self.database.scalar(select(func.count()).select_from(table)) for table in counted]

    def _once_had(self, stack: str, address: str) -> bool:
        from topoplan.planner.ledger.history import find_applies

        return bool(find_applies(self.database, stack, address, limit=1))

    def _site(self) -> tuple[str | None, Site | None]:
        columns = tables.stacks.c
        rows = list(self.database.rows(select(columns.name, columns.site).where(columns.site.is_not(None))))
        return (rows[0][0], Site.from_json(from_json(rows[0][1]))) if rows else (None, None)
