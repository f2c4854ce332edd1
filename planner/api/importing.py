"""`import`: a stack's file for what a cloud already has. It writes to neither the cloud nor the ledger."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from topoplan.planner.api.import_config import Adoption
from topoplan.planner.api.ledgers import open_ledger
from topoplan.planner.api.plugins import find_provider
from topoplan.planner.applying.provider import CloudProvider, Discovery
from topoplan.planner.applying.surveying import whole_world
from topoplan.planner.model.address import natural
from topoplan.planner.model.desired import Desired, ProviderChoice
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, warning
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.model.wording import counted, listed


class Imported(NamedTuple):
    document: Values
    diagnostics: list[Diagnostic]

    @property
    def adopted(self) -> int:
        sections = (self.document.get(kind.section, {}) for kind in KINDS.values())
        return sum("adopt" in body for section in sections for body in section.values())


def import_cloud(
    stack: str,
    choice: ProviderChoice,
    state: str | None = None,
    project: str | None = None,
    all_projects: bool = False,
) -> Imported:
    if project and all_projects:
        raise TopoplanError(error("usage", "--project and --all-projects exclude each other", "keep one"))
    provider = find_provider(Desired(stack=stack, provider=choice))
    assert isinstance(provider, CloudProvider)
    world = whole_world(open_ledger(state), stack)
    found = provider.discover(world)
    survey, login = found.survey, found.survey.capabilities
    if world.stack.binding not in (None, survey.binding):
        message = f"stack {stack} is bound to another provider, cloud or project"
        raise TopoplanError(error("binding-differs", message, "give --stack another name"))
    if not login.admin and (all_projects or project not in (None, login.project)):
        message = f"only an admin may import more than project {login.project}"
        raise TopoplanError(error("admin-only", message, "leave the option out, or use an admin's login"))

    asked = _in_scope(found, project, all_projects)
    chosen = [each for each in asked if each.id not in found.foreign]
    if not chosen:
        where = "the cloud" if all_projects else f"project {project or login.project}"
        message = f"{where} has nothing that is not managed already"
        raise TopoplanError(*_left_out(found, asked), error("nothing-to-import", message, "check --project"))
    seen = (*survey.unmanaged, *filter(None, survey.observed.values()))
    everything = world.resources | {each.id: each for each in seen}
    adoption = Adoption(chosen, everything, found.own, login, stack, project or login.project)
    where_to = {"name": choice.name, "cloud": choice.cloud, "region": choice.region}
    header = {
        "version": adoption.version,
        "stack": stack,
        "project": project,
        "provider": {name: value for name, value in where_to.items() if value},
    }
    document = {name: value for name, value in header.items() if value} | adoption.sections()
    unsaid = {adoption.address(each): found.unmanaged_settings(each) for each in chosen}
    return Imported(document, [*_left_out(found, asked), *adoption.diagnostics, *_not_in_file(unsaid)])


def _not_in_file(unsaid: dict[str, list[str]]) -> list[Diagnostic]:
    """One warning for all the resources that lack the same."""
    alike = defaultdict(list)
    for address in sorted(filter(unsaid.get, unsaid), key=natural):
        alike[listed(unsaid[address], 12)].append(address)
    found = []
    for settings, (first, *rest) in alike.items():
        message = f"the file lacks what topoplan does not manage or can't read: {settings}" + (
            f" (also {listed(rest, 10)})" if rest else ""
        )
        hint = "it stays as it is until a replacement, whose plan warns again"
        if "user_data" in settings:
            hint += (
                "; write `user_data` down before the first apply, since adding it later replaces the server"
            )
        found.append(warning("not-in-file", message, hint, address=first))
    return found


def _in_scope(found: Discovery, project: str | None, all_projects: bool) -> list[Resource]:
    """A stack whose ledger is lost takes back what it had, and not its neighbours too."""
    unmanaged = found.survey.unmanaged
    if all_projects:
        return unmanaged
    if found.own and not project:
        return [each for each in unmanaged if each.id in found.own]
    project = project or found.survey.capabilities.project
    return [each for each in unmanaged if each.id in found.own or each.project == project]


def _left_out(found: Discovery, asked: list[Resource]) -> list[Diagnostic]:
    owners = Counter(found.foreign[each.id] for each in asked if each.id in found.foreign)
    shares = [f"{counted(number, 'object')} of {owner}" for owner, number in sorted(owners.items())]
    hint = "to take back a stack whose ledger is lost, give its name as --stack"
    return [warning("not-imported", f"left out {listed(shares)}", hint)] if shares else []


def write_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as failure:
        message = f"cannot write {path}: {failure.strerror}"
        hint = "give --out a file that does not exist yet, in a directory that does"
        raise TopoplanError(error("import-unwritable", message, hint)) from None
