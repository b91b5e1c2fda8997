"""What a row of transfers can say, and the names under which files say it."""

from typing import NamedTuple

from ingest.files.advice import Option


class Fields(NamedTuple):
    """One row's cells by meaning.

    The defaults are no cells. They list the `column_key`s under which files give each field, and
    the first that a file has is used. A frame is one call in a trace.
    """

    block: str = "blocknumber blockno block blockheight blocknum evtblocknumber"
    time: str = (
        "unixtimestamp timestamp blocktimestamp datetimeutc datetime blocktime evtblocktime "
        "blocksignedat metadatablocktimestamp utctimestamp timeutc dateutc date time"
    )
    time_of_day: str = "time"
    hash: str = (
        "txhash transactionhash hash txnhash evttxhash parenttransactionhash parenttxnhash "
        "txid tx transaction"
    )
    position: str = "transactionindex transactionposition txindex txoffset evttxindex"
    sender: str = (
        "from fromaddress addressfrom actionfrom actionfromaddress fromwallet source sender src "
        "sourceaddress"
    )
    receiver: str = (
        "to txto toaddress addressto actionto actiontoaddress towallet target receiver recipient "
        "dst destination targetaddress"
    )
    created: str = (
        "receiptcontractaddress resultaddress createdcontractaddress createdcontract "
        "actionaddress actionselfdestructedaddress"
    )
    heir: str = "refundaddress actionrefundaddress"  # of a contract that destroyed itself
    bequest: str = "actionbalance actionrefundbalancelossless actionrefundbalance"
    contract: str = "contractaddress"  # the token, or else what the row created
    value: str = (
        "valuestring actionvaluestring actionvaluelossless actionvalue valuebinary "
        "actionvaluebinary valuelossless amountraw rawamount valueraw rawvalue tokenvalue valuein "
        "valuewei amountwei wei value valueeth amounteth amount quantity weight"
    )
    value_out: str = "valueout"
    whole_tokens: str = ""  # where `value` is for the coin alone
    value_in: str = ""  # this and the next two: of what came in, where that has columns of its own
    asset_in: str = ""
    symbol_in: str = ""
    asset: str = (
        "tokenaddress tokencontractaddress tokencontractaddresshash erc20 tokencontract "
        "asset token currency"
    )
    symbol: str = "tokensymbol symbol contracttickersymbol ticker"
    token_name: str = "tokenname contractname"
    decimals: str = "tokendecimal tokendecimals decimals contractdecimals"
    token_id: str = "tokenid tokenids erc721tokenid"
    copies: str = "values"  # of each NFT of a batch
    kind: str = "kind tokenstandard transfertype txtype"
    is_internal: str = "isinternal internal internaltransaction"
    from_contract: str = "fromiscontract"
    own_contract: str = ""  # whose export it is
    outer: str = ""  # only a transaction has it, so a payment without it is internal
    is_error: str = "iserror failed reverted"
    status: str = "receiptstatus success successful succeeded status txreceiptstatus"
    tx_status: str = "txsuccess txstatus transactionstatus"
    error: str = "error errcode"
    gas_used: str = "receiptgasused gasused gasspent"
    gas_price: str = "receipteffectivegasprice effectivegasprice gasprice"
    frame: str = "tracetype actiontype type"
    call_type: str = "calltype actioncalltype"
    frame_path: str = "traceaddress"
    frame_index: str = ""
    frame_id: str = "traceid"
    log_index: str = "logindex evtindex eventindex"
    row_id: str = "uniqueid"
    nonce: str = "nonce"
    input: str = "input actioninput"
    method: str = "methodid"
    chain: str = "chainid chain blockchain network chainname"


NAMES = {field: names.split() for field, names in Fields._field_defaults.items()}
FIELD_OF = {name: field for field, names in reversed(NAMES.items()) for name in names}

IGNORE = "ignore"
# What `--column` may call a column. Each but the last is also a name that a file may give it.
ROLES = (
    *("from", "to", "value", "value_eth", "value_wei", "block", "time", "hash"),
    *("token_address", "symbol", "decimals", "token_id", "kind", "is_internal"),
    *("success", "failed", "tx_success", "error", "call_type", "trace_address", "chain"),
    *("nonce", "input", "gas_used", "gas_price", IGNORE),
)
# A field in the user's words, where those differ.
WORDS = {
    "sender": "from",
    "receiver": "to",
    "position": "transaction's index",
    "created": "created contract",
    "contract": "token or created contract",
    "asset": "token",
    "outer": "sign of a transaction",
    "from_contract": "whether a contract paid",
    "own_contract": "wallet",
    "is_error": "failed",
    "status": "success",
    "frame": "type",
    "frame_path": "trace address",
}


def column_option(name: str, role: str) -> Option:
    return Option("column", role, name)
