"""The shape of the register tile on the CPU that numba compiles for."""

import os

from numba.core.registry import cpu_target

from fastclust.runtime.cache import build_options

_TRIPLE, CPU_NAME, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
FEATURES = {name[1:] for name in _FEATURES.split(",") if name.startswith("+")}

#: A panel row fills two AVX-512 or AVX2 registers, or four NEON ones. The override lets any CPU
#: test the other shape.
PANEL_BYTES = int(os.environ.get("FASTCLUST_PANEL_BYTES") or (128 if "avx512f" in FEATURES else 64))
if PANEL_BYTES not in (64, 128):
    raise ValueError(f"FASTCLUST_PANEL_BYTES must be 64 or 128, got {PANEL_BYTES}")
build_options["panel_bytes"] = PANEL_BYTES

#: The float32 lanes in a panel row.
LANES = PANEL_BYTES // 4
#: The rows in a tile. Their sums then take 12 of AVX2's 16 registers, or 24 of NEON's 32.
ROWS = 6
#: The features of one row that are handled at once. It is the same on every CPU, so that sums have one order.
OCTET = 8
