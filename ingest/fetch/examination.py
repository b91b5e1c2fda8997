"""Looks into one suspect history: asks about its account, and reads it again."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from ingest.address import to_hex
from ingest.errors import BudgetSpentError, ProviderError
from ingest.fetch.evidence import HistoryEvidence
from ingest.fetch.rereading import pages_of, read_again
from ingest.fetch.source import Examined, Suspect
from ingest.kinds import TOKEN_EVENTS
from ingest.providers.pool import Pool
from ingest.providers.provider import Provider
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.omissions import Omission, find_omissions, remove_unlisted
from ingest.store.tallies import Tally, tally_histories
from ingest.store.verdicts import Check, State, Verdict, save_checks
from ingest.transfer import Kind, Transfer

_OMISSIONS_TO_ARBITRATE = 10


class Examination:
    def __init__(
        self,
        store: Store,
        pool: Pool,
        providers: Mapping[Provider, Collection[Kind]],
        suspect: Suspect,
        tip: Tip,
    ) -> None:
        """`providers` gives the kinds that each can find by address."""
        self._store, self._pool, self._providers = store, pool, providers
        self._suspect, self._address, self._tip = suspect, suspect.address, tip
        self._omissions: list[Omission] = []
        self._is_cut_short = False

    async def run(self) -> Examined:
        """Stores the verdict. A row goes only if no provider lists it any more."""
        first, last = self._suspect.first, self._suspect.last
        before = await self._tally()
        evidence = HistoryEvidence(
            before,
            first,
            last,
            self._tip,
            self._suspect.balance,
            has_l1_fees=self._store.chain().has_l1_fees,
            outdated_net=self._suspect.outdated_net,
        )
        problem = None
        try:
            evidence = await self._heal(await self._question(evidence))
        except ProviderError as error:
            problem = str(error)
        after = await self._tally() if problem else evidence.tally
        # An omitted row may have been stored after the caller took the history.
        changed = self._is_cut_short or bool(before.omissions) or after.rows != before.rows
        if problem or self._is_cut_short:
            return Examined(None, changed, problem)
        verdict = self._verdict(evidence)
        basis = replace(evidence, balance=self._suspect.balance).basis
        await asyncio.to_thread(self._save, Check(verdict, basis))
        return Examined(verdict, changed)

    async def _heal(self, evidence: HistoryEvidence) -> HistoryEvidence:
        """First from those that gave the history, then from the others."""
        givers = evidence.tally.origins
        for provider in sorted(self._providers, key=lambda one: one.name not in givers):
            spans = self._worth_reading(evidence, is_again=provider.name in givers)
            if not (spans := [span for span in spans if span.kind in self._providers[provider]]):
                continue
            try:
                for span in spans:
                    await self._pool.ask([provider], lambda one: self._read(one, span))  # noqa: B023
            except ProviderError as error:
                if isinstance(error, BudgetSpentError) or len(self._providers) == 1:
                    raise
            evidence = await self._question(replace(evidence, tally=await self._tally()))
        if self._omissions and self._verdict(evidence).state is State.DOUBTED:
            await self._arbitrate()
            evidence = await self._question(replace(evidence, tally=await self._tally()))
        return evidence

    def _worth_reading(self, evidence: HistoryEvidence, is_again: bool) -> list[Span]:
        first, last, stored = self._suspect.first, self._suspect.last, evidence.tally.kinds
        kinds = evidence.oddly_empty_kinds
        if self._omissions or evidence.verdict().state is State.DOUBTED:
            kinds = set(stored | {Kind.INTERNAL} if evidence.is_whole else stored)
            kinds.update(omission.kind for omission in self._omissions)
        elif evidence.surplus and not is_again:
            kinds = set(stored)
        elif evidence.surplus and evidence.count is None:
            kinds |= stored - {Kind.TOKEN}
        elif evidence.surplus and self._suspect.off_since is not None:
            first, kinds = self._suspect.off_since, set(stored)
        return [Span(self._address, kind, first, last) for kind in sorted(kinds)]

    def _verdict(self, evidence: HistoryEvidence) -> Verdict:
        """An omitted payment is stored all the same, and the balance can show it to be the only."""
        verdict = evidence.verdict()
        for omission in self._omissions:
            if verdict.state is not State.DOUBTED and (
                omission.kind in TOKEN_EVENTS or verdict.state is not State.CHECKED
            ):
                return Verdict(
                    State.DOUBTED,
                    f"Its history lacks a transfer of transaction {to_hex(omission.tx_hash)}, "
                    f"which that of {to_hex(omission.witness)} has.",
                )
        return verdict

    async def _question(self, evidence: HistoryEvidence) -> HistoryEvidence:
        """Asks only what the verdict turns on, of the first provider that can count."""
        if evidence.count is not None or not evidence.needs_count:
            return evidence
        errors = []
        for provider in sorted(self._providers, key=lambda one: one.endpoint.down is not None):
            try:
                evidence = await self._pool.ask([provider], lambda one: self._ask(one, evidence))  # noqa: B023
            except BudgetSpentError:
                raise
            except ProviderError as error:
                errors.append(error)
            if evidence.count is not None or not evidence.needs_count:
                return evidence
        if len(errors) == len(self._providers):
            raise errors[0]
        return evidence

    async def _ask(self, provider: Provider, evidence: HistoryEvidence) -> HistoryEvidence:
        address, block = self._address, self._tip.number
        if evidence.is_whole and evidence.balance is None:
            evidence = replace(evidence, balance=await provider.balance(address, block))
            if not evidence.needs_count:
                return evidence
        evidence = replace(evidence, count=await provider.transaction_count(address, block))
        if evidence.needs_code:
            evidence = replace(evidence, has_code=await provider.has_code(address, block))
        if evidence.is_whole and evidence.verdict().state is State.DOUBTED:
            balance = await provider.balance(address, block)
            later = await provider.later_payments(address, block, (Kind.NORMAL, Kind.INTERNAL))
            evidence = _rewound(replace(evidence, balance=balance), address, later)
        return evidence

    async def _read(self, provider: Provider, span: Span) -> None:
        stored = (await self._tally()).rows
        if not await read_again(self._store, provider, span, self._tip, stored):
            self._is_cut_short = True

    async def _arbitrate(self) -> None:
        for omission in self._omissions[:_OMISSIONS_TO_ARBITRATE]:
            with suppress(ProviderError):
                if await self._is_false(omission):
                    await asyncio.to_thread(self._remove, omission)

    async def _is_false(self, omission: Omission) -> bool:
        """It is, if neither the other party's list nor the transaction itself has it any more."""
        span = Span(omission.witness, omission.kind, omission.row.block, omission.row.block)
        able = [one for one, kinds in self._providers.items() if span.kind in kinds]
        wanted = omission.tx_hash, omission.kind, omission.row.sender, omission.row.receiver
        for provider in able:
            rows = [row async for page in pages_of(provider, span) for row in page.transfers]
            if wanted in map(_identity, rows) or wanted in map(
                _identity, await provider.transaction(omission.tx_hash) or ()
            ):
                return False
        return bool(able)

    async def _tally(self) -> Tally:
        def read() -> Tally:
            address, first, last = self._address, self._suspect.first, self._suspect.last
            with self._store.transaction(snapshot=True) as db:
                tally = tally_histories(db, [address], first, last, self._tip.hash)[address]
                self._omissions = (
                    find_omissions(db, address, first, last) if tally.omissions else []
                )
            return tally

        return await asyncio.to_thread(read)

    def _save(self, check: Check) -> None:
        with self._store.transaction() as db:
            save_checks(db, {self._address: check})

    def _remove(self, omission: Omission) -> None:
        with self._store.transaction() as db:
            remove_unlisted(db, [omission.row], overrule=True)


def _identity(row: Transfer) -> tuple[bytes, Kind, bytes, bytes]:
    return row.tx_hash, row.kind, row.sender, row.receiver


def _rewound(
    evidence: HistoryEvidence, address: bytes, later: list[Transfer] | None
) -> HistoryEvidence:
    """Takes out of the account's present state what it has done since the tip."""
    if later is None:
        return replace(evidence, balance=None, count=None)
    signed = [row for row in later if row.kind is Kind.NORMAL and row.sender == address]
    count, balance = evidence.count, evidence.balance
    if signed and count is not None:
        count = count - len(signed) if signed[0].nonce is None else min(count, signed[0].nonce)
    if later and balance is not None:
        moved = [row for row in later if not row.failed]
        balance -= sum(row.value for row in moved if row.receiver == address)
        balance += sum(row.value for row in moved if row.sender == address)
        balance += sum((row.gas_used or 0) * (row.gas_price or 0) for row in signed)
        evidence = replace(evidence, balance=balance, outdated_net=None)
        if evidence.surplus:  # it may have moved again between the calls
            balance = None
    return replace(evidence, balance=balance, count=count)
