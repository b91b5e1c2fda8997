"""NFTs in the views. Their rows need no new column, since an asset's key can end in an ID."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_FUNCTIONS = (
    """CREATE FUNCTION token_id(asset bytea) RETURNS numeric IMMUTABLE PARALLEL SAFE
    RETURN (SELECT sum(get_byte(asset, 51 - place) * 256::numeric ^ place)::numeric(78, 0)
            FROM generate_series(0, 31) AS place WHERE length(asset) = 52)""",
    """CREATE FUNCTION asset_text(asset bytea) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN CASE length(asset) WHEN 52 THEN hex(substr(asset, 1, 20)) || ':' || token_id(asset)::text
           ELSE hex(asset) END""",
    """CREATE FUNCTION unlisted_symbol(asset bytea) RETURNS text STABLE PARALLEL SAFE
    RETURN coalesce((SELECT left(coalesce(symbol, name), 20) FROM tokens
                     WHERE address = substr(asset, 1, 20) AND length(asset) = 52),
                    CASE length(asset) WHEN 52 THEN 'NFT' ELSE 'token' END)
           || ' (' || asset_text(asset) || ')'""",
)
_CHANGES = (
    (r"\('token \('::text \|\| hex\((\w\.asset)\)\) \|\| '\)'::text", r"unlisted_symbol(\1)"),
    (r"hex\((\w\.asset)\)", r"asset_text(\1)"),
    (r"'token'::text\]", "'token', 'erc721', 'erc1155']"),
    (r"(t\.value, \(?)(\w+\.decimals)", r"\1CASE WHEN t.kind > 2 THEN 0 ELSE \2 END"),
)


def upgrade() -> None:
    db = op.get_bind()
    for function in _FUNCTIONS:
        db.exec_driver_sql(function)
    for view in ("readable_transfers", "readable_edges", "readable_outcomes"):
        query = db.scalar(sa.select(sa.func.pg_get_viewdef(view)))
        for pattern, replacement in _CHANGES:
            query = re.sub(pattern, replacement, query)
        db.exec_driver_sql(f"CREATE OR REPLACE VIEW {view} AS {query}")
