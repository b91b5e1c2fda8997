"""The figures by which a transaction's thieves are told from its bystanders."""

from msgspec import Struct


class TheftThresholds(Struct, frozen=True):
    dust_usd: float = 10  # a smaller gain or loss, beside a larger one, is left out
    refund_usd: float = 100  # a signer who gets no more, beside a thief, was only paid for its gas
    fee_usd: float = 1_000  # a smaller gain, beside loot that has no price, is a fee
    split_share: float = 0.05  # of the loot, for each of those among whom a plain drain is split
    large_share: float = 0.25  # of the loot, for a stranger to any other transaction
    profit_ratio: float = 2  # to get less than this times what one gave is a trade
    most_takers: int = 4  # more large payees than this are a batch of payments


USUAL_THRESHOLDS = TheftThresholds()
