"""What a user has decided about an address, which beats every list and inference."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from ingest.address import parse_address

MarkKind = Literal["follow", "stop", "innocent", "service"]
MARK_KINDS: tuple[MarkKind, ...] = get_args(MarkKind)


class Mark(Struct, frozen=True):
    address: str  # lower-case hex
    kind: MarkKind
    note: str = ""
    name: str = ""  # of a service


def marked(marks: Iterable[Mark], *kinds: MarkKind) -> set[bytes]:
    return {parse_address(mark.address) for mark in marks if mark.kind in kinds}
