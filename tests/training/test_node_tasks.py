"""Smoothing, and the choice of it by validation."""

import networkx as nx
import pytest
import torch
from torch.testing import assert_close

from gtutor.datasets.nodes import node_dataset
from gtutor.models import build_model, smooth
from gtutor.training import evaluate, load_model, predict, save_model
from gtutor.workflow import Interrupted, train_and_score


def two_classes(inside, between, noise):
    """Each node's features are its class, with noise."""
    g = nx.stochastic_block_model([150, 150], [[inside, between], [between, inside]], seed=0)
    random = torch.Generator().manual_seed(0)
    labels = torch.arange(300) // 150
    x = torch.eye(2)[labels] + noise * torch.randn(300, 2, generator=random)
    split = dict(
        zip(["train", "valid", "test"], torch.randperm(300, generator=random).chunk(3), strict=True)
    )
    return node_dataset("two", torch.tensor(list(g.edges)), x, labels, split, words=False)


@pytest.mark.parametrize(
    ("data", "rounds"), [((0.05, 0.002, 1.0), 10), ((0.01, 0.02, 0.25), 0)], ids=["alike", "mixed"]
)
def test_validation_smooths_only_where_neighbours_share_a_label(data, rounds, tmp_path):
    data, seen = two_classes(*data), []
    outcome = train_and_score(data, "mlp", out=tmp_path / "m", callback=seen.append)
    assert outcome.model.smoothing == rounds and outcome.test > 0.9
    assert [report.step for report in seen] == list(range(1, seen[0].steps + 1))
    assert (
        outcome.valid == max(r.valid or 0 for r in seen) == evaluate(outcome.model, data, "valid")
    )
    assert evaluate(load_model(tmp_path / "m"), data, "test") == outcome.test


def test_ctrl_c_in_the_second_run_keeps_the_better_first_one(tmp_path):
    def stop(report):
        if report.step > 0.7 * report.steps:
            raise KeyboardInterrupt

    data = two_classes(0.01, 0.02, 0.25)
    with pytest.raises(Interrupted):
        train_and_score(data, "mlp", out=tmp_path / "m", callback=stop)
    kept = load_model(tmp_path / "m")
    assert kept.smoothing == 0 and evaluate(kept, data, "valid") > 0.9


def test_smoothing_travels_with_the_weights(club, tmp_path):
    model, other = build_model("gt", club).eval(), build_model("gt", club, seed=1)
    graph = model.prepare(club.graph)
    plain = model(graph)
    model.smoothing = 3
    assert_close(model(graph), smooth(club.graph, plain, 3))
    save_model(model, tmp_path / "smoothed")
    other.load_state_dict(dict(model.state_dict()))
    for copy in (other, load_model(tmp_path / "smoothed")):
        assert torch.equal(predict(copy, club.graph), predict(model, club.graph))
