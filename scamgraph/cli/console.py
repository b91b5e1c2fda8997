"""Prints results and messages. Imports nothing slow."""

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


@cache
def console(*, stderr: bool = False) -> "Console":
    """Takes no text for markup, since labels and symbols come from strangers."""
    from rich.console import Console

    plain = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not plain.is_terminal:
        plain.width = 10_000  # a log or a pipe gets whole lines
    return plain


def say(line: str = "", style: str | None = None) -> None:
    """A line of the result."""
    console().print(line, style=style, soft_wrap=True)


def note(line: str, style: str | None = None) -> None:
    """A message about the run."""
    console(stderr=True).print(line, style=style, soft_wrap=True)


def table(*headers: str) -> "Table":
    """A header that begins with > marks a column of figures."""
    from rich.table import Column, Table

    columns = [
        Column(h.lstrip(">"), justify="right" if h[:1] == ">" else "left", overflow="fold")
        for h in headers
    ]
    return Table(*columns, box=None, pad_edge=False, header_style="bold")


def print_json(result: object) -> None:
    """Takes dataclasses and msgspec structs too."""
    import json

    import msgspec

    json.dump(msgspec.to_builtins(result, enc_hook=str), sys.stdout, indent=2)
    print()
