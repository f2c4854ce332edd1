"""What a stack may cost to read. `docs/format.md` states these figures."""

from typing import NamedTuple

from topoplan.planner.model.diagnostics import TopoplanError, error

MAX_INPUT_BYTES = 256 * 2**20
MAX_DEPTH = 64
MAX_RESOURCES = 2_000_000
MAX_EXPANDED_VALUES = 10_000_000
MAX_EXPANDED_CHARACTERS = 256_000_000
MAX_JOINED_CHARACTERS = 16_000_000  # lower, since joined text takes memory and a repeated value does not
MAX_INI_BYTES = 2**20


class LimitPassed(TopoplanError):
    """Reading stops at once: whatever follows could only cost more."""


TOO_DEEP = error(
    "too-deep",
    f"values are nested more than {MAX_DEPTH} deep",
    "no stack needs that; look for brackets that are never closed, or a long chain of aliases or variables",
)


class Size(NamedTuple):
    values: int
    characters: int
    depth: int


class Budget:
    """What is left for aliases, merge keys and variables to expand to, over the whole stack."""

    def __init__(self) -> None:
        self._values = self._characters = self._joined = 0
        # By id. Holding the value keeps its id from being used again.
        self._sizes: dict[int, tuple[Size, object]] = {}

    def repeat(self, value: object, depth: int) -> None:
        """Pay for one more use of a value, `depth` levels down."""
        size = self._measure(value)
        if depth + size.depth > MAX_DEPTH:
            raise LimitPassed(TOO_DEEP)
        self._values += size.values
        self._characters += size.characters
        _require(self._values, MAX_EXPANDED_VALUES, "values")
        _require(self._characters, MAX_EXPANDED_CHARACTERS, "characters")

    def join(self, pieces: list[str], instead_of: str) -> str:
        self._joined += sum(map(len, pieces)) - len(instead_of)
        _require(self._joined, MAX_JOINED_CHARACTERS, "characters of new text")
        return "".join(pieces)

    def _measure(self, value: object) -> Size:
        if not isinstance(value, dict | list):
            return Size(1, len(value) if isinstance(value, str) else 0, 0)
        if id(value) not in self._sizes:
            values, characters, depth = 1, 0, 0
            for part in [*value, *value.values()] if isinstance(value, dict) else value:
                if isinstance(part, str):
                    values, characters = values + 1, characters + len(part)
                else:
                    size = self._measure(part)
                    values, characters = values + size.values, characters + size.characters
                    depth = max(depth, size.depth)
            self._sizes[id(value)] = Size(values, characters, depth + 1), value
        return self._sizes[id(value)][0]


def _require(spent: int, limit: int, unit: str) -> None:
    if spent > limit:
        raise LimitPassed(
            error(
                "expansion-too-large",
                f"aliases, merge keys and variables expand to more than {limit:,} {unit}",
                "look for ones that repeat each other, and use `count` for many resources of one shape",
            )
        )
