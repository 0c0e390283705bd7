"""Each probe's labels, worked out again by networkx."""

from collections import defaultdict

import networkx as nx
import pytest
import torch

from gtutor.datasets import probe
from gtutor.datasets.probes import PROBES
from gtutor.models import build_model


def examples(name, count=100):
    data = probe(name, count)
    for i in range(count):
        one = data.graph.select([i])
        g = nx.Graph(zip(one.src.tolist(), one.dst.tolist(), strict=True))
        assert nx.is_connected(g) and len(g) == one.num_nodes and 2 * g.size() == one.num_edges
        yield g, one.node_features, data.labels[i, 0]


def test_neighbours_counts_the_edges_among_six_marked_nodes():
    for g, x, label in examples("neighbours"):
        assert x.sum() == 6 and g.subgraph(x[:, 0].nonzero()[:, 0].tolist()).size() == label


def test_distance_is_the_shortest_path_between_the_marked_nodes():
    for g, x, label in examples("distance"):
        assert nx.shortest_path_length(g, *x[:, 0].nonzero()[:, 0].tolist()) == label


def bag_of_colours(g, marked, rounds):
    nx.set_node_attributes(g, {node: str(int(node in marked)) for node in g}, "x")
    return nx.weisfeiler_lehman_graph_hash(g, node_attr="x", iterations=rounds)


@pytest.mark.filterwarnings("ignore:The hashes produced")
@pytest.mark.parametrize("layers", [2, 6, 11])
def test_colours_give_a_distance_within_reach_and_nothing_about_one_beyond_it(layers):
    labels_of = defaultdict(set)
    for g, x, label in examples("distance", 300):
        marked = x[:, 0].nonzero()[:, 0].tolist()
        labels_of[bag_of_colours(g, marked, layers)].add(int(label))
    within = [[d] for d in range(1, 2 * layers + 1)]
    beyond = list(range(2 * layers + 1, 25))
    assert sorted(map(sorted, labels_of.values())) == [*within, beyond]


@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_on_a_path_the_same_colours_would_reveal_a_far_distance_through_the_ends():
    path = nx.path_graph(48)
    assert len({bag_of_colours(path, (i, 47 - i), 6) for i in range(12)}) == 12


def test_virtual_node_cannot_tell_far_distances_apart_either():
    data = probe("distance", 100)
    options = {"layers": 6, "encoding": "none", "virtual_node": True}
    model = build_model("gine", data, seed=0, **options).double().eval()
    outputs = model(model.prepare(data.graph))
    far = data.labels > 12
    assert outputs[far].std() < 1e-12 and outputs[~far].std() > 1e-6


@pytest.mark.parametrize("name", ["lookup", "lookup-wide", "lookup-narrow"])
def test_lookup_gives_the_value_of_the_one_node_with_the_asked_key(name):
    for _, x, label in examples(name):
        (asked,) = [key for key, value in x.tolist() if key and not value]
        assert [value - 1 for key, value in x.tolist() if key == asked and value] == [label]
        assert sorted(x[:, 1].tolist()) == [0] * (len(x) - 8) + list(range(1, 9))


def test_wide_and_narrow_lookups_differ_only_in_how_many_paths_share_a_node():
    pairs = zip(examples("lookup-wide"), examples("lookup-narrow"), strict=True)
    for (wide, x, label), (narrow, same_x, same_label) in pairs:
        assert torch.equal(x, same_x) and label == same_label
        asker = int(((x[:, 0] > 0) & (x[:, 1] == 0)).nonzero())
        holders = x[:, 1].nonzero()[:, 0].tolist()
        for g, relays in ((wide, 8), (narrow, 1)):
            paths = [nx.shortest_path(g, asker, holder) for holder in holders]
            assert nx.is_tree(g) and {len(path) for path in paths} == {3}
            assert len({path[1] for path in paths}) == relays


@pytest.mark.filterwarnings("ignore")
def test_twins_are_fused_as_labelled_and_colour_refinement_cannot_tell():
    for g, x, label in examples("twins"):
        assert ((0, 8) not in map(tuple, map(sorted, nx.bridges(g)))) == label
        nx.set_node_attributes(g, dict(enumerate(map(str, x[:, 0].tolist()))), "x")
        last = max(node for ring in nx.cycle_basis(g) for node in ring if node < 8)
        straight, crossed = [(last, 0), (last + 8, 8)], [(last, 8), (last + 8, 0)]
        twin = g.copy()
        twin.remove_edges_from(crossed if label else straight)
        twin.add_edges_from(straight if label else crossed)
        hashes = {
            nx.weisfeiler_lehman_graph_hash(h, node_attr="x", iterations=16) for h in (g, twin)
        }
        assert len(hashes) == 1 and twin.size() == g.size() and not nx.is_isomorphic(g, twin)


@pytest.mark.parametrize("name", PROBES)
def test_seed_decides_the_graphs(name):
    a, b, c = (probe(name, 20, seed=seed).graph.node_features for seed in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"no probe 'rings'\. Choose neighbours"):
        probe("rings")
    with pytest.raises(ValueError, match="graphs"):
        probe("twins", 5)
