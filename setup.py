"""Builds the optional C extension, and ships csrc/ as fastclust/include.

The metadata is in pyproject.toml.
"""

import os
import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

REQUIRED = os.environ.get("FASTCLUST_REQUIRE_C") == "1"


class BuildOptionally(build_ext):
    def build_extension(self, extension):
        try:
            super().build_extension(extension)
        except Exception:
            if not REQUIRED:
                print(
                    "fastclust: no C extension was built. Everything works except backend='c'.",
                    file=sys.stderr,
                )
            raise


binding = Extension(
    "fastclust.backends._c",
    ["csrc/binding.pyx"],
    include_dirs=["csrc"],
    depends=glob("csrc/**/*.h", recursive=True),
    extra_compile_args=["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"],
)
(extension,) = cythonize([binding], include_path=["csrc"])
extension.optional = not REQUIRED  # cythonize() drops this flag

setup(
    ext_modules=[extension],
    cmdclass={"build_ext": BuildOptionally},
    packages=[
        *find_packages(include=["fastclust*"]),
        "fastclust.include",
        "fastclust.include.fastclust_detail",
    ],
    package_dir={"fastclust": "fastclust", "fastclust.include": "csrc"},
    package_data={"fastclust": ["py.typed"], "": ["*.h", "*.pxd"]},
    include_package_data=False,
)
