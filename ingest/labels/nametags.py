"""What Etherscan's name tags and label slugs mean, wherever they are copied to."""

import re
from collections.abc import Iterable

from ingest.labels.label import SCAM
from ingest.labels.owners import CUSTODIANS, bare, business_of, owner_of

# An allow-list: `take-action` marks victims, and `blocked` holds USDT itself.
# Services spell one slug in several ways, so these are without punctuation.
_SCAM_SLUGS = {"phishhack", "phishing", "scam", "exploit", "heist"}
_EXCHANGE_SLUGS = {"exchange", "fiatgateway", *map(bare, CUSTODIANS)}
_MIXER_SLUGS = {"tornadocash", "typhooncash", "ethereummixer", "mixingservice"}
_ROUTER_SLUGS = {"1inch", "kyberswap", "okx", "pancakeswap", "paraswap", "sushiswap", "uniswap"}
_PROTOCOL_SLUGS = {"aave", "compound", "marketplace"}

_TOKEN = re.compile(r"(\([^()]+\)|\bToken( \d+)?|Stablecoin| USD)$")
_SIDE_ADDRESS = re.compile(r"Deployer|Charity|Staking|Vesting|Emergency Fund|Admin")
_EXCHANGE_WALLET = re.compile(
    r"(?!.*\b(Pool|Charity|Exploiter|Hacker)\b)[^:]+"
    r"(: ((\w+ ){0,2}Wallet|Old Address|(Old )?Contract|MultiSig|Deposit( Funder| Supplier)?"
    r"|Miscellaneous|(Coinbase )?Commerce|[A-Z]{3,5})( \d+)?)?"
)
_MIXER_POOL = re.compile(r": ([\d.,]+ \w+|Mixer|(Old )?Proxy|Router|L1 (Helper|Unwrapper))( \d+)?$")
_PROTOCOL_CONTRACT = re.compile(
    r"(Aave|Compound)[^:]*: (.*Gateway|(Lending )?Pool|Bulker|Ethereum \w+|[ac]\w+ Token)"
    r"( Core)?( V?\d+)?|[^:]+: (Marketplace|Exchange)( V?\d+)?"
)
_THIEF = re.compile(r"Exploiter|Hacker|Phishing")


def categories_of(name: str, labels: Iterable[str]) -> list[str]:
    """A slug covers all that a project owns, so the name decides what the address is."""
    slugs = set(map(bare, labels))
    of_exchange = not _EXCHANGE_SLUGS.isdisjoint(slugs)
    # The slug of one theft, such as `bybit-exploit`, may also cover its victim.
    of_theft = any(slug.endswith("exploit") for slug in slugs) and _THIEF.search(name)
    if of_theft or not _SCAM_SLUGS.isdisjoint(slugs):
        return [SCAM]
    if not _PROTOCOL_SLUGS.isdisjoint(slugs) and _PROTOCOL_CONTRACT.fullmatch(name):
        return ["protocol"]
    if "tokencontract" in slugs or ((of_exchange or "dex" in slugs) and _TOKEN.search(name)):
        return ["token"]
    if _SIDE_ADDRESS.search(name):
        return []
    is_wallet = (of_exchange and _EXCHANGE_WALLET.fullmatch(name)) if name else "exchange" in slugs
    tests = {
        "burn": "burn" in slugs,
        "mixer": not _MIXER_SLUGS.isdisjoint(slugs) and _MIXER_POOL.search(name),
        "exchange": is_wallet,
        "bridge": "bridge" in slugs,
        "dex": "dex" in slugs or (not _ROUTER_SLUGS.isdisjoint(slugs) and "Router" in name),
    }
    return [
        business_of(owner_of(name)) if kind == "exchange" else kind
        for kind, holds in tests.items()
        if holds
    ]
