"""Checks of histories, the end blocks that were seen, and the quotas that providers state."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("allowances", sa.Column("resets_at", sa.DateTime(timezone=True)))
    op.add_column("allowances", sa.Column("plan", sa.BigInteger()))
    op.create_table(
        "tips",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("final", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("timestamp", sa.BigInteger()),
    )
    op.execute(
        """INSERT INTO tips SELECT end_block, end_hash, final_block, pinned_at FROM graphs
           WHERE end_hash <> '' ORDER BY pinned_at DESC ON CONFLICT DO NOTHING"""
    )
    op.create_table(
        "omissions",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("sender", sa.LargeBinary(), primary_key=True),
        sa.Column("block", sa.Integer(), primary_key=True),
        sa.Column("fingerprint", sa.LargeBinary(), primary_key=True),
    )
    op.create_table(
        "checks",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("first_block", sa.Integer(), nullable=False),
        sa.Column("last_block", sa.Integer(), nullable=False),
        sa.Column("tip", sa.LargeBinary(), nullable=False),
        sa.Column("is_whole", sa.Boolean(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("omissions", sa.BigInteger(), nullable=False),
        sa.Column("net", sa.Numeric(), nullable=False),
        sa.Column("balance", sa.Numeric(78, 0)),
    )
