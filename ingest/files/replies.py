"""Finds the rows in a JSON value: a row itself, or a service's reply that wraps them."""

from collections.abc import Iterator
from typing import Any

from ingest.address import ADDRESS_PATTERN, parse_address, to_hex
from ingest.asset import asset_text
from ingest.errors import InputError
from ingest.files.columns import NAMES
from ingest.files.layouts import Roles, is_header
from ingest.files.spelling import column_key
from ingest.kinds import TOKEN_EVENTS
from ingest.text import clean_text

_DEPTH = 3
_WRAPPERS = ("result", "data", "transfers", "items", "rows")
# The lists of transfers that Moralis and Covalent put inside a transaction. Of each kind, the
# first that is not empty holds them all.
_WITHIN = {
    "within_token": ("erc20_transfers", "transfers", "log_events"),
    "within_internal": ("internal_transactions", "internal_transfers", "native_transfers"),
    "within_nft": ("nft_transfers",),
}
_LISTS = {"logs", *(name for names in _WITHIN.values() for name in names)}
_INHERITED = {
    name: field for field in ("hash", "block", "time", "chain") for name in NAMES[field]
} | dict.fromkeys(NAMES["status"], "tx_success")

Row = dict[str, Any]


def unwrap(value: Any, where: str, roles: Roles) -> tuple[list[Any], Row] | None:
    """A reply's entries, and what it says of them all. None if the value is a row itself."""
    shared: Row = {}
    for _ in range(_DEPTH):
        if not isinstance(value, dict) or "from" in value or "block_number" in value:
            break
        if is_header(list(value), roles):
            break
        if value.get("status") == "2":
            raise InputError(f"{where} is a reply that the explorer marked incomplete. Ask again.")
        shared |= {"chain_id": value["chain_id"]} if value.get("chain_id") else {}
        inner = [value[name] for name in _WRAPPERS if isinstance(value.get(name), list | dict)]
        if not inner and ("result" in value or value.get("error")):
            said = (value.get(name) for name in ("message", "result", "error_message", "error"))
            reason = clean_text(" ".join(str(text) for text in said if text), 100)
            raise InputError(
                f"{where} is a reply that holds no rows ({reason}). Download it again."
            )
        inner = inner or [each for each in value.values() if isinstance(each, list)]
        if len(inner) != 1:
            break
        value = inner[0]
        if isinstance(value, list):
            return value, shared
        if is_header(list(value), roles):
            return [value], shared
    return None


def rows_of(entry: Row) -> Iterator[Row]:
    """The entry and the transfers listed inside it, each with flat columns."""
    if not {list, dict} & set(map(type, entry.values())):
        yield entry
        return
    own = _flat({name: cell for name, cell in entry.items() if name not in _LISTS}, _DEPTH)
    if isinstance(batch := own.get("erc1155Metadata"), list):  # as Alchemy gives it
        for name, key in (("tokenId", "tokenId"), ("rawContract.value", "value")):
            own[name] = " ".join(str(one.get(key)) for one in batch if isinstance(one, dict))
    # Covalent's list of token transfers shows only the transactions that made one.
    if "transfers" not in entry:
        yield own
    for mark, names in _WITHIN.items():
        name = next((n for n in names if isinstance(entry.get(n), list) and entry[n]), "")
        for inner in filter(lambda inner: isinstance(inner, dict), entry.get(name, ())):
            if name == "native_transfers" and not inner.get("internal_transaction"):
                continue  # the transaction itself
            for row in _token_events(inner) if name == "log_events" else [_flat(inner, _DEPTH)]:
                yield {mark: ""} | _inherited(own, row) | row


def _inherited(outer: Row, inner: Row) -> Row:
    said = {_INHERITED.get(column_key(name)) for name in inner}
    return {
        field: cell
        for name, cell in outer.items()
        if (field := _INHERITED.get(column_key(name))) and field not in said
    }


def _token_events(log: Row) -> Iterator[Row]:
    topics, contract = log.get("raw_log_topics"), log.get("sender_address")
    if not isinstance(topics, list) or not topics or not ADDRESS_PATTERN.fullmatch(str(contract)):
        return
    raw = parse_address(str(contract)), list(map(str, topics)), str(log.get("raw_log_data") or "0x")
    for kind, event in TOKEN_EVENTS.items():
        try:
            moved = event.movements(*raw) if topics[0] in event.topics else []
        except ValueError:
            raise InputError(f"A log of {contract} is not in hex. Download it again.") from None
        for sender, receiver, asset, value in moved:
            yield {
                "from": to_hex(sender),
                "to": to_hex(receiver),
                "value": value,
                "kind": str(kind),
                "token_address": asset_text(asset),
                "symbol": log.get("sender_contract_ticker_symbol"),
                "token_name": log.get("sender_name"),
                "decimals": log.get("sender_contract_decimals"),
            }


def _flat(row: Row, depth: int) -> Row:
    flat: Row = {}
    for name, cell in row.items():
        if isinstance(cell, dict) and depth:
            flat |= {f"{name}.{key}": inner for key, inner in _flat(cell, depth - 1).items()}
        else:
            flat[name] = cell
    return flat
