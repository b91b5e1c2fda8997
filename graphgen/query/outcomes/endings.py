"""Lists of where traced value ended, the largest first, a page at a time."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import OF_SERVICE, SERVICE, Page, read_page
from graphgen.query.outcomes.rows import SeedOutcome, add_up, by_asset, by_outcome
from graphgen.store.assets import load_assets
from graphgen.store.records import OutcomeRow, StoredGraph
from graphgen.store.summary_records import Amount
from ingest.address import to_hex
from ingest.store.database import driver

_ENDINGS = """
SELECT address, outcome FROM graph_outcomes WHERE graph_id = %(graph)s AND {} GROUP BY 1, 2
"""
_AMOUNTS = """
SELECT address, outcome, asset, amount, usd FROM graph_outcomes
WHERE graph_id = %s AND address = ANY(%s)
"""
_SEED_ENDINGS = """
SELECT address, outcome, seed, usd FROM graph_seed_parts
WHERE graph_id = %(graph)s AND address IS NOT NULL AND {}
"""
_SEED_TOTALS = """
SELECT seed, outcome, sum(usd) FROM graph_seed_totals
WHERE graph_id = %(graph)s AND {} GROUP BY 1, 2
"""
_COUNTS = f"""
SELECT outcome, count(DISTINCT address) FROM graph_outcomes WHERE graph_id = %(graph)s GROUP BY 1
UNION ALL
SELECT hex(seed), count(address) FROM graph_seed_parts WHERE graph_id = %(graph)s GROUP BY seed
UNION ALL
SELECT concat_ws('/', {SERVICE}), count(DISTINCT (address, outcome))
FROM graph_outcomes JOIN graph_nodes USING (graph_id, address)
WHERE graph_id = %(graph)s AND role = 'exit' GROUP BY 1
"""


class Ending(Struct, frozen=True):
    """Dollars are those of the day on which the money left a seed."""

    address: str
    outcome: str
    usd: float | None
    amounts: list[Amount]


class SeedEnding(Ending, frozen=True):
    """One seed's part. It has amounts only if all that ended there is that seed's."""

    seed: str


def read_endings(
    db: Connection,
    graph: StoredGraph,
    rows: range | None,
    *,
    addresses: list[bytes] | None = None,
    outcome: str | None = None,
    service: tuple[str, str] | None = None,
) -> Page[Ending]:
    wanted, values = _where(graph, addresses, outcome=outcome)
    if service:
        wanted += f" AND address IN ({OF_SERVICE})"
        values |= {"stop": service[0], "owner": service[1]}
    order = "sum(usd) DESC NULLS LAST, sum(amount) DESC, 1, 2"
    found = read_page(db, _ENDINGS.format(wanted), order, rows, values)
    return Page(_with_amounts(db, graph, found.items), found.total)


def read_seed_endings(
    db: Connection,
    graph: StoredGraph,
    rows: range | None,
    *,
    seed: bytes | None = None,
    addresses: list[bytes] | None = None,
) -> Page[SeedEnding]:
    wanted, values = _where(graph, addresses, seed=seed)
    order = "usd DESC NULLS LAST, 1, 2, 3"
    found = read_page(db, _SEED_ENDINGS.format(wanted), order, rows, values)
    parts = []
    for row, whole in zip(found.items, _with_amounts(db, graph, found.items), strict=True):
        usd = add_up([row.usd])
        is_priced = all(amount.usd is not None for amount in whole.amounts)
        is_all = graph.summary.seeds == 1 or (is_priced and usd == whole.usd)
        amounts = whole.amounts if is_all else []
        parts.append(SeedEnding(whole.address, row.outcome, usd, amounts, to_hex(row.seed)))
    return Page(parts, found.total)


def read_seed_totals(
    db: Connection, graph: StoredGraph, seed: bytes | None = None
) -> dict[bytes, dict[str, float | None]]:
    """For each seed from which money left: the dollars of each outcome that it had."""
    wanted, values = _where(graph, None, seed=seed)
    rows = defaultdict(list)
    for own, outcome, usd in driver(db).execute(_SEED_TOTALS.format(wanted), values, prepare=False):
        rows[own].append(SeedOutcome(to_hex(own), outcome, None, usd))
    totals = {}
    for own, had in rows.items():
        names = {row.outcome for row in had}
        totals[own] = {name: usd for name, usd in by_outcome(had).items() if name in names}
    return totals


def count_endings(db: Connection, graph: StoredGraph) -> dict[str, int]:
    """How long each list is: of an outcome, of a seed, and of an exit as KIND/OWNER."""
    return dict(driver(db).execute(_COUNTS, {"graph": graph.id}).fetchall())


def outcomes_at(
    db: Connection, graph: StoredGraph, addresses: Collection[bytes]
) -> list[OutcomeRow]:
    rows = driver(db).execute(_AMOUNTS, [graph.id, list(addresses)], prepare=False)
    return [OutcomeRow(at, name, asset, int(units), usd) for at, name, asset, units, usd in rows]


def _where(
    graph: StoredGraph, addresses: list[bytes] | None, **columns: object
) -> tuple[str, dict[str, object]]:
    given = {name: value for name, value in columns.items() if value is not None}
    conditions = [f"{name} = %({name})s" for name in given]
    conditions += [] if addresses is None else ["address = ANY(%(addresses)b::bytea[])"]
    return " AND ".join(conditions) or "true", given | {"graph": graph.id, "addresses": addresses}


def _with_amounts(db: Connection, graph: StoredGraph, keys: list[Any]) -> list[Ending]:
    """The whole ending for each of the `keys`, which are rows with an address and an outcome."""
    rows = defaultdict(list)
    for row in outcomes_at(db, graph, {key.address for key in keys}):
        rows[row.address, row.outcome].append(row)
    assets = load_assets(db, {row.asset for own in rows.values() for row in own})
    endings = []
    for key in keys:
        own = rows[key.address, key.outcome]
        usd = add_up(row.usd for row in own)
        endings.append(Ending(to_hex(key.address), key.outcome, usd, by_asset(own, assets)))
    return endings
