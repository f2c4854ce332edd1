"""From the sections of a stack's documents to one declaration for each resource."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from topoplan.planner.config import specs
from topoplan.planner.config.attachments import Attachments
from topoplan.planner.config.limits import MAX_RESOURCES
from topoplan.planner.config.quoting import Trail, quoted
from topoplan.planner.config.references import UNKNOWN_COUNT, Counts, References, paired_with
from topoplan.planner.config.report import Document, subject
from topoplan.planner.config.schema.validators import body_validator, key_validator
from topoplan.planner.config.spellings import key_meant
from topoplan.planner.config.versions import needs_version
from topoplan.planner.config.yaml.places import Locator
from topoplan.planner.model.address import split_index
from topoplan.planner.model.desired import ORDINARY, Declaration, Lifecycle
from topoplan.planner.model.diagnostics import error
from topoplan.planner.model.interfaces import IF_ANY
from topoplan.planner.model.kind import Kind
from topoplan.planner.model.kinds import KINDS, SECTIONS
from topoplan.planner.model.resources import Values
from topoplan.planner.model.versions import is_before

_LONGEST_NAME = 255


class _Section(NamedTuple):
    kind: Kind
    bodies: dict[str, Any]  # typed, by key
    document: Document


class Declarer:
    """Reads every section first, since a reference may lead into any of them."""

    def __init__(self, version: str, attachments: Attachments, locator: Locator) -> None:
        self._version = version
        self._attachments = attachments
        self._locator = locator
        self._sections: list[_Section] = []
        self._counts: dict[str, Counts] = {kind: {} for kind in KINDS}
        self._open_kinds: set[str] = set()
        self._interfaces = specs.Interfaces()

    def declare(self, documents: Sequence[Document], *, is_whole: bool = True) -> list[Declaration]:
        """Takes the sections out of the documents. Unless `is_whole`, a file was refused."""
        if not is_whole:
            self._open_kinds.update(KINDS)
        for document in documents:
            for name in list(document.body):
                if name in SECTIONS:
                    self._read(SECTIONS[name], document)
                elif not document.is_sound((name,)) and not document.report.is_full:
                    self._excuse_section(key_meant(name, SECTIONS))
        may_expand = self._fits()
        references = References(self._counts, self._open_kinds)
        return [each for section in self._sections for each in self._finish(section, references, may_expand)]

    def _excuse_section(self, name: str | None) -> None:
        """The keys of a section that cannot be read may be the ones that others refer to."""
        if name:
            self._open_kinds.add(SECTIONS[name].name)

    def _read(self, kind: Kind, document: Document) -> None:
        section = kind.section
        if (bodies := take_mapping(document, section)) is None:
            self._excuse_section(section)
            return
        if is_before(self._version, kind.since):
            document.complain(needs_version((section,), kind.since))
            self._excuse_section(section)
            return
        # In a saved plan, which has no origin, the instances of a `count` stand under their own keys.
        keys = bodies if document.origin else [split_index(key)[0] for key in bodies]
        key_validator(self._version, section).check_keys(keys, (section,), document)
        read, counts = body_validator(self._version, section).read, self._counts[kind.name]
        for key, written in bodies.items():
            body = bodies[key] = read({} if written is None else written, (section, key), document)
            if key in counts:
                self._refuse_repeat(kind, key, document)
            count = body.get("count") if kind.countable and type(body) is dict else None
            counts[key] = count if count is None or (type(count) is int and count >= 0) else UNKNOWN_COUNT
        if kind.name == "network" and any(type(b) is dict and b.get("existing") for b in bodies.values()):
            self._open_kinds.add("subnet")  # it brings its subnets
        if document.origin:
            homes = self._locator.resources.setdefault(kind.name, {})
            homes.update(dict.fromkeys(bodies, document.origin))
        self._sections.append(_Section(kind, bodies, document))

    def _refuse_repeat(self, kind: Kind, key: str, document: Document) -> None:
        trail = (kind.section, key)
        origin = None if document.report.is_full else self._locator.resources[kind.name][key]
        message = f"the key {quoted(key)} is repeated; it is also at {origin and origin.describe(trail)}"
        document.complain(error("duplicate-key", message, "keep one of them, or change its key", path=trail))

    def _fits(self) -> bool:
        """Whether the stack is within the limit on resources. Nothing is expanded before it is known."""
        total = sum(
            1 if n is None else max(n, 0) for counts in self._counts.values() for n in counts.values()
        )
        if total <= MAX_RESOURCES:
            return True
        places = ((section, key) for section in self._sections for key in section.bodies)
        (kind, _, document), key = max(places, key=lambda at: self._counts[at[0].kind.name][at[1]] or 0)
        message = f"the stack has {total:,} resources, and may have at most {MAX_RESOURCES:,}"
        hint = "lower `count`, or split the stack"
        document.complain(error("too-many-resources", message, hint, path=(kind.section, key, "count")))
        return False

    def _finish(self, section: _Section, references: References, may_expand: bool) -> list[Declaration]:
        kind, bodies, document = section
        declarations: list[Declaration] = []
        for key, body in bodies.items():
            if type(body) is not dict:
                continue
            trail = (kind.section, key)
            paired = references.resolve(kind, body, trail, document)
            if kind.name == "server" and ("user_data_file" in body or "user_data" in body):
                specs.read_user_data(body, trail, document, self._attachments)
            if not document.is_sound(trail):
                continue
            lifecycle = self._make_spec(kind, key, body)
            if "count" not in body:
                declarations.append(Declaration(kind.name, key, body, lifecycle))
                continue
            count, model = body.pop("count"), Declaration(kind.name, key, body, lifecycle)
            _check_count(model, count, trail, document)
            if may_expand and not document.report.errors:
                declarations += _instances(model, count, paired)
        return declarations

    def _make_spec(self, kind: Kind, key: str, body: Values) -> Lifecycle:
        """Turns a body into a spec, in place, and gives the lifecycle that it held."""
        lifecycle = ORDINARY if specs.LIFECYCLE_KEYS.isdisjoint(body) else specs.take_lifecycle(body)
        for name in specs.SORTED_SETS[kind.name].intersection(body):
            positions = specs.sort_set(body, name)
            if positions != list(range(len(positions))):
                self._locator.positions[kind.name, key, name] = positions
        if kind.name == "server":
            if "networks" in body:
                body["networks"] = self._interfaces(body["networks"])
            elif not lifecycle.existing:
                body["networks"] = IF_ANY
        return lifecycle


def take_mapping(document: Document, name: str) -> dict[str, Any] | None:
    """Removes a top-level mapping from a document, and gives a copy. None if it was refused."""
    value = document.body.pop(name, None)
    if value is None or isinstance(value, dict):
        return dict(value or {})  # an alias may share it
    message = f"`{name}` must be a mapping of keys, but it is {quoted(value)}"
    hint = "write each entry as `key:` with its body indented below, and no dash before it"
    document.complain(error("wrong-type", message, hint, path=(name,)))
    return None


def _check_count(model: Declaration, count: int, trail: Trail, document: Document) -> None:
    life = model.lifecycle
    names_one = {"adopt": life.adopt, "id": life.id, "moved_from": split_index(life.moved_from or "")[1]}
    for name, value in names_one.items():
        if value and count > 1:
            message = f"{subject(trail)} has {count:,} instances, but `{name}` names one resource"
            hint = "write the key without an index" if name == "moved_from" else "declare that one by itself"
            document.complain(error("conflicting-keys", message, hint, path=(*trail, name)))
    if len(f"{model.spec.get('name', model.key)}-{count}") > _LONGEST_NAME:
        message = f"with its number, the name of an instance has more than {_LONGEST_NAME} characters"
        document.complain(error("invalid-value", message, "write a shorter `name`", path=(*trail, "name")))


def _instances(model: Declaration, count: int, paired: list[Trail]) -> Iterable[Declaration]:
    name, former = model.spec.get("name"), model.lifecycle.moved_from
    for index in range(1, count + 1):
        spec, lifecycle = model.spec, model.lifecycle
        if name is not None:
            spec = spec | {"name": f"{name}-{index}"}
        for place in paired:
            spec = paired_with(spec, place, index)
        if former is not None and not former.endswith("]"):
            lifecycle = replace(lifecycle, moved_from=f"{former}[{index}]")
        yield Declaration(model.kind, f"{model.key}[{index}]", spec, lifecycle)
