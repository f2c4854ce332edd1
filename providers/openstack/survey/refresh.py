"""The survey: what the cloud has now, in the form of the ledger's records."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from operator import methodcaller

from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import Capabilities, Leftover, Survey, World
from topoplan.providers.openstack import topology
from topoplan.providers.openstack.kinds import MAPPERS
from topoplan.providers.openstack.kinds.segment_range import SegmentRanges
from topoplan.providers.openstack.kinds.server import Servers
from topoplan.providers.openstack.kinds.subnet import Subnets
from topoplan.providers.openstack.marks import Marker
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.http import Json, patiently
from topoplan.providers.openstack.survey.lookups import Lookups
from topoplan.providers.openstack.survey.matching import Matching
from topoplan.providers.openstack.survey.strays import Strays
from topoplan.providers.openstack.view import CloudView
from topoplan.providers.openstack.wording import describe

# Where no DHCP port can be seen. Three agents for each network is the most that is common.
DHCP_ADDRESSES = 3
_TOPOLOGY_PATIENCE = 30


class Refresh:
    """One look at the cloud. It writes nothing."""

    def __init__(
        self, desired: Desired, world: World, cloud: Cloud, marker: Marker, every_kind: bool = False
    ) -> None:
        self._world, self._cloud, self._stack = world, cloud, world.stack.name
        records = (*world.resources.values(), *world.pending.get(self._stack, ()))
        own = (each for each in records if each.stack == self._stack)
        kinds = set(KINDS) if every_kind else {each.kind for each in (*own, *desired.declarations)}
        # An interrupted apply may have left Neutron building a topology, which is down until it is whole.
        building = any(record.stack == AUTOMATIC for record in world.pending.get(self._stack, ()))
        for _ in patiently(_TOPOLOGY_PATIENCE):
            self.view = view = CloudView(desired, world, cloud, marker, MAPPERS.values())
            self.inventory, self.servers = view.inventory, view.mapper(Servers)
            self._list(kinds)
            if not building or all(
                network["admin_state_up"] for network in topology.networks(self.inventory)
            ):
                break
        Lookups(view).complete()
        self.matching = Matching(view)
        for mapper in view.mappers.values():
            mapper.prepare(self.matching.records)
        explained = view.adopters.keys() | {each.thing["id"] for each, _ in self.matching.leftovers_in_use}
        self.strays = Strays(
            view,
            [(kind, thing) for kind, thing in self.matching.unmanaged if thing["id"] not in explained],
            any(record.stack == self._stack for record in self.matching.records.values()),
        )

    def _list(self, kinds_in_use: set[str]) -> None:
        """A stack of networks alone needs no Nova. Servers' ports then count as ports like any other."""
        inventory, servers = self.inventory, self.servers
        # Servers come first, so that no port is seen in an older state than its server.
        if servers.is_listed(kinds_in_use):
            inventory.add_all("server", servers.list_all())
        others = [
            each
            for each in self.view.mappers.values()
            if each is not servers and each.is_listed(kinds_in_use)
        ]
        with ThreadPoolExecutor(4) as pool:
            for mapper, things in zip(others, pool.map(methodcaller("list_all"), others), strict=True):
                inventory.add_all(mapper.kind.name, things)
        if "server" not in inventory.listed and self._has_ports_on_servers():
            inventory.add_all("server", servers.list_all())

    def _has_ports_on_servers(self) -> bool:
        attached = (port for port in self.inventory.objects["port"].values() if port["device_id"])
        return any(
            self.view.marker.on(port) for port in attached if port["device_owner"].startswith("compute:")
        )

    def survey(self) -> Survey:
        login, dhcp = self._cloud.login, self.view.mapper(Subnets).dhcp
        survey = Survey(
            binding=login.binding(),
            capabilities=Capabilities(True, login.admin, login.project_name, self._dhcp_count(dhcp)),
            default_ranges=self.view.mapper(SegmentRanges).defaults(),
            dhcp=dhcp,
        )
        self._observe_records(survey)
        for key, (kind, thing) in self.matching.topologies:
            found = self._unrecorded(kind, thing)
            survey.observed[found.id] = replace(found, stack=AUTOMATIC, key=key)
        survey.unmanaged = [self._unrecorded(kind, thing) for kind, thing in self.matching.unmanaged]
        survey.unmanaged.sort(key=lambda resource: resource.id)
        self._observe_leftovers(survey)
        survey.synonyms = {
            record.id: self.view.mappers[record.kind].synonyms(found_thing, record)
            for record in self.matching.records.values()
            if record.stack == self._stack and (found_thing := self.inventory.of(record.kind, record.id))
        }
        survey.in_progress = set(self.servers.under_way.own_resizes)
        survey.diagnostics += self.strays.refusal()
        return survey

    def unmanaged_settings(self, resource: Resource) -> list[str]:
        thing = self.inventory.of(resource.kind, resource.id)
        return list(self.view.mappers[resource.kind].unmanaged_settings(thing, resource)) if thing else []

    def _observe_leftovers(self, survey: Survey) -> None:
        for found in self.matching.leftovers:
            resource = replace(self._unrecorded(found.kind, found.thing), stack=self._stack, key=found.key)
            survey.leftovers[resource.id] = Leftover(resource, found.made_for, found.reason)
        for found, user in self.matching.leftovers_in_use:
            message = (
                f"{describe(found.kind, found.thing)} is not deleted, since {user} uses it; {found.reason}"
            )
            hint = "take that off it, and the next apply deletes it; until then it keeps its addresses"
            survey.diagnostics.append(warning("leftover-in-use", message, hint))

    def _observe_records(self, survey: Survey) -> None:
        unseen = []
        for record in (self._world.resources | self.matching.records).values():
            own = record.stack == self._stack
            if KINDS[record.kind].numerous and not own:
                continue
            if thing := self.inventory.of(record.kind, record.id):
                self.view.mappers[record.kind].observe(survey, thing, record)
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
        if uuid not in self.inventory.gone and (
            record.stack in (stack.name, AUTOMATIC) or record.id in stack.aliases
        ):
            return False
        project = record.project
        mine = project in (login.project_name, login.project_id)
        # A member's stack can hold nothing but its own project's, whatever that was called then.
        renamed = record.stack == stack.name and (stack.memory or {}).get("admin") is False
        return record.kind in self.inventory.listed and (login.admin or mine or renamed)

    def _unrecorded(self, kind: str, thing: Json) -> Resource:
        return self.view.mappers[kind].read_unmanaged(thing)

    def _dhcp_count(self, dhcp: dict[str, list[str]]) -> int:
        served = [uuid for uuid in dhcp if (self.inventory.of("subnet", uuid) or {})["enable_dhcp"]]
        return max((len(dhcp[subnet]) for subnet in served), default=DHCP_ADDRESSES)
