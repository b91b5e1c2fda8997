"""Every way of asking a node gives the same, right rows."""

from collections import Counter

import pytest

from ingest.errors import ProviderError
from ingest.kinds import TOKEN_EVENTS
from ingest.store.coverage import Span
from ingest.transfer import Kind
from tests.ingest.node.driver import (
    by_address,
    gaps,
    histories,
    scan,
    stored,
    whole_history,
    with_node,
)
from tests.ingest.node.gateway import NO_TRACES, ROUTES
from tests.ingest.node.story import raw

INDEXED = ["everything", "otterscan", "otterscan and callTracer", "trace_filter"]


@pytest.fixture
def indexed(gateway, story):
    """Where only `ots_*` is left it plays erigon, whose search finds a self-destruct's heir."""

    def erigon(method, params, ask):
        if method == "web3_clientVersion":
            return {"result": "erigon/3.4.0"}
        if method.startswith("ots_") and params[0] == story.heir:
            (payout,) = (row for row in story.of_step("destroy") if row.kind == Kind.INTERNAL)
            return ask("0x" + payout.sender.hex(), *params[1:])
        return None

    return lambda route: gateway(hide=ROUTES[route], on_call=erigon if "otter" in route else None)


@pytest.mark.parametrize("route", ROUTES)
def test_a_scan_stores_the_whole_story(store, story, gateway, route):
    result = scan(store, gateway(hide=ROUTES[route]).url)
    assert result.problems == []
    assert stored(store) == Counter(story.transfers)
    assert result.transfers == len(story.transfers)
    assert gaps(store, story.head) == []


@pytest.mark.parametrize("route", ROUTES)
def test_a_watched_scan_stores_and_covers_only_its_addresses(store, story, gateway, route):
    watched = {raw(story.mule), raw(story.library), raw(story.nobody)}
    assert scan(store, gateway(hide=ROUTES[route]).url, addresses=watched).problems == []
    assert stored(store) == Counter(t for t in story.transfers if watched & {t.sender, t.receiver})
    assert [gaps(store, story.head, address) for address in watched] == [[], [], []]
    assert gaps(store, story.head, raw(story.thief)) == [(kind, 0, story.head) for kind in Kind]


@pytest.mark.parametrize("route", INDEXED)
def test_each_address_has_its_whole_history(story, indexed, route):
    addresses = [*story.addresses, raw(story.nobody)]
    found = histories(indexed(route).url, addresses)
    assert found == by_address(story.transfers, addresses)


@pytest.mark.parametrize("route", INDEXED)
@pytest.mark.parametrize(("first", "last"), [(5, 5), (6, 10), (11, 60)])
def test_a_history_keeps_to_its_blocks_in_small_pages(story, indexed, route, first, last):
    addresses = [raw(story.thief), raw(story.mule)]
    found = histories(indexed(route).url, addresses, first=first, last=last, rows=1)
    assert found == by_address([t for t in story.transfers if first <= t.block <= last], addresses)


@pytest.mark.parametrize("route", ["trace_block", "callTracer"])
def test_a_transaction_gives_all_its_transfers(story, gateway, route):
    async def job(node):
        found = {name: await node.transaction(raw(tx)) for name, tx in story.steps.items()}
        return found, await node.transaction(bytes(32))

    found, unknown = with_node(gateway(hide=ROUTES[route]).url, job)
    assert found == {name: story.of_step(name) for name in story.steps}
    assert unknown is None


@pytest.mark.parametrize("route", ["otterscan", "trace_filter"])
def test_normal_and_internal_histories_share_their_searches(story, indexed, route):
    front = indexed(route)
    histories(front.url, [raw(story.thief)], [Kind.NORMAL, Kind.INTERNAL])
    searches = [str(r["params"]) for r in front.requests if "params" in r and story.thief in str(r)]
    assert len(searches) == len(set(searches)) > 0


def test_a_history_without_rows_still_hands_back_control(story, indexed):
    """Or a hub would be read to its end in search of an internal transfer."""

    async def job(node):
        span = Span(raw(story.stranger), Kind.INTERNAL, 1, story.head)
        return [page async for page in node.history(span, 2)]

    pages = with_node(indexed("otterscan").url, job)
    assert [page.transfers for page in pages] == [[]]
    assert pages[-1].last < story.head


def test_transfers_and_fees_add_up_to_each_balance(store, story):
    scan(store, story.anvil.url)
    change = Counter()
    for row in stored(store).elements():
        if row.kind == Kind.NORMAL:
            change[row.sender] -= row.gas_used * row.gas_price
        if not row.asset and not row.failed:
            change[row.sender] -= row.value
            change[row.receiver] += row.value
    assert len(change) > 10
    for address in {*change, raw(story.nobody)} - {bytes(20)}:  # which mines, and takes the tips
        before, after = (
            int(story.anvil.call("eth_getBalance", "0x" + address.hex(), block), 16)
            for block in ("0x0", "latest")
        )
        assert change[address] == after - before


@pytest.mark.parametrize(
    ("hide", "searchable", "scannable"),
    [
        ((), set(Kind), set(Kind)),
        (ROUTES["trace_filter"], set(Kind), set(Kind)),
        (ROUTES["otterscan"], {Kind.NORMAL, *TOKEN_EVENTS}, set(Kind)),  # anvil's loses payouts
        (ROUTES["callTracer"], {*TOKEN_EVENTS}, set(Kind)),
        (ROUTES["single receipts"], set(), set(Kind)),
        (NO_TRACES, {*TOKEN_EVENTS}, {Kind.NORMAL, *TOKEN_EVENTS}),
    ],
)
def test_it_probes_lazily_and_once(gateway, hide, searchable, scannable):
    front = gateway(hide=hide)

    async def job(node):
        assert not front.requests
        for _ in range(2):
            assert await node.searchable_kinds() == searchable
            assert await node.scannable_kinds() == scannable

    with_node(front.url, job)
    assert set(front.calls.values()) == {1}


def test_a_kind_that_the_node_cannot_give_is_never_empty(store, story, gateway):
    url = gateway(hide=NO_TRACES).url
    (problem,) = scan(store, url).problems
    assert "cannot tell internal transfers" in str(problem)
    assert stored(store) == Counter(t for t in story.transfers if t.kind != Kind.INTERNAL)
    # Between them lie blocks without a transaction.
    assert gaps(store, story.head) == [(Kind.INTERNAL, 0, 24), (Kind.INTERNAL, 61, story.head)]
    for first in (1, story.head - 5):
        span = Span(raw(story.mule), Kind.INTERNAL, first, story.head)
        with pytest.raises(ProviderError, match="internal transfers"):
            with_node(url, lambda node: whole_history(node, span))  # noqa: B023
