"""Runs the `value` strategy on a made-up chain in memory, with histories in any order."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

from graphgen.query.outcomes.rows import outcome_rows
from graphgen.rules.market import Market
from graphgen.rules.options import GraphOptions
from graphgen.rules.stops import Stops
from graphgen.rules.subgraph import Subgraph
from graphgen.rules.value.expansion import ValueExpansion
from graphgen.rules.value.history import Rows, Window
from ingest.labels.label import StopLabel
from ingest.tokens import KNOWN_TOKENS, WETH
from ingest.transfer import ETH
from tests.support.world import address

ETHER, DOLLAR = 10**18, 10**6
USDT, USDC = list(KNOWN_TOKENS)[1:3]
STETH, MEME, FORGED = address("steth"), address("meme"), address("forged")
RECEIPT = address("receipt")  # the lender's token
ETHER_USD = 2_000
UNIT_PRICES = dict.fromkeys((ETH, WETH, STETH), ETHER_USD / ETHER)
UNIT_PRICES |= dict.fromkeys((USDT, USDC), 1 / DOLLAR)
SERVICES = {
    "hot": ("exchange", "Acorn"),
    "cold": ("exchange", "Acorn"),
    "birch": ("exchange", "Birch"),
    "mixer": ("mixer", "Fog"),
    "bridge": ("bridge", "Span"),
    "dex": ("dex", "Swift"),
    "ethflow": ("dex", "Batch"),
    "settlement": ("dex", "Batch"),
    "lender": ("protocol", "Lend"),
}
LABELS = {address(a): [StopLabel(kind, owner, owner)] for a, (kind, owner) in SERVICES.items()}
LABELS[WETH] = [StopLabel("token", "Wrapped Ether", "Wrapped Ether")]
LABELS[RECEIPT] = LABELS[address("lender")]


def name(raw):
    return raw.decode(errors="replace").lstrip("_")


@dataclass
class Traced:
    subgraph: Subgraph
    needs: list

    @property
    def edges(self):
        found = self.subgraph
        return [(edge, found.traced.get(edge, 0)) for edge in found.edges]

    @property
    def outcomes(self):
        """Dollars, to the cent, of the outcomes that have any."""
        sums = Counter()
        for row in outcome_rows(self.subgraph.endings, ())[0]:
            sums[row.outcome] += row.usd or 0
        return {outcome: round(usd, 2) for outcome, usd in sums.items() if usd >= 0.005}

    @property
    def read(self):
        return {name(place.address) for place in self.subgraph.places} & {
            name(each) for each in self.subgraph.expanded
        }

    def stop(self, who):
        place = next(place for place in self.subgraph.places if place.address == address(who))
        return place.stop and place.stop.kind

    def traced_into(self, who):
        sums = Counter()
        for edge, traced in self.edges:
            if edge.receiver == address(who) and traced:
                sums[edge.asset] += traced
        return dict(sums)

    @property
    def leads(self):
        return [(lead.kind, name(lead.target)) for lead in self.subgraph.leads]


def follow(
    chain, seeds=("seed",), *, order=0, prices=UNIT_PRICES, marks=(), scams=(), wait=0, **options
):
    """`seeds` are names or, for thefts, a mapping from names to transaction hashes.

    The graph ends `wait` blocks after the last row.
    """
    options, dice = GraphOptions(**options), random.Random(order)
    market = Market({ETH, STETH, *KNOWN_TOKENS}, WETH)
    days = {row.timestamp // 86_400 for row in chain}
    market.prices = {(asset, day): usd for asset, usd in prices.items() for day in days}
    thefts = {address(s): seeds[s] if isinstance(seeds, dict) else () for s in seeds}
    stops = Stops(LABELS, options.stop_at, marks)
    last = max(row.block for row in chain) + wait
    expansion = ValueExpansion(
        options, thefts, stops, market, set(map(address, scams)), blocks=(0, last)
    )
    rows = defaultdict(list)
    for row in dice.sample(chain, len(chain)):
        for end in {row.sender, row.receiver}:
            rows[end].append(row)
    waiting, needs = [], []
    while waiting := waiting + expansion.take_wanted(is_idle=not waiting):
        wish = waiting.pop(dice.randrange(len(waiting)))
        own = rows[wish.address]
        if isinstance(wish, Window):
            own = [r for r in own if r.kind in wish.kinds and wish.first <= r.block <= wish.last]
        needs.append(wish)
        expansion.add(wish, Rows(own))
    return Traced(expansion.subgraph(), needs)
