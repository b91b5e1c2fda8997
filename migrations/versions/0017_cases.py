"""Cases across chains: the ties between graphs, and the payouts that bridges log."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    for name in ("ties", "crossed"):
        op.add_column("graphs", sa.Column(name, JSONB(), nullable=False, server_default="{}"))
    op.add_column(
        "graphs", sa.Column("crossing_due", sa.Boolean(), nullable=False, server_default="false")
    )
    decoder = sa.Column("decoder", sa.Integer(), nullable=False, server_default="0")
    op.add_column("bridge_receipts", decoder)
    receipt = sa.ForeignKey("bridge_receipts.tx_hash", ondelete="CASCADE")
    op.create_table(
        "payouts",
        sa.Column("tx_hash", sa.LargeBinary(), receipt, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("bridge", sa.Text(), nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.BigInteger()),
    )
