"""Whose money a risk desk asks about, and at whom the search for it ends."""

from dataclasses import dataclass

from sqlalchemy import Connection

from graphgen.query.inferred import cleared_by_marks, graph_services
from ingest.labels.consensus import consensus, load_names
from ingest.labels.stops import load_stops
from ingest.store.database import driver

SANCTIONED, SCAM, MIXER = KINDS = ("sanctioned", "scam", "mixer")
_SANCTIONED = "SELECT DISTINCT address FROM labels_in_use WHERE category = %s"


@dataclass(frozen=True)
class Flags:
    kinds: dict[bytes, str]  # one of KINDS
    services: set[bytes]  # listed
    ends: set[bytes]  # those, and whoever is marked so or was inferred to be one by a crawl
    names: dict[bytes, str]

    @classmethod
    def load(cls, db: Connection) -> "Flags":
        """One list is enough to flag a scam, unless it is a service or is marked innocent.

        Nothing lifts a sanction, but a sanctioned mixer counts as a mixer.
        """
        stops = load_stops(db)
        cleared = cleared_by_marks(db)
        kinds = {address: SCAM for address in consensus(db, 1) if address not in cleared}
        kinds |= {a: SANCTIONED for (a,) in driver(db).execute(_SANCTIONED, [SANCTIONED])}
        kinds |= {a: MIXER for a, own in stops.items() if any(s.kind == MIXER for s in own)}
        return cls(kinds, set(stops), {*stops, *graph_services(db), *cleared}, load_names(db))
