"""Answers as an Etherscan-style API and a price service do, about a made-up chain."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ingest.address import to_hex
from ingest.asset import contract_of, is_nft, token_id_of
from ingest.kinds import KIND_FACTS
from ingest.tokens import WETH, Token
from ingest.transfer import ETH, Kind, Transfer
from scamgraph.demo.chain import BLOCK_SECONDS, GENESIS_TIME, MadeUpChain
from scamgraph.demo.prices import historical_prices

Query = Mapping[str, str]
Json = dict[str, Any]

WINDOW = 10_000
FINALITY_BLOCKS = 64
_KINDS = {facts.action: kind for kind, facts in KIND_FACTS.items()}


def success(result: object) -> Json:
    return {"status": "1", "message": "OK", "result": result}


def refusal(result: object, message: str = "NOTOK") -> Json:
    return {"status": "0", "message": message, "result": result}


def _proxied(result: object) -> Json:
    return {"jsonrpc": "2.0", "id": 1, "result": result}


class DemoExplorer:
    """Like a free key's, its pages are cut to `page_cap` rows with no sign of the cut."""

    def __init__(self, chain: MadeUpChain, page_cap: int = 1_000) -> None:
        self.page_cap = page_cap
        self.block_hashes: dict[int, bytes] = {}  # in place of made-up ones
        self.load(chain)

    def load(self, chain: MadeUpChain) -> None:
        self.chain = chain
        self._by_address: defaultdict[str, list[Transfer]] = defaultdict(list)
        self._by_block: defaultdict[int, list[Transfer]] = defaultdict(list)
        for transfer in sorted(chain.transfers, key=lambda transfer: transfer.block):
            self._by_block[transfer.block].append(transfer)
            for end in {transfer.sender, transfer.receiver}:
                self._by_address[to_hex(end)].append(transfer)

    def answer(self, query: Query) -> Json:
        if "coins" in query:
            return historical_prices(query["coins"])
        match action := query.get("action", ""):
            case _ if action in _KINDS and "address" in query:
                return self._list(_KINDS[action], query)
            case "balancemulti":
                accounts = query["address"].split(",")[:20]
                return success([{"account": a, "balance": str(self._balance(a))} for a in accounts])
            case "tokenbalance":
                return success(str(self._units(query["address"], query["contractaddress"])))
            case "getblocknobytime":
                block = (int(query["timestamp"]) - GENESIS_TIME) // BLOCK_SECONDS
                if not 0 <= block <= self.chain.head:
                    return refusal("Error! No closest block found")
                return success(str(block))
            case "eth_blockNumber":
                return _proxied(hex(self.chain.head))
            case "eth_getTransactionCount":
                return _proxied(hex(len(self._signed(query["address"]))))
            case "eth_getBlockByNumber":
                return _proxied(self._block(query))
        return refusal("Error! Missing Or invalid Action name")

    def _history(self, address: str) -> list[Transfer]:
        return [t for t in self._by_address.get(address, ()) if t.block <= self.chain.head]

    def _signed(self, address: str) -> list[Transfer]:
        history = self._history(address)
        return [t for t in history if t.kind == Kind.NORMAL and to_hex(t.sender) == address]

    def _list(self, kind: Kind, query: Query) -> Json:
        page, size = int(query["page"]), int(query["offset"])
        if page * size > WINDOW:
            return refusal(None, "Result window is too large")
        blocks = range(int(query["startblock"]), int(query["endblock"]) + 1)
        found = [t for t in self._history(query["address"]) if t.kind == kind and t.block in blocks]
        size = min(size, self.page_cap)
        rows = [self._row(transfer) for transfer in found[(page - 1) * size : page * size]]
        return success(rows) if rows else refusal([], "No transactions found")

    def _row(self, transfer: Transfer) -> Json:
        row: Json = {
            "blockNumber": transfer.block,
            "timeStamp": transfer.timestamp,
            "hash": to_hex(transfer.tx_hash),
            "from": to_hex(transfer.sender),
            "to": to_hex(transfer.receiver),
            "value": transfer.value,
            "contractAddress": None,
            "transactionIndex": transfer.tx_index,
            "gasUsed": transfer.gas_used,
            "gasPrice": transfer.gas_price,
            "isError": int(transfer.failed),
        }
        if transfer.kind == Kind.NORMAL:
            calldata = {True: "0xa9059cbb", False: "0x", None: None}[transfer.has_calldata]
            calldata = to_hex(transfer.memo.encode()) if transfer.memo else calldata
            row |= {"nonce": transfer.nonce, "input": calldata}
        if transfer.kind == Kind.INTERNAL:
            row |= {"type": "call", "traceId": 0, "errCode": ""}
        if is_nft(transfer.asset):
            row["tokenID"], copies = token_id_of(transfer.asset), row.pop("value")
            row |= {"tokenValue": copies} if transfer.kind == Kind.ERC1155 else {}
        if contract := contract_of(transfer.asset):
            token = self.chain.tokens.get(contract, Token(contract))
            row |= {"contractAddress": to_hex(token.address), "tokenDecimal": token.decimals}
            row |= {"tokenSymbol": token.symbol, "tokenName": token.name}
        return {name: "" if value is None else str(value) for name, value in row.items()}

    def _balance(self, address: str) -> int:
        """Modulo 2**128, since the made-up chain does not say where every account's ETH is from."""
        wei = 0
        for transfer in self._history(address):
            value = transfer.value if transfer.asset == ETH and not transfer.failed else 0
            if to_hex(transfer.receiver) == address:
                wei += value
            if to_hex(transfer.sender) == address:
                wei -= value + (transfer.gas_used or 0) * (transfer.gas_price or 0)
        return wei % 2**128

    def _units(self, address: str, token: str) -> int:
        """What it sends beyond its receipts, it is taken to have had from the start."""
        units = 0
        for transfer in self._history(address):
            gain = (to_hex(transfer.receiver) == address) - (to_hex(transfer.sender) == address)
            is_wrapping = transfer.asset == ETH and WETH in (transfer.sender, transfer.receiver)
            if to_hex(WETH if is_wrapping else transfer.asset) == token and not transfer.failed:
                units = max(units + transfer.value * (-gain if is_wrapping else gain), 0)
        return units

    def _block(self, query: Query) -> Json | None:
        head, tag = self.chain.head, query["tag"]
        number = max(head - FINALITY_BLOCKS, 0) if tag == "finalized" else int(tag, 16)
        if number > head:
            return None
        made_up = hashlib.sha256(str(number).encode()).digest()
        signed = [t for t in self._by_block.get(number, ()) if t.kind == Kind.NORMAL]
        return {
            "number": hex(number),
            "hash": to_hex(self.block_hashes.get(number, made_up)),
            "timestamp": hex(GENESIS_TIME + number * BLOCK_SECONDS),
            "transactions": [
                self._transaction(t) if query.get("boolean") == "true" else to_hex(t.tx_hash)
                for t in signed
            ],
        }

    def _transaction(self, transfer: Transfer) -> Json:
        signed = self._signed(to_hex(transfer.sender))
        return {
            "hash": to_hex(transfer.tx_hash),
            "from": to_hex(transfer.sender),
            "to": to_hex(transfer.receiver),
            "value": hex(transfer.value),
            "nonce": hex(signed.index(transfer)),
            "gas": hex(transfer.gas_used or 0),
            "input": "0x",
        }
