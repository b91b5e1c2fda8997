"""The order in which `classify` put a graph's addresses."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    def of_graph() -> sa.Column[int]:
        graph = sa.ForeignKey("graphs.id", ondelete="CASCADE")
        return sa.Column("graph_id", sa.Integer(), graph, primary_key=True)

    op.create_table(
        "graph_rankings",
        of_graph(),
        sa.Column("choices", sa.LargeBinary(), nullable=False),
        sa.Column("basis", JSONB(), nullable=False),
    )
    op.create_table(
        "graph_scores",
        of_graph(),
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("traced_usd", sa.Double()),
        sa.Column("reasons", ARRAY(sa.Text()), nullable=False),
    )
