"""From a body that has passed the schema to the one form that the planner knows."""

from collections.abc import Callable
from typing import Any

from topoplan.planner.model.address_pairs import pair_order
from topoplan.planner.model.desired import Lifecycle
from topoplan.planner.model.interfaces import AUTO
from topoplan.planner.model.ip import ip_version
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.rules import RULE, rule_order

LIFECYCLE_KEYS = frozenset(Lifecycle.__dataclass_fields__)
# The engine judges these item by item, and points at them by position.
_AS_WRITTEN = ("allocation_pools", "fixed_ips", "external_fixed_ips")
SORTED_SETS = {
    kind.name: frozenset(a.name for a in kind.attributes.values() if a.is_set and a.name not in _AS_WRITTEN)
    for kind in KINDS.values()
}


def take_lifecycle(body: Values) -> Lifecycle:
    """Removes the lifecycle keys from a body."""
    fields = {key: body.pop(key) for key in LIFECYCLE_KEYS if key in body}
    ignored = {
        name.removesuffix("_file").removesuffix("_template") for name in fields.get("ignore_changes", ())
    }
    fields["ignore_changes"] = tuple(sorted(ignored))
    return Lifecycle(**fields)


def sort_set(body: Values, name: str) -> list[int]:
    """Sorts a set and folds its repeats. Gives, for each item, the position where it was written."""
    complete, order = _SET_ITEMS.get(name, (str, str))
    items = [complete(item) for item in body[name]]
    first: dict[Any, int] = {}
    for position, item in enumerate(items):
        first.setdefault(order(item), position)
    positions = [first[key] for key in sorted(first)]
    body[name] = [items[position] for position in positions]
    return positions


def _rule(written: Values) -> Values:
    protocol = str(written.get("protocol", "any")).lower()
    if protocol.isdecimal():
        protocol = str(int(protocol))
    defaults = {"ethertype": f"IPv{ip_version(written.get('remote_ip_prefix', ''))}"}
    return RULE.defaults | defaults | written | {"protocol": None if protocol == "any" else protocol}


# For the sets of mappings: how to complete an item, and how to order it.
_SET_ITEMS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "rules": (_rule, rule_order),
    "host_routes": (dict, lambda route: (route["destination"], route["nexthop"])),
    "allowed_address_pairs": (
        lambda pair: {"ip_address": pair["ip_address"], "mac_address": pair.get("mac_address")},
        pair_order,
    ),
}


class Interfaces:
    """A server's `networks`, with every item a mapping."""

    def __init__(self) -> None:
        self._on_one_network: dict[str, list[Values]] = {}  # shared, as nearly every server has one

    def __call__(self, written: str | list[Any]) -> str | list[Values]:
        if isinstance(written, str):
            return AUTO if written == "auto" else []
        if len(written) == 1 and type(key := written[0]) is str:
            return self._on_one_network.get(key) or self._on_one_network.setdefault(key, [{"network": key}])
        return [{"network": item} if type(item) is str else item for item in written]
