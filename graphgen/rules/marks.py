"""What a user has decided about an address, which beats every list and inference."""

from typing import Literal, get_args

from msgspec import Struct

MarkKind = Literal["follow", "stop", "innocent", "service"]
MARK_KINDS: tuple[MarkKind, ...] = get_args(MarkKind)


class Mark(Struct, frozen=True):
    address: str  # lower-case hex
    kind: MarkKind
    note: str = ""
    name: str = ""  # of a service
