import pytest
import torch
from hypothesis import given, settings
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.attention import (
    anchor_attention,
    dense_attention,
    factor_bias,
    linear_attention,
    random_features,
    sparse_attention,
)
from gtutor.ops import edge_softmax, sddmm, spmm
from tests.helpers import (
    BACKENDS,
    assert_same_values_and_gradients,
    attention_by_loop,
    qkv,
    random_graph,
)
from tests.strategies import graphs

on_every_backend = pytest.mark.parametrize("backend", BACKENDS)


@on_every_backend
@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 4, 4), (2, 1, 1), (1, 1, 1)])
@settings(max_examples=12)
@given(graph=graphs())
def test_sparse_equals_masked_dense_on_directed_graphs(backend, shape, graph):
    inputs = qkv(graph.num_nodes, *shape)
    dense = dense_attention(*inputs, bias=graph.adjacency().double().log())
    assert_same_values_and_gradients(
        sparse_attention(graph, *inputs, backend=backend), dense, inputs
    )


@on_every_backend
@pytest.mark.parametrize(
    "terms", [(), ("edge_q",), ("edge_k", "edge_v"), ("edge_q", "edge_k", "edge_v")]
)
def test_sparse_equals_a_loop_with_edge_terms(backend, terms):
    graph, inputs = random_graph(0), qkv(9)
    chosen = dict(zip(("edge_q", "edge_k", "edge_v"), qkv(graph.num_edges), strict=True))
    chosen = {name: chosen[name] for name in terms}
    assert_same_values_and_gradients(
        sparse_attention(graph, *inputs, backend=backend, **chosen),
        attention_by_loop(graph, *inputs, **chosen),
        [*inputs, *chosen.values()],
    )


@on_every_backend
def test_each_operation_equals_its_dense_form(backend):
    graph, (q, k, v) = Graph([0, 0, 1, 3], [1, 2, 2, 0], 4), qkv(4)
    at_edges = (graph.dst, graph.src)
    scores = torch.einsum("ihd,jhd->ijh", q, k)
    weights = (scores + graph.adjacency().log()[..., None]).softmax(1).nan_to_num()
    assert_close(sddmm(graph, q, k, backend=backend), scores[at_edges])
    assert_close(edge_softmax(graph, scores[at_edges], backend=backend), weights[at_edges])
    assert_close(
        spmm(graph, weights[at_edges], v, backend=backend), torch.einsum("ijh,jhd->ihd", weights, v)
    )


@on_every_backend
@pytest.mark.parametrize("graph", [Graph([0], [1], 3), Graph([], [], 3)], ids=str)
def test_node_with_no_incoming_edge_gets_zeros_and_finite_gradients(backend, graph):
    inputs = qkv(3)
    out = sparse_attention(graph, *inputs, backend=backend)
    assert out.shape == (3, 3, 5) and not out[[0, 2]].any()
    assert all(g.isfinite().all() for g in torch.autograd.grad(out.sum(), inputs))


@on_every_backend
def test_repeated_edge_counts_twice(backend):
    zeros, v = torch.zeros(3, 1, 1), torch.tensor([3.0, 0, 0]).view(3, 1, 1)
    out = sparse_attention(Graph([0, 1, 0], [2, 2, 2], 3), zeros, zeros, v, backend=backend)
    assert out[2].item() == pytest.approx(2)


@on_every_backend
def test_huge_scores_are_shifted_node_by_node(backend):
    graph = Graph([0, 1, 0, 1], [2, 2, 3, 3], 4)
    q = torch.tensor([0.0, 0, 1, -1]).view(4, 1, 1)
    k = torch.tensor([10_000.0, 9_999, 0, 0]).view(4, 1, 1)
    out = sparse_attention(graph, q, k, torch.eye(4)[0].view(4, 1, 1), backend=backend)
    assert_close(out.flatten()[2:], torch.tensor([1.0, -1]).sigmoid())


@on_every_backend
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_computed_in_float32_and_cast_back(backend, dtype):
    graph, inputs = random_graph(0), qkv(9, dtype=dtype)
    out = sparse_attention(graph, *inputs, backend=backend)
    wanted = sparse_attention(graph, *(x.float() for x in inputs), backend=backend).to(dtype)
    assert out.dtype == dtype and torch.equal(out, wanted)
    assert dense_attention(*inputs).dtype == dtype


@on_every_backend
def test_inputs_need_not_be_contiguous(backend):
    graph, inputs = random_graph(1), torch.randn(4, 2, 9, 3).permute(3, 2, 1, 0)
    assert_close(
        sparse_attention(graph, *inputs, backend=backend), attention_by_loop(graph, *inputs)
    )


def test_returned_weights_are_those_before_dropout():
    graph, (q, k, v) = random_graph(0), qkv(9)
    out, weights = sparse_attention(graph, q, k, v, scale=0.3, return_weights=True)
    assert_close(weights, edge_softmax(graph, 0.3 * sddmm(graph, q, k)))
    dropped, same = sparse_attention(graph, q, k, v, scale=0.3, dropout=0.5, return_weights=True)
    assert torch.equal(same, weights) and not torch.allclose(dropped, out)


@pytest.mark.parametrize("bias_shape", [None, (7, 7), (3, 7, 7)])
def test_dense_equals_torchs_own(bias_shape):
    inputs = qkv(7)
    bias = bias_shape and torch.randn(bias_shape, dtype=torch.float64)
    theirs = torch.nn.functional.scaled_dot_product_attention(
        *(x.transpose(0, 1) for x in inputs), attn_mask=bias
    )
    assert_same_values_and_gradients(
        dense_attention(*inputs, bias=bias), theirs.transpose(0, 1), inputs
    )


def test_dense_in_a_batch_equals_each_graph_alone():
    graph, inputs = batch([Graph([], [], 2), Graph([0], [1], 5)]), qkv(7)
    alone = [dense_attention(*(x[part] for x in inputs)) for part in (slice(2), slice(2, 7))]
    assert_close(dense_attention(*inputs, graph=graph), torch.cat(alone))


def test_bad_arguments_are_named():
    graph, (q, k, v) = random_graph(0), qkv(9)
    for message, call in {
        "unsqueeze": lambda: sparse_attention(graph, q[:, 0], k, v),
        "nodes=9": lambda: sparse_attention(graph, q, k, v[:5]),
        "dim=4": lambda: sparse_attention(graph, q, v, v),
        "one dtype": lambda: sparse_attention(graph, q, k.float(), v),
        "floats": lambda: dense_attention(q.long(), k, v),
        "edges=20": lambda: sparse_attention(graph, q, k, v, edge_k=k),
        "no back end 'numpy'": lambda: sparse_attention(graph, q, k, v, backend="numpy"),
        "gtutor Graph": lambda: sparse_attention([(0, 1)], q, k, v),
        "keys=9": lambda: dense_attention(q, k, v, bias=torch.zeros(9, 2)),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@on_every_backend
def test_edges_that_are_all_minus_infinity_get_zeros_and_finite_gradients(backend):
    graph = Graph([0, 1, 0, 2], [2, 2, 1, 1], 3)
    scores = torch.tensor([[-torch.inf], [-torch.inf], [-torch.inf], [-1e30]], requires_grad=True)
    weights = edge_softmax(graph, scores, backend=backend)
    assert weights.flatten().tolist() == [0, 0, 0, 1]
    assert torch.autograd.grad(weights.square().sum(), scores)[0].isfinite().all()


@pytest.mark.parametrize("spoiled", range(3), ids="qkv".__getitem__)
@pytest.mark.parametrize("form", ["dense", "sparse", "linear", "centred", "anchor"])
def test_nan_in_one_graph_reaches_neither_values_nor_gradients_of_its_mates(form, spoiled):
    graph, w = batch([random_graph(0), random_graph(1, 4, 6)]), random_features(4, 8)
    attend = {
        "dense": lambda *x: dense_attention(*x, graph=graph, bias=torch.zeros(13, 13)),
        "sparse": lambda *x: sparse_attention(graph, *x, backend="fused"),
        "linear": lambda *x: linear_attention(*x, w, graph=graph),
        "centred": lambda *x: linear_attention(*x, w, graph=graph, centre=True),
        "anchor": lambda *x: anchor_attention(*x, w, torch.ones(13, 2), -1.0, graph=graph),
    }[form]
    inputs = qkv(13)
    clean = attend(*inputs)
    inputs[spoiled].data[:9] = torch.nan
    out = attend(*inputs)
    assert out[:9].isnan().any() and torch.equal(out[9:], clean[9:])
    assert all(g[9:].isfinite().all() for g in torch.autograd.grad(out.sum(), inputs))


@on_every_backend
@pytest.mark.parametrize("route", ["torch", "numpy", "data"])
def test_edit_in_place_gives_the_new_result_or_an_error(backend, route):
    graph, inputs = random_graph(0), qkv(9)
    src = {"torch": graph.src, "numpy": graph.src.numpy(), "data": graph.src.data}[route]
    before = sparse_attention(graph, *inputs, backend=backend)
    src[:5] = 3
    after = sparse_attention(graph, *inputs, backend=backend)
    assert not torch.allclose(before, after)
    assert_same_values_and_gradients(after, attention_by_loop(graph, *inputs), inputs)
    for wrong in (10**9, -1):
        src[0] = wrong
        with pytest.raises(ValueError, match=f"edited in place.*is node {wrong}"):
            sparse_attention(graph, *inputs, backend=backend)


def test_edit_between_the_fused_passes_does_not_reach_the_backward_one():
    graph, inputs = random_graph(0), qkv(9)
    wanted = attention_by_loop(random_graph(0), *inputs)
    out = sparse_attention(graph, *inputs, backend="fused")
    graph.src[:] = 10**9
    assert_same_values_and_gradients(out, wanted, inputs)


@pytest.mark.parametrize("heads", [1, 2])
def test_factors_of_a_bias_serve_every_head_as_they_come(heads):
    place = torch.arange(6.0)
    bias = -0.1 * (place[:, None] - place).abs()
    bias_q, bias_k = factor_bias(bias, 6)
    q, k, v = (0.3 * x for x in qkv(6, heads))
    w = random_features(10, 100_000, seed=0)
    got = linear_attention(q, k, v, w, bias_q=bias_q, bias_k=bias_k)
    error = (got - dense_attention(q, k, v, bias=bias)).abs().max()
    assert error < 0.1 * (got - dense_attention(q, k, v)).abs().max()
