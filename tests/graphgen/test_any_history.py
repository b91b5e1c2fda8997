"""Whatever befalls a graph, one sound refresh makes it a fresh one, each cash-out told and sent."""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest
from msgspec.structs import replace

from graphgen.rules.value import expansion
from ingest.address import to_hex
from ingest.transfer import DAY, Kind
from scamgraph import ProviderError
from scamgraph.demo.chain import USDT
from scamgraph.demo.explorer import DemoExplorer, refusal, success
from tests.graphgen.test_prices import each_point
from tests.scamgraph.test_alerts import webhook
from tests.support.checking import FEE, signed, without
from tests.support.world import address, hexed, named, pay

ETHER = 10**18
FIRST_MIDNIGHT = pay(1, "", "").timestamp // DAY * DAY
SEEDS = range(*map(int, os.environ.get("STORY_SEEDS", "2 6").split()))  # from, to
USUAL_LIMIT = 20  # addresses, in place of the thousands that a crawl reads by default
MULES = [f"m{n}" for n in range(6)]


class Killed(BaseException):
    pass


class Story:
    """A made-up chain that grows and reorganizes, and a user who watches one graph on it."""

    def __init__(self, world, seed, hook):
        self.world, self.random, self.hook = world, random.Random(seed), hook
        self.options = {"strategy": ("value", "flow")[seed % 2], "graph": "case"}
        self.options |= {} if seed % 2 else {"max_addresses": USUAL_LIMIT}
        self.seeds, self.exchanges = [hexed("seed")], {"acorn": "Acorn"}
        self.rows, self.head = [pay(1, "victim", "seed", 1_500 * ETHER)], 10
        self.rows += [pay(2, "victim", "seed", 10**12, asset=USDT.address)]
        self.rows += self._tokens(3, "seed", "keeper", 10**12)
        self.boxes = [pay(4 + n, "seed", f"box{n}", 10 * ETHER) for n in range(3)]
        self.wallets = [pay(7, "seed", "wallet0", 10 * ETHER), pay(8, "seed", "wallet1", ETHER)]
        self.rows += [*self.boxes, *self.wallets, pay(9, "seed", "saver", 300 * ETHER)]
        self.rows.append(pay(10, "saver", "m0", 50 * ETHER))  # so it is no deposit address
        self.rows.append(pay(10, "seed", "smurfer", 300 * ETHER))
        self.revealed, self.settled = [], 0  # old cash-outs; the last block that no reorg replaces
        self.told, self.log = [], []
        world.label("exchange", **self.exchanges)
        self.grow()
        self.first_end = self.settled = self.head
        world.meddle = self._price_fault(self.random.choice([1, None, 1e-5]))
        self.crawl(kills=False)
        world.meddle = lambda query: None

    def moves(self):
        """Each at least once, in any order."""
        moves = [self.grow, self.refresh] * 2 + [self.crawl, self.reorg, self.import_rows, self.lie]
        moves += [self.sweep, self.label, self.edit, self.by_hand, self.redirect]
        moves += [self.hide_tokens, self.top_up, self.stale_balance, self.scatter]
        return self.random.sample(moves, len(moves))

    def grow(self, *rows):
        """`rows` are in the next block, which no reorg replaces."""
        self.rows += rows
        self.head += bool(rows)
        self.settled = self.head if rows else self.settled
        first, self.head = self.head + 1, self.head + self.random.choice([30, 300])
        self._fill(first)

    def sweep(self):
        """Of a deposit that is older than the graph, just before the user edits that."""
        if self.boxes:
            self.revealed.append(paid := self.boxes.pop())
            self.grow(pay(self.head + 1, paid.receiver, "acorn", paid.value - FEE))
        self.edit()

    def label(self):
        """A wallet that was paid long ago turns out to be an exchange's."""
        if self.wallets and self.world.workspace().graph("case").complete:
            self.revealed.append(paid := self.wallets.pop())
            self.exchanges[named(to_hex(paid.receiver))] = "Birch"
            self.world.label("exchange", **self.exchanges)
        self.edit()

    def edit(self):
        """None of them changes where the money went."""
        edit = self.random.choice(["seed", "option", "mark"])
        self.log.append(edit)
        if edit == "seed":
            self.seeds.append(hexed(f"idle{len(self.log)}"))
        elif edit == "option":
            self.options["max_hops"] = 20 + len(self.log)
        elif self.world.workspace().graph("case").complete:
            note = str(len(self.log))
            self._run(lambda it, _: it.graph("case").mark(hexed("victim"), "innocent", note=note))
            return
        self.crawl()

    def by_hand(self):
        self.grow()
        self.refresh(alert=None)

    def redirect(self):
        self.grow()
        self.hook.redirects = True
        self.refresh()
        self.hook.redirects = False

    def hide_tokens(self):
        """The explorer finds no token transfers, just when some are cashed out."""
        self.grow(*self._tokens(self.head + 1, "keeper", "acorn", 5 * 10**10))
        empty = refusal([], "No transactions found")
        self._refresh_while(lambda query: query.get("action") == "tokentx" and empty)

    def top_up(self):
        """A holder cashes out, and a stranger makes its balance what it was."""
        at, value = self.head + 1, 10 * ETHER
        self.grow(pay(at, "saver", "acorn", value), pay(at, "stranger", "saver", value + FEE))

    def stale_balance(self):
        old = DemoExplorer(self.world.explorer.chain)
        self.grow(pay(self.head + 1, "saver", "acorn", 10 * ETHER))

        def answer(query):
            if query.get("action") == "balancemulti":
                return success([row | {"stale": True} for row in old.answer(query)["result"]])
            return None

        self._refresh_while(answer)

    def reorg(self):
        fork = max(self.head - self.random.randint(1, 50), self.settled + 1)
        self.rows = [row for row in self.rows if row.block < fork]
        for block in range(fork, self.head + 1):
            self.world.explorer.block_hashes[block] = self.random.randbytes(32)
        self._fill(fork)

    def crawl(self, kills=True):
        self._run(lambda it, calls: it.crawl(self.seeds, max_calls=calls, **self.options), kills)

    def refresh(self, **settings):
        self._run(
            lambda it, calls: self.told.extend(it.refresh(max_calls=calls).events), **settings
        )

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

    def scatter(self):
        """Over more addresses than the usual limit, whose collector cashes out."""
        at, smurfs = self.head + 1, [f"smurf{n}" for n in range(USUAL_LIMIT + 1)]
        self.rows += [pay(at, "smurfer", smurf, 10 * ETHER) for smurf in smurfs]
        self.rows += [pay(at + 1, smurf, "collector", 9 * ETHER) for smurf in smurfs]
        self.head += 2
        self.rows.append(pay(self.head, "collector", "m1", ETHER))
        self.grow(pay(self.head + 1, "collector", "acorn", 100 * ETHER))

    def _refresh_while(self, meddle):
        self.world.meddle = meddle
        self.refresh()
        self.world.meddle = lambda query: None

    def _tokens(self, block, sender, receiver, units):
        call = pay(block, sender, USDT.address, 0, has_calldata=True)
        sent = pay(block, sender, receiver, units, asset=USDT.address)
        return [call, replace(sent, tx_hash=call.tx_hash)]

    def _price_fault(self, factor):
        """The price of the theft's day is missing, or wrong by that factor."""

        def spoil(point):
            is_spoilt = point["timestamp"] == FIRST_MIDNIGHT
            return (factor and point | {"price": factor * point["price"]}) if is_spoilt else point

        self.log.append(("price", factor))
        return lambda query: "coins" in query and each_point(spoil)(query)

    def _fill(self, first):
        blocks = range(first, self.head + 1)
        for block in sorted(self.random.sample(blocks, min(len(blocks), 4))):
            held = Counter()
            for row in (row for row in self.rows if row.kind == Kind.NORMAL):
                held[row.receiver] += row.value
                held[row.sender] -= row.value
            sender = self.random.choice([a for a in ("seed", *MULES) if held[address(a)] > ETHER])
            others = [name for name in (*MULES, "acorn", "acorn") if name != sender]
            self.rows.append(
                pay(block, sender, self.random.choice(others), held[address(sender)] // 3)
            )
        self.world.set_chain(signed(*self.rows), head=self.head)

    def _run(self, job, kills=True, **settings):
        calls = self.random.choice([None, None, 14, 25])
        life = self.random.choice([None, None, 2, 8]) if kills else None
        self.log.append((calls, life))

        def watch(_):
            nonlocal life
            if life is not None and (life := life - 1) < 0:
                raise Killed

        settings = {"progress": watch, "alert": self.hook.url} | settings
        with suppress(Killed, ProviderError), self.world.priced(**settings) as workspace:
            job(workspace, calls)


@pytest.fixture(autouse=True)
def small_usual_limit(monkeypatch):
    monkeypatch.setattr(expansion, "USUAL_MAX_ADDRESSES", USUAL_LIMIT)


@pytest.fixture
def hook():
    with webhook() as running:
        yield running


@pytest.mark.parametrize("seed", SEEDS)
def test_a_last_refresh_gives_the_fresh_graph_and_no_cash_out_is_untold(
    world, new_database, hook, seed
):
    story, whole_at = Story(world, seed, hook), 0
    for move in story.moves():
        story.log.append(move.__name__)
        move()
        graph = world.workspace().graph("case")
        is_being_marked = "mark" in story.log[-2:]
        assert graph.complete or not whole_at or is_being_marked, story.log
        assert graph.end_block >= whole_at, story.log
        whole_at = graph.end_block if graph.complete else 0
    last = world.priced(alert=hook.url).refresh()
    assert last.ok, (story.log, last.graphs[0].problems)

    world.database_url, graph = new_database(), last.graphs[0].graph
    world.label("exchange", **story.exchanges)
    seeds = [to_hex(seed) for seed in graph.stored.spec.named_seeds]
    fresh = world.priced().crawl(seeds, **story.options | {"max_hops": graph.options.max_hops})
    for mark in graph.stored.spec.marks:
        fresh = fresh.mark(mark.address, mark.kind)
    assert graph.edges(exact=True).rows() == fresh.edges(exact=True).rows(), story.log
    assert graph.nodes().rows() == fresh.nodes().rows(), story.log
    assert graph.outcomes().rows() == fresh.outcomes().rows(), story.log

    standing = set()
    for event in sorted([*story.told, *last.events], key=lambda event: event.id):
        if event.kind == "cash_out":
            assert event.tx_hash not in standing, story.log
            standing.add(event.tx_hash)
            assert sum(line.startswith(f"#{event.id} ") for line in hook.lines) == 1, story.log
        elif event.kind == "cash_out_taken_back":
            standing.discard(event.tx_hash)
    swept = {row.receiver for row in story.revealed}
    paid = [
        row for row in story.rows if row.receiver == address("acorn") and row.sender not in swept
    ]
    cash_outs = [*story.revealed, *(row for row in paid if row.block > story.first_end)]
    assert standing == {to_hex(row.tx_hash) for row in cash_outs}, story.log
