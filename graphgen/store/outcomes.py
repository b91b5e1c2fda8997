"""Writes a graph's outcomes: at each address, and for each seed."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection

from graphgen.rules.taint.amounts import Taint
from graphgen.rules.taint.blends import Blend
from graphgen.rules.taint.origins import Seeds, is_blended
from graphgen.rules.taint.state import Ending
from graphgen.store.records import OutcomeRow, SeedOutcomeRow
from graphgen.store.taints import pack, unpack
from ingest.store.database import driver

_OF_SEEDS = ", ".join(SeedOutcomeRow._fields)
_TAKE_ENDINGS = """
DELETE FROM graph_outcomes WHERE graph_id = %s AND address = ANY(%b)
RETURNING address, outcome, asset, taint
"""
_TAKE_OF_SEEDS = f"""
DELETE FROM graph_seed_outcomes WHERE graph_id = %s AND (address = ANY(%b) OR address IS NULL)
RETURNING {_OF_SEEDS}
"""


def clear_outcomes(db: Connection, graph_id: int) -> None:
    for table in ("graph_outcomes", "graph_seed_outcomes", "graph_blends"):
        driver(db).execute(f"DELETE FROM {table} WHERE graph_id = %s", [graph_id])


def take_outcomes(
    db: Connection, graph_id: int, addresses: Collection[bytes]
) -> tuple[dict[Ending, Taint], list[SeedOutcomeRow]]:
    """Removes and gives what ended at these addresses, and the seeds' rows that it is part of."""
    endings, of_seeds = (
        driver(db).execute(query, [graph_id, list(addresses)], prepare=False, binary=True)
        for query in (_TAKE_ENDINGS, _TAKE_OF_SEEDS)
    )
    return (
        {(address, outcome, asset): unpack(taint) for address, outcome, asset, taint in endings},
        [SeedOutcomeRow(*row) for row in of_seeds],
    )


def add_outcomes(
    db: Connection, graph_id: int, rows: Sequence[OutcomeRow], of_seeds: Sequence[SeedOutcomeRow]
) -> None:
    def write(target: str, types: str, own: Iterable[tuple[object, ...]]) -> None:
        with driver(db).cursor().copy(f"COPY {target} FROM STDIN BINARY") as copy:
            copy.set_types(types.split())
            for row in own:
                copy.write_row(row)

    write(
        f"graph_outcomes (graph_id, {', '.join(OutcomeRow._fields)})",
        "int4 bytea text bytea numeric float8 bytea",
        ((graph_id, *row[:-1], _packed(row.taint)) for row in rows),
    )
    blends: dict[Blend[bytes], int] = {}

    def source(seed: Seeds) -> tuple[int | None, bytes | None]:
        return (
            (blends.setdefault(seed, len(blends)), None)
            if isinstance(seed, Blend)
            else (None, seed)
        )

    write(
        f"graph_seed_outcomes (graph_id, blend, {_OF_SEEDS})",
        "int4 int4 bytea text bytea float8 int4 int4",
        ((graph_id, *source(row.seed), *row[1:]) for row in of_seeds),
    )
    write(
        "graph_blends (graph_id, blend, seed, share)",
        "int4 int4 bytea float8",
        ((graph_id, n, *part) for blend, n in blends.items() for part in blend.shares.items()),
    )


def _packed(taint: Taint | None) -> bytes | None:
    """Only a `flow` graph is continued from it, and its outcomes have no blends."""
    return None if taint is None or is_blended(taint.origins) else pack(taint)
