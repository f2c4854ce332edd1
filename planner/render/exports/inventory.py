"""What every export reads: the chosen resources, their addresses and their host names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import StackRecord
from topoplan.planner.render.exports.names import host_names, plain_name

_HOST_KINDS = ("server", "port", "floating_ip")  # in the order that they get the name they want


class Binding(NamedTuple):
    """An address, and where it is."""

    ip_address: str
    mac_address: str | None
    network: str
    subnet: str


@dataclass
class Inventory:
    chosen: Sequence[Resource]  # in the order that they are written out
    by_id: Mapping[str, Resource]  # the whole ledger
    stacks: Mapping[str, StackRecord]
    stack: str | None = None  # if only one was chosen
    network: str | None = None  # an id: only addresses on it count
    domain: str | None = None

    def values(self, resource_id: str) -> Values:
        """Empty for what only a cloud knows."""
        return self.by_id[resource_id].values if resource_id in self.by_id else {}

    def name_of(self, resource_id: str) -> str:
        return str(self.values(resource_id).get("name", resource_id))

    def aliases(self, stack: str) -> dict[str, str]:
        return self.stacks[stack].aliases if stack in self.stacks else {}

    def bindings(self, resource: Resource) -> list[Binding]:
        """A port's addresses are its server's while it has one, so that each address comes up once."""
        if resource.id in self._attached:
            return []
        found = self._bindings(resource)
        return [each for each in found if each.ip_address and self.network in (None, each.network)]

    def _bindings(self, resource: Resource) -> Iterator[Binding]:
        values = resource.values
        match resource.kind:
            case "server" | "port":
                for interface in values.get("interfaces", [values]):
                    mac, network = interface["mac_address"], interface["network"]
                    yield from (
                        Binding(ip["ip_address"], mac, network, ip["subnet"]) for ip in interface["fixed_ips"]
                    )
            case "router":
                for ip in values["external_fixed_ips"] + values["interface_ips"]:
                    network = self.values(ip["subnet"]).get("network") or values["external_network"]
                    yield Binding(ip["ip_address"], None, network, ip["subnet"])
            case "floating_ip":
                yield Binding(values["floating_ip_address"], None, values["network"], values["subnet"])

    @cached_property
    def _attached(self) -> set[str | None]:
        servers = (each for each in self.chosen if each.kind == "server")
        return {interface["port"] for server in servers for interface in server.values["interfaces"]}

    def hosts(self, *kinds: str) -> list[tuple[str, Resource]]:
        """By host name, those of these kinds that have an address."""
        return [(self._names[each.id], each) for each in self._hosts if each.kind in kinds]

    def qualified(self, name: str) -> str:
        return f"{name}.{self.domain}" if self.domain and "." not in name else name

    @cached_property
    def _hosts(self) -> list[Resource]:
        return [r for kind in _HOST_KINDS for r in self.chosen if r.kind == kind and self.bindings(r)]

    @cached_property
    def _names(self) -> dict[str, str]:
        return host_names(self._hosts)

    def renamings(self, *kinds: str) -> list[Diagnostic]:
        """Says which of these hosts could not have the name that they wanted."""
        renamed = [f"{r.describe('')} is {name}" for name, r in self.hosts(*kinds) if name != plain_name(r)]
        if not renamed:
            return []
        message = f"several resources want the same host name, so {listed(renamed)}"
        return [warning("export-name-clash", message, "give each a `name` of its own, or export one --stack")]


class Export(NamedTuple):
    text: str  # ends with a line break, unless it is empty
    warnings: Sequence[Diagnostic] = ()
