"""Whole runs of pytest, outside the checkout, with the plugin found by its entry point."""

import shutil
import subprocess
import sys

import pytest

from tests.integrations.programs import EXAMPLE


def run_pytest(directory, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8")


@pytest.fixture
def repository(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "repository")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_examples_tests_pass_from_any_directory(repository):
    result = run_pytest(repository / "tests")
    assert result.returncode == 0, result.stdout
    assert "4 snapshots passed" in result.stdout
    assert not list(repository.rglob(".topoplan"))


def test_a_change_fails_its_snapshot_and_updating_cannot_silence_a_policy(repository):
    edit(repository / "stacks/app/main.yaml", 'server: "web[1]"', "server: db")
    result = run_pytest(repository, "tests/test_snapshots.py", "--color=no")
    assert "2 snapshots failed" in result.stdout
    assert any(line.split() == ["E", "+", "server", "db"] for line in result.stdout.splitlines())

    result = run_pytest(repository, "--snapshot-update")
    assert "2 snapshots updated" in result.stdout
    failed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAILED")]
    assert failed == [
        f"tests/test_policy.py::test_no_floating_ip_on_a_database_server[{name}]" for name in ("dev", "prod")
    ]


def test_other_runs_load_nothing_but_the_plugin(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    ours = sorted(name for name in sys.modules if name.startswith('topoplan.'))\n"
        "    assert ours == ['topoplan.planner', 'topoplan.planner.pytest_plugin']\n"
        "    assert not {'sqlalchemy', 'yaml', 'typer', 'netaddr'} & sys.modules.keys()\n"
    )
    result = run_pytest(tmp_path)
    assert result.returncode == 0, result.stdout
