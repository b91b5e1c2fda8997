"""Answers the requests of `value` from the store, or says what must be fetched first."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from graphgen.crawl.crawler import Crawl
from graphgen.crawl.shortcuts import is_overdue, proven_kinds, shows_code
from graphgen.rules.echoes import without_echoes
from graphgen.rules.taint.account import NftNeed
from graphgen.rules.value.expansion import HistoryRequest, ValueExpansion
from graphgen.rules.value.history import Need, Rows, Window
from graphgen.rules.value.nfts import paid_by_call
from graphgen.store.scope import Beginning, Scope
from ingest.kinds import COIN_KINDS, NFT_KINDS
from ingest.store.balances import load_balances
from ingest.store.coverage import Span, find_gaps
from ingest.transfer import MAX_BLOCK, Kind, Transfer

_ROWS_OF_A_DAY = 1_000  # where a lead is looked for


class Answer(NamedTuple):
    """With rows, the spans are what they lack. With neither, the balance must be asked for."""

    rows: Rows | None = None
    spans: list[Span] = []  # noqa: RUF012
    is_too_long: bool = False
    ends_at: int | None = None  # of a history so long that its end may be left unread


@dataclass
class _Case:
    request: HistoryRequest
    enough: int | None  # rows, after which the rest may be left unread; None: no number is
    gaps: dict[Kind, list[Span]] = field(default_factory=dict)  # of the kinds that matter
    coin: Beginning = field(default_factory=Beginning)
    tokens: Beginning | None = None
    wants_balance: bool = False

    @property
    def rows(self) -> list[Transfer]:
        return [*self.coin.transfers, *(self.tokens.transfers if self.tokens else ())]


class ValueReader:
    def __init__(self, crawl: Crawl, expansion: ValueExpansion) -> None:
        self._crawl, self._expansion, self._scope = crawl, expansion, crawl.scope
        self._scope_of_others = (
            replace(crawl.scope, first=0) if crawl.scope.options.looks_back else crawl.scope
        )
        self._kinds = crawl.scope.options.transfer_kinds
        self._rest: dict[tuple[bytes | Window, Kind], list[Span]] = {}  # after this run's reads
        self.asked_balance: set[bytes] = set()

    def note_rest(self, request: HistoryRequest, asked: list[Span], rest: list[Span]) -> None:
        for kind in {span.kind for span in asked}:
            self._rest[_key(request), kind] = [span for span in rest if span.kind == kind]

    def read(self, requests: Sequence[HistoryRequest], can_fetch: bool) -> list[Answer]:
        with self._crawl.store.transaction(snapshot=True) as db:
            cases: dict[HistoryRequest, _Case] = {
                w: _Case(w, self._enough(w)) for w in requests if isinstance(w, Need)
            }
            by_first_block = defaultdict(list)
            for case in cases.values():
                by_first_block[self.scope_of(case.request.address).first].append(case)
            for first, alike in by_first_block.items():
                self._look_at_needs(db, replace(self._scope, first=first), alike, can_fetch)
            cases |= {w: self._look_at_window(db, w) for w in requests if isinstance(w, Window)}
            unfinished = {c.request.address for c in cases.values() if c.gaps and c.rows}
            most = self._crawl.limits.longest_history
            too_long = self._scope.too_long(db, unfinished, most) if can_fetch else set()
        return [self._answer(cases[request], can_fetch, too_long) for request in requests]

    def scope_of(self, address: bytes) -> Scope:
        return self._scope if self._is_root(address) else self._scope_of_others

    def _is_root(self, address: bytes) -> bool:
        return address in self._expansion.seeds or address in self._expansion.controls

    def _enough(self, need: Need) -> int | None:
        hub_moves = self._expansion.hub_moves(need.address)
        is_whole_wanted = hub_moves is None or self._is_root(need.address)
        return None if is_whole_wanted else (hub_moves or 0) << need.depth

    def _look_at_needs(
        self, db: Connection, scope: Scope, cases: list[_Case], can_fetch: bool
    ) -> None:
        gaps = scope.gaps(db, [case.request.address for case in cases], self._crawl.tip)
        for case in cases:
            case.gaps = self._by_kind(
                case.request, scope, gaps.get(case.request.address, ()), can_fetch
            )
        for case, rows in _beginnings(db, scope, cases, COIN_KINDS):
            case.coin = rows
        self._take_shortcuts(
            db, scope, [c for c in cases if self._may_be_proven(c, scope)], can_fetch
        )
        with_tokens = [case for case in cases if self._keep_token_gaps(case)]
        for case, rows in _beginnings(db, scope, with_tokens, [Kind.TOKEN]):
            case.tokens = rows
        for case in cases:
            self._add_nfts(db, scope, case, can_fetch)

    def _add_nfts(self, db: Connection, scope: Scope, case: _Case, can_fetch: bool) -> None:
        """For its purchases alone, no block after its last payment by a call need be read."""
        need, tokens = case.request, case.tokens or Beginning()
        if not (isinstance(need, Need) and need.nfts):
            return
        rows, last = [*case.coin.transfers, *tokens.transfers], MAX_BLOCK
        if need.nfts == NftNeed.BOUGHT:
            paid = paid_by_call(need.address, rows, self._expansion.stops)
            last = max((row.block for row in paid), default=-1)
        gaps = scope.gaps(db, [need.address], self._crawl.tip, of_nfts=True).get(need.address, ())
        by_kind = self._by_kind(need, scope, gaps, can_fetch, scope.options.nft_kinds)
        case.gaps |= {kind: spans for kind, spans in by_kind.items() if spans[0].first <= last}
        ((_, nfts),) = _beginnings(db, scope, [case], NFT_KINDS)
        case.tokens = Beginning(tokens.transfers + nfts.transfers, min(tokens.last, nfts.last))

    def _look_at_window(self, db: Connection, window: Window) -> _Case:
        scope = replace(self._scope, first=window.first, last=min(window.last, self._scope.last))
        case = _Case(window, None if window.first == window.last else _ROWS_OF_A_DAY)
        nfts, tip = [kind for kind in window.kinds if kind in NFT_KINDS], self._crawl.tip
        gaps = scope.gaps(db, [window.address], tip, of_nfts=bool(nfts)).get(window.address, ())
        by_kind = self._by_kind(window, scope, gaps, self._crawl.can_fetch, nfts)
        case.gaps = {kind: spans for kind, spans in by_kind.items() if kind in window.kinds}
        ((_, case.coin),) = _beginnings(db, scope, [case], window.kinds)
        return case

    def _by_kind(
        self,
        request: HistoryRequest,
        scope: Scope,
        gaps: Collection[Span],
        can_fetch: bool,
        kinds: Collection[Kind] = (),
    ) -> dict[Kind, list[Span]]:
        found = defaultdict(list)
        for gap in sorted(gaps):
            found[gap.kind].append(gap)
        for kind in kinds or self._kinds if self._crawl.limits.refetch and can_fetch else ():
            whole = Span(request.address, kind, scope.first, scope.last)
            if (
                again := self._rest.get((_key(request), kind), [whole])
            ) and scope.first <= scope.last:
                found[kind] = again
        return dict(found)

    def _may_be_proven(self, case: _Case, scope: Scope) -> bool:
        need, first, rows = case.request, scope.first, case.coin.transfers
        unread = {kind: case.gaps[kind][0].first for kind in COIN_KINDS if kind in case.gaps}
        assert isinstance(need, Need)
        if not unread or need.is_exact or self._crawl.limits.refetch or case.coin.last < MAX_BLOCK:
            return False
        if Kind.NORMAL not in self._kinds or unread.get(Kind.NORMAL, first + 1) <= first:
            return False
        if scope.last < self._crawl.tip.number:  # a balance is of today
            return False
        if Kind.NORMAL in unread and need.address in self._crawl.main_holders:
            return False  # it may have cashed out, and been topped up to the same balance
        if is_overdue(need.address, scope.last - unread.get(Kind.NORMAL, scope.last)):
            return False
        return not (
            (self._is_root(need.address) and first in unread.values())
            or any((need.address, kind) in self._rest for kind in unread)  # it is being read
            or any(row.block >= unread.get(row.kind, MAX_BLOCK) for row in rows)
            or shows_code(need.address, rows)
        )

    def _take_shortcuts(
        self, db: Connection, scope: Scope, cases: list[_Case], can_fetch: bool
    ) -> None:
        if not cases:
            return
        addresses = [case.request.address for case in cases]
        balances = load_balances(db, addresses, scope.last, self._crawl.tip)
        # Blocks that were not final when they were read count here: the balance would show a reorg.
        kinds = [kind for kind in COIN_KINDS if kind in self._kinds]
        unread = find_gaps(db, balances, kinds, scope.first, MAX_BLOCK, None)
        for case in cases:
            address = case.request.address
            if balance := balances.get(address):
                read = dict.fromkeys(kinds, MAX_BLOCK)
                for gap in unread[address]:
                    if gap.kind in case.gaps:
                        last = gap.first - 1 if gap.first > scope.first else -1
                        read[gap.kind] = min(read[gap.kind], last)
                for kind in proven_kinds(address, case.coin.transfers, balance, read, scope.chain):
                    case.gaps.pop(kind, None)
            else:
                case.wants_balance = can_fetch and address not in self.asked_balance

    def _keep_token_gaps(self, case: _Case) -> bool:
        """Says whether any token transfer can matter. Drops the gaps in which none can."""
        assert isinstance(case.request, Need)
        if case.request.tokens:
            return True
        may_run_code = self._expansion.stops.may_run_code
        last_call = max((row.block for row in case.coin.transfers if may_run_code(row)), default=-1)
        gaps = case.gaps.pop(Kind.TOKEN, None)
        if gaps and gaps[0].first <= last_call:
            case.gaps[Kind.TOKEN] = gaps
        return last_call >= 0

    def _answer(self, case: _Case, can_fetch: bool, too_long: Collection[bytes]) -> Answer:
        if case.wants_balance:
            return Answer()
        rows, gaps = case.rows, case.gaps
        loaded = min(case.coin.last, case.tokens.last if case.tokens else MAX_BLOCK)
        whole = {kind: spans[0].first - 1 for kind, spans in gaps.items()}
        through = min([loaded, *whole.values()])
        kept = rows if through == MAX_BLOCK else [row for row in rows if row.block <= through]
        if through == loaded or (case.enough and len(kept) >= case.enough):
            is_long = through < MAX_BLOCK or (case.enough and len(kept) >= case.enough)
            end = min(through, self._scope.last - 1) if is_long else None
            return Answer(self._supply(case, kept, through < MAX_BLOCK, False), ends_at=end)

        spans = self._to_fetch(case, whole) if can_fetch else []
        is_too_long = bool(spans and rows) and case.request.address in too_long
        if spans and not is_too_long:
            return Answer(None, spans)
        lacking = [span for own in gaps.values() for span in own]
        return Answer(self._supply(case, rows, False, True), lacking, is_too_long)

    def _supply(self, case: _Case, rows: list[Transfer], is_cut: bool, falls_short: bool) -> Rows:
        crawl, is_window = self._crawl, isinstance(case.request, Window)
        if is_window and case.enough and len(rows) >= case.enough:
            last = sorted(row.block for row in rows)[case.enough - 1]
            rows = [row for row in rows if row.block < last]  # the same, however many are stored
        rows = without_echoes(rows, crawl.scope.chain, crawl.twins, crawl.pricing.market.listed)
        return Rows(rows) if is_window else Rows(rows, is_cut, falls_short)

    def _to_fetch(self, case: _Case, whole: dict[Kind, int]) -> list[Span]:
        """The kinds that are too short. Normal transactions may yet prove the internal idle."""
        request, rows = case.request, case.rows
        short = {
            kind
            for kind, last in whole.items()
            if not case.enough
            or sum(r.kind == kind and r.block <= last for r in rows) < case.enough
        }
        is_fresh = Kind.NORMAL in short and (request.address, Kind.NORMAL) not in self._rest
        if isinstance(request, Need) and is_fresh and case.enough and not request.is_exact:
            short.discard(Kind.INTERNAL)
        return [
            span
            for kind in sorted(short)
            for span in self._rest.get((_key(request), kind), case.gaps[kind])
        ]


def _beginnings(
    db: Connection, scope: Scope, cases: Sequence[_Case], kinds: Collection[Kind]
) -> list[tuple[_Case, Beginning]]:
    by_limit = defaultdict(list)
    for case in cases:
        by_limit[case.enough and 2 * case.enough].append(case)
    found = []
    for limit, alike in by_limit.items():
        rows = scope.beginnings(db, [case.request.address for case in alike], kinds, limit)
        found += [(case, rows[case.request.address]) for case in alike]
    return found


def _key(request: HistoryRequest) -> bytes | Window:
    return request if isinstance(request, Window) else request.address
