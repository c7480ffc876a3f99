"""k-means on rows that are read a chunk at a time."""
