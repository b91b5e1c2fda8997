import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.errors import ProviderError, TransientError
from ingest.http.nesting import nesting_of
from ingest.http.transport import decode_json
from ingest.providers.node.traces import Frame, nested_trace

TEXT = st.text('[]{}"\\n é', max_size=6)
VALUES = st.recursive(
    TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)
)


def depth(value):
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def trace(frames):
    opening = '{"type":"CALL","from":"0x%s","to":"0x%s","value":"%s","input":"]\\"}","calls":['
    return "".join(opening % ("a" * 40, "b" * 40, hex(n)) for n in range(frames)) + "]}" * frames


@given(VALUES)
def test_brackets_within_strings_do_not_count(value):
    assert nesting_of(json.dumps(value).encode()) == depth(value)


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_deepest_trace_is_read_under_the_default_recursion_limit(monkeypatch, wrapped):
    usual, set_limit = sys.getrecursionlimit(), sys.setrecursionlimit
    monkeypatch.delattr(sys, "setrecursionlimit")
    set_limit(1_000)
    try:
        if wrapped:
            (root,) = decode_json(f"[{trace(1_025)}]".encode(), list[Frame])
        else:
            root = decode_json(trace(1_025).encode(), Frame)
        assert [move.value for move in nested_trace(root).moves] == list(range(1, 1_025))
    finally:
        set_limit(usual)


def test_a_deep_reply_that_is_cut_off_is_malformed_and_a_deeper_one_is_refused():
    with pytest.raises(TransientError, match="malformed"):
        decode_json(trace(1_000)[:-1_900].encode(), Frame)
    with pytest.raises(ProviderError, match="limit of 2,500 levels"):
        decode_json(b'{"a":' * 2_501, object)
