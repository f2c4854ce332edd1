"""docs/format.md says what the code does."""

import re
from pathlib import Path

import pytest

from topoplan.planner.config import limits
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.versions import NEWEST

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")


def _keys(heading):
    """From the first table under a heading: each key, and whether it is marked as replacing."""
    table = re.search(r"(?m)(^\|.*\n)+", PAGE.partition(f"{heading}\n")[2])[0]
    return {key: bool(mark) for key, mark in re.findall(r"(?m)^\| \**`(\w+)`\**( †)? \|", table)}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_attribute_is_listed_and_marked(kind):
    written = (each for each in kind.record.written_in(NEWEST) if each.name != "protect")
    expected = {each.name: each.declared.replaces for each in written}
    expected |= {name: True for name in expected if name.startswith(("user_data_", "public_key_"))}
    common = {key: mark for key, mark in _keys("## Resources").items() if key in kind.attributes}
    assert common | _keys(f"### `{kind.section}`") == expected


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.startswith("MAX_")])
def test_every_limit_is_stated(name):
    limit = getattr(limits, name)
    figure = f"{limit:,}" if limit % 2**20 else f"{limit >> 20} MiB"
    assert f" {figure} " in PAGE.partition("## Limits\n")[2]
