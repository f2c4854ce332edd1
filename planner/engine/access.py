"""Who may use what, and what only an admin may write."""

from collections.abc import Iterator

from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.kinds.network import Network
from topoplan.planner.model.resources import Resource, V, Values


def may_use(project: str, resource: Resource) -> bool:
    return resource.project == project or bool(resource.values.get("shared"))


def not_shared(draft: Draft, project: str, resource: Resource, *path: str | int) -> Diagnostic:
    """For a resource that the project may not use."""
    message = (
        f"project {project} may not use {draft.name(resource)}, which belongs to project {resource.project}"
    )
    hint = f"set `project: {resource.project}` here"
    if "shared" in resource.values:
        hint += f", or `shared: true` on {resource.address}"
    return error("not-shared", message, hint, path=path)


def usable(
    draft: Draft, wanted: Wanted, project: str, found: Resource[V] | None, *path: str | int
) -> Resource[V] | None:
    """What a reference led to. If that was refused or is not the project's to use, `wanted` is refused."""
    if found is None:
        draft.refused.add(wanted.id)
    elif not may_use(project, found):
        draft.report(wanted, not_shared(draft, project, found, *path))
        return None
    return found


def may_choose_on(draft: Draft, network: Resource[Network]) -> bool:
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
    """What Neutron's default policy keeps from a member, by what is written (NET-4, POOL-6, RTR-1, RTR-4)."""
    kind, spec = KINDS[wanted.kind], wanted.spec
    now: Values = wanted.before.values if wanted.before else {}
    if kind.admin_only:
        yield admin_only(f"a {kind.noun}")
    elif spec.get("project", draft.project) != draft.capabilities.project:
        yield admin_only(f"a project other than {draft.capabilities.project}", "project")
    for name, attribute in kind.attributes.items():
        if attribute.declared.admin_only and spec.get(name) and spec[name] != now.get(name):
            yield admin_only(name, name)
    if spec.get("enable_snat") is False and now.get("enable_snat") is not False:
        yield admin_only("enable_snat", "enable_snat")
