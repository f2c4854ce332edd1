"""Servers, whose state is spread over Nova and Neutron."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, cast

from topoplan.planner.model.address import split_index
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, warning
from topoplan.planner.model.kinds.server import SERVER, Server, zone_and_host
from topoplan.planner.model.pending import marks_of
from topoplan.planner.model.plan import Change, Plan, Step
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import Survey
from topoplan.providers.openstack.kinds.server.blockers import of_server
from topoplan.providers.openstack.kinds.server.reading import ServerReader
from topoplan.providers.openstack.kinds.server.settings import ServerSettings
from topoplan.providers.openstack.kinds.server.under_way import UnderWay
from topoplan.providers.openstack.kinds.server.writing import ServerWriter
from topoplan.providers.openstack.kinds.server_group import ServerGroups
from topoplan.providers.openstack.mapper import Mapper
from topoplan.providers.openstack.plan_context import PlanContext
from topoplan.providers.openstack.quotas import PORTS, Quota
from topoplan.providers.openstack.services.cloud import Names
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.services.nova import cell_down, fault_of, is_being_deleted, is_soft_deleted
from topoplan.providers.openstack.view import CloudView

_INSTANCES = Quota("compute", "instances", "maxTotalInstances", "totalInstancesUsed")
_CORES = Quota("compute", "cores", "maxTotalCores", "totalCoresUsed")
_RAM = Quota("compute", "ram", "maxTotalRAMSize", "totalRAMUsed")
_MOST_LISTS = 3


class Servers(Mapper[Server]):
    kind = SERVER
    extensions: ClassVar = {"security_groups": "security-group"}
    attaching_makes_ports = True

    def __init__(self, view: CloudView) -> None:
        super().__init__(view)
        self.stubs: list[Json] = []  # of the servers in cells that are down
        self._reader = ServerReader(view)
        self._settings = ServerSettings(view, self._reader)

    @cached_property
    def _writer(self) -> ServerWriter:
        return ServerWriter(self.view, self._reader)

    @property
    def _groups(self) -> ServerGroups:
        return self.view.mapper(ServerGroups)

    def list_all(self, **filters: Any) -> list[Json]:
        lists = [self.cloud.nova.servers(**each | filters) for each in self._filters()]
        self.stubs = [stub for _, stubs in lists for stub in stubs]
        return [server for servers, _ in lists for server in servers]

    def _filters(self) -> list[dict[str, str]]:
        """Nova takes one project or one pattern at a time, and shows a down cell only in a plain list."""
        reach = self.view.reach
        if reach.is_whole:
            return [{}]
        filters = [{"project_id": each} for each in sorted(reach.projects)]
        filters += [{"name": re.sub("[^A-Za-z0-9]", ".*", each)} for each in sorted(reach.names[SERVER.name])]
        may_miss_stub = len(reach.projects) > 1 and SERVER.among(self.view.pending)
        return [{}] if len(filters) > _MOST_LISTS or may_miss_stub else filters

    def find(self, uuid: str) -> Json | None:
        """One that is soft-deleted counts for as long as it keeps a port."""
        server = self.cloud.nova.server(uuid)
        return (
            None if server and is_soft_deleted(server) and not self.view.inventory.ports_of(uuid) else server
        )

    def prepare(self, records: Mapping[str, Resource]) -> None:
        self.under_way = UnderWay(self.view.world, self.view.inventory, self._reader)
        # A stub has no mark, so it may be the server that an interrupted apply asked for.
        asked_for = (each for each in SERVER.among(self.view.pending) if marks_of(each) != [])
        if any(each.id not in records for each in asked_for):
            recorded = {record.cloud["id"] for record in self.view.world.resources.values() if record.cloud}
            for stub in self.stubs:
                if stub["id"] not in recorded:
                    raise cell_down(stub["id"])

    def values(self, thing: Json, known: Server | None) -> Server:
        """Only what Nova alone tells. The reader adds the rest."""
        return self.common(thing, known)

    def read(self, thing: Json, known: Resource[Server]) -> Resource[Server]:
        values = self.values(thing, known.values)
        # A group that the files never named is not managed. As drift, it would replace the server.
        if known.values["server_group"] or "server_group" in self.view.written(known):
            values["server_group"] = self._group_of(thing)
        return self._reader.known(thing, known, values)

    def read_unmanaged(self, thing: Json) -> Resource[Server]:
        adopter = self.view.adopters.get(thing["id"])
        written = cast(Server, adopter.spec if adopter else {})
        values = self.values(thing, None)
        if ServerGroups.kind.name in self.view.inventory.listed and (
            not adopter or "server_group" in written
        ):
            values["server_group"] = self._group_of(thing)
        return self._reader.unmanaged(thing, written, values)

    def _group_of(self, server: Json) -> str | None:
        group = self._groups.of_member(server)
        return self.view.id_of(group["id"]) if group else None

    def observe(self, survey: Survey, thing: Json, record: Resource[Server]) -> None:
        survey.observed[record.id] = self.under_way.as_unconfirmed(self.read(thing, record))
        if thing["status"] == "ERROR":
            survey.broken[record.id] = f"it is in ERROR: {fault_of(thing)}"
        elif is_soft_deleted(thing):
            survey.broken[record.id] = (
                f"it was deleted, and `openstack server restore {thing['id']}` can still undo that"
            )
        elif is_being_deleted(thing):
            survey.broken[record.id] = "it is being deleted"
        elif thing["status"] == "BUILD":
            message = f"Nova is still building it, since {thing['created']}"
            hint = f"if it is stuck, rebuild it with `--replace {record.address}`"
            survey.diagnostics.append(warning("server-state", message, hint, address=record.address))

    def synonyms(self, thing: Json, record: Resource[Server]) -> dict[str, set[str]]:
        image = self.view.written(record).get("image")
        return super().synonyms(thing, record) | self._reader.synonyms(thing, record, image)

    def unmanaged_settings(self, thing: Json, resource: Resource[Server]) -> Iterator[str]:
        if not resource.values["server_group"] and (group := self._groups.of_member(thing)):
            yield f"its place in the server group {group['name']}"
        yield from self._settings.of(thing, resource)

    def look_ups(self, values: Server, is_built: bool) -> Mapping[str, Callable[[str], object]]:
        cloud = self.cloud
        # The apply itself needs the flavors and the images, so a login that may not list them can't go on.
        flavors = cloud.flavors
        if not is_built:  # an image or a key pair that is retired later changes nothing
            return {"flavor": flavors.__getitem__}
        cloud.find_image(values["image"])
        return {
            "flavor": flavors.__getitem__,
            "image": cloud.image_id,
            "key_name": lambda text: _named("key pair", cloud.nova.key_pairs)[text],
            "availability_zone": self._find_zone,
            "project": cloud.enter_nova,
        }

    def _find_zone(self, text: str) -> None:
        nova, (zone, host) = self.cloud.nova, zone_and_host(text)
        if ":" in text and not self.cloud.login.admin:
            raise TopoplanError(error("admin-only", "only an admin may name a host", "write the zone alone"))
        if zone:
            _named("availability zone", nova.zones)[zone]
        if host:
            hosts = [each for name, group in nova.hosts.items() if zone in ("", name) for each in group]
            _named(f"compute host in the zone {zone}" if zone else "compute host", hosts)[host]

    def blockers(self, context: PlanContext, step: Step[Server], thing: Json | None) -> Iterator[Diagnostic]:
        return of_server(context, self.under_way, step, thing)

    def review_plan(self, context: PlanContext) -> Iterator[Diagnostic]:
        """Somebody's deleting a group must not cost its servers, unless that is asked for."""
        asked = context.plan.basis.options.replace if context.plan.basis else ()
        for change in context.plan.changes:
            old, new = change.old, change.new
            if not (change.action == "replace" and SERVER.owns(old) and SERVER.owns(new)):
                continue
            record, group = self.view.world.resources.get(old.id), new.values["server_group"]
            was_member = SERVER.owns(record) and group and record.values["server_group"] == group
            if (
                was_member
                and not old.values["server_group"]
                and not {new.address, split_index(new.address)[0]} & {*asked}
            ):
                message = "its server group was deleted outside topoplan, and only a new server can join one"
                hint = f"add `--replace {new.address}`, or keep it with `ignore_changes: [server_group]`"
                yield error("group-lost", message, hint, address=new.address, path=("server_group",))

    def losses(self, context: PlanContext, change: Change, thing: Json) -> list[str]:
        return self._settings.lost(context, change, thing)

    def footprint(self, values: Server) -> Counter[Quota]:
        flavor = self.cloud.flavors.get(values["flavor"]) or {"vcpus": 0, "ram": 0}
        ports = sum(not interface["port"] for interface in values["interfaces"])
        return Counter({_INSTANCES: 1, _CORES: flavor["vcpus"], _RAM: flavor["ram"], PORTS: ports})

    def demand(self, step: Step[Server], growth: Counter[Quota]) -> dict[Quota, int]:
        """A resize that needs more cores or more memory is checked against both."""
        demand = super().demand(step, growth)
        return demand | {_CORES: 0, _RAM: 0} if demand.keys() & {_CORES, _RAM} else demand

    def begin(self, plan: Plan) -> None:
        """Ends the resizes that an interrupted apply asked for. Until then, Nova allows little else."""
        for updated in (change.new for change in plan.changes if change.new and change.action == "update"):
            server = self.under_way.own_resizes.get(updated.id)
            if server and server["status"] == "VERIFY_RESIZE":
                action = "revertResize" if self.under_way.is_undone(updated) else "confirmResize"
                self._writer.finish(server["id"], action)

    def create(self, resources: Sequence[Resource[Server]]) -> None:
        for wanted in resources:
            group = wanted.values["server_group"]
            hints = {"group": self.view.uuid(group)} if group else {}
            self._writer.create(wanted, hints, [stub["id"] for stub in self.stubs])
            if group:
                self._groups.note_member(self.object_of(wanted), group)

    def settle(self, wanted: Resource[Server], before: Resource[Server]) -> None:
        self._writer.settle(wanted, before.values)

    def delete(self, thing: Json, known: Resource[Server]) -> None:
        self._writer.delete(thing, known)

    def unmark(self, thing: Json) -> None:
        self._writer.unmark(thing)


def _named(noun: str, names: list[str]) -> Names:
    return Names(noun, [{"id": name, "name": name} for name in names])
