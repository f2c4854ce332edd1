"""Alembic runs this. The connection is the ledger's own, in its transaction and under its write lock."""

from alembic import context

from topoplan.planner.ledger import tables

context.configure(
    connection=context.config.attributes["connection"],
    version_table=tables.revision.name,
    transactional_ddl=True,
)
context.run_migrations()
