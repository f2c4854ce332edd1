"""What the ledger holds, and why, for people: `show`, `list`, `explain` and `versions`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.wording import counted
from topoplan.planner.render.safe import printable
from topoplan.planner.render.style import painter
from topoplan.planner.render.text import render_outputs, table
from topoplan.planner.render.values import inline, telling

_COUNTED = ("used", "rules")


def stack_pieces(
    stack: str, serial: int, resources: Mapping[str, Values], outputs: Values, colour: bool
) -> Iterator[str]:
    paint = painter(colour)
    yield (
        paint(printable(f"Stack {stack}, serial {serial}: {counted(len(resources), 'resource')}"), "bold")
        + "\n"
    )
    for address, attributes in resources.items():
        yield f"\n{paint(printable(address), 'bold')}\n{table(telling(address, attributes, None))}"
    yield render_outputs(outputs)


def render_list(kind: str, found: Iterable[tuple[str | None, str, Values]]) -> str:
    names = ("project", *KINDS[kind].columns)
    rows = [
        [address, stack or "-", *(_cell(name, values.get(name)) for name in names)]
        for stack, address, values in found
    ]
    return columns([[name.upper() for name in ("address", "stack", *names)], *rows])


def render_stacks(stacks: Iterable[Values]) -> str:
    rows = [["STACK", "FORMAT", "PROVIDER", "RESOURCES", "SERIAL", "LAST APPLY", "NOTES"]]
    for each in stacks:
        notes = ["declares the site"] * each["declares_site"] + ["has an unfinished apply"] * each[
            "unfinished"
        ]
        facts = (
            each["stack"],
            each["version"],
            each["provider"] or "-",
            f"{each['resources']:,}",
            str(each["serial"]),
        )
        rows.append([*facts, moment(each["applied"]) if each["applied"] else "-", ", ".join(notes)])
    return columns(rows)


def moment(time: str) -> str:
    return f"{time[:10]} {time[11:19]} UTC"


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
