"""Listing a plan's disruptions, and refusing those that `--forbid` or `protect` rule out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.disruptions import EFFECTS, Disruption
from topoplan.planner.model.kinds import BUILT_IN, KINDS, references
from topoplan.planner.model.plan import Change, Plan, Step
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import Survey


def find_disruptions(plan: Plan) -> list[Disruption]:
    """The gravest first."""
    in_use = set(plan.used_while_cut)
    detached: dict[str, dict[str, None]] = defaultdict(dict)
    for step in plan.steps:
        if step.op == "detach" and step.target and not step.target.startswith(_MEMBERSHIPS):
            detached[step.address][step.target] = None
    found = []
    for change in plan.changes:
        kind = KINDS[change.kind]
        if (change.old or kind.disturbs_when_new) and change.action not in ("forget", "move"):
            is_idle = kind.idle_unless_used and change.address not in in_use
            effects = kind.disruptions(change, detached.get(change.address, ()))
            if data := plan.dependent_data.get(change.address):
                own = [detail for effect, detail in effects if effect == "data-lost"]
                effects = [("data-lost", "; ".join([*own, f"the cloud deletes {data} along with it"]))]
            found += [
                Disruption(change.address, effect, detail)
                for effect, detail in effects
                if not (is_idle and effect == "traffic-cut")
            ]
    return sorted(found, key=lambda each: EFFECTS.index(each.effect))


_MEMBERSHIPS = tuple(f"{kind.name}." for kind in BUILT_IN.values())  # leaving a security group cuts no link


def dependent_data(changes: list[Change], survey: Survey) -> dict[str, str]:
    going = (
        (each for each in changes if each.action in ("delete", "replace")) if survey.dependent_data else ()
    )
    return {e.address: data for e in going if e.old and (data := survey.dependent_data.get(e.old.id))}


def used_while_cut(changes: list[Change], steps: list[Step], before: Iterable[Resource]) -> list[str]:
    """The addresses of those that are cut off, carry traffic only for a user, and have one."""
    cut = {step.address for step in steps if step.op in ("detach", "delete")}
    idle = {
        c.old.id: c.address
        for c in changes
        if c.old and c.new and c.address in cut and KINDS[c.kind].idle_unless_used
    }
    return sorted({idle[key] for each in (before if idle else ()) for key in references(each) if key in idle})


def forbidden(plan: Plan, effects: Collection[str]) -> Iterator[Diagnostic]:
    for address, effect, detail in plan.disruptions if effects else ():
        if effect in effects:
            hint = "undo the edit, or run it without that option once it is agreed"
            yield error("forbidden", f"--forbid rules out {effect}, and here {detail}", hint, address=address)


def protected(plan: Plan) -> Iterator[Diagnostic]:
    """A deletion or a replacement is refused in every version, and has its own error."""
    guarded = {
        change.address
        for change in plan.changes
        if change.old and change.new and change.action != "replace"
        if change.old.is_protected or change.new.is_protected
    }
    for address, effect, detail in plan.disruptions if guarded else ():
        if address in guarded and effect in ("data-lost", "address-lost"):
            hint = "set `protect: false` on it and apply that first, or undo the edit"
            yield error("protected", f"it is protected, and in this plan {detail}", hint, address=address)
