"""`scamgraph export`, and `scamgraph graphs`."""

from pathlib import Path
from typing import Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.status import print_graphs

app = typer.Typer(help="List and remove stored graphs.")


def export(
    out: Annotated[Path, option("The folder to write to.", metavar="DIR")],
    format: Annotated[
        str, option("csv (default), parquet, edgelist, graphml or pyg.", metavar="FORMAT")
    ] = "csv",
    graph: common.GraphName = None,
    json: common.Json = False,
) -> None:
    """Write a graph's edges and nodes to files, with a manifest."""
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        files = stored.export(out, format)
    if json:
        print_json({"graph": stored.name, "complete": stored.complete, "files": files})
    else:
        say("\n".join(map(str, files)))
    common.warn_if_incomplete(stored)


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, json: common.Json = False) -> None:
    if context.invoked_subcommand is None:
        list_graphs(json)


@app.command("list")
def list_graphs(json: common.Json = False) -> None:
    """List the graphs, the latest first."""
    from graphgen.query.status import graph_statuses

    with open_workspace() as workspace, workspace.store.transaction(snapshot=True) as db:
        graphs = graph_statuses(db)
    if json:
        print_json(graphs)
    else:
        print_graphs(graphs)


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The graph's name.")]) -> None:
    """Remove a graph. Its transfers stay in the store."""
    with open_workspace() as workspace:
        workspace.graph(name).remove()
    note(f"Removed the graph {name}.")
