"""`make_plan`: the one way from what is wanted to a plan. Plan, check and apply all come through here."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from topoplan.planner.engine.ipam import IpamDriver
from topoplan.planner.model.address import natural
from topoplan.planner.model.desired import Declaration, Desired
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors, warning
from topoplan.planner.model.kinds import RANK
from topoplan.planner.model.plan import Basis, Drift, Options, Outcome, Plan, Reviewed
from topoplan.planner.model.resources import BUILT_IN_GROUP, Resource
from topoplan.planner.model.site import Site
from topoplan.planner.model.world import StackRecord, Survey, World
from topoplan.planner.planning import safeguards
from topoplan.planner.planning.cloud_text import text_problems
from topoplan.planner.planning.headroom import measure, outside_shrunk_defaults
from topoplan.planner.planning.order import Schedule
from topoplan.planner.planning.passes import Pass, Setting
from topoplan.planner.planning.rehearse import Rehearsal
from topoplan.planner.planning.reliance import relied_on
from topoplan.planner.planning.roster import Brief
from topoplan.planner.planning.scene import Scene
from topoplan.planner.planning.stranding import stranded
from topoplan.planner.planning.targets import Needs, expand


def make_plan(
    desired: Desired,
    world: World,
    survey: Survey,
    options: Options,
    find_driver: Callable[[str], IpamDriver],
    *,
    reviewed: Reviewed | None = None,
    explain: str | None = None,
) -> Plan:
    """The diagnostics are neither located nor tidied yet.

    `reviewed` holds the values of an earlier plan. They are kept wherever they are still
    valid, as held values are, so planning with them verifies that plan and allocates nothing.
    """
    plan = Plan(desired.stack, list(survey.diagnostics))
    plan.diagnostics += [*_binding_problems(world.stack, survey), *_site_problems(desired, world)]
    if not plan.ok:
        return plan
    declared_site = _declared_site(desired, world, options)
    site = declared_site if world.site_stack in (None, desired.stack) else world.site
    scene = Scene(world, survey, site)
    try:
        brief, forced = _read_options(desired, scene, options, reviewed or {})
        setting = Setting(desired, scene, site, find_driver((site or Site()).ipam), forced, explain)
        plan.project = setting.project
        done = _converge(setting, brief)
        plan.reasons = {each.address: each.notes or [] for each in done.explained}
        plan.refused = {each.address for each in done.explained if each.id in done.draft.refused}
        plan.diagnostics += done.diagnostics()
        _finish(plan, done, options, declared_site)
    except TopoplanError as failure:
        plan.diagnostics += failure.diagnostics
    return plan


def _binding_problems(stack: StackRecord, survey: Survey) -> Iterator[Diagnostic]:
    bound, now = stack.binding or survey.binding, survey.binding
    if differing := [name for name in sorted({*bound, *now}) if bound.get(name) != now.get(name)]:
        names = ["provider"] if "provider" in differing else differing
        said = ", ".join(f"{name} {bound.get(name)} (now {now.get(name)})" for name in names)
        hint = "use the provider and the login that it was first applied with, or another stack name"
        yield error("binding-differs", f"stack {stack.name} is bound to {said}", hint, path=("provider",))


def _site_problems(desired: Desired, world: World) -> Iterator[Diagnostic]:
    if desired.site is not None and world.site_stack not in (None, desired.stack):
        message = f"stack {world.site_stack} declares the site of this ledger, and only one stack may"
        yield error(
            "site-declared-twice", message, "remove `site` here; this stack obeys that one", path=("site",)
        )


def _declared_site(desired: Desired, world: World, options: Options) -> Site | None:
    if options.destroy:
        return world.stack.site if options.targets else None
    return desired.site


def _read_options(
    desired: Desired, scene: Scene, options: Options, reviewed: Reviewed
) -> tuple[Brief, frozenset[str]]:
    brief = Brief(destroy=options.destroy, reviewed=reviewed)
    if not (options.targets or options.replace):
        return brief, frozenset()
    owned: list[Declaration | Resource] = [
        each for each in desired.declarations if not each.lifecycle.existing
    ]
    recorded = [each for each in scene.records.values() if each.stack == scene.stack]
    recorded += [each.resource for each in scene.survey.leftovers.values()]
    forced, problems = expand("--replace", options.replace, owned, lambda address: False)
    targets, more = expand("--target", options.targets, [*owned, *recorded], scene.world.once_had)
    if problems or more:
        raise TopoplanError(*problems, *more)
    if options.targets:
        brief.scope = targets | forced
    return brief, frozenset(forced)


def _converge(setting: Setting, brief: Brief) -> Pass:
    """Nearly always one pass. Another follows when the first shows that it must take more in."""
    needs = Needs(setting.desired, setting.project) if brief.scope is not None and not brief.destroy else None
    while True:
        if needs and brief.scope is not None:
            brief.scope = needs.closure(brief.scope)
        done = Pass(setting, brief)
        reborn = {key: done.draft.rebuilt[key] for key in done.roster.ignoring & done.draft.rebuilt.keys()}
        brief.forced.update((key, why) for key, why in reborn.items() if key not in done.roster.adopted)
        grew = bool(reborn.keys() - done.roster.adopted)
        if brief.scope is not None:
            victims = (each for conflict in done.conflicts for each in conflict.victims)
            dragged = {each.address for each in victims if each.stack == setting.scene.stack} - brief.scope
            brief.scope |= dragged
            grew = grew or bool(dragged)
        if not grew and setting.scene.unfinished:
            grew = brief.second_choices.reconsider(done.draft, done.wanted)
        if not grew:
            return done


def _finish(plan: Plan, done: Pass, options: Options, site: Site | None) -> None:
    scene, draft, world = done.setting.scene, done.draft, done.setting.scene.world
    changes = [edit.change for edit in done.edits]
    size = sum(1 for each in world.resources.values() if each.stack == scene.stack)
    feasible = not has_errors(plan.diagnostics)
    plan.diagnostics += safeguards.protection(changes, done.setting.desired, options)
    plan.diagnostics += safeguards.brake(changes, size, options)
    plan.diagnostics += safeguards.renames(changes)
    plan.diagnostics += text_problems(changes, draft.capabilities.remote)
    plan.drift = _drift(scene, done)
    if not feasible:
        return
    plan.basis = Basis(done.setting.desired, options, world.ledger, world.ledger_serial, world.stack.serial)
    if changes:
        schedule = Schedule(done.edits, draft.rebuilt, draft.capabilities.remote, _labeller(done))
        plan.headroom, warnings = measure(draft, done.aliases)
        rehearsal = Rehearsal(draft, done.standing)
        rehearsal.play(schedule.steps)
        plan.diagnostics += [*warnings, *stranded(draft, world.crowd, changes)]
        plan.changes, plan.steps = schedule.changes, schedule.steps
        plan.basis.relied_on = relied_on(draft, done.standing, changes, rehearsal.referred_to)
    if site != world.stack.site:
        plan.site_change = (world.stack.site, site)
        plan.diagnostics += outside_shrunk_defaults(draft, world.stack.site)
        plan.diagnostics += _site_withdrawn(done) if site is None else ()
    plan.outlook, plan.views = draft.resources, done.views
    plan.outcome = _outcome(done, site)


def _site_withdrawn(done: Pass) -> Iterator[Diagnostic]:
    scene = done.setting.scene
    if any(
        each.stack != scene.stack and each.id in done.draft.resources
        for each in scene.world.resources.values()
    ):
        message = "this plan removes the site, which the ledger's other stacks obey"
        yield warning(
            "site-withdrawn", message, "declare it in another stack next, or they fall back to the defaults"
        )


def _labeller(done: Pass) -> Callable[[str], str]:
    draft, views = done.draft, done.views

    def label(resource_id: str) -> str:
        if resource := draft.resources.get(resource_id):
            return f"{resource.kind}.{views.after.key(resource_id)}"
        if resource := draft.former.get(resource_id) or done.setting.scene.world.crowd.get(resource_id):
            return f"{resource.kind}.{views.before.key(resource_id)}"
        return (
            f"security_group.{resource_id}"
            if resource_id == BUILT_IN_GROUP
            else views.before.key(resource_id)
        )

    return label


def _drift(scene: Scene, done: Pass) -> list[Drift]:
    present = done.views.before
    drifted = sorted(scene.drifted(), key=lambda pair: (RANK[pair[0].kind], natural(pair[0].key)))
    return [Drift(old.address, present(old), present(seen) if seen else None) for old, seen in drifted]


def _outcome(done: Pass, site: Site | None) -> Outcome:
    scene, resources = done.setting.scene, done.draft.resources
    recorded = scene.world.resources
    stack = replace(
        scene.world.stack,
        version=done.setting.desired.version,
        binding=scene.survey.binding,
        site=site,
        aliases=done.aliases,
        memory=scene.survey.memory,
    )
    put = [new for each in done.wanted if not _is_recorded(new := resources[each.id], recorded.get(each.id))]
    drop = [each for each in done.roster.leaving if each in recorded]
    return Outcome(stack, put, drop, (done.untargeted | scene.survey.in_progress) & scene.unfinished.keys())


def _is_recorded(new: Resource, record: Resource | None) -> bool:
    if record is None or record.key != new.key or record.cloud != new.cloud:
        return False
    return record.values is new.values or record.values == new.values
