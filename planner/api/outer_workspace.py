"""What a stack that is planned alone must know of the workspace around it."""

import os
import shlex
from pathlib import Path

from topoplan.planner.api.ledgers import DEFAULT_LEDGER, named_state
from topoplan.planner.api.projecting import find_handover
from topoplan.planner.api.request import Request
from topoplan.planner.api.workspace_reading import read_member
from topoplan.planner.config.workspace import FILE_NAME, read_workspace
from topoplan.planner.ledger import Ledger
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors, warning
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
    is_certain = True
    for outer in _workspaces_from(Path(os.path.abspath(directory or ""))) if deleted else ():
        transfers, are_all = _transfers(outer, ledger, plan.stack)
        if waiting := [each for each in transfers if each.resource.id in deleted]:
            message = (
                f"this plan would delete {listed([each.resource.address for each in waiting])}, which the "
                f"workspace has yet to move to stack {listed(sorted({each.stack for each in waiting}))}"
            )
            hint = "apply the workspace with --all first, or remove that item of `moves`"
            return [error("move-conflict", message, hint)]
        is_certain = is_certain and are_all
    if is_certain:
        return []
    # Another team's mistake must not hold this stack up, so this is no error.
    message = "the workspace has errors, so it is unknown whether another stack takes what this plan deletes"
    return [warning("not-checked", message, "run `topoplan plan --all` in the workspace to see them")]


def _workspaces_from(directory: Path) -> list[Path]:
    return [each for each in (directory, *directory.parents) if os.path.isfile(each / FILE_NAME)]


def _transfers(directory: Path, ledger: Ledger, giver: str) -> tuple[list[Transfer], bool]:
    """What the stacks without errors have yet to take, and whether that is certain to be all."""
    try:
        workspace = read_workspace(directory)
    except TopoplanError:
        # The file may be another tool's, unless the stack was applied as part of a workspace.
        with ledger.read() as snapshot:
            record = snapshot.stacks().get(giver)
        return [], record is None or record.workspace is None
    request = Request((directory,))
    stacks = [read_member(workspace, member, request) for member in workspace.members]
    sound = {desired.stack: desired for desired, found in stacks if not has_errors(found)}
    with ledger.read() as snapshot:
        try:
            handover = find_handover(snapshot, [*sound.values()], Options())
        except TopoplanError:
            return [], False
    return handover.transfers, len(sound) == len(stacks)
