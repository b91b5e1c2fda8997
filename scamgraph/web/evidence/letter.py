"""The printable letter of the evidence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from importlib.metadata import version
from typing import NamedTuple

import jinja2

from graphgen.query.evidence import Evidence
from graphgen.query.legs import Leg
from graphgen.query.outcomes import add_up
from graphgen.query.roles import STOPS
from graphgen.rules.taint.amounts import is_diluted
from graphgen.store.assets import EXACT, exact
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.chains import Chain
from scamgraph.web.evidence.tables import number_links
from scamgraph.words import count

# The letter is for reading. The CSV files hold every row.
TRANSFERS_SHOWN, PATHS_SHOWN, ADDRESSES_SHOWN = 40, 3, 20


class AssetTotal(NamedTuple):
    symbol: str
    asset: str
    transfers: int
    amount: str
    traced: str
    traced_usd: float | None  # of the transfers' days


def asset_totals(legs: Sequence[Leg]) -> list[AssetTotal]:
    """The largest first."""
    by_asset = defaultdict(list)
    for leg in legs:
        by_asset[leg.symbol, leg.asset].append(leg)
    totals = [
        AssetTotal(
            *asset,
            len(own),
            _sum(leg.amount for leg in own),
            _sum(leg.traced for leg in own),
            add_up(leg.traced_usd for leg in own),
        )
        for asset, own in by_asset.items()
    ]
    return sorted(totals, key=lambda total: -(total.traced_usd or 0))


def render_letter(
    evidence: Evidence,
    graph: StoredGraph,
    chain: Chain,
    price_host: str | None,
    digests: Mapping[str, str],
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"counted": count, "hex": to_hex, "cents": _cents, "grouped": _grouped}
    entries = evidence.entries
    largest = sorted(entries, key=lambda leg: (-(leg.traced_usd or 0), -Decimal(leg.traced)))
    shown = sorted(largest[:TRANSFERS_SHOWN], key=lambda leg: leg.position)
    receivers = {to_hex(node.address): node for node in evidence.receivers}
    totals, ended = asset_totals(entries), {each.asset: each.amount for each in evidence.ended}
    return templates.get_template("letter.html").render(
        evidence=evidence,
        graph=graph,
        chain=chain,
        totals=totals,
        ends_otherwise=ended != {total.asset: total.traced for total in totals},
        diluted=sum(is_diluted(float(leg.traced), float(leg.amount)) for leg in entries),
        traced_usd=add_up(leg.traced_usd for leg in entries),
        unpriced=sum(leg.traced_usd is None for leg in entries),
        shown=shown,
        receivers=[receivers[a] for a in dict.fromkeys(leg.target for leg in largest)],
        paths=[evidence.main_path(leg) for leg in largest[:PATHS_SHOWN]],
        numbers=number_links(evidence),
        most=ADDRESSES_SHOWN,
        stops=STOPS,
        price_host=price_host,
        digests=digests,
        version=version("scamgraph"),
    )


def _sum(amounts: Iterable[str]) -> str:
    return exact(reduce(EXACT.add, map(Decimal, amounts)))


def _grouped(amount: str) -> str:
    """Nothing is rounded."""
    return f"{Decimal(amount):,f}"


def _cents(usd: float | None) -> str:
    if usd is None:
        return "no price"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
