"""Declared ports."""

from topoplan.planner.engine.access import usable
from topoplan.planner.engine.addresses.requests import (
    Request,
    holdings,
    is_made_anew,
    leave_mac_to_cloud,
    read_entries,
)
from topoplan.planner.engine.addresses.subnet_index import SubnetIndexes
from topoplan.planner.engine.default_resolver import resolve_references
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.address_pairs import MOST_PAIRS, pair_order
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.kinds.network import NETWORK, Network
from topoplan.planner.model.kinds.port import Port, is_secured_by_default


class Ports:
    def __init__(self, draft: Draft, indexes: SubnetIndexes, ports: list[Wanted[Port]]) -> None:
        self._draft, self._indexes = draft, indexes
        self._ports = [port for wanted in ports if (port := self._start(wanted))]

    @property
    def requests(self) -> list[Request]:
        return [request for request, _ in self._ports]

    def _start(self, wanted: Wanted[Port]) -> tuple[Request, Port] | None:
        draft, values = self._draft, self._draft.start(wanted)
        network = usable(draft, wanted, values["project"], draft.find(NETWORK, values["network"]), "network")
        if network is None:
            return None
        resolve_references(draft, wanted, values)
        self._settle_security(wanted, values, network.values)
        subnet_index = self._indexes.of(network)
        request = Request(
            wanted,
            subnet_index,
            values["device_owner"],
            ("network",),
            subnet_index.rights,
            read_entries(draft, wanted, subnet_index, "fixed_ips"),
            named_mac=values["mac_address"],
            is_made_anew=subnet_index.has_types and is_made_anew(draft, wanted, values),
        )
        if held := holdings(draft, wanted, values, request.may_choose):
            request.held = held if held["network"] == network.id else None
            request.former_mac = held["mac_address"]
        if not request.rights.names_mac:
            leave_mac_to_cloud(draft, request, values)
        return request, values

    def _settle_security(self, wanted: Wanted[Port], values: Port, network: Network) -> None:
        draft, spec = self._draft, wanted.spec
        secured = spec.get("port_security_enabled", is_secured_by_default(values, network))
        values["port_security_enabled"] = secured
        if not (secured or spec.get("security_groups")):
            values["security_groups"] = []
        if wanted.before and not (
            wanted.writes("allowed_address_pairs") or wanted.awaits("allowed_address_pairs")
        ):
            values["allowed_address_pairs"] = wanted.before.values["allowed_address_pairs"]  # not managed
        _require_security(draft, wanted, values, "security_groups", values["security_groups"])
        _require_security(draft, wanted, values, "allowed_address_pairs", values["allowed_address_pairs"])

    def settle(self) -> None:
        for request, values in self._ports:
            if request.wanted.id not in self._draft.refused:
                values |= {"fixed_ips": request.granted(), "mac_address": request.mac}
                _settle_pairs(self._draft, request.wanted, values)
                self._draft.settle(request.wanted, values)


def finish_port(draft: Draft, wanted: Wanted[Port], values: Port) -> None:
    if wanted.awaits("allowed_address_pairs"):
        if wanted.before and not wanted.writes("allowed_address_pairs"):
            values["allowed_address_pairs"] = wanted.before.values["allowed_address_pairs"]
        _require_security(draft, wanted, values, "allowed_address_pairs", values["allowed_address_pairs"])
        _settle_pairs(draft, wanted, values)


def _require_security(draft: Draft, wanted: Wanted[Port], values: Port, name: str, value: object) -> None:
    if value and not values["port_security_enabled"]:
        hint = "make it `[]`, or set `port_security_enabled: true` on the port"
        draft.report(wanted, error("port-security-off", f"{name} need port security", hint, path=(name,)))


def _settle_pairs(draft: Draft, wanted: Wanted[Port], values: Port) -> None:
    """A pair without a MAC has the port's own, so it may repeat one that names it."""
    if not ((pairs := values["allowed_address_pairs"]) and wanted.writes("allowed_address_pairs")):
        return
    repeats = {(each["ip_address"], values["mac_address"]) for each in pairs if not each["mac_address"]}
    pairs = [each for each in pairs if not each["mac_address"] or pair_order(each) not in repeats]
    values["allowed_address_pairs"] = sorted(pairs, key=pair_order)
    # On a cloud, the provider looks for a sign that it takes more.
    if (
        len(pairs) > MOST_PAIRS
        and not draft.capabilities.remote
        and wanted.changes(values, "allowed_address_pairs")
    ):
        message = f"allowed_address_pairs has {len(pairs)} items, and by default Neutron takes {MOST_PAIRS}"
        hint = "cover several addresses with one CIDR"
        draft.report(wanted, warning("many-address-pairs", message, hint, path=("allowed_address_pairs",)))
