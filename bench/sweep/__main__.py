"""python -m bench.sweep [PATTERN]: print and save the ratio of each case that matches, the worst first."""

import re
import statistics
import sys
import time
import warnings

import pytest
from threadpoolctl import threadpool_limits

import fastclust as fc
from bench import record
from bench.sweep.jobs import JOBS

SECONDS_PER_CASE, PAUSE = 0.05, 0.2


def seconds(run, arguments, n_threads):
    """The median after a warm-up, or None if this contender cannot do the case."""
    times = []
    with threadpool_limits(n_threads), fc.config(n_threads=n_threads):
        while len(times) < 2 or (sum(times[1:]) < SECONDS_PER_CASE and len(times) < 30):
            began = time.perf_counter()
            if run(*arguments) is NotImplemented:
                return None
            times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def measure(job, names):
    """One contender does all the cases before the next starts, so idle threads seldom spin beside another."""
    cases, times = {name: job.cases[name]() for name in names}, {name: {} for name in names}
    for contender, run in {"fastclust": job.ours, **job.peers}.items():
        time.sleep(PAUSE)
        for name, arguments in cases.items():
            try:
                times[name][contender] = seconds(run, arguments, 1 if "one thread" in name else None)
            except (Exception, pytest.skip.Exception) as error:
                if contender == "fastclust":
                    if not isinstance(error, ValueError):
                        raise
                    print(f"fastclust refuses {job.name}: {name}: {error}", file=sys.stderr)
    for name, found in times.items():
        ours = found.pop("fastclust", None)
        if ours and (peers := {peer: time for peer, time in found.items() if time}):
            peer = min(peers, key=peers.get)
            yield peers[peer] / ours, job.name, name, ours, peer


def main(pattern=""):
    warnings.simplefilter("ignore")
    results = []
    for job in JOBS:
        if names := [name for name in job.cases if re.search(pattern, f"{job.name}: {name}")]:
            print(job.name, file=sys.stderr)
            results += measure(job, names)
    rows = [
        {"job": job, "case": name, "fastclust_ms": f"{ours * 1e3:.4g}", "peer": peer, "ratio": f"{ratio:.2f}"}
        for ratio, job, name, ours, peer in sorted(results)
    ]
    for row in rows:
        print(record.line(row))
    record.save("sweep", rows)


main(*sys.argv[1:])
