"""What a plan starts from: the ledger's records, and what the provider saw laid over them."""

from topoplan.planner.engine.segments import default_ranges
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.planner.model.site import Site
from topoplan.planner.model.unknowns import unknown_attributes
from topoplan.planner.model.world import Survey, World

_QUIET = {name: [a.name for a in kind.attributes if a.quiet] for name, kind in KINDS.items()}


def same_values(kind: str, one: Values, other: Values) -> bool:
    """Equal, but for bookkeeping."""
    if one is other or one == other:
        return True
    return bool(_QUIET[kind]) and one | {name: other[name] for name in _QUIET[kind]} == other


def _with_links_of(meant: Resource, record: Resource) -> Resource:
    """A record that an interrupted apply left with links off still holds what those were to have."""
    kind = KINDS[record.kind]
    has, wants = ({k.key for k in kind.links(each.values) if not k.loose} for each in (record, meant))
    if not has < wants:
        return record
    bare = kind.without(meant.values, wants - has)
    return record.with_values(record.values | {k: v for k, v in meant.values.items() if v != bare[k]})


class Scene:
    def __init__(self, world: World, survey: Survey, site: Site | None) -> None:
        self.world, self.survey = world, survey
        self.stack = world.stack.name
        # What the ledger grants. An unfinished apply's plans count, so that finishing changes no value.
        self._meant = {each.id: each for each in world.pending.get(self.stack, ())}
        self.records = self._meant | world.resources
        self.actual = dict(world.resources)  # what exists now
        # Claims that nobody may take, though nothing that exists holds them.
        self.reserved = world.reserved()
        for resource_id, seen in survey.observed.items():
            self._observe(resource_id, seen)
        discovered = survey.default_ranges
        for each in (*survey.unmanaged, *(default_ranges(site) if discovered is None else discovered)):
            self.actual.setdefault(each.id, each)

    def _observe(self, resource_id: str, seen: Resource | None) -> None:
        record = self.records.get(resource_id)
        if record is None and (seen is None or seen.stack != AUTOMATIC):
            return  # another stack dropped it after the survey
        if (
            record
            and record.stack not in (self.stack, AUTOMATIC)
            and (not seen or seen.values != record.values)
        ):
            self.reserved.append(record)
        if seen is None:
            self.actual.pop(resource_id, None)
        else:
            self.actual[resource_id] = seen

    def held(self, record: Resource) -> Values:
        """The record's values, with what the cloud has since chosen filled in."""
        if meant := self._meant.get(record.id):
            record = _with_links_of(meant, record)
        seen = self.survey.observed.get(record.id)
        if seen is None:
            return record.values
        chosen = [name for name in unknown_attributes(record) if name in seen.values]
        if record.kind == "floating_ip" and "fixed_ip_address" in chosen:
            chosen += ["fixed_subnet", "router"]
        return record.values | {name: seen.values[name] for name in chosen} if chosen else record.values

    def drifted(self) -> list[tuple[Resource, Resource | None]]:
        """This stack's records that the cloud contradicts, each with what the cloud has."""
        found = []
        for resource_id, seen in self.survey.observed.items():
            record = self.world.resources.get(resource_id)
            ours = record is not None and record.stack == self.stack
            known = (record.values, self.held(record)) if record and ours else ()
            if record and ours and not (seen and any(same_values(seen.kind, v, seen.values) for v in known)):
                found.append((record, seen))
        return found
