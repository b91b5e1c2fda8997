"""Stored token metadata."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import ARRAY, Connection, LargeBinary, any_, delete, func, literal, select, true
from sqlalchemy.dialects.postgresql import insert

from ingest.store import schema
from ingest.store.database import driver, stored_chain
from ingest.text import clean_text
from ingest.tokens import Token

MAX_DECIMALS = 77  # an amount has 78 digits at most

_LISTED = schema.listed_tokens.c
_IN_USE = _LISTED.source.not_in(select(schema.left_out_sources.c.source))

# Each returns the tokens whose stored description gives way.
_CONFIRM = "DELETE FROM import_decimals WHERE address = ANY(%(addresses)b) RETURNING address"
_PROPOSE = """
INSERT INTO import_decimals (address, decimals, import_id)
SELECT *, %(import)s
FROM unnest(%(addresses)b::bytea[], %(decimals)b::smallint[]) AS stated (address, decimals)
WHERE address IN (SELECT address FROM import_decimals)
   OR NOT EXISTS (SELECT FROM tokens WHERE address = stated.address AND decimals IS NOT NULL)
RETURNING address
"""


def save_tokens(db: Connection, tokens: Iterable[Token], import_id: int | None = None) -> None:
    """Fills in what is not yet known of each token, and corrects what only a file has said.

    `import_id` is given if the tokens come from files, and not from a provider.
    """
    rows: list[dict[str, Any]] = [
        {
            "address": address,
            "symbol": clean_text(token.symbol or "") or None,
            "name": clean_text(token.name or "") or None,
            "decimals": token.decimals if 0 <= (token.decimals or 0) <= MAX_DECIMALS else None,
        }
        for address, token in {token.address: token for token in tokens}.items()
    ]
    if not rows:
        return
    stated = {row["address"]: row["decimals"] for row in rows if row["decimals"] is not None}
    details = {"addresses": list(stated), "decimals": list(stated.values()), "import": import_id}
    found = driver(db).execute(_CONFIRM if import_id is None else _PROPOSE, details)
    corrected = {address for (address,) in found}
    new, held = insert(schema.tokens), schema.tokens.c
    for is_corrected in (False, True):
        first, second = (new.excluded, held) if is_corrected else (held, new.excluded)
        filled = {n: func.coalesce(first[n], second[n]) for n in ("symbol", "name", "decimals")}
        if some := [row for row in rows if (row["address"] in corrected) == is_corrected]:
            db.execute(new.on_conflict_do_update(index_elements=["address"], set_=filled), some)


def load_tokens(db: Connection, addresses: Collection[bytes]) -> dict[bytes, Token]:
    """Every address gets an entry, if only an empty one. A list is believed before a provider."""
    known: dict[bytes, Token] = {}
    wanted = any_(literal(list(addresses), ARRAY(LargeBinary)))
    for table, usable in ((schema.tokens, true()), (schema.listed_tokens, _IN_USE)):
        described = select(*table.c[Token.__struct_fields__]).where(table.c.address == wanted)
        known |= {row.address: Token(*row) for row in db.execute(described.where(usable))}
    known |= stored_chain(db).tokens
    return {address: known.get(address, Token(address)) for address in addresses}


def listed_tokens(db: Connection) -> frozenset[bytes]:
    """The tokens whose events are believed, since a list vouches for their contracts."""
    synced = db.scalars(select(_LISTED.address).where(_IN_USE))
    return frozenset((*stored_chain(db).tokens, *synced))


def plainly_named_tokens(db: Connection) -> frozenset[bytes]:
    """The listed tokens that their symbol alone identifies."""
    synced = db.scalars(select(_LISTED.address).where(_IN_USE, ~_LISTED.shares_symbol))
    return frozenset((*stored_chain(db).tokens, *synced))


def add_listed_tokens(db: Connection, source: str, tokens: Iterable[Token]) -> list[Token]:
    """A token that a list drops stays listed, as old transfers of it stay real. Gives them all."""
    chain, table = stored_chain(db), schema.listed_tokens
    held = (Token(*row) for row in db.execute(select(*table.c[Token.__struct_fields__])))
    listed = {token.address: token for token in (*held, *tokens)}
    symbols = Counter((token.symbol or "").upper() for token in (listed | chain.tokens).values())
    symbols[chain.coin.upper()] += 1
    rows = [
        asdict(token)
        | {"source": source, "shares_symbol": symbols[(token.symbol or "").upper()] > 1}
        for token in listed.values()
    ]
    if rows:
        db.execute(delete(table))
        db.execute(insert(table), rows)
    return list(listed.values())
