"""Nearest centres, distance matrices and diameters."""
