"""A plan as a snapshot: the text plan and its diagnostics, less what differs between two checkouts."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from topoplan.planner.model.plan import Plan
from topoplan.planner.model.versions import is_before_1_2
from topoplan.planner.render.diagnostics import render_diagnostics
from topoplan.planner.render.text import render_plan

# The first release had none of these, so they stay out of the snapshots that were made with its formats.
_LATER_WARNINGS = ("family-lost", "family-missing", "groups-unused", "many-address-pairs", "outside-site")


def render_snapshot(plan: Plan, directories: Sequence[Path]) -> str:
    """Where a message names a file in one of `directories`, the directory is left out."""
    spellings = {spell(each) for each in directories for spell in (str, os.path.abspath, os.path.relpath)}
    longest_first = "|".join(map(re.escape, sorted(spellings - {"/"}, key=len, reverse=True)))
    directory = re.compile(rf"(?<![\w./-])(?:{longest_first})/")
    is_later = plan.basis and not is_before_1_2(plan.basis.desired.version)
    placeless = [
        replace(
            each,
            message=directory.sub("", each.message),
            hint=each.hint and directory.sub("", each.hint),
            file=None,
            line=None,
        )
        for each in plan.diagnostics
        if is_later or each.code not in _LATER_WARNINGS
    ]
    # syrupy would indent a blank line, and an editor that trims it would then break the snapshot.
    lines = (render_plan(plan) + render_diagnostics(placeless)).splitlines()
    return "\n".join(filter(None, map(str.rstrip, lines)))
