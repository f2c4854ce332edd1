"""How full the ledger's subnets, pools and ranges are."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from topoplan.planner.api.ledgers import pick_stack
from topoplan.planner.engine.claims.usage import Usage, measure
from topoplan.planner.engine.segments.ids import default_ranges
from topoplan.planner.ledger import Ledger
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error
from topoplan.planner.model.wording import nearest
from topoplan.planner.render.amounts import used_of

_MORE_ROOM = {
    "subnet": "widen its allocation_pools, or add a subnet to its network",
    "subnet_pool": "add to its prefixes",
    "segment_range": "widen it, or add another range",
}


def read_usage(ledger: Ledger, stack: str | None = None, address: str | None = None) -> list[Usage]:
    """With `stack`, of what it owns or draws on. What every stack holds there counts."""
    with ledger.read() as snapshot:
        stack = None if stack is None else pick_stack(snapshot, stack)
        site = next((each.site for each in snapshot.stacks().values() if each.site), None)
        resources = snapshot.resources()
    usages = measure([*resources, *default_ranges(site)], resources)
    if stack is not None:
        usages = [each for each in usages if each.concerns(stack)]
    return usages if address is None else _named(usages, address)


def _named(usages: Sequence[Usage], address: str) -> list[Usage]:
    if found := [each for each in usages if each.resource.address == address]:
        return found
    guess = nearest(address, {each.resource.address for each in usages})
    hint = f"did you mean {guess}?" if guess else "`topoplan usage` lists them"
    raise TopoplanError(error("unknown-address", f"there is no subnet, pool or range {address}", hint))


def too_full(usages: Sequence[Usage], percent: Fraction) -> Iterator[Diagnostic]:
    for usage in usages:
        if usage.percent > percent:
            message = (
                f"{usage.resource.describe('')} is more than {float(percent):g}% full: "
                f"{used_of(usage.used, usage.capacity, usage.unit)} are held"
            )
            yield error("too-full", message, _MORE_ROOM[usage.resource.kind], address=usage.resource.address)
