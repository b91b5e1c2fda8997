"""A hash as a seed, from the command to the stored graph."""

import json

import pytest

from graphgen.crawl.limits import CrawlLimits
from graphgen.rules.options import GraphOptions
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.files.lists.addresses import read_addresses, read_seeds
from ingest.tokens import Token
from ingest.transfer import Kind
from scamgraph.demo.chain import ETHER, USDT
from scamgraph.jobs.crawl import Request, run_crawl
from tests.support.transactions import know_by_hash
from tests.support.world import address, hexed, named, nodes_of, pay

MEME = Token(address("meme"), "MEME", "Meme", 9)
INNER = {"kind": Kind.INTERNAL, "tx": 1}
EXPLOIT = [
    pay(5, "bank", "pool", 500 * ETHER),
    pay(50, "thief", "app", 0, tx=1),
    pay(50, "vault", "app", 7 * 10**9, asset=MEME.address, tx=1),
    pay(50, "app", "pool", 7 * 10**9, asset=MEME.address, tx=1),
    pay(50, "pool", "app", 102 * ETHER, **INNER),
    pay(50, "app", "builder", 2 * ETHER, **INNER),
    pay(50, "app", "thief", 60 * ETHER, **INNER),
    pay(60, "thief", "acorn", 60 * ETHER),
    pay(61, "builder", "birch", 2 * ETHER),
]
BUNDLE = [
    pay(50, "bundler", "entry", 0, tx=1),
    pay(50, "victim", "thief", 10 * ETHER, **INNER),
    pay(50, "tenant", "landlord", 35 * ETHER, **INNER),
    pay(60, "thief", "acorn", 10 * ETHER),
    pay(61, "landlord", "birch", 35 * ETHER),
]
HASH = to_hex(BUNDLE[0].tx_hash)


def stage(world, rows, **known):
    world.set_chain(rows, tokens={MEME.address: MEME})
    world.label("exchange", acorn="Acorn", birch="Birch")
    know_by_hash(world, **known)


def seeds_of(graph):
    return {name for name, role in nodes_of(graph, "role").items() if role == "seed"}


def figures(parties):
    return [(named(p.address), p.usd, *(a.amount for a in p.amounts)) for p in parties]


def test_the_summary_and_the_report_name_thieves_and_victims_and_keep_them(world, tmp_path):
    stage(world, EXPLOIT)
    graph = world.priced().crawl(HASH)
    (theft,) = graph.summary.thefts
    assert (seeds_of(graph), theft.tx_hash, named(theft.signer)) == (
        {"thief", "app"},
        HASH,
        "thief",
    )
    assert figures(theft.thieves) == [("thief", 120_000, "60"), ("app", 80_000, "40")]
    assert figures(theft.victims) == [("vault", None, "7")]
    assert graph.summary.left_usd == 200_000  # what one thief paid the other counts once
    page = graph.report(tmp_path / "report.html").read_text().partition('id="thefts"')[2]
    assert hexed("vault") in page.partition("</section>")[0]

    world.set_chain(EXPLOIT, head=2_000)
    assert world.priced().refresh().graphs[0].graph.summary.thefts == [theft]
    assert world.workspace(offline=True).crawl(HASH).summary.thefts == [theft]
    printed = world.run("crawl", "--offline", "--graph", graph.name).stdout
    assert f"Victim lost {hexed('vault')} no price 7.00 MEME" in " ".join(printed.split())

    cleared = graph.mark(hexed("app"), "innocent")
    assert figures(cleared.summary.thefts[0].thieves) == [("thief", 120_000, "60")]
    assert cleared.unmark(hexed("app")).summary.thefts == [theft]


def test_unrelated_payments_exit_2_with_commands_that_work(world):
    stage(world, BUNDLE)
    asked = world.run("crawl", "--seeds", HASH)
    assert (asked.returncode, world.workspace().graphs()) == (2, [])
    assert f"{hexed('landlord')} gained 35.00 ETH" in asked.stderr
    command = asked.stderr.splitlines()[-1 if hexed("thief") in asked.stderr[-50:] else -3].split()
    assert command == ["scamgraph", "crawl", "--seeds", f"{HASH}:{hexed('thief')}"]
    told = json.loads(world.run(*command[1:], "--json").stdout)
    assert [one["owner"] for one in told["exits"]] == ["Acorn"]
    assert [named(one["address"]) for one in told["thefts"][0]["victims"]] == ["victim"]


@pytest.mark.parametrize("line", ["{}", "{},drained on Monday", "- {} # the thief", '["{}"]'])
def test_a_choice_is_read_from_a_file_too(tmp_path, line):
    choice = f"{HASH}:{hexed('thief')}"
    (tmp_path / "seeds").write_text(line.format(choice))
    for item in (tmp_path / "seeds", choice, f"https://etherscan.io/tx/{choice}"):
        found = read_seeds([item])
        assert (found.addresses, found.tx_hashes) == ([], [])
        assert found.chosen == [(BUNDLE[0].tx_hash, address("thief"))]
    with pytest.raises(InputError, match=f"{HASH} is a transaction"):
        read_addresses([choice])


CALL = pay(50, "thief", "app", 0, tx=1)


@pytest.mark.parametrize(
    ("rows", "seed", "reason"),
    [
        ([pay(50, "victim", "thief", ETHER, tx=1, failed=True)], HASH, "failed"),
        ([CALL], HASH, "moved nothing"),
        ([CALL, pay(50, "victim", "twin", 0, asset=USDT.address, tx=1)], HASH, "a bait"),
        (BUNDLE, f"{HASH}:{hexed('victim')}", "gained nothing.*no more of any asset"),
        (BUNDLE, f"{HASH}:{hexed('nobody')}", "gained nothing.*neither paid nor was paid"),
    ],
)
def test_a_hash_that_gives_no_seed_gets_its_true_reason(world, rows, seed, reason):
    stage(world, rows)
    with pytest.raises(InputError, match=reason):
        world.workspace().crawl(seed)


def as_released(world, *gainers):
    """All who gained were seeds, and no record of the theft was kept."""
    seeds, options = sorted(map(address, gainers)), GraphOptions(since=50, looks_back=True)
    thefts = tuple((BUNDLE[0].tx_hash, seed) for seed in seeds)
    request = Request("old", options, seeds, thefts=thefts)
    graph, _ = run_crawl(world.priced().context, request, CrawlLimits())
    assert ({one.owner for one in graph.summary.exits}, graph.complete) == (
        {"Acorn", "Birch"},
        True,
    )


def taken_back(events):
    dropped = {named(event.address) for event in events if event.kind == "seed_dropped"}
    return dropped, [(e.owner, e.reason) for e in events if e.kind == "cash_out_taken_back"]


@pytest.mark.parametrize("how", ["refresh", "crawl again", "crawl the hash"])
def test_a_released_graph_takes_back_what_came_of_its_wrong_seeds(world, how):
    stage(world, EXPLOIT)
    as_released(world, "thief", "app", "builder", "pool")
    workspace = world.priced()
    if how == "refresh":
        assert workspace.refresh().ok
    elif how == "crawl again":
        workspace.graph("old").crawl()
    else:
        workspace.crawl(HASH, graph="old")
    graph = workspace.graph("old")
    assert (seeds_of(graph), graph.complete) == ({"thief", "app"}, True)
    dropped, ((owner, reason),) = taken_back(workspace.events())
    assert (dropped, owner) == ({"builder", "pool"}, "Birch")
    assert reason.startswith(f"{hexed('builder')} was a seed only as")


def test_a_released_graph_whose_thief_cannot_be_told_fails_each_refresh_until_one_is_chosen(world):
    stage(world, BUNDLE)
    as_released(world, "thief", "landlord")
    workspace = world.priced()
    for _ in range(2):
        result = workspace.refresh()
        assert (result.ok, result.graphs[0].graph.complete) == (False, False)
        assert f"{HASH}:{hexed('thief')}" in result.graphs[0].problems[0].reason
    workspace.crawl(f"{HASH}:{hexed('thief')}", graph="old")
    result = workspace.refresh()
    assert (result.ok, taken_back(result.events)[0]) == (True, {"landlord"})
