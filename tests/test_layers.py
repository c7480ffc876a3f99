import re

from tests.processes import ROOT

LAYERS = [
    "reference",
    "runtime",
    "streams",
    "kernels",
    "backends",
    "spaces",
    "distance",
    "lsh",
    "sources",
    "powerlaw",
    "graph",
    "cluster",
    "hierarchy",
    "medoids",
    "density",
    "evaluate",
    "jit",
    "validation",
    "estimators",
    "plot",
    "tables",
    "cli",
]


def test_imports_point_down():
    paths = list(ROOT.glob("fastclust/*/*.py"))
    assert paths
    for path in paths:
        imported = set(re.findall(r"^\s*from fastclust(?:\.| import )(\w+)", path.read_text(), re.MULTILINE))
        assert imported <= set(LAYERS[: LAYERS.index(path.parent.name) + 1]), path
