-- Views for people who query the database. docs/sql.md describes them.

CREATE VIEW readable_prices AS
SELECT CASE asset WHEN '' THEN 'ETH' ELSE hex(asset) END AS asset, day, usd, asset AS asset_key
FROM prices WHERE usd IS NOT NULL;

CREATE OR REPLACE VIEW readable_transfers AS
SELECT hex(sender) AS source, hex(receiver) AS target, value,
       CASE t.asset WHEN '' THEN 'ETH' ELSE hex(t.asset) END AS asset,
       coalesce(symbol, 'token (' || hex(t.asset) || ')') AS symbol,
       whole_units(value, decimals) AS amount,
       block, to_timestamp(timestamp) AS time, hex(tx_hash) AS tx_hash,
       (ARRAY['normal', 'internal', 'token'])[kind + 1] AS kind, failed, gas_used, gas_price,
       origin, sender AS source_key, receiver AS target_key,
       whole_units(value, decimals)::float8 * usd AS usd
FROM transfers AS t LEFT JOIN readable_assets ON asset_key = t.asset
     LEFT JOIN prices ON (prices.asset, day) = (t.asset, date '1970-01-01' + (timestamp / 86400)::int);

CREATE OR REPLACE VIEW readable_nodes AS
SELECT graphs.name AS graph, hex(address) AS address, hop, role, stop, nodes.name, owner, label,
       votes, nodes.complete, address AS address_key, business
FROM graph_nodes AS nodes JOIN graphs ON graphs.id = graph_id;

-- As in an export, a followed token that states no decimals is taken to have none.
CREATE OR REPLACE VIEW readable_edges AS
SELECT graphs.name AS graph, hex(sender) AS source, hex(receiver) AS target, value,
       CASE e.asset WHEN '' THEN 'ETH' ELSE hex(e.asset) END AS asset,
       coalesce(symbol, 'token (' || hex(e.asset) || ')') AS symbol,
       whole_units(value, coalesce(decimals, 0)) AS amount,
       whole_units(traced, coalesce(decimals, 0)) AS traced,
       block, to_timestamp(timestamp) AS time, hex(tx_hash) AS tx_hash,
       (ARRAY['normal', 'internal', 'token'])[kind + 1] AS kind, gas_used, gas_price, position,
       sender AS source_key, receiver AS target_key, usd, traced_usd
FROM graph_edges AS e JOIN graphs ON graphs.id = graph_id
     LEFT JOIN readable_assets ON asset_key = e.asset;

CREATE VIEW readable_outcomes AS
SELECT graphs.name AS graph, hex(o.address) AS address, outcome, owner,
       CASE o.asset WHEN '' THEN 'ETH' ELSE hex(o.asset) END AS asset,
       coalesce(symbol, 'token (' || hex(o.asset) || ')') AS symbol,
       whole_units(amount, coalesce(decimals, 0)) AS amount, usd, o.address AS address_key
FROM graph_outcomes AS o JOIN graphs ON graphs.id = graph_id
     LEFT JOIN graph_nodes USING (graph_id, address)
     LEFT JOIN readable_assets ON asset_key = o.asset;

CREATE VIEW readable_seed_outcomes AS
SELECT graphs.name AS graph, hex(seed) AS seed, outcome, hex(o.address) AS address, owner, usd,
       seed AS seed_key, o.address AS address_key
FROM graph_seed_outcomes AS o JOIN graphs ON graphs.id = graph_id
     LEFT JOIN graph_nodes USING (graph_id, address);
