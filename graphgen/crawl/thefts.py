"""Looks up the transactions that were given as seeds, and has their thieves chosen."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from graphgen.crawl.builder import Builder
from graphgen.crawl.pricing import open_pricing
from graphgen.crawl.theft_questions import describe_candidates, why_nothing_moved
from graphgen.query.cases.thefts import largest_first
from graphgen.query.outcomes.rows import add_up
from graphgen.rules.options import GraphOptions
from graphgen.rules.theft.balance_sheet import BalanceSheet, Side
from graphgen.rules.theft.thieves import Culprits, Suspects
from graphgen.rules.theft.victims import find_victims
from graphgen.store.assets import Asset, load_assets
from graphgen.store.graphs import find_graph
from graphgen.store.records import GraphSpec
from graphgen.store.scope import Scope, stored_transaction
from graphgen.store.summary_records import Amount, Theft, TheftParty
from ingest.address import parse_address, to_hex
from ingest.errors import InputError, ProviderDownError, ProviderError
from ingest.kinds import FUNGIBLE_KINDS
from ingest.labels.stops import load_stops
from ingest.mined import MinedTransaction


async def find_thefts(
    builder: Builder,
    spec: GraphSpec,
    tx_hashes: Sequence[bytes],
    chosen: Sequence[tuple[bytes, bytes]] = (),
) -> list[Theft]:
    """The rule chooses the thieves of `tx_hashes`, and the user has chosen the others.

    Offline, the graph's own record of a theft counts for more than the stored part of its rows.
    """
    with builder.store.transaction() as db:
        services, graph = load_stops(db).keys(), find_graph(db, spec.name)
    recorded = {theft.tx_hash: theft for theft in graph.summary.thefts} if graph else {}
    thefts = []
    for tx_hash in sorted({*tx_hashes, *(tx_hash for tx_hash, _ in chosen)}):
        named = {address for of, address in chosen if of == tx_hash}
        record, by_rule = recorded.get(to_hex(tx_hash)), tx_hash in tx_hashes
        is_as_asked = record and (
            named <= _thieves(record) if by_rule else named == _thieves(record)
        )
        if record and is_as_asked and not builder.source:
            thefts.append(record)
            continue
        inquiry = await _Inquiry.open(builder, tx_hash, spec.options)
        finding = await inquiry.by_rule(services) if by_rule else Culprits()
        thefts.append(inquiry.record(finding, named))
    return thefts


def with_thefts(spec: GraphSpec, records: Sequence[Theft]) -> GraphSpec:
    """Adds their thieves to its seeds. One that is also named as an address is traced whole."""
    named = set(spec.named_seeds or ())
    pairs = sorted(
        (bytes.fromhex(theft.tx_hash[2:]), thief)
        for theft in records
        for thief in _thieves(theft) - named
    )
    seeds = tuple(sorted(named.union(thief for _, thief in pairs)))
    return replace(spec, named_seeds=seeds, thefts=tuple(pairs), theft_records=tuple(records))


def _thieves(theft: Theft) -> set[bytes]:
    return {parse_address(party.address) for party in (*theft.thieves, *theft.cleared)}


@dataclass(frozen=True)
class _Inquiry:
    builder: Builder
    tx: MinedTransaction
    sheet: BalanceSheet
    assets: Mapping[bytes, Asset]
    followed: Collection[bytes]  # the assets that the graph can follow

    @classmethod
    async def open(cls, builder: Builder, tx_hash: bytes, options: GraphOptions) -> "_Inquiry":
        store, tx = builder.store, await look_up(builder, tx_hash)
        if reason := why_nothing_moved(tx):
            raise InputError(f"Transaction {to_hex(tx_hash)} {reason}")
        first, chain = tx.transfers[0], store.chain()
        scope = Scope(options, first.block, first.block, chain)
        async with open_pricing(store, scope, builder.price_url) as pricing:
            wrapped = (row for row in tx.transfers if row.asset == chain.wrapped_coin)
            await pricing.cover([*tx.transfers, *(replace(row, asset=b"") for row in wrapped)])
        if pricing.problem:  # without them, a fee could pass for the loot
            raise ProviderError(pricing.problem)
        sheet = BalanceSheet(tx, pricing.market)
        with store.transaction() as db:
            assets = load_assets(db, sheet.assets)
        unread = {
            row.asset for row in sheet.rows if row.kind not in {*FUNGIBLE_KINDS, *options.nft_kinds}
        }
        loot = assets.keys() - unread - sheet.new_nfts
        followed = loot if options.strategy == "value" else scope.assets
        return cls(builder, tx, sheet, assets, followed)

    async def by_rule(self, services: Collection[bytes]) -> Culprits:
        suspects, source = Suspects(self.tx, self.sheet, services), self.builder.source
        block = self.tx.transfers[0].block
        code = {one: await source.has_code(one, block) for one in suspects.in_doubt if source}
        finding = suspects.choose({one: has for one, has in code.items() if has is not None})
        if finding.doubt:
            candidates, chain = self._gains(suspects.gainers), self.builder.store.chain()
            raise InputError(describe_candidates(self._name, finding.doubt, candidates, chain))
        if not (thieves := [thief for thief in finding.thieves if self._gains([thief])]):
            raise InputError(
                f"The thieves of {self._name} gained no asset that these options follow. Name "
                "the token to follow, or use the default strategy and kinds."
            )
        return finding._replace(thieves=thieves)

    def record(self, finding: Culprits, named: Collection[bytes]) -> Theft:
        sheet, first = self.sheet, self.tx.transfers[0]
        for address in named:
            self._require_gain(address)
        thieves = {*finding.thieves, *named}
        payers = set().union(*map(sheet.upstream, thieves))
        robbed = [one for one in find_victims(sheet, thieves) if one in payers or not named]
        return Theft(
            self._name,
            to_hex(sheet.root.sender) if sheet.root else None,
            first.block,
            first.timestamp,
            self._gains(thieves),
            self._parties(robbed, sheet.losses, self.assets.keys()),
            self._gains(set(finding.passed_over) - thieves),
        )

    def _require_gain(self, address: bytes) -> None:
        if self._gains([address]):
            return
        gain = self.sheet.gains.get(address)
        if gain is None:
            reason = "it neither paid nor was paid in it"
        elif gain:
            reason = "it got only new NFTs, or assets that these options do not follow"
        else:
            reason = "it ended with no more of any asset than it had"
        raise InputError(f"{to_hex(address)} gained nothing to follow by {self._name}: {reason}.")

    @property
    def _name(self) -> str:
        return to_hex(self.tx.transfers[0].tx_hash)

    def _gains(self, addresses: Collection[bytes]) -> list[TheftParty]:
        return self._parties(addresses, self.sheet.gains, self.followed)

    def _parties(
        self, addresses: Collection[bytes], sides: Mapping[bytes, Side], shown: Collection[bytes]
    ) -> list[TheftParty]:
        parties = []
        for address in sides.keys() & addresses:
            amounts = []
            for key, units in sorted(sides[address].units.items()):
                if key in shown:
                    asset, usd = (
                        self.assets[self.sheet.form_of(address, key)],
                        self.sheet.worth(key, units),
                    )
                    amounts.append(Amount(asset.id, asset.symbol, asset.amount(units), usd))
            amounts.sort(key=lambda each: -(each.usd or 0))
            if amounts:
                parties.append(TheftParty(to_hex(address), add_up(a.usd for a in amounts), amounts))
        return largest_first(parties)


async def look_up(builder: Builder, tx_hash: bytes) -> MinedTransaction:
    failure = None
    try:
        if builder.source and (mined := await builder.source.transaction(tx_hash)):
            return mined
    except ProviderDownError:
        raise
    except ProviderError as error:
        failure = error
    with builder.store.transaction() as db:
        if transfers := stored_transaction(db, tx_hash):
            return MinedTransaction(transfers, is_ordered=False)
    missing = f"Transaction {to_hex(tx_hash)} is not in the store"
    if failure:
        raise ProviderError(f"{missing}, and could not be fetched. {failure}")
    raise InputError(f"{missing}, and no provider knows it.")
