"""Density-ratio clustering. Start reading at `ratio.py`."""
