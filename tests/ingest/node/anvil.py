"""A real node on loopback."""

import re
import subprocess
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx
import pytest

TOOLS = Path(__file__).resolve().parents[3] / ".tools"


class Anvil:
    def __init__(self, url, client):
        self.url, self._client = url, client
        self.accounts = self.call("eth_accounts")

    def answer(self, request):
        return self._client.post(self.url, json=request).json()

    def call(self, method, *params):
        answer = self.answer({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        assert "error" not in answer, answer
        return answer["result"]

    def send(self, sender, to, value=0, data="0x", **more):
        """Leaves the transaction for the next `mine`."""
        fields = {
            "from": sender,
            "to": to,
            "value": hex(value),
            "data": data,
            "gas": hex(2 * 10**6),
        }
        return self.call("eth_sendTransaction", fields | more)

    def mine(self, blocks=1):
        self.call("anvil_mine", hex(blocks), hex(12))
        return self.head

    def deploy(self, sender, source):
        tx_hash = self.send(sender, None, data=compiled(source))
        self.mine()
        return self.call("eth_getTransactionReceipt", tx_hash)["contractAddress"]

    @property
    def head(self):
        return int(self.call("eth_blockNumber"), 16)


@contextmanager
def running_anvil(folder, *options):
    binary = next(TOOLS.glob("node_modules/@foundry-rs/anvil-*/bin/anvil*"), None)
    if binary is None:
        pytest.fail("anvil is not in .tools/; `make test` installs it.")
    log = folder / "anvil.log"
    command = [binary, "--host=127.0.0.1", "--port=0", "--no-mining", "--order=fifo", *options]
    with log.open("w") as output, subprocess.Popen(command, stdout=output) as process:
        try:
            while not (listening := re.search(r"Listening on (\S+)\n", log.read_text())):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.02)
            with httpx.Client(trust_env=False, timeout=60) as client:
                yield Anvil(f"http://{listening[1]}", client)
        finally:
            process.kill()


@cache
def compiled(source):
    import vyper

    with warnings.catch_warnings(action="ignore"):  # selfdestruct is deprecated
        return vyper.compile_code(source, output_formats=["bytecode"])["bytecode"]


def calldata(signature, *arguments):
    """For arguments that are addresses or numbers."""
    from eth_utils import keccak

    words = [int(a, 16) if isinstance(a, str) else a for a in arguments]
    return "0x" + keccak(text=signature)[:4].hex() + "".join(f"{word:064x}" for word in words)
