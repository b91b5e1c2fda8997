"""Made-up chains with prices and services, on which a case can be worked."""

from ingest.prices.stored import save_prices
from ingest.transfer import ETH
from tests.graphgen.value_rules import ETHER_USD, USDT


def stage(world, chain, *, priced=True):
    world.set_chain(chain, head=chain.block + 200)
    world.label("exchange", hot="Acorn", birch="Birch")
    world.label("mixer", mixer="Fog")
    world.label("dex", dex="Swift", settlement="Batch")
    days = {row.timestamp // 86_400 for row in chain} if priced else ()
    prices = {(a, day): usd for a, usd in ((ETH, ETHER_USD), (USDT, 1)) for day in days}
    with world.workspace() as workspace, workspace.store.transaction() as db:
        save_prices(db, prices)


def crawl(world, *seeds, **options):
    """Gives a graph whose workspace stays open."""
    return world.workspace().graph(world.crawl(*seeds, **options).name)


def exported(graph, folder, **options):
    return {file.name: file.read_bytes() for file in graph.export(folder, **options)}
