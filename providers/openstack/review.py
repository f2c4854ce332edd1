"""What this cloud would refuse of a plan that the engine accepts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors, warning
from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.plan import Change, Plan
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.planner.model.wording import listed
from topoplan.providers.openstack import nova, quotas, topology
from topoplan.providers.openstack.blockers import BLOCKERS, Context
from topoplan.providers.openstack.cloud import Cloud, Names
from topoplan.providers.openstack.failures import CloudError
from topoplan.providers.openstack.marks import LONGEST_DESCRIPTION, METADATA_KEY
from topoplan.providers.openstack.neutron import COLLECTIONS
from topoplan.providers.openstack.refresh import Refresh
from topoplan.providers.openstack.unmanaged_settings import losses

LARGEST_RANGE = 100_000  # Neutron keeps a database row for each id of a range
_LARGEST_ID = 2**31 - 1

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
_MICROVERSIONS = {"description": nova.DESCRIPTIONS, "tags": nova.TAGS}

Problems = Iterator[Diagnostic]


def _sent(change: Change) -> Values:
    """The values that the cloud has yet to accept."""
    assert change.new
    was = change.old.values if change.old and change.action != "replace" else KINDS[change.kind].defaults
    return {name: value for name, value in change.new.values.items() if value != was[name]}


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
                self._review(change, change.new, _sent(change))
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
        problems = [*self._of_any(new, sent), *self._of_extensions(change, sent)]
        self._found += [replace(problem, address=change.address) for problem in problems]
        if project := sent.get("project"):
            self._look_up(change, "project", project, self._cloud.project_id)
        if new.kind == "server":
            self._review_server(change, new.values, sent)

    def _of_any(self, new: Resource, sent: Values) -> Problems:
        values, login = new.values, self._cloud.login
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
        if new.kind == "segment_range" and sent.keys() & {"minimum", "maximum"}:
            yield from _range_problems(values)
        if new.kind == "security_group" and sent.get("name", "").lower() == "default":
            hint = "give it another name; `default` can be referred to without being declared"
            yield error("reserved-name", "Neutron keeps the name default for its built-in group", hint)
        network = self._plan.outlook.get(values.get("network", ""))
        if (
            new.kind == "port"
            and network
            and not login.admin
            and network.values["project"] != login.project_name
        ):
            yield from _guest_problems(values, sent, network)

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
        problems = self._of_microversion(values, sent, is_built)
        self._found += [replace(problem, address=change.address) for problem in problems]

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

    def _of_microversion(self, values: Values, sent: Values, is_built: bool) -> Problems:
        version = self._cloud.nova.version
        needs = {name: since for name, since in _MICROVERSIONS.items() if name in sent}
        if is_built and not values["interfaces"] and self._has_a_network(values["project"]):
            needs["networks"] = nova.NO_NETWORK
        for name, since in needs.items():
            if version < since:
                what = "a server without a network" if name == "networks" else f"a server's {name}"
                message = f"this Nova stops at microversion {version}, and {what} needs {since}"
                yield error("microversion", message, "do without it on this cloud", path=(name,))
        if version < nova.DESCRIPTIONS and METADATA_KEY in values["metadata"]:
            message = f"on this Nova the metadata key {METADATA_KEY} holds the mark"
            yield error("reserved-name", message, "use another key", path=("metadata",))

    def _has_a_network(self, project: str) -> bool:
        """If so, an older Nova gives it to a server that names none."""
        networks = (each.values for each in self._plan.outlook.values() if each.kind == "network")
        return any(network["shared"] or network["project"] == project for network in networks)

    def _review_quotas(self) -> None:
        def check(project: str, needs: Counter[str], read: Callable[[Cloud, str], quotas.Quota]) -> Problems:
            return quotas.excesses(project, needs, read(self._cloud, self._cloud.project_id(project)))

        for project, needs in sorted(quotas.peaks(self._cloud, self._plan.steps).items()):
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


def _range_problems(values: Values) -> Problems:
    if (size := values["maximum"] - values["minimum"] + 1) > LARGEST_RANGE:
        message = f"Neutron would write a database row for each of the range's {size:,} ids"
        yield error("range-too-large", message, f"keep it to {LARGEST_RANGE:,} ids", path=("maximum",))
    elif values["maximum"] > _LARGEST_ID:
        message = f"Neutron cannot store an id above {_LARGEST_ID:,}"
        yield error("range-too-large", message, "lower the maximum", path=("maximum",))


def _guest_problems(values: Values, sent: Values, network: Resource) -> Problems:
    """What Neutron's default policy keeps from a member on another project's network."""
    names: list[str] = [name for name in ("allowed_address_pairs", "port_security_enabled") if name in sent]
    if values["port_security_enabled"] == network.values["port_security_enabled"]:
        names = [name for name in names if name != "port_security_enabled"]
    if sent.get("device_owner", "").startswith("network:"):
        names.append("device_owner")
    if names := [name for name in names if sent[name] not in (None, [])]:
        message = f"only an admin or the owner of {network.address} may set {listed(names)} on its ports"
        yield error("admin-only", message, "leave it out, or apply with an admin's login", path=(names[0],))
