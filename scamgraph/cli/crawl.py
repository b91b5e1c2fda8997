"""`scamgraph crawl`."""

from typing import Annotated, Any

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import note, print_json
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.summary import print_problems, print_summary, summary_json
from scamgraph.words import count


def _which(help: str, metavar: str | None, *names: str) -> Any:
    return option(help, *names, panel="Which graph (stored with it)", metavar=metavar)


@limit_options("remembered_max_history", "refetch")
@provider_options("label_mirror", "no_sync", "offline")
def crawl(
    named: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SEEDS]...",
            help="Addresses, hashes, HASH:ADDRESS, explorer links, files of them, or - for stdin.",
            show_default=False,
        ),
    ] = None,
    seeds: Annotated[
        bool, option("Crawl the seeds that follow or, with none, the consensus seeds.", "--seeds")
    ] = False,
    graph: Annotated[
        str | None,
        _which(
            "Its name (default: from the seeds). With no seeds, crawls that graph again.", "NAME"
        ),
    ] = None,
    min_sources: Annotated[
        int | None, _which("Sources that must list a consensus seed (default: 3).", "N")
    ] = None,
    source: Annotated[
        str | None, _which("Take the seeds from this one list, such as blocksec.", "NAME")
    ] = None,
    max_hops: Annotated[
        int | None, _which("The longest path from a seed (default: 10).", "N")
    ] = None,
    strategy: Annotated[
        str | None,
        _which(
            "value (default) follows the seeds' money; flow, every later payment; bfs, any.",
            "value|flow|bfs",
        ),
    ] = None,
    min_traced: Annotated[
        str | None, _which("The least traced sum that is followed (default: 10).", "USD")
    ] = None,
    max_addresses: Annotated[
        str | None,
        _which("Past this many addresses to read, the least sum doubles (default: 5000).", "N"),
    ] = None,
    rule: Annotated[
        str | None,
        _which("Which of its money a payment spends (default: haircut).", "haircut|fifo|lifo"),
    ] = None,
    direction: Annotated[
        str | None, _which("Where the money went (default), or came from.", "out|in|both")
    ] = None,
    stop_at: Annotated[
        list[str] | None,
        _which(
            "Where a trail ends: any of exchange, mixer, bridge, dex, protocol, token, burn, "
            "deposit and hub, joined by commas (default: all), or none.",
            "KINDS",
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        _which(
            "Any of normal, internal, token, erc721 and erc1155, joined by commas; nft is the last "
            "two (default: all).",
            "LIST",
        ),
    ] = None,
    token: Annotated[
        list[str] | None,
        _which("Treat it as a listed token; repeatable.", "ADDRESS"),
    ] = None,
    min_value: Annotated[
        str | None,
        _which("Count only transfers above this, in whole units of their asset.", "AMOUNT"),
    ] = None,
    since: Annotated[str | None, _which("The first day or block.", "DATE|BLOCK")] = None,
    until: Annotated[str | None, _which("The last day or block.", "DATE|BLOCK")] = None,
    hub_sends: Annotated[
        int | None, _which("Transactions with other money that make a hub (default: 1000).", "N")
    ] = None,
    one_chain: Annotated[
        bool, _which("End the trail at every bridge.", None, "--one-chain")
    ] = False,
    preset: Annotated[str | None, _which("Aparecium's Algorithm 1.", "paper")] = None,
    *,
    limits: Limits,
    providers: Providers,
    distributed: common.Distributed = False,
    json: common.Json = False,
) -> None:
    """Follow the money from scam addresses, and store the graph.

    Exits 3 if the graph is incomplete; the same command then resumes it.
    """
    options: dict[str, Any] = {
        "min_sources": min_sources,
        "source": source,
        "max_hops": max_hops,
        "strategy": strategy,
        "min_traced": min_traced,
        "max_addresses": max_addresses,
        "rule": rule,
        "direction": direction,
        "stop_at": stop_at or None,
        "kinds": kinds or None,
        "tokens": token or None,
        "min_value": min_value,
        "since": since,
        "until": until,
        "hub_sends": hub_sends,
        "one_chain": one_chain or None,
        "preset": preset,
    }
    limits["distributed"] = distributed
    again = not seeds and not named
    given = {name: value for name, value in options.items() if value is not None}
    if again and (graph is None or given.keys() - {"max_hops", "min_traced", "max_addresses"}):
        raise InputError("Say what to crawl: --seeds alone, or --seeds with addresses or files.")
    with open_workspace(**providers) as workspace:
        if again:
            result = workspace.graph(graph).crawl(**given, **limits)
        else:
            result = workspace.crawl(named or None, graph=graph, **limits, **options)
    if json:
        print_json(summary_json(result) | {"calls": result.calls})
    else:
        print_summary(result)
    if result.complete:
        note(
            f"Made {count(result.calls, 'call')}. Next: `scamgraph report --out FILE.html`, "
            "or `scamgraph export --out DIR`."
        )
        return
    print_problems(result.stored.problems)
    advice = (
        "Run it without --offline, or see `import --complete-for`"
        if providers["offline"]
        else "The same command resumes it"
    )
    note(
        f"Made {count(result.calls, 'call')}. The graph is stored but incomplete. {advice}.",
        "yellow",
    )
    if not providers["offline"] and limits["max_calls"] is None:
        note(common.SEE_DOCTOR, "yellow")
    if result.stored.is_draft:
        note(f"Until it is whole, the graph {result.stored.spec.name} stays as it was.", "yellow")
    raise typer.Exit(INCOMPLETE)
