import random
from collections import Counter

import pytest

from graphgen.rules.flow.expansion import Expansion
from graphgen.rules.flow.tracing import subgraph
from graphgen.rules.market import Market
from graphgen.rules.options import STOP_KINDS, GraphOptions
from graphgen.rules.stops import Stops
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.labels.label import StopLabel
from ingest.tokens import KNOWN_TOKENS, WETH
from ingest.transfer import ETH, Kind
from tests.graphgen.definition import brute_force, counts
from tests.support.world import address, edges_of, nodes_of, pay

USDT, CHOSEN, FORGED = list(KNOWN_TOKENS)[1], address("chosen"), address("forged")
PLAIN = [f"p{n}" for n in range(9)]
SERVICES = ["exchange", "mixer", "bridge", "dex", "protocol", "token", "burn"]
WALLETS = {"acorn1": "Acorn", "acorn2": "Acorn", "exchange": "Birch"}
LABELS = {address(k): k for k in SERVICES} | {address(w): "exchange" for w in WALLETS}
EXCHANGES = {address(wallet): owner for wallet, owner in WALLETS.items()}


def random_case(seed):
    """Few addresses and blocks, so that cycles and same-block paths are the rule."""
    dice = random.Random(seed)
    everyone = [*PLAIN * 4, *SERVICES, *WALLETS, ZERO_ADDRESS, "d1", "d1", "d2"]
    chain = []
    for index in range(dice.randint(15, 70)):
        sender = dice.choice(everyone)
        sweeps = sender in ("d1", "d2") and dice.random() < 0.9
        kind = dice.choice([Kind.NORMAL] * 3 + [Kind.INTERNAL])
        asset = dice.choice([ETH] * 8 + [USDT, CHOSEN, FORGED])
        chain.append(
            pay(
                dice.choice([1, 2, 3, 4, 5, 6, 7, 20_000]),
                sender,
                dice.choice([*WALLETS, "acorn1"] if sweeps else everyone),
                dice.choice([0, 1, 5, 5, 5, 5, 10**17, 10**17]),
                kind=kind,
                asset=asset,
                failed=not asset and dice.random() < 0.1,
                tx_index=index if asset or kind == Kind.NORMAL else None,
            )
        )
    options = GraphOptions(
        max_hops=dice.choice([1, 2, 3, 3, 4, 10]),
        strategy=dice.choice(["flow", "flow", "bfs"]),
        direction=dice.choice(["out", "out", "in", "both"]),
        stop_at=[kind for kind in STOP_KINDS if dice.random() < 0.8],
        kinds=dice.choice(["all", "all", "normal", "normal,token"]),
        tokens=dice.choice([[], [to_hex(CHOSEN)]]),
        min_value=dice.choice(["0", "0", "1wei"]),
        since=dice.choice([None, None, 2]),
        until=dice.choice([None, None, 6]),
        hub_sends=dice.choice([4, 6, 1_000]),
        expand_payers=dice.random() < 0.2,
    )
    return chain, {address(name) for name in dice.sample(PLAIN, dice.randint(1, 2))}, options


def expand_in_random_order(chain, seeds, options, dice):
    labels = {a: [StopLabel(kind, "", EXCHANGES.get(a, ""))] for a, kind in LABELS.items()}
    expansion = Expansion(
        options,
        dict.fromkeys(seeds, ()),
        Stops(labels, options.stop_at),
        Market(set(options.assets), WETH),
    )
    counting = sorted((t for t in chain if counts(t, options)), key=lambda t: t.block)
    waiting = []
    while waiting := waiting + expansion.take_wanted():
        next_one = waiting.pop(dice.randrange(len(waiting)))
        sent = [t for t in counting if t.sender == next_one]
        if expansion.can_be_hub(next_one) and len(sent) >= options.hub_sends:
            expansion.add_hub(next_one)
        else:
            expansion.add_history(next_one, sent, [t for t in counting if t.receiver == next_one])
    found = subgraph(expansion)
    return [(edge, found.traced.get(edge, 0)) for edge in found.edges], found.places


def test_the_expansion_equals_the_definition_in_whatever_order_histories_arrive():
    stops_met = Counter()
    for case in range(3_000):
        chain, seeds, options = random_case(case)
        edges, hops, stops = brute_force(chain, seeds, LABELS, EXCHANGES, options)
        traced, places = expand_in_random_order(chain, seeds, options, random.Random(case))
        assert {transfer for transfer, _ in traced} == {chain[n] for n in edges}, case
        assert {address: hop for address, hop, *_ in places} == hops, case
        assert stops.items() <= {a: stop and stop.kind for a, *_, stop in places}.items(), case
        other_order = expand_in_random_order(chain, seeds, options, random.Random(-case))
        assert other_order == (traced, places), case
        stops_met.update(stops.values())
    assert min(stops_met[kind] for kind in STOP_KINDS) > 50


def test_a_crawl_through_http_and_postgres_equals_the_definition(world):
    for kind in SERVICES[1:]:
        world.label(kind, **{kind: kind})
    world.label("exchange", **WALLETS)
    workspace = world.workspace()
    for case in range(5_000, 5_060):
        chain, seeds, options = random_case(case)
        world.sql("TRUNCATE transfers, coverage, balances")
        world.set_chain(chain, head=30_000)
        world.explorer.page_cap = [2, 3, 1_000][case % 3]
        graph = workspace.crawl(map(to_hex, seeds), graph=f"g{case}", **options.model_dump())
        edges, hops, stops = brute_force(chain, seeds, LABELS, EXCHANGES, options)
        nodes = graph.nodes()
        assert graph.complete
        assert sorted(graph.edges()["tx_hash"]) == sorted(to_hex(chain[n].tx_hash) for n in edges)
        assert dict(nodes["address", "hop"].rows()) == {to_hex(a): h for a, h in hops.items()}
        assert {(to_hex(a), kind) for a, kind in stops.items()} <= {
            *nodes["address", "stop"].rows()
        }


LATE_SHORT_EARLY_LONG = [
    pay(50, "seed", "x"),
    pay(1, "seed", "a"),
    pay(2, "a", "x"),
    pay(10, "x", "early"),
    pay(11, "early", "beyond"),
    pay(60, "x", "late"),
    pay(61, "late", "last"),
]


@pytest.mark.parametrize("strategy", ["flow", "value"])
def test_a_late_short_path_and_an_early_long_one_each_open_their_own_transfers(world, strategy):
    world.set_chain(LATE_SHORT_EARLY_LONG)
    graph = world.crawl(max_hops=3, strategy=strategy)
    assert nodes_of(graph, "hop") == {"seed": 0, "a": 1, "x": 1, "late": 2, "early": 3, "last": 3}


@pytest.mark.parametrize(
    ("options", "more_edges"),
    [
        ({}, []),
        ({"strategy": "flow"}, []),
        ({"strategy": "flow", "direction": "both"}, [("funder", "victim")]),
        ({"strategy": "bfs"}, [("mule", "before")]),
        ({"direction": "both"}, [("funder", "victim")]),
        ({"preset": "paper"}, [("mule", "before"), ("victim", "shop")]),
    ],
)
def test_time_and_direction(world, options, more_edges):
    world.set_chain(
        [
            pay(1, "funder", "victim"),
            pay(2, "mule", "before"),
            pay(3, "victim", "seed"),
            pay(4, "seed", "mule"),
            pay(5, "victim", "shop"),
        ]
    )
    graph = world.crawl(**options)
    assert edges_of(graph) == sorted([("victim", "seed"), ("seed", "mule"), *more_edges])


def test_cases_16_35_forged_and_failed_rows_are_stored_and_accuse_nobody(world):
    world.set_chain(
        [
            pay(1, "seed", "mule"),
            pay(2, "seed", "failed", failed=True),
            pay(3, "seed", "lookalike", 0, asset=USDT),
            pay(4, "seed", "junk", 99, asset=FORGED),
        ]
    )
    graph = world.crawl()
    assert edges_of(graph) == [("seed", "mule")]
    assert world.sql("SELECT count(*), count(*) FILTER (WHERE failed) FROM transfers") == [(4, 1)]
    assert [token.address for token in graph.summary.unfollowed_tokens] == [to_hex(FORGED)]


def test_roles_and_the_exchange_behind_a_deposit_address(world):
    world.label("exchange", hot="Acorn 1", cold="Acorn 2")
    ether = 10**18
    world.set_chain(
        [
            pay(1, "cold", "seed", 9 * ether),
            pay(2, "seed", "mule", 9 * ether),
            pay(3, "mule", "deposit", 5 * ether),
            pay(4, "deposit", "hot", 5 * ether - 10**15),
            pay(5, "mule", "keeper", 4 * ether),
            pay(6, "keeper", "hot", 1 * ether),
            pay(7, "hot", "customer", ether),
        ]
    )
    graph = world.crawl()
    assert nodes_of(graph, "role", "stop", "owner") == {
        "cold": ("payer", "exchange", "Acorn"),
        "seed": ("seed", None, None),
        "mule": ("relay", None, None),
        "keeper": ("relay", None, None),
        "deposit": ("exit", "deposit", "Acorn"),
        "hot": ("exit", "exchange", "Acorn"),
    }
    (acorn,) = graph.summary.exits
    assert (acorn.deposit_addresses, acorn.totals[0].traced) == (1, "6")
    assert "hot" not in world.asked_about()


def test_a_hub_is_read_no_further_and_what_it_receives_makes_none(world):
    sends = [pay(10 + n, "hub", f"user{n}") for n in range(9_000)]
    dust = [pay(10 + n, f"duster{n}", "mule") for n in range(1_500)]
    rest = [pay(1, "seed", "hub"), pay(1, "seed", "mule"), pay(9_000, "mule", "next")]
    world.set_chain(sends + dust + rest, head=20_000)
    graph = world.crawl(kinds="normal", strategy="flow")
    assert nodes_of(graph, "stop") == {"seed": None, "hub": "hub", "mule": None, "next": None}
    assert graph.complete
    assert world.asked_about().count("hub") <= 3
    world.queries.clear()
    assert world.crawl(kinds="normal", strategy="flow").complete
    assert world.asked_about() == []


def test_an_endless_history_ends_at_the_cap_and_is_marked(world):
    dust = [pay(10 + n, f"duster{n}", "mule") for n in range(9_000)]
    world.set_chain([pay(1, "seed", "mule"), *dust], head=20_000)
    graph = world.crawl(kinds="normal", max_history=1_500)
    assert nodes_of(graph, "complete") == {"seed": True, "mule": False}
    assert "--max-history" in graph.summary.problems[0].reason
    assert world.asked_about().count("mule") <= 3
    assert world.crawl(kinds="normal", max_history=10_000).complete


def test_dates_and_whole_units_bound_what_counts(world):
    day = 7_200  # block 0 is at 2023-11-14 22:13:20
    world.set_chain(
        [
            pay(533, "seed", "evening", 10**18),
            pay(534, "seed", "morning", 10**18),
            pay(600, "seed", "little", 10**17),
            pay(600, "seed", "dollar", 10**6, asset=USDT),
            pay(533 + day, "seed", "night", 10**18),
            pay(534 + day, "seed", "after", 10**18),
        ],
        head=9 * day,
    )
    graph = world.crawl(since="2023-11-15", until="15 Nov 2023", min_value="0.1")
    assert edges_of(graph) == [("seed", "dollar"), ("seed", "morning"), ("seed", "night")]


def test_controls_join_as_stars_and_carry_no_traced_value(world):
    world.set_chain([pay(1, "seed", "mule"), pay(2, "plain", "shop"), pay(3, "shop", "far")])
    graph = world.add_controls(world.crawl(), "plain")
    assert nodes_of(graph, "role", "hop", "label") == {
        "seed": ("seed", 0, None),
        "mule": ("relay", 1, None),
        "plain": ("control", None, 0),
        "shop": (None, None, None),
    }
    assert graph.edges(exact=True)["traced"][-1] == "0"
    assert edges_of(world.crawl()) == edges_of(graph)
