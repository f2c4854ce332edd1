"""Which resources a plan of one stack can come to depend on."""

from collections.abc import Sequence

from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.resources import AUTOMATIC, Resource


def resources_for(stack: str, everything: Sequence[Resource]) -> list[Resource]:
    """All that its world loads, others' resources that use anything within its reach, and what those need."""
    known = {resource.id for resource in everything}
    targets = {resource.id: references(resource) & known for resource in everything}
    reach = _within_reach(stack, everything)
    reach.update(*(targets[resource.id] for resource in everything if resource.stack == stack))
    todo = [r.id for r in everything if not KINDS[r.kind].numerous or r.id in reach or targets[r.id] & reach]
    todo += [r.id for r in everything if r.id.startswith(f"{stack}/")]  # a new resource can't have these ids
    # An automatic topology that seemed to have no user would be planned away.
    automatic = {resource.id for resource in everything if resource.stack == AUTOMATIC}
    users = (r.id for r in everything if r.stack != AUTOMATIC) if automatic else ()
    todo += {part: user for user in users for part in targets[user] & automatic}.values()
    chosen = set(todo)
    while todo:
        needed = targets[todo.pop()] - chosen
        chosen |= needed
        todo += needed
    return [resource for resource in everything if resource.id in chosen]


def _within_reach(stack: str, everything: Sequence[Resource]) -> set[str]:
    """Its own resources, and the networks that an edit to its files could put an address on."""
    own = [resource for resource in everything if resource.stack == stack]
    projects = {resource.project for resource in own}
    usable = (each for each in everything if KINDS[each.kind].is_open_to(each.values, projects))
    return {resource.id for resource in (*own, *usable)}
