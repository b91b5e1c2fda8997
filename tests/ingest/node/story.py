"""A made-up theft on anvil. Each step states the transfers that it should give."""

from pathlib import Path

from eth_account import Account
from eth_utils import keccak, to_checksum_address

from ingest.asset import nft_key
from ingest.providers.node.history import RECENT_BLOCKS
from ingest.transfer import ETH, Kind, Transfer
from tests.ingest.node.anvil import calldata, compiled

ACTOR = (Path(__file__).parent / "actor.vy").read_text()
ETHER = 10**18
NATIVE_LOGGER = "0x" + "ff" * 19 + "fe"


def raw(text):
    return bytes.fromhex(text[2:])


def nft(kind, collection, token_id):
    """Stands for a token in a step's `logs`."""
    return kind, nft_key(raw(collection), token_id)


def made_up(name):
    return "0x" + keccak(text=name)[:20].hex()


class Script:
    """Sends transactions, and writes down their rows without reading a trace or a log."""

    def __init__(self, anvil):
        self.anvil, self.transfers, self.steps = anvil, [], {}
        self._pending = []

    def step(self, name, sender, to, value=0, data="0x", *, pays=(), logs=(), fails=False, **more):
        self.steps[name] = tx_hash = self.anvil.send(sender, to, value, data, **more)
        self._pending.append((tx_hash, sender, to, value, pays, logs, fails))

    def mine(self):
        number = self.anvil.mine()
        time = int(self.anvil.call("eth_getBlockByNumber", hex(number), False)["timestamp"], 16)
        for index, (tx_hash, sender, to, value, pays, logs, fails) in enumerate(self._pending):
            receipt = self.anvil.call("eth_getTransactionReceipt", tx_hash)
            assert receipt["status"] == hex(not fails)
            gas = int(receipt["gasUsed"], 16), int(receipt["effectiveGasPrice"], 16)
            tx = self.anvil.call("eth_getTransactionByHash", tx_hash)
            signed = *gas, int(tx["nonce"], 16), tx["input"] != "0x"
            where = number, time, raw(tx_hash)
            parties = raw(sender), raw(to or receipt["contractAddress"] or "0x" + "00" * 20)
            self.transfers += [
                Transfer(*where, Kind.NORMAL, *parties, ETH, value, fails, index, *signed),
                *(Transfer(*where, Kind.INTERNAL, raw(a), raw(b), ETH, n) for a, b, n in pays),
                *(
                    Transfer(*where, kind, raw(a), raw(b), asset, n, tx_index=index)
                    for token, a, b, n in logs
                    for kind, asset in [(Kind.TOKEN, raw(token)) if token[:2] == "0x" else token]
                ),
            ]
        self._pending = []

    def deploy(self, name, sender, value=0):
        self.step(name, sender, None, value, compiled(ACTOR))
        self.mine()
        return self.anvil.call("eth_getTransactionReceipt", self.steps[name])["contractAddress"]

    def log(self, name, signer, token, sender, receiver, amount, times=1):
        data = calldata(
            "log_transfers(address,address,uint256,uint256)", sender, receiver, amount, times
        )
        logs = [] if token == NATIVE_LOGGER else [(token, sender, receiver, amount)] * times
        self.step(name, signer, token, data=data, logs=logs)

    def of_step(self, name):
        return [row for row in self.transfers if row.tx_hash == raw(self.steps[name])]


class Story(Script):
    """Its first part lies deep enough to be found through an index; its last is recent."""

    def __init__(self, anvil):
        super().__init__(anvil)
        self.builder, self.victim, self.thief, self.mule, self.stranger = anvil.accounts[:5]
        self.heir, self.lookalike, self.nobody = map(made_up, ("heir", "lookalike", "nobody"))
        self.relay, self.library, self.token, self.junk = (
            self.deploy(name, self.builder) for name in ("relay", "library", "token", "junk")
        )
        anvil.call("anvil_setCode", NATIVE_LOGGER, anvil.call("eth_getCode", self.token, "latest"))
        self._move_ether()
        self._log_tokens()
        self._delegate_an_account()
        self.settled = anvil.head
        anvil.mine(RECENT_BLOCKS + 5)
        self.pay("recent", self.mule, self.heir, 3)
        self.log("recent token", self.mule, self.token, self.mule, self.heir, 4)
        self.mine()
        self.head = anvil.mine(2)

    def pay(self, name, sender, to, value):
        data = calldata("forward(address)", to)
        self.step(name, sender, self.relay, value, data, pays=[(self.relay, to, value)])

    def _move_ether(self):
        thief, mule, relay, library = self.thief, self.mule, self.relay, self.library
        self.step("theft", self.victim, thief, 100 * ETHER)
        self.step("nothing", self.stranger, thief)
        self.step("to itself", thief, thief, 1)
        self.pay("forward", thief, mule, 10 * ETHER)
        self.mine()
        halves = calldata("forward_in_halves(address)", mule)
        self.step("halves", thief, relay, 8, halves, pays=[(relay, mule, 4)] * 2)
        revert = calldata("forward_then_revert(address)", self.nobody)
        self.step("revert", thief, relay, ETHER, revert, fails=True)
        swallow = calldata("try_then_refund(address,address)", library, self.nobody)
        self.step("swallow", thief, relay, ETHER, swallow, pays=[(relay, thief, ETHER)])
        self.mine()
        delegate = calldata("delegate(address,address)", library, mule)
        self.step("delegate", thief, relay, ETHER, delegate, pays=[(relay, mule, ETHER)])
        child = "0x" + keccak(b"\xd6\x94" + raw(relay) + b"\x01")[12:].hex()  # of RLP(relay, nonce)
        self.step("spawn", thief, relay, 7, calldata("spawn()"), pays=[(relay, child, 7)])
        self.step("failed creation", thief, None, 9, "0xfe", fails=True)
        self.mine()
        vault = self.deploy("vault", mule, 2 * ETHER)
        destroy = calldata("destroy(address)", self.heir)
        self.step("destroy", mule, vault, data=destroy, pays=[(vault, self.heir, 2 * ETHER)])
        self.mine()

    def _log_tokens(self):
        thief, mule, stranger, token = self.thief, self.mule, self.stranger, self.token
        self.log("token", thief, token, thief, mule, 500)
        self.log("twins", thief, token, thief, mule, 50, times=2)
        self.log("token to itself", mule, token, mule, mule, 6)
        self.mine()
        self.log("poison", stranger, token, thief, self.lookalike, 0)
        self.log("forged", stranger, self.junk, thief, self.lookalike, 2**256 - 1)
        self.log("native", stranger, NATIVE_LOGGER, thief, mule, ETHER)
        self.mine()
        odd = nft(Kind.ERC721, token, 2**256 - 1)
        data = calldata("log_oddities(address,address)", thief, mule)
        self.step("oddities", stranger, token, data=data, logs=[(odd, thief, mule, 1)])
        self.mine()

    def _delegate_an_account(self):
        account = Account.from_key(keccak(text="delegated"))
        self.delegated = delegated = account.address.lower()
        grant = {"chainId": 0, "address": to_checksum_address(self.library), "nonce": 0}
        signed = account.sign_authorization(grant)
        numbers = {
            "chainId": 0,
            "nonce": 0,
            "yParity": signed.y_parity,
            "r": signed.r,
            "s": signed.s,
        }
        authorization = {"address": self.library} | {k: hex(n) for k, n in numbers.items()}
        self.step(
            "delegated pays",
            self.thief,
            delegated,
            5,
            calldata("forward(address)", self.mule),
            pays=[(delegated, self.mule, 5)],
            authorizationList=[authorization],
        )
        self.log("delegated logs", self.thief, delegated, delegated, self.mule, 11)
        self.mine()

    @property
    def addresses(self):
        done = [row for row in self.transfers if not row.failed]
        return sorted({party for row in done for party in (row.sender, row.receiver)})
