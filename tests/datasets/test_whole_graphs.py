"""Weights, directions and coordinates reach the model, or the user is told."""

import re
from pathlib import Path

import networkx as nx
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv

from gtutor import Graph, batch
from gtutor.datasets import from_graphs, from_networkx, from_pyg
from gtutor.models import TooLarge, build_model, register_model
from gtutor.models.registry import MODELS, REGISTERED
from gtutor.training import evaluate, load_model, predict, save_model, train


def network():
    """A node's class shows only in the weights of the edges that point to it."""
    g = nx.gnm_random_graph(200, 1200, seed=0, directed=True)
    nx.set_node_attributes(g, {v: {"class": v % 2, "one": 1.0} for v in g})
    nx.set_edge_attributes(
        g, {(u, v): {"weight": 0.125 + 4 * (v % 2), "day": 1} for u, v in g.edges}
    )
    return g


@pytest.mark.parametrize("name", ["gt", "gcn"])
def test_weights_and_directions_from_networkx_reach_the_model(name, tmp_path):
    data = from_networkx(g := network(), "class", features=["one"])
    graph = data.graph
    edges = zip(graph.src.tolist(), graph.dst.tolist(), graph.edge_features[:, 0], strict=True)
    assert list(edges) == list(g.edges(data="weight")) and "left out: day" in data.notes[0]
    train(model := build_model(name, data), data)
    assert evaluate(model, data, "test") > 0.85
    save_model(model, tmp_path / "m")
    assert_close(predict(load_model(tmp_path / "m"), graph), predict(model, graph))


def test_gcn_weighs_as_pyg_does():
    data = from_networkx(network(), "class", features=["one"])
    model = build_model("gcn", data, layers=1, batch_norm=False)
    graph, h = data.graph, torch.randn(200, model.width)
    theirs = GCNConv(model.width, model.width, bias=False)
    theirs.lin = torch.nn.Identity()
    wanted = theirs(h, torch.stack([graph.src, graph.dst]), graph.edge_features[:, 0])
    assert_close(model.body(model.prepare(graph), h), wanted)


@pytest.mark.parametrize("name", [name for name in MODELS if not re.search("forest|dist", name)])
def test_a_model_reads_the_edges_numbers_or_says_that_it_does_not(name, recwarn):
    ring = Graph.from_networkx(nx.cycle_graph(5)).replace(node_features=torch.randn(5, 2))
    graphs = [ring.replace(edge_features=torch.randn(10, 2)) for _ in range(8)]
    model = build_model(name, from_graphs(graphs, torch.rand(8)))
    for parameter in model.parameters():  # some start at 0
        parameter.data += torch.randn_like(parameter) / 10
    is_told = any("ignores your edges" in str(each.message) for each in recwarn)
    assert is_told == torch.equal(predict(model, graphs[0]), predict(model, graphs[1]))


def test_pygs_weights_and_places_are_kept_and_the_rest_is_named():
    ends = torch.tensor([[0, 1], [1, 2]])
    items = [
        Data(edge_index=ends, edge_weight=torch.rand(2), pos=9 * torch.rand(3, 3), y=i / 3, age=i)
        for i in range(8)
    ]
    data = from_pyg(items)
    assert "left out: age" in " ".join(data.notes)
    ready = build_model("gt", data).prepare(data.graph).to("cpu")
    picked = batch([ready.select([5]), ready.select([2])])
    assert_close(picked.to_pyg().pos, torch.cat([items[5].pos, items[2].pos]))
    assert_close(data.graph.select([5]).edge_features[:, 0], items[5].edge_weight)
    with pytest.raises(ValueError, match="sparse matrix"):
        Graph.from_pyg(Data(x=torch.ones(3, 1), edge_index=torch.eye(3).to_sparse()))


def test_subgraphs_of_a_large_star_are_refused():
    star = Graph.from_networkx(nx.star_graph(5000))
    model = build_model("lsat-subgraph", from_graphs(star, torch.arange(5001) % 2))
    with pytest.raises(TooLarge, match="Use lsat"):
        model.prepare(star)


def test_the_manuals_bias_on_pairs_sees_distances_and_not_directions_in_space():
    page = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text("utf-8")
    exec(re.search(r"(?s)## A bias on pairs.*?```python\n(.*?)```", page)[1], names := {})
    xyz = 5 * torch.rand(4, 3)
    turned = xyz @ torch.linalg.qr(torch.randn(3, 3)).Q
    atoms = Graph([], [], 4, node_features=torch.randn(4, 2))
    graphs = [atoms.replace(coordinates=each) for each in (xyz, turned, xyz / 5)]
    register_model("near", names["Near"])
    model = build_model("near", from_graphs(graphs * 3, torch.rand(9)))
    del REGISTERED["near"]
    same, also, other = predict(model, batch(graphs))
    assert (same - also).abs() < 1e-6 < (same - other).abs()
