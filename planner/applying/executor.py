"""Applying a plan to a cloud, where it can fail or be killed at any point.

No database transaction spans a call to the cloud. See `journal` for what makes the next apply safe.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from topoplan.planner.applying.comparing import departures, differs
from topoplan.planner.applying.journal import Journal
from topoplan.planner.applying.lease import Lease
from topoplan.planner.applying.provider import Provider
from topoplan.planner.applying.surveying import Surveyor, whole_world
from topoplan.planner.applying.workers import Batch, Finished, Workers
from topoplan.planner.ledger import Author
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors
from topoplan.planner.model.plan import Plan, Step
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.wording import counted, listed
from topoplan.planner.model.world import Survey, World

Progress = Callable[[Step, int, int], None]

_FLUSH_INTERVAL = 0.5  # seconds between writes to the ledger within a wave


def execute(
    surveyor: Surveyor,
    confirm: Callable[[World, Survey], Plan],
    author: Author,
    *,
    parallelism: int,
    lock_timeout: float,
    progress: Progress,
) -> Plan:
    """Applies the plan that `confirm` makes of the ledger and the cloud as they are under the lease."""
    ledger, provider, stack = surveyor.ledger, surveyor.provider, surveyor.stack
    with Lease.held(ledger, stack, author, lock_timeout) as lease:
        survey = surveyor.recent(lease.quiet_seconds)
        with lease.write() as transaction:
            world = transaction.world(stack)
            plan = confirm(world, survey)
            journal = Journal(lease, author, world, survey, plan)
            journal.reserve(transaction)
        _review(provider, plan, journal)
        lease.check()
        provider.tidy()
        if not plan.steps:
            journal.record_without_steps()
            return plan
        journal.begin()
        _Run(provider, lease, journal, plan, parallelism, progress).all_waves()
        journal.complete()

        world = whole_world(ledger, stack)
        survey = provider.survey(world, True)
        lease.check()
        provider.tidy()
        if problems := journal.close(world, survey):
            raise TopoplanError(*problems)
        return plan


def _review(provider: Provider, plan: Plan, journal: Journal) -> None:
    try:
        found = provider.review(plan)
        if has_errors(found):
            raise TopoplanError(*found)
    except BaseException:
        journal.withdraw()
        raise
    plan.diagnostics += found


class _Run:
    """The waves of one plan. After a failure, what is under way finishes and nothing new starts."""

    def __init__(
        self,
        provider: Provider,
        lease: Lease,
        journal: Journal,
        plan: Plan,
        parallelism: int,
        progress: Progress,
    ) -> None:
        self._provider, self._lease, self._journal, self._progress = provider, lease, journal, progress
        self._steps = plan.steps
        self._workers = Workers(self._carry_out, parallelism)
        self._problems: list[Diagnostic] = []
        self._done = 0

    def all_waves(self) -> None:
        try:
            for _, wave in groupby(self._steps, key=lambda step: step.wave):
                self._run(self._provider.batches(list(wave)))
                if self._problems:
                    raise TopoplanError(*self._problems, self._stopped())
        except BaseException:
            self._workers.stop()
            with suppress(TopoplanError):  # the first failure is the one to tell; marks cover the rest
                self._run([])
                self._journal.abandon()
            raise

    def _carry_out(self, batch: Batch) -> list[Resource | None]:
        self._lease.check()
        return self._provider.carry_out(batch)

    def _run(self, batches: Sequence[Batch]) -> None:
        flushed = time.monotonic()
        for finished in self._workers.run(batches):
            for each in finished:
                self._take_in(each)
            if self._problems:
                self._workers.stop()
            if time.monotonic() - flushed > _FLUSH_INTERVAL:
                self._journal.flush()
                flushed = time.monotonic()
        self._journal.flush()

    def _take_in(self, finished: Finished) -> None:
        if isinstance(finished.failure, TopoplanError):
            self._problems += [_blamed(found, finished.batch) for found in finished.failure.diagnostics]
            return
        if finished.failure:
            raise finished.failure
        for step, result in zip(finished.batch, finished.results, strict=True):
            # An automatic topology arrives whole, ahead of its steps, so it is compared only at the end.
            is_new = step.op == "create" and step.after and step.after.stack != AUTOMATIC
            if is_new and step.after and result and (names := departures(step.after, result, False)):
                self._problems.append(differs(step.after, result, names))
                result = replace(step.after, cloud=result.cloud)  # so that the next plan sees drift
            self._journal.note(step, result)
            self._done += 1
            self._progress(step, self._done, len(self._steps))

    def _stopped(self) -> Diagnostic:
        message = f"the apply stopped after {self._done:,} of {counted(len(self._steps), 'step')}"
        return error("apply-stopped", message, "apply again once the cause is removed; it goes on from here")


def _blamed(diagnostic: Diagnostic, batch: Batch) -> Diagnostic:
    addresses = list(dict.fromkeys(step.address for step in batch))
    if len(addresses) == 1:
        return replace(diagnostic, address=addresses[0])
    return replace(diagnostic, message=f"creating {listed(addresses)} together: {diagnostic.message}")
