import ast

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
    "splitting",
    "medoids",
    "density",
    "evaluate",
    "jit",
    "estimators",
    "validation",
    "plot",
    "tables",
    "cli",
]


def imported_names(path):
    """Every dotted name that a file imports, at any depth, or hands to `import_module`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "import_module":
            yield from (part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant))


def test_imports_point_down():
    """Only the top layers may import the whole package."""
    paths = list(ROOT.glob("fastclust/*/*.py"))
    assert {path.parent.name for path in paths} == set(LAYERS)
    for path in paths:
        ours = [name.split(".") for name in imported_names(path) if name.partition(".")[0] == "fastclust"]
        used = {parts[1] if len(parts) > 1 else "validation" for parts in ours}
        assert used <= set(LAYERS[: LAYERS.index(path.parent.name) + 1]), path
