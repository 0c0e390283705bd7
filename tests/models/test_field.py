"""`gine`, `grit`, `exphormer` and `sgformer`, against PyG's layers or a loop from the formula."""

import math

import networkx as nx
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch_geometric.nn import GCNConv, GINEConv
from torch_geometric.nn.attention import SGFormerAttention

from gtutor import Graph, batch
from gtutor.encodings import all_pairs, random_walk_pairs, random_walk_pe
from gtutor.expanders import expander
from gtutor.models import TooLarge, build_model, check_model, simple_attention
from gtutor.models.parts.embedding import edge_inputs
from tests.helpers import random_graph

ASPIRIN = Graph.from_smiles("CC(=O)Oc1ccccc1C(=O)O")
ETHANOL = Graph.from_smiles("CCO")


def shaken(name, dataset, **options):
    """A body in evaluation, with no weight left at 0 or 1."""
    body = build_model(name, dataset, **options).body.eval()
    for weight in body.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return body


def edge_index(graph):
    return torch.stack([graph.src, graph.dst])


def gine_layer_by_pyg(layer, features, graph, h):
    conv = GINEConv(nn.Identity())
    conv.nn = layer.gnn.update
    e = layer.gnn.edges(edge_inputs(graph.edge_features, features))
    h = layer.norm1(h + conv(h, edge_index(graph), e))
    return layer.norm2(h + layer.ffn(h))


def test_gine_equals_a_stack_of_pygs_layers(tiny):
    body = shaken("gine", tiny, virtual_node=True, layers=2)
    graph, h = body.prepare(ASPIRIN), torch.randn(13, 64)
    x = gine_layer_by_pyg(body.layers[0], tiny.features, graph, h + body.position.embed(graph))
    x = gine_layer_by_pyg(body.layers[1], tiny.features, graph, x + body.summaries[0](x.mean(0)))
    assert_close(body(graph, h), x)


def test_random_walk_pairs_are_the_powers_of_each_graphs_matrix():
    graphs = [random_graph(0), Graph([], [], 1), Graph([], [], 0), random_graph(1, 5, 9)]
    wanted = []
    for graph in graphs:
        a = graph.adjacency().T  # a row is where a step starts
        step = a / a.sum(1, keepdim=True).clamp(min=1)
        wanted.append(torch.stack([step.matrix_power(t).flatten() for t in range(5)], 1))
    whole = batch(graphs)
    walks, pairs = random_walk_pairs(whole, 5), all_pairs(whole)
    assert_close(walks, torch.cat(wanted))
    assert_close(walks[pairs.src == pairs.dst, 1:], random_walk_pe(whole, 4))


def test_too_many_pairs_are_refused_before_they_are_made():
    for call in (all_pairs, lambda graph: random_walk_pairs(graph, 2)):
        with pytest.raises(ValueError, match="entries about pairs"):
            call(Graph([], [], 100_000))


def test_grits_first_layer_equals_a_loop_over_pairs(tiny):
    body = shaken("grit", tiny, width=8, heads=2, encoding_size=4).double()
    graph = Graph.from_smiles("C1CC1C=O")
    graph = graph.replace(**{n: getattr(graph, n)[1:] for n in ("src", "dst", "edge_features")})
    layer, h = body.layers[0], torch.randn(5, 8).double()
    a = graph.adjacency().T.double()
    e = body.walks(torch.stack([(a / a.sum(1, keepdim=True)).matrix_power(t) for t in range(4)], 2))
    e[graph.dst, graph.src] += body.bond(graph.edge_features)
    assert_close(body.pair_vectors(graph), e.flatten(0, 1), atol=1e-6, rtol=0)

    own = layer.attention
    own.score.data *= 30  # so that the clamp has work to do
    q, k, v = own.qkv(h).view(5, 3, 2, 4).unbind(1)
    out, u = torch.zeros(5, 2, 4).double(), torch.zeros(5, 5, 2, 4).double()
    for i in range(5):
        for head in range(2):
            for j in range(5):
                gate, shift = own.pair(e[i, j]).view(2, 2, 4)[:, head]
                x = (q[i, head] + k[j, head]) * gate
                u[i, j, head] = (x.sign() * x.abs().sqrt() + shift).relu()
            weights = (u[i, :, head] @ own.score[head]).clamp(-5, 5).softmax(0)
            out[i, head] = weights @ (v[:, head] + u[i, :, head] @ own.value[head])
    assert (u * own.score).sum(3).abs().max() > 5
    degree = a.sum(0)[:, None]
    scaled = out.flatten(1) * (layer.by_degree[0] + layer.by_degree[1] * (1 + degree).log())
    x = layer.norm1(h + layer.out(scaled))
    pairs = layer.pair_norm((e + layer.pair_out(u.flatten(2))).flatten(0, 1))
    got = layer(all_pairs(graph), h, e.flatten(0, 1), degree)
    assert_close(got, (layer.norm2(x + layer.ffn(x)), pairs), atol=2e-3, rtol=0)  # the root's 1e-6


def test_grit_refuses_a_large_graph_and_a_large_batch(tiny):
    model = build_model("grit", tiny)
    with pytest.raises(TooLarge, match=r"513 nodes.*exphormer"):
        model.prepare(Graph.from_smiles("C" * 513))
    many = model.prepare(Graph.from_smiles("C" * 200)).select([0] * 64)
    with pytest.raises(TooLarge, match="smaller batch_size"):
        model.train()(many)


@pytest.mark.parametrize("degree", [2, 4, 8])
@pytest.mark.parametrize("nodes", [3, 20, 200])
def test_expander_is_regular_connected_and_has_its_spectral_gap(nodes, degree):
    a = expander(nodes, degree).adjacency()
    assert torch.equal(a, a.T) and (a.sum(1) == degree).all() and not a.diagonal().any()
    g = nx.from_numpy_array(a.numpy())
    assert nx.is_connected(g)
    assert sorted(nx.adjacency_spectrum(g).real)[-2] <= 2 * math.sqrt(degree - 1) + 0.1


def test_expander_never_changes_since_saved_models_rely_on_it():
    assert expander(6, 4).src[:12].tolist() == [5, 2, 1, 3, 0, 4, 1, 3, 4, 0, 2, 5]
    assert not torch.equal(expander(6, 4, seed=1).src, expander(6, 4).src)
    with pytest.raises(ValueError, match="even"):
        expander(6, 3)


@pytest.mark.parametrize(("degree", "hubs"), [(10, 1), (0, 2), (2, 0)])
def test_exphormer_equals_a_loop_over_the_longer_list_beside_pygs_gine(degree, hubs, tiny):
    body = shaken("exphormer", tiny, layers=2, degree=degree, virtual_nodes=hubs).double()
    bonds = body.bond(ASPIRIN.edge_features)
    edges = [(j, i, e) for (j, i), e in zip(edge_index(ASPIRIN).T.tolist(), bonds, strict=True)]
    if degree:
        edges += [(j, i, body.kinds[0]) for j, i in edge_index(expander(13, degree)).T.tolist()]
    for hub in range(13, 13 + hubs):
        edges += [(i, hub, body.kinds[1]) for i in range(13)]
        edges += [(hub, i, body.kinds[2]) for i in range(13)]
    h = 6 * torch.randn(16, 32).double()  # so that the clamp has work to do
    x = torch.cat([h[3:] + body.position.embed(body.prepare(ASPIRIN)), body.virtual])
    largest = 0
    for layer in body.layers:
        q, k, v = layer.attention.qkv(x).view(-1, 3, 4, 8).unbind(1)
        sums, totals = torch.zeros_like(v), torch.zeros(len(x), 4, 1).double()
        for j, i, e in edges:
            score = (q[i] * k[j] * layer.attention.edge(e).view(4, 8)).sum(1, True) / 8**0.5
            largest = max(largest, score.abs().max())
            sums[i] += score.clamp(-5, 5).exp() * v[j]
            totals[i] += score.clamp(-5, 5).exp()
        far = (sums / totals).flatten(1)
        conv = GINEConv(nn.Identity())
        conv.nn = layer.gnn.update
        e = layer.gnn.edges(edge_inputs(ASPIRIN.edge_features, tiny.features))
        both = layer.local_norm(x[:13] + conv(x[:13], edge_index(ASPIRIN), e))
        both = both + layer.global_norm(x[:13] + far[:13])
        x = torch.cat([layer.norm(both + layer.ffn(both)), far[13:]])
    assert largest > 5
    assert_close(body(body.prepare(batch([ETHANOL, ASPIRIN])), h)[3:], x[:13])


def test_sgformer_equals_pygs_attention_beside_pygs_gcn(tiny):
    body = shaken("sgformer", tiny, layers=2, attention="node")
    theirs = SGFormerAttention(32, 1, 32, qkv_bias=True)
    parts = zip(body.qkv.weight.chunk(3), body.qkv.bias.chunk(3), strict=True)
    for linear, (weight, bias) in zip((theirs.q, theirs.k, theirs.v), parts, strict=True):
        linear.weight.data, linear.bias.data = weight.data, bias.data
    h = torch.randn(16, 32)
    x = body.start_far[0](h[3:] + body.position.bias).relu()
    far = body.norm((x + theirs(x[None])[0]) / 2).relu()
    first = body.start_near[0](h[3:] + body.position.bias).relu()
    near = first
    for layer in body.layers:
        conv = GCNConv(32, 32, bias=False)
        conv.lin = layer[0]
        near = layer[1](conv(near, edge_index(ASPIRIN))).relu() + first
    assert_close(body(body.prepare(batch([ETHANOL, ASPIRIN])), h)[3:], (near + far) / 2)


def test_sgformers_attention_is_nearly_none_once_a_large_matrix_has_length_one(tiny):
    graph, h = Graph([], [], 2000), torch.randn(2000, 32) + 1
    bodies = [build_model("sgformer", tiny, attention=a).body for a in ("node", "matrix", "none")]
    node, matrix, none = (body.attend(graph, h) for body in bodies)
    assert (matrix - none).abs().max() < (node - none).abs().max() / 500
    q, k, v = bodies[1].qkv(h).chunk(3, 1)
    assert_close(matrix, simple_attention(graph, q / q.norm(), k / k.norm(), v))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gine", {"virtual_node": True, "rings": True}),
        ("exphormer", {"degree": 0, "virtual_nodes": 2}),
        ("sgformer", {"attention": "node"}),
        ("sgformer", {"attention": "none"}),
    ],
)
def test_options_pass_every_check_with_no_excuse(name, options):
    assert set(check_model(name, **options).values()) == {"passed"}
