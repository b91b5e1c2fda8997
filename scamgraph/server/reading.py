"""The routes that read one graph."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query
from msgspec import Struct

from graphgen.query import legs
from graphgen.query.cases import search
from graphgen.query.legs import Leg, Page
from graphgen.query.nodes import find_node
from graphgen.query.outcomes.endings import (
    Ending,
    SeedEnding,
    read_endings,
    read_seed_endings,
    read_seed_totals,
)
from graphgen.query.parties import Party, listings_of, read_parties
from graphgen.query.paths.stored_routes import StoredRoutes
from graphgen.query.ranking import find_ranked
from graphgen.store.rankings import Ranked
from graphgen.store.summary_records import Lead, Summary
from ingest.address import HASH_PATTERN, parse_address, to_hex
from ingest.errors import InputError
from ingest.labels.consensus import Listing
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf
from scamgraph.web.report.charts import Chart
from scamgraph.web.report.lists import LISTS

GRAPH = "/api/graphs/{name}"
MOST_ROWS = 1_000


def _rows(
    skip: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 50,
) -> range:
    return range(skip, skip + limit)


Rows = Annotated[range, Depends(_rows)]
Text = Annotated[str, Query(max_length=1_000)]


class AddressDetails(Struct):
    listings: list[Listing]
    outcomes: dict[str, float | None]  # of a seed: where its own money went, in dollars
    endings: list[Ending]  # what ended here
    leads: list[Lead]
    paths_from_seeds: list[list[Leg]]  # of the largest transfer of each asset that it received
    paths_to_seeds: list[list[Leg]]
    ranked: Ranked | None  # an inference of `classify`


def add_reading(routes: JsonRoutes, shelf: Shelf) -> None:
    @routes.get(GRAPH)
    def summary(name: str) -> Summary:
        """The graph's totals, as `crawl --json` prints them."""
        with shelf.open(name) as (_, graph):
            return graph.summary

    @routes.get(GRAPH + "/charts")
    def charts(name: str) -> list[Chart]:
        """The flow and the timeline that the page draws."""
        with shelf.open(name) as (db, graph):
            return shelf.charts(db, graph).drawn

    @routes.get(GRAPH + "/lists")
    def named_list(name: str, wanted: Annotated[str, Query(alias="list")], rows: Rows) -> Page[Any]:
        """`list` is seeds, origins, shared_deposits, at_seeds, crews, leads, ranking, victims,
        funders, or a chart's box/ASSET/ID.
        """
        with shelf.open(name) as (db, graph):
            if wanted in LISTS:
                return LISTS[wanted](db, graph, rows)
            if wanted in (charts := shelf.charts(db, graph)).members:
                return charts.page(wanted, rows)
        raise InputError(f"The graph {name} has no list {wanted[:80]!r}.")

    @routes.get(GRAPH + "/endings")
    def endings(
        name: str, rows: Rows, outcome: Text = "", kind: Text = "", owner: Text = ""
    ) -> Page[Ending]:
        """Where traced value ended: with one outcome, or at the exit of one kind and owner."""
        service = (kind, owner) if owner else None
        with shelf.open(name) as (db, graph):
            return read_endings(db, graph, rows, outcome=outcome or None, service=service)

    @routes.get(GRAPH + "/seed-endings")
    def seed_endings(name: str, rows: Rows, seed: str = "", address: str = "") -> Page[SeedEnding]:
        """Where one seed's money ended, or which seeds' money ended at one address."""
        start = parse_address(seed) if seed else None
        ends = [parse_address(address)] if address else None
        with shelf.open(name) as (db, graph):
            return read_seed_endings(db, graph, rows, seed=start, addresses=ends)

    @routes.get(GRAPH + "/search")
    def find(name: str, q: Text, rows: Rows) -> Page[search.SearchHit]:
        """Takes part of a name, an address or a transaction's hash, or both ends: 0x0365…54f9."""
        with shelf.open(name) as (db, graph):
            return search.search(db, graph, q, rows)

    @routes.get(GRAPH + "/parties")
    def parties(
        name: str, address: Annotated[list[str], Query(max_length=MOST_ROWS)]
    ) -> list[Party]:
        """Who each address is, and what it moved. Those that are not on the trail are left out."""
        with shelf.open(name) as (db, graph):
            return read_parties(db, graph, [parse_address(each) for each in address])

    @routes.get(GRAPH + "/addresses/{address}")
    def address_details(name: str, address: str) -> AddressDetails:
        """Who lists it, what ended at it, and its paths."""
        with shelf.open(name) as (db, graph):
            if not (node := find_node(db, graph, parse_address(address))):
                raise InputError(f"{address} is not in the graph {name}.")
            leads = graph.summary.leads
            return AddressDetails(
                listings_of(db, node),
                read_seed_totals(db, graph, node.address).get(node.address, {}),
                read_endings(db, graph, None, addresses=[node.address]).items,
                [lead for lead in leads if to_hex(node.address) in (lead.via, lead.target)],
                *StoredRoutes(db, graph).of_address(node),
                find_ranked(db, graph, node.address),
            )

    @routes.get(GRAPH + "/addresses/{address}/seeds/{seed}/path")
    def path_from_seed(name: str, address: str, seed: str) -> list[Leg] | None:
        """One by which that seed's money reached the address. Null if none was found."""
        with shelf.open(name) as (db, graph):
            return StoredRoutes(db, graph).from_seed(parse_address(seed), parse_address(address))

    @routes.get(GRAPH + "/addresses/{address}/transfers")
    def transfers_of_address(name: str, address: str, rows: Rows) -> Page[Leg]:
        """The largest first."""
        with shelf.open(name) as (db, graph):
            return legs.legs_of_address(db, graph, parse_address(address), rows)

    @routes.get(GRAPH + "/addresses/{address}/transfers/{position}/path")
    def path_of_transfer(
        name: str, address: str, position: Annotated[int, Path(ge=0, lt=2**31)]
    ) -> list[Leg] | None:
        """From a seed to a transfer that the address received. Null if none of it is traced."""
        with shelf.open(name) as (db, graph):
            return StoredRoutes(db, graph).of_transfer(parse_address(address), position)

    @routes.get(GRAPH + "/transactions/{tx_hash}")
    def transfers_in_transaction(name: str, tx_hash: str, rows: Rows) -> Page[Leg]:
        """Those that are on the trail."""
        if not HASH_PATTERN.fullmatch(tx_hash):
            raise InputError(f"{tx_hash[:80]!r} is not a hash: expected 0x and 64 hex digits.")
        with shelf.open(name) as (db, graph):
            return legs.legs_of_transaction(db, graph, bytes.fromhex(tx_hash[2:]), rows)

    @routes.get(GRAPH + "/exits/transfers")
    def transfers_into_service(name: str, kind: Text, owner: Text, rows: Rows) -> Page[Leg]:
        """Those by which the trail enters a service. Sweeps of deposit addresses are left out."""
        with shelf.open(name) as (db, graph):
            return legs.legs_into_service(db, graph, kind, owner, rows)
