"""docs/format.md says what the code does."""

import re
from pathlib import Path

import pytest

from topoplan.planner.config import limits
from topoplan.planner.model.kinds import KINDS

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")


def _keys(heading):
    """From the first table under a heading: each key, and whether it is marked as replacing."""
    table = re.search(r"(?m)(^\|.*\n)+", PAGE.partition(f"{heading}\n")[2])[0]
    return {key: bool(mark) for key, mark in re.findall(r"(?m)^\| \**`(\w+)`\**( †)? \|", table)}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_attribute_is_listed_and_marked(kind):
    expected = {
        each.name: each.replaces for each in kind.attributes if each.written and each.name != "protect"
    }
    expected |= {"count": False} if kind.countable else {}
    expected |= {"user_data_file": True} if kind.name == "server" else {}  # it becomes `user_data`
    assert _keys("## Resources") | _keys(f"### `{kind.section}`") == expected


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.startswith("MAX_")])
def test_every_limit_is_stated(name):
    limit = getattr(limits, name)
    figure = f"{limit:,}" if limit % 2**20 else f"{limit >> 20} MiB"
    assert f" {figure} " in PAGE.partition("## Limits\n")[2]
