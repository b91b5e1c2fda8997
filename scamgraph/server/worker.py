"""Runs the page's long jobs in the background, one at a time, since they share a quota."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from threading import Event, Lock, Thread

from msgspec import Struct

from graphgen.crawl.progress import Progress
from graphgen.store.records import StoredGraph
from ingest.chains import Chain
from ingest.errors import InputError, ScamgraphError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.running import StoppedError
from scamgraph.server.wording import for_the_page
from scamgraph.words import count

log = logging.getLogger(__name__)

# Gives the graph each time that it is saved, with the number of calls so far.
Work = Callable[[JobContext], Iterable[tuple[StoredGraph, int]]]


class Job(Struct):
    id: int
    title: str
    progress: Progress
    graph: str | None = None  # once it has been saved
    is_running: bool = True
    result: str | None = None  # in words, once it has ended


class BusyError(InputError):
    """Another job is running."""


@dataclass
class _Slot:
    """Holds the one job of all chains."""

    lock: Lock = field(default_factory=Lock)
    stopping: Event = field(default_factory=Event)
    thread: Thread | None = None
    job: Job | None = None


class Worker:
    def __init__(self, context: JobContext, slot: _Slot | None = None) -> None:
        self._context, self._slot = context, slot or _Slot()

    def on(self, chain: Chain) -> "Worker":
        """One whose jobs work in that chain's database, and take turns with these."""
        return Worker(self._context.on(chain), self._slot)

    @property
    def job(self) -> Job | None:
        """The latest."""
        return self._slot.job

    def start(self, title: str, work: Work) -> Job:
        slot = self._slot
        with slot.lock:
            if slot.job and slot.job.is_running:
                raise BusyError(f"Wait for the job that is running, or stop it: {slot.job.title}.")
            slot.job = job = Job(slot.job.id + 1 if slot.job else 1, title, Progress("Starting"))
            slot.stopping.clear()
            slot.thread = Thread(target=self._run, args=(job, work), daemon=True)
            slot.thread.start()
        return job

    def stop(self) -> None:
        self._slot.stopping.set()

    def close(self) -> None:
        self.stop()
        if self._slot.thread:
            self._slot.thread.join()

    def _run(self, job: Job, work: Work) -> None:
        calls, stopping = 0, self._slot.stopping

        def watch(progress: Progress) -> None:
            if stopping.is_set():
                raise StoppedError
            # A stage that fetches no transfers reports no calls.
            job.progress = replace(progress, calls=max(calls, progress.calls))

        try:
            for graph, so_far in work(replace(self._context, progress=watch, stopping=stopping)):
                job.graph, calls = graph.spec.name, so_far
            job.result = f"Done, in {count(calls, 'call')}."
            if not graph.is_whole:
                job.result += " The graph is incomplete."
        except ScamgraphError as error:
            job.result = for_the_page(error)
        except Exception:
            log.exception("The job failed: %s.", job.title)
            job.result = "It failed unexpectedly. What was fetched is stored."
        finally:
            job.is_running = False
