"""Links: the parts of a resource that can be taken off and put on while it lives.

They are what lets a server outlive its subnet, and two ports swap addresses.
"""

from collections.abc import Collection, Hashable
from typing import NamedTuple

LinkKeys = Collection[Hashable]


class Link(NamedTuple):
    key: Hashable  # equal keys mean the same link; any difference means detach, then attach
    target: str  # the id that a step names
    needs: tuple[str, ...]  # every id that it refers to
    part_of: Hashable = None  # the key of a link that comes and goes with this one inside it
    carries: tuple[str | None, ...] = ()  # the addresses that the holder loses with it
    # Others' links that it depends on: the holder, and the link's target or an address that it carries.
    depends_on: tuple[tuple[str | None, str | None], ...] = ()
    # Changing it is an ordinary update. It detaches only to let its target be replaced, or to free a value.
    loose: bool = False
