"""Lowering changes to steps, in an order that is legal at every point.

Everything that comes off or goes is done first, from the top of the stack down; then everything
that changes or comes, from the bottom up. So a release always precedes the claim that reuses it.
Only updates that hand a value to one another need sorting among themselves.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from enum import IntEnum, auto
from graphlib import CycleError, TopologicalSorter

from topoplan.planner.model.claims import claims_of
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.kinds import KINDS, RANK
from topoplan.planner.model.links import Link, no_links
from topoplan.planner.model.plan import Change, Op, Step
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.planning.diff import Edit
from topoplan.planner.planning.prior_state import same_values


class _Stage(IntEnum):
    RENAME = auto()
    TEARDOWN = auto()
    GROUNDWORK = auto()
    CLOUD_TOPOLOGY = auto()  # Neutron picks its values, so all that are planned must be taken first
    WORKLOAD = auto()
    CLEAN_UP = auto()  # a security group stays until its members have their new ones


_OP_ORDER = {
    op: n
    for n, op in enumerate(("move", "adopt", "detach", "forget", "delete", "update", "create", "attach"))
}
_Slot = tuple[_Stage, int, int, int]  # the stage, the kind's turn, the op's turn, and a turn within those


class Schedule:
    def __init__(
        self, edits: list[Edit], rebuilt: Collection[str], remote: bool, label: Callable[[str], str]
    ) -> None:
        """`label` gives the address of an id. Raises `TopoplanError` for a true cycle."""
        self._rebuilt, self._label = rebuilt, label
        changes = [edit.change for edit in edits]
        self._cloud_builds = remote and any(c.new and c.new.stack == AUTOMATIC for c in changes)
        self._move_turns = _move_turns(changes)
        self._update_turns = _update_turns(changes)
        self._steps: dict[_Slot, list[Step]] = defaultdict(list)
        by_slot: dict[_Slot, list[Change]] = defaultdict(list)
        for edit in edits:
            by_slot[self._lower(edit)].append(edit.change)
        self.changes = [change for slot in sorted(by_slot) for change in by_slot[slot]]
        self.steps = []
        for wave, slot in enumerate(sorted(self._steps)):
            for step in self._steps[slot]:
                step.wave = wave
            self.steps += self._steps[slot]

    def _lower(self, edit: Edit) -> _Slot:
        """Adds a change's steps, and returns the slot of the one that stands for it."""
        change = edit.change
        old, new = change.old, change.new
        slots = []
        if old and new and (change.moved_from or change.action == "adopt"):
            renamed = Resource(old.id, new.stack, old.kind, new.key, old.values, old.cloud)
            op: Op = "move" if change.moved_from else "adopt"
            slots.append(self._add(_Stage.RENAME, op, old, renamed, self._move_turns.get(old.id, 0)))
            old = renamed
        if old and change.action == "forget":
            return self._add(_Stage.TEARDOWN, "forget", old, None)
        if old and (new is None or change.action == "replace"):
            slots.append(self._delete(old, late=new is None and old.kind == "security_group"))
        elif old and new:
            slots += self._update(old, new, edit)
        if new and change.action in ("create", "replace"):
            return self._create(new, turn=int(bool(change.unknown) and change.unknown != ("mtu",)))
        return next((slot for slot in slots if slot[0] > _Stage.TEARDOWN), slots[-1])

    def _add(
        self,
        stage: _Stage,
        op: Op,
        before: Resource | None,
        after: Resource | None,
        turn: int = 0,
        target: str | None = None,
    ) -> _Slot:
        resource = after or before
        assert resource
        rank = RANK[resource.kind]
        slot = (stage, -rank if stage is _Stage.TEARDOWN else rank, _OP_ORDER[op], turn)
        self._steps[slot].append(Step(op, resource.address, before, after, target and self._label(target)))
        return slot

    def _build_stage(self, resource: Resource, op: Op) -> _Stage:
        if self._cloud_builds and resource.stack == AUTOMATIC:
            return _Stage.CLOUD_TOPOLOGY
        early = self._cloud_builds and op == "create" and resource.kind == "floating_ip"
        return _Stage.WORKLOAD if KINDS[resource.kind].numerous and not early else _Stage.GROUNDWORK

    def _create(self, new: Resource, turn: int) -> _Slot:
        """What leaves a value to the cloud takes its turn after what names one."""
        kind = KINDS[new.kind]
        links = [] if kind.born_linked else kind.links(new.values)
        bare = _without(new, links)
        slot = self._add(self._build_stage(new, "create"), "create", None, bare, turn)
        if links:
            self._attach(bare, new, links)
        return slot

    def _delete(self, old: Resource, late: bool) -> _Slot:
        kind = KINDS[old.kind]
        links = [] if kind.born_linked else kind.links(old.values)
        stage = _Stage.CLEAN_UP if late else _Stage.TEARDOWN
        if links:
            urgent = any(link.target in self._rebuilt for link in links)
            self._detach(_Stage.TEARDOWN if urgent else stage, old, links)
        return self._add(stage, "delete", _without(old, links), None)

    def _update(self, old: Resource, new: Resource, edit: Edit) -> list[_Slot]:
        slots = self._detach(_Stage.TEARDOWN, old, edit.detached)
        stripped, bare = _without(old, edit.detached), _without(new, edit.attached)
        if same_values(new.kind, stripped.values, bare.values):
            bare = stripped
        else:
            turn = self._update_turns.get(new.id, 0)
            slots.append(self._add(self._build_stage(new, "update"), "update", stripped, bare, turn))
        return slots + self._attach(bare, new, edit.attached)

    def _detach(self, stage: _Stage, old: Resource, links: Sequence[Link]) -> list[_Slot]:
        slots, state, off = [], old, []
        for turn, (target, group) in enumerate(_by_target(links)):
            off += group
            following = _without(old, off)
            slots.append(self._add(stage, "detach", state, following, turn, target))
            state = following
        return slots

    def _attach(self, state: Resource, new: Resource, links: Sequence[Link]) -> list[_Slot]:
        slots, groups = [], _by_target(links)
        for turn, (target, _) in enumerate(groups):
            following = _without(new, [link for _, group in groups[turn + 1 :] for link in group])
            slots.append(
                self._add(self._build_stage(new, "attach"), "attach", state, following, turn, target)
            )
            state = following
        return slots


def _without(resource: Resource, links: Sequence[Link]) -> Resource:
    if not links:
        return resource
    return resource.with_values(KINDS[resource.kind].without(resource.values, {link.key for link in links}))


def _by_target(links: Sequence[Link]) -> list[tuple[str, list[Link]]]:
    """One step takes all the links to one target. A link inside another goes with that one."""
    keys: set[Hashable] = {link.key for link in links}
    groups = defaultdict(list)
    for link in links:
        if link.part_of not in keys:
            groups[link.target].append(link)
    return list(groups.items())


def _turns(waits_for: dict[str, list[str]]) -> dict[str, int]:
    turns: dict[str, int] = {}
    for each in TopologicalSorter(waits_for).static_order():
        turns[each] = max((turns[earlier] + 1 for earlier in waits_for.get(each, ())), default=0)
    return turns


def _move_turns(changes: Iterable[Change]) -> dict[str, int]:
    moves = [(change, change.old.id) for change in changes if change.moved_from and change.old]
    vacated = {change.moved_from: each for change, each in moves}
    return _turns({each: [vacated[change.address]] for change, each in moves if change.address in vacated})


def _update_turns(changes: Iterable[Change]) -> dict[str, int]:
    """An update that takes a value waits for the update that gives it up."""
    given_up: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    taken, addresses = [], {}
    for change in changes:
        old, new = change.old, change.new
        if old and new and change.action != "replace" and KINDS[new.kind].links is no_links:
            had, has = claims_of(old), claims_of(new)
            addresses[new.id] = change.address
            for space, first, last in (claim for claim in had if claim not in has):
                given_up[space].append((first, last, new.id))
            taken += [(claim, new.id) for claim in has if claim not in had]
    waits_for: dict[str, list[str]] = defaultdict(list)
    for (space, first, last), taker in taken:
        waits_for[taker] += [
            giver for low, high, giver in given_up[space] if low <= last and first <= high and giver != taker
        ]
    try:
        return _turns(waits_for)
    except CycleError as cycle:
        members = sorted({addresses[each] for each in cycle.args[1]})
        message = f"{listed(members, 10)} each wait for another of them to give up its values"
        hint = f"move one out of the way in an apply of its own, or rebuild it with `--replace {members[0]}`"
        raise TopoplanError(error("cycle", message, hint, address=members[0])) from None
