"""Reads a graph for learning: its facts, and which of its addresses are known."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from graphgen.query.frames import edges_frame
from graphgen.query.nodes import read_nodes
from graphgen.rules.marks import marked
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.lists.addresses import read_address_file, read_addresses
from ingest.files.lists.choices import exists, split_choices
from ingest.files.text import STDIN
from ingest.labels.consensus import consensus
from scamgraph.detect.ranking.facts import TrailFacts
from scamgraph.detect.ranking.scores import KnownMasks
from scamgraph.jobs.own_labels import Table, read_labels
from scamgraph.words import count

log = logging.getLogger(__name__)


def read_given(given: Table, chain_id: int | None) -> dict[bytes, int]:
    """Takes scams, or labels of 1 and 0: addresses, files, a frame or a dict."""
    if given is None:
        return {}
    is_one = isinstance(given, str | Path | Mapping) or hasattr(given, "columns")
    classes: dict[bytes, int] = {}
    for item in [given] if is_one else given:
        if _has_labels(item, chain_id):
            own = read_labels(item, chain_id).classes
        else:
            own = dict.fromkeys(read_addresses([item], chain_id, as_suspects=True), 1)
        for address, label in own.items():
            if classes.setdefault(address, label) != label:
                raise InputError(f"The known addresses disagree about {to_hex(address)}.")
    return classes


def _has_labels(item: Table, chain_id: int | None) -> bool:
    if not isinstance(item, str | Path):
        return True
    path, *_ = split_choices(str(item))
    if path == STDIN or not exists(path):  # what was piped in can be read only once
        return False
    if path.suffix.lower() == ".parquet":
        return True
    return bool(read_address_file(item, chain_id=chain_id).class_columns())


def read_trail(
    db: Connection, graph: StoredGraph, given: Mapping[bytes, int]
) -> tuple[TrailFacts, KnownMasks]:
    """A mark beats what is given, and that beats the lists."""
    votes = {address: len(sources) for address, sources in consensus(db, 1).items()}
    nodes = [node._replace(votes=votes.get(node.address, 0)) for node in read_nodes(db, graph)]
    facts = TrailFacts.of(nodes, edges_frame(db, graph))
    if facts.edges.is_empty():
        raise InputError(f"The graph {graph.name} is too small to learn from: it has no transfer.")
    absent = len(given.keys() - {node.address for node in nodes})
    if given and absent == len(given):
        raise InputError(
            f"None of the known addresses ({absent:,}) is on the trail of the graph {graph.name}. "
            "Choose another graph, or crawl from them."
        )
    if absent:
        log.warning("Left out %s that the graph lacks.", count(absent, "known address"))
    marks, least = graph.spec.marks, graph.spec.options.min_sources
    classes = (
        {node.address: 1 for node in nodes if node.votes >= least}
        | dict(given)
        | dict.fromkeys(marked(marks, "follow"), 1)
        | dict.fromkeys(marked(marks, "innocent", "service"), 0)
    )
    seeds = np.array([node.role == "seed" for node in nodes])
    labels = np.array([classes.get(node.address, -1) for node in nodes])
    return facts, KnownMasks(seeds, ~seeds & (labels == 1), ~seeds & (labels == 0))
