"""Every example in the manual runs."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.processes import ROOT, run_python

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples(page):
    """A comment on a `print` is what it prints."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    printed = run_python(code).splitlines()
    assert set(re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)) <= set(printed)
    assert printed


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_cython_example(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    folder = shutil.copytree(ROOT / "docs/examples", tmp_path / "examples")
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=folder, check=True)
    code = """
        import numpy as np, nearest
        print(*nearest.nearest(np.float32([[30002]]), np.float32([[30000], [30003]])))
    """
    assert run_python(code, folder) == "[1] [1.]"
