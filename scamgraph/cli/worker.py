"""`scamgraph worker`."""

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace


def worker(
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    daily_limit: common.DailyLimit = None,
) -> None:
    """Fetch for `--distributed` runs on the same database, with this machine's keys."""
    with open_workspace(
        explorer=explorer, rpc=rpc, rate=rate, daily_limit=daily_limit
    ) as workspace:
        workspace.work()
