"""The widgets of lessons 0 to 3. A lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.graph import Graph
from gtutor.models import Network
from gtutor.plots import _lesson01, _lesson02, _lesson03
from gtutor.plots._canvas import Picture
from gtutor.plots._layout import node_names
from gtutor.plots._molecules import molecules
from gtutor.training import predict
from gtutor.widgets._panel import Panel, choice_slider, menu, slider


def _atoms(label: str, graph: Graph, first: int) -> Any:
    return menu(label, [(name, i) for i, name in enumerate(node_names(graph))], first)


def rounds(graph: Graph, spread: Callable[[int, int], Tensor]) -> Panel:
    """`spread(atom, rounds)` is a number for each atom."""

    def draw(atom: int, rounds: int) -> Picture:
        title = f"A 1 placed on {node_names(graph)[atom]}, after round {rounds}"
        panel = {"": graph}
        return molecules(panel, title=title, values=[spread(atom, rounds)], decimals=0)

    return Panel(draw, atom=_atoms("start at", graph, 0), rounds=slider("rounds", 0, 5, 2))


def query(graph: Graph, rules: Mapping[str, Callable[[float], Tensor]]) -> Panel:
    """Each rule takes a temperature, and gives a matrix of weights."""
    return Panel(
        lambda atom, temperature, rule: _lesson01.query_weights(
            graph, rules[rule](temperature), atom
        ),
        atom=_atoms("query atom", graph, 2),
        rule=menu("rule", rules),
        temperature=choice_slider("temperature", [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100], 1),
    )


def steps(graph: Graph, *tensors: Tensor) -> Panel:
    """The tensors are q, k, v, scores, weights and out, for one head."""
    return Panel(
        lambda name, edge: _lesson01.operation(name, graph, *tensors, edge=edge),
        name=choice_slider("operation", _lesson01.OPERATIONS, "SDDMM"),
        edge=slider("edge", 0, graph.num_edges - 1, 0),
    )


def reach(graph: Graph, influence: Callable[[int, int], Tensor], *, most_layers: int) -> Panel:
    """`influence(source, layers)` is how far each atom's output moves with the source's input."""
    return Panel(
        lambda source, layers: _lesson02.reach(graph, influence(source, layers), layers, source),
        source=_atoms("nudge atom", graph, 0),
        layers=slider("layers", 0, most_layers, min(3, most_layers)),
    )


def patterns(
    graph: Graph, edges: Mapping[str, Graph], layers_needed: Callable[[Graph], float]
) -> Panel:
    return Panel(
        lambda name, atom: _lesson02.pattern(
            graph, edges[name], name, atom, layers_needed(edges[name])
        ),
        name=menu("pattern", edges, min(1, len(edges) - 1)),
        atom=_atoms("query atom", graph, graph.num_nodes // 2 - 1),
    )


def threshold(labels: Tensor, sizes: Tensor, dataset: str) -> Panel:
    return Panel(
        lambda atoms: _lesson03.threshold(labels, sizes, atoms, dataset),
        atoms=slider("flag from (atoms)", 1, 80, 30),
    )


def encodings(graphs: Mapping[str, Graph]) -> Panel:
    columns = 8

    def draw(name: str, encoding: str, column: int) -> Picture:
        if encoding == "Laplacian":
            values, title = laplacian_pe(graphs[name], columns), f"Laplacian eigenvector {column}"
            label = "entry of the eigenvector"
        else:
            values, title = random_walk_pe(graphs[name], columns), f"Back home after step {column}"
            label = "probability"
        panel = {name: graphs[name]}
        return molecules(
            panel, title=title, values=[values[:, column - 1]], label=label, decimals=2
        )

    return Panel(
        draw,
        name=menu("molecule", graphs),
        encoding=menu("encoding", ["Laplacian", "random walk"]),
        column=slider("column", 1, columns, 1),
    )


def attention(model: Network, graphs: Mapping[str, Graph], dataset: str) -> Panel:
    prepared = {name: model.prepare(graph) for name, graph in graphs.items()}
    weights = {name: model.attention_weights(graph) for name, graph in prepared.items()}
    layers, _, heads = next(iter(weights.values())).shape

    def draw(name: str, layer: int, head: int) -> Picture:
        chance = predict(model, graphs[name]).item()
        panel = (graphs[name], prepared[name], weights[name][layer - 1, :, head - 1])
        title = f"Layer {layer}, head {head} of the model trained on {dataset}"
        return _lesson03.attention({f"{name}: predicted {chance:.1%} active": panel}, title=title)

    return Panel(
        draw,
        name=menu("molecule", graphs),
        layer=menu("layer", range(1, layers + 1)),
        head=menu("head", range(1, heads + 1)),
    )
