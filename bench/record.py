"""The measured figures, which are CSV files in bench/results. Each row names its commit and CPU."""

import csv
import subprocess
from pathlib import Path

import numba
from llvmlite.binding import get_host_cpu_name

FOLDER = Path(__file__).parent / "results"


def load(name):
    """The rows of a table, as dictionaries of text."""
    with open(FOLDER / f"{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def save(name, rows):
    """Put these rows in a table, in place of those with the same job and case. Other rows stay.

    Figures for a CPU that NUMBA_CPU_NAME names go in a table of their own.
    """
    if not rows:
        return
    if numba.config.CPU_NAME:
        name += f"-{numba.config.CPU_NAME}"
    path = FOLDER / f"{name}.csv"
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=FOLDER, text=True).strip()
    measured = [row | {"commit": commit, "cpu": get_host_cpu_name()} for row in rows]
    earlier = load(name) if path.exists() else []
    latest = {(row["job"], row.get("case")): row for row in earlier + measured}
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(measured[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(latest.values())


def line(row):
    """A row as one line for the terminal."""
    return "  ".join(f"{column}={value}" for column, value in row.items() if value != "")
