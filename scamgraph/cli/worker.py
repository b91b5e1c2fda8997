"""`scamgraph worker`."""

from scamgraph.cli.common import open_workspace
from scamgraph.cli.fetch_options import Providers, provider_options


@provider_options()
def worker(*, providers: Providers) -> None:
    """Fetch for `--distributed` runs on the same database, with this machine's keys."""
    with open_workspace(**providers) as workspace:
        workspace.work()
