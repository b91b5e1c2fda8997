"""Which providers serve which chain."""

from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from ingest.chains import MAINNET, Chain, chain_with_id
from ingest.errors import InputError, ProviderDownError, ProviderError, QuotaSpentError
from ingest.providers.config import (
    BLOCKSCOUT_URL,
    ETHERSCAN_URL,
    FREE_ON_BLOCKSCOUT,
    FREE_ON_ETHERSCAN,
    PAID_ON_BLOCKSCOUT,
    ROUTESCAN_CHAINS,
    routescan_url,
)
from ingest.providers.provider import Provider
from ingest.store.database import Store


def keep_to_one_chain(store: Store, served: Mapping[Provider, int]) -> list[Provider]:
    """Gives those that serve another chain than the database's. Raises if that is all of them.

    A new database takes mainnet if any serves it, and else the first provider's chain.
    """
    first = min(served, key=lambda provider: served[provider] != MAINNET.id)
    held = store.chain_id() or served[first]
    if held not in served.values():
        chain, other = chain_with_id(held), chain_with_id(served[first])
        raise InputError(
            f"{first.name} serves chain {other.id}, but this database holds chain {held}. "
            f"{who_serves(chain)} For chain {other.id}, pass --chain {other.name}."
        )
    store.claim_chain(held, first.name)
    return [provider for provider, chain_id in served.items() if chain_id != held]


def with_other_providers(
    error: ProviderError, chain: Chain, refused: Collection[str]
) -> ProviderError:
    """Off mainnet, a refusal mostly means that the provider or its plan lacks the chain."""
    if chain.listed_as != MAINNET.id and not isinstance(error, QuotaSpentError):
        return ProviderDownError(f"{error} {who_serves(chain, refused)}")
    return error


def who_serves(chain: Chain, refused: Collection[str] = ()) -> str:
    """Never recommends the free plan of a host that has just `refused`."""

    def is_free(url: str, chains: Collection[int]) -> bool:
        return chain.id in chains and urlsplit(url).netloc not in refused

    routescan = routescan_url(chain.id)
    on_etherscan = is_free(ETHERSCAN_URL, FREE_ON_ETHERSCAN)
    blockscout = f"(set BLOCKSCOUT_API_KEY, and pass --explorer {BLOCKSCOUT_URL})"
    ways = {
        f"Routescan, with no key (--explorer {routescan})": is_free(routescan, ROUTESCAN_CHAINS),
        "Etherscan, with a free key (set ETHERSCAN_API_KEY)": on_etherscan,
        f"Blockscout, with a free key {blockscout}": is_free(BLOCKSCOUT_URL, FREE_ON_BLOCKSCOUT),
        f"Blockscout, only with a paid plan {blockscout}": chain.id in PAID_ON_BLOCKSCOUT,
        "Etherscan, if a paid plan has the chain": not on_etherscan and not chain.copy_of,
        "a node of that chain (--rpc URL)": True,
    }
    would = "; ".join(way for way, serves in ways.items() if serves)
    return f"No configured provider serves {chain.title}. These would: {would}."
