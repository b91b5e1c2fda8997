"""What the lists say that detection needs: who is a scam and since when, and who is a service."""

from collections.abc import Collection
from datetime import date

import polars as pl
from sqlalchemy import Connection

from graphgen.query.inferred import graph_services
from graphgen.rules.marks import marked
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.labels.consensus import consensus
from ingest.labels.label import SCAM, VOTES
from ingest.labels.stops import load_stops
from ingest.store.database import driver

# A graph's scams are its seeds, however they were chosen, and whoever else enough lists agree on.
IS_SCAM = (pl.col("role") == "seed") | (pl.col("label") == 1)

_SCAMS = "SELECT address FROM labels_in_use WHERE category = %s"
_DATES = """
SELECT address, min(listed_on) FROM labels_in_use
WHERE category = ANY(%s) AND listed_on IS NOT NULL GROUP BY address
"""


def service_addresses(db: Connection, graph: StoredGraph | None = None) -> frozenset[str]:
    """The listed services, and those that a crawl inferred: in this graph or, with None, in any.

    A deposit address is none, since it has one customer.
    """
    return frozenset(map(to_hex, {*load_stops(db), *graph_services(db, graph)}))


def learnable_scams(db: Connection, graph: StoredGraph) -> dict[bytes, list[str]]:
    """Whom any source calls a scam, with those sources. To be sanctioned is not to be a scam."""
    scams = {address for (address,) in driver(db).execute(_SCAMS, [SCAM], binary=True)}
    scams.difference_update(marked(graph.spec.marks, "innocent"))
    return {address: by for address, by in consensus(db, 1).items() if address in scams}


def label_dates(db: Connection, addresses: Collection[str]) -> dict[str, date]:
    """The earliest day that any list gives for each, where one does."""
    dated = ((to_hex(address), day) for address, day in driver(db).execute(_DATES, [list(VOTES)]))
    return {address: day for address, day in dated if address in addresses}
