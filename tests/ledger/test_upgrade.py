"""Values that an earlier release stored, once a kind has gained attributes."""

from typing import Annotated, TypedDict

import pytest

from topoplan.planner.model.attributes import Attr, Record
from topoplan.planner.model.shapes import Misshapen
from topoplan.planner.model.value_types import ListOf


class Item(TypedDict):
    port: Annotated[int, Attr("From the start.")]
    note: Annotated[str, Attr("Added later.", default="", since="1.2")]


class Holder(TypedDict):
    name: Annotated[str, Attr("From the start.")]
    size: Annotated[int | None, Attr("Added later.", since="1.2")]
    items: Annotated[list[Item], Attr("From the start.", ListOf(Record(Item)), default=[])]


HOLDER = Record(Holder)
RELEASED = {"name": "a", "items": [{"port": 1}]}
CURRENT = {"name": "a", "size": None, "items": [{"port": 1, "note": ""}]}


def test_added_attributes_get_their_defaults_at_any_depth_and_in_their_place():
    assert list(HOLDER.upgrade(RELEASED).items()) == list(CURRENT.items())
    assert HOLDER.shape(RELEASED) == CURRENT


def test_an_earlier_format_sees_added_attributes_only_while_they_are_used():
    assert HOLDER.as_of("1.1", CURRENT) == RELEASED
    assert HOLDER.as_of("1.1", CURRENT | {"size": 2}) == RELEASED | {"size": 2}
    assert HOLDER.as_of("1.2", CURRENT) == CURRENT
    assert HOLDER.least_version(CURRENT) == "1.0"
    assert HOLDER.least_version(CURRENT | {"items": [{"port": 1, "note": "x"}]}) == "1.2"


def test_a_key_that_was_there_from_the_start_is_not_made_up():
    with pytest.raises(Misshapen, match="lacks the key name"):
        HOLDER.shape({"items": []})
