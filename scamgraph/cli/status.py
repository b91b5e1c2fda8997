"""`scamgraph status`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scamgraph.cli import common
from scamgraph.cli.chain_option import with_chain
from scamgraph.cli.common import open_workspace
from scamgraph.cli.console import console, print_json, say, table
from scamgraph.cli.summary import describe_checks
from scamgraph.words import ago

if TYPE_CHECKING:
    from graphgen.query.cases.status import GraphStatus

_NO_LABELS = "No labels yet: `scamgraph labels sync`."
_NO_GRAPHS = "No graphs yet: `scamgraph crawl --seeds`."


def status(json: common.Json = False) -> None:
    """Show what the database holds, how fresh it is, and the last runs."""
    with open_workspace() as workspace:
        found = workspace.status()
    if json:
        print_json(found)
        return
    about = "about " if found.transfers_estimated else ""
    say(f"Database {found.database}")
    say(f"It holds {about}{found.transfers:,} transfers, in {found.bytes / 1e6:,.0f} MB.")
    for host, calls in found.calls_today.items():
        say(f"Calls to {host} today: {calls:,}.")
    say()
    print_graphs(found.graphs)
    for graph in found.graphs:
        if told := describe_checks(graph.checks):
            say(f"{graph.name}: {told}")
    say()
    sources = table("Label source", ">Addresses", "Synced", "Age")
    for source in found.labels:
        synced = ago(source.synced_at) + (" (the last try failed)" if source.error else "")
        sources.add_row(source.source, f"{source.addresses:,}", synced, source.age)
    console().print(sources if found.labels else with_chain(_NO_LABELS))
    if found.runs:
        runs = table("Run", "Started", "Outcome", ">Calls", "")
        for run in found.runs:
            calls_made = "" if run.calls is None else f"{run.calls:,}"
            outcome = run.outcome or "running, or killed"
            runs.add_row(run.command, ago(run.started_at), outcome, calls_made, run.message)
        say()
        console().print(runs)


def print_graphs(graphs: Sequence["GraphStatus"]) -> None:
    rows = table("Graph", ">Seeds", ">Addresses", ">Transfers", ">Block", "State", "Up to date")
    for graph in (each for one in graphs for each in (one, *one.drafts)):
        state = (
            "complete"
            if graph.complete
            else "incomplete"
            + f" ({graph.incomplete_addresses:,} unread)" * bool(graph.incomplete_addresses)
        )
        figures = (graph.seeds, graph.addresses, graph.edges, graph.end_block)
        rows.add_row(graph.name, *(f"{n:,}" for n in figures), state, ago(graph.fresh_as_of))
    console().print(rows if graphs else with_chain(_NO_GRAPHS))
