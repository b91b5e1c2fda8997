"""`scamgraph import`."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from ingest.errors import InputError
from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.words import count

_OPEN = "What a file leaves open"


def import_files(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE ...", help="CSV, JSON or Parquet, or folders.")
    ],
    complete_for: Annotated[
        list[str] | None,
        option("Addresses whose whole histories the files hold.", metavar="FILE|ADDRESS"),
    ] = None,
    unit: Annotated[
        Literal["wei", "gwei", "eth"] | None,
        option("Of an edge list's amounts: eth is whole coins or tokens.", panel=_OPEN),
    ] = None,
    decimals: Annotated[
        list[str] | None,
        option("A token's decimals; repeatable.", panel=_OPEN, metavar="ADDRESS=N"),
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None, option("Where 1,234 could mean either.", panel=_OPEN)
    ] = None,
    approximate: Annotated[
        bool,
        option(
            "Accept rounded amounts, and estimate what is missing.", "--approximate", panel=_OPEN
        ),
    ] = False,
    json: common.Json = False,
) -> None:
    """Store transfers from Etherscan, ethereum-etl or cryo files, or from edge lists."""
    from graphgen.build.progress import Progress

    with open_workspace() as workspace:
        result = workspace.import_files(
            files,
            complete_for or None,
            unit=unit,
            decimals=dict(map(_parse_decimals, decimals or ())),
            decimal_mark=decimal_mark,
            approximate=approximate,
            on_progress=lambda read: workspace.progress(Progress(f"Read {read:,} transfers")),
        )
    for file in result.files:
        if not json:
            formats = ", ".join(file.formats) or "no rows"
            say(f"{file.path}: {count(file.transfers, 'transfer')} ({formats})")
        for line in file.notes:
            note(f"{file.path}: {line}", "yellow")
    if json:
        print_json(result)
    else:
        say(f"Imported {count(result.transfers, 'transfer')}, of which {result.added:,} were new.")
        if result.covered_addresses:
            kinds = " and ".join(result.covered_kinds)
            say(
                f"Whole up to block {result.last_block:,}: the {kinds} "
                f"transfers of {count(result.covered_addresses, 'address')}."
            )
    if result.left_out:
        unwhole = " No history of their kind counts as whole." if complete_for else ""
        note(f"Left out {count(result.left_out, 'transfer')}.{unwhole}", "yellow")
        raise typer.Exit(common.INCOMPLETE)


def _parse_decimals(text: str) -> tuple[str, int]:
    if not (given := re.fullmatch(r"(\w+)=(\d\d?)", text)):
        raise InputError("Write --decimals as the token's address, = and a number: 0x...=18.")
    return given[1], int(given[2])
