"""A made-up theft of NFTs through real contracts, traced from the node and from an explorer."""

from collections import Counter
from pathlib import Path

import pytest
from eth_abi import encode

from ingest.kinds import NFT_KINDS, Kind
from ingest.providers.node.history import RECENT_BLOCKS
from scamgraph import Workspace
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer
from scamgraph.demo.server import serve
from tests.ingest.node.anvil import calldata, compiled, running_anvil
from tests.ingest.node.driver import by_address, histories, scan, stored
from tests.ingest.node.gateway import ROUTES
from tests.ingest.node.story import ETHER, Script, made_up, nft

ZERO, LONG_ID = "0x" + "00" * 20, 2**255 + 9
BATCH = "address", "address", "uint256[]", "uint256[]", "bytes"


class Drain(Script):
    """A thief takes a batch and an ape. A fence sells some, and buys another ape with the money."""

    def __init__(self, anvil):
        super().__init__(anvil)
        artist, victim, thief, collector, seller = anvil.accounts[:5]
        anvil.call("anvil_impersonateAccount", fence := made_up("fence"))
        self.step("gas", artist, fence, ETHER // 10)
        self.mine()
        self.thief, self.fence, self.collector, self.seller = thief, fence, collector, seller
        names = "erc721", "erc1155", "nft_market"
        apes, cards, market = (self.deploy_contract(artist, name) for name in names)
        self.apes, self.cards = apes, cards
        ape, other = (nft(Kind.ERC721, apes, token_id) for token_id in (1, 2))
        card, rare = (nft(Kind.ERC1155, cards, token_id) for token_id in (0, LONG_ID))
        for owner, one, n in ((victim, ape, 1), (seller, other, 2)):
            self.call(
                artist, apes, 0, "mint(address,uint256)", owner, n, moves=[(one, ZERO, owner, 1)]
            )
        for one, n in ((card, 0), (rare, LONG_ID)):
            minting = "mint(address,uint256,uint256)", victim, n, 10
            self.call(artist, cards, 0, *minting, moves=[(one, ZERO, victim, 10)])
        for owner, operator in ((victim, thief), (fence, market), (seller, market)):
            for collection in (apes, cards):
                self.call(owner, collection, 0, "setApprovalForAll(address,bool)", operator, 1)
        self.thefts = []
        for sender, receiver in ((victim, thief), (thief, fence)):
            taking = "transferFrom(address,address,uint256)", sender, receiver, 1
            self.call(thief, apes, 0, *taking, moves=[(ape, sender, receiver, 1)])
            data = calldata(f"safeBatchTransferFrom({','.join(BATCH)})")
            data += encode(BATCH, [sender, receiver, [0, LONG_ID, 0], [4, 1, 4], b""]).hex()
            moves = [(one, sender, receiver, n) for one, n in ((card, 4), (rare, 1), (card, 4))]
            self.step("batch", thief, cards, 0, data, logs=moves)
            self.mine()
            self.thefts = self.thefts or [self.steps["call"], self.steps["batch"]]
        buy, copies = "buy(address,address,uint256)", "buy_copies(address,address,uint256,uint256)"
        for payer, payee, wei, moved, n, *call in (
            (collector, fence, 30 * ETHER, ape, 1, buy, apes, fence, 1),
            (collector, fence, 6 * ETHER, card, 6, copies, cards, fence, 0, 6),
            (fence, seller, 30 * ETHER, other, 1, buy, apes, seller, 2),
        ):
            effects = {"moves": [(moved, payee, payer, n)], "pays": [(market, payee, wei)]}
            self.call(payer, market, wei, *call, **effects)
        self.head = anvil.mine(RECENT_BLOCKS + 2)  # so that the node's index is asked

    def deploy_contract(self, sender, name):
        source = Path(__file__).with_name(f"{name}.vy").read_text()
        self.step("deploy", sender, None, 0, compiled(source))
        self.mine()
        return self.anvil.call("eth_getTransactionReceipt", self.steps["deploy"])["contractAddress"]

    def call(self, sender, to, value, *call, moves=(), pays=()):
        self.step("call", sender, to, value, calldata(*call), logs=moves, pays=pays)
        self.mine()


@pytest.fixture(scope="module")
def drain(tmp_path_factory):
    with running_anvil(tmp_path_factory.mktemp("anvil")) as anvil:
        yield Drain(anvil)


def test_the_index_and_whole_blocks_give_every_nft_of_a_batch(drain, store):
    moved = [row for row in drain.transfers if row.asset]
    parties = sorted({party for row in moved for party in (row.sender, row.receiver)})
    assert histories(drain.anvil.url, parties, NFT_KINDS) == by_address(moved, parties)
    assert scan(store, drain.anvil.url, kinds=NFT_KINDS).problems == []
    assert stored(store) == Counter(moved)


@pytest.mark.parametrize("route", ["everything", "callTracer"])
def test_a_node_gives_the_explorers_trace(drain, gateway, new_database, route):
    def trace(**providers):
        with Workspace(database_url=new_database(), no_sync=True, **providers) as workspace:
            graph = workspace.crawl(drain.thief)
            assert graph.complete, graph.summary.problems
            return graph.edges(exact=True).rows(), graph.outcomes().rows(), graph.summary.sold_nfts

    explorer = DemoExplorer(MadeUpChain(drain.transfers, head=drain.head))
    with serve(explorer.answer) as url:
        edges, outcomes, sold = trace(explorer=url + "?chainid=31337")
    node = gateway(upstream=drain.anvil.answer, hide=ROUTES[route])
    assert trace(rpc=node.url) == (edges, outcomes, sold)
    assert [(one.asset, one.amount, one.owner) for one in sold] == [
        (f"{drain.apes}:1", "1", drain.collector),
        (f"{drain.cards}:0", "6", drain.collector),
    ]
    held = {(row[0], row[2], row[4]) for row in outcomes if row[1] == "held" and row[2] != "ETH"}
    ids = (drain.apes, 2, "1"), (drain.cards, 0, "2"), (drain.cards, LONG_ID, "1")
    assert held == {(drain.fence, f"{collection}:{n}", copies) for collection, n, copies in ids}
    assert drain.seller not in {row[1] for row in edges}


def test_the_hashes_give_the_thief_and_what_it_took(drain, database_url):
    with Workspace(database_url=database_url, no_sync=True, rpc=drain.anvil.url) as workspace:
        summary = workspace.crawl(drain.thefts).summary
    taken = {
        (thief.address, each.asset, each.amount)
        for theft in summary.thefts
        for thief in theft.thieves
        for each in thief.amounts
    }
    ids = (drain.apes, 1, "1"), (drain.cards, 0, "8"), (drain.cards, LONG_ID, "1")
    assert taken == {(drain.thief, f"{collection}:{n}", copies) for collection, n, copies in ids}
    assert {one.owner for one in summary.sold_nfts} == {drain.collector}
