"""Rehearsal: the steps are played on a copy of the world, to prove that every state on the way is legal."""

from collections import Counter

from topoplan.planner.engine.draft import Draft
from topoplan.planner.model.claims import Claim, claims_of, describe_claim
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.kinds import references
from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import Resource


class Rehearsal:
    """It uses up the draft's `book.previous`. An illegal step raises `TopoplanError`."""

    def __init__(self, draft: Draft, standing: set[str]) -> None:
        self._draft = draft
        self._held = draft.book.previous
        self._exists = standing | draft.former.keys()
        self._referrers: Counter[str] | None = None  # counted only for a plan that deletes
        self.referred_to: set[str] = set()  # by anything that the steps build

    def play(self, steps: list[Step]) -> None:
        if any(step.op == "delete" for step in steps):
            self._referrers = Counter(each for old in self._draft.former.values() for each in references(old))
        self._release_dhcp()
        for step in steps:
            if step.op == "forget" and self._draft.capabilities.remote:
                continue  # it stays in the cloud, with all that it holds
            self._play_references(step)
            self._play_claims(step)

    def _release_dhcp(self) -> None:
        """DHCP's share is bookkeeping, which may shrink without a step."""
        for new in self._draft.of_kind("subnet"):
            if (old := self._draft.former.get(new.id)) and old.values is not new.values:
                for claim in _dhcp_claims(old) - _dhcp_claims(new):
                    self._held.remove(claim)

    def _play_references(self, step: Step) -> None:
        before, after, referrers = step.before, step.after, self._referrers
        needed = references(after) if after else set()
        self.referred_to |= needed
        if not needed <= self._exists and (
            missing := needed - self._exists - (references(before) if before else set())
        ):
            raise _illegal(step, f"{min(missing)} does not exist")
        if referrers is not None:
            referrers.update(needed)
            referrers.subtract(references(before) if before else ())
        if after:
            self._exists.add(after.id)
        elif before:
            self._exists.discard(before.id)
            if step.op == "delete" and referrers and referrers[before.id] > 0:
                raise _illegal(step, "it is still in use")

    def _play_claims(self, step: Step) -> None:
        before, after = step.before, step.after
        had = claims_of(before) if before else []
        has = claims_of(after) if after else []
        if had == has:
            return
        kept = set(had).intersection(has) if had else ()
        for claim in had:
            if (
                claim not in kept
                and (holder := self._held.holder(claim))
                and before
                and holder.id == before.id
            ):
                self._held.remove(claim)
        for claim in has:
            if after and claim not in kept:
                rival = self._held.holder(claim) or self._draft.book.outsider(claim)
                if rival and rival.id != after.id:
                    raise _illegal(
                        step, f"{describe_claim(claim)} is held by {rival.describe(self._draft.stack)}"
                    )
                self._held.add(claim, after)


def _dhcp_claims(subnet: Resource) -> set[Claim]:
    bare = subnet.with_values(subnet.values | {"dhcp_addresses": []})
    return set(claims_of(subnet)) - set(claims_of(bare))


def _illegal(step: Step, cause: str) -> TopoplanError:
    message = f"the step `{step.op} {step.address}` would fail, since {cause}"
    hint = "make the change in two applies: first remove what is in the way, then add the new"
    return TopoplanError(error("illegal-step", message, hint, address=step.address))
