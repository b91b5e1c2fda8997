"""Small made-up chains, an explorer that serves them, and the installed command."""

import os
import subprocess
import sys
from itertools import count

from sqlalchemy import text

from graphgen.crawl.limits import CrawlLimits
from ingest.address import to_hex
from ingest.asset import is_nft
from ingest.kinds import NFT_KINDS
from ingest.transfer import ETH, Kind, Transfer
from scamgraph import Workspace
from scamgraph.demo.chain import BLOCK_SECONDS, GENESIS_TIME, MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.jobs.crawl import Request, run_crawl
from tests.ingest.labels.services import write_mirror

_hashes = count(1)


def address(name):
    """An address that spells its name."""
    return name.encode().rjust(20, b"_")


def named(hex_address):
    return bytes.fromhex(hex_address[2:]).decode().lstrip("_")


def hexed(name):
    return to_hex(address(name))


def pay(block, sender, receiver, value=10, *, kind=Kind.NORMAL, asset=ETH, tx=None, **more):
    tx_hash = (next(_hashes) if tx is None else 2**100 + tx).to_bytes(32)
    if asset and kind not in NFT_KINDS:
        kind = Kind.ERC721 if is_nft(asset) else Kind.TOKEN
    ends = [end if isinstance(end, bytes) else address(end) for end in (sender, receiver)]
    time = GENESIS_TIME + block * BLOCK_SECONDS
    return Transfer(block, time, tx_hash, kind, *ends, asset, value, **more)


class World:
    """A chain behind an explorer. `meddle(query)` may answer in the explorer's place."""

    def __init__(self, database_url, folder):
        self.database_url, self.folder = database_url, folder
        self.explorer = DemoExplorer(MadeUpChain(head=1_000))
        self.queries = []
        self.meddle = lambda query: None
        self.url = None
        self._workspaces = []

    def answer(self, query):
        self.queries.append(query)
        return self.meddle(query) or self.explorer.answer(query)

    def set_chain(self, transfers, head=1_000, **more):
        self.explorer.load(MadeUpChain(list(transfers), head=head, **more))

    def workspace(self, **settings):
        usual = {"database_url": self.database_url, "explorer": self.url, "no_sync": True}
        self._workspaces.append(Workspace(**usual | settings))
        return self._workspaces[-1]

    def priced(self, **settings):
        """A workspace that fetches prices. It also syncs lists, so it gets made-up ones."""
        mirror = write_mirror(self.folder / "priced-mirror")
        return self.workspace(no_sync=False, label_mirror=mirror, price_url=self.url, **settings)

    def crawl(self, *seeds, **options):
        with self.workspace() as workspace:
            return workspace.crawl([hexed(seed) for seed in seeds or ["seed"]], **options)

    def add_controls(self, graph, *names):
        workspace, controls = self.workspace(), [address(name) for name in names]
        run_crawl(workspace.context, Request.again(graph.stored), CrawlLimits(), controls)
        return workspace.graph(graph.name)

    def label(self, category, source="mine", **names):
        """`names` maps made-up addresses to what the list calls them."""
        path = self.folder / f"{source}-{category}.csv"
        path.write_text("address,name\n" + "".join(f"{hexed(a)},{n}\n" for a, n in names.items()))
        with self.workspace() as workspace:
            workspace.labels.import_file(path, source=source, category=category)

    def asked_about(self, action=None):
        lists = [q for q in self.queries if "startblock" in q and action in (None, q["action"])]
        return [named(query["address"]) for query in lists]

    def sql(self, query):
        with self.workspace() as workspace, workspace.store.transaction() as db:
            result = db.execute(text(query))
            return [tuple(row) for row in result] if result.returns_rows else None

    def run(self, *words, **environment):
        usual = {
            "SCAMGRAPH_DATABASE_URL": self.database_url,
            "SCAMGRAPH_EXPLORER": self.url,
            "SCAMGRAPH_NO_SYNC": "1",
        }
        return run(*words, **usual | environment)

    def close(self):
        for workspace in self._workspaces:
            workspace.close()


def start(*words, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "scamgraph", *map(str, words)],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(*words, **environment):
    process = start(*words, **environment)
    output = process.communicate(timeout=500)
    assert "Traceback" not in output[1], output[1]
    return subprocess.CompletedProcess(words, process.returncode, *output)


def edges_of(graph):
    return sorted((named(s), named(t)) for s, t in graph.edges().select("source", "target").rows())


def nodes_of(graph, *columns):
    rows = graph.nodes().select("address", *columns).rows()
    return {named(row[0]): row[1] if len(columns) == 1 else row[1:] for row in rows}
