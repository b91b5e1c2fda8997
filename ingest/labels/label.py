"""What one list says of one address."""

from datetime import date
from typing import NamedTuple

SCAM = "scam"
VOTES = (SCAM, "sanctioned")
STOP_KINDS = ("burn", "mixer", "exchange", "bridge", "dex", "token")  # the most telling first
NAME_ONLY = "name"
CATEGORIES = (*VOTES, *STOP_KINDS, NAME_ONLY)


class Label(NamedTuple):
    address: bytes
    category: str
    name: str = ""
    listed_on: date | None = None


class StopLabel(NamedTuple):
    kind: str
    name: str
    owner: str  # the same for all wallets of one service; the address itself if unknown
