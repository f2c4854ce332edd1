"""Pools within pools. An inner pool keeps its block, takes those that it names, or gets the best fit."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from topoplan.planner.engine.access import usable
from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.subnets.blocks import BlockIndex
from topoplan.planner.engine.subnets.free_space import FreeSpace, Quotas, length_problem
from topoplan.planner.engine.subnets.uniqueness import LedgerSubnets, Overlap
from topoplan.planner.model.claims import describe_claim
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import BITS, Block, ip_version
from topoplan.planner.model.kinds.subnet import Subnet
from topoplan.planner.model.kinds.subnet_pool import SUBNET_POOL, SubnetPool
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.wording import listed

_IN_PLACE = "to resize it in place, write `prefixes` instead"
_CUT_BY_HAND = "give it `prefixes` and no parent, and list them in the outer pool's `excluded`"


class PoolRequest(NamedTuple):
    wanted: Wanted[SubnetPool]
    values: SubnetPool


class _Foreseen(NamedTuple):
    """A subnet of the plan that holds or names its block."""

    wanted: Wanted[Subnet]
    block: Block
    is_held: bool  # from the same pool


class Nesting:
    def __init__(self, draft: Draft, subnets: list[Wanted[Subnet]]) -> None:
        self._draft, self._subnets = draft, subnets
        self._foreseen: dict[str, list[_Foreseen]] = {}  # by pool id
        self._held: dict[str, BlockIndex[Wanted[Subnet]]] = {}  # by pool id

    def place(self, requests: list[PoolRequest]) -> None:
        """Gives each its `prefixes`, or refuses it. Their parents must be settled."""
        placed = [(each, parent) for each in requests if (parent := self._parent_of(*each))]
        if not placed:
            return
        self._foreseen = self._foresee()
        incumbents_first = sorted(placed, key=lambda pair: not _has_now(pair[0].wanted, pair[1]))
        kept = {each.wanted.id for each, parent in incumbents_first if self._keep(*each, parent)}
        unheld = [(each, parent) for each, parent in placed if each.wanted.id not in kept]
        for each, parent in unheld:
            if each.wanted.writes("prefixes"):
                self._name(*each, parent)
        free = FreeSpace(self._draft, self._ledger_subnets())
        for each, parent in unheld:
            if not each.wanted.writes("prefixes"):
                self._choose(*each, parent, free)
        free.report_shortages(
            "ask for a smaller block with prefixlen, or add a prefix to the parent", "parent"
        )
        self._check_quotas([pair for pair in placed if pair[0].wanted.id not in self._draft.refused])

    def _parent_of(self, wanted: Wanted[SubnetPool], values: SubnetPool) -> Resource[SubnetPool] | None:
        draft = self._draft
        found = None if wanted.id in draft.refused else draft.find(SUBNET_POOL, values["parent"] or "")
        if not (parent := usable(draft, wanted, values["project"], found, "parent")):
            return None
        if parent.cloud:
            message = f"{draft.name(parent)} is on a cloud, where Neutron would give the block away"
            draft.report(wanted, error("pool-parent", message, _CUT_BY_HAND, path=("parent",)))
            return None
        values["parent"] = parent.id
        return parent

    def _keep(self, wanted: Wanted[SubnetPool], values: SubnetPool, parent: Resource[SubnetPool]) -> bool:
        if not (held := wanted.held):
            return False
        blocks = [Block.parse(prefix) for prefix in held["prefixes"]]
        if wanted.writes("prefixes"):
            is_asked_for = values["prefixes"] == held["prefixes"]
        else:
            is_asked_for = values["prefixlen"] is None or [b.prefixlen for b in blocks] == [
                values["prefixlen"]
            ]
        # One that stays under its parent keeps its block. A parent that drops the block is refused instead.
        stays = _has_now(wanted, parent) and parent.id not in self._draft.rebuilt
        if not (is_asked_for and (stays or self._fits(wanted, blocks, parent))):
            return False
        if any(self._in_the_way(wanted, block, parent) for block in blocks):
            return False
        self._grant(wanted, values, blocks, parent)
        wanted.note(f"it keeps {listed(held['prefixes'])}, which it holds")
        return True

    def _fits(self, wanted: Wanted[SubnetPool], blocks: list[Block], parent: Resource[SubnetPool]) -> bool:
        """For blocks that are new to the parent: the pool's own from elsewhere, or a reviewed plan's."""
        if any(self._misfit(block, parent, "prefixes") for block in blocks):
            return False
        if wanted.writes("prefixes") or (
            wanted.before and wanted.before.values["prefixes"] == [*map(str, blocks)]
        ):
            return True
        return not any(block.overlaps(Block.parse(e)) for block in blocks for e in parent.values["excluded"])

    def _misfit(self, block: Block, parent: Resource[SubnetPool], path: str) -> Diagnostic | None:
        if block.version == parent.values["ip_version"] and capacity(parent).covers(block.first, block.last):
            return length_problem(self._draft, parent, block.prefixlen, path)
        message = (
            f"{block} is not inside {self._draft.name(parent)}, which has {listed(parent.values['prefixes'])}"
        )
        hint = "write prefixlen in its place to get a free block, or add it to the parent's prefixes"
        return error("outside-pool", message, hint, path=(path,))

    def _in_the_way(
        self, wanted: Wanted[SubnetPool], block: Block, parent: Resource[SubnetPool]
    ) -> str | None:
        """Who has a part of the block from the parent."""
        draft, claim = self._draft, (space_of(parent), block.first, block.last)
        book = draft.book
        if rival := book.planned.holder(claim) or book.outsider(claim) or book.reserver(claim, wanted):
            book.note_refusal(claim, wanted, rival)
            return f"{describe_claim(book.in_the_way(claim))} of {rival.describe(draft.stack)}"
        if parent.id not in self._held:
            self._held[parent.id] = BlockIndex(
                (e.block, e.wanted) for e in self._foreseen[parent.id] if e.is_held
            )
        return next(
            (Overlap(*each).describe(draft.stack) for each in self._held[parent.id].overlapping(block)), None
        )

    def _grant(
        self,
        wanted: Wanted[SubnetPool],
        values: SubnetPool,
        blocks: list[Block],
        parent: Resource[SubnetPool],
    ) -> None:
        values["prefixes"] = [*map(str, blocks)]
        for block in blocks:
            self._draft.book.planned.add((space_of(parent), block.first, block.last), wanted)
        before = wanted.before
        if before and not wanted.writes("prefixes") and before.values["prefixes"] != values["prefixes"]:
            old, new = listed(before.values["prefixes"]), blocks[0]
            is_resized = before.values["prefixlen"] not in (None, new.prefixlen)
            self._draft.rebuilt[wanted.id] = (
                f"prefixlen changes from {before.values['prefixlen']} to {new.prefixlen}; {_IN_PLACE}"
                if is_resized
                else f"it can't keep {old} in {self._draft.name(parent)}"
            )

    def _name(self, wanted: Wanted[SubnetPool], values: SubnetPool, parent: Resource[SubnetPool]) -> None:
        blocks = [Block.parse(prefix) for prefix in values["prefixes"]]
        for block in blocks:
            if problem := self._misfit(block, parent, "prefixes"):
                self._draft.report(wanted, problem)
            elif theirs := self._in_the_way(wanted, block, parent):
                message = f"{block} overlaps {theirs} in {self._draft.name(parent)}"
                hint = "name a free block, or write prefixlen in its place; a subnet that is there can move "
                hint += "into this pool in the same plan"
                self._draft.report(wanted, error("subnet-overlap", message, hint, path=("prefixes",)))
        if wanted.id not in self._draft.refused:
            self._grant(wanted, values, blocks, parent)
            wanted.note(f"{listed(values['prefixes'])}: named in the file")

    def _choose(
        self, wanted: Wanted[SubnetPool], values: SubnetPool, parent: Resource[SubnetPool], free: FreeSpace
    ) -> None:
        length = parent.values["default_prefixlen"] if values["prefixlen"] is None else values["prefixlen"]
        avoided = (
            e.block for e in self._foreseen[parent.id] if e.block.version == parent.values["ip_version"]
        )
        if problem := length_problem(self._draft, parent, length, "prefixlen"):
            self._draft.report(wanted, problem)
        elif block := free.cut(wanted, parent, length, avoided):
            self._grant(wanted, values, [block], parent)

    def _check_quotas(self, placed: list[tuple[PoolRequest, Resource[SubnetPool]]]) -> None:
        if not (limited := [pair for pair in placed if pair[1].values["default_quota"]]):
            return
        quotas = Quotas(self._draft)
        for pool_id in {parent.id for _, parent in limited}:
            for subnet in self._foreseen[pool_id]:
                if subnet.is_held and subnet.wanted.before:
                    quotas.add(pool_id, subnet.wanted.before.project, subnet.block.size)
        for (wanted, values), parent in sorted(limited, key=lambda pair: _gains(*pair[0])):
            size = sum(Block.parse(prefix).size for prefix in values["prefixes"])
            if _gains(wanted, values) and (
                problem := quotas.problem(parent, values["project"], size, "parent")
            ):
                self._draft.report(wanted, problem)
            else:
                quotas.add(parent.id, values["project"], size)

    def _ledger_subnets(self) -> LedgerSubnets:
        """Less those of the pools that have yet to be placed, which must not cut around their own."""
        subnets = LedgerSubnets(self._draft)
        for pool_id, foreseen in self._foreseen.items() if subnets.unique.blocks else ():
            for each in foreseen if not pool_id or pool_id in self._draft.resources else ():
                subnets.add(each.block, each.wanted)
        return subnets

    def _foresee(self) -> dict[str, list[_Foreseen]]:
        """By the id of their pool, which is empty for those that have none."""
        found = defaultdict(list)
        for wanted in self._subnets:
            pool_id = self._draft.id_of(SUBNET_POOL, wanted.spec.get("subnet_pool") or "")
            held = wanted.held if wanted.asks_for_held("cidr", "prefixlen", "ip_version") else None
            if held and held["cidr"]:
                is_held = held["subnet_pool"] == pool_id
                found[pool_id].append(_Foreseen(wanted, Block.parse(held["cidr"]), is_held))
            elif block := self._named_block(wanted.spec, self._draft.get(SUBNET_POOL, pool_id)):
                found[pool_id].append(_Foreseen(wanted, block, False))
        return found

    @staticmethod
    def _named_block(spec: Subnet, pool: Resource[SubnetPool] | None) -> Block | None:
        if cidr := spec.get("cidr"):
            return Block.parse(cidr)
        gateway, length = (
            spec.get("gateway_ip"),
            spec.get("prefixlen") or (pool and pool.values["default_prefixlen"]),
        )
        return (
            Block.around(gateway, length)
            if gateway and length and length <= BITS[ip_version(gateway)]
            else None
        )


def _has_now(wanted: Wanted[SubnetPool], parent: Resource[SubnetPool]) -> bool:
    """Whether what it holds is what it has from this parent already."""
    now, held = wanted.before, wanted.held
    return bool(
        now and held and (now.values["parent"], now.values["prefixes"]) == (parent.id, held["prefixes"])
    )


def _gains(wanted: Wanted[SubnetPool], values: SubnetPool) -> bool:
    return wanted.changes(values, "parent", "prefixes", "project")


def nesting_problems(desired: Desired) -> Iterator[Diagnostic]:
    """It goes by the files alone, so that `validate` finds it too."""
    for each in desired.declarations if desired.provider.name != "local" else ():
        if each.kind == SUBNET_POOL.name and each.spec.get("parent") and not each.lifecycle.existing:
            message = "parent needs the provider local, since Neutron would give the block away"
            yield error("pool-parent", message, _CUT_BY_HAND, address=each.address, path=("parent",))
