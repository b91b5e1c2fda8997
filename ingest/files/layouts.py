"""Tells a file's format by its columns, and finds each field in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import NamedTuple

from ingest.files.text import column_key
from ingest.transfer import Kind


class Head(NamedTuple):
    """What the rows below it share."""

    columns: tuple[str, ...]
    piece: int = 0  # counts the exports or replies that were joined into the file
    separator: str = ""
    counting: str = "line"  # what a row's number counts


class Fields(NamedTuple):
    """One row's cells by meaning. As a table of column names, the first one present is used."""

    block: str = "blocknumber blockno block blockheight number"
    time: str = "unixtimestamp timestamp blocktimestamp datetimeutc datetime blocktime date time"
    time_of_day: str = "time"
    hash: str = "txhash transactionhash hash txnhash txid tx transaction"
    position: str = "transactionindex transactionposition txindex"
    sender: str = "from fromaddress actionfrom source sender src sourceaddress"
    receiver: str = (
        "to txto toaddress actionto target receiver recipient dst destination targetaddress"
    )
    created: str = "contractaddress receiptcontractaddress resultaddress"
    value: str = (
        "valuestring actionvaluestring actionvalue valuebinary actionvaluebinary tokenvalue "
        "valueineth valuewei amountwei wei value valueeth amounteth amount quantity weight"
    )
    value_out: str = "valueouteth"
    asset: str = "tokenaddress erc20 asset token tokencontract currency"
    symbol: str = "tokensymbol symbol"
    token_name: str = "tokenname"
    decimals: str = "tokendecimal tokendecimals decimals"
    kind: str = "kind"
    is_error: str = "iserror failed"
    status: str = "receiptstatus success status txreceiptstatus"
    error: str = "error errcode"
    gas_used: str = "receiptgasused gasused"
    gas_price: str = "receipteffectivegasprice effectivegasprice gasprice"
    frame: str = "tracetype actiontype type"
    call_type: str = "calltype actioncalltype"
    frame_path: str = "traceaddress"
    frame_index: str = "index"
    frame_id: str = "traceid"
    nonce: str = "nonce"
    method: str = "methodid"
    chain: str = "chainid"


class Format(Enum):
    API = "Etherscan API rows"
    WEB = "Etherscan web export"
    CHAIN = "ethereum-etl or cryo rows"
    TRACES = "ethereum-etl or cryo traces"
    BLOCKS = "blocks"
    RECEIPTS = "receipts"
    OTHER = "other ethereum-etl items"
    EXPORT = "scamgraph edges"
    EDGES = "edge list"


_NAMES = {field: names.split() for field, names in Fields._field_defaults.items()}
_TELLING = """
    tokenid tokenids transferindex parenttxfrom logindex cumulativegasused
    parenthash miner author traced itemid
"""
KNOWN_COLUMNS = {name for names in _NAMES.values() for name in names} | set(_TELLING.split())
_UNITS = {"valuewei": 0, "amountwei": 0, "wei": 0, "valueeth": 18, "amounteth": 18}


@dataclass(frozen=True)
class Layout:
    format: Format
    kinds: tuple[Kind, ...]  # that such a file holds; empty if its rows must tell
    decimals: int | None  # of its ETH amounts; None if it does not say
    present: frozenset[str]  # names of `Fields`
    separator: str
    pick: "itemgetter[tuple[int, ...]]"

    @cached_property
    def is_api(self) -> bool:
        return self.format is Format.API

    @cached_property
    def is_joined(self) -> bool:
        """Whether API rows have the columns of transactions and of internal transfers too."""
        of_both = "nonce" in self.present and not self.present.isdisjoint({"frame", "frame_id"})
        return self.is_api and of_both and Kind.TOKEN not in self.kinds

    @cached_property
    def states_kinds(self) -> bool:
        return self.is_api and "kind" in self.present

    def fields(self, cells: list[str]) -> Fields:
        return Fields._make(self.pick([*map(str.strip, cells), ""]))


def is_header(cells: Sequence[str]) -> bool:
    keys = set(map(column_key, cells))
    return _has(keys, "sender", "receiver") or _companion(keys) is not None


@lru_cache(maxsize=256)
def layout_of(head: Head) -> Layout:
    """Raises ValueError for columns that cannot be imported."""
    keys = [column_key(column) for column in head.columns]
    format_, kinds = _detect(set(keys))
    used = {field: next((n for n in names if n in keys), "") for field, names in _NAMES.items()}
    if used["time"] != "date":
        used["time_of_day"] = ""
    if format_ is Format.WEB and kinds == (Kind.TOKEN,) and used["value"] == "":
        raise ValueError("it has no column of amounts")
    if format_ is Format.EDGES and used["value"] == "value" and "amount" in keys:
        raise ValueError("both 'value' and 'amount' could be the amount; remove one")
    for name in used.values():
        if name and keys.count(name) > 1:
            raise ValueError(
                f"two columns are called {head.columns[keys.index(name)]!r}; remove one"
            )
    decimals = {Format.WEB: 18, Format.EDGES: _UNITS.get(used["value"])}.get(format_, 0)
    if format_ is not Format.EDGES and used["value"] in _UNITS:
        decimals = _UNITS[used["value"]]
    pick = itemgetter(*(keys.index(name) if name else len(keys) for name in used.values()))
    present = frozenset(field for field, name in used.items() if name)
    return Layout(format_, kinds, decimals, present, head.separator, pick)


def _detect(keys: set[str]) -> tuple[Format, tuple[Kind, ...]]:
    if companion := _companion(keys):
        return companion, ()
    if keys & {"tokenid", "tokenids"}:
        raise ValueError("it holds NFT transfers, which scamgraph does not read")
    if "transferindex" in keys:
        raise ValueError(
            "cryo's native transfers include calls that moved nothing; import its traces"
        )
    if not _has(keys, "sender") and "traceaddress" not in keys:
        raise ValueError("it has no column 'from', and is in no format that scamgraph knows")
    if "traceaddress" in keys and keys & {"tracetype", "actiontype"}:
        return Format.TRACES, (Kind.NORMAL, Kind.INTERNAL)
    if keys >= {"blockno", "unixtimestamp"}:
        if keys >= {"valueineth", "valueouteth"}:
            return Format.WEB, (Kind.INTERNAL if keys & {"parenttxfrom", "txto"} else Kind.NORMAL,)
        if any(key.startswith("valuein") for key in keys):
            raise ValueError("it needs the columns Value_IN(ETH) and Value_OUT(ETH)")
        if keys >= {"contractaddress", "tokensymbol"}:
            return Format.WEB, (Kind.TOKEN,)
    if keys >= {"blocknumber", "timestamp", "from", "value"}:
        if "tokendecimal" in keys:
            return Format.API, (Kind.TOKEN,)
        is_frame = "type" in keys and not keys & {"nonce", "gasprice"}
        if is_frame or keys & {"traceid", "calltype", "errcode"}:
            return Format.API, (Kind.INTERNAL,)
        if keys & {"iserror", "txreceiptstatus"}:
            return Format.API, (Kind.NORMAL,)
    if keys >= {"blocknumber", "fromaddress"} and _has(keys, "value"):
        if "logindex" in keys and keys & {"tokenaddress", "erc20"}:
            return Format.CHAIN, (Kind.TOKEN,)
        if keys >= {"nonce", "transactionindex"}:
            return Format.CHAIN, (Kind.NORMAL,)
    if keys >= {"source", "target", "value", "asset", "traced", "kind"}:
        return Format.EXPORT, ()
    return Format.EDGES, ()


def _companion(keys: set[str]) -> Format | None:
    """Files without transfers, which tell the time or the outcome of those in other files."""
    if _has(keys, "sender"):
        return None
    if keys >= {"cumulativegasused", "transactionindex", "blocknumber"}:
        return Format.RECEIPTS
    if "timestamp" in keys and keys & {"parenthash", "miner", "author"}:
        return Format.BLOCKS
    return Format.OTHER if "itemid" in keys and not _has(keys, "value") else None


def _has(keys: set[str], *fields: str) -> bool:
    return all(not keys.isdisjoint(_NAMES[field]) for field in fields)
