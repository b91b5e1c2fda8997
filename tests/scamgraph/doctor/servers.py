"""A made-up chain that holds mainnet's landmarks, behind each dialect of explorer and node."""

import json
import time

from ingest.address import to_hex
from ingest.providers.node.replies import TRANSFER_TOPIC
from ingest.transfer import Kind, Transfer
from scamgraph.demo.chain import MadeUpChain
from scamgraph.demo.explorer import DemoExplorer, refusal, success
from scamgraph.jobs.doctor.landmarks import landmarks_of
from tests.ingest.node.gateway import refusal as rpc_refusal
from tests.support.world import pay

FACTS = landmarks_of(1)
HEAD = 24_000_000
ETHER = 10**18


def _row(mark, kind, **more):
    ends = mark.sender, mark.receiver, mark.asset, mark.value
    return Transfer(mark.block, FACTS.timestamp, mark.tx_hash, kind, *ends, **more)


def _transfers():
    payment, gas = FACTS.payment, {"gas_used": 21_000, "gas_price": 10**9}
    used, price = FACTS.gas
    return [
        *(pay(payment.block - n, "funder", payment.sender, 99 * ETHER) for n in (1, 2, 3)),
        _row(payment, Kind.NORMAL, failed=True, nonce=0, gas_used=used, gas_price=price),
        *(pay(payment.block + n, payment.sender, "shop", ETHER, nonce=n, **gas) for n in (1, 2, 3)),
        _row(FACTS.token, Kind.TOKEN),
        _row(FACTS.internal, Kind.INTERNAL),
        *(pay(HEAD - 100 + n, "regular", "shop", ETHER, nonce=n, **gas) for n in range(101)),
    ]


def result(value):
    return {"jsonrpc": "2.0", "id": 1, "result": value}


class Mainnet(DemoExplorer):
    """`node` answers JSON-RPC; `answer` answers as Etherscan does."""

    def __init__(self):
        super().__init__(MadeUpChain(_transfers(), head=HEAD))
        self._by_hash = {to_hex(row.tx_hash): row for row in self.chain.transfers}

    def answer(self, query):
        action = query["action"]
        if query["module"] == "proxy":
            names = ("txhash", "address", "tag", "boolean")
            return self.node(action, [query[name] for name in names if name in query])
        if action == "getblocknobytime":
            return success(str(FACTS.payment.block))
        if action == "tokenbalance":
            return success(str(FACTS.token.value))
        if "txhash" in query:
            row = self._by_hash[query["txhash"]]
            return success([self._row(row)] if query["page"] == "1" else [])
        return super().answer(query)

    def node(self, method, params):
        first = params[0] if params else None
        match method:
            case "eth_chainId":
                return result("0x1")
            case "web3_clientVersion":
                return result("made-up")
            case "eth_blockNumber":
                return result(hex(HEAD))
            case "eth_getBlockByNumber":
                return result(self._whole_block(first, str(params[1]).lower()))
            case "eth_getTransactionCount":
                return result(hex(len(self._signed(first))))
            case "eth_getBalance":
                return result(hex(self._balance(first)))
            case "eth_getCode":
                return result("0x60")
            case "eth_call":
                return result(f"0x{FACTS.token.value:064x}")
            case "eth_getTransactionByHash":
                return result({"hash": first, "from": first[:42], "value": "0x0", "gas": "0x1"})
            case "eth_getTransactionReceipt":
                return result(self._receipt(self._by_hash[first]))
            case "eth_getBlockReceipts":
                return result([self._receipt(row) for row in self._by_block[int(first, 16)]])
            case "eth_getLogs":
                rows = self._by_block[int(first["fromBlock"], 16)]
                return result([log for row in rows for log in self._receipt(row)["logs"]])
            case "debug_traceBlockByNumber":
                return result([{"result": self._nested(r)} for r in self._by_block[int(first, 16)]])
            case "debug_traceTransaction":
                return result(self._nested(self._by_hash[first]))
            case "trace_block":
                return result([f for r in self._by_block[int(first, 16)] for f in self._flat(r)])
            case "trace_transaction":
                return result(self._flat(self._by_hash[first]))
            case "trace_filter":
                return result([])
            case "ots_searchTransactionsAfter":
                return result({"txs": [], "receipts": [], "firstPage": True})
        return rpc_refusal(f"the method {method} does not exist/is not available", -32601)

    def _whole_block(self, tag, full):
        block = self._block({"tag": hex(HEAD) if tag == "latest" else tag, "boolean": full})
        is_new = int(block["number"], 16) > HEAD - 100
        moment = int(time.time()) if is_new else FACTS.timestamp
        return block | {"timestamp": hex(moment), "parentHash": block["hash"], "logsBloom": "0x0"}

    def _place(self, row):
        block_hash = self._block({"tag": hex(row.block)})["hash"]
        place = {"blockNumber": hex(row.block), "blockHash": block_hash, "transactionIndex": "0x0"}
        return place | {"transactionHash": to_hex(row.tx_hash)}

    def _receipt(self, row):
        topics = [TRANSFER_TOPIC, *(to_hex(a.rjust(32, b"\0")) for a in (row.sender, row.receiver))]
        log = {"address": to_hex(row.asset), "topics": topics, "data": f"0x{row.value:064x}"}
        logs = [log | self._place(row)] if row.asset else []
        return self._place(row) | {"gasUsed": "0x1", "status": "0x1", "logs": logs}

    def _nested(self, row):
        call = {"from": to_hex(row.sender), "to": to_hex(row.receiver), "value": hex(row.value)}
        return {"type": "CALL", "calls": [{"type": "CALL", **call}]}

    def _flat(self, row):
        frame = self._place(row) | {"type": "call", "blockNumber": row.block}
        action = self._nested(row)["calls"][0] | {"callType": "call"}
        return [
            frame | {"action": {}, "traceAddress": [], "subtraces": 1},
            frame | {"action": action, "traceAddress": [0], "subtraces": 0},
        ]


def as_etherscan(answer, query):
    if query["chainid"] != "1":
        return refusal("Free API access is not supported for this chain.")
    return answer(query)


def as_routescan(answer, query):
    reply = answer(query)
    return success([]) if reply.get("message") == "No transactions found" else reply


def as_blockscout(answer, query):
    """It has no proxy module, ignores the chain, and has names of its own."""
    if "body" in query:
        call = json.loads(query["body"])
        names = {"eth_getBlockByNumber": ("tag", "boolean")}.get(call["method"])
        names = names or (("address", "tag") if call["params"][1:] else ("txhash",))
        arguments = dict(zip(names, (str(p).lower() for p in call["params"]), strict=True))
        return answer({"module": "proxy", "action": call["method"], **arguments})
    if query["module"] == "proxy":
        return refusal(None, "Unknown module")
    if query["action"] == "eth_block_number":
        return answer({"module": "proxy", "action": "eth_blockNumber"})
    reply = answer(query)
    if reply.get("status") == "1" and query["action"] == "getblocknobytime":
        return success({"blockNumber": reply["result"]})
    if reply.get("status") == "1" and query["action"] == "txlistinternal":
        for row in reply["result"]:
            row |= {"transactionHash": row.pop("hash"), "callType": "call", "index": "1"}
    return reply


# Each with the path of its URL.
EXPLORERS = {
    "etherscan": (as_etherscan, "/v2/api"),
    "routescan": (as_routescan, "/v2/network/mainnet/evm/1/etherscan/api"),
    "blockscout": (as_blockscout, "/api"),
}
# Each with the methods that it lacks.
NODES = {"geth": ("trace_", "ots_"), "erigon": (), "reth": ("ots_",)}
