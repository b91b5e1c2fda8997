"""Lets a made-up world's explorer find its transactions by hash."""

from ingest.address import to_hex
from ingest.token_events import SINGLE_TOPIC, TRANSFER_TOPIC
from ingest.transfer import Kind
from scamgraph.demo.explorer import success
from tests.support.world import hexed


def word(raw):
    return to_hex(raw.rjust(32, b"\0"))


def know_by_hash(world, contracts=(), logs=()):
    """Every block's builder is "builder". `logs` are added to each receipt."""

    def answer(query):
        action = query.get("action")
        if action == "eth_getCode":
            return {"result": "0x60" if query["address"] in map(hexed, contracts) else "0x"}
        if action == "eth_getBlockByNumber":
            block = world.explorer.answer(query)["result"]
            return {"result": block and block | {"miner": hexed("builder")}}
        if "txhash" not in query:
            return None
        rows = [r for r in world.explorer.chain.transfers if to_hex(r.tx_hash) == query["txhash"]]
        if action == "txlistinternal":
            return success([world.explorer._row(r) for r in rows if r.kind == Kind.INTERNAL])
        return {"result": _transaction_and_receipt(rows, logs) if rows else None}

    world.meddle = answer


def _transaction_and_receipt(rows, more_logs):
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


def _log(row):
    parties, value = [word(row.sender), word(row.receiver)], row.value.to_bytes(32)
    topics, data = {
        Kind.TOKEN: ([TRANSFER_TOPIC, *parties], value),
        Kind.ERC721: ([TRANSFER_TOPIC, *parties, word(row.asset[20:])], b""),
        Kind.ERC1155: ([SINGLE_TOPIC, parties[0], *parties], row.asset[20:] + value),
    }[row.kind]
    return {"address": to_hex(row.asset[:20]), "topics": topics, "data": to_hex(data)}
