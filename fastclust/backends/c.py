"""The C backend. It never imports numba."""

try:
    from fastclust.backends._c import *  # noqa: F403
except ImportError as error:
    raise ValueError(
        "backend 'c' is not built. Install GCC or Clang and Python's headers, then install fastclust again "
        "with FASTCLUST_REQUIRE_C=1 set, so that any failure to compile is shown."
    ) from error
