import dataclasses

import networkx as nx
import numpy as np
import pytest
import torch

from gtutor import Graph, batch, chemistry
from gtutor.ops import pool
from tests.helpers import needs_dgl, random_graph


def edges(graph):
    return list(zip(graph.src.tolist(), graph.dst.tolist(), strict=True))


@pytest.mark.parametrize("kind", [list, tuple, np.array, torch.tensor, torch.IntTensor])
def test_edges_stay_as_given(kind):
    graph = Graph(kind([2, 0, 0]), kind([1, 1, 1]), 4)
    assert edges(graph) == [(2, 1), (0, 1), (0, 1)]
    assert (graph.num_nodes, graph.num_edges, graph.num_graphs) == (4, 3, 1)
    assert graph.src.dtype == torch.long


def test_graph_is_immutable_and_owns_its_edges():
    src = torch.tensor([0])
    graph = Graph(src, [1], 2)
    src[0] = 99
    assert edges(graph) == [(0, 1)]
    with pytest.raises(dataclasses.FrozenInstanceError):
        graph.num_nodes = 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (([0, 7], [1, 1], 3), r"src\[1\] is node 7"),
        (([0], [3], 3), r"dst\[0\] is node 3"),
        (([0], [-1], 3), "node -1"),
        (([0, 1], [1], 3), "2 entries"),
        (([0.5], [1], 3), "whole numbers"),
        (([True], [1], 3), "whole numbers"),
        ((["a"], [1], 3), "whole numbers"),
        ((None, [1], 3), "whole numbers"),
        (([[0]], [[1]], 3), "flat"),
        (([], [], -1), "num_nodes"),
        (([], [], 2.5), "num_nodes"),
    ],
)
def test_bad_edges_are_named(args, message):
    with pytest.raises(ValueError, match=message):
        Graph(*args)


def test_bad_features_and_sizes_are_named():
    with pytest.raises(ValueError, match="3 rows, one per node"):
        Graph([0], [1], 3, node_features=torch.zeros(2, 4))
    with pytest.raises(ValueError, match="add up"):
        Graph([0], [1], 3, sizes=[1, 1])
    with pytest.raises(ValueError, match="0 -> 1 joins two graphs"):
        Graph([0], [1], 3, sizes=[1, 2])


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_from_networkx_has_its_adjacency_in_its_order(kind):
    g = kind([("z", "a"), ("z", "a"), ("a", 5), (5, 5)])
    g.add_node("alone")
    assert Graph.from_networkx(g).adjacency().T.tolist() == nx.to_numpy_array(g).tolist()


@pytest.mark.parametrize("text", ["C(C", "C(C)(C)(C)(C)C", "", "  ", "CC O", None])
def test_bad_smiles_is_a_value_error_and_prints_nothing(text, capfd):
    with pytest.raises(ValueError, match="SMILES"):
        Graph.from_smiles(text)
    assert capfd.readouterr() == ("", "")


def test_metal_complex_and_odd_chirality_get_the_other_category():
    atom_sizes, bond_sizes = chemistry.feature_sizes()
    platinum = Graph.from_smiles("[NH3]->[Pt@SP1](Cl)(Cl)<-[NH3]")
    assert platinum.node_features[1, 1] == atom_sizes[1] - 1
    assert platinum.edge_features[0, 0] == bond_sizes[0] - 1
    assert Graph.from_smiles("*C").node_features[0, 0] == atom_sizes[0] - 1


@pytest.mark.parametrize("lone_first", [True, False])
def test_graph_with_no_edges_keeps_offsets_and_its_pooled_row(lone_first):
    lone, pair = Graph([], [], 3), Graph([0], [1], 2)
    graph = batch([lone, pair, pair] if lone_first else [pair, pair, lone])
    assert edges(graph) == ([(3, 4), (5, 6)] if lone_first else [(0, 1), (2, 3)])
    assert pool(graph, torch.ones(7, 1), "sum")[:, 0].tolist() == graph.sizes.tolist()


def test_self_loops_keep_a_batch_of_the_same_graphs():
    parts = [Graph.from_smiles(text) for text in ("CCO", "[Na+]", "C=C")]
    looped = batch(parts).add_self_loops()
    assert looped.sizes.tolist() == [3, 1, 2]
    for i, part in enumerate(parts):
        assert edges(looped.select([i])) == edges(part.add_self_loops())
        assert torch.equal(looped.select([i]).edge_features, part.add_self_loops().edge_features)


@pytest.mark.parametrize("seed", range(5))
def test_select_equals_batching_the_chosen_graphs(seed):
    parts = [
        random_graph(seed + n, n, n % 4 * 3).replace(
            node_features=torch.randn(n, 2),
            edge_features=torch.randn(n % 4 * 3),
            positions=torch.randn(n, 3),
        )
        for n in range(2, 9)
    ]
    ids = torch.randint(len(parts), (6,)).tolist()
    got = batch([batch(parts[:3]), *parts[3:]]).select(ids)
    wanted = batch(parts[i] for i in ids)
    for name in ("src", "dst", "sizes", "node_features", "edge_features", "positions"):
        assert torch.equal(getattr(got, name), getattr(wanted, name))


def test_bad_batches_are_named():
    with pytest.raises(ValueError, match="one or more"):
        batch([])
    with pytest.raises(ValueError, match="node_features"):
        batch([Graph.from_smiles("CC"), Graph([], [], 1)])
    with pytest.raises(ValueError, match="graph 1, but there are 1"):
        Graph([], [], 1).select([1])


@pytest.mark.parametrize(
    ("how", "by_hand"), [("sum", torch.sum), ("mean", torch.mean), ("max", torch.amax)]
)
def test_pool_equals_a_loop(how, by_hand):
    h = torch.randn(6, 4) - 5
    got = pool(Graph([], [], 6, sizes=[2, 0, 4]), h, how)
    torch.testing.assert_close(got, torch.stack([by_hand(h[:2], 0), 0 * h[0], by_hand(h[2:], 0)]))


@needs_dgl
def test_dgl_round_trip_keeps_edges_features_and_batch():
    import dgl

    graph = batch([Graph.from_smiles("CCO"), Graph.from_smiles("[Na+]"), Graph.from_smiles("N#N")])
    assert [part.num_edges() for part in dgl.unbatch(graph.to_dgl())] == [4, 0, 2]
    back = Graph.from_dgl(graph.to_dgl())
    for name in ("src", "dst", "sizes", "node_features", "edge_features"):
        assert torch.equal(getattr(back, name), getattr(graph, name))


def test_derived_batch_must_match_and_follows_its_graphs():
    a, b = (Graph([0], [1], 2, derived=Graph([], [], n)) for n in (3, 5))
    assert batch([a, b]).select([1, 0, 1]).derived.sizes.tolist() == [5, 3, 5]
    with pytest.raises(ValueError, match="Only some"):
        batch([a, Graph([0], [1], 2)])
    with pytest.raises(ValueError, match="batch of 1 graphs"):
        a.replace(derived=batch([a, b]))
