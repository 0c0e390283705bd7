"""The widgets of lesson 6. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l06 import figures
from gtutor.plots.canvas import Numbers, Picture
from gtutor.plots.layout import node_names
from gtutor.widgets.controls import choice_slider, menu, slider
from gtutor.widgets.panel import Panel


@keyed
def extractors(graph: Graph) -> Panel:
    names = node_names(graph)

    def draw(root: str, k: int) -> Picture:
        title = f"What each extractor sees from {root} at k = {k}"
        return figures.extractors(graph, names.index(root), k, title=title)

    return Panel(draw, root=menu("root", names, 2), k=slider("k", 1, 3, 1))


@keyed
def swap(outputs: Callable[[int, int], Mapping[str, tuple[Numbers, Numbers]]]) -> Panel:
    """`outputs(r, seed)` gives SAT's and LSAT's outputs for each of some models."""

    def draw(r: int, seed: int) -> Picture:
        return figures.swap(outputs(r, seed), title=f"SAT's weights run as LSAT with r = {r}")

    r = choice_slider("features r", [2, 8, 32, 128], 32)
    return Panel(draw, r=r, seed=slider("draw of W", 0, 9, 0))
