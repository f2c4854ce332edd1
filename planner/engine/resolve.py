"""The engine's one entry: every wanted resource is worked out, kind by kind, or refused."""

from collections.abc import Mapping
from itertools import chain

from topoplan.planner.engine.access import member_problems
from topoplan.planner.engine.addresses.placement import keep_addresses, place_addresses
from topoplan.planner.engine.addresses.subnet_index import SubnetIndexes
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.holders.floating_ips import FloatingIps
from topoplan.planner.engine.holders.ports import Ports
from topoplan.planner.engine.holders.routers import Routers
from topoplan.planner.engine.holders.servers import Servers
from topoplan.planner.engine.security_groups import resolve_groups
from topoplan.planner.engine.segments.networks import resolve_networks
from topoplan.planner.engine.segments.ranges import resolve_ranges
from topoplan.planner.engine.subnets.pools import resolve_pools
from topoplan.planner.engine.subnets.subnets import resolve_subnets


def resolve(draft: Draft, wanted: Mapping[str, list[Wanted]]) -> None:
    """`wanted` is by kind, each list in the order in which automatic values are handed out."""
    if not draft.capabilities.admin:
        for each in chain.from_iterable(wanted.values()):
            draft.report(each, *member_problems(draft, each))
    resolve_ranges(draft, wanted["segment_range"])
    resolve_pools(draft, wanted["subnet_pool"])
    in_doubt = {each.spec["network_type"] for each in wanted["segment_range"] if each.id in draft.refused}
    resolve_networks(draft, wanted["network"], in_doubt)
    plots = resolve_subnets(draft, wanted["subnet"])
    resolve_groups(draft, wanted["security_group"])

    indexes = SubnetIndexes(draft, wanted["subnet"])
    routers = Routers(draft, indexes, wanted["router"], wanted["subnet"])
    holders = (
        routers,
        Ports(draft, indexes, wanted["port"]),
        Servers(draft, indexes, wanted["server"]),
        FloatingIps(draft, indexes, wanted["floating_ip"]),
    )
    subnets = [(plot.wanted, indexes.of(plot.network).subnets[plot.wanted.id]) for plot in plots]
    unmet = keep_addresses(draft, subnets, [request for each in holders for request in each.requests])
    routers.attach()
    place_addresses(draft, unmet)
    for group in holders:
        group.settle()
