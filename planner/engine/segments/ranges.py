"""Segment ranges (SEG-1 to SEG-3)."""

import json
from collections.abc import Iterator

from topoplan.planner.engine.draft import Draft, Wanted, incumbents_first
from topoplan.planner.model.claims import describe_claim, range_space
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.kinds.segment_range import SegmentRange
from topoplan.planner.model.site import SEGMENT_LIMITS


def resolve_ranges(draft: Draft, ranges: list[Wanted[SegmentRange]]) -> None:
    for wanted in incumbents_first(ranges, "network_type", "physical_network", "minimum", "maximum"):
        values = draft.start(wanted)
        values["shared"] = wanted.spec.get("shared", not wanted.writes("project"))
        if problems := list(_problems(wanted.spec, values)):
            draft.report(wanted, *problems)
            continue
        if values["shared"]:
            values["project"] = None
        space = range_space(values["network_type"], values["physical_network"])
        claim = (space, values["minimum"], values["maximum"])
        if rival := draft.book.take(claim, wanted):
            theirs = describe_claim(draft.book.in_the_way(claim))
            message = f"{describe_claim(claim)} overlaps {theirs} of {rival.describe(draft.stack)}"
            hint = "ranges of one type and physical network may share no id, whoever owns them"
            draft.report(wanted, error("range-overlap", message, hint, path=("minimum",)))
        else:
            draft.settle(wanted, values)


def id_problems(network_type: str, **ids: int) -> Iterator[Diagnostic]:
    limit = SEGMENT_LIMITS[network_type]
    for name, number in ids.items():
        if not 1 <= number <= limit:
            message = f"{name} {number} is no {network_type} id"
            yield error("segment-id-limit", message, f"use an id from 1 to {limit}", path=(name,))


def tunnel_with_physical_network(network_type: str) -> Diagnostic:
    message = f"{network_type} runs on no physical network"
    return error("provider-fields", message, "remove physical_network", path=("physical_network",))


def _problems(spec: SegmentRange, values: SegmentRange) -> Iterator[Diagnostic]:
    network_type = values["network_type"]
    yield from id_problems(network_type, minimum=values["minimum"], maximum=values["maximum"])
    if values["minimum"] > values["maximum"]:
        message = f"minimum {values['minimum']} is above maximum {values['maximum']}"
        yield error("range-backward", message, "swap them", path=("minimum",))
    if network_type == "vlan" and not values["physical_network"]:
        hint = "add one, such as `physical_network: physnet1`"
        yield error("provider-fields", "a vlan range needs a physical_network", hint)
    if network_type != "vlan" and values["physical_network"]:
        yield tunnel_with_physical_network(network_type)
    if values["shared"] and "project" in spec:
        message = f"the range is both shared and project {spec['project']}'s own"
        yield error("range-owner", message, "remove either `shared: true` or `project`", path=("shared",))


def way_to_split(draft: Draft, address: str, lowest: int, highest: int) -> str:
    """Advice for a range that would drop ids which are in use, from `lowest` to `highest`."""
    if draft.capabilities.remote:
        ids = f"{lowest}" if lowest == highest else f"{lowest} to {highest}"
        return (
            f"Neutron lets no range give up an id in use: keep {ids} in this one, "
            "and split off only the unused ids at either end"
        )
    quoted = json.dumps(address, ensure_ascii=False)
    return (
        f"keep those ids in the range; or, to split or replace it, write `forget: [{quoted}]` "
        "and declare its parts under new keys in the same plan: the networks keep their ids"
    )
