"""The first schema. A migration stands alone: it must not follow later changes to `tables.py`."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_TEXT = sa.Text()
_NUMBER = sa.LargeBinary()

_OVERLAPS = (
    "(SELECT high FROM topoplan_claims WHERE space = NEW.space AND low <= NEW.high AND low <> NEW.low "
    "ORDER BY low DESC LIMIT 1) >= NEW.low"
)


def upgrade() -> None:
    _create_records()
    _create_claims()
    _create_cloud_tables()
    _create_history()


def _required(sort: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sort, nullable=False, autoincrement=False) for name in names]


def _nullable(sort: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sort) for name in names]


def _create_records() -> None:
    op.create_table(
        "topoplan_ledger",
        *_required(_NAME, "identity"),
        *_required(sa.BigInteger(), "serial"),
        sa.PrimaryKeyConstraint("identity", name="topoplan_ledger_pk"),
    )
    op.create_table(
        "topoplan_stacks",
        *_required(_NAME, "name"),
        *_required(sa.BigInteger(), "serial"),
        *_required(_TEXT, "version"),
        *_nullable(_TEXT, "binding", "site"),
        *_required(_TEXT, "aliases"),
        *_nullable(_TEXT, "memory"),
        sa.PrimaryKeyConstraint("name", name="topoplan_stacks_pk"),
    )
    op.execute(
        "CREATE UNIQUE INDEX topoplan_stacks_one_site ON topoplan_stacks ((site IS NOT NULL)) "
        "WHERE site IS NOT NULL"
    )
    op.create_table(
        "topoplan_resources",
        *_required(_NAME, "id", "stack", "kind", "key"),
        *_required(_TEXT, "attributes"),
        *_nullable(_TEXT, "cloud"),
        *_nullable(_NAME, "name"),
        sa.PrimaryKeyConstraint("id", name="topoplan_resources_pk"),
        sa.UniqueConstraint("stack", "kind", "key", name="topoplan_resources_address"),
    )
    op.create_index("topoplan_resources_name", "topoplan_resources", ["kind", "name"])


def _create_claims() -> None:
    op.create_table(
        "topoplan_claims",
        *_required(_NAME, "space"),
        *_required(_NUMBER, "low", "high"),
        *_required(_NAME, "holder"),
        *_nullable(_NAME, "crowd"),
        *_required(_TEXT, "since"),
        sa.PrimaryKeyConstraint("space", "low", name="topoplan_claims_pk"),
        sa.CheckConstraint("low = high OR (low < high AND crowd IS NULL)", name="topoplan_claims_interval"),
        sqlite_with_rowid=False,
    )
    op.create_index("topoplan_claims_holder", "topoplan_claims", ["holder"])
    _create_overlap_trigger()
    op.create_table(
        "topoplan_uses",
        *_required(_NAME, "target", "holder", "crowd"),
        sa.PrimaryKeyConstraint("target", "holder", name="topoplan_uses_pk"),
        sqlite_with_rowid=False,
    )
    op.create_index("topoplan_uses_holder", "topoplan_uses", ["holder"])


def _create_overlap_trigger() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE TRIGGER topoplan_claims_disjoint BEFORE INSERT ON topoplan_claims "
            f"WHEN NEW.crowd IS NULL AND {_OVERLAPS} BEGIN SELECT RAISE(FAIL, 'claims overlap'); END"
        )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION topoplan_refuse_overlap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF {_OVERLAPS} THEN RAISE exclusion_violation USING MESSAGE = 'claims overlap'; END IF; "
        "RETURN NULL; END $$"
    )
    op.execute(
        "CREATE TRIGGER topoplan_claims_disjoint AFTER INSERT ON topoplan_claims "
        "FOR EACH ROW WHEN (NEW.crowd IS NULL) EXECUTE FUNCTION topoplan_refuse_overlap()"
    )


def _create_cloud_tables() -> None:
    op.create_table(
        "topoplan_pending",
        *_required(_NAME, "stack"),
        *_required(_TEXT, "resources"),
        sa.PrimaryKeyConstraint("stack", name="topoplan_pending_pk"),
    )
    op.create_table(
        "topoplan_leases",
        *_required(_NAME, "stack"),
        *_required(sa.BigInteger(), "token"),
        *_required(_TEXT, "holder"),
        *_nullable(_TEXT, "expires"),
        sa.PrimaryKeyConstraint("stack", name="topoplan_leases_pk"),
    )


def _create_history() -> None:
    op.create_table(
        "topoplan_applies",
        *_required(sa.Integer(), "number"),
        *_required(_NAME, "stack"),
        *_required(sa.BigInteger(), "serial"),
        *_required(_TEXT, "time", "username", "host"),
        *_nullable(_TEXT, "git_commit"),
        *_required(_TEXT, "version"),
        sa.PrimaryKeyConstraint("number", name="topoplan_applies_pk"),
    )
    op.create_table(
        "topoplan_changes",
        *_required(sa.Integer(), "apply", "position"),
        *_required(_NAME, "address"),
        *_required(_TEXT, "action"),
        *_nullable(_NAME, "moved_from"),
        *_nullable(_TEXT, "because", "old", "new"),
        sa.PrimaryKeyConstraint("apply", "position", name="topoplan_changes_pk"),
    )
    op.create_table(
        "topoplan_released",
        *_required(_NAME, "space"),
        *_required(_NUMBER, "low", "high"),
        *_required(_NAME, "stack", "address"),
        *_required(_TEXT, "since", "until"),
    )
