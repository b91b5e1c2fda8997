"""`scamgraph export`."""

from pathlib import Path
from typing import Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.words import count

_TRAINING = "Training sets"


@limit_options("max_history")
@provider_options("offline")
def export(
    out: Annotated[Path, option("The folder to write to.", metavar="DIR")],
    format: Annotated[
        str, option("csv (default), parquet, edgelist, graphml or pyg.", metavar="FORMAT")
    ] = "csv",
    graph: common.GraphName = None,
    no_features: Annotated[
        bool, option("Leave out the features, and so fetch nothing for them.", "--no-features")
    ] = False,
    training: Annotated[
        bool | None,
        option(
            "The seeds and controls as a training set, or the whole graph (default: the whole "
            "graph, but for pyg a training set if there are controls).",
            "--training/--whole",
            panel=_TRAINING,
        ),
    ] = None,
    split: Annotated[
        str | None, option("random (default), time or crew.", metavar="HOW", panel=_TRAINING)
    ] = None,
    cutoff: Annotated[
        str | None,
        option("The day on which a split by time is made.", metavar="DATE", panel=_TRAINING),
    ] = None,
    labels_as_of: Annotated[
        str | None,
        option("Only scams that were listed by this day.", metavar="DATE", panel=_TRAINING),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(metavar="N", help="For another split.", rich_help_panel=_TRAINING),
    ] = 0,
    *,
    limits: Limits,
    providers: Providers,
    json: common.Json = False,
) -> None:
    """Write a graph's edges and nodes to files, with a manifest."""
    with open_workspace(**providers) as workspace:
        stored = workspace.graph(graph)
        files = stored.export(
            out,
            format,
            training=training,
            features=not no_features,
            split=split and split.lower(),
            cutoff=cutoff,
            labels_as_of=labels_as_of,
            seed=seed,
            **limits,
        )
    lacking = files.manifest.get("lacking_histories", 0)
    if json:
        found = {"graph": stored.name, "complete": stored.complete, "files": list(files)}
        print_json(found | {"lacking_histories": lacking})
    else:
        say("\n".join(map(str, files)))
    common.warn_if_incomplete(stored)
    if stored.stored.spec.controls and "training" not in files.manifest:
        note(
            "This is the whole graph, whose shape gives the labels away. To train, add --training."
        )
    if lacking:
        note(f"INCOMPLETE: the histories of {count(lacking, 'address')} are not whole.", "yellow")
        raise typer.Exit(common.INCOMPLETE)
