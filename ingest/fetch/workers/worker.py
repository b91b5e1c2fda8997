"""A worker: the fetcher of a single process, taking its orders from the queue."""

import asyncio
import logging
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import msgspec
import procrastinate

from ingest.errors import QuotaSpentError, ScamgraphError, StoreError
from ingest.fetch.fetcher import Fetcher, open_fetcher
from ingest.fetch.workers.messages import SIGNATURES, WorkerReply, encode
from ingest.fetch.workers.queue import (
    DEAD_AFTER_SECONDS,
    HEARTBEAT_SECONDS,
    READS_PER_JOB,
    TASK,
    open_queue,
)
from ingest.http.limits import CallBudget
from ingest.providers.config import ProviderConfig
from ingest.store.coverage import Tip
from ingest.store.database import Store

log = logging.getLogger(__name__)

_OUTAGE_PAUSE_SECONDS = 60
_FEWEST_JOBS_AT_ONCE = 4
_job_budget: ContextVar[CallBudget] = ContextVar("job_budget")


class _ChargedToTheJob(CallBudget):
    """The fetcher outlives its jobs, but each call is paid for by the job that made it."""

    def spend(self, calls: int) -> None:
        _job_budget.get(CallBudget()).spend(calls)


async def work(store: Store, config: ProviderConfig) -> None:
    """Runs until cancelled. While its providers are spent or down, it leaves jobs to the others."""
    is_first = True
    while True:
        async with open_fetcher(store, config, _ChargedToTheJob(shared=True)) as fetcher:
            try:
                await fetcher.pin(None)  # a wrong key or URL shows now, not in someone's crawl
            except ScamgraphError as error:
                if is_first and not isinstance(error, QuotaSpentError):
                    raise
            else:
                log.info("Taking jobs, for %s.", ", ".join(p.name for p in fetcher.providers))
                async with open_queue(store) as queue:
                    await _Shift(queue, fetcher).run()
            is_first = False
            pause = min(_pause(provider.endpoint.down) for provider in fetcher.providers)
            log.warning("%s Pausing for %d s.", fetcher.halted or "The providers fail.", pause)
        await asyncio.sleep(pause)


def _pause(reason: Exception | None) -> float:
    if isinstance(reason, QuotaSpentError):
        return max((reason.resets_at - datetime.now(UTC)).total_seconds(), 0) + 1
    return _OUTAGE_PAUSE_SECONDS


class _Shift:
    """Takes jobs until the fetcher halts."""

    def __init__(self, queue: procrastinate.App, fetcher: Fetcher) -> None:
        self._queue, self._fetcher = queue, fetcher
        self._tip: Tip | None = None
        self._new_tip = asyncio.Lock()
        self._halted = asyncio.Event()
        queue.task(name=TASK, retry=True)(self._job)

    async def run(self) -> None:
        taking = asyncio.create_task(
            self._queue.run_worker_async(
                concurrency=max(self._fetcher.capacity // READS_PER_JOB, _FEWEST_JOBS_AT_ONCE),
                delete_jobs="always",
                install_signal_handlers=False,
                fetch_job_polling_interval=1,
                shutdown_graceful_timeout=1,
                update_heartbeat_interval=HEARTBEAT_SECONDS,
                stalled_worker_timeout=6 * DEAD_AFTER_SECONDS,
            )
        )
        taking.add_done_callback(lambda _: self._halted.set())
        try:
            await self._halted.wait()
        finally:
            taking.cancel()
            with suppress(asyncio.CancelledError):
                await taking
        if not self._fetcher.halted:
            raise StoreError("The worker lost its connection to the job queue.")

    async def _job(self, ticket: str, method: str, batch: str, max_calls: int | None) -> None:
        _job_budget.set(budget := CallBudget(max_calls))
        calls = msgspec.json.decode(batch, type=list[SIGNATURES[method][0]])  # type: ignore[misc]
        results = await asyncio.gather(
            *(self._call(method, arguments) for arguments in calls), return_exceptions=True
        )
        outcome = WorkerReply([], budget.spent, halted=self._fetcher.halted)
        if failure := next((r for r in results if isinstance(r, BaseException)), None):
            if not isinstance(failure, ScamgraphError):
                log.error("A job failed: %r", failure)
            outcome.error = (type(failure).__name__, str(failure))
        else:
            outcome.results = [msgspec.Raw(encode(result)) for result in results]
        await self._queue.connector.execute_query_async(
            "INSERT INTO outcomes VALUES (%(ticket)s, %(outcome)s) ON CONFLICT DO NOTHING",
            ticket=ticket,
            outcome=encode(outcome),
        )
        if outcome.halted:
            self._halted.set()

    async def _call(self, method: str, arguments: tuple[Any, ...]) -> object:
        if method in ("read", "scan", "examine", "check_stake"):
            await self._catch_up_with(arguments[-1])
        if method == "scan":
            arguments += (lambda blocks: None,)
        return await getattr(self._fetcher, method)(*arguments)

    async def _catch_up_with(self, tip: Tip) -> None:
        """Asking for a run's end block makes the providers forget what they saw under another."""
        async with self._new_tip:
            if tip != self._tip:
                await self._fetcher.pin(tip)
                self._tip = tip
