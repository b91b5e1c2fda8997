"""Who lost by a transaction, and got nothing of like worth for it."""

from collections.abc import Set

from graphgen.rules.policy import POLICY
from graphgen.rules.theft.balance_sheet import BalanceSheet
from ingest.address import ZERO_ADDRESS


def find_victims(sheet: BalanceSheet, takers: Set[bytes]) -> list[bytes]:
    """A little that the signer or its contract spent on the way makes no victim of it."""
    callers = {sheet.root.sender, sheet.root.receiver} if sheet.root else set()
    robbed = _robbed(sheet, takers)
    if not (outsiders := _robbed(sheet, takers | callers)) or callers.isdisjoint(robbed):
        return robbed
    loot = sum(sheet.losses[party].usd for party in robbed)
    much = max(POLICY.taker_share * loot, POLICY.theft_fee_usd)
    spent_much = [p for p in callers & {*robbed} if sheet.losses[p].usd > much]
    return robbed if spent_much or not takers else outsiders


def _robbed(sheet: BalanceSheet, takers: Set[bytes]) -> list[bytes]:
    """A token with no price is worth something only if another bystander parted with it.

    So a pool that bought the loot has traded, and one that was paid in tokens made out of nothing
    was robbed, as Zunami's were in
    0x0788ba222970c7c68a738b0e08fb197e669e61f9b226ceec4cab9b85abe8cceb.
    """
    others = sorted(set(sheet.parties) - {ZERO_ADDRESS, *takers, *sheet.entry_points})
    backed = {asset for party in others for asset in sheet.losses[party].units}
    burnt = sheet.gains[ZERO_ADDRESS].units.keys() & backed if ZERO_ADDRESS in sheet.gains else ()
    redeemers = _redeemers(sheet, set(burnt))

    def is_robbed(party: bytes) -> bool:
        gain, loss = sheet.gains[party], sheet.losses[party]
        if not loss or party in redeemers or gain.unpriced & backed:
            return False
        return loss.usd > POLICY.fair_rate * gain.usd or (bool(loss.unpriced) and not gain.usd)

    robbed = list(filter(is_robbed, others))
    return [p for p in robbed if not sheet.losses[p].is_under(POLICY.dust_usd)] or robbed


def _redeemers(sheet: BalanceSheet, burnt: Set[bytes]) -> set[bytes]:
    """Those that paid out for somebody's receipt tokens: it is their holder who has lost.

    As wstETH did for Euler's, in
    0x62bd3d31a7b75c098ccf28bc4d4af8c4a191b4b9e451fab4232258079e8b18c4.
    """
    found = set(burnt)
    for one, other in zip(sheet.rows, sheet.rows[1:], strict=False):
        for burn, payment in ((one, other), (other, one)):
            is_burn = burn.receiver == ZERO_ADDRESS and burn.asset in burnt
            if is_burn and payment.receiver == burn.sender and payment.asset != burn.asset:
                found.add(payment.sender)
    return found
