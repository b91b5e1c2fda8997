"""The part of a summary that tells of bridges and other chains."""

from typing import TYPE_CHECKING

from scamgraph.cli.console import say
from scamgraph.words import amount, count, dollars

if TYPE_CHECKING:
    from graphgen.query.outcomes.crossings import Onward
    from scamgraph.api.graph import Graph

_CROSSINGS_SHOWN, _LEADS_SHOWN = 10, 3


def print_crossings(graph: "Graph") -> None:
    from graphgen.query.outcomes.crossings import by_recipient

    case, graphs = graph.all_chains, (graph, *graph.parts().values())
    onward = by_recipient(one for each in graphs for one in each.crossings() if one.chain)
    if onward:
        say("\nAcross bridges:", "bold")
    for one in onward[:_CROSSINGS_SHOWN]:
        _print_onward(one, f" from {one.from_chain}" if case.chains[1:] else "")
    if rest := onward[_CROSSINGS_SHOWN:]:
        say(f"… and {len(rest):,} more; see --json or `scamgraph report`.")
    for part in case.chains[1:]:
        size = f"{count(part.addresses, 'address')} and {count(part.edges, 'transfer')}"
        state = "" if part.complete else " INCOMPLETE."
        say(f"  Followed on {part.chain}: {size}, up to block {part.end_block:,}.{state}")
    for closed in case.closed:
        advice = closed.opens or "scamgraph cannot read that chain."
        say(f"  {dollars(closed.usd)} waits on {closed.chain}. {advice}")
    if case.leads:
        say(f"\n{count(len(case.leads), 'lead')} on other chains, in no total:", "bold")
    for lead in case.leads[:_LEADS_SHOWN]:
        say(f"  {dollars(lead.usd)}: {lead.grounds} To follow it:")
        say(f"    {lead.command}")


def _print_onward(one: "Onward", origin: str) -> None:
    traced = ", ".join(f"{amount(total)} {symbol}" for symbol, total in one.traced.items())
    whom = f", for {one.recipient}" if one.recipient else ""
    said = f"{traced} went by {one.bridge}{origin} to {one.chain}{whom}."
    say(f"  {' '.join(filter(None, (said, one.finding, one.note)))}")
    for line in (one.memo and f"Its memo: {one.memo}", one.explorer_url, one.command):
        if line:
            say(f"    {line}")
