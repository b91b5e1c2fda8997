"""How an explorer is called: its chain, its head, and its way to a node's methods."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

import httpx
import msgspec

from ingest.address import to_hex
from ingest.http.endpoint import Endpoint
from ingest.http.transport import Reply
from ingest.providers.explorer.extras import Extras
from ingest.providers.explorer.replies import (
    UnknownActionError,
    read_extra,
    read_result,
    read_returned,
)
from ingest.providers.explorer.rows import number

_CHAIN_IN_PATH = re.compile(r"/evm/(\d+)/|^/(\d+)/api")
_HOSTED_BLOCKSCOUT = "api.blockscout.com"
_HEAD_SECONDS = 10  # how long a lagging explorer's head is taken not to have moved

T = TypeVar("T")
Hex = Annotated[str, msgspec.Meta(pattern="^0x[0-9a-fA-F]{1,10}$")]


def stated_chain(url: httpx.URL) -> int | None:
    in_path = _CHAIN_IN_PATH.search(url.path)
    stated = url.params.get("chainid") or url.params.get("chain_id")
    stated = stated or (in_path and (in_path[1] or in_path[2]))
    return int(stated) if stated and stated.isdecimal() else None


class Api:
    def __init__(self, endpoint: Endpoint, default_chain: int) -> None:
        """An explorer cannot be asked for its chain: its URL says, or it is sent the default."""
        self.endpoint, self.name = endpoint, endpoint.name
        self.chain = stated_chain(endpoint.url) or default_chain
        self._extras = Extras(is_paced=math.isfinite(endpoint.pace.rate))
        self._has_proxy_module = True
        self._head_turn = asyncio.Lock()
        self._head, self._head_asked_at = -1, -float("inf")

    async def reached(self, block: int) -> int:
        """That block, or the explorer's head if it is lower."""
        if block > self._head:
            async with self._head_turn:
                if time.monotonic() > self._head_asked_at + _HEAD_SECONDS:
                    await self.ask_head()
        return min(block, self._head)

    async def state(self, shape: type[T], method: str, address: bytes, block: int) -> T | None:
        """The present state: Etherscan ignores the tag of a past block."""
        if await self.reached(block) < block:
            return None
        arguments = {"address": to_hex(address), "tag": "latest"}
        if self._has_proxy_module:
            return await self.extra(shape, "proxy", method, **arguments)
        return await self._extras.ask(method, partial(self.proxy, shape, method, **arguments))

    async def call_contract(self, contract: bytes, data: bytes) -> bytes | None:
        call = {"to": to_hex(contract), "data": to_hex(data)}
        if self._head < 0:
            await self.head()
        parse = partial(read_returned, provider=self.name)
        if self._has_proxy_module:
            ask = partial(self.call, parse, "proxy", "eth_call", **call, tag="latest")
        else:
            ask = partial(self._json_rpc, parse, "eth_call", [call, "latest"])
        return await self._extras.ask("eth_call", ask)

    async def extra(self, shape: type[T], module: str, action: str, **params: str) -> T | None:
        parse = partial(read_extra, shape=shape, provider=self.name)
        return await self._extras.ask(action, partial(self.call, parse, module, action, **params))

    async def head(self) -> int:
        """The newest block. Callers that wait together share one call."""
        wanted_at = time.monotonic()
        async with self._head_turn:
            return self._head if self._head_asked_at > wanted_at else await self.ask_head()

    async def ask_head(self) -> int:
        if self._has_proxy_module:
            try:
                head = await self.ask(Hex, "proxy", "eth_blockNumber")
            except UnknownActionError:
                self._has_proxy_module = False
        if not self._has_proxy_module:  # Blockscout, which here gives the head of its index
            head = await self.ask(Hex, "block", "eth_block_number")
        self._head, self._head_asked_at = number(head), time.monotonic()
        return self._head

    async def proxy(self, shape: type[T], method: str, **arguments: str | bool) -> T | None:
        """A node's method: through the proxy module or, on Blockscout, its JSON-RPC path."""
        optional: type[T] = shape | None  # type: ignore[assignment]
        if self._head < 0:
            await self.head()  # which also finds out which of the two there is
        if self._has_proxy_module:
            words = {name: str(value).lower() for name, value in arguments.items()}
            return await self.ask(optional, "proxy", method, **words)
        parse = partial(read_result, shape=optional, provider=self.name)
        return await self._json_rpc(parse, method, list(arguments.values()))

    async def _json_rpc(self, parse: Callable[[Reply], T], method: str, params: list[object]) -> T:
        url = self.endpoint.url
        hosted = url.host == _HOSTED_BLOCKSCOUT
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return await self.endpoint.call(
            parse,
            json=msgspec.json.encode(call),
            path=f"/{self.chain}/json-rpc" if hosted else f"{url.path.rstrip('/')}/eth-rpc",
        )

    async def ask(self, shape: type[T], module: str, action: str, **params: str | int) -> T:
        parse = partial(read_result, shape=shape, provider=self.name)
        return await self.call(parse, module, action, **params)

    async def call(
        self, parse: Callable[[Reply], T], module: str, action: str, **params: str | int
    ) -> T:
        chain = {"chainid": self.chain}
        if self.endpoint.url.host == _HOSTED_BLOCKSCOUT:  # its docs have both spellings
            chain["chain_id"] = self.chain
        return await self.endpoint.call(
            parse, params={**chain, "module": module, "action": action, **params}
        )
