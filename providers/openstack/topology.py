"""Automatic topologies, which Neutron builds and removes as a whole."""

from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error
from topoplan.planner.model.wording import counted
from topoplan.providers.openstack.inventory import AGENTS, ROUTER_INTERFACES, Inventory
from topoplan.providers.openstack.marks import mark_on
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.failures import CloudError
from topoplan.providers.openstack.services.http import Json, patiently

EXTENSION = "auto-allocated-topology"

_PATH = "/auto-allocated-topology/"
_SETTLING = 30  # seconds
_PARTS = {
    "auto_allocated_subnet_v4": ("subnet", "auto_v4"),
    "auto_allocated_subnet_v6": ("subnet", "auto_v6"),
    "auto_allocated_router": ("router", "auto"),
}

Parts = dict[tuple[str, str], Json]  # by kind and by the key less its project


def networks(inventory: Inventory) -> list[Json]:
    """Known by their name, since the only call that asks Neutron for a topology also builds it."""
    everything = inventory.objects["network"].copy().values()
    return [each for each in everything if each["name"] == "auto_allocated_network" and not mark_on(each)]


def parts(inventory: Inventory, network: Json) -> Parts:
    subnets = [s for s in inventory.objects["subnet"].copy().values() if s["network_id"] == network["id"]]
    routers = [
        router
        for router in inventory.objects["router"].copy().values()
        if any(port["network_id"] == network["id"] for port in inventory.ports_of(router["id"]))
    ]
    named = {_PARTS[each["name"]]: each for each in (*subnets, *routers) if each["name"] in _PARTS}
    return {("network", "auto"): network} | named


def dry_run(cloud: Cloud, project: str) -> list[Diagnostic]:
    """Neutron's own word on whether it could build one now."""
    try:
        cloud.neutron.call("GET", _PATH + cloud.project_id(project), query={"fields": "dry-run"})
    except CloudError as failure:
        if failure.status != 409:
            raise
        hint = "an admin must provide a default external network and a shared default subnet pool"
        return [error("topology-refused", failure.diagnostics[0].message, hint)]
    return []


def build(cloud: Cloud, inventory: Inventory, project_id: str) -> Parts:
    """Asking again returns the same topology, so a lost reply does no harm."""
    neutron = cloud.neutron
    uuid = neutron.call("GET", _PATH + project_id)["auto_allocated_topology"]["id"]
    network = inventory.put("network", neutron.get("network", uuid))
    for kind in ("subnet", "port"):
        inventory.add_all(kind, neutron.all(kind, network_id=network["id"]))
    inventory.add_all("router", neutron.all("router", project_id=project_id))
    return parts(inventory, network)


def _delete(cloud: Cloud, project_id: str, network_id: str) -> None:
    """A repeated call can trip over the first, which is still at work. The network goes last."""
    settling = patiently(_SETTLING)
    next(settling)
    while True:
        try:
            cloud.neutron.call("DELETE", _PATH + project_id)
            return
        except CloudError as failure:
            if failure.status != 404:
                raise
            if cloud.neutron.find("network", network_id) is None:
                return
            if next(settling, "over"):
                raise


def remove(cloud: Cloud, inventory: Inventory, network: Json, project_id: str) -> None:
    """Neutron deletes the router before it finds a port in the way, and never rebuilds it. So look first."""
    neutron = cloud.neutron
    found = parts(inventory, network)
    router = found.get(("router", "auto"), {}).get("id")
    ports = neutron.all("port", network_id=network["id"])
    if router:
        ports += [
            port
            for port in neutron.all("port", device_id=router)
            if port["device_owner"] in ROUTER_INTERFACES
        ]
    users = {
        port["id"]
        for port in ports
        if port["device_owner"] not in AGENTS
        and (port["device_id"], port["network_id"]) != (router, network["id"])
    }
    if users:
        message = f"the automatic topology was left whole: it has gained {counted(len(users), 'port')}"
        raise TopoplanError(
            error("topology-in-use", message, "plan again; it stays for as long as it is used")
        )
    _delete(cloud, project_id, network["id"])
    for port in ports:
        inventory.remove("port", port["id"])
    for (kind, _), part in found.items():
        inventory.remove(kind, part["id"])
