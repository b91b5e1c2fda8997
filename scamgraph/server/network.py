"""The routes from which the page draws its network."""

from typing import Annotated

from fastapi import Query

from graphgen.query.legs import Leg, Page, legs_between
from graphgen.query.network import Flow, Network, Side, first_addresses, read_flows, read_network
from ingest.address import parse_address
from scamgraph.server.reading import GRAPH, MOST_ROWS, Rows
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf


def add_network(routes: JsonRoutes, shelf: Shelf) -> None:
    @routes.get(GRAPH + "/network")
    def network(
        name: str, address: Annotated[list[str] | None, Query(max_length=MOST_ROWS)] = None
    ) -> Network:
        """The flows among some addresses. With none named, among those of the largest flows."""
        with shelf.open(name) as (db, graph):
            addresses = address or first_addresses(db, graph)
            return read_network(db, graph, [parse_address(each) for each in addresses])

    @routes.get(GRAPH + "/addresses/{address}/flows")
    def flows(name: str, address: str, side: Side, rows: Rows) -> Page[Flow]:
        """All that it paid to each recipient, or got from each payer. The largest first."""
        with shelf.open(name) as (db, graph):
            return read_flows(db, graph, parse_address(address), side, rows)

    @routes.get(GRAPH + "/addresses/{address}/payments/{target}")
    def payments(name: str, address: str, target: str, rows: Rows) -> Page[Leg]:
        """The transfers of one flow, the largest first."""
        with shelf.open(name) as (db, graph):
            return legs_between(db, graph, parse_address(address), parse_address(target), rows)
