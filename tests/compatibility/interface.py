"""What programs can call: the commands with their flags, and the Python API with its arguments."""

import inspect
import re

import topoplan.planner
from tests.conftest import run_cli
from topoplan.planner.cli.app import COMMANDS

_OPTION = re.compile(r"^  (-[\w-]+(?:, -[\w-]+)*|[A-Z]+(?= <))(?: [<\[]([\w-]+(?:\|[\w-]+)+))?", re.MULTILINE)
_ATTRIBUTES = {
    "Plan": "stack ok summary changes steps drift diagnostics errors warnings has_changes resources",
    "Change": "address kind action moved_from before after unknown because",
    "Step": "op address target",
    "Diagnostic": "severity code message hint address file line",
}


def interface():
    """A line for each thing that a program may use. A later release has all of an earlier one's lines."""
    commands = ["", *(name for name, *_ in COMMANDS)]
    return sorted([*(line for each in commands for line in _command(*each.split())), *_python()])


def _command(*words):
    """As its help lists them: each flag, and each word that a flag or an argument offers as a choice."""
    path, result = " ".join(("topoplan", *words)), run_cli(*words, "--help")
    assert result.exit_code == 0, result.stderr
    yield path
    for flags, choices in _OPTION.findall(result.stdout):
        for flag in flags.split(", "):
            yield f"{path} {flag}"
            yield from (f"{path} {flag} {choice}" for choice in choices.split("|") if choice)


def _python():
    for name in topoplan.planner.__all__:
        public = getattr(topoplan.planner, name)
        yield name
        if inspect.isfunction(public):
            for position, each in enumerate(inspect.signature(public).parameters.values()):
                place = "" if each.kind is each.KEYWORD_ONLY else f" at {position}"
                default = "" if each.default is each.empty else f"={each.default!r}"
                yield f"{name}({each.name}{default}){place}"
        present = {*dir(public), *getattr(public, "__annotations__", ())}
        yield from (f"{name}.{each}" for each in _ATTRIBUTES.get(name, "").split() if each in present)
