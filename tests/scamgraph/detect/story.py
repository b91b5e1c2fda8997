"""A made-up chain on which controls can be drawn."""

import random

from msgspec.structs import replace

from tests.support.world import named, pay

SCAMS, HEAD = 12, 9_000_000
CENT = 10**16


def scam_story(name, start, payers, amounts):
    paid = [pay(start + 50 * n, f"{name} v{n}", name, next(amounts)) for n in range(payers)]
    loot = sum(transfer.value for transfer in paid)
    return [*paid, pay(start + 50 * payers, name, f"{name} mule", loot)]


def tell(world, more=(), head=HEAD):
    """Each scam shares its blocks with a peer of its age and size, a busy old account, a listed
    one and an exchange. One mule goes on to collect from victims of its own."""
    dice = random.Random(0)
    amounts = iter(lambda: dice.randint(5, 300) * CENT, None)
    chain = [pay(10 + n, "old", "shop", CENT) for n in range(200)]
    for n in range(SCAMS):
        start, payers = 600_000 * (n + 1), 5 + n % 4
        chain += scam_story(f"scam{n}", start, payers, amounts)
        for block in range(start, start + 50 * payers, 50):
            chain += [pay(block, "hot", f"peer{n}", next(amounts)), pay(block, "old", "shop", CENT)]
            chain += [pay(block, "hot", f"listed{n}", CENT)]
    *takings, sweep = scam_story("scam3 mule", 2_400_420, 5, amounts)
    (loot,) = [each.value for each in chain if each.receiver == sweep.sender]
    chain += [*takings, replace(sweep, value=sweep.value + loot)]
    world.set_chain([*chain, *more], head=head)
    world.label("exchange", hot="Acorn")
    world.label("scam", "one", **{f"scam{n}": "" for n in range(SCAMS)})
    world.label("scam", "two", **{f"{x}{n}": "" for n in range(SCAMS) for x in ("scam", "listed")})


def controls_of(workspace):
    nodes = workspace.graph().nodes().filter(role="control")
    assert (nodes["label"] == 0).all()
    return {named(each) for each in nodes["address"]}
