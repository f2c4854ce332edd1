"""Reservations; and stacks gain outputs, a workspace and former names.

The revision also keeps out older releases, which would overlook the new kinds.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Older rows of resources are completed as they are read."""
    for column in ("outputs", "workspace", "former_names"):
        op.add_column("topoplan_stacks", sa.Column(column, sa.Text()))
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "topoplan_reservations",
        sa.Column("stack", name, nullable=False),
        sa.Column("address", name, nullable=False),
        sa.Column("name", name, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("space", name, nullable=False),
        sa.Column("low", sa.LargeBinary(), nullable=False),
        sa.Column("high", sa.LargeBinary(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("since", sa.Text(), nullable=False),
        sa.Column("expires", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("stack", "address", "name", "position", name="topoplan_reservations_pk"),
    )
