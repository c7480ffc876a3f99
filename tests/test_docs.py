"""Every example in the manual runs. ``python -m tests.test_docs`` redraws its pictures."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from PIL import Image

from tests.processes import ROOT, run_python

PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]
PICTURES = ROOT / "docs/pictures"
COMMENTED_PRINT = re.compile(r"^( *)print(\(.*\))  # (.*)$", re.MULTILINE)
MARK = "commented print: "
MARKED_PRINT = f"""
import json as _json
def _marked_print(*values):
    print({MARK!r} + _json.dumps(" ".join(map(str, values))))
"""


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


def pictures_of(page):
    return set(re.findall(r"\]\(pictures/(.+?)\)", page.read_text()))


def run_example(code, folder):
    """Run code in `folder`, which takes its files. Returns what each commented `print` printed, in order."""
    code = MARKED_PRINT + COMMENTED_PRINT.sub(r"\1_marked_print\2", code)
    lines = run_python(code, folder, PYTHONPATH=str(ROOT), MPLBACKEND="agg").splitlines()
    return [json.loads(line.removeprefix(MARK)) for line in lines if line.startswith(MARK)]


def check_example(code, folder):
    assert run_example(code, folder) == [comment for *_, comment in COMMENTED_PRINT.findall(code)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples(page, tmp_path):
    """A comment on a `print` is what it prints, and a page draws the pictures that it shows."""
    check_example(code_of(page), tmp_path)
    assert pictures_of(page) <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "code",
    [
        "print(True)  # True\nprint(False)  # True",
        "print(1)  # 2\nprint(2)  # 1",
        "print(1)\nprint(2)  # 1",
        "if True:\n    print(1)  # 2",
        "if False:\n    print(1)  # 1",
        "print('1\\n2')  # 1",
    ],
)
def test_a_wrong_comment_is_caught(code, tmp_path):
    with pytest.raises(AssertionError, match=r"assert \[.*\] == \["):
        check_example(code, tmp_path)


def test_the_pictures_kept_are_those_shown():
    assert {path.name for path in PICTURES.glob("*.png")} == set().union(*map(pictures_of, PAGES))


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


def redraw_pictures():
    for page in filter(pictures_of, PAGES):
        with TemporaryDirectory() as folder:
            run_example(code_of(page), folder)
            for name in pictures_of(page):
                with Image.open(Path(folder, name)) as picture:
                    picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(PICTURES / name)


if __name__ == "__main__":
    redraw_pictures()
