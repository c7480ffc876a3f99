"""Clustering: public functions and their drivers."""
