"""A graph's nodes, with their label dates and the features that detection computes."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl
from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.query.frames import history_columns, nodes_frame
from graphgen.query.nodes import whole_addresses
from graphgen.query.ranking import ranking_frame, read_basis
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.store.database import Snapshot
from scamgraph.detect.features import account_features
from scamgraph.detect.ledger import COLUMNS
from scamgraph.detect.listed import label_dates
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_for_graph, whole_for_graph

log = logging.getLogger(__name__)

_ADDRESSES_AT_ONCE = 10_000
_THREADS = 2


def fetch_for_features(context: JobContext, graph: StoredGraph, limits: CrawlLimits) -> int:
    """A crawl skips the kinds of transfer that cannot change its graph, and features need all.

    Gives the number of calls.
    """
    with context.store.transaction() as db:
        read = whole_addresses(db, graph)
    kinds = graph.spec.options.transfer_kinds
    return fetch_for_graph(context, graph, read, kinds, limits, graph.first_block)


def node_table(db: Connection, graph: StoredGraph, *, features: bool) -> tuple[pl.DataFrame, int]:
    """The nodes, and how many lack their features because their history is not stored whole.

    Only a node that the crawl read has features: others' would depend on what else is stored.
    """
    pieces, lacking = node_pieces(db, graph, features=features)
    return pl.concat(pieces), lacking


def node_pieces(
    db: Connection, graph: StoredGraph, *, features: bool
) -> tuple[Iterable[pl.DataFrame], int]:
    """As `node_table`, a piece at a time. Take them before the transaction ends."""
    nodes = nodes_frame(db, graph)
    dates = label_dates(db, {*nodes.filter(pl.col("votes") > 0)["address"]})
    days = {address: day.isoformat() for address, day in dates.items()}
    nodes = nodes.with_columns(
        label_date=pl.col("address").replace_strict(days, default=None, return_dtype=pl.String)
    )
    if read_basis(db, graph):
        scores = ranking_frame(db, graph).select("address", "inferred_score")
        nodes = nodes.join(scores, on="address", how="left", maintain_order="left")
    if not features:
        return [nodes], 0
    read, kinds = _read_addresses(nodes), graph.spec.options.transfer_kinds
    whole = whole_for_graph(db, graph, read, kinds, graph.first_block)
    if lacking := len(read) - len(whole):
        log.warning(
            "%s nodes have no features, because the store lacks part of their histories. Run "
            "this again with a provider, or with a higher --max-calls or --max-history.",
            f"{lacking:,}",
        )
        nodes = nodes.with_columns(history=pl.col("address").is_in([*map(to_hex, whole)]))
    return _pieces_with_features(Snapshot(db), graph, nodes), lacking


def _pieces_with_features(
    snapshot: Snapshot, graph: StoredGraph, nodes: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    scope = graph.spec.options.transfer_kinds, graph.first_block, graph.last_block

    def with_features(piece: pl.DataFrame) -> pl.DataFrame:
        read = _read_addresses(piece)
        histories = snapshot.read(lambda db: history_columns(db, COLUMNS, read, *scope))
        features = account_features(histories, piece.filter("history")["address"])
        return piece.join(features, on="address", how="left", maintain_order="left")

    computing: deque[Future[pl.DataFrame]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for start in range(0, len(nodes) or 1, _ADDRESSES_AT_ONCE):
            computing.append(threads.submit(with_features, nodes.slice(start, _ADDRESSES_AT_ONCE)))
            if len(computing) > _THREADS:
                yield computing.popleft().result()
        while computing:
            yield computing.popleft().result()


def _read_addresses(nodes: pl.DataFrame) -> list[bytes]:
    hexes = nodes.filter("history")["address"].str.strip_prefix("0x")
    return hexes.str.decode("hex").to_list()
