"""`validate`: a plan against an empty ledger, less the faults that a real ledger might mend."""

from collections.abc import Iterable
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

# Another stack may declare the site, so what this most generous one allows is not certain to fail.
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
    found = _plan_alone(desired, None)
    doubtful = set(_UNLESS_HELD)
    if desired.site is None and has_errors(found):
        doubtful |= _errors(found) - _errors(_plan_alone(desired, _ANY_SITE))
    has_ranges = desired.site or any(each.kind == "segment_range" for each in desired.declarations)
    ignored = _SUPPLIED_ELSEWHERE if has_ranges else _SUPPLIED_ELSEWHERE | {"no-segment-id"}
    return [
        _as_warning(each) if each.code in doubtful else each for each in found if each.code not in ignored
    ]


def _plan_alone(desired: Desired, site: Site | None) -> list[Diagnostic]:
    world = World(StackRecord(desired.stack), site=site, site_stack="[another]" if site else None)
    return make_plan(desired, world, Survey({}), Options(), find_driver).diagnostics


def _errors(diagnostics: list[Diagnostic]) -> set[str]:
    return {each.code for each in diagnostics if each.severity == "error"}


def _as_warning(found: Diagnostic) -> Diagnostic:
    return replace(found, severity="warning", message=f"on an empty ledger this is refused: {found.message}")
