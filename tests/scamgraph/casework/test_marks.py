"""Marks, from the Python API and the command, against an explorer on loopback."""

import json

import pytest

from graphgen.crawl.builder import Builder
from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.seeds import crawl as crawl_spec
from ingest.errors import InputError
from scamgraph.cli.profile import print_profile
from scamgraph.demo.explorer import refusal
from tests.graphgen.value_rules import DOLLAR, ETHER, USDC, USDT
from tests.scamgraph.casework.cases import crawl, exported, stage
from tests.support.world import hexed, named, nodes_of


def through_a_hub(chain):
    for n in range(30):
        chain.pay("stranger", "account", 200 * ETHER)
        chain.pay("account", f"user{n}", ETHER)
    through_a_rich_account(chain)


def through_a_rich_account(chain):
    chain.pay("stranger", "account", 50_000 * ETHER)
    chain.pay("seed", "account", 100 * ETHER)
    chain.pay("account", "heir", 100 * ETHER, after=30)
    chain.cash_out("heir", 100 * ETHER)


def through_a_mingled_wallet(chain):
    chain.pay("stranger", "account", 9_900 * ETHER)
    chain.pay("seed", "account", 100 * ETHER)
    chain.cash_out("account", 10_000 * ETHER)


def through_a_mixer(chain):
    chain.pay("seed", "heir", ETHER // 10)
    chain.tx("seed", "mixer", 100 * ETHER)
    chain.tx("heir", "mixer", 0, ("mixer", "heir", 100 * ETHER), after=100)
    chain.cash_out("heir", 100 * ETHER + ETHER // 10)


def through_a_settlement(chain):
    chain.pay("seed", "mule", 200_000 * DOLLAR, USDT)
    orders = [("mule", "settlement", 200_000 * DOLLAR, USDT), ("settlement", "heir", 100 * ETHER)]
    orders += [("trader", "settlement", 200_000 * DOLLAR, USDC)]
    chain.tx("solver", "settlement", 0, *orders, ("settlement", "friend", 100 * ETHER))
    chain.cash_out("heir", 100 * ETHER)


def through_mules(chain):
    chain.pay("victim", "seed", 100 * ETHER)
    chain.pay("seed", "mule", 100 * ETHER)
    chain.pay("mule", "heir", 100 * ETHER)
    chain.cash_out("heir", 100 * ETHER)


def crawled_afresh(world, new_database, chain, graph, folder):
    """The same definition, marks included, crawled into an empty database."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world, "database_url", new_database())
        stage(world, chain)
        workspace = world.workspace()
    context, limits = workspace.context, CrawlLimits()
    spec = graph.stored.spec
    context.run(
        "crawl", limits, lambda source, _: crawl_spec(context.builder(source, limits), spec)
    )
    assert workspace.graph().marks() == graph.marks()
    return exported(workspace.graph(), folder, features=False)


@pytest.mark.parametrize(
    ("story", "strategy", "who", "kind", "before", "after"),
    [
        (through_a_hub, "value", "account", "follow", 0, 200_000),
        (through_a_hub, "value", "heir", "follow", 0, 200_000),
        (through_a_rich_account, "value", "heir", "follow", 0, 200_000),
        (through_a_mingled_wallet, "value", "account", "follow", 0, 200_000),
        (through_a_mixer, "value", "heir", "follow", 0, 200_200),
        (through_a_settlement, "value", "heir", "follow", 0, 200_000),
        (through_a_hub, "flow", "account", "follow", 0, 356.70),
        (through_mules, "value", "mule", "innocent", 200_000, 0),
        (through_mules, "value", "seed", "innocent", 200_000, 0),
        (through_mules, "flow", "seed", "stop", 200_000, 0),
        (through_mules, "flow", "heir", "service", 200_000, 0),
    ],
)
def test_a_marked_graph_equals_a_fresh_crawl_and_unmarking_restores_the_bytes(
    world, new_database, chain, tmp_path, story, strategy, who, kind, before, after
):
    story(chain)
    stage(world, chain)
    graph = crawl(world, strategy=strategy, hub_sends=20)
    assert graph.summary.outcomes["exchange"] == before
    former, end = exported(graph, tmp_path / "former", features=False), graph.end_block

    world.explorer.chain.head += 500
    graph.mark(hexed(who), kind, note="why")
    assert (graph.complete, graph.end_block) == (True, end)
    assert graph.summary.outcomes["exchange"] == pytest.approx(after, abs=0.5)
    marked = exported(graph, tmp_path / "marked", features=False)
    manifest = json.loads(marked.pop("manifest.json"))
    assert manifest["marks"] == [{"address": hexed(who), "kind": kind, "note": "why", "name": ""}]
    fresh = crawled_afresh(world, new_database, chain, graph, tmp_path / "fresh")
    assert json.loads(fresh.pop("manifest.json"))["summary"] == manifest["summary"]
    assert fresh == marked

    world.explorer.chain.head += 500  # the fresh crawl was given the former head
    world.queries.clear()
    assert exported(graph.unmark(hexed(who)), tmp_path / "again", features=False) == former
    assert not world.asked_about()
    assert not world.sql("SELECT id FROM events")  # what the user brought about is no news


def test_a_mark_fetches_only_what_it_newly_needs_and_survives_crawls(world, chain):
    chain.pay("seed", "mule", ETHER)
    through_a_rich_account(chain)
    stage(world, chain)
    graph = crawl(world)
    world.queries.clear()
    graph.mark(hexed("heir"), "follow")
    # One call for a list that is known shows that the explorer does not cut its pages short.
    asked = world.asked_about()
    assert (set(asked), asked.count("account")) == ({"heir", "deposit0", "account"}, 1)
    world.explorer.chain.head += 100
    (refreshed,) = world.workspace().refresh().graphs
    for again in (refreshed.graph, graph.crawl(), crawl(world, max_hops=5)):
        assert [named(mark.address) for mark in again.marks()] == ["heir"]
        assert again.summary.outcomes["exchange"] == 200_000


@pytest.mark.parametrize("how", ["killed", "refused", "out of calls"])
def test_a_mark_outlasts_a_build_that_is_cut_short(world, chain, monkeypatch, how):
    through_a_rich_account(chain)
    stage(world, chain)
    graph = crawl(world)
    end = graph.end_block
    if how == "killed":
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Builder, "build", lambda *_: 1 / 0)
            graph.mark(hexed("heir"), "follow")
    else:
        world.meddle = lambda _: refusal("Invalid API Key") if how == "refused" else None
        graph.mark(hexed("heir"), "follow", max_calls=2)
    stored = world.workspace().graph()
    assert (stored.complete, len(stored.marks())) == (False, 1)
    assert stored.summary.problems

    world.meddle = lambda _: None
    world.explorer.chain.head += 100
    resumed = stored.crawl()
    assert (resumed.complete, resumed.end_block) == (True, end)
    assert resumed.summary.outcomes["exchange"] == 200_000


def test_a_mark_that_needs_nothing_new_needs_no_provider(world, chain):
    through_mules(chain)
    stage(world, chain)
    graph = crawl(world)
    world.meddle = lambda _: refusal("Invalid API Key")
    assert graph.mark(hexed("mule"), "stop").complete
    assert graph.summary.outcomes["service"] == 200_000


def test_a_mark_goes_to_the_graph_and_not_to_its_draft(world, chain, tmp_path):
    through_mules(chain)
    stage(world, chain)
    graph = crawl(world)
    world.explorer.chain.head += 500
    world.meddle = lambda query: "startblock" in query and refusal("Error!")
    draft = graph.crawl()
    assert draft.stored.is_draft
    with pytest.raises(InputError, match="only a draft"):
        draft.save_bundle(tmp_path / "draft.bundle")
    world.meddle = lambda _: None
    assert draft.mark(hexed("mule"), "stop").name == graph.name
    assert graph.crawl().summary.outcomes["service"] == 200_000


def test_a_crawl_that_began_before_a_mark_keeps_it(world, chain):
    through_mules(chain)
    stage(world, chain)
    graph = crawl(world)
    context, limits, unmarked = world.workspace().context, CrawlLimits(), graph.stored.spec
    graph.mark(hexed("mule"), "stop")
    context.run("crawl", limits, lambda s, _: crawl_spec(context.builder(s, limits), unmarked))
    assert len(graph.marks()) == 1


@pytest.mark.parametrize("who", ["mule", "victim", "seed"])
def test_innocent_takes_away_every_accusing_word(world, chain, tmp_path, capsys, who):
    through_mules(chain)
    chain.pay("other", "seed", ETHER)
    stage(world, chain)
    for source in ("one", "two", "three"):
        world.label("scam", source, **{who: "Fake_Phishing7"})
    graph = crawl(world, "seed", "other")
    workspace = world.workspace()
    assert "Fake_Phishing7" in str(workspace.show(hexed(who)))
    graph.mark(hexed(who), "innocent", note="a florist")

    assert nodes_of(graph, "stop", "name", "label", "votes", "label_date")[who] == (
        ("innocent", None, None, 0, None)
    )
    print_profile(profile := workspace.show(hexed(who)), None)
    shown = capsys.readouterr().out
    assert "Marked innocent: a florist" in shown
    texts = [shown, str(profile).replace("'", " ")]
    for text in texts:
        assert not {"mule", "scam", "resembles", "victim"} & set(text.lower().split())
    texts += [data.decode() for data in exported(graph, tmp_path / "out").values()]
    texts += [graph.report(tmp_path / "report.html").read_text()]
    assert not any("Fake_Phishing7" in text for text in texts)


@pytest.mark.parametrize("story", [through_a_hub, through_a_mixer, through_a_settlement])
def test_no_lead_points_at_the_innocent(world, chain, story):
    story(chain)
    stage(world, chain)
    graph = crawl(world, hub_sends=20)
    assert hexed("heir") in graph.leads()["target"]
    assert hexed("heir") not in graph.mark(hexed("heir"), "innocent").leads()["target"]


def test_a_mark_on_an_exchange_wallet_keeps_its_deposit_addresses(world, chain):
    for wallet in ("hot", "unlisted"):
        chain.pay("seed", "deposit", 5 * ETHER)
        chain.pay("deposit", wallet, 5 * ETHER)
    stage(world, chain)
    graph = crawl(world).mark(hexed("unlisted"), "service", name="Acorn")
    assert nodes_of(graph, "stop")["deposit"] == "deposit"


def test_bad_marks_change_nothing(world, chain):
    through_mules(chain)
    stage(world, chain)
    graph = crawl(world)
    for words, options, message in [
        (("0x12", "stop"), {}, "is not an address"),
        ((hexed("nobody"), "stop"), {}, "is not in the graph"),
        ((hexed("mule"), "guilty"), {}, "choose from follow, stop"),
        ((hexed("mule"), "stop"), {"name": "Shop"}, "Only a service"),
        ((hexed("mule"), "stop"), {"note": "x" * 2_001}, "the most is 2,000"),
    ]:
        with pytest.raises(InputError, match=message):
            graph.mark(*words, **options)
    with pytest.raises(InputError, match="has no mark"):
        graph.unmark(hexed("mule"))
    assert (graph.marks(), graph.complete) == ([], True)


def test_the_commands(world, chain):
    through_mules(chain)
    stage(world, chain)
    name = crawl(world, graph="first").name
    crawl(world, "mule")
    words = ("mark", hexed("heir").upper(), "Service", "--name", "[b]Shop\x1b[2J", "--graph", name)
    done = world.run(*words, "--note", "By\nletter")
    assert (done.returncode, "[b]Shop [2J" in done.stdout) == (0, True)
    assert "Addresses: -2. Transfers: -2." in done.stderr
    assert "has no marks" in world.run("marks").stdout
    (mark,) = json.loads(world.run("marks", "--graph", name, "--json").stdout)
    assert (mark["kind"], mark["note"]) == ("service", "By letter")
    assert (
        json.loads(world.run("unmark", hexed("heir"), "--graph", name, "--json").stdout)["marks"]
        == []
    )
