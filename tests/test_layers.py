"""Imports point down the table in docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter

from tests.processes import ROOT

LAYERS = [
    "reference",
    "runtime",
    "simd",
    "kernels",
    "streams",
    "backends",
    "metrics",
    "distance",
    "neighbors",
    "lsh",
    "graph",
    "powerlaw",
    "cluster.kmeans",
    "cluster.agglomerative",
    "cluster.divisive",
    "cluster.kmedoids",
    "cluster.density",
    "evaluate",
    "jit",
    "estimators",
    "diagnostics",
    "plot",
    "cli.tables",
    "cli",
]
PACKAGE = ROOT / "fastclust"


def imported_names(path):
    """Every dotted name that a file imports, at any depth, or hands to `import_module`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "import_module":
            yield from (part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant))


def layer_of(name):
    """Only the layers from diagnostics up may import the whole package."""
    if name == "fastclust":
        return "diagnostics"
    return next(layer for layer in LAYERS if f"{name}.".startswith(f"fastclust.{layer}."))


def modules():
    """Each module in a folder, by name, with the names of ours that it imports."""
    paths = set(PACKAGE.glob("*/**/*.py")) - {PACKAGE / "cluster" / "__init__.py"}
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): {
            name for name in imported_names(path) if name.partition(".")[0] == "fastclust"
        }
        for path in paths
    }


def test_imports_point_down():
    assert set(map(layer_of, modules())) == set(LAYERS)
    for module, names in modules().items():
        assert set(map(layer_of, names)) <= set(LAYERS[: LAYERS.index(layer_of(module)) + 1]), module


def test_no_modules_import_each_other():
    """Neither directly nor through others, and not even from inside a function."""
    imports = {module.removesuffix(".__init__"): names for module, names in modules().items()}

    def home_of(name):
        while name and name not in imports:
            name = name.rpartition(".")[0]
        return name

    graph = {module: set(map(home_of, names)) - {module, ""} for module, names in imports.items()}
    assert "fastclust.powerlaw.generation" in graph["fastclust.powerlaw.adjacency"]
    assert set(TopologicalSorter(graph).static_order()) == set(imports)  # a CycleError names the circle


def test_the_architecture_page_names_every_layer_and_only_files_that_exist():
    named = set(re.findall(r"`([\w/]+(?:/|\.py))`", (ROOT / "docs/architecture.md").read_text()))
    assert {layer.split(".")[-1] for layer in LAYERS} <= {name.strip("/").split("/")[-1] for name in named}
    for name in named:
        assert (ROOT / name).exists() or any(PACKAGE.rglob(name.strip("/"))), name
