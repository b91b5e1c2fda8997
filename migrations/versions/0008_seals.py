"""Seals on whole graphs, which any write to their blocks breaks."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

# The shared lock tells whoever makes or trusts a seal that a write is still uncommitted.
_BREAK_SEALS = """
CREATE FUNCTION break_seals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('scamgraph seals'));
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM seals;
    ELSE
        DELETE FROM seals WHERE through >= (SELECT min(block) FROM written);
    END IF;
    RETURN NULL;
END $$
"""
_WRITES = {
    "insert": "REFERENCING NEW TABLE AS written",
    "update": "REFERENCING OLD TABLE AS written",
    "delete": "REFERENCING OLD TABLE AS written",
    "truncate": "",
}


def upgrade() -> None:
    op.create_table(
        "seals",
        sa.Column("graph", sa.Text(), primary_key=True),
        sa.Column("through", sa.Integer(), nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_block", sa.Integer(), nullable=False),
        sa.Column("asked_prices", sa.Boolean(), nullable=False),
        sa.Column("digest", sa.LargeBinary()),
    )
    op.execute(_BREAK_SEALS)
    for write, rows in _WRITES.items():
        op.execute(
            f"CREATE TRIGGER break_seals_on_{write} AFTER {write} ON transfers {rows} "
            "FOR EACH STATEMENT EXECUTE FUNCTION break_seals()"
        )
