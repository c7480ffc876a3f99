"""Settings, threads, input checks and the JIT policy. Only the JIT policy imports numba."""
