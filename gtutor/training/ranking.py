"""Use a model of links: rank the held-out ones, find new ones, or score given pairs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.core.counts import Indices, as_count, as_indices
from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.datasets.linking import with_links
from gtutor.graph import Graph
from gtutor.links import Scorer, heuristic, matrix_of, ranks
from gtutor.models import Network
from gtutor.models.network import check_network, device_of, evaluating
from gtutor.training.fitness import check_can_score, part_of

AT_ONCE = 2**18  # scores, unless that is less than a few sources' rows
MOST_SCORES = 40_000_000  # for a part. Beyond that, a sample of its links is ranked
FEWEST_LINKS = 200  # in that sample

Method = Network | str | Callable[[Graph], Scorer]


class Links(NamedTuple):
    """Pairs of nodes, as `top_links` and `score_pairs` give them."""

    pairs: Tensor  # [pairs, 2]: the source, and the other node
    chance: Tensor  # [pairs]: that this is the source's missing link, if it has exactly one
    rank: Tensor  # [pairs]: among the nodes that the source has no link to, from 1


class Taken:
    """Gives [sources, nodes] booleans: the source itself, and the nodes that it has a link to."""

    def __init__(self, graph: Graph) -> None:
        self.matrix = matrix_of(graph.add_self_loops())

    def __call__(self, sources: Tensor) -> Tensor:
        return torch.from_numpy(self.matrix[sources.numpy()].toarray() > 0)


def link_ranks(method: Method, dataset: Dataset, part: str) -> Tensor:
    """[links, 2]: from each end of each held-out link, the other end's rank.

    It is ranked against every node that the first end has no link to. The method sees the training
    links, and for the "test" part the validation links too. On a large network only the part's
    first links are ranked, which are a random sample.

    Args:
        method: a model; or a `heuristic`'s name; or your own function, which like `heuristic`
            takes the graph, and gives a function from sources to scores [sources, nodes].
        dataset: from `link_task`.
        part: "valid" or "test".

    >>> triangles = networkx.caveman_graph(10, 3)  # ten, with no edge between them
    >>> data = link_task(Graph.from_networkx(triangles))
    >>> link_ranks("common neighbours", data, "test")  # closing a triangle comes first
    tensor([[1., 1.],
            [1., 1.],
            [1., 1.]])
    """
    pairs = _pairs_of(dataset)
    if part == "train":
        raise ValueError("The training links are in the graph. Rank the valid or the test part.")
    held_out = part_of(dataset, part)
    seen = torch.cat([dataset.split[p] for p in ("train", "valid") if p != part])
    most = max(FEWEST_LINKS, MOST_SCORES // (2 * dataset.graph.num_nodes))
    asked = pairs[held_out[:most]]
    taken = Taken(with_links(dataset, torch.cat([seen, held_out])))
    scorer = _scorer(method, dataset, with_links(dataset, seen))
    return _judged(scorer, taken, torch.cat([asked, asked.flip(1)])).rank.view(2, -1).T


def mrr(ranks: Tensor) -> float:
    """The mean of 1 / `ranks`, of any shape: the mean reciprocal rank. 1 is the best.

    >>> mrr(torch.tensor([1.0, 2.0]))  # one link comes first, and one second
    0.75
    """
    return float((1 / ranks).mean())


def top_links(model: Network, dataset: Dataset, k: int = 10) -> Links:
    """Each node's `k` likeliest new links according to `model`, given all the links of `dataset`.

    `dataset` is from `link_task`. The result has three fields:

    - `pairs` [pairs, 2] has the source and the other node.
    - `chance` [pairs] is the chance that this is the source's missing link, if it has exactly one.
    - `rank` [pairs] is its place among the nodes that the source has no link to, from 1.

    >>> data = link_task(Graph.from_networkx(networkx.cycle_graph(20)))
    >>> top_links(build_model("gcn", data), data, k=2).pairs[:4, 0]  # two for each source
    tensor([0, 0, 1, 1])
    """
    graph = with_links(dataset, torch.arange(len(_pairs_of(dataset))))
    k = min(as_count("k", k, least=1), graph.num_nodes)
    found = []
    every = torch.arange(graph.num_nodes)
    for sources, scores, barred in _rows(_scorer(model, dataset, graph), Taken(graph), every):
        scores = scores.masked_fill(barred, -torch.inf)
        best, others = scores.topk(k)
        pairs = torch.stack([sources[:, None].expand_as(others), others], dim=-1)
        places = torch.stack([ranks(scores, other, barred) for other in others.T], dim=1)
        free = best.isfinite()
        found.append((pairs[free], scores.softmax(1).gather(1, others)[free], places[free]))
    return Links(*map(torch.cat, zip(*found, strict=True)))


def score_pairs(model: Network, dataset: Dataset, pairs: Indices) -> Links:
    """How likely `model` finds these `pairs` [pairs, 2] of nodes, given all the links of `dataset`.

    `dataset` and the result are as for `top_links`. A pair that has a link already, or is one node
    twice, gets NaN.

    >>> data = link_task(Graph.from_networkx(networkx.cycle_graph(20)))
    >>> found = score_pairs(build_model("gcn", data), data, [[0, 1], [0, 2]])
    >>> found.chance.isnan()  # 0 and 1 are linked already
    tensor([ True, False])
    """
    graph = with_links(dataset, torch.arange(len(_pairs_of(dataset))))
    asked = torch.as_tensor(pairs)
    if asked.shape[1:] != (2,):
        raise ValueError(f"pairs must have shape [pairs, 2], not {list(asked.shape)}.")
    asked = as_indices("pairs", asked.flatten(), below=graph.num_nodes).view(-1, 2)
    _, chance, rank = _judged(_scorer(model, dataset, graph), Taken(graph), asked)
    return Links(asked, chance, rank.masked_fill(chance.isnan(), torch.nan))


def _judged(scorer: Scorer, taken: Taken, pairs: Tensor) -> Links:
    """Each source is scored once, however many of the pairs it starts."""
    chance = torch.zeros(len(pairs))
    rank = torch.zeros(len(pairs))
    for sources, scores, barred in _rows(scorer, taken, pairs[:, 0].unique()):
        chances = scores.masked_fill(barred, -torch.inf).softmax(1).masked_fill(barred, torch.nan)
        for own in torch.isin(pairs[:, 0], sources).nonzero()[:, 0].split(len(sources)):
            row = torch.searchsorted(sources, pairs[own, 0])
            chance[own] = chances[row, pairs[own, 1]]
            rank[own] = ranks(scores[row], pairs[own, 1], barred[row])
    return Links(pairs, chance, rank)


def _rows(scorer: Scorer, taken: Taken, sources: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """A few sources at a time, with their scores and the nodes that they cannot link to."""
    size = max(4, AT_ONCE // taken.matrix.shape[0])
    for some in (sources[first : first + size] for first in range(0, len(sources), size)):
        scores, barred = scorer(some).float(), taken(some)
        if scores.shape != barred.shape:
            raise ValueError(f"Expected scores {list(barred.shape)}, not {list(scores.shape)}.")
        yield some, scores, barred


def _scorer(method: Method, dataset: Dataset, graph: Graph) -> Scorer:
    if isinstance(method, str):
        return heuristic(method, graph)
    if not isinstance(method, torch.nn.Module):
        return method(graph)
    model = check_network(method)
    check_can_score(model, dataset)
    with evaluating(model):
        raw = model.score_links(model.prepare(graph).to(device_of(model)))

    def scores(sources: Tensor) -> Tensor:
        with evaluating(model):
            return raw(sources.to(device_of(model))).cpu()

    return scores


def _pairs_of(dataset: Dataset) -> Tensor:
    check_dataset(dataset)
    if dataset.pairs is None:
        raise ValueError(f"{dataset.name} is no link task. Make one with link_task(dataset).")
    return dataset.pairs
