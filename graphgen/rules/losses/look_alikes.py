"""Addresses that are made to look like one that the wallet deals with, and payments to them."""

from collections import defaultdict
from typing import NamedTuple

from graphgen.rules.losses.wallet import Dealing, Reputations, Suspicion, WalletHistory
from ingest.address import to_hex
from ingest.transfer import Transfer

# Wallets show both ends of an address, and forgers match both. By chance, two addresses share
# seven such digits once in 50 million pairs. A bait is evidence too, so it may share one fewer.
_SHARED_DIGITS, _LAST_DIGITS = 7, 3
_LONGEST_FORGED = 16  # a longer start of one byte is padding, as in a system's own addresses


class Bait(NamedTuple):
    address: bytes
    imitates: bytes
    row: Transfer  # by which it first entered the history


class LookAlikes:
    def __init__(self, wallet: WalletHistory, reputations: Reputations) -> None:
        self.baits: dict[bytes, Bait] = {}
        self.payments: list[Suspicion] = []
        self.forged: set[bytes] = set()  # the transactions that were only baits
        self._wallet, self._reputations = wallet, reputations
        self._genuine: defaultdict[str, dict[bytes, None]] = defaultdict(dict)
        self._trust(wallet.address)
        for dealing in wallet.dealings:
            self._take_in(dealing)

    def _take_in(self, dealing: Dealing) -> None:
        wallet = self._wallet
        for row in dealing.empty:
            if not dealing.is_signed:
                self._bait(row)
        for row in dealing.received:
            is_real = wallet.is_believed(row) and not wallet.is_dust([row])
            if not (is_real and self._imitated(row.sender) is None) and self._bait(row):
                continue
            if is_real:
                self._trust(row.sender)
        for payee in dealing.payees:
            rows = [row for row in dealing.sent if row.receiver == payee]
            is_real = dealing.is_signed or dealing.is_backed or wallet.is_believed(rows[0])
            if not is_real:
                if self._bait(rows[0]):
                    self.forged.add(dealing.first.tx_hash)
            elif (meant := self._imitated(payee, payee in self.baits)) is None:
                self._trust(payee)
            elif wallet.got_nothing(dealing):
                self.payments.append(self._payment(rows, meant))

    def _payment(self, rows: list[Transfer], meant: bytes) -> Suspicion:
        payee = rows[0].receiver
        whom = "the wallet's own" if meant == self._wallet.address else "which it had dealt with"
        first, last = _shared(payee, meant)
        grounds = [
            f"The wallet paid an address whose first {first} and last {last} digits are those of "
            f"{to_hex(meant)}, {whom}."
        ]
        if bait := self.baits.get(payee):
            grounds.append(f"It was planted in the history by {to_hex(bait.row.tx_hash)}.")
        else:
            grounds.append("The history shows no transfer that planted it.")
        return Suspicion("look_alike", rows, payee, [payee], bait is not None, grounds)

    def _bait(self, row: Transfer) -> bool:
        other = row.sender if row.receiver == self._wallet.address else row.receiver
        if meant := self._imitated(other, is_bait=True):
            self.baits.setdefault(other, Bait(other, meant, row))
        return meant is not None

    def _imitated(self, address: bytes, is_bait: bool = False) -> bytes | None:
        alike = self._genuine[address.hex()[-_LAST_DIGITS:]]
        is_known = address in self._reputations.services or address in self._reputations.cleared
        if is_known or address in alike:
            return None
        least = _SHARED_DIGITS - is_bait
        return next((one for one in alike if sum(_shared(address, one)) >= least), None)

    def _trust(self, address: bytes) -> None:
        self._genuine[address.hex()[-_LAST_DIGITS:]][address] = None


def _shared(one: bytes, other: bytes) -> tuple[int, int]:
    """How many digits are the same at the start, and at the end."""
    same = [mine == theirs for mine, theirs in zip(one.hex(), other.hex(), strict=True)]
    first = same.index(False)
    is_padding = first > _LONGEST_FORGED and len(set(one[: first // 2])) == 1
    return 0 if is_padding else first, same[::-1].index(False)
