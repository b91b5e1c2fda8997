"""Reads the events by which tokens move. Anyone can log anything, so a malformed one gives none."""

from collections.abc import Sequence

from ingest.address import from_hex
from ingest.asset import nft_key
from ingest.tokens import NATIVE_TRANSFER_LOGGER

TRANSFER_TOPIC = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
SINGLE_TOPIC = "0xc3d58168c5ae7397731d063d5bbf3d657854427343f4c083240f7aacaa2d0f62"
BATCH_TOPIC = "0x4a39dc06d4c0dbc64b70af90fd698a233a518aa5d07e595d983b8c0526c8f7fb"
TOPIC_PADDING = "0x" + "00" * 12  # what stands before an address in a topic
# The bits that each topic sets in a block's bloom.
BLOOMS = {
    TRANSFER_TOPIC: 1 << 1443 | 1 << 1060 | 1 << 481,
    SINGLE_TOPIC: 1 << 1549 | 1 << 339 | 1 << 43,
    BATCH_TOPIC: 1 << 1115 | 1 << 370 | 1 << 25,
}
# An NFT from before the standard, whose event is that of an early ERC-20 token.
_CRYPTOKITTIES = from_hex("0x06012c8cf97bead5deae237070f9587f8e7a266d", 20)
_WORD = 32
_ONE_WORD, _THREE_WORDS = (len("0x") + 2 * _WORD * count for count in (1, 3))

Movement = tuple[bytes, bytes, bytes, int]  # sender, receiver, asset and value


def erc20_movements(contract: bytes, topics: Sequence[str], data: str) -> list[Movement]:
    if len(topics) == 4 or contract in (NATIVE_TRANSFER_LOGGER, _CRYPTOKITTIES):
        return []
    found = _transfer(topics, data)
    return [(found[0], found[1], contract, found[2])] if found else []


def erc721_movements(contract: bytes, topics: Sequence[str], data: str) -> list[Movement]:
    """Its event has the signature of ERC-20's, and a fourth topic in place of the amount."""
    found = (len(topics) == 4 or contract == _CRYPTOKITTIES) and _transfer(topics, data)
    return [(found[0], found[1], nft_key(contract, found[2]), 1)] if found else []


def erc1155_movements(contract: bytes, topics: Sequence[str], data: str) -> list[Movement]:
    """One for each entry of a batch."""
    if len(topics) != 4 or not (parties := _parties(topics[2], topics[3])):
        return []
    raw = bytes.fromhex(data[2:])
    if topics[0] == SINGLE_TOPIC:
        ids, values = (_words(raw, place, 1) for place in (0, _WORD))
    else:
        ids, values = (_array(raw, place) for place in (0, _WORD))
    pairs = zip(ids, values, strict=True) if len(ids) == len(values) else ()
    return [(*parties, nft_key(contract, token_id), value) for token_id, value in pairs]


def _transfer(topics: Sequence[str], data: str) -> tuple[bytes, bytes, int] | None:
    """Sender, receiver and amount or ID. Some early tokens index none of them."""
    shape = len(topics), len(data)
    if shape == (3, _ONE_WORD):
        sender, receiver, number = topics[1], topics[2], data
    elif shape == (4, len("0x")):
        sender, receiver, number = topics[1:]
    elif shape == (1, _THREE_WORDS):
        sender, receiver, number = data[:66], f"0x{data[66:130]}", f"0x{data[130:]}"
    else:
        return None
    parties = _parties(sender, receiver)
    return parties and (*parties, int.from_bytes(from_hex(number, _WORD)))


def _parties(sender: str, receiver: str) -> tuple[bytes, bytes] | None:
    if sender.startswith(TOPIC_PADDING) and receiver.startswith(TOPIC_PADDING):
        return from_hex(sender, _WORD)[12:], from_hex(receiver, _WORD)[12:]
    return None


def _words(raw: bytes, start: int, count: int) -> list[int]:
    """Nothing, unless all of them are there."""
    end = start + count * _WORD
    places = range(start, end, _WORD) if end <= len(raw) else ()
    return [int.from_bytes(raw[place : place + _WORD]) for place in places]


def _array(raw: bytes, pointer: int) -> list[int]:
    return [
        item
        for start in _words(raw, pointer, 1)
        for length in _words(raw, start, 1)
        for item in _words(raw, start + _WORD, length)
    ]
