"""One open transaction, with the few things that SQLite and PostgreSQL do differently."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Protocol

import orjson
from sqlalchemy import ColumnElement, Connection, Executable, ScalarSelect, Select, Table, select

Row = tuple[Any, ...]


def to_json(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()


def from_json(text: str | None) -> Any:
    return None if text is None else orjson.loads(text)


class Database(ABC):
    integrity_error: type[Exception]  # what the driver raises when a constraint refuses a row

    def __init__(self, connection: Connection, display: str) -> None:
        self.connection = connection
        self.display = display

    def run(self, statement: Executable) -> None:
        self.connection.execute(statement)

    def scalar(self, query: Executable) -> Any:
        return self.connection.scalar(query)

    def rows(self, query: Executable) -> Iterator[Row]:
        """The driver's own tuples. The tables' types need no conversion, and this is twice as fast."""
        with self.connection.execute(query) as result:
            while batch := result.cursor.fetchmany(2000):
                yield from map(tuple, batch)

    def among(self, column: ColumnElement[str], values: Collection[str]) -> ColumnElement[bool]:
        """`IN`, for any number of values: they travel as one parameter."""
        return column.in_(self._unnested(orjson.dumps(list(values)).decode()))

    def distinct(self, column: ColumnElement[str], *conditions: ColumnElement[bool]) -> set[str]:
        """It hops through the column's index, where DISTINCT would read all of it."""

        def first(*beyond: ColumnElement[bool]) -> ScalarSelect[str]:
            return select(column).where(*conditions, *beyond).order_by(column).limit(1).scalar_subquery()

        hops = select(first().label("value")).cte("hops", recursive=True)
        hops = hops.union_all(select(first(column > hops.c.value)).where(hops.c.value.is_not(None)))
        return {value for (value,) in self.rows(select(hops)) if value is not None}

    @cached_property
    def now(self) -> str:
        """One time for the whole transaction, so that a value is held since the very apply that took it."""
        return self.time()

    def time(self, ahead: float = 0) -> str:
        """By the database's clock, which all who share a ledger agree on."""
        moment = datetime.fromtimestamp(self._clock() + ahead, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @abstractmethod
    def has_ledger(self) -> bool: ...

    @abstractmethod
    def load(self, table: Table, rows: Iterable[Row]) -> None:
        """Inserts rows that hold every column, in order, the fastest way there is."""

    @abstractmethod
    def recoverable(self) -> AbstractContextManager[object]:
        """After a constraint refuses a row in it, the transaction can still be read."""

    @abstractmethod
    def joined(self, column: ColumnElement[bytes], *conditions: ColumnElement[bool]) -> bytes:
        """A binary column's values end to end, which is far cheaper than a row for each."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own check of its storage finds."""

    @abstractmethod
    def _unnested(self, json_array: str) -> Select[Any]: ...

    @abstractmethod
    def _clock(self) -> float: ...


class Backend(Protocol):
    """Opens transactions, and turns its driver's errors, those inside them too, into `TopoplanError`s."""

    def reading(self) -> AbstractContextManager[Database]: ...

    def writing(self, holder: str, lock_timeout: float) -> AbstractContextManager[Database]:
        """Holds the write lock, and tells those who wait for it that `holder` does."""
