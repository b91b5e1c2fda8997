"""Lets a made-up world's explorer find its transactions by hash."""

from ingest.address import to_hex
from ingest.transfer import Kind
from scamgraph.demo.explorer import success
from scamgraph.demo.node_calls import transaction_and_receipt
from tests.support.world import hexed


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
        return {"result": transaction_and_receipt(rows, logs) if rows else None}

    world.meddle = answer
