"""Asks the store which addresses are hubs, which need fetching, and for the others' histories."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from graphgen.crawl.limits import CrawlLimits
from graphgen.store.scope import Scope
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.transfer import Transfer


@dataclass
class StoredHistories:
    gaps: dict[bytes, list[Span]]  # what the graph lacks of an address
    to_read: dict[bytes, list[Span]] = field(default_factory=dict)
    hubs: set[bytes] = field(default_factory=set)
    too_long: set[bytes] = field(default_factory=set)
    sent: dict[bytes, list[Transfer]] = field(default_factory=dict)
    received: dict[bytes, list[Transfer]] = field(default_factory=dict)


@dataclass(frozen=True)
class HistoryReader:
    store: Store
    scope: Scope
    tip: Tip
    limits: CrawlLimits
    can_be_hub: Callable[[bytes], bool]

    def read(
        self, addresses: Sequence[bytes], rest: Mapping[bytes, list[Span]], can_fetch: bool
    ) -> StoredHistories:
        """`rest` is what is left to try of each address that this run has read from."""
        scope, options = self.scope, self.scope.options
        with self.store.transaction(snapshot=True) as db:
            found = StoredHistories(scope.gaps(db, addresses, self.tip))
            for address in addresses if can_fetch else ():
                spans = rest[address] if address in rest else self._first_reading(address, found)
                if spans:
                    found.to_read[address] = spans

            found.sent = scope.sent(db, list(filter(self.can_be_hub, addresses)), options.hub_sends)
            busy = {a for a, sent in found.sent.items() if len(sent) >= options.hub_sends}
            for address in busy:
                doubtful = found.to_read.get(address) or found.gaps.get(address, [])
                if not _any_within(found.sent[address], doubtful):
                    found.gaps.pop(address, None)
                    found.to_read.pop(address, None)

            unfinished = [address for address in found.to_read if address in found.gaps]
            found.too_long = scope.too_long(db, unfinished, self.limits.longest_history)
            for address in found.too_long:
                del found.to_read[address]

            found.hubs = busy - found.to_read.keys()
            ready = [a for a in addresses if a not in found.to_read and a not in found.hubs]
            found.sent |= scope.sent(db, [a for a in ready if not self.can_be_hub(a)])
            found.received = scope.received(db, ready)
        return found

    def _first_reading(self, address: bytes, found: StoredHistories) -> list[Span]:
        first, last = self.scope.first, self.scope.last
        if self.limits.refetch and first <= last:
            return [Span(address, kind, first, last) for kind in self.scope.options.transfer_kinds]
        gaps = found.gaps.get(address, [])
        only_stale = all(gap.first > first for gap in gaps)
        return [] if self.limits.skip_stale and only_stale else gaps


def _any_within(transfers: Sequence[Transfer], spans: Sequence[Span]) -> bool:
    """Rows in a gap may be from a file or an orphaned block, so they prove no hub."""
    return any(s.kind == t.kind and s.first <= t.block <= s.last for s in spans for t in transfers)
