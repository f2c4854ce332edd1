"""Subnet pools (POOL-1, POOL-6)."""

from topoplan.planner.engine.draft import Draft, Wanted, incumbents_first
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.blocks import aligned_blocks
from topoplan.planner.model.claims import default_space
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import BITS, Block
from topoplan.planner.model.resources import Values

_SHORTEST_PREFIX = {4: 8, 6: 64}
_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")


def resolve_pools(draft: Draft, pools: list[Wanted]) -> None:
    for wanted in incumbents_first(pools, "is_default"):
        values = draft.start(wanted)
        if problem := _settle_prefixes(values) or _settle_lengths(wanted.spec, values):
            draft.report(wanted, problem)
            continue
        values["default_quota"] = values["default_quota"] or None
        if values["is_default"]:
            claim = (default_space(f"IPv{values['ip_version']} pool"), 0, 0)
            draft.claim(wanted, claim, "keep `is_default: true` on one pool of each family", "is_default")
        draft.settle(wanted, values)


def _settle_prefixes(values: Values) -> Diagnostic | None:
    blocks = [Block.parse(prefix) for prefix in values["prefixes"]]
    versions = {block.version for block in blocks}
    if len(versions) != 1:
        message = "the prefixes mix IPv4 and IPv6" if versions else "a subnet pool needs a prefix"
        return error("pool-prefixes", message, "list one or more prefixes of one family", path=("prefixes",))
    values["ip_version"] = version = versions.pop()
    values["prefixes"] = [
        str(Block(version, first, BITS[version] - size.bit_length() + 1))
        for span in Intervals((block.first, block.last) for block in blocks)
        for first, size in aligned_blocks(*span)
    ]
    return None


def _settle_lengths(spec: Values, values: Values) -> Diagnostic | None:
    bits = BITS[values["ip_version"]]
    shortest = spec.get("min_prefixlen", _SHORTEST_PREFIX[values["ip_version"]])
    usual, longest = spec.get("default_prefixlen", shortest), spec.get("max_prefixlen", bits)
    values.update(zip(_LENGTHS, (shortest, usual, longest), strict=True))
    if 0 <= shortest <= usual <= longest <= bits:
        return None
    stated = ", ".join(
        f"{name} {values[name]}{'' if name in spec else ' (the default)'}" for name in _LENGTHS
    )
    return error(
        "pool-bounds",
        f"the prefix lengths are out of order: {stated}",
        f"they must rise in that order, to {bits} at most",
        path=tuple(name for name in _LENGTHS if name in spec)[:1],
    )
