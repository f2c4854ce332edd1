"""MAC addresses, and the IPv6 addresses that hosts make from them (IP-8, IP-11)."""

from collections.abc import Iterator

from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.ipam import Asker
from topoplan.planner.model.ip import Block

_PREFIX = 0xFA163E << 24
_HOSTS = 1 << 24
MADE_UP_MACS = Intervals([(_PREFIX, _PREFIX + _HOSTS - 1)])


def mac_candidates(asker: Asker) -> Iterator[int]:
    """The interface's own MAC, then the ones after it, for when that is taken."""
    start = asker.digest() >> 232
    for offset in range(_HOSTS):
        yield _PREFIX | (start + offset) % _HOSTS


def eui64_address(block: Block, mac: int) -> int:
    import netaddr

    return int(netaddr.EUI(mac, version=48).ipv6(block.first))
