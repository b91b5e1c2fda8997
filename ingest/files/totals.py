"""An import's rows and sums as people read them, so that a wrong unit is seen at once."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from ingest.address import to_hex
from ingest.asset import EXACT, asset_text, contract_of, is_nft
from ingest.files.formats import WHOLE
from ingest.files.job import ImportJob
from ingest.text import clean_text
from ingest.transfer import ETH


@dataclass
class ImportTotal:
    asset: str  # the coin's symbol, a well-known token's, or else a name and its address
    transfers: int  # that succeeded
    amount: str  # in whole coins or tokens; in the smallest unit if `decimals` is None
    decimals: int | None


@dataclass
class SampleRow:
    path: Path
    block: int
    time: datetime
    kind: str
    source: str
    target: str
    amount: str
    asset: str
    failed: bool


def totals(job: ImportJob) -> list[ImportTotal]:
    """The coin first, then well-known tokens, then the others by their number of transfers."""
    known = job.chain.tokens
    order = sorted(job.counts, key=lambda a: (a != ETH, a not in known, -job.counts[a], a))
    return [
        ImportTotal(
            _name(job, a, is_total=True),
            job.counts[a],
            _amount(job, a, job.sums[a]),
            _decimals(job, a),
        )
        for a in order
    ]


def first_rows(job: ImportJob) -> list[SampleRow]:
    return [
        SampleRow(
            path,
            row.block,
            datetime.fromtimestamp(row.timestamp, UTC),
            str(row.kind),
            to_hex(row.sender),
            to_hex(row.receiver),
            _amount(job, row.asset, row.value),
            _name(job, row.asset),
            row.failed,
        )
        for path, row in job.first_rows
    ]


def _decimals(job: ImportJob, asset: bytes) -> int | None:
    return WHOLE if asset == ETH else 0 if is_nft(asset) else job.decimals_of(asset)


def _amount(job: ImportJob, asset: bytes, value: int) -> str:
    return f"{EXACT.scaleb(Decimal(value), -(_decimals(job, asset) or 0)).normalize(EXACT):f}"


def _name(job: ImportJob, asset: bytes, *, is_total: bool = False) -> str:
    if asset == ETH:
        return job.chain.coin
    if known := job.chain.tokens.get(asset):
        return known.symbol or ""
    symbol = clean_text(job.tokens[contract_of(asset)].symbol or "token", 20)
    if is_total and is_nft(asset):
        return f"NFTs of {symbol} ({to_hex(contract_of(asset))})"
    return f"{symbol} ({asset_text(asset)})"
