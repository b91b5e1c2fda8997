"""Writes made-up transfers as each supported tool would."""

import csv
import io
import json
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Context, Decimal
from typing import NamedTuple

from ingest.address import to_hex
from ingest.kinds import FUNGIBLE_KINDS
from ingest.transfer import ETH, Kind, Transfer
from tests.ingest.files.rows import USDT, A, B, raw, tx

NORMAL, INTERNAL, TOKEN = ALL = FUNGIBLE_KINDS
BLOCK, TIME = 21_000_000, 1_729_345_547
ZERO = "0x" + "00" * 20


def paid(number=1, value=10**18, kind=NORMAL, sender=A, receiver=B, failed=False):
    asset = raw(USDT) if kind is TOKEN else ETH
    place = (BLOCK + number, TIME + 12 * number, raw(tx(number)))
    return Transfer(*place, kind, raw(sender), raw(receiver), asset, value, failed)


def essence(transfers):
    return sorted(
        (t.block, t.timestamp, t.tx_hash, t.kind, t.sender, t.receiver, t.asset, t.value, t.failed)
        for t in transfers
    )


def spellings(t, n):
    """What the templates below may name, of a file's nth transfer."""
    moment = datetime.fromtimestamp(t.timestamp, UTC)
    whole = Decimal(t.value).scaleb(-6 if t.asset else -18, Context(prec=99))

    def by_kind(*words):
        return words[t.kind]

    def by_outcome(good, bad):
        return bad if t.failed else good

    return {
        "hash": to_hex(t.tx_hash), "from": to_hex(t.sender), "to": to_hex(t.receiver),
        "n": n, "block": t.block,
        "hexblock": hex(t.block), "unix": t.timestamp,
        "date": f"{moment:%Y-%m-%d %H:%M:%S}", "iso": f"{moment:%Y-%m-%dT%H:%M:%S}.000Z",
        "raw": t.value, "hex": hex(t.value), "whole": f"{whole:f}", "grouped": f"{whole:,f}",
        "usdt": USDT, "token": USDT if t.asset else "", "or0": USDT if t.asset else ZERO,
        "asset": USDT if t.asset else "ETH", "kind": str(t.kind),
        "symbol": by_kind("ETH", "ETH", "USDT"), "native": by_kind("native", "native", "USDT"),
        "decimals": by_kind(18, 18, 6), "path": by_kind("[]", f"[{n}]", ""),
        "category": by_kind("external", "internal", "erc20"),
        "standard": by_kind("native", "native", "erc20"),
        "filter": by_kind("Tx", "Internal Tx", "ERC-20"),
        "named": by_kind("Ethereum(ETH)", "Ethereum(ETH)", "Tether USD(USDT)"),
        "arkham": by_kind("external", "internal", ""),
        "by_contract": by_kind("false", "true", "false"),
        "zerion": by_kind("eth", "eth", USDT), "confirmed": by_outcome("Confirmed", "Failed"),
        "other": "0x" + "71" * 20,
        "event": by_kind("", "", n),
        "price": by_kind(9, "", 9), "frame": by_kind("None", "0_1", "None"),
        "error": by_outcome(0, 1), "ok": by_outcome(1, 0), "success": by_outcome("true", "false"),
        "web": by_outcome("", "Error(0)"), "scout": by_outcome("ok", "error"),
        "page": by_outcome("Success", "Error in Main Txn : execution reverted"),
        "reason": by_outcome("", "Reverted"),
    }  # fmt: skip


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def nested(row):
    """Makes an object of the columns `a.b` and `a.c`."""
    whole = {}
    for name, cell in row.items():
        outer, _, inner = name.partition(".")
        whole[outer] = whole.get(outer, {}) | {inner: cell or None} if inner else cell
    return whole


def wrapped(*path):
    def wrap(rows):
        value = list(map(nested, rows))
        for name in reversed(path):
            value = {name: value, "cursor": None}
        return json.dumps(value)

    return wrap


def within(name, outer, *path):
    """Lists each row inside an entry that has the columns `outer`."""

    def wrap(rows):
        entries = [
            {key: row[key] for key in outer.split()}
            | {name: [{key: cell for key, cell in row.items() if key not in outer.split()}]}
            for row in rows
        ]
        return wrapped(*path)(entries)

    return wrap


class Writer(NamedTuple):
    kinds: tuple[Kind, ...]
    template: str  # NAME=CELL, between commas
    wrap: Callable = as_csv
    shows_failures: bool = True
    options: dict = {}  # noqa: RUF012

    def holds(self, transfer):
        return transfer.kind in self.kinds and (self.shows_failures or not transfer.failed)

    def write(self, transfers):
        cells = [cell.strip().split("=") for cell in self.template.split(",")]
        spelled = [spellings(transfer, n) for n, transfer in enumerate(transfers, 1)]
        rows = [{name: text.format(**each) for name, text in cells} for each in spelled]
        return self.wrap(rows)


_WEB = "Transaction Hash={hash},Blockno={block},UnixTimestamp={unix},DateTime (UTC)={date}"
_PAGE = (
    "Status={page},Method=Transfer,Blockno={block},DateTime (UTC)={date},From={from},"
    "From_Nametag=,To={to},To_Nametag=Some Token,Value (USD)=$1.00"
)
_API = "blockNumber={block},timeStamp={unix},hash={hash},from={from},to={to},value={raw}"
_SCOUT = (
    "TxHash={hash},BlockNumber={block},UnixTimestamp={date}.000000Z,FromAddress={from},"
    "ToAddress={to}"
)
_DUNE = "block_time={date}.000 UTC,block_number={block},from={from},to={to}"
_ETL = "block_number={block},block_timestamp={date} UTC,from_address={from},to_address={to}"
_COVALENT = "block_signed_at={iso},block_height={block},tx_hash={hash},successful={success}"
_SPIDER = "address_from={from},address_to={to},block_number={block},timestamp={unix},value={raw}"
_BY_NAME = {"token": {"USDT": USDT}}

WRITERS = {
    "etherscan": Writer((NORMAL,), _WEB + """,From={from},To={to},ContractAddress=,
        Value_IN(ETH)=0,Value_OUT(ETH)={whole},TxnFee(ETH)=0.1,Status={web},ErrCode=,Method=Swap"""),
    "etherscan-internal": Writer((INTERNAL,), _WEB + """,ParentTxFrom={to},ParentTxTo={from},
        ParentTxETH_Value=0,From={from},TxTo={to},ContractAddress=,Value_IN(ETH)={whole},
        Value_OUT(ETH)=0,Status=0,ErrCode=,Type=call"""),
    "etherscan-tokens": Writer((TOKEN,), _WEB + """,From={from},To={to},TokenValue={grouped},
        USDValueDayOfTx=$1,ContractAddress={usdt},TokenName=Tether,TokenSymbol=USDT"""),
    "export-token-" + USDT: Writer(
        (TOKEN,), _WEB + ",From={from},To={to},Quantity={grouped},Method=Transfer"),
    "page": Writer(
        (NORMAL,), "Transaction Hash={hash}," + _PAGE + ",Amount={grouped} ETH,Txn Fee=1"),
    "page-internal": Writer(
        (INTERNAL,), "Parent Transaction Hash={hash}," + _PAGE + ",Amount={grouped} ETH"),
    "page-tokens": Writer((TOKEN,), "Transaction Hash={hash}," + _PAGE
        + ",Amount={grouped},Token=Tether USD (USDT)", options=_BY_NAME),
    "advanced-filter": Writer(ALL, """Transaction Hash={hash},Status={page},Type={filter},
        Method=,Block={block},Age={iso},From={from},From_NameTag=,From_Note=,To={to},To_NameTag=,
        To_Note=,Amount={whole},Value (USD)=$1,Asset={named},Txn Fee=2e-05""", options=_BY_NAME),
    "api": Writer((NORMAL,), _API + ",nonce=3,isError={error},txreceipt_status={ok},input=0x",
        wrapped("result")),
    "api-internal": Writer((INTERNAL,), _API + ",type=call,traceId=0,isError=0,errCode=",
        wrapped("result")),
    "api-tokens": Writer((TOKEN,), _API + ",contractAddress={usdt},tokenDecimal=6,input=deprecated",
        wrapped("result")),
    "blockscout": Writer((NORMAL,), _SCOUT + """,ContractAddress=,Type=OUT,Value={raw},Fee=1,
        Status={scout},ErrCode={reason},CurrentPrice=1,TxDateOpeningPrice=,MethodName=swap"""),
    "blockscout-internal": Writer((INTERNAL,), _SCOUT + """,Index={n},TxIndex=4,ContractAddress=,
        Type=call,CallType=call,Gas=1,GasUsed=0,Value={raw},Input=0x,Output=0x,ErrCode=,Fee=0"""),
    "blockscout-tokens": Writer((TOKEN,), _SCOUT + """,TokenContractAddress={usdt},Type=IN,
        TokenDecimals=6,TokenSymbol=USDT,TokensTransferred={raw},TransactionFee=1,Status=ok,
        ErrCode="""),
    "blockscout-filter": Writer((TOKEN,), """TxHash={hash},Type=ERC-20,MethodId=0xa9059cbb,
        UtcTimestamp={date}.000000Z,FromAddress={from},ToAddress={to},CreatedContractAddress=,
        Value=,
        TokenContractAddressHash={usdt},TokenDecimals=6,TokenSymbol=USDT,TokenValue={whole},
        TokenID=,BlockNumber={block},Fee=1,CurrentPrice="""),
    "dune": Writer((NORMAL,), _DUNE + """,value={raw},gas_limit=1,gas_price=9,gas_used=21000,
        nonce=1,index=2,success={success},data=0x,hash={hash},type=DynamicFee,access_list=[]"""),
    "dune-traces": Writer((NORMAL, INTERNAL), _DUNE + """,value={raw},gas_used=1,success={success},
        tx_index=2,sub_traces=0,error={reason},tx_success={success},tx_hash={hash},
        trace_address={path},type=call,address=,code=,call_type=call,input=0x,refund_address="""),
    "dune-transfers": Writer(ALL, _DUNE + """,unique_key=k,blockchain=ethereum,
        block_month=2024-10-01,tx_hash={hash},evt_index={event},trace_address={path},
        token_standard={standard},tx_from={to},tx_to={from},tx_index=1,contract_address={or0},
        symbol={symbol},amount_raw={raw},amount=1.5,price_usd=1,amount_usd=1""", as_csv, False),
    "dune-events": Writer((TOKEN,), """contract_address={usdt},evt_tx_hash={hash},evt_tx_from={to},
        evt_tx_to={usdt},evt_index={n},evt_block_time={date}.000 UTC,evt_block_number={block},
        evt_block_date=2024-10-19,from={from},to={to},value={raw}""", wrapped("result", "rows")),
    "bigquery": Writer((NORMAL,), _ETL + """,hash={hash},nonce=1,transaction_index=2,value={raw},
        input=0x12,receipt_contract_address=,receipt_status={ok},transaction_type=2"""),
    "bigquery-traces": Writer((NORMAL, INTERNAL), _ETL + """,transaction_hash={hash},value={raw},
        trace_type=call,call_type=call,reward_type=,trace_address={path},error={reason},status={ok},
        trace_id=call_{hash}_,subtraces=0"""),
    "bigquery-tokens": Writer((TOKEN,), _ETL + """,token_address={usdt},value={raw},
        transaction_hash={hash},log_index={n}"""),
    "google-tokens": Writer((TOKEN,), _ETL + """,transaction_hash={hash},event_index={n},
        batch_index=,address={usdt},event_type=ERC-20,event_hash={hash},event_signature=Transfer,
        operator_address=,token_id=,quantity={raw},removed=false"""),
    "google-traces": Writer((NORMAL,), """block_number={block},block_timestamp={date} UTC,
        transaction_hash={hash},trace_type=call,trace_address={path},subtrace_count=0,
        action.from_address={from},action.to_address={to},action.call_type=call,action.value={raw},
        action.value_lossless={raw},action.refund_balance=,result.gas_used=1,result.output=0x,
        error={reason}"""),
    "alchemy": Writer(ALL, """blockNum={hexblock},uniqueId={hash}:{n},hash={hash},
        from={from},to={to},value=1.5,erc721TokenId=,erc1155Metadata=,tokenId=,asset={symbol},
        category={category},rawContract.value={hex},rawContract.address={token},
        rawContract.decimal=0x6,metadata.blockTimestamp={iso}""",
        wrapped("result", "transfers"), False),
    "moralis": Writer((NORMAL,), _ETL + """,hash={hash},nonce=1,transaction_index=2,value={raw},
        receipt_status={ok},transaction_fee=0.1,category=token swap,summary=Sent 1 ETH,
        possible_spam=false,from_address_entity=Base""", wrapped("result")),
    "moralis-tokens": Writer((TOKEN,), _ETL + """,token_name=Tether,token_symbol=USDT,
        token_logo=x,token_decimals=6,address={usdt},transaction_hash={hash},log_index={n},value={raw},
        value_decimal={whole},verified_contract=true,security_score=99""", wrapped("result")),
    "covalent": Writer((NORMAL,), _COVALENT + """,tx_offset=1,miner_address={from},
        from_address={from},to_address={to},value={raw},value_quote=1,pretty_value_quote=$1,
        gas_metadata.contract_address=0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee,gas_spent=21000""",
        wrapped("data", "items")),
    "covalent-tokens": Writer((TOKEN,), _COVALENT + """,from_address={from},to_address={to},
        contract_decimals=6,contract_name=Tether,contract_ticker_symbol=USDT,
        contract_address={usdt},logo_url=x,transfer_type=IN,delta={raw},balance=,delta_quote=1""",
        within("transfers", "block_signed_at block_height tx_hash successful", "data", "items")),
    "spider": Writer(ALL, _SPIDER + """,contract_address={or0},decimals={decimals},gas=1,
        gas_price={price},hash={hash},symbol={native},token_id=""", as_csv, False),
    "spider-old": Writer(ALL, "id={hash}_{frame}_{native}_{token}," + _API
        + ",symbol={native}_{token},contractAddress={token}", as_csv, False),
    "spider-tokens": Writer((TOKEN,), _SPIDER + """,transaction_hash={hash},log_index={n},
        contract_address={usdt}"""),
    "arkham": Writer(ALL, """transactionHash={hash},fromAddress={from},fromLabel=Safe,
        fromIsContract={by_contract},toAddress={to},toLabel=USDT Thief,toIsContract=false,
        tokenAddress={token},type={arkham},blockTimestamp={iso},blockNumber={block},
        blockHash={hash},tokenName=Name,tokenSymbol={symbol},tokenDecimals={decimals},
        unitValue={whole},tokenId=tether,historicalUSD=1.5,chain=ethereum""", as_csv, False),
    "scamgraph": Writer(ALL, """source={from},target={to},value={raw},asset={asset},
        amount={whole},traced=1,block={block},timestamp={iso},tx_hash={hash},kind={kind},gas_used=,
        gas_price=,symbol=FORGED,usd=1.5,traced_usd=1.5""", as_csv, False),
    "edges": Writer(ALL, """from={from},to={to},value_eth={whole},asset={asset},
        block={block},time={date},hash={hash},kind={kind},success={ok},note=by hand"""),
}  # fmt: skip

_ZERION = """Date=10/19/2024,Time=14:45,Transaction Type=Send,Status={confirmed},Application=Base,
    Accounting Type=Spend,IN Amount={whole},IN Currency={symbol},IN Currency Address={zerion},
    OUT Amount=,OUT Currency=,OUT Currency Address=,IN Fiat Amount=9,IN Fiat Currency=USD,
    Fee Amount=0.001,Fee Currency=ETH,Sender={from},Receiver={to},Tx Hash={hash},Timestamp={iso},
    Changes JSON=[]"""
# These give no block.
WALLETS = {
    "safe": Writer((INTERNAL, TOKEN), """Nonce=7,Safe Address={from},From Address={from},
        To Address={to},Transaction Hash={hash},Contract Address={other},
        Amount={whole},Asset Type={standard},Asset Symbol={symbol},Created at=2024-10-01T08:00:00Z,
        Executed at={iso},Proposer Address={other},Note=,
        Amount Gas=0,Gas token=ETH""", options=_BY_NAME),
    "zerion-sent": Writer((NORMAL, TOKEN), _ZERION.replace("IN ", "Sell ").replace("OUT ", "Buy ")),
    "zerion-got": Writer((NORMAL, TOKEN), _ZERION.replace("IN ", "Buy ").replace("OUT ", "Sell ")),
}  # fmt: skip
