"""The files of an export, format by format."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import polars as pl
import polars.selectors as cs

from graphgen.query.cases.links import stated_links
from graphgen.store.records import StoredGraph
from ingest.address import to_hex

Table = Iterable[pl.DataFrame]  # in pieces, which can be taken once
Writer = Callable[[Table, Table, Path], None]  # nodes, edges, folder
TABLE_FORMATS = ("csv", "parquet")
# Any text may hold a stranger's words: from a list, a token's contract, a deposit or a provider.
# The edges' columns that cannot are passed over, which saves time.
_OWN_TEXT = ("source", "target", "value", "asset", "amount", "traced", "tx_hash", "kind", "rule")
_FREE_TEXT = cs.string() - cs.by_name(*_OWN_TEXT, require_all=False)


def describe(graph: StoredGraph) -> dict[str, object]:
    """The manifest, less its list of files."""
    spec, summary = graph.spec, msgspec.to_builtins(graph.summary)
    named = spec.named_seeds
    return {
        "graph": graph.name,
        "complete": graph.is_whole,
        "options": spec.options.model_dump(mode="json"),
        "seeds": "consensus" if named is None else [to_hex(seed) for seed in named],
        "thefts": sorted({to_hex(tx_hash) for tx_hash, _ in spec.thefts}),
        "marks": msgspec.to_builtins(spec.marks),
        "links": msgspec.to_builtins(stated_links(graph)),
        "block": graph.last_block,
        "end_block": graph.tip.number,
        "end_block_hash": to_hex(graph.tip.hash) if graph.tip.hash else None,
        "finalized_block": graph.tip.final,
        "sources": summary.pop("label_sources"),
        "counts": {"nodes": summary.pop("addresses"), "edges": summary.pop("edges")},
        "summary": summary,
    }


def write_csv(nodes: Table, edges: Table, folder: Path) -> None:
    def write(name: str, table: Table) -> None:
        with (folder / name).open("wb") as file:
            for number, piece in enumerate(table):
                safe_for_spreadsheets(piece).write_csv(file, include_header=number == 0)

    with ThreadPoolExecutor(1) as thread:
        beside = thread.submit(write, "edges.csv", edges)
        write("nodes.csv", nodes)
        beside.result()


def write_tables(tables: dict[str, pl.DataFrame], format: str, folder: Path) -> None:
    """Each to a CSV or Parquet file of its name."""
    for name, table in tables.items():
        if format == "csv":
            safe_for_spreadsheets(table).write_csv(folder / f"{name}.csv")
        else:
            table.write_parquet(folder / f"{name}.parquet")


def write_parquet(nodes: Table, edges: Table, folder: Path) -> None:
    pl.concat(nodes).write_parquet(folder / "nodes.parquet")
    pl.concat(edges).write_parquet(folder / "edges.parquet")


def write_edgelist(nodes: Table, edges: Table, folder: Path) -> None:
    all_nodes = pl.concat(nodes)
    tables = {"edges.edgelist": pl.concat(piece.select("source", "target") for piece in edges)}
    for column in {"label", "split"}.intersection(all_nodes.columns):
        tables[f"{column}s.txt"] = all_nodes.select("address", column).drop_nulls()
    for name, table in tables.items():
        table.write_csv(folder / name, separator=" ", include_header=False)


def write_graphml(nodes: Table, edges: Table, folder: Path) -> None:
    import networkx as nx

    from graphgen.export.networks import to_networkx

    legal = _FREE_TEXT.str.replace_all("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "")  # in XML
    # Gephi shows `label` as a node's caption.
    caption = pl.coalesce(cs.by_name("name", require_all=False), pl.col("address").str.head(10))
    classed = pl.concat(nodes).rename({"label": "class"}).with_columns(legal)
    network = to_networkx(classed.with_columns(label=caption), pl.concat(edges).with_columns(legal))
    nx.write_graphml(network, folder / "graph.graphml", named_key_ids=True)


def safe_for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    # A spreadsheet would run a name that begins like a formula.
    text = _FREE_TEXT.str.replace(r"^[=+\-@]", "'$0")
    # Where the list separator is a semicolon, it would also start a cell at each of those.
    return table.with_columns(text.str.replace_all(r";(\s*[=+\-@])", ";'$1"))


WRITERS: dict[str, Writer] = {
    "csv": write_csv,
    "parquet": write_parquet,
    "edgelist": write_edgelist,
    "graphml": write_graphml,
}
