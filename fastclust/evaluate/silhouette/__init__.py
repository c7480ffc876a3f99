"""Silhouettes. Start reading at `scores.py`."""
