"""What happens to each resource, and which of its links must come off and go on again."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.links import Link
from topoplan.planner.model.plan import Action, Change, Views
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.unknowns import unknown_attributes
from topoplan.planner.model.wording import listed
from topoplan.planner.planning.matching import Matches
from topoplan.planner.planning.prior_state import PriorState, same_values


class Edit(NamedTuple):
    """A change, with the links that it detaches and attaches while the resource lives on."""

    change: Change
    detached: Sequence[Link] = ()
    attached: Sequence[Link] = ()


class Differ:
    def __init__(self, draft: Draft, matches: Matches, views: Views, prior: PriorState) -> None:
        self._draft, self._matches, self._views, self._prior = draft, matches, views, prior
        # What comes off, as `Link.rides_on` names it. Kinds are compared in build order, so that
        # whatever a link rides on has been seen before it.
        self.torn: set[tuple[str, str]] = set()

    def edits(self) -> list[Edit]:
        draft, matches = self._draft, self._matches
        edits = [self._leave(draft.former[each]) for each in matches.leaving if each in draft.former]
        for wanted in matches.all_wanted():
            new = draft.resources.get(wanted.id)
            if new and (edit := self._compare(wanted, new)):
                edits.append(edit)
        return edits

    def _leave(self, old: Resource) -> Edit:
        action: Action = "forget" if old.id in self._matches.forgotten else "delete"
        leftover = self._prior.survey.leftovers.get(old.id)
        return Edit(
            Change(old.address, action, old, None, self._views, because=leftover.reason if leftover else None)
        )

    def _compare(self, wanted: Wanted, new: Resource) -> Edit | None:
        old, draft = wanted.before, self._draft
        if old is None:
            gone = new.id in self._prior.world.resources
            return Edit(self._change("create", None, new, "it is gone from the cloud" if gone else None))
        if new.id in draft.rebuilt:
            return Edit(self._change("replace", old, new, draft.rebuilt[new.id]))
        adopted, same = new.id in self._matches.adopted, same_values(new.kind, old.values, new.values)
        may_relink = (
            not (same or _same_links(old, new)) or draft.rebuilt or (self.torn and new.kind == "floating_ip")
        )
        detached, attached, causes = self._relink(old, new) if may_relink else ([], [], [])
        if may_relink and new.kind == "server":
            causes += self._changed_ports(old)
        if same and not (detached or adopted) and old.key == new.key:
            return None
        action: Action = "adopt" if adopted else "move" if same and not detached else "update"
        because = listed(list(dict.fromkeys(causes))) or None
        return Edit(self._change(action, old, new, because), detached, attached)

    def _change(self, action: Action, old: Resource | None, new: Resource, because: str | None) -> Change:
        moved_from = old.address if old and old.key != new.key and action != "adopt" else None
        unknown = unknown_attributes(new) if self._draft.capabilities.remote else ()
        if unknown and new.kind == "network" and action not in ("create", "replace"):
            unknown = ()  # chosen long ago, and merely hidden from this login
        return Change(new.address, action, old, new, self._views, moved_from, unknown, because)

    def _relink(self, old: Resource, new: Resource) -> tuple[list[Link], list[Link], list[str]]:
        kind = KINDS[new.kind]
        had, has = kind.links(old.values), kind.links(new.values)
        staying: set[Hashable] = {link.key for link in has}
        detached, causes = [], []
        for link in had:
            goes = link.key not in staying and not link.loose
            if cause := self._forced(old, link, goes):
                causes.append(cause)
            if goes or cause:
                detached.append(link)
        self._tear(old, detached)
        off, present = {link.key for link in detached}, {link.key for link in had}
        attached = [link for link in has if link.key in off or not (link.key in present or link.loose)]
        return detached, attached, causes

    def _forced(self, holder: Resource, link: Link, goes: bool) -> str | None:
        """What else in this plan makes a link come off."""
        draft = self._draft
        for target in link.needs:
            if target in draft.rebuilt:
                return f"{(draft.resources.get(target) or draft.former[target]).address} is replaced"
            if goes and target in self._matches.leaving and target != holder.id:
                return f"{self._matches.leaving[target].address} goes away"
        for carrier, part in link.rides_on:
            if (carrier, part) in self.torn and carrier in draft.resources:
                return f"{draft.resources[carrier].address} is attached anew"
        return None

    def _tear(self, holder: Resource, links: list[Link]) -> None:
        self.torn.update((holder.id, part) for link in links for part in (link.target, *link.carries))

    def _changed_ports(self, server: Resource) -> list[str]:
        """A server shows the addresses of its declared ports, and so changes when they do."""
        draft, causes = self._draft, []
        for interface in server.values["interfaces"]:
            port, had = draft.resources.get(interface["port"]), interface["fixed_ips"]
            if port and port.id not in draft.rebuilt and port.values["fixed_ips"] != had:
                causes.append(f"the addresses of {draft.name(port)} change")
            if port:
                texts = (each["ip_address"] for each in had)
                self.torn.update([(server.id, text) for text in texts if (port.id, text) in self.torn])
        return causes


def _same_links(old: Resource, new: Resource) -> bool:
    """A quick yes for the common edit of a server or port, whose links lie wholly in its references."""
    kind, had, has = KINDS[new.kind], old.values, new.values
    return kind.born_linked and all(had.get(each.name) == has.get(each.name) for each in kind.referring)
