"""Brings a database to today's schema."""

from pathlib import Path

from sqlalchemy import Connection, text

from ingest.errors import StoreError

REVISION = "0018"  # the newest migration; a test holds it to that
VERSION_TABLE = "scamgraph_migration"


def migrations_folder() -> Path:
    in_checkout = Path(__file__).parents[2]
    if (in_checkout / "pyproject.toml").exists():
        return in_checkout / "migrations"
    return Path(__file__).parent / "_migrations"


def upgrade(db: Connection, target: str = REVISION) -> None:
    revision = _revision(db)
    if revision == target:
        return
    if revision is not None and revision > REVISION:
        raise StoreError("This database was written by a newer scamgraph. Upgrade scamgraph.")

    # Alembic is slow to import, and nearly every run has nothing to migrate.
    from alembic import command
    from alembic.config import Config

    db.execute(text("SELECT pg_advisory_xact_lock(hashtext('scamgraph migrate'))"))
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, target)


def _revision(db: Connection) -> str | None:
    if db.scalar(text("SELECT to_regclass(:name)"), {"name": VERSION_TABLE}) is None:
        return None
    revision: str | None = db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision
