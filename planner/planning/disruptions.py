"""Listing a plan's disruptions, and refusing those that `--forbid` or `protect` rule out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.disruptions import EFFECTS, Disruption
from topoplan.planner.model.kinds import BUILT_IN, KINDS, references
from topoplan.planner.model.plan import Change, Plan, Step
from topoplan.planner.model.resources import Resource


def find_disruptions(changes: list[Change], steps: list[Step], in_use: Collection[str]) -> list[Disruption]:
    """The gravest first. `in_use` is as `used_while_cut` gives it."""
    detached: dict[str, dict[str, None]] = defaultdict(dict)
    for step in steps:
        if step.op == "detach" and step.target and not step.target.startswith(_MEMBERSHIPS):
            detached[step.address][step.target] = None
    found = []
    for change in changes:
        kind = KINDS[change.kind]
        if (change.old or kind.disturbs_when_new) and change.action not in ("forget", "move"):
            is_idle = kind.idle_unless_used and change.address not in in_use
            effects = kind.disruptions(change, detached.get(change.address, ()))
            found += [
                Disruption(change.address, effect, detail)
                for effect, detail in effects
                if not (is_idle and effect == "traffic-cut")
            ]
    return sorted(found, key=lambda each: EFFECTS.index(each.effect))


_MEMBERSHIPS = tuple(f"{kind.name}." for kind in BUILT_IN.values())  # leaving a security group cuts no link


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
