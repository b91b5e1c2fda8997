"""What the words in a list of addresses say of an account: a scam, or an innocent party."""

import re
from contextlib import suppress
from functools import lru_cache

from ingest.files.spelling import words_of

_CLASSES = {
    **dict.fromkeys(("attacker", "hacker", "hack", "exploit", "heist", "scamming"), 1),
    **dict.fromkeys(("true", "yes", "y", "scam", "scammer", "fraud", "fraudulent"), 1),
    **dict.fromkeys(("phish", "phishing", "phish-hack", "illicit", "malicious", "bad"), 1),
    **dict.fromkeys(("false", "no", "n", "normal", "ordinary", "benign", "control", "victim"), 0),
    **dict.fromkeys(("legit", "legitimate", "licit", "clean", "good", "not scam", "non-scam"), 0),
}
_SCAM = re.compile(
    r"\b(scam\w*|phish\w*|fraud\w*|hack(er|ers)?|exploit(er|ers)?|attack(s|ers?)?|heist|thief|theft|"
    r"drainers?|ponzi|rug ?pull|ransom\w*|poison\w*|launder\w*|mules?|fake|illicit|malicious|"
    r"imposter|impersonat\w+|honeypot|blackmail|extortion|sextortion)\b"
)
_DENIAL = r"(not|non|no) (an? )?(scam|fraud|phish|malicious)\w*|false positive"
_VICTIM = re.compile(
    r"\b(victims?|hacked|scammed|phished|drained|exploited|compromised|affected|reporters?|"
    r"complainants?|claimants?|innocent|targeted|intended|(original|genuine) (address|recipient)|"
    rf"{_DENIAL})\b"
)
_SERVICE = re.compile(
    r"\b(exchanges?|cex|dex|vasp|mixers?|tumbler|bridges?|services?|custod\w+|merchants?|casino|"
    r"gambling|(hot|cold) wallet|deposit|router|defi|miners?|mining|token contract|charity|"
    r"benign|legit\w*|licit|ordinary|normal|clean|safe|trusted|white ?hat|(white|allow) ?list\w*|"
    r"allowed|rejected|delisted|cleared|dismissed|treasury|"
    r"binance|coinbase|kraken|okx|huobi|kucoin|bitfinex|bybit|gemini|tornado|uniswap)\b"
)


def parse_class(text: str) -> int | None:
    """1 for a scam and 0 for an ordinary account, where the whole text is such a word."""
    with suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(text.replace(",", ".")))
    return _CLASSES.get(text.strip().casefold())


def speaks_of_victims(text: str) -> bool:
    return bool(_VICTIM.search(words_of(text)))


def denies(text: str) -> bool:
    return bool(re.match(_DENIAL, words_of(text)))


@lru_cache(maxsize=4096)
def accuses(text: str) -> bool:
    """True of "Fake_Phishing12" and "bridge exploiter", and not of "phishing victim"."""
    return bool(_SCAM.search(words_of(text))) and not speaks_of_victims(text)


@lru_cache(maxsize=4096)
def clears(text: str) -> bool:
    """Whether the text names a victim, a service or an ordinary account."""
    return speaks_of_victims(text) or (bool(_SERVICE.search(words_of(text))) and not accuses(text))
