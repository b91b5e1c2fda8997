"""The kinds of model. Each one's libraries are imported only when it is asked for."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from ingest.errors import InputError
from scamgraph.detect.models.base import Model

NETWORKS = ("egat", "gcn", "gat", "sage")
MODEL_KINDS = ("default", "aparecium", *NETWORKS)


def reads_dollars(model: object) -> bool:
    """The papers' models read ether, as their papers do."""
    return not isinstance(model, str) or model == "default"


def require_gnn_extra(purpose: str) -> None:
    if not (find_spec("torch") and find_spec("torch_geometric")):
        raise InputError(f"{purpose} needs the gnn extra: pip install torch torch-geometric.")


def new_model(kind: str, seed: int, walk: Mapping[str, Any] | None = None) -> Model:
    """`walk` has settings of `embed`, in which None counts as not given."""
    if kind != "aparecium" and any(value is not None for value in (walk or {}).values()):
        raise InputError("Only the aparecium model takes the settings of a walk.")
    if kind == "default":
        try:
            from scamgraph.detect.models.boosted import BoostedTrees
        except OSError as error:
            raise InputError(
                "LightGBM cannot load. Install OpenMP: `apt install libgomp1` or "
                "`brew install libomp`."
            ) from error
        return BoostedTrees(kind, seed)
    if kind == "aparecium":
        from scamgraph.detect.models.aparecium import Aparecium

        return Aparecium(kind, seed, walk)
    if kind in NETWORKS:
        require_gnn_extra(f"The {kind} model")
        from scamgraph.detect.models.gnn import StarNetwork

        return StarNetwork(kind, seed)
    raise InputError(f"There is no model {kind[:40]!r}; choose from {', '.join(MODEL_KINDS)}.")
