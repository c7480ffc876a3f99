"""One source serves every CPU: each panel shape runs here, and other CPUs' code compiles."""

import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from fastclust.simd.access import load, store
from fastclust.simd.target import LANES, ROWS
from fastclust.simd.tile import dot_tile
from tests.processes import output_of, start_python

CHOSEN = "equals_reference and numba and (noise or ties or huge or boundary or wanted)"
SUITE = f"import pytest, sys; sys.exit(pytest.main(['-q', 'tests', '-k', {CHOSEN!r}]))"


def test_both_panel_shapes_under_bounds_checking():
    runs = [start_python(SUITE, FASTCLUST_PANEL_BYTES=size, NUMBA_BOUNDSCHECK="1") for size in ("64", "128")]
    assert all("passed" in output for output in list(map(output_of, runs)))


@pytest.mark.parametrize("start", [-1, 1])
def test_vector_access_is_bounds_checked(start):
    copy = numba.njit(boundscheck=True)(lambda array, start: store(array, 0, load(array, start)))
    with pytest.raises(IndexError):
        copy(np.zeros(LANES, np.float32), start * (1 + LANES * (start < 0)))


@pytest.mark.parametrize(
    ("triple", "cpu", "instruction"),
    [
        ("x86_64-linux-gnu", "haswell", "vfmadd.*ymm"),
        ("x86_64-linux-gnu", "znver4", "vfmadd.*zmm"),
        ("aarch64-linux-gnu", "neoverse-n1", r"fmla.*\.4s"),
    ],
)
def test_the_tile_compiles_to_vector_instructions(triple, cpu, instruction):
    tile = numba.njit(_nrt=False, no_cfunc_wrapper=True)(
        lambda panels, rows, out: dot_tile(panels, 0, rows, 0, rows.shape[1], out, 0)
    )
    out = np.empty((ROWS, LANES), np.float32)
    tile(np.ones((1, 70, LANES), np.float32), np.ones((ROWS, 70), np.float32), out)
    assert (out == 70).all()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=cpu)
    except RuntimeError:
        pytest.skip(f"this llvmlite cannot compile for {triple}")
    module = llvm.parse_assembly(tile.inspect_llvm(tile.signatures[0]))
    module.triple, module.data_layout = triple, str(machine.target_data)
    assert len(re.findall(instruction, machine.emit_assembly(module))) >= ROWS
