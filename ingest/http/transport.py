"""HTTP with bounds on a reply's size, time and nesting."""

import asyncio
import sys
from contextlib import AsyncExitStack, suppress
from functools import cache
from ssl import SSLContext
from typing import NamedTuple, TypeVar

import httpx
import msgspec

from ingest.errors import ProviderError, TooLargeError, TransientError
from ingest.http.nesting import SAFE_NESTING, fold, nesting_of
from ingest.http.secrets import redact

MAX_REPLY_BYTES = 64 * 2**20
MAX_NESTING = 2_500  # a call trace may be 1,024 frames deep, and a frame is two levels of JSON
REPLY_SECONDS = 120
_HARMLESS_RECURSION_LIMIT = 2_000  # the decoder gives up there before the stack overflows
_LARGE_REPLY_BYTES = 2 * 2**20
_LARGE_REPLIES_AT_ONCE = 3  # bounds memory however many calls are in flight

T = TypeVar("T")


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


class UnreachableError(TransientError):
    """Nothing that speaks the expected protocol answers at the URL."""


class Transport:
    """Gives each call in flight a client of its own: one shared pool is ten times slower."""

    def __init__(self) -> None:
        self._idle: list[httpx.AsyncClient] = []
        self._large = asyncio.Semaphore(_LARGE_REPLIES_AT_ONCE)

    async def send(self, url: httpx.URL, json: bytes | None = None) -> Reply:
        """GET, or POST where there is a body. Follows no redirect, which could carry a key off."""
        client = self._idle.pop() if self._idle else _new_client()
        method, headers = ("POST", {"content-type": "application/json"}) if json else ("GET", {})
        try:
            async with (
                asyncio.timeout(REPLY_SECONDS),
                client.stream(method, url, content=json, headers=headers) as response,
            ):
                return Reply(response.status_code, response.headers, await self._read(response))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            reason = redact(str(error)) or "timed out"
            raise UnreachableError(f"cannot connect ({reason})") from None
        except (httpx.HTTPError, TimeoutError) as error:
            raise TransientError(f"the connection failed ({type(error).__name__})") from None
        finally:
            self._idle.append(client)

    async def _read(self, response: httpx.Response) -> bytes:
        chunks: list[bytes] = []
        size = 0
        async with AsyncExitStack() as held:
            async for chunk in response.aiter_bytes():
                if size <= _LARGE_REPLY_BYTES < size + len(chunk):
                    await held.enter_async_context(self._large)
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    chunks.clear()  # a traceback would keep them alive
                    raise TooLargeError(f"a reply is over the limit of {MAX_REPLY_BYTES >> 20} MB")
                chunks.append(chunk)
        return b"".join(chunks)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()


def decode_json(body: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Decodes a reply however deep it is, or raises a ProviderError.

    Measuring the nesting takes half as long as decoding. So it is skipped where the decoder would
    give up safely, and for a `Raw`, which is part of a reply that has been through here.
    """
    try:
        if isinstance(body, msgspec.Raw) or sys.getrecursionlimit() <= _HARMLESS_RECURSION_LIMIT:
            with suppress(RecursionError):
                return msgspec.json.decode(body, type=shape)
        return msgspec.json.decode(_shallow(bytes(body)), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if bytes(memoryview(body)[:100]).lstrip()[:1] not in (b"{", b"["):
            raise UnreachableError("the reply is not JSON") from None
        raise TransientError(redact(f"a reply is malformed ({error})")) from None


def _shallow(body: bytes) -> bytes:
    if (nesting := nesting_of(body)) > MAX_NESTING:
        raise ProviderError(f"a reply is nested past the limit of {MAX_NESTING:,} levels")
    return fold(body) if nesting > SAFE_NESTING else body


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


def _new_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(verify=_tls(), timeout=httpx.Timeout(60, connect=10))
