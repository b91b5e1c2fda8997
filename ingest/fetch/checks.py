"""Checks stored histories against the chain's own arithmetic.

Nearly all are settled by their balance, at 20 to a call. Only the others are examined one by one.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from ingest.errors import ProviderError
from ingest.fetch.evidence import HistoryEvidence
from ingest.fetch.source import BALANCES_PER_CALL, Source, Suspect
from ingest.store.coverage import Tip
from ingest.store.database import Store
from ingest.store.tallies import Tally, tally_histories
from ingest.store.verdicts import Basis, Check, State, Verdict, load_checks, save_checks
from ingest.tasks import together


@dataclass
class Checked:
    verdicts: dict[bytes, Verdict] = field(default_factory=dict)
    changed: set[bytes] = field(default_factory=set)  # their stored histories are others now
    unfinished: dict[bytes, str] = field(default_factory=dict)  # why each has no verdict

    @property
    def doubted(self) -> dict[bytes, str]:
        """The evidence against each."""
        return {a: v.evidence for a, v in self.verdicts.items() if v.state is State.DOUBTED}


async def check_histories(
    store: Store,
    source: Source | None,
    tip: Tip,
    addresses: Collection[bytes],
    *,
    first: int = 0,
    last: int | None = None,
    balances: Mapping[bytes, int] | None = None,
) -> Checked:
    """Checks blocks `first` to `last` of each history, and heals it where a provider can.

    `balances` are those already asked for under this tip. A verdict stands while its history is
    unchanged, but a doubted history gets another chance. With no source, nothing new is checked.
    """
    last = tip.number if last is None else last

    def read() -> tuple[dict[bytes, Tally], dict[bytes, Check]]:
        with store.transaction(snapshot=True) as db:
            past = load_checks(db, addresses)
            wanted = addresses if source else past
            return tally_histories(db, wanted, first, last, tip.hash or None), past

    tallies, past = await asyncio.to_thread(read)
    if source and not source.halted and any(map(_is_off, past.values())):
        # A provider that has not been asked yet may explain a balance that the others could not.
        indexers = (await source.capabilities()).indexers
        past = {
            address: check
            for address, check in past.items()
            if not _is_off(check) or indexers.issubset(tallies[address].origins)
        }
    result, open_cases, has_l1_fees = Checked(), {}, store.chain().has_l1_fees
    for address, tally in tallies.items():
        evidence = HistoryEvidence(tally, first, last, tip, has_l1_fees=has_l1_fees)
        check = past.get(address)
        if check and _is_current(check, evidence, can_examine=source is not None):
            result.verdicts[address] = check.verdict
        else:
            open_cases[address] = evidence
    if source:
        await _Examinations(store, source, tip, past, result).settle(open_cases, balances or {})
    return result


class _Examinations:
    """An examination starts as soon as its balance is in, and a call is free."""

    def __init__(
        self, store: Store, source: Source, tip: Tip, past: Mapping[bytes, Check], result: Checked
    ) -> None:
        self._store, self._source, self._tip = store, source, tip
        self._past, self._result = past, result
        self._turns = asyncio.Lock()
        self._under_way, self._one_ended = 0, asyncio.Event()

    async def settle(
        self, cases: Mapping[bytes, HistoryEvidence], given: Mapping[bytes, int]
    ) -> None:
        ready, unknown = {}, []
        for address, evidence in cases.items():
            if not evidence.is_whole:
                ready[address] = evidence
            elif address in given:
                ready[address] = replace(evidence, balance=given[address])
            else:
                unknown.append((address, evidence))
        starts = range(0, len(unknown), BALANCES_PER_CALL)
        batches = (dict(unknown[start : start + BALANCES_PER_CALL]) for start in starts)
        await together([*map(self._weigh_by_balance, batches), self._weigh(ready)])

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Not a semaphore, since the source's capacity shrinks as its budget runs out."""
        async with self._turns:
            while self._under_way >= self._source.capacity:
                self._one_ended.clear()
                await self._one_ended.wait()
            self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            self._one_ended.set()

    async def _weigh_by_balance(self, cases: Mapping[bytes, HistoryEvidence]) -> None:
        source, found = self._source, {}
        async with self._turn():
            try:
                if not source.halted:
                    found = dict(zip(cases, await source.balances(list(cases)), strict=True))
            except ProviderError:
                if not source.halted:
                    raise
        await self._weigh({a: replace(one, balance=found.get(a)) for a, one in cases.items()})

    async def _weigh(self, cases: Mapping[bytes, HistoryEvidence]) -> None:
        settled, suspects = {}, []
        for address, found in cases.items():
            basis, check = found.basis, self._past.get(address)
            evidence = replace(found, outdated_net=_outdated_net(check, basis))
            if not (evidence.needs_count or evidence.oddly_empty_kinds or basis.omissions):
                settled[address] = Check(evidence.verdict(), basis)
            elif check and _still_stands(check, basis):
                settled[address] = Check(check.verdict, basis)
            else:
                blocks, off_since = (evidence.first, evidence.last), _off_since(check, basis)
                suspects.append(
                    Suspect(address, *blocks, basis.balance, off_since, evidence.outdated_net)
                )
        with self._store.transaction() as db:
            save_checks(db, settled)
        self._result.verdicts |= {address: check.verdict for address, check in settled.items()}
        await together(map(self._examine, suspects))

    async def _examine(self, suspect: Suspect) -> None:
        source, result, address = self._source, self._result, suspect.address
        async with self._turn():
            if source.halted:
                result.unfinished[address] = source.halted
                return
            examined = await source.examine(suspect, self._tip)
        if examined.changed:
            result.changed.add(address)
        if examined.verdict:
            result.verdicts[address] = examined.verdict
        elif examined.problem:
            result.unfinished[address] = examined.problem


def _is_current(check: Check, evidence: HistoryEvidence, can_examine: bool) -> bool:
    """Under the same tip, or where nothing better can be had."""
    basis = evidence.basis._replace(balance=check.basis.balance)
    if not can_examine:
        return _is_same_history(basis, check.basis)
    return basis == check.basis and check.verdict.state is not State.DOUBTED


def _still_stands(check: Check, basis: Basis) -> bool:
    """Under a new tip: an account has sent nothing if its balance is as it was."""
    return _is_same_history(basis, check.basis) and check.verdict.state is not State.DOUBTED


def _is_same_history(now: Basis, then: Basis) -> bool:
    return now._replace(last_block=then.last_block, tip=then.tip) == then


def _is_off(check: Check) -> bool:
    return bool(check.basis.surplus) and check.verdict.state is not State.CHECKED


def _outdated_net(check: Check | None, basis: Basis) -> int | None:
    """Fees come with transactions, so they explain no balance that has moved with no new row."""
    if not check or check.basis.balance is None:
        return None
    has_moved = check.basis.balance != basis.balance or check.verdict.state is State.DOUBTED
    return check.basis.net if has_moved else None


def _off_since(check: Check | None, basis: Basis) -> int | None:
    if not check or check.basis.surplus in (None, basis.surplus):
        return None
    return min(check.basis.last_block + 1, basis.last_block)
