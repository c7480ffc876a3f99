"""Top-down clustering. Start reading at `divisive.py`."""
