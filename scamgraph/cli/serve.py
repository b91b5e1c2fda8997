"""`scamgraph serve`."""

from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import option
from scamgraph.cli.console import note, say
from scamgraph.cli.fetch_options import Providers, provider_options


@provider_options("label_mirror", "no_sync", "offline")
def serve(
    graph: common.GraphName = None,
    port: Annotated[int, option("The port on 127.0.0.1 (default: a free one).", metavar="N")] = 0,
    *,
    providers: Providers,
) -> None:
    """Open the report as a live page on this machine, in which to trace and steer."""
    with (
        common.open_workspace(**providers) as workspace,
        workspace.serve(graph, port=port) as server,
    ):
        say(server.url)
        note("Open this link. It holds a token, so keep it to yourself. Ctrl-C ends the server.")
        server.wait()
