"""Clusters as the regions that hold more rows than random data would."""
