"""The addresses that a subnet keeps for DHCP (IP-12)."""

from topoplan.planner.engine.addresses.subnet_index import IndexedSubnet
from topoplan.planner.engine.claims.capacity import capacity
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.ip import ip_number, ip_text
from topoplan.planner.model.kinds.subnet import Subnet, default_pools
from topoplan.planner.model.wording import counted


def dhcp_share(draft: Draft, subnet: IndexedSubnet) -> int:
    if not subnet.resource.values["enable_dhcp"] or subnet.auto_address or subnet.block is None:
        return 0
    stated = draft.site.dhcp_addresses
    share = draft.capabilities.dhcp_addresses if stated is None else stated
    return max(share, int(draft.capabilities.metadata_port))


def keep_dhcp(draft: Draft, wanted: Wanted[Subnet], subnet: IndexedSubnet) -> list[int]:
    """Renews those that are held. On a cloud, what is seen there wins."""
    share = dhcp_share(draft, subnet)
    held = subnet.resource.values["dhcp_addresses"]
    if seen := _seen(draft, subnet):
        held, share = seen, len(seen)
    kept: list[int] = []
    for number in sorted(ip_number(text) for text in held if subnet.holds(text)):
        valid = seen or ((number in subnet.pools or not subnet.is_new) and number != subnet.gateway)
        if len(kept) < share and valid and draft.book.keep((subnet.space, number, number), wanted):
            kept.append(number)
    return kept


def place_dhcp(draft: Draft, wanted: Wanted[Subnet], subnet: IndexedSubnet, kept: list[int]) -> list[str]:
    """Adds the lowest free addresses of the pools to those that were kept, until DHCP has its share."""
    share = len(kept) if _seen(draft, subnet) else dhcp_share(draft, subnet)
    while len(kept) < share and (own := draft.book.reserved_for(wanted, subnet.space, subnet.pools)):
        kept.append(own)
        draft.book.planned.add((subnet.space, own, own), wanted)
    for free in draft.book.supply(subnet.space, _source(draft, subnet)) if len(kept) < share else ():
        while free and len(kept) < share:
            kept.append(number := free.lowest)
            free.remove(number, number)
            draft.book.planned.add((subnet.space, number, number), wanted)
    if len(kept) < share:
        _report_shortage(draft, wanted, subnet, share, len(kept))
    texts = [ip_text(number, subnet.version) for number in sorted(kept)]
    if texts:
        wanted.note(f"{', '.join(texts)}: kept for DHCP, as the site's dhcp_addresses is {share}")
    return texts


def _source(draft: Draft, subnet: IndexedSubnet) -> Intervals:
    """Neutron makes no subnet without pools, so OVN takes its address before they are emptied (OVN-5)."""
    if subnet.pools or not (draft.capabilities.metadata_port and subnet.is_new and subnet.block):
        return subnet.pools
    pools = default_pools(subnet.block, subnet.resource.values["gateway_ip"])
    return capacity(subnet.resource.with_values(subnet.resource.values | {"allocation_pools": pools}))


def spare_for_dhcp(draft: Draft, subnet: IndexedSubnet, free: Intervals) -> None:
    """Keeps a raised share free on another stack's subnet, until that stack's next apply takes it up."""
    if subnet.wanted is None and not draft.capabilities.remote:
        for _ in range(dhcp_share(draft, subnet) - len(subnet.resource.values["dhcp_addresses"])):
            if free:
                free.remove(free.lowest, free.lowest)


def _seen(draft: Draft, subnet: IndexedSubnet) -> list[str]:
    lives_on = subnet.resource.values["enable_dhcp"] and not subnet.is_new
    return draft.seen_dhcp.get(subnet.id, []) if lives_on else []


def _report_shortage(
    draft: Draft, wanted: Wanted[Subnet], subnet: IndexedSubnet, share: int, placed: int
) -> None:
    message = f"DHCP needs {counted(share, 'address', 'addresses')} from the pools, which have {placed} free"
    hint = "grow the pools, or set `enable_dhcp: false`"
    if subnet.pools.size < share or draft.capabilities.remote:
        if wanted.changes(subnet.resource.values, "allocation_pools", "enable_dhcp"):
            is_fatal = draft.capabilities.metadata_port and not placed  # OVN-5
            draft.report(wanted, (error if is_fatal else warning)("no-room-for-dhcp", message, hint))
        return
    claims = ((subnet.space, n, n) for first, last in subnet.pools for n in range(first, last + 1))
    book = draft.book
    holders = (
        book.planned.holder(c) or book.outsider(c) or book.reservations.against(c, "", "") for c in claims
    )
    holder = next((each for each in holders if each and each is not wanted), wanted)
    message += f"; the rest are held, the lowest by {holder.describe(draft.stack)}"
    draft.report(wanted, error("no-room-for-dhcp", message, hint, path=("enable_dhcp",)))
