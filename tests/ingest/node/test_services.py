"""What geth, erigon, Infura, other tracers and early tokens really do."""

from collections import Counter

import pytest

from ingest.asset import token_id_of
from ingest.errors import ProviderError, QuotaSpentError
from ingest.providers.node import search
from ingest.providers.node.replies import TRANSFER_TOPIC, Log, token_transfers
from ingest.providers.node.traces import Action, FlatFrame, Frame, nested_trace
from ingest.transfer import Kind
from tests.ingest.node.anvil import calldata
from tests.ingest.node.driver import scan, stored, with_node
from tests.ingest.node.gateway import ROUTES, refusal
from tests.ingest.node.story import raw
from tests.support.checking import read_and_check, with_source

A, B, TOKEN, ZERO = ("0x" + digits * 20 for digits in ("aa", "bb", "cc", "00"))


def test_a_node_that_no_longer_finds_a_transaction_by_hash_gives_its_blocks_receipts(
    store, story, gateway
):
    unindexed = gateway(on_call=lambda m, *_: m == "eth_getTransactionReceipt" and {"result": None})
    assert scan(store, unindexed.url).problems == []
    assert stored(store) == Counter(story.transfers)


def test_an_old_receipt_is_found_by_its_block(store, story, gateway):
    unindexed = gateway(on_call=lambda m, *_: m == "eth_getTransactionReceipt" and {"result": None})
    row = next(row for row in story.transfers if row.kind == Kind.TOKEN)
    found = with_source(store, lambda s: s.receipt(row.tx_hash, row.block), nodes=[unindexed.url])
    assert raw(found.transaction_hash) == row.tx_hash
    assert row.asset in {raw(log.address) for log in found.logs}


def test_polygons_state_syncs_are_asked_to_be_traced(store, story, gateway):
    def bor(method, params, ask):
        if method == "eth_chainId":
            return {"result": hex(137)}
        if method == "debug_traceBlockByNumber" and not params[1].get("borTraceEnabled"):
            return {"result": ask()["result"][:-1]}
        return None

    assert scan(store, gateway(hide=ROUTES["callTracer"], on_call=bor).url).problems == []
    assert stored(store) == Counter(story.transfers)


def test_erigons_range_limit_is_named_with_its_cure(gateway, caplog, monkeypatch):
    monkeypatch.setattr(search, "MAX_QUERIES_PER_HISTORY", 1)
    limit = refusal("query block range exceeds server limit, narrow your filter: 1000", -32602)
    url = gateway(on_call=lambda method, *_: method == "eth_getLogs" and limit).url
    assert Kind.TOKEN not in with_node(url, lambda node: node.searchable_kinds())
    assert "--rpc.blockrange.limit=0" in caplog.text


def test_infuras_payment_required_is_a_spent_quota(gateway):
    details = "You have reached your daily credit limit."
    error = {"code": 402, "event": -33000, "message": "Payment Required", "details": details}
    url = gateway(on_request=lambda *_: (402, {"jsonrpc": "2.0", "id": 1, "error": error})).url
    with pytest.raises(QuotaSpentError):
        with_node(url, lambda node: node.chain_id())


@pytest.mark.parametrize("fields", [{}, {"to": B}, {"value": "0x5"}])
def test_a_self_destruct_that_hides_its_payout_is_never_taken_for_none(fields):
    with pytest.raises(ProviderError, match="self-destruct"):
        nested_trace(Frame("CALL", calls=[Frame("SELFDESTRUCT", A, **fields)]))
    action = Action(address=A, refund_address=fields.get("to"), balance=fields.get("value"))
    with pytest.raises(ProviderError, match="self-destruct"):
        _ = FlatFrame("suicide", action, (0,), 0, 1, "0x").move


def test_revms_empty_self_destruct_moves_nothing():
    assert nested_trace(Frame("CALL", calls=[Frame("SELFDESTRUCT", ZERO)])).moves == []


def test_a_transfer_with_no_indexed_argument_is_an_amount_or_a_kitty():
    data = "0x" + calldata("", A, B, 7)[10:]
    logs = [
        Log(contract, [TRANSFER_TOPIC], data, "0x1", "0x", "0x" + "11" * 32, "0x0")
        for contract in (TOKEN, "0x06012c8cf97bead5deae237070f9587f8e7a266d")
    ]
    row, kitty = token_transfers(logs, 0)
    assert (str(kitty.kind), token_id_of(kitty.asset), kitty.value) == ("erc721", 7, 1)
    assert (row.asset, row.sender, row.receiver, row.value) == (raw(TOKEN), raw(A), raw(B), 7)


def test_allocations_a_self_destruct_and_an_authorisation_raise_no_doubt(store, story):
    checked = read_and_check(store, story.addresses, nodes=[story.anvil.url])
    assert (checked.doubted, checked.unfinished, checked.changed) == ({}, {}, set())
    states = [checked.verdicts[raw(a)].state for a in (story.heir, story.delegated, story.thief)]
    assert states == ["checked", "checked", "partly_checked"]
