"""From a body that has passed the schema to the one form that the planner knows."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from topoplan.planner.config.attachments import Attachments
from topoplan.planner.config.quoting import Trail
from topoplan.planner.config.report import Document
from topoplan.planner.model.address_pairs import pair_order
from topoplan.planner.model.desired import Lifecycle
from topoplan.planner.model.diagnostics import error
from topoplan.planner.model.interfaces import AUTO
from topoplan.planner.model.ip import ip_version
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.kinds.server import MAX_USER_DATA_BYTES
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
    ignored = {name.removesuffix("_file") for name in fields.get("ignore_changes", ())}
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


def read_user_data(body: Values, trail: Trail, document: Document, attachments: Attachments) -> None:
    """Puts what `user_data_file` holds in its place, byte for byte."""
    if type(name := body.get("user_data_file")) is str and document.is_sound((*trail, "user_data_file")):
        del body["user_data_file"]
        if file := attachments.read(name, MAX_USER_DATA_BYTES, (*trail, "user_data_file"), document):
            body.update(_user_data(file[1]))
    elif type(text := body.get("user_data")) is str and (size := len(text.encode())) > MAX_USER_DATA_BYTES:
        message = f"`user_data` has {size:,} bytes, and Nova takes at most {MAX_USER_DATA_BYTES:,}"
        document.complain(error("invalid-value", message, "shorten it", path=(*trail, "user_data")))


@lru_cache(maxsize=64)
def _user_data(data: bytes) -> Values:
    """Cached, so that the servers that name one file share its text."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:  # no text in a stack holds NUL
            return {"user_data": data.decode()}
    return {"user_data_base64": b64encode(data).decode()}
