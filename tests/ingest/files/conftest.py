import json

import pytest
from sqlalchemy import text

from ingest.files.importer import import_files
from ingest.store.writer import COLUMNS
from ingest.transfer import Transfer


@pytest.fixture
def load(store, tmp_path):
    """Imports each content as a file: text as it is, anything else as JSON."""

    def load(*contents, encoding="utf-8", **options):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode(encoding)
            )
        return import_files(store, paths, **options)

    return load


@pytest.fixture
def stored(store):
    def stored():
        with store.transaction() as db:
            order = "block, kind, tx_hash, value, repeat"
            return [
                Transfer(*row)
                for row in db.execute(text(f"SELECT {COLUMNS} FROM transfers ORDER BY {order}"))
            ]

    return stored
