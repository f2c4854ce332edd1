"""A sound file of each kind that topoplan reads, and the ledger that they belong to."""

import json
import shutil
from pathlib import Path

import orjson

from tests.config.stacks import SAMPLES
from topoplan.planner import apply, plan
from topoplan.planner.api.ledgers import open_ledger
from topoplan.planner.api.state import export_to_file
from topoplan.planner.applying.saved_plan import checksum, save_plan

STACK, VARIABLES, ML2 = "main.yaml", "prod.vars.yaml", "ml2_conf.ini"
LEDGER, EXPORT, PLAN = "ledger.db", "export.json", "saved.plan"


def lay_out(directory: Path) -> None:
    """The ledger holds the stack with its defaults. The plan creates, updates and replaces."""
    shutil.copytree(SAMPLES, directory, dirs_exist_ok=True)
    state = str(directory / LEDGER)
    apply(directory, state=state)
    export_to_file(open_ledger(state), None, directory / EXPORT)
    planned = plan(directory, state=state, var_files=[directory / VARIABLES], replace=["port.vip"])
    save_plan(planned, state, directory / PLAN)


def resealed(data: bytes) -> bytes:
    """An edited plan with the checksum that fits it, if it can have one."""
    try:
        document = json.loads(data)
        return json.dumps(document | {"checksum": checksum(document["body"])}).encode()
    except (ValueError, RecursionError, TypeError, KeyError, orjson.JSONEncodeError):
        return data
