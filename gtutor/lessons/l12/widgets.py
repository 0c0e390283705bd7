"""The widgets of lesson 12. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Mapping, Sequence

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.charts import dots
from gtutor.plots.molecules import molecules
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import atomic_numbers, drawing


@keyed
def gates(molecule: Graph) -> Explorable:
    """Each atom's value is its atomic number, and all edges have one score."""
    v, numbers = atomic_numbers(molecule)
    a = molecule.adjacency()
    received = [a @ v / a.sum(1).clamp(min=1), a @ v / 2]
    panels = {"with a softmax": molecule, "with gates": molecule}
    still = molecules(
        panels, title="What each atom receives, at a score of 0", values=received, decimals=1
    )
    return Explorable({"drawing": drawing(molecule), "numbers": numbers}, still)


@keyed
def seeds(scores: Mapping[str, Sequence[float]], *, metric: str) -> Explorable:
    """Two models' scores, of which more is better. The reader leaves some of them out."""
    if len(scores) != 2 or min(map(len, scores.values())) < 3:
        raise ValueError("Give the scores of two models, with at least three seeds for each.")
    still = dots(scores, title="Is one of these two the better?", xlabel=metric)
    data = {"names": list(scores), "scores": [list(row) for row in scores.values()]}
    return Explorable({**data, "metric": metric}, still)
