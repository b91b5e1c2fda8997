"""Adds to the made-up chain one large theft, and bystanders whose lives go on after it."""

import random

from scamgraph.demo.chain import ETHER, FEE, MadeUpChain, make_chain

_START = 400_000
_PAYEES, _GENERATIONS = 3, 5


def make_demo_chain() -> MadeUpChain:
    """The thief is the last of its listed scams."""
    chain = make_chain()
    _Heist(chain).happen()
    chain.transfers.sort(key=lambda transfer: transfer.block)
    return chain


class _Heist:
    def __init__(self, chain: MadeUpChain) -> None:
        self._chain, self._random, self._block = chain, random.Random(1), _START
        self._exchange = next(a for a, (kind, _) in chain.services.items() if kind == "exchange")

    def happen(self) -> None:
        victim, thief, shop, broker, stranger = (self._address() for _ in range(5))
        self._chain.listed_scams.append(thief)
        for customer, ether in ((victim, 201), (shop, 900), (broker, 4_000), (stranger, 50)):
            self._pay(self._exchange, customer, ether * ETHER)
        # The busy service keeps a float, as a real one must.
        self._block, resume = 0, self._block
        self._pay(self._exchange, self._chain.hub, 3_000 * ETHER)
        self._block = resume
        self._pay(victim, thief, 200 * ETHER)
        self._pay(thief, victim, 20 * ETHER)  # a refund, under pressure
        self._pay(thief, self._address(), 45 * ETHER)  # parked, and so still there to freeze
        self._cash_out(self._launder(thief, 90 * ETHER), 90 * ETHER - 2 * FEE)

        # A rich broker passes the same sum on. It could be anyone's, so that is only a lead.
        heir = self._address()
        self._pay(thief, broker, 40 * ETHER)
        self._pay(broker, heir, 40 * ETHER)
        self._cash_out(heir, 40 * ETHER - FEE)

        # `flow` would follow these two for ever.
        self._pay(thief, shop, 2 * ETHER)
        self._pay(thief, stranger, ETHER // 1_000)
        self._live_on(shop, 900 * ETHER, _GENERATIONS)
        self._live_on(stranger, 50 * ETHER, _GENERATIONS)

    def _launder(self, holder: bytes, value: int) -> bytes:
        for hop in range(2):
            mule = self._address()
            self._chain.mules.append(mule)
            self._pay(holder, mule, value - hop * FEE)
            holder = mule
        return holder

    def _cash_out(self, holder: bytes, value: int) -> None:
        self._chain.deposits.append(deposit := self._address())
        self._pay(holder, deposit, value)
        self._pay(deposit, self._exchange, value - FEE)

    def _live_on(self, holder: bytes, balance: int, generations: int) -> None:
        for _ in range(_PAYEES if generations else 0):
            payee, value = self._address(), int(balance * self._random.uniform(0.1, 0.3))
            self._pay(holder, payee, value)
            self._live_on(payee, value, generations - 1)

    def _pay(self, sender: bytes, receiver: bytes, value: int) -> None:
        self._block += self._random.randint(5, 90)
        self._chain.pay(self._block, self._random.randbytes(32), sender, receiver, value)

    def _address(self) -> bytes:
        return self._random.randbytes(20)
