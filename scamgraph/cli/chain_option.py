"""Gives every command the option `--chain`."""

import re
from contextvars import ContextVar
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from scamgraph.cli.help_types import hide_types

chosen_chain: ContextVar[str | None] = ContextVar("chosen_chain", default=None)
_HELP = (
    "mainnet, arbitrum, optimism, base, polygon, bsc or a chain ID. Each chain has its own "
    "database (env: SCAMGRAPH_CHAIN)."
)
_QUOTED_COMMAND = re.compile(r"`scamgraph (?![^`]*--chain)[^`]+(?=`)")
_template = typer.Typer(add_completion=False)


def on_this_chain(command: str) -> str:
    """A command to suggest outside backticks, with the `--chain` that this one was given."""
    there = f" --chain {chain}" if (chain := chosen_chain.get()) else ""
    return f"scamgraph {command}{there}"


def with_chain(text: str) -> str:
    """Without it, a command that the text quotes would work in another chain's database."""
    chain = chosen_chain.get()
    return _QUOTED_COMMAND.sub(lambda own: f"{own[0]} --chain {chain}", text) if chain else text


def _choose(context: typer.Context, given: str | None) -> None:
    if given is not None or context.parent is None:
        chosen_chain.set(given)


@_template.command()
def _declare(
    chain: Annotated[
        str | None,
        typer.Option(help=_HELP, metavar="NAME|ID", callback=_choose, expose_value=False),
    ] = None,
) -> None: ...


class CommandsWithChain(TyperGroup):
    """The option may stand before a command's name too. The demo has a chain of its own."""

    def __init__(self, **details: Any) -> None:
        super().__init__(**details)
        (option,) = get_command(_template).params
        commands: list[Any] = [self]
        for command in commands:
            command.params.append(option)
            commands += [
                one for one in getattr(command, "commands", {}).values() if one.name != "demo"
            ]

    def main(self, *arguments: Any, **details: Any) -> Any:
        hide_types(self)  # only now, since Typer adds options of its own after `__init__`
        return super().main(*arguments, **details)
