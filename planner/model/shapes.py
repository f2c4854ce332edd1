"""Checking JSON that came from outside. A shape returns its value, with keys in the shape's own order."""

import re
from collections.abc import Callable
from typing import Any

from topoplan.planner.model.ip import BITS, Block, ip_number, ip_text, ip_version

Shape = Callable[[Any], Any]

MAX_DEPTH = 64


class Misshapen(Exception):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[str | int] = []

    def __str__(self) -> str:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"{where.removeprefix('.')} {self.problem}".strip()


def _unexpected(expected: str, value: Any) -> Misshapen:
    nested = {dict: "a mapping", list: "a list", type(None): "null"}.get(type(value))
    return Misshapen(f"should be {expected}, not {nested or repr(value)[:60]}")


def _inside(step: str | int, shape: Shape, value: Any) -> Any:
    try:
        return shape(value)
    except Misshapen as misshapen:
        misshapen.path.insert(0, step)
        raise


def _scalar(expected: str, sort: type, is_valid: Callable[[Any], object] = lambda value: True) -> Shape:
    def shape(value: Any) -> Any:
        if type(value) is sort and is_valid(value):
            return value
        raise _unexpected(expected, value)

    return shape


def matching(pattern: str, expected: str) -> Shape:
    return _scalar(expected, str, re.compile(pattern).fullmatch)


def one_of(*words: str) -> Shape:
    return _scalar(f"one of {', '.join(words)}", str, words.__contains__)


def integer(low: int = 0, high: int = 2**62) -> Shape:
    return _scalar(f"an integer from {low} to {high}", int, lambda value: low <= value <= high)


def optional(shape: Shape) -> Shape:
    return lambda value: None if value is None else shape(value)


def list_of(item: Shape) -> Shape:
    def shape(value: Any) -> list[Any]:
        if type(value) is not list:
            raise _unexpected("a list", value)
        return [_inside(position, item, each) for position, each in enumerate(value)]

    return shape


def mapping_of(item: Shape, key: Shape = str) -> Shape:
    def shape(value: Any) -> dict[str, Any]:
        if type(value) is not dict:
            raise _unexpected("a mapping", value)
        return {key(name): _inside(name, item, each) for name, each in value.items()}

    return shape


def record(**fields: Shape) -> Shape:
    def shape(value: Any) -> dict[str, Any]:
        if type(value) is not dict:
            raise _unexpected("a mapping", value)
        if value.keys() != fields.keys():
            odd = min(value.keys() ^ fields.keys())
            raise Misshapen(f"lacks the key {odd}" if odd in fields else f"has the unknown key {odd[:60]!r}")
        return {name: _inside(name, field, value[name]) for name, field in fields.items()}

    return shape


def with_extras(base: Shape, extras: dict[str, Shape]) -> Shape:
    """A record that may have any of these keys too."""

    def shape(value: Any) -> Any:
        if type(value) is not dict or extras.keys().isdisjoint(value):
            return base(value)
        own = {name: _inside(name, extra, value[name]) for name, extra in extras.items() if name in value}
        return base({name: each for name, each in value.items() if name not in own}) | own

    return shape


def _free_form(value: Any) -> Any:
    if type(value) is not dict:
        raise _unexpected("a mapping", value)
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        level = [
            part
            for each in level
            for part in (each.values() if type(each) is dict else each)
            if type(part) is dict or type(part) is list
        ]
        if not level:
            return value
    raise Misshapen(f"is nested more than {MAX_DEPTH} deep")


def _is_address(text: str) -> bool:
    try:
        return ip_text(ip_number(text), ip_version(text)) == text
    except (OSError, ValueError):
        return False


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    if not (_is_address(address) and re.fullmatch("[0-9]{1,3}", length)):
        return False
    return int(length) <= BITS[ip_version(address)] and str(Block.around(address, int(length))) == text


TEXT = _scalar("text", str)
# For columns of their own: PostgreSQL cannot store a NUL. A name may be made of a stack's and a key.
LINE = _scalar("text without a NUL", str, lambda text: "\0" not in text)
NAME = _scalar("a name", str, lambda text: 0 < len(text) <= 2000 and "\0" not in text)
BOOLEAN = _scalar("true or false", bool)
ADDRESS = _scalar("an IP address in canonical form", str, _is_address)
CIDR = _scalar("a CIDR in canonical form", str, _is_cidr)
MAC = matching("([0-9a-f]{2}:){5}[0-9a-f]{2}", "a MAC in lower case")
IP_VERSION = _scalar("4 or 6", int, BITS.__contains__)
NOTES = optional(_free_form)  # whatever a provider chose to keep
