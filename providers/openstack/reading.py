"""From the cloud's objects to resources' values.

Each is read beside what is `known` of it: the ledger's record, or the state that a step aims for.
That supplies what no API shows, so that nothing looks like drift unless it is.
"""

from collections.abc import Callable
from typing import Any

from topoplan.planner.model.ip import Block, ip_number, ip_order, ip_text, ip_version
from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.resources import BUILT_IN_GROUP, UNMANAGED, Resource, Values
from topoplan.planner.model.rules import RULE_KEYS
from topoplan.providers.openstack import rules
from topoplan.providers.openstack.inventory import Inventory, project_of
from topoplan.providers.openstack.marks import description_of
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.http import Json


def _picked(thing: Json, *names: str) -> Values:
    return {name: thing.get(name) for name in names}


def _address(text: str) -> str:
    return ip_text(ip_number(text), ip_version(text))


def _cidr(text: str) -> str:
    return str(Block.covering(text))


class Reader:
    """Reads Neutron's kinds. `ServerReader` adds servers."""

    def __init__(self, cloud: Cloud, inventory: Inventory) -> None:
        self.cloud = cloud
        self.inventory = inventory
        # Interfaces that belong to the subnet, because the router is not its stack's: (router, subnet).
        self.lent: set[tuple[str, str]] = set()

    def resource(self, thing: Json, known: Resource) -> Resource:
        read = known.with_values(self.values(known.kind, thing, known.values))
        if known.kind == "router":  # so that they can be asked for if a list leaves them out
            return self.noted(
                thing, read, ports=[port["id"] for port in self.inventory.interface_ports(thing["id"])]
            )
        return self.noted(thing, read)

    def unmanaged(self, kind: str, thing: Json) -> Resource:
        values = self.values(kind, thing, None)
        key = values["name"] or thing["id"]
        return self.noted(thing, Resource(self.inventory.ids[thing["id"]], UNMANAGED, kind, key, values))

    def noted(self, thing: Json, resource: Resource, **notes: Any) -> Resource:
        """`refers` lets an object keep its id for its users once the ledger has forgotten it."""
        uuids = self.inventory.uuids
        refers = {target: uuids[target] for target in sorted(references(resource)) if target in uuids}
        notes = {"id": thing["id"], "refers": refers} | notes
        return Resource(resource.id, resource.stack, resource.kind, resource.key, resource.values, notes)

    def values(self, kind: str, thing: Json, known: Values | None) -> Values:
        read: Callable[[Json, Values], Values] = getattr(self, f"_{kind}")
        return self.common(kind, thing, known or {}) | read(thing, known or {})

    def common(self, kind: str, thing: Json, known: Values) -> Values:
        # No object ever changes its project, though a project may change its name.
        project = known["project"] if known else self.cloud.projects.name(project_of(thing)) or None
        return KINDS[kind].defaults | {
            "name": thing.get("name") or "",
            "project": project,
            "description": description_of(thing),
            "tags": sorted(thing.get("tags") or ()),
            "protect": known.get("protect", False),
        }

    def id_of(self, uuid: str | None) -> str | None:
        """None for what this login cannot see."""
        return self.inventory.ids.get(uuid or "")

    def group_of(self, uuid: str | None) -> str | None:
        """Every group has an id but the built-in ones."""
        return (self.id_of(uuid) or BUILT_IN_GROUP) if uuid else None

    def groups_of(self, port: Json) -> list[str]:
        return sorted({self.id_of(uuid) or BUILT_IN_GROUP for uuid in port.get("security_groups") or ()})

    def fixed_ips(self, found: list[Json]) -> list[Values]:
        pairs = [
            {"subnet": self.id_of(ip["subnet_id"]), "ip_address": _address(ip["ip_address"])} for ip in found
        ]
        return sorted(pairs, key=lambda pair: ip_order(pair["ip_address"] or ""))

    def _segment_range(self, thing: Json, known: Values) -> Values:
        values = _picked(thing, "network_type", "minimum", "maximum", "shared")
        values["physical_network"] = thing.get("physical_network") or None
        return values | {"project": None} if thing["shared"] else values

    def _subnet_pool(self, thing: Json, known: Values) -> Values:
        lengths = ("default_prefixlen", "min_prefixlen", "max_prefixlen")
        return (
            _picked(thing, "ip_version", "shared", "is_default")
            | {name: int(thing[name]) for name in lengths}
            | {"prefixes": sorted(map(_cidr, thing["prefixes"]), key=Block.parse)}
            | {"default_quota": int(thing.get("default_quota") or 0) or None}
        )

    def _network(self, thing: Json, known: Values) -> Values:
        segment = ("network_type", "physical_network", "segmentation_id")
        external = thing.get("router:external", False)
        return {name: thing.get(f"provider:{name}", known.get(name)) for name in segment} | {
            "mtu": thing.get("mtu", known.get("mtu")),
            "shared": thing["shared"],
            "external": external,
            "is_default": bool(external and thing.get("is_default")),
            "port_security_enabled": thing.get("port_security_enabled", True),
        }

    def _subnet(self, thing: Json, known: Values) -> Values:
        cidr = _cidr(thing["cidr"])
        pools = [{end: _address(pool[end]) for end in ("start", "end")} for pool in thing["allocation_pools"]]
        routes = sorted(
            (_cidr(route["destination"]), _address(route["nexthop"])) for route in thing["host_routes"]
        )
        return _picked(thing, "ip_version", "enable_dhcp", "ipv6_address_mode", "ipv6_ra_mode") | {
            "network": self.id_of(thing["network_id"]),
            "cidr": cidr,
            "subnet_pool": thing.get("subnetpool_id") and self.id_of(thing["subnetpool_id"]),
            "prefixlen": Block.parse(cidr).prefixlen,
            "gateway_ip": thing["gateway_ip"] and _address(thing["gateway_ip"]),
            "allocation_pools": sorted(pools, key=lambda pool: ip_order(pool["start"])),
            "dhcp_addresses": known.get("dhcp_addresses", []),
            "dns_nameservers": [_address(server) for server in thing["dns_nameservers"]],
            "host_routes": [{"destination": destination, "nexthop": hop} for destination, hop in routes],
            "service_types": sorted(thing.get("service_types") or ()),
            "router": self._lender(thing),
        }

    def _lender(self, subnet: Json) -> str | None:
        """Of several routers, the one at the gateway."""
        attached = [
            (address != subnet["gateway_ip"], ip_order(address), router)
            for router, borrower in self.lent.copy()
            if borrower == subnet["id"] and (address := self.inventory.interfaces_of(router).get(borrower))
        ]
        return self.id_of(min(attached)[-1]) if attached else None

    def rules_of(self, group: Json) -> dict[str, Values]:
        """By the cloud's id. Rules that name an address group cannot be written, and are left alone."""
        return {
            rule["id"]: _picked(rule, *RULE_KEYS)
            | {
                "remote_ip_prefix": rule["remote_ip_prefix"] and _cidr(rule["remote_ip_prefix"]),
                "remote_group": self.group_of(rule["remote_group_id"]),
            }
            for rule in group["security_group_rules"]
            if not rule.get("remote_address_group_id")
        }

    def _security_group(self, thing: Json, known: Values) -> Values:
        return rules.as_attributes(list(self.rules_of(thing).values()), known or None)

    def _router(self, thing: Json, known: Values) -> Values:
        gateway = thing.get("external_gateway_info") or {}
        interfaces = sorted(
            (subnet, _address(address))
            for uuid, address in self.inventory.interfaces_of(thing["id"]).items()
            if (subnet := self.id_of(uuid)) and (thing["id"], uuid) not in self.lent
        )
        return {
            "external_network": self.id_of(gateway.get("network_id")),
            "external_fixed_ips": self.fixed_ips(gateway.get("external_fixed_ips", [])),
            "enable_snat": gateway.get("enable_snat", True) if gateway else None,
            "subnets": [subnet for subnet, _ in interfaces],
            "interface_ips": [{"subnet": subnet, "ip_address": address} for subnet, address in interfaces],
        }

    def _port(self, thing: Json, known: Values) -> Values:
        # Nova writes its own owner over that of a port for as long as a server has it.
        borrowed = known and thing["device_id"] and thing["device_owner"].startswith("compute:")
        return {
            "network": self.id_of(thing["network_id"]),
            "fixed_ips": self.fixed_ips(thing["fixed_ips"]),
            "mac_address": thing["mac_address"],
            "device_owner": (known if borrowed else thing)["device_owner"],
            "security_groups": self.groups_of(thing),
            "allowed_address_pairs": _address_pairs(thing, known),
            "port_security_enabled": thing.get("port_security_enabled", True),
        }

    def _floating_ip(self, thing: Json, known: Values) -> Values:
        address = thing["floating_ip_address"]
        subnets = self.inventory.objects["subnet"].copy().values()
        on_network = (s for s in subnets if s["network_id"] == thing["floating_network_id"])
        subnet = next((s["id"] for s in on_network if Block.parse(s["cidr"]).holds(address)), None)
        return self._association(thing, known) | {
            "name": known.get("name", address),  # Neutron has none for it
            "network": self.id_of(thing["floating_network_id"]),
            "subnet": self.id_of(subnet),
            "floating_ip_address": address,
        }

    def _association(self, thing: Json, known: Values) -> Values:
        if not (port := self.inventory.objects["port"].get(thing["port_id"])):
            return {}
        declared, server = self.id_of(port["id"]), self.id_of(port["device_id"])
        if not (declared or server):
            return {}
        address = thing["fixed_ip_address"]
        subnet = next((ip["subnet_id"] for ip in port["fixed_ips"] if ip["ip_address"] == address), None)
        by_server = not declared or (server and server == known.get("server"))
        return ({"server": server} if by_server else {"port": declared}) | {
            "fixed_ip_address": address,
            "fixed_subnet": self.id_of(subnet),
            "router": self.id_of(thing["router_id"]) or known.get("router"),
        }


def _address_pairs(port: Json, known: Values) -> list[Values] | None:
    managed, found = known.get("allowed_address_pairs"), port.get("allowed_address_pairs") or []
    if managed is None and (known or not found):
        return None
    pairs = [_picked(pair, "ip_address", "mac_address") for pair in found]
    for pair in pairs:  # Neutron fills in the port's own MAC where none was given
        if pair["mac_address"] == port["mac_address"] and pair not in (managed or ()):
            pair["mac_address"] = None
    return sorted(pairs, key=lambda pair: (pair["ip_address"], pair["mac_address"] or ""))
