"""Aparecium's walk settings in a model, and its daily curves."""

from datetime import timedelta

import pytest

from scamgraph import InputError
from scamgraph.demo.chain import BLOCK_SECONDS, make_chain
from scamgraph.detect.modelfile import load_model
from tests.scamgraph.classify.gangs import ETHER
from tests.support.world import hexed, pay


def test_a_model_keeps_the_settings_of_its_walks(world, tmp_path):
    chain = make_chain()
    world.explorer.load(chain)
    labels = {f"0x{a.hex()}": 1 for a in chain.listed_scams}
    labels |= {f"0x{a.hex()}": 0 for a in chain.users[:20]}
    detection, path = world.workspace().detection, tmp_path / "walks.model"
    usual = detection.train(labels, model="aparecium", fetch=True, force=True)
    walk = {"method": "DeepWalk", "dimensions": 8}
    detection.train(labels, model="aparecium", force=True, out=path, walk=walk)
    kept = load_model(path).model.walk
    assert (kept.method, kept.dimensions) == ("deepwalk", 8)
    asked = f"0x{chain.users[30].hex()}"
    loaded = load_model(path).model
    assert (loaded.predict(loaded.known) != usual.model.predict(loaded.known)).any()
    assert detection.score(path, asked).scores[0].score is not None

    with pytest.raises(InputError, match="Only the aparecium model"):
        detection.evaluate(labels, walk=walk)
    done = world.run("train", "--model", "aparecium", "--out", path, "--dimensions", 1)
    assert (done.returncode, "dimensions" in done.stderr) == (2, True)


def test_show_gives_the_daily_curves(world):
    day = 86_400 // BLOCK_SECONDS
    rows = [pay(1, "a", "seed", 8 * ETHER), pay(2, "b", "seed", 2 * ETHER)]
    rows.append(pay(1 + 3 * day, "seed", "c", 6 * ETHER))
    world.set_chain(rows, head=4 * day)
    world.crawl()
    first, last = world.workspace().show(hexed("seed")).risk.daily
    assert last.day - first.day == timedelta(3)
    assert (first.payments, first.peak_balance, first.balance_swing) == (2, 10, 5)
    assert (last.peak_balance, last.final_balance, last.balance_swing) == (10, 4, 6)
    assert "  peak balance ████\n  payments     █  ▄\n" in world.run("show", hexed("seed")).stdout
