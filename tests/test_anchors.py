"""networkx is the judge throughout."""

import math

import networkx as nx
import pytest
import torch
from hypothesis import given

from gtutor import Graph, anchors, batch
from gtutor.anchors import anchor_distances, capped_dominating_set, greedy_dominating_set, sapd
from tests.strategies import networks


def random_network(seed):
    return nx.gnp_random_graph(5 + seed, (0.04, 0.1, 0.2)[seed % 3], seed=seed)  # often in pieces


def distances(g):
    return torch.tensor(nx.floyd_warshall_numpy(g, weight=None)).float()


def greedy_by_sets(g, k):
    balls = [set(nx.ego_graph(g, node, k)) for node in g]
    uncovered, chosen = set(g), []
    while uncovered:
        chosen.append(max(g, key=lambda node: len(balls[node] & uncovered)))
        uncovered -= balls[chosen[-1]]
    return chosen


@pytest.mark.parametrize("k", [0, 1, 2, 3])
@given(g=networks())
def test_set_is_greedy_and_dominates_and_sapd_is_within_2k(g, k):
    graph, spd = Graph.from_networkx(g), distances(g)
    chosen = greedy_dominating_set(graph, k)
    assert chosen.tolist() == greedy_by_sets(g, k)
    assert torch.equal(anchor_distances(graph, chosen), spd[:, chosen])
    assert spd[:, chosen].amin(1).max() <= k
    through = sapd(graph, chosen)
    assert torch.equal(through.isinf(), spd.isinf())
    excess = (through - spd)[spd.isfinite()]
    assert excess.min() >= 0 and excess.max() <= 2 * k


def test_two_different_nodes_can_be_more_than_k_off():
    g = nx.path_graph(7)
    graph = Graph.from_networkx(g)
    assert greedy_dominating_set(graph, 3).tolist() == [3]
    assert sapd(graph, [3])[0, 1] - distances(g)[0, 1] == 4


def test_gain_counts_uncovered_nodes():
    assert len(greedy_dominating_set(Graph.from_networkx(nx.lollipop_graph(5, 2)), 1)) == 2


def test_covered_node_may_be_chosen_and_directions_are_ignored():
    graph = Graph([0] * 6 + [1] * 3, list(range(1, 10)), 10)
    assert greedy_dominating_set(graph, 1).tolist() == [0, 1]


def test_isolated_nodes_are_their_own_anchors():
    assert greedy_dominating_set(Graph([1], [2], 4), 5).tolist() == [1, 0, 3]
    assert greedy_dominating_set(Graph([], [], 0), 1).tolist() == []


def test_repeated_edges_self_loops_and_a_huge_k_change_nothing():
    graph = Graph([0] * 256 + [1, 2], [1] * 256 + [2, 2], 3)
    assert greedy_dominating_set(graph, 1).tolist() == [1]
    assert anchor_distances(graph, [0])[:, 0].tolist() == [0, 1, 2]
    assert greedy_dominating_set(graph, 10**9).tolist() == [0]


def test_batch_has_each_graphs_own_anchors_padded():
    parts = [Graph.from_networkx(random_network(seed)) for seed in (7, 2, 11)]
    together, alone = batch(parts), [greedy_dominating_set(part, 1) for part in parts]
    chosen = greedy_dominating_set(together, 1)
    assert torch.equal(chosen, torch.cat([a + s for a, s in zip(alone, (0, 12, 19), strict=True)]))
    rows = anchor_distances(together, chosen).split(together.sizes.tolist())
    for part, own, got in zip(parts, alone, rows, strict=True):
        assert torch.equal(got[:, : len(own)], anchor_distances(part, own))
        assert got[:, len(own) :].isinf().all()
    blocks = torch.block_diag(*(1 + sapd(p, a) for p, a in zip(parts, alone, strict=True)))
    assert torch.equal(sapd(together, chosen), (blocks - 1).masked_fill(blocks == 0, math.inf))


def test_cap_raises_k_graph_by_graph_and_reports_the_radius():
    parts = [random_network(seed) for seed in range(25)]
    together = batch(map(Graph.from_networkx, parts))
    chosen, radii = capped_dominating_set(together, 1, 3)
    starts = together.sizes.cumsum(0) - together.sizes
    for i, g in enumerate(parts):
        own = (chosen[together.graph_id[chosen] == i] - starts[i]).tolist()
        enough = max(3, nx.number_connected_components(g))
        sets = (greedy_by_sets(g, k) for k in range(1, len(g)))
        assert own == next(found for found in sets if len(found) <= enough)[:3]
        assert radii[i] == distances(g)[:, own].amin(1).max()
    assert radii.isinf().any() and (radii[radii.isfinite()] > 1).any()


def test_cap_on_a_large_graph_is_within_twice_the_best_radius():
    graph = batch([Graph.from_networkx(nx.path_graph(n)) for n in (3, 8_000)])
    chosen, radii = capped_dominating_set(graph, 1, 8)
    assert graph.graph_id[chosen].tolist() == [0] + [1] * 8
    assert radii[0] == 1 and 500 <= radii[1] <= 1000


def test_bad_arguments_are_named(monkeypatch):
    star = Graph.from_networkx(nx.star_graph(50))
    monkeypatch.setattr(anchors, "MAX_BALL_ENTRIES", 1000)
    for message, call in {
        "k must be": lambda: greedy_dominating_set(star, -1),
        "would not fit": lambda: greedy_dominating_set(star, 2),
        "max_anchors must be": lambda: capped_dominating_set(star, 1, 0),
        "node 51": lambda: anchor_distances(star, [51]),
        "too large": lambda: sapd(Graph([], [], 100_000), [0]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
