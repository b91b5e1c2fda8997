"""With one assumption broken at a time, `doctor` names that one and no other."""

import json
from dataclasses import replace
from urllib.parse import urljoin

import pytest

from benchmarks.replay import replay
from ingest.address import to_hex
from ingest.chains import MAINNET_GENESIS, NAMED_CHAINS
from ingest.providers.node.replies import TRANSFER_TOPIC
from scamgraph import Workspace
from scamgraph.demo.explorer import refusal, success
from scamgraph.demo.server import RawReply, serve
from scamgraph.jobs.doctor.landmarks import landmarks_of
from scamgraph.jobs.doctor.trial import MOST_CALLS, UNUSED_ADDRESS
from tests.ingest.node.anvil import running_anvil
from tests.ingest.node.gateway import Gateway
from tests.ingest.node.gateway import refusal as rpc_refusal
from tests.scamgraph.doctor.servers import EXPLORERS, FACTS, HEAD, NODES, Mainnet, result
from tests.support.shared_data import SHARED, needs_shared

UNKNOWN = refusal("Error! Missing Or invalid Action name")
NONE_FOUND = refusal([], "No transactions found")
UNPROCESSED = {"status": "2", "message": "Some have not yet been processed", "result": []}
CHAIN = Mainnet()
CHAIN.block_hashes[0] = bytes.fromhex(MAINNET_GENESIS[2:])
HOLED = Mainnet()
HOLED.load(replace(CHAIN.chain, transfers=CHAIN.chain.transfers[1:]))


@pytest.fixture(scope="module")
def diagnose(new_database):
    url = new_database()

    def diagnose(**settings):
        with Workspace(database_url=url, no_sync=True, **settings) as workspace:
            return workspace.doctor()

    return diagnose


def faults_of(diagnosis):
    return {one.check for one in diagnosis.having("limited", "broken", "untried")}


def answering(action, reply, when=lambda query: True):
    return lambda query: reply if query["action"] == action and when(query) else CHAIN.answer(query)


def ignoring(**instead):
    return lambda query: CHAIN.answer(query | instead if "startblock" in query else query)


def rewriting(action, change):
    def answer(query):
        reply = CHAIN.answer(query)
        is_meant = query["action"] == action and reply.get("status") != "0"
        return reply | {"result": change(reply["result"])} if is_meant else reply

    return answer


def each_row(action, **fields):
    return rewriting(action, lambda rows: [row | fields for row in rows])


def newest_first(query):
    if query["action"] != "txlist":
        return CHAIN.answer(query)
    page, size = int(query["page"]), int(query["offset"])
    rows = CHAIN.answer(query | {"page": "1", "offset": "1000"})["result"][::-1]
    return success(rows[(page - 1) * size : page * size])


def without_the_last_block(query):
    shorter = {"endblock": str(int(query["endblock"]) - 1)} if "endblock" in query else {}
    return CHAIN.answer(query | shorter)


def with_a_hole(query):
    return (HOLED if query["action"] == "txlist" else CHAIN).answer(query)


def aged(block):
    return block | {"timestamp": hex(FACTS.timestamp)}


BLOCK = "eth_getBlockByNumber"
EXPLORER_FAULTS = [
    ("access", lambda query: refusal("Missing/Invalid API Key")),
    ("access", lambda query: refusal(None, "chain not supported")),
    ("blocks", answering(BLOCK, result(None))),
    ("head", rewriting(BLOCK, aged)),
    ("finality", answering(BLOCK, result(None), lambda q: q["tag"] == "finalized")),
    ("transactions", answering("txlist", NONE_FOUND)),
    ("transactions", each_row("txlist", value="1")),
    ("transactions", each_row("txlist", value="1.5e18")),
    ("order", newest_first),
    ("ranges", ignoring(startblock="0", endblock=str(HEAD))),
    ("ranges", without_the_last_block),
    ("pages", ignoring(page="1")),
    (
        "long_pages",
        answering("txlist", refusal("Invalid offset"), lambda q: q["offset"] == "10000"),
    ),
    (
        "empty_lists",
        answering("txlist", refusal(None, "Nil"), lambda q: q["address"] == to_hex(UNUSED_ADDRESS)),
    ),
    ("failures", each_row("txlist", isError="0")),
    ("fields", each_row("txlist", nonce="")),
    ("fields", each_row("txlist", gasPrice="0")),
    ("whole_lists", with_a_hole),
    ("recent_rows", answering("txlist", NONE_FOUND, lambda q: int(q["startblock"]) > HEAD - 999)),
    ("internal", answering("txlistinternal", UNKNOWN)),
    ("internal", answering("txlistinternal", NONE_FOUND)),
    ("backlog", answering("txlistinternal", UNPROCESSED, lambda q: q.get("startblock") == "0")),
    ("tokens", answering("tokentx", UNKNOWN)),
    ("tokens", each_row("tokentx", contractAddress=to_hex(UNUSED_ADDRESS))),
    ("nfts", answering("token1155tx", UNKNOWN)),
    ("balances", answering("balancemulti", UNKNOWN)),
    ("sums", each_row("balancemulti", balance="0")),
    ("token_balances", answering("tokenbalance", UNKNOWN)),
    ("token_balances", answering("tokenbalance", success("0"))),
    ("nonces", answering("eth_getTransactionCount", UNKNOWN)),
    ("nonces", answering("eth_getTransactionCount", result("0x0"))),
    ("code", answering("eth_getCode", result("0x"))),
    ("receipts", answering("eth_getTransactionReceipt", result(None))),
    ("hashes", answering("eth_getTransactionByHash", UNKNOWN)),
    ("hashes", answering("txlistinternal", NONE_FOUND, lambda q: "txhash" in q)),
    ("dates", answering("getblocknobytime", UNKNOWN)),
    ("dates", answering("getblocknobytime", success("1"))),
    ("whole_blocks", answering(BLOCK, result(None), lambda q: q["boolean"] == "true")),
]


def try_explorer(diagnose, dialect, answer):
    speak, path = EXPLORERS[dialect]
    calls = []
    with serve(lambda query: calls.append(query) or speak(answer, query)) as url:
        diagnosis = diagnose(explorer=urljoin(url, path))
    assert diagnosis.checkups[1].calls == len(calls) <= MOST_CALLS
    return diagnosis


@pytest.mark.parametrize("dialect", EXPLORERS)
def test_all_holds_of_a_sound_explorer_and_each_check_has_a_fault_here(diagnose, dialect):
    diagnosis = try_explorer(diagnose, dialect, CHAIN.answer)
    *findings, chains = diagnosis.checkups[1].findings
    assert (diagnosis.ok, {one.state for one in findings}) == (True, {"holds"})
    assert {one.check for one in findings} == {check for check, _ in EXPLORER_FAULTS}
    others = "mainnet. Not: arbitrum, optimism, base, polygon, bsc."
    assert chains.seen == ("Its URL names one chain." if dialect == "routescan" else others)


@pytest.mark.parametrize("dialect", EXPLORERS)
@pytest.mark.parametrize(("check", "answer"), EXPLORER_FAULTS, ids=[c for c, _ in EXPLORER_FAULTS])
def test_an_explorers_one_fault_is_named(diagnose, dialect, check, answer):
    diagnosis = try_explorer(diagnose, dialect, answer)
    (fault,) = diagnosis.having("limited", "broken", "untried")
    assert (fault.check, diagnosis.ok) == (check, fault.state == "limited")
    assert fault.seen and fault.cost and fault.cure


def test_it_says_which_chains_a_key_opens_even_if_not_this_one(diagnose):
    payment = landmarks_of(42161).payment
    row = {"blockNumber": payment.block, "timeStamp": 1, "hash": to_hex(payment.tx_hash)}
    row |= {"from": to_hex(payment.sender), "to": to_hex(payment.receiver), "value": "0"}
    closed = RawReply(402, [b'{"error":"Featured chain requires a plan"}'])
    with serve(lambda query: success([row]) if query["chainid"] == "42161" else closed) as url:
        diagnosis = diagnose(explorer=url)
    assert faults_of(diagnosis) == {"access"}
    assert diagnosis.checkups[1].findings[-1].seen.startswith("arbitrum. Not: mainnet,")


def test_a_service_that_throttles_gets_no_more_calls_and_is_not_blamed(diagnose):
    busy = refusal("Max calls per sec rate limit reached (3/sec)")
    replies = iter([busy, busy, None] * 99)
    diagnosis = try_explorer(diagnose, "etherscan", lambda q: next(replies) or CHAIN.answer(q))
    assert (diagnosis.ok, diagnosis.having("limited", "broken")) == (False, [])


def is_old(params):
    marks = FACTS.payment, FACTS.token, FACTS.internal
    return any(word in str(params) for m in marks for word in (hex(m.block), to_hex(m.tx_hash)))


def on(methods, reply, when=lambda params: True):
    return lambda method, params, ask: method.startswith(methods) and when(params) and reply


LACKING = rpc_refusal("the method does not exist/is not available", -32601)
RECEIPTS = ("eth_getTransactionReceipt", "eth_getBlockReceipts")
NODE_FAULTS = [
    ("access", on("", rpc_refusal("invalid project id"))),
    ("blocks", on(BLOCK, result(None))),
    ("head", lambda method, _, ask: method == BLOCK and result(aged(ask()["result"]))),
    ("finality", on(BLOCK, rpc_refusal("finalized block not found"), lambda p: "finalized" in p)),
    ("receipts", on("eth_getTransactionReceipt", result(None))),
    ("block_receipts", on("eth_getBlockReceipts", LACKING)),
    ("traces", on(("trace_", "debug_"), LACKING)),
    ("traces", on(("trace_block", "debug_traceBlock"), result([]))),
    ("search", on(("ots_", "trace_filter"), LACKING)),
    ("state", on("eth_getBalance", LACKING)),
    ("state", on("eth_getCode", result("0x"))),
    ("token_balances", on("eth_call", LACKING)),
    ("old_blocks", on("", rpc_refusal("pruned history unavailable", 4444), is_old)),
    ("old_receipts", on(RECEIPTS, result(None), is_old)),
    ("old_hashes", on("eth_getTransactionReceipt", result(None), is_old)),
    ("old_logs", on("eth_getLogs", result([]), is_old)),
    ("old_traces", on(("trace_", "debug_"), rpc_refusal("missing trie node"), is_old)),
]


@pytest.mark.parametrize("dialect", NODES)
@pytest.mark.parametrize(
    ("check", "fault"), [(None, None), *NODE_FAULTS], ids=["none", *(c for c, _ in NODE_FAULTS)]
)
def test_a_nodes_one_fault_is_named(diagnose, dialect, check, fault):
    node = Gateway(lambda call: CHAIN.node(call["method"], call["params"]), NODES[dialect], fault)
    try:
        diagnosis = diagnose(rpc=node.url)
    finally:
        node.close()
    by_nature = {"search"} if dialect == "geth" else set()  # it has no index of addresses
    assert faults_of(diagnosis) - by_nature == {check} - {None} - by_nature
    assert diagnosis.checkups[1].calls == node.calls.total() <= MOST_CALLS
    if check is None:
        assert faults_of(diagnosis) == by_nature
        assert {one.check for one in diagnosis.checkups[1].findings} == dict(NODE_FAULTS).keys()


def test_a_real_node_of_another_chain_is_sound_and_does_not_serve_this_one(diagnose, tmp_path):
    with running_anvil(tmp_path) as anvil:
        anvil.send(*anvil.accounts[:2], 1)
        anvil.mine()
        assert faults_of(diagnose(rpc=anvil.url)) == set()
        assert faults_of(diagnose(rpc=anvil.url, chain="base")) == {"chain"}


@needs_shared
@pytest.mark.parametrize("dialect", ["etherscan", "blockscout"])
def test_the_landmarks_are_in_mainnets_recorded_rows(diagnose, dialect):
    rows = SHARED / "data/chain"
    others = ["--tokens", rows / "wallets-tokens.parquet", "--dialect", dialect]
    others += ["--internal", rows / "permit-internal.parquet"]
    with replay(rows / "heists.parquet", *others) as recorded:
        diagnosis = diagnose(explorer=recorded.url)
    # The recording has ended, and holds no receipt and no code.
    assert (diagnosis.ok, faults_of(diagnosis)) == (True, {"head", "receipts", "code"})


@needs_shared
@pytest.mark.parametrize("chain", NAMED_CHAINS[1:5], ids=lambda chain: chain.name)
def test_the_other_chains_landmarks_are_in_recorded_receipts(chain):
    recorded = json.loads((SHARED / "data/formats/bridges/receipts.json").read_text())
    payment, token, *_ = facts = landmarks_of(chain.id)
    tx, receipt = next(
        (one["tx"], one["receipt"])
        for one in recorded
        if one["tx"]["hash"] == to_hex(token.tx_hash)
    )
    numbers = [int(tx[name], 16) for name in ("chainId", "blockNumber", "value", "nonce")]
    assert numbers == [chain.id, payment.block, payment.value, facts.nonce]
    assert (tx["from"], tx["to"]) == (to_hex(payment.sender), to_hex(payment.receiver))
    topics = [TRANSFER_TOPIC, *(to_hex(a.rjust(32, b"\0")) for a in (token.sender, token.receiver))]
    event = to_hex(token.asset), topics, f"0x{token.value:064x}"
    assert event in [(log["address"], log["topics"], log["data"]) for log in receipt["logs"]]
