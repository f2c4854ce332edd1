"""Who may use what, and what only an admin may write."""

from collections.abc import Iterator

from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.resources import Resource, Values

# What Neutron's default policy keeps from a project member (NET-4, POOL-6, RTR-1, RTR-4).
_ADMIN_ONLY = {
    "subnet_pool": ("shared", "is_default"),
    "network": ("network_type", "physical_network", "segmentation_id", "shared", "external", "is_default"),
    "floating_ip": ("floating_ip_address",),
}


def may_use(project: str, resource: Resource) -> bool:
    return resource.values["project"] == project or bool(resource.values.get("shared"))


def check_use(draft: Draft, wanted: Wanted, project: str, resource: Resource, *path: str | int) -> bool:
    if may_use(project, resource):
        return True
    owner = resource.values["project"]
    message = f"project {project} may not use {draft.name(resource)}, which belongs to project {owner}"
    hint = f"set `project: {owner}` here"
    if "shared" in resource.values:
        hint += f", or `shared: true` on {resource.address}"
    return not draft.report(wanted, error("not-shared", message, hint, path=path))


def may_choose_on(draft: Draft, network: Resource) -> bool:
    """Whether the login may name addresses and MACs on a network (IP-11)."""
    return draft.capabilities.admin or network.values["project"] == draft.capabilities.project


def admin_only(what: str, *path: str | int) -> Diagnostic:
    return error(
        "admin-only",
        f"only an admin may set {what}, and this login is a project member",
        "leave it out, so that the cloud chooses, or apply with an admin's login",
        path=path,
    )


def member_problems(draft: Draft, wanted: Wanted) -> Iterator[Diagnostic]:
    """What a login that is no admin may not write, judged from the file alone."""
    spec = wanted.spec
    now: Values = wanted.before.values if wanted.before else {}
    if wanted.kind == "segment_range":
        yield admin_only("a segment range")
    elif spec.get("project", draft.project) != draft.capabilities.project:
        yield admin_only(f"a project other than {draft.capabilities.project}", "project")
    for name in _ADMIN_ONLY.get(wanted.kind, ()):
        if spec.get(name) and spec[name] != now.get(name):
            yield admin_only(name, name)
    if spec.get("enable_snat") is False and now.get("enable_snat") is not False:
        yield admin_only("enable_snat", "enable_snat")
