"""k-means. Start reading at `fit.py`."""
