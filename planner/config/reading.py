"""Reading a stack, from end to end."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from topoplan.planner.config.attachments import Attachments
from topoplan.planner.config.declarations import Declarer, take_mapping
from topoplan.planner.config.files import Intake
from topoplan.planner.config.header import Header
from topoplan.planner.config.limits import Budget
from topoplan.planner.config.report import Document, Report
from topoplan.planner.config.schema.validators import key_validator
from topoplan.planner.config.variables import Variables, with_references
from topoplan.planner.config.yaml.documents import DocumentLoader
from topoplan.planner.config.yaml.places import Locator
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError
from topoplan.planner.model.versions import FIRST, NEWEST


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
        loader, attachments = DocumentLoader(intake, budget, report), Attachments(intake)
        documents = loader.stack(paths)
        overrides = [document for path in var_files for document in loader.variables(Path(path))]
        _substitute(Variables(budget, report, is_whole=loader.is_whole), documents, overrides, variables)
        header = Header(documents, attachments, locator)
        header.fill(desired)
        if header.is_version_known and (version := header.get("version") or (loader.is_whole and FIRST)):
            declarer = Declarer(version, attachments, locator)
            desired.declarations = declarer.declare(documents, is_whole=loader.is_whole)
    except TopoplanError as failure:
        report.add(failure.diagnostics[0])
    return desired, report.diagnostics()


def _substitute(
    variables: Variables, documents: list[Document], overrides: list[Document], given: Mapping[str, object]
) -> None:
    for document in documents:
        if defaults := take_mapping(document, "variables"):
            # The version may itself come from a variable, so it cannot be known yet.
            key_validator(NEWEST, "variables").check_keys(defaults, ("variables",), document)
            variables.declare(document, defaults)
    variables.override(overrides, given)
    variables.resolve()
    for document in with_references(documents):
        document.body = {
            key: variables.substitute(value, document, (key,))
            for key, value in document.body.items()
            if not key.startswith("x-")
        }
