"""Prints results and messages. Imports nothing slow."""

import re
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

from scamgraph.cli.chain_option import with_chain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

# The user's own names, by address. `say` and `table` put each beside its address.
own_names: dict[str, str] = {}
_ADDRESS = re.compile(r"\b0x[0-9a-f]{40}\b")


def _with_names(text: str) -> str:
    """A command must stay as it can be pasted."""
    if not own_names or "scamgraph " in text or "--" in text:
        return text
    return _ADDRESS.sub(
        lambda a: f"{a[0]} “{own_names[a[0]]}”" if a[0] in own_names else a[0], text
    )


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
    console().print(_with_names(with_chain(line)), style=style, soft_wrap=True)


def note(line: str, style: str | None = None) -> None:
    """A message about the run."""
    console(stderr=True).print(with_chain(line), style=style, soft_wrap=True)


def table(*headers: str) -> "Table":
    """A header that begins with > marks a column of figures."""
    from rich.table import Column, Table

    class NamingTable(Table):
        def add_row(self, *cells: Any, **styles: Any) -> None:
            super().add_row(*(_with_names(c) if isinstance(c, str) else c for c in cells), **styles)

    columns = [
        Column(h.lstrip(">"), justify="right" if h[:1] == ">" else "left", overflow="fold")
        for h in headers
    ]
    return NamingTable(*columns, box=None, pad_edge=False, header_style="bold")


def print_json(result: object) -> None:
    """Takes dataclasses and msgspec structs too."""
    import json

    import msgspec

    json.dump(msgspec.to_builtins(result, enc_hook=str), sys.stdout, indent=2)
    print()
