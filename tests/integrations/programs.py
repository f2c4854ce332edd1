"""Running the real programs that .ci/install-tools installs."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "infrastructure"


def program(name: str) -> str:
    """Its path. Without it the test is skipped, or fails where nothing may be skipped."""
    path = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or missing(name)


def missing(name: str) -> NoReturn:
    give_up = pytest.fail if os.environ.get("TOPOPLAN_TEST_NO_SKIP") == "1" else pytest.skip
    give_up(f"{name} is not installed; .ci/install-tools installs it")


def attempt(
    name: str, *arguments: str | Path, stdin: str = "", cwd: Path | None = None, **environment: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program(name), *arguments],
        input=stdin,
        cwd=cwd,
        env=os.environ | {"LC_ALL": "C.UTF-8"} | environment,
        capture_output=True,
        encoding="utf-8",
    )


def run(
    name: str, *arguments: str | Path, stdin: str = "", cwd: Path | None = None, **environment: str
) -> str:
    """What it printed. It must succeed."""
    result = attempt(name, *arguments, stdin=stdin, cwd=cwd, **environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
