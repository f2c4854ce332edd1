"""Which cloud object is which resource: by the id in the ledger, else by its mark, else nobody's."""

from collections.abc import Callable

from topoplan.planner.model.desired import Desired
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import AUTOMATIC, UNMANAGED, Resource
from topoplan.planner.model.world import World
from topoplan.providers.openstack import topology
from topoplan.providers.openstack.cloud import Cloud
from topoplan.providers.openstack.inventory import AGENTS, Inventory, project_of
from topoplan.providers.openstack.marks import Mark
from topoplan.providers.openstack.service import Json

Found = tuple[str, Json]  # a kind, and an object of it


class Matching:
    """Sorts every object of the inventory, and gives those that are resources their ids."""

    def __init__(self, desired: Desired, world: World, cloud: Cloud, inventory: Inventory) -> None:
        self._world, self._cloud, self._inventory = world, cloud, inventory
        self._named = {each.lifecycle.adopt or each.lifecycle.id for each in desired.declarations}
        self._stack = world.stack.name
        self.pending = world.pending.get(self._stack, [])
        self.records: dict[str, Resource] = {}  # by id: what is known of each object that was found
        self.topologies: list[tuple[str, Found]] = []  # parts that the ledger lacks, with their keys
        self.unmanaged: list[Found] = []
        # Ours by their mark, but the remains of a lost reply, or of a server that is gone.
        self.leftovers: list[Found] = []
        self._accounted: set[str] = set()  # objects that are sorted, but have no id of their own

        self._match_ledger()
        self._match_pending()
        self._match_own_ports()
        self._match_topologies()
        self._match_rest()

    def mark(self, resource: Resource) -> Mark:
        return Mark.of(self._cloud.login.project_id, self._stack, resource.address)

    def _is_sorted(self, thing: Json) -> bool:
        return thing["id"] in self._inventory.ids or thing["id"] in self._accounted

    def _unsorted(self, things: list[Json]) -> list[Json]:
        return [thing for thing in things if not self._is_sorted(thing)]

    def _take(self, thing: Json, record: Resource) -> None:
        self._inventory.identify(thing["id"], record.id)
        self.records[record.id] = record

    def _leave(self, kind: str, things: list[Json]) -> None:
        self.leftovers += [(kind, thing) for thing in things]
        self._accounted.update(thing["id"] for thing in things)

    def _match_ledger(self) -> None:
        for record in self._world.resources.values():
            if record.cloud and (thing := self._inventory.objects[record.kind].get(record.cloud["id"])):
                self._take(thing, record)

    def _match_pending(self) -> None:
        """Later records are those of later attempts, so they choose first."""
        for record in reversed(self.pending):
            found = self._unsorted(self._inventory.marked(record.kind, self.mark(record).digits))
            if found and record.id not in self.records:
                self._take(
                    found.pop(0), Resource(record.id, record.stack, record.kind, record.key, record.values)
                )
            self._leave(record.kind, found)

    def _match_own_ports(self) -> None:
        for server in (r for r in (*self._world.resources.values(), *self.pending) if r.kind == "server"):
            noted = set((server.cloud or {}).get("ports", ()))
            if server.stack != self._stack:
                self._accounted |= noted
                continue
            thing = self._inventory.of("server", server.id) or {}
            attached = self._inventory.ports_of(thing["id"]) if thing else []
            self._accounted |= noted.intersection(port["id"] for port in attached)
            for port in self._unsorted(self._inventory.marked("port", self.mark(server).digits)):
                if port in attached or (not port["device_id"] and thing.get("status") in ("BUILD", "ERROR")):
                    self._accounted.add(port["id"])
                elif port["device_id"] not in self._inventory.objects["server"]:
                    self._leave("port", [port])

    def _match_topologies(self) -> None:
        for network in topology.networks(self._inventory):
            project = self._cloud.projects.name(project_of(network))
            first = f"{AUTOMATIC}/network.auto[{project}]"
            if self._inventory.uuids.get(first, network["id"]) != network["id"] or (
                self._inventory.ids.get(network["id"], first) != first
            ):
                continue
            for (kind, stem), thing in topology.parts(self._inventory, network).items():
                key = f"{stem}[{project}]"
                resource_id = f"{AUTOMATIC}/{kind}.{key}"
                if not self._is_sorted(thing) and resource_id not in self._inventory.uuids:
                    self._inventory.identify(thing["id"], resource_id)
                    self.topologies.append((key, (kind, thing)))

    def _match_rest(self) -> None:
        forgotten = self._forgotten()
        parts: dict[str, Callable[[Json], bool]] = {
            "segment_range": lambda thing: thing["default"],
            "security_group": lambda thing: thing["name"] == "default",
            "port": self._is_part_of_another,
        }
        for kind in KINDS:
            for thing in self._unsorted(list(self._inventory.objects[kind].values())):
                if not (kind in parts and parts[kind](thing)) and self._has_network(thing):
                    uuid = thing["id"]
                    self._inventory.identify(uuid, forgotten.get(uuid) or f"{UNMANAGED}/{kind}.{uuid}")
                    self.unmanaged.append((kind, thing))

    def _forgotten(self) -> dict[str, str]:
        """The ids by which resources still refer to what the ledger no longer holds."""
        return {
            uuid: resource_id
            for record in self._world.resources.values()
            for resource_id, uuid in (record.cloud or {}).get("refers", {}).items()
            if resource_id not in self._world.resources and resource_id not in self._inventory.uuids
        }

    def _has_network(self, thing: Json) -> bool:
        """It may lack one if it was made between two of the list calls."""
        network = thing.get("network_id") or thing.get("floating_network_id")
        return not network or network in self._inventory.ids

    def _is_part_of_another(self, port: Json) -> bool:
        objects, device = self._inventory.objects, port["device_id"]
        if port["device_owner"] in AGENTS or device in objects["router"] or device in objects["floating_ip"]:
            return True
        unmanaged_server = device in objects["server"] and device not in self._inventory.ids
        return unmanaged_server and not self._is_declared(port)

    def _is_declared(self, port: Json) -> bool:
        """The ports that Nova and topoplan make for a server have no name."""
        return bool(port["name"]) or port["id"] in self._named
