"""From resources' values to the bodies of Neutron's calls. A value that is None is Neutron's to choose."""

from typing import Any

from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.ip import Block, ip_number
from topoplan.planner.model.resources import BUILT_IN_GROUP, Values
from topoplan.providers.openstack.inventory import Inventory, is_auto_address, project_of
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.http import Json

# The attributes that are sent as they are, on create and on update.
_PLAIN = {
    "segment_range": ("name", "minimum", "maximum"),
    "subnet_pool": ("name", "prefixes", "default_prefixlen", "min_prefixlen", "max_prefixlen", "is_default"),
    "network": ("name", "mtu", "shared", "external", "is_default", "port_security_enabled"),
    "subnet": ("name", "allocation_pools", "enable_dhcp", "dns_nameservers", "host_routes", "service_types"),
    "security_group": ("name",),
    "router": ("name",),
    "port": ("name", "device_owner"),
    "floating_ip": (),
}
_FIELDS = {"external": "router:external"}
# Left out of a create, so that it needs neither the right nor the extension to say the obvious.
_OBVIOUS = {
    "shared": False,
    "router:external": False,
    "is_default": False,
    "service_types": [],
    "device_owner": "",
}


def _stated(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class Bodies:
    def __init__(self, cloud: Cloud, inventory: Inventory) -> None:
        self._cloud = cloud
        self._inventory = inventory

    def uuid(self, resource_id: str) -> str:
        if uuid := self._inventory.uuids.get(resource_id):
            return uuid
        message = f"it needs {resource_id}, which this login does not find in this cloud"
        raise TopoplanError(error("cloud-hidden", message, "apply the stack that holds it to the same cloud"))

    def group(self, resource_id: str, project_id: str) -> str:
        if resource_id != BUILT_IN_GROUP:
            return self.uuid(resource_id)
        for group in self._inventory.objects["security_group"].copy().values():
            if group["name"] == "default" and project_of(group) == project_id:
                return str(group["id"])
        # Neutron makes a project's built-in group when it is first asked for.
        found = self._cloud.neutron.all("security_group", project_id=project_id, name="default")
        return str(self._inventory.put("security_group", found[0])["id"])

    def to_create(self, kind: str, values: Values, written: Values) -> Json:
        """`written` tells a `gateway_ip: null` from a gateway that is not known yet."""
        project_id = values["project"] and self._cloud.project_id(values["project"])
        plain = {_FIELDS.get(name, name): values[name] for name in _PLAIN[kind]}
        body = _stated({name: value for name, value in plain.items() if value != _OBVIOUS.get(name)})
        body |= _stated({"project_id": project_id})
        match kind:
            case "segment_range":
                body |= _stated(
                    {name: values[name] for name in ("network_type", "physical_network", "shared")}
                )
            case "subnet_pool":
                body |= _stated(
                    {"shared": values["shared"] or None, "default_quota": values["default_quota"]}
                )
            case "network":
                segment = ("network_type", "physical_network", "segmentation_id")
                body |= _stated({f"provider:{name}": values[name] for name in segment})
                if "port-security" not in self._cloud.neutron.extensions:
                    del body["port_security_enabled"]
            case "subnet":
                body |= self._new_subnet(values, written)
            case "port":
                body |= self._new_port(values, project_id)
            case "floating_ip":
                body["floating_network_id"] = self.uuid(values["network"])
                subnet = values["subnet"] and self.uuid(values["subnet"])
                address = self._nameable(values["subnet"], values["floating_ip_address"])
                body |= _stated({"subnet_id": subnet, "floating_ip_address": address})
        return body

    def _new_subnet(self, values: Values, written: Values) -> Json:
        body = _stated(
            {
                "network_id": self.uuid(values["network"]),
                "subnetpool_id": values["subnet_pool"] and self.uuid(values["subnet_pool"]),
                "prefixlen": None if values["cidr"] else values["prefixlen"],
                **{
                    name: values[name] for name in ("cidr", "ip_version", "ipv6_address_mode", "ipv6_ra_mode")
                },
            }
        )
        if values["cidr"] or "gateway_ip" in written:
            body["gateway_ip"] = values["gateway_ip"]
        return body

    def _new_port(self, values: Values, project_id: str) -> Json:
        body = _stated({"network_id": self.uuid(values["network"]), "mac_address": values["mac_address"]})
        if all(each["subnet"] or each["ip_address"] for each in values["fixed_ips"]):
            body["fixed_ips"] = [self._fixed_ip(each) for each in values["fixed_ips"]]
        # On another project's network a member may not state it at all, even as the network has it.
        usual = self._inventory.objects["network"][body["network_id"]].get("port_security_enabled", True)
        if values["device_owner"].startswith("network:"):
            return (
                body  # Neutron makes such a port without port security, whatever is sent; an update follows
            )
        if values["port_security_enabled"] != usual:
            body["port_security_enabled"] = values["port_security_enabled"]
        if self._cloud.neutron.offers("security_group"):
            body["security_groups"] = [self.group(group, project_id) for group in values["security_groups"]]
        if values["allowed_address_pairs"]:
            body["allowed_address_pairs"] = [_stated(pair) for pair in values["allowed_address_pairs"]]
        return body

    def _is_auto_address(self, subnet_id: str | None) -> bool:
        subnet = self._inventory.of("subnet", subnet_id or "")
        return subnet is not None and is_auto_address(subnet)

    def _nameable(self, subnet_id: str | None, address: str | None) -> str | None:
        """None for an address that Neutron gives out but refuses by name (IP-8, SUB-6)."""
        if not (address and (subnet := self._inventory.of("subnet", subnet_id or ""))):
            return address
        block = Block.parse(subnet["cidr"])
        is_first = ip_number(address) == block.first and (block.version == 4 or block.size == 1)
        return None if is_first or is_auto_address(subnet) else address

    def _fixed_ip(self, pair: Values) -> Json:
        address = self._nameable(pair["subnet"], pair["ip_address"])
        return _stated({"subnet_id": pair["subnet"] and self.uuid(pair["subnet"]), "ip_address": address})

    def to_update(self, kind: str, thing: Json, seen: Values, wanted: Values) -> Json:
        """What differs, and nothing else: Neutron refuses some values even when they are unchanged."""
        changed = {name: value for name, value in wanted.items() if value != seen[name]}
        body = _stated({_FIELDS.get(name, name): changed.get(name) for name in _PLAIN[kind]})
        match kind:
            case "subnet_pool" if "default_quota" in changed:
                body["default_quota"] = wanted["default_quota"] or 0
            case "subnet" if "gateway_ip" in changed and wanted["cidr"]:
                body["gateway_ip"] = wanted["gateway_ip"]
            case "router":
                body |= self._gateway(seen, wanted)
            case "port":
                body |= self._changed_port(thing, seen, wanted, changed)
            case "floating_ip":
                body |= self._association(thing, wanted)
        return body

    def _changed_port(self, port: Json, seen: Values, wanted: Values, changed: Values) -> Json:
        body = _stated({"port_security_enabled": changed.get("port_security_enabled")})
        if (
            addresses := self._readdressed(seen["fixed_ips"], wanted["fixed_ips"], port["network_id"])
        ) is not None:
            body["fixed_ips"] = addresses
        if "security_groups" in changed and self._cloud.neutron.offers("security_group"):
            body["security_groups"] = [
                self.group(group, project_of(port)) for group in wanted["security_groups"]
            ]
        if changed.get("allowed_address_pairs") is not None:
            body["allowed_address_pairs"] = [_stated(pair) for pair in wanted["allowed_address_pairs"]]
        return body

    def _readdressed(self, held: list[Values], wanted: list[Values], network: str) -> list[Json] | None:
        """The `fixed_ips` to send, or None if those held will do.

        Addresses that follow from the MAC cannot be dropped; they go with their subnet.
        """
        spare = [pair for pair in held if pair not in wanted]
        missing = []
        for pair in (pair for pair in wanted if pair not in held and any(pair.values())):
            open_to_any = not pair["ip_address"] or self._is_auto_address(pair["subnet"])
            if open_to_any and (same := next((s for s in spare if s["subnet"] == pair["subnet"]), None)):
                spare.remove(same)
            else:
                missing.append(pair)
        spare = [pair for pair in spare if not self._is_auto_address(pair["subnet"])]
        if not all(any(pair.values()) for pair in wanted):  # whatever the cloud gives
            missing += [] if spare else self._first_subnets(network)
            spare = []
        if not missing and not spare:
            return None
        return [self._fixed_ip(pair) for pair in (*held, *missing) if pair not in spare]

    def _first_subnets(self, network: str) -> list[Values]:
        """Neutron picks subnets only for a new port, so for an old one they must be named."""
        chosen: dict[int, str] = {}
        for subnet in self._inventory.objects["subnet"].copy().values():
            if (
                subnet["network_id"] == network
                and not subnet.get("service_types")
                and not is_auto_address(subnet)
            ):
                chosen.setdefault(subnet["ip_version"], self._inventory.ids[subnet["id"]])
        return [{"subnet": subnet, "ip_address": None} for subnet in chosen.values()]

    def _gateway(self, seen: Values, wanted: Values) -> Json:
        if not wanted["external_network"]:
            return {"external_gateway_info": {}} if seen["external_network"] else {}
        network, addresses = self.uuid(wanted["external_network"]), wanted["external_fixed_ips"]
        moved = seen["external_network"] != wanted["external_network"]
        gateway: dict[str, Any] = {}
        if addresses and all(pair["subnet"] for pair in addresses) and self._cloud.login.admin:
            held = [] if moved else seen["external_fixed_ips"]
            gateway = _stated({"external_fixed_ips": self._readdressed(held, addresses, network)})
        if not (moved or gateway or seen["enable_snat"] != wanted["enable_snat"]):
            return {}
        if self._cloud.login.admin and "ext-gw-mode" in self._cloud.neutron.extensions:
            gateway["enable_snat"] = wanted["enable_snat"]
        return {"external_gateway_info": gateway | {"network_id": network}}

    def _association(self, thing: Json, wanted: Values) -> Json:
        if not (wanted["port"] or wanted["server"]):
            return {"port_id": None} if thing["port_id"] else {}
        if wanted["port"]:
            ports = [self._inventory.objects["port"][self.uuid(wanted["port"])]]
        else:
            ports = self._inventory.ports_of(self.uuid(wanted["server"]))
        subnet = wanted["fixed_subnet"] and self.uuid(wanted["fixed_subnet"])
        fitting = [
            {"port_id": port["id"], "fixed_ip_address": each["ip_address"]}
            for port in ports
            for each in port["fixed_ips"]
            if ":" not in each["ip_address"]
            and subnet in (None, each["subnet_id"])
            and wanted["fixed_ip_address"] in (None, each["ip_address"])
        ]
        if not fitting:
            message = "what it is to point at has no IPv4 address such as the plan expected"
            raise TopoplanError(error("cloud-differs", message, "plan again to see what the cloud has"))
        current = {name: thing[name] for name in fitting[0]}
        return {} if current in fitting else fitting[0]
