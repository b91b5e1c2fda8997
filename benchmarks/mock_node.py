"""A JSON-RPC node for benchmarks, serving a made-up chain from a process of its own.

A block has 150 transactions, with every field that geth gives: a third plain payments, a third
token transfers and a third swaps. That makes about 150 ERC-20 transfers among 300 logs, and 50
internal transfers among 400 frames. Replies are rendered beforehand, so that the node costs little.
"""

import asyncio
import multiprocessing
import random
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import msgspec
from aiohttp import web
from msgspec import Raw

TRANSACTIONS_PER_BLOCK = 150
CHAIN_ID = 31337
_TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
_BLOOM = "0x" + "ff" * 256
_MAX_LOGS = 10_000  # as on Infura

# Given a block and a position, the sender, receiver and wei of a payment to put there, if any.
Payments = Callable[[int, int], tuple[str, str, int] | None]


@dataclass(frozen=True)
class Settings:
    blocks: int
    latency: float = 0.0
    trace_style: str | None = None  # "trace" or "debug"
    payments: Payments | None = None
    first: int = 1  # the blocks before it are empty


def _render(value: object) -> Raw:
    return Raw(msgspec.json.encode(value))


def block_hash(number: int) -> str:
    return "0x" + random.Random(f"block {number}").randbytes(32).hex()


@dataclass
class _Block:
    number: int
    settings: Settings
    transactions: list[dict[str, Any]] = field(default_factory=list)
    receipts: list[dict[str, Any]] = field(default_factory=list)
    logs: list[dict[str, Any]] = field(default_factory=list)
    flat: list[dict[str, Any]] = field(default_factory=list)
    nested: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._random, self.hash = random.Random(self.number), block_hash(self.number)
        for index in range(TRANSACTIONS_PER_BLOCK if self.number >= self.settings.first else 0):
            self._add_transaction(index)

    def header(self) -> dict[str, Any]:
        hashes = ("sha3Uncles", "stateRoot", "transactionsRoot", "receiptsRoot", "mixHash")
        return dict.fromkeys(hashes, self.hash) | {
            "number": hex(self.number),
            "hash": self.hash,
            "parentHash": block_hash(self.number - 1),
            "timestamp": hex(1_700_000_000 + 12 * self.number),
            "miner": self.hash[:42],
            "nonce": "0x" + "00" * 8,
            "logsBloom": _BLOOM,
            "extraData": "0x",
            "uncles": [],
            **dict.fromkeys(("difficulty", "totalDifficulty"), "0x0"),
            **dict.fromkeys(("size", "gasLimit", "gasUsed", "baseFeePerGas"), hex(15_000_000)),
        }

    def _hex(self, size: int) -> str:
        return "0x" + self._random.randbytes(size).hex()

    def _add_transaction(self, index: int) -> None:
        payment = self.settings.payments and self.settings.payments(self.number, index)
        sort = 0 if payment else index % 3
        value = 0 if sort == 1 else self._random.getrandbits(60)
        sender, to, value = payment or (self._hex(20), self._hex(20), value)
        tx_hash, price = self._hex(32), hex(self._random.getrandbits(35))
        gas = hex((21_000, 52_000, 180_000)[sort])
        place = {
            "blockHash": self.hash,
            "blockNumber": hex(self.number),
            "transactionIndex": hex(index),
        }
        common = place | {"from": sender, "to": to, "type": "0x2"}
        call = {"from": sender, "to": to, "value": hex(value), "gas": gas}
        call["input"] = self._hex((0, 68, 644)[sort])
        self.transactions.append(
            common
            | call
            | dict.fromkeys(("gasPrice", "maxFeePerGas", "maxPriorityFeePerGas"), price)
            | {"hash": tx_hash, "nonce": hex(index), "chainId": hex(CHAIN_ID), "accessList": []}
            | {"v": "0x1", "yParity": "0x1", "r": self._hex(32), "s": self._hex(32)}
        )
        place["transactionHash"] = tx_hash
        logs = [self._log(place, n < sort) for n in range((0, 1, 5)[sort])]
        self.receipts.append(
            common
            | {"transactionHash": tx_hash, "status": "0x1", "contractAddress": None, "logs": logs}
            | {"gasUsed": gas, "cumulativeGasUsed": gas, "effectiveGasPrice": price}
            | {"logsBloom": _BLOOM}
        )
        if self.settings.trace_style:
            self._add_trace(call, (0, 0, 5)[sort], tx_hash, index)

    def _log(self, place: dict[str, str], is_transfer: bool) -> dict[str, Any]:
        parties = [f"0x{self._random.getrandbits(160):064x}" for _ in range(2)]
        self.logs.append(
            place
            | {"address": self._hex(20), "logIndex": hex(len(self.logs)), "removed": False}
            | {"topics": [_TRANSFER if is_transfer else self._hex(32), *parties]}
            | {"data": f"0x{self._random.getrandbits(70):064x}" if is_transfer else self._hex(96)}
        )
        return self.logs[-1]

    def _add_trace(self, root: dict[str, str], depth: int, tx_hash: str, index: int) -> None:
        inner = {"from": root["to"], "gas": root["gas"], "input": self._hex(68)}
        calls = [
            inner | {"to": self._hex(20), "value": hex(10**15 * (n == 0))} for n in range(depth)
        ]
        frames = [call | {"type": "CALL"} for call in calls]
        self.nested.append({"txHash": tx_hash, "result": root | {"type": "CALL", "calls": frames}})
        for path, call in [([], root), *(([n], call) for n, call in enumerate(calls))]:
            self.flat.append(
                {"type": "call", "action": call | {"callType": "call"}, "traceAddress": path}
                | {"subtraces": 0 if path else depth, "result": {"gasUsed": "0x0", "output": "0x"}}
                | {"blockHash": self.hash, "blockNumber": self.number}
                | {"transactionHash": tx_hash, "transactionPosition": index}
            )


class _RefusalError(Exception):
    pass


class _Server:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._head = settings, settings.blocks
        self._results: dict[tuple[object, ...], Any] = {}
        self._reset()
        for number in range(settings.blocks + 1):
            self._keep(_Block(number, settings))

    def _keep(self, block: _Block) -> None:
        results, number = self._results, hex(block.number)
        for full in (True, False):
            listed = [tx if full else tx["hash"] for tx in block.transactions]
            body = _render(block.header() | {"transactions": listed})
            results["eth_getBlockByNumber", number, full] = body
        receipts = list(map(_render, block.receipts))
        for name in (number, block.hash):
            results["eth_getBlockReceipts", name] = receipts
        for tx, receipt in zip(block.transactions, receipts, strict=True):
            results["eth_getTransactionReceipt", tx["hash"]] = receipt
            results["eth_getTransactionByHash", tx["hash"]] = _render(tx)
        transfers = [_render(log) for log in block.logs if log["topics"][0] == _TRANSFER]
        results["eth_getLogs", number] = transfers
        if self._settings.trace_style == "trace":
            frames = results["trace_block", number] = list(map(_render, block.flat))
            for frame, body in zip(block.flat, frames, strict=True):
                results.setdefault(("trace_transaction", frame["transactionHash"]), []).append(body)
        elif self._settings.trace_style == "debug":
            results["debug_traceBlockByNumber", number] = _render(block.nested)

    def _reset(self) -> None:
        self._calls: Counter[str] = Counter()
        self._requests, self._began = 0, None

    async def control(self, request: web.Request) -> web.Response:
        """Gives the tally since the last visit, and moves the head."""
        tally = {"calls": self._calls, "requests": self._requests, "began": self._began}
        self._head = int(request.query.get("head", self._head))
        self._reset()
        return web.json_response(tally)

    async def handle(self, request: web.Request) -> web.Response:
        self._requests, self._began = self._requests + 1, self._began or time.time()
        asked = msgspec.json.decode(await request.read())
        await asyncio.sleep(self._settings.latency)
        answer = list(map(self._answer, asked)) if isinstance(asked, list) else self._answer(asked)
        return web.Response(body=msgspec.json.encode(answer), content_type="application/json")

    def _answer(self, call: dict[str, Any]) -> dict[str, Any]:
        self._calls[call["method"]] += 1
        envelope = {"jsonrpc": "2.0", "id": call["id"]}
        try:
            return envelope | {"result": self._result(call["method"], call.get("params") or [])}
        except _RefusalError as refusal:
            return envelope | {"error": {"code": -32000, "message": str(refusal)}}

    def _result(self, method: str, params: list[Any]) -> object:
        match method, params:
            case "eth_chainId", _:
                return hex(CHAIN_ID)
            case "eth_blockNumber", _:
                return hex(self._head)
            case "eth_getBlockByNumber", [tag, full]:
                tags = {"latest": hex(self._head), "finalized": hex(max(self._head - 64, 0))}
                return self._results.get((method, tags.get(tag, tag), full))
            case "eth_getLogs", [query]:
                return self._logs(query)
            case "trace_filter", [query] if self._settings.trace_style == "trace":
                return self._frames(query)
            case _, [str(key), *_] if (method, key) in self._results:
                return self._results[method, key]
        raise _RefusalError(f"the method {method} does not exist/is not available")

    def _logs(self, query: dict[str, Any]) -> list[Raw]:
        topics = query["topics"]
        logs = self._in_range("eth_getLogs", query) if _TRANSFER in topics[0] else []
        if len(topics) > 1:
            logs = _naming(logs, topics[-1], lambda log: log["topics"][len(topics) - 1])
        if len(logs) > _MAX_LOGS:
            raise _RefusalError(f"query returned more than {_MAX_LOGS} results")
        return logs

    def _frames(self, query: dict[str, Any]) -> list[Raw]:
        frames = self._in_range("trace_block", query)
        for address in query.get("fromAddress", ()):
            frames = _naming(frames, address, lambda frame: frame["action"]["from"])
        for address in query.get("toAddress", ()):
            frames = _naming(frames, address, lambda frame: frame["action"]["to"])
        return frames

    def _in_range(self, method: str, query: dict[str, Any]) -> list[Raw]:
        numbers = range(int(query["fromBlock"], 16), int(query["toBlock"], 16) + 1)
        return [item for number in numbers for item in self._results[method, hex(number)]]


def _naming(items: list[Raw], party: str, party_of: Callable[[Any], str]) -> list[Raw]:
    wanted = party.encode()
    likely = (item for item in items if wanted in bytes(item))
    return [item for item in likely if party_of(msgspec.json.decode(item)) == party]


def _serve(settings: Settings, listener: socket.socket) -> None:
    server, app = _Server(settings), web.Application()
    app.add_routes([web.post("/", server.handle), web.get("/", server.control)])
    web.run_app(app, sock=listener, print=None, access_log=None, handler_cancellation=True)


@dataclass(frozen=True)
class MockNode:
    url: str

    def tally(self, **head: int) -> dict[str, Any]:
        """`calls` by method, HTTP `requests`, and when they `began`, since the last tally."""
        return httpx.get(self.url, params=head, timeout=600, trust_env=False).json()


@contextmanager
def mock_node(settings: Settings) -> Iterator[MockNode]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(settings, listener)
        )
        process.start()
        node = MockNode(f"http://127.0.0.1:{listener.getsockname()[1]}/")
    try:
        node.tally()  # waits until the chain is made
        yield node
    finally:
        process.kill()
        process.join()
