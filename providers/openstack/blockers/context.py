"""What the blockers look things up in."""

from collections import defaultdict
from functools import cached_property

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.plan import Plan, Step
from topoplan.planner.model.resources import Resource, Values
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.survey.refresh import Refresh


class Context:
    def __init__(self, seen: Refresh, plan: Plan) -> None:
        self.seen, self.plan = seen, plan
        self.cloud, self.inventory = seen.reader.cloud, seen.inventory
        self.admin = self.cloud.login.admin

    @cached_property
    def made(self) -> set[str]:
        """The ids of what the plan creates or replaces."""
        return {step.subject.id for step in self.plan.steps if step.op == "create"}

    @cached_property
    def stepped(self) -> set[str]:
        return {step.subject.id for step in self.plan.steps}

    def object_of(self, step: Step) -> Json | None:
        """None once a replacement has deleted it."""
        resource = step.subject
        is_new = resource.id in self.made and step.op not in ("move", "detach", "delete")
        return None if is_new else self.inventory.of(resource.kind, resource.id)

    def lasting(self, kind: str, resource_id: str | None) -> Json | None:
        """The object of a resource that the plan does not make anew."""
        return self.inventory.of(kind, resource_id) if resource_id and resource_id not in self.made else None

    def is_changed(self, port: Json) -> bool:
        """Whether the plan has a step for a port, or for the resource that it is a part of."""
        ids, mark = self.inventory.ids, self.seen.marker.on(port)
        if not (port["id"] in ids or port["device_id"]):
            return mark is not None  # it is the own port of a server that was never built
        return (ids.get(port["id"]) or ids.get(port["device_id"])) in self.stepped

    def name(self, resource: Resource) -> str:
        return resource.describe(self.plan.stack)

    @cached_property
    def subnets_on(self) -> dict[str, list[Resource]]:
        """By the network's id, as the plan leaves them."""
        found = defaultdict(list)
        for each in self.plan.outlook.values():
            if each.kind == "subnet":
                found[each.values["network"]].append(each)
        return found

    @cached_property
    def members_of(self) -> dict[str, list[Json]]:
        """The ports in each security group, by the cloud's id."""
        found = defaultdict(list)
        for port in self.inventory.objects["port"].values():
            for group in port.get("security_groups") or ():
                found[group].append(port)
        return found

    @cached_property
    def trunks(self) -> dict[str, str]:
        """The trunk of each parent port and subport, by the cloud's ids. Only a parent shows it."""
        found = {}
        for port in self.inventory.objects["port"].values():
            if trunk := port.get("trunk_details"):
                members = (port["id"], *(each["port_id"] for each in trunk["sub_ports"]))
                found.update(dict.fromkeys(members, trunk["trunk_id"]))
        return found

    @cached_property
    def forwardings(self) -> list[tuple[Json, Json]]:
        """Each port forwarding, after its floating IP."""
        floating_ips = self.inventory.objects["floating_ip"].values()
        return [(each, rule) for each in floating_ips for rule in each.get("port_forwardings") or ()]


def sent_values(before: Resource | None, after: Resource) -> Values:
    """The values that the cloud has yet to accept."""
    was = before.values if before else KINDS[after.kind].defaults
    return {name: value for name, value in after.values.items() if value != was[name]}


def in_use(what: str, user: str, hint: str) -> Diagnostic:
    return error("in-use", f"{what}: it is used by {user}, which topoplan does not manage", hint)


def forwarding_in_the_way(what: str, floating_ip: Json) -> Diagnostic:
    hint = f"delete it first: `openstack floating ip port forwarding list {floating_ip['id']}` shows it"
    return in_use(what, f"a port forwarding of {floating_ip['floating_ip_address']}", hint)
