"""`scamgraph victims`, `funders`, `note` and `notes`: who the addresses of a case are."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli import console as terminal
from scamgraph.cli.chain_option import on_this_chain
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import console, print_json, say, table
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.words import amount, count, dollars

if TYPE_CHECKING:
    from graphgen.query.cases.first_gas import FirstGas
    from graphgen.query.cases.victims import Victim
    from graphgen.store.notes import AddressNote

_VICTIMS_SHOWN, _ASSETS_SHOWN = 50, 3
_BASES = {"theft": "robbed", "paid_a_seed": "paid a seed"}
_NO_LEAD = {"traced": "paid with the traced money", "none": "never given coin for gas"}


def victims(
    graph: common.GraphName = None,
    out: Annotated[Path | None, option("Also write a CSV file.", metavar="FILE.csv")] = None,
    csv: Annotated[bool, option("Print the result as CSV.", "--csv")] = False,
    json: common.Json = False,
) -> None:
    """List who lost by a graph's thefts, or paid its seeds, with the sums and the dates."""
    from scamgraph.jobs.victims import victims_csv

    if csv and json:
        raise InputError("Choose --csv or --json. To get both, add --out FILE.csv to --json.")
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        found, notes = stored.victims(out), workspace.notes()
    if json:
        print_json(found)
    elif csv:
        print(victims_csv(found, notes), end="")
    else:
        _print_victims(found, stored.name)
    common.warn_if_incomplete(stored)


def _print_victims(found: list["Victim"], graph: str) -> None:
    from graphgen.query.outcomes.rows import add_up

    if not found:
        say(f"The graph {graph} shows no victim.")
        return
    total = dollars(add_up(one.usd for one in found))
    say(f"{count(len(found), 'victim')} in the graph {graph}, who lost {total}:", "bold")
    rows = table("Victim", ">Dollars", "Assets", "First (UTC)", "Last (UTC)", "How")
    for one in found[:_VICTIMS_SHOWN]:
        assets = [f"{amount(each.amount)} {each.symbol}" for each in one.amounts]
        refund = f", got {dollars(one.refunded_usd)} back" if one.refunded_usd else ""
        rows.add_row(
            one.address,
            dollars(one.usd),
            ", ".join(assets[:_ASSETS_SHOWN]) + ", and more" * bool(assets[_ASSETS_SHOWN:]),
            f"{one.first:%Y-%m-%d %H:%M}",
            f"{one.last:%Y-%m-%d %H:%M}",
            _BASES[one.basis] + refund,
        )
    console().print(rows)
    if rest := found[_VICTIMS_SHOWN:]:
        say(f"… and {len(rest):,} more; see --csv.")
    if any(one.basis == "paid_a_seed" for one in found):
        say("Whoever paid a seed is only a possible victim: an accomplice pays too.")


@limit_options()
@provider_options("offline")
def funders(
    graph: common.GraphName = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Say who paid the first gas of each seed and main mule. An exchange knows that customer.

    Exits 3 if the beginning of a history could not be read.
    """
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        found = stored.funders(**limits)
    if json:
        print_json(found)
    else:
        _print_funders(found, stored.name)
    common.warn_if_incomplete(stored)
    if unread := sum(one.answer == "unread" for one in found):
        terminal.note(f"INCOMPLETE: {count(unread, 'address')} could not be read.", "yellow")
        raise typer.Exit(common.INCOMPLETE)


def _print_funders(found: list["FirstGas"], graph: str) -> None:
    from graphgen.query.cases.first_gas import exchange_of

    rows = table("Address", "Role", "First gas from", ">Amount", "Day")
    for one in found:
        if (paid := one.payment) and one.answer == "lead":
            payer = f"{paid.owner} ({paid.stop})" if paid.owner else paid.payer
            given = f"{amount(paid.amount)} {paid.symbol}"
            rows.add_row(one.address, one.role, payer, given, f"{paid.time:%Y-%m-%d}")
        else:
            rows.add_row(one.address, one.role, _NO_LEAD.get(one.answer, "unknown"))
    console().print(rows)
    say("These are leads. Whoever paid may be a victim, or may only have sold the coin.")
    for exchange in dict.fromkeys(filter(None, map(exchange_of, found))):
        words = shlex.join([exchange, "--graph", graph, "--out", "DIR"])
        say(f"To ask {exchange} for its customer: {on_this_chain('evidence')} {words}")


def note(
    address: common.Address,
    text: Annotated[
        str | None, typer.Argument(help="The note.", metavar="[TEXT]", show_default=False)
    ] = None,
    name: Annotated[str | None, option("What to call it.", metavar="TEXT")] = None,
    flagged: Annotated[str | None, option("The same as TEXT.", "--note", metavar="TEXT")] = None,
    remove: Annotated[bool, option("Remove its name and its note.", "--remove")] = False,
    json: common.Json = False,
) -> None:
    """Give an address a name and a note of your own. They change no trace, and enter no letter."""
    if text is not None and flagged is not None:
        raise InputError("Give the note once.")
    text = flagged if text is None else text
    if remove and (name or text):
        raise InputError("Give a name or a note, or --remove, but not both.")
    with open_workspace() as workspace:
        stored = workspace.note(address, name="" if remove else name, note="" if remove else text)
    if json:
        print_json(stored)
    else:
        _print_notes(
            [stored] if stored.name or stored.note else [], f"{stored.address} has no note."
        )


def notes(json: common.Json = False) -> None:
    """List your names and notes."""
    with open_workspace() as workspace:
        found = list(workspace.notes().values())
    if json:
        print_json(found)
    else:
        _print_notes(found, "There are no notes.")


def _print_notes(found: list["AddressNote"], if_none: str) -> None:
    terminal.own_names.clear()  # they have a column here
    rows = table("Address", "Name", "Note")
    for each in found:
        rows.add_row(each.address, each.name, each.note)
    console().print(rows if found else if_none)
