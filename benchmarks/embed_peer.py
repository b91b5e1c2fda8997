"""Runs fastnode2vec inside its own environment: `python embed_peer.py EDGES OUT SETTINGS`."""

import json
import sys
import time

import numpy as np
from fastnode2vec import Graph, Node2Vec


def embed(edges, settings):
    graph = Graph(edges, directed=False, weighted=False, verbose=False)
    model = Node2Vec(
        graph,
        dim=settings["dimensions"],
        walk_length=settings["walk_length"],
        window=settings["window"],
        p=settings["p"],
        q=settings["q"],
        workers=settings["threads"],
        alpha=settings["rate"],
    )
    model.train(epochs=settings["walks"], verbose=False)  # its epoch is one walk from each node
    return model.wv


if __name__ == "__main__":
    edges, settings = np.load(sys.argv[1]).tolist(), json.loads(sys.argv[3])
    embed(edges[:100], settings)  # compile first
    wall, cpu = time.perf_counter(), time.process_time()
    vectors = embed(edges, settings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    nodes = np.array(vectors.index_to_key)
    np.savez(sys.argv[2], nodes=nodes, vectors=vectors.vectors, wall=wall, cpu=cpu)
