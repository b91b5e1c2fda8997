from datetime import UTC, datetime

import pytest

from graphgen.rules.options import GraphOptions
from scamgraph import InputError


@pytest.mark.parametrize(
    "text", ["2024-03-25", "25.03.2024", "3/25/2024", "25 March 2024", "2024/3/25"]
)
def test_a_date_in_any_clear_spelling_is_the_whole_day(text):
    options = GraphOptions.parse(since=text, until=text)
    assert options.since == datetime(2024, 3, 25, tzinfo=UTC)
    assert options.until == datetime(2024, 3, 25, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"since": "01/02/2024"}, "more than one date"),
        ({"since": "March"}, "more than one date"),
        ({"until": "soon"}, "block number, or a date"),
        ({"since": "1700000000"}, "no block number"),
        ({"since": 9, "until": 3}, "before --since"),
        ({"min_value": "1,5"}, "whole units"),
        ({"min_value": 10**18}, "'wei'"),
        ({"max_hops": 0}, "--max-hops"),
        ({"stop_at": "exchanges"}, "'exchanges' is none of"),
        ({"kinds": "none"}, "--kinds"),
        ({"tokens": ["USDT"]}, "not an address"),
        ({"preset": "other"}, "no preset"),
        ({"hops": 3}, "--hops"),
    ],
)
def test_a_bad_option_names_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        GraphOptions.parse(**given)


def test_options_that_mean_the_same_are_equal_and_survive_storage():
    one = GraphOptions.parse(
        stop_at=["Mixer", "exchange"],
        since="9,000,000",
        until="2024-03-05T10:00+02:00",
        min_value="0.50",
    )
    assert one == GraphOptions.parse(
        stop_at="exchange, mixer", since=9_000_000, until="2024-03-05 08:00", min_value=0.5
    )
    assert GraphOptions(**one.model_dump(mode="json")) == one
