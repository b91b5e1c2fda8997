"""The options that say where a command fetches from. Imports nothing slow."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from scamgraph.cli.common import FROM, Mirror, Rate, option

Providers = dict[str, Any]  # the settings, as `open_workspace` takes them
Command = Callable[..., None]


def _valued(kind: Any, name: str, metavar: str, help: str) -> tuple[Any, None]:
    return Annotated[kind | None, option(help, name, panel=FROM, metavar=metavar)], None


def _flag(name: str, help: str) -> tuple[Any, bool]:
    return Annotated[bool, option(help, name, panel=FROM)], False


# By the name of its setting: each option's annotation and default.
_USUAL: dict[str, tuple[Any, object]] = {
    "explorer": _valued(
        list[str],
        "--explorer",
        "URL",
        "An Etherscan-style API; repeatable (env: SCAMGRAPH_EXPLORER).",
    ),
    "rpc": _valued(list[str], "--rpc", "URL", "A JSON-RPC node; repeatable (env: ETH_RPC_URL)."),
    "rate": (Rate, None),
    "daily_limit": _valued(
        int, "--daily-limit", "N", "Each provider's calls in a day (env: SCAMGRAPH_DAILY_LIMIT)."
    ),
}
_FURTHER: dict[str, tuple[Any, object]] = {
    "label_mirror": (Mirror, None),
    "no_sync": _flag("--no-sync", "Use the labels in the store."),
    "offline": _flag("--offline", "Use no network at all."),
}


def provider_options(*further: str, without: str | None = None) -> Callable[[Command], Command]:
    """Shows a command's `providers` parameter as the usual options, and the further ones named."""
    chosen = {name: each for name, each in _USUAL.items() if name != without}
    chosen |= {name: _FURTHER[name] for name in further}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            providers = {name: given.pop(name) for name in chosen}
            command(**given, providers=providers)

        signature, shown = inspect.signature(command), []
        for parameter in signature.parameters.values():
            if parameter.name == "providers":
                shown += [
                    parameter.replace(name=name, annotation=annotation, default=default)
                    for name, (annotation, default) in chosen.items()
                ]
            else:
                shown.append(parameter)
        run.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
        return run

    return decorate
