"""Each reader by itself, which is quick enough for many edits."""

import random
from pathlib import Path

import pytest

from tests.fuzz.mutations import mutated, mutated_json
from tests.fuzz.samples import EXPORT, PLAN
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_mutated_file_is_read_or_refused_but_never_crashes(rounds, name):
    path, mutate = Path(name), mutated_json if name in (EXPORT, PLAN) else mutated
    for seed in rounds(200):
        path.write_bytes(mutate(path.read_bytes(), random.Random(seed)))
        TARGETS[name](path)
