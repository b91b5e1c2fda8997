-- Views for people who query the database. docs/sql.md describes them.

CREATE FUNCTION hex(raw bytea) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN '0x' || encode(raw, 'hex');

CREATE FUNCTION unhex(written text) RETURNS bytea IMMUTABLE PARALLEL SAFE
RETURN decode(regexp_replace(written, '^0[xX]', ''), 'hex');

-- Multiplying by a power of ten is exact, where dividing would round.
CREATE FUNCTION whole_units(smallest numeric, decimals integer) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN trim_scale(smallest * ('1e-' || decimals::text)::numeric);

-- The known assets are those of ingest/tokens.py; what a provider says of them is ignored.
CREATE VIEW readable_assets AS
WITH known (address, symbol, decimals) AS (VALUES
    (''::bytea, 'ETH', 18),
    (unhex('0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2'), 'WETH', 18),
    (unhex('0xdac17f958d2ee523a2206206994597c13d831ec7'), 'USDT', 6),
    (unhex('0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48'), 'USDC', 6),
    (unhex('0x6b175474e89094c44da98b954eedeac495271d0f'), 'DAI', 18),
    (unhex('0x2260fac5e5542a773aa44fbcfedf7c193bc2c599'), 'WBTC', 8)
), assets AS (
    SELECT address, symbol, decimals FROM known
    UNION ALL
    -- Anyone can call a token USDT, so a sum by symbol must keep the others apart.
    SELECT address, left(coalesce(symbol, 'token'), 20) || ' (' || hex(address) || ')', decimals
    FROM tokens WHERE address NOT IN (SELECT address FROM known)
)
SELECT CASE address WHEN '' THEN 'ETH' ELSE hex(address) END AS asset, symbol, decimals,
       address AS asset_key
FROM assets;

CREATE VIEW readable_transfers AS
SELECT hex(sender) AS source, hex(receiver) AS target, value,
       CASE t.asset WHEN '' THEN 'ETH' ELSE hex(t.asset) END AS asset,
       coalesce(symbol, 'token (' || hex(t.asset) || ')') AS symbol,
       whole_units(value, decimals) AS amount,
       block, to_timestamp(timestamp) AS time, hex(tx_hash) AS tx_hash,
       (ARRAY['normal', 'internal', 'token'])[kind + 1] AS kind, failed, gas_used, gas_price,
       origin, sender AS source_key, receiver AS target_key
FROM transfers AS t LEFT JOIN readable_assets ON asset_key = t.asset;

CREATE VIEW readable_labels AS
SELECT hex(address) AS address, source, list, category, name, listed_on, first_seen,
       address AS address_key
FROM labels JOIN label_lists USING (list);

CREATE VIEW readable_graphs AS
SELECT name AS graph, complete, first_block, last_block,
       (summary ->> 'seeds')::bigint AS seeds, (summary ->> 'addresses')::bigint AS addresses,
       (summary ->> 'edges')::bigint AS edges, options, crawled_at
FROM graphs;

CREATE VIEW readable_nodes AS
SELECT graphs.name AS graph, hex(address) AS address, hop, role, stop, nodes.name, owner, label,
       votes, nodes.complete, address AS address_key
FROM graph_nodes AS nodes JOIN graphs ON graphs.id = graph_id;

-- As in an export, a followed token that states no decimals is taken to have none.
CREATE VIEW readable_edges AS
SELECT graphs.name AS graph, hex(sender) AS source, hex(receiver) AS target, value,
       CASE e.asset WHEN '' THEN 'ETH' ELSE hex(e.asset) END AS asset,
       coalesce(symbol, 'token (' || hex(e.asset) || ')') AS symbol,
       whole_units(value, coalesce(decimals, 0)) AS amount,
       whole_units(traced, coalesce(decimals, 0)) AS traced,
       block, to_timestamp(timestamp) AS time, hex(tx_hash) AS tx_hash,
       (ARRAY['normal', 'internal', 'token'])[kind + 1] AS kind, gas_used, gas_price, position,
       sender AS source_key, receiver AS target_key
FROM graph_edges AS e JOIN graphs ON graphs.id = graph_id
     LEFT JOIN readable_assets ON asset_key = e.asset;
