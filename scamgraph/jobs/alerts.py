"""Sends events to webhooks, chats and mailboxes, through Apprise."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat

from graphgen.store.alerts import (
    close_alerts,
    due_alerts,
    mark_alerted,
    note_destinations,
    queue_alerts,
)
from graphgen.store.events import Event
from ingest.errors import InputError
from ingest.store.database import Store
from scamgraph.jobs.events import describe_event
from scamgraph.settings import Settings
from scamgraph.words import count

# A chat reads these as links, mentions or emphasis, and a token's name can be anything. Their
# full-width forms look the same and mean nothing.
_MARKUP = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>@&*_~`[]|\\"}
_SHOW_TEXT_AS_IT_IS = ("JSON", "XML", "Form", "E-Mail")
_ROOM_FOR_ESCAPES = 2  # times the text


class AlertDestination:
    """Where alerts go. Messages name it by its place in the settings, as its URL is a secret."""

    def __init__(self, url: str, place: int) -> None:
        # A redirect drops the message, and the login page that it leads to answers 200.
        service = Apprise.instantiate(url, AppriseAsset(http_redirects=False))
        if not isinstance(service, NotifyBase):
            raise InputError(
                f"Alert URL {place} is not one that Apprise knows. Write a webhook as "
                "jsons://host/path, and see docs/events.md for others."
            )
        self._service = service
        self.name = f"alert URL {place} ({service.service_name})"
        self.key = sha256(url.encode()).digest()[:4]  # too short to give the URL away

    def send(self, events: Sequence[Event]) -> bool:
        body = "\n".join(map(self._line, events))
        return self.send_text(f"scamgraph: {count(len(events), 'event')}", body)

    def send_text(self, title: str, body: str) -> bool:
        return bool(Apprise(self._service).notify(body, title, body_format=NotifyFormat.TEXT))

    def messages(self, events: Sequence[Event]) -> Iterator[list[Event]]:
        """Parts the events into messages, each as long as the service allows."""
        room, batch, size = self._service.body_maxlen // _ROOM_FOR_ESCAPES, list[Event](), 0
        for event in events:
            length = len(self._line(event)) + 1
            if batch and size + length > room:
                yield batch
                batch, size = [], 0
            batch.append(event)
            size += length
        if batch:
            yield batch

    def _line(self, event: Event) -> str:
        line = f"#{event.id} {event.graph}: {describe_event(event)}"
        is_plain = str(self._service.service_name) in _SHOW_TEXT_AS_IT_IS
        return line if is_plain else line.translate(_MARKUP)


class Alerts:
    def __init__(self, store: Store, settings: Settings) -> None:
        urls = dict.fromkeys(url.get_secret_value() for url in settings.alert or ())
        self._destinations = [AlertDestination(url, place) for place, url in enumerate(urls, 1)]
        self._store, self._least = store, settings.alert_min_usd
        with store.transaction() as db:
            note_destinations(db, [destination.key for destination in self._destinations])

    def send(self) -> list[str]:
        """Sends all that is due. Gives a line for each destination that failed."""
        problems = list(filter(None, map(self._send_to, self._destinations)))
        with self._store.transaction() as db:
            close_alerts(db, [destination.key for destination in self._destinations])
        return problems

    def _send_to(self, destination: AlertDestination) -> str | None:
        with self._store.transaction() as db:
            unsent = due_alerts(db, destination.key)
            due = list(filter(self._is_wanted, unsent))
            queue_alerts(db, [event.id for event in due])
            mark_alerted(db, [e.id for e in unsent if not self._is_wanted(e)], destination.key)
        left = len(due)
        for message in destination.messages(due):
            if not destination.send(message):
                return (
                    f"Cannot send {count(left, 'event')} to {destination.name}. Check the URL "
                    "and the service, which must not redirect; the next refresh tries again."
                )
            with self._store.transaction() as db:
                mark_alerted(db, [event.id for event in message], destination.key)
            left -= len(message)
        return None

    def _is_wanted(self, event: Event) -> bool:
        """Money with no price may be any sum. An event that moves none is below every sum."""
        if event.traced is None:
            return not self._least
        return event.usd is None or event.usd >= self._least
