"""Attributes in few words: one line for each value, and none for an untouched default."""

from collections.abc import Iterator
from typing import Any

from topoplan.planner.model.address import default_name, split_address
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values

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
    for name, value in attributes.items():
        if (
            value == defaults.get(name)
            and name not in unknown
            and not (name == "gateway_ip" and attributes["cidr"])
        ):
            continue
        if name in repeated or value in _USUAL.get(name, ()):
            continue
        if (name == "name" and value == default_name(key)) or (name == "project" and value == project):
            continue
        if name in _ONE_ITEM_A_LINE and value:
            yield from ((name if position == 0 else "", inline(item)) for position, item in enumerate(value))
        else:
            yield name, UNKNOWN if value is None and name in unknown else inline(value)


def inline(value: Any) -> str:
    match value:
        case str():
            return value if value and value == value.strip() else f'"{value}"'
        case None | [] | {} if not value:
            return "none"
        case bool():
            return str(value).lower()
        case [[int(), int()], *_]:
            return ", ".join(
                "-".join(dict.fromkeys(map(str, span))) for span in value if isinstance(span, list)
            )
        case list():
            return ", ".join(map(inline, value))
        case dict():
            return _mapping(value)
    return str(value)


def _mapping(value: Values) -> str:
    match value:
        case {"network": str(network), "port": port, "mac_address": mac, "fixed_ips": list(fixed_ips)}:
            place = f"{network} (port {port})" if port else network
            # A subnet that is called as its network is goes without saying.
            addresses = [inline(each).removesuffix(f" in {network}") for each in fixed_ips]
            return f"{place}: {', '.join(addresses) or 'no address'}, MAC {mac or UNKNOWN}"
        case {"subnet": subnet, "ip_address": address} if len(value) == 2:
            return f"{address or UNKNOWN}" + (f" in {subnet}" if subnet else "")
        case {"start": start, "end": end} if len(value) == 2:
            return f"{start}-{end}"
        case {"destination": destination, "nexthop": nexthop} if len(value) == 2:
            return f"{destination} via {nexthop}"
        case {"ip_address": address, "mac_address": mac} if len(value) == 2:
            return f"{address}" + (f" from {mac}" if mac else "")
        case {"direction": _, "ethertype": _, "protocol": _, "port_range_min": _, "port_range_max": _}:
            return _rule(value)
    return ", ".join(f"{key}={inline(each)}" for key, each in value.items())


def _rule(rule: Values) -> str:
    bounds = [str(rule[name]) for name in ("port_range_min", "port_range_max") if rule[name] is not None]
    ports = "/".join(bounds) if "icmp" in str(rule["protocol"]) else "-".join(dict.fromkeys(bounds))
    remote = rule.get("remote_ip_prefix") or (
        f"group {rule['remote_group']}" if rule.get("remote_group") else "anywhere"
    )
    way = "from" if rule["direction"] == "ingress" else "to"
    words = (rule["direction"], rule["ethertype"], rule["protocol"] or "any", ports, way, remote)
    return " ".join(str(word) for word in words if word)
