"""One pass of planning: call the roster, let the engine work everything out, and compare."""

from collections.abc import Iterator
from dataclasses import dataclass

from topoplan.planner.engine.book import Book
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.ipam import IpamDriver
from topoplan.planner.engine.resolve import resolve
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, error, has_errors
from topoplan.planner.model.kinds import mentions
from topoplan.planner.model.plan import Views
from topoplan.planner.model.presenting import Presenter
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.site import Site
from topoplan.planner.planning.conflicts import Conflict, Conflicts
from topoplan.planner.planning.diff import Differ
from topoplan.planner.planning.roster import Brief, call_roster, disowned, names_resource
from topoplan.planner.planning.scene import Scene
from topoplan.planner.planning.targets import promised
from topoplan.planner.planning.topology import Topologies


@dataclass(frozen=True)
class Setting:
    """What stays the same from pass to pass."""

    desired: Desired
    scene: Scene
    site: Site | None
    ipam: IpamDriver
    replace: frozenset[str] = frozenset()  # addresses
    explain: str | None = None

    @property
    def project(self) -> str:
        return self.desired.project or self.scene.survey.capabilities.project


class Pass:
    def __init__(self, setting: Setting, brief: Brief) -> None:
        self.setting, scene = setting, setting.scene
        self.roster = roster = call_roster(setting.desired, scene, brief)
        self._listen()
        Topologies(scene, roster, brief, setting.project).arrange()
        self.explained = self._listen()  # again, for the parts of topologies
        self.wanted = roster.all_wanted()
        # Outside --target, the ids of the stack's records and pending entries.
        self.untargeted = set() if brief.scope is None else self._untargeted()
        self._reserved = [*scene.reserved, *self._drifted_records()]
        self.draft = self._start_draft(brief)
        self.standing = set(self.draft.resources)
        others = [*self.draft.resources.values(), *self._reserved]
        resolve(self.draft, roster.wanted)

        self.aliases = self._aliases(brief)
        self.views = Views(self._view_before(), Presenter(self.draft.resources.values(), self.aliases))
        differ = Differ(self.draft, roster, self.views, scene)
        self.edits = differ.edits()
        conflicts = Conflicts(self.draft, others, scene.world.crowd, differ.torn)
        self.conflicts: list[Conflict] = [each for edit in self.edits for each in conflicts.of(edit.change)]

    def _untargeted(self) -> set[str]:
        scene = self.setting.scene
        own = {each.id for each in scene.records.values() if each.stack == scene.stack}
        return own - {each.id for each in self.wanted} - self.roster.leaving.keys()

    def _drifted_records(self) -> list[Resource]:
        """Outside --target, a record keeps its values even where the cloud has lost them."""
        scene = self.setting.scene
        records = filter(None, map(scene.world.resources.get, sorted(self.untargeted)))
        return [r for r in records if r.id not in scene.actual or scene.actual[r.id].values != r.values]

    def _view_before(self) -> Presenter:
        """What is adopted already reads by the stack's keys, so that adopting shows only real changes."""
        scene, adopted = self.setting.scene, self.roster.adopted
        seen = (*filter(None, scene.survey.observed.values()), *scene.survey.unmanaged)
        seen += tuple(each.resource for each in scene.survey.leftovers.values())
        known = [*(each for each in seen if each.id not in scene.records), *scene.records.values()]
        if not adopted:
            return Presenter(known, scene.world.stack.aliases)
        taken = (each for each in self.wanted if each.id in adopted)
        known += [Resource(e.id, e.stack, e.kind, e.key, e.before.values) for e in taken if e.before]
        return Presenter(known, self.aliases | scene.world.stack.aliases)

    def _listen(self) -> list[Wanted]:
        if (address := self.setting.explain) is None:
            return []
        explained = [each for each in self.roster.all_wanted() if names_resource((address,), each)]
        for each in explained:
            each.notes = each.notes or []
        return explained

    def _start_draft(self, brief: Brief) -> Draft:
        setting, scene, roster = self.setting, self.setting.scene, self.roster
        former = {each.id: each.before for each in self.wanted if each.before}
        former.update((each, scene.actual[each]) for each in roster.leaving if each in scene.actual)
        standing = {key: each for key, each in (scene.actual | roster.borrowed).items() if key not in former}
        previous = former
        if scene.survey.capabilities.remote and roster.forgotten:
            standing.update(
                (each, disowned(former[each])) for each in sorted(roster.forgotten) if each in former
            )
            previous = {key: each for key, each in former.items() if key not in standing}
        forced = {
            key: why
            for key, why in scene.survey.broken.items()
            if key in former and key not in roster.leaving
        }
        if setting.replace:
            asked = (each for each in self.wanted if each.before and each.address in setting.replace)
            forced.update((each.id, "--replace asks for it") for each in asked)
        declared = () if brief.scope is None else setting.desired.declarations
        untargeted = [each for each in declared if each.address not in (brief.scope or ())]
        pending = [each for each in scene.world.pending.get(scene.stack, ()) if each.id in self.untargeted]
        return Draft(
            stack=scene.stack,
            project=setting.project,
            site=setting.site or Site(),
            site_is_stated=setting.site is not None,
            capabilities=scene.survey.capabilities,
            ipam=setting.ipam,
            book=Book([*standing.values(), *self._reserved], previous.values(), scene.world.crowd),
            resources=standing,
            former=former,
            ids=roster.ids,
            rebuilt=forced | brief.forced,
            seen_dhcp=scene.survey.dhcp,
            synonyms=scene.survey.synonyms,
            promised=promised(untargeted, roster.ids, pending),
            refused=set(roster.refused),
        )

    def _aliases(self, brief: Brief) -> dict[str, str]:
        """Keys for what the stack refers to and the ledger has no record of, besides `existing` ones."""
        scene, resources = self.setting.scene, self.draft.resources
        aliases = dict(scene.world.stack.aliases) if brief.scope is not None else {}
        if scene.survey.capabilities.remote:
            ours = [each for each in resources.values() if each.stack in (scene.stack, AUTOMATIC)]
            used = {target for each in ours for target in mentions(each)}
            strangers = (resources[each] for each in sorted(used & self.standing))
            recorded = scene.world.resources.keys() - self.roster.leaving.keys()
            aliases.update((each.id, each.key) for each in strangers if each.id not in recorded)
        return aliases | self.roster.aliases

    def diagnostics(self) -> list[Diagnostic]:
        found = [*self.roster.diagnostics, *self.draft.diagnostics, *self._failed_adoptions()]
        found += [each.problem for each in self.conflicts]
        if not has_errors(found):
            # Only an id that `ignore_changes` or an automatic topology kept can point at nothing.
            message = "it still depends on something that this plan removes"
            hint = "keep that, or take the reference out of ignore_changes"
            unsettled = (
                (each for each in self.wanted if each.id in self.draft.refused) if self.draft.refused else ()
            )
            found += [error("dangling-reference", message, hint, address=each.address) for each in unsettled]
        return found

    def _failed_adoptions(self) -> Iterator[Diagnostic]:
        for each in sorted(self.roster.adopted & self.draft.rebuilt.keys()):
            message = f"adopting never replaces, but {self.draft.rebuilt[each]}"
            hint = "write what the cloud has, adopt, and then make the change"
            address = self.draft.resources.get(each, self.draft.former[each]).address
            yield error("adopt-differs", message, hint, address=address, path=("adopt",))
