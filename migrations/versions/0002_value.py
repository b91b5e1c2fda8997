"""Prices, traced dollars and outcomes; a transaction's nonce, and whether it had calldata."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("transfers", "graph_edges"):
        op.add_column(table, sa.Column("nonce", sa.BigInteger()))
        op.add_column(table, sa.Column("has_calldata", sa.Boolean()))
