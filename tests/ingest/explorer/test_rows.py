import json

import msgspec
import pytest

from ingest.address import ZERO_ADDRESS, to_hex
from ingest.providers.explorer.rows import ExplorerRow, to_transfer
from ingest.tokens import NATIVE_TRANSFER_LOGGER, WETH
from ingest.transfer import Kind
from scamgraph.demo.explorer import refusal, success
from tests.support.shared_data import SHARED, needs_shared
from tests.support.world import address, edges_of, hexed, pay

BASE = {"blockNumber": "7", "timeStamp": "9", "hash": "0x" + "ab" * 32, "value": "5"}
BASE |= {"from": hexed("a"), "to": hexed("b")}
ZERO, WRAPPED = to_hex(ZERO_ADDRESS), {"contractAddress": to_hex(WETH)}


def decode(kind, fields):
    return to_transfer(msgspec.convert(BASE | fields, ExplorerRow), kind)


def test_case_29_odd_fields_are_read():
    odd = decode(Kind.NORMAL, {"gasPrice": "", "transactionIndex": "0x", "surprise": [1]})
    assert (odd.gas_price, odd.tx_index) == (None, 0)
    genesis = decode(Kind.NORMAL, {"hash": "GENESIS_" + "0" * 40, "from": "GENESIS"})
    assert (genesis.sender, genesis.receiver, genesis.value) == (ZERO_ADDRESS, address("b"), 5)


def test_a_creation_goes_to_the_new_contract():
    assert decode(Kind.NORMAL, {"to": "", "contractAddress": hexed("new")}).receiver == address(
        "new"
    )


@pytest.mark.parametrize(
    ("kind", "fields", "is_transfer"),
    [
        (Kind.INTERNAL, {"type": "call", "callType": "delegatecall"}, False),
        (Kind.INTERNAL, {"type": "call", "callType": "call", "index": "1"}, True),
        (Kind.INTERNAL, {"type": "create", "index": "0"}, False),
        (Kind.INTERNAL, {"type": "create", "traceId": "0"}, True),
        (Kind.INTERNAL, {"type": "suicide"}, True),
        (Kind.INTERNAL, {"type": "reward"}, False),
        (Kind.TOKEN, WRAPPED | {"from": ZERO}, False),
        (Kind.TOKEN, WRAPPED | {"to": ZERO, "methodId": "2e1a7d4d"}, False),
        (Kind.TOKEN, WRAPPED | {"to": ZERO, "methodId": "0xa9059cbb"}, True),
        (Kind.TOKEN, {"contractAddress": to_hex(NATIVE_TRANSFER_LOGGER)}, False),
        (Kind.TOKEN, {"contractAddress": hexed("nft"), "tokenID": "4", "value": None}, False),
    ],
)
def test_rows_that_move_nothing_are_no_transfers(kind, fields, is_transfer):
    assert (decode(kind, fields) is not None) == is_transfer


def test_case_29_an_unreadable_row_is_set_aside_by_name(world):
    world.set_chain([pay(1, "seed", "a"), pay(2, "seed", "b", 777), pay(3, "seed", "c")])
    world.meddle = lambda q: json.loads(
        json.dumps(world.explorer.answer(q)).replace('"777"', '"1e9"')
    )
    graph = world.crawl(max_hops=1)
    assert edges_of(graph) == [("seed", "a"), ("seed", "c")]
    assert "unreadable row 0x" in graph.summary.problems[0].reason


def test_case_10_gas_is_no_part_of_an_internal_row(world):
    world.set_chain([pay(1, "seed", "a", kind=Kind.INTERNAL)])

    def vary_gas(query):
        reply = world.explorer.answer(query)
        for row in reply["result"] if "page" in query else ():
            row["gas"] = row["gasUsed"] = str(len(world.queries))
        return reply

    world.meddle = vary_gas
    world.crawl()
    assert world.sql("SELECT count(*) FROM transfers") == [(1,)]


def test_blockscout_has_no_proxy_module(world):
    world.set_chain([pay(1, "seed", "a")])

    def blockscout(query):
        if query.get("module") == "proxy":
            return refusal(None, "Unknown module")
        if query.get("action") == "eth_block_number":
            return world.explorer.answer({"action": "eth_blockNumber"})
        if query.get("path") == "/api/eth-rpc":
            call = json.loads(query["body"])
            return world.explorer.answer({"action": call["method"], "tag": call["params"][0]})
        return None

    world.meddle = blockscout
    graph = world.crawl()
    assert (graph.complete, graph.end_block, graph.summary.edges) == (True, 1_000, 1)


@pytest.mark.parametrize("paging", ["pages", "short pages", "first page only", "none"])
@pytest.mark.parametrize("calls", [1, 50, 100, 230])
def test_a_transaction_as_a_seed_starts_from_those_who_gained_and_its_block(world, calls, paging):
    theft = pay(50, "thief", "contract", 0, tx=1)
    world.set_chain([pay(10, "loot", "earlier"), theft, pay(60, "loot", "mule")])
    place = {"blockNumber": "0x32", "transactionHash": to_hex(theft.tx_hash)}
    replies = {
        "eth_getTransactionByHash": {
            "hash": to_hex(theft.tx_hash),
            "from": hexed("thief"),
            "to": hexed("contract"),
            "value": "0x0",
            "gas": "0x1",
        },
        "eth_getTransactionReceipt": place
        | {
            "transactionIndex": "0x0",
            "blockHash": "0x0",
            "gasUsed": "0x1",
            "status": "0x1",
            "logs": [],
        },
    }
    ends = [("vault", "contract")] * calls + [("contract", "loot")] * calls
    inner = [BASE | {"from": hexed(a), "to": hexed(b), "hash": None} for a, b in ends]

    def know_the_theft(query):
        if query["action"] in replies:
            return {"result": replies[query["action"]]}
        if "txhash" not in query:
            return None
        page, size = int(query.get("page", 1)), int(query.get("offset", 0))
        if size > 100:
            return refusal("Error! Invalid offset")
        if paging in ("first page only", "none"):
            return success(inner[: size or None] if paging != "none" else inner)
        size = min(size or 25, 40 if paging == "short pages" else 100)
        return success(inner[(page - 1) * size : page * size])

    world.meddle = know_the_theft
    graph = world.workspace().crawl(to_hex(theft.tx_hash))
    assert graph.nodes().filter(role="seed")["address"].to_list() == [hexed("loot")]
    assert (graph.options.since, edges_of(graph)) == (50, [("loot", "mule")])


@needs_shared
@pytest.mark.parametrize(("action", "kind"), [("txlist", 0), ("txlistinternal", 1), ("tokentx", 2)])
def test_recorded_replies_decode(action, kind):
    rows = json.loads((SHARED / f"data/formats/etherscan-api/{action}.json").read_text())["result"]
    transfers = [to_transfer(row, Kind(kind)) for row in msgspec.convert(rows, list[ExplorerRow])]
    assert [(t.value, to_hex(t.receiver)) for t in transfers] == [
        (int(row["value"]), row["to"] or row["contractAddress"]) for row in rows
    ]
