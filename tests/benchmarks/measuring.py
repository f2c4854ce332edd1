"""Timing whole processes."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from statistics import median


def _peak_megabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


@dataclass
class Job:
    """A command that is run several times. `prepare` puts back what a run changes, and is not timed."""

    command: list[str]
    directory: Path
    prepare: Callable[[], object] = lambda: None
    environment: dict[str, str] = field(default_factory=dict)
    status: int = 0  # that it is to exit with
    _runs: list[tuple[float, float]] = field(default_factory=list)

    def run(self):
        self.prepare()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TOPOPLAN_")}
        with open(self.directory / "stderr.log", "w+") as log:
            process = subprocess.Popen(
                self.command,
                cwd=self.directory,
                env=environment | self.environment,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode != self.status:
                log.seek(0)
                sys.exit(f"{' '.join(self.command)} failed in {self.directory}:\n{log.read()}")
        self._runs.append((usage.ru_utime + usage.ru_stime, _peak_megabytes(usage)))
        return self._runs[-1][0]

    @property
    def seconds(self):
        """Of CPU, its waited-for children's included."""
        return median(seconds for seconds, _ in self._runs)

    @property
    def megabytes(self):
        return median(megabytes for _, megabytes in self._runs)


@dataclass
class Row:
    label: str
    job: Job
    yardstick: Job
    yardstick_name: str
    most: float | None  # as a ratio to the yardstick
    most_megabytes: int | None = None
    ratios: list[float] = field(default_factory=list)  # one for each round

    @property
    def is_met(self):
        fits = self.most_megabytes is None or self.job.megabytes <= self.most_megabytes
        return fits and (self.most is None or median(self.ratios) <= self.most)

    def __str__(self):
        goal = " and ".join(
            filter(
                None, [self.most and f"{self.most:.3g}", self.most_megabytes and f"{self.most_megabytes} MB"]
            )
        )
        # A child starts with its parent's peak, so a figure that low only bounds it.
        is_bound = self.job.megabytes <= _peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))
        cells = (
            self.label,
            f"{self.job.seconds:.2f} s",
            f"{'≤ ' * is_bound}{self.job.megabytes:,.0f} MB",
            f"{self.yardstick_name}, {self.yardstick.seconds:.2f} s",
            f"{median(self.ratios):.2f} ({min(self.ratios):.2f} to {max(self.ratios):.2f})",
            (goal or "none") + ("" if self.is_met else " **missed**"),
        )
        return f"| {' | '.join(cells)} |"


def measure(rows, rounds):
    """A job runs between two runs of its yardstick, so that a slow minute falls on both alike."""
    for number in range(rounds):
        print(f"Round {number + 1} of {rounds}", file=sys.stderr, flush=True)
        for _, sharing in groupby(rows, key=lambda row: id(row.yardstick)):
            before = None
            for row in sharing:
                before = before or row.yardstick.run()
                seconds, after = row.job.run(), row.yardstick.run()
                row.ratios.append(2 * seconds / (before + after))
                before = after
    print("| Work | CPU | Peak memory | Against | Ratio | Goal |\n|---|--:|--:|---|--:|--:|")
    print(*rows, sep="\n", flush=True)
