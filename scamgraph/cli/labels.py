"""`scamgraph labels`, and `scamgraph seeds`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ingest.labels.label import usual_min_sources
from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.words import ago, count

if TYPE_CHECKING:
    from ingest.labels.sources import SourceStatus

app = typer.Typer(
    help="Bring in labels: who lists a scam, and where traces stop.", no_args_is_help=True
)


def seeds(
    min_sources: Annotated[
        int | None,
        option(
            "How many sources must list a seed (default: 3, or 1 with --source).",
            "--min-sources",
            metavar="N",
        ),
    ] = None,
    source: Annotated[
        str | None, option("List what this one source flags, such as blocksec.", metavar="NAME")
    ] = None,
    json: common.Json = False,
) -> None:
    """List the consensus seeds, or those of one source, with who lists them."""
    with open_workspace() as workspace:
        found, known = workspace.labels.seeds(min_sources, source), workspace.labels.sources()
    if json:
        print_json(found)
    else:
        print("\n".join(f"{seed.address}  {' '.join(seed.sources)}" for seed in found), flush=True)
    least = min_sources or usual_min_sources(source is not None)
    among = f", {source} among them" if source else ""
    note(f"{count(len(found), 'address')} listed by {least} or more of these sources{among}:")
    _print_sources([one for one in known if one.flagged], stderr=True)


@app.command("sources")
def list_sources(json: common.Json = False) -> None:
    """Show each source's size, age and licence, and where it comes from."""
    with open_workspace() as workspace:
        sources, left_out = workspace.labels.sources(), workspace.settings.leave_out
    if json:
        print_json(sources)
    else:
        _print_sources(sources)
        origins = table("Source", "Comes from")
        for source in sources:
            origins.add_row(source.source, source.origin)
        console().print("", origins)
    if left_out:
        note(f"Left out by the setting leave_out: {', '.join(left_out)}.")


@app.command()
def sync(
    mirror: common.Mirror = None,
    accept_shrunken: Annotated[
        bool, option("Take a list even if it lost many of its addresses.", "--accept-shrunken")
    ] = False,
    json: common.Json = False,
) -> None:
    """Download the public lists. One that fails keeps its last good copy."""
    from scamgraph.jobs.labels import describe_dropped

    with open_workspace(label_mirror=mirror) as workspace:
        result = workspace.labels.sync(accept_shrunken=accept_shrunken)
        sources = workspace.labels.sources()
    if json:
        print_json(result)
    elif result.lists:
        _print_sources(sources)
        changes = f"{count(result.added, 'label')} added, {result.removed:,} removed"
        say(f"\nSynced {count(result.lists, 'list')}: {changes}.")
    for path, skipped in result.skipped.items():
        note(f"Skipped {skipped:,} malformed in {path}.", "dim")
    if result.dropped_seeds:
        note(describe_dropped(result.dropped_seeds), "yellow")
    if result.failures and not result.lists:
        note(
            f"Error: none of the {len(result.failures)} lists was synced. {result.failures[0]}",
            "red",
        )
        raise typer.Exit(1)
    for path in result.absent:
        note(f"The mirror lacks {path}, which is optional.")
    for failure in result.failures:
        note(failure, "yellow")
    if result.failures:
        raise typer.Exit(common.INCOMPLETE)


@app.command("import")
def import_list(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Text, CSV or JSON; - for stdin; or FILE:COLUMN.")
    ],
    source: Annotated[str, option("Who keeps the list. One source is one vote.", metavar="NAME")],
    category: Annotated[
        str | None,
        option(
            "scam, sanctioned, exchange, instant-swapper, casino, payment-firm, mixer, bridge, "
            "dex, protocol, token, burn, or name for names alone (default: as the file's label "
            "column says, or else scam).",
            metavar="KIND",
        ),
    ] = None,
    json: common.Json = False,
) -> None:
    """Add your own list. Importing a file again replaces what it held."""
    with open_workspace() as workspace:
        result = workspace.labels.import_file(file, source, category)
    if json:
        print_json(result)
    else:
        changes = f"{count(result.added, 'label')} added, {result.removed:,} removed"
        say(f"{result.source} lists {count(result.addresses, 'address')} in this file: {changes}.")
    if result.passed_over:
        note(f"Passed over {count(result.passed_over, 'row')} that the file labels otherwise.")
    if result.unusable:
        note(f"Skipped in {result.unusable}", "yellow")
        raise typer.Exit(common.INCOMPLETE)


@app.command()
def remove(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="As given to `labels import`.")],
) -> None:
    """Remove the lists that you imported as a source."""
    with open_workspace() as workspace:
        note(f"Removed {count(workspace.labels.remove(source), 'list')}.")


@app.command()
def check(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE|ADDRESS ...]",
            help="Default: those in the store, first those one vote short of a seed.",
        ),
    ] = None,
    service: Annotated[
        list[str] | None,
        option("Ask only etherscan, blockscout or ethplorer; repeatable.", metavar="NAME"),
    ] = None,
    nametag_url: Annotated[
        str | None,
        option("Etherscan's API (env: SCAMGRAPH_NAMETAG_URL).", panel=common.FROM, metavar="URL"),
    ] = None,
    metadata_url: Annotated[
        str | None,
        option(
            "Blockscout's metadata (env: SCAMGRAPH_METADATA_URL).", panel=common.FROM, metavar="URL"
        ),
    ] = None,
    ethplorer_url: Annotated[
        str | None,
        option("Ethplorer's API (env: SCAMGRAPH_ETHPLORER_URL).", panel=common.FROM, metavar="URL"),
    ] = None,
    rate: common.Rate = None,
    min_sources: Annotated[
        int, typer.Option(metavar="N", help="How many sources must list a seed.")
    ] = 3,
    max_calls: common.MaxCalls = None,
    json: common.Json = False,
) -> None:
    """Ask label services for more votes and stops. The same command resumes."""
    with open_workspace(
        nametag_url=nametag_url, metadata_url=metadata_url, ethplorer_url=ethplorer_url, rate=rate
    ) as workspace:
        result = workspace.labels.check(
            addresses or (), services=service or (), min_sources=min_sources, max_calls=max_calls
        )
    if json:
        print_json(result)
    else:
        rows = table("Service", ">Checked", ">Votes", ">Stops", ">Still to ask")
        for report in result.services:
            figures = (report.checked, report.votes, report.stops, report.remaining)
            rows.add_row(report.service, *(f"{figure:,}" for figure in figures))
        console().print(rows)
        if result.new_seeds:
            say(f"\n{count(len(result.new_seeds), 'new seed')}, for `scamgraph refresh` to crawl:")
            say("\n".join(result.new_seeds))
    for report in result.services:
        if report.problem:
            note(f"{report.service}: {report.problem}", "yellow")
    if all(report.failed and not report.checked for report in result.services):
        raise typer.Exit(1)
    if not result.complete:
        raise typer.Exit(common.INCOMPLETE)


def _print_sources(sources: Sequence["SourceStatus"], *, stderr: bool = False) -> None:
    rows = table("Source", ">Addresses", ">Flagged", "Synced", "Age", "Licence")
    for source in sources:
        figures = (f"{source.addresses:,}", f"{source.flagged:,}")
        synced = ago(source.synced_at) if source.synced_at else ""
        rows.add_row(source.source, *figures, synced, source.age, source.licence)
    console(stderr=stderr).print(rows)
