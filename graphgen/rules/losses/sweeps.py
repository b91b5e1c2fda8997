"""A wallet that was emptied with its own key: by a thief who has it, or by an owner who moved."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from graphgen.rules.losses.wallet import Dealing, Reputations, Suspicion, WalletHistory
from graphgen.rules.policy import POLICY
from ingest.transfer import DAY, ETH, Transfer

_BURST_SECONDS, _PROGRAM_SECONDS, _FLIGHT_SECONDS = 3_600, 36, 7 * DAY
_HASTE_SECONDS, _MANY_ASSETS = 600, 3
_BOT_SWEEPS, _EARLIER_PAYEES, _LATER_PAYEES, _OTHER_PAYERS = 2, 2, 2, 3


@dataclass(frozen=True)
class Emptying:
    """All that the wallet gave to one new address, after which it had nothing."""

    receiver: bytes
    dealings: list[Dealing]
    burst: list[Dealing]  # the first of them
    assets: int  # of which the burst left none
    bot_sweeps: int  # later receipts that followed within seconds, as only a program sends them

    @property
    def is_suspect(self) -> bool:
        """One asset alone is how most people pay, or cash out."""
        return self.assets > 1 or self.bot_sweeps >= _BOT_SWEEPS

    def rows(self, dealing: Dealing) -> list[Transfer]:
        return [row for row in dealing.sent if row.receiver == self.receiver]


def emptyings(wallet: WalletHistory, reputations: Reputations) -> Iterator[Emptying]:
    gifts: defaultdict[bytes, list[int]] = defaultdict(list)
    met: dict[bytes, int] = {}  # when it first dealt with each
    for at, dealing in enumerate(wallet.dealings):
        for party in (*(row.sender for row in dealing.received), *dealing.payees):
            met.setdefault(party, dealing.first.timestamp)
        for payee in dealing.payees if dealing.root and wallet.got_nothing(dealing) else ():
            gifts[payee].append(at)
    starts = [places[0] for places in gifts.values()]
    for number, (payee, places) in enumerate(gifts.items()):
        if payee in reputations.services or payee in reputations.cleared:
            continue
        own = [wallet.dealings[at] for at in places]
        began = own[0].first.timestamp
        burst = [one for one in own if one.first.timestamp <= began + _BURST_SECONDS]
        end = places[len(burst) - 1]
        is_new = met[payee] >= began - _BURST_SECONDS  # a thief may first send the gas
        lives_on = sum(at > end for at in starts[-_LATER_PAYEES:]) >= _LATER_PAYEES
        if is_new and not lives_on and (assets := _assets_emptied(wallet, burst, payee)):
            # An address that has only ever forwarded is a service's, and was nobody's wallet.
            later = places[len(burst) :] if number >= _EARLIER_PAYEES else ()
            yield Emptying(payee, own, burst, assets, sum(_is_prompt(wallet, at) for at in later))


def _assets_emptied(wallet: WalletHistory, burst: list[Dealing], payee: bytes) -> int:
    """Zero if it began with a trial payment, as an owner makes and a thief does not."""
    rows = [(one, row) for one in burst for row in one.sent if row.receiver == payee]
    opening, first = rows[0]
    if first.value < opening.left[first.asset]:
        return 0
    gone = {
        row.asset for one, row in rows if wallet.emptied(one, row) and not wallet.is_dust([row])
    }
    return len(gone) if ETH in gone or wallet.has_only_gas(burst[-1]) else 0


def _is_prompt(wallet: WalletHistory, at: int) -> bool:
    before, dealing = wallet.dealings[at - 1 : at + 1]
    is_soon = dealing.first.timestamp - before.first.timestamp <= _PROGRAM_SECONDS
    return is_soon and any(map(wallet.is_believed, before.received)) and not before.is_signed


def is_innocent(wallet: WalletHistory, receiver: WalletHistory, reputations: Reputations) -> bool:
    """It is a deposit address, or it pays whom the wallet paid: so it has the same owner."""
    if receiver.address in reputations.scams:
        return False
    services = reputations.services
    payees = {payee for one in receiver.dealings if one.root for payee in one.payees}
    if payees and all(any(s.kind == "exchange" for s in services.get(p, ())) for p in payees):
        return True
    return bool((_plain_payees(wallet) & _plain_payees(receiver)) - services.keys())


def _plain_payees(wallet: WalletHistory) -> set[bytes]:
    """Anyone may trade with the same pool."""
    return {p for one in wallet.dealings if one.is_signed and not one.received for p in one.payees}


def judge_emptying(
    emptying: Emptying, receiver: WalletHistory, reputations: Reputations
) -> list[Suspicion]:
    """An unhurried move to an address that then keeps it all is what an owner makes."""
    payee, is_bot = emptying.receiver, emptying.bot_sweeps >= _BOT_SWEEPS
    signs = list(_signs_of_theft(emptying, receiver, reputations))
    if not (signs or payee in reputations.scams):
        return []
    grounds = [
        "The wallet's own key sent all that it held to an address that was new to it.",
        *signs,
    ]
    if not (is_bot or payee in reputations.scams):
        grounds.append("A move to a new wallet of your own could look the same.")
    return [
        Suspicion("swept", emptying.rows(dealing), payee, [payee], is_bot, grounds)
        for dealing in emptying.dealings
    ]


def _signs_of_theft(
    emptying: Emptying, receiver: WalletHistory, reputations: Reputations
) -> Iterator[str]:
    burst = emptying.burst
    began, ended = burst[0].first.timestamp, burst[-1].first.timestamp
    if emptying.bot_sweeps >= _BOT_SWEEPS:
        yield f"{emptying.bot_sweeps} later receipts went there within seconds, as by a program."
    if ended - began <= _PROGRAM_SECONDS * (len(burst) - 1) and emptying.assets > 1:
        yield f"{emptying.assets} assets left within seconds of each other, as by a program."
    elif ended - began <= _HASTE_SECONDS and emptying.assets >= _MANY_ASSETS:
        yield f"{emptying.assets} assets left within ten minutes."
    near = [d for d in receiver.dealings if abs(d.first.timestamp - began) <= _FLIGHT_SECONDS]
    taken = [row for one in burst for row in emptying.rows(one)]
    sent = [row for one in near if one.first.timestamp >= began for row in one.sent]
    gone = {
        row.asset
        for row in taken
        if sum(out.value for out in sent if out.asset == row.asset) >= POLICY.mule_share * row.value
    }
    if len(gone) > POLICY.mule_share * len({row.asset for row in taken}):
        yield "That address passed most of it on within a week."
    receipts = (row for one in near if not one.sent for row in one.received)
    payers = {r.sender for r in receipts if receiver.is_believed(r) and not receiver.is_dust([r])}
    if len(others := payers - {taken[0].sender} - reputations.services.keys()) >= _OTHER_PAYERS:
        yield f"{len(others)} other wallets paid that address in the same days."
