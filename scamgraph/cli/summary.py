"""A graph's summary, for people and as JSON."""

from typing import TYPE_CHECKING

from scamgraph.cli.console import console, note, say, table
from scamgraph.words import amount, count

if TYPE_CHECKING:
    from scamgraph.api.graph import Graph

_EXITS_SHOWN, _TOKENS_SHOWN = 15, 5


def summary_json(graph: "Graph") -> dict[str, object]:
    from msgspec.structs import asdict

    head = {"graph": graph.name, "complete": graph.complete, "end_block": graph.end_block}
    return head | asdict(graph.summary)


def print_summary(graph: "Graph") -> None:
    summary = graph.summary
    say(
        f"Graph {graph.name}: {count(summary.addresses, 'address')} and "
        f"{count(summary.edges, 'transfer')} from {count(summary.seeds, 'seed')}, up to block "
        f"{graph.end_block:,}. {'Complete' if graph.complete else 'INCOMPLETE'}.",
        "bold",
    )
    hops = table("Hop", *(f">{hop}" for hop in range(len(summary.by_hop[:21]))))
    hops.add_row("Addresses", *(f"{addresses:,}" for addresses in summary.by_hop[:21]))
    say()
    console().print(hops)
    say()
    sent = ", ".join(f"{amount(total.amount)} {total.symbol}" for total in summary.sent_by_seeds)
    say(f"The seeds sent {sent or 'nothing that is followed'}.")
    if summary.exits:
        _print_exits(graph)
    if tokens := summary.unfollowed_tokens:
        named = [f"{token.symbol or '?':.20} {token.address}" for token in tokens[:_TOKENS_SHOWN]]
        more = f", and {len(tokens) - _TOKENS_SHOWN:,} more" if tokens[_TOKENS_SHOWN:] else ""
        say(
            f"\nTokens that left a seed and are not followed (see --token): "
            f"{', '.join(named)}{more}."
        )


def print_problems(graph: "Graph") -> None:
    for problem in graph.summary.problems[:5]:
        named = ", ".join(problem.addresses[:3]) + (", …" if problem.count > 3 else "")
        note(
            f"{problem.reason} Not fully read: {count(problem.count, 'address')} ({named}).",
            "yellow",
        )


def _print_exits(graph: "Graph") -> None:
    # The services that one can call, or that hide the money, come before the rest.
    exits = sorted(graph.summary.exits, key=lambda exit_: exit_.stop not in ("exchange", "mixer"))
    rows = table("Reached", "Kind", ">Traced", "Asset", ">Transfers", ">Deposit addresses")
    for exit_ in exits[:_EXITS_SHOWN]:
        owner, stop, deposits = exit_.owner, exit_.stop, f"{exit_.deposit_addresses or ''}"
        for total in exit_.totals:
            rows.add_row(
                owner, stop, amount(total.traced), total.symbol, f"{total.transfers:,}", deposits
            )
            owner = stop = deposits = ""
        if not exit_.totals:
            rows.add_row(owner, stop, "not swept", "", "", deposits)
    say()
    console().print(rows)
    if rest := exits[_EXITS_SHOWN:]:
        say(f"… and {len(rest):,} more; see --json or `scamgraph report`.")
