import dataclasses
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import to_dense_adj

from gtutor import Graph, batch
from gtutor.chemistry import ATOM_SIZES, BOND_SIZES
from gtutor.compat.detect import find_dgl
from gtutor.compat.guarded_ogb import import_ogb
from gtutor.ops import pool
from tests.helpers import needs_dgl
from tests.strategies import featured_graphs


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
    atom_sizes, bond_sizes = ATOM_SIZES, BOND_SIZES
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


@given(parts=st.lists(featured_graphs(), min_size=1, max_size=7), data=st.data())
def test_select_equals_batching_the_chosen_graphs(parts, data):
    ids = data.draw(st.lists(st.integers(0, len(parts) - 1), min_size=1, max_size=8))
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


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_mean_of_many_half_precision_ones_is_one(dtype):
    mean = pool(Graph([], [], 100_000), torch.ones(100_000, 2, dtype=dtype), "mean")
    assert mean.dtype == dtype and mean.tolist() == [[1, 1]]


def test_edge_moved_in_place_to_another_graph_is_selected_with_that_one():
    graph = batch([Graph([0], [1], 2), Graph([], [], 2)])
    assert graph.select([0]).num_edges == 1
    graph.src[0], graph.dst[0] = 3, 2
    assert graph.select([0]).num_edges == 0 and graph.select([1]).src.tolist() == [1]
    graph.src[0] = 0
    for call in (lambda: graph.select([0]), lambda: batch([graph]), graph.to_pyg):
        with pytest.raises(ValueError, match="joins two graphs"):
            call()


def test_graph_made_in_inference_mode_can_be_selected():
    with torch.inference_mode():
        assert batch([Graph([0], [1], 2)] * 3).select([2, 1]).src.tolist() == [0, 2]


@needs_dgl
def test_dgl_can_unbatch_a_batch_with_self_loops():
    dgl, parts = find_dgl().module, [Graph.from_smiles("CCO"), Graph.from_smiles("C=C")]
    looped = batch(parts).add_self_loops()
    unbatched = dgl.unbatch(g := looped.to_dgl())
    assert [each.num_edges() for each in unbatched] == [7, 4]
    for each, part in zip(unbatched, parts, strict=True):
        assert torch.equal(each.edges()[0], part.add_self_loops().src)
        assert torch.equal(each.edata["feat"], part.add_self_loops().edge_features)
    assert torch.equal(looped.src[g.edata[dgl.EID]], g.edges()[0])


@given(parts=st.lists(featured_graphs(), min_size=1, max_size=4))
def test_pyg_batches_as_we_do_and_the_round_trip_keeps_everything(parts):
    parts = [part.add_self_loops() for part in parts]
    theirs = Batch.from_data_list([part.to_pyg() for part in parts])
    adjacency = to_dense_adj(theirs.edge_index, max_num_nodes=theirs.num_nodes)[0]
    assert torch.equal(adjacency.T, batch(parts).adjacency())
    for back in (Graph.from_pyg(theirs), Graph.from_pyg(batch(parts).to_pyg())):
        for name in ("src", "dst", "sizes", "node_features", "edge_features"):
            assert torch.equal(getattr(back, name), getattr(batch(parts), name))


def test_pyg_can_unbatch_a_batch_with_self_loops():
    looped = batch(map(Graph.from_smiles, ["CCO", "C", "CC"])).add_self_loops()
    assert [data.num_edges for data in looped.to_pyg().to_data_list()] == [7, 1, 4]


def test_pyg_data_without_edges_is_taken_and_other_things_are_named():
    assert repr(Graph.from_pyg(Data(x=torch.ones(3, 1)))) == "Graph(nodes=3, edges=0)"
    for wrong, said in [
        (HeteroData(), "one type of node"),
        ([Data()], "datasets.from_pyg"),
        (Data(x=torch.ones(2, 1), adj_t=torch.eye(2).to_sparse()), "edge_index"),
    ]:
        with pytest.raises(ValueError, match=said):
            Graph.from_pyg(wrong)


def test_to_pyg_without_pyg_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric.data", None)
    with pytest.raises(ValueError, match="pip install torch_geometric"):
        Graph([0], [1], 2).to_pyg()


def test_feature_sizes_are_ogbs():
    ogb = import_ogb("ogb.utils.features")
    assert (ogb.get_atom_feature_dims(), ogb.get_bond_feature_dims()) == (
        [*ATOM_SIZES],
        [*BOND_SIZES],
    )
