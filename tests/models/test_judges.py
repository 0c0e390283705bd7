"""Our layers against other people's, given the same weights."""

import importlib
import importlib.util
import sys
from unittest.mock import MagicMock

import networkx as nx
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import APPNP, GINEConv, GPSConv, TransformerConv
from torch_geometric.transforms import AddRandomWalkPE

from gtutor import Graph
from gtutor.attention import linear_attention, random_features
from gtutor.encodings import random_walk_pe
from gtutor.models import build_model, smooth
from gtutor.models.parts.all_pairs import AllPairs
from gtutor.models.parts.embedding import edge_inputs
from gtutor.models.parts.gin import GIN, neighbours
from tests.helpers import assert_same_values_and_gradients, needs_dgl, random_graph

ASPIRIN = Graph.from_smiles("CC(=O)Oc1ccccc1C(=O)O")


def edge_index(graph):
    return torch.stack([graph.src, graph.dst])


def share(qkv, *linears):
    for linear, weight, bias in zip(linears, qkv.weight.chunk(3), qkv.bias.chunk(3), strict=True):
        linear.weight.data, linear.bias.data = weight.data, bias.data


@pytest.mark.skipif(not importlib.util.find_spec("performer_pytorch"), reason="not installed")
@pytest.mark.filterwarnings("ignore")
def test_linear_attention_equals_performer_pytorchs(monkeypatch):
    for unused in ("local_attention", "axial_positional_embedding", "distutils.version"):
        monkeypatch.setitem(sys.modules, unused, MagicMock(LooseVersion=str))
    theirs = importlib.import_module("performer_pytorch.performer_pytorch")
    q, k, v = torch.randn(3, 1, 2, 11, 8, dtype=torch.double)  # [batch, heads, nodes, dim]
    w = random_features(8, 24)
    x = theirs.softmax_kernel(q, projection_matrix=w, is_query=True, eps=0)
    y = theirs.softmax_kernel(k, projection_matrix=w, is_query=False, eps=0)
    ours = linear_attention(*(each[0].transpose(0, 1) for each in (q, k, v)), w)
    assert_close(ours, theirs.linear_attention(x, y, v)[0].transpose(0, 1))


def test_gts_attention_equals_pygs_transformer_conv(tiny):
    model = build_model("gt", tiny).eval()
    graph, ours = model.prepare(tiny.graph), model.body.layers[0].attention
    theirs = TransformerConv(64, 16, 4, edge_dim=64, root_weight=False)
    theirs.lin_query, theirs.lin_key, theirs.lin_value = ours.q, ours.k, ours.v
    theirs.lin_edge = nn.Identity()
    h = torch.randn(graph.num_nodes, 64, requires_grad=True)
    table, kinds = model.body.bond.by_kind(graph.edge_features)
    assert_same_values_and_gradients(
        ours(graph, h, table, kinds=kinds),
        ours.out(theirs(h, edge_index(graph), model.body.bond(graph.edge_features))),
        [h, model.body.bond.weight],
        atol=1e-3,
        rtol=1e-4,
    )


def test_random_walk_encoding_equals_pygs():
    data = Data(edge_index=edge_index(ASPIRIN), num_nodes=ASPIRIN.num_nodes)
    assert_close(random_walk_pe(ASPIRIN, 12), AddRandomWalkPE(12)(data).random_walk_pe)


def test_smoothing_equals_pygs_appnp_whatever_the_self_loops():
    graph, z = random_graph(0), torch.randn(9, 3)
    loops = graph.src == graph.dst
    wanted = APPNP(10, 0.1)(z, edge_index(graph)[:, ~loops])
    assert loops.any()
    assert_close(smooth(graph, z), wanted)
    assert_close(smooth(graph.add_self_loops(), z), wanted)


def gine_of(ours):
    theirs = GINEConv(nn.Identity())  # it would reset the weights of a network handed to it
    theirs.nn = ours.update
    return theirs


def test_gin_equals_pygs_gine_and_knows_which_bond_leads_where(tiny):
    graph = Graph([1, 2], [0, 0], 3, edge_features=torch.tensor([[0, 0, 0], [1, 0, 0]]))
    swapped = graph.replace(edge_features=graph.edge_features.flip(0))
    h = torch.randn(3, 32)
    ours = GIN(tiny.features, 32).eval()
    ours.edges.weight.data.normal_()
    a, b = (ours(h, neighbours(g, tiny.features, h.dtype)) for g in (graph, swapped))
    assert not torch.allclose(a, b, atol=1e-5)
    e = ours.edges(edge_inputs(graph.edge_features, tiny.features))
    assert_close(a, gine_of(ours)(h, edge_index(graph), e))


def test_gin_on_edges_that_are_all_alike_equals_pygs_gine(club):
    graph = random_graph(0).replace(edge_features=torch.zeros(20, 1).long())
    ours, h = GIN(club.features, 8).eval(), torch.randn(9, 8, requires_grad=True)
    ours.edges.weight.data.normal_()
    near = neighbours(graph, club.features, h.dtype)
    assert near.matrix is not None
    theirs = gine_of(ours)(h, edge_index(graph), ours.edges(near.edges))
    assert_same_values_and_gradients(ours(h, near), theirs, [h, ours.edges.weight])


def test_gps_layer_equals_pygs_with_the_softmax_kernel(tiny, monkeypatch):
    ours = build_model("gps", tiny).eval().body.layers[0]
    ours.gnn.edges.weight.data.normal_()
    options = {"head_channels": 8, "qkv_bias": True}
    theirs = GPSConv(32, gine_of(ours.gnn), 4, attn_type="performer", attn_kwargs=options).eval()
    share(ours.qkv, theirs.attn.q, theirs.attn.k, theirs.attn.v)
    theirs.attn.attn_out, theirs.mlp = ours.out, ours.ffn

    def softmax_kernel(x, *_):
        x = x * 8**-0.25
        return (x @ ours.features.T - x.square().sum(-1, keepdim=True) / 2).exp()

    monkeypatch.setattr("torch_geometric.nn.attention.performer.generalized_kernel", softmax_kernel)
    h = torch.randn(ASPIRIN.num_nodes, 32)
    e = ours.gnn.edges(edge_inputs(ASPIRIN.edge_features, tiny.features))
    got = ours(ASPIRIN, h, neighbours(ASPIRIN, tiny.features, h.dtype))
    assert_close(got, theirs(h, edge_index(ASPIRIN), edge_attr=e))


@needs_dgl
def test_graphormers_bias_and_attention_equal_dgls_on_a_tree(tiny):
    from dgl.nn import GraphormerLayer, PathEncoder, SpatialEncoder

    model = build_model("graphormer", tiny, max_distance=5).eval()
    body, tree = model.body, Graph.from_smiles("C=CC(C#N)CCC(=O)O")  # one path between two atoms
    for weights in (body.spatial, *body.path):
        weights.data.normal_()
    n, kinds = tree.num_nodes, body.path[0].shape[1]
    g = nx.Graph()
    for u, v, kind in zip(
        tree.src.tolist(), tree.dst.tolist(), tree.edge_features[:, 0], strict=True
    ):
        g.add_edge(u, v, kind=F.one_hot(kind, kinds))
    distance, paths = torch.zeros(1, n, n).long(), torch.zeros(1, n, n, 4, kinds)
    for i, found in nx.all_pairs_shortest_path(g):
        for j, path in found.items():
            distance[0, i, j] = len(path) - 1
            for step, pair in enumerate(nx.utils.pairwise(path[:5]) if len(path) <= 5 else []):
                paths[0, i, j, step] = g.edges[pair]["kind"]  # ours has no path from 5 edges on
    spatial, along = SpatialEncoder(5, 4), PathEncoder(4, kinds, 4)
    spatial.embedding_table.weight.data[1:] = body.spatial.T
    along.embedding_table.weight.data = torch.cat(list(body.path))
    wanted = spatial(distance) + along(distance, paths)  # [1, n, n, heads]

    graph = model.prepare(tree)
    pairs = AllPairs(graph.sizes)
    rows, tables = body._path_tables(graph)
    bias = body._bias(pairs.square(rows)[0], tables)
    assert distance.max() > 5
    assert_close(bias, wanted.permute(0, 3, 1, 2))

    layer, theirs = body.layers[0], GraphormerLayer(32, 64, 4).eval().attn
    share(layer.attention.qkv, theirs.q_proj, theirs.k_proj, theirs.v_proj)
    theirs.out_proj = layer.out
    h = torch.randn(n, 32)
    got = layer.out(layer.attention(graph, h, pairs, [bias]).flatten(1))
    assert_close(got, theirs(h[None], wanted)[0])
