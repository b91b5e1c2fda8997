"""A model on disk: a zip of JSON, text, arrays and Parquet. Nothing in it is code or a pickle."""

import io
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from ingest.errors import InputError
from scamgraph.detect.detector import Detector, ModelCard
from scamgraph.detect.models import new_model
from scamgraph.detect.models.associates import Associates
from scamgraph.detect.models.base import pack, parquet, unpack
from scamgraph.detect.novelty import Novelty
from scamgraph.detect.yardstick import Yardstick

# Raise it with any change to the layout, or to the meaning or order of features, and migrate.
FORMAT = b"scamgraph model 6"
_EARLIER_FORMATS = [b"scamgraph model %d" % number for number in range(1, 6)]
MOST_BYTES = 2**30


def model_bytes(detector: Detector) -> bytes:
    parts = {
        "format": FORMAT,
        "card.json": detector.card.model_dump_json(indent=1).encode(),
        "novelty.npz": pack(detector.novelty.arrays()),
        **({"yardstick.npz": pack(detector.yardstick.arrays())} if detector.yardstick else {}),
        **detector.model.dump(),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in parts.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def load_model(path: Path) -> Detector:
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Make one with `scamgraph train`.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path} unpacks to over 1 GiB, which no model does.")
            parts = _migrated({name: archive.read(name) for name in archive.namelist()})
        if parts["format"] != FORMAT:
            raise InputError(f"{path} is a model of another version of scamgraph. Train it again.")
        card = ModelCard.model_validate_json(parts["card.json"])
        model = new_model(card.model, card.seed)
        model.load(parts)
        yardstick = Yardstick(**unpack(parts["yardstick.npz"])) if card.false_alarms else None
        return Detector(card, model, Novelty(**unpack(parts["novelty.npz"])), yardstick)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # five libraries parse the parts, each with errors of its own
        raise InputError(
            f"{path} is damaged, or is not a scamgraph model. Train it again."
        ) from error


def _migrated(parts: dict[str, bytes]) -> dict[str, bytes]:
    """The fields that a card or a yardstick has gained have defaults."""
    if parts["format"] == b"scamgraph model 1":
        parts |= Associates.none().dump()
    if parts["format"] == b"scamgraph model 2" and (links := parts.get("associates.parquet")):
        payees = pl.read_parquet(links).filter("outgoing").drop("outgoing")  # it also held payers
        parts["associates.parquet"] = parquet(payees)
    if parts["format"] in _EARLIER_FORMATS:
        parts |= {"teams.npz": pack({"say": np.ones(2)}), "format": FORMAT}
    return parts
