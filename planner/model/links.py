"""Links: the parts of a resource that can be taken off and put on while it lives.

They are what lets a server outlive its subnet, and two ports swap addresses.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from topoplan.planner.model.resources import Values


class Link(NamedTuple):
    key: Hashable  # equal keys mean the same link; any difference means detach, then attach
    target: str  # the id that a step names
    needs: tuple[str, ...]  # every id that it refers to
    part_of: Hashable = None  # the key of a link that comes and goes with this one inside it
    carries: tuple[str, ...] = ()  # the addresses that the holder loses with it
    # Others' links that it depends on: the holder, and the link's target or an address it carries.
    rides_on: tuple[tuple[str, str], ...] = ()
    # Changing it is an ordinary update; it only detaches to let its target be replaced.
    loose: bool = False


def no_links(values: Values) -> list[Link]:
    return []


def whole(values: Values, keys: set[Any]) -> Values:
    return values


def _fixed_ip_key(fixed_ip: Values, *within: Hashable) -> Hashable:
    return (*within, fixed_ip["subnet"], fixed_ip["ip_address"])


def _addresses(fixed_ips: list[Values], part_of: Hashable = None) -> list[Link]:
    return [
        Link(_fixed_ip_key(each, part_of), each["subnet"], (each["subnet"],), part_of, (each["ip_address"],))
        for each in fixed_ips
        if each["subnet"]
    ]


def _addresses_without(fixed_ips: list[Values], keys: set[Any], part_of: Hashable = None) -> list[Values]:
    return [each for each in fixed_ips if _fixed_ip_key(each, part_of) not in keys]


def _memberships(values: Values) -> list[Link]:
    return [Link(group, group, (group,), loose=True) for group in values["security_groups"]]


def _memberships_without(values: Values, keys: set[Any]) -> Values:
    return {"security_groups": [group for group in values["security_groups"] if group not in keys]}


def of_subnet(values: Values) -> list[Link]:
    router = values["router"]
    return [Link((router, values["gateway_ip"]), router, (router,))] if router else []


def subnet_without(values: Values, keys: set[Any]) -> Values:
    return values | {"router": None} if keys else values


def of_group(values: Values) -> list[Link]:
    """Rules that name a group. Two groups may name each other, so these are added once both exist."""
    remotes = sorted({rule["remote_group"] for rule in values["rules"] if rule["remote_group"]})
    return [Link(group, group, (group,)) for group in remotes]


def group_without(values: Values, keys: set[Any]) -> Values:
    return values | {"rules": [rule for rule in values["rules"] if rule["remote_group"] not in keys]}


def _gateway_key(values: Values) -> Hashable:
    return (values["external_network"], *map(_fixed_ip_key, values["external_fixed_ips"]))


def of_router(values: Values) -> list[Link]:
    interfaces = _addresses(values["interface_ips"])
    if not (network := values["external_network"]):
        return interfaces
    subnets = [each["subnet"] for each in values["external_fixed_ips"] if each["subnet"]]
    return [Link(_gateway_key(values), network, (network, *subnets)), *interfaces]


def router_without(values: Values, keys: set[Any]) -> Values:
    kept = _addresses_without(values["interface_ips"], keys)
    rest = values | {"interface_ips": kept, "subnets": [each["subnet"] for each in kept]}
    if _gateway_key(values) in keys:
        rest |= {"external_network": None, "external_fixed_ips": [], "enable_snat": None}
    return rest


def of_port(values: Values) -> list[Link]:
    return _addresses(values["fixed_ips"]) + _memberships(values)


def port_without(values: Values, keys: set[Any]) -> Values:
    kept = _addresses_without(values["fixed_ips"], keys)
    return values | {"fixed_ips": kept} | _memberships_without(values, keys)


def _interface_key(interface: Values, position: int) -> Hashable:
    # Until a cloud has chosen the MAC, only its position tells an interface from its like.
    return interface["port"] or (interface["network"], interface["mac_address"] or position)


def of_server(values: Values) -> list[Link]:
    found = []
    for position, interface in enumerate(values["interfaces"]):
        key = _interface_key(interface, position)
        target = interface["port"] or interface["network"]
        carries = tuple([each["ip_address"] for each in interface["fixed_ips"]])
        found.append(Link(key, target, (target,), None, carries))
        if not interface["port"]:  # a declared port answers for its own addresses
            found += _addresses(interface["fixed_ips"], key)
    return found + _memberships(values)


def server_without(values: Values, keys: set[Any]) -> Values:
    kept = [
        interface | {"fixed_ips": _addresses_without(interface["fixed_ips"], keys, key)}
        for position, interface in enumerate(values["interfaces"])
        if (key := _interface_key(interface, position)) not in keys
    ]
    return values | {"interfaces": kept} | _memberships_without(values, keys)


_ASSOCIATION = ("server", "port", "fixed_ip_address", "fixed_subnet", "router")


def of_floating_ip(values: Values) -> list[Link]:
    if not (target := values["port"] or values["server"]):
        return []
    router, subnet = values["router"], values["fixed_subnet"]
    key = tuple(values[name] for name in _ASSOCIATION)
    route = ((router, values["network"]), (router, subnet), (subnet, router))
    rides_on = (*route, (target, values["fixed_ip_address"]))
    return [Link(key, target, tuple(filter(None, (target, subnet, router))), rides_on=rides_on)]


def floating_ip_without(values: Values, keys: set[Any]) -> Values:
    return values | dict.fromkeys(_ASSOCIATION) if keys else values
