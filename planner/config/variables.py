"""Variables: their values, and `${var.name}` in the values of a stack."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from topoplan.planner.config.limits import MAX_DEPTH, TOO_DEEP, Budget, LimitPassed
from topoplan.planner.config.quoting import Trail, quoted
from topoplan.planner.config.report import Document, Report
from topoplan.planner.config.spellings import Speller
from topoplan.planner.config.yaml.loader import normal
from topoplan.planner.model.diagnostics import error
from topoplan.planner.model.wording import listed

_MARK = "${var."
_ESCAPE = r"\\[xuU\n]"  # which could spell the mark
_REFERENCE = re.compile(r"(\$?)\$\{var\.([^${}\s]*)(\}?)")


class Argument(str):
    """Text from the command line. Where a list or a mapping belongs, it is read as YAML."""

    __slots__ = ()


class _Definition(NamedTuple):
    value: Any
    document: Document
    trail: Trail


class _Unresolved(Exception):
    """A reference has no value. The cause has been reported."""


class Variables:
    def __init__(self, budget: Budget, report: Report, *, is_whole: bool) -> None:
        """Unless `is_whole`, a file was refused, so an unknown name may well be declared."""
        self._budget = budget
        self._report = report
        self._is_whole = is_whole
        self._defaults: dict[str, _Definition] = {}
        self._given: dict[str, _Definition] = {}
        self._values: dict[str, Any] = {}
        self._failed: set[str] = set()
        self._resolving: dict[str, int] = {}  # each with how deep its reference stands
        self._joined: dict[str, str] = {}
        # By id, the lists and mappings that hold no reference: aliases may repeat one a million times.
        self._plain: dict[int, object] = {}
        self._marks_seen = 0
        self._speller = Speller(self._defaults)

    def declare(self, document: Document, defaults: Mapping[str, Any]) -> None:
        for name, value in defaults.items():
            trail = ("variables", name)
            earlier = self._defaults.setdefault(name, _Definition(value, document, trail))
            if earlier.value != value:
                message = (
                    f"the variable {quoted(name)} has another default at {earlier.document.describe(trail)}"
                )
                document.complain(error("header-conflict", message, "declare it once", path=trail))

    def override(self, files: Sequence[Document], given: Mapping[str, object]) -> None:
        """Later files win over earlier ones, and `given` wins over them all."""
        for document in files:
            for name, value in document.body.items():
                if name in self._defaults or not name.startswith("x-"):
                    self._give(name, _Definition(value, document, (name,)))
        for name, value in sorted(given.items(), key=lambda item: str(item[0])):
            document = Document({}, None, self._report)
            try:
                name = normal(_as_written(str(name)))
                written = Argument(_as_written(value)) if isinstance(value, str) else _as_written(value)
            except ValueError as failure:
                message = f"the value given for the variable {quoted(name)} {failure}"
                document.complain(
                    error("invalid-variable", message, "give text, a number, or a list of them")
                )
                self._failed.add(name)
            else:
                self._give(name, _Definition(written, document, ()))

    def _give(self, name: str, definition: _Definition) -> None:
        if name in self._defaults:
            self._given[name] = definition
        else:
            self._report_unknown(name, definition.document, definition.trail)

    def resolve(self) -> None:
        """Work out every variable, so that a fault shows whether or not the variable is in use."""
        for name in sorted(self._defaults):
            try:
                self._value(name)
            except _Unresolved:
                continue

    def substitute(self, value: Any, document: Document, trail: Trail) -> Any:
        """The value, or a copy with its references replaced. One that cannot be stays as it is."""
        if isinstance(value, str):
            return self._text(value, document, trail) if _MARK in value else value
        if value is None or id(value) in self._plain:
            return value
        copy, seen = value.copy(), self._marks_seen
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) is not str or _MARK in item:
                copy[step] = self.substitute(item, document, (*trail, step))
        if self._marks_seen == seen:
            return self._plain.setdefault(id(value), value)
        return copy

    def _text(self, text: str, document: Document, trail: Trail) -> Any:
        self._marks_seen += 1
        try:
            whole = _REFERENCE.fullmatch(text)
            if whole and not whole[1]:
                value = self._referred(whole, document, trail)
            else:
                value = self._joined[text] = self._joined.get(text) or self._join(text, document, trail)
            self._budget.repeat(value, len(trail))
        except _Unresolved:
            if self._resolving:
                raise
            document.excuse(trail)
            return text
        except LimitPassed as passed:
            found = passed.diagnostics[0]
            if found.file is None and document.origin:
                found = document.origin.place(replace(found, path=trail), trail)
            raise LimitPassed(found) from None
        return value

    def _join(self, text: str, document: Document, trail: Trail) -> str:
        pieces, end = [], 0
        for match in _REFERENCE.finditer(text):
            value = match[0][1:] if match[1] else self._referred(match, document, trail)
            if not isinstance(value, str):
                message = (
                    f"the variable {quoted(match[2])} is {quoted(value)}, so it cannot be a part of text"
                )
                document.complain(error("invalid-variable", message, "use it as a whole value", path=trail))
                raise _Unresolved
            pieces += [text[end : match.start()], value]
            end = match.end()
        return self._budget.join([*pieces, text[end:]], instead_of=text)

    def _referred(self, match: re.Match[str], document: Document, trail: Trail) -> Any:
        name = normal(match[2])
        if not match[3]:
            message = f"the reference {quoted(match[0])} is not closed"
            hint = "write ${var.name}, or $${var.name} for the text itself"
            document.complain(error("invalid-variable", message, hint, path=trail))
        elif name not in self._defaults:
            self._report_unknown(name, document, trail)
        elif name in self._resolving:
            chain = list(self._resolving)
            others = [quoted(other) for other in chain[chain.index(name) + 1 :]]
            message = (
                f"the variable {quoted(name)} refers to itself{' through ' * bool(others)}{listed(others)}"
            )
            document.complain(error("variable-cycle", message, "give one of them a plain value", path=trail))
        else:
            return self._value(name, levels=max(1, len(trail) - 1))
        raise _Unresolved

    def _value(self, name: str, levels: int = 0) -> Any:
        if name in self._failed:
            raise _Unresolved
        if name not in self._values:
            if sum(self._resolving.values()) + levels > MAX_DEPTH:
                raise LimitPassed(TOO_DEEP)
            self._resolving[name] = levels
            try:
                self._values[name] = self._work_out(name)
            except _Unresolved:
                self._failed.add(name)
                raise
            finally:
                del self._resolving[name]
        return self._values[name]

    def _work_out(self, name: str) -> Any:
        value, document, trail = self._given.get(name) or self._defaults[name]
        if value is None and self._defaults[name].value is None:  # a blank left in a file is no value
            if self._is_whole:
                message = f"the variable {quoted(name)} is required, and has no value"
                hint = f"pass --var {name}=VALUE or --var-file FILE, or give it a default"
                document.complain(error("missing-variable", message, hint, path=trail))
            raise _Unresolved
        resolved = self.substitute(value, document, trail)
        return Argument(resolved) if isinstance(value, Argument) and isinstance(resolved, str) else resolved

    def _report_unknown(self, name: str, document: Document, trail: Trail) -> None:
        if not self._is_whole:
            return
        near = None if self._report.is_full else self._speller.nearest(name)
        hint = f"did you mean {quoted(near)}?" if near else "declare it under `variables`"
        if trail == ("variables",):
            hint = "a file of variables is a flat mapping: write `name: value` at the left margin"
        found = error("unknown-variable", f"the stack declares no variable {quoted(name)}", hint, path=trail)
        if trail:
            document.complain(found)
        else:
            self._report.add(found)


def with_references(documents: Sequence[Document]) -> list[Document]:
    """Those that may hold one. A quick look at their text spares most large files the walk."""
    sources = {each.origin.outline.source for each in documents if each.origin}
    marked = {source for source in sources if _MARK in source.text or re.search(_ESCAPE, source.text)}
    return [each for each in documents if each.origin and each.origin.outline.source in marked]


def _as_written(value: object, depth: int = 0) -> Any:
    """A Python value as the loader would have given it."""
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    match value:
        case None:
            return None
        case bool():
            return str(value).lower()
        case Mapping():
            return {
                normal(_as_written(str(key))): _as_written(each, depth + 1) for key, each in value.items()
            }
        case list() | tuple():
            return [_as_written(item, depth + 1) for item in value]
        case set() | frozenset():
            return _as_written(sorted(value, key=str), depth)
    text = str(value)  # numbers, paths and addresses too
    with suppress(UnicodeError):  # in an ASCII locale, the bytes of an argument come undecoded
        text = text.encode(errors="surrogateescape").decode()
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("is not UTF-8 text")
    return text
