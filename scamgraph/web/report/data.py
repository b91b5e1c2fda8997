"""What the page's scripts read: the chosen addresses and transfers, as columns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.query.roles import RoleText, standing
from graphgen.query.trail import Trail
from ingest.address import to_hex
from ingest.labels.consensus import Listing, listings
from ingest.store.database import driver
from scamgraph.web.report.flow import Sankey
from scamgraph.web.report.overview import ServiceRow
from scamgraph.web.report.selection import Selection
from scamgraph.web.report.timeline import Timeline

if TYPE_CHECKING:
    from scamgraph.detect.detector import Score

_LISTED = "SELECT DISTINCT address FROM labels JOIN graph_nodes USING (address) WHERE graph_id = %s"


def read_listings(db: Connection, trail: Trail, chosen: Selection) -> dict[bytes, list[Listing]]:
    wanted = {trail.nodes[index].address for index in chosen.nodes}
    listed = driver(db).execute(_LISTED, [trail.graph.id], binary=True).fetchall()
    return {address: listings(db, address) for (address,) in listed if address in wanted}


def page_data(
    trail: Trail,
    chosen: Selection,
    listed: Mapping[bytes, list[Listing]],
    scores: Mapping[str, "Score"],
    flows: Mapping[int, Sankey],
    timelines: Mapping[int, Timeline],
    services: Sequence[ServiceRow],
) -> dict[str, object]:
    """Nodes and edges are numbered anew, by their place in the page."""
    place = {node: index for index, node in enumerate(chosen.nodes)}
    row = {position: index for index, position in enumerate(chosen.edges["position"])}
    standings: dict[RoleText, int] = {}
    nodes = []
    for index in chosen.nodes:
        node, moved = trail.nodes[index], sorted(trail.moved[index].items())
        address = to_hex(node.address)
        said = standing(node, {trail.assets[asset].id: sums for asset, sums in moved})
        score = scores.get(address)
        rare = {
            "stop": node.stop,
            "name": node.name,
            "owner": node.owner,
            "incomplete": not node.complete,
            "unread": not node.expanded,
            "unsearched": index in chosen.paths.unsearched,
            "from": chosen.paths.from_seeds.get(index),
            "to": chosen.paths.to_seeds.get(index),
            "listings": listed.get(node.address),
            "score": score,
        }
        nodes.append(
            {
                "address": address,
                "hop": node.hop,
                "role": node.role,
                "standing": standings.setdefault(said, len(standings)),
                "moved": [(a, s.transfers_in + s.transfers_out, *s.amounts()) for a, s in moved],
            }
            | {name: value for name, value in rare.items() if value}
        )
    edges = chosen.edges.select(
        pl.col("source", "target").replace_strict(place, return_dtype=pl.Int64),
        pl.col("asset", "block", "timestamp", "tx_hash", "kind"),
        amount="exact_amount",
        traced="exact_traced",
    )
    return {
        "graph": trail.graph.name,
        "isWhole": len(nodes) == len(trail.nodes) and len(edges) == len(trail.edges),
        "assets": [asset._asdict() for asset in trail.assets],
        "standings": [said._asdict() for said in standings],
        "nodes": nodes,
        "edges": edges.to_dict(as_series=False),
        "links": [(row[position], nearer) for position, nearer in chosen.paths.links],
        "flows": {asset: _renumbered(flow, place) for asset, flow in flows.items()},
        "timelines": dict(sorted(timelines.items())),
        "services": [
            {
                "kind": each.kind,
                "owner": each.owner,
                "transfers": each.transfers,
                "nodes": [place[n] for n in each.nodes if n in place],
            }
            for each in services
        ],
    }


def _renumbered(flow: Sankey, place: Mapping[int, int]) -> Sankey:
    boxes = [replace(box, members=[(place[n], v) for n, v in box.members]) for box in flow.boxes]
    return replace(flow, boxes=boxes)
