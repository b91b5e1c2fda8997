"""`scamgraph mark`, `marks`, `unmark`, `path`, `crews` and `evidence`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.profile import print_path
from scamgraph.cli.summary import print_problems, print_summary, summary_json
from scamgraph.words import count, dollars

if TYPE_CHECKING:
    from graphgen.query.cases.crews import Crew
    from graphgen.query.outcomes.all_chains import AllChains
    from scamgraph.api.graph import Graph

_GROUNDS = {
    "deposit": "Deposit address at {owner} (inferred)",
    "collector": "Collector (inferred)",
    "seed": "Seed",
}


@limit_options("remembered_max_history")
@provider_options("offline")
def mark(
    address: common.Address,
    kind: Annotated[str, typer.Argument(help="follow, stop, innocent or service.", metavar="MARK")],
    why: Annotated[str, option("Why, in your own words.", "--note", metavar="TEXT")] = "",
    name: Annotated[str, option("What a service is called.", metavar="TEXT")] = "",
    graph: common.GraphName = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Take the trail through an address, or end it there, and build the graph again."""
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        before = stored.all_chains
        stored.mark(address, kind, note=why, name=name, **limits)
    print_change("The mark is stored", before, stored, json)


@limit_options("remembered_max_history")
@provider_options("offline")
def unmark(
    address: common.Address,
    graph: common.GraphName = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Remove an address's mark, and build the graph again."""
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        before = stored.all_chains
        stored.unmark(address, **limits)
    print_change("The mark is removed", before, stored, json)


def print_change(done: str, before: "AllChains", graph: "Graph", json: bool) -> None:
    if json:
        steering = {"marks": graph.stored.spec.marks, "links": graph.links()}
        print_json(summary_json(graph) | steering | {"calls": graph.calls})
    else:
        print_summary(graph)
    after = graph.all_chains
    note(
        f"{done}. Addresses: {after.addresses - before.addresses:+,}. "
        f"Transfers: {after.edges - before.edges:+,}. Made {count(graph.calls, 'call')}."
    )
    if not graph.complete:
        print_problems(graph.stored.problems)
        resume = f"scamgraph crawl --graph '{graph.name}'"
        note(f"The graph is incomplete. Resume with `{resume}`.", "yellow")
        raise typer.Exit(common.INCOMPLETE)


def marks(graph: common.GraphName = None, json: common.Json = False) -> None:
    """List a graph's marks."""
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        found = stored.marks()
    if json:
        print_json(found)
    elif not found:
        say(f"The graph {stored.name} has no marks.")
    else:
        rows = table("Address", "Mark", "Name", "Note")
        for each in found:
            rows.add_row(each.address, each.kind, each.name, each.note)
        console().print(rows)


def path(
    source: Annotated[str, typer.Argument(help="The address that paid.", metavar="A")],
    target: Annotated[str, typer.Argument(help="The address that was paid.", metavar="B")],
    graph: Annotated[
        str | None, option("Which graph (default: the latest that holds both).", metavar="NAME")
    ] = None,
    json: common.Json = False,
) -> None:
    """Say how money went from one address to another, from the store.

    Exits 3 if it finds no path and cannot be sure that there is none.
    """
    from scamgraph.jobs.path import explain_path

    with open_workspace() as workspace:
        found = workspace.path(source, target, graph)
    if json:
        print_json(found)
    else:
        say(explain_path(found))
        if found.legs:
            print_path(f"Path of {count(len(found.legs), 'transfer')}", found.legs)
    if found.answer in ("unread", "bounded"):
        raise typer.Exit(common.INCOMPLETE)


def crews(graph: common.GraphName = None, json: common.Json = False) -> None:
    """Group the seeds that share a deposit address or a collector."""
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        found = stored.crews()
    if json:
        print_json({"graph": stored.name, "complete": stored.complete, "crews": found})
    else:
        joined = sum(len(crew.seeds) for crew in found)
        say(
            f"{count(len(found), 'crew')}, with {joined:,} of the "
            f"{count(stored.summary.seeds, 'seed')} of the graph {stored.name}. A crew is an "
            "inference: its seeds' money met, as it also would at a launderer whom they share."
        )
        for number, crew in enumerate(found, 1):
            _print_crew(number, crew)
    common.warn_if_incomplete(stored)


def _print_crew(number: int, crew: "Crew") -> None:
    say(f"\nCrew {number}: {count(len(crew.seeds), 'seed')}", "bold")
    for ground in crew.grounds:
        say(f"  {_GROUNDS[ground.kind].format(owner=ground.owner)} {ground.address} got")
        for share in ground.shares:
            worth = "a sum with no price" if share.usd is None else dollars(share.usd)
            say(f"    {worth} from {share.seed}")


def evidence(
    subject: Annotated[
        str,
        typer.Argument(
            help="A service's name, a deposit address, a holder's address, or Tether or Circle.",
            metavar="WHOM",
        ),
    ],
    out: Annotated[Path, option("The folder to write to.", metavar="DIR")],
    graph: common.GraphName = None,
    json: common.Json = False,
) -> None:
    """Write a letter and its tables for a service, or a request to freeze what is held.

    Exits 3 if the graph is incomplete, which the letter then says.
    """
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        files = stored.evidence(subject, out)
    if json:
        print_json({"graph": stored.name, "complete": stored.complete, "files": files})
    else:
        say("\n".join(map(str, files)))
    common.warn_if_incomplete(stored)
    if not stored.complete:
        raise typer.Exit(common.INCOMPLETE)
