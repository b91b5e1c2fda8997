"""Since when each destination of alerts is in use, so that no other run can make it miss one."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "alert_destinations",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("first_used_at", sa.DateTime(timezone=True), nullable=False),
    )
