"""An address's part in a graph, in words that claim no more than the transfers show."""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from graphgen.rules.market import NOMINAL_USD
from graphgen.rules.policy import POLICY
from graphgen.store.assets import exact
from graphgen.store.records import Node
from ingest.address import to_hex
from ingest.chains import NAMED_CHAINS

_SYMBOLS = {chain.coin: chain.coin for chain in NAMED_CHAINS} | {
    to_hex(token.address): token.symbol for chain in NAMED_CHAINS for token in chain.main_tokens
}
# In whole units. Another token's worth is unknown, so it earns no inference.
DUST = {
    asset: Decimal(str(POLICY.dust_usd / usd))
    for asset, symbol in _SYMBOLS.items()
    for money, usd in NOMINAL_USD.items()
    if money in (symbol or "")
}
_LEAST_TRACED_SHARE = Decimal(str(POLICY.diluted_share))
_LEAST_PASSED_ON = Decimal(str(POLICY.mule_share))
_ZERO = Decimal(0)


class Moved(Struct, gc=False):
    """An address's edges in one asset, summed in whole units."""

    transfers_in: int = 0
    received: Decimal = _ZERO
    traced_in: Decimal = _ZERO
    transfers_out: int = 0
    sent: Decimal = _ZERO
    traced_out: Decimal = _ZERO

    def amounts(self) -> tuple[str, str, str, str]:
        return exact(self.received), exact(self.traced_in), exact(self.sent), exact(self.traced_out)


class RoleText(NamedTuple):
    title: str
    basis: str


SEED = RoleText(
    "Seed",
    "The trace starts here. All that it sends is traced or, if a transaction's hash named it, only "
    "what it gained by that.",
)
CONTROL = RoleText("Control", "Drawn for comparison, and presumed ordinary. Not on the trail.")
BESIDE_CONTROL = RoleText("Counterparty of a control", "Not on the trail.")
VICTIM = RoleText("Possible victim (inferred)", "It paid a seed, as an accomplice also might.")
DUST_SENDER = RoleText("Sender of dust", "It paid a seed next to nothing.")
PAYER = RoleText("Payer", "It paid a seed.")
FUNDER = RoleText("Upstream payer", "What it sent could have reached a seed.")
MULE = RoleText("Possible mule (inferred)", "It received traced value, and passed most of it on.")
RELAY = RoleText("Relay", "It received traced value, and passed most of it on.")
RECIPIENT = RoleText("Recipient", "It received traced value, and was not seen to pass most on.")
BYSTANDER = RoleText("Barely touched", "Next to none of what it received is traced to a seed.")
STOPS = {
    "exchange": RoleText("Exchange", "A list names it as an exchange's wallet."),
    "mixer": RoleText("Mixer", "A list names it as a mixer."),
    "bridge": RoleText(
        "Bridge",
        "A list names it as a bridge to another chain, or its memos show it to be a vault.",
    ),
    "dex": RoleText("DEX", "A list names it as a decentralised exchange."),
    "protocol": RoleText("Protocol", "A list names it as a lending, staking or market contract."),
    "token": RoleText("Token contract", "A list names it as a token's contract."),
    "burn": RoleText("Burn address", "A list names it as an address that nobody controls."),
    "deposit": RoleText(
        "Deposit address (inferred)", "It sweeps what it is paid into one exchange's wallets."
    ),
    "service": RoleText("Service (marked)", "It was marked as a service."),
    "stop": RoleText("Stop (marked)", "It was marked as the end of the trail."),
    "innocent": RoleText("Innocent (marked)", "It was marked as innocent. The trail ends here."),
    "hub": RoleText(
        "Hub (inferred)", "It is so busy with other money that it is probably a service."
    ),
}
CLEARED = {
    "refunded": RoleText("Refunded payer", "It paid a seed, and was given back no more than that."),
    "counterparty": RoleText(
        "Counterparty", "It gave value for the traced value that it was sent."
    ),
    "nft_buyer": RoleText("Buyer of an NFT", "It paid for a traced NFT, and became its owner."),
    "busy": RoleText(
        "Busy account", "It made many payments with other money, so it may be a service."
    ),
    "weak_step": RoleText(
        "Possible bystander",
        "Its traced value came by a busy account or a purchase, so it may be a client or a seller.",
    ),
    "unpriced": RoleText(
        "Recipient of a token", "It was sent a token that has no price, and may be worth nothing."
    ),
    "paid_out": RoleText(
        "Payer for a bridge or service", "It paid out traced value that had gone in elsewhere."
    ),
    "swept_to": RoleText(
        "Exchange wallet (inferred)", "A deposit address sweeps into it, as into a listed wallet."
    ),
}

# These account for the traced value. The others only doubt what it shows.
ACCOUNTED_FOR = ("refunded", "counterparty", "nft_buyer", "swept_to", "paid_out")


def standing(node: Node, moved: Mapping[str, Moved]) -> RoleText:
    """`moved` is by asset: ETH, or a token's address."""
    if node.hop is None:
        return CONTROL if node.role == "control" else BESIDE_CONTROL
    if node.role == "seed":
        return SEED
    if node.stop:
        return STOPS[node.stop]
    if node.cleared:
        return CLEARED[node.cleared]
    return _of_payer(node, moved) if node.role == "payer" else _of_relay(node, moved)


def has_good_name(node: Node) -> bool:
    """Whether a list names it, and none calls it a scam."""
    return bool(node.name) and not node.votes


def _of_payer(node: Node, moved: Mapping[str, Moved]) -> RoleText:
    if node.hop != 1:
        return FUNDER
    paid = {asset: sums.sent for asset, sums in moved.items() if sums.sent}
    if all(sent < DUST.get(asset, 0) for asset, sent in paid.items()):
        return DUST_SENDER
    is_sizeable = any(asset in DUST and sent >= DUST[asset] for asset, sent in paid.items())
    # The edges of an expanded payer also hold what it paid to others.
    return VICTIM if is_sizeable and not (node.votes or node.name or node.expanded) else PAYER


def _of_relay(node: Node, moved: Mapping[str, Moved]) -> RoleText:
    sizeable = {
        asset: sums
        for asset, sums in moved.items()
        if sums.traced_in >= max(DUST.get(asset, 0), sums.received * _LEAST_TRACED_SHARE)
        and sums.traced_in
    }
    if not sizeable:
        return BYSTANDER
    passed_on = {a for a, s in sizeable.items() if s.traced_out >= s.traced_in * _LEAST_PASSED_ON}
    if not passed_on:
        return RECIPIENT
    return MULE if passed_on & DUST.keys() and not has_good_name(node) else RELAY
