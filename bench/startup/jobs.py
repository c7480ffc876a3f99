"""The cases, check and contenders for importing fastclust and making a first call in a new process."""

import subprocess
import sys
from functools import partial

from bench.harness import (
    Case,
    contender,
)

CASES = [
    Case("first C call", "a new process, beside importing NumPy", tuple, 0),
    Case("import", "a new process", tuple, 0.67),
    Case("first fit", "a new process, cache warm", tuple, 1.5),
]


def check_exit_status(process, *, exact):
    process.check_returncode()


CHECKS = {"import": check_exit_status, "first C call": check_exit_status, "first fit": check_exit_status}


# import() and first fit() -> the finished process

SMALL = "import numpy; X = numpy.random.default_rng(0).random((1000, 4)); "
for job, name, code in [
    ("import", "fastclust", "import fastclust"),
    ("import", "NumPy", "import numpy"),
    ("first C call", "fastclust", SMALL + "import fastclust; fastclust.assign(X, X[:9], backend='c')"),
    ("first C call", "NumPy", SMALL),
    ("first fit", "fastclust", SMALL + "import fastclust; fastclust.kmeans(X, 5)"),
    ("first fit", "scikit-learn", SMALL + "import sklearn.cluster; sklearn.cluster.KMeans(5).fit(X)"),
]:
    contender(job, name)(partial(subprocess.run, [sys.executable, "-c", code]))
