"""How large and how old each source of labels is, and where it comes from."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from ingest.labels.catalog import SOURCES, ListOrigin
from ingest.labels.label import VOTES
from ingest.store.database import driver

_NOT_PUBLIC = ListOrigin("your own list, or a service that you asked", "")
_SOURCES = """
SELECT source, coalesce(addresses, 0), coalesce(flagged, 0), synced_at, newest_entry, error
FROM (SELECT source, min(synced_at) AS synced_at, min(error) AS error FROM label_lists
      WHERE source NOT IN (SELECT source FROM left_out_sources) GROUP BY source) AS lists
LEFT JOIN (SELECT source, count(DISTINCT address) AS addresses, max(listed_on) AS newest_entry,
                  count(DISTINCT address) FILTER (WHERE category = ANY(%s)) AS flagged
           FROM labels_in_use GROUP BY source) AS entries USING (source)
ORDER BY source
"""


@dataclass(frozen=True)
class SourceStatus:
    source: str
    addresses: int
    flagged: int  # those that it votes for
    synced_at: datetime | None  # of its stalest list
    newest_entry: date | None
    error: str | None
    age: str  # how old its knowledge is, in words
    origin: str  # the repositories that it comes from
    licence: str


def source_status(db: Connection) -> list[SourceStatus]:
    statuses = []
    for source, addresses, flagged, at, newest, error in driver(db).execute(
        _SOURCES, [list(VOTES)]
    ):
        origin, licence, age = SOURCES.get(source, _NOT_PUBLIC)
        age = f"newest entry {newest}" if newest else age
        statuses.append(
            SourceStatus(source, addresses, flagged, at, newest, error, age, origin, licence)
        )
    return statuses
