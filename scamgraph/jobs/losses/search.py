"""Reads a wallet, and whatever else the rules need in order to judge its payments."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.pricing import Pricing, open_pricing
from graphgen.crawl.progress import Progress
from graphgen.query.inferred import cleared_by_marks
from graphgen.rules.losses.listed import payments_to_scams, with_listings
from graphgen.rules.losses.look_alikes import LookAlikes
from graphgen.rules.losses.sweeps import Emptying, emptyings, is_innocent, judge_emptying
from graphgen.rules.losses.takings import Taking, doubtful_dealings, unexplained_taking
from graphgen.rules.losses.wallet import Dealing, Reputations, Suspicion, WalletHistory
from graphgen.rules.options import GraphOptions
from graphgen.store.assets import load_assets
from graphgen.store.runs import Run
from graphgen.store.scope import Scope, read_transfers, stored_transaction
from ingest.address import to_hex
from ingest.errors import ProviderError
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.kinds import FUNGIBLE_KINDS, NFT_KINDS
from ingest.labels.consensus import consensus
from ingest.labels.stops import load_stops
from ingest.mined import MinedTransaction
from ingest.providers.explorer.replies import UnknownActionError
from ingest.store.coverage import Tip
from ingest.store.database import Store
from ingest.store.writer import COLUMNS
from ingest.transfer import MAX_BLOCK, Kind, Transfer
from scamgraph.detect.stored import whole_histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels
from scamgraph.jobs.losses.answer import (
    WalletLosses,
    WalletWarning,
    conclude,
    crawl_command,
    describe_loss,
)
from scamgraph.jobs.losses.approvals import approval_warnings, possible_approvals

MOST_LOOK_UPS = 40  # of whole transactions, at about four calls each
_UNSURE_LOOK_UPS, _RECEIVER_ROWS = 5, 1_000
_ROWS = f"""
SELECT {COLUMNS} FROM transfers WHERE sender = %(address)s
UNION ALL SELECT {COLUMNS} FROM transfers WHERE receiver = %(address)s AND sender <> receiver
"""


def find_losses(
    context: JobContext, addresses: Sequence[bytes], limits: CrawlLimits
) -> list[WalletLosses]:
    """What cannot be fetched makes an answer incomplete."""
    store = context.store

    async def work(source: Source | None, run: Run) -> list[WalletLosses]:
        tip = await source.pin(None) if source else None
        await ensure_labels(context)
        with store.transaction() as db:
            reputations = _reputations(db)

        def report(stage: str) -> None:
            context.progress(Progress(stage, source.calls if source else 0))

        scope = Scope(GraphOptions(), 0, MAX_BLOCK, store.chain())
        async with open_pricing(store, scope, context.settings.price_service) as pricing:
            given = store, source, tip, pricing, reputations, report
            answers, spent = [], 0
            for address in addresses:
                answer = await _WalletSearch(*given).run(address, limits)
                answers.append(replace(answer, calls=(source.calls if source else 0) - spent))
                spent += answers[-1].calls
        run.outcome = "complete" if all(one.complete for one in answers) else "incomplete"
        return answers

    return context.run("losses", limits, work)[0]


def _reputations(db: Connection) -> Reputations:
    cleared = cleared_by_marks(db)
    scams = {one: sources for one, sources in consensus(db, 1).items() if one not in cleared}
    return Reputations(scams, load_stops(db), cleared)


@dataclass
class _WalletSearch:
    store: Store
    source: Source | None
    tip: Tip | None
    pricing: Pricing
    reputations: Reputations
    report: Callable[[str], None]
    problems: list[str] = field(default_factory=list)
    warnings: list[WalletWarning] = field(default_factory=list)
    emptied: Emptying | None = None

    async def run(self, address: bytes, limits: CrawlLimits) -> WalletLosses:
        self.report("Reading the wallet")
        rows, known = await self._own_rows(address, limits.longest_history), self.reputations
        paying = {row.tx_hash for row in rows if row.sender == address and row.value}
        listed = self.pricing.market.listed
        await self.pricing.cover(r for r in rows if r.tx_hash in paying or r.asset in listed)
        wallet = WalletHistory(address, rows, self.pricing.market)
        look_alikes = LookAlikes(wallet, known)
        settled = look_alikes.forged | {one.rows[0].tx_hash for one in look_alikes.payments}
        doubtful = [d for d in doubtful_dealings(wallet, known) if d.first.tx_hash not in settled]
        # The first that explains a payment has it.
        candidates = [
            *look_alikes.payments,
            *await self._takings(wallet, doubtful),
            *await self._sweeps(wallet),
            *payments_to_scams(wallet, known),
        ]
        found, explained = [], set[Transfer]()
        for one in candidates:
            if explained.isdisjoint(one.rows):
                found.append(with_listings(one, known))
                explained.update(one.rows)
        found.sort(key=lambda one: (one.rows[0].block, one.rows[0].tx_index or 0))

        approvals, chain = possible_approvals(wallet, found), self.store.chain()
        with self.store.transaction() as db:
            keys = {row.asset for one in found for row in one.rows}
            assets = load_assets(db, keys | {one.asset for one in approvals})
        self.warnings[:0] = await approval_warnings(self.source, address, approvals, assets)
        self._warn_of_baits(look_alikes)
        if self.emptied and explained.isdisjoint(self.emptied.burst[0].sent):
            self._warn_of_emptying(self.emptied)
        losses = [describe_loss(one, wallet.market, assets, chain) for one in found]
        problems = filter(None, [*self.problems, self.pricing.problem])
        return conclude(address, losses, self.warnings, chain, len(rows), problems)

    async def _own_rows(self, address: bytes, most: int) -> list[Transfer]:
        """An explorer that has no lists of NFTs still gives an answer about the rest."""
        if why := await self._why_unread(address, FUNGIBLE_KINDS, most):
            self._fall_short(f"The history is not read whole. {why}")
        elif why := await self._why_unread(address, NFT_KINDS, most):
            said = f"Its NFTs could not be read, so a theft of those would not show. {why}"
            self.warnings.append(WalletWarning("unread_nfts", to_hex(address), said))
            if self.source and self.source.halted:
                self._fall_short(said)
        return self._stored_rows(address)

    async def _why_unread(self, address: bytes, kinds: Collection[Kind], most: int) -> str | None:
        """Fetches what the store lacks of it."""
        source, tip, problems = self.source, self.tip, list[str]()
        if not (source and tip):
            with self.store.transaction() as db:
                is_stored = address in whole_histories(db, [address], list(kinds))
            return None if is_stored else "The store lacks it, and this run is offline."
        if await fetch_histories(
            self.store, source, [address], kinds, tip, most, problems=problems
        ):
            return None
        return source.halted or next(iter(problems), f"It has over {most:,} transfers of one kind.")

    def _stored_rows(self, address: bytes) -> list[Transfer]:
        with self.store.transaction() as db:
            return read_transfers(db, _ROWS, {"address": address})

    async def _takings(self, wallet: WalletHistory, doubtful: list[Dealing]) -> list[Suspicion]:
        """The newest first. Most transfers of an unknown token that it never had are forged."""
        real, unsure = list[Dealing](), list[Dealing]()
        for one in reversed(doubtful):
            (real if one.is_backed or wallet.is_believed(one.sent[0]) else unsure).append(one)
        found, source, can_look_up = [], self.source, True
        if real[MOST_LOOK_UPS:]:
            self._fall_short(f"Only {MOST_LOOK_UPS} of its doubtful transactions were looked up.")
        for number, dealing in enumerate([*real, *unsure[:_UNSURE_LOOK_UPS]]):
            self.report("Looking up transactions")
            suspicion = unexplained_taking(wallet, dealing, self.reputations)
            try:
                asks = can_look_up and number < MOST_LOOK_UPS
                if tx := await self._transaction(dealing.first.tx_hash, asks):
                    await self.pricing.cover(tx.transfers)
                    taking, block = (
                        Taking(wallet, dealing, tx, self.reputations),
                        dealing.first.block,
                    )
                    code = {a: await source.has_code(a, block) for a in taking.in_doubt if source}
                    suspicion = taking.judge(code)
            except UnknownActionError:
                can_look_up = False
            except ProviderError as error:
                self._fall_short(f"A transaction could not be looked up. {error}")
            found += [suspicion] if suspicion else []
        return found

    async def _transaction(self, tx_hash: bytes, asks: bool) -> MinedTransaction | None:
        if asks and self.source and (tx := await self.source.transaction(tx_hash)):
            return tx
        with self.store.transaction() as db:
            rows = stored_transaction(db, tx_hash)
        has_root = any(row.kind == Kind.NORMAL for row in rows)
        return MinedTransaction(rows, is_ordered=False) if has_root else None

    async def _sweeps(self, wallet: WalletHistory) -> list[Suspicion]:
        """The last emptying that nothing explains, and that is no loss, is worth a warning."""
        found, known = [], self.reputations
        for emptying in emptyings(wallet, known):
            payee = emptying.receiver
            if emptying.is_suspect and payee not in known.scams:
                await self._why_unread(payee, FUNGIBLE_KINDS, _RECEIVER_ROWS)
                if self.source and self.source.halted:
                    self._fall_short("The receiver of a sweep could not be read.")
            receiver = WalletHistory(payee, self._stored_rows(payee), wallet.market)
            if not is_innocent(wallet, receiver, known):
                found += judge_emptying(emptying, receiver, known) if emptying.is_suspect else []
                self.emptied = emptying
        return found

    def _warn_of_baits(self, look_alikes: LookAlikes) -> None:
        for bait in look_alikes.baits.values():
            said = (
                f"{to_hex(bait.address)} was planted in the history, to look like "
                f"{to_hex(bait.imitates)}. Never copy an address from there."
            )
            self.warnings.append(WalletWarning("look_alike", to_hex(bait.address), said))

    def _warn_of_emptying(self, emptying: Emptying) -> None:
        payee = to_hex(emptying.receiver)
        seeds = (f"{to_hex(one.first.tx_hash)}:{payee}" for one in emptying.burst)
        command = crawl_command(seeds, self.store.chain())
        said = (
            f"The wallet was emptied into {payee}. It looks like a deposit or a move of your "
            f"own, but could be theft. If it was not you: {command}"
        )
        self.warnings.append(WalletWarning("emptied", payee, said))

    def _fall_short(self, what: str) -> None:
        halted = self.source.halted if self.source else None
        self.problems.append(f"{what} {halted}" if halted and halted not in what else what)
