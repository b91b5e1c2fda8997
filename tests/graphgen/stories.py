"""Tells made-up laundering stories with every rule in them, and knows whose money each moved."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

from graphgen.rules.marks import Mark
from ingest.address import ZERO_ADDRESS
from ingest.asset import nft_key
from ingest.tokens import WETH
from ingest.transfer import ETH
from tests.graphgen.test_patterns import Chain
from tests.graphgen.value_rules import DOLLAR, ETHER, ETHER_USD, USDC, USDT
from tests.support.world import address, hexed

UNITS = {ETH: ETHER // ETHER_USD, WETH: ETHER // ETHER_USD, USDT: DOLLAR, USDC: DOLLAR}
HUB_SENDS = 130


@dataclass
class Purse:
    holder: str
    asset: bytes
    usd: Counter  # by seed

    def units(self, share=1, asset=None):
        return (
            round(self.usd.total() * share * 1_000)
            * UNITS[self.asset if asset is None else asset]
            // 1_000
        )

    def leg(self, sender, receiver, share=1, asset=None):
        asset = self.asset if asset is None else asset
        return (sender, receiver, self.units(share, asset), *filter(None, [asset]))


class Story:
    """Every bystander's name starts with "by". Each has its own money, and cashes out at Birch."""

    def __init__(self, number):
        self.chain, self._dice = Chain(), random.Random(number)
        self.seeds, self.marks = {}, []  # each seed with its thefts
        self.victims = {}  # of each seed
        self.owners = {}  # by transaction: whose traced dollars it moved
        self.outcomes = defaultdict(Counter)  # by seed
        self._is_hub_there = False
        purses = [self._steal(n) for n in range(self._dice.randint(1, 3))]
        for _ in range(self._dice.randint(2, 9)):
            if len(purses) > 1 and self._dice.random() < 0.25:
                self._join(purses[-2], purses.pop())
            else:
                self._tell(self._dice.choice(purses), self._dice.choice(self._STEPS))
        for purse in purses:
            self._tell(purse, self._dice.choice(self._ENDS))

    def _tell(self, purse, step):
        before = len(self.chain)
        step(self, purse)
        self.owners |= {row.tx_hash: +purse.usd for row in self.chain[before:]}

    def _steal(self, number):
        seed, victim, asset = f"seed{number}", f"victim{number}", self._dice.choice([ETH, USDT])
        usd = self._dice.choice([200, 4_000, 200_000])
        purse, self.victims[seed] = Purse(seed, asset, Counter({seed: usd})), victim
        theft = self.chain.pay(victim, seed, purse.units(), asset)
        self.seeds[seed], self.owners[theft] = self._dice.choice([[], [theft]]), +purse.usd
        self._tell(purse, Story._pay)
        return purse

    def _join(self, purse, other):
        if other.asset != purse.asset:
            self._tell(other, lambda _, own: self._swap(own, purse.asset))
        self._tell(other, lambda _, own: self._pay(own, purse.holder))
        purse.usd = purse.usd + other.usd

    def _call(self, purse, callee, *effects, signer=None, share=1):
        """Pays the purse to a contract."""
        signer = signer or purse.holder
        if purse.asset == ETH:
            self.chain.tx(signer, callee, purse.units(share), *effects)
        else:
            self.chain.tx(signer, callee, 0, purse.leg(signer, callee, share), *effects)

    def _other_asset(self, purse):
        return self._dice.choice([a for a in (ETH, USDT, USDC) if UNITS[a] != UNITS[purse.asset]])

    def _service(self):
        if (service := self._dice.choice(["dex", "hub", self.chain.new("contract")])) == "hub":
            self.chain.keep_busy("hub", 0 if self._is_hub_there else HUB_SENDS)
            self._is_hub_there = True
        return service

    def _bystander(self, purse, service, asset):
        """Does just the same, with their own money."""
        other = self.chain.new("by")
        self._call(purse, service, purse.leg(service, other, asset=asset), signer=other)
        self.chain.pay(other, "birch", purse.units(asset=asset), asset)

    def _end(self, purse, outcome, share=1):
        for seed, usd in purse.usd.items():
            self.outcomes[seed][outcome] += usd * share

    def _pay(self, purse, heir=None):
        heir = heir or self.chain.new("mule")
        self.chain.pay(purse.holder, heir, purse.units(), purse.asset)
        purse.holder = heir

    def _swap(self, purse, asset=None):
        service, asset = self._service(), self._other_asset(purse) if asset is None else asset
        if {asset, purse.asset} == {ETH, WETH}:
            return self._wrap(purse)
        self._call(purse, service, purse.leg(service, purse.holder, asset=asset))
        self._bystander(purse, service, asset)
        purse.asset = asset
        return None

    def _swap_for_another(self, purse):
        service, asset, heir = self._service(), self._other_asset(purse), self.chain.new("mule")
        self._call(purse, service, purse.leg(service, heir, asset=asset))
        self._bystander(purse, service, asset)
        purse.holder, purse.asset = heir, asset

    def _wrap(self, purse):
        if purse.asset == ETH:
            self.chain.tx(purse.holder, WETH, purse.units())
        elif purse.asset == WETH:
            self.chain.tx(purse.holder, WETH, 0, (WETH, purse.holder, purse.units()))
        purse.asset = {ETH: WETH, WETH: ETH}.get(purse.asset, purse.asset)

    def _get_change(self, purse):
        self._call(purse, "dex", purse.leg("dex", purse.holder))

    def _multisend(self, purse):
        service, heir, second = self._service(), self.chain.new("mule"), self.chain.new("mule")
        self._call(purse, service, purse.leg(service, heir, 0.5), purse.leg(service, second, 0.5))
        self._bystander(purse, service, purse.asset)
        self.chain.pay(second, heir, purse.units(0.5), purse.asset)
        purse.holder = heir

    def _deposit_and_withdraw(self, purse):
        service, other = self._service(), self.chain.new("by")
        for who in (other, purse.holder):
            self._call(purse, service, signer=who)
        for who in (other, purse.holder):
            self.chain.tx(who, service, 0, purse.leg(service, who))

    def _borrow(self, purse):
        lender, asset = self.chain.new("lender"), self._other_asset(purse)
        self._call(purse, lender, (ZERO_ADDRESS, purse.holder, 77, address(f"r-{lender}")))
        self.chain.tx(purse.holder, lender, 0, purse.leg(lender, purse.holder, asset=asset))
        purse.asset = asset

    def _order(self, purse):
        asset = self._other_asset(purse)
        self._call(purse, "ethflow")
        self.chain.tx("solver", "settlement", 0, purse.leg("settlement", purse.holder, asset=asset))
        purse.asset = asset

    def _buy_and_sell_a_token(self, purse):
        pool, holder = self.chain.new("pool"), purse.holder
        token = address(f"t-{pool}")
        self._call(purse, pool, (pool, holder, 999, token))
        self.chain.tx(holder, pool, 0, (holder, pool, 999, token), purse.leg(pool, holder))

    def _buy_and_sell_an_nft(self, purse):
        if purse.asset != ETH:
            self._tell(purse, lambda _, own: self._swap(own, ETH))
        holder, nft = purse.holder, nft_key(address("apes"), len(self.chain))
        seller, buyer = self.chain.new("by"), self.chain.new("buyer")
        self._call(purse, "market", purse.leg("market", seller), (seller, holder, 1, nft))
        self.chain.pay(seller, "birch", purse.units())
        sale = purse.leg("market", holder), (holder, buyer, 1, nft)
        self._call(purse, "market", *sale, signer=buyer)
        self.chain.pay(buyer, self.chain.new("by"), 1, nft)

    def _mix_with_clean_money(self, purse):
        mixer = self.chain.new("mule")
        self.chain.pay(self.chain.new("by"), mixer, purse.units(), purse.asset)
        self._pay(purse, mixer)
        self.chain.cash_out(mixer, 2 * purse.units(), purse.asset)
        self._end(purse, "exchange")

    def _through_a_desk(self, purse):
        desk = self.chain.new("desk")
        for _ in range(55):
            self.chain.pay(client := self.chain.new("by"), desk, 50 * UNITS[ETH])
            self.chain.pay(desk, client, 50 * UNITS[ETH])
        self._pay(purse, desk)
        self._pay(purse)

    def _through_a_rich_account(self, purse):
        rich = self.chain.new("rich")
        self.chain.pay(self.chain.new("by"), rich, purse.units(100), purse.asset)
        self._pay(purse, rich)
        self._pay(purse)
        self.marks.append(Mark(hexed(purse.holder), "follow"))

    def _cash_out(self, purse):
        self.chain.cash_out(purse.holder, purse.units(), purse.asset)
        self._end(purse, "exchange")

    def _keep(self, purse):
        self._end(purse, "held")

    def _deposit(self, purse):
        self._call(purse, "lender")
        self._end(purse, "deposited")

    def _sell_for_little(self, purse):
        pool, asset = self.chain.new("pool"), self._other_asset(purse)
        self._call(purse, "dex", purse.leg("dex", pool), purse.leg(pool, purse.holder, 0.25, asset))
        self.chain.tx(owner := self.chain.new("by"), pool, 0, purse.leg(pool, owner))
        self.chain.cash_out(purse.holder, purse.units(0.25, asset), asset)
        self._end(purse, "exchange", 0.25)
        self._end(purse, "swap_loss", 0.75)

    def _send_junk_to_a_stranger(self, purse):
        pool, stranger = self.chain.new("pool"), self.chain.new("by")
        self._call(purse, pool, (pool, purse.holder, 999, token := address(f"t-{pool}")))
        self.chain.pay(self.chain.new("by"), stranger, ETHER)
        self.chain.pay(stranger, "birch", ETHER)
        self.chain.pay(purse.holder, stranger, 999, token)
        self._end(purse, "swap_loss")

    def _refund(self, purse):
        if len(purse.usd) > 1:
            return self._keep(purse)
        self._pay(purse, self.victims[next(iter(purse.usd))])
        return self._end(purse, "returned")

    def _by_a_smart_account(self, purse):
        """A hundredth of the sum pays for its gas, where that is little enough."""
        if purse.asset != ETH or purse.usd.total() != 4_000:
            return self._cash_out(purse)
        account = self.chain.new("account")
        self._pay(purse, account)
        gas, rest = purse.leg(account, "entry", 0.01), purse.leg(account, "mixer", 0.99)
        self.chain.tx("bundler", "entry", 0, gas, rest)
        self._end(purse, "fees", 0.01)
        return self._end(purse, "mixer", 0.99)

    _STEPS = (
        *(_pay, _swap, _swap_for_another, _wrap, _wrap, _get_change, _multisend, _borrow, _order),
        *(_deposit_and_withdraw, _buy_and_sell_a_token, _through_a_desk, _through_a_rich_account),
        _buy_and_sell_an_nft,
    )
    _ENDS = (
        *(_cash_out, _mix_with_clean_money, _keep, _deposit, _sell_for_little, _refund),
        *(_send_junk_to_a_stranger, _by_a_smart_account, _by_a_smart_account),
    )
