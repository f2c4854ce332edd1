"""The nine kinds, each declared once. Diff, order, render and the ledger read these tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from topoplan.planner.model import links
from topoplan.planner.model.links import Link, no_links, whole
from topoplan.planner.model.resources import BUILT_IN_GROUP, Resource, Values


@dataclass(frozen=True)
class Attribute:
    name: str
    default: Any = None  # what it is when left out, unless the engine works it out
    replaces: bool = False  # a change replaces the resource
    is_set: bool = False  # a list whose order means nothing
    refers: str | None = None  # the kind that the value, or each item of the list, refers to
    item_refers: dict[str, str] = field(default_factory=dict)  # the same, for a list of mappings
    follows: bool = False  # replacing what it refers to replaces this resource too
    written: bool = True  # may stand in a file
    stored: bool = True  # is among a resource's values
    quiet: bool = False  # bookkeeping: it is stored, but a difference is no change


@dataclass(frozen=True)
class Kind:
    name: str
    section: str
    attributes: tuple[Attribute, ...]
    countable: bool = False
    numerous: bool = False  # other stacks' are asked about, not loaded; see `OtherStacks`
    # The parts that attach and detach, and the values with some of them taken off.
    links: Callable[[Values], list[Link]] = no_links
    without: Callable[[Values, set[Any]], Values] = whole
    born_linked: bool = False  # its links are made and dropped with it, not by steps of their own

    @cached_property
    def by_name(self) -> dict[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @cached_property
    def defaults(self) -> Values:
        """Every stored attribute, in the order that output shows them."""
        return {a.name: a.default for a in self.attributes if a.stored}

    @cached_property
    def referring(self) -> tuple[Attribute, ...]:
        return tuple(a for a in self.attributes if a.refers or a.item_refers)


def _kind(name: str, section: str, *own: Attribute, **traits: Any) -> Kind:
    first = (Attribute("name"), Attribute("project", replaces=True))
    last = (Attribute("description", ""), Attribute("tags", [], is_set=True), Attribute("protect", False))
    return Kind(name, section, (*first, *own, *last), **traits)


def _parent(name: str, kind: str) -> Attribute:
    return Attribute(name, replaces=True, refers=kind, follows=True)


_FIXED_IP = {"subnet": "subnet"}

# In the order that they are built. `docs/architecture.md` has the shapes of the nested values.
_KINDS = (
    _kind(
        "segment_range",
        "segment_ranges",
        Attribute("network_type", replaces=True),
        Attribute("physical_network", replaces=True),
        Attribute("minimum"),
        Attribute("maximum"),
        Attribute("shared", True, replaces=True),
    ),
    _kind(
        "subnet_pool",
        "subnet_pools",
        Attribute("prefixes", is_set=True),
        Attribute("ip_version", replaces=True, written=False),
        Attribute("default_prefixlen"),
        Attribute("min_prefixlen"),
        Attribute("max_prefixlen"),
        Attribute("default_quota"),
        Attribute("shared", False, replaces=True),
        Attribute("is_default", False),
    ),
    _kind(
        "network",
        "networks",
        Attribute("network_type", replaces=True),
        Attribute("physical_network", replaces=True),
        Attribute("segmentation_id", replaces=True),
        Attribute("mtu"),
        Attribute("shared", False),
        Attribute("external", False),
        Attribute("is_default", False),
        Attribute("port_security_enabled", True),
    ),
    _kind(
        "subnet",
        "subnets",
        _parent("network", "network"),
        Attribute("cidr", replaces=True),
        _parent("subnet_pool", "subnet_pool"),
        Attribute("prefixlen", replaces=True),
        Attribute("ip_version", replaces=True),
        Attribute("gateway_ip"),
        Attribute("allocation_pools", is_set=True),
        Attribute("enable_dhcp", True),
        Attribute("dhcp_addresses", [], written=False, quiet=True),
        Attribute("dns_nameservers", []),
        Attribute("host_routes", [], is_set=True),
        Attribute("service_types", [], is_set=True),
        Attribute("ipv6_address_mode", replaces=True),
        Attribute("ipv6_ra_mode", replaces=True),
        Attribute("router", refers="router"),  # stored only for a router that is not the stack's own
        links=links.of_subnet,
        without=links.subnet_without,
    ),
    _kind(
        "security_group",
        "security_groups",
        Attribute("rules", [], is_set=True, item_refers={"remote_group": "security_group"}),
        Attribute("default_egress", True),
        links=links.of_group,
        without=links.group_without,
    ),
    _kind(
        "router",
        "routers",
        Attribute("external_network", refers="network"),
        Attribute("external_fixed_ips", [], is_set=True, item_refers=_FIXED_IP),
        Attribute("enable_snat"),
        Attribute("subnets", [], is_set=True, refers="subnet"),
        Attribute("interface_ips", [], is_set=True, item_refers=_FIXED_IP, written=False),
        links=links.of_router,
        without=links.router_without,
    ),
    _kind(
        "port",
        "ports",
        _parent("network", "network"),
        Attribute("fixed_ips", [], is_set=True, item_refers=_FIXED_IP),
        Attribute("mac_address", replaces=True),
        Attribute("device_owner", ""),
        Attribute("security_groups", [BUILT_IN_GROUP], is_set=True, refers="security_group"),
        Attribute("allowed_address_pairs", is_set=True),
        Attribute("port_security_enabled", True),
        countable=True,
        numerous=True,
        links=links.of_port,
        without=links.port_without,
        born_linked=True,
    ),
    _kind(
        "server",
        "servers",
        Attribute("image", replaces=True),
        Attribute("flavor"),
        Attribute(
            "networks", item_refers={"network": "network", "subnet": "subnet", "port": "port"}, stored=False
        ),
        Attribute(
            "interfaces",
            [],
            item_refers={"network": "network", "port": "port", "subnet": "subnet"},
            written=False,
        ),
        Attribute("key_name", replaces=True),
        Attribute("user_data", replaces=True),
        Attribute("user_data_file", stored=False),
        Attribute("availability_zone", replaces=True),
        Attribute("metadata", {}),
        Attribute("security_groups", [BUILT_IN_GROUP], is_set=True, refers="security_group"),
        countable=True,
        numerous=True,
        links=links.of_server,
        without=links.server_without,
        born_linked=True,
    ),
    _kind(
        "floating_ip",
        "floating_ips",
        _parent("network", "network"),
        _parent("subnet", "subnet"),
        Attribute("floating_ip_address", replaces=True),
        Attribute("server", refers="server"),
        Attribute("port", refers="port"),
        Attribute("fixed_ip_address"),
        Attribute("fixed_subnet", refers="subnet", written=False),
        Attribute("router", refers="router", written=False),
        countable=True,
        numerous=True,
        links=links.of_floating_ip,
        without=links.floating_ip_without,
    ),
)

KINDS = {kind.name: kind for kind in _KINDS}
SECTIONS = {kind.section: kind for kind in _KINDS}
RANK = {kind.name: rank for rank, kind in enumerate(_KINDS)}


def references(resource: Resource) -> set[str]:
    """The ids that must exist for this resource to exist as it is."""
    values = resource.values
    found: set[Any] = set()
    for attribute in KINDS[resource.kind].referring:
        if not (value := values.get(attribute.name)):
            continue
        if attribute.refers:
            found.update(value if attribute.is_set else (value,))
            continue
        for item in value:
            if item.get("port"):  # a declared port answers for its own network and subnets
                found.add(item["port"])
            else:
                found.update(map(item.get, attribute.item_refers))
                found.update([each["subnet"] for each in item.get("fixed_ips", ())])
    return found - {None, BUILT_IN_GROUP, resource.id}


def mentions(resource: Resource) -> set[str]:
    """Every id in its values: its references, and what a server shows of its declared ports."""
    found = references(resource)
    if resource.kind == "security_group":
        found.add(resource.id)  # its rules may name it
    for interface in resource.values.get("interfaces", ()):
        found.update(
            filter(None, (interface["network"], *(each["subnet"] for each in interface["fixed_ips"])))
        )
    return found
