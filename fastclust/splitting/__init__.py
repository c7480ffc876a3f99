"""Divisive clustering: a tree that is built from the top, by splitting."""
