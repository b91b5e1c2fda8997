import json
from contextlib import contextmanager

import pytest

from scamgraph import InputError
from scamgraph.demo.server import RawReply, serve
from tests.support.world import pay

ETHER = 10**18
SECRET = "hook-0123456789abcdef"
NAME = "<!channel> @everyone [win] <b>"
THEFT = [pay(1, "victim", "seed", 500 * ETHER), pay(2, "seed", "mule", 400 * ETHER)]


class Hook:
    def __init__(self):
        self.is_dead, self.redirects, self.posts = False, False, []

    def answer(self, post):
        if self.is_dead:
            return RawReply(500, [])
        if "body" not in post:  # the login page
            return {}
        if self.redirects:
            return RawReply(302, [], {"location": "/login"})
        self.posts.append(json.loads(post["body"]))
        return {}

    @property
    def lines(self):
        return [line for post in self.posts for line in post["message"].splitlines()]


@contextmanager
def webhook(scheme="json"):
    hook = Hook()
    with serve(hook.answer) as url:
        hook.url = url.replace("http", scheme).replace("api", SECRET)
        yield hook


def cash_out(world, *ethers):
    world.label("exchange", acorn=NAME)
    world.sql(
        "INSERT INTO prices SELECT '', day, 2000, now() "
        "FROM generate_series(date '2022-12-01', '2024-01-01', '1 day') AS day"
    )
    world.set_chain(THEFT)
    world.crawl()
    paid = [pay(1_500, "mule", "acorn", int(ether * ETHER)) for ether in ethers]
    world.set_chain([*THEFT, *paid], head=2_000)


def test_only_sums_that_are_large_enough_are_sent_and_only_once(world):
    cash_out(world, 5, 0.25)
    with webhook() as hook:
        workspace = world.workspace(alert=hook.url, alert_min_usd=1_000)
        assert len(workspace.refresh(mark_told=False).events) == 2
        assert workspace.refresh().ok
    (line,) = hook.lines
    assert "$10,000" in line and NAME in line
    assert SECRET not in repr(workspace.settings) + str(world.sql("TABLE events"))


def test_a_dead_webhook_gets_one_line_and_the_alert_comes_with_the_next_run(world):
    cash_out(world, 5)
    with webhook() as sound, webhook() as dead:
        dead.is_dead, urls = True, f"{sound.url} {dead.url}"
        failed = world.run("refresh", SCAMGRAPH_ALERT=urls)
        assert failed.returncode == 3 and "New money" in failed.stdout
        _whom_it_asks, line = failed.stderr.splitlines()
        assert line.startswith("Cannot send 1 event to alert URL 2 (JSON).")
        assert SECRET not in line + str(world.sql("TABLE runs"))
        dead.is_dead = False
        assert world.workspace(alert=urls).refresh().ok
    assert len(sound.lines) == 1 and dead.lines == sound.lines


def test_a_redirect_to_a_login_page_is_no_delivery(world):
    cash_out(world, 5)
    with webhook() as hook:
        hook.redirects, workspace = True, world.workspace(alert=hook.url)
        assert workspace.refresh().alert_problems
        hook.redirects = False
        assert workspace.refresh().ok
    assert len(hook.lines) == 1


@pytest.mark.parametrize("by_hand", ["no URL", "no URL, before cron's first run", "another URL"])
def test_a_refresh_by_hand_takes_no_alert_from_cron(world, by_hand):
    with webhook() as hook, webhook() as other:
        cron = world.workspace(alert=hook.url)
        if "before" not in by_hand:
            cron.refresh()
        cash_out(world, 5)
        assert world.workspace(alert=other.url if "another" in by_hand else None).refresh().events
        assert (cron.refresh().ok, cron.refresh().ok) == (True, True)
    assert len(hook.lines) == 1


def test_a_new_destination_is_not_sent_the_distant_past(world):
    cash_out(world, 5)
    world.workspace().refresh()
    world.sql("UPDATE events SET found_at = now() - interval '8 days'")
    with webhook() as hook:
        assert world.workspace(alert=hook.url).refresh().ok
    assert hook.lines == []


def test_a_chat_gets_no_markup_and_no_event_is_cut_off(world):
    cash_out(world, *[1] * 40)
    with webhook("mmost") as chat:
        assert world.workspace(alert=chat.url).refresh().ok
    text = "\n".join(post["text"] for post in chat.posts)
    assert len(chat.posts) > 1 and text.count("everyone") == 40
    assert not set(text) & set("<>@[]")


def test_a_wrong_url_is_refused_before_any_call_and_not_repeated(world):
    with pytest.raises(InputError, match="Alert URL 1") as refused:
        world.workspace(alert=f"nonsense://127.0.0.1/{SECRET}").refresh()
    assert SECRET not in str(refused.value) and world.queries == []
