"""Servers, whose state is spread over Nova and Neutron."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, cast

from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.kinds.server import SERVER, Server
from topoplan.planner.model.pending import marks_of
from topoplan.planner.model.plan import Change, Plan, Step
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import Survey
from topoplan.providers.openstack.kinds.server.blockers import of_server
from topoplan.providers.openstack.kinds.server.reading import ServerReader
from topoplan.providers.openstack.kinds.server.settings import ServerSettings
from topoplan.providers.openstack.kinds.server.under_way import UnderWay
from topoplan.providers.openstack.kinds.server.writing import ServerWriter
from topoplan.providers.openstack.mapper import Mapper
from topoplan.providers.openstack.plan_context import PlanContext
from topoplan.providers.openstack.quotas import PORTS, Quota
from topoplan.providers.openstack.services.cloud import Names
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.services.nova import cell_down, fault_of, is_being_deleted
from topoplan.providers.openstack.view import CloudView

_INSTANCES = Quota("compute", "instances", "maxTotalInstances", "totalInstancesUsed")
_CORES = Quota("compute", "cores", "maxTotalCores", "totalCoresUsed")
_RAM = Quota("compute", "ram", "maxTotalRAMSize", "totalRAMUsed")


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

    def list_all(self) -> list[Json]:
        servers, self.stubs = self.cloud.nova.servers()
        return servers

    def find(self, uuid: str) -> Json | None:
        return self.cloud.nova.server(uuid)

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
        return self._reader.known(thing, known, self.values(thing, known.values))

    def read_unmanaged(self, thing: Json) -> Resource[Server]:
        adopter = self.view.adopters.get(thing["id"])
        written = cast(Server, adopter.spec if adopter else {})
        return self._reader.unmanaged(thing, written, self.values(thing, None))

    def observe(self, survey: Survey, thing: Json, record: Resource[Server]) -> None:
        survey.observed[record.id] = self.under_way.as_unconfirmed(self.read(thing, record))
        if thing["status"] == "ERROR":
            survey.broken[record.id] = f"it is in ERROR: {fault_of(thing)}"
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
            "availability_zone": lambda text: _named("availability zone", cloud.nova.zones)[text],
            "project": cloud.enter_nova,
        }

    def blockers(self, context: PlanContext, step: Step[Server], thing: Json | None) -> Iterator[Diagnostic]:
        return of_server(context, self.under_way, step, thing)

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

    def end_resizes(self, plan: Plan) -> None:
        """Those that an interrupted apply asked for. Until they end, Nova allows little else."""
        for updated in (change.new for change in plan.changes if change.new and change.action == "update"):
            server = self.under_way.own_resizes.get(updated.id)
            if server and server["status"] == "VERIFY_RESIZE":
                action = "revertResize" if self.under_way.is_undone(updated) else "confirmResize"
                self._writer.finish(server["id"], action)

    def create(self, resources: Sequence[Resource[Server]]) -> None:
        for wanted in resources:
            self._writer.create(wanted, {}, [stub["id"] for stub in self.stubs])

    def settle(self, wanted: Resource[Server], before: Resource[Server]) -> None:
        self._writer.settle(wanted, resize=before.values["flavor"] != wanted.values["flavor"])

    def delete(self, thing: Json, known: Resource[Server]) -> None:
        self._writer.delete(thing, known)

    def unmark(self, thing: Json) -> None:
        self._writer.unmark(thing)


def _named(noun: str, names: list[str]) -> Names:
    return Names(noun, [{"id": name, "name": name} for name in names])
