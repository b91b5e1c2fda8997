"""Backups and pruning."""

from pathlib import Path

from graphgen.store.cases import other_parts
from graphgen.store.graphs import list_graphs
from ingest.errors import InputError
from ingest.store.backup import Backup, is_backup, restore_backup, write_backup
from ingest.store.database import Store
from ingest.store.prune import Pruned
from scamgraph.jobs.prune import prune
from scamgraph.jobs.running import run_to_end
from scamgraph.output import ZIP, draft_of


class Database:
    """The workspace's database, as a whole. It holds one chain."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def backup(self, path: str | Path) -> Backup:
        """Writes every table to one file, with the other chains that its cases have reached."""
        path = Path(path).expanduser()
        if path.exists() and path.stat().st_size and not is_backup(path):
            raise InputError(f"{path} exists, and is not an earlier backup. Choose another name.")
        with draft_of(path, ZIP) as draft:
            draft.chmod(0o600)  # as private as the database
            with self._store.transaction() as db:
                graphs = list_graphs(db)
            others = (own for graph in graphs for own, _ in other_parts(self._store, graph))
            return write_backup([self._store, *dict.fromkeys(others)], draft)

    def restore(self, path: str | Path) -> Backup:
        """Fills this database, which must be empty, from a backup."""
        return restore_backup(self._store, Path(path).expanduser())

    def prune(self, *, imported: bool = False, dry_run: bool = False) -> Pruned:
        """Removes the transfers that no graph needs. Imported ones go only with `imported`."""
        return run_to_end(prune(self._store, imported=imported, dry_run=dry_run))
