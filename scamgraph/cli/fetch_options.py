"""The options that commands which fetch have in common: how much to spend, and from where.

A command declares one parameter for each group, `limits` or `providers`. A decorator shows Typer
the group's options in its place, and hands the command their values as a dict.
Imports nothing slow.
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from graphgen.crawl.limits import MAX_HISTORY
from scamgraph.cli.common import FROM, SPEND, MaxCalls, Mirror, Rate, option

Limits = dict[str, Any]  # keywords for the API's methods
Providers = dict[str, Any]  # settings for `open_workspace`
Command = Callable[..., None]


def _shared(name: str, annotation: Any, default: object = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _flag(name: str, panel: str, help: str) -> Parameter:
    flag = option(help, "--" + name.replace("_", "-"), panel=panel)
    return _shared(name, Annotated[bool, flag], False)


def _provider(name: str, kind: Any, metavar: str, help: str) -> Parameter:
    flag = option(help, "--" + name.replace("_", "-"), panel=FROM, metavar=metavar)
    return _shared(name, Annotated[kind | None, flag])


def _max_history(default: int | None, remark: str = "") -> Parameter:
    help = (
        f"Rows of one address after which it is left incomplete{remark} (default: {MAX_HISTORY})."
    )
    flag = option(help, panel=SPEND, metavar="N")
    return _shared("max_history", Annotated[int | None, flag], default)


_LIMITS = {
    "max_calls": _shared("max_calls", MaxCalls),
    "max_history": _max_history(MAX_HISTORY),
    "remembered_max_history": _max_history(None, "; the graph remembers it"),
    "wait": _flag("wait", SPEND, "Sleep through quota resets."),
    "refetch": _flag("refetch", SPEND, "Fetch again what is already stored."),
}
_PROVIDERS = [
    _provider(
        "explorer",
        list[str],
        "URL",
        "An Etherscan-style API; repeatable (env: SCAMGRAPH_EXPLORER).",
    ),
    _provider("rpc", list[str], "URL", "A JSON-RPC node; repeatable (env: ETH_RPC_URL)."),
    _shared("rate", Rate),
    _provider(
        "daily_limit", int, "N", "Each provider's calls in a day (env: SCAMGRAPH_DAILY_LIMIT)."
    ),
    _shared("label_mirror", Mirror),
    _flag("no_sync", FROM, "Use the labels in the store."),
    _flag("offline", FROM, "Use no network at all."),
]


def limit_options(*further: str) -> Callable[[Command], Command]:
    """Fills `limits` from --max-calls, --wait and the further options named."""
    names = {"max_calls", "wait", *further}
    return expand_group("limits", [each for name, each in _LIMITS.items() if name in names])


def provider_options(*further: str, without: str | None = None) -> Callable[[Command], Command]:
    """Fills `providers` from --explorer, --rpc, --rate, --daily-limit and the others named."""
    names = {"explorer", "rpc", "rate", "daily_limit", *further} - {without}
    return expand_group("providers", [each for each in _PROVIDERS if each.name in names])


def expand_group(group: str, options: list[Parameter]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            values = {each.name: given.pop(each.name) for each in options}
            command(**given, **{group: values})

        declared, shown = signature(command), []
        for parameter in declared.parameters.values():
            shown += options if parameter.name == group else [parameter]
        run.__signature__ = declared.replace(parameters=shown)  # type: ignore[attr-defined]
        return run

    return decorate
