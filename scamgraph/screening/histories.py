"""The histories that a screening reads: from the store, and only then from a provider."""

from collections.abc import Collection
from enum import StrEnum

from sqlalchemy import Connection

from graphgen.rules.options import GraphOptions
from graphgen.store.scope import Scope
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.kinds import FUNGIBLE_KINDS
from ingest.store.coverage import Tip, find_gaps
from ingest.store.database import Store
from ingest.store.verdicts import State, load_checks
from ingest.transfer import ETH, MAX_BLOCK, Kind, Transfer, is_call
from scamgraph.detect.stored import whole_histories

OWN_ROWS = 10_000  # of each kind, in one run
BUSY_ROWS = 2_000  # a payer with as many before its payment is probably a service
_PAYER_ROWS = 2_500  # a read stops a little short of what it is asked for


class Lack(StrEnum):
    BUSY = "busy"
    UNREAD = "unread"


class ScreenedHistories:
    def __init__(self, store: Store, source: Source | None, tip: Tip | None) -> None:
        self._store, self._source, self._tip = store, source, tip
        self.chain = store.chain()
        self.has_failed = False  # a provider did not give a history for which calls were left

    def scope(self, last: int = MAX_BLOCK) -> Scope:
        return Scope(GraphOptions(), 0, last, self.chain)

    async def own(self, address: bytes) -> tuple[list[Transfer], int | None]:
        """What is stored once it is brought up to date, and the block up to which that is whole."""
        is_current = await self._fetch(address, FUNGIBLE_KINDS, OWN_ROWS)
        with self._store.transaction() as db:
            rows = self._rows(db, address, MAX_BLOCK)
            if self._tip:
                return rows, self._tip.number if is_current else None
            return rows, whole_histories(db, [address], FUNGIBLE_KINDS).get(address)

    async def before(self, payer: bytes, payments: Collection[Transfer]) -> list[Transfer] | Lack:
        """Its history up to the last of these payments, in the kinds that can have funded them."""
        last, has_tried = max(row.block for row in payments), set[Kind]()
        while True:
            with self._store.transaction() as db:
                if self.scope(last).too_long(db, [payer], BUSY_ROWS):
                    return Lack.BUSY
                check = load_checks(db, [payer]).get(payer)
                rows = self._rows(db, payer, last)
                kinds = {Kind.NORMAL, Kind.INTERNAL}
                adds_up = check and check.verdict.state == State.CHECKED
                if check and adds_up and check.basis.last_block >= last:
                    kinds.remove(Kind.INTERNAL)  # its balance has shown that none is missing
                has_called = any(is_call(row) and row.kind != Kind.TOKEN for row in rows)
                if has_called or any(row.asset != ETH for row in payments):
                    kinds.add(Kind.TOKEN)
                gaps = find_gaps(db, [payer], kinds, 0, last, None).get(payer, [])
            lacking = {gap.kind for gap in gaps}
            if not lacking:
                return rows
            if lacking & has_tried or not self._source or self._source.halted:
                self.has_failed |= bool(self._source and not self._source.halted)
                return Lack.UNREAD
            # Transactions first: they may show that it is busy, or that its tokens cannot matter.
            asked = {Kind.NORMAL} & lacking or lacking
            await self._fetch(payer, asked, _PAYER_ROWS)
            has_tried |= asked

    async def _fetch(self, address: bytes, kinds: Collection[Kind], rows: int) -> bool:
        if not self._source or not self._tip:
            return False
        whole = await fetch_histories(self._store, self._source, [address], kinds, self._tip, rows)
        return bool(whole)

    def _rows(self, db: Connection, address: bytes, last: int) -> list[Transfer]:
        return self.scope(last).beginnings(db, [address], FUNGIBLE_KINDS, None)[address].transfers
