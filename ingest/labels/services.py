"""Services that answer with the labels of given addresses."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import httpx
from msgspec import Struct

from ingest.address import to_hex
from ingest.errors import (
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
    ThrottledError,
    TransientError,
)
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url
from ingest.http.transport import Reply, decode_json
from ingest.labels.label import NAME_ONLY, SCAM, Label
from ingest.labels.nametags import categories_of
from ingest.providers.explorer.replies import read_result
from ingest.store.allowance import next_reset
from ingest.store.database import Store

_FREE_KEY = "freekey"


class Service(ABC):
    name: ClassVar[str]
    source: ClassVar[str]  # whose vote it casts
    public_url: ClassVar[str]
    key_parameter: ClassVar[str] = "apikey"
    batch: ClassVar[int]

    def __init__(
        self, store: Store, budget: CallBudget, url: str | None, key: str | None, rate: float | None
    ) -> None:
        """A key within the URL comes before `key`."""
        located = parse_url(url or self.public_url)
        if key and not any(name.lower() == "apikey" for name in located.params):
            located = parse_url(str(located.copy_add_param(self.key_parameter, key)))
        usual_rate, daily = self._limits(located)
        self.endpoint = Endpoint(store, located, budget, rate=rate or usual_rate, daily_limit=daily)

    @abstractmethod
    async def ask(self, addresses: Sequence[bytes]) -> list[Label]: ...

    @abstractmethod
    def _limits(self, url: httpx.URL) -> tuple[float, int | None]:
        """Calls a second, and a day."""


class _NameTag(Struct):
    address: str
    nametag: str | None = None
    labels_slug: list[str] | None = None


class EtherscanTags(Service):
    name = source = "etherscan"
    public_url = "https://api.etherscan.io/v2/api"
    batch = 100

    async def ask(self, addresses: Sequence[bytes]) -> list[Label]:
        asked = {to_hex(address): address for address in addresses}
        query = {"chainid": "1", "module": "nametag", "action": "getaddresstag"}
        rows = await self.endpoint.call(self._read, params=query | {"address": ",".join(asked)})
        return [
            label
            for row in rows
            if (address := asked.get(row.address.lower()))
            for label in _labels(address, row.nametag or "", row.labels_slug or [])
        ]

    def _read(self, reply: Reply) -> list[_NameTag]:
        start = reply.body[:400].lower()
        if b'"no matching records found"' in start:
            return []
        if b"api pro endpoint" in start or b"api exclusive endpoint" in start:
            raise ProviderDownError("name tags need Etherscan's Pro Plus plan")
        return read_result(reply, list[_NameTag], self.endpoint.name)

    def _limits(self, url: httpx.URL) -> tuple[float, int | None]:
        return 2, None


class _BlockscoutTag(Struct, rename="camel"):
    slug: str = ""
    name: str = ""
    tag_type: str = ""


class _Tagged(Struct):
    tags: list[_BlockscoutTag] = []


class _Metadata(Struct):
    addresses: dict[str, _Tagged] | None = None


class BlockscoutMetadata(Service):
    name, source = "blockscout", "etherscan"  # its tags repeat Etherscan's
    public_url = "https://api.blockscout.com/services/metadata/api/v1/metadata"
    batch = 50

    async def ask(self, addresses: Sequence[bytes]) -> list[Label]:
        asked = {to_hex(address): address for address in addresses}
        query = {"chainId": "1", "addresses": ",".join(asked)}
        labels = []
        for text, tagged in (await self.endpoint.call(self._read, params=query)).items():
            name = next((tag.name for tag in tagged.tags if tag.tag_type == "name"), "")
            slugs = [tag.slug for tag in tagged.tags if tag.tag_type != "name"]
            if address := asked.get(text.lower()):
                labels += _labels(address, name, slugs)
        return labels

    def _read(self, reply: Reply) -> dict[str, _Tagged]:
        if reply.status != 200 and reply.headers.get("x-credits-remaining") == "0":
            raise QuotaSpentError(self.endpoint.name, next_reset())
        raise_for_status(reply)
        if (addresses := decode_json(reply.body, _Metadata).addresses) is None:
            raise TransientError("the reply holds no addresses")
        return addresses

    def _limits(self, url: httpx.URL) -> tuple[float, int | None]:
        return 5, 5_000


class _EthplorerError(Struct):
    message: str = ""


class _PublicTags(Struct, rename="camel"):
    public_tags: list[str] | None = None


class _AddressInfo(_PublicTags):
    address: str | None = None
    token_info: _PublicTags | None = None
    error: _EthplorerError | None = None


class Ethplorer(Service):
    name = source = "ethplorer"
    public_url = "https://api.ethplorer.io"
    key_parameter = "apiKey"
    batch = 1

    def __init__(
        self, store: Store, budget: CallBudget, url: str | None, key: str | None, rate: float | None
    ) -> None:
        super().__init__(store, budget, url, key or _FREE_KEY, rate)

    async def ask(self, addresses: Sequence[bytes]) -> list[Label]:
        (address,) = addresses
        path = f"{self.endpoint.url.path.rstrip('/')}/getAddressInfo/{to_hex(address)}"
        info = await self.endpoint.call(self._read, path=path)
        found = categories_of("", info.public_tags or [])
        if info.token_info:  # a token's tags name its trade: "Exchange" makes it no exchange
            tags = (info.public_tags or []) + (info.token_info.public_tags or [])
            found = [kind for kind in categories_of("", tags) if kind == SCAM]
        return [Label(address, category) for category in found]

    def _read(self, reply: Reply) -> _AddressInfo:
        try:
            info = decode_json(reply.body, _AddressInfo)
        except TransientError:
            raise_for_status(reply)
            raise
        words = info.error.message.lower() if info.error else ""
        if "limit" in words:
            raise ThrottledError(words)
        if "key" in words:
            raise ProviderDownError(words)
        if info.error and reply.status in (200, 400):
            raise ProviderError(words or "refused")
        raise_for_status(reply)
        if info.address is None:
            raise TransientError("the reply names no address")
        return info

    def _limits(self, url: httpx.URL) -> tuple[float, int | None]:
        # The shared key allows 20 calls a minute, 100 an hour and 3,000 a week.
        is_shared = url.params.get("apiKey") == _FREE_KEY and url.host == "api.ethplorer.io"
        return (20 / 60, 100) if is_shared else (10, None)


SERVICES = (EtherscanTags, BlockscoutMetadata, Ethplorer)


def _labels(address: bytes, name: str, slugs: list[str]) -> list[Label]:
    categories = categories_of(name, slugs) or ([NAME_ONLY] if name else [])
    return [Label(address, category, name) for category in categories]
