"""`workspace.imports`."""

from collections.abc import Sequence

from ingest.store.database import Store
from ingest.store.imports import StoredImport, Undone, list_imports, undo_import


class Imports:
    """The record of what `import_files` stored."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self) -> Sequence[StoredImport]:
        """The oldest first."""
        with self._store.transaction() as db:
            return list_imports(db)

    def undo(self, number: int | None = None) -> Undone:
        """Takes back an import, by default the last. What others or a provider gave stays."""
        with self._store.transaction() as db:
            return undo_import(db, number)
