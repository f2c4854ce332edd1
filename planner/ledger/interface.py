"""What can be asked of an open ledger, and done to it."""

from collections.abc import Sequence
from typing import Protocol

from topoplan.planner.ledger.author import Author
from topoplan.planner.model.plan import Change, Outcome
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.world import StackRecord, World


class Snapshot(Protocol):
    """The ledger at one moment."""

    identity: str | None  # None if the ledger does not exist yet
    serial: int  # rises with every write that a plan could notice

    def world(self, stack: str) -> World:
        """Its `other_stacks` works only while the snapshot is open."""

    def stacks(self) -> dict[str, StackRecord]: ...

    def resources(self, stack: str | None = None, kind: str | None = None) -> list[Resource]:
        """In the order of their ids."""


class Transaction(Snapshot, Protocol):
    """The ledger under its write lock. All of it is committed, or none."""

    def record(self, outcome: Outcome, changes: Sequence[Change], author: Author) -> None:
        """One whole apply. The stack's serial rises only if there are changes or its site changes."""

    # An apply on a cloud makes each of the following calls in a short transaction of its own.

    def take_lease(self, stack: str, author: Author, seconds: float) -> int:
        """Returns a fencing token, or raises `stack-busy` while another lease is live."""

    def renew_lease(self, stack: str, token: int, seconds: float) -> None:
        """Raises `lease-lost` if the lease was released, or taken by somebody else."""

    def release_lease(self, stack: str, token: int) -> None:
        """Leaves a newer lease alone."""

    def set_pending(self, stack: str, resources: Sequence[Resource]) -> None:
        """Replaces the stack's entry in `World.pending`."""

    def store(self, stack: StackRecord, put: Sequence[Resource], drop: Sequence[str]) -> None:
        """As `record`, without history. It always raises the stack's serial."""

    def add_history(self, stack: StackRecord, changes: Sequence[Change], author: Author) -> None: ...


class Blank:
    """The snapshot of a ledger that does not exist yet."""

    identity: str | None = None
    serial = 0

    def world(self, stack: str) -> World:
        return World(StackRecord(stack))

    def stacks(self) -> dict[str, StackRecord]:
        return {}

    def resources(self, stack: str | None = None, kind: str | None = None) -> list[Resource]:
        return []
