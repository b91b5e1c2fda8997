"""The `scamgraph` command: puts the commands together, and turns errors into exit codes."""

import gc
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Annotated

import typer

from ingest.errors import ProviderError, ScamgraphError, StoreError
from ingest.text import clean_text
from ingest.version import VERSION
from scamgraph.cli import (
    backfill,
    bundle,
    casework,
    classify,
    crawl,
    database,
    demo,
    detect,
    doctor,
    embed,
    events,
    export,
    graphs,
    importing,
    labels,
    links,
    look,
    losses,
    people,
    refresh,
    screen,
    serve,
    status,
    worker,
)
from scamgraph.cli.chain_option import CommandsWithChain
from scamgraph.cli.common import SEE_DOCTOR
from scamgraph.cli.console import note
from scamgraph.collector import collect_seldom

INTERRUPTED = 130
_SECONDS_TO_STOP = 1.5

app = typer.Typer(cls=CommandsWithChain, no_args_is_help=True, pretty_exceptions_enable=False)

_PANELS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Build graphs": {
        "demo": demo.demo,
        "losses": losses.losses,
        "crawl": crawl.crawl,
        "refresh": refresh.refresh,
        "events": events.events,
        "seeds": labels.seeds,
        "labels": labels.app,
        "import": importing.import_files,
        "imports": importing.app,
        "backfill": backfill.backfill,
    },
    "Use them": {
        "report": look.report,
        "serve": serve.serve,
        "show": look.show,
        "export": export.export,
        "bundle": bundle.app,
    },
    "Work a case": {
        "mark": casework.mark,
        "marks": casework.marks,
        "unmark": casework.unmark,
        "link": links.link,
        "links": links.links,
        "unlink": links.unlink,
        "path": casework.path,
        "note": people.note,
        "notes": people.notes,
        "crews": casework.crews,
        "victims": people.victims,
        "funders": people.funders,
        "evidence": casework.evidence,
    },
    "Detect": {
        "classify": classify.classify,
        "screen": screen.screen,
        "controls": detect.controls,
        "embed": embed.embed,
        "evaluate": detect.evaluate,
        "train": detect.train,
        "score": detect.score,
    },
    "Operate": {
        "doctor": doctor.doctor,
        "status": status.status,
        "worker": worker.worker,
        "graphs": graphs.app,
        "db": database.app,
    },
}
for _panel, _commands in _PANELS.items():
    for _name, _command in _commands.items():
        if isinstance(_command, typer.Typer):
            app.add_typer(_command, name=_name, rich_help_panel=_panel)
        else:
            app.command(_name, rich_help_panel=_panel)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scamgraph {VERSION}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Follow the money from Ethereum scams. New here? Try `scamgraph demo`."""


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(_printable(record.getMessage()), "yellow" if record.levelno > logging.INFO else None)


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that it lacks
        sys.stdout.reconfigure(errors="replace")
    for package in ("ingest", "graphgen", "scamgraph"):
        logging.getLogger(package).addHandler(_Notes())
        logging.getLogger(package).setLevel(logging.INFO)
    signal.signal(signal.SIGINT, _stop_soon)
    signal.signal(signal.SIGTERM, _stop_soon)
    # `--seeds` is a flag, so that it can stand alone; its values are arguments.
    words = [
        part
        for w in sys.argv[1:]
        for part in (w.split("=", 1) if w.startswith("--seeds=") else [w])
    ]
    collect_seldom()
    try:
        app(words, prog_name="scamgraph")
    except ScamgraphError as error:
        is_outside = isinstance(error, ProviderError | StoreError) and error.exit_code == 1
        note(f"Error: {_printable(str(error))}" + f" {SEE_DOCTOR}" * is_outside, "red")
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # spares a last collection on the way out


def _printable(message: str) -> str:
    from ingest.http.secrets import redact

    return "\n".join(clean_text(line, 2_000) for line in redact(message).split("\n"))


def _stop_soon(*_: object) -> None:
    """Work is stored in transactions, so whatever does not wind down in time can be cut off."""
    timer = threading.Timer(_SECONDS_TO_STOP, os._exit, [INTERRUPTED])
    timer.daemon = True
    timer.start()
    os.write(sys.stderr.fileno(), b"\nInterrupted. What was fetched is stored.\n")
    raise KeyboardInterrupt
