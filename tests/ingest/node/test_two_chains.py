"""A made-up theft on two real nodes, with a contract that logs Across's events at its addresses."""

import json

from ingest.address import to_hex
from tests.ingest.bridges.logs import ACROSS
from tests.ingest.labels.services import dune_wallets, write_mirror
from tests.ingest.node.anvil import calldata, running_anvil
from tests.support.chains import ARBITRUM, contract
from tests.support.world import run

COIN = 10**18
SPOKE_POOL = """
event FundsDeposited:
    inputToken: bytes32
    outputToken: bytes32
    inputAmount: uint256
    outputAmount: uint256
    destinationChainId: indexed(uint256)
    depositId: indexed(uint256)
    quoteTimestamp: uint32
    fillDeadline: uint32
    exclusivityDeadline: uint32
    depositor: indexed(bytes32)
    recipient: bytes32
    exclusiveRelayer: bytes32
    message: Bytes[1]

@external
@payable
def deposit(recipient: address, chain_id: uint256):
    log FundsDeposited(
        inputToken=empty(bytes32), outputToken=empty(bytes32), inputAmount=msg.value,
        outputAmount=msg.value, destinationChainId=chain_id, depositId=1, quoteTimestamp=0,
        fillDeadline=0, exclusivityDeadline=0, depositor=convert(msg.sender, bytes32),
        recipient=convert(recipient, bytes32), exclusiveRelayer=empty(bytes32), message=b"",
    )

FILLED_RELAY: constant(bytes32) = 0x44b559f101f8fbcc8a0ea43fa91a05a729a5ea6e14a7c75aa750374690137208

@external
@payable
def fill(recipient: address):
    one: bytes32 = convert(1, bytes32)  # the first chain's ID, and the deposit's number
    raw_log([FILLED_RELAY, one, one, empty(bytes32)], abi_encode(empty(uint256[15])))
    raw_call(recipient, b"", value=msg.value)
"""


def pay(anvil, *details):
    tx_hash = anvil.send(*details)
    anvil.mine()
    return tx_hash


def test_a_theft_is_followed_across_a_bridge_by_one_command(database_url, tmp_path):
    (tmp_path / "second").mkdir()
    with (
        running_anvil(tmp_path, "--chain-id=1", "--timestamp=1740009000") as here,
        running_anvil(tmp_path / "second", "--chain-id=42161", "--timestamp=1740000000") as there,
    ):
        victim, thief, relayer, recipient, mule, exchange, shop = here.accounts[:7]
        code = here.call("eth_getCode", here.deploy(relayer, SPOKE_POOL), "latest")
        here.call("anvil_setCode", ACROSS, code)
        pool = to_hex(contract(ARBITRUM, "Across"))
        there.call("anvil_setCode", pool, code)
        pay(here, victim, thief, 30 * COIN)
        pay(here, thief, ACROSS, 30 * COIN, calldata("deposit(address,uint256)", recipient, 42161))

        there.call("anvil_setBalance", recipient, hex(5 * COIN + 10**16))
        there.call("anvil_setBalance", mule, hex(10**16))
        pay(there, recipient, shop, 5 * COIN)  # hours before, so none of the theft
        there.call("evm_increaseTime", 10_000)
        there.call("evm_mine")
        pay(there, relayer, pool, 30 * COIN, calldata("fill(address)", recipient))
        pay(there, recipient, mule, 30 * COIN)
        pay(there, mule, shop, COIN)
        pay(there, mule, exchange, 29 * COIN)

        wallets = dune_wallets((exchange, "ChangeNOW", "ChangeNOW 1"))
        settings = {
            "SCAMGRAPH_DATABASE_URL": database_url,
            "SCAMGRAPH_RPC": f"{there.url} {here.url}",
            "SCAMGRAPH_LABEL_MIRROR": str(write_mirror(tmp_path / "lists", {"cex_evms": wallets})),
        }
        result = run("crawl", "--seeds", thief, "--json", **settings)

    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    (crossing,) = found["crossings"]
    assert (crossing["recipient"], crossing["rule"]) == (recipient, "crossing")
    (reached,) = found["all_chains"]["exits"]
    assert (reached["chain"], reached["owner"]) == ("arbitrum", "ChangeNOW")
    assert 28.9 < float(reached["totals"][0]["traced"]) <= 29  # less the share of their gas
