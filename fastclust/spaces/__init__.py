"""Two collections of items under one metric, as blocks of distances. Every consumer works from those."""
