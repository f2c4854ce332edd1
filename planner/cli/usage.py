"""`topoplan usage`."""

import re
import sys
from enum import StrEnum
from fractions import Fraction
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from topoplan.planner.cli.options import RequireState, State, normal
from topoplan.planner.cli.output import print_text, print_verdict, reporting, uses_colour


class UsageFormat(StrEnum):
    text = "text"
    json = "json"
    html = "html"


def _percentage(text: str) -> Fraction:
    match = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,6})?)%?", text)
    if not match or (percent := Fraction(match[1])) > 100:
        raise BadParameter("it must be a number from 0 to 100")
    return percent


def usage(
    address: Annotated[
        str | None,
        Argument(metavar="ADDRESS", help="One subnet, pool or range, with every holder.", show_default=False),
    ] = None,
    state: State = None,
    require_state: RequireState = False,
    stack: Annotated[
        str | None, Option(metavar="NAME", help="Only what this stack owns or draws on.", show_default=False)
    ] = None,
    fail_above: Annotated[
        Fraction | None,
        Option(
            metavar="PERCENT", parser=_percentage, help="Exit 1 if anything is fuller.", show_default=False
        ),
    ] = None,
    output_format: Annotated[
        UsageFormat, Option("--format", help="For people, for programs, or as a page with maps.")
    ] = UsageFormat.text,
) -> None:
    """Show how full each subnet, pool and range is, and who holds it.

    Example: topoplan usage --fail-above 90
    """
    from topoplan.planner.api.ledgers import open_ledger
    from topoplan.planner.api.reports import read_usage, too_full
    from topoplan.planner.render.usage import render_usage, usage_json
    from topoplan.planner.render.usage_html import render_usage_page

    with reporting(output_format):
        # A check must not pass because the ledger's name was misspelt.
        ledger = open_ledger(state, require=require_state or fail_above is not None)
        usages = read_usage(ledger, stack and normal(stack), address and normal(address))
    if output_format == "html":
        print_text(render_usage_page(usages))
    elif output_format == "text":
        bars = sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf")
        print_text(
            render_usage(usages, bars=bars, colour=uses_colour(sys.stdout), every_holder=bool(address))
        )
    failures = [] if fail_above is None else list(too_full(usages, fail_above))
    print_verdict(
        failures, output_format, usage=[*map(usage_json, usages)] if output_format == "json" else None
    )
    if failures:
        raise Exit(1)
