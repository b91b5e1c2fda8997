"""`scamgraph doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import print_json, say
from scamgraph.cli.fetch_options import Providers, provider_options
from scamgraph.words import count

if TYPE_CHECKING:
    from scamgraph.jobs.doctor.findings import Checkup, Diagnosis

_STYLES = {"limited": "yellow", "untried": "yellow", "broken": "red", "skipped": "dim"}


@provider_options("label_mirror", "no_sync")
def doctor(
    *,
    providers: Providers,
    alerts: Annotated[bool, option("Send a test message to each alert URL.", "--alerts")] = False,
    json: common.Json = False,
) -> None:
    """Try the database and every service, before a crawl spends your quota.

    Exits 1 if something is broken, and 3 if the calls ran out before all was tried.
    """
    with open_workspace(**providers) as workspace:
        diagnosis = workspace.doctor(alerts=alerts)
    if json:
        print_json(
            {"ok": diagnosis.ok, "version": diagnosis.version, "checkups": diagnosis.checkups}
        )
    else:
        for checkup in diagnosis.checkups:
            _print_checkup(checkup)
        say(_verdict(diagnosis), "bold")
    if not diagnosis.ok:
        raise typer.Exit(1 if diagnosis.having("broken") else INCOMPLETE)


def _print_checkup(checkup: "Checkup") -> None:
    calls = f" ({count(checkup.calls, 'call')})" * bool(checkup.calls)
    say(f"{checkup.kind.capitalize()}{f': {checkup.name}' * bool(checkup.name)}{calls}", "bold")
    for one in checkup.findings:
        if one.cost:
            words = f"Expected: {one.claim} Seen: {one.seen} Cost: {one.cost} Cure: {one.cure}"
        else:
            words = " ".join(filter(None, [one.claim * (one.state == "holds"), one.seen]))
        say(f"  {one.state:8}{one.check}: {words}", _STYLES.get(one.state))
    say()


def _verdict(diagnosis: "Diagnosis") -> str:
    if broken := diagnosis.having("broken"):
        return f"Broken: {', '.join(dict.fromkeys(one.check for one in broken))}."
    if untried := diagnosis.having("untried"):
        return f"The calls ran out with {count(len(untried), 'check')} to go. Try again later."
    if limited := diagnosis.having("limited"):
        return f"Nothing is broken, but see the cost of {count(len(limited), 'limit')} above."
    return "All that was tried holds."
