"""Transfers that other crawlers have lost, doubled or invented."""

from collections import Counter
from contextlib import closing

import pytest

from ingest.kinds import FUNGIBLE_KINDS, Kind
from ingest.store.database import Store
from ingest.transfer import ETH
from tests.ingest.node.driver import histories, scan, stored
from tests.ingest.node.gateway import ROUTES, Gateway
from tests.ingest.node.story import ETHER, raw

NORMAL, INTERNAL, TOKEN = FUNGIBLE_KINDS


@pytest.fixture(scope="module", params=["trace_block", "callTracer", "by address"])
def rows_of(request, new_database, story, story_answers):
    """What is known of one step of the story, as (kind, sender, receiver, value)."""
    if request.param == "by address":
        rows = Counter()
        for own in histories(story.anvil.url, story.addresses, last=story.settled).values():
            rows |= own
    else:
        with (
            closing(Store(new_database())) as store,
            closing(Gateway(story_answers, hide=ROUTES[request.param])) as gateway,
        ):
            scan(store, gateway.url, last=story.settled)
            rows = stored(store)
    return lambda step: sorted(
        (row.kind, "0x" + row.sender.hex(), "0x" + row.receiver.hex(), row.value)
        for row in rows.elements()
        if row.tx_hash == raw(story.steps[step]) and not row.failed
    )


def test_case_11_the_root_frame_is_not_an_internal_transfer(story, rows_of):
    assert rows_of("forward") == [
        (NORMAL, story.thief, story.relay, 10 * ETHER),
        (INTERNAL, story.relay, story.mule, 10 * ETHER),
    ]


def test_case_12_nothing_moves_under_a_failed_frame(story, rows_of):
    assert rows_of("revert") == []
    assert rows_of("swallow") == [
        (NORMAL, story.thief, story.relay, ETHER),
        (INTERNAL, story.relay, story.thief, ETHER),
    ]


def test_case_13_a_delegatecall_pays_nothing_to_the_implementation(story, rows_of):
    assert rows_of("delegate") == [
        (NORMAL, story.thief, story.relay, ETHER),
        (INTERNAL, story.relay, story.mule, ETHER),
    ]


def test_case_14_an_nft_id_is_not_an_amount(story, rows_of):
    assert rows_of("oddities") == [
        (NORMAL, story.stranger, story.token, 0),
        (Kind.ERC721, story.thief, story.mule, 1),
    ]


def test_case_15_an_approval_is_not_a_transfer(story, rows_of):
    assert rows_of("token") == [
        (NORMAL, story.thief, story.token, 0),
        (TOKEN, story.thief, story.mule, 500),
    ]


def test_case_16_a_forged_transfer_is_kept_apart_from_its_signer(story, rows_of):
    assert rows_of("poison") == [
        (NORMAL, story.stranger, story.token, 0),
        (TOKEN, story.thief, story.lookalike, 0),
    ]


def test_case_25_a_delegated_account_needs_no_look_up(story, gateway):
    assert (
        story.anvil.call("eth_getCode", story.delegated, "latest") == "0xef0100" + story.library[2:]
    )
    front, account = gateway(), raw(story.delegated)
    (rows,) = histories(front.url, [account]).values()
    assert {(t.kind, t.asset, t.value) for t in rows if t.sender == account} == {
        (INTERNAL, ETH, 5),
        (TOKEN, account, 11),
    }
    assert not {"eth_getCode", "eth_call"} & front.calls.keys()


def test_the_log_of_a_native_transfer_is_not_a_token(story, rows_of):
    assert [row[0] for row in rows_of("native")] == [NORMAL]
