"""Fitting a power law to the tail of a sample. Start reading at `tail_fit.py`."""
