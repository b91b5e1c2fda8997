"""The paths of one address or transfer, read from the store."""

from sqlalchemy import Connection

from graphgen.query.legs import Leg
from graphgen.query.paths.funding import Move
from graphgen.query.paths.routes import Routes
from graphgen.query.paths.stored_steps import StoredSteps
from graphgen.store.assets import load_assets
from graphgen.store.records import Node, StoredGraph


class StoredRoutes:
    def __init__(self, db: Connection, graph: StoredGraph) -> None:
        self.steps = StoredSteps(db, graph.id, load_assets(db, graph.assets))
        self._routes = Routes(graph.spec.options, self.steps)

    def of_address(self, node: Node) -> tuple[list[list[Leg]], list[list[Leg]]]:
        """From seeds, one for each asset that it received; and to seeds, for each that it sent."""
        if node.role == "seed":
            return [], []
        steps, routes, address = self.steps, self._routes, node.address
        back = (routes.from_seed(address, node.role, a) for a in steps.assets_of(address, False))
        onward = (routes.to_seed(address, node.role, a) for a in steps.assets_of(address, True))
        return [steps.legs(r[::-1]) for r in back if r], [steps.legs(r) for r in onward if r]

    def of_transfer(self, receiver: Node, position: int) -> list[Leg] | None:
        step = self.steps.into(receiver.address, position)
        move = step and Move.into(receiver.address, step, is_seed=receiver.hop == 0)
        route = move and self._routes.funding.path(move)
        return self.steps.legs(route[::-1]) if route else None

    def from_seed(self, seed: bytes, address: bytes) -> list[Leg] | None:
        """One by which that seed's money reached the address."""
        found = self._routes.funding.paths_from([seed], address)
        return self.steps.legs(found[seed][::-1]) if found else None
