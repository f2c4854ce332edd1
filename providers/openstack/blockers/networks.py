"""What blocks the steps of ranges, pools and subnets. The engine knows all that blocks a network's."""

from collections.abc import Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import Block
from topoplan.planner.model.plan import Step
from topoplan.providers.openstack.blockers.context import Context, sent_values
from topoplan.providers.openstack.blockers.routers import of_new_interface, of_removed_interface
from topoplan.providers.openstack.inventory import describe
from topoplan.providers.openstack.services.http import Json

_LARGEST_RANGE = 100_000  # Neutron keeps a database row for each id of a range
_LARGEST_ID = 2**31 - 1


def of_segment_range(context: Context, step: Step, found: Json | None) -> Iterator[Diagnostic]:
    if not (step.after and sent_values(step.before, step.after).keys() & {"minimum", "maximum"}):
        return
    values = step.after.values
    if (size := values["maximum"] - values["minimum"] + 1) > _LARGEST_RANGE:
        message = f"Neutron would write a database row for each of the range's {size:,} ids"
        yield error("range-too-large", message, f"keep it to {_LARGEST_RANGE:,} ids", path=("maximum",))
    elif values["maximum"] > _LARGEST_ID:
        message = f"Neutron cannot store an id above {_LARGEST_ID:,}"
        yield error("range-too-large", message, "lower the maximum", path=("maximum",))


def of_subnet_pool(context: Context, step: Step, pool: Json | None) -> Iterator[Diagnostic]:
    if not (pool and step.after and (scope := pool.get("address_scope_id"))):
        return
    blocks = [Block.parse(prefix) for prefix in step.after.values["prefixes"]]
    for other in context.inventory.objects["subnet_pool"].values():
        is_changed = context.inventory.ids.get(other["id"]) in context.stepped
        if other.get("address_scope_id") == scope and not is_changed:
            for prefix in other["prefixes"]:
                if any(Block.parse(prefix).overlaps(block) for block in blocks):
                    name = describe("subnet_pool", other)
                    message = f"it would overlap {prefix} of {name}, in the same address scope"
                    yield error("value-taken", message, "choose other prefixes", path=("prefixes",))


def of_subnet(context: Context, step: Step, subnet: Json | None) -> Iterator[Diagnostic]:
    values = step.subject.values
    if step.op == "create":
        yield from _of_routed_network(context, step)
    elif step.op == "attach":
        yield from of_new_interface(context, context.plan.outlook[values["router"]], step.subject)
    elif step.op == "detach" and step.before:
        router = context.inventory.of("router", step.before.values["router"])
        yield from of_removed_interface(context, router, subnet) if router and subnet else ()


def _of_routed_network(context: Context, step: Step) -> Iterator[Diagnostic]:
    values = step.subject.values
    siblings = (context.lasting("subnet", each.id) for each in context.subnets_on[values["network"]])
    if "network:routed" not in values["service_types"] and any(s and s.get("segment_id") for s in siblings):
        message = "the other subnets of its network lie on segments, and topoplan can't name a segment"
        hint = "make the subnet with the openstack command, and adopt it"
        yield error("routed-network", message, hint, path=("network",))
