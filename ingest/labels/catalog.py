"""The public lists. Where two name one address, the earlier one's name is used."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from ingest.labels import parsers

PUBLIC_MIRROR = "https://raw.githubusercontent.com"


class PublicList(NamedTuple):
    source: str
    path: str
    parse: Callable[[bytes], Iterable[parsers.Entry]]


_ETH_LABELS = "dawsbot/eth-labels/master/src/mainnet"
_FORTA = "forta-network/labelled-datasets/main/labels/1"
_PACKS = "graphsense/graphsense-tagpacks/master/packs"
_RESERVES = "binance bitfinexcom bybit cryptocom deribit huobi kucoin okx swissborg"

LISTS = (
    PublicList(
        "etherscan-labels",
        "brianleect/etherscan-labels/main/data/etherscan/combined/combinedAccountLabels.json",
        parsers.etherscan_accounts,
    ),
    PublicList(
        "eth-labels",
        f"{_ETH_LABELS}/exchange/all.json",
        partial(parsers.json_list, category="exchange"),
    ),
    PublicList(
        "eth-labels",
        f"{_ETH_LABELS}/token-contract/all.json",
        partial(parsers.json_list, category="token"),
    ),
    *(
        PublicList(
            "graphsense",
            f"{_PACKS}/etherscan-wordcloud-{slug}.yaml",
            partial(parsers.etherscan_pack, slug=slug),
        )
        for slug in ("exchange", "mixing_service")
    ),
    *(
        PublicList("graphsense", f"{_PACKS}/exchange-wallets-{name}.yaml", parsers.reserve_pack)
        for name in _RESERVES.split()
    ),
    PublicList("graphsense", f"{_PACKS}/tornado_cash.yaml", parsers.tornado_pack),
    PublicList("etherscan", f"{_ETH_LABELS}/phish-hack/all.json", parsers.json_list),
    PublicList(
        "etherscan",
        f"{_FORTA}/etherscan_malicious_labels.csv",
        partial(parsers.csv_list, address="banned_address", name="wallet_tag"),
    ),
    PublicList(
        "etherscan",
        f"{_FORTA}/phishing_scams.csv",
        partial(parsers.csv_list, address="address", name="etherscan_tag"),
    ),
    PublicList(
        "ofac",
        "ultrasoundmoney/ofac-ethereum-addresses/main/data.csv",
        partial(parsers.csv_list, address="address", name="name", category="sanctioned"),
    ),
    PublicList("cryptoscamdb", "CryptoScamDB/blacklist/master/data/urls.yaml", parsers.scam_sites),
    PublicList("cryptoscamdb", "MrLuit/EtherScamDB/master/_data/scams.yaml", parsers.scam_sites),
    PublicList(
        "mew",
        "MyEtherWallet/ethereum-lists/master/src/addresses/addresses-darklist.json",
        parsers.json_list,
    ),
    PublicList(
        "scamsniffer", "scamsniffer/scam-database/main/blacklist/address.json", parsers.json_list
    ),
)

# A fresh download is not fresh knowledge, and these lists date no entry.
AGE_NOTES = {
    "etherscan": "public copies from 2022-23",
    "cryptoscamdb": "its service has closed",
}
COMMENTING_SOURCES = ("mew",)  # their text is a remark on an address, and no name for it

_POSITIONS = {listed.path: position for position, listed in enumerate(LISTS, 1)}


def precedence(list_key: str) -> tuple[int, str]:
    """Whose name wins: users' files and live services, then the public lists in order."""
    return _POSITIONS.get(list_key, 0), list_key
