"""Security group rules, in the one form in which they are stored and compared."""

from topoplan.planner.model.resources import Values

RULE_KEYS = (
    "direction",
    "ethertype",
    "protocol",
    "port_range_min",
    "port_range_max",
    "remote_ip_prefix",
    "remote_group",
)

# What `default_egress` adds.
DEFAULT_EGRESS = [
    dict.fromkeys(RULE_KEYS) | {"direction": "egress", "ethertype": ethertype}
    for ethertype in ("IPv4", "IPv6")
]


def rule_order(rule: Values) -> tuple[str, ...]:
    """A sort key, which also tells equal rules."""
    parts = (rule[name] for name in RULE_KEYS)
    return tuple(f"{part:05}" if isinstance(part, int) else part or "" for part in parts)
