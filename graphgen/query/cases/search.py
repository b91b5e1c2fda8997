"""Finds a graph's addresses by their digits or their names, and its transactions by their hash."""

import re
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import ON_TRAIL, Page
from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.store.database import driver

_DIGITS = re.compile(r"(0x)?([0-9a-f]{0,64})(?:(?:…|\.{2,})([0-9a-f]+))?")
_LEAST_DIGITS_INSIDE = 4
_FITS = ("exact", "words", "digits", "part")
_BY_NAME = """
SELECT address, hop, own AS name, CASE WHEN lower(own) = %(text)s THEN 0
                                       WHEN lower(own) ~ %(words)s THEN 1 ELSE 3 END AS fit
FROM (
    SELECT address, hop, unnest(ARRAY[name, owner]) AS own FROM graph_nodes
    WHERE graph_id = %(graph)s AND (name IS NOT NULL OR owner IS NOT NULL)
    UNION ALL
    SELECT address, hop, listed.name FROM labels AS listed JOIN graph_nodes USING (address)
    WHERE graph_id = %(graph)s AND strpos(lower(listed.name), %(text)s) > 0
      AND stop IS DISTINCT FROM 'innocent'
) AS names WHERE strpos(lower(own), %(text)s) > 0
"""
_BY_DIGITS = """
SELECT address, hop, NULL AS name, 2 AS fit FROM graph_nodes
WHERE graph_id = %(graph)s AND {matches}
"""
_ADDRESSES = """
SELECT address, name, fit, count(*) OVER () FROM (
    SELECT DISTINCT ON (address) * FROM ({found}) AS found WHERE hop IS NOT NULL
    ORDER BY address, fit, length(name), name COLLATE "C"
) AS best ORDER BY fit, length(name), hop, address
"""
_HASHES = f"""
SELECT tx_hash, NULL, 2, count(*) OVER () FROM graph_edges
WHERE graph_id = %(graph)s AND {{matches}} AND {ON_TRAIL} GROUP BY tx_hash ORDER BY tx_hash
"""
_IN_RANGE = "{0} BETWEEN %(low)s AND %(high)s"
_LIKE = "encode({0}, 'hex') LIKE %(pattern)s"


class SearchHit(Struct, frozen=True):
    id: str  # an address, or a transaction's hash
    name: str | None  # that matched
    fit: str  # exact, words, digits or part


def search(db: Connection, graph: StoredGraph, typed: str, rows: range) -> Page[SearchHit]:
    """The best first. Takes a name, some digits, or both ends as in 0x0365…54f9.

    Transactions are looked for only if no address matches.
    """
    text = typed.strip().lower()
    values: dict[str, object] = {"graph": graph.id, "no_controls": not graph.spec.controls}
    values |= {"text": text, "words": f"(^|[^a-z0-9]){re.escape(text)}($|[^a-z0-9])"}
    matches, digits = _by_digits(text, values)

    def read(query: str, part: range) -> list[Any]:
        query += f" OFFSET {part.start} LIMIT {len(part)}"
        return driver(db).execute(query, values, prepare=False, binary=True).fetchall()

    def page(query: str) -> Page[SearchHit]:
        found = read(query, rows)
        items = [SearchHit(to_hex(raw), name, _FITS[fit]) for raw, name, fit, _ in found]
        # Each row carries the total, so a page past the end asks the first row for it.
        counted = found or (read(query, range(1)) if rows.start else [])
        return Page(items, counted[0][-1] if counted else 0)

    found = Page[SearchHit]([], 0)
    if text and digits <= 40:
        ways = [_BY_DIGITS.format(matches=matches.format("address"))] if matches else []
        ways += [_BY_NAME] if digits < 40 else []
        found = page(_ADDRESSES.format(found=" UNION ALL ".join(ways)))
    if not found.total and matches:
        return page(_HASHES.format(matches=matches.format("tx_hash")))
    return found


def _by_digits(text: str, values: dict[str, object]) -> tuple[str, int]:
    """Gives a condition on a column and the number of digits, and adds the condition's values."""
    if not (typed := _DIGITS.fullmatch(text)):
        return "", 0
    mark, start, end = typed.groups("")
    digits = len(start + end)
    if not (mark or end):
        values["pattern"] = f"%{start}%"
        return (_LIKE, digits) if digits >= _LEAST_DIGITS_INSIDE else ("", 0)
    low, high = start + "0" * (len(start) % 2), start.ljust(64, "f")
    values |= {"low": bytes.fromhex(low), "high": bytes.fromhex(high)}
    values["pattern"] = f"%{end}"
    return f"{_IN_RANGE} AND {_LIKE}" if end else _IN_RANGE, digits
