import io
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import fastclust as fc

X, LABELS = [[0, 1], [1, 1], [9, 5], [9, 7]], [0, 0, 1, 1]
PICTURES = {
    "clusters": lambda name, ax: fc.plot.clusters(X, LABELS, names=[name, name], ax=ax),
    "components": lambda name, ax: fc.plot.clusters([[*x, 1] for x in X], LABELS, names=[name] * 3, ax=ax),
    "dendrogram": lambda name, ax: fc.plot.dendrogram(fc.linkage(X), labels=[name] * 4, ax=ax),
    "profile": lambda name, ax: fc.plot.profile(fc.profile([1, 3, 7, 9], LABELS, name=name, rng=0), ax=ax),
    "degrees": lambda name, ax: fc.plot.degrees(fc.powerlaw.distribution(1, 4, 2), label=name, ax=ax),
}


@pytest.mark.parametrize("picture", PICTURES)
def test_any_name_gives_valid_svg(picture):
    figure, file = Figure(layout="constrained"), io.BytesIO()
    PICTURES[picture]("a\x00\x1b\x85\ud800\uffffb $x^$ --> <&", figure.add_subplot())
    figure.savefig(file, format="svg")
    assert ElementTree.fromstring(file.getvalue()).tag.endswith("svg")
    assert b"a b $x^$" in file.getvalue()
