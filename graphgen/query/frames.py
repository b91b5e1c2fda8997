"""Graphs and histories as data frames, with readable addresses."""

from collections.abc import Collection, Generator, Iterable
from itertools import islice

import polars as pl
from sqlalchemy import Connection

from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from ingest.kinds import FUNGIBLE_KINDS
from ingest.store.database import driver, stored_chain
from ingest.transfer import MAX_BLOCK, Kind

Pieces = Generator[pl.DataFrame, None, None]  # of one table, in order; there is at least one

_ROWS_AT_ONCE = 50_000

_TRANSFER_SCHEMA = {
    "source": pl.String,
    "target": pl.String,
    "value": pl.String,
    "asset": pl.String,
    "amount": pl.String,
    "traced": pl.String,
    "block": pl.Int64,
    "timestamp": pl.Int64,
    "tx_hash": pl.String,
    "kind": pl.String,
    "gas_used": pl.Int64,
    "gas_price": pl.Int64,
}
_EDGE_SCHEMA = _TRANSFER_SCHEMA | {
    "symbol": pl.String,
    "usd": pl.Float64,
    "traced_usd": pl.Float64,
    "rule": pl.String,
}
_HISTORY_SCHEMA = {
    "failed" if name == "traced" else name: dtype for name, dtype in _TRANSFER_SCHEMA.items()
} | {"amount": pl.Float64, "failed": pl.Boolean}
_NODE_SCHEMA = {
    "address": pl.String,
    "hop": pl.Int64,
    "role": pl.String,
    "stop": pl.String,
    "name": pl.String,
    "label": pl.Int64,
    "votes": pl.Int64,
    "complete": pl.Boolean,
    "history": pl.Boolean,
    "owner": pl.String,
}

# Multiplying by a power of ten is exact, where dividing would round.
_TRANSFER = f"""'0x' || encode(sender, 'hex'), '0x' || encode(receiver, 'hex'), value,
    CASE asset WHEN '' THEN %(coin)s ELSE asset_text(asset) END,
    trim_scale(value * {{unit}}), {{traced_or_failed}}, block, timestamp,
    '0x' || encode(tx_hash, 'hex'), (ARRAY{[*map(str, Kind)]})[kind + 1], gas_used,
    CASE WHEN gas_price < 2^63 THEN gas_price END"""
_UNIT = "(%(units)s::numeric[])[array_position(%(assets)s::bytea[], asset)]"
_EDGES = f"""
SELECT {_TRANSFER.format(unit=_UNIT, traced_or_failed=f"trim_scale(traced * {_UNIT})")},
    (%(symbols)s::text[])[array_position(%(assets)s::bytea[], asset)], usd, traced_usd, rule
FROM (SELECT * FROM graph_edges WHERE graph_id = %(graph)s ORDER BY position) AS edges
"""
_NODES = """
SELECT '0x' || encode(address, 'hex'), hop, role, stop, name, label, votes, complete::text,
       (expanded AND complete)::text, owner
FROM graph_nodes WHERE graph_id = %(graph)s ORDER BY hop, address
"""
# Providers differ on whether they list internal calls that moved nothing, so none is shown.
_SHOWN = f"NOT (kind = {Kind.INTERNAL.value} AND (failed OR value = 0))"
_IN_HISTORY = f"""kind = ANY(%(kinds)s::smallint[]) AND block BETWEEN %(first)s AND %(last)s
    AND {_SHOWN}"""
_ANY_UNIT = f"coalesce({_UNIT}, ('1e-' || tokens.decimals)::numeric)"
_HISTORY_ROW = _TRANSFER.format(unit=_ANY_UNIT, traced_or_failed="failed::text")
_EVERYTHING = f"""
SELECT {_HISTORY_ROW} FROM transfers LEFT JOIN tokens ON tokens.address = asset
WHERE {_SHOWN} AND kind IN {tuple(map(int, FUNGIBLE_KINDS))}
"""
_HISTORIES = f"""
WITH wanted AS (SELECT decode(unnest(string_to_array(%(addresses)s, ',')), 'hex') AS address)
SELECT {_HISTORY_ROW}
FROM (
    SELECT sent.* FROM wanted, LATERAL (
        SELECT * FROM transfers WHERE sender = address AND {_IN_HISTORY} OFFSET 0) AS sent
    UNION ALL
    SELECT received.* FROM wanted, LATERAL (
        SELECT * FROM transfers WHERE receiver = address AND {_IN_HISTORY} OFFSET 0) AS received
    WHERE NOT EXISTS (SELECT FROM wanted WHERE address = received.sender)
) AS found LEFT JOIN tokens ON tokens.address = asset
"""
# A message for each row would cost more than finding it. No cell of a history needs quotes.
# There are several texts, since one can hold no more than a gigabyte.
_IN_BULK = f"""
SELECT convert_to(string_agg(concat({{cells}}, chr(10)), ''), 'SQL_ASCII')
FROM ({{rows}}) AS rows ({", ".join(_HISTORY_SCHEMA)}) GROUP BY block %% 64
"""


def edges_frame(db: Connection, graph: StoredGraph, *, exact: bool = False) -> pl.DataFrame:
    """`amount` and `traced` are in whole units: floats or, with `exact`, decimal text."""
    return pl.concat(edge_pieces(db, graph, exact=exact))


def edge_pieces(db: Connection, graph: StoredGraph, *, exact: bool = False) -> Pieces:
    """As `edges_frame`, a piece at a time. `db` is busy until the last is taken."""
    details = _units(db, graph.assets) | {"graph": graph.id, "coin": stored_chain(db).coin}
    for piece in _pieces(db, _EDGES, details, _EDGE_SCHEMA):
        rounded = piece.with_columns(pl.col("usd", "traced_usd").round(6))
        yield rounded if exact else rounded.cast({"amount": pl.Float64, "traced": pl.Float64})


def nodes_frame(db: Connection, graph: StoredGraph) -> pl.DataFrame:
    """`history` tells the nodes whose own history was read whole."""
    return _read(db, _NODES, {"graph": graph.id}, _NODE_SCHEMA)


def histories_frame(
    db: Connection,
    addresses: Collection[bytes],
    kinds: Iterable[Kind] = FUNGIBLE_KINDS,
    first: int = 0,
    last: int = MAX_BLOCK,
) -> pl.DataFrame:
    """Every stored transfer that touches the addresses, once, counting or not."""
    frame = history_columns(db, _HISTORY_SCHEMA, addresses, kinds, first, last)
    return frame.sort("block", "tx_hash", "kind", "source", "target", "asset", "value", "failed")


def history_columns(
    db: Connection,
    columns: Collection[str],
    addresses: Collection[bytes],
    kinds: Iterable[Kind],
    first: int,
    last: int,
) -> pl.DataFrame:
    """Some columns of `histories_frame`, in no order of rows, at about half the cost."""
    details = _history_units(db) | {
        "addresses": ",".join(address.hex() for address in sorted(set(addresses))),
        "kinds": [int(kind) for kind in kinds],
        "first": first,
        "last": last,
    }
    schema = {name: _HISTORY_SCHEMA[name] for name in columns}
    query = _IN_BULK.format(cells=", ',', ".join(schema), rows=_HISTORIES)
    texts = driver(db).execute(query, details, prepare=False, binary=True)
    text = b"".join(part for (part,) in texts)
    return pl.read_csv(text, has_header=False, schema=schema, raise_if_empty=False)


def store_frame(db: Connection) -> pl.DataFrame:
    """Every address's history, in no order: one pass over the table, not a lookup for each."""
    return _read(db, _EVERYTHING, _history_units(db), _HISTORY_SCHEMA)


def _history_units(db: Connection) -> dict[str, object]:
    """Features are computed from these, and know the coin of every chain as ETH."""
    return _units(db, [token.address for token in stored_chain(db).main_tokens]) | {"coin": "ETH"}


def _units(db: Connection, addresses: Collection[bytes]) -> dict[str, object]:
    assets = load_assets(db, addresses)
    return {
        "assets": list(assets),
        "units": [f"1e-{asset.decimals}" for asset in assets.values()],
        "symbols": [asset.symbol for asset in assets.values()],
    }


def _read(
    db: Connection, query: str, details: dict[str, object], schema: dict[str, type[pl.DataType]]
) -> pl.DataFrame:
    return pl.concat(_pieces(db, query, details, schema))


def _pieces(
    db: Connection, query: str, details: dict[str, object], schema: dict[str, type[pl.DataType]]
) -> Pieces:
    with driver(db).cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv)", details) as copy:
        rows, is_empty = iter(copy), True  # Postgres sends each row as a message of its own
        while text := b"".join(islice(rows, _ROWS_AT_ONCE)):
            is_empty = False
            yield pl.read_csv(text, has_header=False, schema=schema)
    if is_empty:
        yield pl.DataFrame(schema=schema)
