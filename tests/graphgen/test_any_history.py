"""Whatever befalls a graph, one sound refresh makes it a fresh one, with every cash-out told."""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from ingest.address import to_hex
from scamgraph import ProviderError
from scamgraph.demo.explorer import refusal
from tests.support.checking import signed, without
from tests.support.world import address, hexed, pay

ETHER = 10**18
STEPS = 14
SEEDS = range(*map(int, os.environ.get("STORY_SEEDS", "2 6").split()))  # from, to
MULES = [f"m{n}" for n in range(6)]


class Killed(BaseException):
    pass


class Story:
    """A made-up chain that grows and reorganizes, and a user who watches one graph on it."""

    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.options = {"strategy": ("value", "flow")[seed % 2], "graph": "case"}
        self.rows, self.head = [pay(1, "victim", "seed", 1_000 * ETHER)], 10
        self.told, self.log = [], []
        world.label("exchange", acorn="Acorn")
        self.grow()
        self.first_end = self.head
        self.crawl(kills=False)

    def step(self):
        steps = [self.grow, self.refresh] * 3 + [self.crawl, self.reorg, self.import_rows, self.lie]
        step = self.random.choice(steps)
        self.log.append(step.__name__)
        step()

    def grow(self):
        first, self.head = self.head + 1, self.head + self.random.choice([30, 300])
        self._fill(first)

    def reorg(self):
        fork = max(self.head - self.random.randint(1, 50), self.first_end + 1)
        self.rows = [row for row in self.rows if row.block < fork]
        for block in range(fork, self.head + 1):
            self.world.explorer.block_hashes[block] = self.random.randbytes(32)
        self._fill(fork)

    def crawl(self, kills=True):
        self._run(lambda it, calls: it.crawl(hexed("seed"), max_calls=calls, **self.options), kills)

    def refresh(self):
        self._run(lambda it, calls: self.told.extend(it.refresh(max_calls=calls).events), True)

    def lie(self):
        """For the length of one refresh."""
        world, chain = self.world, self.world.explorer.chain
        self.grow()
        lie = self.random.choice(["hole", "empty", "key", "lag"])
        self.log.append(lie)
        victim = hexed(self.random.choice(["seed", *MULES]))
        if lie == "hole":
            world.meddle = without(world, self.random.choice(self.rows[-4:]))
        elif lie == "empty":
            empty = refusal([], "No transactions found")
            world.meddle = lambda q: empty if "page" in q and q["address"] == victim else None
        elif lie == "key":
            world.meddle = lambda q: refusal("Invalid API Key") if "page" in q else None
        else:
            world.explorer.chain.head = max(chain.head - 100, self.first_end)
        self.refresh()
        world.meddle, world.explorer.chain.head = lambda query: None, self.head

    def import_rows(self):
        """Some true rows and, until it is undone, a false one."""
        false = pay(self.random.randint(2, self.head), "seed", "nobody", ETHER)
        rows = [*self.random.sample(self.rows, 2), false]
        path = self.world.folder / f"rows-{len(self.log)}.csv"
        lines = [
            f"{to_hex(r.tx_hash)},{r.block},{r.timestamp},{to_hex(r.sender)},{to_hex(r.receiver)},"
            f"{r.value}\n"
            for r in rows
        ]
        path.write_text("hash,blockNumber,timeStamp,from,to,value\n" + "".join(lines))
        with self.world.workspace() as workspace:
            workspace.import_files(path, unit="wei")
            self.refresh()
            workspace.imports.undo(max(one.id for one in workspace.imports.list()))

    def _fill(self, first):
        blocks = range(first, self.head + 1)
        for block in sorted(self.random.sample(blocks, min(len(blocks), 4))):
            held = Counter()
            for row in self.rows:
                held[row.receiver] += row.value
                held[row.sender] -= row.value
            sender = self.random.choice([a for a in ("seed", *MULES) if held[address(a)] > ETHER])
            others = [name for name in (*MULES, "acorn", "acorn") if name != sender]
            self.rows.append(
                pay(block, sender, self.random.choice(others), held[address(sender)] // 3)
            )
        self.world.set_chain(signed(*self.rows), head=self.head)

    def _run(self, job, kills):
        calls = self.random.choice([None, None, 14, 25])
        life = self.random.choice([None, None, 2, 8]) if kills else None
        self.log.append((calls, life))

        def watch(_):
            nonlocal life
            if life is not None and (life := life - 1) < 0:
                raise Killed

        with suppress(Killed, ProviderError), self.world.workspace(progress=watch) as workspace:
            job(workspace, calls)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_last_refresh_gives_the_fresh_graph_and_no_cash_out_is_untold(world, new_database, seed):
    story, whole_at = Story(world, seed), 0
    for _ in range(STEPS):
        story.step()
        graph = world.workspace().graph("case")
        assert graph.complete or not whole_at, story.log
        assert graph.end_block >= whole_at, story.log
        whole_at = graph.end_block if graph.complete else 0
    last = world.workspace().refresh()
    assert last.ok, (story.log, last.graphs[0].problems)

    world.database_url, graph = new_database(), last.graphs[0].graph
    world.label("exchange", acorn="Acorn")
    fresh = world.crawl(**story.options)
    assert graph.edges(exact=True).rows() == fresh.edges(exact=True).rows(), story.log
    assert graph.nodes().rows() == fresh.nodes().rows(), story.log
    assert graph.outcomes().rows() == fresh.outcomes().rows(), story.log

    standing = set()
    for event in sorted([*story.told, *last.events], key=lambda event: event.id):
        if event.kind == "cash_out":
            assert event.tx_hash not in standing, story.log
            standing.add(event.tx_hash)
        elif event.kind == "cash_out_taken_back":
            standing.discard(event.tx_hash)
    cash_outs = {
        to_hex(row.tx_hash)
        for row in story.rows
        if row.receiver == address("acorn") and row.block > story.first_end
    }
    assert standing == cash_outs, story.log
