"""`scamgraph serve`."""

from typing import Annotated

from scamgraph.cli import common
from scamgraph.cli.common import option
from scamgraph.cli.console import note, say


def serve(
    graph: common.GraphName = None,
    port: Annotated[int, option("The port on 127.0.0.1 (default: a free one).", metavar="N")] = 0,
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    mirror: common.Mirror = None,
    no_sync: common.NoSync = False,
    offline: common.Offline = False,
) -> None:
    """Open the report as a live page on this machine, in which to trace and steer."""
    settings = {"explorer": explorer, "rpc": rpc, "rate": rate, "label_mirror": mirror}
    with (
        common.open_workspace(**settings, no_sync=no_sync, offline=offline) as workspace,
        workspace.serve(graph, port=port) as server,
    ):
        say(server.url)
        note("Open this link. It holds a token, so keep it to yourself. Ctrl-C ends the server.")
        server.wait()
