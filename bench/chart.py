"""Draw the README's chart from bench/results/jobs.csv: python -m bench.chart"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

from bench import record

DOCS = Path(__file__).parents[1] / "docs"
JOBS = {
    "assign": "assign",
    "lloyd": "20 Lloyd iterations",
    "default": "default k-means",
    "seeding": "k-means++",
}


def main():
    rows = [row for row in record.load("jobs") if row["job"] in JOBS and row["ratio"]]
    rows = [row for row in rows if not re.search("noise|float64", row["case"])]
    rows.sort(key=lambda row: list(JOBS).index(row["job"]))
    figure, ax = plt.subplots(figsize=(8, 0.24 * len(rows) + 1), layout="constrained")
    for position, row in enumerate(rows):
        job, peer, ratio = row["job"], row["peer"], float(row["ratio"])
        is_first = position == 0 or rows[position - 1]["job"] != job
        bar = ax.barh(
            position,
            ratio - 1,
            left=1,
            color=f"C{list(JOBS).index(job)}",
            label=JOBS[job] if is_first else None,
        )
        ax.bar_label(bar, [f"{ratio:.1f}x {peer}"], padding=3, fontsize=8)
    ax.set_yticks(range(len(rows)), [row["case"] for row in rows], fontsize=8)
    ax.set(xscale="log", xlim=(0.3, 40), ylim=(len(rows), -1), xlabel="The peer's time over ours, in float32")
    ax.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper right", frameon=False)
    figure.savefig(DOCS / "ratios.png", dpi=110)


if __name__ == "__main__":
    main()
