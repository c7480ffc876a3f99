"""What is installed."""

import platform
from importlib.metadata import version
from pathlib import Path

import fastclust


def get_include() -> str:
    """The folder with ``fastclust.h`` and ``fastclust_kernels.pxd``, for your own C or Cython.

    Examples
    --------
    >>> import os, fastclust as fc
    >>> "fastclust.h" in os.listdir(fc.get_include())
    True
    """
    package = Path(fastclust.__file__).parent
    return str(package / "include" if (package / "include").is_dir() else package.parent / "csrc")


def show_config() -> None:
    """Print the versions, backends, threads, CPU and cache folder in use.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.show_config()  # doctest: +ELLIPSIS
    fastclust ...
    """
    from fastclust.backends import available_backends
    from fastclust.kernels import frames, int8_codes
    from fastclust.runtime.cache import cache_folder
    from fastclust.runtime.settings import backend_name, thread_count
    from fastclust.simd import target

    c_kernels = "not built"
    if "c" in available_backends():
        from fastclust.backends._c import instruction_set

        c_kernels = instruction_set()
    int8_state = "on" if int8_codes.IS_NATIVE else "off"
    facts = {
        "fastclust": fastclust.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{package: version(package) for package in ("numpy", "numba", "scipy", "scikit-learn")},
        "backends": ", ".join(available_backends()),
        "backend": backend_name(),
        "threads": thread_count(),
        "numba kernels": f"{target.CPU_NAME}, {target.LANES} lanes, int8 screen {int8_state}",
        "C kernels": c_kernels,
        "compile cache": cache_folder(frames.find_frame) or "none: no folder is writable",
    }
    print("\n".join(f"{name:<15}{fact}" for name, fact in facts.items()))
