"""What a plan has to do with reservations: the values that it would reserve, and those in its way."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from topoplan.planner.engine.claims.book import Book
from topoplan.planner.engine.subnets.blocks import BlockIndex
from topoplan.planner.engine.subnets.uniqueness import subnet_block
from topoplan.planner.model.claims import Claim
from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.model.kinds import claims_only_of
from topoplan.planner.model.plan import Plan
from topoplan.planner.model.reservations import Reservation, Reservations, is_reservable
from topoplan.planner.model.wording import listed

# By the code of a shortage, how the names of the spaces start that it can be about.
SHORTAGES = {"subnet-full": "ip ", "pool-full": "prefix", "no-segment-id": "segment "}


def new_values(plans: Iterable[Plan]) -> dict[tuple[str, str], list[Claim]]:
    """By stack and address, the values that the plans give out."""
    return {
        (plan.stack, change.address): claims
        for plan in plans
        for change in plan.changes
        if (claims := list(filter(is_reservable, claims_only_of(change.new, change.old))))
    }


def meets_reservation(plans: Iterable[Plan], reservations: Reservations) -> bool:
    """Whether a value of the plans may be reserved for somebody else.

    Blocks count on any network, since the site's unique prefixes may keep them apart.
    """
    wishes = new_values(plans).items() if reservations else ()
    blocks = BlockIndex((block, each) for each in reservations.items if (block := subnet_block(each.claim)))
    for owner, claim in ((owner, claim) for owner, claims in wishes for claim in claims):
        near = blocks.overlapping(block) if (block := subnet_block(claim)) else ()
        if reservations.against(claim, *owner) or any(reservations.binds(each, *owner) for _, each in near):
            return True
    return False


def with_reservations_named(diagnostics: list[Diagnostic], book: Book) -> Iterator[Diagnostic]:
    """A shortage may be only of values that nobody has reserved."""
    for each in diagnostics:
        spaces = (
            [s for s in book.drawn_on if s.startswith(SHORTAGES[each.code])] if each.code in SHORTAGES else []
        )
        if names := sorted({found.name for space in spaces for found in book.reservations.within(space)}):
            hint = f"{each.hint}; or end a reservation with `topoplan state release {names[0]}`"
            each = replace(each, message=f"{each.message}. Values are reserved by {listed(names)}", hint=hint)
        yield each


def contested(book: Book) -> list[Reservation]:
    return [Reservation("", asker.stack, asker.address, claim) for claim, asker, _ in book.refused]
