"""The widgets of lesson 13. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.keys import keyed
from gtutor.lessons.l13.figures import maps
from gtutor.plots.charts import lines
from gtutor.plots.molecules import molecules
from gtutor.training import similarities
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import drawing, side_by_side


def _flat(z: Tensor) -> np.ndarray:
    """[molecules, 2], from 0 to 1. t-SNE keeps near points near."""
    from sklearn.manifold import TSNE

    xy = TSNE(perplexity=12, method="exact", random_state=0).fit_transform(z.numpy())
    return ((xy - xy.min(0)) / np.ptp(xy, axis=0)).round(3)


@keyed
def atlas(data: Dataset, ids: Tensor, embeddings: Mapping[str, Tensor]) -> Explorable:
    """`embeddings` has a row for each molecule of the data set, of which `ids` are shown."""
    smiles = [data.smiles[i] for i in ids.tolist()]
    alike = similarities(smiles, smiles)
    views = []
    for name, z in embeddings.items():
        nearest = torch.cdist(z[ids], z[ids]).fill_diagonal_(torch.inf).argmin(1)
        similarity = alike[torch.arange(len(ids)), nearest]
        views.append({"name": name, "nearest": nearest, "similarity": similarity})
    places = {name: _flat(z[ids]) for name, z in embeddings.items()}
    page = {
        "views": [view | {"places": xy} for view, xy in zip(views, places.values(), strict=True)],
        "active": data.labels[ids, 0],
        "drawings": [drawing(data.graph.select([i])) for i in ids.tolist()],
    }
    title = "The same molecules, placed by their embeddings"
    return Explorable(page, maps(places, data.labels[ids], title=title))


@keyed
def labels(errors: pd.DataFrame, *, ours: str, scratch: str) -> Explorable:
    """`errors` has a row for each number of labels, and a column for each model."""
    counts = errors.index.to_numpy()
    best_so_far = errors[scratch].cummin().to_numpy()
    # The labels that give `scratch` the error of `ours`, on straight lines between the points.
    logs = np.interp(-errors[ours], -best_so_far, np.log(counts), right=np.nan)
    series = {name: errors[name].to_numpy() for name in errors}
    page = {"counts": counts, "errors": series, "needed": np.exp(logs).round()}
    title = "The error falls with the number of labels"
    still = lines(counts, series, title=title, xlabel="labels", ylabel="test RMSE", log="x")
    return Explorable(page | {"ours": ours, "scratch": scratch}, still)


@keyed
def cliffs(
    data: Dataset, pairs: Sequence[Sequence[int]], chances: Mapping[str, Tensor]
) -> Explorable:
    """Each pair is a training molecule and a new one. `chances` are [molecules, 1], by model."""
    listed = []
    for known, new in pairs:
        graphs = {"in training": data.graph.select([known]), "new": data.graph.select([new])}
        listed.append(
            {
                "molecules": side_by_side(graphs),
                "active": data.labels[[known, new], 0],
                "chances": {name: each[[known, new], 0] for name, each in chances.items()},
            }
        )
    first = {("inactive", "active")[int(data.labels[i])]: data.graph.select([i]) for i in pairs[0]}
    still = molecules(first, title="Similar molecules with opposite labels", numbered=False)
    return Explorable({"pairs": listed}, still)
