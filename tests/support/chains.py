"""Several made-up chains behind one explorer, with bridges between them."""

from itertools import count

import msgspec
import pytest
from sqlalchemy import make_url

from ingest.address import to_hex
from ingest.contracts import known_contracts
from ingest.transfer import PLAIN_GAS, Kind
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer, refusal, success
from tests.ingest.bridges.logs import across, fill
from tests.ingest.labels.services import write_mirror
from tests.support.by_hash import transaction_and_receipt
from tests.support.world import address, hexed, pay

COIN = 10**18
USD = 2_000  # of a coin
MAINNET, ARBITRUM, OPTIMISM = 1, 42161, 10
IDS = (MAINNET, ARBITRUM, OPTIMISM)


def contract(chain, owner):
    return next(a for a, one in known_contracts(chain).items() if owner in (one.owner, one.name))


def coins(amount):
    return round(amount * 10**6) * 10**12


class Chains:
    """Their blocks keep the same time. A chain in `down` answers with an error."""

    def __init__(self, world):
        self.world, self.down = world, set()
        self.rows, self.logs = {chain: [] for chain in IDS}, {}
        self.explorers = {chain: DemoExplorer(MadeUpChain(head=1_000)) for chain in IDS}
        self._deposits = count(1)
        world.meddle = self._answer
        lists = {"accounts.csv": "address,chainId,label,nameTag\n"}  # every chain has that one
        mirror = write_mirror(world.folder / "mirror", lists)
        self.settings = {"no_sync": False, "label_mirror": mirror, "price_url": world.url}

    def pay(self, chain, block, sender, receiver, amount, *logs, **more):
        plain = {} if logs or "kind" in more else {"gas_used": PLAIN_GAS, "gas_price": 0}
        row = pay(block, sender, receiver, coins(amount), **plain | more)
        self.rows[chain].append(row)
        self.logs[to_hex(row.tx_hash)] = list(logs)
        self.load(chain)
        return row

    def depart(self, origin, target, block, sender, recipient, amount):
        """By Across. Gives the deposit's number."""
        pool, deposit = contract(origin, "Across"), next(self._deposits)
        ends = address(sender), address(recipient)
        logged = across(*ends, coins(amount), target, contract=to_hex(pool), deposit=deposit)
        self.departure = self.pay(origin, block, sender, pool, amount, logged)
        return deposit

    def arrive(self, origin, target, block, deposit, recipient, amount):
        pool = contract(target, "Across")
        logged = fill(to_hex(pool), origin, deposit, address(recipient))
        return self.pay(target, block, pool, recipient, amount, logged, kind=Kind.INTERNAL)

    def cross(self, origin, target, block, sender, recipient, amount, fee=0):
        deposit = self.depart(origin, target, block, sender, recipient, amount)
        return self.arrive(origin, target, block + 1, deposit, recipient, amount - fee)

    def load(self, chain, head=None):
        explorer = self.explorers[chain]
        explorer.load(MadeUpChain(list(self.rows[chain]), head=head or explorer.chain.head))
        blocks = range(explorer.chain.head + 1)
        explorer.block_hashes = {n: (chain * 2**64 + n).to_bytes(32) for n in blocks}

    def grow(self, head):
        for chain in IDS:
            self.load(chain, head)

    def label(self, chain, category, **names):
        path = self.world.folder / "list.csv"
        path.write_text("address,name\n" + "".join(f"{hexed(a)},{n}\n" for a, n in names.items()))
        with self.world.workspace(chain=chain) as workspace:
            workspace.labels.import_file(path, source=category.split()[0], category=category)

    def workspace(self, **settings):
        return self.world.workspace(**self.settings | settings)

    def run(self, *words):
        return self.world.run(*words, **self.environment)

    @property
    def environment(self):
        return {f"SCAMGRAPH_{name.upper()}": str(value) for name, value in self.settings.items()}

    def crawl(self, **options):
        return self.workspace().crawl([hexed("seed")], graph="case", **options)

    def asked(self, chain):
        return [query for query in self.world.queries if query.get("chainid") == str(chain)]

    def _answer(self, query):
        chain = int(query.get("chainid", MAINNET))
        if chain not in self.explorers:
            return refusal("Missing or unsupported chainid parameter")
        if chain in self.down:
            return refusal("The service is having trouble")
        if "txhash" in query:
            return self._by_hash(chain, query["action"], query["txhash"])
        return self.explorers[chain].answer(query)

    def _by_hash(self, chain, action, tx_hash):
        own = [row for row in self.rows[chain] if to_hex(row.tx_hash) == tx_hash]
        listed = [self.explorers[chain]._row(row) for row in own]
        if action == "txlistinternal":
            return success([row for row in listed if "traceId" in row])
        found = {"transactionHash": tx_hash}
        if "nonce" in listed[0]:
            found = transaction_and_receipt(listed[0])
        found["logs"] = msgspec.to_builtins(self.logs[tx_hash])
        return {"jsonrpc": "2.0", "id": 1, "result": found}


@pytest.fixture
def chains(world, postgres):
    """The other chains' databases are copies of the template, which is quicker than migrating."""
    names = [f"{make_url(world.database_url).database}_{chain}" for chain in IDS[1:]]
    for name in names:
        postgres[1].execute(f"CREATE DATABASE {name} TEMPLATE template")
    made = Chains(world)
    made.grow(1_000)
    yield made
    world.close()
    for name in names:
        postgres[1].execute(f"DROP DATABASE {name} WITH (FORCE)")


def theft_over_three_chains(chains):
    """100 coins: 10 stay, 20 and 30 reach exchanges on two chains, and 40 come back to a third."""
    for chain, name in ((MAINNET, "Acorn"), (ARBITRUM, "Birch"), (OPTIMISM, "Cedar")):
        chains.label(chain, "exchange", **{name.lower(): name})
    chains.pay(MAINNET, 1, "victim", "seed", 100)
    chains.pay(MAINNET, 2, "seed", "mule", 100)
    chains.cross(MAINNET, ARBITRUM, 10, "mule", "second", 90)
    chains.pay(ARBITRUM, 20, "second", "birch", 20)
    chains.cross(ARBITRUM, OPTIMISM, 30, "second", "third", 70)
    chains.pay(OPTIMISM, 40, "third", "cedar", 30)
    chains.cross(OPTIMISM, MAINNET, 50, "third", "back", 40)
    chains.pay(MAINNET, 60, "back", "acorn", 40)


def ended(graph):
    """In coins, by outcome, over the whole case."""
    return {name: round(usd / USD, 4) for name, usd in graph.all_chains.outcomes.items() if usd}


def exits(graph):
    return {(one.chain, one.owner): round(one.usd / USD, 4) for one in graph.all_chains.exits}
