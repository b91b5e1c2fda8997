"""Stands before an explorer that lists only histories, and also finds its transactions by hash."""

from contextlib import contextmanager

import httpx

from tests.ingest.labels.services import serve


def transaction_and_receipt(row):
    """Both in one object, from the row of a plain payment as `txlist` gives it."""
    numbers = ("blockNumber", "value", "gas", "gasPrice", "gasUsed", "nonce", "transactionIndex")
    row = {"gas": row["gasUsed"], "blockHash": "0x" + "00" * 32} | row
    return (
        {name: hex(int(row[name] or 0)) for name in numbers}
        | {name: row[name] for name in ("hash", "from", "to", "input", "blockHash")}
        | {"transactionHash": row["hash"], "status": hex(row["isError"] == "0"), "logs": []}
    )


@contextmanager
def finding_by_hash(url, address):
    """Yields the URL of the same explorer, which also knows the payments of `address` by hash."""
    with httpx.Client() as client:
        history = {"module": "account", "action": "txlist", "address": address}
        history |= {"startblock": 0, "endblock": 99_999_999, "page": 1, "offset": 1_000}
        rows = {row["hash"]: row for row in client.get(url, params=history).json()["result"]}

        def answer(_, query):
            if (row := rows.get(query.get("txhash"))) is None:
                reply = client.get(url, params=query)
                return reply.status_code, reply.content
            if query["action"] == "txlistinternal":
                return 200, {"status": "0", "message": "No transactions found", "result": []}
            return 200, {"jsonrpc": "2.0", "id": 1, "result": transaction_and_receipt(row)}

        with serve(answer) as front:
            yield f"{front}/api"
