"""The chains that bridges serve, and what each bridge calls them. To add a chain, add its row."""

from typing import NamedTuple

from ingest.chains import ARBITRUM, BASE, BSC, MAINNET, OPTIMISM, POLYGON

Place = int | str  # the ID of an EVM chain, or the name of another chain
BITCOIN, SOLANA, TRON = "Bitcoin", "Solana", "Tron"


class _Served(NamedTuple):
    name: str
    id: int | None = None  # of an EVM chain
    cctp: int | None = None  # its domain
    layerzero: int | None = None  # its endpoint
    code: str = ""  # in a memo to THORChain or Maya
    numbers: tuple[int, ...] = ()  # that Across, deBridge and LI.FI use in place of a chain ID

    @property
    def place(self) -> Place:
        return self.id or self.name


_SERVED = (
    _Served(MAINNET.name, MAINNET.id, cctp=0, layerzero=30101, code="ETH"),
    _Served(ARBITRUM.name, ARBITRUM.id, cctp=3, layerzero=30110, code="ARB"),
    _Served(BASE.name, BASE.id, cctp=6, layerzero=30184, code="BASE"),
    _Served(BSC.name, BSC.id, cctp=17, layerzero=30102, code="BSC"),
    _Served(OPTIMISM.name, OPTIMISM.id, cctp=2, layerzero=30111),
    _Served(POLYGON.name, POLYGON.id, cctp=7, layerzero=30109, code="POL"),
    _Served("Abstract", 2741, layerzero=30324, numbers=(100000017,)),
    _Served("Avalanche", 43114, cctp=1, layerzero=30106, code="AVAX"),
    _Served("Berachain", 80094, layerzero=30362, numbers=(100000020,)),
    _Served("Blast", 81457, layerzero=30243),
    _Served("Celo", 42220, layerzero=30125),
    _Served("Codex", 81224, cctp=12, layerzero=30323),
    _Served("Conflux eSpace", 1030, layerzero=30212),
    _Served("Cronos", 25, cctp=32, numbers=(100000019,)),
    _Served("EDGE", 3343, cctp=28),
    _Served("Flare", 14, layerzero=30295),
    _Served("Gnosis", 100, layerzero=30145, numbers=(100000002,)),
    _Served("HyperEVM", 999, cctp=19, layerzero=30367, numbers=(100000022,)),
    _Served("Injective", 1776, cctp=29),
    _Served("Ink", 57073, cctp=21, layerzero=30339),
    _Served("Linea", 59144, cctp=11, layerzero=30183),
    _Served("Mantle", 5000, layerzero=30181, numbers=(100000023,)),
    _Served("MegaETH", 4326, layerzero=30398, numbers=(100000031,)),
    _Served("Metis", 1088, layerzero=30151, numbers=(100000004,)),
    _Served("Mode", 34443, layerzero=30260),
    _Served("Monad", 143, cctp=15, layerzero=30390, numbers=(100000030,)),
    _Served("Morph", 2818, cctp=30, layerzero=30322),
    _Served("Pharos", 1672, cctp=31),
    _Served("Plasma", 9745, cctp=33, layerzero=30383, numbers=(100000028,)),
    _Served("Plume", 98866, cctp=22, layerzero=30370, numbers=(100000024,)),
    _Served("Polygon zkEVM", 1101, layerzero=30158),
    _Served("Rootstock", 30, layerzero=30333),
    _Served("Scroll", 534352, layerzero=30214),
    _Served("Sei", 1329, cctp=16, layerzero=30280, numbers=(100000027,)),
    _Served("Sonic", 146, cctp=13, layerzero=30332, numbers=(100000014,)),
    _Served("Stable", 988, layerzero=30396),
    _Served("Taiko", 167000, layerzero=30290),
    _Served("Unichain", 130, cctp=10, layerzero=30320),
    _Served("World Chain", 480, cctp=14, layerzero=30319),
    _Served("X Layer", 196, cctp=37, layerzero=30274),
    _Served("XDC", 50, cctp=18, layerzero=30365),
    _Served("zkSync Era", 324, layerzero=30165),
    _Served(BITCOIN, code="BTC", numbers=(20000000000001,)),
    _Served(SOLANA, None, 5, 30168, "SOL", (7565164, 34268394551451, 1151111081099710)),
    _Served(TRON, layerzero=30420, code="TRON", numbers=(100000026, 728126428, 1885080386571452)),
    _Served("Aptos", cctp=9, numbers=(9271000000000010,)),
    _Served("Arc", cctp=26),
    _Served("Bitcoin Cash", code="BCH", numbers=(20000000000002,)),
    _Served("BNB Beacon Chain", code="BNB"),
    _Served("Cardano", code="ADA"),
    _Served("Cosmos Hub", code="GAIA"),
    _Served("Dash", code="DASH"),
    _Served("Dogecoin", code="DOGE", numbers=(20000000000004,)),
    _Served("Hyperliquid", numbers=(1337,)),
    _Served("Kujira", code="KUJI"),
    _Served("Litecoin", code="LTC", numbers=(20000000000003,)),
    _Served("Maya", code="MAYA"),
    _Served("Monero", code="XMR"),
    _Served("Noble", cctp=4, code="NOBLE"),
    _Served("Radix", code="XRD"),
    _Served("Starknet", cctp=25),
    _Served("Stellar", cctp=27),
    _Served("Sui", cctp=8, code="SUI", numbers=(9270000000000000,)),
    _Served("THORChain", code="THOR"),
    _Served("TON", layerzero=30343),
    _Served("XRP Ledger", code="XRP"),
    _Served("Zcash", code="ZEC", numbers=(20000000000005,)),
)
# What stands for a whole asset in a memo, by its chain's code. The two bridges differ.
_SHORT_CODES = {
    "THORChain": "AVAX:a BASE:f BCH:c BNB:n BSC:s BTC:b DOGE:d ETH:e GAIA:g LTC:l SOL:o "
    "THOR:r,rune,tcy TRON:tr XRP:x",
    "Maya": "ARB:a,ab,ac,ad,ae,ap,at,aw BTC:b,bb DASH:d,dd ETH:e,ec,ee,ep,et,ew KUJI:k,kk,ku "
    "MAYA:c,mc THOR:r,tr XRD:x,xx ZEC:z,zz",
}

NAMES = {one.id: one.name for one in _SERVED if one.id}
BY_CCTP_DOMAIN = {one.cctp: one.place for one in _SERVED if one.cctp is not None}
BY_LAYERZERO_ENDPOINT = {one.layerzero: one.place for one in _SERVED if one.layerzero}
BY_OWN_NUMBER = {number: one.place for one in _SERVED for number in one.numbers}
BY_CODE = {one.code: one.place for one in _SERVED if one.code}
BY_SHORT_CODE = {
    (bridge, short.upper()): BY_CODE[code]
    for bridge, table in _SHORT_CODES.items()
    for code, shorts in (entry.split(":") for entry in table.split())
    for short in shorts.split(",")
}
