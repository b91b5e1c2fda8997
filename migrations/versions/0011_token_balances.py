"""The token balances that holdings are checked against."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "token_balances",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("token", sa.LargeBinary(), primary_key=True),
        sa.Column("units", sa.Numeric(), nullable=False),
        sa.Column("listed", sa.Numeric(), nullable=False),
        sa.Column("block", sa.Integer(), nullable=False),
        sa.Column("tip", sa.LargeBinary(), nullable=False),
        sa.Column("doubt", sa.Text()),
    )
    op.execute("DELETE FROM seals")  # so each graph's next refresh checks its holdings
    op.execute(  # a rollup's unlisted fees were taken for missing rows
        "DELETE FROM checks WHERE state = 'doubted' AND (SELECT chain_id FROM chain) IN (10, 8453)"
    )
