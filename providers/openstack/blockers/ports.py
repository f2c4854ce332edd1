"""What blocks the steps of ports and security groups (IP-13 to IP-15, SUB-6, RTR-8)."""

from collections.abc import Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import Block, ip_text, mac_number
from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import BUILT_IN_GROUP, Values
from topoplan.planner.model.wording import listed
from topoplan.providers.openstack.blockers.context import Context, forwarding_in_the_way, in_use, sent_values
from topoplan.providers.openstack.inventory import describe, project_of
from topoplan.providers.openstack.services.http import Json

_MOST_PAIRS = 10  # Neutron's default, which no API shows
_MULTICAST = (Block.parse("224.0.0.0/4"), Block.parse("ff00::/8"))


def of_port(context: Context, step: Step, port: Json | None) -> Iterator[Diagnostic]:
    if port and step.op == "delete":
        yield from of_deletion(context, port, "it can't be deleted")
        if port["device_id"] and not context.seen.is_server_or_gone(port["device_id"]):
            user = f"{port['device_owner'] or 'the device'} {port['device_id']}"
            yield in_use("it can't be deleted", user, "take it off that first")
    if not step.after:
        return
    now, sent = step.after.values, sent_values(step.before, step.after)
    if port and step.op == "detach":
        yield from of_lost_addresses(context, port, now["fixed_ips"])
    yield from of_new_addresses(
        context, step.before.values["fixed_ips"] if step.before else [], now["fixed_ips"]
    )
    yield from _of_guest(context, now, sent)
    if "security_groups" in sent:
        yield from of_groups(context, now)
    if sent.get("allowed_address_pairs"):
        yield from _of_pairs(context, now["allowed_address_pairs"], now["mac_address"])
    outside = port and now["allowed_address_pairs"] is None and port.get("allowed_address_pairs")
    if outside and not now["port_security_enabled"]:
        addresses = listed([pair["ip_address"] for pair in outside])
        message = f"port security can't be turned off while the cloud has the address pair {addresses} on it"
        hint = "add `allowed_address_pairs: []` to remove it in the same step"
        yield error("port-security-off", message, hint, path=("port_security_enabled",))


def _of_guest(context: Context, values: Values, sent: Values) -> Iterator[Diagnostic]:
    """What Neutron's default policy keeps from a member on another project's network."""
    network = context.plan.outlook.get(values["network"])
    if context.admin or not network or network.values["project"] == context.cloud.login.project_name:
        return
    secured = values["port_security_enabled"]
    reserved = {
        "allowed_address_pairs": sent.get("allowed_address_pairs"),
        "port_security_enabled": "port_security_enabled" in sent
        and secured != network.values["port_security_enabled"],
        "device_owner": sent.get("device_owner", "").startswith("network:"),
    }
    if names := [name for name, is_set in reserved.items() if is_set]:
        message = f"only an admin or the owner of {network.address} may set {listed(names)} on its ports"
        yield error("admin-only", message, "leave it out, or apply with an admin's login", path=(names[0],))


def of_deletion(context: Context, port: Json, what: str) -> Iterator[Diagnostic]:
    """For a server's own port too."""
    if trunk := context.trunks.get(port["id"]):
        yield in_use(what, f"the trunk {trunk}", "take the port out of the trunk, or delete the trunk, first")
    yield from of_lost_addresses(context, port, [])


def of_lost_addresses(context: Context, port: Json, kept: list[Values]) -> Iterator[Diagnostic]:
    """Neutron would delete the forwardings to an address along with it."""
    lost = {each["ip_address"] for each in port["fixed_ips"]} - {each["ip_address"] for each in kept}
    for floating_ip, rule in context.forwardings:
        if rule["internal_ip_address"] in lost and rule.get("internal_port_id", port["id"]) == port["id"]:
            yield forwarding_in_the_way(f"it can't let go of {rule['internal_ip_address']}", floating_ip)


def of_new_addresses(context: Context, had: list[Values], has: list[Values]) -> Iterator[Diagnostic]:
    """The first address of a /31 can't be asked for. A port gets it only when the other is out of reach."""
    for each in (each for each in has if each not in had and each["ip_address"]):
        subnet = context.plan.outlook.get(each["subnet"])
        if not (subnet and subnet.values["prefixlen"] == 31 and subnet.values["ip_version"] == 4):
            continue
        second = ip_text(Block.parse(subnet.values["cidr"]).last, 4)
        is_pooled = any(pool["end"] == second for pool in subnet.values["allocation_pools"])
        first = each["ip_address"]
        is_free = is_pooled and not _stays_taken(context, subnet.id, second)
        if first != second and (
            is_free or all(p["start"] != first for p in subnet.values["allocation_pools"])
        ):
            message = f"Neutron gives out {first}, the first of a /31, only as the last free address"
            hint = f"first apply the port that has {second}, with --target; or use a /30"
            yield error("address-reserved", message, hint)


def _stays_taken(context: Context, subnet_id: str, address: str) -> bool:
    if not (subnet := context.lasting("subnet", subnet_id)):
        return False
    taken = {"subnet_id": subnet["id"], "ip_address": address}
    holders = (port for port in context.inventory.objects["port"].values() if taken in port["fixed_ips"])
    return not all(map(context.is_changed, holders))


def of_groups(context: Context, member: Values) -> Iterator[Diagnostic]:
    if len(member["security_groups"]) < 2:
        return
    groups = [
        context.lasting("security_group", key) for key in member["security_groups"] if key != BUILT_IN_GROUP
    ]
    if BUILT_IN_GROUP in member["security_groups"]:
        project = context.cloud.project_id(member["project"])
        groups.append(next((each for each in _built_in_groups(context) if project_of(each) == project), None))
    stateless = [group["name"] for group in groups if group and group.get("stateful") is False]
    if 0 < len(stateless) < len(groups):
        message = f"a port can't be in the stateless group {listed(stateless)} and in a stateful one at once"
        yield error("stateless-group", message, "use groups of one sort", path=("security_groups",))


def _built_in_groups(context: Context) -> list[Json]:
    return [
        each for each in context.inventory.objects["security_group"].values() if each["name"] == "default"
    ]


def _of_pairs(context: Context, pairs: list[Values], own_mac: str | None) -> Iterator[Diagnostic]:
    path = ("allowed_address_pairs",)
    if len(pairs) > _MOST_PAIRS:
        # A port that has more shows that this cloud allows more.
        seen = (
            len(port.get("allowed_address_pairs") or ())
            for port in context.inventory.objects["port"].values()
        )
        if len(pairs) > (most := max(_MOST_PAIRS, *seen, 0)):
            message = f"allowed_address_pairs has {len(pairs)} items, and Neutron takes {most}"
            hint = "cover several addresses with one CIDR. If this cloud takes more, set them once by hand"
            yield error("too-many-items", message, hint, path=path)
    for pair in pairs:
        if problem := _pair_problem(pair, pairs, own_mac):
            yield error(
                "bad-address-pair", f"the pair {pair['ip_address']} {problem[0]}", problem[1], path=path
            )


def _pair_problem(pair: Values, pairs: list[Values], own_mac: str | None) -> tuple[str, str] | None:
    text, mac = pair["ip_address"], pair["mac_address"]
    block = Block.covering(text)
    if text != "0.0.0.0/0" and any(block.overlaps(each) for each in _MULTICAST):
        return (
            "takes in multicast addresses, which Neutron refuses",
            "name only unicast ranges, such as 2000::/3",
        )
    if mac and mac_number(mac) >> 40 & 1:
        return f"has the multicast MAC {mac}, which Neutron refuses", "name a unicast MAC, or leave it out"
    if mac and mac == own_mac and pair | {"mac_address": None} in pairs:
        return (
            "is written twice: with the port's own MAC, and without a MAC, which means the same",
            "keep one",
        )
    return None


def of_security_group(context: Context, step: Step, group: Json | None) -> Iterator[Diagnostic]:
    if step.after and sent_values(step.before, step.after).get("name", "").lower() == "default":
        hint = "give it another name; `default` can be referred to without being declared"
        yield error("reserved-name", "Neutron keeps the name default for its built-in group", hint)
    if group and step.op == "delete":
        # The engine sees only one set of groups for each server, and none for a router's or an agent's ports.
        for port in context.members_of.get(group["id"], ()):
            if not context.is_changed(port):
                yield in_use(
                    "it can't be deleted", describe("port", port), "take the port out of the group first"
                )
        # Neutron would delete the rules that name it. The engine sees those of all but the built-in groups.
        rules = (rule for other in _built_in_groups(context) for rule in other["security_group_rules"])
        for rule in (rule for rule in rules if rule["remote_group_id"] == group["id"]):
            hint = f"delete that rule first: `openstack security group rule delete {rule['id']}`"
            yield in_use("it can't be deleted", "a rule of the built-in group default", hint)
