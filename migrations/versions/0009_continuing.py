"""What a refresh needs in order to trace only the addresses that new blocks touch."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("graph_edges", sa.Column("taint", sa.LargeBinary()))
    op.add_column("graph_outcomes", sa.Column("taint", sa.LargeBinary()))
    op.add_column("graph_seed_outcomes", sa.Column("parts", sa.Integer()))
    op.add_column("graph_seed_outcomes", sa.Column("priced_parts", sa.Integer()))
    op.execute("DELETE FROM seals")  # so each graph's next refresh fills the new columns
    op.add_column("seals", sa.Column("sealed_at", sa.DateTime(timezone=True)))
