"""Blends: seeds whose money has mixed, and whose outcomes are stored once for them all."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

# A seed's part has an address only from a cent up, and parts add up alike in any order as whole
# millionths. Totals are added before they are shared out, which takes no work for each pair.
_VIEWS = """
CREATE VIEW graph_seed_parts AS
WITH shared AS NOT MATERIALIZED (
    SELECT graph_id, b.seed, outcome, address, usd * share AS usd
    FROM graph_seed_outcomes AS o JOIN graph_blends AS b USING (graph_id, blend)
    WHERE o.seed IS NULL
)
SELECT graph_id, seed, outcome, address, usd FROM graph_seed_outcomes AS o
WHERE NOT EXISTS (SELECT FROM graph_blends WHERE graph_id = o.graph_id)
UNION ALL
SELECT graph_id, seed, outcome, address, sum(round(usd * 1e6)) / 1e6 FROM (
    SELECT graph_id, seed, outcome, address, usd FROM graph_seed_outcomes AS o
    WHERE seed IS NOT NULL AND EXISTS (SELECT FROM graph_blends WHERE graph_id = o.graph_id)
    UNION ALL
    SELECT * FROM shared WHERE usd IS NULL OR usd >= 0.01
    UNION ALL
    SELECT graph_id, seed, outcome, NULL, usd FROM shared WHERE usd < 0.01
) AS parts GROUP BY 1, 2, 3, 4;

CREATE VIEW graph_seed_totals AS
SELECT graph_id, seed, outcome, usd FROM graph_seed_outcomes WHERE seed IS NOT NULL
UNION ALL
SELECT graph_id, seed, outcome, usd * share FROM graph_blends JOIN (
    SELECT graph_id, blend, outcome, sum(usd::numeric)::float8 AS usd FROM graph_seed_outcomes
    WHERE seed IS NULL GROUP BY 1, 2, 3
) AS of_blends USING (graph_id, blend);

CREATE OR REPLACE VIEW readable_seed_outcomes AS
SELECT graphs.name AS graph, hex(seed) AS seed, outcome, hex(o.address) AS address, owner, usd,
       seed AS seed_key, o.address AS address_key
FROM graph_seed_parts AS o JOIN graphs ON graphs.id = graph_id
     LEFT JOIN graph_nodes USING (graph_id, address)
"""


def upgrade() -> None:
    op.alter_column("graph_seed_outcomes", "seed", nullable=True)
    op.add_column("graph_seed_outcomes", sa.Column("blend", sa.Integer()))
    op.create_table(
        "graph_blends",
        sa.Column("graph_id", sa.Integer(), nullable=False),
        sa.Column("blend", sa.Integer(), nullable=False),
        sa.Column("seed", sa.LargeBinary(), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
    )
    op.create_index("graph_blends_by_blend", "graph_blends", ["graph_id", "blend"])
    op.execute(_VIEWS)
