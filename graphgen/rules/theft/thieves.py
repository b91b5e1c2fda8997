"""Chooses the thieves of one transaction. Where its rows allow two readings, it chooses nobody."""

from collections.abc import Collection, Container, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

from graphgen.rules.policy import POLICY
from graphgen.rules.theft.balance_sheet import BalanceSheet
from graphgen.rules.theft.victims import find_victims
from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of, is_nft
from ingest.mined import MinedTransaction
from ingest.transfer import ETH

Doubt = Literal["only_services", "no_loser", "unrelated", "unclear"]


class Culprits(NamedTuple):
    thieves: Collection[bytes] = ()
    doubt: Doubt | None = None  # why there are none
    passed_over: Collection[bytes] = ()  # they got a large share, and may be bystanders


class Suspects:
    """The parties of a transaction that moved something, sorted by their part in it."""

    def __init__(
        self,
        tx: MinedTransaction,
        sheet: BalanceSheet,
        services: Container[bytes],
    ) -> None:
        self._tx, self._sheet = tx, sheet
        root = sheet.root
        self._signer, self._called = (root.sender, root.receiver) if root else (b"", b"")
        self._accounts = {account for _, account in tx.operations}
        # A builder is tipped, as with half of the loot in
        # 0x7ac4a98599596adbf12fffa2bd23e2a2d2ac7e8989b6ea043fcc412a29126555.
        bystanders = {ZERO_ADDRESS, tx.builder, *sheet.entry_points}
        if tx.operations and self._signer not in self._accounts:
            bystanders.add(self._signer)
        self.gainers = [
            party
            for party in sheet.parties
            if sheet.gains[party] and party not in bystanders and party not in services
        ]
        self._own = [party for party in self.gainers if self._is_own_gain(party)]
        self._victims = find_victims(sheet, set(self._own))
        self._strangers = [party for party in self.gainers if self._gave_nothing(party)]
        self._is_plain = not any(sheet.gains[p] and sheet.losses[p] for p in sheet.parties)
        shares = self._shares()
        self._has_own_loot = any(
            shares[party] >= POLICY.drain_share and not self._is_refund(party)
            for party in self._own
        )
        self._takers = [p for p in self._strangers if shares[p] >= self._least_share(p)]

    @property
    def in_doubt(self) -> list[bytes]:
        """Those of which `choose` needs to know whether they are contracts."""
        is_taken = self._is_plain and not (self._has_own_loot or self._is_paid_by_caller)
        is_batch = len(self._takers) > POLICY.most_takers
        if is_taken or is_batch or self._is_one_payment or self._is_callers_trade:
            return []
        return [party for party in self._takers if not self._paid_the_signer(party)]

    def choose(self, has_code: Mapping[bytes, bool]) -> Culprits:
        """The signer and its contract where they gain, and strangers who got a large share."""
        sheet = self._sheet
        if not self.gainers:
            return Culprits(doubt="only_services")
        if self._is_callers_trade:
            return Culprits(doubt="unrelated" if self._accounts_that_paid > 1 else "no_loser")
        if self._holds_unrelated_payments():
            return Culprits(doubt="unrelated")
        takers = self._sure_takers(has_code) if self._victims else []
        thieves = [*takers, *(p for p in self._own if not self._is_refund(p))] or self._own
        passed_over = [party for party in self._takers if party not in takers]
        if not thieves or (passed_over and not (takers or self._has_own_loot)):
            return Culprits(doubt="unclear" if self._victims else "no_loser")
        if not (thieves := [p for p in thieves if sheet.gains[p].units.keys() - sheet.new_nfts]):
            return Culprits(doubt="no_loser")
        if not (self._victims or self._someone_paid_for(thieves)):
            return Culprits(doubt="no_loser")
        return Culprits(thieves, None, passed_over)

    def _sure_takers(self, has_code: Mapping[bytes, bool]) -> list[bytes]:
        """A contract that is paid may only be holding a deposit or a stake, as in
        0xad3d976ae02cf82f109cc2d2f3e8f2f10df6a00a4825e3f04cf0e1b7e68a06b8 and
        0xe3f0d14cfb6076cabdc9057001c3fafe28767a192e88005bc37bd7d385a1116a.

        Where the block's builder is not known, any stranger whom the signer's side pays may be it.
        """
        doubted = set(self.in_doubt)
        if self._tx.builder is None and self._own:
            return []
        if not has_code and not self._own:  # the stored rows are all that there is
            return self._takers if len(self._takers) == 1 or self._is_plain else []
        sure = [p for p in self._takers if p not in doubted or has_code.get(p) is False]
        return self._takers if sure and self._is_plain and not self._has_own_loot else sure

    def _least_share(self, party: bytes) -> float:
        """A drainer's operator takes a cut of every asset, as in
        0xd5597baebcda0e97632a65692aa87fd25fab5d8d172a235c560f47b687a224c9.
        """
        sheet = self._sheet
        taken = {asset for victim in self._victims for asset in sheet.losses[victim].units}
        divisible = {asset for asset in taken if not is_nft(asset)}
        is_cut = self._is_plain and divisible <= sheet.gains[party].units.keys()
        return POLICY.drain_share if is_cut else POLICY.taker_share

    def _paid_the_signer(self, party: bytes) -> bool:
        """As a contract that the signer's own has made does."""
        return party in self._sheet.payers[self._signer] and self._signer in self._own

    def _is_own_gain(self, party: bytes) -> bool:
        """Whether it is the signer or the contract that it called, and did more than trade."""
        sheet, ratio = self._sheet, POLICY.fair_rate
        gain, loss = sheet.gains[party], sheet.losses[party]
        stake = sheet.losses.get(self._signer)
        if party not in (self._signer, self._called):
            return False
        if stake and (stake.unpriced or gain.usd < ratio * stake.usd):
            return False
        if party == self._signer or not loss:
            return True
        # A contract that lost what the signer gained may be the victim. One that spent a little on
        # the way is the signer's, as in
        # 0xe855cc3bad87933bf742fd474bd0ae0ec58d45e9c1a0643b9700dafe8faf0864.
        paid_out = sheet.gains.get(self._signer)
        if gain.usd >= max(ratio * loss.usd, POLICY.dust_usd):
            return not (paid_out and loss.unpriced & paid_out.unpriced)
        is_to_signer = paid_out and loss.units.keys() & paid_out.units.keys()
        is_source = any(
            2 * loss.units[a] > sheet.total_gain(sheet.parties, a) for a in loss.unpriced
        )
        return loss.usd < POLICY.dust_usd and not (is_to_signer or is_source)

    def _gave_nothing(self, party: bytes) -> bool:
        """A lender ends with its fee, and a token's contract with the deposit that minted it."""
        sheet = self._sheet
        is_business = party in sheet.advanced or party in sheet.tokens
        return not (party in self._own or sheet.losses[party] or is_business)

    def _shares(self) -> dict[bytes, float]:
        """Of the loot: by dollars or, of an asset with no price that a victim lost, by units."""
        sheet, claimants = self._sheet, [*self._own, *self._strangers]
        keepers = [
            party
            for party in sheet.parties
            if party in self._own or not (sheet.losses[party] or party == self._tx.builder)
        ]
        taken = {asset for victim in self._victims for asset in sheet.losses[victim].units}
        unpriced = {a for party in claimants for a in sheet.gains[party].unpriced} & taken
        pot = max(
            sum(sheet.gains[party].usd for party in keepers),
            sum(sheet.losses[party].usd - sheet.gains[party].usd for party in self._victims),
        )
        is_own_unpriced = any(sheet.gains[party].unpriced for party in self._own)

        def share(party: bytes) -> float:
            gain = sheet.gains[party]
            if party in self._own and gain.unpriced:
                return 1
            is_fee = (is_own_unpriced or unpriced) and gain.usd < POLICY.theft_fee_usd
            by_units = (
                gain.units[asset] / sheet.total_gain(sheet.parties, asset)
                for asset in gain.unpriced & unpriced
            )
            return max([gain.usd / pot if gain.usd and not is_fee else 0, *by_units])

        return {party: share(party) for party in claimants}

    def _is_refund(self, party: bytes) -> bool:
        return self._sheet.gains[party].is_under(POLICY.signer_refund_usd)

    def _holds_unrelated_payments(self) -> bool:
        """Several accounts acted, or two strangers were paid from wholly different pockets."""
        sheet = self._sheet
        if len(self._takers) > POLICY.most_takers:
            return not self._has_own_loot
        if self._has_own_loot or not self._takers:
            return False
        paid = [p for p in self._strangers if not sheet.gains[p].is_under(POLICY.dust_usd)]
        pockets = [found for party in paid if (found := sheet.upstream(party))]
        return self._accounts_that_paid > 1 or any(
            a.isdisjoint(b) for a, b in combinations(pockets, 2)
        )

    def _someone_paid_for(self, thieves: Collection[bytes]) -> bool:
        """With no clear victim, the pools that they traded with are still the poorer."""
        sheet = self._sheet
        taken = {asset for thief in thieves for asset in sheet.gains[thief].units}
        payers = set(sheet.parties) - {ZERO_ADDRESS, *thieves}
        return any(taken & sheet.losses[party].units.keys() for party in payers)

    @property
    def _accounts_that_paid(self) -> int:
        return sum(bool(self._sheet.losses.get(account)) for account in self._accounts)

    @property
    def _is_callers_trade(self) -> bool:
        """The signer gave and got, with no great profit. Whoever else gained earned a fee."""
        sheet = self._sheet
        callers = {self._signer, *self._accounts}
        traders = (p for p in sheet.parties if sheet.gains[p] and sheet.losses[p])
        return not self._own and any(party in callers for party in traders)

    @property
    def _is_paid_by_caller(self) -> bool:
        return set(self._victims) <= {self._signer, self._called, *self._accounts}

    @property
    def _is_one_payment(self) -> bool:
        """The signer sent coin to an address, or told a token to pay one."""
        (row, *others) = self._sheet.rows
        paid = row.receiver if row.asset == ETH else contract_of(row.asset)
        return not others and (row.sender, paid) == (self._signer, self._called)
