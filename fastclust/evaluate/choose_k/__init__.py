"""Choosing the number of clusters. Start reading at `choice.py`."""
