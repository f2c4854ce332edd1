"""The survey: what the cloud has now, in the form of the ledger's records."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.ip import ip_order
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.pending import marks_of
from topoplan.planner.model.resources import AUTOMATIC, SITE, Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import Capabilities, Leftover, Survey, World
from topoplan.providers.openstack import topology
from topoplan.providers.openstack.inventory import AGENTS, Inventory, describe, is_auto_address, project_of
from topoplan.providers.openstack.marks import Marker
from topoplan.providers.openstack.reading import Reader
from topoplan.providers.openstack.server_reading import ServerReader
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.http import Json, patiently
from topoplan.providers.openstack.services.nova import cell_down, fault_of, is_being_deleted
from topoplan.providers.openstack.survey.lookups import Lookups
from topoplan.providers.openstack.survey.matching import Matching
from topoplan.providers.openstack.survey.strays import Strays
from topoplan.providers.openstack.under_way import UnderWay

# Where no DHCP port can be seen. Three agents for each network is the most that is common.
DHCP_ADDRESSES = 3
_TOPOLOGY_PATIENCE = 30


class Refresh:
    """One look at the cloud. It writes nothing."""

    def __init__(
        self, desired: Desired, world: World, cloud: Cloud, marker: Marker, with_servers: bool = False
    ) -> None:
        self._desired, self._world, self._cloud, self.marker = desired, world, cloud, marker
        self._stack = world.stack.name
        self._adopters = {d.lifecycle.adopt: d for d in desired.declarations if d.lifecycle.adopt}
        # Servers come first, so that no port is seen in an older state than its server.
        listing = cloud.nova.servers() if with_servers or self._has_servers() else None
        self.inventory = self._take_inventory()
        if listing is None and self._has_ports_on_servers():
            listing = cloud.nova.servers()
        self.stubs = listing[1] if listing else []  # of the servers in cells that are down
        if listing:
            self.inventory.add_all("server", listing[0])
        self._lookups = Lookups(cloud, self.inventory)
        self._lookups.complete(world, self.is_marked)
        self.matching = Matching(desired, world, cloud, self.inventory, marker)
        self._rule_out_hidden_servers()
        self.reader = Reader(cloud, self.inventory)
        self.reader.lent = self._lent_interfaces()
        self.servers = ServerReader(self.reader)
        self.under_way = UnderWay(world, self.inventory, self.servers)
        unadopted = [each for each in self.matching.unmanaged if each[1]["id"] not in self._adopters]
        spared = {each.thing["id"] for each, _ in self.matching.leftovers_in_use}
        self.strays = Strays(
            self._stack,
            marker,
            [each for each in unadopted if each[1]["id"] not in spared],
            any(record.stack == self._stack for record in self.matching.records.values()),
        )

    def _rule_out_hidden_servers(self) -> None:
        """A stub has no mark, so it may be the server that an interrupted apply asked for."""
        asked_for = (each for each in self.matching.pending if each.kind == "server" and marks_of(each) != [])
        if any(each.id not in self.matching.records for each in asked_for):
            recorded = {record.cloud["id"] for record in self._world.resources.values() if record.cloud}
            for stub in self.stubs:
                if stub["id"] not in recorded:
                    raise cell_down(stub["id"])

    def _take_inventory(self) -> Inventory:
        """An interrupted apply may have left Neutron building a topology, which is down until it is whole."""
        building = any(record.stack == AUTOMATIC for record in self._world.pending.get(self._stack, ()))
        for _ in patiently(_TOPOLOGY_PATIENCE):
            inventory = Inventory.take(self._cloud)
            if not building or all(network["admin_state_up"] for network in topology.networks(inventory)):
                break
        return inventory

    def _has_servers(self) -> bool:
        """A stack of networks alone needs no Nova. Servers' ports then count as ports like any other."""
        records = (*self._world.resources.values(), *self._world.pending.get(self._stack, ()))
        own = (each for each in records if each.stack == self._stack)
        return any(each.kind == "server" for each in (*own, *self._desired.declarations))

    def _has_ports_on_servers(self) -> bool:
        attached = (port for port in self.inventory.objects["port"].values() if port["device_id"])
        return any(self.is_marked(port) for port in attached if port["device_owner"].startswith("compute:"))

    def is_server_or_gone(self, device: str) -> bool:
        """The engine sees which ports the servers use, but not those of other devices."""
        return device in self.inventory.objects["server"] or device in self._lookups.gone

    def is_marked(self, thing: Json) -> bool:
        return self.marker.on(thing) is not None

    def _lent_interfaces(self) -> set[tuple[str, str]]:
        uuids, records = self.inventory.uuids, self._world.resources.values()
        subnets = [r for r in (*records, *self.matching.pending) if r.kind == "subnet"]
        lent = {(subnet.values["router"], subnet.id) for subnet in subnets}
        lent -= {(r.id, subnet) for r in records if r.kind == "router" for subnet in r.values["subnets"]}
        found = {
            (uuids[router], uuids[subnet]) for router, subnet in lent if {router, subnet} <= uuids.keys()
        }
        # A subnet that is adopted with a `router` brings its interface, unless the router comes too.
        adopted = [uuid for uuid, d in self._adopters.items() if d.kind == "subnet" and d.spec.get("router")]
        own = {uuids.get(r.id) for r in records if r.stack == self._stack} | self._adopters.keys()
        foreign = self.inventory.objects["router"].keys() - own
        return found | {(router, subnet) for router in foreign for subnet in adopted}

    def read(self, thing: Json, known: Resource) -> Resource:
        return (self.servers if known.kind == "server" else self.reader).resource(thing, known)

    def survey(self) -> Survey:
        login, dhcp = self._cloud.login, self._dhcp_addresses()
        survey = Survey(
            binding=login.binding(),
            capabilities=Capabilities(True, login.admin, login.project_name, self._dhcp_count(dhcp)),
            default_ranges=self._default_ranges(),
            dhcp=dhcp,
        )
        self._observe_records(survey)
        for key, (kind, thing) in self.matching.topologies:
            found = self._unrecorded(kind, thing, dhcp)
            survey.observed[found.id] = Resource(found.id, AUTOMATIC, kind, key, found.values, found.cloud)
        survey.unmanaged = [self._unrecorded(kind, thing, dhcp) for kind, thing in self.matching.unmanaged]
        survey.unmanaged.sort(key=lambda resource: resource.id)
        self._observe_leftovers(survey)
        survey.synonyms = dict(self._synonyms())
        survey.in_progress = set(self.under_way.own_resizes)
        survey.diagnostics += self.strays.refusal()
        return survey

    def _observe_leftovers(self, survey: Survey) -> None:
        for found in self.matching.leftovers:
            resource = replace(
                self._unrecorded(found.kind, found.thing, {}), stack=self._stack, key=found.key
            )
            survey.leftovers[resource.id] = Leftover(resource, found.made_for, found.reason)
        for found, user in self.matching.leftovers_in_use:
            message = (
                f"{describe(found.kind, found.thing)} is not deleted, since {user} uses it; {found.reason}"
            )
            hint = "take that off it, and the next apply deletes it; until then it keeps its addresses"
            survey.diagnostics.append(warning("leftover-in-use", message, hint))

    def _synonyms(self) -> Iterator[tuple[str, dict[str, set[str]]]]:
        images = {each.address: each.spec.get("image") for each in self._desired.declarations}
        for record in self.matching.records.values():
            if record.stack == self._stack and (thing := self.inventory.of(record.kind, record.id)):
                found = {}
                if record.values["project"] and (project := project_of(thing)):
                    found["project"] = {project, self._cloud.projects.name(project)}
                if record.kind == "server":
                    found |= self.servers.synonyms(thing, record, images.get(record.address))
                yield record.id, found

    def _observe_records(self, survey: Survey) -> None:
        unseen = []
        for record in (self._world.resources | self.matching.records).values():
            own = record.stack == self._stack
            if KINDS[record.kind].numerous and not own:
                continue
            if thing := self.inventory.of(record.kind, record.id):
                survey.observed[record.id] = self.under_way.as_unconfirmed(self.read(thing, record))
                if record.kind == "server" and (reason := _ruin(thing)):
                    survey.broken[record.id] = reason
                elif record.kind == "server" and thing["status"] == "BUILD":
                    message = f"Nova is still building it, since {thing['created']}"
                    hint = f"if it is stuck, rebuild it with `--replace {record.address}`"
                    survey.diagnostics.append(warning("server-state", message, hint, address=record.address))
            elif record.cloud and self._is_gone(record, record.cloud["id"]):
                survey.observed[record.id] = None
            elif record.cloud and own:
                unseen.append(record.address)
        if unseen:
            message = f"this login cannot see {listed(sorted(unseen))}, which may or may not still exist"
            hint = "use a login with the roles that the stack was applied with"
            survey.diagnostics.append(error("cloud-hidden", message, hint))

    def _is_gone(self, record: Resource, uuid: str) -> bool:
        """Neutron also answers 404 for other projects' objects, so the login must be one that would see it.

        Nobody asks for what belongs to another stack and is not used here; its values stay reserved anyway.
        """
        login, stack = self._cloud.login, self._world.stack
        if uuid not in self._lookups.gone and (
            record.stack in (stack.name, AUTOMATIC) or record.id in stack.aliases
        ):
            return False
        project = record.values["project"]
        mine = project in (login.project_name, login.project_id)
        # A member's stack can hold nothing but its own project's, whatever that was called then.
        renamed = record.stack == stack.name and (stack.memory or {}).get("admin") is False
        return record.kind in self.inventory.listed and (login.admin or mine or renamed)

    def _unrecorded(self, kind: str, thing: Json, dhcp: dict[str, list[str]]) -> Resource:
        if kind == "server":
            return self.servers.unmanaged(thing, self._adopters.get(thing["id"]))
        resource = self.reader.unmanaged(kind, thing)
        if kind == "subnet":
            return resource.with_values(resource.values | {"dhcp_addresses": dhcp.get(resource.id, [])})
        return resource

    def _dhcp_addresses(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for port in self.inventory.objects["port"].values():
            if port["device_owner"] in AGENTS and port["id"] not in self.inventory.ids:
                for each in self.reader.fixed_ips(port["fixed_ips"]):
                    subnet = self.inventory.of("subnet", each["subnet"])
                    if subnet and not is_auto_address(subnet):
                        found[each["subnet"]].append(each["ip_address"])
        return {subnet: sorted(addresses, key=ip_order) for subnet, addresses in sorted(found.items())}

    def _dhcp_count(self, dhcp: dict[str, list[str]]) -> int:
        served = [uuid for uuid in dhcp if (self.inventory.of("subnet", uuid) or {})["enable_dhcp"]]
        return max((len(dhcp[subnet]) for subnet in served), default=DHCP_ADDRESSES)

    def _default_ranges(self) -> list[Resource] | None:
        if "segment_range" not in self.inventory.listed:
            return None
        ranges = []
        for thing in self.inventory.objects["segment_range"].values():
            if thing["default"]:
                values = self.reader.values("segment_range", thing, None)
                parts = (values["network_type"], values["physical_network"], values["minimum"])
                key = f"default[{':'.join(str(part) for part in parts if part)}]"
                values["name"] = key
                ranges.append(Resource(f"{SITE}/segment_range.{key}", SITE, "segment_range", key, values))
        return sorted(ranges, key=lambda resource: resource.id)


def _ruin(server: Json) -> str | None:
    if server["status"] == "ERROR":
        return f"it is in ERROR: {fault_of(server)}"
    return "it is being deleted" if is_being_deleted(server) else None
