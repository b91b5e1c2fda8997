"""Made-up chains of many shapes and any size, and a store that holds one whole."""

import random
from collections.abc import Callable
from hashlib import sha256

import psycopg
from msgspec.structs import astuple

from benchmarks.harness import query, scamgraph
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.asset import is_nft, nft_key
from ingest.store.database import Store, driver
from ingest.store.writer import COLUMNS, COPY_TYPES
from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import ETH, PLAIN_GAS, Kind, Transfer
from scamgraph.demo.chain import BLOCK_SECONDS, GENESIS_TIME

ETHER, DOLLAR, ETHER_USD = 10**18, 10**6, 2_000
USDT, USDC = list(KNOWN_TOKENS)[1:3]
SERVICES = {"exchange": "Acorn", "dex": "Swift", "protocol": "Lend", "bridge": "Span"}
PRICES = {ETH: ETHER_USD, USDT: 1, USDC: 1}


def address(name: str | bytes) -> bytes:
    return name if isinstance(name, bytes) else sha256(name.encode()).digest()[:20]


class MadeUp(list[Transfer]):
    """Each transaction has a block of its own. A service's name is its kind."""

    def __init__(self, *seeds: str) -> None:
        self.seeds, self.block, self._nonces = list(seeds), 0, dict[bytes, int]()

    def call(self, signer, callee, value=0, *effects, gas=150_000) -> None:
        """An effect is a sender, a receiver, an amount and an asset."""
        self.block += 1
        tx_hash = sha256(self.block.to_bytes(4)).digest()
        when = self.block, GENESIS_TIME + self.block * BLOCK_SECONDS, tx_hash
        signer, nonce = address(signer), self._nonces.get(address(signer), 0)
        self._nonces[signer] = nonce + 1
        own = False, 0, gas, 0, nonce, gas != PLAIN_GAS
        self.append(Transfer(*when, Kind.NORMAL, signer, address(callee), ETH, value, *own))
        for sender, receiver, amount, asset in effects:
            key = address(asset)
            kind = Kind.ERC721 if is_nft(key) else Kind.TOKEN if key else Kind.INTERNAL
            moved = address(sender), address(receiver), key, amount
            self.append(Transfer(*when, kind, *moved, tx_index=0 if key else None))

    def pay(self, sender, receiver, amount, asset=ETH) -> None:
        if asset:
            self.call(sender, asset, 0, (sender, receiver, amount, asset))
        else:
            self.call(sender, receiver, amount, gas=PLAIN_GAS)

    def swap(self, who, amount, asset, proceeds, bought, at="dex") -> None:
        paid = [(who, at, amount, asset)] if asset else []
        self.call(who, at, 0 if asset else amount, *paid, (at, who, proceeds, bought))

    def cash_out(self, who, amount, asset=ETH) -> None:
        self.pay(who, deposit := f"deposit {self.block}", amount, asset)
        self.pay(deposit, "exchange", amount, asset)


def collector(size: int, *, in_turns: bool = False) -> MadeUp:
    """Many seeds pay one collector, which pays a tenth as many mules: at the end, or as it goes."""
    chain = MadeUp(*(f"seed {n}" for n in range(size)))

    def pay_mule(n: int) -> None:
        chain.pay("collector", f"mule {n}", 9 * ETHER)
        chain.cash_out(f"mule {n}", 8 * ETHER)

    for n, seed in enumerate(chain.seeds):
        chain.pay(f"victim {n}", seed, ETHER + n)
        chain.pay(seed, "collector", ETHER + n)
        if in_turns and n % 10 == 9:
            pay_mule(n)
    for n in () if in_turns else range(size // 10):
        pay_mule(n)
    return chain


def lending(size: int) -> MadeUp:
    """A seed supplies to a lender as to Aave, for a receipt token with no price, and borrows."""
    chain = MadeUp("seed")
    chain.pay("victim", "seed", size * ETHER)
    for _ in range(size):
        chain.call("seed", "protocol", ETHER, (ZERO_ADDRESS, "seed", ETHER, "receipt"))
        chain.call("seed", "protocol", 0, ("protocol", "seed", 1_000 * DOLLAR, USDC))
    chain.cash_out("seed", size * 1_000 * DOLLAR, USDC)
    return chain


def _with_mule(ether: int) -> MadeUp:
    chain = MadeUp("seed")
    chain.pay("victim", "seed", ether * ETHER)
    chain.pay("seed", "mule", ether * ETHER)
    return chain


def swaps(size: int) -> MadeUp:
    """A mule swaps the same money to and fro."""
    chain = _with_mule(10)
    for _ in range(size):
        chain.swap("mule", 10 * ETHER, ETH, 10 * ETHER_USD * DOLLAR, USDT)
        chain.swap("mule", 10 * ETHER_USD * DOLLAR, USDT, 10 * ETHER, ETH)
    chain.cash_out("mule", 10 * ETHER)
    return chain


def tokens(size: int) -> MadeUp:
    """A mule buys many tokens that have no price, and sells half of them."""
    chain = _with_mule(size)
    for n in range(size):
        chain.swap("mule", ETHER, ETH, ETHER, f"token {n}")
    for n in range(0, size, 2):
        chain.swap("mule", ETHER, f"token {n}", ETHER, ETH)
    return chain


def trading(size: int) -> MadeUp:
    """A mule buys one token that has no price many times, and then sells it bit by bit."""
    chain = _with_mule(size)
    for _ in range(size):
        chain.swap("mule", ETHER, ETH, ETHER, "token")
    for _ in range(size):
        chain.swap("mule", ETHER, "token", ETHER, ETH)
    return chain


def nfts(size: int) -> MadeUp:
    """A mule buys many NFTs of one collection, and sells half of them."""
    chain, keys = _with_mule(size), [nft_key(address("collection"), n) for n in range(size)]
    for key in keys:
        chain.swap("mule", ETHER, ETH, 1, key)
    for key in keys[::2]:
        chain.swap("mule", 1, key, ETHER, ETH)
    return chain


def loops(size: int) -> MadeUp:
    """Money circles among three mules, and a little leaves on each round."""
    chain = _with_mule(size)
    for left in range(size, 1, -1):
        for payer, payee in (("mule", "second"), ("second", "third"), ("third", "mule")):
            chain.pay(payer, payee, left * ETHER)
        chain.pay("mule", "exchange", ETHER)
    return chain


def crossings(size: int) -> MadeUp:
    """A mule pays a bridge many times."""
    chain = _with_mule(size)
    for _ in range(size):
        chain.call("mule", "bridge", ETHER)
    return chain


def long_seed(size: int) -> MadeUp:
    """One seed with a long history: many victims, and a payment out after every tenth."""
    chain = MadeUp("seed")
    for n in range(size):
        chain.pay(f"victim {n}", "seed", ETHER)
        if n % 10 == 9:
            chain.pay("seed", f"mule {n % 1_000}", 9 * ETHER)
    return chain


def theft(mules: int) -> MadeUp:
    """As after Bybit's: 40 wallets each split their part among a tree of mules.

    One in 20 swaps its coin for a token first. Of the last mules, one in ten cashes out.
    """
    chain, dice, loot = MadeUp("seed"), random.Random(0), 400_000 * ETHER
    chain.pay("victim", "seed", loot)
    holders = [(f"mule {n}", loot // 40, ETH) for n in range(40)]
    for holder in holders:
        chain.pay("seed", *holder)
    for who, amount, asset in holders:  # which grows meanwhile
        if not asset and dice.random() < 0.05:
            chain.swap(who, amount, ETH, amount := amount * ETHER_USD * DOLLAR // ETHER, USDT)
            asset = USDT
        parts = min(dice.randint(2, 6), mules - len(holders))
        for _ in range(parts):
            holders.append((f"mule {len(holders)}", amount // parts, asset))
            chain.pay(who, *holders[-1])
        if not parts and dice.random() < 0.1:
            chain.cash_out(who, amount, asset)
    return chain


Shape = Callable[[int], MadeUp]


def label_services(url: str, folder) -> None:
    for kind, owner in SERVICES.items():
        (path := folder / f"{kind}.csv").write_text(
            f"address,name\n{to_hex(address(kind))},{owner}\n"
        )
        scamgraph(url, "labels", "import", path, "--source=made-up-" + kind, f"--category={kind}")


def store_whole(url: str, chain: MadeUp) -> None:
    """As after a backfill."""
    store, last = Store(url), chain.block
    store.claim_chain(1, "the benchmark")
    with store.transaction() as db:
        target = f"COPY transfers ({COLUMNS}, fingerprint, origin) FROM STDIN BINARY"
        with driver(db).cursor().copy(target) as copy:
            copy.set_types([*COPY_TYPES, "bytea", "text"])
            for number, row in enumerate(chain):
                copy.write_row((*astuple(row), number.to_bytes(16), "made up"))
        driver(db).execute(
            """INSERT INTO coverage SELECT '', kind, 'made up', %s, '{}', '', now()
               FROM unnest(%s) AS kind""",
            [f"{{[0,{last}]}}", list(map(int, Kind))],
        )
    store.close()
    store_prices(url, chain)
    query(url, "ANALYZE")


def store_prices(url: str, chain: MadeUp) -> None:
    with psycopg.connect(url) as db:
        for asset, usd in PRICES.items():
            db.execute(
                """INSERT INTO prices SELECT %s, day, %s, now() FROM generate_series(
                       to_timestamp(%s)::date - 1, to_timestamp(%s)::date + 1, '1 day') AS day""",
                [asset, usd, chain[0].timestamp, chain[-1].timestamp],
            )
