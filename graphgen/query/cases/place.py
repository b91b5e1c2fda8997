"""One address's place in one graph."""

from collections import defaultdict

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import Leg
from graphgen.query.outcomes.endings import read_seed_totals
from graphgen.query.outcomes.rows import Outcome, read_outcomes
from graphgen.query.parties import AssetFlow, party_of, read_moved
from graphgen.query.paths.provenance import FundingPath, Provenance
from graphgen.query.paths.routes import Routes
from graphgen.query.paths.steps import Route
from graphgen.query.paths.stored_routes import StoredRoutes
from graphgen.query.paths.stored_steps import MOST_EDGES_SEARCHED, is_small
from graphgen.rules.outcomes import CASH_OUT_STOPS
from graphgen.store.records import Node, StoredGraph

EXITS_SHOWN = 5
# A seed's paths can span the whole graph, and the answer should not take long.
_QUERIES_FOR_EXITS = 600


class ExitPath(Struct, frozen=True):
    stop: str
    owner: str
    legs: list[Leg]


class Place(Struct, frozen=True):
    graph: str
    graph_complete: bool
    hop: int | None
    role: str | None
    stop: str | None
    name: str | None
    owner: str | None
    complete: bool
    standing: str
    basis: str
    flows: list[AssetFlow]
    paths_from_seeds: list[list[Leg]]  # one for each asset that it received
    paths_to_seeds: list[list[Leg]]
    paths_to_exits: list[ExitPath]
    more_exits: bool  # it may reach others besides
    ended_here: list[Outcome]
    outcomes: dict[str, float | None]  # of a seed: where its own dollars ended


def read_place(db: Connection, graph: StoredGraph, node: Node) -> Place:
    routes = StoredRoutes(db, graph)
    party = party_of(node, read_moved(db, graph, [node])[node.address])
    return Place(
        graph.name,
        graph.is_whole,
        node.hop,
        node.role,
        node.stop,
        node.name,
        node.owner,
        node.complete,
        party.standing,
        party.basis,
        party.flows,
        *routes.of_address(node),
        *_exits(graph, node, routes),
        read_outcomes(db, graph, node.address),
        read_seed_totals(db, graph, node.address).get(node.address, {}),
    )


def _exits(graph: StoredGraph, node: Node, stored: StoredRoutes) -> tuple[list[ExitPath], bool]:
    """For each asset that it sent, a path of its money to each of a few services."""
    steps, provenance = stored.steps, stored.provenance
    assets = steps.assets_of(node.address, True)
    if node.hop is None or node.stop not in (None, "deposit") or not assets:
        return [], False
    routes = Routes(
        graph.spec.options, steps.all_traced() if is_small(graph) else steps, provenance
    )
    effort = (MOST_EDGES_SEARCHED if is_small(graph) else _QUERIES_FOR_EXITS) // len(assets)
    paths, has_more = [], False
    for asset in assets:
        found, is_all = routes.to_exits(node.address, node.hop, asset, effort)
        found.sort(key=lambda route: (route[-1].stop not in CASH_OUT_STOPS, -_narrowest(route)))
        by_owner: defaultdict[str, list[Route]] = defaultdict(list)
        for route in found:
            by_owner[steps.owners[route[-1].node]].append(route)
        for owner, own in list(by_owner.items())[:EXITS_SHOWN]:
            if path := _funded(provenance, own):
                paths.append(ExitPath(own[0][-1].stop or "", owner, stored.legs(path)))
        has_more |= not is_all or len(by_owner) > EXITS_SHOWN
    return paths, has_more


def _funded(provenance: Provenance, routes: list[Route]) -> FundingPath | None:
    """Transfers may follow one another with other money, so the stored grounds decide."""
    for some in (routes[:1], routes):
        first = {provenance.edge(route[0].position) for route in some}
        last = list(dict.fromkeys(route[-1].position for route in some))
        if path := next(provenance.search(last, first.__contains__), None):
            return path
    return None


def _narrowest(route: Route) -> float:
    """The most that it can have carried of the asset that it began in."""
    return min(step.traced for step in route if step.asset == route[0].asset)
