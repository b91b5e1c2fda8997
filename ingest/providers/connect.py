"""From URLs to providers, each with its own key and limits."""

import math
from typing import NamedTuple

import httpx

from ingest.chains import MAINNET
from ingest.errors import InputError
from ingest.http.endpoint import Endpoint
from ingest.http.limits import CallBudget
from ingest.http.secrets import parse_url, remember_secret
from ingest.providers.config import ProviderConfig
from ingest.providers.explorer import Explorer
from ingest.providers.node import RpcNode
from ingest.providers.provider import Provider
from ingest.providers.serving import who_serves
from ingest.store.database import Store
from ingest.store.known_lists import KnownList, longest_list
from ingest.transfer import Kind


class Limits(NamedTuple):
    rate: float  # calls a second
    daily: int | None


_FREE_PLANS = {
    "api.etherscan.io": Limits(3, 100_000),
    "api.blockscout.com": Limits(5, 5_000),
    "api.routescan.io": Limits(2, 10_000),
}
_OTHER_EXPLORER = Limits(5, None)  # the default of a self-hosted Blockscout
_UNLIMITED = Limits(math.inf, None)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def connect(
    store: Store, config: ProviderConfig, budget: CallBudget, chain_id: int | None = None
) -> list[Provider]:
    """Makes no call yet. An explorer is asked for `chain_id`, by default the store's chain."""

    def endpoint(text: str, otherwise: Limits) -> Endpoint:
        url = parse_url(text)
        usual = _UNLIMITED if url.host in _LOOPBACK else _FREE_PLANS.get(url.host, otherwise)
        rate, daily = _limits(url, config.rate or usual.rate, config.daily_limit or usual.daily)
        key = config.keys_by_host.get(url.host)
        if key and url.scheme == "https" and "apikey" not in url.params:
            remember_secret(key)
            url = url.copy_set_param("apikey", key)
        own, given = (
            httpx.QueryParams(url.fragment),
            {"rate": config.rate, "daily": config.daily_limit},
        )
        assumed = [name for name, limit in given.items() if limit is None and name not in own]
        url = url.copy_with(fragment=None)
        return Endpoint(store, url, budget, rate=rate, daily_limit=daily, assumed=assumed)

    if not config.explorers and not config.nodes:
        raise InputError(who_serves(store.chain()))

    def explorer(own: Endpoint) -> Explorer:
        def known_list(kind: Kind) -> KnownList | None:
            with store.transaction() as db:
                return longest_list(db, own.name, kind)

        return Explorer(own, chain, known_list)

    chain = chain_id or store.chain_id() or MAINNET.id
    return [
        *(explorer(endpoint(url, _OTHER_EXPLORER)) for url in config.explorers),
        *(RpcNode(endpoint(url, _UNLIMITED)) for url in config.nodes),
    ]


def _limits(url: httpx.URL, rate: float, daily: int | None) -> Limits:
    own = httpx.QueryParams(url.fragment)
    try:
        limits = Limits(
            float(own.get("rate", rate)), int(own["daily"]) if "daily" in own else daily
        )
    except ValueError:
        limits = Limits(0, None)
    if not limits.rate > 0 or set(own) - {"rate", "daily"}:
        raise InputError(f"The limits of {url.host} must look like #rate=10&daily=200000.")
    return limits
