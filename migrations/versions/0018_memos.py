"""The memo of a payment to a THORChain vault."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    for table in ("transfers", "spare_transfers", "graph_edges"):
        op.add_column(table, sa.Column("memo", sa.Text()))
