"""What the file's scripts read in place of the store: the chosen addresses and transfers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import polars as pl
from sqlalchemy import Connection

from graphgen.query.legs import Page
from graphgen.query.network import first_addresses
from graphgen.query.nodes import listed_addresses
from graphgen.query.outcomes.endings import (
    SeedEnding,
    count_endings,
    read_endings,
    read_seed_endings,
    read_seed_totals,
)
from graphgen.query.outcomes.summary import service_of
from graphgen.query.parties import listings_of
from graphgen.query.roles import RoleText, standing
from graphgen.query.trail import LoadedTrail
from ingest.address import to_hex
from scamgraph.web.report.charts import make_charts
from scamgraph.web.report.lists import LISTS
from scamgraph.web.report.selection import select

if TYPE_CHECKING:
    from scamgraph.detect.detector import Score

ROWS_ASSURED = 100  # the first of each list are in the file, however large the graph
_VICTIMS_LISTED = 1_000


class FileData:
    """Nodes and edges are numbered anew, by their place in the file."""

    def __init__(self, db: Connection, trail: LoadedTrail, wanted: Iterable[str]) -> None:
        self._db, self._trail, graph = db, trail, trail.graph
        self._index = {to_hex(node.address): index for index, node in enumerate(trail.nodes)}
        self._charts = make_charts(db, graph)
        self._lists = {name: read(db, graph, None) for name, read in LISTS.items()}
        self._whole = {name: self._lists.pop(name) for name in ("leads", "crews")}
        victims = self._lists.pop("victims")  # of whom some may be no part of the trail
        self._whole["victims"] = Page(victims.items[:_VICTIMS_LISTED], victims.total)
        self._lists |= {box: self._charts.page(box, None) for box in self._charts.members}
        self._parts: list[SeedEnding] = []
        lists = [
            *(page.items[:ROWS_ASSURED] for page in self._lists.values()),
            *(
                read_endings(db, graph, range(ROWS_ASSURED), outcome=outcome).items
                for outcome in graph.summary.outcome_amounts
            ),
        ]
        self._first = first_addresses(db, graph)
        listed = (row.address for rows in lists for row in rows)
        named = {*wanted, *self._first, *listed} & self._index.keys()
        self.chosen = select(db, trail, {self._index[a] for a in named}, self._seeds_of)

    def _seeds_of(self, nodes: list[int]) -> dict[int, list[int]]:
        addresses = [self._trail.nodes[index].address for index in nodes]
        self._parts = read_seed_endings(
            self._db, self._trail.graph, None, addresses=addresses
        ).items
        seeds = defaultdict(list)
        for part in self._parts:
            if part.seed in self._index:  # and not on another chain
                seeds[self._index[part.address]].append(self._index[part.seed])
        return seeds

    def build(self, scores: Mapping[str, "Score"]) -> dict[str, object]:
        trail, chosen, index = self._trail, self.chosen, self._index
        place = {node: number for number, node in enumerate(chosen.nodes)}
        held = {address for address, node in index.items() if node in place}
        row = {position: number for number, position in enumerate(chosen.edges["position"])}
        standings: dict[RoleText, int] = {}
        nodes = list(self._nodes(scores, standings))
        edges = chosen.edges.select(
            pl.col("source", "target").replace_strict(place, return_dtype=pl.Int64),
            pl.col("asset", "block", "timestamp", "tx_hash", "kind", "position"),
            pl.col("usd", "traced_usd", "rule", "is_sweep"),
            amount="exact_amount",
            traced="exact_traced",
            link=pl.Series([chosen.paths.of_transfers.get(position) for position in row]),
        )
        parts = [part for part in self._parts if part.seed in held]
        addresses = [trail.nodes[node].address for node in chosen.nodes]
        return {
            "is_whole": len(nodes) == len(trail.nodes) and len(edges) == len(trail.edges),
            "assets": [asset._asdict() for asset in trail.assets],
            "standings": [{"standing": title, "basis": basis} for title, basis in standings],
            "nodes": nodes,
            "edges": edges.to_dict(as_series=False),
            "links": [(row[position], *rest) for position, *rest in chosen.paths.links],
            "first_addresses": self._first,
            "charts": self._charts.drawn,
            "lists": self._whole
            | {
                name: Page([row for row in page.items if row.address in held], page.total)
                for name, page in self._lists.items()
            },
            "endings": read_endings(self._db, trail.graph, None, addresses=addresses).items,
            "seed_endings": parts,
            "seed_links": [
                chosen.paths.between.get((index[p.seed], index[p.address])) for p in parts
            ],
            "counts": count_endings(self._db, trail.graph),
        }

    def _nodes(
        self, scores: Mapping[str, "Score"], standings: dict[RoleText, int]
    ) -> Iterator[dict[str, object]]:
        """Parties, with what is usual left out, and with their standing's place in `standings`."""
        db, trail, paths = self._db, self._trail, self.chosen.paths
        listed = listed_addresses(db, trail.graph)
        totals = read_seed_totals(db, trail.graph)
        for index in self.chosen.nodes:
            node, moved = trail.nodes[index], self.chosen.moved[index].items()
            address = to_hex(node.address)
            said = standing(node, {trail.assets[asset].id: sums for asset, sums in moved})
            rare = {
                "stop": node.stop,
                "name": node.name,
                "owner": node.owner,
                "service": node.role == "exit" and "/".join(service_of(node)),
                "unsearched": index in paths.unsearched,
                "from": paths.from_seeds.get(index),
                "to": paths.to_seeds.get(index),
                "listings": node.address in listed and listings_of(db, node),
                "outcomes": totals.get(node.address),
                "score": scores.get(address),
            }
            yield (
                {
                    "address": address,
                    "hop": node.hop,
                    "role": node.role,
                    "standing": standings.setdefault(said, len(standings)),
                    "transfers": sum(sums.transfers_in + sums.transfers_out for _, sums in moved),
                    "flows": [(asset, *sums.amounts()) for asset, sums in moved],
                }
                | {name: value for name, value in rare.items() if value}
                | {name: False for name in ("complete", "expanded") if not getattr(node, name)}
            )
