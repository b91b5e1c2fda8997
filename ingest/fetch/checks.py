"""Checks stored histories against the chain's own arithmetic.

Nearly all are settled by their balance, at 20 to a call. Only the others are examined one by one.
"""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from ingest.errors import ProviderError
from ingest.fetch.evidence import Evidence
from ingest.fetch.source import Source, Suspect
from ingest.store.coverage import Tip
from ingest.store.database import Store
from ingest.store.tallies import Tally, tally_histories
from ingest.store.verdicts import Basis, Check, State, Verdict, load_checks, save_checks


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
    if source and not source.halted and any(check.basis.surplus for check in past.values()):
        # A provider that has not been asked yet may explain a balance that the others could not.
        indexers = (await source.capabilities()).indexers
        past = {
            address: check
            for address, check in past.items()
            if not check.basis.surplus or indexers.issubset(tallies[address].origins)
        }
    result, open_cases = Checked(), {}
    for address, tally in tallies.items():
        evidence, check = Evidence(tally, first, last, tip), past.get(address)
        if check and _is_current(check, evidence, can_examine=source is not None):
            result.verdicts[address] = check.verdict
        else:
            open_cases[address] = evidence
    if source is None:
        return result

    known = await _balances(source, open_cases, balances or {})
    settled, suspects = {}, []
    for address, evidence in open_cases.items():
        evidence = replace(evidence, balance=known.get(address))
        basis, check = evidence.basis, past.get(address)
        if not (evidence.needs_count or evidence.oddly_empty_kinds or basis.omissions):
            settled[address] = Check(evidence.verdict(), basis)
        elif check and _still_stands(check, basis):
            settled[address] = Check(check.verdict, basis)
        else:
            suspects.append(Suspect(address, first, last, basis.balance, _off_since(check, basis)))
    with store.transaction() as db:
        save_checks(db, settled)
    result.verdicts |= {address: check.verdict for address, check in settled.items()}
    await _examine(source, suspects, tip, result)
    return result


def _is_current(check: Check, evidence: Evidence, can_examine: bool) -> bool:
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


def _off_since(check: Check | None, basis: Basis) -> int | None:
    if not check or check.basis.surplus in (None, basis.surplus):
        return None
    return min(check.basis.last_block + 1, basis.last_block)


async def _balances(
    source: Source, cases: Mapping[bytes, Evidence], given: Mapping[bytes, int]
) -> dict[bytes, int | None]:
    whole = [address for address, evidence in cases.items() if evidence.is_whole]
    known: dict[bytes, int | None] = {address: given.get(address) for address in whole}
    if (unknown := [address for address in whole if address not in given]) and not source.halted:
        try:
            known.update(zip(unknown, await source.balances(unknown), strict=True))
        except ProviderError:
            if not source.halted:
                raise
    return known


async def _examine(source: Source, suspects: list[Suspect], tip: Tip, result: Checked) -> None:
    waiting = iter(suspects)

    async def examine_on() -> None:
        for suspect in waiting:
            if source.halted:
                result.unfinished[suspect.address] = source.halted
                continue
            examined = await source.examine(suspect, tip)
            if examined.changed:
                result.changed.add(suspect.address)
            if examined.verdict:
                result.verdicts[suspect.address] = examined.verdict
            elif examined.problem:
                result.unfinished[suspect.address] = examined.problem

    await asyncio.gather(*(examine_on() for _ in range(source.capacity)))
