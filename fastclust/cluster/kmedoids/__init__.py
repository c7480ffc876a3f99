"""k-medoids. Start reading at `kmedoids.py`."""
