"""A right body of one's own, and wrong ones with the mistakes that learners make."""

import torch
from torch import nn
from torch.nn import functional as F

from gtutor.attention import dense_attention


class Right(nn.Module):
    def __init__(self, features, width=16, *, sizes=(1, 2), act=torch.relu):
        super().__init__()
        self.width, self.act = width, act
        self.linear = nn.Linear(width, width)

    def forward(self, graph, h):
        return h.index_add(0, graph.dst, self.act(self.linear(h))[graph.src])


class DropsInEvaluation(Right):
    def forward(self, graph, h):
        return F.dropout(super().forward(graph, h), 0.2)


class KeepsOneEdge(Right):
    def forward(self, graph, h):
        out = h.clone()
        out[graph.dst] += self.linear(h)[graph.src]
        return out


class AttendsAcrossGraphs(Right):
    def forward(self, graph, h):
        x = self.linear(h)[:, None]
        return h + dense_attention(x, x, x)[:, 0]


class PreparesOnItself(Right):
    def prepare(self, graph):
        self.degree = graph.dst.bincount(minlength=graph.num_nodes)
        return graph

    def forward(self, graph, h):
        return self.linear(h) * self.degree[: len(h), None]


class PlainBatchNorm(Right):
    def __init__(self, features):
        super().__init__(features)
        self.norm = nn.BatchNorm1d(16)

    def forward(self, graph, h):
        return self.norm(super().forward(graph, h))


class DividesByDegree(Right):
    def forward(self, graph, h):
        return super().forward(graph, h) / graph.dst.bincount(minlength=len(h))[:, None]


class Detaches(Right):
    def forward(self, graph, h):
        return h + super().forward(graph, h).detach()


class ListOfLayers(Right):
    def __init__(self, features):
        super().__init__(features)
        self.more = [nn.Linear(16, 16)]

    def forward(self, graph, h):
        return self.more[0](super().forward(graph, h))


FAULTS = {
    DropsInEvaluation: {"repeating", "renumbering", "batch mates"},
    KeepsOneEdge: {"renumbering"},
    AttendsAcrossGraphs: {"batch mates"},
    PreparesOnItself: {"batch mates"},
    PlainBatchNorm: {"a lone node"},
    DividesByDegree: {"a lone node", "no edges"},
    Detaches: {"gradients"},
    ListOfLayers: {"saving"},
}
