"""A graph that new blocks were added to equals one that was built anew, to the last digit."""

import asyncio
import os
import random
from collections import Counter

import pytest
from msgspec.structs import asdict, replace
from sqlalchemy import text

from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.progress import ignore_progress
from graphgen.rules.options import STOP_KINDS, GraphOptions
from graphgen.store.records import GraphSpec
from ingest.kinds import FUNGIBLE_KINDS
from ingest.prices.stored import save_prices
from ingest.store.coverage import EVERYONE, Tip
from ingest.store.writer import FetchedPage, write_pages
from ingest.tokens import WETH
from ingest.transfer import DAY, ETH, Kind
from tests.graphgen.value_rules import ETHER, USDT
from tests.support.world import address, hexed, nodes_of, pay

SEEDS = range(*map(int, os.environ.get("STORY_SEEDS", "0 12").split()))  # from, to
TABLES = ("graph_nodes", "graph_edges", "graph_outcomes", "graph_seed_outcomes")
TODAY = pay(1, "a", "b").timestamp // DAY


class Twins:
    """Two graphs on one made-up chain: `kept` is refreshed, and `anew` is always built whole."""

    def __init__(self, world, seeds=("seed",), controls=(), thefts=(), **options):
        world.label("exchange", acorn="Acorn", acorn2="Acorn", birch="Birch")
        world.label("mixer", mixer="Mixer")
        self.store, self.head = world.workspace().store, -1
        self.meddle = ignore_progress
        seeds, controls = (tuple(sorted(map(address, names))) for names in (seeds, controls))
        self.spec = GraphSpec("", GraphOptions(strategy="flow", **options), seeds, controls, thefts)

    def grow(self, rows):
        """Says how `kept` was brought up to date."""
        first, self.head = self.head + 1, max(row.block for row in rows)
        tip, stages = Tip(self.head, b"", self.head), set()
        pages = [
            FetchedPage(
                EVERYONE, kind, first, self.head, [r for r in rows if r.kind == kind], "made up"
            )
            for kind in Kind
        ]
        write_pages(self.store, pages, tip)
        built = {}

        def note(step):
            stages.add(step.stage)
            self.meddle(step)

        for name, watch in (("kept", note), ("anew", ignore_progress)):
            builder, spec = Builder(self.store, None, CrawlLimits(), watch), self.spec
            graph = builder.build(replace(spec, name=name), tip, caught_up=name == "kept")
            built[name] = self._contents(asyncio.run(graph))
        for part, expected in built["anew"].items():
            assert built["kept"][part] == expected, part
        return "built" if "Tracing" in stages else "extended" if stages else "moved"

    def _contents(self, graph):
        found = {"assets": graph.assets, "end": graph.last_block}
        with self.store.transaction() as db:
            for table in TABLES:
                rows = db.execute(text(f"SELECT * FROM {table} WHERE graph_id = {graph.id}"))
                names = [name for name in rows.keys() if name != "graph_id"]  # noqa: SIM118
                found[table] = Counter(tuple(row) for row in rows.columns(*names))
            events = f"SELECT details FROM events WHERE graph_id = {graph.id} ORDER BY id"
            found |= asdict(graph.summary) | {"events": db.scalars(text(events)).all()}
        # A dead end's command names its graph.
        return found | {"dead_ends": [replace(one, command="") for one in found["dead_ends"]]}


def paid(block, sender, receiver, ether=1):
    return pay(block, sender, receiver, int(ether * ETHER), tx_index=0)


@pytest.fixture
def twins(world):
    twins = Twins(world, max_hops=3, hub_sends=4)
    steps = [("victim", "seed", 9), ("seed", "a", 5), ("a", "b", 3), ("b", "far", 1)]
    steps += [("a", "sweeper", 1), ("sweeper", "acorn", 1)]
    assert twins.grow([paid(block, *step) for block, step in enumerate(steps, 1)]) == "built"
    return twins


@pytest.mark.parametrize(
    ("steps", "how"),
    [
        ([("stranger", "other")], "moved"),
        ([("far", "other")], "moved"),
        ([("seed", "new"), ("new", "next"), ("next", "birch")], "extended"),
        ([("victim2", "seed")], "extended"),
        ([("a", "far"), ("far", "beyond")], "extended"),  # a shorter path reads it at last
        ([("a", "sweeper"), ("sweeper", "acorn2")], "extended"),
        ([("sweeper", "other")], "built"),  # so it never was a deposit address
        ([("b", "x", 0.1)] * 3, "built"),  # a hub
    ],
)
def test_only_a_change_to_old_edges_needs_a_whole_build(twins, steps, how):
    assert twins.grow([paid(block, *step) for block, step in enumerate(steps, 10)]) == how


def test_a_holder_that_turns_out_to_be_a_deposit_address_is_a_cash_out(twins, world):
    assert twins.grow([paid(10, "a", "holder")]) == "extended"
    assert twins.grow([paid(11, "holder", "birch")]) == "extended"
    kinds = [(event.kind, event.stop) for event in world.workspace().events("kept")]
    assert kinds == [("held_moved", None), ("cash_out", "deposit")]


def called(block, sender, receiver, ether, tx):
    return pay(block, sender, receiver, ether * ETHER, kind=Kind.INTERNAL, tx=tx)


def test_an_old_blocks_order_is_taken_from_the_whole_graph(twins):
    """Only the history of `a` tells that `b` was paid after it had sent."""
    call = pay(10, "a", "pool", 1, tx=1, tx_index=5)
    twins.grow([paid(10, "b", "c"), call, called(10, "pool", "b", 50, tx=1)])
    assert twins.grow([paid(11, "b", "d")]) == "extended"


def test_a_history_that_puts_old_edges_in_another_order_needs_a_whole_build(twins):
    call = pay(10, "new", "pool", 1, tx=1, tx_index=5)
    twins.grow([paid(10, "seed", "c"), call, called(10, "pool", "seed", 2, tx=1)])
    assert twins.grow([paid(11, "a", "new")]) == "built"


def test_money_that_has_circled_within_a_transaction_needs_a_whole_build(twins):
    back = called(10, "b", "a", 1, tx=1)
    twins.grow([pay(10, "a", "b", ETHER, tx=1, tx_index=0), back])
    assert twins.grow([paid(11, "b", "c")]) == "built"


def test_no_path_goes_on_from_a_sweep_to_an_exchange_that_is_no_stop(world):
    twins = Twins(world, stop_at="deposit")
    steps = ["seed sweeper", "sweeper acorn", "seed a", "a b", "b other", "b acorn"]
    twins.grow([paid(block, *step.split()) for block, step in enumerate(steps, 1)])
    assert twins.grow([paid(10, "acorn", "customer")]) == "built"


@pytest.mark.parametrize(("block", "how"), [(10, "extended"), (3, "built")])
def test_a_row_that_is_written_meanwhile_is_not_missed(twins, world, block, how):
    def write_once(step):
        if step.stage == "Extending" and not written:
            written.append(paid(block, "a", "late", 0.5))
            page = FetchedPage(EVERYONE, Kind.NORMAL, block, block, written, "made up")
            write_pages(twins.store, [page], Tip(10, b"", 10), add_only=True)

    written, twins.meddle = [], write_once
    assert twins.grow([paid(10, "b", "c")]) == how
    assert "late" in nodes_of(world.workspace().graph("kept"), "hop")


def test_the_prices_and_tokens_of_others_leave_a_graph_sealed(world):
    world.set_chain([paid(1, "seed", "a")])
    stages = set()
    workspace = world.priced(progress=lambda step: stages.add(step.stage))
    graph = workspace.crawl(hexed("seed"), strategy="flow").stored
    builder = Builder(workspace.store, None, CrawlLimits(), workspace.context.progress, world.url)
    asyncio.run(builder.build(graph.spec, graph.tip))
    world.sql("INSERT INTO tokens VALUES ('\\x01', 'NEW', 'New', 18)")
    world.sql("INSERT INTO prices VALUES ('', '2001-01-01', 9, now())")
    for change, is_built in (("SELECT 1", False), ("UPDATE prices SET usd = 2 * usd", True)):
        world.sql(change)
        stages.clear()
        asyncio.run(builder.build(graph.spec, graph.tip, caught_up=True))
        assert ("Tracing" in stages) == is_built


def random_rows(dice, blocks, people):
    """Few addresses, so that circles, swaps and paths within a block are common."""
    services = ["acorn", "acorn2", "birch", "mixer", WETH]
    for block in blocks:
        for index in range(dice.choice([1, 1, 2, 4])):
            tx, sender = 100 * block + index, dice.choice(people)
            is_sweep = sender in people[-3:] and dice.random() < 0.9
            receiver = dice.choice(["acorn", "acorn2"] if is_sweep else people * 3 + services)
            steps = [(sender, receiver, dice.choice([Kind.NORMAL] * 6 + list(FUNGIBLE_KINDS)))]
            while dice.random() < 0.25:
                onward = dice.choice([sender, dice.choice(people)])
                steps.append((steps[-1][1], onward, dice.choice([Kind.INTERNAL, Kind.TOKEN])))
            for payer, payee, kind in steps:
                asset, unit = (USDT, 10**6 * 2_000) if kind == Kind.TOKEN else (ETH, ETHER)
                value = dice.choice([1, unit, dice.randrange(9 * unit)])
                place = None if kind == Kind.INTERNAL else index
                yield pay(block, payer, payee, value, kind=kind, asset=asset, tx=tx, tx_index=place)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_growth_gives_the_graph_that_a_whole_build_gives(world, seed):
    dice = random.Random(seed)
    people = [f"p{n}" for n in range(dice.choice([8, 15, 40]))]
    seeds = people[: dice.randint(1, 3)]
    theft = pay(0, "victim", seeds[0], 20 * ETHER, tx_index=0)
    twins = Twins(
        world,
        seeds,
        dice.sample(people[3:], dice.choice([0, 0, 2])),
        dice.choice([(), (), ((theft.tx_hash, theft.receiver),)]),
        max_hops=dice.choice([2, 3, 10]),
        stop_at=[kind for kind in STOP_KINDS if dice.random() < 0.9],
        hub_sends=dice.choice([8, 1_000]),
        rule=dice.choice(["haircut", "haircut", "fifo", "lifo"]),
    )
    with twins.store.transaction() as db:
        prices = {(ETH, TODAY): 2_000.1, (USDT, TODAY): 0.99}
        save_prices(db, dict(dice.sample(sorted(prices.items()), dice.choice([0, 1, 2, 2]))))
    twins.grow([theft, *random_rows(dice, range(1, 20), people)])
    for block in range(20, 40, 2):
        twins.grow(list(random_rows(dice, [block, block + 1], people)))
