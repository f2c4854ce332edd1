"""The cases of several stacks, which `tests/conformance` runs on SQLite."""

import pytest

from tests.conformance.runner import load_cases, run_case


@pytest.mark.parametrize("case", load_cases("stacks"), ids=lambda case: case["name"])
def test_case_on_postgresql(on_postgres, case):
    run_case(on_postgres.cli, case, on_postgres.root, on_postgres.state)
    on_postgres.run("state", "verify")
