"""Which control was drawn for which account."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "control_slots",
        sa.Column(
            "graph_id",
            sa.Integer(),
            sa.ForeignKey("graphs.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("peer", sa.LargeBinary(), primary_key=True),
        sa.Column("place", sa.Integer(), primary_key=True),
        sa.Column("control", sa.LargeBinary()),
        sa.Column("seed", sa.Integer(), nullable=False),
    )
