"""`scamgraph graphs`."""

from typing import Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace
from scamgraph.cli.console import note, print_json
from scamgraph.cli.status import print_graphs

app = typer.Typer(help="List and remove stored graphs.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, json: common.Json = False) -> None:
    if context.invoked_subcommand is None:
        list_graphs(json)


@app.command("list")
def list_graphs(json: common.Json = False) -> None:
    """List the graphs, the latest first."""
    from graphgen.query.cases.status import graph_statuses

    with open_workspace() as workspace, workspace.store.transaction(snapshot=True) as db:
        graphs = graph_statuses(db)
    if json:
        print_json(graphs)
    else:
        print_graphs(graphs)


@app.command()
def remove(name: Annotated[str, typer.Argument(metavar="NAME", help="The graph's name.")]) -> None:
    """Remove a graph. Its transfers stay in the store."""
    with open_workspace() as workspace:
        workspace.graph(name).remove()
    note(f"Removed the graph {name}.")
