"""Collect the timings, print each case's ratio, and save them in bench/results/jobs.csv."""

from typing import NamedTuple

import pytest

from bench import record


class Outcome(NamedTuple):
    name: str
    stats: object | None  # None if only the loss counts
    loss: float | None


def time_columns(prefix, outcome):
    """The median in milliseconds, and half the interquartile range as a percentage of it."""
    if outcome is None:
        return {f"{prefix}_ms": "", f"{prefix}_spread_percent": ""}
    median, spread = outcome.stats.median, outcome.stats.iqr / 2
    return {f"{prefix}_ms": f"{median * 1e3:.5g}", f"{prefix}_spread_percent": round(100 * spread / median)}


def row_of(case, outcomes):
    """A case's row of the table, which compares fastclust with the fastest peer."""
    ours = next((outcome for outcome in outcomes if outcome.name == "fastclust"), None)
    peers = [outcome for outcome in outcomes if outcome is not ours]
    fastest = min((peer for peer in peers if peer.stats), key=lambda peer: peer.stats.median, default=None)
    ratio = loss_ratio = ""
    if ours and fastest:
        ratio = f"{fastest.stats.median / ours.stats.median:.2f}"
        if ours.loss:
            loss_ratio = f"{ours.loss / min(peer.loss for peer in peers):.4f}"
    return {
        "job": case.job,
        "case": case.name,
        **time_columns("fastclust", ours),
        "peer": fastest.name if fastest else "",
        **time_columns("peer", fastest),
        "ratio": ratio,
        "goal": case.goal or "",
        "loss_ratio": loss_ratio,
    }


class Results(dict):
    def record(self, case, *outcome):
        self.setdefault(case, []).append(Outcome(*outcome))


RESULTS = Results()
PARTLY_RUN = set()  # cases with a contender left out, so that their fastest peer is not known


@pytest.fixture
def results():
    return RESULTS


def pytest_deselected(items):
    PARTLY_RUN.update(item.callspec.params["case"] for item in items)


def pytest_terminal_summary(terminalreporter, exitstatus):
    rows = {case: row_of(case, outcomes) for case, outcomes in RESULTS.items()}
    terminalreporter.section("ratios")
    for row in rows.values():
        terminalreporter.write_line(record.line(row))
    if exitstatus == pytest.ExitCode.OK:
        record.save("jobs", [row for case, row in rows.items() if case not in PARTLY_RUN])
