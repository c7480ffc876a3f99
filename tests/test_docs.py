"""The manual's examples run, and its links resolve. ``python -m tests.test_docs`` redraws its pictures."""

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

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [page for page in [ROOT / "README.md", *MANUAL] if "```python" in page.read_text()]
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


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """GitHub's anchor for a heading is in lower case, without punctuation, and with hyphens for spaces."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The targets of a page's relative links and pictures."""
    text = re.sub(r"`[^`]*`", "", prose_of(page))
    return [link for link in re.findall(r"\]\((.+?)\)", text) if "://" not in link]


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    return [link for link in links_of(page) if not resolves(link)]


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# What is `k`?\n```sh\n# comment\n```\n"
        "[a](#what-is-k) [b](page.md#what-is-k) [c](gone.md) [d](#comment) [e](page.md#gone)"
    )
    assert broken_links(page) == ["gone.md", "#comment", "page.md#gone"]


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links_of(ROOT / "README.md"))


def test_pages_named_in_the_source_exist():
    sources = [path for folder in ("fastclust", "bench") for path in (ROOT / folder).rglob("*.py")]
    sources += (ROOT / "csrc").rglob("*.h")
    named = {name for path in sources for name in re.findall(r"docs/([\w-]+\.md)", path.read_text())}
    assert named
    assert named <= {page.name for page in MANUAL}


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
