"""Whether the files are older than what the ledger last got, as those of a branch that is behind main are."""

import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from topoplan.planner.ledger import Ledger, Snapshot
from topoplan.planner.ledger.interface import OUTPUTS_ADDRESS, SITE_ADDRESS
from topoplan.planner.model.diagnostics import Diagnostic, warning
from topoplan.planner.model.plan import Plan
from topoplan.planner.model.wording import listed


@dataclass
class Checkout:
    directory: Path | None = None  # of the files
    commits: Mapping[str, str] = field(default_factory=dict)  # by stack, the one that was last applied
    _statuses: dict[tuple[str, ...], int] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot, directory: Path | None) -> "Checkout":
        return cls(directory, snapshot.last_commits())

    def is_behind(self, stack: str) -> bool:
        if not (self.directory and stack in self.commits):
            return False
        return not self._has(self.commits[stack]) and self._git("rev-parse", "--verify", "HEAD") == 0

    def warnings(self, ledger: Ledger, plans: Iterable[Plan]) -> dict[str, Diagnostic]:
        """By stack, one for each plan that removes something, or may undo an apply that the files lack."""
        edits = (e for e in plans if e.basis and e.basis.stack_serial and not e.basis.options.destroy)
        named = [(each, each.renamed_from or each.stack) for each in edits if each.has_changes]
        if not (behind := [(plan, name) for plan, name in named if self.is_behind(name)]):
            return {}
        with ledger.read() as snapshot:
            undone = [(e, name, _undone(e, snapshot.changed_since(name, self._has))) for e, name in behind]
        return {plan.stack: _warning(self.commits[name], what) for plan, name, what in undone if what}

    def _has(self, commit: str) -> bool:
        # It comes from the ledger, and must not pass for an option.
        return commit.isalnum() and self._git("merge-base", "--is-ancestor", commit, "HEAD") == 0

    def _git(self, *arguments: str) -> int:
        if arguments not in self._statuses:
            try:
                done = subprocess.run(
                    ["git", *arguments], cwd=self.directory, capture_output=True, timeout=30
                )
                self._statuses[arguments] = done.returncode
            except (OSError, ValueError, subprocess.SubprocessError):
                self._statuses[arguments] = -1
        return self._statuses[arguments]


def _undone(plan: Plan, changed: set[str]) -> list[str]:
    undone = [
        f"{each.action} {each.address}"
        for each in plan.changes
        if each.action in ("delete", "replace") or not changed.isdisjoint((each.address, each.moved_from))
    ]
    lost = plan.outputs_before.keys() - plan.outputs.keys() if OUTPUTS_ADDRESS in changed else ()
    undone += [f"remove the output {name}" for name in sorted(lost)]
    return undone + ["change the site"] * bool(plan.site_change and SITE_ADDRESS in changed)


def _warning(commit: str, undone: list[str]) -> Diagnostic:
    message = (
        f"this checkout lacks the commit {commit[:12]}, which was last applied to the stack, "
        f"and the plan would {listed(undone)}"
    )
    hint = "merge the main branch or rebase on it, and plan again; a shallow clone must fetch its history"
    return warning("checkout-behind", message, hint)
