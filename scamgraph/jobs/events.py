"""Lists events, and puts each in a sentence."""

from datetime import UTC, date, datetime, time, timedelta

from graphgen.rules.options import parse_moment
from graphgen.store.events import Event, list_events
from graphgen.store.graphs import require_graph
from ingest.errors import InputError
from ingest.store.database import Store
from ingest.text import clean_text
from scamgraph.words import amount, count, dollars, parse_age

Since = str | date | timedelta


def read_events(store: Store, graph: str | None, since: Since | None) -> list[Event]:
    moment = None if since is None else _moment(since)
    with store.transaction(snapshot=True) as db:
        name = None if graph is None else require_graph(db, graph).spec.name
        return list_events(db, name, moment)


def describe_event(event: Event) -> str:
    """One line of plain text."""
    traced = f"{amount(event.traced or '0')} {event.symbol} traced ({dollars(event.usd)})"
    when = f" on {event.time:%Y-%m-%d %H:%M} UTC" if event.time else ""
    money = f"{traced}{when}, in {event.tx_hash}"
    stop = f"{event.owner or 'a stop'} ({event.stop} {event.address})"
    transfers = count(event.transfers or 0, "transfer")
    sentences = {
        "cash_out": f"New money reached {stop}: {money}",
        "seed_moved": f"The seed {event.source} paid {event.address}: {money}",
        "held_moved": f"Money held at {event.source} moved to {event.address}: {money}",
        "seed_added": f"{event.address} is a new seed.",
        "seed_dropped": f"{event.address} is no longer a seed. {event.reason or ''}",
        "cash_out_taken_back": f"Taken back, a cash-out to {stop}: {money}. {event.reason}",
        "edges_taken_back": f"Taken back, {transfers}. {event.reason}",
    }
    where = f"On {event.chain}: " if event.chain else ""
    return clean_text(where + sentences[event.kind], 1_000)


def _moment(since: Since) -> datetime:
    try:
        if isinstance(since, date):
            return parse_moment(since.isoformat(), time())
        try:
            age = since if isinstance(since, timedelta) else parse_age(since.strip())
        except InputError:
            return parse_moment(str(since), time())
        return datetime.now(UTC) - age
    except (ValueError, OverflowError):
        raise InputError(
            f"--since: {str(since)!r} is no clear date or age. Write it as 2024-03-05, or as 7d."
        ) from None
