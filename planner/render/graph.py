"""A plan's topology as nodes and edges, from the external networks down to the servers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from topoplan.planner.model.address import natural, split_index
from topoplan.planner.model.ip import ip_order
from topoplan.planner.model.kind import Wire
from topoplan.planner.model.kinds import KINDS, RANK
from topoplan.planner.model.plan import Action, Plan
from topoplan.planner.model.presenting import Presenter
from topoplan.planner.model.resources import AUTOMATIC, Resource

_MOST_INSTANCES = 4  # more of one `count`, all faring alike, are drawn as one node

_Wire = tuple[str, str]  # the ids at the upper and the lower end


@dataclass(frozen=True)
class Node:
    id: str
    kind: str
    label: str
    details: list[str]
    action: Action | None  # what the plan does to it
    is_foreign: bool  # the stack uses it and does not own it


class Edge(NamedTuple):
    source: str
    target: str
    action: Action | None  # "create" or "delete", if the plan makes or breaks it


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]

    def as_json(self) -> dict[str, Any]:
        return {
            "nodes": [vars(node) for node in self.nodes],
            "edges": [edge._asdict() for edge in self.edges],
        }


def graph_of(plan: Plan) -> Graph:
    """The stack as the plan leaves it, what the plan removes, and whatever of others' lies upstream."""
    changed = {resource.id: change for change in plan.changes if (resource := change.new or change.old)}
    actions = {resource_id: change.action for resource_id, change in changed.items()}
    before = {key: changed[key].old if key in changed else each for key, each in plan.outlook.items()}
    before |= {key: change.old for key, change in changed.items()}
    resources = {key: each for key, each in before.items() if each} | plan.outlook
    # What is forgotten stays wired as it is.
    after = [each for key, each in resources.items() if actions.get(key) != "delete"]
    old, new = _wires(filter(None, before.values())), _wires(after)

    own = {key for key, each in resources.items() if each.stack == plan.stack or key in changed}
    drawn = [resources[key] for key in _upstream(own, old | new) if key in resources]
    groups = _fold((each for each in drawn if KINDS[each.kind].drawing), actions)
    nodes = [_node(f"n{n}", group, actions.get(group[0].id), plan.stack) for n, group in enumerate(groups)]
    position = {each.id: n for n, group in enumerate(groups) for each in group}
    return Graph(nodes, _edges(_between_nodes(old, position), _between_nodes(new, position)))


def _wires(resources: Iterable[Resource]) -> set[_Wire]:
    return {(upper, lower) for each in resources for upper, lower in _wires_of(each) if upper and lower}


def _wires_of(resource: Resource) -> Iterable[Wire]:
    drawing = KINDS[resource.kind].drawing
    return drawing.wires(resource) if drawing else ()


def _upstream(start: set[str], wires: set[_Wire]) -> set[str]:
    uppers = defaultdict(list)
    for upper, lower in wires:
        uppers[lower].append(upper)
    found, newest = set(start), start
    while newest := {upper for lower in newest for upper in uppers[lower]} - found:
        found |= newest
    return found


def _fold(resources: Iterable[Resource], actions: dict[str, Action]) -> list[list[Resource]]:
    alike = defaultdict(list)
    for each in sorted(resources, key=lambda each: (RANK[each.kind], each.stack, natural(each.key), each.id)):
        alike[each.stack, each.kind, split_index(each.key)[0], actions.get(each.id)].append(each)
    return [
        part
        for group in alike.values()
        for part in ([group] if len(group) > _MOST_INSTANCES else [[each] for each in group])
    ]


def _node(node_id: str, group: list[Resource], action: Action | None, stack: str) -> Node:
    first = group[0]
    label = first.address if len(group) == 1 else f"{first.kind}.{split_index(first.key)[0]} ({len(group):,})"
    details = _details(group)
    if is_foreign := first.stack not in (stack, AUTOMATIC):
        details.append(first.describe(stack).removeprefix(f"{first.address} "))
    return Node(node_id, first.kind, label, details, action, is_foreign)


def _details(group: list[Resource]) -> list[str]:
    if (drawing := KINDS[group[0].kind].drawing) and drawing.details:
        return drawing.details(group[0].values)
    present = Presenter((), {})
    addresses = [text for each in group for text in present(each).get("addresses", ())]
    if len(addresses) <= _MOST_INSTANCES:
        return addresses
    return [f"{min(addresses, key=ip_order)} … {max(addresses, key=ip_order)}"]


def _between_nodes(wires: set[_Wire], position: dict[str, int]) -> set[tuple[int, int]]:
    return {(position[upper], position[lower]) for upper, lower in wires if {upper, lower} <= position.keys()}


def _edges(old: set[tuple[int, int]], new: set[tuple[int, int]]) -> list[Edge]:
    return [
        Edge(f"n{ends[0]}", f"n{ends[1]}", "create" if ends not in old else None if ends in new else "delete")
        for ends in sorted(old | new)
    ]
