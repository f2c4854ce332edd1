"""A run: one stack, its ledger and its provider, brought together to make plans."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from topoplan.planner.api.ledgers import lies_beside, open_ledger, second_copies
from topoplan.planner.api.plugins import find_driver, find_provider
from topoplan.planner.api.request import Request
from topoplan.planner.applying.provider import CloudProvider, Provider
from topoplan.planner.applying.surveying import Surveyor, whole_world
from topoplan.planner.config import read_stack, stack_directory
from topoplan.planner.ledger import Ledger
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, has_errors
from topoplan.planner.model.plan import Options, Plan, Reviewed
from topoplan.planner.model.world import Survey, World
from topoplan.planner.planning.planner import make_plan
from topoplan.planner.planning.reporting import for_display


class Refused(TopoplanError):
    """A failure after the files were read, so that it is known which stack it is about."""

    def __init__(self, desired: Desired, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(*for_display(diagnostics, desired))
        self.stack = desired.stack


@dataclass(eq=False, repr=False)
class Run:
    desired: Desired
    ledger: Ledger
    options: Options
    refresh: bool = True
    directory: Path | None = None  # of the files, if they have one
    warnings: list[Diagnostic] = field(default_factory=list)  # from reading them

    @classmethod
    def read(cls, request: Request) -> "Run":
        """Raises `Refused` with every error of form."""
        desired, found = read_stack(request.paths, request.variables, request.var_files, request.environment)
        try:
            if not has_errors(found):
                ledger = open_ledger(request.state, request.paths, require=request.require_state)
                _require_name(desired, ledger)
                directory = stack_directory(request.paths)
                if request.adopt_marked:
                    desired = _adopting_marked(desired, ledger, request)
                return cls(desired, ledger, request.options, request.refresh, directory, found)
        except TopoplanError as failure:
            found += failure.diagnostics
        raise Refused(desired, found)

    @cached_property
    def provider(self) -> Provider:
        return find_provider(self.desired)

    @cached_property
    def surveyor(self) -> Surveyor:
        return Surveyor(self.ledger, self.provider, self.desired.stack)

    @contextmanager
    def looking(self) -> Iterator[tuple[World, Survey]]:
        """One snapshot of the ledger. A cloud is asked first, so that no snapshot waits on it."""
        stack, provider = self.desired.stack, self.provider
        seen = self.surveyor.look(self.refresh) if provider.remote else None
        with self.ledger.read() as snapshot:
            world = snapshot.world(stack)
            yield world, seen or provider.survey(world, self.refresh)

    def plan(self, explain: str | None = None) -> Plan:
        """It never raises: whatever stands in the way is among the plan's diagnostics."""
        try:
            with self.looking() as (world, survey):
                plan = self.plan_in(world, survey, explain=explain)
            if plan.outcome:
                plan.diagnostics += self.provider.review(plan)
                if lies_beside(self.ledger, self.directory):
                    plan.diagnostics += second_copies(plan, self.ledger)
        except TopoplanError as failure:
            plan = Plan(self.desired.stack, list(failure.diagnostics))
        return self.finished(plan)

    def plan_in(
        self,
        world: World,
        survey: Survey,
        reviewed: Reviewed | None = None,
        explain: str | None = None,
    ) -> Plan:
        return make_plan(
            self.desired, world, survey, self.options, find_driver, reviewed=reviewed, explain=explain
        )

    def saved(self, plan: Plan, path: Path | None) -> Plan:
        """Only an accepted plan is saved. A failure to save it is among its diagnostics."""
        if path and plan.ok:
            from topoplan.planner.applying.saved_plan import save_plan

            try:
                save_plan(plan, self.ledger.display, path)
            except TopoplanError as failure:
                plan.diagnostics += failure.diagnostics
        return plan

    def finished(self, plan: Plan) -> Plan:
        """With its diagnostics made ready for people."""
        plan.diagnostics = for_display([*self.warnings, *plan.diagnostics], self.desired)
        return plan


def _require_name(desired: Desired, ledger: Ledger) -> None:
    if ledger.is_server and not desired.stack_is_named:
        message = "on a database server a stack must have a name, or it would take the place of another"
        raise TopoplanError(error("stack-unnamed", message, "add `stack: NAME` to one of its files"))


def _adopting_marked(desired: Desired, ledger: Ledger, request: Request) -> Desired:
    """As if each block had the `adopt` of the object that bears its mark."""
    provider = find_provider(desired)
    if not isinstance(provider, CloudProvider) or not request.refresh or request.options.destroy:
        message = "--adopt-marked needs a cloud, and can't go with --no-refresh or --destroy"
        raise TopoplanError(error("usage", message, "leave one of them out"))
    found = provider.find_marked(whole_world(ledger, desired.stack))
    declarations = [
        replace(each, lifecycle=replace(each.lifecycle, adopt=uuid))
        if (uuid := found.get(each.address))
        else each
        for each in desired.declarations
    ]
    return replace(desired, declarations=declarations)


def plan_request(request: Request, save_as: Path | None = None) -> Plan:
    """It never raises."""
    try:
        run = Run.read(request)
    except Refused as refusal:
        return Plan(refusal.stack, list(refusal.diagnostics))
    return run.saved(run.plan(), save_as)
