"""The paths of one address or transfer, read from the store."""

from functools import partial

from sqlalchemy import Connection

from graphgen.query.legs import Leg, legs_along, legs_at
from graphgen.query.paths.path_search import MOST_OF_ONE_ADDRESS
from graphgen.query.paths.provenance import FundingPath, Provenance
from graphgen.query.paths.routes import Routes
from graphgen.query.paths.stored_steps import StoredSteps
from graphgen.store.records import Node, StoredGraph


class StoredRoutes:
    def __init__(self, db: Connection, graph: StoredGraph) -> None:
        self._db, self._graph = db, graph
        self.steps, self.provenance = StoredSteps(db, graph), Provenance(db, graph)
        self._routes = Routes(graph.spec.options, self.steps, self.provenance)

    def of_address(self, node: Node) -> tuple[list[list[Leg]], list[list[Leg]]]:
        """From seeds, one for each asset that it received; and to seeds, for each that it sent."""
        if node.role == "seed":
            return [], []
        steps, routes, address = self.steps, self._routes, node.address
        back = (routes.from_seed(address, node.role, a) for a in steps.assets_of(address, False))
        onward = (routes.to_seed(address, node.role, a) for a in steps.assets_of(address, True))
        return [self.legs(c) for c in back if c], [self.legs(c) for c in onward if c]

    def of_transfer(self, receiver: bytes, position: int) -> list[Leg] | None:
        """None if that address received no such traced edge."""
        edge = self.provenance.find(position)
        is_traced = edge and edge.receiver == receiver and edge.rule
        return self.legs(self.provenance.main_path(position)) if is_traced else None

    def from_seed(self, seed: bytes, address: bytes) -> list[Leg] | None:
        """One by which that seed's money reached the address."""
        receipts = self.provenance.receipts([address], MOST_OF_ONE_ADDRESS)
        found = self.provenance.paths_from([seed], receipts)
        return self.legs(found[seed]) if found else None

    def legs(self, path: FundingPath) -> list[Leg]:
        return legs_along(path, partial(legs_at, self._db, self._graph))
