"""`scamgraph screen`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, SPEND, open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.profile import print_path
from scamgraph.words import count, dollars, percent

if TYPE_CHECKING:
    from graphgen.query.cases.stakes import TracedStake
    from ingest.labels.consensus import Listing
    from scamgraph.detect.detector import Score
    from scamgraph.screening.answer import Screened
    from scamgraph.screening.exposure import Exposure

_SOURCES_SHOWN = 5


@limit_options()
@provider_options("label_mirror", "no_sync", "offline")
def screen(
    addresses: Annotated[
        list[str], typer.Argument(help="Addresses, or files of them.", metavar="FILE|ADDRESS...")
    ],
    model: Annotated[
        Path | None, option("Add the verdict of a model from `train`.", metavar="FILE")
    ] = None,
    hops: Annotated[int, option("How far back to follow the money (default: 3).", metavar="N")] = 3,
    calls_each: Annotated[
        int, option("Calls for the payers of one address (default: 30).", panel=SPEND, metavar="N")
    ] = 30,
    out: Annotated[Path | None, option("Also write a CSV file.", metavar="FILE.csv")] = None,
    csv: Annotated[bool, option("Print the result as CSV.", "--csv")] = False,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Say who lists addresses, what traced money they got, and where their money came from."""
    from scamgraph.screening.table import screening_csv

    if csv and json:
        raise InputError("Choose --csv or --json. To get both, add --out FILE.csv to --json.")
    with open_workspace(**providers) as workspace:
        answers = workspace.screen(
            addresses, model=model, hops=hops, calls_each=calls_each, out=out, **limits
        )
    if json:
        print_json(answers)
    elif csv:
        print(screening_csv(answers), end="")
    else:
        for answer in answers:
            _print_answer(answer)
        if answers[1:]:
            findings = Counter(answer.finding for answer in answers).most_common()
            say(", ".join(f"{number:,} {finding}" for finding, number in findings) + ".")
    note("A listing is a claim, and the rest is inferred. Nothing found clears nobody.")
    if lacking := [answer for answer in answers if not answer.complete]:
        problems = " ".join(lacking[0].problems)
        note(f"INCOMPLETE for {count(len(lacking), 'address')}. {problems}", "yellow")
        raise typer.Exit(INCOMPLETE)


def print_facts(score: "Score") -> None:
    """What `score` shows beside a verdict."""
    from scamgraph.jobs.scoring import ScoreWithFacts

    if isinstance(score, ScoreWithFacts):
        if score.listings:
            say(f"    Lists: {_listed_by(score.listings)}", "yellow")
        if score.graph:
            say(f"    Traced: it got {_traced(score.traced_usd)} in the graph {score.graph}")


def _traced(usd: float | None) -> str:
    return "traced value with no price" if usd is None else f"{dollars(usd)} of traced value"


def _listed_by(listings: list["Listing"]) -> str:
    return ", ".join(f"{each.source} ({each.category})" for each in listings)


def _describe_stake(stake: "TracedStake") -> str:
    got = "is a seed" if not stake.hop else f"got {_traced(stake.received_usd)}"
    held = "value with no price" if stake.held_usd is None else dollars(stake.held_usd)
    where = f"the {'' if stake.graph_complete else 'incomplete '}graph {stake.graph}"
    where += f" on {stake.chain}" * (stake.chain != "mainnet")
    return f"in {where}, it {got} and holds {held}, as of block {stake.block:,}"


def _print_answer(answer: "Screened") -> None:
    say("  ".join(filter(None, (answer.address, answer.finding.upper(), answer.name))), "bold")
    if answer.listings:
        say(f"  Lists: {_listed_by(answer.listings)}")
    for stake in answer.traced:
        say(f"  Traced: {_describe_stake(stake)}. {stake.standing}.")
    if answer.exposure:
        _print_exposure(answer.exposure)
    if opinion := answer.model:
        score = "" if opinion.score is None else f", score {opinion.score:.2f}"
        say(f"  Model: {opinion.verdict}{score}")
        for reason in opinion.reasons:
            say(f"    {reason}")
    say(f"  Looked at: {'; '.join(answer.looked_at)}.", "dim")
    for problem in answer.problems:
        say(f"  INCOMPLETE: {problem}", "yellow")
    for stake in answer.traced:
        if stake.path:
            print_path(f"Path from a seed of {stake.graph}", stake.path)
    say()


def _print_exposure(exposure: "Exposure") -> None:
    from scamgraph.screening.exposure import REST

    def part(usd: float | None, share: float) -> str:
        return percent(share) if usd is None else f"{dollars(usd)} ({percent(share)})"

    total = exposure.received_usd
    received = "what it received" if total is None else f"the {dollars(total)} that it received"
    flagged = part(exposure.usd, exposure.share) if exposure.sources else "none"
    say(f"  Exposure: of {received}, {flagged} was found to come from scams, sanctions or mixers")
    for source in exposure.sources[:_SOURCES_SHOWN]:
        who = f"{source.name} ({source.address})" if source.name else source.address
        way = f"through {', '.join(source.via)}" if source.via else "directly"
        say(f"    {part(source.usd, source.share)} from {source.kind} {who}, {way}")
    if rest := [f"{percent(share)} {REST[name]}" for name, share in exposure.rest.items() if share]:
        say(f"    Besides, {'; '.join(rest)}.")
    if exposure.unpriced_receipts:
        effect = "the shares are rough" if total is None else "those are left out"
        lack = count(exposure.unpriced_receipts, "receipt")
        say(f"    Prices are missing for {lack}, so {effect}.", "yellow")
