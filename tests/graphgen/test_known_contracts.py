"""Where a made-up payment to a service of the built-in table ends."""

import pytest

from ingest.chains import NAMED_CHAINS
from ingest.contracts import known_contracts
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import ETHER


def known(name, chain_id=1):
    return next(a for a, contract in known_contracts(chain_id).items() if contract.name == name)


def outcomes(graph):
    return {name: one.amount for name, (one,) in graph.summary.outcome_amounts.items()}


@pytest.mark.parametrize("chain", NAMED_CHAINS, ids=lambda chain: chain.name)
def test_the_bridges_that_serve_every_chain_are_known_on_each(chain):
    owners = {one.owner for one in known_contracts(chain.id).values() if one.kind == "bridge"}
    assert {"Relay", "Mayan", "Stargate", "LayerZero", "Symbiosis", "Allbridge"} <= owners


def test_a_solver_s_other_customer_is_not_accused(world):
    solver, chain = known("Relay: Solver"), Chain()
    chain.pay("seed", solver, 9 * ETHER)
    chain.pay(solver, "stranger", 9 * ETHER)
    world.set_chain(chain)
    graph = world.crawl()
    assert (outcomes(graph), len(graph.edges())) == ({"bridge": "9"}, 1)


def test_coin_sent_through_umbra_is_followed_to_the_stealth_address(world):
    umbra, chain = known("Umbra: Stealth Payments"), Chain()
    chain.tx("seed", umbra, 9 * ETHER, (umbra, "stealth", 9 * ETHER))
    chain.pay("stealth", "hot", 9 * ETHER)
    world.label("exchange", hot="Acorn")
    world.set_chain(chain)
    assert outcomes(world.crawl()) == {"exchange": "9"}
