import pytest

from tests.ledger.teams import Teams


@pytest.fixture
def teams(cli, state, tmp_path):
    return Teams(cli, state, tmp_path)


@pytest.fixture
def on_sqlite(cli, tmp_path):
    return Teams(cli, str(tmp_path / "ledger" / "state.db"), tmp_path)


@pytest.fixture
def on_postgres(cli, postgres_url, tmp_path):
    return Teams(cli, postgres_url, tmp_path)
