"""Settings, threads, input checks and the JIT policy. Only `compiler` and `cache` import numba."""
