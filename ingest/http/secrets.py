"""Keeps keys out of messages and logs, wherever in a URL they sit."""

import logging
from urllib.parse import quote, quote_plus

import httpx

from ingest.errors import InputError

_PUBLIC_PARAMETERS = {"chainid", "chain_id"}
_SHORTEST_PATH_KEY = 12
_secrets: set[str] = set()


def parse_url(text: str) -> httpx.URL:
    """Checks a provider's URL, and remembers whatever in it could be a key."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError("A provider's URL must look like https://host/path.")
    values = [v for k, v in url.params.multi_items() if k.lower() not in _PUBLIC_PARAMETERS]
    segments = [part for part in url.path.split("/") if len(part) >= _SHORTEST_PATH_KEY]
    for secret in (url.password or url.username, *values, *segments):
        remember_secret(secret)
    return url


def remember_secret(secret: str) -> None:
    if len(secret) > 3:
        _secrets.update((secret, quote(secret), quote_plus(secret)))


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


# httpx logs every URL at INFO, a level that programs which use our API often turn on.
logging.getLogger("httpx").addFilter(_redact_record)
