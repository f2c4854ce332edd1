"""The claims that keep subnets apart within the site's `unique_prefixes`, under the table's constraints.

A block claims its part of those prefixes, in one space for the whole ledger. Blocks that overlapped before
the site forbade it share one claim, so they can stay, and nothing new can join them.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, select

from topoplan.planner.engine.subnets.blocks import BlockIndex, sized_block
from topoplan.planner.engine.subnets.uniqueness import UniquePrefixes
from topoplan.planner.ledger import failures
from topoplan.planner.ledger.backends.database import Database, Row, from_json
from topoplan.planner.ledger.records import NUMEROUS, read_resources, select_resources
from topoplan.planner.ledger.storing import claim_from, stored_claims
from topoplan.planner.ledger.tables import NUMBER_BYTES, claims, resources, stacks
from topoplan.planner.model.claims import describe_claim
from topoplan.planner.model.ip import Block
from topoplan.planner.model.resources import SITE, Resource
from topoplan.planner.model.site import Site

_BLOCKS, _UNIQUE = "cidr", "unique"  # how the names of their spaces start


class HeldBlock(NamedTuple):
    block: Block
    holder: str


def new_blocks(database: Database, put: Iterable[Resource]) -> set[HeldBlock]:
    """Before a write: the blocks that it adds. What a cloud has built is a fact, and is always recorded."""
    planned = {
        _held_block(*claim, each.id)
        for each in put
        if each.kind not in NUMEROUS and not each.cloud
        for claim in stored_claims(each)
        if claim[0].startswith(_BLOCKS)
    }
    if not planned:
        return planned
    return planned - _stored_blocks(
        database, database.among(claims.c.holder, {each.holder for each in planned})
    )


def store_unique_claims(database: Database, new: Collection[HeldBlock] = ()) -> None:
    """After a write. Each new block claims all of its part, so the database refuses one that overlaps."""
    parts = _parts(database)
    old = _outermost(part for part, whole in parts if whole not in new)
    due = {*map(_row, old), *(_row(part) for part, whole in parts if whole in new)}
    stored = _stored_rows(database)
    if stale := {row[3] for row in stored - due}:
        database.run(delete(claims).where(database.among(claims.c.holder, stale)))
    fresh = sorted(row for row in due if row not in stored or row[3] in stale)
    try:
        with database.recoverable():
            database.load(claims, [(*row, None, database.now) for row in fresh])
    except database.integrity_error:
        raise failures.conflict(_name_clash(database, parts, new)) from None


def unique_claim_problems(database: Database) -> Iterator[str]:
    """The blocks' own claims must be sound."""
    due = {_row(part): part for part in _outermost(part for part, _ in _parts(database))}
    stored = _stored_rows(database)
    for part in sorted(due[row] for row in due.keys() - stored):
        yield f"{part.holder} has no claim on {part.block}, within the site's unique_prefixes"
    for *claim, holder in sorted(stored - due.keys()):
        value = describe_claim(claim_from(*claim))
        yield f"{value} is claimed as unique for {holder.removeprefix(f'{SITE}/')}, which has no right to it"


def is_unique_claim(space: str) -> bool:
    return space.startswith(_UNIQUE)


def _stored_rows(database: Database) -> set[Row]:
    return set(database.rows(select(*claims.c["space", "low", "high", "holder"]).where(_of_sort(_UNIQUE))))


def _parts(database: Database) -> list[tuple[HeldBlock, HeldBlock]]:
    """Each part of a block that lies in the unique prefixes, and the whole block."""
    site = from_json(database.scalar(select(stacks.c.site).where(stacks.c.site.is_not(None))))
    unique = UniquePrefixes(site and Site.from_json(site))
    held = _stored_blocks(database, _of_sort(_BLOCKS)) if unique.blocks else ()
    return [(HeldBlock(part, each.holder), each) for each in held for part in unique.parts_of(each.block)]


def _outermost(parts: Iterable[HeldBlock]) -> list[HeldBlock]:
    kept: list[HeldBlock] = []
    for each in sorted(parts):
        if not (kept and kept[-1].block.overlaps(each.block)):
            kept.append(each)
    return kept


def _row(part: HeldBlock) -> Row:
    """The holder is not the resource's id, since a resource's claims are those that follow from it alone."""
    low, high = (number.to_bytes(NUMBER_BYTES) for number in (part.block.first, part.block.last))
    return f"{_UNIQUE}{part.block.version} site", low, high, f"{SITE}/{part.holder}"


def _of_sort(start: str) -> ColumnElement[bool]:
    return and_(claims.c.space >= f"{start}4", claims.c.space < f"{start}7")


def _stored_blocks(database: Database, condition: ColumnElement[bool]) -> set[HeldBlock]:
    rows = database.rows(select(*claims.c["space", "low", "high", "holder"]).where(condition))
    return {_held_block(*row) for row in rows if row[0].startswith(_BLOCKS)}


def _held_block(space: str, low: bytes, high: bytes, holder: str) -> HeldBlock:
    first, last = int.from_bytes(low), int.from_bytes(high)
    return HeldBlock(sized_block(int(space[len(_BLOCKS)]), first, last - first + 1), holder)


def _name_clash(
    database: Database, parts: list[tuple[HeldBlock, HeldBlock]], new: Collection[HeldBlock]
) -> str:
    """A constraint does not say who has the value that it refuses."""
    index = BlockIndex((part.block, whole) for part, whole in sorted(parts))
    for part, whole in sorted(each for each in parts if each[1] in new):
        if rival := next((other for _, other in index.overlapping(part.block) if other != whole), None):
            query = select_resources(database.among(resources.c.id, (whole.holder, rival.holder)))
            names = {each.id: each.describe("") for each in read_resources(database, query)}
            one, other = (f"{each.block} of {names.get(each.holder, each.holder)}" for each in (whole, rival))
            return f"{one} would overlap {other}, within the site's unique_prefixes"
    return "its table of claims does not agree with its records"
