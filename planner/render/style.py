"""Colour, for terminals. Text must be `printable` before it is painted."""

from collections.abc import Callable

Paint = Callable[[str, str], str]

_CODES = {
    "bold": "1",
    "dim": "2",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "blue": "34",
    "magenta": "35",
    "cyan": "36",
}


def painter(colour: bool) -> Paint:
    return _painted if colour else lambda text, style: text


def _painted(text: str, style: str) -> str:
    return f"\x1b[{';'.join(_CODES[word] for word in style.split())}m{text}\x1b[0m"
