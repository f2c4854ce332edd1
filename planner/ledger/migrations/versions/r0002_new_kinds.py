"""No table changes. The revision keeps out older releases, which would overlook the new kinds."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Older rows are completed as they are read."""
