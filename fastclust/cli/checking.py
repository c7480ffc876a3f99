"""``fastclust verify``, ``bench`` and ``warmup``"""

import functools
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

import fastclust as fc
from fastclust.cli.options import Choosing, Reading

_MAX_REFERENCE_STEPS = 10**8

File = Annotated[
    Path | None, typer.Argument(exists=True, dir_okay=False, help="Your own rows, as a table or a .npy file.")
]
Backend = Annotated[str | None, typer.Option(help="numba, c or reference. The default is all that apply.")]


def verify(
    file: File = None,
    backend: Backend = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    *,
    reading: Reading,
) -> None:
    """Check the kernels against the plain Python reference. Exits with 1 on a mismatch."""
    report = fc.verify(backend, data=None if file is None else _load(file, reading), rng=seed)
    print(report)
    raise typer.Exit(0 if report.ok else 1)


def bench(
    file: File = None,
    rows: Annotated[int, typer.Option(min=1, help="Rows of noise, if no file is given.")] = 200_000,
    features: Annotated[int, typer.Option(min=1, help="Features of that noise.")] = 32,
    float64: Annotated[bool, typer.Option("--float64", help="Make that noise float64, not float32.")] = False,
    centers: Annotated[int, typer.Option("--centers", "-k", min=1)] = 256,
    backend: Backend = None,
    *,
    reading: Reading,
) -> None:
    """Time the four kernels on each backend, on your own shape or file. Exits with 1 if they disagree."""
    import numpy as np

    from fastclust.diagnostics.timing import agree, kernel_jobs, median_seconds
    from fastclust.runtime.checks import as_rows
    from fastclust.runtime.memory import require_memory

    if file is None:
        require_memory(rows * features * (8 if float64 else 4), "that much noise", "use fewer --rows")
        X = np.random.default_rng(0).standard_normal((rows, features), np.float64 if float64 else np.float32)
    else:
        X = as_rows(_load(file, reading), str(file))
    backends = fc.available_backends() if backend is None else [backend]
    table = Table("Kernel", "Size", *backends, caption=f"{X.dtype}; medians")
    all_agree = True
    for job in kernel_jobs(X, centers):
        cells = []
        answers = []
        for name in backends:
            if name == "reference" and backend is None and job.steps > _MAX_REFERENCE_STEPS:
                cells.append("too slow")
                continue
            answers.append(job.run(name))
            if agree(answers[-1], answers[0]):
                seconds = median_seconds(functools.partial(job.run, name))
                cells.append(f"{seconds * 1e3:,.2f} ms")
            else:
                cells.append("DISAGREES")
                all_agree = False
        table.add_row(job.kernel, job.size, *cells)
    Console().print(table)
    raise typer.Exit(0 if all_agree else 1)


def warmup() -> None:
    """Compile the kernels into the disk cache, so that no later call waits for that."""
    began = time.perf_counter()
    fc.warmup(progress=Console(stderr=True).is_terminal)
    fc.show_config()
    print(f"Ready after {time.perf_counter() - began:.1f} s.")


def _load(file: Path, reading: Reading) -> Any:
    from fastclust.cli.dataset import Dataset, open_table
    from fastclust.runtime.files import open_npy

    if file.suffix.lower() == ".npy":
        return open_npy(file)
    return Dataset.choose(open_table(file, reading, verbatim=False), Choosing(scale="none"), "euclidean").X
