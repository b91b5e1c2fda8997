"""Adds to the made-up explorer what it would pass on to a node: transactions, code and calls."""

from collections.abc import Iterable, Sequence

from ingest.address import to_hex
from ingest.asset import contract_of
from ingest.token_events import SINGLE_TOPIC, TRANSFER_TOPIC
from ingest.transfer import Kind, Transfer
from scamgraph.demo.explorer import DemoExplorer, Json, Query, success


class ExplorerWithNode(DemoExplorer):
    def answer(self, query: Query) -> Json:
        action, chain = query.get("action"), self.chain
        if action == "eth_getCode":
            return {"result": "0x60" if query["address"] in map(to_hex, chain.contracts) else "0x"}
        if action == "eth_call":
            return {"result": f"0x{chain.answers.get(bytes.fromhex(query['data'][2:]), 0):064x}"}
        if "txhash" not in query:
            return super().answer(query)
        rows = [row for row in chain.transfers if to_hex(row.tx_hash) == query["txhash"]]
        if action == "txlistinternal":
            return success([self._row(row) for row in rows if row.kind == Kind.INTERNAL])
        return {"result": transaction_and_receipt(rows) if rows else None}


def word(raw: bytes) -> str:
    return to_hex(raw.rjust(32, b"\0"))


def transaction_and_receipt(rows: Sequence[Transfer], more_logs: Iterable[Json] = ()) -> Json:
    """One object serves as both."""
    root = next(row for row in rows if row.kind == Kind.NORMAL)
    place = {"blockNumber": hex(root.block), "blockHash": word(b""), "transactionIndex": "0x0"}
    place["transactionHash"] = to_hex(root.tx_hash)
    logs = [_log(row) for row in rows if row.asset]
    return place | {
        "hash": to_hex(root.tx_hash),
        "from": to_hex(root.sender),
        "to": to_hex(root.receiver),
        "value": hex(root.value),
        "gas": "0x1",
        "gasUsed": "0x1",
        "status": hex(not root.failed),
        "logs": [log | place for log in (*logs, *more_logs)],
    }


def _log(row: Transfer) -> Json:
    parties, value = [word(row.sender), word(row.receiver)], row.value.to_bytes(32)
    contract = contract_of(row.asset)
    token_id = row.asset[len(contract) :]
    topics, data = {
        Kind.TOKEN: ([TRANSFER_TOPIC, *parties], value),
        Kind.ERC721: ([TRANSFER_TOPIC, *parties, word(token_id)], b""),
        Kind.ERC1155: ([SINGLE_TOPIC, parties[0], *parties], token_id + value),
    }[row.kind]
    return {"address": to_hex(contract), "topics": topics, "data": to_hex(data)}
