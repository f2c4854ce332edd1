"""Servers. `model/interfaces.py` has their interfaces."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict

from topoplan.planner.model import fixed_ips, shapes
from topoplan.planner.model.address_pairs import written_pairs
from topoplan.planner.model.attributes import (
    WORD,
    Attr,
    Record,
    Ref,
    SetOf,
    TextOr,
    ValueType,
    defined,
    explained,
    integer,
    one_of,
)
from topoplan.planner.model.claims import Claim, port_space
from topoplan.planner.model.common import METADATA, Described
from topoplan.planner.model.diagnostics import warning
from topoplan.planner.model.disruptions import Effects, cut_traffic, lost_addresses
from topoplan.planner.model.fixed_ips import Binding, FixedIp, NamedAddress
from topoplan.planner.model.images import IMAGE, Selector, show_image
from topoplan.planner.model.interfaces import (
    AUTO,
    INTERFACES,
    Interface,
    Networks,
    WrittenInterface,
    link_key,
    settings_of,
)
from topoplan.planner.model.kind import Drawing, Find, Importer, Kind, Wire
from topoplan.planner.model.kinds.security_group import MEMBERSHIP
from topoplan.planner.model.kinds.subnet import can_be_named, misplaced
from topoplan.planner.model.links import Link, LinkKeys
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.planner.model.wording import listed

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
_NETWORKS = Attr(
    "Its interfaces: a list in order, `none`, or `auto` for the project's one network, "
    "which is built if there is none.",
    Networks(
        (AUTO, "none"),
        "mixes with nothing else, so it cannot stand in a list",
        "write `networks: auto`, `networks: none`, or a list of networks",
    ),
    required=True,
    late=True,
    stored_in="interfaces",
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


_NEEDED_IMAGE = Attr("The name or id of the image to boot.", WORD, required=True, replaces=True)
_NEEDED_FLAVOR = Attr("The name or id of its flavor.", required=True)
_NOTE = Attr("", since="1.2", written=False, sparse=True, quiet=True)


class BootVolume(TypedDict):
    size: Annotated[int, Attr("In GiB.", integer(1), required=True)]
    volume_type: Annotated[str | None, Attr("The name or id of its type. Left out: the cloud's default.")]


class Rollout(TypedDict):
    batch: Annotated[int, Attr("How many instances may be down at once.", integer(1), required=True)]


def _show_boot_volume(volume: BootVolume) -> str:
    return f"{volume['size']} GiB" + (f" of type {name}" if (name := volume["volume_type"]) else "")


class Server(Described):
    image: Annotated[
        str | Selector | None,
        Attr(
            "The name or id of the image to boot, or a selector. A physical host has none.",
            IMAGE,
            replaces=True,
            earlier=dict.fromkeys(("1.0", "1.1"), _NEEDED_IMAGE),
        ),
    ]
    image_id: Annotated[str | None, Attr("What a selector chose.", since="1.2", written=False)]
    flavor: Annotated[
        str | None,
        Attr(
            "The name or id of its flavor. A physical host has none.",
            earlier=dict.fromkeys(("1.0", "1.1"), _NEEDED_FLAVOR),
        ),
    ]
    networks: NotRequired[Annotated[list[WrittenInterface] | str, _NETWORKS]]
    interfaces: Annotated[
        list[Interface], Attr("In order.", INTERFACES, default=[], written=False, allocated=True)
    ]
    key_name: Annotated[
        str | None,
        Attr(
            "The name of the key pair to install.",
            widened=Ref("key_pair", or_name=True),
            replaces=True,
        ),
    ]
    key_pair: Annotated[
        str | None,
        Attr(
            "The declared pair that `key_name` means.", Ref("key_pair", weak=True), since="1.2", written=False
        ),
    ]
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
            METADATA,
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
    boot_volume: Annotated[
        str | BootVolume | None,
        Attr(
            "A volume made from `image` and deleted with the server, or the key of one that outlives it.",
            TextOr(Ref("volume"), Record(BootVolume, _show_boot_volume)),
            replaces=True,
            since="1.2",
        ),
    ]
    volumes: Annotated[
        list[str],
        Attr(
            "The keys of the volumes to attach. They outlive it.",
            SetOf(Ref("volume")),
            default=[],
            since="1.2",
        ),
    ]
    config_drive: Annotated[
        bool, Attr("Whether it gets its metadata on a disk too.", default=False, replaces=True, since="1.2")
    ]
    power_state: Annotated[
        str | None,
        Attr("Left out: not managed.", one_of("running", "stopped"), since="1.2", unmanaged_if_left_out=True),
    ]
    on_image_change: NotRequired[
        Annotated[
            str,
            Attr(
                "`rebuild` keeps its id, ports and volumes. Its own disk is lost either way.",
                one_of("replace", "rebuild"),
                default="replace",
                since="1.2",
            ),
        ]
    ]
    rollout: NotRequired[
        Annotated[
            Rollout,
            Attr(
                "How its instances take turns to go down. Left out: one at a time.",
                Record(Rollout),
                since="1.2",
            ),
        ]
    ]
    # Counts its rebuilds, so that a step can tell one from another way to write the same image.
    rebuilds: NotRequired[Annotated[int, _NOTE]]
    # Whether the files state an interface's port security. If not, it stays as the server was adopted.
    states_port_security: NotRequired[Annotated[bool, _NOTE]]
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


def image_named(values: Server) -> str | None:
    """The name or id of the very image, if it is known."""
    return values["image_id"] if isinstance(image := values["image"], dict) else image


def flavor_named(values: Server) -> str:
    """On a cloud every server has one."""
    return values["flavor"] or ""


def own_boot_volume(values: Server) -> BootVolume | None:
    return volume if isinstance(volume := values["boot_volume"], dict) else None


def declared_boot_volume(values: Server) -> str | None:
    return volume if isinstance(volume := values["boot_volume"], str) else None


def declared_volumes(values: Server) -> list[str]:
    """The one that it boots from comes first."""
    return [*filter(None, [declared_boot_volume(values)]), *values["volumes"]]


def is_rebuilt(old: Server, new: Server) -> bool:
    return new.get("rebuilds", 0) > old.get("rebuilds", 0)


def is_resized(old: Server, new: Server) -> bool:
    return bool(old["flavor"] and new["flavor"]) and old["flavor"] != new["flavor"]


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
    found: set[str | None] = {declared_boot_volume(values)} if values["boot_volume"] else set()
    for interface in values["interfaces"]:
        found.add(interface["port"] or interface["network"])
        if "security_groups" in interface:
            found.update(interface["security_groups"])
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
        for group in interface.get("security_groups", ()):
            found.append(Link((key, group), group, (group,), key, loose=True))
    for volume in values["volumes"]:
        found.append(Link(("volumes", volume), volume, (volume,)))
    return found


def _without(values: Server, keys: LinkKeys) -> Server:
    kept = [
        _interface_without(interface, keys, key)
        for position, interface in enumerate(values["interfaces"])
        if (key := link_key(interface, position)) not in keys
    ]
    volumes = [each for each in values["volumes"] if ("volumes", each) not in keys]
    return values | {"interfaces": kept, "volumes": volumes}


def _interface_without(interface: Interface, keys: LinkKeys, own: Hashable) -> Interface:
    rest: Interface = interface | {
        "fixed_ips": fixed_ips.addresses_without(interface["fixed_ips"], keys, own)
    }
    if "security_groups" in rest:
        rest["security_groups"] = [each for each in rest["security_groups"] if (own, each) not in keys]
    return rest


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
        for each in item.get("fixed_ips", ()):
            if address := each.get("ip_address"):
                yield NamedAddress(address, item.get("network"), each.get("subnet"))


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
    derived: Values = {"networks": networks, "addresses": addresses}
    return derived | {"key_name": shown["key_pair"]} if shown["key_pair"] else derived


def _wires(server: Resource[Server]) -> Iterator[Wire]:
    for each in server.values["interfaces"]:
        for upper in (
            [each["port"]] if each["port"] else fixed_ips.plugged_into(each["network"], each["fixed_ips"])
        ):
            yield upper, server.id
    yield from ((server.id, volume) for volume in declared_volumes(server.values))


def _imported(server: Resource[Server], importer: Importer) -> Values:
    values, interfaces = server.values, server.values["interfaces"]
    boots_from = declared_boot_volume(values)
    if not (values["image"] or boots_from):
        message = "it boots from a volume, or from an image that is no longer listed"
        hint = "write the image that a replacement should get in place of `unknown`"
        importer.report(server, warning("image-unknown", message, hint))
    own = [importer.resource(each["network"]) for each in interfaces if not each["port"]]
    if len(interfaces) == len(own) == 1 and own[0].stack == AUTOMATIC:
        networks: object = AUTO
    else:
        networks = [_imported_interface(each, importer) for each in interfaces] or "none"
    own_volume = {name: value for name, value in (own_boot_volume(values) or {}).items() if value}
    return {
        "image": None if boots_from else values["image"] or "unknown",
        "networks": networks,
        "key_name": importer.key(values["key_pair"]) or values["key_name"],
        "boot_volume": importer.key(boots_from) or own_volume or None,
    }


def _imported_interface(interface: Interface, importer: Importer) -> Values | str | None:
    if interface["port"]:
        return {"port": importer.key(interface["port"])}
    network = importer.key(interface["network"])
    addresses = [each["ip_address"] for each in interface["fixed_ips"] if can_be_named(each, importer)]
    written: Values = {}
    if addresses and importer.may_choose_on(interface["network"]):
        several = {"fixed_ips": [{"ip_address": each} for each in addresses]}
        written |= several if addresses[1:] else {"fixed_ip": addresses[0]}
    written |= settings_of(interface)
    if "security_groups" in interface:
        written["security_groups"] = [*map(importer.key, interface["security_groups"])]
    if "allowed_address_pairs" in interface:
        written["allowed_address_pairs"] = written_pairs(interface["allowed_address_pairs"])
    return {"network": network} | written if written else network


def _disruptions(change: "Change", detached: Collection[str]) -> Effects:
    assert change.old
    old: Server = change.old.values
    if change.new is None or change.action == "replace":
        fate = "replaced" if change.new else "deleted"
        if not declared_boot_volume(old):
            yield "data-lost", f"the server is {fate}, and its own disk with it"
        elif change.new:
            yield "restart", "it is replaced; the volume that it boots from outlives it"
        return
    new: Server = change.new.values
    if is_rebuilt(old, new):
        yield "data-lost", f"it is rebuilt from {show_image(new['image'])}, which wipes its own disk"
    if restarts := list(_restarts(old, new)):
        yield "restart", f"it is {listed(restarts)}"
    if old["interfaces"] != new["interfaces"]:
        yield from lost_addresses(change)
        if unsecured := list(_newly_unsecured(old, new)):
            yield "exposed", f"port security is turned off on {listed(unsecured)}"
    yield from cut_traffic(change, [each for each in detached if not each.startswith("volume.")])


def _restarts(old: Server, new: Server) -> Iterator[str]:
    if is_resized(old, new):
        yield f"resized from {old['flavor']} to {new['flavor']}"
    if is_rebuilt(old, new):
        yield "rebuilt"
    if new["power_state"] == "stopped" != old["power_state"]:
        yield "stopped"


def _newly_unsecured(old: Server, new: Server) -> Iterator[str]:
    secured = {each["mac_address"] for each in old["interfaces"] if each.get("port_security_enabled", True)}
    for each in new["interfaces"]:
        if each.get("port_security_enabled") is False and each["mac_address"] in secured:
            yield next(iter(fixed_ips.addresses_in(each["fixed_ips"])), "an interface")


def _goes_down(old: Server, new: Server, detached: Sequence[Link]) -> bool:
    return is_resized(old, new) or is_rebuilt(old, new) or any(link.carries for link in detached)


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
    repeats=("addresses", "networks", "key_pair"),
    columns=("image", "flavor", "addresses"),
    bindings=_bindings,
    drawing=Drawing("box", _wires),
    imported=_imported,
    disruptions=_disruptions,
    goes_down=_goes_down,
    hands_over=declared_volumes,
    batch=lambda written: written["rollout"]["batch"] if "rollout" in written else 1,
    changed_in_place=lambda written: ("image",) if written.get("on_image_change") == "rebuild" else (),
)
