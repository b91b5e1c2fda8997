"""`scamgraph controls`, `evaluate`, `train` and `score`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphgen.build.limits import MAX_HISTORY
from ingest.text import clean_text
from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.cli.crawl import MaxHistory
from scamgraph.words import count

if TYPE_CHECKING:
    from scamgraph.detect.detector import ModelCard, Scoring
    from scamgraph.detect.evaluation import Evaluation

_RANKED_ROWS = 25

Labels = Annotated[
    Path | None,
    option("Addresses with 1 (scam) or 0 (default: seeds against controls).", metavar="FILE"),
]
Model = Annotated[str, option("default, aparecium, egat, gcn, gat or sage.", metavar="KIND")]
Seed = Annotated[int, option("Another number gives another random draw.", metavar="N")]
Fetch = Annotated[
    bool, option("Fetch the labelled histories that the store lacks.", "--fetch", panel=common.FROM)
]


def controls(
    graph: common.GraphName = None,
    per_seed: Annotated[int, option("How many for each seed (default: 1).", metavar="N")] = 1,
    seed: Seed = 0,
    max_calls: common.MaxCalls = None,
    wait: common.Wait = False,
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    daily_limit: common.DailyLimit = None,
    no_sync: common.NoSync = False,
    offline: common.Offline = False,
    json: common.Json = False,
) -> None:
    """Add ordinary accounts to a graph, matched to its seeds on start date and activity."""
    providers = {"explorer": explorer, "rpc": rpc, "rate": rate, "daily_limit": daily_limit}
    with open_workspace(**providers, no_sync=no_sync, offline=offline) as workspace:
        drawn = workspace.detection.controls(
            graph, per_seed=per_seed, seed=seed, max_calls=max_calls, wait=wait
        )
    if json:
        print_json(drawn)
    else:
        say(
            f"The graph {drawn.graph} has {count(drawn.controls, 'control')} for "
            f"{count(drawn.seeds, 'seed')}. Of {count(drawn.candidates, 'candidate')}, "
            f"{drawn.close:,} matched closely. Made {count(drawn.calls, 'call')}."
        )
        say("Controls are unlisted, so they are presumed benign, not known to be.")
    if not drawn.complete:
        note(f"INCOMPLETE: {drawn.problem} The same command goes on.", "yellow")
        raise typer.Exit(INCOMPLETE)


def evaluate(
    labels: Labels = None,
    model: Model = "default",
    graph: common.GraphName = None,
    split: Annotated[
        str, option("random (default), or time: test on accounts that began later.", metavar="HOW")
    ] = "random",
    folds: Annotated[int, option("How many folds (default: 5).", metavar="N")] = 5,
    scam_share: Annotated[
        float, option("Give precision at this share of scams (default: 0.01).", metavar="SHARE")
    ] = 0.01,
    seed: Seed = 0,
    fetch: Fetch = False,
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    offline: common.Offline = False,
    json: common.Json = False,
) -> None:
    """Cross-validate a model, beside baselines that show whether the labels are too easy."""
    from scamgraph.detect.shortcuts import describe_shortcuts

    with open_workspace(explorer=explorer, rpc=rpc, rate=rate, offline=offline) as workspace:
        result = workspace.detection.evaluate(
            labels,
            model=model.lower(),
            graph=graph,
            fetch=fetch,
            seed=seed,
            split=split.lower(),
            folds=folds,
            scam_share=scam_share,
        )
    if json:
        print_json(result.as_dict())
    else:
        _print_evaluation(result)
    if result.shortcuts:
        note(f"{describe_shortcuts(result.shortcuts)}.", "yellow")


def train(
    out: Annotated[Path, option("Where to write the model.", metavar="MODEL")],
    labels: Labels = None,
    model: Model = "default",
    graph: common.GraphName = None,
    force: Annotated[
        bool, option("Train even if start date or volume gives the labels away.", "--force")
    ] = False,
    seed: Seed = 0,
    fetch: Fetch = False,
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    offline: common.Offline = False,
    json: common.Json = False,
) -> None:
    """Train a model on all the labelled accounts, and write it to a file."""
    with open_workspace(explorer=explorer, rpc=rpc, rate=rate, offline=offline) as workspace:
        card = workspace.detection.train(
            labels, out=out, model=model.lower(), graph=graph, fetch=fetch, force=force, seed=seed
        ).card
    if json:
        print_json({"out": out} | card.model_dump(mode="json", exclude={"typical"}))
    else:
        say(f"Wrote {out}. {_describe(card)}")
        figures = card.held_out
        say(
            f"On accounts held out in training: F1 {figures['f1']:.3f}, "
            f"precision {figures['precision']:.3f}, recall {figures['recall']:.3f}."
        )


def score(
    model: Annotated[Path, typer.Argument(help="A file from `train`.", metavar="MODEL")],
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            help="Addresses, or files of them (default: rank a graph's unlabelled accounts).",
            metavar="[FILE|ADDRESS]...",
        ),
    ] = None,
    graph: common.GraphName = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the first N (default: 25 of a ranked table)."),
    ] = None,
    update: Annotated[
        bool, option("First bring stored histories up to date.", "--update", panel=common.FROM)
    ] = False,
    max_calls: common.MaxCalls = None,
    max_history: MaxHistory = MAX_HISTORY,
    wait: common.Wait = False,
    explorer: common.Explorers = None,
    rpc: common.Rpc = None,
    rate: common.Rate = None,
    daily_limit: common.DailyLimit = None,
    no_sync: common.NoSync = False,
    offline: common.Offline = False,
    json: common.Json = False,
) -> None:
    """Say how much addresses behave like scams, and why."""
    providers = {"explorer": explorer, "rpc": rpc, "rate": rate, "daily_limit": daily_limit}
    with open_workspace(**providers, no_sync=no_sync, offline=offline) as workspace:
        scoring = workspace.detection.score(
            model,
            addresses or None,
            graph=graph,
            update=update,
            max_calls=max_calls,
            max_history=max_history,
            wait=wait,
        )
    if json:
        print_json(scoring.scores[:top])
    else:
        _print_scores(scoring, top or (None if addresses else _RANKED_ROWS))
    card = scoring.detector.card
    note(_describe(card))
    note(
        f"A score is the chance of a scam where {card.scams / (card.scams + card.ordinary):.0%} of "
        "accounts are scams, as in training. It is a lead, not evidence."
    )
    if scoring.unfetched:
        note(f"INCOMPLETE: could not fetch {count(scoring.unfetched, 'address')} whole.", "yellow")
        raise typer.Exit(INCOMPLETE)


def _describe(card: "ModelCard") -> str:
    forced = " and ".join(card.shortcuts)
    return clean_text(
        f"The {card.model} model learned from {count(card.scams, 'scam')} that began between "
        f"{card.scams_began[0]} and {card.scams_began[1]}, and "
        f"{count(card.ordinary, 'ordinary account')}, in {card.labels}."
        + (f" It was FORCED: {forced} alone tells them apart, so doubt it." if forced else ""),
        2_000,
    )


def _print_evaluation(result: "Evaluation") -> None:
    columns = {
        "f1": "F1",
        "precision": "Precision",
        "recall": "Recall",
        "pr_auc": "PR AUC",
        "recall_at_1pct_fpr": "Recall at 1% FP",
        "precision_at_share": f"Precision at {result.scam_share * 100:g}% scams",
    }
    rows = {f"{result.model} model": result.figures}
    rows |= {f"{name} alone": figures for name, figures in result.baselines.items()}
    grid = table("", *(f">{name}" for name in rows))
    for metric, header in columns.items():
        grid.add_row(
            header, *(f"{f.mean[metric]:.3f} ±{f.spread[metric]:.3f}" for f in rows.values())
        )
    say(
        f"{count(result.scams, 'scam')} and {count(result.ordinary, 'ordinary account')}; "
        f"mean and spread over {result.folds} {result.split} folds."
    )
    console().print(grid)


def _print_scores(scoring: "Scoring", most: int | None) -> None:
    for each in scoring.scores[:most]:
        shown = "   -" if each.score is None else f"{each.score:.2f}"
        say(f"{each.address}  {shown}  {each.verdict}", "bold")
        for reason in each.reasons:
            say(f"    {reason}")
    verdicts = Counter(each.verdict for each in scoring.scores)
    summary = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
    if scoring.as_of_block is not None:
        summary += f"; histories reach block {scoring.as_of_block:,} or later"
    if most and len(scoring.scores) > most:
        summary += f"; the first {most:,} are shown, and --json gives all"
    say(f"{summary}." if summary else "The graph has read no unlabelled account to score.")
