"""The widgets of lesson 6. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l06 import figures
from gtutor.plots.canvas import Numbers, to_numpy
from gtutor.plots.layout import node_names
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json, drawing

COUNTS = [2, 8, 32, 128]
DRAWS = 4  # of W


@keyed
def extractors(graph: Graph) -> Explorable:
    data: Json = {"drawing": drawing(graph)}
    root = min(2, graph.num_nodes - 1)
    title = f"What each extractor sees from {node_names(graph)[root]} at k = 1"
    return Explorable(data, figures.extractors(graph, root, 1, title=title))


@keyed
def swap(outputs: Callable[[int, int], Mapping[str, tuple[Numbers, Numbers]]]) -> Explorable:
    """`outputs(r, seed)` gives SAT's and LSAT's outputs for each of some models."""
    results = {r: [outputs(r, seed) for seed in range(DRAWS)] for r in COUNTS}

    def listed(designs: Mapping[str, tuple[Numbers, Numbers]]) -> list[Json]:
        return [
            {"name": name, "sat": to_numpy(sat).ravel(), "lsat": to_numpy(lsat).ravel()}
            for name, (sat, lsat) in designs.items()
        ]

    grid = [[listed(designs) for designs in draws] for draws in results.values()]
    still = figures.swap(results[32][0], title="SAT's weights run as LSAT with r = 32")
    return Explorable({"counts": COUNTS, "outputs": grid}, still)
