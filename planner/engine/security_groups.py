"""Security groups, and membership of them."""

from collections.abc import Iterator

from topoplan.planner.engine.access import check_use
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import ip_version
from topoplan.planner.model.resources import BUILT_IN_GROUP, Values
from topoplan.planner.model.rules import DEFAULT_EGRESS, rule_order

_WITH_PORTS = {"tcp": "6", "udp": "17", "dccp": "33", "sctp": "132", "udplite": "136"}
_ICMP = {"icmp": "1", "icmpv6": "58", "ipv6-icmp": "58"}
_IPV6_ONLY = {
    "icmpv6": "58",
    "ipv6-icmp": "58",
    "ipv6-encap": "41",
    "ipv6-route": "43",
    "ipv6-frag": "44",
    "ipv6-nonxt": "59",
    "ipv6-opts": "60",
}
_OTHERS = {
    "ah": "51",
    "egp": "8",
    "esp": "50",
    "gre": "47",
    "hopopt": "0",
    "igmp": "2",
    "ip": "0",
    "ipip": "4",
    "ospf": "89",
    "pgm": "113",
    "rsvp": "46",
    "vrrp": "112",
}
_PROTOCOLS = _WITH_PORTS | _ICMP | _IPV6_ONLY | _OTHERS


def resolve_groups(draft: Draft, groups: list[Wanted]) -> None:
    for wanted in groups:
        values = draft.start(wanted)
        rules: dict[tuple[str, ...], Values] = {}
        for rule in values["rules"]:
            if not draft.report(wanted, *_rule_problems(rule)):
                remote = rule["remote_group"] and draft.id_of("security_group", rule["remote_group"])
                resolved = rule | {"remote_group": remote}
                rules.setdefault(_meaning(resolved), resolved)
        for implied in DEFAULT_EGRESS if values["default_egress"] else ():
            rules.pop(_meaning(implied), None)
        values["rules"] = sorted(rules.values(), key=rule_order)
        draft.settle(wanted, values)
    for wanted in groups:  # groups may name each other, so all must be settled first
        values = draft.resources[wanted.id].values
        remotes = [rule["remote_group"] for rule in values["rules"] if rule["remote_group"]]
        memberships(draft, wanted, values["project"], remotes, "rules")


def memberships(draft: Draft, wanted: Wanted, project: str, groups: list[str], path: str) -> list[str]:
    """The ids of groups, which must be the project's own."""
    ids = sorted({draft.id_of("security_group", group) for group in groups})
    for each in ids:
        if group := draft.resources.get(each):
            check_use(draft, wanted, project, group, path)
        elif each != BUILT_IN_GROUP:
            draft.refused.add(wanted.id)
    return ids


def _meaning(rule: Values) -> tuple[str, ...]:
    """The same for rules that Neutron takes for duplicates, however they are spelt."""
    same = {"protocol": _PROTOCOLS.get(rule["protocol"], rule["protocol"])}
    if same["protocol"] == "1" and rule["ethertype"] == "IPv6":
        same["protocol"] = "58"
    if rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0"):
        same["remote_ip_prefix"] = None
    if (rule["port_range_min"], rule["port_range_max"]) == (1, 65535):
        same |= {"port_range_min": None, "port_range_max": None}
    return rule_order(rule | same)


def _rule_problems(rule: Values) -> Iterator[Diagnostic]:
    if fault := _rule_fault(rule) or _port_fault(rule):
        shown = ", ".join(f"{name}: {value}" for name, value in rule.items() if value is not None)
        yield error("bad-rule", f"the rule {{{shown}}} {fault[0]}", fault[1], path=("rules",))


def _rule_fault(rule: Values) -> tuple[str, str] | None:
    protocol, prefix = rule["protocol"], rule["remote_ip_prefix"]
    if prefix and rule["remote_group"]:
        return "has two remotes", "keep either remote_ip_prefix or remote_group"
    if prefix and f"IPv{ip_version(prefix)}" != rule["ethertype"]:
        return "has a prefix of the other family", "leave ethertype out"
    is_number = (
        protocol and protocol.isascii() and protocol.isdigit() and len(protocol) <= 3 and int(protocol) <= 255
    )
    if protocol and protocol not in _PROTOCOLS and not is_number:
        return "has an unknown protocol", "use a name such as tcp, udp or icmp, or a number up to 255"
    if _PROTOCOLS.get(protocol, protocol) in _IPV6_ONLY.values() and rule["ethertype"] == "IPv4":
        return "has a protocol of IPv6", "add `ethertype: IPv6`"
    return None


def _port_fault(rule: Values) -> tuple[str, str] | None:
    low, high = rule["port_range_min"], rule["port_range_max"]
    protocol = _PROTOCOLS.get(rule["protocol"], rule["protocol"])
    if (low, high) in ((None, None), (1, 65535)):  # Neutron reads all ports as no ports
        return None
    if protocol in _ICMP.values():
        if low is None or not all(0 <= number <= 255 for number in (low, high or 0)):
            return (
                "has no valid ICMP type and code",
                "port_range_min is the type and port_range_max the code, 0-255",
            )
    elif protocol not in _WITH_PORTS.values():
        return "has ports, but no protocol that has any", "set protocol to tcp, udp, sctp, dccp or udplite"
    elif low is None or high is None or not 1 <= low <= high <= 65535:
        return "has no valid port range", "give port_range_min and port_range_max, in order, from 1 to 65535"
    return None
