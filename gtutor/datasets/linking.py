"""From a network to a Dataset whose examples are its links."""

from dataclasses import replace

import torch
from torch import Tensor

from gtutor.datasets.dataset import Dataset, in_order
from gtutor.datasets.nodes import STAND_INS, identities, without_stand_ins
from gtutor.datasets.own_graphs import features_of
from gtutor.graph import Graph
from gtutor.task import Features, Task

LINKS = Task("link", "binary", ("link",), "mrr")


def link_task(source: Graph | Dataset, *, seed: int = 0) -> Dataset:
    """A data set for predicting the missing links of `source`, which is one network.

    The links are split 85 / 5 / 10 at random, by `seed`. A link is a pair of nodes with an edge
    either way, so an edge and its reverse are one example. `.pairs` [links, 2] has them all, and
    `.labels` each one's weight, or 1. `.graph` has only the training links, with an edge each way.

    >>> link_task(load("flights"))
    Dataset('flights', links=18858, train=16029, valid=943, test=1886)
    """
    if not isinstance(source, Graph | Dataset):
        raise ValueError(f"Expected a Graph or a Dataset, not a {type(source).__name__}.")
    known = source if isinstance(source, Dataset) else None
    graph = source.graph if isinstance(source, Dataset) else source
    if known and known.task.level == "link":
        graph = with_links(known, torch.arange(len(known)))
    if graph.num_graphs != 1:
        raise ValueError(f"Links are predicted in one network, not in {graph.num_graphs} graphs.")
    features = known.features if known else features_of(graph, graph)
    directed = features.directed
    weighted = features.weighted or directed
    pairs, weights = _links(graph, weighted, directed)
    order = torch.randperm(len(pairs), generator=torch.Generator().manual_seed(seed))
    valid, test = round(0.05 * len(pairs)), round(0.1 * len(pairs))
    split = in_order({"train": len(pairs) - valid - test, "valid": valid, "test": test})

    x = graph.node_features
    if x is None or features.only_stand_ins:  # those made from the edges would reveal them
        x = identities(known.ids if known and known.ids else range(graph.num_nodes))
        features = Features(
            features.featuriser, (), features.edge_sizes, STAND_INS, stand_ins=STAND_INS
        )
    elif features.stand_ins:
        x, features = without_stand_ins(x, features)
    notes = known.notes if known else ()
    if directed:
        notes += ("A link is predicted without a direction.",)
    elif not weighted and features.edge_sizes != (1,):
        notes += ("The edges' features are left out, since they are no weights from 0 up.",)
    nodes = Graph([], [], graph.num_nodes, node_features=x, coordinates=graph.coordinates)
    dataset = Dataset(
        known.name if known else "your graph",
        nodes,
        weights[order, None],
        split,
        replace(
            features,
            edge_sizes=() if weighted else (1,),
            real_edge_columns=int(weighted),
            weighted=weighted,
            directed=False,
            edge_mean=(0.0,) if weighted else (),
            edge_std=(float(weights.mean().clamp(min=1e-12)),) if weighted else (),
        ),
        LINKS,
        notes=notes,
        ids=known.ids if known else (),
        layout=known.layout if known else None,
        pairs=pairs[order],
    )
    return replace(dataset, graph=with_links(dataset, split["train"]))


def _links(graph: Graph, weighted: bool, directed: bool) -> tuple[Tensor, Tensor]:
    """Each pair of different nodes once, and the largest weight among its edges."""
    between = graph.src != graph.dst
    low = torch.minimum(graph.src, graph.dst)[between]
    high = torch.maximum(graph.src, graph.dst)[between]
    keys, link = (low * graph.num_nodes + high).unique(return_inverse=True)
    pairs = torch.stack([keys // graph.num_nodes, keys % graph.num_nodes], dim=1)
    if not weighted or graph.edge_features is None:
        return pairs, torch.ones(len(pairs))
    weights = graph.edge_features[between].float()
    weights = weights.sum(1) if directed else weights.flatten()
    return pairs, torch.zeros(len(pairs)).scatter_reduce(0, link, weights, "amax")


def with_links(dataset: Dataset, chosen: Tensor) -> Graph:
    """The network's nodes, with an edge each way for each of the links that have these numbers."""
    assert dataset.pairs is not None
    u, v = dataset.pairs[chosen].T
    e = dataset.labels[chosen] if dataset.features.weighted else u.new_zeros(len(u), 1)
    src, dst = torch.cat([u, v]), torch.cat([v, u])
    return dataset.graph.replace(src=src, dst=dst, edge_features=torch.cat([e, e]))
