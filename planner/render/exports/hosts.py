"""Names for /etc/hosts, and static leases for dnsmasq."""

from collections import defaultdict

from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.ip import ip_version
from topoplan.planner.model.kinds import HOSTS
from topoplan.planner.model.kinds.port import PORT
from topoplan.planner.model.kinds.server import SERVER
from topoplan.planner.model.kinds.subnet import SUBNET, Subnet
from topoplan.planner.model.resources import Resource
from topoplan.planner.render.exports.inventory import Export, Inventory


def hosts(inventory: Inventory) -> Export:
    kinds = HOSTS
    lines = [
        f"{held.ip_address}\t{' '.join(dict.fromkeys([inventory.qualified(name), name]))}\n"
        for name, host in inventory.hosts(*kinds)
        for held in inventory.addresses(host)
    ]
    return Export("".join(lines), inventory.renamings(*kinds))


def dnsmasq(inventory: Inventory) -> Export:
    kinds = SERVER, PORT
    lines = []
    holders: dict[str, Resource] = {}
    for name, host in inventory.hosts(*kinds):
        by_mac = defaultdict(list)
        for held in inventory.addresses(host):
            if held.mac_address and _is_leased(inventory.find(SUBNET, held.subnet)):
                _refuse_repeat(held.ip_address, host, holders)
                by_mac[held.mac_address].append(held.ip_address)
        lines += [
            f"dhcp-host={mac},{lease},{name}\n" for mac, ips in by_mac.items() for lease in _leases(ips)
        ]
    return Export("".join(lines), inventory.renamings(*kinds))


def _is_leased(subnet: Subnet | None) -> bool:
    return subnet is None or (
        subnet["enable_dhcp"] and subnet["ipv6_address_mode"] not in ("slaac", "dhcpv6-stateless")
    )


def _leases(addresses: list[str]) -> list[str]:
    """A line takes one IPv4 address and any number of IPv6 ones."""
    four = [text for text in addresses if ip_version(text) == 4]
    six = [f"[{text}]" for text in addresses if ip_version(text) == 6]
    return [",".join(four[:1] + six), *four[1:]]


def _refuse_repeat(address: str, host: Resource, holders: dict[str, Resource]) -> None:
    """Networks may overlap, but dnsmasq won't start with two leases for one address."""
    if address in holders:
        message = (
            f"{holders[address].describe('')} and {host.describe('')} both hold {address}, on different "
            "networks, and dnsmasq refuses two leases for one address"
        )
        raise TopoplanError(error("export-address-clash", message, "export one --network at a time"))
    holders[address] = host
