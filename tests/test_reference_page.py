"""docs/api.md lists every public name as it is. ``python -m tests.test_reference_page`` rewrites it."""

import inspect

import fastclust as fc
from tests.processes import ROOT

PAGE = ROOT / "docs/api.md"
INTRODUCTION = """# API reference

`import fastclust as fc`. `help(name)` describes the arguments, with an example.
This page is made from the docstrings. `fc.reference` has the definitions in plain Python.
"""


def signature_of(item):
    signature = inspect.signature(item)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(inspect.Signature(bare))


def public_names():
    for module in (fc, fc.lsh, fc.powerlaw, fc.graph, fc.plot, fc.jit):
        items = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        yield module, {name: getattr(item, "py_func", item) for name, item in items.items() if callable(item)}


def page():
    lines = [INTRODUCTION]
    for module, items in public_names():
        lines += [
            f"## `{module.__name__.replace('fastclust', 'fc')}`\n",
            "| Call | What it does |\n|---|---|",
        ]
        for name, item in items.items():
            summary = " ".join(inspect.getdoc(item).split("\n\n")[0].split()).replace("|", r"\|")
            lines.append(f"| **{name}**`{signature_of(item)}` | {summary} |")
        lines.append("")
    return "\n".join(lines)


def test_the_page_is_current():
    assert PAGE.read_text() == page()


def test_every_public_function_has_an_example():
    for module, items in public_names():
        for name, item in items.items():
            assert ">>>" in item.__doc__ or inspect.isclass(item) or module is fc.jit, name


if __name__ == "__main__":
    PAGE.write_text(page())
