"""A made-up theft through real contracts, traced from the node and from an explorer."""

from pathlib import Path

import pytest
from sqlalchemy import text

from ingest.address import to_hex
from scamgraph import Workspace
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.demo.server import serve
from tests.ingest.node.anvil import calldata, compiled, running_anvil
from tests.ingest.node.gateway import ROUTES
from tests.ingest.node.story import ETHER, Script, made_up

MARKET = Path(__file__).with_name("market.vy").read_text()
LOOT, TOKENS = 10 * ETHER, 10_000 * ETHER


class Laundering(Script):
    def __init__(self, anvil):
        super().__init__(anvil)
        builder, self.thief, self.saver = anvil.accounts[:3]
        mule, heir = self.mules = [made_up("mule"), made_up("heir")]
        self.ends = [made_up("one"), made_up("other")]
        swap, vault, multisend = (self.deploy_market(builder) for _ in range(3))
        self.call(self.saver, vault, 30 * ETHER, "deposit()")
        for who in self.mules:
            anvil.call("anvil_impersonateAccount", who)
        self.call(self.thief, mule, LOOT + ETHER // 100)
        self.call(mule, swap, LOOT, "buy()", logs=[(swap, swap, mule, TOKENS)])
        moved = [(swap, mule, heir, TOKENS)]
        self.call(mule, swap, 0, "transfer(address,uint256)", heir, TOKENS, logs=moved)
        self.call(self.thief, heir, ETHER // 100)
        sold = {"logs": [(swap, heir, swap, TOKENS)], "pays": [(swap, heir, LOOT)]}
        self.call(heir, swap, 0, "sell(uint256)", TOKENS, **sold)
        self.call(heir, vault, LOOT, "deposit()")
        self.call(self.saver, vault, 0, "withdraw()", pays=[(vault, self.saver, 30 * ETHER)])
        self.call(heir, vault, 0, "withdraw()", pays=[(vault, heir, LOOT)])
        halves = [(multisend, end, LOOT // 2) for end in self.ends]
        self.call(heir, multisend, LOOT, "multisend(address,address)", *self.ends, pays=halves)
        self.head = anvil.mine(2)

    def deploy_market(self, builder):
        self.step("deploy", builder, None, 0, compiled(MARKET))
        self.mine()
        return self.anvil.call("eth_getTransactionReceipt", self.steps["deploy"])["contractAddress"]

    def call(self, sender, to, value, *call, **effects):
        self.step("call", sender, to, value, calldata(*call) if call else "0x", **effects)
        self.mine()


@pytest.fixture(scope="module")
def laundering(tmp_path_factory):
    with running_anvil(tmp_path_factory.mktemp("anvil")) as anvil:
        yield Laundering(anvil)


@pytest.mark.parametrize("route", ["everything", "callTracer"])
def test_a_node_gives_the_explorers_trace(laundering, gateway, new_database, route):
    def trace(**providers):
        with Workspace(database_url=new_database(), no_sync=True, **providers) as workspace:
            graph = workspace.crawl(laundering.thief)
            assert graph.complete, graph.summary.problems
            edges = graph.edges().drop("symbol", "amount")  # the token states no decimals
            return edges, graph.outcomes().drop("symbol")

    explorer = DemoExplorer(MadeUpChain(laundering.transfers, head=laundering.head))
    with serve(explorer.answer) as url:
        edges, outcomes = trace(explorer=url + "?chainid=31337")
    from_node = trace(rpc=gateway(upstream=laundering.anvil.answer, hide=ROUTES[route]).url)
    assert (from_node[0].equals(edges), from_node[1].equals(outcomes)) == (True, True)
    held = dict(outcomes.filter(outcome="held").select("address", "amount").rows())
    assert [held[end] for end in laundering.ends] == ["5", "5"]
    assert laundering.saver not in edges["target"]


def test_a_node_gives_a_token_balance_as_it_was_at_the_last_block(
    laundering, gateway, database_url
):
    _, handed_on, _ = (row for row in laundering.transfers if row.asset)
    url = gateway(upstream=laundering.anvil.answer).url
    with Workspace(database_url=database_url, no_sync=True, rpc=url) as workspace:
        workspace.crawl(laundering.thief, until=handed_on.block, tokens=to_hex(handed_on.asset))
        with workspace.store.transaction() as db:
            found = db.execute(text("SELECT address, units, listed FROM token_balances")).all()
    assert found == [(handed_on.receiver, TOKENS, TOKENS)]
