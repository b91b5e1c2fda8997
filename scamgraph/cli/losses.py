"""`scamgraph losses`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.summary import print_problems, print_summary
from scamgraph.words import amount, count, dollars

if TYPE_CHECKING:
    from scamgraph.jobs.losses.answer import WalletLosses

_BAITS_SHOWN = 5
_KINDS = {
    "approval": "taken through an approval",
    "drainer_call": "paid to a drainer's contract",
    "swept": "swept with the wallet's key",
    "look_alike": "paid to a look-alike address",
    "listed_scam": "paid to a listed scam",
}


@limit_options("max_history")
@provider_options("label_mirror", "no_sync", "offline")
def losses(
    address: common.Address,
    trace: Annotated[bool, option("Also follow the money of them all.", "--trace")] = False,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Read a victim's wallet, and list what looks like theft.

    Exits 3 if the wallet could not be read whole.
    """
    if trace and json:
        raise InputError("Choose --trace or --json. Each loss in the JSON has its command.")
    with open_workspace(**providers) as workspace:
        found, graph = workspace.losses(address, **limits), None
        left = limits["max_calls"] and limits["max_calls"] - found.calls
        if trace and found.seeds and left != 0:
            graph = workspace.crawl(found.seeds, graph=found.graph, **limits | {"max_calls": left})
    if json:
        print_json(found.losses)
        for warning in found.warnings:
            note(warning.message, "yellow")
    else:
        _print_losses(found)
    if graph:
        say()
        print_summary(graph)
        print_problems(graph.stored.problems)
    elif found.command and not json:
        say(f"\nTo follow {'them all' if found.losses[1:] else 'it'}:\n  {found.command}", "bold")
    if not found.complete:
        note(f"INCOMPLETE. {' '.join(found.problems)}", "yellow")
    if not found.complete or (trace and found.seeds and not (graph and graph.complete)):
        raise typer.Exit(common.INCOMPLETE)


def _print_losses(found: "WalletLosses") -> None:
    from graphgen.query.outcomes.rows import add_up

    read = f"the {count(found.transfers, 'transfer')} of {found.address}"
    if found.losses:
        total = dollars(add_up(loss.usd for loss in found.losses))
        say(f"{count(len(found.losses), 'loss')} ({total}) in {read}.", "bold")
    else:
        say(f"Nothing looks like theft in {read}.", "bold")
        say("A payment to an unlisted fraud looks like any other. Give its hash to `crawl`.")
    for loss in found.losses:
        assets = ", ".join(f"{amount(each.amount)} {each.symbol}" for each in loss.amounts)
        how = "likely" if loss.certainty == "likely" else "could be"
        say(f"\n{loss.time:%Y-%m-%d %H:%M} UTC: {assets} ({dollars(loss.usd)})", "bold")
        say(f"  Theft ({how}): {_KINDS[loss.kind]}. It went to {loss.thief}.")
        say(f"  {loss.grounds}")
        say(f"  {loss.command if found.losses[1:] else loss.tx_hash}", "dim")
    baits = [one for one in found.warnings if one.kind == "look_alike"]
    if found.warnings:
        say("\nWarnings:", "bold")
    for warning in (*(one for one in found.warnings if one not in baits), *baits[-_BAITS_SHOWN:]):
        say(f"  {warning.message}", "yellow")
    if baits[_BAITS_SHOWN:]:
        say(f"  … and {len(baits) - _BAITS_SHOWN:,} earlier look-alikes, which --json names.")
