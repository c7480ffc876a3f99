"""Limits on magnitude are written in one module."""

import ast

import numpy as np

from fastclust.runtime import magnitudes
from tests.processes import ROOT

PACKAGE = ROOT / "fastclust"
HOME = PACKAGE / "runtime" / "magnitudes.py"


def extreme_literals(path):
    """Floats too far from 1 to be a tolerance, since float64 has only 16 digits."""
    return [
        f"{path.relative_to(ROOT)}:{node.lineno}: {node.value}"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, float)
        and node.value != 0
        and not 1e-16 <= node.value <= 1e16
    ]


def test_no_other_module_writes_a_limit_as_a_number():
    exempt = {HOME, PACKAGE / "diagnostics" / "hostile.py", *(PACKAGE / "reference").rglob("*.py")}
    assert extreme_literals(HOME)
    assert [found for path in set(PACKAGE.rglob("*.py")) - exempt for found in extreme_literals(path)] == []


def test_values_that_are_not_tiny_differ_by_a_square_that_is_accurate():
    assert np.spacing(magnitudes.TINY_VALUE) ** 2 > magnitudes.SMALLEST_SQUARE
    assert magnitudes.has_tiny_values(np.array([1, -magnitudes.TINY_VALUE / 2]))
    assert not magnitudes.has_tiny_values(np.array([0, magnitudes.TINY_VALUE]))
