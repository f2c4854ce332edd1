"""A judge of steps, written apart from the engine: it imports nothing of topoplan, and reads only JSON.

It keeps a toy cloud as a set of facts, plays each step on it, and after every one checks what Neutron would.
"""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from itertools import combinations

_REFERENCES = {
    "network": "network",
    "external_network": "network",
    "subnet": "subnet",
    "subnets": "subnet",
    "fixed_subnet": "subnet",
    "subnet_pool": "subnet_pool",
    "router": "router",
    "port": "port",
    "server": "server",
    "security_groups": "security_group",
    "remote_group": "security_group",
    "server_group": "server_group",
    "volumes": "volume",
    "boot_volume": "volume",
    "key_pair": "key_pair",
    "load_balancer": "load_balancer",
}


@dataclass(frozen=True)
class Fact:
    """The core of a resource, or one attachment of it."""

    owner: str
    target: str | None = None  # None for the core
    needs: frozenset = frozenset()
    holds: tuple = ()  # of (space, first, last)
    offers: tuple = ()  # the same, for what a range or pool has to give
    inside: tuple | None = None  # the server's interface that it is, or is an address of
    floats_to: tuple | None = None  # an association's router, external network, subnet and address


def rekeyed(value, moves, kind=None):
    """Attributes with their references following `moves`, which maps old addresses to new."""
    if isinstance(value, dict):
        return {k: v if k == "metadata" else rekeyed(v, moves, _REFERENCES.get(k)) for k, v in value.items()}
    if isinstance(value, list):
        return [rekeyed(each, moves, kind) for each in value]
    return moves[f"{kind}.{value}"].partition(".")[2] if f"{kind}.{value}" in moves else value


def _span(space, cidr):
    block = ip_network(cidr)
    return (space, block.version), int(block[0]), int(block[-1])


def _one(space, value):
    return space, value, value


def _ip(fixed_ip):
    return _one(f"subnet.{fixed_ip['subnet']}", int(ip_address(fixed_ip["ip_address"])))


def _address_facts(owner, fixed_ips, inside=None):
    for each in fixed_ips:
        subnet = f"subnet.{each['subnet']}"
        yield Fact(owner, subnet, frozenset({subnet}), (_ip(each),), inside=inside)


def _group_facts(owner, groups):
    for group in {f"security_group.{each}" for each in groups if each not in (None, "default")}:
        yield Fact(owner, group, frozenset({group}))


def _needs(values, *names):
    return frozenset(
        f"{_REFERENCES[name]}.{values[name]}" for name in names if isinstance(values.get(name), str)
    )


def facts_of(owner, values):
    match owner.partition(".")[0]:
        case "segment_range":
            span = (
                (values["network_type"], values["physical_network"]),
                values["minimum"],
                values["maximum"],
            )
            yield Fact(owner, holds=((("range", span[0]), *span[1:]),), offers=(span,))
        case "subnet_pool":
            yield Fact(owner, offers=tuple(_span(owner, each) for each in values["prefixes"]))
        case "network":
            segment = _one(
                (values["network_type"], values["physical_network"]), values["segmentation_id"] or 0
            )
            yield Fact(owner, holds=() if values["network_type"] == "local" else (segment,))
        case "subnet":
            parents = _needs(values, "network", "subnet_pool")
            yield Fact(owner, None, parents, tuple(_span(each, values["cidr"]) for each in sorted(parents)))
        case "security_group":
            yield Fact(owner)
            yield from _group_facts(owner, [rule["remote_group"] for rule in values["rules"]])
        case "router":
            yield Fact(owner)
            yield from _address_facts(owner, values["interface_ips"])
            if network := values["external_network"]:
                fixed_ips = values["external_fixed_ips"]
                needs = frozenset({f"network.{network}", *(f"subnet.{each['subnet']}" for each in fixed_ips)})
                yield Fact(owner, f"network.{network}", needs, tuple(map(_ip, fixed_ips)))
        case "port":
            yield Fact(
                owner, None, _needs(values, "network"), (_one(values["network"], values["mac_address"]),)
            )
            yield from _address_facts(owner, values["fixed_ips"])
            yield from _group_facts(owner, values["security_groups"])
        case "key_pair" | "server_group" | "volume":
            yield Fact(owner)
        case "load_balancer":
            vip = _ip({"subnet": values["subnet"], "ip_address": values["vip_address"]})
            yield Fact(owner, None, _needs(values, "subnet"), (vip,))
        case "server":
            root = _needs(values, "boot_volume")
            yield Fact(
                owner, None, root | _needs(values, "server_group"), tuple(_one(each, 0) for each in root)
            )
            for volume in (f"volume.{each}" for each in values.get("volumes", ())):
                yield Fact(owner, volume, frozenset({volume}), (_one(volume, 0),))
            yield from _group_facts(owner, values["security_groups"])
            for interface in values["interfaces"]:
                yield from _interface_facts(owner, interface)
                yield from _group_facts(owner, interface.get("security_groups", ()))
        case "floating_ip":
            yield from _floating_facts(owner, values)


def _interface_facts(owner, interface):
    if interface["port"]:
        port = f"port.{interface['port']}"
        yield Fact(owner, port, frozenset({port}), (_one(("attachment", port), 0),))
    else:
        network, inside = f"network.{interface['network']}", (interface["network"], interface["mac_address"])
        yield Fact(owner, network, frozenset({network}), (_one(*inside),), inside=inside)
        yield from _address_facts(owner, interface["fixed_ips"], inside)


def _floating_facts(owner, values):
    own = _ip({"subnet": values["subnet"], "ip_address": values["floating_ip_address"]})
    yield Fact(owner, None, _needs(values, "network", "subnet"), (own,))
    for target in _needs(values, "server", "port", "load_balancer"):
        fixed = _ip({"subnet": values["fixed_subnet"], "ip_address": values["fixed_ip_address"]})
        route = (f"router.{values['router']}", f"network.{values['network']}", fixed)
        needs = _needs(values, "fixed_subnet", "router") | {target}
        yield Fact(owner, target, needs, (_one((values["network"], fixed[0]), fixed[1]),), floats_to=route)


def all_facts(resources):
    return {fact for address, values in resources.items() for fact in facts_of(address, values)}


def _within(held, offers):
    return any(space == held[0] and first <= held[1] and held[2] <= last for space, first, last in offers)


def check_state(facts):
    exists = {fact.owner for fact in facts if fact.target is None}
    by_space = {}
    for fact in facts:
        assert fact.needs <= exists, f"{fact.owner} needs {set(fact.needs - exists)}"
        for held in fact.holds:
            by_space.setdefault(held[0], []).append((held, fact.owner))
            if fact.owner.startswith("subnet.") and held[0][0].startswith("subnet_pool."):
                assert any(_within(held, each.offers) for each in facts), f"{fact.owner} is outside its pool"
        if fact.floats_to:
            _check_route(fact, facts)
    for holders in by_space.values():
        for (one, first), (other, second) in combinations(holders, 2):
            assert one[2] < other[1] or other[2] < one[1], f"{first} and {second} both hold {one}"


def _check_route(association, facts):
    router, network, fixed = association.floats_to
    routed = {fact.target for fact in facts if fact.owner == router}
    assert {network, fixed[0]} <= routed, f"{association.owner} has no route"
    holders = {association.target, *(fact.target for fact in facts if fact.owner == association.target)}
    assert any(fixed in fact.holds for fact in facts if fact.owner in holders), (
        f"{association.owner} floats to nothing"
    )


def check_addresses(resources):
    """Every address lies in its subnet, and DHCP's are nobody else's."""
    held = [
        each for fact in all_facts(resources) for each in fact.holds if str(each[0]).startswith("subnet.")
    ]
    for subnet, number, _ in held:
        block = ip_network(resources[subnet]["cidr"])
        assert int(block[0]) <= number <= int(block[-1])
        assert number not in [int(ip_address(each)) for each in resources[subnet]["dhcp_addresses"]]


def check_steps(before, plan, after):
    """`before` and `after` are the stack's resources, as `show` prints them."""
    moves = {change["moved_from"]: change["address"] for change in plan["changes"] if change["moved_from"]}
    replaced = {change["address"] for change in plan["changes"] if change["action"] == "replace"}
    facts = all_facts(
        {moves.get(address, address): rekeyed(values, moves) for address, values in before.items()}
    )
    goal = all_facts(after)
    for step in plan["steps"]:
        try:
            following = _play(step, facts, goal, replaced)
            check_state(following)
            _check_ranges(facts, following, goal)
        except AssertionError as fault:
            raise AssertionError(f"{step} is illegal: {fault}") from None
        facts = following
    assert facts == goal, f"the steps leave {facts - goal}, and lack {goal - facts}"


def check_turns(plan, batch):
    """No more than `batch` instances of a server are down at once, but for those that a warning names."""
    warned = " ".join(each["message"] for each in plan["diagnostics"] if each["code"] == "down-together")
    living = {each["address"] for each in plan["changes"] if each["before"] and each["after"]}
    last = {step["address"]: number for number, step in enumerate(plan["steps"])}
    down = set()
    for number, step in enumerate(plan["steps"]):
        address, is_unplugged = (
            step["address"],
            (step["target"] or "").startswith(("network.", "subnet.", "port.")),
        )
        if (
            address.startswith("server.")
            and address in living
            and (step["op"] == "delete" or (step["op"] == "detach" and is_unplugged))
        ):
            down.add(address)
        block = address.partition("[")[0]
        alike = {each for each in down if each.partition("[")[0] == block}
        assert len(alike) <= batch or all(each in warned for each in alike), f"{alike} are down at {step}"
        down -= {address} if last[address] == number else set()


def _play(step, facts, goal, replaced):
    op, owner, target = step["op"], step["address"], step["target"]
    has, wants = ({fact for fact in group if fact.owner == owner} for group in (facts, goal))
    is_member = owner.startswith(("server.", "port."))
    assert bool(has) != (op == "create"), "it exists" if has else "it does not exist"

    def is_updated(fact):
        return fact.target is None or (is_member and fact.target.startswith("security_group."))

    match op:
        case "create":
            return facts | {fact for fact in wants if is_member or fact.target is None}
        case "delete" | "forget":
            assert is_member or op == "forget" or len(has) == 1, "it is still attached"
            return facts - has
        case "update":
            kept_back = {fact for fact in wants - has if fact.target in replaced}  # an attach follows
            return facts - set(filter(is_updated, has)) | set(filter(is_updated, wants)) - kept_back
        case "detach":
            linked = {fact for fact in has if fact.target == target}
            assert linked, "it is not attached"
            gone = {fact for fact in linked if fact not in wants or fact.needs & replaced} or linked
            interfaces = {fact.inside for fact in gone if target.startswith("network.")} - {None}
            return facts - gone - {fact for fact in has if fact.inside in interfaces}
        case "attach":
            come = {fact for fact in wants - has if fact.target == target}
            assert come, "there is nothing to attach"
            interfaces = {fact.inside for fact in come if target.startswith("network.")} - {None}
            return facts | come | {fact for fact in wants if fact.inside in interfaces}
    return facts


def _check_ranges(before, after, goal):
    """A range gives up no id in use (SEG-9), and has its room before a network takes it."""

    def ranges(facts):
        return {fact.owner: fact.offers for fact in facts if fact.owner.startswith("segment_range.")}

    had, has, will_have = ranges(before), ranges(after), ranges(goal)
    for fact in after:
        for held in fact.holds if fact.owner.startswith("network.") else ():
            for name, offers in (had if fact in before else will_have).items():
                assert not _within(held, offers) or _within(held, has.get(name, ())), f"{name} lacks {held}"
