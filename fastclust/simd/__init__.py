"""Explicit SIMD for numba: a vector type, its operations, and the register tile."""
