"""`scamgraph link`, `links` and `unlink`."""

from typing import Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.casework import print_change
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.words import count

_FROM = "The transaction that took traced money in, or the address that was paid or that paid."
_TO = "The transaction that paid it out, or its recipient. On another chain, as arbitrum:HASH."
Source = Annotated[str, typer.Argument(help=_FROM, metavar="FROM")]


@limit_options("remembered_max_history")
@provider_options("offline")
def link(
    source: Source,
    target: Annotated[str, typer.Argument(help=_TO, metavar="TO")],
    why: Annotated[str, option("Why, in your own words.", "--note", metavar="TEXT")] = "",
    graph: common.GraphName = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Carry traced money on by your own finding, such as a mixer's withdrawal."""
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        before = stored.all_chains
        stored.link(source, target, note=why, **limits)
    print_change("The link is stored", before, stored, json)


@limit_options("remembered_max_history")
@provider_options("offline")
def unlink(
    source: Source,
    target: Annotated[
        str | None, typer.Argument(help="Only the link to this.", metavar="[TO]")
    ] = None,
    graph: common.GraphName = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Remove a link, and build the case again."""
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        before = stored.all_chains
        stored.unlink(source, target, **limits)
    print_change("The link is removed", before, stored, json)


def links(graph: common.GraphName = None, json: common.Json = False) -> None:
    """List a graph's links."""
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        found = stored.links()
    if json:
        print_json(found)
        return
    for one in found:
        say(f"{one.source} → {one.target} ({count(len(one.transfers), 'transfer')}) {one.note}")
    if not found:
        say(f"The graph {stored.name} has no links.")
