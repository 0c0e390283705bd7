"""The widgets of lesson 15. Each hands data to the file of JavaScript that has its name."""

from itertools import combinations

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.charts import lines
from gtutor.plots.molecules import molecules
from gtutor.sampling import Sampler
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import drawing


@keyed
def sample(graph: Graph) -> Explorable:
    """A graph whose edges go both ways."""
    numbered = graph.replace(node_features=torch.arange(graph.num_nodes))
    reached = Sampler(numbered).around([0], steps=2).node_features
    assert reached is not None
    needed = torch.zeros(graph.num_nodes).index_fill(0, reached, 1)
    still = molecules(
        {"": graph}, values=[needed], title="Two layers at node 0 need the dark nodes"
    )
    return Explorable({"drawing": drawing(graph)}, still)


@keyed
def bias(scores: Tensor, values: Tensor) -> Explorable:
    """One node's neighbours, each with a score and a value."""
    fan_outs = range(1, len(scores) + 1)
    means = []
    for fan_out in fan_outs:
        kept = torch.tensor(list(combinations(range(len(scores)), fan_out)))
        means.append((scores[kept].softmax(1) * values[kept]).sum(1).mean())
    still = lines(
        list(fan_outs),
        {"mean over all samples": means},
        title="Sampled attention is biased",
        xlabel="fan-out",
        ylabel="the node's result",
        baseline=("with all neighbours", means[-1]),
    )
    return Explorable({"scores": scores, "values": values}, still)


@keyed
def tokens(graph: Graph, hops: Tensor, sides: Tensor) -> Explorable:
    """`hops` [nodes, tokens] has one feature's tokens. Its sign should be that of `sides`."""
    panels = {"its own feature": graph, "after two hops": graph}
    title = "Averaging over neighbours reveals the two groups"
    still = molecules(panels, values=[hops[:, 0], hops[:, 2]], title=title)
    return Explorable({"drawing": drawing(graph), "hops": hops, "sides": sides}, still)
