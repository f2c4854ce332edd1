"""A server's interfaces: as its `networks` asks for them, and as they are stored."""

from collections.abc import Hashable, Iterable
from typing import Annotated, Any, NotRequired, TypedDict, cast

from topoplan.planner.model import fixed_ips
from topoplan.planner.model.address_pairs import ADDRESS_PAIRS, AddressPair, show_pair
from topoplan.planner.model.attributes import (
    ADDRESS,
    MAC,
    Attr,
    ListOf,
    Record,
    Ref,
    Schema,
    defined,
    explained,
    or_variable,
)
from topoplan.planner.model.fixed_ips import FIXED_IPS, FixedIp
from topoplan.planner.model.wording import UNKNOWN

# What `networks` may be besides a list. `none` is read as the empty list.
AUTO = "auto"
IF_ANY = "if-any"  # left out under format 1.0: as `auto`, but it builds no topology


class WrittenInterface(TypedDict, total=False):
    network: Annotated[str, Attr("The key of the network. Left out: that of `subnet`.", Ref("network"))]
    subnet: Annotated[str, Attr("The key of the subnet to take an address from.", Ref("subnet"))]
    fixed_ip: Annotated[str, Attr("The address. Left out: a free one.", ADDRESS)]
    port: Annotated[str, Attr("The key of a declared port. It stands alone.", Ref("port"))]


class Interface(TypedDict):
    network: Annotated[str, Attr("Where it is plugged in.", Ref("network"))]
    port: Annotated[str | None, Attr("A declared port, which the other keys then mirror.", Ref("port"))]
    mac_address: Annotated[str | None, Attr("None while a cloud has yet to choose it.", MAC)]
    fixed_ips: Annotated[list[FixedIp], Attr("Its addresses.", FIXED_IPS)]
    port_security_enabled: NotRequired[
        Annotated[bool, Attr("False where its own port lacks its network's.", since="1.2", sparse=True)]
    ]
    allowed_address_pairs: NotRequired[
        Annotated[list[AddressPair], Attr("Those of its own port.", ADDRESS_PAIRS, since="1.2", sparse=True)]
    ]


def settings_of(interface: Interface) -> Interface:
    """Only the keys that most interfaces lack."""
    return cast(Interface, {name: value for name, value in interface.items() if name in _INTERFACE.sparse})


def _show(interface: Interface) -> str:
    network, port = interface["network"], interface["port"]
    addresses = ", ".join(map(fixed_ips.show_fixed_ip, interface["fixed_ips"])) or "none"
    # A subnet that is called as its network is goes without saying.
    addresses = f"{addresses},".replace(f" in {network},", ",")
    place = f"{network} (port {port})" if port else network
    text = f"{place}: {addresses} MAC {interface['mac_address'] or UNKNOWN}"
    if interface.get("port_security_enabled") is False:
        text += ", no port security"
    if pairs := interface.get("allowed_address_pairs"):
        text += f", may send from {' and '.join(map(show_pair, pairs))}"
    return text


_INTERFACE = Record(Interface, _show)
INTERFACES = ListOf(_INTERFACE)

_WRITTEN_INTERFACE = Record(
    WrittenInterface,
    rules={
        "allOf": [
            {"anyOf": [{"required": [name]} for name in ("network", "subnet", "port")]},
            *(
                {"not": {"type": "object", "required": ["port", name]}}
                for name in ("network", "subnet", "fixed_ip")
            ),
        ]
    },
)


class Networks(ListOf):
    """A list of interfaces, in which a network's key alone will do; or one of `words`."""

    def __init__(self, words: tuple[str, ...], message: str, hint: str) -> None:
        """`message` and `hint` are for `auto` or `none` as an item of the list."""
        super().__init__(_WRITTEN_INTERFACE)
        self._words, self._no_word = words, explained({"not": {"enum": [AUTO, "none"]}}, message, hint)

    def schema(self, version: str) -> Schema:
        key = {"description": "The key of a network."} | defined("reference") | {"allOf": [self._no_word]}
        listed = {"type": "array", "items": {"anyOf": [key, self.item.schema(version)]}, "minItems": 1}
        return (
            or_variable({"type": "string", "enum": list(self._words)}, listed)
            if self._words
            else or_variable(listed)
        )

    def references(self, value: str | list[Any]) -> Iterable[tuple[str, str]]:
        return () if isinstance(value, str) else super().references(value)


def link_key(interface: Interface, position: int) -> Hashable:
    # Until a cloud has chosen the MAC, only its position tells an interface from its like.
    return interface["port"] or (interface["network"], interface["mac_address"] or position)
