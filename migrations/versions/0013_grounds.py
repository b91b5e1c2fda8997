"""Each edge's grounds: its rule, what paid for it, and whether its money was first traced there."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_SWEEPS = """
UPDATE graph_edges AS e SET is_sweep = true FROM graph_nodes AS n
WHERE (n.graph_id, n.address, n.stop, n.role) = (e.graph_id, e.sender, 'deposit', 'exit')
"""
# Earlier releases kept no grounds. Until it is traced again, an edge points at its sender's largest
# earlier receipt, under a rule that says so. All that an address sent as a seed was its own.
_UNRECORDED = """
WITH moves AS (
    SELECT graph_id, position, address, is_sent,
           max(ARRAY[coalesce(traced_usd, 0), traced::float8, position]) FILTER (WHERE NOT is_sent)
               OVER (PARTITION BY graph_id, address ORDER BY position) AS largest
    FROM graph_edges, LATERAL (VALUES (sender, true), (receiver, false)) AS ends (address, is_sent)
    WHERE traced > 0
), payments AS (
    SELECT graph_id, position, largest[3]::int AS largest, role = 'seed' AND thefts = '[]' AS is_own
    FROM moves JOIN graph_nodes USING (graph_id, address) JOIN graphs ON id = graph_id
    WHERE is_sent
)
UPDATE graph_edges AS e
SET rule = CASE WHEN is_own THEN 'seed' ELSE 'unrecorded' END,
    paid_by = CASE WHEN NOT is_own THEN largest END,
    fresh = CASE WHEN is_own OR largest IS NULL THEN traced END
FROM payments AS p WHERE (p.graph_id, p.position) = (e.graph_id, e.position)
"""


def upgrade() -> None:
    op.add_column("graph_edges", sa.Column("rule", sa.Text()))
    op.add_column("graph_edges", sa.Column("paid_by", sa.Integer()))
    op.add_column("graph_edges", sa.Column("funding", sa.LargeBinary()))
    op.add_column("graph_edges", sa.Column("fresh", sa.Numeric(78, 0)))
    op.add_column(
        "graph_edges", sa.Column("is_sweep", sa.Boolean(), nullable=False, server_default="false")
    )
    op.execute("ANALYZE graph_edges, graph_nodes")
    op.execute(_SWEEPS)
    op.execute(_UNRECORDED)
    op.create_index("graph_edges_by_position", "graph_edges", ["graph_id", "position"])
    op.execute("DELETE FROM seals")  # so each graph's next refresh traces it by the new rules
    db = op.get_bind()
    query = db.scalar(sa.select(sa.func.pg_get_viewdef("readable_edges")))
    wider = query.replace("e.traced_usd", "e.traced_usd, e.rule, e.paid_by")
    db.exec_driver_sql(f"CREATE OR REPLACE VIEW readable_edges AS {wider}")
