"""What a plan has to do with reservations: the values that it would reserve, and those in its way."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from topoplan.planner.engine.claims.book import Book
from topoplan.planner.engine.subnets.blocks import BlockIndex
from topoplan.planner.engine.subnets.uniqueness import subnet_block
from topoplan.planner.model.claims import Claim
from topoplan.planner.model.diagnostics import Diagnostic, has_errors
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
    """A shortage may be only of values that nobody has reserved. Any reservation in the way can be ended."""
    known = sorted({each.name for each in book.reservations.items}) if has_errors(diagnostics) else []
    for each in diagnostics:
        spaces = (
            [s for s in book.drawn_on if s.startswith(SHORTAGES[each.code])] if each.code in SHORTAGES else []
        )
        if names := sorted({found.name for space in spaces for found in book.reservations.within(space)}):
            each = replace(each, message=f"{each.message}. Values are reserved by {listed(names)}")
        if names := names or [name for name in known if f"the reservation {name} (" in each.message]:
            release = f"topoplan state release {shlex.quote(names[0])}"
            each = replace(each, hint=f"{each.hint}; or end a reservation with `{release}`")
        yield each


def contested(book: Book) -> list[Reservation]:
    return [Reservation("", asker.stack, asker.address, claim) for claim, asker, _ in book.refused]
