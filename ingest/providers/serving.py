"""Which providers serve which chain."""

from collections.abc import Mapping

from ingest.chains import MAINNET, Chain, chain_with_id
from ingest.errors import InputError, ProviderDownError, ProviderError, QuotaSpentError
from ingest.providers.config import ROUTESCAN_CHAINS, routescan_url
from ingest.providers.provider import Provider
from ingest.store.database import Store

_FREE_ON_ETHERSCAN = (1, 137, 42161, 42220, 59144, 81457)
_ON_BLOCKSCOUT = (1, 10, 100, 137, 8453, 42161, 534352)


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
            f"{_who_serves(chain)} For chain {other.id}, pass --chain {other.name}."
        )
    store.claim_chain(held, first.name)
    return [provider for provider, chain_id in served.items() if chain_id != held]


def with_other_providers(error: ProviderError, chain: Chain) -> ProviderError:
    """Off mainnet, a refusal mostly means that the provider or its plan lacks the chain."""
    if chain.listed_as != MAINNET.id and not isinstance(error, QuotaSpentError):
        return ProviderDownError(f"{error} {_who_serves(chain)}")
    return error


def _who_serves(chain: Chain) -> str:
    is_free = chain.id in _FREE_ON_ETHERSCAN
    ways = {
        f"Routescan, with no key (--explorer {routescan_url(chain.id)})": (
            chain.id in ROUTESCAN_CHAINS
        ),
        "Etherscan, with a free key (set ETHERSCAN_API_KEY)": is_free,
        "Blockscout, with a key (set BLOCKSCOUT_API_KEY, and pass --explorer "
        "https://api.blockscout.com/v2/api)": chain.id in _ON_BLOCKSCOUT,
        "Etherscan, if a paid plan has the chain": not is_free and not chain.copy_of,
        "a node of that chain (--rpc URL)": True,
    }
    would = "; ".join(way for way, serves in ways.items() if serves)
    return f"No configured provider serves {chain.title}. These would: {would}."
