"""What an update changes, down to the key or item of a nested value."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Values
from topoplan.planner.render.values import inline, repeats

ABSENT: Any = object()


class Difference(NamedTuple):
    path: str
    old: Any  # ABSENT for what is added
    new: Any  # ABSENT for what is removed


def differences(kind: str, before: Values, after: Values) -> Iterator[Difference]:
    attributes, repeated = KINDS[kind].by_name, repeats(kind)
    for name, new in after.items():
        old = before.get(name)
        if old == new or name in repeated:
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _by_key(name, old, new)
        elif not (isinstance(old, list) and isinstance(new, list)):
            yield Difference(name, old, new)
        elif name in attributes and attributes[name].is_set:
            yield from (Difference(name, item, ABSENT) for item in old if item not in new)
            yield from (Difference(name, ABSENT, item) for item in new if item not in old)
        else:
            yield from _in_order(name, old, new)


def _by_key(name: str, old: Values, new: Values) -> Iterator[Difference]:
    """Mappings are flat, and a plan may change thousands, which is no work for deepdiff."""
    for key in sorted({*old, *new}):
        if (pair := (old.get(key, ABSENT), new.get(key, ABSENT)))[0] != pair[1]:
            yield Difference(f"{name}.{key}", *pair)


def _in_order(name: str, old: list[Any], new: list[Any]) -> Iterator[Difference]:
    from deepdiff import DeepDiff

    if list(map(_place, old)) != list(map(_place, new)):
        # As text, items are lined up, so that one put in front doesn't seem to change all the rest.
        old, new = list(map(inline, old)), list(map(inline, new))
    found = DeepDiff(old, new, view="tree", ignore_private_variables=False, threshold_to_diff_deeper=0)
    levels = [
        (level.path(output_format="list"), report, level)
        for report, group in found.items()
        for level in group
    ]
    for steps, report, level in sorted(levels, key=lambda each: (str(each[0]), "added" in each[1])):
        path = name + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
        yield Difference(
            path, ABSENT if "added" in report else level.t1, ABSENT if "removed" in report else level.t2
        )


def _place(item: Any) -> Any:
    return (item.get("network"), item.get("port")) if isinstance(item, dict) else item
