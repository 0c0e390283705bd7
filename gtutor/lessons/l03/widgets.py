"""The widgets of lesson 3. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from gtutor.encodings import laplacian_pe
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l03 import figures, logp
from gtutor.models import Network
from gtutor.plots.canvas import to_numpy
from gtutor.plots.molecules import molecules
from gtutor.training import predict
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json, drawing, floats


@keyed
def attention(model: Network, graphs: Mapping[str, Graph], dataset: str) -> Explorable:
    listed, panels = [], {}
    for name, graph in graphs.items():
        prepared = model.prepare(graph)
        weights = model.attention_weights(prepared).mT  # [layers, heads, edges]
        chance = predict(model, graph).item()
        edges = {"src": prepared.src, "dst": prepared.dst, "weights": weights}
        listed.append({"name": name, "drawing": drawing(graph), "chance": chance} | edges)
        panels[f"{name}: predicted {chance:.1%} active"] = (graph, prepared, weights[0, 0])
    first = next(iter(panels))
    title = f"Layer 1, head 1 of the model trained on {dataset}"
    still = figures.attention({first: panels[first]}, title=title)
    return Explorable({"dataset": dataset, "molecules": listed}, still)


@keyed
def encodings(graphs: Mapping[str, Graph]) -> Explorable:
    name, first = next(iter(graphs.items()))
    still = molecules(
        {name: first},
        title="Laplacian eigenvector 1",
        values=[laplacian_pe(first, 1)],
        label="entry of the eigenvector",
        decimals=2,
    )
    drawings = [drawing(graph) for graph in graphs.values()]
    return Explorable({"names": list(graphs), "drawings": drawings}, still)


@keyed
def live(smiles: Mapping[str, str]) -> Explorable:
    """A small `gt` that runs in the page. `smiles` names the molecules to start from."""
    model = logp.trained()
    graphs = {name: logp.from_smiles(text) for name, text in smiles.items()}
    drawings = []
    for text, graph in zip(smiles.values(), graphs.values(), strict=True):
        assert graph.edge_features is not None
        bonds = torch.stack([graph.src, graph.dst, graph.edge_features[:, 0] + 1], dim=1)[::2]
        drawings.append(drawing(Graph.from_smiles(text)) | {"edges": bonds})
    weights = model.state_dict()
    in_page = {
        "weights": {key: floats(x) for key, x in weights.items() if not key.startswith("scale.")},
        "valences": logp.VALENCES,
        "layers": model.options["layers"],
        "heads": model.options["heads"],
        "steps": model.options["encoding_size"],
        "mean": model.scale.shift.item(),
        "std": model.scale.gain.item(),
    }
    data: Json = {"model": in_page, "names": list(smiles), "drawings": drawings}
    data |= {"about": logp.about(), "mostAtoms": logp.MOST_ATOMS}

    name, graph = next(iter(graphs.items()))
    prepared = model.prepare(graph)
    panel = (Graph.from_smiles(smiles[name]), prepared, model.attention_weights(prepared)[0, :, 0])
    caption = f"{name}: predicted logP {predict(model, graph).item():.2f}"
    title = "Layer 1, head 1 of a graph transformer that predicts logP"
    return Explorable(data, figures.attention({caption: panel}, title=title))


@keyed
def threshold(labels: Tensor, sizes: Tensor, dataset: str) -> Explorable:
    active = to_numpy(labels).ravel() == 1
    atoms = to_numpy(sizes).ravel().astype(int)
    data: Json = {"dataset": dataset}
    for name, group in [("actives", active), ("inactives", ~active)]:
        data[name] = np.bincount(atoms[group], minlength=atoms.max() + 1) / group.sum()
    return Explorable(data, figures.threshold(labels, sizes, 40, dataset))
