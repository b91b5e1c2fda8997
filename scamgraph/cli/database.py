"""`scamgraph db`."""

from typing import TYPE_CHECKING, Annotated

import typer

from scamgraph.cli import common
from scamgraph.cli.common import open_workspace, option
from scamgraph.cli.console import note, print_json, say
from scamgraph.words import count

if TYPE_CHECKING:
    from ingest.store.backup import Backup

app = typer.Typer(help="Back up, restore, prune or stop the database.", no_args_is_help=True)


@app.command()
def url() -> None:
    """Print the database's URL, without a password: psql "$(scamgraph db url)"."""
    with open_workspace() as workspace:
        print(workspace.store.location)


@app.command()
def stop() -> None:
    """Stop the embedded server. The next command starts it again."""
    from ingest.store.embedded import EmbeddedServer

    with open_workspace() as workspace:
        was_running = EmbeddedServer(workspace.settings.home).stop()
    note("Stopped the embedded server." if was_running else "The embedded server is not running.")


@app.command()
def backup(file: common.File) -> None:
    """Write the whole database to one file."""
    with open_workspace() as workspace:
        say(f"Wrote {_contents(workspace.db.backup(file))} to {file}.")


@app.command()
def restore(file: common.File) -> None:
    """Fill an empty database from a backup."""
    with open_workspace() as workspace:
        say(f"Restored {_contents(workspace.db.restore(file))}.")


@app.command()
def prune(
    imported: Annotated[bool, option("Remove imported transfers too.", "--imported")] = False,
    dry_run: Annotated[bool, option("Only say what would go.", "--dry-run")] = False,
    json: common.Json = False,
) -> None:
    """Remove the stored transfers that no graph needs."""
    with open_workspace() as workspace:
        pruned = workspace.db.prune(imported=imported, dry_run=dry_run)
    if json:
        print_json(pruned)
        return
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {pruned.transfers:,} transfers, of {pruned.histories:,} histories.")
    if pruned.imported_kept:
        say(f"No graph needs {pruned.imported_kept:,} imported transfers; --imported removes them.")


def _contents(backup: "Backup") -> str:
    return " and ".join(count(backup.rows(f"{thing}s"), thing) for thing in ("transfer", "graph"))
