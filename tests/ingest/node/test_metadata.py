import subprocess
import sys

import pytest

from ingest.errors import TransientError
from ingest.tokens import Token
from tests.ingest.node.driver import with_node
from tests.ingest.node.gateway import refusal
from tests.ingest.node.story import raw


def returning(type_, value, *names):
    return "".join(f"@external\ndef {name}() -> {type_}:\n    return {value}\n" for name in names)


def word(text):
    return "0x" + text.ljust(32, b"\0").hex()


CONTRACTS = [
    (
        returning("String[9]", '"USDX"', "symbol")
        + returning("String[9]", '"Dollar"', "name")
        + returning("uint8", 6, "decimals"),
        ("USDX", "Dollar", 6),
    ),
    (
        returning("bytes32", word(b"MKR"), "symbol", "name") + returning("uint256", 0, "decimals"),
        ("MKR", "MKR", 0),
    ),
    (returning("Bytes[9]", 'x"41001bff4200"', "symbol"), ("A \ufffdB", None, None)),
    (returning("String[3000]", f'"{"x" * 3000}"', "name"), (None, "x" * 200, None)),
    (returning("uint256", 2**255, "decimals"), (None, None, None)),
    (returning("uint256[2]", [2**255, 2**255], "symbol"), (None, None, None)),
    (returning("uint256[2]", [32, 2**255], "symbol"), (None, None, None)),
    ('@external\ndef symbol():\n    raise "rate limit exceeded"', (None, None, None)),
    (returning("uint256", 1, "__default__"), (None, None, None)),
]


def test_case_28_metadata_is_decoded_or_left_empty(anvil):
    owner = anvil.accounts[0]
    expected = [Token(raw(anvil.deploy(owner, source)), *said) for source, said in CONTRACTS]
    expected.append(Token(raw(owner)))

    async def job(node):
        return [await node.token(token.address) for token in expected]

    assert with_node(anvil.url, job) == expected


def test_a_failing_node_is_not_a_token_without_metadata(story, gateway):
    url = gateway(on_call=lambda *_: refusal("internal error", -32603)).url
    with pytest.raises(TransientError):
        with_node(url, lambda node: node.token(raw(story.token)))


def test_reading_blocks_does_not_load_web3():
    check = "import sys, ingest.fetch.scan; sys.exit('web3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
