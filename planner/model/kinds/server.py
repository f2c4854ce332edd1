"""Servers. `model/interfaces.py` has their interfaces."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, NotRequired

from topoplan.planner.model import fixed_ips, shapes
from topoplan.planner.model.attributes import Attr, Ref, SetOf, ValueType, defined, explained, or_variable
from topoplan.planner.model.claims import Claim, port_space
from topoplan.planner.model.common import Described
from topoplan.planner.model.diagnostics import warning
from topoplan.planner.model.disruptions import Effects, cut_traffic, lost_addresses
from topoplan.planner.model.fixed_ips import Binding, FixedIp, NamedAddress
from topoplan.planner.model.interfaces import (
    AUTO,
    INTERFACES,
    Interface,
    Networks,
    WrittenInterface,
    link_key,
)
from topoplan.planner.model.kind import Drawing, Find, Importer, Kind, Wire
from topoplan.planner.model.kinds.security_group import MEMBERSHIP
from topoplan.planner.model.kinds.subnet import can_be_named, misplaced
from topoplan.planner.model.links import Link, LinkKeys
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values

if TYPE_CHECKING:
    from topoplan.planner.model.plan import Change

MAX_USER_DATA_BYTES = 65535 // 4 * 3  # Nova takes 65,535 bytes of base64
OWN_TEXT = "text"  # among `user_data_inputs`, what was written around the values

_NO_SEPARATOR = explained(
    {"not": {"type": "string", "pattern": "[/,]"}},
    "holds a slash or a comma, which Nova refuses in a tag",
    "use another character",
)
_TAG = ValueType(defined("word") | {"maxLength": 60, "allOf": [_NO_SEPARATOR]}, shapes.TEXT)
_USER_DATA = ValueType(
    {"type": "string", "maxLength": MAX_USER_DATA_BYTES}, shapes.matching("sha256:[0-9a-f]{64}", "a digest")
)
_METADATA = ValueType(
    or_variable(
        {
            "type": "object",
            "propertyNames": {"type": "string", "minLength": 1, "maxLength": 255},
            "additionalProperties": {"type": ["string", "number", "boolean"], "maxLength": 255},
        }
    ),
    shapes.mapping_of(shapes.TEXT),
)
_NETWORKS = Attr(
    "Its interfaces: a list in order, `none`, or `auto` for the project's one network, "
    "which is built if there is none.",
    Networks(
        (AUTO, "none"),
        "mixes with nothing else, so it cannot stand in a list",
        "write `networks: auto`, `networks: none`, or a list of networks",
    ),
    required=True,
    earlier={
        "1.0": Attr(
            "Its interfaces, in order. Left out: the one network available to its project.",
            Networks(
                (),
                "needs format version 1.1, and this stack has 1.0",
                'write `version: "1.1"` at the top of the file; every server must then say its `networks`',
            ),
        )
    },
)


class Server(Described):
    image: Annotated[str, Attr("The name or id of the image to boot.", required=True, replaces=True)]
    flavor: Annotated[str, Attr("The name or id of its flavor.", required=True)]
    networks: NotRequired[Annotated[list[WrittenInterface] | str, _NETWORKS]]
    interfaces: Annotated[
        list[Interface], Attr("In order.", INTERFACES, default=[], written=False, allocated=True)
    ]
    key_name: Annotated[str | None, Attr("The name of the key pair to install.", replaces=True)]
    user_data: Annotated[
        str | None,
        Attr(
            f"What cloud-init runs, up to {MAX_USER_DATA_BYTES:,} bytes. "
            "Plans and the ledger show only a digest.",
            _USER_DATA,
            replaces=True,
            secret=True,
            late=True,
        ),
    ]
    user_data_file: NotRequired[
        Annotated[
            str,
            Attr(
                "A file that holds the user data, relative to this file. "
                "Changing what it holds replaces the resource.",
                ValueType(defined("path"), shapes.TEXT),
            ),
        ]
    ]
    user_data_template: NotRequired[
        Annotated[
            str,
            Attr(
                "A Jinja2 template for the user data, relative to this file. It sees `var`, `each`, `this` "
                "and each kind. Changing the text that it gives replaces the resource.",
                ValueType(defined("path"), shapes.TEXT),
                since="1.2",
            ),
        ]
    ]
    user_data_inputs: NotRequired[
        Annotated[
            str,
            Attr(
                "A line for each variable that went into it, with a digest, to tell why it changes.",
                ValueType(defined("text"), shapes.TEXT),
                since="1.2",
                written=False,
                sparse=True,
                quiet=True,
            ),
        ]
    ]
    user_data_base64: NotRequired[
        Annotated[str, Attr("What that file holds, if it is not text.", written=False)]
    ]
    user_data_digest: NotRequired[
        Annotated[str | None, Attr("Stands in for ignored user data.", written=False)]
    ]
    availability_zone: Annotated[
        str | None,
        Attr(
            "The zone to run in. Its own ports have the owner compute:<zone>, by default compute:nova.",
            replaces=True,
        ),
    ]
    metadata: Annotated[
        dict[str, str],
        Attr(
            "Keys and values of up to 255 characters. Values are kept as text, as typed.",
            _METADATA,
            default={},
            private=True,
            late=True,
        ),
    ]
    security_groups: Annotated[list[str], MEMBERSHIP]
    server_group: Annotated[
        str | None,
        Attr("The key of the group that places it.", Ref("server_group"), replaces=True, since="1.2"),
    ]
    tags: Annotated[
        list[str],
        Attr(
            "A set of up to 50 tags, of up to 60 characters, without / or commas.",
            SetOf(_TAG, maxItems=50),
            default=[],
        ),
    ]


def zone_and_host(written: str | None) -> tuple[str, str]:
    """An admin may write `zone:host` or `zone:host:node`. What is left out is empty."""
    zone, _, rest = (written or "").partition(":")
    return zone, rest.partition(":")[0]


def device_owner(values: Server) -> str:
    """Of the ports that are made for it."""
    zone = values["availability_zone"]
    return f"compute:{zone_and_host(zone)[0] or 'nova'}" if zone else "compute:nova"


def _claims(server: Resource[Server]) -> list[Claim]:
    claims = []
    for each in server.values["interfaces"]:
        if each["port"]:
            claims.append((port_space(each["port"]), 0, 0))
        else:
            claims += fixed_ips.port_claims(each["network"], each["mac_address"], each["fixed_ips"])
    return claims


def _references(values: Server) -> set[str | None]:
    found: set[str | None] = set()
    for interface in values["interfaces"]:
        found.add(interface["port"] or interface["network"])
        if not interface["port"]:  # a declared port answers for its own network and subnets
            for each in interface["fixed_ips"]:
                found.add(each["subnet"])
    return found


def _links(values: Server) -> list[Link]:
    found = []
    for position, interface in enumerate(values["interfaces"]):
        key = link_key(interface, position)
        target = interface["port"] or interface["network"]
        carries = tuple([each["ip_address"] for each in interface["fixed_ips"]])
        found.append(Link(key, target, (target,), None, carries))
        if not interface["port"]:
            found += fixed_ips.address_links(interface["fixed_ips"], key)
    return found


def _without(values: Server, keys: LinkKeys) -> Server:
    kept: list[Interface] = [
        interface | {"fixed_ips": fixed_ips.addresses_without(interface["fixed_ips"], keys, key)}
        for position, interface in enumerate(values["interfaces"])
        if (key := link_key(interface, position)) not in keys
    ]
    return values | {"interfaces": kept}


def _mirrors(values: Server) -> list[tuple[str, list[FixedIp]]]:
    return [(each["port"], each["fixed_ips"]) for each in values["interfaces"] if each["port"]]


def _unknown(values: Server) -> tuple[str, ...]:
    interfaces = values["interfaces"]
    if any(fixed_ips.has_unknown(each["fixed_ips"]) for each in interfaces):
        return "interfaces", "addresses"
    return ("interfaces",) if any(each["mac_address"] is None for each in interfaces) else ()


def _named_addresses(written: Server) -> Iterator[NamedAddress]:
    for item in networks if isinstance(networks := written.get("networks"), list) else ():
        if address := item.get("fixed_ip"):
            yield NamedAddress(address, item.get("network"), item.get("subnet"))


def _bindings(values: Server) -> list[Binding]:
    owner = device_owner(values)
    return [
        Binding(ip["ip_address"], each["mac_address"], each["network"], ip["subnet"], owner, not each["port"])
        for each in values["interfaces"]
        for ip in each["fixed_ips"]
    ]


def _invariants(values: Server, find: Find) -> Iterator[str]:
    return misplaced(_bindings(values), find)


def _derived(shown: Server) -> Values:
    networks: list[object] = []
    addresses = []
    for interface in shown["interfaces"]:
        networks.append({"port": interface["port"]} if interface["port"] else interface["network"])
        for each in interface["fixed_ips"]:
            if each["ip_address"]:
                addresses.append(each["ip_address"])
    return {"networks": networks, "addresses": addresses}


def _wires(server: Resource[Server]) -> Iterator[Wire]:
    for each in server.values["interfaces"]:
        for upper in (
            [each["port"]] if each["port"] else fixed_ips.plugged_into(each["network"], each["fixed_ips"])
        ):
            yield upper, server.id


def _imported(server: Resource[Server], importer: Importer) -> Values:
    values, interfaces = server.values, server.values["interfaces"]
    if not values["image"]:
        message = "it boots from a volume, or from an image that is no longer listed"
        hint = "write the image that a replacement should get in place of `unknown`"
        importer.report(server, warning("image-unknown", message, hint))
    own = [importer.resource(each["network"]) for each in interfaces if not each["port"]]
    if len(interfaces) == len(own) == 1 and own[0].stack == AUTOMATIC:
        networks: object = AUTO
    else:
        networks = [_imported_interface(each, importer) for each in interfaces] or "none"
    return {"image": values["image"] or "unknown", "networks": networks}


def _imported_interface(interface: Interface, importer: Importer) -> Values | str | None:
    if interface["port"]:
        return {"port": importer.key(interface["port"])}
    network = importer.key(interface["network"])
    addresses = [each["ip_address"] for each in interface["fixed_ips"] if can_be_named(each, importer)]
    if addresses and importer.may_choose_on(interface["network"]):
        return {"network": network, "fixed_ip": addresses[0]}
    return network


def _disruptions(change: "Change", detached: Collection[str]) -> Effects:
    assert change.old
    if change.new is None or change.action == "replace":
        yield (
            "data-lost",
            f"the server is {'replaced' if change.new else 'deleted'}, and its own disk with it",
        )
        return
    old: Server = change.old.values
    new: Server = change.new.values
    if old["flavor"] != new["flavor"]:
        yield "restart", f"it is resized from {old['flavor']} to {new['flavor']}"
    if old["interfaces"] != new["interfaces"]:
        yield from lost_addresses(change)
    yield from cut_traffic(change, detached)


SERVER = Kind(
    "server",
    "servers",
    Server,
    "A virtual machine.",
    countable=True,
    exclusive=(("user_data", "user_data_file", "user_data_template"),),
    numerous=True,
    claims=_claims,
    own_links=_links,
    own_without=_without,
    born_linked=True,
    own_references=_references,
    mirrors=_mirrors,
    unknown=_unknown,
    named_addresses=_named_addresses,
    relied_on=("project",),
    invariants=_invariants,
    derived=_derived,
    repeats=("addresses", "networks"),
    columns=("image", "flavor", "addresses"),
    bindings=_bindings,
    drawing=Drawing("box", _wires),
    imported=_imported,
    disruptions=_disruptions,
)
