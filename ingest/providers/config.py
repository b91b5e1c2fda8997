"""Which providers to ask, and within what limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

ETHERSCAN_URL = "https://api.etherscan.io/v2/api"
BLOCKSCOUT_URL = "https://api.blockscout.com/v2/api"
ROUTESCAN_CHAINS = (1, 43114)  # it has others, but not fully indexed
FREE_ON_ETHERSCAN = (1, 137, 42161, 42220, 59144, 81457)
FREE_ON_BLOCKSCOUT = (1, 10, 100, 42161, 534352)
PAID_ON_BLOCKSCOUT = (137, 8453)


def routescan_url(chain_id: int) -> str:
    return f"https://api.routescan.io/v2/network/mainnet/evm/{chain_id}/etherscan/api"


@dataclass(frozen=True)
class ProviderConfig:
    """A URL may end in `#rate=10&daily=200000`, which beats `rate` and `daily_limit`."""

    explorers: Sequence[str] = field(default=(), repr=False)
    nodes: Sequence[str] = field(default=(), repr=False)
    keys_by_host: dict[str, str] = field(default_factory=dict, repr=False)
    rate: float | None = None
    daily_limit: int | None = None
