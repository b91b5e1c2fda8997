"""The network of addresses and arrows."""

import struct

from defusedxml import ElementTree
from playwright.sync_api import expect

from tests.scamgraph.web.browsing import (
    cut_figures,
    on_every_screen,
    on_every_screen_and_page,
    opened,
    saved,
    serious_faults,
    settled,
)
from tests.scamgraph.web.cases import ETHER, crawl_star, crawl_theft, set_prices
from tests.support.world import hexed, named, pay


def card(page, name):
    return page.locator(f'.card[data-address="{hexed(name)}"]')


def shown(page, which=""):
    page.locator("#network:not(.loading) .card").first.wait_for()
    cards = page.locator(f".card{which}")
    return {named(each) for each in cards.evaluate_all("all => all.map(c => c.dataset.address)")}


def press(page, button):
    page.locator("#network").get_by_role("button", name=button).click()


def choose(page, name):
    shown(page)
    press(page, "Fit")
    card(page, name).locator(".name").click()


@on_every_screen_and_page
def test_it_is_laid_out_by_hop_and_lights_up_a_path(world, open_graph):
    page = open_graph(crawl_theft(world))
    trail = ["victim", "seed", "mule", "deposit", "hot"]
    assert shown(page) == {*trail, "holder", "fog", "swap", "cold"}  # and no dust
    left = {name: card(page, name).locator(".face").bounding_box()["x"] for name in shown(page)}
    assert sorted(trail, key=left.get) == trail
    assert left["mule"] == left["holder"] < left["fog"] == left["deposit"]
    assert not serious_faults(page) + cut_figures(page)

    choose(page, "hot")
    press(page, "Light up its path")
    expect(card(page, "fog")).to_contain_class("faint")
    assert shown(page, ":not(.faint)") == set(trail[1:])
    assert page.locator(".arrow:not(.faint)").count() == 3

    press(page, "Fit")
    sum_ = page.locator(f'.sum[data-target="{hexed("deposit")}"] text')
    expect(sum_).to_have_text("$70k")
    sum_.click()
    assert settled(page, "Flow").locator(".bare tbody tr").count() == 2
    opened(page, "shop").get_by_role("link", name="Show it in the network").click()
    expect(card(page, "shop")).to_be_in_viewport()
    assert shown(page, ":not(.faint)") == {"seed", "shop"}


@on_every_screen_and_page
def test_the_rest_is_folded_and_opens_with_the_largest_first(world, open_graph):
    page = open_graph(crawl_star(world))

    def largest(count):
        return {"seed", *(f"m{249 - n}" for n in range(count))}

    assert shown(page) == largest(4)
    card(page, "seed").get_by_text("+246").click()
    expect(page.locator(".card")).to_have_count(11)
    assert shown(page) == largest(10)
    card(page, "m249").focus()
    page.keyboard.press("Enter")
    press(page, "Hide")
    expect(card(page, "m249")).to_have_count(0)
    choose(page, "seed")
    press(page, "Open recipients (241)")
    expect(page.locator(".card")).to_have_count(16)
    page.reload()
    assert shown(page) == largest(16) - {"m249"}
    press(page, "Reset")
    expect(page.locator(".card")).to_have_count(5)
    press(page, "Undo")
    expect(page.locator(".card")).to_have_count(16)


@on_every_screen_and_page
def test_it_pans_zooms_hides_a_branch_and_is_saved(world, open_graph):
    world.label("scam", mule="<b>&Mule")
    page = open_graph(crawl_theft(world))
    shown(page)
    press(page, "Fit")
    face = card(page, "seed").locator(".face")
    before = face.bounding_box()
    press(page, "Zoom in")
    assert face.bounding_box()["width"] > 1.2 * before["width"]
    page.locator("svg.network").scroll_into_view_if_needed()
    before, frame = face.bounding_box(), page.locator("svg.network").bounding_box()
    page.mouse.move(frame["x"] + 20, frame["y"] + 40)
    page.mouse.down()
    page.mouse.move(frame["x"] + 70, frame["y"] + 40, steps=2)
    page.mouse.up()
    assert round(face.bounding_box()["x"] - before["x"]) == 50

    picture = ElementTree.parse(saved(page, "Save as SVG")).getroot()
    assert {"<b>&Mule", "Acorn 1", "$70k", "Hop 2"} <= set(picture.itertext())
    png = saved(page, "Save as PNG").read_bytes()
    assert struct.unpack(">I", png[16:20]) == (2 * int(picture.get("width")),)
    assert len(png) > 40_000  # a blank one would be smaller

    choose(page, "mule")
    press(page, "Hide")
    expect(card(page, "mule")).to_have_count(0)
    assert shown(page) == {"victim", "seed", "holder"}


@on_every_screen
def test_an_address_is_marked_from_it(world, serve, open_page):
    crawl_theft(world)
    page = open_page(serve().url)
    choose(page, "mule")
    press(page, "Mark…")
    settled(page, "Mark an address").get_by_role("combobox").select_option("stop")
    page.get_by_role("button", name="Mark it").click()
    expect(card(page, "mule")).to_contain_text("Stop (marked)")
    page.keyboard.press("Escape")
    assert "fog" not in shown(page)


def test_seeds_are_folded_too_and_a_flow_with_no_price_gives_its_amount(world, open_graph):
    seeds = [f"s{n}" for n in range(6)]
    world.set_chain([pay(1, seed, "mule", 2 * ETHER) for seed in seeds])
    page = open_graph(world.crawl(*seeds))
    assert len(shown(page)) == 5
    press(page, "More seeds (2)")
    expect(page.locator(".card")).to_have_count(7)
    assert set(page.locator(".sum text").all_text_contents()) == {"2 ETH"}


def test_a_payment_to_a_seed_counts_whole_beside_the_traced_sum_that_went_the_other_way(
    world, open_graph
):
    set_prices(world)
    world.set_chain([pay(1, "seed", "helper", ETHER), pay(2, "helper", "seed", 500 * ETHER)])
    page = open_graph(world.crawl())
    expect(page.locator(".sum.untraced text")).to_have_text(["$1M"])
    expect(page.locator(".arrow .head")).to_have_count(2)
