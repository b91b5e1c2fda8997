"""Keeps Python's names of types, such as `<bool>`, out of `--help`."""

from typing import Any

import typer


def hide_types(command: Any) -> None:
    """A flag takes no value, and an argument's own name says what it is."""
    for one in command.get_params(typer.Context(command)):
        if one.param_type_name == "argument" or one.is_flag:
            one.display_type_rich = lambda ctx: None
    for subcommand in getattr(command, "commands", {}).values():
        hide_types(subcommand)
