"""Subnets: their block, then the gateway and the pools that follow from it (SUB-5, SUB-6)."""

from topoplan.planner.engine.access import admin_only, may_choose_on
from topoplan.planner.engine.addresses.service_types import service_type_problems
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.carving import Carver, Plot, start_plot
from topoplan.planner.engine.subnets.rules import block_problems, mtu_problems, option_problems, usable_span
from topoplan.planner.model.ip import BITS, Block, ip_number, ip_order, ip_text, ip_version
from topoplan.planner.model.resources import Values


def resolve_subnets(draft: Draft, subnets: list[Wanted]) -> list[Plot]:
    """Settles the subnets and returns those that are sound. DHCP's addresses come later."""
    plots = [plot for wanted in subnets if (plot := start_plot(draft, wanted))]
    Carver(draft).place(plots)
    for plot in plots:
        _complete(draft, plot)
    return [plot for plot in plots if plot.wanted.id in draft.resources]


def _complete(draft: Draft, plot: Plot) -> None:
    wanted, values, block = plot.wanted, plot.values, plot.block
    if not may_choose_on(draft, plot.network):
        draft.report(wanted, admin_only("a subnet on another project's network", "network"))
    if block:
        values |= {"cidr": str(block), "prefixlen": block.prefixlen, "ip_version": block.version}
        if "gateway_ip" not in wanted.spec:
            values["gateway_ip"] = _default_gateway(plot, block)
        if "allocation_pools" not in wanted.spec:
            values["allocation_pools"] = _default_pools(block, values["gateway_ip"])
        draft.report(wanted, *block_problems(wanted, values, block, _was_carved(plot)))
    elif plot.pool:
        values["prefixlen"] = values["prefixlen"] or plot.pool.values["default_prefixlen"]
    elif values["cidr"]:
        values["ip_version"] = ip_version(values["cidr"])
    draft.report(wanted, *service_type_problems(values))
    if values["ip_version"]:
        draft.report(wanted, *option_problems(values), *mtu_problems(draft, values, plot.network))
    if wanted.id in draft.refused:
        return
    if block:
        values["allocation_pools"] = sorted(
            values["allocation_pools"], key=lambda pool: ip_order(pool["start"])
        )
    values["host_routes"] = sorted(values["host_routes"], key=lambda r: (r["destination"], r["nexthop"]))
    values["router"] = None  # routers are resolved later
    values["dhcp_addresses"] = wanted.held["dhcp_addresses"] if wanted.held else []
    draft.settle(wanted, values)


def _was_carved(plot: Plot) -> bool:
    """Whether the pool chose the block, even if the file has since written it down."""
    held = plot.wanted.held
    if "cidr" not in plot.wanted.spec:
        return True
    return bool(plot.pool and held and held["cidr"] == plot.values["cidr"] and held["subnet_pool"])


def _default_gateway(plot: Plot, block: Block) -> str | None:
    if block.first + 1 >> BITS[block.version]:
        return None  # the very last address has none after it
    first, second = (ip_text(block.first + offset, block.version) for offset in (0, 1))
    held = plot.wanted.held
    if block.version == 4:
        gateway = second
    elif plot.pool and held and held["cidr"] == str(block) and held["gateway_ip"] in (first, second):
        gateway = held["gateway_ip"]  # writing the block down, or removing it again, moves nothing
    else:
        gateway = first if "cidr" in plot.wanted.spec else second  # POOL-4
    plot.wanted.note(f"{gateway} is the default gateway of {block}")
    return gateway


def _default_pools(block: Block, gateway: str | None) -> list[Values]:
    pools = Intervals([usable_span(block)])
    if gateway and ip_version(gateway) == block.version and block.prefixlen < 128:
        pools.remove(ip_number(gateway), ip_number(gateway))
    return [
        {"start": ip_text(first, block.version), "end": ip_text(last, block.version)} for first, last in pools
    ]
