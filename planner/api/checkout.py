"""Whether the files are older than what the ledger last got, as those of a branch that is behind main are."""

import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from topoplan.planner.ledger import Ledger
from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.plan import Plan
from topoplan.planner.model.wording import listed


def stale_checkouts(
    ledger: Ledger, commits: Mapping[str, str], plans: Iterable[Plan], directory: Path | None
) -> dict[str, Diagnostic]:
    """By stack, a warning for each plan that removes something, or may undo an apply that the files lack.

    `commits` has the one that was last applied to each stack.
    """
    plans = [
        e for e in plans if e.basis and e.basis.stack_serial and e.has_changes and not e.basis.options.destroy
    ]
    if not (plans and directory):
        return {}

    @cache
    def git(*arguments: str) -> int:
        try:
            return subprocess.run(
                ["git", *arguments], cwd=directory, capture_output=True, timeout=30
            ).returncode
        except (OSError, ValueError, subprocess.SubprocessError):
            return -1

    def is_known(commit: str) -> bool:
        # It comes from the ledger, and must not pass for an option.
        return commit.isalnum() and git("merge-base", "--is-ancestor", commit, "HEAD") == 0

    def is_behind(stack: str) -> bool:
        return stack in commits and not is_known(commits[stack]) and git("rev-parse", "--verify", "HEAD") == 0

    if not (behind := [(each, name) for each in plans if is_behind(name := each.renamed_from or each.stack)]):
        return {}
    with ledger.read() as snapshot:
        undone = [
            (plan, name, _undone(plan, snapshot.changed_since(name, is_known))) for plan, name in behind
        ]
    return {plan.stack: _warning(commits[name], what) for plan, name, what in undone if what}


def _undone(plan: Plan, changed: set[str]) -> list[str]:
    undone = [
        f"{each.action} {each.address}"
        for each in plan.changes
        if each.action in ("delete", "replace") or not changed.isdisjoint((each.address, each.moved_from))
    ]
    return undone + ["change the site"] * bool(plan.site_change and "site" in changed)


def _warning(commit: str, undone: list[str]) -> Diagnostic:
    message = (
        f"this checkout lacks the commit {commit[:12]}, which was last applied to the stack, "
        f"and the plan would {listed(undone)}"
    )
    hint = "merge the main branch or rebase on it, and plan again; a shallow clone must fetch its history"
    return warning("checkout-behind", message, hint)
