"""`pair-attention`: a model of links, in which a pair of nodes attends to the nodes around it."""

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor, nn

from gtutor.attention import sparse_attention
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.links import STEPS, Scorer, matrix_of, normalised, profiles, walks
from gtutor.models.parts.embedding import one_hot
from gtutor.models.parts.layers import QKV
from gtutor.models.settings import Settings
from gtutor.task import Features

NUMBERS = STEPS + 5  # that describe a pair


class PairAttention(nn.Module):
    """Scores each pair (u, v) from numbers about the pair, and not from a vector for each node.

    The numbers are the walks of 1 to 5 steps from u to v, their common neighbours, both degrees,
    and the cosines of their features and of their neighbourhoods'. The pair then attends to those
    of v's neighbours w that are among the `context` nodes nearest to u. Each w is described by
    how it stands to u::

        z[u, v] = ReLU(Linear(numbers[u, v]))                    [sources, nodes, width]
        heard[u, v] = Attention(z[u, v], z[u, w] for those w)
        score[u, v] = Linear(z[u, v]) + MLP(z[u, v], heard[u, v])

    The idea is LPFormer's (Shomer et al. 2024, arXiv 2310.11009). Without `attention`, a pair hears
    only itself. It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = PairAttention(Features("plain", (1,), (1,)))
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, node_features=torch.zeros(3, 1).long())
    >>> body.score_links(body.prepare(path))(torch.tensor([0])).shape
    torch.Size([1, 3])
    """

    with_links = Settings({"width": 32}, {"batch_size": 64, "steps": 256, "keep_best_of": 1})

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        heads: int = 4,
        context: int = 96,
        attention: bool = True,
    ) -> None:
        super().__init__()
        self.width = width
        self.features = features
        self.reads_edges = features.weighted
        self.context = as_count("context", context, least=1)
        self.attention = attention
        self.embed = nn.Sequential(nn.Linear(NUMBERS, width), nn.ReLU(inplace=True))
        self.alone = nn.Linear(width, 1, bias=False)
        self.qkv = QKV(width, heads)
        self.together = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def prepare(self, graph: Graph) -> Graph:
        """The nodes' `profiles` become the positions."""
        x = graph.node_features
        if x is None or self.features.only_stand_ins:
            x = torch.zeros(graph.num_nodes, 0)
        elif not self.features.real_columns:
            x = one_hot(x, torch.tensor(self.features.node_sizes, device=x.device))
        return graph.replace(positions=profiles(graph, x).to(graph.src.device))

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        raise ValueError("pair-attention scores pairs, and has no vector for a node. Use gt.")

    def score_links(self, graph: Graph) -> Scorer:
        a = matrix_of(graph)
        e = graph.edge_features if self.reads_edges else None
        step = normalised(a if e is None else matrix_of(graph, e[:, 0].log1p()))

        def scores(sources: Tensor) -> Tensor:
            walked = walks(step, sources)  # [sources, nodes, STEPS]
            numbers = self._numbers(graph, a, walked, sources).to(self.alone.weight)
            z = self.embed(numbers.flatten(0, 1))  # [sources × nodes, width]
            pairs, around = self._surroundings(a, walked.sum(-1))
            pairs = pairs.to(z.device)
            own = z.index_select(0, pairs)
            q, k, v = self.qkv.split(own)
            heard = sparse_attention(around.to(z.device), q, k, v) if self.attention else v
            more = self.together(torch.cat([own, heard.flatten(1)], dim=1))
            return self.alone(z).index_add(0, pairs, more).view(len(sources), -1)

        return scores

    def _numbers(self, graph: Graph, a: csr_matrix, walked: Tensor, sources: Tensor) -> Tensor:
        """[sources, nodes, NUMBERS]. Logarithms and factors bring each to about 1 in size."""
        assert graph.positions is not None
        sources = sources.cpu()
        degree = torch.from_numpy(np.diff(a.indptr)).log1p() / 2
        common = torch.from_numpy((a[sources.numpy()] @ a).toarray()).log1p()
        cosines = [4 * (x[sources] @ x.T).cpu() for x in graph.positions.unbind(1)]
        others = torch.broadcast_tensors(common, degree, degree[sources, None], *cosines)
        return torch.stack([*((1e4 * walked).log1p() / 4).unbind(-1), *others], dim=-1)

    def _surroundings(self, a: csr_matrix, nearness: Tensor) -> tuple[Tensor, Graph]:
        """The pairs that attend or are attended to, by their rows of z, and a graph on those."""
        n = a.shape[0]
        if nearness.shape[1] > self.context:  # nodes that tie for the last place all stay out
            cut = nearness.topk(self.context + 1).values[:, -1:]
            nearness = nearness * (nearness > 1.0001 * cut)
        source, w = nearness.nonzero().T
        edges = a[w.numpy()].tocoo()  # each w's edges to its neighbours v
        which, v = torch.from_numpy(edges.row).long(), torch.from_numpy(edges.col).long()
        ends = source[which] * n + torch.stack([w[which], v])  # from (u, w) to (u, v)
        pairs, (src, dst) = ends.unique(return_inverse=True)
        return pairs, Graph(src, dst, len(pairs)).add_self_loops()
