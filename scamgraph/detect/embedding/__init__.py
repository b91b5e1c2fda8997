"""Biased random walks and skip-gram: Aparecium, DeepWalk, node2vec and trans2vec."""
