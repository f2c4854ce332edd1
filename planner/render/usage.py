"""Usage as text and as JSON, and the words that the HTML page shares with them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from topoplan.planner.engine.claims.usage import Holding, Usage
from topoplan.planner.model.address import split_index
from topoplan.planner.model.ip import BITS, Block, ip_text
from topoplan.planner.model.kinds.segment_range import SegmentRange
from topoplan.planner.model.kinds.subnet import SUBNET
from topoplan.planner.model.kinds.subnet_pool import SUBNET_POOL
from topoplan.planner.model.resources import AUTOMATIC, SITE, Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.render.amounts import percentage, used_of
from topoplan.planner.render.safe import printable

HEADINGS = {"subnet": "Subnets", "subnet_pool": "Subnet pools", "segment_range": "Segment ranges"}
NOTHING = "The ledger holds no subnet, subnet pool or segment range."

_BAR_WIDTH = 20
_COLOURS = {"roomy": "32", "filling": "33", "tight": "31"}


def level(usage: Usage) -> str:
    return "tight" if usage.percent > 90 else "filling" if usage.percent > 75 else "roomy"


def extent(resource: Resource) -> str:
    """`10.0.0.0/24`, or `vlan 100-105 on physnet1`."""
    if SUBNET.owns(resource):
        return str(resource.values["cidr"])
    if SUBNET_POOL.owns(resource):
        return listed(resource.values["prefixes"], most=3)
    values: SegmentRange = resource.values
    place = f" on {values['physical_network']}" if values["physical_network"] else ""
    return f"{values['network_type']} {values['minimum']}-{values['maximum']}{place}"


def value_text(usage: Usage, number: int) -> str:
    """An address or a segment id."""
    resource = usage.resource
    return (
        ip_text(number, resource.values["ip_version"])
        if SUBNET.owns(resource) or SUBNET_POOL.owns(resource)
        else str(number)
    )


def held_text(usage: Usage, holding: Holding) -> str:
    if not SUBNET_POOL.owns(usage.resource):
        return value_text(usage, holding.first)
    version = usage.resource.values["ip_version"]
    return str(Block(version, holding.first, BITS[version] - (holding.last - holding.first).bit_length()))


def role(usage: Usage, holding: Holding) -> str:
    """The holder's kind. A subnet holds addresses of its own for DHCP, and for another stack's router."""
    if holding.holder is not usage.resource or not SUBNET.owns(usage.resource):
        return holding.holder.kind
    return "dhcp" if value_text(usage, holding.first) in usage.resource.values["dhcp_addresses"] else "router"


def holder_text(usage: Usage, holding: Holding, *, fold: bool = False) -> str:
    """With `fold`, the instances of a `count` all read alike."""
    holder = holding.holder
    if holder is usage.resource:
        return "DHCP" if role(usage, holding) == "dhcp" else "its router"
    if fold:
        holder = Resource(holder.id, holder.stack, holder.kind, split_index(holder.key)[0], holder.values)
    return holder.describe(usage.resource.stack)


def holder_in_full(usage: Usage, holding: Holding) -> str:
    remark = "" if usage.offers(holding.first, holding.last) else " (outside the pools)"
    return holder_text(usage, holding) + remark


def biggest_holders(usage: Usage) -> str:
    """Of those that use it up: `server.web (40), port.vip and DHCP`."""
    counts = Counter(holder_text(usage, holding, fold=True) for holding in usage.inside)
    return listed([name if count == 1 else f"{name} ({count:,})" for name, count in counts.most_common()])


def render_usage(
    usages: Sequence[Usage], *, bars: bool = False, colour: bool = False, every_holder: bool = False
) -> str:
    if not usages:
        return NOTHING + "\n"
    rows = [_cells(usage) for usage in usages]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sections: dict[str, list[str]] = {}
    for usage, row in zip(usages, rows, strict=True):
        lines = sections.setdefault(usage.resource.kind, [HEADINGS[usage.resource.kind]])
        gauge = f"{percentage(usage.used, usage.capacity):>4}"
        gauge = f"{_bar(usage, colour)} {gauge}" if bars else gauge
        lines.append("  ".join(["", gauge, *map(str.ljust, row, widths)]).rstrip())
        indent = " " * (10 + bars * (_BAR_WIDTH + 1))
        if every_holder:
            lines += [indent + line for line in _holder_lines(usage)]
        elif usage.inside:
            lines.append(f"{indent}held by {printable(biggest_holders(usage))}")
    return "\n\n".join("\n".join(lines) for lines in sections.values()) + "\n"


def _cells(usage: Usage) -> list[str]:
    resource = usage.resource
    cells = (
        resource.stack,
        resource.address,
        used_of(usage.used, usage.capacity, usage.unit),
        extent(resource),
    )
    return [printable(cell) for cell in cells]


def _holder_lines(usage: Usage) -> list[str]:
    held = [(held_text(usage, each), printable(holder_in_full(usage, each))) for each in usage.holdings]
    width = max((len(value) for value, _ in held), default=0)
    return [f"{value:{width}}  {holder}" for value, holder in held]


def _bar(usage: Usage, colour: bool) -> str:
    filled = max(int(usage.percent * _BAR_WIDTH / 100), usage.used > 0)
    bar = "█" * filled + "░" * (_BAR_WIDTH - filled)
    return f"\x1b[{_COLOURS[level(usage)]}m{bar}\x1b[0m" if colour else bar


def _stack_of(resource: Resource) -> str | None:
    return None if resource.stack in (AUTOMATIC, SITE) else resource.stack


def usage_json(usage: Usage) -> dict[str, Any]:
    return {
        "stack": _stack_of(usage.resource),
        "address": usage.resource.address,
        "project": usage.resource.project,
        "unit": usage.unit,
        "capacity": usage.capacity,
        "used": usage.used,
        "free": usage.capacity - usage.used,
        "percent": int(usage.percent * 100) / 100,
        "holders": [
            {
                "value": held_text(usage, holding),
                "counts": usage.offers(holding.first, holding.last),
                "role": role(usage, holding),
                "stack": _stack_of(holding.holder),
                "address": holding.holder.address,
                "project": holding.holder.project,
            }
            for holding in usage.holdings
        ],
    }
