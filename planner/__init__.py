"""topoplan's public Python API: the names in `__all__`, and nothing else.

They load on first use, so that `--help` and the pytest plugin pay nothing for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topoplan.planner.api.public import apply, outputs, plan, show, validate
    from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError
    from topoplan.planner.model.plan import Change, Plan, Step

__all__ = [
    "Change",
    "Diagnostic",
    "Plan",
    "Step",
    "TopoplanError",
    "apply",
    "outputs",
    "plan",
    "show",
    "validate",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("topoplan.planner.api.public"), name)
