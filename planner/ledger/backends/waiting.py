"""Waiting for the write lock, and saying for whom."""

import logging
from collections.abc import Callable

from topoplan.planner.ledger import failures

_SILENT_SECONDS = 2.0

# Unless the program sets up logging, Python writes a warning to standard error.
_log = logging.getLogger("topoplan")


def wait_for_lock(
    try_lock: Callable[[float], bool], find_holder: Callable[[], str | None], ledger: str, seconds: float
) -> None:
    """`try_lock` waits for as many seconds as it is given, and says whether it got the lock."""
    if try_lock(min(seconds, _SILENT_SECONDS)):
        return
    holder = find_holder()
    if seconds > _SILENT_SECONDS:
        _log.warning("Waiting up to %g s for %s to finish with the ledger", seconds, _shown(holder))
        if try_lock(seconds - _SILENT_SECONDS):
            return
        holder = find_holder() or holder
    raise failures.locked(ledger, _shown(holder), seconds)


def _shown(holder: str | None) -> str:
    """Another program chose this text."""
    return "".join(filter(str.isprintable, (holder or "")[:300])) or "another program"
