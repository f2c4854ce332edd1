"""Claims: what a resource holds that nobody else may. All of them are intervals of integers."""

from collections.abc import Callable

from topoplan.planner.model.ip import Block, ip_number, ip_text, mac_number, mac_text
from topoplan.planner.model.resources import SITE, Resource, Values

# The space, then the first and the last value held in it.
Claim = tuple[str, int, int]


def address_space(subnet_id: str) -> str:
    return "ip " + subnet_id


def mac_space(network_id: str) -> str:
    return "mac " + network_id


def segment_space(network_type: str, physical_network: str | None) -> str:
    """A flat network holds the id 0 of its physical network."""
    return f"segment {network_type}:{physical_network or ''}"


def range_space(network_type: str, physical_network: str | None) -> str:
    return f"range {network_type}:{physical_network or ''}"


def cidr_space(network_id: str, version: int) -> str:
    return f"cidr{version} {network_id}"


def prefix_space(pool_id: str, version: int) -> str:
    return f"prefix{version} {pool_id}"


def default_space(what: str) -> str:
    """The place of the default external network, or of a family's default pool."""
    return "default " + what


def port_space(port_id: str) -> str:
    """The place of the one server that a port is attached to."""
    return "port " + port_id


def association_space(network_id: str, subnet_id: str) -> str:
    """The fixed addresses of a subnet that have a floating IP on that external network."""
    return f"association {network_id} {subnet_id}"


def _single(space: str, value: int) -> Claim:
    return space, value, value


def _addresses(fixed_ips: list[Values]) -> list[Claim]:
    claims = []
    for each in fixed_ips:
        if each["ip_address"] and each["subnet"]:
            number = ip_number(each["ip_address"])
            claims.append((address_space(each["subnet"]), number, number))
    return claims


def _interface(values: Values) -> list[Claim]:
    claims = _addresses(values["fixed_ips"])
    if values["mac_address"]:
        claims.append(_single(mac_space(values["network"]), mac_number(values["mac_address"])))
    return claims


def _of_range(resource: Resource) -> list[Claim]:
    values = resource.values
    space = range_space(values["network_type"], values["physical_network"])
    return [] if resource.stack == SITE else [(space, values["minimum"], values["maximum"])]


def _of_pool(resource: Resource) -> list[Claim]:
    values = resource.values
    return [_single(default_space(f"IPv{values['ip_version']} pool"), 0)] if values["is_default"] else []


def _of_network(resource: Resource) -> list[Claim]:
    values = resource.values
    claims = [_single(default_space("external network"), 0)] if values["is_default"] else []
    if values["segmentation_id"] is not None or values["network_type"] == "flat":
        space = segment_space(values["network_type"], values["physical_network"])
        claims.append(_single(space, values["segmentation_id"] or 0))
    return claims


def _of_subnet(resource: Resource) -> list[Claim]:
    values = resource.values
    if not values["cidr"]:
        return []
    block = Block.parse(values["cidr"])
    claims = [(cidr_space(values["network"], block.version), block.first, block.last)]
    if values["subnet_pool"]:
        claims.append((prefix_space(values["subnet_pool"], block.version), block.first, block.last))
    held = [*values["dhcp_addresses"], *([values["gateway_ip"]] if values["router"] else [])]
    return claims + [_single(address_space(resource.id), ip_number(text)) for text in held if text]


def _of_router(resource: Resource) -> list[Claim]:
    return _addresses(resource.values["external_fixed_ips"] + resource.values["interface_ips"])


def _of_server(resource: Resource) -> list[Claim]:
    claims = []
    for interface in resource.values["interfaces"]:
        claims += [_single(port_space(interface["port"]), 0)] if interface["port"] else _interface(interface)
    return claims


def _of_floating_ip(resource: Resource) -> list[Claim]:
    values = resource.values
    claims = _addresses([{"subnet": values["subnet"], "ip_address": values["floating_ip_address"]}])
    if values["fixed_ip_address"] and values["fixed_subnet"]:
        space = association_space(values["network"], values["fixed_subnet"])
        claims.append(_single(space, ip_number(values["fixed_ip_address"])))
    return claims


_CLAIMS: dict[str, Callable[[Resource], list[Claim]]] = {
    "segment_range": _of_range,
    "subnet_pool": _of_pool,
    "network": _of_network,
    "subnet": _of_subnet,
    "security_group": lambda resource: [],
    "router": _of_router,
    "port": lambda resource: _interface(resource.values),
    "server": _of_server,
    "floating_ip": _of_floating_ip,
}


def claims_of(resource: Resource) -> list[Claim]:
    """Values that a cloud has yet to choose are claimed by nobody."""
    return _CLAIMS[resource.kind](resource)


def describe_claim(claim: Claim) -> str:
    """The value as a person would write it: `10.0.0.7`, `10.0.0.0/24`, `vlan 100 on physnet1`."""
    space, first, last = claim
    sort, _, scope = space.partition(" ")
    if sort in ("ip", "association"):
        return ip_text(first, 4 if first < 1 << 32 else 6)
    if sort == "mac":
        return mac_text(first)
    if sort in ("segment", "range"):
        network_type, _, physical_network = scope.partition(":")
        ids = "" if network_type == "flat" else f" {first}" if first == last else f" {first}-{last}"
        return f"{network_type}{ids}" + (f" on {physical_network}" if physical_network else "")
    if sort == "default":
        return f"the place of default {scope}"
    if sort == "port":
        return "the port"
    version = int(sort[-1])
    return str(Block(version, first, (32 if version == 4 else 128) - (last - first).bit_length()))
