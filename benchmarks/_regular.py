"""A node task on a large random graph, and one step of a model on it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor import Graph
from gtutor.datasets import Dataset
from gtutor.models import Network, build_model
from gtutor.task import Features, Task
from gtutor.training.loop import choose_device

Setting = tuple[Network, Graph, Tensor, torch.optim.Optimizer]


def prepared(name: str, nodes: int, width: int, device: str) -> Setting:
    """Three random rings through all the nodes give each node six edges."""
    generator = torch.Generator().manual_seed(0)
    rings = torch.stack([torch.randperm(nodes, generator=generator) for _ in range(3)])
    u, v = rings.flatten(), rings.roll(1, 1).flatten()
    graph = Graph(
        torch.cat([u, v]),
        torch.cat([v, u]),
        nodes,
        node_features=torch.randint(8, (nodes, 1), generator=generator),
        edge_features=torch.zeros(6 * nodes, 1, dtype=torch.long),
    )
    task = Task("node", "multiclass", ("class",), "accuracy", classes=5)
    labels = torch.randint(5, (nodes,), generator=generator)
    split = {"train": torch.arange(nodes)}
    data = Dataset("random", graph, labels[:, None], split, Features("random", (8,), (1,)), task)
    where = choose_device(device)
    model = build_model(name, data, width=width, layers=1, num_features=64, dropout=0.0)
    optimiser = torch.optim.Adam(model.to(where).parameters(), 1e-4)
    return model, model.prepare(graph).to(where), labels.to(where), optimiser


def evaluation_step(model: Network, graph: Graph, *_: object) -> float:
    with torch.no_grad():
        return model.eval()(graph)[0, 0].item()  # reading a number waits for a GPU


def training_step(
    model: Network, graph: Graph, labels: Tensor, optimiser: torch.optim.Optimizer
) -> float:
    loss = F.cross_entropy(model.train()(graph), labels)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()
