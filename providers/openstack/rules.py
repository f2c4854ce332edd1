"""Security group rules. Neutron respells some, so they are compared by what they mean."""

from collections.abc import Hashable

from topoplan.planner.model.resources import Values
from topoplan.planner.model.rules import DEFAULT_EGRESS, rule_order

# IANA's numbers for the protocols that Neutron knows by name.
_PROTOCOLS = {
    "hopopt": 0,
    "ip": 0,
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "tcp": 6,
    "egp": 8,
    "udp": 17,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
}


def meaning(rule: Values) -> Hashable:
    protocol = str(_PROTOCOLS.get(rule["protocol"], rule["protocol"]))
    if protocol == "1" and rule["ethertype"] == "IPv6":
        protocol = "58"
    ports = (rule["port_range_min"], rule["port_range_max"])
    prefix = rule["remote_ip_prefix"]
    return (
        rule["direction"],
        rule["ethertype"],
        protocol,
        (None, None) if ports == (1, 65535) else ports,
        None if prefix in ("0.0.0.0/0", "::/0") else prefix,
        rule["remote_group"],
    )


def all_rules(group: Values) -> dict[Hashable, Values]:
    """What the cloud must hold for the group, by meaning."""
    rules = (DEFAULT_EGRESS if group["default_egress"] else []) + group["rules"]
    return {meaning(rule): rule for rule in rules}


def as_attributes(found: list[Values], known: Values | None) -> Values:
    """`rules` and `default_egress` for the rules found, spelt as they are `known` wherever they can be."""
    rest = {meaning(rule): rule for rule in found}
    egress = {meaning(rule) for rule in DEFAULT_EGRESS}
    default_egress = egress <= rest.keys() and (known is None or known["default_egress"])
    kept = [rule for rule in (known["rules"] if known else ()) if meaning(rule) in rest]
    accounted = {meaning(rule) for rule in kept} | (egress if default_egress else set())
    others = [rule for key, rule in rest.items() if key not in accounted]
    return {"rules": sorted(kept + others, key=rule_order), "default_egress": default_egress}
