"""Keeps text from lists, providers and the chain harmless."""

import re

MAX_TEXT = 200
# Control characters (NUL breaks Postgres, ESC drives terminals), no-break spaces, lone surrogates,
# and the marks that reverse the direction of writing.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\xa0\u2028-\u202f\u2066-\u2069\ud800-\udfff]+")


def clean_text(text: str, limit: int = MAX_TEXT) -> str:
    """One printable line of at most `limit` characters."""
    return _UNSAFE.sub(" ", text[: limit * 4]).strip()[:limit]
