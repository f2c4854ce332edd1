"""Stacks gain outputs. The revision also keeps out older releases, which would overlook the new kinds."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Older rows of resources are completed as they are read."""
    op.add_column("topoplan_stacks", sa.Column("outputs", sa.Text()))
