"""Declared ports."""

from topoplan.planner.engine.access import check_use, may_choose_on
from topoplan.planner.engine.addresses.requests import Request, holdings, is_made_anew, read_entries
from topoplan.planner.engine.addresses.subnet_index import SubnetIndexes
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.security_groups import memberships
from topoplan.planner.model.diagnostics import error
from topoplan.planner.model.resources import Values


class Ports:
    def __init__(self, draft: Draft, indexes: SubnetIndexes, ports: list[Wanted]) -> None:
        self._draft, self._indexes = draft, indexes
        self._ports = [port for wanted in ports if (port := self._start(wanted))]

    @property
    def requests(self) -> list[Request]:
        return [request for request, _ in self._ports]

    def _start(self, wanted: Wanted) -> tuple[Request, Values] | None:
        draft, values = self._draft, self._draft.start(wanted)
        network = draft.find("network", values["network"])
        if network is None or not check_use(draft, wanted, values["project"], network, "network"):
            draft.refused.add(wanted.id)
            return None
        values["network"] = network.id
        self._settle_security(wanted, values, network.values["port_security_enabled"])
        subnet_index, may_choose = self._indexes.of(network), may_choose_on(draft, network)
        held = holdings(draft, wanted, values, may_choose)
        stays = held is not None and held["network"] == network.id
        request = Request(
            wanted,
            subnet_index,
            values["device_owner"],
            ("network",),
            read_entries(draft, wanted, subnet_index, "fixed_ips"),
            held if stays else None,
            may_choose=may_choose,
            named_mac=values["mac_address"],
            is_made_anew=subnet_index.has_types and is_made_anew(draft, wanted, values),
            former_mac=held["mac_address"] if held else None,
        )
        return request, values

    def _settle_security(self, wanted: Wanted, values: Values, network_default: bool) -> None:
        draft, spec = self._draft, wanted.spec
        # Neutron trusts the ports of its own services.
        default = network_default and not values["device_owner"].startswith("network:")
        secured = values["port_security_enabled"] = spec.get("port_security_enabled", default)
        if groups := spec.get("security_groups"):
            values["security_groups"] = memberships(
                draft, wanted, values["project"], groups, "security_groups"
            )
        elif not secured:
            values["security_groups"] = []
        if "allowed_address_pairs" not in spec and wanted.before:  # not managed, so left as they are
            values["allowed_address_pairs"] = wanted.before.values["allowed_address_pairs"]
        elif pairs := values["allowed_address_pairs"]:
            values["allowed_address_pairs"] = sorted(
                pairs, key=lambda p: (p["ip_address"], p["mac_address"] or "")
            )
        for name in ("security_groups", "allowed_address_pairs"):
            if values[name] and not secured:
                hint = "make it `[]`, or set `port_security_enabled: true` on the port"
                draft.report(
                    wanted, error("port-security-off", f"{name} need port security", hint, path=(name,))
                )

    def settle(self) -> None:
        for request, values in self._ports:
            if request.wanted.id not in self._draft.refused:
                values |= {"fixed_ips": request.granted(), "mac_address": request.mac}
                self._draft.settle(request.wanted, values)
