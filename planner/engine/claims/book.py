"""The book of claims that a plan is written into."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from topoplan.planner.engine.claims.index import ClaimIndex, Holder, index_claims
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.model.claims import Claim
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import OtherStacks

# Asking the other stacks about one value is a query. After this many, a whole space is cheaper.
_QUESTIONS_PER_SPACE = 64


class Supply(NamedTuple):
    """Free values, in the order that they are drawn on."""

    fresh: Intervals
    released: Intervals  # by this very plan


class Book:
    def __init__(
        self, standing: Iterable[Resource], previous: Collection[Resource], other_stacks: OtherStacks
    ) -> None:
        """`standing` is what the plan leaves alone; `previous` is what it plans, as it is now."""
        self.standing = index_claims(standing)
        self.planned: ClaimIndex[Holder] = ClaimIndex()
        self._previous = previous
        self.other_stacks = other_stacks
        self._others_taken: dict[str, Intervals] = {}
        self._without_outsiders: set[str] = set()  # spaces
        self._questions: Counter[str] = Counter()

    @cached_property
    def previous(self) -> ClaimIndex[Holder]:
        """Made on demand, since a plan that changes nothing never needs it."""
        return index_claims(self._previous)

    def keep(self, claim: Claim, holder: Holder) -> bool:
        """Renews a claim that the ledger already grants, unless somebody has since moved in."""
        if self.planned.holder(claim) or self.standing.holder(claim):
            return False
        self.planned.add(claim, holder)
        return True

    def take(self, claim: Claim, holder: Holder) -> Holder | None:
        """Makes a new claim, or returns whoever is in its way."""
        rival = self.planned.holder(claim) or self.outsider(claim)
        if rival is None:
            self.planned.add(claim, holder)
        return rival

    def in_the_way(self, claim: Claim) -> Claim:
        return self.planned.claim_over(claim) or self.standing.claim_over(claim) or claim

    def outsider(self, claim: Claim) -> Holder | None:
        """A holder that this plan does not change."""
        space, first, last = claim
        if space in self._without_outsiders:
            return None
        rival = self.standing.holder(claim)
        if rival or first != last:
            return rival
        if space not in self._others_taken and self._questions[space] < _QUESTIONS_PER_SPACE:
            self._questions[space] += 1
        elif first not in self._taken_by_other_stacks(space):
            return None
        return self.other_stacks.holder(space, first)

    def taken_by_outsiders(self, space: str) -> Intervals:
        standing, other_stacks = self.standing.taken(space), self._taken_by_other_stacks(space)
        return standing | other_stacks if standing and other_stacks else standing or other_stacks

    def free(self, space: str, within: Intervals) -> Intervals:
        return within - self.planned.taken(space) - self.taken_by_outsiders(space)

    def supply(self, space: str, within: Intervals) -> Supply:
        """What is free at this moment. Whoever draws on it removes what they draw."""
        free, previous = self.free(space, within), self.previous.taken(space)
        return Supply(free - previous, free & previous) if previous else Supply(free, Intervals())

    def _taken_by_other_stacks(self, space: str) -> Intervals:
        if space not in self._others_taken:
            self._others_taken[space] = Intervals.of(self.other_stacks.taken(space))
            if not (self._others_taken[space] or self.standing.has_space(space)):
                self._without_outsiders.add(space)
        return self._others_taken[space]
