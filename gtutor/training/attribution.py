"""Which nodes moved a prediction?"""

import torch
from torch import Tensor

from gtutor.core.counts import as_count, as_indices
from gtutor.graph import Graph
from gtutor.models import Network
from gtutor.models.network import check_network, device_of
from gtutor.ops.checks import check_graph
from gtutor.training.inference import PAIRS_TO_RUN


def attribute(
    model: Network, graph: Graph, *, column: int = 0, node: int | None = None, steps: int = 32
) -> Tensor:
    """[nodes]: integrated gradients (Sundararajan and others, 2017) for one raw `graph`.

    They share out how the raw output of `model` in `column` changes as the nodes' embeddings are
    faded in from zero, in so many `steps`. Edges and positions stay. In a node task, `node` says
    whose output is meant. Of `gt+forest` they explain the transformer's share alone, since the
    forest reads no embedding.

    >>> shares = attribute(load_pretrained("bace"), Graph.from_smiles("OCCO"))
    >>> torch.allclose(shares, shares.flip(0), atol=1e-4)  # the molecule is symmetric
    True
    """
    check_network(model)
    check_graph(graph)
    if graph.num_graphs != 1 or (node is None) != (model.task.level == "graph"):
        raise ValueError("Give one graph, and node= if and only if the model predicts for nodes.")
    as_indices(
        "column", [column], below=model.task.classes or len(model.task.targets), what="column"
    )
    as_indices("node", [node or 0], below=graph.num_nodes)
    steps = as_count("steps", steps, least=1)
    device = device_of(model)
    prepared = model.prepare(graph).to(device)
    total = torch.zeros(graph.num_nodes)
    at_once = max(1, min(20_000 // graph.num_nodes, PAIRS_TO_RUN // graph.num_nodes**2))  # copies
    was_training = model.training
    for levels in ((torch.arange(steps) + 0.5) / steps).split(at_once):
        fade = levels.repeat_interleave(graph.num_nodes).to(device).requires_grad_()
        hook = model.embedding.register_forward_hook(lambda _, __, h, f=fade: h * f[:, None])
        try:
            with torch.enable_grad():
                out = model.eval()(prepared.select([0] * len(levels)))[:, column]
                wanted = out if node is None else out[node :: graph.num_nodes]
                total += (
                    torch.autograd.grad(wanted.sum(), fade)[0].view(len(levels), -1).sum(0).cpu()
                )
        finally:
            hook.remove()
            model.train(was_training)
    return total / steps
