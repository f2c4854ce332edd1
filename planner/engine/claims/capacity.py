"""What a subnet, a subnet pool or a segment range has to give, and the space it is claimed in."""

from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.model.claims import address_space, prefix_space, segment_space
from topoplan.planner.model.ip import Block, ip_number
from topoplan.planner.model.resources import Resource

SUPPLIERS = ("segment_range", "subnet_pool", "subnet")


def capacity(resource: Resource) -> Intervals:
    values = resource.values
    if resource.kind == "segment_range":
        return Intervals([(values["minimum"], values["maximum"])])
    if resource.kind == "subnet_pool":
        return Intervals((block.first, block.last) for block in map(Block.parse, values["prefixes"]))
    pools = values["allocation_pools"] or ()
    return Intervals((ip_number(pool["start"]), ip_number(pool["end"])) for pool in pools)


def space_of(resource: Resource) -> str:
    values = resource.values
    if resource.kind == "segment_range":
        return segment_space(values["network_type"], values["physical_network"])
    if resource.kind == "subnet_pool":
        return prefix_space(resource.id, values["ip_version"])
    return address_space(resource.id)
