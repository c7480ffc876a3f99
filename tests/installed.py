"""Checks a wheel, installed with no extras, against these sources: ``python tests/installed.py``."""

from pathlib import Path

import numpy as np

import fastclust as fc


def files_in(folder, *patterns):
    return {path.relative_to(folder) for pattern in patterns for path in Path(folder).rglob(pattern)}


def main():
    root, package = Path(__file__).resolve().parents[1], Path(fc.__file__).parent
    assert package != root / "fastclust", "the sources were imported, not the wheel"
    assert files_in(package, "*.py", "py.typed") == files_in(root / "fastclust", "*.py", "py.typed")
    assert files_in(fc.get_include(), "*.h", "*.pxd") == files_in(root / "csrc", "*.h", "*.pxd")
    for name in fc.__all__:
        getattr(fc, name)

    X = np.random.default_rng(0).random((300, 9), np.float32)
    expected = fc.assign(X, X[:20], backend="reference").labels
    for backend in ("c", "numba"):
        np.testing.assert_array_equal(fc.assign(X, X[:20], backend=backend).labels, expected)
    fc.show_config()


if __name__ == "__main__":
    main()
