"""The cases, check and contenders for the C backend, beside numba and the reference."""

from functools import partial
from unittest import mock

from bench.datasets import mixture, noise
from bench.harness import Case, contender, need, synthetic
from fastclust.diagnostics.timing import agree, kernel_jobs


def backend_case(job, data, k, kernel, goal):
    """One of the jobs that ``fastclust bench`` runs."""
    name = f"{['assign', 'pairwise', 'diameter', 'edges'][kernel]} for {data[0]}"
    return Case(
        f"C beside {'numba' if job == 'c' else job}", name, lambda: (kernel_jobs(data[1](), k)[kernel],), goal
    )


CASES = []
for n, d, k in [(10**6, 3, 64), (200_000, 32, 256), (10_000, 768, 256)]:
    CASES += [
        backend_case("c", synthetic(mixture if d < 99 else noise, n, d), k, kernel, 0.8)
        for kernel in range(4)
    ]
CASES += [
    backend_case("reference", ("mixture 200 x 8", partial(mixture, 200, 8)), 16, kernel, 1)
    for kernel in range(4)
]


def check_backend(answer, job, *, exact):
    assert agree(answer, job.run("numba"))


CHECKS = {"C beside numba": check_backend, "C beside reference": check_backend}


# The C backend, beside numba's float32 screen and the reference. Each takes a job of ``fastclust bench``.


@contender("C beside numba", "fastclust")
@contender("C beside reference", "fastclust")
def _(job):
    need("fastclust.backends._c")
    return job.run("c")


@contender("C beside numba", "numba, floats only")
def _(job):
    with mock.patch("fastclust.kernels.int8_screen.MAX_COST_RATIO", 0.0):
        return job.run("numba")


@contender("C beside reference", "reference")
def _(job):
    return job.run("reference")
