"""IPAM drivers: which free address comes next. They are found by the entry point `topoplan.ipam`."""

from hashlib import sha256
from typing import NamedTuple, Protocol

from topoplan.planner.engine.intervals import Intervals


class Asker(NamedTuple):
    """The interface that wants an address."""

    stack: str
    address: str
    interface: int  # from 0

    def digest(self) -> int:
        return int.from_bytes(sha256(f"{self.stack}\0{self.address}\0{self.interface}".encode()).digest())


class IpamDriver(Protocol):
    def choose(self, free: Intervals, pools: Intervals, asker: Asker) -> int:
        """A member of `free`, which is never empty and lies in `pools`. The same for the same arguments."""


class Sequential:
    """The lowest free address."""

    def choose(self, free: Intervals, pools: Intervals, asker: Asker) -> int:
        return free.lowest


class Hashed:
    """The first free address from a hash of the asker on, so that open pull requests rarely collide."""

    def choose(self, free: Intervals, pools: Intervals, asker: Asker) -> int:
        offset = asker.digest() % pools.size
        for first, last in pools:
            if offset <= last - first:
                break
            offset -= last - first + 1
        found = free.next_from(first + offset)
        return free.lowest if found is None else found
