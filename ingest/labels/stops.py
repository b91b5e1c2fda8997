"""Services at which a trace ends."""

from collections import defaultdict

from sqlalchemy import Connection

from ingest.address import to_hex
from ingest.contracts import known_contracts
from ingest.labels.catalog import BUILT_IN, precedence
from ingest.labels.label import BUSINESSES, STOP_CATEGORIES, STOP_KINDS, Label, StopLabel
from ingest.labels.left_out import left_out
from ingest.labels.owners import business_of, owner_key, owner_of
from ingest.store.database import driver, stored_chain

_STOPS = """
SELECT list, category, array_agg(address ORDER BY address), array_agg(name ORDER BY address)
FROM labels_in_use WHERE category = ANY(%s) GROUP BY list, category
"""


def built_in_labels(db: Connection) -> list[Label]:
    """The stops that hold with no sync."""
    if BUILT_IN in left_out(db):
        return []
    chain = stored_chain(db)
    return [
        *(Label(address, *known) for address, known in known_contracts(chain.listed_as).items()),
        *(Label(address, "token", token.name or "") for address, token in chain.tokens.items()),
    ]


def load_stops(db: Connection) -> dict[bytes, tuple[StopLabel, ...]]:
    """One label for each kind of stop that an address is, the most telling first."""
    lists = driver(db).execute(_STOPS, [list(STOP_CATEGORIES)], binary=True)
    stored = [
        (address, category, name)
        for _, category, addresses, own in sorted(lists, key=lambda r: (precedence(r[0]), r[1]))
        for address, name in zip(addresses, own, strict=True)
    ]
    names: dict[str, dict[bytes, str]] = {kind: {} for kind in STOP_KINDS}
    stated: dict[bytes, str] = {}  # the business, where a list says more than "exchange"
    for address, category, name, *_ in (*built_in_labels(db), *stored):
        named = names["exchange" if category in BUSINESSES else category]
        named[address] = named.get(address) or name
        if category in BUSINESSES[1:]:
            stated.setdefault(address, category)
    owners = _owners(names)
    businesses = {owners["exchange", address]: stated[address] for address in reversed(stated)}
    stops: defaultdict[bytes, tuple[StopLabel, ...]] = defaultdict(tuple)
    for (kind, address), owner in owners.items():
        business = businesses.get(owner, business_of(owner)) if kind == "exchange" else ""
        stops[address] += (StopLabel(kind, names[kind][address], owner, business),)
    return dict(sorted(stops.items()))


def _owners(names: dict[str, dict[bytes, str]]) -> dict[tuple[str, bytes], str]:
    """By kind and address. Of the lists' spellings of one owner, the first is used for all."""
    spellings: dict[str, str] = {}
    owners = {}
    for kind, named in names.items():
        for address, name in named.items():
            owner = owner_of(name) or to_hex(address)
            owners[kind, address] = spellings.setdefault(owner_key(owner) or owner, owner)
    return owners
