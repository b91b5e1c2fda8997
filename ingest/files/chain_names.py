"""The names by which files call chains, among them the prefixes of EIP-3770."""

from functools import lru_cache

from ingest.files.spelling import column_key

_NAMES = {
    1: "ethereum eth mainnet ethmainnet ethereummainnet homestead",
    10: "optimism oeth op opmainnet optimismmainnet optmainnet",
    56: "bsc bnb bnbchain bnbsmartchain binancesmartchain bscmainnet",
    100: "gnosis gno xdai gnosismainnet",
    137: "polygon matic pol polygonpos maticmainnet polygonmainnet",
    250: "fantom ftm",
    324: "zksync zksyncera",
    8453: "base basemainnet",
    42161: "arbitrum arb1 arb arbitrumone arbitrummainnet arbmainnet",
    43114: "avalanche avax avalanchec avalanchemainnet",
    59144: "linea",
    81457: "blast blastmainnet",
    534352: "scroll scr",
    5: "goerli gor ethgoerli",
    17000: "holesky",
    11155111: "sepolia sep ethsepolia",
}
_IDS = {name: chain_id for chain_id, names in _NAMES.items() for name in names.split()}


@lru_cache(maxsize=1024)
def chain_named(text: str) -> int | None:
    """The id of a chain given by name, by id, or as CAIP-2's `eip155:1`."""
    key = column_key(text[:40].removesuffix(".0")).removeprefix("eip155")
    try:
        return _IDS.get(key) or int(key, 16 if key.startswith("0x") else 10)
    except ValueError:
        return None


def name_chain(chain_id: int) -> str:
    return _NAMES[chain_id].split()[0] if chain_id in _NAMES else f"chain {chain_id}"
