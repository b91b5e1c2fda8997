"""A graph's nodes, with their label dates and the features that detection computes."""

import logging

import polars as pl
from sqlalchemy import Connection

from graphgen.build.limits import CrawlLimits
from graphgen.query.frames import histories_frame, nodes_frame
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from scamgraph.detect.features import account_features
from scamgraph.detect.listed import label_dates
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_for_graph, whole_for_graph

log = logging.getLogger(__name__)

_ADDRESSES_AT_ONCE = 10_000


def fetch_for_features(context: JobContext, graph: StoredGraph, limits: CrawlLimits) -> None:
    """A crawl skips the kinds of transfer that cannot change its graph, and features need all."""
    with context.store.transaction() as db:
        read = _read_addresses(nodes_frame(db, graph))
    kinds = graph.spec.options.transfer_kinds
    fetch_for_graph(context, graph, read, kinds, limits, graph.first_block)


def node_table(db: Connection, graph: StoredGraph, *, features: bool) -> tuple[pl.DataFrame, int]:
    """Only a node that the crawl read has features: others would show what was cached.

    Also gives the number of those that have none, because the store lacks part of their history.
    """
    nodes = nodes_frame(db, graph)
    dates = label_dates(db, {*nodes.filter(pl.col("votes") > 0)["address"]})
    days = {address: day.isoformat() for address, day in dates.items()}
    nodes = nodes.with_columns(
        label_date=pl.col("address").replace_strict(days, default=None, return_dtype=pl.String)
    )
    if not features:
        return nodes, 0
    read, kinds = _read_addresses(nodes), graph.spec.options.transfer_kinds
    whole = sorted(whole_for_graph(db, graph, read, kinds, graph.first_block))
    if lacking := len(read) - len(whole):
        log.warning(
            "%s nodes have no features, because the store lacks part of their histories. Run "
            "this again with a provider, or with a higher --max-calls or --max-history.",
            f"{lacking:,}",
        )
        nodes = nodes.with_columns(history=pl.col("address").is_in([*map(to_hex, whole)]))
    parts = []
    for start in range(0, len(whole) or 1, _ADDRESSES_AT_ONCE):
        some = whole[start : start + _ADDRESSES_AT_ONCE]
        histories = histories_frame(db, some, kinds, graph.first_block, graph.last_block)
        parts.append(account_features(histories, map(to_hex, some)))
    return nodes.join(pl.concat(parts), on="address", how="left", maintain_order="left"), lacking


def _read_addresses(nodes: pl.DataFrame) -> list[bytes]:
    return [parse_address(each) for each in nodes.filter("history")["address"]]
