"""`scamgraph refresh`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from graphgen.crawl.progress import ignore_progress
from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.summary import print_problems
from scamgraph.words import ago, count, parse_age

if TYPE_CHECKING:
    from scamgraph.api.graph import Graph
    from scamgraph.jobs.refresh import RefreshedGraph, RefreshResult


@limit_options("remembered_max_history")
@provider_options("label_mirror", "no_sync", "offline")
def refresh(
    graph: Annotated[str | None, option("Only this graph (default: all).", metavar="NAME")] = None,
    every: Annotated[
        str | None, option("Keep running, with a round this often, such as 30s.", metavar="AGE")
    ] = None,
    max_age: Annotated[
        str | None, option("Exit 3 if a graph ends at an older block (default: 7d).", metavar="AGE")
    ] = None,
    alert: Annotated[
        list[str] | None,
        option("Send the events there too; repeatable (env: SCAMGRAPH_ALERT).", metavar="URL"),
    ] = None,
    alert_min_usd: Annotated[
        float | None, option("The least sum that is worth an alert (default: 0).", metavar="USD")
    ] = None,
    *,
    limits: Limits,
    providers: Providers,
    distributed: common.Distributed = False,
    json: common.Json = False,
) -> None:
    """Bring the labels and every graph up to date, and say what is new. Made for cron."""
    with open_workspace(
        **providers, max_age=max_age, alert=alert, alert_min_usd=alert_min_usd
    ) as workspace:
        if every is not None:
            workspace.progress, limits["distributed"] = ignore_progress, distributed
            workspace.keep_refreshing(parse_age(every), _RoundPrinter(json), graph, **limits)
            return
        result = workspace.refresh(graph, distributed=distributed, mark_told=False, **limits)
    if json:
        print_json(_result_json(result))
    for one in result.graphs:
        if not json:
            _print_news(one)
        _print_shortfall(one)
    sys.stdout.flush()  # an event is told only once it is out
    with workspace:
        workspace.mark_told(result.events)
    _print_notes(result)
    if not result.ok:
        raise typer.Exit(INCOMPLETE)


class _RoundPrinter:
    """Prints the first round, and then what is new. With JSON, each round is one line."""

    def __init__(self, json: bool) -> None:
        self._json = json
        self._troubles: object = None

    def __call__(self, result: "RefreshResult[Graph]") -> None:
        import msgspec

        troubles = (
            [
                (one.graph.name, one.too_stale, [p.reason for p in one.problems])
                for one in result.graphs
            ],
            result.alert_problems,
        )
        has_changed, self._troubles = troubles != self._troubles, troubles
        if self._json:
            print(msgspec.json.encode(_result_json(result), enc_hook=str).decode())
        for one in result.graphs:
            news = one.news
            if not self._json and news and (has_changed or news.events or news.edge_change):
                _print_news(one)
            if has_changed:
                _print_shortfall(one)
        sys.stdout.flush()
        if has_changed:
            _print_notes(result)


def _print_notes(result: "RefreshResult[Graph]") -> None:
    for problem in result.alert_problems:
        note(problem, "yellow")
    if not result.graphs:
        note("There is no graph to refresh yet. Make one with `scamgraph crawl --seeds`.")


def _result_json(result: "RefreshResult[Graph]") -> dict[str, object]:
    return {"calls": result.calls, "graphs": [_as_json(one) for one in result.graphs]}


def _as_json(one: "RefreshedGraph[Graph]") -> dict[str, object]:
    return {
        "graph": one.graph.name,
        "complete": one.graph.complete and not one.problems,
        "end_block": one.graph.end_block,
        "fresh_as_of": one.fresh_as_of,
        "too_stale": one.too_stale,
        "problems": one.problems,
        "news": one.news,
    }


def _print_shortfall(one: "RefreshedGraph[Graph]") -> None:
    graph, when = one.graph, ago(one.fresh_as_of)
    print_problems(one.problems)
    if not graph.complete:
        note(f"The graph {graph.name} is incomplete; it was last whole {when}.")
    elif one.problems:
        note(
            f"The refresh of {graph.name} is unfinished, and the next one goes on with it. "
            f"Meanwhile the graph stays whole at block {graph.end_block:,}, made {when}."
        )
    elif one.too_stale:
        note(
            f"The graph {graph.name} ends at a block that was made {when}, which is past "
            "--max-age. Check that the provider keeps up with the chain.",
            "yellow",
        )


def _print_news(one: "RefreshedGraph[Graph]") -> None:
    from scamgraph.jobs.events import describe_event

    if (news := one.news) is None:
        return
    changes = {
        "new seed": len(news.seeds_added),
        "dropped seed": len(news.seeds_dropped),
        "new address": news.addresses_added,
        "dropped address": news.addresses_dropped,
        "more transfer" if news.edge_change > 0 else "fewer transfer": abs(news.edge_change),
    }
    said = ", ".join(count(number, noun) for noun, number in changes.items() if number)
    said = said or (count(len(news.events), "event") if news.events else "nothing new")
    say(f"Graph {one.graph.name} at block {one.graph.end_block:,}: {said}.", "bold")
    for event in sorted(news.events, key=lambda one: (one.kind != "cash_out", -(one.usd or 0))):
        say(f"  {describe_event(event)} (#{event.id})")
