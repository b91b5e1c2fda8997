"""`scamgraph report` and `scamgraph show`."""

from pathlib import Path
from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import print_json, say


def report(
    out: Annotated[Path, option("The file to write.", metavar="FILE.html")],
    graph: common.GraphName = None,
    model: Annotated[
        Path | None, option("Add the scores of a model from `train`.", metavar="FILE")
    ] = None,
    json: common.Json = False,
) -> None:
    """Write a page that says where the money went, and whom to call."""
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        written = stored.report(out, model=model)
    if json:
        print_json({"graph": stored.name, "complete": stored.complete, "file": written})
    else:
        say(str(written))
    common.warn_if_incomplete(stored)


def show(
    address: common.Address,
    graph: Annotated[
        str | None, option("Which graph (default: the latest that holds it).", metavar="NAME")
    ] = None,
    json: common.Json = False,
) -> None:
    """Say who lists an address, how it behaves, and where its money came from and went."""
    from graphgen.store.graphs import require_graph
    from ingest.chains import parse_chain
    from scamgraph.api.graph import Graph
    from scamgraph.cli.profile import print_profile

    with open_workspace() as workspace:
        profile = workspace.show(address, graph)
        partial, is_here = None, profile.chain == workspace.store.chain().name
        if profile.place and not profile.place.graph_complete:
            there = workspace.context.on(parse_chain(profile.chain))
            with there.store.transaction() as db:
                partial = Graph(there, require_graph(db, profile.place.graph))
    if json:
        print_json(profile)
    else:
        print_profile(profile, graph, is_here=is_here)
    if partial:
        common.warn_if_incomplete(partial)
