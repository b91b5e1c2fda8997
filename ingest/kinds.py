"""The kinds of transfer. An address has one history of each, and a kind is one row of the table."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from ingest.token_events import (
    BATCH_TOPIC,
    SINGLE_TOPIC,
    TRANSFER_TOPIC,
    Movement,
    erc20_movements,
    erc721_movements,
    erc1155_movements,
)


class Kind(IntEnum):
    """How a transfer moved: as a transaction, as a contract's call, or as a token's event."""

    NORMAL = 0
    INTERNAL = 1
    TOKEN = 2
    ERC721 = 3
    ERC1155 = 4

    def __str__(self) -> str:
        return self.name.lower()


class TokenEvent(NamedTuple):
    topics: tuple[str, ...]  # the signatures
    sender_at: int  # the topic that holds the sender, whom the receiver follows
    movements: Callable[[bytes, Sequence[str], str], list[Movement]]


class KindFacts(NamedTuple):
    action: str  # by which an explorer lists it
    event: TokenEvent | None = None  # one that moves the coin logs none
    has_ids: bool = False


KIND_FACTS = {
    Kind.NORMAL: KindFacts("txlist"),
    Kind.INTERNAL: KindFacts("txlistinternal"),
    Kind.TOKEN: KindFacts("tokentx", TokenEvent((TRANSFER_TOPIC,), 1, erc20_movements)),
    Kind.ERC721: KindFacts("tokennfttx", TokenEvent((TRANSFER_TOPIC,), 1, erc721_movements), True),
    Kind.ERC1155: KindFacts(
        "token1155tx", TokenEvent((SINGLE_TOPIC, BATCH_TOPIC), 2, erc1155_movements), True
    ),
}

TOKEN_EVENTS = {kind: facts.event for kind, facts in KIND_FACTS.items() if facts.event}
COIN_KINDS = tuple(kind for kind in Kind if kind not in TOKEN_EVENTS)
NFT_KINDS = tuple(kind for kind in Kind if KIND_FACTS[kind].has_ids)
# What a whole history is made of. NFTs are read only where a trace has need of them.
FUNGIBLE_KINDS = tuple(kind for kind in Kind if kind not in NFT_KINDS)
