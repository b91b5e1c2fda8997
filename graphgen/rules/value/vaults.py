"""Tells a THORChain vault, a plain account that no list keeps up with, by its history.

Anyone can write a memo on a payment to his own next address, so the memo alone shows nothing.
"""

from collections.abc import Sequence

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.moves import Move
from ingest.labels.label import StopLabel
from ingest.memo import is_order

VAULT = StopLabel("bridge", "THORChain vault (inferred)", "THORChain")


def is_vault(moves: Sequence[Move], market: Market) -> bool:
    """It is paid with a swap's memo, and either has several payers or pays only with a payout's."""
    if not any(move.root and not move.signed and is_order(move.root.memo) for move in moves):
        return False
    receipts = (row for move in moves for row in move.received)
    payers = {row.sender for row in receipts if (market.rough_worth(row) or 0) >= POLICY.dust_usd}
    signed = [move.root for move in moves if move.signed and move.root]
    pays_out = bool(signed) and all(row.memo and not is_order(row.memo) for row in signed)
    return pays_out or len(payers) >= POLICY.vault_payers
