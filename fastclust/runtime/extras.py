"""The optional packages, and how to install each."""

from importlib.util import find_spec

EXTRAS = {
    "cli": ("typer", "rich", "polars", "openpyxl"),
    "demo": ("PIL",),
    "plot": ("matplotlib",),
    "dask": ("dask", "distributed"),
}


def require_packages(feature: str, *packages: str) -> None:
    """Raise an ImportError that says what to install, unless all are there. None is imported."""
    for package in packages:
        if find_spec(package) is None:
            advice = f": pip install {package}"
            for extra, members in EXTRAS.items():
                if package in members:
                    advice = f', from the "{extra}" extra: pip install "fastclust[{extra}]"'
            raise ModuleNotFoundError(f"{feature} needs {package}{advice}", name=package)
