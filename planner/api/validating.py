"""`validate`: a plan against an empty ledger, less the faults that a real ledger might mend."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from topoplan.planner.api.plugins import find_driver, find_provider
from topoplan.planner.api.request import Request
from topoplan.planner.config import read_stack
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, has_errors
from topoplan.planner.model.plan import Options
from topoplan.planner.model.site import Site
from topoplan.planner.model.world import StackRecord, Survey, World
from topoplan.planner.planning.planner import make_plan
from topoplan.planner.planning.tidy import tidy

# Another stack may declare the site, so a stack without one is held to the most generous.
_ANY_SITE = Site(mtu=65535, dhcp_addresses=0)
# What other stacks, or the cloud, are there to supply.
_SUPPLIED_ELSEWHERE = {
    "existing-not-found",
    "adopt-impossible",
    "topology-impossible",
    "no-network",
    "nearly-full",
}
# Wrong on an empty ledger, but fine where the resource already holds the value, or others add room.
_UNLESS_HELD = {"ambiguous-network", "cidr-with-prefixlen", "address-on-slaac", "no-segment-id"}


def validate_request(request: Request) -> list[Diagnostic]:
    desired, found = read_stack(request.paths, request.variables, request.var_files)
    if not has_errors(found):
        found += _of_substance(desired)
    return tidy(found, desired.locate)


def _of_substance(desired: Desired) -> Iterable[Diagnostic]:
    try:
        find_provider(desired)
    except TopoplanError as failure:
        return failure.diagnostics
    world = World(StackRecord(desired.stack))
    if desired.site is None:
        world.site, world.site_stack = _ANY_SITE, "[another]"
    return _certain(make_plan(desired, world, Survey({}), Options(), find_driver).diagnostics, desired)


def _certain(diagnostics: list[Diagnostic], desired: Desired) -> Iterator[Diagnostic]:
    has_ranges = desired.site or any(each.kind == "segment_range" for each in desired.declarations)
    for each in diagnostics:
        if each.code in _SUPPLIED_ELSEWHERE or (each.code == "no-segment-id" and not has_ranges):
            continue
        if each.code in _UNLESS_HELD:
            yield replace(
                each, severity="warning", message=f"on an empty ledger this is refused: {each.message}"
            )
        else:
            yield each
