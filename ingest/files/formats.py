"""The formats that are read with no options. The first whose columns a file has is its format."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from ingest.kinds import FUNGIBLE_KINDS, NFT_KINDS
from ingest.transfer import Kind

NORMAL, INTERNAL, TOKEN = FUNGIBLE_KINDS  # quicker to reach than an enum's attributes
ERC721, ERC1155 = NFT_KINDS
RAW, WHOLE = 0, 18  # amounts in the smallest unit, or in whole coins and tokens
UNIT_DECIMALS = {"wei": RAW, "gwei": 9, "eth": WHOLE}

# The traits that a format can have. Strings, since they are tested for each row.
ALL_NFTS = "it lists the NFTs of both standards"
EXPLORER_ROWS = "rows are as an explorer gives them, with WETH's wrapping among the transfers"
FAILS_WITH_CALLER = "a call fails with the calls above it, which its own outcome does not show"
HIDES_FAILURES = "failed transactions are not marked, and no other file tells of them"
MANY_CHAINS = "one file holds the rows of all chains"
MAY_HOLD_TOKENS = "a row that names no asset need not be in ETH"
NEEDS_OUTCOME = "a row with no outcome may have failed, which another file must tell"
NO_TOKEN_AMOUNTS = "a token's row lacks its amount"
ROUNDS_AMOUNTS = "amounts are cut short"
TOKENS_BY_NAME = "tokens are given by name alone"
UNIQUE_HASHES = "no two transactions share a hash, so they need not be compared"
ZERO_IS_SUCCESS = "the status 0 is success"


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    needs: str  # its columns: a|b is either of two, and -a is one that it lacks
    kind: Kind | None = None  # of the rows that do not tell their own
    unit: int | None = RAW  # None if the file does not say
    means: Mapping[str, str] = field(default_factory=dict)  # the field of each of its own names
    ignores: str = ""  # columns that look as if they mattered, and here do not
    traits: Set[str] = frozenset()
    refusal: str = ""  # why such a file cannot be imported

    def fits(self, keys: Set[str]) -> bool:
        return all(
            keys.isdisjoint(need.lstrip("-").split("|")) == need.startswith("-")
            for need in self.needs.split()
        )


_NO_PARTY = "-from|fromaddress|addressfrom|actionfrom|source|sender"
_ONE_PARTY = (
    "this wallet's export does not name both parties of a payment. To trace a theft, give "
    "that transaction's hash to `crawl` as the seed"
)
_API = "blocknumber timestamp from value"
_PAGE = "fromnametag|tonametag amount datetimeutc|blockno"
_SCOUT = "txhash blocknumber unixtimestamp fromaddress toaddress"
_SCOUT_FILTER = "utctimestamp tokencontractaddresshash value fee"
_EVENT = "evttxhash|evtblocknumber|evtblocktime evtindex|evttxhash"
_NFTS = "unixtimestamp|timestamp from contractaddress tokenid tokenname|tokensymbol"
_ETL = "blocknumber fromaddress value|valuestring|valuebinary|valuelossless"

# These hold no transfers, but tell the time or the outcome of those in other files.
RECEIPTS = Format(
    "receipts",
    "cumulativegasused|createdcontract transactionindex blocknumber -value",
    means={"contractaddress": "created"},
)
BLOCKS = Format(
    "blocks",
    f"timestamp|blocktimestamp parenthash|miner|author {_NO_PARTY}",
    means={"number": "block"},
)
OTHER = Format("other ethereum-etl items", f"itemid -value {_NO_PARTY}")
COMPANIONS = (RECEIPTS, BLOCKS, OTHER)
EDGES = Format("edge list", "", unit=None)

FORMATS = (
    *COMPANIONS,
    Format("scamgraph edges", "source target value asset amount kind txhash",
           ignores="amount symbol", traits={UNIQUE_HASHES}),
    Format("Arkham transfers", "transactionhash unitvalue historicalusd", unit=WHOLE,
           means={"unitvalue": "value"}, traits={MANY_CHAINS},
           ignores="tokenid tokenname fromlabel tolabel toiscontract blockhash historicalusd"),
    Format("Safe export", "safeaddress assettype assetsymbol executedat", unit=WHOLE,
           means={"executedat": "time", "assettype": "kind", "assetsymbol": "symbol",
                  "safeaddress": "own_contract"},
           ignores="nonce contractaddress createdat"),
    Format("Zerion export", "accountingtype buyamount sellamount sender receiver", unit=WHOLE,
           means={"sellamount": "value", "sellcurrency": "symbol", "sellcurrencyaddress": "asset",
                  "buyamount": "value_in", "buycurrency": "symbol_in",
                  "buycurrencyaddress": "asset_in"},
           ignores="accountingtype transactiontype application changesjson", traits={MANY_CHAINS}),
    Format("Ledger Live", "operationhash accountxpub", refusal=_ONE_PARTY),
    Format("Trezor Suite", f"transactionid amountunit feeunit {_NO_PARTY}", refusal=_ONE_PARTY),
    Format("Exodus", "fromportfolio txid|outtxid", refusal=_ONE_PARTY),
    # What a reply lists inside a transaction; `replies` gives such rows this column.
    Format("token transfers within a reply", "withintoken", TOKEN,
           means={"address": "asset", "delta": "value"}, ignores="transfertype"),
    Format("internal transfers within a reply", "withininternal", INTERNAL,
           traits={FAILS_WITH_CALLER}),
    Format("Moralis NFT transfers", "contracttype tokenid amount",
           means={"amount": "value", "contracttype": "kind"}, ignores="value transactiontype"),
    Format("Etherscan NFT transfers", f"{_NFTS} type quantity", traits={ALL_NFTS}),
    Format("Etherscan ERC-1155 transfers", f"{_NFTS} tokenvalue -value", ERC1155),
    Format("Etherscan ERC-721 transfers", f"{_NFTS} -value|quantity|amount", ERC721),
    Format("Etherscan internal transactions", "blockno valuein valueout parenttxfrom|txto",
           INTERNAL, WHOLE, traits={ZERO_IS_SUCCESS}),
    Format("Etherscan transactions", "blockno valuein valueout", NORMAL, WHOLE),
    Format("Etherscan token transfers",
           "unixtimestamp from contractaddress tokensymbol blockno|tokenname", TOKEN, WHOLE),
    Format("Etherscan token page", "blockno|unixtimestamp from quantity",
           unit=WHOLE, traits={MAY_HOLD_TOKENS}),
    Format("Etherscan Advanced Filter", "fromnametag amount asset type age",
           unit=WHOLE, means={"age": "time"},
           traits={MAY_HOLD_TOKENS, TOKENS_BY_NAME, ROUNDS_AMOUNTS}),
    Format("Etherscan page of internal transactions",
           "parenttransactionhash|parenttxnhash amount", INTERNAL, WHOLE,
           traits={ROUNDS_AMOUNTS}),
    Format("Etherscan page of token transfers", f"{_PAGE} token", TOKEN, WHOLE,
           traits={TOKENS_BY_NAME, ROUNDS_AMOUNTS}),
    Format("Etherscan page of transactions", f"{_PAGE} txnfee", NORMAL, WHOLE,
           traits={ROUNDS_AMOUNTS}),
    Format("Etherscan page of one token", _PAGE, unit=WHOLE,
           traits={MAY_HOLD_TOKENS, ROUNDS_AMOUNTS}),
    Format("Blockscout token transfers", f"{_SCOUT} tokenstransferred", TOKEN,
           means={"tokenstransferred": "value"}, traits={EXPLORER_ROWS}),
    Format("Blockscout internal transactions", f"{_SCOUT} calltype index value", INTERNAL,
           means={"index": "frame_index"}),
    Format("Blockscout transactions", f"{_SCOUT} value fee status errcode", NORMAL),
    Format("Blockscout advanced filter", f"{_SCOUT_FILTER} tokenvalue",
           means={"value": "value", "tokenvalue": "whole_tokens", "fee": "outer"},
           traits={NEEDS_OUTCOME, EXPLORER_ROWS}),
    Format("Blockscout advanced filter", _SCOUT_FILTER, means={"fee": "outer"},
           traits={NEEDS_OUTCOME, NO_TOKEN_AMOUNTS}),
    Format("Dune transfers", "blocktime amountraw tokenstandard",
           ignores="amount", traits={EXPLORER_ROWS}),
    Format("approvals", f"owner spender value|amount {_NO_PARTY}",
           refusal="it holds approvals, which move nothing"),
    Format("Dune events of ERC-1155", f"{_EVENT} operator id|ids", ERC1155,
           means={"id": "token_id", "ids": "token_id"}),
    Format("Dune events of ERC-721", f"{_EVENT} tokenid -value", ERC721),
    Format("Dune NFT transfers", "blocktime tokenstandard tokenid amount",
           ignores="transfertype executedby", traits={ALL_NFTS}),
    Format("Dune events", f"{_EVENT} value|wad|amount|tokens", TOKEN,
           means={"wad": "value", "tokens": "value"}),
    Format("Dune traces", "blocktime traceaddress value gasused|subtraces|txsuccess", INTERNAL,
           means={"address": "created"}, traits={FAILS_WITH_CALLER}),
    Format("Dune transactions", "blocktime hash nonce success value", NORMAL,
           means={"index": "position", "data": "input"}),
    Format("Alchemy transfers", "blocknum category rawcontractvalue",
           means={"category": "kind", "rawcontractvalue": "value", "asset": "symbol",
                  "rawcontractaddress": "asset", "rawcontractdecimal": "decimals"},
           ignores="value"),
    Format("Covalent transactions", "blocksignedat txhash successful value", NORMAL,
           means={"inputdata": "input"}),
    Format("Moralis token transfers", f"{_ETL} logindex|blockhash address -nonce|gas|gasused",
           TOKEN, means={"address": "asset"}, ignores="valuedecimal"),
    Format("Moralis transactions", f"{_ETL} nonce receiptstatus transactionfee|transferindex",
           NORMAL, ignores="category"),
    Format("Moralis token transfers", "fromwallet contractaddress logindex value", TOKEN),
    Format("BigQuery token transfers", "eventindex eventtype address quantity", TOKEN,
           means={"address": "asset", "eventtype": "kind", "removed": "is_error"}),
    Format("BlockchainSpider transfers", "addressfrom contractaddress symbol decimals value",
           means={"gasprice": "outer"}, traits={HIDES_FAILURES}),
    Format("BlockchainSpider subgraph", f"id hash {_API} symbol -iserror",
           means={"id": "frame_id"}, traits={HIDES_FAILURES}),
    Format("BlockchainSpider token transfers", "addressfrom logindex contractaddress value", TOKEN),
    Format("BlockchainSpider traces", "addressfrom tracetype value", INTERNAL,
           traits={NEEDS_OUTCOME}),
    Format("BlockchainSpider transactions", "addressfrom nonce transactionindex value", NORMAL,
           traits={NEEDS_OUTCOME}),
    Format("cryo native transfers", "transferindex -nonce",
           refusal="cryo's native transfers include calls that moved nothing; import its traces"),
    Format("ethereum-etl or BigQuery traces", "traceaddress tracetype -actionfromaddress",
           INTERNAL),
    Format("cryo, node or BigQuery traces",
           "traceaddress actiontype|actionfrom|actionfromaddress|actionrefundaddress", INTERNAL,
           traits={FAILS_WITH_CALLER}),
    Format("Etherscan API token transfers", f"{_API} tokendecimal -iserror", TOKEN,
           traits={EXPLORER_ROWS}),
    Format("Etherscan API internal transactions",
           f"{_API} traceid|errcode traceid|type|calltype -nonce",
           INTERNAL, means={"index": "frame_index"}, traits={EXPLORER_ROWS}),
    Format("Etherscan API transactions", f"{_API} iserror|txreceiptstatus|traceid|calltype",
           NORMAL, traits={EXPLORER_ROWS}),
    Format("ethereum-etl, BigQuery or cryo token transfers", f"{_ETL} logindex tokenaddress|erc20",
           TOKEN),
    Format("ethereum-etl, BigQuery or cryo transactions", f"{_ETL} nonce transactionindex",
           NORMAL, traits={NEEDS_OUTCOME}),
    Format("edge list of internal transfers", "parenttransactionhash|parenttxnhash|parenttxfrom",
           INTERNAL, None),
    EDGES,
)  # fmt: skip
