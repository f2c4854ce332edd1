"""What blocks the steps of subnet pools and subnets. The engine knows all that blocks a network's."""

from collections.abc import Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import Block
from topoplan.planner.model.plan import Step
from topoplan.providers.openstack.blockers.context import Context
from topoplan.providers.openstack.blockers.routers import of_new_interface, of_removed_interface
from topoplan.providers.openstack.service import Json
from topoplan.providers.openstack.strays import describe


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
