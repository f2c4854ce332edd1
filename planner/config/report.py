"""Collecting what is wrong with a stack's form."""

from dataclasses import dataclass, replace
from typing import Any

from topoplan.planner.config.quoting import Trail, quoted
from topoplan.planner.config.yaml.places import Origin
from topoplan.planner.model.diagnostics import Diagnostic, error, warning
from topoplan.planner.model.kinds import SECTIONS

MOST_EXPLAINED = 300  # of each severity; the rest are only counted


class Report:
    def __init__(self) -> None:
        self.errors = 0
        self._warnings = 0
        self._found: list[Diagnostic] = []

    @property
    def is_full(self) -> bool:
        """Whether one more error would only be counted, so that it is not worth explaining."""
        return self.errors >= MOST_EXPLAINED

    def add(self, found: Diagnostic, origin: Origin | None = None) -> None:
        """With an `origin`, the diagnostic's path is a trail into that document."""
        if found.severity == "error":
            number = self.errors = self.errors + 1
        else:
            number = self._warnings = self._warnings + 1
        if number > MOST_EXPLAINED:
            return
        if origin and found.file is None:
            found = origin.place(found, found.path)
        if address := address_of(found.path):
            found = replace(found, address=address, path=found.path[2:])
        self._found.append(found)

    def diagnostics(self) -> list[Diagnostic]:
        """In the order of files and lines."""
        found = sorted(self._found, key=lambda each: (each.file or "", each.line or 0))
        if self._warnings > MOST_EXPLAINED:
            message = f"the files have {self._warnings:,} warnings in all, and only the first are shown"
            found.append(warning("too-many-warnings", message))
        if self.errors > MOST_EXPLAINED:
            message = f"the files have at least {self.errors:,} errors in all, and only the first are shown"
            found.append(error("too-many-errors", message, "correct those above, and run it again"))
        return found


@dataclass(eq=False)
class Document:
    """A top-level mapping, and the way to complain about it. A saved plan's has no origin."""

    body: dict[str, Any]
    origin: Origin | None
    report: Report

    def __post_init__(self) -> None:
        self._refused: set[Trail] = set()
        self._flawed: set[Trail] = set()  # those, and all that they are inside of

    def complain(self, found: Diagnostic) -> None:
        """One error for one value: what follows from the first would only be noise."""
        if found.severity == "error":
            if found.path in self._refused:
                return
            self.excuse(found.path)
        self.report.add(found, self.origin)

    def excuse(self, trail: Trail) -> None:
        """Say no more about this value: its cause has been reported."""
        self._refused.add(trail)
        self._flawed.update(trail[:length] for length in range(len(trail) + 1))

    def is_sound(self, trail: Trail) -> bool:
        """Whether the value is known to have passed every check so far."""
        if not self._flawed:
            return True
        is_inside_refused = any(trail[:length] in self._refused for length in range(len(trail)))
        return not (trail in self._flawed or is_inside_refused or self.report.is_full)

    def describe(self, trail: Trail) -> str:
        return self.origin.describe(trail) if self.origin else "another place"


def address_of(trail: Trail) -> str | None:
    if len(trail) >= 2 and (kind := SECTIONS.get(str(trail[0]))):
        return f"{kind.name}.{trail[1]}"
    return None


def subject(trail: Trail) -> str:
    """How a sentence names the value at the end of a trail."""
    match trail:
        case ():
            return "the document"
        case (*before, int(position)):
            return f"item {position + 1} of {quoted(before[-1])}"
        case (str(section), _) if section in SECTIONS:
            return f"the {SECTIONS[section].noun}"
    return quoted(trail[-1])
