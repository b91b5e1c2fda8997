"""`scamgraph demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ingest.address import to_hex
from scamgraph.cli.common import option
from scamgraph.cli.console import console, say, table
from scamgraph.cli.summary import print_summary


def demo(
    out: Annotated[
        Path, option("Where to leave its files (default: scamgraph-demo).", metavar="DIR")
    ] = Path("scamgraph-demo"),
    shell: Annotated[
        bool, option("Open a shell on the first tutorial's chain instead.", "--shell")
    ] = False,
) -> None:
    """Run the whole pipeline on a made-up chain. Needs no network or key."""
    if shell:
        from scamgraph.demo.shell import run_shell

        raise typer.Exit(run_shell(_greet))

    from scamgraph.cli.progress import show_progress
    from scamgraph.demo.heist import make_demo_chain
    from scamgraph.demo.pipeline import demo_workspace

    chain = make_demo_chain()
    say(f"Serving a made-up chain of {len(chain.transfers):,} transfers on this machine.")
    with show_progress() as progress, demo_workspace(chain, progress) as workspace:
        _step("crawl --seeds", "follows the money from the addresses that three lists flag")
        graph = workspace.crawl()
        print_summary(graph)

        _step("controls", "draws ordinary accounts to compare the scams with")
        workspace.detection.controls(per_seed=2)
        graph = workspace.graph()
        say(f"Added {graph.summary.by_role.get('control', 0)} controls.")

        _step("train, score", "learns from both, and judges accounts that no list knows")
        detector = workspace.detection.train()
        controls = set(graph.nodes().filter(role="control")["address"])
        users = [user for user in map(to_hex, chain.users) if user not in controls]
        truth = dict.fromkeys(map(to_hex, chain.unlisted_scams[:3]), "a scam")
        truth |= dict.fromkeys(users[:3], "an ordinary user")
        scores = table("Address", "Made up as", ">Score", "Verdict")
        for one in workspace.detection.score(detector, truth).scores:
            score = "" if one.score is None else f"{one.score:.2f}"
            scores.add_row(one.address, truth[one.address], score, one.verdict)
        console().print(scores)

        _step("export, report", "writes the dataset, and a page to open in a browser")
        files = graph.export(out)
        graph.report(out / "report.html")
        say("\n".join(map(str, [*files, out / "report.html"])))
    say("\nOn real data: scamgraph crawl --seeds ADDRESS --max-hops 2", "bold")


def _greet(victim: str) -> None:
    say("Commands in this shell work on a made-up chain. `exit` ends it, and removes its database.")
    say(f"Begin with: scamgraph losses {victim}", "bold")


def _step(command: str, purpose: str) -> None:
    say(f"\n`{command}` {purpose}.", "bold cyan")
