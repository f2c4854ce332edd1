"""What a stack that is planned alone must know of the workspace around it."""

import os
import shlex
from pathlib import Path

from topoplan.planner.api.ledgers import DEFAULT_LEDGER, named_state
from topoplan.planner.api.projecting import find_handover
from topoplan.planner.api.request import Request
from topoplan.planner.api.workspace_reading import read_stacks
from topoplan.planner.config.workspace import FILE_NAME
from topoplan.planner.ledger import Ledger
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, warning
from topoplan.planner.model.handover import Transfer
from topoplan.planner.model.plan import Options, Plan
from topoplan.planner.model.wording import listed


def second_ledger(state: str | None, directory: Path | None) -> list[Diagnostic]:
    """A stack that is planned alone has a default ledger of its own, though its workspace has one."""
    if directory is None or named_state(state) is not None:
        return []
    for outer in _workspaces_from(Path(os.path.abspath(directory)).parent):
        if os.path.isfile(outer / DEFAULT_LEDGER):
            message = "this plan uses the stack's own default ledger, and not that of the workspace around it"
            hint = f"use --all, or give --state {shlex.quote(os.path.relpath(outer / DEFAULT_LEDGER))}"
            return [warning("second-ledger", message, hint)]
    return []


def deletions_before_moves(plan: Plan, ledger: Ledger, directory: Path | None) -> list[Diagnostic]:
    """Only the taking stack's files tell of a move, so the giver alone would see a resource to delete."""
    deleted = {each.old.id for each in plan.changes if each.old and each.action == "delete"}
    for outer in _workspaces_from(Path(os.path.abspath(directory or ""))) if deleted else ():
        if waiting := [each for each in _transfers(outer, ledger) if each.resource.id in deleted]:
            message = (
                f"this plan would delete {listed([each.resource.address for each in waiting])}, which the "
                f"workspace has yet to move to stack {listed(sorted({each.stack for each in waiting}))}"
            )
            hint = "apply the workspace with --all first, or remove that item of `moves`"
            return [error("move-conflict", message, hint)]
    return []


def _workspaces_from(directory: Path) -> list[Path]:
    return [each for each in (directory, *directory.parents) if os.path.isfile(each / FILE_NAME)]


def _transfers(workspace: Path, ledger: Ledger) -> list[Transfer]:
    """A workspace with errors gives none, since those of other stacks must not hold this one up."""
    try:
        _, stacks = read_stacks(Request((workspace,)))
        with ledger.read() as snapshot:
            return find_handover(snapshot, [desired for desired, _ in stacks], Options()).transfers
    except TopoplanError:
        return []
