"""Transfers that are on the chains for good. A provider that is sound gives them as they are."""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from ingest.address import from_hex, to_hex
from ingest.block_entries import BlockEntry
from ingest.chains import ARBITRUM, BASE, MAINNET, OPTIMISM, POLYGON
from ingest.providers.provider import Header
from ingest.receipt import ReceiptLogs
from ingest.transfer import ETH, Transfer
from scamgraph.jobs.doctor.trial import NothingToTryError, expect
from scamgraph.words import duration

_FRESH_SECONDS = 900

T = TypeVar("T")


class Landmark(NamedTuple):
    block: int
    tx_hash: bytes
    sender: bytes
    receiver: bytes
    value: int
    asset: bytes = ETH

    def among(self, rows: Iterable[Transfer]) -> Transfer:
        """The value of one is known to 15 digits only."""
        own = [row for row in rows if row.tx_hash == self.tx_hash]
        expect(own, f"It lacks {to_hex(self.tx_hash)}, of block {self.block:,}.")
        facts = self.block, self.sender, self.receiver, self.asset
        alike = [
            row
            for row in own
            if (row.block, row.sender, row.receiver, row.asset) == facts
            and math.isclose(row.value, self.value, rel_tol=1e-14)
        ]
        expect(alike, f"It has other parties or another amount for {to_hex(self.tx_hash)}.")
        return alike[0]

    def expect_sent(self, entries: Iterable[BlockEntry]) -> None:
        senders = {entry.sender for entry in entries}
        expect(self.sender in senders, f"It lacks a transaction of block {self.block:,}.")

    def expect_logged(self, receipt: ReceiptLogs | None) -> None:
        logs = receipt.logs if receipt else ()
        logged = {(log.address.lower(), log.data.lower()) for log in logs}
        event = to_hex(self.asset), f"0x{self.value:064x}"
        expect(event in logged, f"It gives no receipt of {to_hex(self.tx_hash)} with its events.")


class Landmarks(NamedTuple):
    """None where no such fact of the chain is built in."""

    payment: Landmark | None = None
    token: Landmark | None = None
    internal: Landmark | None = None
    # Of the payment:
    nonce: int | None = None
    timestamp: int | None = None
    gas: tuple[int, int] | None = None  # used, and its price
    has_failed: bool = False
    history_rows: int | None = None  # its sender's at least, where they explain its balance


def _landmark(block: int, value: int, names: str) -> Landmark:
    """`names` are the hash, the sender, the receiver and any token."""
    tx_hash, sender, receiver, *token = (from_hex(n, len(n) // 2 - 1) for n in names.split())
    return Landmark(block, tx_hash, sender, receiver, value, *token)


def _of_token_payment(token: Landmark, nonce: int, called: str | None = None) -> Landmarks:
    receiver = from_hex(called, 20) if called else token.receiver
    return Landmarks(token._replace(receiver=receiver, value=0, asset=ETH), token, nonce=nonce)


_LANDMARKS = {
    MAINNET.id: Landmarks(
        payment=_landmark(
            14_360_684,
            100 * 10**18,
            """0x71860d1ef93a93d717ddfc823e19af3ddf5420a69f466ce2ca8d8fc9329a7f8f
            0xf729d1090cad144a6459834948dd035969ff29a6
            0xd90e2f925da726b50c4ed8d0fb90ad053324f31b""",
        ),
        nonce=0,
        timestamp=1_646_936_683,
        gas=(951_132, 35_619_107_812),
        has_failed=True,
        history_rows=7,
        token=_landmark(
            13_041_575,
            110_000_000,
            """0xb816156a3e309d65a8dedaeeb110459383b5c5e2697b7ea16a6072308cb3e013
            0x243a4f33b4a9b3a45aded0c291cd64716ca80a8e 0x1a1324d5d35def51c4f92758c9ed5ee7597080c0
            0xdac17f958d2ee523a2206206994597c13d831ec7""",
        ),
        internal=_landmark(
            17_024_706,
            8 * 10**17,
            """0x25e569279cb3b80d8fa27229426aa3d40c10d806ebbbe9a2a0326b6079098394
            0xf6ef5292b8157c2e604363f92d0f1d176e0dc1be
            0x593f39a4ba26a9c8ed2128ac95d109e8e403c485""",
        ),
    ),
    ARBITRUM.id: _of_token_payment(
        _landmark(
            434_221_155,
            100_000_000,
            """0x69f0e35913dccf5cf48e1e4b10dca993b0029176f6c80419a35168ce64577f61
            0x706a70067be19bdadbea3600db0626859ff25d74 0xa780432f495e5c6851fd7903fe49ad77c952f7d8
            0xaf88d065e77c8cc2239327c5edb3a432268e5831""",
        ),
        nonce=369,
    ),
    OPTIMISM.id: _of_token_payment(
        _landmark(
            115_122_836,
            360_791_433,
            """0xe8c9cffe2a2bbccf81cf8dd34f9b89c01b00ae3f0ff74eab089de96f4624165c
            0xc37b40abdb939635068d3c5f13e7faf686f03b65 0x3a23f943181408eac424116af7b7790c94cb97a5
            0x0b2c639c533813f4aa9d7837caf62653d097ff85""",
        ),
        nonce=67,
    ),
    BASE.id: _of_token_payment(
        _landmark(
            8_488_722,
            399_365_908,
            """0x3e88cd749ab657299b10a6f079b2b63380edb5f2f700c421c3f1c77f7a3b7949
            0x3ba6eb0e4327b96ade6d4f3b578724208a590cef 0x3a23f943181408eac424116af7b7790c94cb97a5
            0x833589fcd6edb6e08f4c7c32d4f71b54bda02913""",
        ),
        nonce=29,
    ),
    POLYGON.id: _of_token_payment(
        _landmark(
            57_521_441,
            4_253_283_606,
            """0x90128b2988d709e7719dc157aaf08ea76792934cac4e47fa01e93c80d21d30fd
            0x75f3785b330aadba5db31535995568583ea8dea8 0x10f7835f827d6cf035115e10c50a853d7fb2d2ec
            0x3c499c542cef5e3811e1192ce70d8cc03d5c3359""",
        ),
        nonce=274,
        called="0x9daf8c91aefae50b9c0e69629d3f6ca40ca3b3fe",
    ),
}


def landmarks_of(chain_id: int) -> Landmarks:
    return _LANDMARKS.get(chain_id, Landmarks())


def known(fact: T | None) -> T:
    if fact is None:
        raise NothingToTryError("No such fact of this chain is built in.")
    return fact


def expect_fresh(head: Header) -> None:
    age = time.time() - head.timestamp
    expect(age < _FRESH_SECONDS, f"Its newest block, {head.number:,}, is {duration(age)} old.")
