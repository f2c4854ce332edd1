"""Answers about other stacks' resources of the numerous kinds, without loading them."""

import struct
from collections.abc import Iterable, Sequence
from functools import cached_property

from sqlalchemy import ColumnElement, select

from topoplan.planner.ledger.backends.database import Database
from topoplan.planner.ledger.records import NUMEROUS, read_resources, select_resources
from topoplan.planner.ledger.tables import NUMBER_BYTES, claims, resources, uses
from topoplan.planner.model.resources import Resource


class StoredOtherStacks:
    def __init__(self, database: Database, stack: str) -> None:
        self._database = database
        self._stack = stack

    def taken(self, space: str) -> Iterable[int]:
        if space not in self._spaces:
            return ()
        return _numbers(
            self._database.joined(claims.c.low, claims.c.space == space, claims.c.crowd != self._stack)
        )

    def holder(self, space: str, value: int) -> Resource | None:
        if space not in self._spaces:
            return None
        holders = select(claims.c.holder).filter_by(space=space, low=value.to_bytes(NUMBER_BYTES))
        return next(iter(self._members(resources.c.id.in_(holders))), None)

    def users(self, target: str, limit: int | None = None) -> Sequence[Resource]:
        if target not in self._targets:
            return ()
        holders = select(uses.c.holder).where(uses.c.target == target, uses.c.crowd != self._stack)
        return self._members(resources.c.id.in_(holders.order_by(uses.c.holder).limit(limit)))

    def named(self, kind: str, name: str) -> Sequence[Resource]:
        return self._members(resources.c.kind == kind, resources.c.name == name)

    def get(self, resource_id: str) -> Resource | None:
        return next(iter(self._members(resources.c.id == resource_id)), None)

    def _members(self, *conditions: ColumnElement[bool]) -> list[Resource]:
        found = read_resources(self._database, select_resources(*conditions))
        return [each for each in found if each.kind in NUMEROUS and each.stack != self._stack]

    @cached_property
    def _spaces(self) -> set[str]:
        return self._database.distinct(claims.c.space, claims.c.crowd != self._stack)

    @cached_property
    def _targets(self) -> set[str]:
        return self._database.distinct(uses.c.target, uses.c.crowd != self._stack)


def _numbers(joined: bytes) -> Sequence[int]:
    halves = struct.unpack(f">{len(joined) // 8}Q", joined)
    upper, lower = halves[::2], halves[1::2]
    return [high << 64 | low for high, low in zip(upper, lower, strict=True)] if any(upper) else lower
