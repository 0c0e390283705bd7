import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from torch.testing import assert_close

from gtutor import Graph, batch, encodings
from gtutor.encodings import laplacian_pe, random_walk_pe, ring_pe
from tests.helpers import needs_dgl
from tests.strategies import graphs, networks

both = pytest.mark.parametrize("encode", [laplacian_pe, random_walk_pe])


def laplacian(g):
    return torch.tensor(nx.normalized_laplacian_matrix(g).toarray()).float()


def roughness(g, k):
    x = laplacian_pe(Graph.from_networkx(g), k)
    return (x.T @ laplacian(g) @ x).diagonal()


@given(g=networks(24))
def test_columns_are_the_smoothest_eigenvectors_above_zero(g):
    values = torch.linalg.eigvalsh(laplacian(g))[nx.number_connected_components(g) :][:6]
    x = laplacian_pe(Graph.from_networkx(g), 6)
    used, padding = x[:, : len(values)], x[:, len(values) :]
    assert_close(laplacian(g) @ used, used * values)
    assert_close(used.T @ used, torch.eye(len(values)))
    assert not padding.any()
    assert all(column[column.abs() > 1e-5][0] > 0 for column in used.T)


def test_ring_of_30_gives_both_of_its_smoothest_waves():
    assert roughness(nx.cycle_graph(30), 2).tolist() == pytest.approx([0.0219] * 2, abs=1e-4)


def test_complete_graph_gives_three_orthonormal_real_columns():
    x = laplacian_pe(Graph.from_networkx(nx.complete_graph(4)), 3)
    assert x.dtype == torch.float32
    assert_close(x.T @ x, torch.eye(3))


def test_small_graphs_are_padded_with_zeros():
    x = laplacian_pe(Graph.from_smiles("CCO"), 8)
    assert x.shape == (3, 8) and x[:, :2].any(0).all() and not x[:, 2:].any()


@both
@pytest.mark.parametrize("smiles", ["C", "[Na+].[Cl-]"])
def test_lone_atoms_get_zeros(encode, smiles):
    graph = Graph.from_smiles(smiles)
    assert torch.equal(encode(graph, 8), torch.zeros(graph.num_nodes, 8))


def test_two_triangles_use_no_zero_eigenvalue():
    g = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    assert roughness(g, 5).tolist() == pytest.approx([1.5] * 4 + [0])


@both
def test_same_call_twice_gives_the_same_tensor(encode):
    graph = Graph.from_smiles("c1ccccc1")
    assert torch.equal(encode(graph, 4), encode(graph, 4))


def test_basis_in_a_repeated_eigenvalue_does_not_depend_on_the_solver():
    values, vectors = torch.linalg.eigh(laplacian(nx.complete_graph(5)).double()[None])
    turned = vectors.clone()
    turned[0, :, 1:] = vectors[0, :, 1:] @ torch.linalg.qr(torch.randn(4, 4).double()).Q
    wanted = torch.tensor([[1, 2]])
    a, b = (encodings._settle_ties(values.round(decimals=4), v, wanted) for v in (vectors, turned))
    assert_close((a.mT @ b).abs()[0], torch.eye(5).double())


@both
def test_batch_equals_its_graphs_alone(encode, monkeypatch):
    monkeypatch.setattr(encodings.stacks, "__defaults__", (80,))  # several stacks for one size
    texts = ["c1ccccc1", "C", "CCCCCC", "CC.CC.CC", "CCO", "CC(C)(C)CC", "C1CC1.C1CC1"]
    parts = [Graph.from_smiles(text) for text in texts]
    assert_close(encode(batch(parts), 5), torch.cat([encode(part, 5) for part in parts]))


@given(graph=graphs())
def test_random_walk_equals_matrix_powers_on_directed_graphs(graph):
    a = graph.adjacency().T.double().numpy()
    step = a / np.maximum(a.sum(1, keepdims=True), 1)
    wanted = np.stack([np.linalg.matrix_power(step, t).diagonal() for t in range(1, 7)], axis=1)
    assert_close(random_walk_pe(graph, 6), torch.tensor(wanted).float())


def test_laplacian_ignores_directions():
    one_way = Graph([0, 1, 2], [1, 2, 3], 4)
    assert_close(laplacian_pe(one_way, 3), laplacian_pe(Graph.from_smiles("CCCC"), 3))


@needs_dgl
def test_random_walk_equals_dgls():
    import dgl

    graph = Graph.from_smiles("Cc1cn(C2CC(N)C(CO)O2)c(=O)[nH]c1=O")
    assert_close(random_walk_pe(graph, 8), dgl.random_walk_pe(graph.to_dgl(), 8))


@both
def test_bad_arguments_are_named(encode):
    with pytest.raises(ValueError, match="whole number"):
        encode(Graph([], [], 1), -1)
    with pytest.raises(ValueError, match="too large"):
        encode(Graph([], [], 1_000_000), 2)


def test_ring_encoding_starts_at_each_ring_atoms_smallest_ring():
    texts = ["C1CC1", "C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1", "C1CCCCCCC1", "C12CC1CCC2", "CCO.[Na+]"]
    graphs = [Graph.from_smiles(text) for text in texts]
    found = ring_pe(batch(graphs).add_self_loops(), 8).split([g.num_nodes for g in graphs])
    for graph, rows in zip(graphs, found, strict=True):
        cycles = list(
            nx.simple_cycles(nx.Graph(zip(graph.src.tolist(), graph.dst.tolist(), strict=True)))
        )
        smallest = [min((len(c) for c in cycles if i in c), default=0) for i in range(len(rows))]
        assert ((rows.argmax(1) + 3) * rows.any(1)).tolist() == smallest
