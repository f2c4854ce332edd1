"""What a cloud object has that no stack file can say, and that a replacement would therefore not get."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.plan import Change, Plan
from topoplan.planner.model.resources import UNMANAGED, Resource
from topoplan.planner.model.wording import counted, listed
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.survey.refresh import Refresh

# Neutron's fields that topoplan never sends, each with the value that a new object gets.
_USUAL: dict[str, object] = {
    "admin_state_up": True,
    "stateful": True,
    "binding:vnic_type": "normal",
    **dict.fromkeys(("qos_policy_id", "address_scope_id", "segment_id", "flavor_id", "numa_affinity_policy")),
    **dict.fromkeys(("dns_name", "dns_domain", "dns_publish_fixed_ip", "vlan_transparent", "device_profile")),
    **dict.fromkeys(("availability_zone_hints", "extra_dhcp_opts", "routes", "segments", "port_forwardings")),
    "trunk_details": None,
}
_IDLE = ("SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "RESCUE")
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"  # only an admin sees it


class UnmanagedSettings:
    def __init__(self, seen: Refresh) -> None:
        self._seen, self._inventory, self._cloud = seen, seen.inventory, seen.reader.cloud

    def of(self, resource: Resource) -> list[str]:
        """Each as a phrase that follows "it has" or "it loses"."""
        if not (thing := self._inventory.of(resource.kind, resource.id)):
            return []
        if resource.kind == "server":
            return list(self._of_server(thing, resource))
        found = list(_unusual_fields(thing))
        if resource.kind == "port" and resource.values["allowed_address_pairs"] is None:
            found += _pairs(thing)
        if rules := [r for r in thing.get("security_group_rules", ()) if r.get("remote_address_group_id")]:
            found.append(f"{counted(len(rules), 'rule')} with an address group")
        if rules := [r for r in thing.get("security_group_rules", ()) if r.get("description")]:
            found.append(f"the description of {counted(len(rules), 'rule')}")
        if resource.kind in ("network", "security_group", "subnet_pool") and self._shared_with[thing["id"]]:
            found.append(f"its sharing with the project {listed(self._shared_with[thing['id']])}")
        return found

    def _of_server(self, server: Json, resource: Resource) -> Iterator[str]:
        if server["status"] in _IDLE:
            yield f"its state {server['status']}"
        if server.get("locked"):
            yield "its lock"
        if server.get("config_drive"):
            yield "its config drive"
        if group := self._server_groups.get(server["id"]):
            yield f"its place in the server group {group}"
        if hints := sorted((server.get("scheduler_hints") or {}).keys() - {"group"}):
            yield f"the scheduler hint {listed(hints)}"
        for volume in _volumes(server):
            yield f"the volume {volume['id']}" + ", which Nova deletes with it" * _goes_with_server(volume)
        # What topoplan built has only the user data and the zone of its files.
        if resource.id.startswith(UNMANAGED):
            if resource.values["user_data"] is None and server.get(_USER_DATA, "hidden"):
                yield (
                    "its user_data" if _USER_DATA in server else "any user_data that it was first booted with"
                )
            zone = server.get("OS-EXT-AZ:availability_zone")
            if zone and resource.values["availability_zone"] is None and len(self._cloud.nova.zones) > 1:
                yield f"its availability zone {zone}"
        for port in filter(self._seen.servers.is_own, self._inventory.ports_of(server["id"])):
            yield from self.of_own_port(port)
        yield from self.odd_groups(server, resource)

    def odd_groups(self, server: Json, resource: Resource) -> Iterator[str]:
        """A file gives all of a server's own ports the same groups."""
        for port in filter(self._seen.servers.is_own, self._inventory.ports_of(server["id"])):
            groups = self._seen.reader.groups_of(port)
            if port.get("port_security_enabled", True) and groups != resource.values["security_groups"]:
                yield f"the security groups of its interface {_place(port)}, which differ from the others'"

    def of_own_port(self, port: Json) -> Iterator[str]:
        network = self._inventory.objects["network"][port["network_id"]]
        found = [*_unusual_fields(port), *_pairs(port)]
        if (secured := port.get("port_security_enabled")) != network.get("port_security_enabled"):
            found.append(f"port security being {'on' if secured else 'off'}")
        found += [f"the tag {listed(port['tags'])}"] if port.get("tags") else []
        return (f"{setting} on its interface {_place(port)}" for setting in found)

    @cached_property
    def _server_groups(self) -> dict[str, str]:
        """By member. No list of servers shows them."""
        return {
            member: group["name"] for group in self._cloud.nova.server_groups() for member in group["members"]
        }

    @cached_property
    def _shared_with(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for entry in self._cloud.neutron.rbac_entries():
            if (target := entry.get("target_tenant") or entry["target_project"]) != "*":
                found[entry["object_id"]].append(self._cloud.projects.name(target))
        return found


def losses(seen: Refresh, plan: Plan) -> Iterator[Diagnostic]:
    """A warning for each resource that the plan would leave without something that it has."""
    settings = UnmanagedSettings(seen)
    for change in plan.changes:
        if change.old and change.action == "replace":
            lost, cause = settings.of(change.old), "the replacement"
        elif change.old and change.kind == "server":
            lost, cause = _lost_by_server(seen, settings, change, plan), "this change"
        else:
            continue
        if lost:
            message = f"{cause} loses what topoplan does not manage: {listed(lost, 12)}"
            hint = "note it down and set it again after the apply, or undo the edit"
            if change.action == "delete":
                hint = "to keep a volume, detach it before the apply"
            yield warning("not-carried-over", message, hint, address=change.address)


def _lost_by_server(seen: Refresh, settings: UnmanagedSettings, change: Change, plan: Plan) -> list[str]:
    """With its deletion, or with the ports that it gives up for new ones."""
    assert change.old
    if change.action == "forget" or not (server := seen.inventory.of("server", change.old.id)):
        return []
    if not change.new:
        return [
            f"the volume {v['id']}, which Nova deletes with it"
            for v in _volumes(server)
            if _goes_with_server(v)
        ]
    # A port goes with its network, even where its successor gets the same MAC.
    interfaces = [i for i in change.new.values["interfaces"] if i["port"] or plan.outlook[i["network"]].cloud]
    staying = seen.servers.pair(interfaces, ports := seen.inventory.ports_of(server["id"]))
    going = (port for port in ports if seen.servers.is_own(port) and port not in staying)
    lost = [setting for port in going for setting in settings.of_own_port(port)]
    return [*lost, *settings.odd_groups(server, change.old)] if change.action == "adopt" else lost


def _place(port: Json) -> str:
    return str(port["fixed_ips"][0]["ip_address"] if port["fixed_ips"] else port["mac_address"])


def _volumes(server: Json) -> list[Json]:
    return list(server.get("os-extended-volumes:volumes_attached") or ())


def _goes_with_server(volume: Json) -> bool:
    return bool(volume.get("delete_on_termination"))


def _pairs(port: Json) -> list[str]:
    pairs = sorted(pair["ip_address"] for pair in port.get("allowed_address_pairs") or ())
    return [f"the address pair {listed(pairs)}"] if pairs else []


def _unusual_fields(thing: Json) -> Iterator[str]:
    for name, usual in _USUAL.items():
        value = thing.get(name)
        is_novas = name == "dns_name" and thing.get("device_id")
        if value is not None and (value != usual if usual else value) and not is_novas:
            shown = str(value).lower() if isinstance(value, bool) else value
            yield f"{name} {shown}" if isinstance(shown, str) else f"its {name}"
