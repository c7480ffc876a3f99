"""Collect the timings, and print each case's ratio as a Markdown table."""

from typing import NamedTuple

import pytest


class Outcome(NamedTuple):
    name: str
    stats: object | None  # None if only the loss counts
    loss: float | None

    def __str__(self):
        median = self.stats.median
        decimals = 2 if median < 0.01 else 1 if median < 0.1 else 0
        spread = f" ± {self.stats.iqr / 2 / median:.0%}"
        return f"{median * 1e3:,.{decimals}f}{spread}" if median > 1e-4 else f"{median * 1e3:.4f}{spread}"


class Results(dict):
    def record(self, case, *outcome):
        self.setdefault(case, []).append(Outcome(*outcome))

    def table(self):
        yield "| Job | Case | fastclust, ms | Fastest peer | Its ms | Ratio | Goal | Loss ratio |"
        yield "|---|---|--:|---|--:|--:|--:|--:|"
        for case, outcomes in self.items():
            ours = next((outcome for outcome in outcomes if outcome.name == "fastclust"), None)
            peers = [outcome for outcome in outcomes if outcome is not ours]
            peer = min(
                (peer for peer in peers if peer.stats), key=lambda peer: peer.stats.median, default=None
            )
            cells = [
                case.job,
                case.name,
                ours or "",
                peer.name if peer else "",
                peer or "",
                "",
                case.goal or "",
                "",
            ]
            if ours and peer:
                ratio = peer.stats.median / ours.stats.median
                cells[5] = f"{ratio:.2f}" + " (missed)" * (ratio < case.goal)
                cells[7] = f"{ours.loss / min(peer.loss for peer in peers):.4f}" if ours.loss else ""
            yield "| " + " | ".join(map(str, cells)) + " |"


RESULTS = Results()


@pytest.fixture
def results():
    return RESULTS


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios")
    for line in RESULTS.table():
        terminalreporter.write_line(line)
