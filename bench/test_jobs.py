"""Time every contender on every case, and check its answer outside the timer."""

import functools
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from bench.harness import CONTENDERS

SUBJECTS = [
    import_module(f"bench.{path.parent.name}.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("*/*jobs.py"))
    if path.parent.name != "sweep"
]
CASES = [case for subject in SUBJECTS for case in subject.CASES]
CHECKS = {job: check for subject in SUBJECTS for job, check in subject.CHECKS.items()}
SECONDS_PER_CONTENDER = 1.5
FEWEST_ROUNDS, MOST_ROUNDS = 3, 15
PAUSE = 0.2  # lets the last contender's idle threads stop spinning

arguments_of = functools.lru_cache(maxsize=1)(lambda case: case.arguments())


@pytest.mark.parametrize(
    ("case", "name"),
    [
        pytest.param(case, name, id=f"{case.job}: {case.name}: {name}")
        for case in CASES
        for name in CONTENDERS[case.job]
    ],
)
def test_job(benchmark, results, case, name):
    (run, float32_only, rival), arguments = CONTENDERS[case.job][name], arguments_of(case)
    if float32_only and arguments[0].dtype != np.float32:
        pytest.skip(f"{name} has no float64")
    time.sleep(PAUSE)
    np.ones(2**27)  # on a virtual machine, memory that has lain idle is slow to touch again
    rounds = 1
    if rival:  # ours and the peers' alike; the other contenders only give a loss
        began = time.perf_counter()
        run(*arguments)  # compiles, and touches fresh memory
        affordable = int(SECONDS_PER_CONTENDER / (time.perf_counter() - began))
        rounds = FEWEST_ROUNDS if case.is_long else int(np.clip(affordable, FEWEST_ROUNDS, MOST_ROUNDS))
    benchmark.group = f"{case.job}: {case.name}"
    answer = benchmark.pedantic(
        run, arguments, rounds=rounds, iterations=1000 if case.job == "one row" else 1
    )
    loss = CHECKS[case.job](answer, *arguments, exact=name == "fastclust")
    results.record(case, name, benchmark.stats.stats if rival else None, loss)
