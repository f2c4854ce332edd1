"""Running batches of steps side by side."""

from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from topoplan.planner.model.plan import Step
from topoplan.planner.model.resources import Resource

Batch = Sequence[Step]


class Finished(NamedTuple):
    batch: Batch
    results: list[Resource | None]
    failure: BaseException | None = None


class Workers:
    """Its threads are daemons, unlike a pool's, so that a second Ctrl-C need not wait for a slow call."""

    def __init__(self, work: Callable[[Batch], list[Resource | None]], parallelism: int) -> None:
        self._work, self._parallelism = work, parallelism
        self._finished: SimpleQueue[Finished] = SimpleQueue()
        self._running = 0
        self._stopped = False

    def stop(self) -> None:
        """Starts no further batch."""
        self._stopped = True

    def run(self, batches: Sequence[Batch]) -> Iterator[list[Finished]]:
        """Yields all that has finished since the last time, until nothing runs any more."""
        waiting = list(reversed(batches))
        while True:
            while waiting and self._running < self._parallelism and not self._stopped:
                Thread(target=self._attempt, args=(waiting.pop(),), daemon=True).start()
                self._running += 1
            if self._running <= 0:
                return
            yield self._collect()

    def _collect(self) -> list[Finished]:
        found = [self._finished.get()]
        try:
            while True:
                found.append(self._finished.get_nowait())
        except Empty:
            self._running -= len(found)
            return found

    def _attempt(self, batch: Batch) -> None:
        try:
            self._finished.put(Finished(batch, self._work(batch)))
        except BaseException as failure:  # it is raised again by whoever waits
            self._finished.put(Finished(batch, [], failure))
