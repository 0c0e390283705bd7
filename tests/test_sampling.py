from dataclasses import replace

import networkx as nx
import pytest
import torch
from torch.testing import assert_close

from gtutor import Graph
from gtutor.datasets import from_graphs
from gtutor.models import build_model, settings
from gtutor.sampling import Sampler, left_out
from gtutor.training import Recipe, evaluate, predict, recipe_for, train
from gtutor.workflow import default_model


def planted(weighted=False, size=60):
    """Three communities, with features that alone say little."""
    torch.manual_seed(0)
    graph = Graph.from_networkx(nx.planted_partition_graph(3, size, 8 / size, 0.3 / size, seed=0))
    labels = torch.arange(3 * size) // size
    x = torch.randn(3 * size, 3) + torch.eye(3)[labels]
    e = torch.rand(graph.num_edges, 1) if weighted else None
    return from_graphs(graph.replace(node_features=x, edge_features=e), labels)


def numbered(g):
    graph = Graph.from_networkx(g)
    return graph.replace(node_features=torch.arange(graph.num_nodes))


@pytest.mark.parametrize("steps", range(4))
def test_with_no_limit_a_sample_has_the_nodes_that_reach_the_chosen(steps):
    g = nx.gnp_random_graph(60, 0.04, seed=steps, directed=True)
    sample = Sampler(numbered(g)).around([7, 3], steps)
    names = sample.node_features
    assert names[:2].tolist() == [7, 3]
    distance = nx.multi_source_dijkstra_path_length(g.reverse(), {3, 7}, cutoff=steps)
    assert sorted(names.tolist()) == sorted(distance)
    edges = zip(names[sample.src].tolist(), names[sample.dst].tolist(), strict=True)
    assert sorted(edges) == sorted((u, v) for u, v in g.edges if distance.get(v, steps) < steps)


def test_each_edge_is_as_likely_and_a_self_loop_is_certain():
    sampler = Sampler(numbered(nx.star_graph(8)).add_self_loops())
    torch.manual_seed(0)
    counts = torch.zeros(9)
    for _ in range(400):
        sample = sampler.around([0], 1, fan_out=2)
        into = sample.dst == 0
        assert sorted(left_out(sample).stands_for[into].tolist()) == [1, 4, 4]
        counts[sample.node_features[sample.src[into]]] += 1
    assert counts[0] == 400
    assert (counts[1:] - 100).abs().max() < 30  # 3.5 standard deviations


@pytest.mark.filterwarnings("ignore:.*ignores your edges")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["gcn", "gt", "gine", "gt-reference", "mlp", "nagphormer"])
def test_an_unlimited_fan_out_gives_the_whole_graphs_result(name, weighted):
    data = planted(weighted)
    model = build_model(name, data, layers=2).eval()
    prepared = model.prepare(data.graph)
    chosen = torch.tensor([170, 5, 64])
    sample = Sampler(prepared).around(chosen, model.body.reach, fan_out=None)
    assert sample.num_nodes < prepared.num_nodes
    assert_close(model(sample)[:3], model(prepared)[chosen], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sampled_gcn_layer_is_unbiased(weighted):
    data = planted(weighted)
    model = build_model("gcn", data, layers=1, batch_norm=False).eval()
    prepared = model.prepare(data.graph)
    sampler = Sampler(prepared)
    draws = torch.stack([model(sampler.around([0, 99], 1, 2))[:2] for _ in range(300)])
    assert draws.std(0).min() > 0
    assert ((draws.mean(0) - model(prepared)[[0, 99]]).abs() < 4 * draws.std(0) / 300**0.5).all()


@pytest.mark.parametrize("name", ["gcn", "gt", "gine", "nagphormer"])
def test_batches_learn_the_communities(name):
    data = planted()
    model = build_model(name, data, layers=1 if name != "gcn" else 2, dropout=0.1)
    recipe = replace(recipe_for(data, model), batch_size=32, fan_out=4, epochs=10)
    history = train(model, data, recipe)
    assert history[-1].steps == 10 * 4
    assert evaluate(model, data, "valid") == max(each.valid for each in history)
    assert evaluate(model, data, "test") > 0.85  # the features alone give about 0.6


def test_hop_tokens_are_the_powers_of_a_gcns_matrix():
    data = planted(weighted=True)
    model = build_model("nagphormer", data, hops=2)
    prepared = model.prepare(data.graph)
    graph = data.graph
    a = torch.eye(180).index_put((graph.dst, graph.src), graph.edge_features[:, 0])
    a = a / (a.sum(1)[:, None] * a.sum(0)).sqrt()
    x = prepared.node_features
    assert_close(prepared.positions, torch.stack([a @ x, a @ a @ x], dim=1))


def test_running_the_nodes_in_pieces_changes_nothing(monkeypatch):
    data = planted()
    model = build_model("nagphormer", data).eval()
    model.smoothing = 3
    monkeypatch.setattr("gtutor.training.inference.NODES_TO_RUN", 50)
    assert_close(predict(model, data.graph), model(model.prepare(data.graph)).softmax(1))


def test_a_large_graph_gets_batches_by_default(monkeypatch):
    data = planted()
    assert default_model(data) == "gt"
    assert recipe_for(data, build_model("gt", data)).batch_size is None
    monkeypatch.setattr(settings, "MANY_NODES", 100)
    assert default_model(data) == "nagphormer"
    for name in ("gt", "gcn", "nagphormer"):
        assert recipe_for(data, build_model(name, data)).batch_size == 512
    assert recipe_for(data, build_model("lsat", data)).batch_size is None


def test_a_setting_for_batches_is_never_ignored():
    data = planted()
    with pytest.raises(ValueError, match=r"lsat needs the whole graph.*nagphormer"):
        train(build_model("lsat", data), data, Recipe(batch_size=8))
    with pytest.raises(ValueError, match="needs the whole graph"):
        train(build_model("gt", data, layers=2, virtual_node=True), data, Recipe(batch_size=8))
    with pytest.raises(ValueError, match=r"fan_out cannot apply.*batch_size"):
        train(build_model("gt", data), data, Recipe(fan_out=3))
    with pytest.raises(ValueError, match="chosen twice"):
        Sampler(data.graph).around([1, 1], 1)
