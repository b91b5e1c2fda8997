"""One case and all that decides it in one zip file, which holds rows and no SQL."""

import zipfile
from collections.abc import Collection, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from psycopg.sql import SQL, Identifier
from sqlalchemy import JSON, Connection, String, Table

from graphgen.export.bundle_tables import BLANKED, CARRIED
from graphgen.rules.value.history import Window
from graphgen.store.cases import part_name
from graphgen.store.graphs import list_graphs
from graphgen.store.records import StoredGraph
from ingest.chains import chain_with_id
from ingest.errors import InputError
from ingest.labels.sources import source_status
from ingest.store.backup import (
    FORMAT,
    Backup,
    dump_tables,
    fill_tables,
    filling,
    joined,
    read_contents,
    reading_archive,
    stored_tables,
)
from ingest.store.database import Store, driver
from ingest.store.migrate import REVISION
from ingest.transfer import MAX_BLOCK
from ingest.version import VERSION

CONTENTS = "bundle.json"
# Real rows shrink to about a third. Past either limit, a file is refused before it is unpacked.
MOST_BYTES, MOST_SHRINKING = 20 * 2**30, 100
_TOO_SMALL_TO_MATTER = 2**24

_Line = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z", max_length=1_000)]
# Postgres finds the characters that drive a terminal, as they are or as JSON escapes them.
_CONTROL = r"[\x01-\x08\x0b-\x1f\x80-\x9f]|(?<!\\)(\\\\)*\\u00[01]"
_KEEP = """
CREATE TEMP TABLE kept ON COMMIT DROP AS
SELECT address, range_agg(int4range(first, last)) AS blocks FROM (
    SELECT * FROM unnest(%(addresses)s::bytea[], %(firsts)s::int[], %(ends)s::int[])
    UNION ALL
    SELECT address, 0, %(end)s FROM graph_nodes
    WHERE graph_id = %(graph)s AND (expanded OR stop = 'hub')
) AS spans (address, first, last) GROUP BY address
"""


class LabelTerms(msgspec.Struct, frozen=True):
    source: _Line
    addresses: int
    origin: _Line
    licence: _Line  # empty for a list that is not public


class Bundle(Backup, frozen=True, kw_only=True):
    version: _Line  # of scamgraph
    graph: _Line
    complete: bool
    label_sources: list[LabelTerms]


class BundledGraph(NamedTuple):
    """One chain's graph. It rests on each node that was read, and on these besides."""

    store: Store
    graph: StoredGraph
    histories: Collection[bytes]
    windows: Sequence[Window]


def write_bundle(bases: Sequence[BundledGraph], path: Path) -> Bundle:
    """The case's first graph comes first."""
    home, written, sources = bases[0].graph, list[Backup](), dict[str, LabelTerms]()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for store, graph, histories, windows in bases:
            with store.transaction(snapshot=True) as db:
                _choose_rows(db, graph, histories, windows)
                rows = {table: CARRIED[table.name] for table in _carried(db)}
                written.append(dump_tables(db, archive, rows, BLANKED, is_first=not written))
                for one in filter(attrgetter("addresses"), source_status(db)):
                    terms = LabelTerms(one.source, one.addresses, one.origin, one.licence)
                    sources.setdefault(one.source, terms)
        bundle = Bundle(
            **joined(written),
            version=VERSION,
            graph=home.name,
            complete=home.is_whole,
            label_sources=list(sources.values()),
        )
        archive.writestr(CONTENTS, msgspec.json.format(msgspec.json.encode(bundle)))
        _require_modest(archive, f"The bundle of {home.name}")
    return bundle


def _choose_rows(
    db: Connection, graph: StoredGraph, histories: Collection[bytes], windows: Sequence[Window]
) -> None:
    spans = [(address, 0, MAX_BLOCK) for address in histories]
    spans += [(window.address, window.first, window.last + 1) for window in windows]
    wanted = {
        name: [span[n] for span in spans] for n, name in enumerate(("addresses", "firsts", "ends"))
    }
    server = driver(db)
    server.execute(_KEEP, wanted | {"graph": graph.id, "end": MAX_BLOCK})
    server.execute("CREATE TEMP TABLE bundled ON COMMIT DROP AS SELECT %s::int AS id", [graph.id])
    server.execute("CREATE UNIQUE INDEX ON kept (address); ANALYZE kept")


def load_bundle(store: Store, path: Path) -> Bundle:
    """Fills an empty database from a bundle, whole or not at all.

    Beside other work, a stranger's labels and rows would change the graphs that are there.
    """
    with reading_archive(path, "bundle save") as archive:
        bundle = read_contents(archive, CONTENTS, Bundle, FORMAT)
        _require_modest(archive, str(path))
        if bundle.chain_id != (held := store.chain()).id:
            chain = chain_with_id(bundle.chain_id)
            raise InputError(
                f"{path} is of {chain.title}, and this database is for {held.title}. "
                f"Pass --chain {chain.name}."
            )
        _require_intact(archive, bundle)
        with filling(store, bundle) as databases:
            for db, own in databases:
                fill_tables(db, archive, own, tables := _carried(db))
                _require_sound(
                    db, bundle.graph if own is bundle else part_name(bundle.graph, held), tables
                )
    store.claim_chain(bundle.chain_id, str(path))
    return bundle


def _carried(db: Connection) -> list[Table]:
    return [table for table in stored_tables(db) if table.name in CARRIED]


def _require_modest(archive: zipfile.ZipFile, what: str) -> None:
    entries = archive.infolist()
    size, packed = sum(e.file_size for e in entries), sum(e.compress_size for e in entries)
    if size > MOST_BYTES:
        raise InputError(f"{what} unpacks to over {MOST_BYTES >> 30} GiB, the most for a bundle.")
    if size > max(_TOO_SMALL_TO_MATTER, MOST_SHRINKING * packed):
        raise InputError(f"{what} unpacks to over {MOST_SHRINKING} times its size; no bundle does.")


def _require_intact(archive: zipfile.ZipFile, bundle: Bundle) -> None:
    """Raises ValueError before Postgres is given a damaged row."""
    for one in (bundle, *bundle.others):
        if one.tables.keys() - CARRIED.keys():
            raise ValueError("a table that no bundle has")
        if one.revision == REVISION and CARRIED.keys() - one.tables.keys():
            raise ValueError("a table is missing")
    if archive.testzip():
        raise ValueError("a wrong checksum")


def _require_sound(db: Connection, name: str, tables: Sequence[Table]) -> None:
    """Raises ValueError for rows that scamgraph would never have stored."""
    if [graph.name for graph in list_graphs(db)] != [name]:
        raise ValueError("another graph than its contents say")
    for table in tables:
        texts = [Identifier(c.name) for c in table.c if isinstance(c.type, String | JSON)]
        query = SQL("SELECT FROM {} WHERE concat({}) ~ %s LIMIT 1")
        names = Identifier(table.name), SQL(", ").join(texts)
        if texts and driver(db).execute(query.format(*names), [_CONTROL]).rowcount:
            raise ValueError("control characters")
