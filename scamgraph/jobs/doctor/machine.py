"""What a crawl assumes of the database and its disk."""

import shutil
from collections.abc import Callable

from sqlalchemy import text

from ingest.store.database import Store
from scamgraph.jobs.doctor.trial import Assumption, NothingToTryError, Trial, expect
from scamgraph.settings import Settings

_GB = 10**9
_LEAST_BYTES, _COMFORTABLE_BYTES = _GB // 2, 5 * _GB  # Postgres's log alone may take 4 GB
_MAY_WRITE = """
SELECT current_setting('transaction_read_only') = 'off'
   AND has_database_privilege(current_database(), 'TEMP')
   AND bool_and(has_table_privilege('transfers', privilege))
FROM unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) AS privilege
"""


class DatabaseTrial(Trial):
    def __init__(self, settings: Settings, open_store: Callable[[], Store]) -> None:
        self._settings, self._open_store = settings, open_store

    @Assumption(
        "It can be opened.",
        "broken",
        cost="Nothing works, and no service is tried.",
        cure="Check the server and database_url.",
    )
    async def access(self) -> str:
        store = self._open_store()
        with store.transaction() as db:
            version = db.scalar(text("SHOW server_version"))
        return f"Postgres {version}, for {store.chain().title}."

    @Assumption(
        "It can be written to.",
        "broken",
        cost="Nothing can be stored, and no service is tried.",
        cure="Use the primary server, with a role that may write.",
    )
    async def writing(self) -> None:
        with self._open_store().transaction() as db:
            expect(db.scalar(text(_MAY_WRITE)), "It is read-only for this role.")

    @Assumption(
        "Its disk is not full.", "broken", cost="A crawl soon stops.", cure="Free some room."
    )
    async def disk(self) -> str:
        return self._expect_free(_LEAST_BYTES)

    @Assumption(
        "Its disk has room for a large crawl.",
        "limited",
        cost="A large crawl or a backfill may fill it.",
        cure="Free some room, or set home to another disk.",
        needs=("disk",),
    )
    async def room(self) -> str:
        return self._expect_free(_COMFORTABLE_BYTES)

    def _expect_free(self, wanted: int) -> str:
        if self._settings.database_url:
            raise NothingToTryError("The server is your own, and its disk cannot be seen.")
        free = shutil.disk_usage(self._settings.home.expanduser()).free
        seen = f"{free / _GB:,.1f} GB are free."
        expect(free >= wanted, seen)
        return seen
