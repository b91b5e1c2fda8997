"""Whom the issuers have frozen, and the user's own names for addresses."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "freezes",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("token", sa.LargeBinary(), primary_key=True),
        sa.Column("frozen", sa.Boolean(), nullable=False),
        sa.Column("block", sa.Integer(), nullable=False),
    )
    op.create_table(
        "address_notes",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
    )
