"""The clustering methods, one to a folder."""
