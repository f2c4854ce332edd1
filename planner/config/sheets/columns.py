"""The columns that an import reads, and the headings that they go by."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.wording import listed, nearest

# Besides its own name. Of a sheet's headings for one column, the earlier here wins.
COLUMNS = {
    "name": "",
    "host": "hostname, server, device/vm, virtual machine",
    "device": "parent",  # NetBox's host of an address; phpIPAM's switch, beside a hostname
    "dns_name": "fqdn",
    "ip_address": "ip, ip addr, ipv4, ipv4 address, ipv6, ipv6 address, primary ipv4, primary ipv6, address",
    "mac_address": "mac, mac addr, hardware address, hw address",
    "cidr": "prefix, network address",
    "mask": "netmask, subnet mask, prefix length, prefixlen",
    "subnet": "subnet name",
    "network": "network name, vlan name",
    "segmentation_id": "vlan id, vid, vlan, vlan number",
    "network_type": "",
    "physical_network": "physnet, vlan domain, site, scope, vlan group",
    "vrf": "",
    "gateway_ip": "gateway, default gateway",
    "allocation_pools": "",
    "enable_dhcp": "dhcp",
    "status": "",
    "segment_ids": "",
    "project": "tenant",
    "description": "comment, comments, note, notes",
    "tags": "tag",
    "image": "",
    "flavor": "",
    "stack": "",
    "resource": "",  # `address`, in what `export csv` writes
}
# A row of headings has at least one of these.
_TELLING = {"ip_address", "mac_address", "cidr", "subnet", "network", "segmentation_id"}

Positions = dict[str, list[int]]  # by column; only ip_address may have several


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


_HEADINGS = {
    name: [_plain(each) for each in (name, *others.split(",")) if each] for name, others in COLUMNS.items()
}


def chosen_columns(assignments: Sequence[str]) -> dict[str, str]:
    """From `--column NAME=HEADING`. An empty heading leaves the column unread."""
    chosen = {}
    for assignment in assignments:
        word, equals, heading = assignment.partition("=")
        name = next((name for name, headings in _HEADINGS.items() if _plain(word) in headings), None)
        if not (equals and name):
            close = nearest(word, COLUMNS) if equals else None
            hint = (
                f"did you mean {close}?" if close else f"the names are {listed(list(COLUMNS), len(COLUMNS))}"
            )
            raise TopoplanError(
                error("usage", f"--column {assignment} is not of the form NAME=HEADING", hint)
            )
        chosen[name] = heading
    return chosen


def find_columns(cells: Sequence[str], chosen: Mapping[str, str]) -> Positions:
    """Nothing, unless the cells look like a row of headings."""
    plain = [_plain(cell) for cell in cells]
    found = {
        name: [plain.index(key)] for name, each in chosen.items() if (key := _plain(each)) and key in plain
    }
    if {"stack", "address", "ipaddress"} <= set(plain):
        found.setdefault("resource", [plain.index("address")])
    taken = {places[0] for places in found.values()}
    for name, headings in _HEADINGS.items():
        places = [
            place
            for key in headings
            for place, each in enumerate(plain)
            if each == key and place not in taken
        ]
        if name == "ip_address" and places[1:]:  # beside another heading, `address` is a street's
            places = [place for place in places if plain[place] != "address"]
        if places and name not in chosen and name not in found:
            found[name] = places if name == "ip_address" else places[:1]
    if "name" in found or "host" in found:
        found.pop("device", None)
    return found if _TELLING & found.keys() else {}
