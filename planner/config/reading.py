"""Reading a stack, from end to end."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from topoplan.planner.config.attachments import Attachments
from topoplan.planner.config.declarations import Declarer, take_mapping
from topoplan.planner.config.documents import Shelf
from topoplan.planner.config.files import Intake
from topoplan.planner.config.forms import key_form
from topoplan.planner.config.header import Header
from topoplan.planner.config.limits import Budget
from topoplan.planner.config.places import Locator
from topoplan.planner.config.report import Document, Report
from topoplan.planner.config.variables import Variables, with_references
from topoplan.planner.config.versions import MAXIMUM, MINIMUM
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError


def read_stack(
    paths: Sequence[str | Path],
    variables: Mapping[str, object] = MappingProxyType({}),
    var_files: Sequence[str | Path] = (),
) -> tuple[Desired, list[Diagnostic]]:
    """What the files ask for, and everything that is wrong with their form.

    Bad input never raises. With errors, the `Desired` holds only what could be read.
    """
    report, intake, budget, locator = Report(), Intake(), Budget(), Locator()
    desired = Desired(locate=locator)
    try:
        shelf, attachments = Shelf(intake, budget, report), Attachments(intake)
        documents = shelf.stack(paths)
        overrides = [document for path in var_files for document in shelf.variables(Path(path))]
        _substitute(Variables(budget, report, is_whole=shelf.is_whole), documents, overrides, variables)
        header = Header(documents, attachments, locator)
        header.fill(desired)
        if header.is_version_known and (version := header.get("version") or (shelf.is_whole and MINIMUM)):
            declarer = Declarer(version, attachments, locator)
            desired.declarations = declarer.declare(documents, is_whole=shelf.is_whole)
    except TopoplanError as failure:
        report.add(failure.diagnostics[0])
    return desired, report.diagnostics()


def _substitute(
    variables: Variables, documents: list[Document], overrides: list[Document], given: Mapping[str, object]
) -> None:
    for document in documents:
        if defaults := take_mapping(document, "variables"):
            # The version may itself come from a variable, so it cannot be known yet.
            key_form(MAXIMUM, "variables").check_keys(defaults, ("variables",), document)
            variables.declare(document, defaults)
    variables.override(overrides, given)
    variables.resolve()
    for document in with_references(documents):
        document.body = {
            key: variables.substitute(value, document, (key,))
            for key, value in document.body.items()
            if not key.startswith("x-")
        }
