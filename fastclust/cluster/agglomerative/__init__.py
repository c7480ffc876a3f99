"""Agglomerative clustering. Start reading at `linkage.py`."""
