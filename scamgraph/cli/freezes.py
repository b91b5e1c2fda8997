"""The part of a summary that says what an issuer could freeze."""

import shlex
from typing import TYPE_CHECKING

from scamgraph.cli.chain_option import on_this_chain
from scamgraph.cli.console import console, say, table
from scamgraph.words import amount

if TYPE_CHECKING:
    from scamgraph.api.graph import Graph

_SHOWN = 10
_FROZEN = {"frozen": "yes", "not_frozen": "no", "unknown": "unknown"}


def print_freezes(graph: "Graph") -> None:
    if not (funds := graph.freezes()):
        return
    is_elsewhere = graph.stored.spec.ties.home is not None
    evidence = (
        f"scamgraph evidence --chain {graph.chain}" if is_elsewhere else on_this_chain("evidence")
    )
    rows = table(
        "Can be frozen" + f" on {graph.chain}" * is_elsewhere, ">Amount", "Issuer", "Frozen"
    )
    for one in funds[:_SHOWN]:
        held = f"{amount(one.amount)} {one.symbol}"
        rows.add_row(one.address, held, one.issuer, _FROZEN[one.status or "unknown"])
    say()
    console().print(rows)
    if rest := funds[_SHOWN:]:
        say(f"… and {len(rest):,} more; see --json.")
    for issuer in sorted({one.issuer for one in funds if one.issuer and one.status != "frozen"}):
        command = f"{evidence} {issuer} --graph {shlex.quote(graph.name)}"
        folder = issuer.lower() + f"-{graph.chain}" * is_elsewhere
        say(f"To ask {issuer} to freeze it: {command} --out {folder}")
