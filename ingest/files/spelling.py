"""Compares names however they are spelt."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The same for "Tx Hash", "tx_hash" and "txHash"."""
    return re.sub(r"[\W_]", "", name.casefold().replace("$", "usd").replace("€", "eur"))


def words_of(name: str) -> str:
    """Gives "tx hash" for "Tx Hash", "tx_hash" and "txHash"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z]{3})(?=\d)", " ", name[:200])
    return " ".join(re.findall(r"[^\W_]+", parted.replace("$", " usd ").casefold()))
