"""A later release is played by adding a revision to a copy of the migrations."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from tests.ledger.samples import held, populated, sql
from topoplan.planner.ledger import Ledger, schema, tables
from topoplan.planner.model.diagnostics import TopoplanError

NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", "{previous}"

def upgrade():
    op.create_table("topoplan_novelty", sa.Column("note", sa.Text()))
    {more}
"""
GUARDS = {
    "sqlite": "SELECT name, iif(type = 'table', sql LIKE '%WITHOUT ROWID%', sql) FROM sqlite_master "
    "WHERE sql IS NOT NULL",
    "postgresql": "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' "
    "UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger "
    "UNION SELECT prosrc FROM pg_proc WHERE proname ~ '^topoplan'",
}


@pytest.fixture
def upgrade_topoplan(tmp_path, monkeypatch):
    def upgrade(more=""):
        copy = shutil.copytree(schema.MIGRATIONS, tmp_path / "100% migrations")
        (copy / "versions" / "next.py").write_text(NEXT.format(previous=schema.REVISIONS[-1], more=more))
        monkeypatch.setattr(schema, "MIGRATIONS", copy)
        monkeypatch.setattr(schema, "REVISIONS", (*schema.REVISIONS, "next"))

    return upgrade


def structure(state, build):
    with Ledger(state)._backend.writing("test", 1) as database:
        connection = database.connection
        connection.exec_driver_sql("SAVEPOINT empty")
        build(database)
        seen = inspect(connection)
        parts = (
            seen.get_columns,
            seen.get_pk_constraint,
            seen.get_unique_constraints,
            seen.get_check_constraints,
        )
        found = {table: repr([part(table) for part in parts]) for table in seen.get_table_names()}
        found["guards"] = sorted(connection.exec_driver_sql(GUARDS[connection.dialect.name]).all())
        connection.exec_driver_sql("ROLLBACK TO empty")
    return found


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")  # GUARDS compares that index
def test_the_migrations_build_what_a_new_ledger_has(state):
    created = structure(state, schema.create)
    assert created.keys() == {*tables.metadata.tables, "guards"}
    assert structure(state, schema.migrate) == created


def test_every_migration_is_listed():
    scripts = ScriptDirectory(str(schema.MIGRATIONS)).walk_revisions()
    assert [script.revision for script in scripts] == [*reversed(schema.REVISIONS)]


def test_a_reader_never_migrates(state, upgrade_topoplan):
    ledger = populated(state)
    before = held(ledger)
    upgrade_topoplan()
    assert held(ledger) == before
    assert sql(state, "SELECT * FROM topoplan_revision") != [("next",)]


def test_runs_that_start_at_once_migrate_once_and_keep_everything(state, upgrade_topoplan):
    before = held(populated(state))
    upgrade_topoplan()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Ledger(state).migrate(60), range(3)))
    assert sql(state, "SELECT * FROM topoplan_novelty") == []
    assert held(Ledger(state)) == before


def test_a_migration_that_fails_leaves_the_ledger_as_it_was(state, upgrade_topoplan, monkeypatch):
    before = held(populated(state))
    upgrade_topoplan("op.execute('DELETE FROM topoplan_resources'); op.execute('SELECT * FROM nowhere')")
    with pytest.raises(TopoplanError, match="nowhere"):
        Ledger(state).migrate(1)
    monkeypatch.undo()
    assert held(Ledger(state)) == before
    sql(state, "CREATE TABLE topoplan_novelty (note text)")


def test_a_ledger_of_a_newer_release_is_neither_read_nor_written(state, upgrade_topoplan, monkeypatch):
    ledger = populated(state)
    upgrade_topoplan()
    ledger.migrate(1)
    monkeypatch.undo()
    for opening in (ledger.read(), ledger.write("shop", 1)):
        with pytest.raises(TopoplanError, match=r"ledger-newer: .* written by a newer release"), opening:
            pass


@pytest.mark.parametrize("kind", ["aardvark", "server_pool", "volume_group"])
def test_a_ledger_with_an_unknown_kind_in_any_stack_is_neither_read_nor_written(state, kind):
    ledger = populated(state)
    sql(state, f"INSERT INTO topoplan_resources VALUES ('x', 'other', '{kind}', 'a', '{{}}', NULL, 'a')")
    for opening in (ledger.read(), ledger.write("shop", 1)):
        with pytest.raises(TopoplanError, match=f"ledger-newer: .* of the kind {kind}"), opening:
            pass
