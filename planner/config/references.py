"""References between resources: each must name a declared key."""

import re
from functools import cache
from typing import Any

from topoplan.planner.config.quoting import Trail, quoted
from topoplan.planner.config.report import Document, subject
from topoplan.planner.config.spellings import Speller
from topoplan.planner.model.address import split_index
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.kind import Kind
from topoplan.planner.model.kinds import BUILT_IN, KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.wording import counted

Counts = dict[str, int | None]  # by key; None without a `count`
UNKNOWN_COUNT = -1  # it was refused


@cache
def _referring(kind: Kind) -> list[tuple[str, str | None, dict[str, str]]]:
    """By attribute that may hold a reference: the kind that it names, or that its items' keys do."""
    return [
        (
            each.name,
            each.ref.kind if each.ref else None,
            {inner.name: inner.ref.kind for inner in each.record.referring if inner.ref}
            if each.record
            else {},
        )
        for each in kind.record.referring
        if each.declared.written
    ]


class References:
    def __init__(self, declared: dict[str, Counts], open_kinds: set[str]) -> None:
        """`declared` is by kind. A key of `open_kinds` may exist without being declared."""
        self._declared = declared
        self._open_kinds = open_kinds
        self._spellers = {kind: Speller(counts) for kind, counts in declared.items()}
        self._spellers |= {kind.name: Speller({*declared[kind.name], key}) for key, kind in BUILT_IN.items()}

    def resolve(self, kind: Kind, body: Values, trail: Trail, document: Document) -> list[Trail]:
        """Checks a body, which may be ill-formed, and spells its references as they are declared.

        Gives the places, inside the body, of the bare keys that pair by index.
        """
        paired: list[Trail] = []
        for name, refers, item_refers in _referring(kind):
            if (value := body.get(name)) is None:
                continue
            if type(value) is not list:
                if refers and self._resolve(refers, body, (name,), body, trail, document):
                    paired.append((name,))
                continue
            for position, item in enumerate(value):
                if type(item) is str:  # among a server's `networks`, that is a network's key
                    target = refers or item_refers.get("network")
                    if target and item not in self._declared[target]:
                        self._resolve(target, value, (name, position), body, trail, document)
                elif type(item) is dict:
                    paired += [
                        (name, position, field)
                        for field, target in item_refers.items()
                        if field in item
                        and self._resolve(target, item, (name, position, field), body, trail, document)
                    ]
        return paired

    def _resolve(
        self, kind: str, holder: Any, place: Trail, body: Values, trail: Trail, document: Document
    ) -> bool:
        """Settles the reference `holder[place[-1]]`. True if it pairs by index."""
        written, counts = holder[place[-1]], self._declared[kind]
        if type(written) is not str or counts.get(written, 0) is None:
            return False
        key, index = split_index(written)
        if key not in counts:
            if kind not in self._open_kinds and written != KINDS[kind].built_in:
                document.complain(self._unknown(kind, written, (*trail, *place), document))
            return False
        count, own_count = counts[key], body.get("count")
        if index is None and count == own_count:
            return True
        if (index or 1) <= (1 if count is None else count) and (index or count == 1):
            holder[place[-1]] = key if count is None else f"{key}[{index or 1}]"
        elif count != UNKNOWN_COUNT and own_count != 0 and isinstance(own_count, int | None):
            document.complain(_no_such_instance(kind, written, count, (*trail, *place)))
        return False

    def _unknown(self, kind: str, written: str, trail: Trail, document: Document) -> Diagnostic:
        noun = kind.replace("_", " ")
        message = f"{subject(trail)} refers to the {noun} {quoted(written)}, which is not declared"
        hint = None if document.report.is_full else self._hint(kind, written)
        return error("unknown-reference", message, hint, path=trail)

    def _hint(self, kind: str, written: str) -> str:
        if kind == "network" and written.lower() in ("auto", "none"):
            return f"`networks: {written.lower()}` stands alone, and needs format version 1.1"
        bare = written.removeprefix(f"{kind}.")
        if bare in self._declared[kind]:
            return f"a reference is the key alone: write {quoted(bare)}"
        numbered = re.fullmatch(r"(.+)(?:\[0+\]|[-.][0-9]+)", bare[:300])
        if numbered and self._declared[kind].get(numbered[1]):
            return f'instances are numbered from 1, in brackets: "{numbered[1]}[1]"'
        if near := self._spellers[kind].nearest(split_index(bare)[0]):
            return f"did you mean {quoted(near)}?"
        hint = f"declare it under `{KINDS[kind].section}`, with `existing: true` if it is not this stack's"
        other = next((other for other, counts in self._declared.items() if written in counts), None)
        return f"that is the key of a {other.replace('_', ' ')}; {hint}" if other else hint


def _no_such_instance(kind: str, written: str, count: int | None, trail: Trail) -> Diagnostic:
    key, index = split_index(written)
    has = "no `count`" if count is None else counted(count, "instance")
    message = f"{subject(trail)} refers to {quoted(written)}, but {kind}.{key} has {has}"
    if count == 0:
        return error("unknown-reference", message, "raise its `count`, or remove the reference", path=trail)
    if index is None:
        hint = f'name one, such as "{key}[1]", or give both the same `count` to pair them by index'
        return error("ambiguous-reference", message, hint, path=trail)
    hint = f"write {quoted(key)}" if count is None else f"write an index from 1 to {count}"
    return error("unknown-reference", message, hint, path=trail)


def paired_with(value: Any, place: Trail, index: int) -> Any:
    """A copy of the value in which the bare key at `place` names one instance."""
    if not place:
        return f"{value}[{index}]"
    copy = value.copy()
    copy[place[0]] = paired_with(value[place[0]], place[1:], index)
    return copy
