"""`renamed_from`, and `moves` from other stacks: what is still to change hands, and how a plan shows it."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from topoplan.planner.model.address import enclosing_modules, natural, split_address, split_index, twin
from topoplan.planner.model.desired import Desired, Move
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, warning
from topoplan.planner.model.handover import Handover, Transfer
from topoplan.planner.model.kinds import RANK
from topoplan.planner.model.plan import Change, Plan, Step
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.wording import nearest
from topoplan.planner.model.world import StackRecord, Survey, World, new_names
from topoplan.planner.planning.attempt import Attempt
from topoplan.planner.planning.moves import follow

_SAME_CLOUD = ("provider", "endpoint", "region")


class Handovers:
    """Works out what the stacks' files ask to have handed over, and the ledger has not done yet."""

    def __init__(
        self,
        listed: Sequence[Desired],
        records: Mapping[str, StackRecord],
        resources_of: Callable[[str], Sequence[Resource]],
        unfinished: Mapping[str, object],
    ) -> None:
        """`unfinished` has the stacks whose apply on a cloud was interrupted."""
        self._listed = {each.stack: each for each in listed}
        self._records, self._stored, self._unfinished = records, cache(resources_of), unfinished
        self._found = Handover()
        self._takers: dict[str, Transfer] = {}  # by id
        self._declared = cache(lambda stack: _owned(self._listed[stack]) if stack in self._listed else {})

    def find(self, with_moves: bool) -> Handover:
        """Raises `TopoplanError`, with its place in the files."""
        for desired in self._listed.values():
            if desired.renamed_from not in (None, desired.stack):
                self._rename(desired, desired.renamed_from or "")
        for desired in self._listed.values() if with_moves else ():
            for name in dict.fromkeys(each.stack or "" for each in desired.moves_in):
                self._take_from(desired, name)
        return self._found

    def _rename(self, desired: Desired, old: str) -> None:
        new, record = desired.stack, self._records.get(desired.stack)
        if old not in self._records or (record and old in record.former_names):
            return
        rival = next((name for name, source in self._found.renames.items() if source == old), None)
        if record and (self._stored(new) or record.site or new in self._unfinished):
            if not (self._stored(old) or self._records[old].site):
                return
            message = f"stack {old} can't become {new}, since the ledger has a stack {new} that is not empty"
            hint = "choose another name, or destroy one of the two; `moves` with `stack` joins them"
        elif rival:
            message, hint = f"stack {rival} is renamed from {old} too", "keep renamed_from on one of them"
        elif old in self._listed:
            message = f"stack {old} is renamed to {new}, but the workspace still has a stack {old}"
            hint = "remove that entry; a new stack may take the name once the renaming is applied"
        elif old in self._unfinished:
            message, hint = f"an apply of stack {old} was interrupted", "apply it again under that name first"
        else:
            self._found.renames[new] = old
            return
        raise TopoplanError(desired.locate(error("rename-conflict", message, hint, path=("renamed_from",))))

    def _resources(self, stack: str) -> Sequence[Resource]:
        """Once the renamings are done."""
        old = self._found.renames.get(stack)
        return [replace(each, stack=stack) for each in self._stored(old)] if old else self._stored(stack)

    def _take_from(self, desired: Desired, written: str) -> None:
        names = new_names(self._records.values()) | {old: new for new, old in self._found.renames.items()}
        if (giver := names.get(written, written)) == desired.stack:
            return
        moves = {each.source: each for each in desired.moves_in if each.stack == written}
        own = {each.address: each for each in self._resources(desired.stack)}
        if giver not in self._records and giver not in self._listed:
            self._refuse_if_misspelt(giver, moves, own)
        self._refuse_misspelt_sources(desired, giver, moves, own)
        due: list[tuple[Resource, str, Move]] = []
        applied: set[Move] = set()  # the giver has since used the address for something new
        for resource in self._resources(giver):
            if not (step := follow(resource.address, moves)):
                continue
            address, move = step
            occupant = own.get(address) or own.get(twin(address) or "")
            if occupant and not occupant.id.startswith(f"{desired.stack}/"):
                applied.add(move)
            elif occupant:
                message = f"{resource.describe('')} can't move here, since the ledger already has {address}"
                raise _refusal(
                    move, message, "remove the move, or delete one of the two in an apply of its own"
                )
            else:
                due.append((resource, address, move))
        for resource, address, move in due:
            if move not in applied:
                self._transfer(desired, resource, address, move)

    def _refuse_if_misspelt(self, giver: str, moves: dict[str, Move], own: Container[str]) -> None:
        """A move from an unknown stack is harmless, unless one of a like name would delete the resource."""
        meant = nearest(giver, self._listed.keys() & self._records.keys())
        for resource in self._resources(meant) if meant else ():
            step = follow(resource.address, moves)
            if step and step[0] not in own and resource.address not in self._declared(resource.stack):
                message = f"there is no stack {giver}, and this plan would delete {resource.describe('')}"
                raise _refusal(step[1], message, f"write `stack: {meant}`")

    def _refuse_misspelt_sources(
        self, desired: Desired, giver: str, moves: dict[str, Move], own: Container[str]
    ) -> None:
        """A move that finds nothing is harmless, unless a resource of a like name would be deleted."""
        stored = [each.address for each in self._resources(giver)] if giver in self._listed else []
        followed = {address: follow(address, moves) for address in stored}
        used = {step[1] for step in followed.values() if step}
        leaving = [e for e, step in followed.items() if not step and e not in self._declared(giver)]
        for move in (each for each in moves.values() if each not in used):
            is_new = move.target in self._declared(desired.stack) and move.target not in own
            keys = {
                split_address(e)[1]: e
                for e in leaving
                if split_address(e)[0] == split_address(move.source)[0]
            }
            if is_new and (meant := nearest(split_address(move.source)[1], keys)):
                message = f"stack {giver} has no {move.source}, and this plan would delete its {keys[meant]}"
                raise _refusal(move, message, f"write `from: {keys[meant]}`, or remove the move")

    def _transfer(self, desired: Desired, resource: Resource, address: str, move: Move) -> None:
        giver, what = resource.stack, resource.describe("")
        record = self._records[self._found.renames.get(giver, giver)]
        declared = self._declared(desired.stack)
        if desired.workspace is None:
            hint = "plan and apply the workspace with --all, which changes both stacks at once"
            raise _refusal(move, f"{what} has yet to move here, and one stack alone can't take it", hint)
        if giver not in self._listed and record.workspace != desired.workspace:
            hint = "list that stack in the workspace, or correct `stack`"
            raise _refusal(move, f"{what} can't move here, since this workspace has no stack {giver}", hint)
        if address not in declared:
            blocks = {split_index(each)[0] for each in declared}
            blocks |= {module for each in declared for module in enclosing_modules(split_address(each)[1])}
            if split_index(move.target)[0] in blocks:
                return  # an instance that the new block lacks stays behind, for its stack to keep or delete
            raise _refusal(
                move, f"{move.target} is not declared, so {what} has nowhere to go", "correct `to`"
            )
        if resource.address in self._declared(giver):
            hint = "remove its block there, or make it `existing`"
            raise _refusal(move, f"stack {giver} still declares {resource.address}", hint)
        if busy := next((name for name in (giver, desired.stack) if name in self._unfinished), None):
            raise _refusal(move, f"an apply of stack {busy} was interrupted", "finish it before the move")
        transfer = Transfer(resource, desired.stack, declared[address])
        for key in (resource.id, f"{desired.stack} {transfer.moved.address}"):
            if (rival := self._takers.setdefault(key, transfer)) is not transfer:
                message = f"another move takes {rival.resource.describe('')} to {rival.moved.describe('')}"
                raise _refusal(move, message, "keep one of the two moves")
        self._found.transfers.append(transfer)
        self._found.bindings[giver] = record.binding or {}


def _owned(desired: Desired) -> dict[str, str]:
    """The keys that it declares as its own, by both spellings of their addresses."""
    owned = [each for each in desired.declarations if not each.lifecycle.existing]
    return {other: each.key for each in owned if (other := twin(each.address))} | {
        e.address: e.key for e in owned
    }


def _refusal(move: Move, message: str, hint: str) -> TopoplanError:
    found = error("move-conflict", message, hint)
    return TopoplanError(move.locate(found) if move.locate else found)


def handover_problems(world: World, survey: Survey) -> Iterator[Diagnostic]:
    name = world.stack.name
    if successor := world.new_names.get(name):
        message = (
            f"stack {name} was renamed to {successor}, so this plan starts a new stack under the old name"
        )
        yield warning(
            "stack-renamed", message, "if these files are out of date, update them", path=("stack",)
        )
    for giver, binding in world.received.bindings.items():
        if any(binding.get(key) != survey.binding.get(key) for key in _SAME_CLOUD if key in survey.binding):
            message = (
                f"stack {giver} is built on another cloud or provider, and no resource can move from there"
            )
            yield error("move-conflict", message, "remove the move, and declare it anew", path=("provider",))


def show_handover(plan: Plan, received: Handover, attempt: Attempt) -> None:
    """The engine found what was received already in place, so its changes and steps are added here."""
    plan.renamed_from = received.renames.get(plan.stack)
    if not received.transfers:
        return
    draft, changes = attempt.draft, {each.old.id: each for each in plan.changes if each.old}
    moves, steps = [], []
    for resource in sorted((each.resource for each in received.transfers), key=_order):
        old, new = draft.former.get(resource.id), draft.resources.get(resource.id)
        if not (old and new):
            continue  # it is gone from the cloud, and is created
        if not (change := changes.get(resource.id)):
            moves.append(change := Change(new.address, "move", old, new, attempt.views))
        change.moved_from, change.moved_from_stack = resource.address, resource.stack
        steps.append(Step("move", old.address, replace(old, stack=resource.stack, key=resource.key), old))
    for wave, (_, group) in enumerate(groupby(steps, key=lambda step: step.subject.kind), -len(steps)):
        for step in group:
            step.wave = wave
    plan.changes, plan.steps = moves + plan.changes, steps + plan.steps


def _order(resource: Resource) -> tuple[int, str]:
    return RANK[resource.kind], natural(resource.key)
