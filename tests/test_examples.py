from pathlib import Path

import pytest

EXAMPLES = sorted(path.parent for path in (Path(__file__).parents[1] / "examples").glob("*/main.yaml"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_plan(topoplan, snapshot, example):
    plan = topoplan.plan(example)
    assert plan.diagnostics == []
    if example.name != "datacentre":  # its plan has 2,900 lines, and tests of its own
        assert plan == snapshot
    topoplan.apply(example)
    assert topoplan.plan(example).changes == []
