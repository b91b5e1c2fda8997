"""What every command shares: options, the workspace and exit codes. Imports nothing slow."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ingest.errors import StoreError
from scamgraph.cli.chain_option import chosen_chain
from scamgraph.cli.console import note, own_names

if TYPE_CHECKING:
    from scamgraph.api.graph import Graph
    from scamgraph.api.workspace import Workspace

INCOMPLETE = 3
SEE_DOCTOR = "To find out what works, run `scamgraph doctor`."
SPEND, FROM = "How much to spend", "From where"


def option(help: str, *names: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False
    )


Json = Annotated[bool, option("Print the result as JSON.", "--json")]
GraphName = Annotated[
    str | None, option("Which graph (default: the latest).", "--graph", metavar="NAME")
]

Rate = Annotated[
    float | None,
    option(
        "Each provider's limit (env: SCAMGRAPH_RATE).", "--rate", panel=FROM, metavar="CALLS_PER_S"
    ),
]
Mirror = Annotated[
    str | None,
    option(
        "Where the label lists are (env: SCAMGRAPH_LABEL_MIRROR).",
        "--mirror",
        panel=FROM,
        metavar="URL|DIR",
    ),
]
Distributed = Annotated[
    bool, option("Have `scamgraph worker` processes fetch.", "--distributed", panel=FROM)
]

MaxCalls = Annotated[
    int | None, option("Stop after this many calls.", "--max-calls", panel=SPEND, metavar="N")
]
Seed = Annotated[int, option("Another number gives another random draw.", metavar="N")]
Address = Annotated[
    str, typer.Argument(help="0x and 40 hex digits, or an ENS name.", metavar="ADDRESS")
]
File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


@contextmanager
def open_workspace(**settings: Any) -> Iterator["Workspace"]:
    """Shows progress while it is open. A flag that was not passed leaves its setting alone."""
    from scamgraph.api.workspace import Workspace
    from scamgraph.cli.progress import show_progress

    given = {name: value for name, value in settings.items() if value is not False and value != []}
    given["chain"] = chosen_chain.get()
    with show_progress() as progress, Workspace(progress=progress, **given) as workspace:
        yield workspace
        if "store" in vars(workspace):  # it was opened
            with suppress(StoreError):  # the result stands without them
                _learn_names(workspace)


def _learn_names(workspace: "Workspace") -> None:
    for address, own in workspace.notes().items():
        own_names[address] = own.name or textwrap.shorten(own.note, 40, placeholder="…")


def warn_if_incomplete(graph: "Graph") -> None:
    if not graph.complete:
        lacking = graph.summary.incomplete_addresses
        why = (
            f"{lacking:,} addresses are not fully read."
            if lacking
            else graph.stored.problems[0].reason
        )
        note(f"The graph {graph.name} is incomplete: {why}", "yellow")
