"""What others took from the wallet through an approval, or by having it call their contract."""

from collections.abc import Container, Iterator, Mapping

from graphgen.rules.losses.wallet import Dealing, Reputations, Suspicion, WalletHistory
from graphgen.rules.policy import POLICY
from graphgen.rules.theft.balance_sheet import BalanceSheet
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.asset import contract_of
from ingest.mined import MinedTransaction
from ingest.transfer import ETH

_SPAM_SENDERS = 3  # of one unknown token in one transaction


def doubtful_dealings(wallet: WalletHistory, reputations: Reputations) -> Iterator[Dealing]:
    """Those for which it got nothing, and of which the rest of the transaction may tell more."""
    paid = set[bytes]()
    for dealing in wallet.dealings:
        if dealing.sent and wallet.got_nothing(dealing):
            if dealing.root is None:
                if any(_may_have_taken(payee, paid, reputations) for payee in dealing.payees):
                    yield dealing
            elif _is_emptying_call(wallet, dealing, reputations) and dealing.payees[0] not in paid:
                yield dealing
        if dealing.root:
            paid.update(dealing.payees)


def _may_have_taken(payee: bytes, paid: Container[bytes], reputations: Reputations) -> bool:
    """A drainer may sell the loot at once, so a market's receipt of it settles nothing."""
    if kinds := {stop.kind for stop in reputations.services.get(payee, ())}:
        return kinds == {"dex"}
    return payee in reputations.scams or not (payee in paid or payee in reputations.cleared)


def _is_emptying_call(wallet: WalletHistory, dealing: Dealing, reputations: Reputations) -> bool:
    call = dealing.root
    if not call or not call.has_calldata or dealing.sent != [call]:
        return False
    if call.receiver in reputations.scams:
        return True
    is_known = call.receiver in reputations.services or call.receiver in reputations.cleared
    return not is_known and not wallet.is_dust([call]) and _leaves_only_gas(wallet, dealing)


def _leaves_only_gas(wallet: WalletHistory, dealing: Dealing) -> bool:
    call = dealing.sent[0]
    is_most = dealing.left[ETH] < call.value
    return wallet.emptied(dealing, call) or (is_most and wallet.has_only_gas(dealing))


def unexplained_taking(
    wallet: WalletHistory, dealing: Dealing, reputations: Reputations
) -> Suspicion | None:
    """As far as the wallet's own rows tell, where the transaction cannot be looked up."""
    rows = [row for row in dealing.sent if wallet.is_believed(row) or dealing.is_backed]
    payees = [row.receiver for row in rows if row.receiver not in reputations.services]
    if dealing.root or not payees or not wallet.has_signed or wallet.is_dust(rows):
        return None
    grounds = [
        "These left in a transaction that the wallet did not send, and it got nothing for them.",
        "That transaction could not be looked up.",
    ]
    return Suspicion("approval", rows, payees[0], payees[:1], False, grounds, (payees[0],))


class Taking:
    """One of the doubtful dealings, with its whole transaction."""

    def __init__(
        self,
        wallet: WalletHistory,
        dealing: Dealing,
        tx: MinedTransaction,
        reputations: Reputations,
    ) -> None:
        self._wallet, self._dealing, self._tx, self._reputations = wallet, dealing, tx, reputations
        self._sheet = sheet = BalanceSheet(tx, wallet.market)
        root = sheet.root
        self._signer, self._called = (root.sender, root.receiver) if root else (b"", b"")
        self._shares = self._shares_of_takers()
        self.takers = sorted(self._shares, key=lambda one: -self._shares[one])[
            : int(POLICY.most_takers)
        ]

    @property
    def in_doubt(self) -> list[bytes]:
        """Those of which `judge` needs to know whether they are contracts."""
        if self._is_own_operation or not self.takers or self._listed:
            return []
        if self._dealing.is_signed:
            return self.takers if self._is_split else []
        return [] if self._wallet.has_signed or self._is_direct else [self._wallet.address]

    def judge(self, has_code: Mapping[bytes, bool | None]) -> Suspicion | None:
        if self._is_own_operation or not self.takers:
            return None
        return self._call(has_code) if self._dealing.is_signed else self._approval(has_code)

    def _call(self, has_code: Mapping[bytes, bool | None]) -> Suspicion | None:
        """A bridge, a vault or a market keeps the coin or pays a contract, and a shop's contract
        pays one address. A drainer's splits it between its maker and its user."""
        are_plain = all(has_code.get(one) is False for one in self.takers)
        if not (self._listed or (self._is_split and are_plain)):
            return None
        said = f"The wallet paid the contract {to_hex(self._called)}, and got nothing for it."
        if self._called not in self._shares:
            said += " The contract passed it on at once."
        grounds = [said] + ["That was nearly all its coin."] * _leaves_only_gas(
            self._wallet, self._dealing
        )
        return Suspicion(
            "drainer_call", self._dealing.sent, self.takers[0], self.takers, False, grounds
        )

    def _approval(self, has_code: Mapping[bytes, bool | None]) -> Suspicion | None:
        wallet, rows, services = self._wallet, self._dealing.sent, self._reputations.services
        is_believed = all(map(wallet.is_believed, rows))
        is_gainer = self._signer in self._shares
        if not (is_believed or self._dealing.is_backed) and self._is_forged(is_gainer):
            return None
        # A contract moves its own tokens, and a listed service those of its customers.
        if not self._listed and (has_code.get(wallet.address) or self._signer in services):
            return None
        grounds = [
            f"{to_hex(self._signer)} sent this transaction, and the wallet got nothing by it. "
            "That takes an approval, or a permit that the wallet signed."
        ]
        if is_gainer:
            grounds.append("Its sender took them for itself.")
        if self._is_split and not is_gainer:
            grounds.append("They were split, as between a drainer's maker and its user.")
        if not is_believed:
            grounds.append("The token is on no list, and its transfers could be forged.")
        is_likely = is_believed and (is_gainer or self._is_split or self._is_direct)
        if not (is_likely or is_gainer or self._listed) and wallet.is_dust(rows):
            return None
        spenders = (self._signer,) if self._is_direct else (self._called, self._signer)
        own = tuple(one for one in spenders if one and one not in services)
        return Suspicion("approval", rows, self.takers[0], self.takers, is_likely, grounds, own)

    def _is_forged(self, is_gainer: bool) -> bool:
        """Of an unknown token that the wallet was never seen to get."""
        assets = {row.asset for row in self._dealing.sent}
        senders = {row.sender for row in self._sheet.rows if row.asset in assets}
        is_whole = self._wallet.was_paid
        return len(senders) >= _SPAM_SENDERS or (is_whole and not (is_gainer or self._listed))

    @property
    def _is_split(self) -> bool:
        is_whole = sum(self._shares.values()) >= POLICY.unmixed_share
        return is_whole and 1 < len(self._shares) <= POLICY.most_takers

    @property
    def _is_direct(self) -> bool:
        """The signer told the token itself to move them, so it is the one that was approved."""
        return all(contract_of(row.asset) == self._called for row in self._dealing.sent)

    @property
    def _is_own_operation(self) -> bool:
        is_own = not self._dealing.is_signed and self._wallet.address in (
            self._signer,
            self._called,
        )
        return is_own or any(own == self._wallet.address for _, own in self._tx.operations)

    @property
    def _listed(self) -> list[bytes]:
        parties = (*self.takers, self._signer, self._called)
        scams = self._reputations.scams
        return [one for one in parties if one in scams and one != self._wallet.address]

    def _shares_of_takers(self) -> dict[bytes, float]:
        """Of those who ended with the wallet's assets, or with what those were sold for."""
        sheet, known = self._sheet, self._reputations
        bystanders = {ZERO_ADDRESS, self._tx.builder, *sheet.entry_points}
        gainers = [
            party
            for party in sheet.parties
            if sheet.gains[party] and party not in bystanders
            if self._wallet.address in sheet.upstream(party)
            if not sheet.losses[party] or sheet.losses[party].is_under(POLICY.dust_usd)
        ]
        shares = {
            party: max(
                units / sheet.total_gain(sheet.parties, asset) * self._weight(asset)
                for asset, units in sheet.gains[party].units.items()
            )
            for party in gainers
            if party not in known.services and party not in known.cleared
        }
        return {party: share for party, share in shares.items() if share >= POLICY.drain_share}

    def _weight(self, asset: bytes) -> float:
        """Another asset than the wallet lost counts for its worth beside the loss: not a fee."""
        sheet, lost = self._sheet, self._sheet.losses.get(self._wallet.address)
        usd = sheet.worth(asset, sheet.total_gain(sheet.parties, asset))
        if not lost or asset in lost.units:
            return 1
        return min((usd or 0) / max(lost.usd, POLICY.dust_usd), 1)
