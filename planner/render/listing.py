"""What the ledger holds, and why, for people: `show`, `list`, `explain` and `versions`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from topoplan.planner.model.resources import Values
from topoplan.planner.model.wording import counted
from topoplan.planner.render.safe import printable
from topoplan.planner.render.style import painter
from topoplan.planner.render.text import table
from topoplan.planner.render.values import inline, telling

_COLUMNS = {
    "segment_range": ("network_type", "physical_network", "minimum", "maximum", "used", "available"),
    "subnet_pool": ("prefixes", "default_prefixlen", "shared", "is_default"),
    "network": ("network_type", "physical_network", "segmentation_id", "mtu", "shared", "external"),
    "subnet": ("network", "cidr", "gateway_ip", "service_types"),
    "security_group": ("rules",),
    "router": ("external_network", "addresses", "subnets"),
    "port": ("network", "addresses", "mac_address", "device_owner"),
    "server": ("image", "flavor", "addresses"),
    "floating_ip": ("network", "floating_ip_address", "server", "port", "fixed_ip_address"),
}
_COUNTED = ("used", "rules")


def stack_pieces(stack: str, serial: int, resources: Mapping[str, Values], colour: bool) -> Iterator[str]:
    paint = painter(colour)
    yield (
        paint(printable(f"Stack {stack}, serial {serial}: {counted(len(resources), 'resource')}"), "bold")
        + "\n"
    )
    for address, attributes in resources.items():
        yield f"\n{paint(printable(address), 'bold')}\n{table(telling(address, attributes, None))}"


def render_list(kind: str, found: Iterable[tuple[str | None, str, Values]]) -> str:
    names = ("project", *_COLUMNS[kind])
    rows = [
        [address, stack or "-", *(_cell(name, values[name]) for name in names)]
        for stack, address, values in found
    ]
    return columns([[name.upper() for name in ("address", "stack", *names)], *rows])


def _cell(name: str, value: object) -> str:
    if name in _COUNTED and isinstance(value, list | dict):
        return str(len(value))
    return "-" if value in (None, "", []) else inline(value)


def columns(rows: Sequence[Sequence[str]]) -> str:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


def render_explanation(
    address: str,
    outcome: str,
    because: str | None,
    reasons: list[str],
    attributes: Values | None,
    colour: bool,
) -> str:
    said = outcome if outcome in ("unchanged", "refused", "undecided") else f"to {outcome}"
    head = f"{painter(colour)(printable(address), 'bold')}: {said}" + (
        f" ({printable(because)})" if because else ""
    )
    values = table(telling(address, attributes, None)) if attributes else ""
    why = "".join(f"  - {printable(reason)}\n" for reason in reasons) or "  - nothing was chosen for it\n"
    return f"{head}\n{values}Why:\n{why}"


def render_versions(report: Values) -> str:
    parts = {
        f"Stack format: {report['minimum']} to {report['maximum']}": [
            tuple(each.values()) for each in report["versions"]
        ],
        "Stacks in the ledger": list(report["stacks"].items()),
        "Negotiated with the cloud": list(report["negotiated"].items()),
    }
    return "\n".join(f"{title}\n{table(rows)}" for title, rows in parts.items() if rows)
