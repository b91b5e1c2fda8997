"""`scamgraph classify` and `scamgraph evaluate --deep`."""

from typing import Annotated, Any

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.cli.walk_options import Walk, walk_options
from scamgraph.words import count, dollars

_ROWS_SHOWN = 25

KnownFiles = Annotated[
    list[str] | None,
    option(
        "Known scams, or addresses with a label of 1 or 0; repeatable.",
        "--known",
        metavar="FILE|ADDRESS",
    ),
]


@walk_options
def classify(
    graph: common.GraphName = None,
    known: KnownFiles = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the first N (default: 25; with --json, all)."),
    ] = None,
    offline: Annotated[bool, option("It makes no calls in any case.", "--offline")] = False,
    seed: common.Seed = 0,
    *,
    walk: Walk,
    json: common.Json = False,
) -> None:
    """Rank a graph's addresses by how much they are like its known scams."""
    with open_workspace(offline=offline) as workspace:
        stored = workspace.graph(graph)
        ranking = stored.classify(known or None, seed=seed, **walk)
    if json:
        print_json(ranking.rows[:top])
    else:
        shown = ranking.rows[: top or _ROWS_SHOWN]
        for row in shown:
            say(f"{row.rank:>4}  {row.address}  {row.score:.2f}  {dollars(row.traced_usd)}", "bold")
            for reason in row.reasons:
                say(f"        {reason}")
        rest = f"; the first {len(shown):,} are shown, and --json gives all"
        ranked = f"Ranked {count(len(ranking.rows), 'address')} of the graph {ranking.graph}"
        say(f"{ranked}{rest * (len(shown) < len(ranking.rows))}.")
    note(ranking.basis.rests_on)
    note("A score is an inference. It orders this graph's addresses, and is no probability.")
    if not ranking.basis.known_scams:
        note("To have it learn, name addresses that you are sure of with --known.")
    common.warn_if_incomplete(stored)


def evaluate_deep(graph: str | None, known: list[Any], json: bool, **options: Any) -> None:
    with open_workspace() as workspace:
        stored = workspace.graph(graph)
        result = stored.evaluate(known or None, **options)
    common.warn_if_incomplete(stored)
    if json:
        print_json(result.as_dict())
    else:
        metrics = {"f1": "F1", "precision": "Precision", "recall": "Recall", "pr_auc": "PR AUC"}
        grid = table("", *(f">{header}" for header in metrics.values()))
        for name, own in result.methods.items():
            grid.add_row(name, *(f"{own.mean[m]:.3f} ±{own.spread[m]:.3f}" for m in metrics))
        say(
            f"{count(result.scams, 'known scam')} against the graph's {result.others:,} other "
            f"addresses; mean and spread over {count(result.folds, 'fold')}."
        )
        console().print(grid)
    note("The other addresses count as ordinary, though some may be scams that nobody has named.")
    if result.seeds_are_scams:
        note(
            "The scams are mostly seeds, as in the paper. A graph holds all of a seed's transfers "
            "and few of anyone else's, so a model can learn how they were collected. Name other "
            "scams with --known.",
            "yellow",
        )
