import csv
import json
from functools import partial

import httpx
import pytest

from ingest.chains import MAINNET
from ingest.transfer import Kind
from scamgraph import InputError
from scamgraph.screening import histories
from tests.support.world import address, hexed, named, pay

ETHER = 10**18
USDT = next(token.address for token in MAINNET.main_tokens if token.symbol == "USDT")


@pytest.fixture
def chain(world):
    """Sets a made-up chain and its lists, and gives a function that screens one name."""
    world.label("scam", thief="=Thief", forger="")
    world.label("sanctioned", "treasury", outlaw="Outlaw", pool="")
    world.label("mixer", pool="Mixer")
    world.label("exchange", hot="Acorn 1")
    world.label("dex", dex="Swapper")
    workspace = world.priced()

    def set_up(*rows):
        world.set_chain(rows)
        return lambda name="user", **options: workspace.screen(hexed(name), **options)[0]

    return set_up


def shares(answer):
    return {named(s.address): pytest.approx(s.share) for s in answer.exposure.sources}


def test_each_kind_of_source_has_its_share_and_its_way(chain):
    screen = chain(
        first := pay(1, "thief", "far", 10 * ETHER),
        second := pay(2, "far", "near", 10 * ETHER),
        pay(3, "hot", "near", 30 * ETHER),
        third := pay(4, "near", "user", 20 * ETHER),
        pay(5, "outlaw", "near", 500 * ETHER),  # too late to have paid for that
        pay(6, "pool", "user", 10 * ETHER, kind=Kind.INTERNAL),
        pay(7, "outlaw", "user", 20 * ETHER),
    )
    answer = screen()
    assert (answer.finding, answer.complete) == ("exposed", True)
    assert answer.exposure.by_kind == {"sanctioned": 0.4, "scam": 0.1, "mixer": 0.2}
    assert answer.exposure.rest["services"] == 0.3
    thief = answer.exposure.sources[-1]
    assert [*map(named, thief.via)] == ["far", "near"]
    assert thief.tx_hashes == ["0x" + row.tx_hash.hex() for row in (first, second, third)]
    assert thief.usd == pytest.approx(answer.exposure.received_usd / 10, abs=0.01)
    assert screen(hops=2).exposure.rest["too_far"] == 0.1
    assert [screen(name).finding for name in ("outlaw", "thief", "hot")] == [
        "sanctioned",
        "listed",
        "service",
    ]


def test_a_swap_keeps_the_origin_and_counts_once(chain):
    screen = chain(
        pay(1, "thief", "mule", 10 * ETHER),
        pay(2, "mule", "dex", 10 * ETHER, tx=1),
        pay(2, "dex", "mule", 2_000 * 10**6, asset=USDT, tx=1),
        pay(3, "mule", "user", 2_000 * 10**6, asset=USDT),
    )
    assert shares(screen()) == shares(screen("mule")) == {"thief": 1}


def test_what_a_stranger_can_send_exposes_nobody(chain):
    screen = chain(
        pay(1, "hot", "user", 100 * ETHER),
        pay(2, "outlaw", "user", ETHER // 10),
        pay(3, "thief", "user", 10**30, asset=address("fake")),
        pay(4, "thief", "user", 50 * ETHER, failed=True),
        pay(5, "hot", "clean", ETHER),
    )
    answer = screen()
    assert (answer.finding, [*shares(answer)]) == ("slight", ["outlaw"])
    clean = screen("clean")
    assert clean.finding == "nothing found"
    assert clean.looked_at[1:] == [
        "0 stored graphs",
        "its 1 transfer, up to block 1,000",
        "3 hops back, through 0 payers",
    ]


def test_the_calls_go_to_the_largest_sums_and_the_rest_is_told(world, chain):
    plain = partial(pay, gas_used=21_000, gas_price=0, has_calldata=False)
    rows = [plain(1, "thief", f"p{n}", n * ETHER) for n in range(1, 5)]
    screen = chain(*rows, *(plain(2, f"p{n}", "user", n * ETHER) for n in range(1, 5)))
    answer = screen(calls_each=4)
    payers = [name for name in world.asked_about() if name != "user"]
    assert payers == ["p4", "p4", "p3", "p3"]  # and not for their tokens
    assert (answer.exposure.share, answer.exposure.rest["unread"]) == (0.7, 0.3)
    assert answer.complete
    assert screen().exposure.share == 1
    assert world.asked_about().count("p4") == 2


def test_a_busy_payer_passes_no_blame_on(chain, monkeypatch):
    monkeypatch.setattr(histories, "BUSY_ROWS", 10)
    clients = [pay(2, f"c{n}", "desk", 1) for n in range(10)]
    answer = chain(pay(1, "thief", "desk", ETHER), *clients, pay(3, "desk", "user", ETHER))()
    assert (answer.finding, answer.exposure.rest["busy"]) == ("nothing found", 1)


def test_traced_money_comes_with_its_path_and_a_mark_clears_it(world, chain):
    screen = chain(pay(1, "seed", "mule", 9 * ETHER), pay(2, "mule", "user", 8 * ETHER))
    graph = world.priced().crawl(hexed("seed"), graph="case")
    answer = screen()
    (stake,) = answer.traced
    assert (answer.finding, stake.graph) == ("traced", "case")
    assert stake.held_usd == stake.received_usd == graph.summary.held[0].usd
    assert [named(leg.source) for leg in stake.path] == ["seed", "mule"]
    assert screen("seed").finding == "traced"
    graph.mark(hexed("user"), "innocent")
    assert screen().finding == "slight"


@pytest.mark.parametrize("dead", ["user", "payer"])
def test_what_cannot_be_read_is_never_nothing_found(world, chain, dead):
    screen = chain(pay(1, "thief", "payer", ETHER), pay(2, "payer", "user", ETHER))
    refusal = {"status": "0", "message": "NOTOK", "result": "Error! Something went wrong"}
    world.meddle = lambda query: query.get("address") == hexed(dead) and refusal
    answer = screen()
    assert (answer.finding, answer.complete) == ("unknown", False)


def test_without_prices_there_are_shares_and_no_dollars(world, chain):
    chain(pay(1, "thief", "user", ETHER), pay(2, "hot", "user", 3 * ETHER))
    done = world.run("screen", hexed("user"))
    assert "25.0% from scam" in done.stdout
    assert "Prices are missing for 2 receipts" in done.stdout
    assert "$" not in done.stdout


def test_files_json_csv_and_the_server_agree(world, chain, tmp_path):
    chain(pay(1, "thief", "user", ETHER))()
    wanted = [hexed("user"), hexed("thief")]
    (tmp_path / "in.txt").write_text("\n".join(wanted))
    done = world.run("screen", tmp_path / "in.txt", "--json", "--out", tmp_path / "out.csv")
    answers = json.loads(done.stdout)
    assert (done.returncode, [each["finding"] for each in answers]) == (0, ["exposed", "listed"])
    user, thief = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (float(user["scam_share"]), thief["name"]) == (1, "'=Thief")

    with world.workspace().serve() as server, httpx.Client(trust_env=False, timeout=60) as client:
        url = server.url.replace("/?", "/api/screen?")
        served = client.post(url, json={"addresses": wanted}).json()
        assert client.post(url, json={"addresses": [str(tmp_path / "in.txt")]}).status_code == 400
    assert [each["exposure"] for each in served] == [each["exposure"] for each in answers]

    calls = len(world.queries)
    unread = world.run("screen", hexed("stranger"), "--offline", "--csv")
    assert (unread.returncode, len(world.queries)) == (3, calls)
    assert ",unknown,false," in unread.stdout


def test_bad_input_costs_no_call(world, tmp_path):
    workspace = world.workspace()
    (tmp_path / "mine.csv").write_text("my notes")
    for options, said in (
        ({"hops": 0}, "hops"),
        ({"calls_each": -1}, "calls"),
        ({"model": "none.model"}, "no model file"),
        ({"out": tmp_path / "mine.csv"}, "not an earlier result"),
    ):
        with pytest.raises(InputError, match=said):
            workspace.screen(hexed("user"), **options)
    assert not world.queries
    assert "No list of scams" in workspace.screen(hexed("user"))[0].problems[0]


def test_a_verdict_stands_beside_the_lists_and_the_traced_money(world, chain, pytestconfig):
    model = pytestconfig.rootpath / "tests/scamgraph/detect/format-2.model"
    screen = chain(pay(1, "seed", "outlaw", 9 * ETHER), pay(2, "outlaw", "hot", 9 * ETHER))
    world.priced().crawl(hexed("seed"), graph="case")
    answer = screen("outlaw", model=model)
    (score,) = world.workspace().detection.score(model, hexed("outlaw")).scores
    assert (answer.model.score, answer.model.verdict) == (score.score, score.verdict)
    assert (score.listings, score.traced_usd) == (answer.listings, answer.traced[0].received_usd)
    printed = world.run("score", model, hexed("outlaw")).stdout
    assert "Lists: treasury (sanctioned)" in printed
    assert "of traced value in the graph case" in printed
