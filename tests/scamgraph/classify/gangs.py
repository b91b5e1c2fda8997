"""A made-up theft whose seed pays two gangs of mules, a few shops, and others besides."""

import random

from tests.support.world import hexed, pay

ETHER = 10**18
GANG = 24


def members(gang):
    return [hexed(f"{gang}{n}") for n in range(GANG)]


def theft(*, alike=False):
    """The reds pass money on at once, and the blues much later, unless the two are `alike`.

    The blues get more, so that traced dollars alone put the reds last.
    """
    draw = random.Random(0)
    rows = [pay(1, "victim", "seed", 9_000 * ETHER), pay(3, "seed", "victim", ETHER)]
    for gang, size, wait in (("red", 10, 1), ("blue", 10, 1) if alike else ("blue", 30, 400)):
        rows.append(pay(10, "seed", gang, 40 * size * ETHER))
        for n in range(GANG):
            block, value = draw.randrange(20, 60), int(size * draw.uniform(1, 1.5) * ETHER)
            rows.append(pay(block, gang, f"{gang}{n}", value))
            rows.append(pay(block + wait, f"{gang}{n}", f"{gang}-pot", value))
        rows.append(pay(900, f"{gang}-pot", "exchange", 100 * ETHER))
    return [*rows, pay(950, "seed", "whale", 3_000 * ETHER), pay(950, "seed", "dusted", 10**12)]


def crawl_theft(world, *, priced=True, **how):
    world.set_chain(theft(**how))
    world.label("exchange", exchange="Binance 1")
    workspace = world.priced() if priced else world.workspace()
    return workspace.crawl(hexed("seed"), graph="theft")
