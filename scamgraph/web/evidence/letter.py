"""The printable letter of the evidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from graphgen.query.cases.evidence import Evidence
from graphgen.query.legs import Leg
from graphgen.query.outcomes.rows import add_exactly, add_up
from graphgen.query.roles import BYSTANDER, CLEARED, STOPS
from graphgen.rules.grounds import MEANINGS, Rule
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import is_diluted
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.version import VERSION
from scamgraph.web.evidence.tables import number_links
from scamgraph.web.templates import templates

# The letter is for reading. The CSV files hold every row.
TRANSFERS_SHOWN, PATHS_SHOWN, ADDRESSES_SHOWN = 40, 3, 20
_DOUBTFUL = {each.title for each in (BYSTANDER, *CLEARED.values())}


class AssetTotal(NamedTuple):
    symbol: str
    asset: str
    transfers: int
    amount: str
    traced: str
    traced_usd: float | None  # of the transfers' days


def asset_totals(legs: Sequence[Leg]) -> list[AssetTotal]:
    """Sums the transfers by asset, the largest first."""
    by_asset = defaultdict(list)
    for leg in legs:
        by_asset[leg.symbol, leg.asset].append(leg)
    totals = [
        AssetTotal(
            *asset,
            len(own),
            add_exactly(leg.amount for leg in own),
            add_exactly(leg.traced for leg in own),
            add_up(leg.traced_usd for leg in own),
        )
        for asset, own in by_asset.items()
    ]
    return sorted(totals, key=lambda total: -(total.traced_usd or 0))


class WeakestStep(NamedTuple):
    """Of the transfers whose main paths have a step of this rule, and none that is weaker."""

    rule: Rule
    position: int  # of that step, on the path of the largest
    transfers: int
    traced_usd: float | None


def weakest_steps(evidence: Evidence, largest_first: Sequence[Leg]) -> list[WeakestStep]:
    """The weakest first."""
    links, by_rule = evidence.links, defaultdict(list)
    for leg in largest_first:
        by_rule[links[links[leg.position].weakest].rule].append(leg)
    return [
        WeakestStep(
            rule, links[own[0].position].weakest, len(own), add_up(leg.traced_usd for leg in own)
        )
        for rule in reversed(Rule)
        if (own := by_rule.get(rule))
    ]


def render_letter(
    evidence: Evidence,
    home: StoredGraph,
    price_host: str | None,
    digests: Mapping[str, str],
) -> str:
    entries, (chain, graph) = evidence.entries, evidence.main
    numbers = number_links(evidence)
    largest = sorted(
        entries, key=lambda leg: (-(leg.traced_usd or 0), -Decimal(leg.traced), -(leg.usd or 0))
    )
    shown = sorted(largest[:TRANSFERS_SHOWN], key=lambda leg: numbers[leg.position])
    receivers = {to_hex(node.address): node for node in evidence.receivers}
    totals, ended = asset_totals(entries), {each.asset: each.amount for each in evidence.ended}
    days = {(link.leg.asset, link.leg.time.date()) for link in evidence.links.values()}
    borrowed = (p for one in evidence.traced_on for p in one.graph.summary.borrowed_prices)
    traced = [leg for leg in largest if leg.traced != "0"]
    freezable = [one for one in evidence.held if one.issuer]
    issuers = " and ".join(dict.fromkeys(one.issuer or "" for one in freezable))
    holders = (*graph.summary.held, *graph.summary.at_seeds)
    confirmed = {one.address for one in holders if one.checked}
    used = {link.rule for link in evidence.links.values()}
    return (
        templates("evidence")
        .get_template("letter.html")
        .render(
            evidence=evidence,
            graph=graph,
            home=home,
            chain=chain,
            totals=totals,
            addressee=issuers if evidence.held else evidence.owner,
            unfrozen=sorted({one.symbol for one in freezable if one.status != "frozen"}),
            doubtful_holders=[p for p in evidence.holders if p.standing in _DOUBTFUL],
            unconfirmed=len({one.address for one in evidence.held} - confirmed),
            ends_otherwise=ended != {total.asset: total.traced for total in totals},
            diluted=sum(is_diluted(float(leg.traced), float(leg.amount)) for leg in entries),
            traced_usd=add_up(leg.traced_usd for leg in entries),
            unpriced=sum(leg.traced_usd is None for leg in entries),
            shown=shown,
            receivers=[receivers[a] for a in dict.fromkeys(leg.target for leg in largest)],
            paths=[evidence.main_path(leg) for leg in traced[:PATHS_SHOWN]],
            numbers=numbers,
            weakest_steps=weakest_steps(evidence, traced),
            meanings=MEANINGS,
            rules=[rule for rule in Rule if rule in used],
            began=_beginning(evidence),
            borrowed_prices=sorted({p for p in borrowed if (p.asset, p.day) in days}),
            policy=POLICY,
            most=ADDRESSES_SHOWN,
            stops=STOPS,
            price_host=price_host,
            digests=digests,
            version=VERSION,
        )
    )


def _beginning(evidence: Evidence) -> str:
    """The day of which a seed's dollars are."""
    were_stolen = {bool(origin.thefts) for origin in evidence.origins}
    said = {True: "were stolen", False: "left the addresses under investigation"}
    return ", or ".join(said[each] for each in sorted(were_stolen, reverse=True))
