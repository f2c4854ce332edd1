"""The provider `openstack`."""

from collections.abc import Sequence
from functools import cached_property

from topoplan.planner.applying.provider import Discovery
from topoplan.planner.model.address import split_address
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, error, warning
from topoplan.planner.model.plan import Plan, Step
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import Survey, World
from topoplan.providers.openstack import memory, steps, topology
from topoplan.providers.openstack.cloud import Cloud
from topoplan.providers.openstack.marks import mark_on
from topoplan.providers.openstack.refresh import Refresh
from topoplan.providers.openstack.review import Review


class OpenStackProvider:
    remote = True

    def __init__(self, desired: Desired) -> None:
        self._desired = desired
        self._builder: steps.Builder | None = None  # until the cloud has been seen

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud(self._desired.provider)

    def survey(self, world: World, refresh: bool) -> Survey:
        if not refresh:
            return memory.recall(self._desired, world)
        binding = self._cloud.login.binding()
        if world.stack.binding not in (None, binding):
            return Survey(binding)  # the planner refuses it; nothing here is the stack's
        seen = Refresh(self._desired, world, self._cloud)
        survey = seen.survey()
        survey.memory = memory.remember(survey, world)
        self._builder = steps.Builder(self._desired, seen)
        return survey

    def review(self, plan: Plan) -> list[Diagnostic]:
        if self._builder:
            return list(map(self._desired.locate, Review(self._cloud, plan).run()))
        message = "quotas, images, flavors and what else only the cloud knows were not checked"
        return [warning("not-checked", message, "plan without --no-refresh")] if plan.steps else []

    def tidy(self) -> None:
        assert self._builder
        self._builder.tidy()

    def batches(self, wave: Sequence[Step]) -> list[Sequence[Step]]:
        return steps.batches(wave)

    def carry_out(self, steps: Sequence[Step]) -> list[Resource | None]:
        assert self._builder
        return self._builder.carry_out(steps)

    def negotiated(self) -> dict[str, str]:
        return {"compute": str(self._cloud.nova.version)}

    def check_topology(self, project: str) -> list[Diagnostic]:
        if topology.EXTENSION in self._cloud.neutron.extensions:
            return topology.dry_run(self._cloud, project)
        message = (
            f"this Neutron lacks the extension {topology.EXTENSION}, which is needed for `networks: auto`"
        )
        return [error("missing-extension", message, "declare a network for the project")]

    def discover(self, world: World) -> Discovery:
        seen = Refresh(self._desired, world, self._cloud, with_servers=True)
        found = Discovery(seen.survey(), {}, {})
        for _, thing in seen.matching.unmanaged:
            resource_id, mark = seen.inventory.ids[thing["id"]], mark_on(thing)
            if mark and seen.is_marked(thing):
                address = (mark.label or "").removeprefix(f"{world.stack.name}/")
                found.own[resource_id] = split_address(address)[1]
            elif mark:
                found.foreign[resource_id] = (
                    f"stack {mark.label.partition('/')[0]}" if mark.label else "a stack"
                )
            elif thing.get("device_id") and thing["device_id"] not in seen.inventory.objects["server"]:
                found.foreign[resource_id] = thing["device_owner"] or "another service"
        return found
