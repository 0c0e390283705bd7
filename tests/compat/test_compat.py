"""The stand-in equals real DGL, and the guarded imports have no side effects."""

import os
import subprocess
import sys

import pytest
import torch

from gtutor import Graph
from gtutor.compat import standin
from gtutor.compat.detect import find_dgl
from tests.helpers import assert_same_values_and_gradients, needs_dgl, random_graph

GRAPH = random_graph(3)
ROWS = {"u": GRAPH.num_nodes, "v": GRAPH.num_nodes, "e": GRAPH.num_edges}


def python(code, **env):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | env,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@needs_dgl
@pytest.mark.parametrize("name", standin.ops.__all__)
@pytest.mark.parametrize(
    "shapes", [[(2, 3), (2, 3)], [(3,), (3,)], [(), ()], [(2, 3), (2, 1)], [(2, 3), (3,)]], ids=str
)
def test_ops_equal_dgls(name, shapes):
    if "dot" in name:
        shapes = [shapes[0], shapes[0]]
    places = ["e"] if name == "edge_softmax" else [word for word in name.split("_") if word in ROWS]
    inputs = [
        (1 + torch.rand(ROWS[place], *shape, dtype=torch.float64)).requires_grad_()
        for place, shape in zip(places, shapes, strict=False)
    ]
    results = [
        getattr(dgl.ops, name)(dgl.graph((GRAPH.src, GRAPH.dst), num_nodes=9), *inputs)
        for dgl in (standin, find_dgl().module)
    ]
    assert_same_values_and_gradients(*results, inputs)


@needs_dgl
@pytest.mark.parametrize("heads", [(), (2,)])
@pytest.mark.parametrize("axis", [0, 1])
def test_sparse_equals_dgls(heads, axis):
    inputs = [torch.randn(9, 4, *heads).requires_grad_() for _ in "qkv"]
    q, k, v = inputs
    values = torch.rand(GRAPH.num_edges).requires_grad_()
    results = []
    for sparse in (standin.sparse, find_dgl().module.sparse):
        sddmm, spmm = (sparse.bsddmm, sparse.bspmm) if heads else (sparse.sddmm, sparse.spmm)
        matrix = sparse.spmatrix(torch.stack([GRAPH.dst, GRAPH.src]), values, shape=(9, 9))
        weights = (2 * sddmm(matrix, q, k.transpose(0, 1)) / 3).softmax(axis)
        assert weights.nnz == 20 and torch.equal(weights.indices()[0], weights.row)
        results.append(torch.cat([weights.val.flatten(), spmm(weights.T, v).flatten()]))
    assert_same_values_and_gradients(*results, [*inputs, values])


@needs_dgl
def test_small_facts_equal_dgls():
    results = []
    for dgl in (standin, find_dgl().module):
        g = dgl.graph(([0, 0, 3], [1, 1, 1]))
        matrix = dgl.sparse.spmatrix(torch.stack(g.edges()))
        by_source = dgl.ops.edge_softmax(g, torch.tensor([0.0, 1, 2]), norm_by="src")
        product = matrix @ torch.tensor([1.0, 2])
        results.append([g.in_degrees(), g.out_degrees(), matrix.to_dense(), by_source, product])
    torch.testing.assert_close(*results)


def test_stand_in_says_what_it_lacks_and_checks_its_input():
    with pytest.raises(AttributeError, match=r"stand-in for DGL has no dgl\.ops\.gspmm"):
        _ = standin.ops.gspmm
    with pytest.raises(ValueError, match="no node 5"):
        standin.graph(([0], [5]), num_nodes=2)
    with pytest.raises(ValueError, match="one row for each node"):
        standin.ops.copy_u_sum(standin.graph(([0], [1])), torch.ones(3))
    assert Graph.from_dgl(standin.graph(([0], [1]), num_nodes=3)).num_nodes == 3


def test_importing_gtutor_is_light_and_silent():
    heavy = {"dgl", "ogb", "rdkit", "numba", "matplotlib", "IPython", "torch_geometric", "pooch"}
    assert python(f"import sys, gtutor.training; assert not {heavy} & set(sys.modules)") == ""


@pytest.mark.parametrize(
    "failure", ["raise FileNotFoundError('no graphbolt')", "exit('no graphbolt')"]
)
def test_broken_dgl_counts_as_absent_and_is_named(tmp_path, failure):
    (tmp_path / "dgl").mkdir()
    (tmp_path / "dgl" / "__init__.py").write_text(f"print('noise')\n{failure}")
    code = """
import sys, pytest, torch, gtutor
from gtutor.attention import sparse_attention
from gtutor.compat import dgl, ogb_evaluator
from gtutor.compat import dgl
from gtutor.doctor import diagnose
assert dgl.__name__ == "gtutor.compat.standin" and "dgl" not in sys.modules
assert ogb_evaluator("ogbg-molhiv").eval_metric == "rocauc"
report = diagnose()
assert report["ready"] and "no graphbolt" in report["dgl"]["problem"]
graph, x = gtutor.Graph([0], [1], 2), torch.ones(2, 1, 1)
with pytest.raises(ValueError, match="needs real DGL.*no graphbolt"):
    graph.to_dgl()
for backend in ("dgl.ops", "dgl.sparse"):
    with pytest.raises(ValueError, match="needs real DGL"):
        sparse_attention(graph, x, x, x, backend=backend)
"""
    (line,) = python(code, PYTHONPATH=str(tmp_path)).splitlines()
    assert "stand-in" in line and "no graphbolt" in line


def test_importing_ogb_starts_no_version_check_and_no_dgl():
    code = """
import sys
from gtutor.compat import ogb_evaluator
ogb_evaluator("ogbg-molhiv")
assert sys.modules["ogb.version"].check_outdated is None
assert "dgl" not in sys.modules and "outdated" not in sys.modules
"""
    assert python(code) == ""


def test_help_needs_no_heavy_library():
    code = "import sys, gtutor.cli; assert not {'torch', 'numpy', 'pandas'} & set(sys.modules)"
    assert python(code) == ""
