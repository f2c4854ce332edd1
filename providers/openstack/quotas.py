"""Whether a plan fits its projects' quotas, at the fullest moment of its steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import Resource
from topoplan.providers.openstack.cloud import Cloud
from topoplan.providers.openstack.rules import all_rules

Quota = dict[str, tuple[int, int]]  # the limit, which is negative if there is none, and what is used

_NEUTRON = {
    "subnet_pool": "subnetpool",
    "network": "network",
    "subnet": "subnet",
    "security_group": "security_group",
    "router": "router",
    "port": "port",
    "floating_ip": "floatingip",
}
_NOVA = {"instances": "Instances", "cores": "Cores", "ram": "RAM"}
_FIRST_RULES = 2  # that Neutron gives every new group, even if they are then deleted


def _footprint(cloud: Cloud, resource: Resource | None) -> Counter[str]:
    if resource is None:
        return Counter()
    values = resource.values
    uses = Counter([_NEUTRON[resource.kind]] if resource.kind in _NEUTRON else [])
    match resource.kind:
        case "security_group":
            uses["security_group_rule"] = len(all_rules(values))
        case "router":
            uses["port"] = len(values["subnets"])
        case "subnet":
            uses["port"] = bool(values["router"])
        case "server":
            flavor = cloud.flavors.get(values["flavor"]) or {"vcpus": 0, "ram": 0}
            uses.update(instances=1, cores=flavor["vcpus"], ram=flavor["ram"])
            uses["port"] = sum(not interface["port"] for interface in values["interfaces"])
    return uses


def peaks(cloud: Cloud, steps: list[Step]) -> dict[str, Counter[str]]:
    """By project: the most that it ever needs beyond what it uses now."""
    levels: dict[str, Counter[str]] = defaultdict(Counter)
    highest: dict[str, Counter[str]] = defaultdict(Counter)
    for step in steps:
        resource = step.after or step.before
        if not resource or step.op == "forget" or not (project := resource.values["project"]):
            continue
        growth = _footprint(cloud, step.after)
        growth.subtract(_footprint(cloud, step.before))
        briefly = Counter[str]()
        if (
            step.op == "create"
            and resource.kind == "security_group"
            and not resource.values["default_egress"]
        ):
            briefly["security_group_rule"] = _FIRST_RULES
        for name, more in growth.items():
            levels[project][name] += more
            # A router's ports count, but Neutron never refuses them.
            if more + briefly[name] > 0 and not (name == "port" and resource.kind in ("router", "subnet")):
                highest[project][name] = max(highest[project][name], levels[project][name] + briefly[name])
    return {project: +needs for project, needs in highest.items()}


def of_neutron(cloud: Cloud, project_id: str) -> Quota:
    details = cloud.neutron.call("GET", f"/quotas/{project_id}/details")["quota"]
    return {name: (each["limit"], each["used"] + each["reserved"]) for name, each in details.items()}


def of_nova(cloud: Cloud, project_id: str) -> Quota:
    query = None if project_id == cloud.login.project_id else {"tenant_id": project_id}
    limits = cloud.nova.call("GET", "/limits", query=query)["limits"]["absolute"]
    return {
        name: (limits["maxTotal" + word + "Size" * (name == "ram")], limits[f"total{word}Used"])
        for name, word in _NOVA.items()
    }


def sources(needs: Counter[str]) -> Iterator[tuple[str, Callable[[Cloud, str], Quota]]]:
    if needs.keys() - _NOVA.keys():
        yield "network", of_neutron
    if needs.keys() & _NOVA.keys():
        yield "compute", of_nova


def excesses(project: str, needs: Counter[str], quota: Quota) -> Iterator[Diagnostic]:
    for name, (limit, used) in sorted(quota.items()):
        if needs[name] and 0 <= limit < used + needs[name]:
            message = (
                f"project {project} has used {used:,} of its {name} quota of {limit:,}, "
                f"and this plan needs {needs[name]:,} more"
            )
            yield error(
                "over-quota", message, f"ask for less, or have the quota raised to {used + needs[name]:,}"
            )
