"""The flow and the timeline of each of the assets that matter most."""

from collections import Counter
from typing import NamedTuple

import polars as pl
from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Page
from graphgen.query.outline import Outline
from graphgen.store.records import StoredGraph
from scamgraph.web.report.flow import Sankey, fold_flow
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
    members: dict[str, pl.DataFrame]  # of each box, by box/ASSET/ID

    def page(self, box: str, rows: range | None) -> Page[Member]:
        members = self.members[box]
        wanted = members.slice(rows.start, len(rows)) if rows else members
        return Page([Member(*row) for row in wanted.iter_rows()], len(members))


def make_charts(db: Connection, graph: StoredGraph) -> Charts:
    trail = Outline.read(db, graph)
    ended = trail.endings.group_by("asset").agg(pl.sum("usd"))
    worth = Counter({trail.assets[index].id: round(usd) for index, usd in ended.iter_rows()})
    for total in graph.summary.sent_by_seeds:
        worth[total.asset] += round(total.traced_usd or 0)
    assets = [(index, asset) for index, asset in enumerate(trail.assets) if asset.id in worth]
    charts, timelines = Charts([], {}), make_timelines(trail)
    for index, asset in sorted(assets, key=lambda pair: -worth[pair[1].id])[:MOST_CHARTS]:
        flow, members = fold_flow(trail, index)
        if not flow.bands:
            continue
        charts.drawn.append(Chart(asset.id, asset.symbol, flow, timelines.get(index)))
        for box, own in zip(flow.boxes, members, strict=True):
            charts.members[f"box/{asset.id}/{box.id}"] = own
    return charts
