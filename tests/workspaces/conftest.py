import pytest

from tests.workspaces.repository import Repository


def _repository(cli, state, directory):
    (directory / "repository").mkdir()
    return Repository(cli, str(state), directory / "repository")


@pytest.fixture
def repo(cli, tmp_path):
    return _repository(cli, tmp_path / "state.db", tmp_path)


@pytest.fixture
def on_either(cli, state, tmp_path):
    """The same, once for each database."""
    return _repository(cli, state, tmp_path)
