"""The set-up for a team, exactly as the manual gives it."""

import re
from pathlib import Path

import pytest

from tests.ledger.samples import sql
from tests.ledger.teams import PLATFORM, servers

MANUAL = Path(__file__).parents[2] / "docs" / "ledger.md"


@pytest.fixture
def roles(on_postgres, postgres_server):
    (script,) = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    sql(on_postgres.state, script.replace("change-me", postgres_server.password))
    names = ("topoplan_apply", "topoplan_plan")
    yield [on_postgres.at(on_postgres.state.replace("//topoplan:", f"//{name}:")) for name in names]
    for name in names:
        sql(on_postgres.state, f"DROP OWNED BY {name}; DROP ROLE {name}")


def test_one_role_applies_and_the_other_only_reads(roles):
    applier, planner = roles
    planner.run("plan", planner.write("platform", PLATFORM))
    assert "ledger-denied" in planner.refusal("apply", "platform", "--auto-approve")

    before = applier.populate()
    planner.run("plan", planner.write("shop", servers(count=2)), "--out", "shop.plan")
    for command in ("show --stack shop", "list network", "history", "state verify"):
        planner.run(*command.split())
    assert "permission denied" in planner.refusal("apply", "--plan", "shop.plan")
    assert planner.export() == before
    applier.run("apply", "--plan", "shop.plan")


@pytest.mark.parametrize("right", ["USAGE ON SCHEMA public", "SELECT ON topoplan_claims"])
def test_a_role_that_may_not_read_is_not_shown_an_empty_ledger(roles, on_postgres, right):
    applier, planner = roles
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
