"""Importing this refuses any numba but the one whose private classes `pipeline` and `cache` extend."""

import numba

SUPPORTED = "0.68"  # pyproject.toml asks for the same

if numba.__version__.split(".")[:2] != SUPPORTED.split("."):
    raise ImportError(
        f"fastclust needs numba {SUPPORTED}.x, but {numba.__version__} is installed. It extends private "
        f'parts of the compiler, which change between minor versions: pip install "numba=={SUPPORTED}.*"',
        name="numba",
    )
