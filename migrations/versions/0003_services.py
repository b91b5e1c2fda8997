"""Services, listed tokens, bridges and chains."""

import sqlalchemy as sa
from alembic import op

from ingest.chains import CHAINS, UNKNOWN_COIN

revision = "0003"
down_revision = "0002"

_LABELS_IN_USE = """
CREATE VIEW labels_in_use AS
SELECT list, source, coalesce(copy_of, source) AS voter, address, category, name, listed_on,
       first_seen
FROM labels JOIN label_lists USING (list)
WHERE source NOT IN (SELECT source FROM left_out_sources)
"""

# What a provider says of a built-in or listed token is ignored. Anyone can call a token USDT,
# so a sum by symbol must keep the others apart.
_ASSETS = """
CREATE OR REPLACE VIEW readable_assets AS
WITH built_in AS (
    SELECT address, symbol, decimals
    FROM (VALUES {built_in}) AS known (chain_id, address, symbol, decimals)
    WHERE chain_id = coalesce((SELECT chain_id FROM chain), 1)
), described (rank, address, symbol, decimals) AS (
    SELECT 1, address, symbol, decimals FROM built_in
    UNION ALL
    SELECT 2, '', '{unknown_coin}', 18
    UNION ALL
    SELECT 2, address,
           symbol || CASE WHEN shares_symbol THEN ' (' || hex(address) || ')' ELSE '' END, decimals
    FROM listed_tokens WHERE source NOT IN (SELECT source FROM left_out_sources)
    UNION ALL
    SELECT 3, address, left(coalesce(symbol, 'token'), 20) || ' (' || hex(address) || ')', decimals
    FROM tokens
)
SELECT DISTINCT ON (address) CASE address WHEN '' THEN symbol ELSE hex(address) END AS asset,
       symbol, decimals, address AS asset_key
FROM described ORDER BY address, rank
"""

# A graph that stopped at every kind of service goes on doing so.
_STOP_AT_PROTOCOLS = """
UPDATE graphs SET options = jsonb_insert(options, '{stop_at, -1}', '"protocol"')
WHERE options -> 'stop_at' @> '["exchange", "mixer", "bridge", "dex", "token", "burn"]'
"""


def upgrade() -> None:
    op.add_column("label_lists", sa.Column("copy_of", sa.Text()))
    op.add_column("label_lists", sa.Column("absent_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE label_lists SET copy_of = 'etherscan' WHERE source = 'eth-labels'")
    op.create_table("left_out_sources", sa.Column("source", sa.Text(), primary_key=True))
    op.create_table(
        "listed_tokens",
        sa.Column("address", sa.LargeBinary(), primary_key=True),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("decimals", sa.SmallInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("shares_symbol", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "providers_without_receipts",
        sa.Column("provider", sa.Text(), primary_key=True),
        sa.Column("refused_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table("bridge_receipts", sa.Column("tx_hash", sa.LargeBinary(), primary_key=True))
    receipt = sa.ForeignKey("bridge_receipts.tx_hash", ondelete="CASCADE")
    op.create_table(
        "departures",
        sa.Column("tx_hash", sa.LargeBinary(), receipt, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("bridge", sa.Text(), nullable=False),
        sa.Column("chain", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.BigInteger()),
        sa.Column("recipient", sa.Text()),
        sa.Column("with_call", sa.Boolean(), nullable=False),
        sa.Column("reference", sa.Text()),
        sa.Column("memo", sa.Text()),
        sa.Column("sender", sa.LargeBinary()),
        sa.Column("amount", sa.Numeric(78, 0)),
        sa.Column("checked", sa.Boolean(), nullable=False),
    )
    op.execute(_STOP_AT_PROTOCOLS)
    op.execute(_LABELS_IN_USE)
    op.execute(_ASSETS.format(built_in=_built_in_assets(), unknown_coin=UNKNOWN_COIN))
    _call_the_coin_by_its_name()


def _call_the_coin_by_its_name() -> None:
    coins = " ".join(f"WHEN {chain.id} THEN '{chain.coin}'" for chain in CHAINS.values())
    op.execute(
        f"""CREATE FUNCTION coin() RETURNS text STABLE PARALLEL SAFE RETURN
            CASE coalesce((SELECT chain_id FROM chain), 1) {coins} ELSE '{UNKNOWN_COIN}' END"""
    )
    db = op.get_bind()
    for view in ("readable_transfers", "readable_edges", "readable_outcomes", "readable_prices"):
        query = db.scalar(sa.select(sa.func.pg_get_viewdef(view)))
        named = query.replace("'ETH'::text", "(SELECT coin())")
        db.exec_driver_sql(f"CREATE OR REPLACE VIEW {view} AS {named}")


def _built_in_assets() -> str:
    """A release that builds in more tokens must make the view again."""
    return ", ".join(
        f"({chain.id}, unhex('{address.hex()}'), '{symbol}', {decimals})"
        for chain in CHAINS.values()
        for address, symbol, decimals in (
            (b"", chain.coin, 18),
            *((token.address, token.symbol, token.decimals) for token in chain.tokens.values()),
        )
    )
