"""From all the rows to all the declarations."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from topoplan.planner.config.sheets.declarations import Declarations
from topoplan.planner.config.sheets.entries import Entry, read_entry
from topoplan.planner.config.sheets.hosts import Hosts
from topoplan.planner.config.sheets.places import Places, SheetSubnet
from topoplan.planner.config.sheets.pools import Pools, mark_supernets
from topoplan.planner.config.sheets.table import BadRow, Row
from topoplan.planner.model.ip import ip_order, ip_text
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.kinds.subnet import default_pools
from topoplan.planner.model.resources import Resource


def declare(rows: list[Row], ledger: list[Resource], stack: str, *, is_alone: bool = False) -> Declarations:
    """Each row comes out as a declaration, a part of one, or a diagnostic. `is_alone` is as in `Places`."""
    made = Declarations()

    def each_of(items: Iterable[Entry], add: Callable[[Entry], object]) -> None:
        for entry in items:
            try:
                add(entry)
            except BadRow as fault:
                made.diagnostics.append(entry.row.placed(fault.diagnostic))

    entries = _entries(rows, made)
    mark_supernets(entries)
    by_kind = {kind: [each for each in entries if each.kind == kind] for kind in KINDS}
    places, pools = Places(made, ledger, stack, is_alone), Pools(made)
    each_of(by_kind.pop("segment_range"), lambda entry: _add_range(entry, made))
    each_of(sorted(by_kind.pop("subnet_pool"), key=_widest_first), pools.add)
    each_of(by_kind.pop("network"), lambda entry: _add_network(entry, places))
    subnets = sorted(by_kind.pop("subnet"), key=lambda entry: entry.row.is_title)
    each_of(subnets, lambda entry: [places.add_subnet(entry, block) for block in entry.blocks])
    holders = [each for each in entries if each.kind is None or KINDS[each.kind].bindings]
    # Where masks differ, the widest gives the subnet. What fails here is reported below.
    for entry in sorted((each for each in holders if each.blocks), key=_widest_first):
        for address in entry.addresses:
            with suppress(BadRow):
                places.subnet_of(entry, address)
    hosts = Hosts(made, places)
    each_of(holders, hosts.add)
    hosts.declare()
    pools.supply(places.subnets)
    for subnet in places.subnets:
        _complete(subnet, made)
    for entry in (each for kind, group in by_kind.items() if not KINDS[kind].bindings for each in group):
        made.leave_out(entry.row, f"{entry.cell('resource')} is left out, since a sheet has only its name")
    return made


def _entries(rows: list[Row], made: Declarations) -> list[Entry]:
    entries = []
    for row in rows:
        try:
            entries.append(read_entry(row))
        except BadRow as fault:
            made.diagnostics.append(row.placed(fault.diagnostic))
    return entries


def _widest_first(entry: Entry) -> tuple[int, bool]:
    """And of those, first the rows that say which network it is on."""
    return min((block.prefixlen for block in entry.blocks), default=0), not (entry.segment or entry.network)


def _add_network(entry: Entry, places: Places) -> None:
    number = entry.segment and entry.segment.segmentation_id
    places.add_network(entry, entry.network or entry.name, f"vlan-{number}", entry.about)


def _add_range(entry: Entry, made: Declarations) -> None:
    ids = re.fullmatch(r"([0-9]{1,10})(?:\.\.|-)([0-9]{1,10})", entry.cell("segment_ids") or "")
    if not (ids and entry.segment):
        made.leave_out(
            entry.row, f"{entry.cell('resource')} is left out, since the sheet lacks its segment_ids"
        )
        return
    body = {name: value for name, value in entry.segment._asdict().items() if value}
    body |= {"minimum": int(ids[1]), "maximum": int(ids[2])} | entry.about
    body |= {"shared": False} if entry.about.get("project") == "default" else {}
    made.add("segment_range", entry.key or "", entry.name, body, entry.row)


def _complete(subnet: SheetSubnet, made: Declarations) -> None:
    """Leaves out what goes without saying, and keeps DHCP off the hosts' addresses."""
    assert subnet.declared
    block, body = subnet.block, subnet.declared.body
    if block.size <= 2:
        body.setdefault("gateway_ip", None)
    gateway = body.get(
        "gateway_ip", ip_text(block.first + (block.version == 4 and block.size > 2), block.version)
    )
    pools = body.get("allocation_pools", usual := default_pools(block, gateway))
    if pools == usual:
        body.pop("allocation_pools", None)
    lowest = min((pool["start"] for pool in pools), key=ip_order, default=None)
    if body["enable_dhcp"] and lowest in subnet.holders:
        message = f"DHCP is left off, since it would take {lowest}, which a host has"
        made.leave_out(
            subnet.declared.row, message, "turn it on after the first apply; it then takes a free one"
        )
    elif body["enable_dhcp"]:
        del body["enable_dhcp"]
        return
    body["enable_dhcp"] = False
