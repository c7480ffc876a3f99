"""Draw the README's chart from the table in docs/performance.md: python bench/chart.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
JOBS = {
    "assign": "assign",
    "lloyd": "20 Lloyd iterations",
    "default": "default k-means",
    "seeding": "k-means++",
}


def main():
    figures = (DOCS / "performance.md").read_text().split("## Figures")[1].split("\n## ")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in figures.splitlines()]
    rows = [
        row for row in rows if len(row) == 8 and row[0] in JOBS and not re.search("noise|float64", row[1])
    ]
    figure, ax = plt.subplots(figsize=(8, 0.24 * len(rows) + 1), layout="constrained")
    for position, (job, _, _, peer, _, ratio, *_) in enumerate(rows):
        ratio, is_first = float(ratio.split()[0]), position == 0 or rows[position - 1][0] != job
        bar = ax.barh(
            position,
            ratio - 1,
            left=1,
            color=f"C{list(JOBS).index(job)}",
            label=JOBS[job] if is_first else None,
        )
        ax.bar_label(bar, [f"{ratio:.1f}x {peer}"], padding=3, fontsize=8)
    ax.set_yticks(range(len(rows)), [row[1] for row in rows], fontsize=8)
    ax.set(xscale="log", xlim=(0.3, 40), ylim=(len(rows), -1), xlabel="The peer's time over ours, in float32")
    ax.set_xticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper right", frameon=False)
    figure.savefig(DOCS / "ratios.png", dpi=110)


if __name__ == "__main__":
    main()
