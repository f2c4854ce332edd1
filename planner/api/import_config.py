"""The sections of a stack that adopts what a cloud already has, and changes none of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.rules import is_auto_address, usable_span
from topoplan.planner.model.address import default_name, natural, split_index
from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.ip import BITS, Block, ip_number, ip_version
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import AUTOMATIC, BUILT_IN_GROUP, UNMANAGED, Resource, Values
from topoplan.planner.model.routing import routers_by_subnet
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import Capabilities

_LONGEST_KEY = 100
_NOT_IN_KEYS = re.compile(r"[^\w.-]+")
# A name that the format would refuse: none, one with outer spaces, or one that looks like a template.
_UNWRITABLE = re.compile(r"^$|^ | $|\{\{[^{}]*\}\}|\{%[^{}]*%\}|<%[^<>]*%>")
# References that follow from others, and would only drag in `existing` blocks.
_WORKED_OUT = {"subnet": ("router",), "floating_ip": ("subnet",)}
_RESERVED = {("network", "auto"), ("network", "none"), ("security_group", BUILT_IN_GROUP)}


class Adoption:
    """Writes only what differs from the defaults. What is used but not `chosen` becomes `existing`."""

    def __init__(
        self,
        chosen: Iterable[Resource],
        everything: Mapping[str, Resource],
        former_keys: Mapping[str, str],
        login: Capabilities,
        stack: str,
        project: str,
    ) -> None:
        """`everything` and `former_keys` are by id. `project` is that of the stack."""
        self._all, self._former_keys, self._login, self._project = everything, former_keys, login, project
        held = [each for each in everything.values() if each.stack == stack]  # its other files declare these
        self._keys = {each.id: each.key for each in held}
        self._reserved = _RESERVED | {(each.kind, split_index(each.key)[0]) for each in held}
        self._bodies: dict[str, dict[str, Values]] = defaultdict(dict)  # by kind and key
        self.diagnostics: list[Diagnostic] = []
        ordered = sorted(chosen, key=lambda each: (each.id not in former_keys, natural(each.key), each.id))
        self._chosen = {each.id for each in ordered}
        routers = (each for each in everything.values() if each.kind == "router")
        subnets = (each for each in everything.values() if each.kind == "subnet")
        self._router_of = {subnet: on[0].id for subnet, on in routers_by_subnet(routers, subnets).items()}
        for resource in ordered:
            self._declare(resource, {})
        for resource in ordered:
            self._bodies[resource.kind][self._keys[resource.id]] = self._adopted(resource)

    def sections(self) -> Values:
        return {
            kind.section: {key: bodies[key] for key in sorted(bodies, key=natural)}
            for kind in KINDS.values()
            if (bodies := self._bodies[kind.name])
        }

    def address(self, resource: Resource) -> str:
        return f"{resource.kind}.{self._keys[resource.id]}"

    def unsaid(self, resource: Resource) -> list[str]:
        """The values that the ledger will hold, and that the file has no way to write."""
        values, found = resource.values, []
        for interface in values.get("interfaces", ()):
            addresses = [each["ip_address"] for each in interface["fixed_ips"] if self._is_nameable(each)]
            if addresses[1:] and not interface["port"]:
                found.append(f"its further address {listed(addresses[1:])}")
        for each in values.get("interface_ips", ()):
            if each["ip_address"] != self._all[each["subnet"]].values["gateway_ip"]:
                found.append(f"its address {each['ip_address']}, which is not the subnet's gateway")
        return found

    def _declare(self, resource: Resource, body: Values) -> None:
        kind, taken = resource.kind, self._bodies[resource.kind]
        wish = default_name(self._former_keys.get(resource.id, "")) or resource.values["name"]
        key = stem = _NOT_IN_KEYS.sub("-", wish).strip("-")[:_LONGEST_KEY] or kind
        number = 1
        while key in taken or (kind, key) in self._reserved:
            number += 1
            key = f"{stem}-{number}"
        self._keys[resource.id], taken[key] = key, body

    def _key(self, resource_id: str | None) -> str | None:
        if resource_id is None or resource_id == BUILT_IN_GROUP:
            return resource_id
        if resource_id not in self._keys:
            used = self._all[resource_id]
            body = {"existing": True, "id": _cloud_id(used)}
            if used.stack != UNMANAGED and KINDS[used.kind].numerous:  # the ledger finds these by name
                body["name"] = used.values["name"]
            self._declare(used, body)
        return self._keys[resource_id]

    def _adopted(self, resource: Resource) -> Values:
        kind, values = KINDS[resource.kind], resource.values
        body = {
            attribute.name: self._written(attribute.refers, values[attribute.name])
            for attribute in kind.attributes
            if attribute.written and attribute.stored and attribute.name not in _WORKED_OUT.get(kind.name, ())
            if values[attribute.name] != attribute.default
        }
        if values["project"] == self._project:
            del body["project"]
        if body["name"] == self._keys[resource.id] or resource.kind == "floating_ip":
            del body["name"]
        elif _UNWRITABLE.search(values["name"]):
            del body["name"]
            body["ignore_changes"] = ["name"]
        # A kind's own method gives a value, or None to leave the attribute out.
        amend: Callable[[Resource], Values] = getattr(self, f"_{resource.kind}")
        amended = amend(resource)
        body = {name: value for name, value in (body | amended).items() if value is not None}
        if resource.kind == "subnet" and values["gateway_ip"] is None:
            body["gateway_ip"] = None
        order = ["adopt", *kind.by_name, "ignore_changes"]
        body["adopt"] = _cloud_id(resource)
        return {name: body[name] for name in order if name in body}

    def _written(self, refers: str | None, value: object) -> object:
        if refers and isinstance(value, list):
            return sorted((str(self._key(each)) for each in value), key=natural)
        return self._key(str(value)) if refers else value

    def _segment_range(self, resource: Resource) -> Values:
        return {"project": resource.values["project"], "shared": None}

    def _subnet_pool(self, resource: Resource) -> Values:
        values = resource.values
        usual = {
            "min_prefixlen": 8 if values["ip_version"] == 4 else 64,
            "default_prefixlen": values["min_prefixlen"],
            "max_prefixlen": BITS[values["ip_version"]],
        }
        return {name: None for name, length in usual.items() if values[name] == length}

    def _network(self, resource: Resource) -> Values:
        return {}

    def _subnet(self, resource: Resource) -> Values:
        values = resource.values
        block, gateway = Block.parse(values["cidr"]), values["gateway_ip"]
        amended: Values = dict.fromkeys(("prefixlen", "ip_version", "project"))
        usual_pools = Intervals([usable_span(block)])
        if gateway:
            usual_pools.remove(ip_number(gateway), ip_number(gateway))
            if ip_number(gateway) == block.first + (block.version == 4):
                amended["gateway_ip"] = None
        if list(usual_pools) == [
            (ip_number(p["start"]), ip_number(p["end"])) for p in values["allocation_pools"]
        ]:
            amended["allocation_pools"] = None
        if (router := self._router_of.get(resource.id)) not in self._chosen:
            amended["router"] = self._key(router)
        return amended

    def _security_group(self, resource: Resource) -> Values:
        rules = []
        for rule in resource.values["rules"]:
            usual = {"direction": "ingress", "ethertype": f"IPv{ip_version(rule['remote_ip_prefix'] or '')}"}
            written = rule | {"remote_group": self._key(rule["remote_group"])}
            rules.append({name: value for name, value in written.items() if value != usual.get(name)})
        return {"rules": rules or None}

    def _router(self, resource: Resource) -> Values:
        values = resource.values
        addresses = self._fixed_ips(values["external_fixed_ips"], True) if self._login.admin else None
        return {
            "external_fixed_ips": addresses or None,
            "enable_snat": False if values["enable_snat"] is False else None,
        }

    def _may_choose_on(self, network_id: str) -> bool:
        return self._login.admin or self._all[network_id].values["project"] == self._login.project

    def _is_nameable(self, fixed_ip: Values) -> bool:
        return not is_auto_address(self._all[fixed_ip["subnet"]].values)

    def _fixed_ips(self, fixed_ips: list[Values], may_choose: bool) -> list[Values]:
        """The file must also be able to build them again, so it names no address that it may not ask for."""
        return [
            {"ip_address": each["ip_address"]}
            if may_choose and self._is_nameable(each)
            else {"subnet": self._key(each["subnet"])}
            for each in fixed_ips
        ]

    def _port(self, resource: Resource) -> Values:
        values = resource.values
        may_choose, secured = self._may_choose_on(values["network"]), values["port_security_enabled"]
        usual = self._all[values["network"]].values["port_security_enabled"]
        usual = usual and not values["device_owner"].startswith("network:")
        pairs = [{k: v for k, v in pair.items() if v} for pair in values["allowed_address_pairs"] or ()]
        return ({} if secured else {"security_groups": None}) | {
            "fixed_ips": self._fixed_ips(values["fixed_ips"], may_choose),
            "mac_address": values["mac_address"] if may_choose else None,
            "allowed_address_pairs": pairs or None,
            "port_security_enabled": None if secured == usual else secured,
        }

    def _server(self, resource: Resource) -> Values:
        values, interfaces = resource.values, resource.values["interfaces"]
        if not values["image"]:
            message = "it boots from a volume, or from an image that is no longer listed"
            hint = "write the image that a replacement should get in place of `unknown`"
            self.diagnostics.append(warning("image-unknown", message, hint, address=self.address(resource)))
        own = [self._all[each["network"]] for each in interfaces if not each["port"]]
        is_automatic = len(interfaces) == len(own) == 1 and own[0].stack == AUTOMATIC
        networks = "auto" if is_automatic else [self._interface(each) for each in interfaces] or "none"
        return {"image": values["image"] or "unknown", "networks": networks}

    def _interface(self, interface: Values) -> Values | str | None:
        if interface["port"]:
            return {"port": self._key(interface["port"])}
        network = self._key(interface["network"])
        addresses = [each["ip_address"] for each in interface["fixed_ips"] if self._is_nameable(each)]
        if addresses and self._may_choose_on(interface["network"]):
            return {"network": network, "fixed_ip": addresses[0]}
        return network

    def _floating_ip(self, resource: Resource) -> Values:
        return {} if self._login.admin else {"floating_ip_address": None}


def _cloud_id(resource: Resource) -> str:
    assert resource.cloud, "only what a cloud has is imported or used"
    return str(resource.cloud["id"])
