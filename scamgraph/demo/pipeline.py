"""A throwaway workspace on a made-up chain, with its labels and prices."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path

from graphgen.crawl.progress import Watcher
from ingest.address import to_hex
from ingest.chains import MAINNET
from ingest.prices.service import PriceService
from ingest.store.embedded import EmbeddedServer
from ingest.transfer import DAY
from scamgraph.api.workspace import Workspace
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.demo.server import serve
from scamgraph.jobs.running import run_to_end

SOURCES = ("made-up-list-a", "made-up-list-b", "made-up-list-c")


@contextmanager
def demo_workspace(
    chain: MadeUpChain, progress: Watcher, explorer: type[DemoExplorer] = DemoExplorer
) -> Iterator[Workspace]:
    """Its database is gone afterwards. The user's providers and lists play no part."""
    with tempfile.TemporaryDirectory(prefix="scamgraph-demo-") as folder:
        home = Path(folder)
        home.chmod(0o711)  # so that root's database can stay inside; it is private itself
        server = EmbeddedServer(home)
        try:
            with (
                serve(explorer(chain).answer) as url,
                Workspace(
                    progress=progress,
                    home=home,
                    database_url=server.start().render_as_string(),
                    explorer=f"{url}#rate=2000&daily=1000000",
                    chain="mainnet",
                    leave_out=(),
                    no_sync=True,
                    offline=False,
                ) as workspace,
            ):
                _label(workspace, chain, home)
                run_to_end(_fetch_prices(workspace, chain, url))
                yield workspace
        finally:
            server.destroy()


async def _fetch_prices(workspace: Workspace, chain: MadeUpChain, url: str) -> None:
    """With `no_sync`, which keeps the real lists out, a crawl uses only stored prices."""
    async with aclosing(PriceService(workspace.store, url, MAINNET)) as service:
        await service.fetch({(row.asset, row.timestamp // DAY) for row in chain.transfers})


def _label(workspace: Workspace, chain: MadeUpChain, folder: Path) -> None:
    def import_list(source: str, category: str, entries: Iterable[tuple[bytes, str]]) -> None:
        path = folder / f"{category}.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("address", "name"), *((to_hex(a), n) for a, n in entries)])
        workspace.labels.import_file(path, source=source, category=category)

    scams = [(scam, f"Made-up scam {n}") for n, scam in enumerate(chain.listed_scams, 1)]
    for source in SOURCES:
        import_list(source, "scam", scams)
    for kind in sorted({kind for kind, _ in chain.services.values()}):
        services = [(a, name) for a, (own, name) in chain.services.items() if own == kind]
        import_list("made-up-services", kind, services)
