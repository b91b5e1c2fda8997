"""What one list says of one address."""

from datetime import date
from typing import NamedTuple

SCAM = "scam"
VOTES = (SCAM, "sanctioned")
# The most telling first.
STOP_KINDS = ("burn", "mixer", "exchange", "bridge", "dex", "protocol", "token")
SWAPPER = "instant swapper"
# Firms that keep their customers' money, and so can be asked about them. All stop as exchanges.
BUSINESSES = ("exchange", SWAPPER, "casino", "payment firm")
STOP_CATEGORIES = (*STOP_KINDS, *BUSINESSES[1:])
CONTRACTS = ("dex", "protocol", "token")  # the stops that may give value back
NAME_ONLY = "name"
CATEGORIES = (*VOTES, *STOP_CATEGORIES, NAME_ONLY)
USUAL_MIN_SOURCES = 3


def usual_min_sources(is_one_named: bool) -> int:
    return 1 if is_one_named else USUAL_MIN_SOURCES


class Label(NamedTuple):
    address: bytes
    category: str
    name: str = ""
    listed_on: date | None = None


class StopLabel(NamedTuple):
    kind: str
    name: str
    owner: str  # the same for all wallets of one service; the address itself if unknown
    business: str = ""  # one of BUSINESSES, if the kind is exchange
