"""Why value counts as traced: the rule that carried it into a transfer, and what paid for it."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ingest.transfer import Transfer


class Rule(StrEnum):
    """From the firmest to the weakest. `MEANINGS` says what each is."""

    PAYMENT = "payment"
    PAID_TO_SEED = "paid_to_seed"
    SEED = "seed"
    THEFT = "theft"
    WRAP = "wrap"
    CHANGE = "change"
    FORWARDED = "forwarded"
    SWAP = "swap"
    NFT_SALE = "nft_sale"
    CROSSING = "crossing"
    MIXED_BALANCE = "mixed_balance"
    GAS = "gas"
    SWEEP = "sweep"
    DEPOSIT = "deposit"
    WITHDRAWAL = "withdrawal"
    LOAN = "loan"
    REFUND = "refund"
    SWAP_LOSS = "swap_loss"
    UNPRICED_SWAP = "unpriced_swap"
    MATCHED_AMOUNT = "matched_amount"
    MATCHED_CROSSING = "matched_crossing"
    BRIDGE_REFUND = "bridge_refund"
    PURCHASE = "purchase"
    BUSY_ACCOUNT = "busy_account"
    LEAD = "lead"
    LINK = "link"
    UNRECORDED = "unrecorded"

    @property
    def is_inference(self) -> bool:
        return _RANKS[self] >= _RANKS[Rule.MIXED_BALANCE]

    @property
    def is_weak(self) -> bool:
        """Whoever is paid after such a step may well be a stranger, and is called no mule."""
        return self in (Rule.PURCHASE, Rule.BUSY_ACCOUNT)


# By these, money comes out where no transfer has led it.
ELSEWHERE = (Rule.CROSSING, Rule.MATCHED_CROSSING, Rule.BRIDGE_REFUND, Rule.LINK)
_RANKS = {rule: rank for rank, rule in enumerate(Rule)}

MEANINGS = {
    Rule.PAYMENT: "The sender paid this out of a balance that was traced money.",
    Rule.PAID_TO_SEED: "An address under investigation paid this out of what it had been paid.",
    Rule.SEED: "An address under investigation sent this.",
    Rule.THEFT: "This is what an address under investigation gained by the theft.",
    Rule.WRAP: "The traced money was wrapped or unwrapped, one for one.",
    Rule.CHANGE: "The traced money came back to its sender in the transaction that sent it.",
    Rule.FORWARDED: "A contract passed the traced money on in the transaction that brought it.",
    Rule.SWAP: "The traced money was swapped for this asset, within one transaction.",
    Rule.NFT_SALE: "An NFT was bought with the traced money, or a traced NFT was sold for this.",
    Rule.CROSSING: (
        "A bridge paid the traced money out. It gave the deposit and this payout one reference."
    ),
    Rule.MIXED_BALANCE: (
        "The sender also held other money. A rule of accounting says how much of this is traced."
    ),
    Rule.GAS: "We take this for gas that a smart account repaid to whoever ran it.",
    Rule.SWEEP: "We take the sender for a deposit address, and this for the exchange's sweep.",
    Rule.DEPOSIT: "The holder called a contract and paid it, and got no receipt token.",
    Rule.WITHDRAWAL: (
        "The traced money was paid into a contract, and we take a later payment from that "
        "contract to the same party for its return."
    ),
    Rule.LOAN: "We take this for a loan against the traced money, which was never repaid.",
    Rule.REFUND: "We take this for a refund, as its receiver had paid the address concerned.",
    Rule.SWAP_LOSS: "This was given in a swap for something that was worth far less.",
    Rule.UNPRICED_SWAP: (
        "The traced money bought a token that has no price, and that may be worth nothing."
    ),
    Rule.MATCHED_AMOUNT: (
        "We matched a contract's payment with the traced money by its amount. The contract "
        "serves others too."
    ),
    Rule.MATCHED_CROSSING: (
        "We take this for a bridge's payout of the traced money, as the deposit named this "
        "recipient, and the amount and the time fit."
    ),
    Rule.BRIDGE_REFUND: "We take this for a bridge's refund of the traced money, by its amount.",
    Rule.PURCHASE: (
        "A market or another shared contract passed the traced money on. That may have been a "
        "purchase, whose seller has no part in the matter."
    ),
    Rule.BUSY_ACCOUNT: (
        "The money passed through a busy account, which may be a service. This may be its "
        "payment to a client who has no part in the matter."
    ),
    Rule.LEAD: (
        "We took this for the sequel of a traced transfer by its size and time, although it could "
        "be a stranger's."
    ),
    Rule.LINK: (
        "That this is the same money as the transfer before it is our own finding. The blockchain "
        "does not show it."
    ),
    Rule.UNRECORDED: (
        "An earlier release traced this, and kept no record of why. The transfer before it is "
        "only the largest that could have paid for it."
    ),
}


def weakest(one: Rule, other: Rule) -> Rule:
    return one if _RANKS[one] >= _RANKS[other] else other


class Funder(Struct, eq=False):
    """A transfer whose traced value went on, and by which rule."""

    row: Transfer | None  # None for a seed's own money
    rule: Rule = Rule.PAYMENT
    returned_in: bytes | None = None  # the later transaction by which a contract gave it back


class FundingPool(Struct, eq=False):
    """Two sums that have mixed. Every later payment points at it, so no pairs need be listed."""

    main: Funder  # which paid for most
    share: float  # that it paid for
    one: "Funding"
    other: "Funding"


Funding = Funder | FundingPool


def main_funder(funding: Funding) -> Funder:
    return funding if isinstance(funding, Funder) else funding.main


def pooled(one: Funding, share: float, other: Funding) -> Funding:
    """`share` is the first one's, of their sum."""
    if one is other:
        return one
    first, own = (one, share) if isinstance(one, Funder) else (one.main, one.share * share)
    rest = 1 - share
    second, its = (other, rest) if isinstance(other, Funder) else (other.main, other.share * rest)
    if first is second:
        return FundingPool(first, own + its, one, other)
    return (
        FundingPool(first, own, one, other) if own >= its else FundingPool(second, its, one, other)
    )


class Grounds(Struct, eq=False):
    """Of one transfer."""

    rule: Rule  # by which its sender spent the money, whatever brought that
    funding: Funding
    units: int


def main_step(
    row: Transfer, grounds: Mapping[Transfer, Grounds], edges: Mapping[Transfer, int]
) -> Funder:
    """The edge that paid for most of a transfer, with the weakest rule between the two."""
    step = Funder(row)
    while step.row and (step.row is row or step.row not in edges) and step.row in grounds:
        own = grounds[step.row]
        funder = main_funder(own.funding)
        rule = weakest(weakest(step.rule, own.rule), funder.rule)
        step = Funder(funder.row, rule, step.returned_in or funder.returned_in)
        if funder.row == row:
            break
    return step if step.row in edges and step.row != row else Funder(None, step.rule)
