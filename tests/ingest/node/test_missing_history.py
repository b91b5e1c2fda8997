"""Nodes that lag, have pruned, or predate a field."""

import itertools
from collections import Counter

import pytest

from ingest.errors import MissingHistoryError, ProviderError
from ingest.providers.node import chain
from ingest.transfer import Kind, genesis_transfer
from tests.ingest.node.driver import by_address, gaps, histories, scan, stored, with_node
from tests.ingest.node.gateway import NO_TRACES, ROUTES, refusal
from tests.ingest.node.story import raw


def height(item):
    number = item.get("blockNumber", item.get("number"))
    return int(number, 16) if isinstance(number, str) else number


def holding(keep, answer):
    """The answer of a node that has only some blocks, and says nothing of the others."""
    result = answer.get("result")
    if isinstance(result, list):
        return {"result": [item for item in result if keep(height(item))]}
    if isinstance(result, dict) and "txs" in result:
        kept = {key: [x for x in result[key] if keep(height(x))] for key in ("txs", "receipts")}
        return {"result": result | kept}
    if isinstance(result, dict) and not keep(height(result)):
        return {"result": None}
    return answer


@pytest.fixture
def far_behind(monkeypatch):
    """The story's first blocks count as long past."""
    monkeypatch.setattr(chain, "_LAG_BLOCKS", 50)


@pytest.mark.parametrize("behind", ["its logs", "every other reply"])
def test_case_18_a_server_behind_the_head_loses_nothing(store, story, gateway, behind):
    turns = Counter()

    def balance(method, params, ask):
        turns[key := (method, str(params))] += 1
        lags = method == "eth_getLogs" if behind == "its logs" else turns[key] % 2
        if lags and "latest" not in params:
            return holding(lambda block: block <= story.head - 20, ask())
        return None

    url, addresses = gateway(on_call=balance).url, [raw(story.mule), raw(story.heir)]
    assert histories(url, addresses) == by_address(story.transfers, addresses)
    assert scan(store, url, addresses=story.addresses).problems == []
    assert stored(store) == Counter(story.transfers)


@pytest.mark.parametrize(
    ("kind", "route", "pruned"),
    [
        (Kind.TOKEN, "everything", ("eth_getLogs",)),
        (Kind.TOKEN, "everything", ("eth_getLogs", "Receipt")),
        (Kind.NORMAL, "everything", ("ots_",)),
        (Kind.INTERNAL, "trace_filter", ("trace_",)),
    ],
)
def test_case_19_a_pruned_index_is_not_an_empty_history(
    story, gateway, far_behind, kind, route, pruned
):
    horizon = story.of_step("poison")[0].block

    def prune(method, _, ask):
        is_pruned = any(part in method for part in pruned)
        return holding(lambda block: block >= horizon, ask()) if is_pruned else None

    url, thief = gateway(hide=ROUTES[route], on_call=prune).url, [raw(story.thief)]
    with pytest.raises(MissingHistoryError, match="start from a later block"):
        histories(url, thief, [kind])
    kept = [row for row in story.transfers if row.block >= horizon]
    assert histories(url, thief, [kind], first=horizon) == by_address(kept, thief, [kind])


@pytest.mark.parametrize("watched", [False, True])
def test_case_19_pruned_receipts_leave_a_gap(store, story, gateway, far_behind, watched):
    def prune(method, _, ask):
        is_pruned = method == "eth_getLogs" or "Receipt" in method
        return holding(lambda block: block > 20, ask()) if is_pruned else None

    thief = raw(story.thief)
    result = scan(store, gateway(on_call=prune).url, addresses=[thief] if watched else None)
    assert {type(problem) for problem in result.problems} == {MissingHistoryError}
    assert gaps(store, story.head, thief) == [(k, 0, 24) for k in Kind if k != Kind.INTERNAL]


def test_blocks_refused_as_pruned_end_the_scan(store, story, gateway):
    def prune(method, params, _):
        if method == "eth_getBlockByNumber" and params[0] in map(hex, range(20)):
            return refusal("pruned history unavailable", 4444)
        return None

    url = gateway(on_call=prune).url
    (problem,) = scan(store, url).problems
    assert "use an archive node" in str(problem)
    assert scan(store, url, first=20).problems == []
    assert gaps(store, story.head) == [(kind, 0, 19) for kind in Kind]
    with pytest.raises(MissingHistoryError):
        with_node(url, lambda node: node.block_near(story.transfers[0].timestamp, "after"))


def test_a_date_is_placed_between_blocks(story):
    row = story.of_step("theft")[0]
    moments = [0, row.timestamp - 1, row.timestamp, row.timestamp + 1, 2**40]

    async def job(node):
        return [
            await node.block_near(*ask) for ask in itertools.product(moments, ("before", "after"))
        ]

    n = row.block
    expected = [0, 0, n - 1, n, n, n, n, n + 1, story.head, story.head + 1]
    assert with_node(story.anvil.url, job) == expected


def test_a_node_without_finality_says_none(story, gateway):
    def no_tag(_, params, __):
        return refusal("finalized block not found") if "finalized" in params else None

    async def job(node):
        return await node.header("finalized"), await node.header(story.head + 1)

    assert with_node(gateway(on_call=no_tag).url, job) == (None, None)


@pytest.mark.parametrize("timestamp", [None, "0x0"])
def test_a_log_without_a_timestamp_takes_its_blocks(story, gateway, timestamp):
    def unstamped(method, _, ask):
        if method == "eth_getLogs":
            return {"result": [log | {"blockTimestamp": timestamp} for log in ask()["result"]]}
        return None

    mule = [raw(story.mule)]
    assert histories(gateway(on_call=unstamped).url, mule) == by_address(story.transfers, mule)


def before_byzantium(story):
    """No status, no effective price, and all gas used by a failure or a plain payment."""
    spent = {"0x" + t.tx_hash.hex(): t for t in story.transfers if t.failed or t.gas_used == 21_000}

    def age(value):
        if isinstance(value, list):
            return list(map(age, value))
        if not isinstance(value, dict):
            return value
        if "input" in value and value.get("hash") in spent:
            value = value | {"gas": hex(spent[value["hash"]].gas_used)}
        return {k: age(v) for k, v in value.items() if k not in ("status", "effectiveGasPrice")}

    return lambda _, __, ask: age(ask())


@pytest.mark.parametrize("route", ["trace_block", "callTracer"])
def test_before_byzantium_a_trace_tells_what_failed(store, story, gateway, route):
    url = gateway(hide=ROUTES[route], on_call=before_byzantium(story)).url
    assert scan(store, url).problems == []
    assert stored(store) == Counter(story.transfers)


def test_before_byzantium_success_is_not_guessed(store, story, gateway):
    url = gateway(hide=NO_TRACES, on_call=before_byzantium(story)).url
    assert scan(store, url, last=4, kinds=[Kind.NORMAL]).problems == []
    (problem,) = scan(store, url, kinds=[Kind.NORMAL]).problems
    assert isinstance(problem, ProviderError)
    assert "before Byzantium" in str(problem)


def test_mainnet_allocations_are_given_by_address_and_left_open_by_a_scan(store, story, gateway):
    url = gateway(on_call=lambda method, *_: method == "eth_chainId" and {"result": "0x1"}).url
    victim, heir = raw(story.victim), raw(story.heir)
    time = int(story.anvil.call("eth_getBlockByNumber", "0x0", False)["timestamp"], 16)
    assert histories(url, [victim, heir], last=1) == {
        victim: Counter([genesis_transfer(victim, 10**22, time)]),
        heir: Counter(),
    }
    assert scan(store, url).problems == []
    assert gaps(store, story.head) == [(Kind.NORMAL, 0, 0)]
