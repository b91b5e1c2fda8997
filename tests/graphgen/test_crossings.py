import json

import msgspec
import polars as pl
import pytest

from ingest.address import ZERO_ADDRESS, parse_address, to_hex
from ingest.chains import ARBITRUM
from ingest.receipt import ReceiptLogs
from ingest.transfer import Kind
from tests.ingest.bridges.logs import ACROSS, THORCHAIN, across, log, thorchain
from tests.ingest.workers.test_workers import crawl_by_workers, workers
from tests.support.world import address, hexed, pay

COIN = 10**18
SEED, THERE = address("seed"), address("there")
POOL, ROUTER = parse_address(ACROSS), parse_address(THORCHAIN)


@pytest.fixture
def serve(world):
    """Serves transfers, each with the logs of its receipt."""

    def serve(*logged):
        world.set_chain([pay(1, "victim", "seed", 99 * COIN), *(row for row, *_ in logged)])
        receipts = {to_hex(row.tx_hash): logs for row, *logs in logged}

        def answer(query):
            if query["action"] == "eth_getTransactionReceipt":
                receipt = ReceiptLogs(query["txhash"], receipts[query["txhash"]])
                return {"jsonrpc": "2.0", "id": 1, "result": msgspec.to_builtins(receipt)}
            return None

        world.meddle = answer

    return serve


def receipts_asked(world):
    return sum(query["action"] == "eth_getTransactionReceipt" for query in world.queries)


@pytest.mark.parametrize("strategy", ["value", "flow"])
def test_a_crossing_gives_the_chain_the_recipient_and_the_command(world, serve, strategy):
    serve(
        (pay(10, "seed", POOL, 2 * COIN), across(SEED, THERE, 2 * COIN)),
        (pay(900, "seed", POOL, 3 * COIN), across(SEED, THERE, 3 * COIN)),
        (pay(901, "seed", POOL, COIN), across(SEED, address("handler"), COIN, 10, b"call")),
        (pay(902, "seed", POOL, COIN),),
    )
    world.crawl(strategy=strategy, one_chain=True)
    found = world.crawl(strategy=strategy, one_chain=True).crossings()
    command = f"scamgraph crawl --chain arbitrum --seeds {hexed('there')} --since 2023-11-14T22:14"
    assert [(one.bridge, one.traced, one.chain, one.recipient, one.command) for one in found] == [
        ("Across", "2", "arbitrum", hexed("there"), command),
        ("Across", "3", "arbitrum", hexed("there"), command),
        ("Across", "1", "optimism", hexed("handler"), None),
        ("Across", "1", None, None, None),
    ]
    assert "may be a contract" in found[2].note and "does not show" in found[3].note
    assert receipts_asked(world) == 4


def test_a_provider_without_receipts_costs_one_call_and_leaves_named_exits(world, serve):
    serve(*((pay(n, "seed", POOL, COIN), across(SEED, THERE, COIN)) for n in range(2, 9)))
    with_receipts, world.meddle = world.meddle, lambda query: None
    graph = world.crawl()
    assert graph.complete and world.crawl().complete and receipts_asked(world) == 1
    assert {(one.bridge, one.note) for one in graph.crossings()} == {
        ("Across", "Its receipt has not been read.")
    }
    world.meddle = with_receipts
    world.sql("UPDATE providers_without_receipts SET refused_at = now() - interval '25 hours'")
    assert {one.recipient for one in world.crawl().crossings()} == {hexed("there")}


def test_a_memo_is_text_wherever_it_is_shown(world, serve, tmp_path):
    memo = "=cmd|[red]<script>x</script>\x1b[2J"
    serve((pay(2, "seed", ROUTER, COIN), thorchain(memo.encode(), COIN)))
    shown = memo.replace("\x1b", " ")
    assert f"Its memo: {shown}" in world.run("crawl", "--seeds", hexed("seed")).stdout
    (crossing,) = json.loads(world.run("crawl", "--seeds", hexed("seed"), "--json").stdout)[
        "crossings"
    ]
    assert (crossing["chain"], crossing["memo"]) == ("THORChain", shown)
    world.workspace().graph().export(tmp_path / "out", features=False)
    assert pl.read_csv(tmp_path / "out/crossings.csv")["memo"].to_list() == [f"'{shown}"]


def test_a_token_that_is_burnt_to_leave_a_rollup_is_a_crossing(world, serve):
    dai = next(token.address for token in ARBITRUM.main_tokens if token.symbol == "DAI")
    routed = log(
        "0x5288c571fd7ad117bea99bf60fe0846c4e84f933",
        "0x85291dff2161a93c2f12c819d31889c96c63042116f5bc5a205aa701c2c429f5",
        [("address", dai), ("address", SEED), ("address", THERE)],
        ["address"],
        [dai],
    )
    burns = [pay(block, "seed", ZERO_ADDRESS, 50 * COIN, asset=dai) for block in (2, 3)]
    serve((burns[0], routed), (burns[1],))
    for strategy in ("value", "flow"):
        graph = world.workspace(chain="arbitrum").crawl(
            [hexed("seed")], strategy=strategy, one_chain=True
        )
        (found,) = graph.crossings()
        assert (found.bridge, found.symbol, found.chain) == ("Arbitrum", "DAI", "mainnet")
        assert f"--chain mainnet --seeds {hexed('there')}" in found.command


def test_wrapping_on_arbitrum_counts_once(world):
    weth = ARBITRUM.wrapped_coin
    world.set_chain(
        [
            pay(1, "seed", "mule", 4 * COIN),
            pay(2, "mule", weth, 4 * COIN, tx=1),
            pay(2, ZERO_ADDRESS, "mule", 4 * COIN, asset=weth, tx=1),
            pay(3, "mule", weth, 0, tx=2),
            pay(3, "mule", ZERO_ADDRESS, COIN, asset=weth, tx=2),
            pay(3, weth, "mule", COIN, kind=Kind.INTERNAL, tx=2),
            pay(4, "mule", "next", 2 * COIN, asset=weth),
            pay(5, "mule", "next", COIN),
        ]
    )
    outcomes = world.workspace(chain="arbitrum").crawl([hexed("seed")]).outcomes()
    assert sorted(outcomes.select("address", "symbol", "amount").rows()) == [
        (hexed("mule"), "WETH", "1"),
        (hexed("next"), "ETH", "1"),
        (hexed("next"), "WETH", "2"),
    ]


def test_workers_fetch_receipts(world, serve):
    serve((pay(2, "seed", POOL, COIN), across(SEED, THERE, COIN)))
    with workers(world, ""):
        (crossing,) = crawl_by_workers(world).crossings()
    assert crossing.recipient == hexed("there")
