"""Subnet pools (POOL-1, POOL-6)."""

from topoplan.planner.engine.draft import Draft, Wanted, incumbents_first
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.blocks import aligned_blocks
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import BITS, Block
from topoplan.planner.model.kinds.subnet_pool import SHORTEST_PREFIX, SubnetPool, default_pool_claim


def resolve_pools(draft: Draft, pools: list[Wanted[SubnetPool]]) -> None:
    for wanted in incumbents_first(pools, "is_default"):
        values = draft.start(wanted)
        if problem := _settle_prefixes(values) or _settle_lengths(wanted.spec, values):
            draft.report(wanted, problem)
            continue
        values["default_quota"] = values["default_quota"] or None
        if values["is_default"]:
            claim = default_pool_claim(values["ip_version"])
            draft.claim(wanted, claim, "keep `is_default: true` on one pool of each family", "is_default")
        draft.settle(wanted, values)


def _settle_prefixes(values: SubnetPool) -> Diagnostic | None:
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


def _settle_lengths(spec: SubnetPool, values: SubnetPool) -> Diagnostic | None:
    bits = BITS[values["ip_version"]]
    shortest = spec.get("min_prefixlen", SHORTEST_PREFIX[values["ip_version"]])
    usual, longest = spec.get("default_prefixlen", shortest), spec.get("max_prefixlen", bits)
    values |= {"min_prefixlen": shortest, "default_prefixlen": usual, "max_prefixlen": longest}
    if 0 <= shortest <= usual <= longest <= bits:
        return None
    lengths = {"min_prefixlen": shortest, "default_prefixlen": usual, "max_prefixlen": longest}
    stated = ", ".join(
        f"{name} {length}{'' if name in spec else ' (the default)'}" for name, length in lengths.items()
    )
    return error(
        "pool-bounds",
        f"the prefix lengths are out of order: {stated}",
        f"they must rise in that order, to {bits} at most",
        path=tuple(name for name in lengths if name in spec)[:1],
    )
