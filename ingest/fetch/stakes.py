"""Asks for one token balance. Where it is lower than the rows say, looks for the missing row."""

import asyncio
from collections.abc import Collection, Mapping
from functools import partial

from ingest.address import to_hex
from ingest.errors import BudgetSpentError, ProviderDownError, ProviderError, QuotaSpentError
from ingest.fetch.rereading import add_page, read_again
from ingest.fetch.source import Examined
from ingest.providers.pool import Pool
from ingest.providers.provider import Provider
from ingest.store.coverage import Span, Tip
from ingest.store.database import Store
from ingest.store.tallies import tally_histories
from ingest.store.token_balances import (
    ListedUnits,
    Stake,
    falls_short,
    listed_units,
    load_token_balances,
    save_token_balance,
    silent_calls,
)
from ingest.store.writer import FetchedPage
from ingest.transfer import ETH, Kind

_CALLS_LOOKED_UP = 5
_ENDS_THE_RUN = (BudgetSpentError, QuotaSpentError, ProviderDownError)


class StakeCheck:
    def __init__(
        self,
        store: Store,
        pool: Pool,
        providers: Mapping[Provider, Collection[Kind]],
        stake: Stake,
        tip: Tip,
    ) -> None:
        """`providers` gives the kinds that each can find by address."""
        self._store, self._pool, self._providers = store, pool, providers
        self._stake, self._tip = stake, tip
        self._is_cut_short = False

    async def run(self) -> Examined:
        """Stores the balance, if any provider gives it."""
        before, problem = self._listed(), None
        try:
            if (units := await self._balance()) is not None:
                doubt = await self._search(units)
                listed = self._listed().logged
                with self._store.transaction() as db:
                    if not self._is_cut_short:
                        save_token_balance(db, self._stake, self._tip, units, listed, doubt)
        except ProviderError as error:
            problem = str(error)
        return Examined(None, self._is_cut_short or self._listed() != before, problem)

    async def _balance(self) -> int | None:
        for provider in sorted(self._providers, key=lambda one: one.endpoint.down is not None):
            try:
                if (units := await self._pool.ask([provider], self._ask)) is not None:
                    return units
            except ProviderError as error:
                is_last_hope = all(one.endpoint.down for one in self._providers)
                if isinstance(error, BudgetSpentError) or is_last_hope:
                    raise
        return None

    async def _ask(self, provider: Provider) -> int | None:
        """An explorer's balance is of today, so what has left since is put back."""
        holder, token, _, block = self._stake
        units = await provider.token_balance(holder, token, block)
        if units is None or not self._is_short(units):
            return units
        is_wrapped = token == self._store.chain().wrapped_coin
        kinds = (Kind.TOKEN, Kind.INTERNAL) if is_wrapped else (Kind.TOKEN,)
        if (later := await provider.later_payments(holder, block, kinds)) is None:
            return None
        spent = ((holder, token), (token, ETH))  # sent, or unwrapped
        return units + sum(row.value for row in later if (row.sender, row.asset) in spent)

    async def _search(self, units: int) -> str | None:
        """In each provider's list, then in the holder's own calls. Gives any doubt that is left."""
        listers = [one for one, kinds in self._providers.items() if Kind.TOKEN in kinds]
        failures = []
        for provider in listers:
            if not self._is_short(units) or self._is_cut_short:
                return None
            try:
                await self._pool.ask([provider], self._read)
            except BudgetSpentError:
                raise
            except ProviderError as error:
                failures.append(error)
        if failures and len(failures) == len(listers):
            raise failures[0]
        listed = self._listed().logged
        with self._store.transaction() as db:
            past = load_token_balances(db, [self._stake]).get(self._stake)
            is_old_news = past and not past.doubt and past[:2] == (units, listed)
            calls = [] if is_old_news else silent_calls(db, self._stake, _CALLS_LOOKED_UP)
        doubt = None
        for tx_hash, contract in calls:
            if not self._is_short(units):
                break
            if not await self._look_up(tx_hash) and contract == self._stake.token:
                doubt = doubt or (
                    f"It holds less of the token {to_hex(contract)} than its rows leave it, and "
                    f"none is listed for its call of that token, {to_hex(tx_hash)}."
                )
        return doubt if falls_short(units, self._listed().logged) else None

    async def _read(self, provider: Provider) -> None:
        holder, _, first, last = self._stake
        with self._store.transaction() as db:
            stored = tally_histories(db, [holder], first, last, self._tip.hash)[holder].rows
        span = Span(holder, Kind.TOKEN, first, last)
        self._is_cut_short = not await read_again(self._store, provider, span, self._tip, stored)

    async def _look_up(self, tx_hash: bytes) -> bool:
        """A receipt comes from a node, and so has what an explorer's index has lost."""
        try:
            await self._pool.ask(list(self._providers), partial(self._add_logged, tx_hash))
        except _ENDS_THE_RUN:
            raise
        except ProviderError:
            return False
        return True

    async def _add_logged(self, tx_hash: bytes, provider: Provider) -> None:
        holder, token = self._stake[:2]
        if not (rows := await provider.transaction(tx_hash)):
            raise ProviderError(f"{provider.name} does not know the transaction.")
        own = [row for row in rows if row.asset == token and holder in (row.sender, row.receiver)]
        if own:
            block = own[0].block
            page = FetchedPage(holder, Kind.TOKEN, block, block, own, provider.name)
            await asyncio.to_thread(add_page, self._store, page, self._tip)

    def _is_short(self, units: int) -> bool:
        return falls_short(units, sum(self._listed()))

    def _listed(self) -> ListedUnits:
        with self._store.transaction() as db:
            return listed_units(db, [self._stake])[self._stake]
