"""Mutated files, all the way through the command line: a plan or a diagnostic, and nothing else."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.fuzz.mutations import mutated, mutated_json
from tests.fuzz.samples import EXPORT, LEDGER, ML2, PLAN, STACK, VARIABLES, resealed


@pytest.fixture
def succeeds(cli):
    """Runs a command, which must either do its work or say why not."""

    def succeeds(*arguments):
        result = cli(*arguments, "--format", "json")
        errors = [each for each in result.json.get("diagnostics", ()) if each["severity"] == "error"]
        assert result.exit_code == (1 if errors else 0)
        assert all(each["code"] and each["message"] for each in errors)
        return not errors

    return succeeds


def _edit(name, mutate, seed):
    Path(name).write_bytes(mutate(Path(name).read_bytes(), random.Random(seed)))


def _prints_safely(result):
    return result.exit_code in (0, 1) and not re.search("[\0-\x08\x0b-\x1f]", result.stdout + result.stderr)


@pytest.mark.parametrize(("name", "count"), [(STACK, 150), (VARIABLES, 40), (ML2, 40)])
def test_a_mutated_stack_is_refused_or_applies_as_planned(cli, succeeds, rounds, name, count):
    outcomes = Counter()
    for seed in rounds(count):
        _edit(name, mutated, seed)
        state = LEDGER if seed % 2 else "new.db"
        planning = ("plan", "--state", state, "--var-file", VARIABLES, "--allow-mass-delete")
        is_accepted = succeeds(*planning, "--out", PLAN)
        outcomes[is_accepted] += 1
        if is_accepted:
            assert succeeds("apply", "--plan", PLAN, "--state", state), seed
            assert cli(*planning, "--detailed-exitcode").exit_code == 0, seed
        else:
            assert _prints_safely(cli(*planning)), seed
    assert outcomes[True] and outcomes[False]


def test_a_mutated_export_is_refused_or_serves_as_a_ledger(cli, succeeds, rounds):
    outcomes = Counter()
    for seed in rounds(80):
        _edit(EXPORT, mutated_json if seed % 4 else mutated, seed)
        succeeds("plan", "--state", EXPORT, "--var-file", VARIABLES)
        is_imported = succeeds("state", "import", EXPORT, "--state", "new.db")
        outcomes[is_imported] += 1
        if is_imported:
            assert succeeds("state", "verify", "--state", "new.db"), seed
            for command in (["show"], ["usage"], ["history"], ["destroy", "--auto-approve"]):
                assert _prints_safely(cli(*command, "--state", "new.db")), seed
    assert outcomes[True] and outcomes[False]


@pytest.mark.parametrize("is_resealed", [False, True])
def test_a_mutated_plan_changes_nothing_or_leaves_a_sound_ledger(cli, succeeds, rounds, is_resealed):
    def held():
        return cli("state", "export", "--state", LEDGER).stdout

    outcomes, before = Counter(), None
    for seed in rounds(100 if is_resealed else 20):
        before = before or held()
        _edit(PLAN, mutated_json if is_resealed else mutated, seed)
        if is_resealed:
            Path(PLAN).write_bytes(resealed(Path(PLAN).read_bytes()))
        succeeds("show", "--plan", PLAN)
        for style in ("text", "markdown"):
            assert _prints_safely(cli("show", "--plan", PLAN, "--format", style)), seed
        is_applied = succeeds("apply", "--plan", PLAN, "--state", LEDGER)
        outcomes[is_applied] += 1
        assert succeeds("state", "verify", "--state", LEDGER) if is_applied else held() == before, seed
    assert outcomes[False] and (outcomes[True] or not is_resealed)
