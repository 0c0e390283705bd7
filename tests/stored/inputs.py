"""What the stored checkpoints were trained on, and the classes of those that are not built in."""

import networkx as nx
from torch import nn

from gtutor import Graph, batch
from gtutor.datasets import from_networkx
from gtutor.models import GPS, GT, SAT, Exphormer, SGFormer, register_model

SMILES = ["CCO", "c1ccncc1", "CC(=O)Nc1ccc(O)cc1", "CCC(=O)[O-].[Na+]"]


def node_tasks(**options):
    """The karate club, without features and with two numbers for each member."""
    g = nx.karate_club_graph()
    for node in g:
        g.nodes[node].update(age=20 + node * 7 % 31, friends=g.degree[node])
    return {
        "identity": from_networkx(g, "club", **options),
        "numbers": from_networkx(g, "club", features=["age", "friends"], **options),
    }


def inputs():
    """What each checkpoint predicts on, by the first word of its name."""
    graphs = {name: dataset.graph for name, dataset in node_tasks().items()}
    return graphs | {"molecules": batch(map(Graph.from_smiles, SMILES))}


class Plain(nn.Module):
    def __init__(self, features, *, width=8, layers=1, degrees=True):
        super().__init__()
        self.width = width
        self.degrees = degrees  # an option of its own, which `sapdgt` once had too
        self.linear = nn.Linear(width, width)

    def forward(self, graph, h):
        heard = h.index_add(0, graph.dst, self.linear(h)[graph.src])
        return heard if self.degrees else heard.tanh()


class FromGT(GT):
    def forward(self, graph, h):
        return super().forward(graph, h).tanh()


class FromGPS(GPS):
    def __init__(self, features, *, width=8, layers=1):
        super().__init__(features, width=width, layers=layers, heads=2)


class FromExphormer(Exphormer):
    def __init__(self, features, *, width=8, layers=1):
        super().__init__(features, width=width, layers=layers, heads=2)

    def forward(self, graph, h):
        return super().forward(graph, h).tanh()


class FromSGFormer(SGFormer):
    pass


class AroundSAT(nn.Module):
    def __init__(self, features, *, width=8, layers=1):
        super().__init__()
        self.width = width
        self.inner = SAT(features, width=width, layers=layers)

    def prepare(self, graph):
        return self.inner.prepare(graph)

    def forward(self, graph, h):
        return h + self.inner(graph, h)


OWN = [Plain, FromGT, FromGPS, FromExphormer, FromSGFormer, AroundSAT]


def register_own():
    for body in OWN:
        register_model(body.__name__, body)
