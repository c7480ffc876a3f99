"""Vector primitives, the register tile, and the hot kernels that are built on them."""
