"""Scans resume, keep to a budget, and follow reorgs."""

import asyncio
import threading
from collections import Counter

import pytest

from ingest.errors import BudgetSpentError, QuotaSpentError
from ingest.fetch import scan as scan_module
from ingest.fetch.scan import scan_blocks
from ingest.store.coverage import Span
from ingest.transfer import Kind
from tests.ingest.node.anvil import calldata
from tests.ingest.node.driver import gaps, scan, stored, tip_of, whole_history, with_node
from tests.ingest.node.gateway import ROUTES, refusal
from tests.ingest.node.story import Script, made_up, raw


def test_only_what_is_missing_is_read(store, story, gateway):
    scan(store, story.anvil.url, 6, 12, [Kind.NORMAL])
    scan(store, story.anvil.url, 9, 70)
    front, done = gateway(), []
    assert scan(store, front.url, progress=done.append).problems == []
    assert stored(store) == Counter(story.transfers)
    assert sum(done) == story.head + 1
    assert front.calls["eth_getBlockByNumber"] == 1 + 9 + story.head - 70

    front.calls.clear()
    assert scan(store, front.url).transfers == 0
    assert front.calls == {"eth_getBlockByNumber": 1}
    assert scan(store, front.url, refetch=True).transfers == len(story.transfers)
    assert stored(store) == Counter(story.transfers)


@pytest.mark.parametrize("watched", [False, True])
def test_a_spent_budget_keeps_what_it_bought(store, story, gateway, watched):
    front, addresses = gateway(), story.addresses if watched else None
    (problem,) = scan(store, front.url, max_calls=30, addresses=addresses).problems
    assert isinstance(problem, BudgetSpentError)
    assert front.calls.total() <= 30
    assert 0 < stored(store).total() < len(story.transfers)


def test_small_budgets_add_up_to_a_whole_scan(store, story, gateway):
    url = gateway().url
    assert any(not scan(store, url, max_calls=50).problems for _ in range(20))
    assert stored(store) == Counter(story.transfers)


def test_a_spent_quota_keeps_what_came_before(store, story, gateway):
    written = threading.Event()

    def quota(method, params, _):
        if method == "eth_getBlockByNumber" and params[0] == hex(story.head):
            written.wait(60)
            return refusal("daily request count exceeded", -32005)
        return None

    def progress(_):
        if stored(store):
            written.set()

    (problem,) = scan(store, gateway(on_call=quota).url, progress=progress).problems
    assert isinstance(problem, QuotaSpentError)
    assert stored(store) == Counter(t for t in story.transfers if t.block <= story.settled)
    assert {last for _, _, last in gaps(store, story.head)} == {story.head}


def test_a_cancelled_scan_leaves_no_task_behind(store, story, gateway):
    stuck, release = threading.Event(), threading.Event()

    def hang(_, params, __):
        if params[:1] == [hex(30)]:
            stuck.set()
            release.wait()

    async def job(node):
        tip = await tip_of(node)
        task = asyncio.create_task(scan_blocks(store, node, 0, tip.number, Kind, tip))
        await asyncio.to_thread(stuck.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        release.set()
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert with_node(gateway(on_call=hang).url, job) == set()


@pytest.mark.parametrize("route", ["everything", "callTracer"])
def test_watching_costs_the_same_for_any_number_of_addresses(
    store, story, gateway, monkeypatch, route
):
    writes, write_pages = [], scan_module.write_pages
    monkeypatch.setattr(scan_module, "write_pages", lambda *a: writes.append(write_pages(*a)))
    few, many = gateway(hide=ROUTES[route]), gateway(hide=ROUTES[route])
    scan(store, few.url, addresses=story.addresses)
    scan(store, many.url, addresses=story.addresses + [n.to_bytes(20) for n in range(1, 3000)])
    assert few.calls == many.calls
    assert len(writes) == 2


class Fork:
    """A payment whose forwarded part goes to another address after a reorg."""

    def __init__(self, anvil):
        self.anvil, self.payer = anvil, anvil.accounts[0]
        script = Script(anvil)
        self.relay = script.deploy("relay", self.payer)
        anvil.mine(70)
        self.old, self.new = made_up("old"), made_up("new")
        script.step("pay", self.payer, self.relay, 8, calldata("forward(address)", self.old))
        script.mine()
        self.block = anvil.head
        self.payment = anvil.call("eth_getRawTransactionByHash", script.steps["pay"])
        anvil.mine(2)

    def move_the_payment_up_a_block(self):
        self.anvil.call("anvil_reorg", 3, [[self.payment, 1]])

    def replace_the_payment(self):
        data = calldata("forward(address)", self.new)
        other = {
            "from": self.payer,
            "to": self.relay,
            "value": "0x9",
            "data": data,
            "gas": "0xffff",
        }
        self.anvil.call("anvil_reorg", 3, [[other, 0]])


def internal(store):
    return [(t.block, t.receiver) for t in stored(store).elements() if t.kind == Kind.INTERNAL]


@pytest.mark.parametrize("watched", [False, True])
def test_case_17_a_reorg_leaves_no_orphan_and_no_double(store, anvil, watched):
    fork = Fork(anvil)
    addresses = [raw(fork.relay)] if watched else None
    scan(store, anvil.url, addresses=addresses)
    assert internal(store) == [(fork.block, raw(fork.old))]

    fork.move_the_payment_up_a_block()
    assert scan(store, anvil.url, addresses=addresses).problems == []
    assert internal(store) == [(fork.block + 1, raw(fork.old))]

    fork.replace_the_payment()
    assert scan(store, anvil.url, addresses=addresses).problems == []
    assert internal(store) == [(fork.block, raw(fork.new))]
    assert stored(store).total() == 3


@pytest.mark.parametrize("short_of_the_tip", [0, 2])
def test_blocks_of_another_branch_are_not_stored_under_the_tip(store, anvil, short_of_the_tip):
    fork = Fork(anvil)
    tip = with_node(anvil.url, tip_of)
    fork.replace_the_payment()
    (problem,) = scan(store, anvil.url, last=tip.number - short_of_the_tip, tip=tip).problems
    assert "reorganised" in str(problem)
    assert gaps(store, tip.number) == [(kind, tip.final + 1, tip.number) for kind in Kind]


def test_a_server_on_another_branch_is_asked_again(store, anvil, gateway):
    fork = Fork(anvil)
    orphans = {hex(fork.block): anvil.call("eth_getBlockByNumber", hex(fork.block), True)}
    fork.replace_the_payment()

    def stale_once(method, params, _):
        if method == "eth_getBlockByNumber" and params[0] in orphans:
            return {"result": orphans.pop(params[0])}
        return None

    assert scan(store, gateway(upstream=anvil.answer, on_call=stale_once).url).problems == []
    assert (orphans, internal(store)) == ({}, [(fork.block, raw(fork.new))])


def test_final_blocks_that_do_not_link_are_refused(store, gateway):
    def break_the_link(method, params, ask):
        if method == "eth_getBlockByNumber" and params[0] == hex(scan_module.CHUNK_BLOCKS):
            return {"result": ask()["result"] | {"parentHash": "0x" + "11" * 32}}
        return None

    (problem,) = scan(store, gateway(on_call=break_the_link).url).problems
    assert "two versions of the final block" in str(problem)


def test_one_node_object_follows_a_reorg(anvil):
    fork = Fork(anvil)

    async def receivers(node):
        span = Span(raw(fork.relay), Kind.INTERNAL, 0, (await tip_of(node)).number)
        return [row.receiver for row in await whole_history(node, span)]

    async def job(node):
        before = await receivers(node)
        fork.replace_the_payment()
        return before + await receivers(node)

    assert with_node(anvil.url, job) == [raw(fork.old), raw(fork.new)]
