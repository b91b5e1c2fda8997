"""Prints the addresses that crypttrace reaches from a seed in ten hops. Runs in its environment.

It would also call public hosts, so its prices are switched off and all but loopback is refused.
"""

import json
import sys


def refuse_all_but_loopback(event, arguments):
    if event == "socket.connect":
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host != "127.0.0.1":
        raise PermissionError(f"{host} is not loopback")


sys.addaudithook(refuse_all_but_loopback)

from crypttrace import config, prices, trace  # noqa: E402
from crypttrace.fetchers import etherscan  # noqa: E402

config.ETHERSCAN_BASE, seed = sys.argv[1:]
config.ETHERSCAN_API_KEY, etherscan.MIN_INTERVAL = "none", 0
prices.native_price = lambda chain: None
reached, outflows = {seed}, trace._outflows


def noting_payees(*arguments):
    found = outflows(*arguments)
    reached.update(payee.lower() for payee, _, _ in found)
    return found


trace._outflows = noting_payees
trace.build_tree(seed, "eth", depth=10, branching=3)
print(json.dumps(sorted(reached)))
