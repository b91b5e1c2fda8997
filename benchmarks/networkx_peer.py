"""The graph as one would compute it with networkx: python -m benchmarks.networkx_peer URL SEED.

Prints the number of edges and a digest of their hashes. It traces no value and stores nothing.
"""

import hashlib
import sys

import networkx as nx
import psycopg

MAX_HOPS = 10


def digest(hashes) -> str:
    return f"{len(hashes)} {hashlib.sha256(b''.join(sorted(hashes))).hexdigest()}"


def follow(url: str, seed: bytes) -> set[bytes]:
    chain = nx.MultiDiGraph()
    with psycopg.connect(url) as db:
        rows = db.execute(
            """SELECT sender, receiver, tx_hash, block FROM transfers
               WHERE NOT failed AND value > 0 AND sender <> receiver""",
            binary=True,
        )
        chain.add_edges_from((a, b, key, {"block": block}) for a, b, key, block in rows)
    edges = {key for _, _, key in chain.in_edges(seed, keys=True)}
    earliest = frontier = {seed: 0}
    for _ in range(MAX_HOPS):
        reached = {}
        for address, arrival in frontier.items():
            for _, receiver, key, block in chain.out_edges(address, keys=True, data="block"):
                if block >= arrival:
                    edges.add(key)
                    if block < reached.get(receiver, earliest.get(receiver, block + 1)):
                        reached[receiver] = block
        earliest, frontier = earliest | reached, reached
    return edges


if __name__ == "__main__":
    print(digest(follow(sys.argv[1], bytes.fromhex(sys.argv[2][2:]))))
