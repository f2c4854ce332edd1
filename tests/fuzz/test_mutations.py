import random

import pytest

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_mutated_file_is_read_or_refused_but_never_crashes(name, tmp_path):
    target = TARGETS[name]
    original = target.seed()
    for seed in range(250):
        target.check(mutated(original, random.Random(seed)), tmp_path)
