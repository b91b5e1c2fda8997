"""`scamgraph backfill`."""

from typing import Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import INCOMPLETE, open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.cli.fetch_options import Limits, Providers, limit_options, provider_options
from scamgraph.words import count


@limit_options("refetch")
@provider_options(without="explorer")
def backfill(
    from_block: Annotated[int, option("The first block.", metavar="N")],
    to_block: Annotated[
        int | None, option("The last block (default: the head).", metavar="M")
    ] = None,
    kinds: Annotated[
        list[str] | None, option("Of normal,internal,token,nft (default: all).", metavar="LIST")
    ] = None,
    *,
    limits: Limits,
    providers: Providers,
    distributed: common.Distributed = False,
    json: common.Json = False,
) -> None:
    """Store every transfer of a range of blocks, from a node. Resumes where it stopped."""
    with open_workspace(**providers) as workspace:
        result = workspace.backfill(
            from_block,
            to_block,
            kinds=kinds or None,
            distributed=distributed,
            **limits,
        )
    if json:
        print_json(result)
    else:
        lacks = [
            f"{kind} transfers of {count(n, 'block')}" for kind, n in result.missing_blocks.items()
        ]
        state = (
            "are stored"
            if result.complete
            else f"are INCOMPLETE: missing {', '.join(lacks) or 'the refetch'}"
        )
        say(
            f"Blocks {result.from_block:,} to {result.to_block:,} {state}. "
            f"Made {count(result.calls, 'call')}."
        )
    for problem in result.problems:
        note(problem, "yellow")
    if not result.complete:
        raise typer.Exit(INCOMPLETE)
