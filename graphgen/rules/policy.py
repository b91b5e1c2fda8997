"""Every threshold of the tracing rules, in seconds, dollars and shares, so that it suits any chain.

The manual's table is made from it. A change that alters graphs needs a new `POLICY_VERSION`.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from ingest.transfer import DAY

POLICY_VERSION = 1  # a graph from before the first has 0

Unit = Literal["dollars", "seconds", "share", "count", "times"]


def _limit(value: float, unit: Unit, meaning: str) -> Any:
    return field(default=value, metadata={"unit": unit, "meaning": meaning})


@dataclass(frozen=True)
class Policy:
    dust_usd: float = _limit(10, "dollars", "A smaller sum is dust, which is evidence of nothing.")
    unpriced_usd: float = _limit(
        100_000, "dollars", "All that a seed sent of an asset with no price is followed as this."
    )
    diluted_share: float = _limit(
        0.05, "share", "A wallet or a transfer of which less is traced has mingled the money."
    )
    unmixed_share: float = _limit(
        0.95, "share", "A payment from a wallet of which less is traced rests on `--rule`."
    )
    mule_share: float = _limit(0.5, "share", "A mule passes on this much of its traced money.")
    fair_rate: float = _limit(
        2, "times", "A swap is fair if neither side is worth more than this times the other."
    )
    wildest_rate: float = _limit(
        50, "times", "With a listed DEX or a single payee, it is still a swap up to this rate."
    )
    fit_share: float = _limit(0.15, "share", "Two sums fit if they differ by no more.")
    swap_fee_share: float = _limit(
        0.03, "share", "What a swap pays to others than its main receiver is a fee, up to this."
    )
    nft_sale_usd: float = _limit(
        1, "dollars", "An NFT that goes for less is handed over, not sold."
    )
    order_seconds: float = _limit(DAY, "seconds", "A DEX fills an order within this time.")
    gas_usd: float = _limit(100, "dollars", "The most gas that a smart account repays at once.")
    side_payment_share: float = _limit(
        0.05, "share", "Beside a payment in the same asset, a smaller one may be its fee or gas."
    )
    sweep_remainder_usd: float = _limit(40, "dollars", "The most coin that a sweep leaves behind.")
    sweep_seconds: float = _limit(
        3 * DAY, "seconds", "Money that lies longer at a deposit address is `held`."
    )
    prompt_sweep_seconds: float = _limit(
        120_000, "seconds", "Under `flow` and `bfs`, a deposit address has swept within this time."
    )
    real_sweeps_share: float = _limit(
        0.01,
        "share",
        "Earlier sweeps of this share of a payment vouch for it until it is swept.",
    )
    swept_share: float = _limit(
        0.5, "share", "This much of what a deposit address got has reached the exchange."
    )
    wallet_payers: float = _limit(
        10, "count", "An exchange's unlisted wallet collects from at least so many addresses."
    )
    busy_transactions: float = _limit(
        100, "count", "An account is busy after so many transactions with other money."
    )
    outweighing: float = _limit(
        20, "times", "Traced money of this many times a wallet's usual balance keeps it no hub."
    )
    hub_patience: float = _limit(
        10, "times", "After this many times `--hub-sends` transactions of any size, it is a hub."
    )
    lead_seconds: float = _limit(DAY, "seconds", "A `matching_transfer` follows within this time.")
    lead_fee_share: float = _limit(0.005, "share", "The most that a `matching_transfer` is short.")
    mixer_seconds: float = _limit(
        30 * DAY, "seconds", "A `mixer_withdrawal` follows within this time."
    )
    mixer_fee_share: float = _limit(0.1, "share", "The most that a `mixer_withdrawal` is short.")
    vault_payers: float = _limit(
        3, "count", "An account that is paid with a THORChain memo, and by so many, is a vault."
    )
    bridge_fee_share: float = _limit(0.05, "share", "The most that a bridge's payout is short.")
    crossing_seconds: float = _limit(DAY, "seconds", "A bridge pays out within this time.")
    claim_seconds: float = _limit(
        90 * DAY, "seconds", "A payout that has to be claimed is looked for this long."
    )
    refund_seconds: float = _limit(7 * DAY, "seconds", "A bridge pays back within this time.")
    clock_seconds: float = _limit(900, "seconds", "Two chains' clocks differ by no more.")
    signer_refund_usd: float = _limit(
        100, "dollars", "A signer who gets no more, beside a thief, was only paid for its gas."
    )
    theft_fee_usd: float = _limit(
        1_000, "dollars", "A smaller gain, beside loot that has no price, is a fee."
    )
    drain_share: float = _limit(
        0.05, "share", "Each thief among whom a plain drain is split gets this much of it."
    )
    taker_share: float = _limit(
        0.25, "share", "In any other theft, a stranger who gets this much of the loot is a thief."
    )
    most_takers: float = _limit(4, "count", "More large payees are a batch of payments, no theft.")
    notable_share: float = _limit(
        0.01, "share", "A dead end of this much is listed, and `--max-addresses` hides no more."
    )


POLICY = Policy()
