"""`scamgraph bundle`."""

from typing import TYPE_CHECKING

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.words import count

if TYPE_CHECKING:
    from graphgen.export.bundle import Bundle

app = typer.Typer(help="Hand over a graph with all that decides it.", no_args_is_help=True)


@app.command()
def save(file: common.File, graph: common.GraphName = None, json: common.Json = False) -> None:
    """Write a graph, its histories, labels, prices, marks and controls to one file."""
    with open_workspace() as workspace:
        bundle = workspace.graph(graph).save_bundle(file)
    _print_bundle("Saved", bundle, json)
    note("Your own lists, and the notes of your marks, are in it too. No key is.")
    _exit_if_incomplete(bundle)


@app.command()
def load(file: common.File, json: common.Json = False) -> None:
    """Fill an empty database from a bundle. It needs no network."""
    with open_workspace() as workspace:
        bundle = workspace.load_bundle(file)
    _print_bundle("Loaded", bundle, json)
    _exit_if_incomplete(bundle)


def _print_bundle(done: str, bundle: "Bundle", json: bool) -> None:
    if json:
        print_json(bundle)
    else:
        say(
            f"{done} the graph {bundle.graph}, of scamgraph {bundle.version}, with "
            f"{count(bundle.rows('transfers'), 'transfer')}."
        )
        rows = table("Labels from", ">Addresses", "Licence", "Origin")
        for one in bundle.label_sources:
            rows.add_row(one.source, f"{one.addresses:,}", one.licence or "not stated", one.origin)
        if bundle.label_sources:
            console().print(rows)


def _exit_if_incomplete(bundle: "Bundle") -> None:
    if not bundle.complete:
        note(f"The graph {bundle.graph} is incomplete.", "yellow")
        raise typer.Exit(common.INCOMPLETE)
