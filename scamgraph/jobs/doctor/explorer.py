"""What a crawl assumes of an explorer."""

from functools import partial

from ingest.chains import chain_with_id
from ingest.kinds import NFT_KINDS
from ingest.providers.explorer import Explorer
from ingest.transfer import DAY, Kind
from scamgraph.jobs.doctor.explorer_reading import ExplorerReading, net_gain
from scamgraph.jobs.doctor.landmarks import expect_fresh, known
from scamgraph.jobs.doctor.trial import UNUSED_ADDRESS, Assumption, NothingToTryError, Trial, expect

_vital = partial(Assumption, otherwise="broken", cure="Use another explorer, or a node.")
_useful = partial(Assumption, otherwise="limited", cure="Add another provider, if you need that.")
_of_lists = partial(_vital, needs=("transactions",))


class ExplorerTrial(Trial):
    def __init__(self, explorer: Explorer) -> None:
        self._explorer, self.read = explorer, ExplorerReading(explorer)
        self._balances: dict[bytes, int] = {}

    def revive(self) -> None:
        self._explorer.endpoint.down = None

    @_vital(
        "It answers.",
        cost="Nothing can be read from it.",
        cure="Check its URL, its key, and that its plan has this chain.",
    )
    async def access(self) -> str:
        await self.read.meet()
        left = self._explorer.endpoint.quota.left_today()
        quota = "" if left == float("inf") else f" About {left:,} calls are left today."
        return f"It serves {chain_with_id(self.read.chain_id).title}.{quota}"

    @_vital("It gives a block's hash and time.", cost="A crawl cannot fix its end block.")
    async def blocks(self) -> None:
        facts = self.read.facts
        header = await self.read.header(facts.payment.block if facts.payment else self.read.head)
        expect(facts.timestamp in (None, header.timestamp), f"Block {header.number:,} is misdated.")

    @_useful("It is at the head of the chain.", cost="New cash-outs are missed.", needs=("blocks",))
    async def head(self) -> None:
        expect_fresh(await self.read.header(self.read.head))

    @_useful(
        "It names the finalized block.",
        cost="A block is taken to be final after some 20 minutes.",
        needs=("blocks",),
    )
    async def finality(self) -> None:
        expect(await self._explorer.header("finalized"), "It does not know that tag.")

    @_vital("It lists an address's transactions.", cost="Payments are missed, or are wrong.")
    async def transactions(self) -> None:
        facts = self.read.facts
        if facts.payment:
            row = await self.read.find(facts.payment, Kind.NORMAL)
            expect(facts.timestamp in (None, row.timestamp), "It has another time for a payment.")
        else:
            expect(await self.read.history(), "It lists nothing for a sender of a recent block.")

    @_of_lists("It lists the oldest first, as asked.", cost="No history can be read.")
    async def order(self) -> None:
        blocks = [row.block for row in await self.read.history()]
        expect(blocks == sorted(blocks), "Its rows come in another order.")

    @_of_lists("It keeps to a range of blocks, with both ends.", cost="Histories get holes.")
    async def ranges(self) -> None:
        history = await self.read.history()
        first, last = (await self.read.some_blocks())[1:3]
        found = await self.read.rows(await self.read.account(), Kind.NORMAL, first, last)
        wanted = {row for row in history if first <= row.block <= last}
        expect(set(found) == wanted, f"It gave {len(found)} rows where there are {len(wanted)}.")

    @_of_lists("It turns pages.", cost="A block with many rows of one address cannot be read.")
    async def pages(self) -> None:
        await self.read.some_blocks()
        second = await self.read.rows(await self.read.account(), Kind.NORMAL, page=2, size=2)
        expect(second == (await self.read.history())[2:4], "Its second page has other rows.")

    @_of_lists("It may be asked for 10,000 rows.", cost="Long histories stay incomplete.")
    async def long_pages(self) -> None:
        await self.read.ask_for_the_longest_page()

    @_of_lists("It says plainly that a history is empty.", cost="Most histories stay incomplete.")
    async def empty_lists(self) -> None:
        expect(not await self.read.rows(UNUSED_ADDRESS, Kind.NORMAL), "It gave another's rows.")

    @_of_lists("It marks failed transactions.", cost="Money that never moved is followed.")
    async def failures(self) -> None:
        failed = known(self.read.facts.payment if self.read.facts.has_failed else None)
        row = await self.read.find(failed, Kind.NORMAL)
        expect(row.failed, "It gives a failed payment as one that was made.")

    @_useful(
        "Its rows have their nonce and gas.",
        cost="Histories cannot be checked, and fees are not counted.",
        needs=("transactions",),
    )
    async def fields(self) -> None:
        facts = self.read.facts
        row = await self.read.find(known(facts.payment), Kind.NORMAL)
        expect(row.nonce == facts.nonce, f"It gives the nonce {row.nonce} for {facts.nonce}.")
        expect(facts.gas in (None, (row.gas_used, row.gas_price)), "It gives another fee, or none.")

    @_useful(
        "It leaves out no transaction.",
        cost="Histories fail their checks, and the crawl is incomplete.",
        cure="Add a second provider, which fills the holes.",
        needs=("transactions",),
    )
    async def whole_lists(self) -> None:
        rows, history = known(self.read.facts.history_rows), await self.read.history()
        expect(len(history) >= rows, f"It lists {len(history)} of an account's {rows}.")

    @_useful(
        "Its lists keep up with its blocks.",
        cost="The newest transfers are missed.",
        needs=("ranges", "blocks"),
    )
    async def recent_rows(self) -> None:
        block, sender = await self.read.recent_sender()
        rows = await self.read.rows(sender, Kind.NORMAL, block, block)
        expect(rows, f"It lists nothing for a sender of block {block:,}.")

    @_vital("It lists internal transfers.", cost="What contracts pay is missed.")
    async def internal(self) -> None:
        if landmark := self.read.facts.internal:
            await self.read.find(landmark, Kind.INTERNAL)
        else:
            await self.read.rows(UNUSED_ADDRESS, Kind.INTERNAL, 1, 1)

    @_useful(
        "It has traced every block.",
        cost="Histories that span an untraced block are incomplete.",
        needs=("internal", "transactions", "empty_lists"),
    )
    async def backlog(self) -> None:
        await self.read.history(Kind.INTERNAL)

    @_vital("It lists token transfers.", cost="Tokens are not followed.")
    async def tokens(self) -> None:
        if landmark := self.read.facts.token:
            await self.read.find(landmark, Kind.TOKEN)
        else:
            await self.read.rows(UNUSED_ADDRESS, Kind.TOKEN, 1, 1)

    @_useful(
        "It lists the transfers of NFTs.",
        cost="A crawl that needs them is incomplete, unless its kinds leave them out.",
    )
    async def nfts(self) -> None:
        for kind in NFT_KINDS:
            await self.read.rows(UNUSED_ADDRESS, kind, 1, 1)

    @_useful(
        "It gives many balances at once.",
        cost="Histories are not checked, and a crawl takes about three times the calls.",
    )
    async def balances(self) -> None:
        asked = [await self.read.account(), UNUSED_ADDRESS]
        self._balances = await self._explorer.balances(asked)
        expect(self._balances, "It gives none.")

    @_useful(
        "Its balances agree with its lists.",
        cost="Sound histories are doubted, and read twice.",
        needs=("balances", "backlog", "whole_lists", "failures", "fields"),
    )
    async def sums(self) -> None:
        known(self.read.facts.history_rows)
        account = await self.read.account()
        rows = await self.read.whole(account, Kind.NORMAL, Kind.INTERNAL)
        if (balance := self._balances.get(account)) is None:
            raise NothingToTryError("It has no fresh balance of the account that is tried.")
        expect(balance == net_gain(account, rows), "An account's rows do not add up to it.")

    @_useful(
        "It gives token balances, and they agree with its lists.",
        cost="Tokens that are still held are not checked.",
        needs=("tokens",),
    )
    async def token_balances(self) -> None:
        mark = known(self.read.facts.token)
        units = await self._explorer.token_balance(mark.receiver, mark.asset, self.read.head)
        expect(units is not None, "It gives none.")
        if self.read.facts.history_rows:
            rows = await self.read.whole(mark.receiver, Kind.TOKEN)
            gain = net_gain(mark.receiver, (row for row in rows if row.asset == mark.asset))
            expect(units == gain, "An account's rows do not add up to it.")

    @_useful(
        "It counts an account's transactions.",
        cost="A missing transaction may go unnoticed.",
        needs=("transactions",),
    )
    async def nonces(self) -> None:
        account = await self.read.account()
        sent = sum(row.sender == account for row in await self.read.history())
        found = await self._explorer.transaction_count(account, self.read.head)
        expect(found is not None, "It gives no count.")
        expect((found or 0) >= sent, f"It counts {found} where it lists {sent}.")

    @_useful("It tells contracts from accounts.", cost="Contracts' histories may be doubted.")
    async def code(self) -> None:
        token = known(self.read.facts.token).asset
        expect(await self._explorer.has_code(token, self.read.head), "It has no code for a token.")

    @_useful("It gives receipts.", cost="A crossing's chain and recipient stay unknown.")
    async def receipts(self) -> None:
        landmark = known(self.read.facts.token)
        landmark.expect_logged(await self._explorer.receipt(landmark.tx_hash))

    @_useful(
        "It finds a transaction's transfers by its hash.",
        cost="A hash cannot be a seed.",
        cure="Give the thief's address as the seed, or add another provider.",
        needs=("receipts", "blocks", "internal"),
    )
    async def hashes(self) -> None:
        landmark = known(self.read.facts.internal or self.read.facts.token)
        landmark.among(await self._explorer.transaction(landmark.tx_hash) or ())

    @_useful(
        "It finds the block of a date.",
        cost="A date as the start or the end costs some 25 calls, or is misplaced.",
        cure="Give block numbers in the place of dates.",
    )
    async def dates(self) -> None:
        moment, block = known(self.read.facts.timestamp), known(self.read.facts.payment).block
        found = await self._explorer.block_by_time(moment, "before")
        blocks_a_day = DAY / chain_with_id(self.read.chain_id).block_seconds
        expect(abs(found - block) < blocks_a_day / 2, f"It gives block {found:,} for {block:,}.")

    @_useful(
        "It gives a block's transactions.",
        cost="Ordinary accounts cannot be drawn as controls.",
        needs=("blocks",),
    )
    async def whole_blocks(self) -> None:
        if payment := self.read.facts.payment:
            payment.expect_sent(await self._explorer.block_entries(payment.block))
        else:
            await self._explorer.block_entries(self.read.head)
