"""The commands that change things: apply and destroy."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option

from topoplan.planner.api.defaults import LOCK_TIMEOUT, PARALLELISM
from topoplan.planner.cli import options as shared
from topoplan.planner.cli.options import PlanFormat
from topoplan.planner.cli.output import print_plan, print_text, report
from topoplan.planner.cli.progress import Progress
from topoplan.planner.model.diagnostics import TopoplanError, error

if TYPE_CHECKING:
    from topoplan.planner.api.request import Request
    from topoplan.planner.ledger import Ledger
    from topoplan.planner.model.plan import Plan

AutoApprove = Annotated[
    bool, Option("--auto-approve", help="Don't ask; plan again if another apply comes first.")
]
ExpectPlan = Annotated[
    Path | None,
    Option(metavar="FILE", help="Refuse any difference from this saved plan.", show_default=False),
]
Parallelism = Annotated[
    int, Option(min=1, max=256, metavar="N", help="The most calls to a cloud at one time.")
]


def apply(
    paths: shared.Paths = None,
    saved: Annotated[
        Path | None,
        Option("--plan", metavar="FILE", help="Apply this saved plan, without asking.", show_default=False),
    ] = None,
    auto_approve: AutoApprove = False,
    expect_plan: ExpectPlan = None,
    out: shared.Out = None,
    detailed_exitcode: shared.DetailedExitcode = False,
    output_format: shared.PlanFormatOption = PlanFormat.text,
    destroy: shared.Destroy = False,
    targets: shared.Targets = None,
    replace: shared.Replace = None,
    allow_mass_delete: shared.AllowMassDelete = False,
    forbid: shared.Forbid = None,
    adopt_marked: shared.AdoptMarked = False,
    no_refresh: shared.NoRefresh = False,
    variables: shared.Vars = None,
    var_files: shared.VarFiles = None,
    state: shared.State = None,
    require_state: shared.RequireState = False,
    lock_timeout: shared.LockTimeout = LOCK_TIMEOUT,
    parallelism: Parallelism = PARALLELISM,
) -> None:
    """Plan, ask, and apply; or apply a saved plan.

    Example: topoplan apply --plan app.plan
    """
    if saved and any(
        (paths, expect_plan, out, destroy, targets, replace, adopt_marked, variables, var_files)
    ):
        raise BadParameter(
            "a saved plan is applied as it is, with no paths, variables or targets", param_hint="--plan"
        )
    request = shared.request(
        paths,
        state,
        variables,
        var_files,
        require_state=require_state,
        no_refresh=no_refresh,
        destroy=destroy,
        targets=targets,
        replace=replace,
        allow_mass_delete=allow_mass_delete,
        adopt_marked=adopt_marked,
        forbid=forbid,
    )
    _Apply(request, output_format, out, detailed_exitcode, lock_timeout, parallelism).run(
        saved, auto_approve, expect_plan
    )


def destroy(
    paths: shared.Paths = None,
    auto_approve: AutoApprove = False,
    expect_plan: ExpectPlan = None,
    out: shared.Out = None,
    detailed_exitcode: shared.DetailedExitcode = False,
    output_format: shared.PlanFormatOption = PlanFormat.text,
    targets: shared.Targets = None,
    allow_mass_delete: Annotated[bool, Option("--allow-mass-delete", hidden=True)] = False,
    no_refresh: shared.NoRefresh = False,
    variables: shared.Vars = None,
    var_files: shared.VarFiles = None,
    state: shared.State = None,
    require_state: shared.RequireState = False,
    lock_timeout: shared.LockTimeout = LOCK_TIMEOUT,
    parallelism: Parallelism = PARALLELISM,
) -> None:
    """Delete everything that the stack has: `apply --destroy`.

    Example: topoplan destroy stacks/app --auto-approve
    """
    request = shared.request(
        paths,
        state,
        variables,
        var_files,
        require_state=require_state,
        no_refresh=no_refresh,
        destroy=True,
        targets=targets,
    )
    _Apply(request, output_format, out, detailed_exitcode, lock_timeout, parallelism).run(
        None, auto_approve, expect_plan
    )


@dataclass
class _Apply:
    """Text is printed as things happen. JSON and Markdown are one document, so they wait for the end."""

    request: "Request"
    output_format: PlanFormat
    out: Path | None
    detailed_exitcode: bool
    lock_timeout: float
    parallelism: int
    plan: "Plan | None" = None  # as far as one has been made
    ledger: "Ledger | None" = None
    shown: bool = False

    def run(self, saved: Path | None, auto_approve: bool, expect_plan: Path | None) -> None:
        from topoplan.planner.applying.stop_report import Interrupted

        try:
            applied = self._from_saved(saved) if saved else self._from_files(auto_approve, expect_plan)
        except TopoplanError as failure:
            self._fail(failure)
            raise Exit(1) from None
        except Interrupted as interruption:
            self._fail(TopoplanError(*interruption.diagnostics))
            raise
        finally:
            if self.ledger and self.ledger.was_migrated:
                print(
                    "The ledger was migrated, and older releases of topoplan now refuse it.", file=sys.stderr
                )
        self._succeed(applied)
        if self.detailed_exitcode and applied.has_changes:
            raise Exit(2)

    def _from_saved(self, path: Path) -> "Plan":
        from topoplan.planner.api.applying import Applier, resume
        from topoplan.planner.api.planning import Refused
        from topoplan.planner.applying.saved_plan import load_plan
        from topoplan.planner.planning.disruptions import forbidden

        with Progress("Applying") as progress:
            saved = load_plan(path)
            self.plan = saved.review.plan
            if refusals := list(forbidden(self.plan, self.request.options.forbid)):
                raise Refused(saved.desired, refusals)
            run = resume(saved, self.request.state, self.request.require_state)
            self.ledger = run.ledger
            return Applier(run, self.lock_timeout, self.parallelism, progress.step).apply_saved(saved)

    def _from_files(self, auto_approve: bool, expect_plan: Path | None) -> "Plan":
        from topoplan.planner.api.applying import Applier, expect_saved
        from topoplan.planner.api.planning import Run

        with Progress("Planning"):
            run = Run.read(self.request)
            self.ledger = run.ledger
            self.plan = plan = run.plan()
            if expect_plan and plan.ok:
                plan.diagnostics += expect_saved(expect_plan, plan)
            run.saved(plan, self.out)
        if not plan.ok:
            raise TopoplanError()
        if self.output_format == "text":
            print_plan(plan, "text")
            self.shown = True
        if not auto_approve:
            self._ask(plan)
        with Progress("Applying") as progress:
            applier = Applier(run, self.lock_timeout, self.parallelism, progress.step)
            return applier.apply(plan, may_replan=auto_approve and not expect_plan)

    def _ask(self, plan: "Plan") -> None:
        from topoplan.planner.render.text import plan_pieces

        if not (sys.stdin and sys.stdin.isatty()):
            hint = "add --auto-approve, or save a plan with `plan --out FILE` and use `apply --plan FILE`"
            raise TopoplanError(error("not-approved", "there is no terminal to ask on", hint))
        if not plan.has_changes:
            return
        if not (self.shown and sys.stdout.isatty()):
            sys.stderr.writelines(plan_pieces(plan, colour=False))
        print("\nApply this plan? Only `yes` does: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() != "yes":
            raise TopoplanError(error("not-approved", "the answer was not `yes`, so nothing was changed"))

    def _fail(self, failure: TopoplanError) -> None:
        from topoplan.planner.model.plan import Plan

        plan = self.plan or Plan(getattr(failure, "stack", ""))
        news = [each for each in failure.diagnostics if each not in plan.diagnostics]
        if self.output_format == "text" and (self.shown or not plan.basis):
            report(news if self.shown else plan.diagnostics + news)
        else:
            plan.diagnostics += news
            print_plan(plan, self.output_format, applied=False)

    def _succeed(self, applied: "Plan") -> None:
        from topoplan.planner.applying.verifying import departures
        from topoplan.planner.render.text import applied_summary

        if self.shown and self.plan and applied is not self.plan and any(departures(self.plan, applied)):
            print_text(
                "\nThe ledger or the cloud changed meanwhile, so this was planned again and applied:\n\n"
            )
            self.shown = False
        if not self.shown:
            print_plan(applied, self.output_format, applied=True)
        if self.output_format == "text" and applied.has_changes:
            print_text(applied_summary(applied))
