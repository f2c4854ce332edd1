"""How full each subnet, pool and range is, and who holds it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.model.address import natural
from topoplan.planner.model.kinds import claims_of
from topoplan.planner.model.resources import Resource

UNITS = {"subnet": "addresses", "subnet_pool": "addresses", "segment_range": "ids"}

_first, _last = itemgetter(0), itemgetter(1)


class Holding(NamedTuple):
    first: int
    last: int
    holder: Resource


@dataclass(frozen=True)
class Usage:
    """One subnet, subnet pool or segment range."""

    resource: Resource
    spans: list[tuple[int, int]]  # what it hands out, in order
    holdings: list[Holding]  # in order
    # Those that use it up. A subnet's outside its allocation pools, such as the gateway, do not.
    inside: list[Holding]

    @property
    def unit(self) -> str:
        return UNITS[self.resource.kind]

    @cached_property
    def used(self) -> int:
        return sum(holding.last - holding.first + 1 for holding in self.inside)

    @property
    def capacity(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)

    @property
    def percent(self) -> Fraction:
        """Exact. What has nothing to hand out is not filling up, so it is at 0."""
        return Fraction(100 * self.used, self.capacity or 1)

    def concerns(self, stack: str) -> bool:
        """Whether the stack owns it or holds some of it."""
        return self.resource.stack == stack or any(each.holder.stack == stack for each in self.holdings)

    def overlapping(self, first: int, last: int) -> list[Holding]:
        return _overlapping(self.holdings, first, last)

    def offers(self, first: int, last: int) -> bool:
        """Whether it hands out any of these values."""
        position = bisect_left(self.spans, first, key=_last)
        return position < len(self.spans) and self.spans[position][0] <= last


def measure(measured: Iterable[Resource], holders: Iterable[Resource]) -> list[Usage]:
    """Of the subnets, then the pools, then the ranges among `measured`, each by stack and key."""
    wanted = sorted((each for each in measured if each.kind in UNITS), key=_order)
    held = _holdings(holders, {space_of(resource) for resource in wanted})
    return [_usage(resource, held[space_of(resource)]) for resource in wanted]


def _order(resource: Resource) -> tuple[int, str, str]:
    return list(UNITS).index(resource.kind), natural(resource.stack), natural(resource.key)


def _holdings(holders: Iterable[Resource], spaces: set[str]) -> dict[str, list[Holding]]:
    held = defaultdict(list)
    for holder in holders:
        for space, first, last in claims_of(holder):
            if space in spaces:
                held[space].append(Holding(first, last, holder))
    for holdings in held.values():
        holdings.sort(key=_first)
    return held


def _usage(resource: Resource, holdings: list[Holding]) -> Usage:
    spans = list(capacity(resource))
    inside = [holding for first, last in spans for holding in _overlapping(holdings, first, last)]
    # Ranges of one type share a space, so each shows only the ids that lie inside it.
    return Usage(resource, spans, inside if resource.kind == "segment_range" else holdings, inside)


def _overlapping(holdings: list[Holding], first: int, last: int) -> list[Holding]:
    return holdings[bisect_left(holdings, first, key=_last) : bisect_right(holdings, last, key=_first)]
