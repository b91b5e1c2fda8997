"""Events and their alerts, and what a refresh must remember of a graph."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0006"
down_revision = "0005"

# No address of such a graph was whole before and is stale now, so its first crawl is under way.
_FIRST_CRAWLS = """
UPDATE graphs SET quiet_through = end_block WHERE NOT complete
AND NOT EXISTS (SELECT FROM graph_nodes WHERE graph_id = graphs.id AND whole_at IS NOT NULL)
"""


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.add_column("graphs", sa.Column("quiet_through", sa.Integer()))
    op.add_column("graphs", sa.Column("end_time", sa.BigInteger()))
    op.add_column("graphs", sa.Column("max_history", sa.BigInteger()))
    op.execute(_FIRST_CRAWLS)
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "graph_id", sa.Integer(), sa.ForeignKey("graphs.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("found_at", moment, nullable=False, server_default=sa.func.now()),
        sa.Column("told_at", moment),
        sa.Column("details", JSONB(), nullable=False),
        sa.Column("awaited", sa.LargeBinary()),
        sa.Column("alert_due", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("alerted", ARRAY(sa.LargeBinary()), nullable=False, server_default="{}"),
    )
    op.create_index("events_by_graph", "events", ["graph_id", "id"])
