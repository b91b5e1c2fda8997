"""Made-up cases, and readers of a report's file."""

import json
import random
import re
from decimal import Decimal
from itertools import pairwise

from ingest.address import to_hex
from ingest.prices.stored import save_prices
from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import ETH, Kind
from scamgraph.demo.chain import GENESIS_TIME
from tests.graphgen.test_definition import SERVICES, WALLETS, random_case
from tests.support.world import hexed, pay

ETHER = 10**18
USDT = next(token.address for token in KNOWN_TOKENS.values() if token.symbol == "USDT")

# 100 ETH leave the seed: 35 reach Acorn's deposit address, 20 are mixed, 10 are swapped and reach
# Birch, 1 comes back, 33.999 rest, and 0.001 go to a bystander.
THEFT = [
    pay(1, "victim", "seed", 100 * ETHER),
    pay(2, "duster", "seed", 1_000),
    pay(10, "seed", "mule", 66 * ETHER),
    pay(11, "seed", "holder", 33_999 * ETHER // 1_000),
    pay(12, "seed", "shop", ETHER // 1_000),
    pay(20, "mule", "deposit", 30 * ETHER),
    pay(21, "deposit", "hot", 30 * ETHER),
    pay(22, "mule", "deposit", 5 * ETHER),
    pay(23, "mule", "fog", 20 * ETHER),
    pay(24, "mule", "seed", ETHER),
    pay(25, "mule", "swap", 10 * ETHER, tx=1),
    pay(25, "swap", "mule", 20_000 * 10**6, asset=USDT, tx=1),
    pay(26, "mule", "cold", 20_000 * 10**6, asset=USDT),
    pay(5, "mule", "earlier", ETHER, kind=Kind.INTERNAL),
]


def set_prices(world):
    """An ether is $2,000."""
    days = [GENESIS_TIME // 86_400 + later for later in range(6)]
    with world.workspace().store.transaction() as db:
        save_prices(db, {(a, day): usd for day in days for a, usd in ((ETH, 2_000.0), (USDT, 1.0))})


def crawl_theft(world, *, priced=True, **options):
    if priced:
        set_prices(world)
    world.label("exchange", hot="Acorn 1", cold="Birch 1")
    world.label("mixer", fog="Fog")
    world.label("dex", swap="Swift")
    world.label("scam", source="watchers", seed="The thief")
    world.set_chain(THEFT)
    return world.workspace().graph(world.crawl(graph="theft", **options).name)


def crawl_star(world):
    """The seed pays 250 addresses, and m249 most."""
    set_prices(world)
    world.set_chain([pay(1, "seed", f"m{n}", (n + 1) * ETHER) for n in range(250)])
    return world.workspace().crawl([hexed("seed")], graph="star", kinds="normal")


def random_graphs(world, cases):
    """Under all sorts of options, with cycles and same-block paths."""
    for kind in SERVICES[1:]:
        world.label(kind, **{kind: kind})
    world.label("exchange", **WALLETS)
    set_prices(world)
    workspace = world.workspace()
    for case in cases:
        chain, seeds, options = random_case(case)
        world.sql("TRUNCATE transfers, coverage")
        world.set_chain(chain, head=30_000)
        given = options.model_dump()
        if case % 2:
            rule = ("haircut", "fifo", "lifo")[case % 3]
            given |= {"strategy": "value", "expand_payers": False, "rule": rule}
            # So that the trail is long, though their sums are a few wei.
            given |= {"min_traced": 1e-15, "max_hops": 10, "hub_sends": 1_000, "min_value": "0"}
        yield workspace.crawl(map(to_hex, seeds), graph=f"g{case}", **given)


def layered_graphs(world):
    """Four hops of five addresses, each paid by two of the hop before: long paths that cross."""
    dice, rows = random.Random(0), []
    layers = [["seed"] * 2, *([f"h{hop}-{n}" for n in range(5)] for hop in range(1, 5))]
    for hop, (payers, paid) in enumerate(pairwise(layers), 1):
        for name in paid:
            for payer in dice.sample(payers, 2):
                rows.append(pay(len(rows) + 1, payer, name, dice.randint(5, 9) * ETHER // 3**hop))
    world.sql("TRUNCATE transfers, coverage")
    world.set_chain(rows, head=30_000)
    yield world.workspace().crawl([hexed("seed")], graph="layers", kinds="normal")


def page_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])


def page_totals(path):
    """The dollars of each row of the first table, and the amounts that stand beside them."""
    rows = re.findall(r'data-total="(\w+)">(.*?)</tr>', path.read_text("utf-8"), re.S)
    return {name: figures_in(row) for name, row in rows}


def figures_in(markup):
    usd = re.search(r'class="usd" value="([^"]+)"', markup)
    amounts = re.findall(r'data-asset="(\w+)"><data value="([\d.]+)"', markup)
    return usd and float(usd[1]), {asset: Decimal(exact) for asset, exact in amounts}


def page_path(data, link):
    """The hashes from a link to its seed."""
    hashes = []
    while link >= 0:
        edge, link, _ = data["links"][link]
        hashes.append(data["edges"]["tx_hash"][edge])
    return hashes
