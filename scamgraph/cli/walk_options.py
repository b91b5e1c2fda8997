"""The settings of Aparecium's walks, as a group of options. Imports nothing slow."""

from inspect import Parameter
from typing import Annotated, Any

from scamgraph.cli.common import option
from scamgraph.cli.fetch_options import expand_group

Walk = dict[str, Any]  # fields of `EmbedSettings`; None where an option was not given

_WALK, _BIASES = "The walk", "Its biases"
_METAVARS: dict[type, str] = {str: "NAME", int: "N", float: "NUMBER"}


def _setting(name: str, kind: type, panel: str, help: str) -> Parameter:
    flag = option(help, "--" + name.replace("_", "-"), panel=panel, metavar=_METAVARS.get(kind))
    annotation = Annotated[kind | None, flag]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=None)


walk_options = expand_group(
    "walk",
    [
        _setting("method", str, _WALK, "aparecium (default), deepwalk, node2vec or trans2vec."),
        _setting("dimensions", int, _WALK, "Numbers in a vector (32)."),
        _setting("walk_length", int, _WALK, "Nodes in a walk (7)."),
        _setting("walks", int, _WALK, "Walks from each node (20)."),
        _setting("window", int, _WALK, "Skip-gram's window (9)."),
        _setting("directed", bool, _WALK, "Only follow the money."),
        _setting(
            "bias", str, _BIASES, "Only in-out, maliciousness, amount, count, timestamp or naughty."
        ),
        _setting("alpha", float, _BIASES, "In-out against maliciousness (0.9)."),
        _setting("beta", float, _BIASES, "Amount against count (0.5)."),
        _setting("gamma", float, _BIASES, "Time against naughty (0.2)."),
        _setting("days", int, _BIASES, "Days read of each node (365)."),
        _setting("p", float, _BIASES, "node2vec's p (0.75)."),
        _setting("q", float, _BIASES, "node2vec's q (2)."),
    ],
)
