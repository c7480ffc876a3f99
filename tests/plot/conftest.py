import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that pyplot does not know. They are drawn afterwards, since only then is text parsed."""
    figure = Figure(dpi=50)
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
