"""`scamgraph controls`, `evaluate`, `train` and `score`."""

from pathlib import Path
from typing import Annotated

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli.classify import KnownFiles, evaluate_deep
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.detect_text import describe_bound, describe_model, print_evaluation, print_scores
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.cli.walk_options import Walk, walk_options
from scamgraph.words import count

_RANKED_ROWS = 25

Labels = Annotated[
    Path | None,
    option("Addresses with 1 (scam) or 0 (default: seeds against controls).", metavar="FILE"),
]
Model = Annotated[str, option("default, aparecium, egat, gcn, gat or sage.", metavar="KIND")]
FalseAlarms = Annotated[
    float | None,
    option("The most ordinary accounts to call suspicious (default: 0.01).", metavar="SHARE"),
]
LabelsAsOf = Annotated[
    str | None, option("Only scams that were listed by this day.", metavar="DATE")
]
Fetch = Annotated[
    bool, option("Fetch the labelled histories that the store lacks.", "--fetch", panel=common.FROM)
]


@limit_options()
@provider_options("no_sync", "offline")
def controls(
    graph: common.GraphName = None,
    per_seed: Annotated[
        int | None,
        option("How many for each seed (default: 1, or enough for 150 in all).", metavar="N"),
    ] = None,
    recent: Annotated[
        int | None, option("How many from the time after the seeds (default: 200).", metavar="N")
    ] = None,
    like: Annotated[
        list[str] | None,
        option("Also draw some like these accounts; repeatable.", metavar="FILE|ADDRESS"),
    ] = None,
    scams: Annotated[
        int | None,
        option(
            "More scams to draw from the lists (default: 400 with the usual seeds).", metavar="N"
        ),
    ] = None,
    seed: Annotated[
        int | None, option("Another number draws all the controls anew.", metavar="N")
    ] = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Draw what a model needs: ordinary accounts like a graph's seeds, and scams of every year."""
    with open_workspace(**providers) as workspace:
        drawn = workspace.detection.controls(
            graph,
            per_seed=per_seed,
            recent=recent,
            like=like,
            scams=scams,
            seed=seed,
            **limits,
        )
    if json:
        print_json(drawn)
    else:
        more = f" and {count(len(drawn.listed_scams), 'more listed scam')}" * bool(
            drawn.listed_scams
        )
        say(
            f"The graph {drawn.graph} has {count(drawn.controls, 'control')} for "
            f"{count(drawn.seeds, 'seed')}{more}: {drawn.close:,} match closely, "
            f"{drawn.recent:,} are recent, and {drawn.kept:,} were kept from before. Tried "
            f"{count(drawn.candidates, 'candidate')}, and made {count(drawn.calls, 'call')}."
        )
        say("Controls are unlisted, so they are presumed benign, not known to be.")
    if not drawn.complete:
        note(f"INCOMPLETE: {drawn.problem} The same command goes on.", "yellow")
        raise typer.Exit(INCOMPLETE)


@limit_options("max_history")
@provider_options("offline")
@walk_options
def evaluate(
    labels: Labels = None,
    model: Model = "default",
    graph: common.GraphName = None,
    split: Annotated[
        str | None,
        option("random (default), time (test on later accounts) or crew.", metavar="HOW"),
    ] = None,
    cutoff: Annotated[str | None, option("Split by time on this one day.", metavar="DATE")] = None,
    features: Annotated[
        Path | None, option("Addresses with more columns of numbers to learn from.", metavar="FILE")
    ] = None,
    out: Annotated[
        Path | None, option("A folder for each account's score, and two plots.", metavar="DIR")
    ] = None,
    folds: Annotated[int, option("How many folds (default: 5).", metavar="N")] = 5,
    scam_share: Annotated[
        float, option("Give precision at this share of scams (default: 0.01).", metavar="SHARE")
    ] = 0.01,
    seed: common.Seed = 0,
    false_alarms: FalseAlarms = None,
    labels_as_of: LabelsAsOf = None,
    fetch: Fetch = False,
    deep: Annotated[
        bool, option("Aparecium's experiment: a graph's known scams against the rest.", "--deep")
    ] = False,
    known: KnownFiles = None,
    *,
    walk: Walk,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Cross-validate a model, beside baselines that show whether the labels are too easy."""
    from scamgraph.detect.shortcuts import describe_shortcuts

    if deep or known:
        others = (split, cutoff, features, out, false_alarms, labels_as_of, fetch)
        if any(others) or model.lower() not in ("default", "aparecium"):
            raise InputError("--deep takes only --graph, --known, --labels, --folds and the walk.")
        given = [*(known or ()), *filter(None, [labels])]
        evaluate_deep(graph, given, json, folds=folds, seed=seed, **walk)
        return
    with open_workspace(**providers) as workspace:
        result = workspace.detection.evaluate(
            labels,
            model=model.lower(),
            graph=graph,
            fetch=fetch,
            seed=seed,
            split=split and split.lower(),
            cutoff=cutoff,
            features=features,
            out=out,
            false_alarms=false_alarms,
            labels_as_of=labels_as_of,
            folds=folds,
            scam_share=scam_share,
            walk=walk,
            **limits,
        )
    if json:
        print_json(result.as_dict())
    else:
        print_evaluation(result)
    if result.shortcuts:
        note(f"{describe_shortcuts(result.shortcuts)}.", "yellow")
    _exit_if_lacking(result.unfetched)


@limit_options("max_history")
@provider_options("offline")
@walk_options
def train(
    out: Annotated[Path, option("Where to write the model.", metavar="MODEL")],
    labels: Labels = None,
    model: Model = "default",
    graph: common.GraphName = None,
    force: Annotated[
        bool, option("Train even if start date or volume gives the labels away.", "--force")
    ] = False,
    seed: common.Seed = 0,
    false_alarms: FalseAlarms = None,
    labels_as_of: LabelsAsOf = None,
    fetch: Fetch = False,
    *,
    walk: Walk,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Train a model on all the labelled accounts, and write it to a file."""
    with open_workspace(**providers) as workspace:
        card = workspace.detection.train(
            labels,
            out=out,
            model=model.lower(),
            graph=graph,
            fetch=fetch,
            force=force,
            walk=walk,
            seed=seed,
            false_alarms=false_alarms,
            labels_as_of=labels_as_of,
            **limits,
        ).card
    if json:
        print_json({"out": out} | card.model_dump(mode="json", exclude={"typical"}))
    else:
        say(f"Wrote {out}. {describe_model(card)}")
        figures = card.held_out
        say(
            f"On accounts held out in training: F1 {figures['f1']:.3f}, "
            f"precision {figures['precision']:.3f}, recall {figures['recall']:.3f}. "
            f"It calls {figures['scams_flagged']:.0%} of those scams suspicious."
        )
        say(describe_bound(card.false_alarms, asked=false_alarms is not None))
    _exit_if_lacking(card.unfetched)


@limit_options("max_history")
@provider_options("no_sync", "offline")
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
    false_alarms: Annotated[
        float | None, option("Another false-alarm rate than the model's.", metavar="SHARE")
    ] = None,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Say how much addresses behave like scams, and why."""
    with open_workspace(**providers) as workspace:
        scoring = workspace.detection.score(
            model,
            addresses or None,
            graph=graph,
            update=update,
            false_alarms=false_alarms,
            **limits,
        )
    if json:
        print_json(scoring.scores[:top])
    else:
        print_scores(scoring, top or (None if addresses else _RANKED_ROWS))
    card = scoring.detector.card
    note(describe_model(card))
    note(
        f"A score is the chance of a scam where {card.scams / (card.scams + card.ordinary):.0%} of "
        "accounts are scams, as in training. It is a lead, not evidence."
    )
    note(describe_bound(scoring.false_alarms, asked=false_alarms is not None))
    _exit_if_lacking(scoring.unfetched)


def _exit_if_lacking(histories: int) -> None:
    if histories:
        note(
            f"INCOMPLETE: could not fetch {count(histories, 'address')} whole, with prices.",
            "yellow",
        )
        raise typer.Exit(INCOMPLETE)
