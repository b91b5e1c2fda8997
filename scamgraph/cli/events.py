"""`scamgraph events`."""

from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say


def events(
    graph: Annotated[
        str | None, option("Only this graph's (default: all).", metavar="NAME")
    ] = None,
    since: Annotated[
        str | None, option("Only those found since, such as 2024-03-05 or 7d.", metavar="DATE|AGE")
    ] = None,
    json: common.Json = False,
) -> None:
    """List what has happened in the graphs: cash-outs, moves, and what was taken back."""
    from scamgraph.jobs.events import describe_event

    with open_workspace() as workspace:
        found = workspace.events(graph, since=since)
    if json:
        print_json(found)
        return
    for event in found:
        when = f"{event.found_at:%Y-%m-%d %H:%M} UTC"
        say(f"#{event.id}  {when}  {event.graph}  {describe_event(event)}")
    if not found:
        note("There are no events. `scamgraph refresh` looks for new ones.")
