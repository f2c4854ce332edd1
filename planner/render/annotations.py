"""Diagnostics as GitHub Actions workflow commands, which show on the lines that they are about."""

import os
from collections.abc import Iterable
from pathlib import Path

from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.render.safe import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def annotations(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """One line for each diagnostic."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return [_command(diagnostic, workspace) for diagnostic in diagnostics]


def _command(diagnostic: Diagnostic, workspace: Path) -> str:
    properties = _place(diagnostic, workspace)
    properties["title"] = diagnostic.code + (f" in {diagnostic.address}" if diagnostic.address else "")
    listed = ",".join(
        f"{name}={printable(text).translate(_IN_PROPERTY)}" for name, text in properties.items()
    )
    message = "\n".join(printable(text) for text in (diagnostic.message, diagnostic.hint) if text)
    return f"::{diagnostic.severity} {listed}::{message.translate(_IN_MESSAGE)}"


def _place(diagnostic: Diagnostic, workspace: Path) -> dict[str, str]:
    """GitHub knows a file by its path from the top of the checkout, and knows none outside it."""
    if not diagnostic.file or not (file := Path(diagnostic.file).resolve()).is_relative_to(workspace):
        return {}
    line = {"line": str(diagnostic.line)} if diagnostic.line else {}
    return {"file": file.relative_to(workspace).as_posix(), **line}
