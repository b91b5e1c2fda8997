"""Prices, traced dollars and outcomes; a transaction's nonce, and whether it had calldata."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0002"
down_revision = "0001"

_ASSETS_OF_OLD_GRAPHS = """
UPDATE graphs SET assets = ARRAY(
    SELECT asset FROM graph_edges WHERE graph_id = graphs.id UNION SELECT '' ORDER BY 1)
"""


def upgrade() -> None:
    for table in ("transfers", "graph_edges"):
        op.add_column(table, sa.Column("nonce", sa.BigInteger()))
        op.add_column(table, sa.Column("has_calldata", sa.Boolean()))
    op.add_column("graph_edges", sa.Column("usd", sa.Double()))
    op.add_column("graph_edges", sa.Column("traced_usd", sa.Double()))
    op.add_column("graph_nodes", sa.Column("business", sa.Text()))
    op.add_column("graph_nodes", sa.Column("cleared", sa.Text()))
    for name in ("thefts", "marks"):
        op.add_column("graphs", sa.Column(name, JSONB(), nullable=False, server_default="[]"))
    op.add_column(
        "graphs", sa.Column("assets", ARRAY(sa.LargeBinary()), nullable=False, server_default="{}")
    )
    op.execute(_ASSETS_OF_OLD_GRAPHS)
    op.add_column("balances", sa.Column("block", sa.Integer()))
    op.add_column("balances", sa.Column("tip", sa.LargeBinary()))
    op.add_column("balances", sa.Column("since", sa.Integer()))
    op.create_table(
        "prices",
        sa.Column("asset", sa.LargeBinary(), primary_key=True),
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("usd", sa.Double()),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "graph_outcomes",
        sa.Column("graph_id", sa.Integer(), nullable=False),
        sa.Column("address", sa.LargeBinary(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("asset", sa.LargeBinary(), nullable=False),
        sa.Column("amount", sa.Numeric(), nullable=False),
        sa.Column("usd", sa.Double()),
    )
    op.create_index("graph_outcomes_by_address", "graph_outcomes", ["graph_id", "address"])
    op.create_table(
        "graph_seed_outcomes",
        sa.Column("graph_id", sa.Integer(), nullable=False),
        sa.Column("seed", sa.LargeBinary(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("address", sa.LargeBinary()),
        sa.Column("usd", sa.Double()),
    )
    for column in ("seed", "address"):
        table = "graph_seed_outcomes"
        op.create_index(f"{table}_by_{column}", table, ["graph_id", column])
    op.execute(Path(__file__).with_name("0002_views.sql").read_text())
