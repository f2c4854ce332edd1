"""Carrying out a plan's steps."""

from collections import defaultdict
from collections.abc import Sequence
from threading import Lock

from topoplan.planner.model.desired import Desired
from topoplan.planner.model.kinds import RANK
from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.providers.openstack import topology
from topoplan.providers.openstack.inventory import project_of
from topoplan.providers.openstack.neutron import COLLECTIONS
from topoplan.providers.openstack.nova import is_busy
from topoplan.providers.openstack.refresh import Refresh
from topoplan.providers.openstack.server_writing import ServerWriter
from topoplan.providers.openstack.writing import Writer

# While this attribute is None, Neutron picks from the same stock that the plan's values come from.
_CHOSEN = {"network": "network_type", "subnet": "cidr"}


def subject(step: Step) -> Resource:
    resource = step.after or step.before
    assert resource
    return resource


def _is_bulk(step: Step) -> bool:
    resource = subject(step)
    collection = COLLECTIONS.get(resource.kind)
    return (
        step.op == "create" and resource.stack != AUTOMATIC and collection is not None and collection.bulk > 1
    )


def batches(wave: Sequence[Step]) -> list[Sequence[Step]]:
    """Creates go in bulk where Neutron allows it. One resource's steps stay together, and in order."""
    by_resource: dict[str, list[Step]] = defaultdict(list)
    bulk: list[Step] = []
    for step in wave:
        (bulk if _is_bulk(step) else by_resource[subject(step).id]).append(step)
    if not bulk:
        return list(by_resource.values())
    kind = subject(bulk[0]).kind
    size = COLLECTIONS[kind].bulk
    left_open = [step for step in bulk if kind in _CHOSEN and subject(step).values[_CHOSEN[kind]] is None]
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

    def tidy(self) -> None:
        matching = self._refresh.matching
        for kind, thing in sorted(matching.leftovers, key=lambda found: -RANK[found[0]]):
            if kind == "server":
                self._servers.delete(thing, None)
            else:
                self._writer.delete(kind, thing)
        for record in (record for record in matching.pending if record.kind == "server"):
            server = self._inventory.of("server", record.id)
            if server and (is_busy(server) or server["status"] == "VERIFY_RESIZE") and not _is_dying(server):
                self._servers.finish(server["id"])
                self._inventory.add_all("port", self._cloud.neutron.all("port", device_id=server["id"]))

    def carry_out(self, steps: Sequence[Step]) -> list[Resource | None]:
        if _is_bulk(steps[0]):
            self._writer.create([subject(step) for step in steps])
            return [self._read_back(step) for step in steps]
        results = []
        for step in steps:
            if subject(step).stack == AUTOMATIC:
                self._topology_step(step)
            elif subject(step).kind == "server":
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
        resource = subject(step)
        if step.op == "create":
            self._writer.create([resource])
        elif step.after:
            self._writer.settle(resource)
        elif thing := self._inventory.of(resource.kind, resource.id):
            (self._writer.unmark if step.op == "forget" else self._writer.delete)(resource.kind, thing)

    def _server_step(self, step: Step) -> None:
        resource = subject(step)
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
        resource = subject(step)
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
            self._writer.settle(resource)

    def _lacks_links(self, wanted: Resource) -> bool:
        if wanted.kind != "router":
            return False
        seen = self._refresh.read(self._writer.thing(wanted), wanted).values
        return not seen["external_network"] or not set(wanted.values["subnets"]) <= set(seen["subnets"])


def _is_dying(server: dict[str, object]) -> bool:
    return server.get("OS-EXT-STS:task_state") == "deleting"
