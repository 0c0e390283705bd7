"""The widgets of lesson 2. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping

from torch import Tensor

from gtutor.anchors import anchor_distances
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l02 import figures
from gtutor.plots.layout import node_names
from gtutor.plots.molecules import molecules
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import drawing


@keyed
def patterns(
    graph: Graph, edges: Mapping[str, Graph], layers_needed: Callable[[Graph], float]
) -> Explorable:
    listed = [
        {
            "name": name,
            "matrix": pattern.adjacency().sign(),
            "edges": pattern.num_edges,
            "layers": layers_needed(pattern),
        }
        for name, pattern in edges.items()
    ]
    name = list(edges)[min(1, len(edges) - 1)]
    query = max(0, graph.num_nodes // 2 - 1)
    still = figures.pattern(graph, edges[name], name, query, layers_needed(edges[name]))
    return Explorable({"drawing": drawing(graph), "patterns": listed}, still)


@keyed
def reach(graph: Graph, influence: Callable[[int, int], Tensor], *, most_layers: int) -> Explorable:
    """`influence(source, layers)` is how far each atom's output moves with the source's input."""
    moved = [
        [influence(source, layers) for layers in range(most_layers + 1)]
        for source in range(graph.num_nodes)
    ]
    layers = min(3, most_layers)
    still = figures.reach(graph, moved[0][layers], layers, 0)
    return Explorable({"drawing": drawing(graph), "influence": moved}, still)


@keyed
def shortcuts(graph: Graph, *, layers: int, budget: int) -> Explorable:
    """The reader is asked to join all nodes within `layers`, by at most `budget` new edges."""
    title = f"The layers that a signal from {node_names(graph)[0]} needs to reach each atom"
    apart = anchor_distances(graph, [0])[:, 0]
    still = molecules({"": graph}, title=title, values=[apart], decimals=0)
    return Explorable({"drawing": drawing(graph), "layers": layers, "budget": budget}, still)
