"""Runs migrations on the connection that `ingest.store.migrate` hands over."""

from alembic import context

from ingest.store.migrate import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
