"""Made-up logs in the shape of real bridges' events."""

import eth_abi
from eth_utils import keccak

from ingest.receipt import EventLog

ACROSS = "0x5c7bcd6e7de5423a257d81b442095a1a6ced35c5"
THORCHAIN = "0xd37bbe5744d730a1d98d8dc97c42f0ca46ad7146"


def log(contract, topic, indexed, types, values):
    topics = [topic, *("0x" + eth_abi.encode([t], [v]).hex() for t, v in indexed)]
    return EventLog(contract, topics, "0x" + eth_abi.encode(types, values).hex())


def word(address):
    return address.rjust(32, b"\0")


def across(sender, recipient, amount, chain=42161, message=b"", contract=ACROSS, deposit=7):
    return log(
        contract,
        "0x32ed1a409ef04c7b0227189c3a103dc5ac10e775a15b785dcc510201f7c25ad3",
        [("uint256", chain), ("uint256", deposit), ("bytes32", word(sender))],
        [*["bytes32"] * 2, *["uint256"] * 2, *["uint32"] * 3, *["bytes32"] * 2, "bytes"],
        [b"", b"", amount, amount, 0, 0, 0, word(recipient), b"", message],
    )


def thorchain(memo, amount=5):
    topic = "0x" + keccak(text="Deposit(address,address,uint256,string)").hex()
    nobody = ("address", bytes(20))
    return log(THORCHAIN, topic, [nobody, nobody], ["uint256", "bytes"], [amount, memo])


def fill(contract, origin, deposit, recipient):
    """Across's `FilledRelay`."""
    head = [*["bytes32"] * 2, *["uint256"] * 3, *["uint32"] * 2, *["bytes32"] * 4]
    return log(
        contract,
        "0x44b559f101f8fbcc8a0ea43fa91a05a729a5ea6e14a7c75aa750374690137208",
        [("uint256", origin), ("uint256", deposit), ("bytes32", b"")],
        [*head, "(bytes32,bytes32,uint256,uint8)"],
        [b"", b"", 0, 0, 0, 0, 0, b"", b"", word(recipient), b"", (b"", b"", 0, 0)],
    )


def portal_deposit(contract, sender, amount):
    """Of coin that is sent straight to a rollup's portal."""
    topic = "0x" + keccak(text="TransactionDeposited(address,address,uint256,bytes)").hex()
    indexed = [("address", sender), ("address", sender), ("uint256", 0)]
    return log(contract, topic, indexed, ["bytes"], [amount.to_bytes(32) * 2 + bytes(9)])
