"""Services at which a trace ends."""

from collections import defaultdict

from sqlalchemy import Connection

from ingest.address import ZERO_ADDRESS, parse_address, to_hex
from ingest.labels.catalog import precedence
from ingest.labels.label import STOP_KINDS, Label, StopLabel
from ingest.labels.nametags import owner_of
from ingest.store.database import driver
from ingest.tokens import KNOWN_TOKENS

# These hold with no sync.
BUILT_IN = (
    Label(ZERO_ADDRESS, "burn", "Zero address"),
    Label(parse_address("0x000000000000000000000000000000000000dead"), "burn", "Burn address"),
    Label(parse_address("0xfa7093cdd9ee6932b4eb2c9e1cde7ce00b1fa4b9"), "mixer", "Railgun"),
    Label(parse_address("0xac9f360ae85469b27aeddeafc579ef2d052ad405"), "mixer", "Railgun"),
    *(Label(token.address, "token", token.name or "") for token in KNOWN_TOKENS.values()),
)


def load_stops(db: Connection) -> dict[bytes, tuple[StopLabel, ...]]:
    """One label for each kind of stop that an address is, the most telling first."""
    rows = driver(db).execute(
        "SELECT list, address, category, name FROM labels WHERE category = ANY(%s)",
        [list(STOP_KINDS)],
        binary=True,
    )
    stored = [row[1:] for row in sorted(rows, key=lambda row: precedence(row[0]))]
    names: dict[bytes, dict[str, str]] = defaultdict(dict)
    for address, kind, name, *_ in (*BUILT_IN, *stored):
        names[address][kind] = names[address].get(kind) or name
    return {
        address: tuple(
            StopLabel(kind, named[kind], owner_of(named[kind]) or to_hex(address))
            for kind in STOP_KINDS
            if kind in named
        )
        for address, named in sorted(names.items())
    }
