"""Diagnostics for people: the code, the cause, the line and the fix."""

from collections.abc import Iterable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.render.safe import printable
from topoplan.planner.render.style import Paint, painter

_WIDEST_SOURCE = 160


def render_diagnostics(diagnostics: Iterable[Diagnostic], colour: bool = False) -> str:
    paint = painter(colour)
    return "\n".join("".join(f"{line}\n" for line in _lines(each, paint)) for each in diagnostics)


def _lines(found: Diagnostic, paint: Paint) -> Iterator[str]:
    label = paint(
        printable(f"{found.severity}[{found.code}]"),
        "bold red" if found.severity == "error" else "bold yellow",
    )
    subject = f" {paint(printable(found.address), 'bold')}" if found.address else ""
    yield f"{label}{subject}: {printable(found.message)}"
    if found.file:
        yield f"  {paint('at', 'blue')} {printable(found.file)}" + (f":{found.line}" if found.line else "")
    if found.line and found.source and (source := found.source.expandtabs(4).rstrip()):
        shown = source if len(source) <= _WIDEST_SOURCE else source[: _WIDEST_SOURCE - 3] + "..."
        yield f"  {paint(f'{found.line:>4} |', 'blue')} {printable(shown)}"
    if found.hint:
        yield f"  {paint('fix:', 'cyan')} {printable(found.hint)}"
