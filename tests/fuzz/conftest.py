import os
import shutil

import pytest

from tests.fuzz.samples import lay_out


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    directory = tmp_path_factory.mktemp("originals")
    lay_out(directory)
    return directory


@pytest.fixture
def rounds(originals, tmp_path, monkeypatch):
    """Gives seeds, each in a fresh copy of the samples. MUTATION_ROUNDS=20 runs twenty times as many."""
    monkeypatch.chdir(tmp_path)

    def rounds(count):
        for seed in range(count * int(os.environ.get("MUTATION_ROUNDS", "1"))):
            for path in tmp_path.iterdir():
                path.unlink()
            shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
            yield seed

    return rounds
