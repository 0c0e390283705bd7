"""Each model's special part, against a slow dense twin. test_models.py has what all must do."""

from dataclasses import replace

import networkx as nx
import pytest
import torch
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.attention import dense_attention, max_kernel_error
from gtutor.datasets import Features
from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.measure import megabytes
from gtutor.models import TooLarge, build_model, queries_and_keys
from gtutor.models.parts import positions, subgraphs
from gtutor.models.parts.all_pairs import AllPairs
from gtutor.models.parts.gin import GIN, neighbours
from gtutor.models.parts.large_positions import probed_random_walk_pe, sparse_laplacian_pe
from gtutor.models.parts.orderings import katz, orderings
from tests.helpers import assert_same_values_and_gradients, qkv, random_graph

seeds = pytest.mark.parametrize("seed", range(3))


def featured(graph):
    return graph.replace(
        node_features=torch.randint(2, (graph.num_nodes, 9)),
        edge_features=torch.randint(2, (graph.num_edges, 3)) * torch.tensor([3, 1, 1]),
    )


def mixed_batch(seed):
    """Directed graphs with repeats, loops and lone nodes, a molecule, and one single node."""
    molecule = Graph.from_smiles("CCCCCCCCCC=CCCCC(=O)Nc1ccc(C#N)cc1.[Cl-]")
    parts = [random_graph(seed), Graph([], [], 1), random_graph(seed + 9, 12, 14)]
    return batch([featured(parts[0]), molecule, *map(featured, parts[1:])])


def shaken(name, dataset, **options):
    """In double precision and evaluation mode, with no weight left at zero."""
    model = build_model(name, dataset, width=8, **options).double().eval()
    for p in model.parameters():
        p.data += 0.2 * torch.randn_like(p)
    return model


def network(graph):
    g = nx.empty_graph(graph.num_nodes, nx.DiGraph)
    g.add_edges_from(zip(graph.src.tolist(), graph.dst.tolist(), strict=True))
    return g


def gin_by_loop(layer, graph, h, kept=None):
    total, first = h.clone(), torch.tensor([0, 5, 11])
    for src, dst, e in zip(
        graph.src.tolist(), graph.dst.tolist(), graph.edge_features, strict=True
    ):
        if kept is None or (src in kept and dst in kept):
            total[dst] += (h[src] + layer.edges.weight[:, e + first].sum(1)).relu()
    return layer.update(total)


def phi(z, features):
    z = z * z.shape[-1] ** -0.25
    return (z @ features.T - z.square().sum(-1, keepdim=True) / 2).exp()


def kernel_attention(q, k, v, features, mask):
    weights = torch.einsum("ihr,jhr->hij", phi(q, features), phi(k, features)) * mask
    return torch.einsum("hij,jhd->ihd", weights / weights.sum(-1, keepdim=True), v)


def test_padded_attention_equals_dense_attention():
    graph = Graph([], [], 103, sizes=[20, 0, 1, 17, 60, 5])
    q, k, v = qkv(103, dim=6, value_dim=3)
    got = AllPairs(graph.sizes).attend(q, k, v, 6**-0.5)
    assert_same_values_and_gradients(got, dense_attention(q, k, v, graph=graph), (q, k, v))


@seeds
@pytest.mark.parametrize("extractor", ["subtree", "subgraph"])
def test_structure_vectors_equal_a_gnn_run_by_loop(extractor, seed, tiny):
    model = shaken("sat", tiny, extractor=extractor)
    graph, part = model.prepare(mixed_batch(seed)), model.body.extractors[0]
    h = torch.randn(graph.num_nodes, 8).double()

    def gnn(kept=None):
        first = gin_by_loop(part.gnn[0], graph, h, kept)
        second = gin_by_loop(part.gnn[1], graph, first, kept)
        return torch.cat([h, first, second], 1) @ part.join.weight.T

    wanted = gnn()
    if extractor == "subgraph":
        g = network(graph).to_undirected()
        balls = [list(nx.ego_graph(g, i, 2)) for i in g]
        wanted = torch.stack([gnn(ball)[ball].sum(0) for ball in balls])
    near = neighbours(graph.derived or graph, tiny.features, h.dtype)
    assert_close(part(h, graph, near), part.norm(wanted))


def test_sat_is_dense_attention_with_a_bias_and_lsat_its_kernel_estimate(tiny):
    graph, attention = mixed_batch(0), shaken("sat", tiny, heads=2).body.layers[0].attention
    h, s = torch.randn(2, graph.num_nodes, 8).double().requires_grad_()
    q, k, v = *attention.projections.content.split(h), *attention.projections.values.split(h)
    sq, sk = attention.projections.structure.split(s)
    bias = torch.einsum("ihd,jhd->hij", sq, sk) / 2
    exact = dense_attention(q, k, v, bias=bias, graph=graph)
    assert_same_values_and_gradients(attention(graph, h, s, AllPairs(graph.sizes)), exact, (h, s))
    x, y = (torch.cat(pair, -1) * 2**0.25 for pair in [(q, sq), (k, sk)])  # phi scales by 8^-¼
    same = graph.graph_id[:, None] == graph.graph_id
    estimate = kernel_attention(x, y, v, attention.features, same)
    assert_same_values_and_gradients(attention(graph, h, s, None), estimate, (h, s))


def test_lsat_loads_sats_weights_and_nears_it_with_more_features(tiny):
    errors = []
    for r in (4, 4096):
        sat, lsat = (shaken(m, tiny, heads=2, num_features=r, length=1.0) for m in ("sat", "lsat"))
        lsat.load_state_dict(sat.state_dict())
        graph = sat.prepare(mixed_batch(0))
        h = torch.randn(graph.num_nodes, 8).double()
        errors.append((lsat.body(graph, h) - sat.body(graph, h)).norm())
    assert 0 < errors[1] < errors[0] / 8


def test_a_fixed_length_bounds_the_kernels_error(tiny):
    model = shaken("lsat", tiny, length=0.75, layers=3)
    layers = queries_and_keys(model, model.prepare(mixed_batch(0)))
    bound = (torch.tensor(4 * 0.75**2).expm1() / 32).sqrt()
    assert len(layers) == 3
    assert all(0 < max_kernel_error(x, y, 32, scale=1).max() <= bound for x, y in layers)
    with pytest.raises(ValueError, match="not for gcn"):
        queries_and_keys(gcn := build_model("gcn", tiny), gcn.prepare(tiny.graph))


def test_sat_runs_on_torchs_fused_kernel_in_training(tiny):
    model = build_model("sat", tiny, width=64, layers=1)
    graph = model.prepare(featured(Graph.from_networkx(nx.cycle_graph(3000))))
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        used = megabytes(lambda: model(graph).sum().backward())
    assert used < 4 * 3000**2 * 4 / 1e6 / 2  # half of one matrix of scores


@seeds
def test_graphormers_bias_equals_a_walk_along_each_shortest_path(seed, tiny):
    model = shaken("graphormer", tiny, heads=2, max_distance=6, path_edges=3)
    graph, body = model.prepare(mixed_batch(seed)), model.body
    n, distance = graph.num_nodes, dict(nx.shortest_path_length(network(graph)))
    edges = list(
        zip(graph.src.tolist(), graph.dst.tolist(), graph.edge_features[:, 0], strict=True)
    )
    bias = body.spatial[:, 6, None, None].repeat(1, n, n)
    for j, from_j in distance.items():
        for i, d in ((i, d) for i, d in from_j.items() if d < 6):
            at, terms = i, []
            for table in list(body.path)[:d]:
                back = [(u, e) for u, v, e in edges if v == at and from_j.get(u) == from_j[at] - 1]
                at, kind = back[0]
                terms.append(table[:, kind])
            bias[:, i, j] = body.spatial[:, d] + sum(terms) / max(len(terms), 1)

    h, layer = torch.randn(n, 8).double(), body.layers[0]
    seen = []
    layer.attention.register_forward_hook(lambda _, args, out: seen.extend([args[1], out]))
    body(graph, h)
    a = graph.adjacency().long()
    assert_close(seen[0], h + body.degree[0, a.sum(1)] + body.degree[1, a.sum(0)])
    wanted = dense_attention(*layer.attention.qkv.split(seen[0]), bias=bias, graph=graph)
    assert_same_values_and_gradients(seen[1], wanted, (body.spatial, *body.path))


@pytest.mark.parametrize("encoding", ["random_walk", "laplacian"])
@pytest.mark.parametrize("name", ["gps", "gps-no-gnn"])
def test_gps_adds_a_local_and_a_global_branch(name, encoding, tiny):
    model = shaken(name, tiny, heads=2, layers=1, encoding=encoding)
    graph, layer = model.prepare(mixed_batch(0)), model.body.layers[0]
    given = torch.randn(graph.num_nodes, 8).double()
    position, encoded = model.body.position, positions.ENCODINGS[encoding][0](graph, 16).double()
    if encoding == "random_walk":  # in evaluation, with a mean of 0 and a variance of 1
        encoded = encoded / 1.01**0.5 * position.norm.weight + position.norm.bias
    h = given + position(encoded)
    far = kernel_attention(
        *layer.qkv.split(h), layer.features, graph.graph_id[:, None] == graph.graph_id
    )
    both = layer.global_norm(h + layer.out(far.flatten(1)))
    if name == "gps":
        both = both + layer.local_norm(h + gin_by_loop(layer.gnn, graph, h))
    assert_close(model.body(graph, given), layer.norm(both + layer.ffn(both)))


@seeds
def test_gkat_equals_kernel_attention_times_its_dense_mask(seed, tiny):
    body, graph = shaken("gkat", tiny, heads=2, steps=3, discount=0.7).body, mixed_batch(seed)
    a = graph.adjacency().T.double()
    visits = sum((0.7 * a / a.sum(1, keepdim=True).clamp(min=1)).matrix_power(t) for t in range(4))
    h, attention = torch.randn(len(a), 8).double().requires_grad_(), body.layers[0].attention
    wanted = kernel_attention(*attention.qkv.split(h), attention.features, visits @ visits.T)
    assert_same_values_and_gradients(attention(graph, h, body.mask(graph, h.dtype)), wanted, (h,))


@seeds
def test_dgts_lists_are_sorted_by_distance_pagerank_and_likeness(seed, monkeypatch):
    monkeypatch.setattr("gtutor.models.parts.orderings.AT_ONCE", 7)
    g = nx.connected_watts_strogatz_graph(30, 4, 0.3, seed=seed)
    graph, inputs = Graph.from_networkx(g), torch.randn(30, 5)
    lists = orderings(batch([Graph([], [], 2), graph]), torch.cat([inputs[:2], inputs]), 8)
    assert lists[:2, 0].tolist() == [[0] + [1] * 7, [0] + [-1] * 7]
    step = 0.85 * graph.adjacency() / graph.adjacency().sum(1, keepdim=True)
    twins = [
        -torch.tensor(nx.floyd_warshall_numpy(g)).float(),
        sum(step.matrix_power(t) for t in range(7)),
        torch.cosine_similarity(inputs[:, None], inputs, dim=2),
    ]
    for scores, chosen in zip(
        twins, (lists[2:] + torch.arange(30)[:, None, None]).unbind(1), strict=True
    ):
        assert_close(scores.gather(1, chosen), scores.topk(8).values, atol=2e-4, rtol=0)


def test_katz_encoding_is_the_columns_of_the_best_connected_nodes():
    graph = random_graph(0)
    a = graph.adjacency()
    columns = a.sum(1).argsort(descending=True, stable=True)[:4]
    wanted = (a + a @ a / 4 + a @ a @ a / 16)[:, columns].log1p()
    assert_close(katz(batch([random_graph(1), graph]), 4)[9:], wanted)


def test_dgts_sampling_equals_a_dense_matrix_built_by_loop(tiny):
    attention = shaken("dgt", tiny, heads=2).body.layers[0].attention
    h, lists = torch.randn(6, 8).double().requires_grad_(), torch.randint(6, (6, 3, 5))
    weights = attention.weights(h).view(6, 2, 6).softmax(-1).view(6, 2, 3, 2)
    places, matrix = 4 * attention.offsets(h).sigmoid().view(6, 2, 3, 2), h.new_zeros(2, 6, 6)
    for i, head, c, k in torch.ones(6, 2, 3, 2).nonzero().tolist():
        kernel = torch.exp(-((places[i, head, c, k] - torch.arange(5)) ** 2))
        for j, share in zip(lists[i, c], kernel / kernel.sum(), strict=True):
            matrix[head, i, j] += weights[i, head, c, k] * share
    wanted = torch.einsum("hij,jhd->ihd", matrix, attention.values.split(h)[0])
    assert_same_values_and_gradients(attention(None, h, lists), wanted, (h, attention.offsets.bias))


def test_gcn_equals_its_matrix_formula(club):
    model = shaken("gcn", club)
    a = club.graph.adjacency().double() + torch.eye(34)
    a = a / a.sum(0).sqrt() / a.sum(1, keepdim=True).sqrt()
    hidden = (a @ model.embedding.weight).relu()
    wanted = model.head(a @ model.body.layers[1][2](hidden))
    assert_close(model(model.prepare(club.graph)), wanted)


@pytest.mark.parametrize(
    ("name", "other"), [("sat", "lsat"), ("graphormer", "sapdgt"), ("dgt", "gps")]
)
def test_quadratic_model_refuses_before_allocating_and_names_a_linear_one(name, other, tiny):
    model, graph = build_model(name, tiny), featured(Graph([0], [1], 300_000))

    def refused():
        with pytest.raises(TooLarge, match=f"300,000.*Use {other}"):
            model.prepare(graph)

    assert megabytes(refused) < 0.1


def test_subgraphs_that_would_not_fit_are_refused(monkeypatch, tiny):
    monkeypatch.setattr(subgraphs, "MAX_ENTRIES", 50_000)
    star = featured(Graph.from_networkx(nx.star_graph(200)))
    with pytest.raises(TooLarge, match="Use lsat"):
        build_model("lsat-subgraph", tiny).prepare(star)
    assert build_model("lsat-subgraph", tiny, hops=1).prepare(star).derived.num_nodes == 601


@pytest.mark.parametrize("name", ["lsat", "lsat-subgraph", "gps", "gkat", "gcn"])
def test_linear_model_takes_linear_memory(name, tiny):
    model, used = build_model(name, tiny, layers=1), []
    for n in (2_500, 10_000):
        graph = model.prepare(featured(Graph.from_networkx(nx.random_regular_graph(3, n, seed=0))))
        used.append(megabytes(lambda graph=graph: model(graph).sum().backward()))
    assert used[1] < 4.5 * used[0]


def test_probed_walks_are_exact_up_to_256_nodes_and_close_beyond():
    small = batch([random_graph(0), random_graph(1, 200, 500)])
    assert_close(probed_random_walk_pe(small, 6), random_walk_pe(small, 6))
    large = Graph.from_networkx(nx.barabasi_albert_graph(900, 2, seed=0))
    error = probed_random_walk_pe(large, 8) - random_walk_pe(large, 8)
    assert error.mean().abs() < 0.002 and 0 < error.std() < 0.025


def test_sparse_laplacian_equals_the_dense_one_on_a_graph_in_pieces():
    pieces = [nx.gnm_random_graph(150, 220, seed=seed) for seed in range(2)]
    graph = Graph.from_networkx(nx.disjoint_union_all(pieces))
    overlaps = sparse_laplacian_pe(graph, 6).T @ laplacian_pe(graph, 6)
    assert_close(overlaps.abs(), torch.eye(6), atol=1e-4, rtol=0)


def test_large_and_small_graphs_of_a_batch_each_get_their_own_encoding(monkeypatch):
    monkeypatch.setattr(positions, "LARGE", 10)
    graph = batch([random_graph(0), random_graph(1, 30, 60), random_graph(2)])
    got = positions.PositionEmbedding("random_walk", 5, 4).prepare(graph).positions
    assert_close(got, random_walk_pe(graph, 5))


@pytest.mark.parametrize("g", [nx.cycle_graph(400), nx.balanced_tree(3, 5)])
def test_sparse_laplacian_finds_each_copy_of_a_repeated_eigenvalue(g):
    vectors = sparse_laplacian_pe(Graph.from_networkx(g), 8).double()
    laplacian = torch.tensor(nx.normalized_laplacian_matrix(g).toarray())
    wanted = torch.linalg.eigvalsh(laplacian)[1:9].diag()
    assert_close(vectors.T @ laplacian @ vectors, wanted, atol=1e-6, rtol=0)


def test_graphormer_refuses_a_dense_graph_whose_paths_would_not_fit(tiny):
    complete = featured(Graph(*torch.ones(500, 500).nonzero().T, 500))
    with pytest.raises(TooLarge, match="Use sapdgt"):
        build_model("graphormer", tiny).prepare(complete)


def test_graphormers_numbers_on_edges_equal_categories_written_as_0s_and_1s(tiny):
    by_kind = shaken("graphormer", tiny, heads=2)
    features = replace(tiny.features, edge_sizes=(), real_edge_columns=5)
    by_number = shaken("graphormer", replace(tiny, features=features), heads=2)
    weights = by_kind.state_dict() | by_number.scale.state_dict(prefix="scale.")
    for name in [name for name in weights if ".path." in name]:
        weights[name] = F.pad(weights[name], (0, 1))
    by_number.load_state_dict(weights)
    graph = mixed_batch(0).add_self_loops()  # so that its edges do not come graph by graph
    numbers = graph.replace(edge_features=F.one_hot(graph.edge_features[:, 0], 5).float())
    wanted, prepared = by_kind(by_kind.prepare(graph)), by_number.prepare(numbers)
    assert_close(by_number(prepared), wanted)
    assert_close(by_number(prepared.select([3, 1])), wanted[[3, 1]])


def test_gins_numbers_on_edges_equal_a_loop():
    features = Features("numbers", (1,), (), real_edge_columns=2)
    graph, h = random_graph(0).replace(edge_features=torch.randn(20, 2)), torch.randn(9, 4)
    layer, total = GIN(features, 4).eval(), h.clone()
    weight = layer.edges.weight.data.normal_()
    for src, dst, e in zip(graph.src, graph.dst, graph.edge_features, strict=True):
        total[dst] += (h[src] + weight[:, :2] @ e + weight[:, 2]).relu()
    assert_close(layer(h, neighbours(graph, features, h.dtype)), layer.update(total))


def test_gin_on_edges_that_are_all_alike_equals_a_loop():
    graph = random_graph(0).replace(edge_features=torch.zeros(20, 1).long())
    features, h = Features("plain", (1,), (1,)), torch.randn(9, 4)
    layer = GIN(features, 4).eval()
    messages = (h + layer.edges.weight.data.normal_().T).relu()
    wanted = layer.update(h + graph.adjacency() @ messages)
    assert_close(layer(h, neighbours(graph, features, h.dtype)), wanted)


def test_encodings_norm_magnifies_a_small_column_at_most_tenfold(tiny):
    position = build_model("gps", tiny).body.position
    walks = torch.randn(tiny.graph.num_nodes, 16) * torch.logspace(1, -4, 16)
    centred = walks - walks.mean(0)
    wanted = position(centred / (centred.square().mean(0) + 0.1**2).sqrt())
    assert_close(position.embed(tiny.graph.replace(positions=walks)), wanted, atol=1e-4, rtol=0)


def test_degrees_let_sapdgt_without_a_bias_tell_a_star_from_a_path(tiny):
    star, path = (
        Graph.from_networkx(g).replace(node_features=torch.zeros(4, 9).long())
        for g in (nx.star_graph(3), nx.path_graph(4))
    )
    model = build_model("sapdgt", tiny, distance_bias=False).eval()
    graphs = model.prepare(batch([star, path]))
    model.body.degree.data.zero_()
    assert torch.allclose(*model(graphs))
    model.body.degree.data.normal_()
    assert not torch.allclose(*model(graphs))
