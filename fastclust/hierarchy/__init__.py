"""Agglomerative clustering: a tree that is built by merging, and its cuts."""
