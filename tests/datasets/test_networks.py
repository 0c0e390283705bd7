import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from gtutor.datasets import from_networkx
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, train


def ring(**attributes):
    g = nx.cycle_graph(40)
    for name, values in ({"y": [0, 1] * 20} | attributes).items():
        nx.set_node_attributes(g, dict(enumerate(values)), name)
    return g


def columns(values):
    return from_networkx(ring(x=values), "y", features=["x"]).graph.node_features[:, :-1]


@pytest.mark.parametrize("values", [[37.2] * 40, [0.1 + 0.2, 0.3] * 20, [1e300] * 40, [0] * 40])
def test_constant_attribute_becomes_zero(values):
    assert columns(values).abs().max() < 1e-15


@pytest.mark.parametrize(
    ("start", "step"), [(1_700_000_000, 1), (1.7e12, 1), (0, 1e-15), (0, 1e50)]
)
def test_successive_values_stay_apart_at_any_scale(start, step):
    wanted = (torch.arange(40.0) - 19.5) / torch.arange(40.0).std()
    assert_close(columns([start + i * step for i in range(40)])[:, 0], wanted)


@pytest.mark.parametrize("kind", [list, tuple, np.array, torch.tensor])
def test_vector_attribute_gives_its_columns(kind):
    got = columns([kind([i, i % 3]) for i in range(40)])
    assert_close(got, torch.cat([columns(range(40)), columns([i % 3 for i in range(40)])], 1))


@pytest.mark.parametrize("odd", [[1, 2, 3], [1, np.nan], "ab", None, []])
def test_odd_attribute_is_named_with_its_node(odd):
    with pytest.raises(ValueError, match=r"Node 39 has .* for 'x'"):
        columns([[1, 2]] * 39 + [odd])


def test_equal_numbers_are_one_class_and_every_kind_of_gap_is_a_gap():
    ones = [1, 1.0, np.int64(1), np.float32(1), torch.tensor(1), "1", " 1"]
    gaps = ["", "  ", pd.NA, pd.NaT, None, np.nan, np.float32("nan")]
    dataset = from_networkx(ring(y=ones + gaps + [2.0] * 26), "y")
    assert dataset.task.class_names == ("1", "2.0")
    assert dataset.labels[:, 0].nan_to_num(-1).tolist() == [0] * 7 + [-1] * 7 + [1] * 26


@pytest.mark.parametrize("seed", range(2))
def test_quartile_of_one_number_is_learned(seed):
    g = nx.random_regular_graph(4, 600, seed=seed)
    for node, rank in zip(g, np.random.default_rng(seed).permutation(600), strict=True):
        g.nodes[node].update(x=50 + rank / 7, y=rank // 150)
    dataset = from_networkx(g, "y", features=["x"])
    model = build_model("gt", dataset, dropout=0)
    train(model, dataset, Recipe(epochs=150, keep_best_of=10))
    assert evaluate(model, dataset, "test") > 0.9
