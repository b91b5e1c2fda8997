"""No trail ends in silence: the large endings at no named service, and how to go on from each."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphgen.query.outcomes.rows import add_up, dollars
from graphgen.query.outcomes.totals import Totals
from graphgen.rules.outcomes import DEAD_ENDS
from graphgen.rules.policy import POLICY
from graphgen.rules.subgraph import Subgraph
from graphgen.store.records import GraphSpec, OutcomeRow
from graphgen.store.summary_records import DeadEnd
from ingest.address import to_hex
from ingest.chains import Chain

_REASONS = {
    "gone": "Its balance lacks these tokens. Another provider may know where they went.",
    "mingled": "The money was mixed there with far more of others', or the address is a busy hub.",
    "returned": "It had paid a seed, so this counts as a refund. It could be an accomplice.",
    "swap_loss": "It kept this for something of far less worth, or none. It may be the thief's.",
    "hop_limit": "The money went on past the last hop.",
    "small": "It sent the largest part of the sums that were too small to follow.",
}
_UNSOLD = (
    "It was paid this for a token with no price, which its buyer still has and which counts as "
    "held. It could be the thief's."
)
_SPREAD = "This is spread over many addresses, of which this one has most. "


def find_dead_ends(
    totals: Totals, spec: GraphSpec, chain: Chain, subgraph: Subgraph
) -> list[DeadEnd]:
    """The largest first."""
    finder = _Finder(totals, spec, chain, subgraph)
    found = [one for outcome in DEAD_ENDS for one in finder.ending_as(outcome)]
    found += finder.of_unsold_tokens({one.address for one in found if one.outcome == "swap_loss"})
    return sorted(found, key=lambda one: (-(one.usd or 0), one.address))


class _Finder:
    def __init__(self, totals: Totals, spec: GraphSpec, chain: Chain, subgraph: Subgraph) -> None:
        self._totals, self._spec, self._chain, self._subgraph = totals, spec, chain, subgraph
        self._usd = sum(row.usd or 0 for row in totals.outcomes)
        self._units: defaultdict[bytes, int] = defaultdict(int)
        for row in totals.outcomes:
            self._units[row.asset] += row.amount

    def ending_as(self, outcome: str) -> Iterator[DeadEnd]:
        whole = [row for row in self._totals.outcomes if row.outcome == outcome]
        if not self._is_notable(self._share(whole)):
            return
        reason = _REASONS[outcome]
        if outcome == "small":
            usd = add_up(row.usd for row in whole)
            for sender in self._totals.scatterers(outcome):
                yield self._dead_end(sender, outcome, usd, reason)
            return
        by_address = defaultdict(list)
        for row in self._totals.largest(outcome, math.ceil(1 / POLICY.notable_share) + 1):
            by_address[row.address].append(row)
        rest, others = self._share(whole), []
        for address, own in sorted(by_address.items(), key=lambda it: (-self._share(it[1]), it[0])):
            if self._is_notable(share := self._share(own)):
                rest -= share
                yield self._dead_end(address, outcome, add_up(row.usd for row in own), reason)
            else:
                others.append(address)
        if outcome == "hop_limit" and others and self._is_notable(rest):  # one command takes all on
            usd = add_up([rest * self._usd]) if all(row.usd is not None for row in whole) else None
            yield self._dead_end(others[0], outcome, usd, _SPREAD + reason)

    def of_unsold_tokens(self, named: set[str]) -> Iterator[DeadEnd]:
        by_seller = defaultdict(list)
        for purchase, taint in self._subgraph.unsold.items():
            asset = purchase.payment.asset
            by_seller[purchase.seller].append(
                OutcomeRow(b"", "", asset, taint.amount, dollars(taint))
            )
        for seller, own in by_seller.items():
            if self._is_notable(self._share(own)) and to_hex(seller) not in named:
                yield self._dead_end(seller, "swap_loss", add_up(row.usd for row in own), _UNSOLD)

    def _share(self, rows: Sequence[OutcomeRow]) -> float:
        """Of the dollars or, where there is no price, of the asset."""
        return sum(
            row.usd / self._usd if row.usd else row.amount / (self._units[row.asset] or row.amount)
            for row in rows
            if row.usd != 0
        )

    def _is_notable(self, share: float) -> bool:
        return share >= POLICY.notable_share * (1 - 1e-9)

    def _dead_end(self, address: bytes, outcome: str, usd: float | None, reason: str) -> DeadEnd:
        options, least = self._spec.options, self._subgraph.min_traced_usd or 0
        words = ["mark", to_hex(address), "follow"]
        if outcome == "gone":
            words = ["crawl"]  # each run looks for the transfer again
        elif outcome == "hop_limit":
            words = ["crawl", "--max-hops", str(min(2 * options.max_hops, 1_000))]
        elif outcome == "small" and least > options.min_traced:
            words = ["crawl", "--max-addresses", str(10 * options.max_addresses)]
        elif outcome == "small":
            words = [
                "crawl",
                "--min-traced",
                f"{options.min_traced / 100:f}".rstrip("0").rstrip("."),
            ]
        command = ["scamgraph", *words, "--graph", self._spec.name, *self._chain.in_command]
        return DeadEnd(to_hex(address), outcome, usd, reason, shlex.join(command))
