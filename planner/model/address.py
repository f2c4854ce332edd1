"""Addresses (`server.web[2]`) and the keys inside them."""

import re

_NUMBER = re.compile(r"([0-9]+)")
_INSTANCE = re.compile(r"([^\[\]]+)\[([1-9][0-9]{0,9})\]")


def split_address(address: str) -> tuple[str, str]:
    """The kind and the key. A key may hold dots; a kind never does."""
    kind, _, key = address.partition(".")
    return kind, key


def split_index(key: str) -> tuple[str, int | None]:
    """`web[2]` as `("web", 2)`, and `web` as `("web", None)`."""
    match = _INSTANCE.fullmatch(key) if key.endswith("]") else None
    return (match[1], int(match[2])) if match else (key, None)


def twin(key: str) -> str | None:
    """The other spelling of the same resource: `web` for `web[1]` and the reverse."""
    base, index = split_index(key)
    if index is None:
        return f"{key}[1]"
    return base if index == 1 else None


def default_name(key: str) -> str:
    base, index = split_index(key)
    return key if index is None else f"{base}-{index}"


def natural(key: str) -> str:
    """A sort key that puts `web2` before `web10`, and `web[2]` where `web` would be.

    It is text, not a tuple, because text compares several times faster.
    """
    parts = _NUMBER.split(key.replace("[", "\1"))
    for position in range(1, len(parts), 2):
        digits = parts[position].lstrip("0")
        parts[position] = f"\2{chr(len(digits))}{digits}"
    return f"{''.join(parts)}\0{key}"
