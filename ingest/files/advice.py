"""One refusal gives the whole command: each option that a file needs is tried out first."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ingest.errors import InputError
from ingest.text import clean_text

ADDRESS = "ADDRESS"  # stands for a token's address that only the user can know
_MOST_OPTIONS = 40


class Option(NamedTuple):
    flag: str
    value: str = ""
    name: str = ""  # of a column or a token

    def __str__(self) -> str:
        text = clean_text(f"{self.name}={self.value}" if self.name else self.value)
        return f"--{self.flag} {shlex.quote(text)}" if text else f"--{self.flag}"


class OpenPointError(ValueError):
    """The file leaves something open, and these options are the likeliest to settle it."""

    def __init__(self, message: str, *options: Option) -> None:
        super().__init__(message)
        self.options = options


def refusal(where: str, error: ValueError) -> InputError:
    """Its cause tells `with_whole_command` what to try."""
    refused = InputError(f"{where}: {error}. Nothing was imported.")
    refused.__cause__ = error
    return refused


def with_whole_command(
    refused: InputError,
    words: Sequence[str],
    given: Sequence[Option],
    try_with: Callable[[list[Option]], object],
) -> InputError:
    """`words` and `given` are the user's command. `try_with` reads the files and stores nothing."""
    options, last = list(given), refused
    for _ in range(_MOST_OPTIONS):
        cause = last.__cause__
        advised = cause.options if isinstance(cause, OpenPointError) else ()
        if not (new := [option for option in advised if option not in options]):
            break
        replaced = {(option.flag, option.name) for option in new}
        options = [one for one in options if (one.flag, one.name) not in replaced] + new
        try:
            try_with(options)
        except InputError as error:
            last = error
        else:
            command = " ".join([shlex.join(words), *map(str, options)])
            is_open = any(option.value == ADDRESS for option in options)
            fill_in = f" Put the token's contract for {ADDRESS}." * is_open
            return InputError(
                f"{refused}\nThis command reads it all. What it adds is guessed from names and "
                f"cells, so check it with --dry-run.{fill_in}\n{command}"
            )
    if last is refused:
        return refused
    added = " ".join(str(option) for option in options if option not in given)
    return InputError(f"{refused}\nWith {added}, this would remain: {last}")
