import warnings
from importlib import import_module
from importlib.util import find_spec

import pytest

from scamgraph.detect.models import MODEL_KINDS, NETWORKS

needs_gnn = pytest.mark.skipif(not find_spec("torch_geometric"), reason="no gnn extra")
if find_spec("torch_geometric"):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        import_module("torch_geometric")  # it uses torch.jit.script, which torch deprecates


def _each(kinds):
    params = [pytest.param(kind, marks=[needs_gnn] if kind in NETWORKS else []) for kind in kinds]
    return pytest.mark.parametrize("kind", params)


each_model = _each(MODEL_KINDS)
each_family = _each(["default", "aparecium", "egat"])  # the other networks share EGAT's loop
