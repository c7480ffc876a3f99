"""Exact nearest neighbours, and pairs within a radius."""
