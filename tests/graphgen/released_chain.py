"""The made-up chains from which earlier releases wrote the files `released-*`."""

from ingest.address import to_hex
from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import Kind
from tests.ingest.bridges.logs import across, fill
from tests.support.chains import ARBITRUM, MAINNET, contract
from tests.support.world import address

ETHER, USDT = 10**18, list(KNOWN_TOKENS)[1]


def released_chain(pay):
    rows = [
        (1, "victim", "seed", 9 * ETHER, {}),
        (2, "seed", "mule", 8 * ETHER, {}),
        (3, "seed", "bystander", 1, {}),
        (4, "bystander", "shop", ETHER, {}),
        (5, "mule", "deposit", 5 * ETHER, {}),
        (6, "deposit", "hot", 5 * ETHER, {}),
        (7, "seed", "mule", 500 * 10**6, {"asset": USDT}),
        (8, "mule", "heir", ETHER, {"kind": Kind.INTERNAL}),
    ]
    return [pay(*row, tx=row[0], **more) for *row, more in rows]


def misread_chain(pay):
    """Commit 768abd9 wrote `released-0009.backup` and `.bundle` from it, and accused Birch."""
    rows = [
        (1, "friend", "decoy", ETHER // 1_000),
        (2, "decoy", "birch", ETHER // 1_000),
        (3, "victim", "seed", 100 * ETHER),
        (4, "seed", "decoy", 60 * ETHER),
        (5, "seed", "mule", 40 * ETHER),
        (6, "mule", "deposit", 40 * ETHER),
        (7, "deposit", "hot", 40 * ETHER),
    ]
    return [pay(*row, tx=row[0]) for row in rows]


def bridged_chains(chains):
    """Commit 768abd9 crawled a graph named case on each chain: `released-0009-CHAIN.backup`."""
    here, there = contract(MAINNET, "Across"), contract(ARBITRUM, "Across")
    deposit = across(address("mule"), address("rich"), 50 * ETHER, ARBITRUM)
    payout = fill(to_hex(there), MAINNET, 7, address("rich"))
    chains.pay(MAINNET, 1, "victim", "seed", 60, tx=1)
    chains.pay(MAINNET, 2, "seed", "mule", 60, tx=2)
    chains.pay(MAINNET, 10, "mule", here, 50, deposit, tx=3)
    chains.pay(ARBITRUM, 2, "employer", "rich", 150, tx=4)
    chains.pay(ARBITRUM, 11, there, "rich", 50, payout, tx=5, kind=Kind.INTERNAL)
    chains.pay(ARBITRUM, 20, "rich", "birch", 200, tx=6)
