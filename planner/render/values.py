"""Attributes in few words: one line for each value, and none for an untouched default."""

from collections.abc import Callable, Iterator
from typing import Any

from topoplan.planner.model.address import default_name, split_address
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.rules import RULE_KEYS

UNKNOWN = "(the cloud chooses)"

# What only repeats another attribute.
_REPEATS = {
    "subnet_pool": {"ip_version"},
    "subnet": {"ip_version", "prefixlen"},
    "router": {"addresses", "subnets"},
    "port": {"addresses"},
    "server": {"addresses", "networks"},
    "floating_ip": {"addresses", "fixed_subnet"},
}
_USUAL = {
    "enable_snat": (True,),
    "default": (False,),
    "used": ({},),
    "min_prefixlen": (8,),
    "max_prefixlen": (32, 128),
}
_ONE_ITEM_A_LINE = {"interfaces", "rules", "fixed_ips", "external_fixed_ips", "interface_ips", "host_routes"}


def repeats(kind: str) -> set[str]:
    return _REPEATS.get(kind, set())


def telling(
    address: str, attributes: Values, project: str | None, unknown: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Labels and values; a list's later items have no label. `project` goes without saying."""
    kind, key = split_address(address)
    defaults, repeated = KINDS[kind].defaults, repeats(kind)
    usual = _USUAL | {"name": (default_name(key),), "project": (project,)}
    for name, value in attributes.items():
        if name in repeated or (name in usual and value in usual[name]):
            continue
        if value == defaults.get(name):
            if name in unknown or name == "gateway_ip":
                yield name, UNKNOWN if name in unknown else "none"
        elif name in _ONE_ITEM_A_LINE and value:
            for position, item in enumerate(value):
                yield "" if position else name, inline(item)
        else:
            yield name, _pairs(value) if isinstance(value, dict) else inline(value)


def inline(value: Any) -> str:
    if isinstance(value, str):
        return value if value and value == value.strip() else f'"{value}"'
    if value and isinstance(value, dict):
        return _ITEMS.get(frozenset(value), _pairs)(value)
    if value and isinstance(value, list):
        return ", ".join([_span(each) if isinstance(each, list) else inline(each) for each in value])
    return str(value).lower() if isinstance(value, int) else "none"


def _pairs(mapping: Values) -> str:
    return ", ".join([f"{key}={inline(each)}" for key, each in mapping.items()])


def _span(ends: list[int]) -> str:
    return "-".join(dict.fromkeys(map(str, ends)))


def _interface(interface: Values) -> str:
    network, port = interface["network"], interface["port"]
    # A subnet that is called as its network is goes without saying.
    addresses = f"{inline(interface['fixed_ips'])},".replace(f" in {network},", ",")
    place = f"{network} (port {port})" if port else network
    return f"{place}: {addresses} MAC {interface['mac_address'] or UNKNOWN}"


def _fixed_ip(fixed_ip: Values) -> str:
    address, subnet = fixed_ip["ip_address"] or UNKNOWN, fixed_ip["subnet"]
    return f"{address} in {subnet}" if subnet else str(address)


def _address_pair(pair: Values) -> str:
    return (
        f"{pair['ip_address']} from {pair['mac_address']}" if pair["mac_address"] else str(pair["ip_address"])
    )


def _rule(rule: Values) -> str:
    bounds = [str(rule[name]) for name in ("port_range_min", "port_range_max") if rule[name] is not None]
    ports = "/".join(bounds) if "icmp" in str(rule["protocol"]) else "-".join(dict.fromkeys(bounds))
    remote = rule.get("remote_ip_prefix") or (
        f"group {rule['remote_group']}" if rule.get("remote_group") else "anywhere"
    )
    way = "from" if rule["direction"] == "ingress" else "to"
    words = (rule["direction"], rule["ethertype"], rule["protocol"] or "any", ports, way, remote)
    return " ".join(str(word) for word in words if word)


# The items of lists, known by their keys.
_ITEMS: dict[frozenset[str], Callable[[Values], str]] = {
    frozenset({"network", "port", "mac_address", "fixed_ips"}): _interface,
    frozenset({"subnet", "ip_address"}): _fixed_ip,
    frozenset({"ip_address", "mac_address"}): _address_pair,
    frozenset({"start", "end"}): "{start}-{end}".format_map,
    frozenset({"destination", "nexthop"}): "{destination} via {nexthop}".format_map,
    frozenset(RULE_KEYS): _rule,
}
