"""What `losses` gives."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from graphgen.query.outcomes.rows import add_up
from graphgen.rules.losses.wallet import LossKind, Suspicion
from graphgen.rules.market import Market
from graphgen.store.assets import Asset
from graphgen.store.summary_records import Amount
from ingest.address import to_hex
from ingest.chains import Chain


class Loss(Struct, frozen=True):
    tx_hash: str
    kind: LossKind
    certainty: Literal["likely", "could_be"]
    thief: str
    usd: float | None  # of its day
    amounts: list[Amount]
    block: int
    time: datetime
    grounds: str
    seeds: list[str]  # HASH:ADDRESS
    command: str  # that traces it


class WalletWarning(Struct, frozen=True):
    kind: Literal["open_approval", "unknown_approval", "look_alike", "emptied", "unread_nfts"]
    address: str  # the spender, the look-alike, or whoever was paid
    message: str


class WalletLosses(Struct, frozen=True):
    address: str
    complete: bool
    losses: list[Loss]  # in time order
    warnings: list[WalletWarning]
    seeds: list[str]  # of the one trace of them all
    graph: str  # a name for that
    command: str | None
    transfers: int  # that were read
    problems: list[str]
    calls: int = 0


def crawl_command(seeds: Iterable[str], chain: Chain, *more: str) -> str:
    return shlex.join(["scamgraph", "crawl", *chain.in_command, *more, "--seeds", *seeds])


def describe_loss(
    found: Suspicion, market: Market, assets: Mapping[bytes, Asset], chain: Chain
) -> Loss:
    first, units = found.rows[0], Counter[bytes]()
    for row in found.rows:
        units[row.asset] += row.value
    rows = {row.asset: row for row in found.rows}
    amounts = [
        Amount(own.id, own.symbol, own.amount(total), add_up([market.worth(rows[key], total)]))
        for key, total in units.items()
        for own in [assets[key]]
    ]
    seeds = [f"{to_hex(first.tx_hash)}:{to_hex(taker)}" for taker in found.takers]
    return Loss(
        to_hex(first.tx_hash),
        found.kind,
        "likely" if found.is_likely else "could_be",
        to_hex(found.thief),
        add_up(each.usd for each in amounts),
        sorted(amounts, key=lambda each: -(each.usd or 0)),
        first.block,
        datetime.fromtimestamp(first.timestamp, UTC),
        " ".join(found.grounds),
        seeds,
        crawl_command(seeds, chain),
    )


def conclude(
    address: bytes,
    losses: Sequence[Loss],
    warnings: list[WalletWarning],
    chain: Chain,
    transfers: int,
    problems: Iterable[str],
) -> WalletLosses:
    seeds = list(dict.fromkeys(seed for loss in losses for seed in loss.seeds))
    graph, lacks = f"losses-{to_hex(address)[:10]}", list(dict.fromkeys(problems))
    command = crawl_command(seeds, chain, "--graph", graph) if seeds else None
    return WalletLosses(
        to_hex(address), not lacks, list(losses), warnings, seeds, graph, command, transfers, lacks
    )
