"""The widgets of lesson 14. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Mapping, Sequence

import torch

from gtutor.datasets import Dataset
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l14.figures import routes
from gtutor.links import Scorer, ranks
from gtutor.plots.canvas import to_numpy
from gtutor.plots.molecules import molecules
from gtutor.training.ranking import Taken
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import drawing

SHOWN = 10  # guesses for each airport


@keyed
def guesses(data: Dataset, cities: Sequence[str], scorers: Mapping[str, Scorer]) -> Explorable:
    """Each scorer's first guesses for some airports, beside their links in the validation part."""
    assert data.pairs is not None and data.graph.coordinates is not None
    held_out = data.pairs[data.split["valid"]]
    held_out = torch.cat([held_out, held_out.flip(1)])
    chosen = held_out[:, 0].bincount().argsort(descending=True, stable=True)[:160:4]
    known = Taken(data.graph)(chosen)
    with torch.no_grad():
        scores = {name: scorer(chosen) for name, scorer in scorers.items()}
    airports = []
    for row, u in enumerate(chosen.tolist()):
        missing = held_out[held_out[:, 0] == u, 1]
        barred = known[row].index_fill(0, missing, True).expand(len(missing), -1)
        rows = {name: x[row].masked_fill(known[row], -torch.inf) for name, x in scores.items()}
        airports.append(
            {
                "node": u,
                "missing": missing,
                "best": [x.topk(SHOWN).indices for x in rows.values()],
                "ranks": [ranks(x.expand_as(barred), missing, barred) for x in rows.values()],
            }
        )
    page = {
        "xy": to_numpy(data.graph.coordinates).round(1),
        "names": [f"{city} ({code})" for city, code in zip(cities, data.ids, strict=True)],
        "methods": list(scorers),
        "airports": airports,
    }
    first = chosen[0].expand(SHOWN)
    drawn = {
        name: torch.stack([first, best], 1)
        for name, best in zip(scorers, airports[0]["best"], strict=True)
    }
    title = f"Ten guesses for a new route from {cities[int(chosen[0])]}"
    return Explorable(page, routes(data, drawn, title=title))


@keyed
def twins(graph: Graph, vectors: torch.Tensor) -> Explorable:
    """Nodes whose `vectors` are equal get the same letter."""
    same = (vectors[:, None] - vectors).abs().amax(2) < 1e-5
    kinds = same.float().argmax(1).unique(return_inverse=True)[1]
    still = molecules({"": graph}, values=[kinds], title="Nodes of one shade have the same vector")
    return Explorable({"drawing": drawing(graph), "kinds": kinds}, still)
