"""What every export reads: the chosen resources, their addresses and their host names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.fixed_ips import Binding
from topoplan.planner.model.kind import Kind
from topoplan.planner.model.kinds import HOSTS, KINDS, bindings_of
from topoplan.planner.model.kinds.server import SERVER
from topoplan.planner.model.kinds.subnet import SUBNET
from topoplan.planner.model.resources import Resource, V
from topoplan.planner.model.versions import FIRST
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import StackRecord
from topoplan.planner.render.exports.names import host_names, plain_name


class HeldAddress(NamedTuple):
    ip_address: str
    mac_address: str | None
    network: str | None
    subnet: str | None


@dataclass
class Inventory:
    chosen: Sequence[Resource]  # in the order that they are written out
    by_id: Mapping[str, Resource]  # the whole ledger
    stacks: Mapping[str, StackRecord]
    stack: str | None = None  # if only one was chosen
    network: str | None = None  # an id: only addresses on it count
    domain: str | None = None

    def find(self, kind: Kind[V], resource_id: str | None) -> V | None:
        """None for what only a cloud knows."""
        return found.values if kind.owns(found := self.by_id.get(resource_id or "")) else None

    def name_of(self, resource_id: str) -> str:
        return self.by_id[resource_id].name if resource_id in self.by_id else resource_id

    def aliases(self, stack: str) -> dict[str, str]:
        return self.stacks[stack].aliases if stack in self.stacks else {}

    def version(self, stack: str) -> str:
        return self.stacks[stack].version if stack in self.stacks else FIRST

    def addresses(self, resource: Resource) -> list[HeldAddress]:
        """A port's addresses are its server's while it has one, so that each address comes up once."""
        bindings = () if resource.id in self._attached else bindings_of(resource)
        found = (
            HeldAddress(each.ip_address, each.mac_address, self._network_of(each), each.subnet)
            for each in bindings
            if each.ip_address
        )
        return [each for each in found if self.network in (None, each.network)]

    def _network_of(self, binding: Binding) -> str | None:
        return binding.network or (
            subnet["network"] if (subnet := self.find(SUBNET, binding.subnet)) else None
        )

    @cached_property
    def _attached(self) -> set[str | None]:
        servers = SERVER.among(self.chosen)
        return {interface["port"] for server in servers for interface in server.values["interfaces"]}

    def hosts(self, *kinds: Kind) -> list[tuple[str, Resource]]:
        """By host name, those of these kinds that have an address."""
        return [(self._names[each.id], each) for each in self._hosts if KINDS[each.kind] in kinds]

    def qualified(self, name: str) -> str:
        return f"{name}.{self.domain}" if self.domain and "." not in name else name

    @cached_property
    def _hosts(self) -> list[Resource]:
        return [each for kind in HOSTS for each in kind.among(self.chosen) if self.addresses(each)]

    @cached_property
    def _names(self) -> dict[str, str]:
        return host_names(self._hosts)

    def renamings(self, *kinds: Kind) -> list[Diagnostic]:
        """Says which of these hosts could not have the name that they wanted."""
        renamed = [f"{r.describe('')} is {name}" for name, r in self.hosts(*kinds) if name != plain_name(r)]
        if not renamed:
            return []
        message = f"several resources want the same host name, so {listed(renamed)}"
        return [warning("export-name-clash", message, "give each a `name` of its own, or export one --stack")]


class Export(NamedTuple):
    text: str  # ends with a line break, unless it is empty
    warnings: Sequence[Diagnostic] = ()
