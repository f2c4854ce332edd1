"""Changes that would pull something from under a resource that this plan does not change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.engine.draft import Draft
from topoplan.planner.engine.holders.routers import gateway_in_use
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.segments.mtu import SMALLEST_MTU
from topoplan.planner.model.claims import segment_space
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import Block
from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.plan import Change
from topoplan.planner.model.resources import AUTOMATIC, UNMANAGED, Resource
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import OtherStacks

_ENOUGH_TO_NAME = 6


class Conflict(NamedTuple):
    problem: Diagnostic
    victims: list[Resource]


class Conflicts:
    def __init__(
        self, draft: Draft, others: Iterable[Resource], other_stacks: OtherStacks, torn: set[tuple[str, str]]
    ) -> None:
        """`others` is what the plan leaves alone; `torn` is the links that it takes off."""
        self._draft, self._others, self._other_stacks, self._torn = draft, others, other_stacks, torn
        self._torn_holders = {holder for holder, _ in torn}

    @cached_property
    def _loaded_users(self) -> dict[str, list[Resource]]:
        users = defaultdict(list)
        for each in sorted(self._others, key=lambda resource: resource.id):
            for target in references(each):
                users[target].append(each)
        return users

    def _users(self, target: str, limit: int | None = None) -> list[Resource]:
        return [*self._loaded_users.get(target, ()), *self._other_stacks.users(target, limit)]

    def _names(self, victims: list[Resource]) -> str:
        names = list(dict.fromkeys(map(self._name, victims)))
        return listed(names) if len(names) < _ENOUGH_TO_NAME else f"{', '.join(names[:4])} and more"

    def _name(self, victim: Resource) -> str:
        if victim.stack != AUTOMATIC:
            return self._draft.name(victim)
        network = f"{AUTOMATIC}/network.auto[{victim.values['project']}]"
        stacks = sorted(
            {each.stack for each in self._users(network, _ENOUGH_TO_NAME)} - {AUTOMATIC, UNMANAGED}
        )
        return f"{victim.address} (for stack {listed(stacks)})" if stacks else victim.address

    def of(self, change: Change) -> Iterator[Conflict]:
        old, new = change.old, change.new
        if old is None:
            return
        if old.kind == "segment_range":
            yield from self._ids_in_use(change, old)
        elif new is None or change.action == "replace":
            yield from self._still_used(change, old)
        elif old.kind == "network":
            yield from self._network_withdrawn(change, old, new)
        elif old.kind == "subnet_pool":
            yield from self._prefixes_in_use(change, new)
        else:
            if old.kind == "subnet" and old.values["gateway_ip"] != new.values["gateway_ip"]:
                yield from self._gateway_held(change, old)
            if old.id in self._torn_holders:
                yield from self._link_in_use(change, old)

    def _conflict(self, change: Change, victims: list[Resource], what: str, *path: str) -> Iterator[Conflict]:
        if victims:
            message = f"{what}: it is used by {self._names(victims)}"
            hint = "take those off it first, each in the stack that owns it"
            yield Conflict(error("in-use", message, hint, address=change.address, path=path), victims)

    def _still_used(self, change: Change, old: Resource) -> Iterator[Conflict]:
        users = self._users(old.id, _ENOUGH_TO_NAME)
        if change.action == "forget":
            users = [each for each in users if each.stack != UNMANAGED]
        fate = {"forget": "forgotten", "delete": "deleted"}.get(change.action, f"replaced ({change.because})")
        return self._conflict(change, users, f"{change.address} can't be {fate}")

    def _network_withdrawn(self, change: Change, old: Resource, new: Resource) -> Iterator[Conflict]:
        was, now = old.values, new.values
        if was["shared"] and not now["shared"]:
            guests = [
                e
                for e in self._users(old.id)
                if e.values["project"] != now["project"] and e.kind in ("port", "server")
            ]
            routers = (
                r
                for s in self._subnets_on(old.id)
                for r in self._users(s.id)
                if s.id in r.values.get("subnets", ())
            )
            guests += [router for router in routers if router.values["project"] != now["project"]]
            yield from self._conflict(change, guests, f"{change.address} must stay shared", "shared")
        if was["external"] and not now["external"]:
            outward = [each for each in self._users(old.id) if each.kind in ("router", "floating_ip")]
            yield from self._conflict(change, outward, f"{change.address} must stay external", "external")
        if now["mtu"] and now["mtu"] != was["mtu"]:
            subnets = [e for e in self._loaded_users.get(old.id, ()) if e.kind == "subnet"]
            starved = [each for each in subnets if now["mtu"] < SMALLEST_MTU[each.values["ip_version"]]]
            least = max((SMALLEST_MTU[each.values["ip_version"]] for each in starved), default=0)
            yield from self._conflict(change, starved, f"{change.address} needs an mtu of {least}", "mtu")

    def _subnets_on(self, network_id: str) -> list[Resource]:
        return [each for each in self._draft.of_kind("subnet") if each.values["network"] == network_id]

    def _gateway_held(self, change: Change, old: Resource) -> Iterator[Conflict]:
        for router in self._loaded_users.get(old.id, ()):
            if {"subnet": old.id, "ip_address": old.values["gateway_ip"]} in router.values.get(
                "interface_ips", ()
            ):
                problem = gateway_in_use(old, self._name(router))
                yield Conflict(replace(problem, address=change.address), [router])

    def _link_in_use(self, change: Change, old: Resource) -> Iterator[Conflict]:
        riders = [
            each
            for each in self._users(old.id)
            for link in KINDS[each.kind].links(each.values)
            if any(ride in self._torn for ride in link.rides_on)
            or (
                link.target == old.id
                and old.kind == "port"
                and any((old.id, text) in self._torn for text in link.carries)
            )
        ]
        return self._conflict(change, riders, f"{change.address} can't let go of an interface or address")

    def _prefixes_in_use(self, change: Change, new: Resource) -> Iterator[Conflict]:
        prefixes = capacity(new)
        subnets = [
            e for e in self._draft.of_kind("subnet") if e.values["subnet_pool"] == new.id and e.values["cidr"]
        ]
        blocks = [(each, Block.parse(each.values["cidr"])) for each in subnets]
        if outside := [
            (each, block) for each, block in blocks if not prefixes.covers(block.first, block.last)
        ]:
            held = listed([f"{block} of {self._name(each)}" for each, block in outside])
            message = f"the prefixes of {change.address} must still hold {held}"
            hint = "keep that prefix, or delete the subnet in the same plan"
            problem = error("prefix-in-use", message, hint, address=change.address, path=("prefixes",))
            yield Conflict(problem, [each for each, _ in outside])

    @cached_property
    def _lasting_segments(self) -> dict[str, list[Resource]]:
        """By space, the networks that hold an id before the plan and all through it."""
        draft, lasting = self._draft, defaultdict(list)
        for each in draft.of_kind("network"):
            values = each.values
            is_new = each.id in draft.rebuilt or each.id in draft.created
            if values["segmentation_id"] and not is_new:
                lasting[segment_space(values["network_type"], values["physical_network"])].append(each)
        return lasting

    def _ids_in_use(self, change: Change, old: Resource) -> Iterator[Conflict]:
        new = change.new if change.action != "replace" else None
        dropped = capacity(old) - (capacity(new) if new else Intervals())
        if change.action == "forget" or not dropped:
            return
        victims = [e for e in self._lasting_segments[space_of(old)] if e.values["segmentation_id"] in dropped]
        if victims:
            victims.sort(key=lambda each: each.values["segmentation_id"])
            held = listed([f"{self._name(each)} uses {each.values['segmentation_id']}" for each in victims])
            fate = "shrink that far" if new else f"be {change.action}d"
            hint = "keep those ids in the range, or delete the networks in the same plan"
            problem = error(
                "range-in-use", f"{change.address} can't {fate}: {held}", hint, address=change.address
            )
            yield Conflict(problem, victims)
