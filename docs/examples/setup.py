"""Builds nearest.pyx: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import fastclust as fc

extension = Extension("nearest", ["nearest.pyx"], include_dirs=[fc.get_include()], extra_compile_args=["-O3"])
setup(ext_modules=cythonize([extension], include_path=[fc.get_include()]))
