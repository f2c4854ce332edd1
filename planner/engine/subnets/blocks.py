"""Best fit: cutting CIDR blocks out of a subnet pool's free space (POOL-2)."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator

from topoplan.planner.engine.intervals import Intervals, Span


def aligned_blocks(first: int, last: int) -> Iterator[Span]:
    """The fewest CIDR blocks that make up a span, each as its first address and its size."""
    while first <= last:
        size = 1 << (last - first + 1).bit_length() - 1
        if first:
            size = min(size, first & -first)
        yield first, size
        first += size


class FreeBlocks:
    """Free space as maximal blocks, by size."""

    def __init__(self, free: Intervals) -> None:
        self._free = free
        self._firsts: dict[int, list[int]] = defaultdict(list)
        for span in free:
            self._add(*span)

    @property
    def largest(self) -> int:
        return max((size for size, firsts in self._firsts.items() if firsts), default=0)

    def best_fit(self, size: int) -> Span | None:
        """The smallest block that is large enough, the lowest on ties: its first address and size."""
        fitting = [each for each, firsts in self._firsts.items() if each >= size and firsts]
        return (self._firsts[min(fitting)][0], min(fitting)) if fitting else None

    def remove(self, first: int, last: int) -> None:
        for low, high in self._free.touching(first, last):
            for start, size in aligned_blocks(low, high):
                firsts = self._firsts[size]
                del firsts[bisect_left(firsts, start)]
            self._add(low, first - 1)
            self._add(last + 1, high)
        self._free.remove(first, last)

    def _add(self, first: int, last: int) -> None:
        for start, size in aligned_blocks(first, last):
            insort(self._firsts[size], start)
