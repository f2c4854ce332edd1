"""Servers, ports and the other holders of addresses, from their rows."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from topoplan.planner.config.sheets.declarations import Declarations, Declared
from topoplan.planner.config.sheets.entries import Entry
from topoplan.planner.config.sheets.places import Places, SheetNetwork, SheetSubnet
from topoplan.planner.config.sheets.table import BadRow
from topoplan.planner.model.ip import ip_number, ip_text, ip_version
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.kinds.floating_ip import FLOATING_IP
from topoplan.planner.model.kinds.subnet import usable_span
from topoplan.planner.model.resources import Values

_Placed = tuple[str, SheetSubnet]  # an address, and where it lies


@dataclass(eq=False)
class _Interface:
    network: SheetNetwork
    entry: Entry
    mac_address: str | None = None
    addresses: list[_Placed] = field(default_factory=list)


@dataclass(eq=False)
class _Host:
    entries: list[Entry] = field(default_factory=list)
    interfaces: list[_Interface] = field(default_factory=list)


class Hosts:
    """Rows with one name are one host. Of those, the rows with one network and MAC are one interface."""

    def __init__(self, declarations: Declarations, places: Places) -> None:
        self._declarations, self._places = declarations, places
        self._hosts: dict[Hashable, _Host] = {}
        self._macs: dict[tuple[SheetNetwork, str], tuple[Hashable, Entry]] = {}

    def add(self, entry: Entry) -> None:
        """Raises `BadRow`, and then nothing of the row is kept."""
        placed = [
            (address, self._places.subnet_of(entry, address)) for address in dict.fromkeys(entry.addresses)
        ]
        networks = list(dict.fromkeys(subnet.network for _, subnet in placed))
        if not (placed or (entry.key and not entry.network)):
            networks = [self._places.network_of(entry)]
        identity = _identity(entry)
        for address, subnet in placed:
            _check_address(entry, address, subnet)
        for network in networks if entry.mac_address else ():
            owner, earlier = self._macs.get((network, entry.mac_address or ""), (identity, entry))
            if owner != identity:
                raise BadRow(f"{earlier.row.seen_from(entry.row)} has the MAC {entry.mac_address} too")
        for _, subnet in placed:
            _note_gateway(entry, subnet)
        for address, subnet in placed:
            subnet.holders[address] = entry
        if networks and not placed and entry.row.has_address_column and not entry.key:
            self._declarations.leave_out(
                entry.row, "it has no address, so the plan chooses one", "to pin it, write it"
            )
        host = self._hosts.setdefault(identity, _Host())
        host.entries.append(entry)
        for network in networks:
            self._interface(host, network, entry).addresses += [
                each for each in placed if each[1].network is network
            ]
            self._macs |= {(network, entry.mac_address): (identity, entry)} if entry.mac_address else {}

    @staticmethod
    def _interface(host: _Host, network: SheetNetwork, entry: Entry) -> _Interface:
        for each in host.interfaces:
            if each.network is network and len({each.mac_address, entry.mac_address} - {None}) < 2:
                each.mac_address = each.mac_address or entry.mac_address
                return each
        host.interfaces.append(_Interface(network, entry, entry.mac_address))
        return host.interfaces[-1]

    def declare(self) -> None:
        for host in self._hosts.values():
            first = host.entries[0]
            kind = KINDS[first.kind or ("server" if first.name else "port")]
            is_ours = all(subnet.declared for each in host.interfaces for _, subnet in each.addresses)
            if kind.name == "server":
                self._server(host)
            elif kind.name == "router" and is_ours:
                self._router(host)
            elif kind is FLOATING_IP and is_ours and host.interfaces:
                self._floating(host)
            else:
                self._ports(host, kind.name)

    def _add(self, kind: str, host: _Host, body: Values) -> Declared:
        first, about = host.entries[0], _about(host)
        projects = [each.network.project for each in host.interfaces if not _is_shared(each.network)]
        about.setdefault("project", projects[0] if projects else "default")
        wish = first.key or first.name or _made_up_key(first)
        return self._declarations.add(kind, wish, first.name, about | body, first.row)

    def _server(self, host: _Host) -> None:
        first = host.entries[0]
        sizing = {name: text for name in ("image", "flavor") if (text := first.cell(name))}
        server = self._add("server", host, sizing)
        server.body["networks"] = [self._plugged(each, server) for each in host.interfaces] or "none"
        for item in server.body["networks"] if host.interfaces else ():
            if len(item.get("fixed_ips", ())) == 1:
                [only] = item.pop("fixed_ips")
                item |= {"fixed_ip": only["ip_address"]} if "ip_address" in only else only
        if host.interfaces and all(len(item) == 1 for item in server.body["networks"]):
            server.body["networks"] = [item["network"] for item in server.body["networks"]]

    def _ports(self, host: _Host, kind: str) -> None:
        first = host.entries[0]
        if not any(each.addresses for each in host.interfaces) and first.key:
            self._declarations.leave_out(first.row, f"{first.cell('resource')} has no address of its own")
            return
        if kind != "port":
            self._declarations.leave_out(
                first.row, f"{first.cell('resource')} becomes a port that holds its address"
            )
        for interface in host.interfaces:
            port = self._add("port", host, {})
            port.body |= self._plugged(interface, port)

    def _router(self, host: _Host) -> None:
        router = self._add("router", host, {})
        for interface in host.interfaces:
            assert interface.network.declared
            for address, subnet in interface.addresses:
                assert subnet.declared
                if address == subnet.declared.body.get("gateway_ip"):
                    router.body.setdefault("subnets", []).append(subnet.declared.key)
                    interface.network.declared.serve(router.project)
                else:
                    router.body["external_network"] = self._external(interface)
                    router.body.setdefault("external_fixed_ips", []).append({"ip_address": address})

    def _floating(self, host: _Host) -> None:
        interface = host.interfaces[0]
        pinned = {"floating_ip_address": interface.addresses[0][0]} if interface.addresses else {}
        self._add(FLOATING_IP.name, host, {"network": self._external(interface)} | pinned)
        message = (
            f"{interface.entry.cell('resource')} keeps its address, but the sheet does not say where it leads"
        )
        self._declarations.leave_out(interface.entry.row, message, "give it its `server` or `port`")

    def _external(self, interface: _Interface) -> str:
        if interface.network.declared and not interface.network.record:
            interface.network.declared.body["external"] = True
        return self._places.key_of(interface.network, interface.entry)

    def _plugged(self, interface: _Interface, holder: Declared) -> Values:
        """The keys that a port and a server's interface have in common."""
        key, name = self._places.key_of(interface.network, interface.entry), interface.entry.cell("dns_name")
        if interface.network.declared:
            interface.network.declared.serve(holder.project)
        item = {
            "network": key,
            "fixed_ips": [_pinned(*each) for each in interface.addresses],
            "mac_address": interface.mac_address,
            "dns_name": name and name != interface.entry.name and name.lower(),
        }
        return {name: value for name, value in item.items() if value}


def _made_up_key(entry: Entry) -> str:
    """With no dot, since exports would take that for the start of a domain."""
    return "ip-" + re.sub("[.:]+", "-", str(entry.addresses[0] if entry.addresses else entry.mac_address))


def _identity(entry: Entry) -> Hashable:
    if entry.key:
        return entry.cell("stack"), entry.cell("resource")
    return entry.name.casefold() if entry.name else entry


def _is_shared(network: SheetNetwork) -> bool:
    return network.record is not None and network.record.values["shared"]


def _about(host: _Host) -> Values:
    """The first project, and all descriptions and tags."""
    about: Values = {}
    for entry in reversed(host.entries):
        about |= entry.about
    descriptions = dict.fromkeys(filter(None, (each.about.get("description") for each in host.entries)))
    tags = sorted({tag for each in host.entries for tag in each.about.get("tags", ())})
    return about | {
        name: value for name, value in (("description", "; ".join(descriptions)), ("tags", tags)) if value
    }


def _check_address(entry: Entry, address: str, subnet: SheetSubnet) -> None:
    if earlier := subnet.holders.get(address):
        raise BadRow(f"{earlier.row.seen_from(entry.row)} has {address} too")
    low, high = usable_span(subnet.block)
    is_anycast = subnet.block.version == 6 and (entry.kind == "router" or subnet.block.size <= 2)
    if not (low <= ip_number(address) <= high or is_anycast):
        hint = "correct it; for a column of subnets, give --column cidr=HEADING"
        raise BadRow(
            f"{address} is the first or last address of {subnet.block}, which no host can have", hint
        )


def _note_gateway(entry: Entry, subnet: SheetSubnet) -> None:
    gateway = entry.settings.get("gateway_ip")
    if not (gateway and subnet.declared and ip_version(gateway) == subnet.block.version):
        return
    if (earlier := subnet.declared.body.setdefault("gateway_ip", gateway)) != gateway:
        raise BadRow(f"an earlier row gives {subnet.block} the gateway {earlier or 'none'}")


def _pinned(address: str, subnet: SheetSubnet) -> Values:
    """Neutron lets nobody name the first address of a /31 or /32, so it is made the only one in the pools."""
    block = subnet.block
    if subnet.declared and block.size <= 2 and address == ip_text(block.first, block.version):
        subnet.declared.body["allocation_pools"] = [{"start": address, "end": address}]
        return {"subnet": subnet.declared.key}
    return {"ip_address": address}
