"""The flow and the timeline of each of the assets that matter most."""

from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.outcomes.rows import read_outcomes
from graphgen.query.trail import LoadedTrail
from ingest.address import to_hex
from scamgraph.web.report.flow import Ended, Sankey, fold_flow
from scamgraph.web.report.timeline import Timeline, make_timelines

MOST_CHARTS = 8


class Chart(Struct):
    asset: str
    symbol: str
    flow: Sankey
    timeline: Timeline | None


class Member(Struct, gc=False):
    address: str
    amount: float


class Charts(NamedTuple):
    drawn: list[Chart]
    members: dict[str, list[Member]]  # of each box, by box/ASSET/ID


def make_charts(db: Connection, trail: LoadedTrail) -> Charts:
    addresses = [to_hex(node.address) for node in trail.nodes]
    place = {address: index for index, address in enumerate(addresses)}
    ended: defaultdict[str, list[Ended]] = defaultdict(list)
    worth: Counter[str] = Counter()
    for row in read_outcomes(db, trail.graph):
        if row.address in place:
            ended[row.asset].append(Ended(place[row.address], row.outcome, float(row.amount)))
        worth[row.asset] += int(row.usd or 0)
    for total in trail.graph.summary.sent_by_seeds:
        worth[total.asset] += int(total.traced_usd or 0)
    assets = [(index, asset) for index, asset in enumerate(trail.assets) if asset.id in worth]
    charts, timelines = Charts([], {}), make_timelines(trail)
    for index, asset in sorted(assets, key=lambda pair: -worth[pair[1].id])[:MOST_CHARTS]:
        flow, members = fold_flow(trail, index, ended[asset.id])
        if not flow.bands:
            continue
        charts.drawn.append(Chart(asset.id, asset.symbol, flow, timelines.get(index)))
        for box, own in zip(flow.boxes, members, strict=True):
            listed = [Member(addresses[node], amount) for node, amount in own]
            charts.members[f"box/{asset.id}/{box.id}"] = listed
    return charts
