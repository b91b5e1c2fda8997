"""The public lists, and who keeps them. Where two name one address, the earlier name is used."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Literal, NamedTuple

from ingest.chains import ARBITRUM, BASE, BSC, MAINNET, NAMED_CHAINS, OPTIMISM, POLYGON, Chain
from ingest.labels import dune, parsers

PUBLIC_MIRROR = "https://raw.githubusercontent.com"
BUILT_IN = "built-in"
DUNE = "dune"


class ListOrigin(NamedTuple):
    origin: str
    licence: str
    age: str = "entries are undated"  # a fresh download is not fresh knowledge


SOURCES = {
    BUILT_IN: ListOrigin("scamgraph's own table", "MIT", "as of this release"),
    "aave": ListOrigin("aave-dao/aave-address-book", "MIT", "kept up by Aave"),
    "blocksec": ListOrigin("blocksecteam/DaaS_dataset", "none stated", "drainers from 2023 on"),
    "coingecko": ListOrigin("cowprotocol/token-lists", "MIT or Apache-2.0", "rebuilt daily"),
    "cryptoscamdb": ListOrigin(
        "CryptoScamDB/blacklist, MrLuit/EtherScamDB", "none stated; MIT", "its service has closed"
    ),
    DUNE: ListOrigin("duneanalytics/spellbook", "BUSL-1.1"),
    "eth-labels": ListOrigin("dawsbot/eth-labels", "MIT", "kept up; two files are of 2022"),
    "etherscan": ListOrigin(
        "forta-network/labelled-datasets, dawsbot/eth-labels", "MIT", "public copies from 2022-23"
    ),
    "etherscan-labels": ListOrigin("brianleect/etherscan-labels", "MIT", "a copy from 2023"),
    "graphsense": ListOrigin("graphsense/graphsense-tagpacks", "MIT"),
    "mew": ListOrigin("MyEtherWallet/ethereum-lists", "MIT"),
    "ofac": ListOrigin("ultrasoundmoney/ofac-ethereum-addresses", "MIT"),
    "poison-hunter": ListOrigin("DS2L/Poison-Hunter", "none stated"),
    "scamsniffer": ListOrigin("scamsniffer/scam-database", "GPL-3.0"),
}
COPIES = {"eth-labels": "etherscan", "poison-hunter": "etherscan"}  # each casts the original's vote
COMMENTING_SOURCES = ("mew",)  # their text is a remark on an address, and no name for it


class PublicList(NamedTuple):
    source: str
    # A crawl needs the lists of "stops", which name the exchanges. It goes on without the others.
    holds: Literal["stops", "contracts", "scams", "tokens"]
    path: str
    parse: Callable[[bytes], Iterable[parsers.ListEntry]]
    is_optional: bool = False  # a mirror need not have it


_ETH_LABELS = "dawsbot/eth-labels/master/src/mainnet"
_FORTA = "forta-network/labelled-datasets/main/labels/1"
_PACKS = "graphsense/graphsense-tagpacks/master/packs"
_SPELLBOOK = "duneanalytics/spellbook/main/dbt_subprojects"
_RESERVES = "binance bitfinexcom bybit cryptocom deribit huobi kucoin okx swissborg"
_DRAINERS = {
    "operator_accounts": "Drainer operator",
    "affiliate_accounts": "Drainer affiliate",
    "profit_sharing_contracts": "Drainer contract",
}
_DUNE_NAMES = {MAINNET.id: "ethereum", BSC.id: "bnb"} | {
    chain.id: chain.name for chain in (ARBITRUM, OPTIMISM, BASE, POLYGON)
}
_WITH_TOKEN_LIST = (MAINNET.id, ARBITRUM.id, BASE.id, POLYGON.id, BSC.id)


@cache
def lists_of(chain: Chain) -> dict[str, PublicList]:
    """By path. A key controls its address on every chain, so scams are listed on all."""
    id = chain.listed_as
    found = (*(_mainnet_stops() if id == MAINNET.id else ()), *_services(id), *_scams())
    return {listed.path: listed for listed in found}


def _mainnet_stops() -> Iterator[PublicList]:
    yield PublicList(
        "etherscan-labels",
        "stops",
        "brianleect/etherscan-labels/main/data/etherscan/combined/combinedAccountLabels.json",
        parsers.etherscan_accounts,
    )
    for folder, category in (("exchange", "exchange"), ("token-contract", "token")):
        parse = partial(parsers.json_list, category=category)
        yield PublicList("eth-labels", "stops", f"{_ETH_LABELS}/{folder}/all.json", parse)
    pack = partial(PublicList, "graphsense", "stops")
    for slug in ("exchange", "mixing_service"):
        path = f"{_PACKS}/etherscan-wordcloud-{slug}.yaml"
        yield pack(path, partial(parsers.etherscan_pack, slug=slug))
    for name in _RESERVES.split():
        yield pack(f"{_PACKS}/exchange-wallets-{name}.yaml", parsers.reserve_pack)
    yield pack(f"{_PACKS}/tornado_cash.yaml", parsers.tornado_pack)


def _services(chain_id: int) -> Iterator[PublicList]:
    optional = partial(PublicList, is_optional=True)
    yield optional(
        "eth-labels",
        "stops",
        "dawsbot/eth-labels/v1/data/csv/accounts.csv",
        partial(parsers.etherscan_table, chain_id=chain_id),
    )
    yield optional(
        DUNE,
        "stops",
        f"{_SPELLBOOK}/hourly_spellbook/models/_sector/cex/addresses/chains/cex_evms_addresses.sql",
        dune.wallets,
    )
    if name := _DUNE_NAMES.get(chain_id):
        yield optional(
            DUNE,
            "contracts",
            f"{_SPELLBOOK}/daily_spellbook/models/bridges/{name}/bridges_{name}_addresses.sql",
            partial(dune.contracts, category="bridge", owner="bridge_name", name="description"),
        )
        yield optional(
            DUNE,
            "contracts",
            f"{_SPELLBOOK}/dex/models/addresses/{name}/dex_{name}_addresses.sql",
            partial(dune.contracts, category="dex", owner="dex_name", name="distinct_name"),
        )
    yield optional(
        "aave",
        "contracts",
        "aave-dao/aave-address-book/main/safe.csv",
        partial(parsers.aave_book, chain_id=chain_id),
    )
    if chain_id in _WITH_TOKEN_LIST:
        yield optional(
            "coingecko",
            "tokens",
            f"cowprotocol/token-lists/main/src/public/CoinGecko.{chain_id}.json",
            partial(parsers.token_list, chain_id=chain_id),
        )


def _scams() -> Iterator[PublicList]:
    table, array = parsers.csv_list, parsers.json_list
    yield PublicList("etherscan", "scams", f"{_ETH_LABELS}/phish-hack/all.json", array)
    for file, address, name in (
        ("etherscan_malicious_labels", "banned_address", "wallet_tag"),
        ("phishing_scams", "address", "etherscan_tag"),
    ):
        parse = partial(table, address=address, name=name)
        yield PublicList("etherscan", "scams", f"{_FORTA}/{file}.csv", parse)
    yield PublicList(
        "ofac",
        "scams",
        "ultrasoundmoney/ofac-ethereum-addresses/main/data.csv",
        partial(table, address="address", name="name", category="sanctioned"),
    )
    for path in (
        "CryptoScamDB/blacklist/master/data/urls.yaml",
        "MrLuit/EtherScamDB/master/_data/scams.yaml",
    ):
        yield PublicList("cryptoscamdb", "scams", path, parsers.scam_sites)
    path = "MyEtherWallet/ethereum-lists/master/src/addresses/addresses-darklist.json"
    yield PublicList("mew", "scams", path, array)
    path = "scamsniffer/scam-database/main/blacklist/address.json"
    yield PublicList("scamsniffer", "scams", path, array)
    for file, name in _DRAINERS.items():
        path = f"blocksecteam/DaaS_dataset/main/{file}.log"
        parse = partial(parsers.plain_list, name=name)
        yield PublicList("blocksec", "scams", path, parse, is_optional=True)
    path = "DS2L/Poison-Hunter/main/phishing_address_groundtruth.txt"
    parse = partial(parsers.plain_list, name="Address poisoner")
    yield PublicList("poison-hunter", "scams", path, parse, is_optional=True)


_EVERY_LIST = (
    *_mainnet_stops(),
    *(listed for chain in NAMED_CHAINS for listed in _services(chain.id)),
    *_scams(),
)
_POSITIONS = {path: n for n, path in enumerate(dict.fromkeys(one.path for one in _EVERY_LIST), 1)}
PUBLIC_PATHS = frozenset(_POSITIONS)


def precedence(list_key: str) -> tuple[int, str]:
    """Whose name wins: users' files and live services, then the public lists in order."""
    return _POSITIONS.get(list_key, 0), list_key
