"""Stored token metadata."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, any_, func, select
from sqlalchemy.dialects.postgresql import insert

from ingest.store import schema
from ingest.text import clean_text
from ingest.tokens import KNOWN_TOKENS, Token

MAX_DECIMALS = 77  # an amount has 78 digits at most


def save_tokens(db: Connection, tokens: Iterable[Token]) -> None:
    """Fills in what is not yet known of each token."""
    rows = [
        {
            "address": address,
            "symbol": clean_text(token.symbol or "") or None,
            "name": clean_text(token.name or "") or None,
            "decimals": token.decimals if 0 <= (token.decimals or 0) <= MAX_DECIMALS else None,
        }
        for address, token in {token.address: token for token in tokens}.items()
    ]
    if rows:
        new, held = insert(schema.tokens), schema.tokens.c
        filled = {
            name: func.coalesce(held[name], new.excluded[name])
            for name in ("symbol", "name", "decimals")
        }
        db.execute(new.on_conflict_do_update(index_elements=["address"], set_=filled), rows)


def load_tokens(db: Connection, addresses: Collection[bytes]) -> dict[bytes, Token]:
    """Every address gets an entry, if only an empty one."""
    rows = db.execute(select(schema.tokens).where(schema.tokens.c.address == any_(list(addresses))))  # type: ignore[arg-type]
    known = {row.address: Token(*row) for row in rows} | KNOWN_TOKENS
    return {address: known.get(address, Token(address)) for address in addresses}


def listed_tokens(db: Connection) -> frozenset[bytes]:
    """The tokens whose events are believed, since a list vouches for their contracts."""
    return frozenset(KNOWN_TOKENS)
