"""Locality-sensitive hashing: near-duplicate sets and directions, found without comparing every pair."""

from fastclust.lsh.search import SimilarPairs, cluster, similar_pairs
from fastclust.lsh.sketches import minhash, simhash

__all__ = ["SimilarPairs", "cluster", "minhash", "simhash", "similar_pairs"]
