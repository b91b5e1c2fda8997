"""JSON-RPC calls, in batches that shrink to what the node accepts."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from ingest.errors import ProviderDownError, ProviderError, TooLargeError, TransientError
from ingest.http.endpoint import Endpoint, raise_for_status
from ingest.http.transport import Reply, UnreachableError, decode_json
from ingest.providers.node.refusals import (
    BatchLimitError,
    RefusedError,
    TooSlowError,
    classify,
)
from ingest.tasks import together

MAX_BATCH = 25
_REPLY_BYTES = 8 * 2**20  # what a reply should stay under, judging by the latest results
_RANGED_METHODS = ("eth_getLogs", "trace_filter")

T = TypeVar("T")


@dataclass(eq=False)
class Call(Generic[T]):
    """`read` gets the result as `shape`. If it raises TransientError, the call is made again."""

    method: str
    params: Sequence[object]
    shape: Any
    read: Callable[[Any], T]


class _Refusal(Struct):
    code: int | None = None
    message: str = ""
    details: object = None  # Infura names a spent quota only here


class _Answer(Struct):
    id: int | str | None = None
    result: Raw = Raw()
    error: _Refusal | str | None = None


class Rpc:
    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self._endpoint = endpoint
        # Hosts count each call of a batch against a rate limit, so under one nothing is batched.
        self._batch_limit = 1 if math.isfinite(endpoint.pace.rate) else MAX_BATCH
        self._result_bytes: dict[str, int] = {}
        self._in_flight = asyncio.Semaphore(endpoint.capacity)

    async def one(self, call: Call[T]) -> T:
        results: dict[Call[T], T] = {}
        await self._settle([call], results)
        return results[call]

    async def many(self, calls: Sequence[Call[T]]) -> list[T]:
        """The results in order, or the first error."""
        results: dict[Call[T], T] = {}
        if calls:
            await self._split(calls, self.fitting(calls[0].method), results)
        return [results[call] for call in calls]

    def fitting(self, method: str) -> int:
        """How many of the method's results make a reply of a comfortable size."""
        return max(_REPLY_BYTES // self._result_bytes.get(method, 1), 1)

    async def _split(self, calls: Sequence[Call[T]], size: int, results: dict[Call[T], T]) -> None:
        batches = math.ceil(len(calls) / min(size, self._batch_limit))
        size = math.ceil(len(calls) / batches)  # equal ones, so that none is much the last
        await together(
            self._settle(calls[start : start + size], results)
            for start in range(0, len(calls), size)
        )

    async def _settle(self, batch: Sequence[Call[T]], results: dict[Call[T], T]) -> None:
        while batch := [call for call in batch if call not in results]:
            try:
                await self._send(batch, results)
            except TooLargeError as error:
                if len(batch) == 1:
                    raise
                half = (len(batch) + 1) // 2
                if isinstance(error, BatchLimitError):
                    self._batch_limit = min(self._batch_limit, half)
                await self._split(batch, half, results)

    async def _send(self, batch: Sequence[Call[T]], results: dict[Call[T], T]) -> None:
        requests = [
            {"jsonrpc": "2.0", "id": number, "method": call.method, "params": call.params}
            for number, call in enumerate(batch)
        ]
        body = msgspec.json.encode(requests if len(batch) > 1 else requests[0])
        async with self._in_flight:
            self._endpoint.budget.spend(len(batch) - 1)  # the endpoint counts the request as one
            await self._endpoint.quota.take(len(batch) - 1)
            await self._endpoint.call(partial(self._parse, batch, results), json=body)

    def _parse(self, batch: Sequence[Call[T]], results: dict[Call[T], T], reply: Reply) -> None:
        """Keeps what was answered. Raises if that is nothing, or if asking again cannot help."""
        answers = _decode_answers(reply)
        by_id = {str(answer.id): answer for answer in answers}
        unaddressed = next((answer for answer in answers if answer.error), None)
        errors = []
        for number, call in enumerate(batch):
            try:
                results[call] = self._read(call, by_id.get(str(number), unaddressed))
            except ProviderError as failure:
                errors.append(failure)
        if not errors:
            return
        error = next((e for e in errors if isinstance(e, ProviderDownError)), errors[0])
        if len(errors) < len(batch) and isinstance(error, TransientError | TooLargeError):
            return
        if isinstance(error, RefusedError):
            if reply.status == 429 or reply.status >= 500:
                raise_for_status(reply)
            if len(answers) < len(batch):
                raise BatchLimitError(str(error))
        if isinstance(error, TooSlowError) and (
            len(batch) > 1 or batch[0].method in _RANGED_METHODS
        ):
            raise TooLargeError(str(error))
        raise error

    def _read(self, call: Call[T], answer: _Answer | None) -> T:
        if answer and answer.error:
            refusal = answer.error
            if isinstance(refusal, str):
                refusal = _Refusal(message=refusal)
            details = f": {refusal.details}" if isinstance(refusal.details, str) else ""
            raise classify(self.name, refusal.code, refusal.message + details)
        if not answer or not len(answer.result):
            raise TransientError(f"{call.method} was left unanswered")
        fading = self._result_bytes.get(call.method, 0) * 9 // 10
        self._result_bytes[call.method] = max(len(answer.result), fading)
        try:
            return call.read(decode_json(answer.result, call.shape))
        except ValueError as error:
            raise TransientError(f"a reply to {call.method} is malformed ({error})") from None


def _decode_answers(reply: Reply) -> list[_Answer]:
    """A refusal's body says more than its HTTP status, so the status comes second."""
    if reply.status == 413:
        raise BatchLimitError("the request is too large (HTTP 413)")
    try:
        decoded: list[_Answer] | _Answer = decode_json(reply.body, list[_Answer] | _Answer)  # type: ignore[arg-type]
    except TransientError:
        raise_for_status(reply)
        raise
    answers = decoded if isinstance(decoded, list) else [decoded]
    if not any(answer.error or answer.id is not None for answer in answers):
        raise_for_status(reply)
        raise UnreachableError("the reply is not JSON-RPC")
    return answers
