"""Holds the tokens that a trace leaves with their holders against the chain's balances."""

import asyncio
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from graphgen.crawl.crawler import Crawl, Crawler
from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.subgraph import Subgraph
from graphgen.rules.taint.amounts import split
from ingest.asset import is_nft
from ingest.fetch.source import Source
from ingest.store.token_balances import (
    Stake,
    TokenBalance,
    falls_short,
    listed_units,
    load_token_balances,
)
from ingest.tasks import together
from ingest.transfer import ETH, Kind

# A balance costs a call, so only the largest holdings are asked about.
_ALWAYS_ASKED, _HISTORIES_FOR_EACH_MORE = 20, 50

HeldAsset = tuple[bytes, bytes]  # a holder and a token


@dataclass
class TokenHoldings:
    """Under one end block."""

    balances: dict[HeldAsset, TokenBalance] = field(default_factory=dict)  # that fit their rows
    unfinished: dict[bytes, str] = field(default_factory=dict)  # why each holder has none
    _asked: set[Stake] = field(default_factory=set)

    @property
    def doubted(self) -> dict[bytes, str]:
        return {holder: one.doubt for (holder, _), one in self.balances.items() if one.doubt}

    @property
    def shortfalls(self) -> dict[HeldAsset, TokenBalance]:
        """Where tokens are gone, and nothing suggests that a row is missing."""
        return {
            key: one
            for key, one in self.balances.items()
            if falls_short(one.units, one.listed) and not one.doubt
        }

    async def heals(self, crawler: Crawler[Any], subgraph: Subgraph, source: Source | None) -> bool:
        """Whether a missing row was found. With no source, stored balances are all there is."""
        crawl, stakes = crawler.crawl, _that_matter(crawler, subgraph)
        self.balances, has_healed = _stored(crawl, stakes), False
        if source:
            due = [
                s
                for s in stakes
                if s not in self._asked and _is_due(self.balances.get(s[:2]), crawl)
            ]
            self._asked.update(due)
            queue = iter(due)
            askers = (self._ask_on(source, queue, crawl) for _ in range(source.capacity))
            has_healed = any(await together(askers))
            if due:
                self.balances = await asyncio.to_thread(_stored, crawl, stakes)
        holders = {stake.holder for stake in stakes}
        self.unfinished = {a: why for a, why in self.unfinished.items() if a in holders}
        return has_healed

    def without_the_gone(self, subgraph: Subgraph) -> Subgraph:
        """Traced and other tokens are lost alike, as they are to a rebase or a token's fee."""
        if not (short := self.shortfalls):
            return subgraph
        endings = dict(subgraph.endings)
        for (holder, token), balance in short.items():
            if taint := endings.pop((holder, "held", token), None):
                parts = split(taint, _lost(taint.amount, balance))
                for outcome, part in zip(("gone", "held"), parts, strict=True):
                    if part:
                        endings[holder, outcome, token] = part
        at_seeds = [
            one._replace(units=one.units - _lost(one.units, short[key]))
            if (key := (one.seed, one.latest.asset)) in short
            else one
            for one in subgraph.at_seeds
        ]
        return replace(subgraph, endings=endings, at_seeds=[one for one in at_seeds if one.units])

    def unconfirmed(self, crawl: Crawl, subgraph: Subgraph) -> set[bytes]:
        """The holders of tokens that no balance of the end block, or a later one, bears out."""
        held = {k: one.units for k, one in self.balances.items() if one.block >= crawl.scope.last}
        return {
            key[0]
            for _, key, units in _held_tokens(subgraph, crawl.pricing.market)
            if key not in held or falls_short(held[key], units)
        }

    async def _ask_on(self, source: Source, queue: Iterator[Stake], crawl: Crawl) -> bool:
        has_healed = False
        for stake in queue:
            problem = source.halted
            if not problem:
                examined = await source.check_stake(stake, crawl.tip)
                problem, has_healed = examined.problem, has_healed or examined.changed
            if problem:
                self.unfinished[stake.holder] = problem
        return has_healed


def _held_tokens(subgraph: Subgraph, market: Market) -> list[tuple[float, HeldAsset, int]]:
    """The largest first, each with its dollars and units. Dust is left out."""
    found = [
        (taint.weight, (holder, asset), taint.amount)
        for (holder, outcome, asset), taint in subgraph.endings.items()
        if outcome == "held" and asset != ETH
    ]
    found += [
        (market.worth(row, units) or POLICY.dust_usd, (seed, row.asset), units)
        for seed, row, units in subgraph.at_seeds
        if row.asset != ETH
    ]
    return sorted((one for one in found if one[0] >= POLICY.dust_usd), reverse=True)


def _that_matter(crawler: Crawler[Any], subgraph: Subgraph) -> list[Stake]:
    crawl = crawler.crawl
    options, last = crawl.scope.options, crawl.scope.last
    if options.strategy != "value" or Kind.TOKEN not in options.transfer_kinds:
        return []
    held = _held_tokens(subgraph, crawl.pricing.market)
    histories = sum(place.address in subgraph.expanded for place in subgraph.places)
    largest = list(dict.fromkeys(key for _, key, _ in held if key[0] not in crawler.incomplete))
    largest = [key for key in largest if not is_nft(key[1])]  # no call gives one NFT's owner
    del largest[_ALWAYS_ASKED + histories // _HISTORIES_FOR_EACH_MORE :]
    return [Stake(holder, token, crawler.first_block(holder), last) for holder, token in largest]


def _stored(crawl: Crawl, stakes: Collection[Stake]) -> dict[HeldAsset, TokenBalance]:
    if not stakes:
        return {}
    with crawl.store.transaction(snapshot=True) as db:
        found = load_token_balances(db, stakes)
        listed = listed_units(db, found)
    return {s[:2]: one for s, one in found.items() if one.listed == listed[s].logged}


def _is_due(balance: TokenBalance | None, crawl: Crawl) -> bool:
    """As with a history, what has failed its check gets another chance in each run."""
    if balance is None or falls_short(balance.units, balance.listed):
        return True
    is_final = balance.block <= crawl.tip.final or balance.tip == crawl.tip.hash
    return balance.block != crawl.scope.last or not is_final


def _lost(units: int, balance: TokenBalance) -> int:
    """Of these units. Those beyond what its rows leave it lie in some protocol."""
    return min(units, balance.listed) * (balance.listed - balance.units) // balance.listed
