"""The words by which rows tell their kind, their outcome and the chain's own coin."""

from functools import lru_cache
from typing import Literal

from ingest.files.columns import Fields
from ingest.files.spelling import column_key
from ingest.files.values import NOTHING, parse_truth
from ingest.providers.explorer.rows import FRAME_TYPES
from ingest.transfer import Kind

COIN: Literal["coin"] = "coin"  # normal or internal
NFT: Literal["nft"] = "nft"  # of either standard
# What a row's own words say that it is; None if they leave it open.
Said = Kind | Literal["coin", "nft"] | None

_WORDS: dict[Said, str] = {
    Kind.NORMAL: "normal external tx txn transaction transactions",
    Kind.INTERNAL: "internal internaltx internaltxn internaltransaction " + " ".join(FRAME_TYPES),
    Kind.TOKEN: "token tokens 20 erc20 bep20 tokentransfer erc20transfer",
    COIN: "native eth ether coin cointransfer ethtransfer nativetransfer",
    Kind.ERC721: "721 erc721 bep721 specialnft",
    Kind.ERC1155: "1155 erc1155 bep1155",
    NFT: "nft erc404",
    None: (
        "in out self inself incoming outgoing send sent receive received deposit withdrawal "
        "transfer payment trace contractinteraction contractcreation contractcall "
        "legacy accesslist dynamicfee blob setcode eip1559 eip2930 eip4844 eip7702"
    ),
}
KIND_WORDS = {word: said for said, words in _WORDS.items() for word in words.split()}
COIN_UNITS = ("wei", "gwei")
TOKEN_SYMBOLS = ("usdt", "usdc", "tether", "weth", "wbtc", "busd", "steth", "shib", "pepe", "dai")
SYMBOLS = (*TOKEN_SYMBOLS, "link", "uni", "matic", "bnb", "btc")  # also words, or chains' coins
_OTHER_COIN_NAMES = {
    "eth": ("ether", "ethereum", "ethereumeth", "ethereth", "nativeeth"),
    "pol": ("matic",),
}
_NO_ERROR = NOTHING | {"0", "false", "no", "0.0"}
_FAILURES = ("error", "fail", "revert", "execution reverted", "out of gas", "dropped")
_COIN_ADDRESSES = {"0x" + "0" * 40, "0x" + "e" * 40}


@lru_cache(maxsize=1024)
def kind_said(word: str) -> Said:
    """Raises KeyError for a word that is not known. A number is a transaction's envelope."""
    key = column_key(word)
    is_blank = word.lower() in NOTHING or key.removeprefix("0x").isdecimal() or key == "0x7e"
    return None if is_blank and key not in KIND_WORDS else KIND_WORDS[key]


def is_coin_word(text: str, coin: str) -> bool:
    """Whether a symbol or an address stands for the chain's own coin."""
    key, own = column_key(text[:100]), coin.lower()
    if key in _COIN_ADDRESSES or key in ("native", own):
        return True
    return key in _OTHER_COIN_NAMES.get(own, ()) or key == own * 2  # as in "BNB (BNB)"


def has_failed(row: Fields, is_call: bool, zero_is_success: bool = False) -> bool | None:
    """True if any of the row's columns says so, and None if none speaks of its outcome."""
    return _failed(row.is_error, row.error, row.status, row.tx_status, is_call, zero_is_success)


@lru_cache(maxsize=1024)
def _failed(
    is_error: str, error: str, own: str, of_transaction: str, is_call: bool, zero_is_success: bool
) -> bool | None:
    signs = [parse_truth(is_error)]
    has_error = error.lower() not in _NO_ERROR
    for status in filter(None, (own.lower(), of_transaction.lower())):
        # Etherscan's words for a transaction that succeeded, though one of its calls failed.
        if status == "error(1)" or status.startswith("error in internal"):
            signs.append(is_call)
            has_error = False
        elif status.startswith(_FAILURES):
            signs.append(True)
        elif (truth := parse_truth(status)) is not None:
            signs.append(truth == (zero_is_success and status.isdecimal()))
    if has_error or True in signs:
        return True
    return False if False in signs else None
