"""What is special to the anchor models. test_models.py has what all models must do."""

import networkx as nx
import pytest
import torch

from gtutor import Graph, batch
from gtutor.measure import megabytes
from gtutor.models import build_model
from gtutor.training import predict

both = pytest.mark.parametrize("name", ["sapdgt", "sapdgt-softmin"])


@both
def test_c_has_a_finite_gradient_on_disconnected_graphs_and_stays_negative(name, tiny):
    model = build_model(name, tiny, max_anchors=2)
    graph = batch(map(Graph.from_smiles, ["CCCCCCCCNO.CCN", "C.N.O.CCS", "CNO"]))
    model(model.prepare(graph)).square().sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())
    attention = model.body.layers[0].attention
    assert attention.steepness.grad.abs().min() > 0
    attention.steepness.data = torch.tensor([-1e4, -1, 0, 1e4])
    assert (attention.c() < 0).all()


@both
def test_evaluated_twice_gives_the_same_and_only_the_bias_sees_the_edges(name, tiny):
    chain = Graph.from_smiles("NCCCCCCCCCCS")
    rewired = chain.replace(src=(chain.src + 6) % 12, dst=(chain.dst + 6) % 12)
    for distance_bias in (True, False):
        model = build_model(name, tiny, distance_bias=distance_bias)
        assert torch.equal(predict(model, chain), predict(model, chain))
        assert torch.equal(predict(model, chain), predict(model, rewired)) != distance_bias


@both
def test_training_step_on_one_large_graph_takes_linear_memory(name, tiny):
    model, used = build_model(name, tiny, layers=1), []
    for n in (2_500, 10_000):
        graph = Graph.from_networkx(nx.random_regular_graph(6, n, seed=0))
        graph = model.prepare(graph.replace(node_features=torch.randint(2, (n, 9))))
        assert graph.positions.shape == (n, 8) and graph.positions.isfinite().all()
        used.append(megabytes(lambda graph=graph: model(graph).sum().backward()))
    assert used[1] < 4.5 * used[0]


def test_linear_model_says_that_it_has_no_weights_to_show(tiny):
    model = build_model("sapdgt", tiny)
    with pytest.raises(ValueError, match="never forms attention weights"):
        model.attention_weights(model.prepare(tiny.graph))
