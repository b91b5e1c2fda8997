"""The files of an export, format by format."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import polars as pl

from graphgen.query.frames import with_floats
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

Writer = Callable[[pl.DataFrame, pl.DataFrame, Path], None]  # nodes, exact edges, folder


def describe(graph: StoredGraph) -> dict[str, object]:
    """The manifest, less its list of files."""
    spec, summary = graph.spec, msgspec.to_builtins(graph.summary)
    named = spec.named_seeds
    return {
        "graph": graph.name,
        "complete": graph.complete,
        "options": spec.options.model_dump(mode="json"),
        "seeds": "consensus" if named is None else [to_hex(seed) for seed in named],
        "block": graph.last_block,
        "end_block": graph.tip.number,
        "end_block_hash": to_hex(graph.tip.hash) if graph.tip.hash else None,
        "finalized_block": graph.tip.final,
        "sources": summary.pop("label_sources"),
        "counts": {"nodes": summary.pop("addresses"), "edges": summary.pop("edges")},
        "summary": summary,
    }


def write_csv(nodes: pl.DataFrame, edges: pl.DataFrame, folder: Path) -> None:
    # A spreadsheet would run a name that begins like a formula.
    names = pl.col("name", "owner").str.replace(r"^[=+\-@]", "'$0")
    # Where the list separator is a semicolon, it would also start a cell at each of those.
    names = names.str.replace_all(r";(\s*[=+\-@])", ";'$1")
    nodes.with_columns(names).write_csv(folder / "nodes.csv")
    edges.write_csv(folder / "edges.csv")


def write_parquet(nodes: pl.DataFrame, edges: pl.DataFrame, folder: Path) -> None:
    nodes.write_parquet(folder / "nodes.parquet")
    with_floats(edges).write_parquet(folder / "edges.parquet")


def write_edgelist(nodes: pl.DataFrame, edges: pl.DataFrame, folder: Path) -> None:
    pairs = edges.select("source", "target")
    pairs.write_csv(folder / "edges.edgelist", separator=" ", include_header=False)
    labels = nodes.select("address", "label").drop_nulls()
    labels.write_csv(folder / "labels.txt", separator=" ", include_header=False)


def write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, folder: Path) -> None:
    import networkx as nx

    from graphgen.export.networks import to_networkx

    # Gephi shows `label` as a node's caption.
    captioned = nodes.rename({"label": "class"}).with_columns(
        pl.col("name", "owner").str.replace_all("[\ufffe\uffff]", ""),  # XML has no such characters
    )
    captioned = captioned.with_columns(label=pl.coalesce("name", pl.col("address").str.head(10)))
    nx.write_graphml(
        to_networkx(captioned, with_floats(edges)), folder / "graph.graphml", named_key_ids=True
    )


WRITERS: dict[str, Writer] = {
    "csv": write_csv,
    "parquet": write_parquet,
    "edgelist": write_edgelist,
    "graphml": write_graphml,
}
