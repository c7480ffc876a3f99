"""The table of metrics, and how each one checks, prepares and measures its items."""
