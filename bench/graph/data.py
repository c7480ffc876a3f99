"""Graphs to test and time on: edge lists as (source, target, weight)."""

import csv
import gzip

import numpy as np

import fastclust as fc
from bench.datasets import path

EARTH_KM = 6371


def power_law(alpha=1.3, dmax=21_000, n_bins=44):
    """By default, 0.96M nodes and 5.0M edges."""
    source, target, _ = fc.powerlaw.edges(fc.powerlaw.distribution(alpha, dmax, n_bins), rng=0)
    return source, target, np.random.default_rng(0).random(len(source))


def grid(side=1000):
    """Each cell has an edge to each of its neighbours."""
    cells = np.arange(side * side, dtype=np.int32).reshape(side, side)
    a, b = np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])
    return np.append(a, b), np.append(b, a), np.random.default_rng(0).random(2 * len(a))


def _table(name):
    with gzip.open(path(name), "rt", encoding="utf-8", newline="") as lines:
        return list(csv.reader(lines))


def openflights():
    """The routes whose airports have coordinates: codes, codes, great-circle km, and airlines."""
    places = {row[4]: np.radians([float(row[6]), float(row[7])]) for row in _table("graphs/airports.dat.gz")}
    routes = [row for row in _table("graphs/routes.dat.gz") if row[2] in places and row[4] in places]
    airline, source, target = ([row[column] for row in routes] for column in (0, 2, 4))
    here, there = (np.array([places[code] for code in codes]) for codes in (source, target))
    north, east = np.sin((there - here) / 2).T ** 2
    km = 2 * EARTH_KM * np.arcsin(np.sqrt(north + np.cos(here[:, 0]) * np.cos(there[:, 0]) * east))
    return source, target, km, airline


def wiki_vote():
    """Voters and candidates, by their identifiers."""
    return np.loadtxt(path("graphs/Wiki-Vote.txt.gz"), np.int64, unpack=True)
