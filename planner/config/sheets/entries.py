"""What one row says, with every value checked."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from topoplan.planner.config.addresses import Malformed, parse_address, parse_cidr, parse_mac
from topoplan.planner.config.quoting import quoted
from topoplan.planner.config.sheets.table import BadRow, Row
from topoplan.planner.model.address import default_name, split_address
from topoplan.planner.model.ip import Block, ip_version
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.kinds.subnet import AllocationPool
from topoplan.planner.model.resources import Values
from topoplan.planner.model.site import SEGMENT_LIMITS

T = TypeVar("T")

_YES, _NO = {"yes", "y", "true", "on", "1", "x"}, {"no", "n", "false", "off", "0"}
_NO_VLAN = {"na", "none", "0", "untagged"}
_LOOKS_LIKE_A_BLOCK = re.compile(
    r"[0-9]+(\.[0-9]+){2,}(\s*/.*)?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*(\s*/.*)?"
)
_LONGEST_DESCRIPTION = 255
_USUAL_PHYSICAL_NETWORK = "physnet1"


class Segment(NamedTuple):
    network_type: str
    physical_network: str | None
    segmentation_id: int | None


@dataclass(eq=False)
class Entry:
    row: Row
    kind: str | None  # None for a host that the sheet says no more of
    key: str | None  # as `export csv` had it
    name: str | None
    addresses: list[str]
    blocks: list[Block]  # from its own columns, and from the masks of its addresses
    mac_address: str | None
    subnet: str | None
    network: str | None
    segment: Segment | None
    vrf: str | None
    settings: Values  # for its subnet
    about: Values  # project, description and tags

    def cell(self, column: str) -> str | None:
        return self.row.cells.get(column)


def read_entry(row: Row) -> Entry:
    """Raises `BadRow`."""
    cells = row.cells
    names = {column: cells.get(column) for column in ("subnet", "network")}
    written, mask = _items(cells.get("cidr")), cells.get("mask", "").lstrip("/")
    if len(written) == 1 and re.fullmatch(r"/?[0-9]{1,3}", written[0]):  # under `prefix`, a length
        mask = written.pop().lstrip("/")
    for column, text in names.items():
        if text and _LOOKS_LIKE_A_BLOCK.fullmatch(text) and not (column == "subnet" and "resource" in cells):
            written, names[column] = written or _items(text), None
    blocks = [_block(text, mask) for text in written]
    addresses = []
    for text in _items(cells.get("ip_address")):
        address, _, length = text.partition("/")
        addresses.append(address := _parsed(parse_address, address, "the address"))
        length = length or (mask if ip_version(address) == 4 or (mask.isdecimal() and int(mask) > 32) else "")
        if length and not any(block.holds(address) for block in blocks):
            blocks.append(Block.parse(_parsed(parse_cidr, f"{address}/{length}", "the address")[0]))
    segment, vlan_name = _segment(cells)
    kind, key = split_address(cells.get("resource", ""))
    name = next(filter(None, map(cells.get, ("host", "name", "device", "dns_name"))), None)
    entry = Entry(
        row,
        kind if kind in KINDS and key else None,
        default_name(key) if kind in KINDS else None,
        name,
        addresses,
        blocks,
        _parsed(parse_mac, mac, "the MAC") if (mac := cells.get("mac_address")) else None,
        names["subnet"],
        names["network"] or vlan_name,
        segment,
        None if (vrf := cells.get("vrf", "")).lower() in ("", "global", "default") else vrf,
        _settings(cells, addresses),
        _about(cells),
    )
    entry.kind = entry.kind or _kind_of(entry)
    return entry


def _kind_of(entry: Entry) -> str | None:
    is_named_host = entry.name and (entry.row.has_address_column or entry.cell("host"))
    if entry.addresses or entry.mac_address or is_named_host:
        return None
    if entry.blocks:
        return "subnet_pool" if (entry.cell("status") or "").lower() == "container" else "subnet"
    if entry.name and (entry.network or entry.subnet) and not entry.segment:
        return None
    if entry.segment or entry.network:
        return "network"
    said = (
        f"{quoted(entry.subnet)} is not a CIDR"
        if entry.subnet
        else "it has no address, CIDR, network or VLAN"
    )
    raise BadRow(said)


def _items(text: str | None) -> list[str]:
    return re.findall(r"[^\s,;]+", re.sub(r"\s*/\s*", "/", text or ""))


def _parsed(parse: Callable[[str], T], text: str, subject: str) -> T:
    try:
        return parse(text)
    except Malformed as failure:
        raise BadRow(f"{subject} is {quoted(text)}, which {failure.cause}", failure.hint) from None


def _block(text: str, mask: str) -> Block:
    text = f"{text}/{mask}" if mask and "/" not in text else text
    cidr, has_host_bits = _parsed(parse_cidr, text, "the subnet")
    if "/" not in text:
        raise BadRow(f"the subnet {text} has no prefix length", "add one, or a column for the mask")
    if has_host_bits:
        raise BadRow(f"the subnet {text} has host bits set", f"write {cidr}, if that is what it means")
    return Block.parse(cidr)


def _segment(cells: dict[str, str]) -> tuple[Segment | None, str | None]:
    """And the VLAN's name, where it is given as NetBox does: `office (10)`."""
    text, network_type = cells.get("segmentation_id", ""), cells.get("network_type", "").lower()
    if network_type not in ("", "flat", "local", *SEGMENT_LIMITS):
        raise BadRow(
            f"{quoted(network_type)} is no network type", "write vlan, vxlan, geneve, gre, flat or local"
        )
    number = name = None
    if match := re.fullmatch(r"(?i)(?:vlan\s*)?([0-9]{1,10})(?:[.,]0+)?|(.+?)\s*\(([0-9]{1,10})\)", text):
        number, name = int(match[1] or match[3]) or None, match[2]
    elif text and text.lower() not in _NO_VLAN:
        raise BadRow(
            f"the VLAN is {quoted(text)}, which is no number",
            "for a column of names, give --column network=HEADING",
        )
    if not (network_type := network_type or ("vlan" if number else "")):
        return None, None
    if number and number > (limit := SEGMENT_LIMITS.get(network_type, 0)):
        raise BadRow(
            f"{number} is no {network_type} id", f"use an id from 1 to {limit}" if limit else "remove it"
        )
    place = (
        cells.get("physical_network", _USUAL_PHYSICAL_NETWORK) if network_type in ("vlan", "flat") else None
    )
    return Segment(network_type, place, number), name


def _settings(cells: dict[str, str], addresses: list[str]) -> Values:
    settings: Values = {}
    gateway = cells.get("gateway_ip", "no").lower()
    if gateway in _YES:  # phpIPAM marks the address that is the gateway
        settings |= {"gateway_ip": addresses[0]} if addresses else {}
    elif gateway not in _NO:
        settings["gateway_ip"] = None if gateway == "none" else _parsed(parse_address, gateway, "the gateway")
    if pools := cells.get("allocation_pools"):
        items = [] if pools.lower() == "none" else _items(re.sub(r"\s*-\s*", "-", pools))
        settings["allocation_pools"] = [*map(_pool, items)]
    if dhcp := cells.get("enable_dhcp", "").lower():
        if dhcp not in _YES | _NO:
            raise BadRow(f"DHCP is {quoted(dhcp)}, which is neither yes nor no")
        settings["enable_dhcp"] = dhcp in _YES
    return settings


def _pool(text: str) -> AllocationPool:
    start, _, end = text.partition("-")
    start, end = (_parsed(parse_address, each, "an end of the pool") for each in (start, end or start))
    return {"start": start, "end": end}


def _about(cells: dict[str, str]) -> Values:
    description = " ".join(cells.get("description", "").split())
    if len(description) > _LONGEST_DESCRIPTION:
        message = (
            f"the description has {len(description):,} characters, and {_LONGEST_DESCRIPTION} are the most"
        )
        raise BadRow(message, "shorten it, or leave the column unread with --column description=")
    tags = sorted({each.strip() for each in cells.get("tags", "").split(",")} - {""})
    about = {"project": cells.get("project"), "description": description, "tags": tags}
    return {name: value for name, value in about.items() if value}
