"""Replies that are endless, deep or wrong are refused, and no key gets out."""

import importlib
import itertools
import json
import logging
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.errors import ProviderDownError, ProviderError, TooLargeError
from ingest.http.transport import MAX_REPLY_BYTES
from ingest.providers.node.traces import Action, FlatFrame, Frame, flat_traces, nested_trace
from ingest.transfer import Kind
from tests.ingest.node.driver import gaps, histories, scan, with_node
from tests.ingest.node.gateway import ROUTES, refusal
from tests.ingest.node.story import raw

KEY = "k3y0fTheUs3r0123456789"
A, B = "0x" + "aa" * 20, "0x" + "bb" * 20


def read_block_1(node):
    return node.blocks.read(1, 1, [Kind.INTERNAL])


def tracing_to_depth(gateway, frames):
    frame = f'{{"type":"CALL","from":"{A}","to":"{B}","value":"0x1","calls":['
    body = f'{{"id":0,"result":[{{"result":{frame * frames}{"]}" * frames}}}]}}'.encode()

    def deep(request, _):
        is_trace = request["method"] == "debug_traceBlockByNumber" and "0x1" in request["params"]
        return (200, body) if is_trace else None

    return gateway(hide=ROUTES["callTracer"], on_request=deep).url


def test_the_deepest_real_trace_decodes(gateway):
    reading = with_node(tracing_to_depth(gateway, 1025), read_block_1)
    assert len(reading.of_kind(Kind.INTERNAL)) == 1024


@pytest.mark.parametrize("frames", [1300, 49_000] if sys.version_info < (3, 12) else [49_000])
def test_a_deeper_one_is_refused_even_once_web3_is_loaded(gateway, frames):
    importlib.import_module("web3")
    reading = with_node(tracing_to_depth(gateway, frames), read_block_1)
    assert "nested" in str(reading.problems[Kind.INTERNAL])


def test_an_endless_reply_is_refused_in_bounded_memory(gateway):
    def endless(*_):
        return 200, itertools.chain([b'{"id":0,"result":"'], itertools.repeat(b"0" * 2**16))

    url = gateway(on_request=endless).url
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="limit of 64 MB"):
            with_node(url, lambda node: node.header("latest"))
        assert tracemalloc.get_traced_memory()[1] < MAX_REPLY_BYTES * 1.5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("body", [b"<html>Welcome</html>", b'{"status":"0"}', b"[]", b"7", b""])
def test_what_is_not_a_node_is_named_as_a_wrong_url(gateway, body):
    url = gateway(on_request=lambda *_: (200, body)).url
    with pytest.raises(ProviderDownError, match="Check the URL"):
        with_node(url, lambda node: node.chain_id())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("value", "0x1" + "0" * 80),
        ("value", "-0x1"),
        ("from", "0x12"),
        ("from", None),
        ("gasUsed", "0x1" + "0" * 20),
        ("transactionIndex", "many"),
        ("timestamp", "0x1" + "0" * 20),
        ("parentHash", 7),
        ("blockNumber", "0x9"),
    ],
)
def test_a_malformed_field_is_a_problem_and_no_row(store, story, gateway, field, value):
    def spoil(_, params, ask):
        if "latest" in params:
            return None
        pairs = json.dumps(ask())
        return json.loads(pairs, object_hook=lambda d: d | {field: value} if field in d else d)

    url = gateway(on_call=spoil).url
    assert scan(store, url, 5, 5, [Kind.NORMAL]).problems
    assert (Kind.NORMAL, 0, story.head) in gaps(store, story.head)
    with pytest.raises(ProviderError):
        histories(url, [raw(story.thief)], [Kind.NORMAL])


@pytest.mark.parametrize("path", [f"/v3/{KEY}", f"/?apikey={KEY}"])
@pytest.mark.parametrize(
    "message", ["invalid project id {}", "missing trie node for {}", "\x1b[2J{} is odd", "{} range"]
)
def test_no_key_reaches_an_error_a_log_or_a_table(store, story, gateway, caplog, path, message):
    def echo(method, *_):
        return refusal(message.format(KEY)) if method == "eth_getTransactionReceipt" else None

    url = gateway(hide=["eth_getBlockReceipts"], on_call=echo).url + path
    with caplog.at_level(logging.INFO):
        problems = scan(store, url, first=20, last=40).problems + scan(store, url).problems
    with store.transaction() as db:
        origins = db.exec_driver_sql("SELECT origin FROM coverage").scalars().all()
    assert problems
    assert origins
    said = " ".join([*map(str, problems), *origins, caplog.text])
    assert KEY not in said
    assert "\x1b" not in said


calls = st.recursive(
    st.just(()),
    lambda children: st.lists(
        st.tuples(
            st.sampled_from(["call", "delegatecall", "callcode"]),
            st.integers(0, 2),
            st.booleans(),
            children,
        ),
        max_size=3,
    ),
)


@given(calls, st.randoms())
def test_both_styles_of_trace_give_what_running_the_calls_would(tree, shuffle):
    flat, paid = [], []

    def run(kind, value, fails, children, path=()):
        before = len(paid)
        if path and kind == "call" and value:
            paid.append(value)
        error = "Reverted" if fails else None
        action = Action(kind, A, B, hex(value))
        flat.append(FlatFrame("call", action, path, len(children), 1, "", "0x1", error=error))
        below = [run(*child, (*path, n)) for n, child in enumerate(children)]
        if fails:
            del paid[before:]
        return Frame(kind.upper(), A, B, hex(value), error, below)

    root = run("call", 1, False, tree)
    shuffle.shuffle(flat)
    assert [move.value for move in nested_trace(root).moves] == paid
    assert flat_traces(flat) == {"0x1": nested_trace(root)}
    assert flat_traces(flat[1:]) == {}
