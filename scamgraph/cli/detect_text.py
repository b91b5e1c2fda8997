"""Models, evaluations and scores, as the terminal shows them."""

from collections import Counter
from math import isnan
from typing import TYPE_CHECKING

from ingest.text import clean_text
from scamgraph.cli.console import console, say, table
from scamgraph.cli.screen import print_facts
from scamgraph.words import count

if TYPE_CHECKING:
    from scamgraph.detect.detector import ModelCard, Scoring
    from scamgraph.detect.evaluation import Evaluation

_NOTHING_TO_RANK = (
    "The graph has read no unlabelled account to score. Name the addresses to score, or crawl "
    "again with --max-hops 2 or more."
)


def describe_bound(rate: float | None, asked: bool) -> str:
    from scamgraph.detect.yardstick import FALSE_ALARMS, percent

    if rate is None:
        return (
            "This model is from an earlier release, and nothing bounds its false alarms. "
            "Run `scamgraph controls` and train it again."
        )
    bound = (
        f"Expect it to call up to {percent(rate)} of ordinary accounts suspicious, if they are "
        "like those that it learned from."
    )
    if rate > FALSE_ALARMS and not asked:
        bound += f" For {percent(FALSE_ALARMS)} it needs more: `scamgraph controls --per-seed N`."
    return bound


def describe_model(card: "ModelCard") -> str:
    forced = " and ".join(card.shortcuts)
    return clean_text(
        f"The {card.model} model learned from {count(card.scams, 'scam')} that began between "
        f"{card.scams_began[0]} and {card.scams_began[1]}, and "
        f"{count(card.ordinary, 'ordinary account')}, in {card.labels}."
        + ("" if card.in_dollars else " It reads ether, and gives tokens no value.")
        + (f" It was FORCED: {forced} alone tells them apart, so doubt it." if forced else ""),
        2_000,
    )


def print_evaluation(result: "Evaluation") -> None:
    from scamgraph.detect.variants import EARLY_RECEIPTS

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
    unshown = []
    for metric, header in columns.items():
        if isnan(result.figures.mean[metric]):
            unshown.append(header)
        else:
            cells = (f"{f.mean[metric]:.3f} ±{f.spread[metric]:.3f}" for f in rows.values())
            grid.add_row(header, *cells)
    say(
        f"{count(result.scams, 'scam')} and {count(result.ordinary, 'ordinary account')}; "
        f"mean and spread over {count(result.folds, f'{result.split} fold')}"
        + (f", cut on {', '.join(result.cutoffs)}." if result.cutoffs else ".")
    )
    console().print(grid)
    if unshown:
        say(f"No fold has enough ordinary accounts to show: {'; '.join(unshown)}.")
    if result.left_out:
        say(
            f"Left out of the tests: {result.left_out:,} of the labelled addresses, and "
            f"{result.unused:,} of those were not learned from either."
        )
    found = result.figures.mean
    say(
        f"Held to {result.false_alarms:.1%} false alarms, it calls {found['scams_flagged']:.1%} of "
        f"the scams and {found['ordinary_flagged']:.1%} of the ordinary accounts suspicious."
    )
    for number in EARLY_RECEIPTS:
        scams, others = (found[f"{n}_after_{number}_receipts"] for n in ("recall", "false_alarms"))
        if not isnan(scams):
            say(
                f"After the first {number} receipts, of those with so many: "
                f"{scams:.1%} of the scams"
                + ("." if isnan(others) else f" and {others:.1%} of the ordinary accounts.")
            )


def print_scores(scoring: "Scoring", most: int | None) -> None:
    for each in scoring.scores[:most]:
        shown = "   -" if each.score is None else f"{each.score:.2f}"
        say(f"{each.address}  {shown}  {each.verdict}", "bold")
        print_facts(each)
        for reason in each.reasons:
            say(f"    {reason}")
    verdicts = Counter(each.verdict for each in scoring.scores)
    summary = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
    if scoring.as_of_block is not None:
        summary += f"; histories reach block {scoring.as_of_block:,} or later"
    if most and len(scoring.scores) > most:
        summary += f"; the first {most:,} are shown, and --json gives all"
    say(f"{summary}." if summary else _NOTHING_TO_RANK)
