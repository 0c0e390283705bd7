import pytest
import torch
from torch import nn
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.compat.guarded_ogb import import_ogb
from gtutor.models import FeatureEmbedding, GraphTransformerLayer, TransformerLayer, build_model
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.registry import MODELS
from gtutor.training import Recipe, evaluate, predict, train
from tests.helpers import (
    BACKENDS,
    ON_ANY_TASK,
    assert_same_values_and_gradients,
    attention_by_loop,
    random_graph,
)

every_model = pytest.mark.parametrize("name", MODELS)
on_any_task = pytest.mark.parametrize("name", ON_ANY_TASK)


def test_reference_model_has_the_tutorials_size(tiny):
    assert sum(p.numel() for p in build_model("gt-reference", tiny).parameters()) == 435_361


def test_embedding_equals_ogbs_atom_encoder(tiny):
    theirs = import_ogb("ogb.graphproppred.mol_encoder").AtomEncoder(16)
    ours = FeatureEmbedding(tiny.features.node_sizes, 16)
    ours.weight.data = torch.cat([table.weight for table in theirs.atom_embedding_list])
    assert_close(ours(tiny.graph.node_features), theirs(tiny.graph.node_features))


def test_virtual_node_reaches_the_whole_graph_and_no_batch_mate(tiny):
    chain, other = Graph.from_smiles("C" * 12), Graph.from_smiles("CCO")
    for virtual in (False, True):
        body = build_model("gt", tiny, layers=2, virtual_node=virtual).eval().body
        h = torch.randn(15, body.width, requires_grad=True)
        body(body.prepare(batch([chain, other])), h)[0, 0].backward()
        assert h.grad.any(1).sum() == (12 if virtual else 3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_layer_on_a_complete_graph_equals_torchs_encoder_layer(backend):
    ours = TransformerLayer(16, 4, 4, 32, backend=backend).eval()
    theirs = nn.TransformerEncoderLayer(16, 4, 32).eval()
    a = ours.attention
    theirs.self_attn.in_proj_weight.data = torch.cat([a.q.weight, a.k.weight, a.v.weight])
    theirs.self_attn.out_proj.weight.data = a.out.weight  # torch starts both biases at zero
    theirs.linear1, theirs.linear2 = ours.ffn[0], ours.ffn[3]
    h = torch.randn(6, 16)
    assert_close(ours(Graph(*torch.ones(6, 6).nonzero().T, 6), h), theirs(h))


def test_layers_put_edge_vectors_where_the_formulas_say():
    graph, h, e = random_graph(0), torch.randn(9, 8), torch.randn(20, 2, 4)
    for layer, given, terms in [
        (TransformerLayer(8, 2, 4, 16), e, {"edge_q": e, "edge_k": e}),
        (GraphTransformerLayer(8, 2), e.flatten(1), {"edge_k": e, "edge_v": e}),
    ]:
        a = layer.eval().attention
        mixed = attention_by_loop(graph, *(f(h).view(9, 2, 4) for f in (a.q, a.k, a.v)), **terms)
        x = layer.norm1(h + a.out(mixed.flatten(1)))
        assert_close(layer(graph, h, given), layer.norm2(x + layer.ffn(x)))


def test_heads_times_dim_need_not_be_the_width_and_dropout_is_honoured():
    graph, h = random_graph(0), torch.randn(9, 10)
    without, with_ = (TransformerLayer(10, 3, 7, 16, dropout=p).train() for p in (0.0, 0.5))
    assert torch.equal(without(graph, h), without(graph, h))
    assert not torch.equal(with_.ffn(h), with_.ffn(h))
    assert not torch.equal(with_.attention(graph, h), with_.attention(graph, h))


@every_model
def test_prediction_does_not_depend_on_batch_mates(name, tiny):
    model = build_model(name, tiny)
    parts = [Graph.from_smiles(text) for text in ("[Na+]", "c1ccccc1", "CCO.[Cl-]", "CCCCCC")]
    assert_close(predict(model, batch(parts)), torch.cat([predict(model, part) for part in parts]))


def test_gt_does_not_depend_on_the_numbering(tiny):
    model = build_model("gt", tiny)
    a, b = (
        predict(model, Graph.from_smiles(s)) for s in ("CC(=O)Nc1ccc(O)cc1", "Oc1ccc(NC(C)=O)cc1")
    )
    assert_close(a, b)


@pytest.mark.parametrize("rings", [False, True])
@pytest.mark.parametrize("encoding", ["none", "random_walk", "laplacian"])
def test_only_positions_or_rings_tell_decalin_from_bicyclopentyl(encoding, rings, tiny):
    model = build_model("gt", tiny, encoding=encoding, rings=rings).double().eval()
    twins = batch(map(Graph.from_smiles, ["C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1"]))
    a, b = model(model.prepare(twins))
    assert ((a - b).abs() < 1e-12) == (encoding == "none" and not rings)


def test_laplacian_signs_flip_by_graph_and_only_in_training():
    embedding = PositionEmbedding("laplacian", 2, 2)
    embedding.weight.data, embedding.bias.data = torch.eye(2), torch.zeros(2)
    graph = embedding.prepare(batch([Graph.from_smiles("CCCC")] * 30))
    signs = (embedding.embed(graph) / graph.positions).view(30, 4, 2)
    assert torch.equal(signs, signs[:, :1].expand(30, 4, 2))
    assert len(signs[:, 0].unique(dim=0)) == 4
    assert torch.equal(embedding.eval().embed(graph), graph.positions)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "mlp"])  # it sees no bond
def test_model_can_fit_a_tiny_set(name, tiny):
    tiny = tiny.sample(16, 12, 4)
    model = build_model(name, tiny, layers=2)
    rate = 0.004 if name in ("gt-large", "nagphormer") else 0.02  # these two diverge at that
    train(model, tiny, Recipe(epochs=60, learning_rate=rate, validate_every=60))
    assert evaluate(model, tiny, "train") > 0.95


@every_model
def test_training_step_on_one_atom_goes_on(name, tiny):
    model = build_model(name, tiny).train()
    model(model.prepare(Graph.from_smiles("C"))).sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())
    assert all(buffer.isfinite().all() for buffer in model.buffers())


@on_any_task
def test_model_can_fit_a_tiny_node_task(name, club):
    model = build_model(name, club, layers=2)
    epochs = 300 if name == "gt-reference" else 60  # its encoding's random signs are loud here
    train(model, club, Recipe(epochs=epochs, learning_rate=0.02, one_cycle=False, keep_best_of=6))
    assert evaluate(model, club, "train") > 0.9
    assert_close(predict(model, club.graph).sum(1), torch.ones(34))


@on_any_task
def test_nodes_predictions_do_not_depend_on_batch_mates(name, club):
    model = build_model(name, club, layers=2)
    model.embedding.weight.data.normal_()
    other = random_graph(0).replace(
        node_features=torch.rand(9, 34), edge_features=torch.zeros(20, 1).long()
    )
    parts = [other, club.graph, other]
    assert_close(predict(model, batch(parts)), torch.cat([predict(model, part) for part in parts]))


@every_model
def test_prepared_graphs_can_be_selected_and_batched(name, tiny):
    model = build_model(name, tiny, layers=1).eval()
    whole = model.prepare(tiny.graph.select(range(6)))
    apart = batch([model.prepare(tiny.graph.select([i])) for i in (4, 1, 4)])
    assert_close(model(whole.select([4, 1, 4])), model(whole)[[4, 1, 4]])
    assert_close(model(apart), model(whole)[[4, 1, 4]])


@every_model
def test_every_tensor_follows_the_graphs_device(name, tiny, club):
    """With no GPU at hand, make the default device a wrong one: a stray tensor then fails."""
    tasks = [(tiny, tiny.graph.select(range(5))), (club, club.graph)]
    for dataset, graph in tasks if name in ON_ANY_TASK else tasks[:1]:
        model = build_model(name, dataset, layers=1).eval()
        if name == "gt+forest":
            train(model, dataset, Recipe(steps=1))
        graph = model.prepare(graph)
        wanted = model(graph)
        with torch.device("meta"):
            assert_close(model(graph), wanted)
            model.train()(graph).sum().backward()


def test_attention_weights_sum_to_one_at_each_atom(tiny):
    model = build_model("gt", tiny, layers=3, heads=2)
    graph = model.prepare(Graph.from_smiles("CC(=O)[O-].[Na+]"))
    weights = model.attention_weights(graph)
    assert_close(torch.zeros(3, 5, 2).index_add(1, graph.dst, weights), torch.ones(3, 5, 2))
    assert model.training


def test_seed_decides_the_weights_and_leaves_torchs_generator_alone(tiny):
    state = torch.get_rng_state()
    a, b, c = (build_model("gt", tiny, seed=seed).embedding.weight for seed in (1, 1, 2))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_bad_arguments_are_named(tiny):
    model, ethanol = build_model("gt", tiny), Graph.from_smiles("CCO")
    for message, call in {
        "no model 'gat'. Choose gt": lambda: build_model("gat", tiny),
        "no option 'depth'": lambda: build_model("gt", tiny, depth=3),
        "multiple of heads": lambda: build_model("gt", tiny, width=30, heads=4),
        "no encoding 'sine'": lambda: build_model("gt", tiny, encoding="sine"),
        "needs a prepared graph": lambda: model(ethanol),
        "has been prepared": lambda: predict(model, model.prepare(ethanol)),
        "9 columns": lambda: predict(model, Graph([0], [1], 2)),
        "whole numbers": lambda: predict(
            model, ethanol.replace(node_features=ethanol.node_features + 5)
        ),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_table_of_bond_vectors_equals_a_vector_for_each_edge(tiny):
    body = build_model("gt", tiny, dropout=0.0).body.double()
    graph = body.prepare(tiny.graph)
    h = torch.randn(graph.num_nodes, 64, dtype=torch.double, requires_grad=True)
    out, e = h + body.position.embed(graph), body.bond(graph.edge_features)
    for layer in body.layers:
        out = layer(graph, out, e)
    assert_same_values_and_gradients(body(graph, h), out, [h, body.bond.weight])


def test_quick_dropout_drops_each_entry_alike_and_follows_the_seed():
    drop, ones = QuickDropout(0.3), torch.ones(40, 8)
    masks = torch.stack([drop(ones).flatten() for _ in range(3000)])
    assert masks.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert ((masks == 0).float().mean(0) - 0.3).abs().max() < 0.04
    assert (masks.T.corrcoef() - torch.eye(320)).abs().max() < 0.1
    torch.manual_seed(0)
    assert torch.equal(drop(ones).flatten(), masks[0]) and drop.eval()(ones).equal(ones)


def test_encodings_norm_magnifies_a_ring_that_training_never_met_at_most_tenfold():
    embedding = PositionEmbedding("random_walk", 4, 8)
    chains = embedding.prepare(batch(Graph.from_smiles("C" * n) for n in range(2, 12)))
    for _ in range(200):
        embedding.embed(chains)
    triangle = embedding.prepare(Graph.from_smiles("C1CC1")).positions
    assert_close(embedding.eval().norm(triangle)[:, 2], 10 * triangle[:, 2])
