"""Which record each declaration stands for, through `moved_from`, `moves`, and adding or removing `count`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from topoplan.planner.model.address import enclosing_modules, module_prefix, split_address, split_index, twin
from topoplan.planner.model.desired import Declaration, Desired, Move, Namespace
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.planning.prior_state import PriorState

Records = Mapping[str, Resource]  # of one kind, by key


def pair_records(
    declarations: list[Declaration], records: Records, diagnostics: list[Diagnostic]
) -> dict[str, Resource]:
    """The record of each declared key that has one. All are of one kind."""
    if not records:
        return {}
    declared = {each.key: each for each in declarations}
    moved = _moves(declared, records, diagnostics)
    gone = {record.key for record in moved.values()}
    for key in declared:
        if key not in moved and (record := _either_spelling(key, records)) and record.key not in gone:
            moved[key] = record
    return moved


def with_moves(desired: Desired, prior: PriorState) -> Desired:
    """Turns the `moves` that have yet to be applied into `moved_from`. Raises `TopoplanError`."""
    moves = {each.source: each for each in desired.moves}
    declared = {each.address: each for each in desired.declarations}
    blocks = {split_index(address)[0] for address in declared}
    known = blocks | {module for each in blocks for module in enclosing_modules(split_address(each)[1])}
    movers: dict[str, Resource] = {}  # by the address that each moves to
    for record in (each for each in prior.records.values() if each.stack == prior.stack):
        address, followed = record.address, []
        while (step := follow(address, moves)) and step[1] not in followed:
            address = step[0]
            followed.append(step[1])
            if mover := declared.get(address) or declared.get(twin(address) or ""):
                if (rival := movers.setdefault(mover.address, record)) is not record:
                    message = f"{rival.address} and {record.address} would both move to {mover.address}"
                    raise _refusal(step[1], message, "keep one of the two moves")
                declared[mover.address] = replace(
                    mover, lifecycle=replace(mover.lifecycle, moved_from=record.key)
                )
                break
        else:
            if (
                followed
                and record.address not in declared
                and split_index(followed[-1].target)[0] not in known
            ):
                message = f"{followed[-1].target} is not declared, so this plan would delete {record.address}"
                raise _refusal(followed[-1], message, "correct `to`, or remove the move")
    return replace(desired, declarations=list(declared.values()))


def with_counted_modules(desired: Desired, prior: PriorState) -> Desired:
    """A module and its instance 1 are the same, as a resource and its instance 1 are."""
    if not any(each.namespace.prefix for each in desired.declarations):
        return desired
    declared = {each.address for each in desired.declarations}
    own = (each for each in prior.records.values() if each.stack == prior.stack)
    left = {(each.kind, each.key) for each in own if "/" in each.key and each.address not in declared}
    if not left:
        return desired
    kept = {(each.kind, each.key) for each in prior.records.values() if each.stack == prior.stack}
    left -= {(each.kind, each.lifecycle.moved_from or "") for each in desired.declarations}
    declarations = []
    for each in desired.declarations:
        spellings = [(each.kind, key) for key in (each.key, twin(each.key) or each.key)]
        if kept.isdisjoint(spellings) and (each.kind, each.lifecycle.moved_from or "") not in kept:
            others = (
                (kind, other) for kind, key in spellings for other in _module_twins(key, each.namespace)
            )
            if former := next((other for other in others if other in left), None):
                left.remove(former)
                each = replace(each, lifecycle=replace(each.lifecycle, moved_from=former[1]))
        declarations.append(each)
    return replace(desired, declarations=declarations)


def _module_twins(key: str, namespace: Namespace) -> Iterator[str]:
    """The key as it would be if one of its modules gained or lost the instance 1."""
    while namespace.outer:
        inner = key.removeprefix(namespace.prefix)
        if namespace.instance is None:
            yield f"{namespace.prefix}1/{inner}"
        elif namespace.instance == "1":
            yield namespace.prefix.removesuffix("1/") + inner
        namespace = namespace.outer


def follow(address: str, moves: Mapping[str, Move]) -> tuple[str, Move] | None:
    """Where the most exact move takes an address. A bare key takes its instances, and a module all it has."""
    (kind, key), (block, index) = split_address(address), split_index(address)
    if move := moves.get(address) or (None if index else moves.get(f"{address}[1]")):
        return move.target, move
    if index and (move := moves.get(block)) and (index == "1" or not move.target.endswith("]")):
        return move.target if move.target.endswith("]") else f"{move.target}[{index}]", move
    for module in reversed([*enclosing_modules(key)]):
        if move := moves.get(module):
            return f"{kind}.{module_prefix(move.target)}{key.removeprefix(module_prefix(module) or '')}", move
    return None


def _refusal(move: Move, message: str, hint: str) -> TopoplanError:
    found = error("move-conflict", message, hint)
    return TopoplanError(move.locate(found) if move.locate else found)


def _either_spelling(key: str, records: Records) -> Resource | None:
    return records.get(key) or records.get(twin(key) or key)


def _source(declaration: Declaration, records: Records) -> str | None:
    """`moved_from` is a key, or an address as plans print it. A key may itself look like an address."""
    written = declaration.lifecycle.moved_from
    if not written or _either_spelling(written, records):
        return written
    return written.removeprefix(f"{declaration.kind}.")


def _moves(
    declared: dict[str, Declaration], records: Records, diagnostics: list[Diagnostic]
) -> dict[str, Resource]:
    sources = {
        key: source
        for key, each in declared.items()
        if (source := _source(each, records)) and source not in (key, twin(key))
    }
    if not sources:
        return {}
    # In a chain, a key must be vacated before the next resource can move onto it.
    chain = {source: [key] for key, source in sorted(sources.items())}
    try:
        order = [key for key in TopologicalSorter(chain).static_order() if key in sources]
    except CycleError as cycle:
        members = [declared[key].address for key in sorted(set(cycle.args[1]))]
        message = f"{listed(members)} are each moved from the next, which would swap them at every apply"
        hint = "move one of them to a spare key, apply, and then move the others"
        diagnostics.append(error("move-cycle", message, hint, address=members[0], path=("moved_from",)))
        return {}
    settled = {split_index(key)[0] for key in records}
    moved: dict[str, Resource] = {}
    movers: dict[str, str] = {}  # by the record's key
    for key in [*order, *sorted(sources.keys() - set(order))]:
        record, occupant = _either_spelling(sources[key], records), _either_spelling(key, records)
        if record is None:
            if not occupant and (meant := _misspelt(sources[key], declared[key], records, declared)):
                message = (
                    f"there is no {sources[key]} to move from, and this plan would delete {meant.address}"
                )
                hint = f"write `moved_from: {as_written_in(declared[key].namespace, meant.kind, meant.key)}`"
                diagnostics.append(_conflict(declared[key], message, hint))
            continue
        reused = record.key in declared or twin(record.key) in declared
        if occupant and occupant.key not in movers:
            if not reused and record.key not in movers and not _was_once(occupant, record):
                diagnostics.append(_both_exist(declared[key], record))
        elif record.key in movers:
            message = f"{declared[movers[record.key]].address} is moved from {record.address} too"
            diagnostics.append(_conflict(declared[key], message, "keep moved_from on one of them"))
        elif not (reused and occupant is None and split_index(key)[0] in settled):
            # The exception is a move applied long ago, whose `count` has since grown.
            moved[key], movers[record.key] = record, key
    return moved


def _misspelt(
    source: str, mover: Declaration, records: Records, declared: dict[str, Declaration]
) -> Resource | None:
    """The record that an address with the wrong kind, or a key from outside the module, would name."""
    written = source.removeprefix(mover.namespace.prefix)
    found = (_either_spelling(key, records) for key in (source.partition(".")[2], written))
    return next((e for e in found if e and e.key not in declared and twin(e.key) not in declared), None)


def as_written_in(namespace: Namespace, kind: str, key: str) -> str:
    """How `moved_from` names a key there: from inside a module, what is outside needs its address."""
    return key.removeprefix(namespace.prefix) if key.startswith(namespace.prefix) else f"{kind}.{key}"


def _was_once(resource: Resource, namesake: Resource) -> bool:
    """Whether the move is long applied, and the old key has been used anew. Ids start as addresses."""
    first_ids = (f"{namesake.stack}/{namesake.kind}.{key}" for key in (namesake.key, twin(namesake.key)))
    is_younger = namesake.id.startswith(f"{resource.id}'")
    return is_younger and any(
        resource.id.startswith(each) and not namesake.id[len(each) :].strip("'") for each in first_ids
    )


def _both_exist(declaration: Declaration, source: Resource) -> Diagnostic:
    message = f"{source.address} can't move here, since the ledger already has {declaration.address}"
    return _conflict(
        declaration, message, "remove moved_from, or delete one of the two in an apply of its own"
    )


def _conflict(declaration: Declaration, message: str, hint: str) -> Diagnostic:
    return error("move-conflict", message, hint, address=declaration.address, path=("moved_from",))
