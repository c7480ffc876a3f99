"""The metric table, and the public distance functions that drive the backends."""
