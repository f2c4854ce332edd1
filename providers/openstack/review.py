"""What this cloud would refuse of a plan that the engine accepts: names, extensions, steps and quotas."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors, warning
from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.plan import Change, Plan
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.providers.openstack import quotas, topology
from topoplan.providers.openstack.blockers import BLOCKERS
from topoplan.providers.openstack.blockers.context import Context, sent_values
from topoplan.providers.openstack.marks import LONGEST_DESCRIPTION
from topoplan.providers.openstack.services.cloud import Cloud, Names
from topoplan.providers.openstack.services.failures import CloudError
from topoplan.providers.openstack.services.neutron import COLLECTIONS
from topoplan.providers.openstack.survey.refresh import Refresh
from topoplan.providers.openstack.unmanaged_settings import losses

# The extension that Neutron needs before an attribute may differ from its default.
_EXTENSIONS = {
    "tags": "standard-attr-tag",
    "network_type": "provider",
    "external": "external-net",
    "mtu": "net-mtu-writable",
    "port_security_enabled": "port-security",
    "service_types": "subnet-service-types",
    "allowed_address_pairs": "allowed-address-pairs",
    "security_groups": "security-group",
}

Problems = Iterator[Diagnostic]


class Review:
    def __init__(self, seen: Refresh, plan: Plan) -> None:
        self._seen, self._cloud, self._plan = seen, seen.reader.cloud, plan
        self._found: list[Diagnostic] = []
        self._asked: set[str] = set()

    def run(self) -> list[Diagnostic]:
        if self._plan.steps and self._cloud.login.roles <= {"reader"}:
            message = "this login may only read, so it cannot apply this plan"
            self._found.append(
                warning("read-only-login", message, "apply with a member's or an admin's login")
            )
        for change in self._plan.changes:
            if change.new:
                was = None if change.action == "replace" else change.old
                self._review(change, change.new, sent_values(was, change.new))
        if not has_errors(self._found):  # the checks that follow rely on the names
            self._review_steps()
            self._review_quotas()
        created = {change.address for change in self._plan.changes if change.action == "create"}
        return [*self._found, *losses(self._seen, self._plan), *self._seen.strays.review(created)]

    def _review_steps(self) -> None:
        context = Context(self._seen, self._plan)
        for step in self._plan.steps:
            if blockers := BLOCKERS.get(step.subject.kind):
                found = blockers(context, step, context.object_of(step))
                self._found += [replace(each, address=step.address) for each in found]

    def _review(self, change: Change, new: Resource, sent: Values) -> None:
        problems = [*self._of_any(new), *self._of_extensions(change, sent)]
        self._found += [replace(problem, address=change.address) for problem in problems]
        if project := sent.get("project"):
            self._look_up(change, "project", project, self._cloud.project_id)
        if new.kind == "server":
            self._review_server(change, new.values, sent)

    def _of_any(self, new: Resource) -> Problems:
        values = new.values
        if len(values["description"]) > LONGEST_DESCRIPTION:
            message = (
                f"the description leaves no room for the mark: it has {len(values['description'])} characters"
            )
            hint = f"shorten it to {LONGEST_DESCRIPTION}"
            yield error("description-too-long", message, hint, path=("description",))
        for target in filter(None, map(self._plan.outlook.get, sorted(references(new)))):
            if target.cloud is None and target.stack not in (self._plan.stack, AUTOMATIC):
                message = (
                    f"it needs {target.describe(self._plan.stack)}, which is in the ledger but in no cloud"
                )
                yield error("cloud-hidden", message, "use something that this cloud has")

    def _of_extensions(self, change: Change, sent: Values) -> Problems:
        assert change.new
        needs = {"standard-attr-description": "the mark", "project-id": "projects"}
        if change.kind in COLLECTIONS and (extension := COLLECTIONS[change.kind].extension):
            needs[extension] = KINDS[change.kind].section
        if change.new.stack == AUTOMATIC:
            needs[topology.EXTENSION] = "`networks: auto`"
        if change.kind == "subnet_pool" and change.action == "update" and _shrinks(change):
            needs["subnetpool-prefix-ops"] = "removing prefixes"
        if sent.get("enable_snat") is False:
            needs["ext-gw-mode"] = "enable_snat"
        irrelevant = {"server": "tags", "segment_range": "network_type"}.get(change.kind)
        needs |= {_EXTENSIONS[name]: name for name in sent if name in _EXTENSIONS and name != irrelevant}
        for extension, purpose in needs.items():
            if extension not in self._cloud.neutron.extensions and self._is_first(extension):
                message = f"this Neutron lacks the extension {extension}, which is needed for {purpose}"
                yield error("missing-extension", message, "do without it, or ask the cloud's operator for it")

    def _review_server(self, change: Change, values: Values, sent: Values) -> None:
        cloud = self._cloud
        is_built = change.action in ("create", "replace")
        # The apply itself needs these two lists, so a login that may not read them can't go on.
        flavors = cloud.flavors
        finders: dict[str, Callable[[str], object]] = {"flavor": lambda text: flavors[text]}
        if is_built:  # an image or a key pair that is retired later changes nothing
            cloud.find_image(values["image"])
            finders |= {
                "image": cloud.image_id,
                "key_name": lambda text: _named("key pair", cloud.nova.key_pairs)[text],
                "availability_zone": lambda text: _named("availability zone", cloud.nova.zones)[text],
                "project": self._enter,
            }
        for name, find in finders.items():
            if sent.get(name):
                self._look_up(change, name, sent[name], find, f"{name} of a server")

    def _enter(self, project: str) -> None:
        if not self._cloud.projects.get(project):
            return  # reported already
        try:
            self._cloud.nova.within(self._cloud.project_id(project))
        except CloudError as failure:
            if failure.status not in (401, 403):
                raise
            message = f"Nova builds a server only for a user with a role in its project, here {project}"
            raise TopoplanError(error("no-role", message, f"give the user a role in {project}")) from None

    def _review_quotas(self) -> None:
        def check(project: str, needs: quotas.Needs, read: Callable[[Cloud, str], quotas.Quota]) -> Problems:
            return quotas.excesses(project, needs, read(self._cloud, self._cloud.project_id(project)))

        resizing = self._seen.under_way.own_resizes  # Nova counts their new flavors already
        steps = (step for step in self._plan.steps if step.op != "update" or step.subject.id not in resizing)
        for project, needs in sorted(quotas.peaks(self._cloud, steps).items()):
            for service, read in quotas.sources(needs):
                what = f"the {service} quota of project {project}"
                self._found += self._attempt(what, partial(check, project, needs, read))

    def _is_first(self, question: str) -> bool:
        """One error will do for a thousand servers with the same mistake."""
        is_first = question not in self._asked
        self._asked.add(question)
        return is_first

    def _look_up(
        self, change: Change, name: str, text: str, find: Callable[[str], object], topic: str = ""
    ) -> None:
        def check() -> Iterable[Diagnostic]:
            find(text)
            return ()

        if self._is_first(f"{topic or name} {text}"):
            found = self._attempt(f"the {name} {text}", check)
            self._found += [replace(each, address=change.address, path=(name,)) for each in found]

    @staticmethod
    def _attempt(what: str, check: Callable[[], Iterable[Diagnostic]]) -> list[Diagnostic]:
        """A check that the login may not make is reported as not made, and never as passed."""
        try:
            return list(check())
        except CloudError as failure:
            if failure.status not in (403, 404):
                raise
            message = f"could not check {what}: {failure.diagnostics[0].message}"
            return [warning("not-checked", message, "the apply stops if the cloud refuses it")]
        except TopoplanError as failure:
            return list(failure.diagnostics)


def _named(noun: str, names: list[str]) -> Names:
    return Names(noun, [{"id": name, "name": name} for name in names])


def _shrinks(change: Change) -> bool:
    from netaddr import IPSet

    assert change.old and change.new
    return not IPSet(change.old.values["prefixes"]) <= IPSet(change.new.values["prefixes"])
