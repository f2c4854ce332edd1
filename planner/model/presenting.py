"""Resources as users see them: references as keys, and the derived attributes filled in."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, MutableMapping
from copy import copy
from typing import Any

from topoplan.planner.model.address import natural
from topoplan.planner.model.kinds import KINDS, Attribute, mentions
from topoplan.planner.model.resources import UNMANAGED, Resource, Values
from topoplan.planner.model.routing import routers_by_subnet


def _listed_addresses(fixed_ips: list[Values]) -> list[str]:
    return [each["ip_address"] for each in fixed_ips if each["ip_address"]]


class Presenter:
    """Turns stored values into the attributes of `show` and of a plan."""

    def __init__(self, resources: Iterable[Resource], aliases: Mapping[str, str]) -> None:
        """`resources` are those that may be referred to; `aliases` overrides their keys, by id."""
        self._keys: MutableMapping[str, str] = {}
        routers, subnets = [], []
        for resource in resources:
            self._keys[resource.id] = resource.key
            if resource.kind == "subnet":
                subnets.append(resource)
            elif resource.kind == "router" and resource.stack != UNMANAGED:
                routers.append(resource)
        self._keys.update(aliases)
        self._router_of = {subnet: on[0].id for subnet, on in routers_by_subnet(routers, subnets).items()}

    def with_aliases(self, aliases: dict[str, str]) -> "Presenter":
        """The same resources, as another stack calls them."""
        other = copy(self)
        other._keys = ChainMap(aliases, self._keys) if aliases else self._keys
        return other

    def excerpt(self, resources: Collection[Resource]) -> dict[str, dict[str, str]]:
        """All that it takes to show these resources again; see `from_excerpt`."""
        routers = {each.id: self._router_of[each.id] for each in resources if each.id in self._router_of}
        ids = {target for each in resources for target in mentions(each)} | set(routers.values())
        return {"keys": {each: self.key(each) for each in sorted(ids)}, "routers": routers}

    @classmethod
    def from_excerpt(cls, keys: dict[str, str], routers: dict[str, str]) -> "Presenter":
        made = cls((), keys)
        made._router_of = routers
        return made

    def key(self, resource_id: str) -> str:
        return self._keys.get(resource_id, resource_id)

    def __call__(self, resource: Resource) -> Values:
        shown = resource.values.copy()
        if resource.kind == "subnet":
            shown["router"] = shown["router"] or self._router_of.get(resource.id)
        for attribute in KINDS[resource.kind].referring:
            if value := shown.get(attribute.name):
                shown[attribute.name] = self._keyed(attribute, value)
        match resource.kind:
            case "server":
                interfaces = shown["interfaces"]
                shown["networks"] = [{"port": i["port"]} if i["port"] else i["network"] for i in interfaces]
                shown["addresses"] = [text for i in interfaces for text in _listed_addresses(i["fixed_ips"])]
            case "port":
                shown["addresses"] = _listed_addresses(shown["fixed_ips"])
            case "router":
                shown["addresses"] = _listed_addresses(shown["external_fixed_ips"])
            case "floating_ip":
                shown["addresses"] = list(filter(None, [shown["floating_ip_address"]]))
        return shown

    def _keyed(self, attribute: Attribute, value: Any) -> Any:
        if attribute.item_refers:
            return [self._keyed_item(item, attribute.item_refers) for item in value]
        if not attribute.is_set:
            return self.key(value)
        return [self.key(value[0])] if len(value) == 1 else sorted(map(self.key, value), key=natural)

    def _keyed_item(self, item: Values, referring: Iterable[str]) -> Values:
        shown = item.copy()
        for name in referring:
            if target := item.get(name):
                shown[name] = self._keys.get(target, target)
        if "fixed_ips" in item:
            shown["fixed_ips"] = [self._keyed_item(each, ("subnet",)) for each in item["fixed_ips"]]
        return shown
