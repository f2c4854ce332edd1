import pytest

from tests.conformance.runner import load_cases, run_case


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case["name"])
def test_case(cli, case, tmp_path):
    run_case(cli, case, tmp_path, tmp_path / "state.db")
