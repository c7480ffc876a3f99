"""The rows that k-means runs over, and the state that it keeps about them."""
