"""Carrying out a plan's steps."""

from collections import defaultdict
from collections.abc import Sequence
from threading import Lock

from topoplan.planner.model.desired import Desired
from topoplan.planner.model.plan import Plan, Step
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.providers.openstack import topology
from topoplan.providers.openstack.inventory import project_of
from topoplan.providers.openstack.server_writing import ServerWriter
from topoplan.providers.openstack.services.neutron import COLLECTIONS
from topoplan.providers.openstack.survey.refresh import Refresh
from topoplan.providers.openstack.writing import Writer

# While this attribute is None, Neutron picks from the same stock that the plan's values come from.
_CHOSEN = {"network": "network_type", "subnet": "cidr"}


def makes_objects(step: Step) -> bool:
    """Attaching a server or a router may make a port for it."""
    resource = step.subject
    makes_port = step.op == "attach" and resource.kind in ("server", "router")
    return resource.stack != AUTOMATIC and (step.op == "create" or makes_port)


def _is_bulk(step: Step) -> bool:
    resource = step.subject
    collection = COLLECTIONS.get(resource.kind)
    return (
        step.op == "create" and resource.stack != AUTOMATIC and collection is not None and collection.bulk > 1
    )


def batches(wave: Sequence[Step]) -> list[Sequence[Step]]:
    """Creates go in bulk where Neutron allows it. One resource's steps stay together, and in order."""
    by_resource: dict[str, list[Step]] = defaultdict(list)
    bulk: list[Step] = []
    for step in wave:
        (bulk if _is_bulk(step) else by_resource[step.subject.id]).append(step)
    if not bulk:
        return list(by_resource.values())
    kind = bulk[0].subject.kind
    size = COLLECTIONS[kind].bulk
    left_open = [step for step in bulk if kind in _CHOSEN and step.subject.values[_CHOSEN[kind]] is None]
    if 0 < len(left_open) < len(bulk):  # one call keeps its order, so that the planned values come first
        bulk, size = [step for step in bulk if step not in left_open] + left_open, len(bulk)
    return [*(bulk[start : start + size] for start in range(0, len(bulk), size)), *by_resource.values()]


class Builder:
    """Carries out steps on the cloud as a refresh saw it."""

    def __init__(self, desired: Desired, refresh: Refresh) -> None:
        self._refresh = refresh
        self._cloud = refresh.reader.cloud
        self._inventory = refresh.inventory
        self._writer = Writer(desired, refresh)
        self._servers = ServerWriter(refresh, self._writer)
        self._topologies = Lock()

    def end_resizes(self, plan: Plan) -> None:
        """Those that an interrupted apply asked for. Until they end, Nova allows little else."""
        under_way = self._refresh.under_way
        for updated in (change.new for change in plan.changes if change.new and change.action == "update"):
            server = under_way.own_resizes.get(updated.id)
            if server and server["status"] == "VERIFY_RESIZE":
                action = "revertResize" if under_way.is_undone(updated) else "confirmResize"
                self._servers.finish(server["id"], action)

    def carry_out(self, steps: Sequence[Step]) -> list[Resource | None]:
        if _is_bulk(steps[0]):
            self._writer.create([step.subject for step in steps])
            return [self._read_back(step) for step in steps]
        results = []
        for step in steps:
            if step.subject.stack == AUTOMATIC:
                self._topology_step(step)
            elif step.subject.kind == "server":
                self._server_step(step)
            else:
                self._neutron_step(step)
            results.append(self._read_back(step))
        return results

    def _read_back(self, step: Step) -> Resource | None:
        if not (after := step.after):
            return None
        if not (thing := self._inventory.of(after.kind, after.id)):
            return after  # it went early, with the rest of its topology
        # A replacement still has the notes of the object that it replaces.
        return self._refresh.read(
            thing,
            Resource(after.id, after.stack, after.kind, after.key, after.values)
            if step.op == "create"
            else after,
        )

    def _neutron_step(self, step: Step) -> None:
        resource = step.subject
        if step.op == "create":
            self._writer.create([resource])
        elif step.after:
            self._writer.settle(resource, step.before)
        elif thing := self._inventory.of(resource.kind, resource.id):
            if step.op == "forget":
                self._writer.unmark(resource.kind, thing)
            elif resource.is_leftover:
                self._writer.delete_leftover(resource.kind, thing)
            else:
                self._writer.delete(resource.kind, thing)

    def _server_step(self, step: Step) -> None:
        resource = step.subject
        if step.op == "create":
            self._servers.create(resource)
        elif step.before and step.after:
            self._servers.settle(resource, resize=step.before.values["flavor"] != step.after.values["flavor"])
        elif server := self._inventory.of("server", resource.id):
            if step.op == "forget":
                self._servers.unmark(server)
            else:
                self._servers.delete(server, resource)

    def _topology_step(self, step: Step) -> None:
        """The first step up builds a whole topology, and the first step down removes it."""
        resource = step.subject
        stem, _, project = resource.key.removesuffix("]").partition("[")
        with self._topologies:
            if step.op in ("detach", "delete"):
                if network := self._inventory.of("network", f"{AUTOMATIC}/network.auto[{project}]"):
                    topology.remove(self._cloud, self._inventory, network, project_of(network))
                return
            if step.op == "create" and not self._inventory.of(resource.kind, resource.id):
                project_id = self._cloud.project_id(resource.values["project"])
                for (kind, stem), part in topology.build(self._cloud, self._inventory, project_id).items():
                    self._inventory.identify(part["id"], f"{AUTOMATIC}/{kind}.{stem}[{project}]")
        if not self._inventory.of(resource.kind, resource.id):
            self._writer.create([resource])  # Neutron never rebuilds a part that somebody has deleted
        elif step.op != "create" and self._lacks_links(resource):
            self._writer.settle(resource, step.before)

    def _lacks_links(self, wanted: Resource) -> bool:
        if wanted.kind != "router":
            return False
        seen = self._refresh.read(self._writer.thing(wanted), wanted).values
        return not seen["external_network"] or not set(wanted.values["subnets"]) <= set(seen["subnets"])
