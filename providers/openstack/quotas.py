"""Whether a plan fits its projects' quotas, at the fullest moment of its steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import Resource
from topoplan.providers.openstack.rules import all_rules
from topoplan.providers.openstack.services.cloud import Cloud

Quota = dict[str, tuple[int, int]]  # the limit, which is negative if there is none, and what is used
Needs = dict[str, int]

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


def _briefly(step: Step) -> Counter[str]:
    """What a step needs only while it runs: new rules come before old ones go."""
    if not step.after or step.after.kind != "security_group":
        return Counter()
    if not step.before:
        return Counter(security_group_rule=0 if step.after.values["default_egress"] else _FIRST_RULES)
    had, has = (all_rules(each.values).keys() for each in (step.before, step.after))
    return Counter(security_group_rule=len(had - has) if has - had else 0)


def peaks(cloud: Cloud, steps: Iterable[Step]) -> dict[str, Needs]:
    """By project: the most that it has beyond what it uses now, at any step that asks for more.

    That may be nothing or less. A project that is over its quota can't build again what it deletes.
    """
    levels: dict[str, Counter[str]] = defaultdict(Counter)
    highest: dict[str, Needs] = defaultdict(dict)
    for step in steps:
        resource = step.subject
        if step.op == "forget" or not (project := resource.values["project"]):
            continue
        growth, briefly = _footprint(cloud, step.after), _briefly(step)
        growth.subtract(_footprint(cloud, step.before))
        levels[project].update(growth)
        asked = {name for name, more in growth.items() if more + briefly[name] > 0}
        if resource.kind in ("router", "subnet"):
            asked.discard("port")  # a router's ports count, but Neutron never refuses them
        if asked & {"cores", "ram"}:
            asked |= {"cores", "ram"}  # a resize that needs more of one is checked against both
        for name in asked:
            level = levels[project][name] + briefly[name]
            highest[project][name] = max(highest[project].get(name, level), level)
    return highest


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


def sources(needs: Needs) -> Iterator[tuple[str, Callable[[Cloud, str], Quota]]]:
    if needs.keys() - _NOVA.keys():
        yield "network", of_neutron
    if needs.keys() & _NOVA.keys():
        yield "compute", of_nova


def excesses(project: str, needs: Needs, quota: Quota) -> Iterator[Diagnostic]:
    for name, (limit, used) in sorted(quota.items()):
        if name in needs and 0 <= limit < used + needs[name]:
            more = (
                f"needs {needs[name]:,} more" if needs[name] > 0 else "could not build again what it deletes"
            )
            message = (
                f"project {project} has used {used:,} of its {name} quota of {limit:,}, and this plan {more}"
            )
            yield error(
                "over-quota", message, f"ask for less, or have the quota raised to {used + needs[name]:,}"
            )
