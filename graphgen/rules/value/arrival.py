"""Traced value on its way into an address."""

from msgspec import Struct

from graphgen.rules.grounds import Rule
from graphgen.rules.taint.amounts import Taint


class Arrival(Struct, frozen=True, gc=False):
    taint: Taint
    hop: int
    is_own: bool = False  # a followed address made the transaction
    is_call: bool = False  # it may have gone on within the transaction
    is_remainder: bool = False  # its sender has already had the rest back
    is_swap: bool = False  # it has come by a DEX, or in a call of one
    purpose: Rule | None = None  # a deposit or a swap's loss, by its payer's history
    seller: bytes | None = None  # of a swap's loss: who paid the proceeds
