"""Collect the timings, and print each case's ratio as a Markdown table."""

from typing import NamedTuple

import pytest


class Timing(NamedTuple):
    name: str
    median: float
    spread: float
    loss: float | None

    def __str__(self):
        decimals = 2 if self.median < 0.01 else 1 if self.median < 0.1 else 0
        return f"{self.median * 1e3:,.{decimals}f} ± {self.spread / self.median:.0%}"


class Results(dict):
    def record(self, case, name, stats, loss):
        self.setdefault(case, []).append(Timing(name, stats.median, stats.iqr / 2, loss))

    def table(self):
        yield "| Job | Case | fastclust, ms | Fastest peer | Its ms | Ratio | Goal | Loss ratio |"
        yield "|---|---|--:|---|--:|--:|--:|--:|"
        for case, timings in self.items():
            ours = next((timing for timing in timings if timing.name == "fastclust"), None)
            peers = [timing for timing in timings if timing is not ours]
            peer = min(peers, key=lambda timing: timing.median, default=None)
            cells = [
                case.job,
                case.name,
                ours or "",
                peer.name if peer else "",
                peer or "",
                "",
                case.goal,
                "",
            ]
            if ours and peer:
                ratio = peer.median / ours.median
                cells[5] = f"{ratio:.2f}" + " (missed)" * (ratio < case.goal)
                cells[7] = f"{ours.loss / min(timing.loss for timing in peers):.4f}" if ours.loss else ""
            yield "| " + " | ".join(map(str, cells)) + " |"


RESULTS = Results()


@pytest.fixture
def results():
    return RESULTS


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios")
    for line in RESULTS.table():
        terminalreporter.write_line(line)
