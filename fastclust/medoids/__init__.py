"""k-medoids: clusters whose centres are items, for data that has no mean."""
