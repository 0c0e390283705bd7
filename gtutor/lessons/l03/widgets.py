"""The widgets of lesson 3. The lesson hands over the numbers, or a function for them."""

from collections.abc import Mapping

from torch import Tensor

from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l03 import figures
from gtutor.models import Network
from gtutor.plots.canvas import Picture
from gtutor.plots.molecules import molecules
from gtutor.training import predict
from gtutor.widgets.controls import menu, slider
from gtutor.widgets.panel import Panel


@keyed
def attention(model: Network, graphs: Mapping[str, Graph], dataset: str) -> Panel:
    prepared = {name: model.prepare(graph) for name, graph in graphs.items()}
    weights = {name: model.attention_weights(graph) for name, graph in prepared.items()}
    layers, _, heads = next(iter(weights.values())).shape

    def draw(name: str, layer: int, head: int) -> Picture:
        chance = predict(model, graphs[name]).item()
        panel = (graphs[name], prepared[name], weights[name][layer - 1, :, head - 1])
        title = f"Layer {layer}, head {head} of the model trained on {dataset}"
        return figures.attention({f"{name}: predicted {chance:.1%} active": panel}, title=title)

    return Panel(
        draw,
        name=menu("molecule", graphs),
        layer=menu("layer", range(1, layers + 1)),
        head=menu("head", range(1, heads + 1)),
    )


@keyed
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


@keyed
def threshold(labels: Tensor, sizes: Tensor, dataset: str) -> Panel:
    return Panel(
        lambda atoms: figures.threshold(labels, sizes, atoms, dataset),
        atoms=slider("flag from (atoms)", 1, 80, 30),
    )
