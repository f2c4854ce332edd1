"""The set-up for a team, exactly as the manual gives it."""

import psycopg
import pytest

from tests.ledger.roles import ROLES, manual_roles
from tests.ledger.samples import sql
from tests.ledger.teams import PLATFORM, servers
from topoplan.planner.ledger import tables


@pytest.fixture
def roles(cli, on_postgres, postgres_server):
    with manual_roles(cli, postgres_server, on_postgres.state) as urls:
        yield [on_postgres.at(urls[role]) for role in ROLES]


def test_one_role_applies_and_the_others_read(roles):
    applier, *readers = roles
    for reader in readers:
        reader.run("plan", reader.write("platform", PLATFORM), "--require-state")
        assert "ledger-denied" in reader.refusal("apply", "platform", "--auto-approve")

    before = applier.populate()
    for reader in readers:
        reader.run("plan", reader.write("shop", servers(count=2)), "--out", "shop.plan")
        for command in ("show --stack shop", "list network", "list reservations", "history", "state verify"):
            reader.run(*command.split())
        assert "permission denied" in reader.refusal("apply", "--plan", "shop.plan")
        assert reader.export() == before
    applier.run("apply", "--plan", "shop.plan")


def test_one_role_may_write_reservations_and_nothing_else(roles):
    applier, reserver, planner = roles
    applier.populate()
    assert "ledger-denied" in planner.refusal("plan", planner.write("lab", servers()), "--reserve", "pr-1")
    for _ in range(2):
        reserver.run("plan", "lab", "--reserve", "pr-1")
    assert "ledger-denied" in planner.refusal("state", "release", "pr-1")
    assert reserver.json("state", "release", "pr-1")["values"] == 2
    for table in tables.metadata.tables.keys() - {tables.reservations.name}:
        with (
            psycopg.connect(reserver.state) as connection,
            pytest.raises(psycopg.errors.InsufficientPrivilege),
        ):
            connection.execute(f"DELETE FROM {table}")


@pytest.mark.parametrize("right", ["USAGE ON SCHEMA public", "SELECT ON topoplan_claims"])
def test_a_role_that_may_not_read_is_not_shown_an_empty_ledger(roles, on_postgres, right):
    applier, _, planner = roles
    applier.populate()
    sql(on_postgres.state, f"REVOKE {right} FROM PUBLIC, topoplan_plan")
    assert "ledger-denied" in planner.refusal("plan", planner.write("lab", servers()))


def test_a_ledger_may_have_a_schema_of_its_own(on_postgres):
    sql(on_postgres.state, "CREATE SCHEMA network")
    try:
        on_postgres.at(f"{on_postgres.state}?options=-csearch_path%3Dnetwork").populate()
        assert "ledger-missing" in on_postgres.refusal("plan", "shop", "--require-state")
    finally:
        sql(on_postgres.state, "DROP SCHEMA network CASCADE")
