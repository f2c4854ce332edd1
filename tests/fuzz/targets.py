"""What must hold for any bytes at all. The fuzzer and the seeded mutation tests share these."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from topoplan.planner.config import read_stack
from topoplan.planner.config.saved import desired_from_json, desired_to_json
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import TopoplanError, error, has_errors

SAMPLES = Path(__file__).parents[1] / "config" / "samples"


def _read(directory: Path, var_files: tuple[Path, ...] = ()) -> None:
    """A stack is refused with reasons, or can be saved and located."""
    desired, diagnostics = read_stack([directory], var_files=var_files)
    assert all(found.message and found.code for found in diagnostics)
    if has_errors(diagnostics):
        return
    _survives_saving(desired)
    for declaration in desired.declarations[:20]:
        assert desired.locate(error("probe", "", address=declaration.address, path=("tags", 0))).line


def _survives_saving(desired: Desired) -> None:
    if len(desired.declarations) < 1000:  # a large `count` proves nothing more, slowly
        saved = desired_to_json(desired)
        assert desired_to_json(desired_from_json(saved)) == saved


def _lay_out(directory: Path, changed: str, data: bytes) -> None:
    for name in ("main.yaml", "prod.vars.yaml", "ml2_conf.ini"):
        (directory / name).write_bytes(data if name == changed else (SAMPLES / name).read_bytes())


def stack(data: bytes, directory: Path) -> None:
    _lay_out(directory, "main.yaml", data)
    _read(directory)


def variables(data: bytes, directory: Path) -> None:
    _lay_out(directory, "prod.vars.yaml", data)
    _read(directory, (directory / "prod.vars.yaml",))


def ml2(data: bytes, directory: Path) -> None:
    (directory / "main.yaml").write_text("site: {ml2_conf: ml2_conf.ini}")
    (directory / "ml2_conf.ini").write_bytes(data)
    _read(directory)


def saved(data: bytes, directory: Path) -> None:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return
    try:
        desired = desired_from_json(document)
    except TopoplanError:
        return
    _survives_saving(desired)


class Target(NamedTuple):
    check: Callable[[bytes, Path], None]
    seed: Callable[[], bytes]


TARGETS = {
    "stack": Target(stack, (SAMPLES / "main.yaml").read_bytes),
    "variables": Target(variables, (SAMPLES / "prod.vars.yaml").read_bytes),
    "ml2": Target(ml2, (SAMPLES / "ml2_conf.ini").read_bytes),
    "saved": Target(saved, lambda: json.dumps(desired_to_json(read_stack([SAMPLES])[0]), indent=1).encode()),
}
