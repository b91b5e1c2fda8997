"""Finds the smallest set of addresses that the `value` rule follows, as histories arrive.

Tracing one history alone, from what is known to have reached it, gives a lower bound on what it
passed on. That is enough to ask for the next histories. One run over them all then confirms it.
"""

import copy
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from graphgen.rules.subgraph import Pointer
from graphgen.rules.taint.account import Account, Habits, History, NftNeed
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.context import TraceContext
from graphgen.rules.value.history import Need, Window
from graphgen.rules.value.hubs import is_outweighed
from graphgen.rules.value.leads import find_leads, hub_windows
from graphgen.rules.value.nft_sales import find_sales
from graphgen.rules.value.tracing import ValueTracing
from ingest.asset import is_nft
from ingest.transfer import ETH, Transfer

_MOST_VISITS = 12  # to one address between two runs; two that pay each other would take turns
_MOST_IDLE_RUNS = 40  # with no new history; only money that circles within a block comes near it
_SPARE_WINDOWS = 1_000  # so that a small `max_addresses` is not used up by them
_NOMINAL_DISCOUNT = 0.99
_AWAITED_SHARE = 0.1  # of a payer's dollars in windows; with no more to come, it is traced again
Histories = Callable[[Need], History | None]  # asks for what it cannot give yet


class _Verdict(NamedTuple):
    """Why an address is a hub. What reaches it after the block that showed it changes nothing."""

    block: int
    need: Need
    arrivals: dict[Transfer, tuple[int, int]]

    @classmethod
    def of(cls, block: int, need: Need, arrivals: Mapping[Transfer, Arrival]) -> "_Verdict":
        early = {row: (a.taint.amount, a.hop) for row, a in arrivals.items() if row.block <= block}
        return cls(block, need, early)


class Trail:
    def __init__(
        self, context: TraceContext, histories: Histories, ask_window: Callable[[Window], None]
    ) -> None:
        self.context, self._history, self._ask_window = context, histories, ask_window
        self.grown: set[bytes] = set()  # whose weight has risen; the reader clears it
        self.deepest_hop = 0
        self._forced = context.stops.followed - context.seeds.keys()  # by a mark
        self.restart()

    def restart(self) -> None:
        """Forgets all that was traced, as when the least sum has risen."""
        self.followed = {seed: Need(seed, tokens=True) for seed in self.context.seeds}
        self.weights: defaultdict[bytes, float] = defaultdict(float)  # that reached each address
        self._nominal: dict[bytes, float] = {}  # how much of that is loot with no price
        self.hubs: dict[bytes, Habits] = {}
        self._verdicts: dict[bytes, _Verdict] = {}
        self.new_hubs: list[bytes] = []  # the reader clears it
        self.leads: list[Pointer] = []
        self.tracing = ValueTracing((), self.context, {})
        self.is_settled = self.has_new_leads = self.circles = False
        self._arrivals: defaultdict[bytes, dict[Transfer, Arrival]] = defaultdict(dict)
        self._visits: defaultdict[bytes, int] = defaultdict(int)
        self._hops: dict[bytes, int] = {}
        self._waiting_for: defaultdict[Window, dict[bytes, int]] = defaultdict(dict)
        self._awaited: dict[bytes, tuple[int, int]] = {}  # by each payer: dollars now, and at first
        self.windows: dict[Window, int] = {}  # the blocks of stops that it reads, and their dollars
        self._due: list[tuple[int, bytes]] = []
        self._is_due: set[bytes] = set()
        self._idle_runs = 0
        self.context.jumps, self.context.outweighed = {}, set()
        self.note_news(self.followed)

    def halve_least_sum(self) -> None:
        """All that it has followed still counts, so it goes on from there."""
        self.context.min_traced_usd /= 2
        self.is_settled, self._idle_runs = False, 0
        for address in self._arrivals:
            if address not in self.followed and self._qualifies(address):
                self._follow(address)

    def weight_after(self, most: int) -> float:
        """The most that is known to have reached an address, leaving out the `most` largest."""
        return next(iter(heapq.nlargest(most + 1, self.weights.values())[most:]), 0)

    @property
    def size(self) -> int:
        """How many addresses it reads by its own rule, or blocks of stops if those are far more."""
        read = len(self.followed) - len(self.context.seeds)
        if self._forced:
            read -= len(self._forced & self.followed.keys())
        return max(read, len(self.windows) - _SPARE_WINDOWS)

    def urgency(self, address: bytes) -> float:
        """Real dollars go first: most of what seeds send with no price is worth nothing."""
        weight = self.weights.get(address, 0)
        return weight - min(self._nominal.get(address, 0), weight) * _NOMINAL_DISCOUNT

    def note_news(self, addresses: Iterable[bytes]) -> None:
        """Their histories have arrived."""
        self._idle_runs = 0
        for address in addresses:
            if address in self.followed:
                self._visits[address] = 0
                self._make_due(address)

    def note_window(self, window: Window) -> None:
        if window in self._waiting_for:
            self.is_settled = False
            self._idle_runs = 0
            for payer, dollars in self._waiting_for.pop(window).items():
                left, whole = self._awaited.get(payer, (0, 0))
                self._awaited[payer] = left - dollars, whole
                # Tracing a payer again for each of its windows would take their number squared.
                if left - dollars <= whole * _AWAITED_SHARE:
                    self.note_news([payer])
        else:
            self.has_new_leads = True

    def estimate(self, most: float) -> None:
        """Follows the money as far as the known histories allow, or past `most` addresses."""
        while self._due and self.size <= most:
            address = heapq.heappop(self._due)[1]
            self._is_due.remove(address)
            if address in self.followed:
                self._visit(address)

    def confirm(self, most: float) -> int:
        """Traces all the histories together, in place of the estimates. Gives the size found."""
        context, before = self.context, self._standing()
        needs = (
            need for address, need in sorted(self.followed.items()) if address not in self.hubs
        )
        histories = [(n.address, history) for n in needs if (history := self._history(n))]
        self._arrivals.clear()  # with the last run, before the next takes as much memory again
        self.tracing = tracing = ValueTracing(histories, context, self.hubs)
        tracing.run()
        self.followed = {seed: self.followed[seed] for seed in context.seeds}
        self._due, self._is_due = [], set()
        self._visits.clear()
        self.weights.clear()
        for address, arrivals in tracing.delivery.arrivals.items():
            self._arrivals[address] = dict(arrivals)
            self.weights[address] = sum(arrival.taint.weight for arrival in arrivals.values())
            if address in before[0] and self._qualifies(address):
                self.followed[address] = before[0][address]
            elif self._qualifies(address):
                self._follow(address)
        self.hubs = {a: hub for a, hub in self.hubs.items() if a in self.followed}
        for address in self.followed:
            account = tracing.state.accounts.get(address)
            if (
                account is None
                or account.is_hub
                or self._needs_more(account, tracing)
                or (account.is_closed and self._outweighs(address, account.history.profile))
            ):
                self._make_due(address)
        self.windows.clear()
        self._awaited.clear()
        self._ask_windows(tracing, None)
        self.look_for_leads()
        size = self.size
        self.estimate(most)
        self._idle_runs += 1
        is_same = before == self._standing()
        self.circles = not is_same and self._idle_runs > _MOST_IDLE_RUNS
        self.is_settled = is_same or self.circles
        return self.size if self.is_settled else size

    def so_far(self) -> tuple["Trail", set[bytes]]:
        """A copy that has traced all that has arrived, and the addresses that it still lacks."""
        needs = [need for a, need in sorted(self.followed.items()) if a not in self.hubs]
        known = {need.address: self._history(need) for need in needs}
        traced = copy.copy(self)
        histories = ((address, history or History(())) for address, history in known.items())
        traced.tracing = ValueTracing(histories, self.context, self.hubs)
        traced.tracing.run()
        return traced, {address for address, history in known.items() if history is None}

    def _standing(self) -> tuple[dict[bytes, Need], set[bytes], object, int]:
        """All that one run takes over from the one before."""
        return dict(self.followed), set(self.hubs), self.context.jumps, len(self.context.outweighed)

    def look_for_leads(self) -> None:
        """A lead that a mark follows becomes part of the trail, which must then be traced again."""
        context, self.has_new_leads = self.context, False
        if context.is_forward:
            self.leads, before = find_leads(self.tracing, self.hubs, context), context.jumps
            context.jumps = {
                row: sequel
                for lead in self.leads
                for row, sequel in lead.pairs
                if lead.is_followed(context.stops.followed)
            }
            self.is_settled &= context.jumps == before

    def lead_windows(self) -> list[Window]:
        tracing, context = self.tracing, self.context
        _, of_buyers = find_sales(
            tracing.state, tracing.delivery.conduits.paid_for, context.windows
        )
        return hub_windows(tracing, self.hubs, context) + of_buyers

    def _visit(self, address: bytes) -> None:
        self._visits[address] += 1
        arrivals = self._arrivals.get(address, {})
        if not self.followed[address].tokens and any(row.asset != ETH for row in arrivals):
            self.followed[address] = self.followed[address]._replace(tokens=True)
        if self.followed[address].tokens and any(is_nft(row.asset) for row in arrivals):
            self.followed[address] = self.followed[address]._replace(nfts=NftNeed.ALL)
        if address in self.hubs:
            verdict, need = self._verdicts[address], self.followed[address]
            is_same = verdict == _Verdict.of(verdict.block, need, arrivals)
            if self._outweighs(address, self.hubs[address]) or not is_same:
                del self.hubs[address]
        tracing = None if address in self.hubs else self._trace_alone(address, arrivals)
        if address in self.hubs:
            tracing = ValueTracing((), self.context, self.hubs)
            tracing.run_from(arrivals)
        if tracing:
            self._ask_windows(tracing, address)
            self._absorb(tracing.delivery.arrivals)

    def _trace_alone(
        self, address: bytes, arrivals: Mapping[Transfer, Arrival]
    ) -> ValueTracing | None:
        while history := self._history(self.followed[address]):
            self._outweighs(address, history.profile)
            tracing = ValueTracing([(address, history)], self.context, self.hubs)
            tracing.run_from(arrivals)
            account = tracing.state.accounts[address]
            if self._needs_more(account, tracing):
                continue
            if account.closed_at is not None and account.is_hub:
                need = self.followed[address]
                self._verdicts[address] = _Verdict.of(account.closed_at, need, arrivals)
                self.hubs[address] = history.profile
                self.new_hubs.append(address)
            return tracing
        return None

    def _outweighs(self, address: bytes, profile: Habits) -> bool:
        """Notes it, if what has reached a busy wallet now shows that it must be read on."""
        outweighed = self.context.outweighed
        is_news = address not in outweighed and is_outweighed(profile, self.weights[address])
        if is_news:
            outweighed.add(address)
        return is_news

    def _needs_more(self, account: Account, tracing: ValueTracing) -> bool:
        """Raises what is asked of the account's history, if the run has shown that it must."""
        address, history = account.address, account.history
        need = wider = self.followed[address]
        nfts = tracing.state.nft_needs.get(address, NftNeed.NONE)
        if doubted := history.doubted_tokens.intersection(account.opened):
            wider = need._replace(trusted=need.trusted | doubted)
        elif history.is_all_there_is:
            return False
        elif address in tracing.state.with_tokens and not need.tokens:
            wider = need._replace(tokens=True)
        elif nfts > history.nfts and self.context.options.nft_kinds:
            wider = need._replace(nfts=max(nfts, need.nfts))
        elif account.is_closed:
            return False
        elif history.is_cut:
            wider = need._replace(depth=need.depth + 1)
        elif account.inbox or account.lacks_a_row or history.is_run_by_others:
            # Its payer's history has a row that its own lacks, or its balance proves nothing.
            wider = need._replace(is_exact=True)
        self.followed[address] = wider
        return wider != need

    def _absorb(self, found: Mapping[bytes, Mapping[Transfer, Arrival]]) -> None:
        for address, arrivals in found.items():
            # How much of it is a refund depends on what the address was sent before.
            if address in self.context.payers:
                continue
            known, gain = self._arrivals[address], 0.0
            for row, arrival in arrivals.items():
                earlier = known.get(row)
                more = arrival.taint.weight - (earlier.taint.weight if earlier else 0)
                if (
                    earlier is None
                    or more > arrival.taint.weight * 1e-9
                    or arrival.hop < earlier.hop
                ):
                    known[row] = arrival
                    gain += max(more, 1e-300)
                    if row.asset and not any(is_priced for _, is_priced in arrival.taint.origins):
                        self._nominal[address] = self._nominal.get(address, 0) + max(more, 0)
            if not gain:
                continue
            self.weights[address] += gain
            self.grown.add(address)
            if address not in self.followed:
                if self._qualifies(address):
                    self._follow(address)
            elif self._visits[address] < _MOST_VISITS:
                self._make_due(address)

    def _qualifies(self, address: bytes) -> bool:
        context = self.context
        if address in context.seeds:
            return False
        is_marked = address in context.stops.followed
        if not is_marked and not context.is_enough(self.weights[address]):
            return False
        most = context.options.max_hops
        near = [each for each in self._arrivals[address].values() if each.hop < most]
        if near:
            self._hops[address] = min(each.hop for each in near)
        return bool(near) and (is_marked or context.is_enough(sum(a.taint.weight for a in near)))

    def _follow(self, address: bytes) -> None:
        self.followed[address] = Need(address)
        self.deepest_hop = max(self.deepest_hop, self._hops[address])
        self._make_due(address)

    def _make_due(self, address: bytes) -> None:
        self.is_settled = False
        if address not in self._is_due:
            self._is_due.add(address)
            heapq.heappush(self._due, (self._hops.get(address, 0), address))

    def _ask_windows(self, tracing: ValueTracing, payer: bytes | None) -> None:
        awaited = 0
        for window, dollars in tracing.delivery.conduits.windows.items():
            self.windows[window] = dollars = max(dollars, 1)
            if window not in self.context.windows:
                self._ask_window(window)
                waiting = self._waiting_for[window]
                if payer:
                    waiting[payer], awaited = dollars, awaited + dollars
        if payer and awaited:
            self._awaited[payer] = awaited, awaited
