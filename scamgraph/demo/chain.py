"""A small made-up chain: scams, their victims and mules, ordinary users, and services."""

import random
from dataclasses import dataclass, field

from ingest.tokens import KNOWN_TOKENS, Token
from ingest.transfer import DAY, ETH, PLAIN_GAS, Kind, Transfer

ETHER = 10**18
USDT = next(token for token in KNOWN_TOKENS.values() if token.symbol == "USDT")
GENESIS_TIME, BLOCK_SECONDS = 1_700_000_000, 12
_GAS_PRICE = 20 * 10**9
FEE = PLAIN_GAS * _GAS_PRICE
_DAY = DAY // BLOCK_SECONDS
_USDT_PER_ETHER = 2_000 * 10**6


@dataclass
class MadeUpChain:
    transfers: list[Transfer] = field(default_factory=list)
    tokens: dict[bytes, Token] = field(default_factory=dict)
    services: dict[bytes, tuple[str, str]] = field(default_factory=dict)  # kind of stop, and name
    listed_scams: list[bytes] = field(default_factory=list)
    unlisted_scams: list[bytes] = field(default_factory=list)
    mules: list[bytes] = field(default_factory=list)
    deposits: list[bytes] = field(default_factory=list)
    users: list[bytes] = field(default_factory=list)
    contracts: set[bytes] = field(default_factory=set)
    answers: dict[bytes, int] = field(default_factory=dict)  # of contracts, by question; else 0
    hub: bytes = b""
    head: int = 0

    def pay(
        self,
        block: int,
        tx_hash: bytes,
        sender: bytes,
        receiver: bytes,
        value: int,
        failed: bool = False,
    ) -> Transfer:
        """Adds a plain payment of ETH."""
        time = GENESIS_TIME + block * BLOCK_SECONDS
        index = len(self.transfers)  # only the order within a block matters
        paid = Kind.NORMAL, sender, receiver, ETH, value, failed, index, PLAIN_GAS, _GAS_PRICE
        self.transfers.append(payment := Transfer(block, time, tx_hash, *paid))
        return payment


def make_chain(seed: int = 0) -> MadeUpChain:
    """The same seed gives the same chain."""
    return _Maker(seed).make()


class _Maker:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._chain = MadeUpChain(hub=self._address())
        self._exchanges = [self._service("exchange", f"{n} Exchange") for n in ("Acorn", "Birch")]
        self._mixer = self._service("mixer", "Fog Mixer")
        self._dex = self._service("dex", "Swift Swap")
        self._forged = Token(self._address(), "USDT", "Tether", 6)
        self._chain.tokens = {token.address: token for token in (USDT, self._forged)}

    def make(self) -> MadeUpChain:
        chain, between = self._chain, self._random.randint
        for _ in range(1_100):  # a payment service that no list knows
            self._pay(between(1, 150 * _DAY), chain.hub, self._address(), self._ether(0.05))
        scams = [self._scam(between(5 * _DAY, 100 * _DAY), style) for style in range(28)]
        chain.listed_scams, chain.unlisted_scams = scams[:24], scams[24:]
        chain.transfers.sort(key=lambda transfer: transfer.block)
        chain.head = chain.transfers[-1].block + 200
        return chain

    def _live(self, blocks: list[int]) -> None:
        """A user withdraws from an exchange, then trades with friends in some of the blocks."""
        choose, between, balance = self._random.choice, self._random.randint, self._ether(6)
        self._chain.users.append(user := self._address())
        self._pay(blocks[0] - between(1, _DAY), choose(self._exchanges), user, balance)
        friends = [self._address() for _ in range(3)]
        later = [blocks[-1] + between(1, 20 * _DAY) for _ in range(between(1, 14))]
        for block in sorted(self._random.sample(blocks, 4) + later):
            if self._random.random() < 0.3:
                value = self._ether(0.5)
                self._pay(block, choose(friends), user, value)
                balance += value
            else:
                value = int(balance * self._random.uniform(0.02, 0.2))
                self._pay(block, user, choose(friends), value)
                balance -= value

    def _scam(self, block: int, style: int) -> bytes:
        scam, loot, blocks = self._address(), 0, []
        for _ in range(self._random.randint(5, 18)):
            block += self._random.randint(5, _DAY // 4)
            value = self._ether(0.7)
            self._pay(block, self._address(), scam, value)
            loot += value
            blocks.append(block)
        for _ in range(6):
            self._live(blocks)
        # Neither a failed payment nor a forged token may become an edge.
        self._pay(block + 1, scam, self._random.choice(self._chain.users), loot, failed=True)
        forged = (Kind.TOKEN, scam, self._random.choice(self._chain.users), self._forged.address, 9)
        self._transact(block + 2, self._address(), self._forged.address, 0, forged)
        self._launder(block + 20, scam, loot, style, hops=1 + style % 3)
        return scam

    def _launder(self, block: int, holder: bytes, loot: int, style: int, hops: int) -> None:
        if not hops:
            self._cash_out(block, holder, loot, style)
            return
        first_part = int(loot * self._random.uniform(0.3, 0.7))
        for step, part in enumerate((first_part, loot - first_part)):
            mule = self._address()
            self._chain.mules.append(mule)
            block += self._random.randint(5, 300)
            self._pay(block, holder, mule, part)
            self._launder(block + 10, mule, part, style + step, hops - 1)

    def _cash_out(self, block: int, mule: bytes, loot: int, style: int) -> None:
        if style % 5 == 0:
            self._pay(block, mule, self._mixer, loot)
            return
        if style % 7 == 1:
            self._pay(block, mule, self._chain.hub, loot)
            return
        deposit, exchange = self._address(), self._exchanges[style % 2]
        self._chain.deposits.append(deposit)
        if style % 5 == 1:  # swaps into USDT first
            usdt = loot * _USDT_PER_ETHER // ETHER
            self._transact(
                block, mule, self._dex, loot, (Kind.TOKEN, self._dex, mule, USDT.address, usdt)
            )
            for at, sender, receiver in (
                (block + 9, mule, deposit),
                (block + 40, deposit, exchange),
            ):
                self._transact(
                    at, sender, USDT.address, 0, (Kind.TOKEN, sender, receiver, USDT.address, usdt)
                )
            return
        if style % 5 == 2:  # through a contract that forwards what it is paid
            forwarder = self._address()
            self._transact(
                block, mule, forwarder, loot, (Kind.INTERNAL, forwarder, deposit, ETH, loot)
            )
        else:
            self._pay(block, mule, deposit, loot)
        self._pay(block + 40, deposit, exchange, loot - FEE)

    def _pay(
        self, block: int, sender: bytes, receiver: bytes, value: int, failed: bool = False
    ) -> Transfer:
        return self._chain.pay(block, self._random.randbytes(32), sender, receiver, value, failed)

    def _transact(
        self,
        block: int,
        signer: bytes,
        contract: bytes,
        value: int,
        effect: tuple[Kind, bytes, bytes, bytes, int],
    ) -> None:
        call = self._pay(block, signer, contract, value)
        index = call.tx_index if effect[0] is Kind.TOKEN else None
        self._chain.transfers.append(
            Transfer(block, call.timestamp, call.tx_hash, *effect, tx_index=index)
        )

    def _service(self, kind: str, name: str) -> bytes:
        address = self._address()
        self._chain.services[address] = (kind, f"{name} (made up)")
        return address

    def _ether(self, typical: float) -> int:
        return (int(typical * self._random.lognormvariate(0, 0.8) * 1_000) + 5) * ETHER // 1_000

    def _address(self) -> bytes:
        return self._random.randbytes(20)
