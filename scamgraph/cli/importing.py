"""`scamgraph import` and `scamgraph imports`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ingest.errors import InputError
from ingest.text import clean_text
from scamgraph.cli import common
from scamgraph.cli.chain_option import on_this_chain
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import console, note, print_json, say, table
from scamgraph.words import amount, count

if TYPE_CHECKING:
    from ingest.files.importer import ImportResult
    from ingest.files.job import FileReport

app = typer.Typer(no_args_is_help=True, help="List imports, and take one back.")

_OPEN = "What a file leaves open"
_ASSETS_SHOWN, _FILES_SHOWN = 10, 3


def import_files(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE ...", help="CSV, JSON, Parquet, Excel, archives or folders."),
    ],
    complete_for: Annotated[
        list[str] | None,
        option("Addresses whose whole histories the files hold.", metavar="FILE|ADDRESS"),
    ] = None,
    dry_run: Annotated[
        bool, option("Show how the files would be read, and store nothing.", "--dry-run")
    ] = False,
    unit: Annotated[
        Literal["wei", "gwei", "eth"] | None,
        option(
            "Of an edge list's amounts: eth is whole coins or tokens.",
            panel=_OPEN,
            metavar="wei|gwei|eth",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        option(
            "What a column is: from, to, value, block, time, hash, token_address, success, "
            "ignore and more; repeatable.",
            panel=_OPEN,
            metavar="NAME=ROLE",
        ),
    ] = None,
    token: Annotated[
        list[str] | None,
        option(
            "The contract of a file's one token, or of a token that it only names; repeatable.",
            panel=_OPEN,
            metavar="[NAME=]ADDRESS",
        ),
    ] = None,
    decimals: Annotated[
        list[str] | None,
        option("A token's decimals; repeatable.", panel=_OPEN, metavar="ADDRESS=N"),
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None,
        option("Where 1,234 could mean either.", panel=_OPEN, metavar=".|,"),
    ] = None,
    kind: Annotated[
        Literal["normal", "internal"] | None,
        option(
            "Of ETH payments that do not tell: internal if contracts made them.",
            panel=_OPEN,
            metavar="normal|internal",
        ),
    ] = None,
    approximate: Annotated[
        bool,
        option(
            "Accept rounded amounts, and estimate what is missing.", "--approximate", panel=_OPEN
        ),
    ] = False,
    json: common.Json = False,
) -> None:
    """Store transfers from the exports of explorers and other tools, or from edge lists."""
    from graphgen.crawl.progress import Progress

    with open_workspace() as workspace:
        result = workspace.import_files(
            files,
            complete_for or None,
            unit=unit,
            decimals=dict(map(_parse_decimals, decimals or ())),
            decimal_mark=decimal_mark,
            columns=dict(text.rpartition("=")[::2] for text in column or ()),
            token=dict(text.rpartition("=")[::2] for text in token or ()),
            kind=kind,
            approximate=approximate,
            dry_run=dry_run,
            on_progress=lambda read: workspace.progress(Progress(f"Read {read:,} transfers")),
        )
    for file in result.files:
        name = clean_text(str(file.path), 1_000)
        if not json:
            formats = ", ".join(file.formats) or "no rows"
            say(f"{name}: {count(file.transfers, 'transfer')} ({formats})")
            if dry_run:
                _print_reading(file, result)
        for line in file.notes:
            note(f"{name}: {line}", "yellow")
    if json:
        print_json(result)
    else:
        _print_outcome(result)
    if result.left_out:
        unwhole = " No history of their kind counts as whole." if complete_for else ""
        note(f"Left out {count(result.left_out, 'transfer')}.{unwhole}", "yellow")
        raise typer.Exit(common.INCOMPLETE)


@app.command("list")
def list_imports(json: common.Json = False) -> None:
    """Show each import: its files, and how they were read."""
    with open_workspace() as workspace:
        imports = workspace.imports.list()
    if json:
        print_json(imports)
    elif not imports:
        note("Nothing has been imported.")
    else:
        rows = table(">Import", "When (UTC)", ">Transfers", ">Whole histories", "Files", "Options")
        for each in imports:
            more = len(each.files) - _FILES_SHOWN
            rows.add_row(
                str(each.id),
                f"{each.imported_at:%Y-%m-%d %H:%M}",
                f"{each.transfers:,}",
                f"{each.covered_addresses:,}",
                ", ".join(each.files[:_FILES_SHOWN]) + f" and {more:,} more" * (more > 0),
                each.options,
            )
        console().print(rows)


@app.command()
def undo(
    number: Annotated[
        int | None,
        typer.Argument(
            metavar="[NUMBER]", help="As `imports list` shows it (default: the last import)."
        ),
    ] = None,
    json: common.Json = False,
) -> None:
    """Take back an import's transfers, token decimals and --complete-for."""
    with open_workspace() as workspace:
        undone = workspace.imports.undo(number)
    if json:
        print_json(undone)
        return
    say(f"Took back import {undone.id}, and removed {count(undone.removed, 'transfer')}.")
    if undone.covered_addresses:
        say(
            f"It no longer vouches for the history of {count(undone.covered_addresses, 'address')}."
        )
    note("Graphs keep their edges until you crawl or refresh them.")


def _print_reading(file: "FileReport", result: "ImportResult") -> None:
    taken = (f"{name} ({meaning})" for name, meaning in file.columns.items())
    say(f"  Columns read: {clean_text(', '.join(taken), 4_000) or 'none'}")
    say(f"  Columns ignored: {clean_text(', '.join(file.ignored), 4_000) or 'none'}")
    for row in (row for row in result.first_rows if row.path == file.path):
        say(
            f"  {row.time:%Y-%m-%d %H:%M:%S}  block {row.block}  {row.kind}  "
            f"{row.source} > {row.target}  {row.amount} {row.asset}{'  failed' * row.failed}"
        )


def _print_outcome(result: "ImportResult") -> None:
    if result.totals:
        several = "s, with overlaps counted twice" * (len(result.files) > 1)
        say(f"Successful transfers in the file{several}:")
    for total in result.totals[:_ASSETS_SHOWN]:
        unit = "smallest units of " * (total.decimals is None)
        say(f"  {amount(total.amount)} {unit}{total.asset} in {count(total.transfers, 'transfer')}")
    if (more := len(result.totals) - _ASSETS_SHOWN) > 0:
        say(f"  and {count(more, 'other token')}; --json lists them all")
    read = count(result.transfers, "transfer")
    if result.id is None:
        say(f"Would import {read}. Nothing was stored.")
        return
    corrected = f", and {result.corrected:,} corrected earlier ones" * bool(result.corrected)
    say(f"Imported {read}, of which {result.added:,} were new{corrected}.")
    if result.covered_addresses:
        say(
            f"Whole up to block {result.last_block:,}: the {' and '.join(result.covered_kinds)} "
            f"transfers of {count(result.covered_addresses, 'address')}."
        )
    say(f"To take this back: {on_this_chain('imports undo')} {result.id}")


def _parse_decimals(text: str) -> tuple[str, int]:
    if not (given := re.fullmatch(r"(\w+)=(\d\d?)", text)):
        raise InputError("Write --decimals as the token's address, = and a number: 0x...=18.")
    return given[1], int(given[2])
