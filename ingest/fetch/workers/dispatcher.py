"""Turns calls into jobs, and the workers' outcomes back into results."""

import asyncio
import logging
import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import procrastinate
from procrastinate.exceptions import ConnectorException
from procrastinate.types import JSONDict

from ingest import errors
from ingest.fetch.workers.messages import SIGNATURES, WorkerReply, encode
from ingest.fetch.workers.queue import DEAD_AFTER_SECONDS, READS_PER_JOB, TASK
from ingest.http.limits import CallBudget

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 30  # for a first worker, or for another after the last has gone
_POLL_SECONDS, _WORKER_CHECK_SECONDS = 0.03, 1

_COLLECT = "DELETE FROM outcomes WHERE ticket = ANY(%(tickets)s) RETURNING ticket, outcome"
_ALIVE = f"""
SELECT count(*) AS workers FROM procrastinate_workers
WHERE last_heartbeat > now() - interval '{DEAD_AFTER_SECONDS} seconds'
"""
_WITHDRAW = """
DELETE FROM procrastinate_jobs WHERE status = 'todo' AND args ->> 'ticket' = ANY(%(tickets)s)
"""


@dataclass
class _Call:
    method: str
    arguments: tuple[object, ...]
    result: asyncio.Future[Any]


@dataclass
class _Job:
    calls: list[_Call]
    max_calls: int | None


class Dispatcher:
    def __init__(self, queue: procrastinate.App, budget: CallBudget) -> None:
        self.budget, self.workers = budget, 0
        self._queue = queue
        self._unsent: list[_Call] = []
        self._sent: dict[str, _Job] = {}
        self._failure: Exception | None = None
        self._last_halt: str | None = None
        self._deserted_at: float | None = None
        self._running = asyncio.create_task(self._run())

    @property
    def halted(self) -> str | None:
        if self._failure:
            return str(self._failure)
        return self.budget.spent_message if self.budget.left <= 0 else None

    async def ask(self, method: str, arguments: tuple[object, ...]) -> Any:
        if self._failure:
            raise self._failure.with_traceback(None)
        call = _Call(method, arguments, asyncio.get_running_loop().create_future())
        self._unsent.append(call)
        return await call.result

    async def close(self) -> None:
        self._running.cancel()
        with suppress(asyncio.CancelledError):
            await self._running
        with suppress(ConnectorException):
            await self._queue.connector.execute_query_async(_WITHDRAW, tickets=list(self._sent))

    async def _run(self) -> None:
        next_check = 0.0
        try:
            while True:
                if time.monotonic() >= next_check:
                    await self._check_workers()
                    next_check = time.monotonic() + _WORKER_CHECK_SECONDS
                await self._collect()
                await self._send()
                await asyncio.sleep(_POLL_SECONDS)
        except Exception as error:
            self._failure = error
            _fail(self._unsent + [call for job in self._sent.values() for call in job.calls], error)

    async def _check_workers(self) -> None:
        """Gives a dead worker's jobs to the others, and gives up if there are no others."""
        jobs = self._queue.job_manager
        for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS):
            with suppress(ConnectorException):  # another run has done so first
                await jobs.retry_job(job)
        self.workers = (await self._queue.connector.execute_query_one_async(_ALIVE))["workers"]
        if self.workers:
            self._deserted_at = None
            return
        if self._last_halt and not self.budget.wait:
            raise errors.WorkersHaltedError(self._last_halt)
        if self._deserted_at is None:
            self._deserted_at = time.monotonic()
            log.warning("Waiting for a worker.")
        elif time.monotonic() - self._deserted_at > PATIENCE_SECONDS and not self.budget.wait:
            raise errors.ProviderDownError(
                "No worker is taking jobs. Start `scamgraph worker` on the same database."
            )

    async def _send(self) -> None:
        if self.budget.left <= 0:  # not for good: a refresh raises the limit for each graph
            _fail(self._unsent, errors.BudgetSpentError(self.budget.spent_message))
            self._unsent = []
            return
        reads = [call for call in self._unsent if call.method == "read"]
        batches = [[call] for call in self._unsent if call.method != "read"]
        batches += [reads[n : n + READS_PER_JOB] for n in range(0, len(reads), READS_PER_JOB)]
        free = self.budget.left - sum(job.max_calls or 0 for job in self._sent.values())
        if not batches or free < 1:
            return
        # Each job is given a share of the budget, so that together they cannot overspend it.
        affordable = int(min(free, len(batches)))
        batches, later = batches[:affordable], batches[affordable:]
        share = int(free) // len(batches) if math.isfinite(free) else None
        self._unsent = [call for batch in later for call in batch]
        jobs = {uuid.uuid4().hex: _Job(batch, share) for batch in batches}
        self._sent |= jobs
        orders: list[JSONDict] = [
            {
                "ticket": ticket,
                "method": job.calls[0].method,
                "batch": encode([call.arguments for call in job.calls]),
                "max_calls": share,
            }
            for ticket, job in jobs.items()
        ]
        await self._queue.configure_task(TASK).batch_defer_async(*orders)

    async def _collect(self) -> None:
        if not self._sent:
            return
        connector = self._queue.connector
        for row in await connector.execute_query_all_async(_COLLECT, tickets=list(self._sent)):
            outcome = msgspec.json.decode(row["outcome"], type=WorkerReply)
            calls = self._sent.pop(row["ticket"]).calls
            self.budget.spent += outcome.calls
            if outcome.halted:
                self._last_halt = outcome.halted
                self._unsent += calls
            elif outcome.error:
                _fail(calls, _error_named(*outcome.error))
            else:
                for call, result in zip(calls, outcome.results, strict=True):
                    if not call.result.done():
                        shape = SIGNATURES[call.method][1]
                        call.result.set_result(msgspec.json.decode(result, type=shape))


def _fail(calls: list[_Call], error: Exception) -> None:
    for call in calls:
        if not call.result.done():  # its caller may have been cancelled
            call.result.set_exception(error)


def _error_named(name: str, message: str) -> errors.ScamgraphError:
    kept = (errors.InputError, errors.StoreError, errors.BudgetSpentError)
    return next((kind for kind in kept if kind.__name__ == name), errors.ProviderError)(message)
