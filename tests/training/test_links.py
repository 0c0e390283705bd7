from dataclasses import replace

import networkx as nx
import pytest
import torch
from scipy.stats import rankdata
from torch.testing import assert_close

from gtutor import Graph
from gtutor.datasets import from_graphs, from_networkx, link_task, load
from gtutor.links import heuristic, ranks
from gtutor.models import build_model
from gtutor.training import (
    Recipe,
    evaluate,
    link_ranks,
    load_model,
    mrr,
    predict,
    ranking,
    recipe_for,
    report,
    save_model,
    score_pairs,
    top_links,
    train,
)

TOWN = nx.random_geometric_graph(150, 0.14, seed=0)


@pytest.fixture(scope="module")
def town():
    return link_task(Graph.from_networkx(TOWN))


@pytest.fixture(scope="module")
def trained(town):
    model = build_model("pair-attention", town)
    train(model, town, replace(recipe_for(town, model), steps=40))
    return model


def pairs_in(graph):
    return set(map(frozenset, zip(graph.src.tolist(), graph.dst.tolist(), strict=True)))


def pairs_of(data, part):
    return set(map(frozenset, data.pairs[data.split[part]].tolist()))


@pytest.mark.parametrize("seed", range(3))
def test_the_split_leaks_no_edge_and_no_reverse(seed):
    g = nx.gnp_random_graph(30, 0.3, seed=seed, directed=True)  # some pairs go both ways
    graph = Graph.from_networkx(g).add_self_loops()
    graph = Graph(graph.src.repeat(2), graph.dst.repeat(2), 30)
    data = link_task(graph, seed=seed)
    parts = [pairs_of(data, part) for part in ("train", "valid", "test")]
    assert set.union(*parts) == set(map(frozenset, g.edges))
    assert sum(map(len, parts)) == len(data) == g.to_undirected().number_of_edges()
    assert pairs_in(data.graph) == parts[0]
    assert data.graph.adjacency().equal(data.graph.adjacency().T)


def test_features_that_were_made_from_the_edges_are_dropped():
    flights = load("flights")
    graph = flights.graph
    fewer = replace(flights, graph=Graph([0], [1], 3214, node_features=-graph.node_features))
    assert link_task(flights).graph.node_features.equal(link_task(fewer).graph.node_features)


def test_weights_stay_with_their_links():
    g = nx.karate_club_graph()
    data = link_task(from_networkx(g, "club"))
    edges = zip(data.graph.src.tolist(), data.graph.dst.tolist(), strict=True)
    assert data.graph.edge_features[:, 0].tolist() == [g[u][v]["weight"] for u, v in edges]


@pytest.mark.parametrize("name", ["pair-attention", "gcn"])
def test_a_model_never_sees_the_link_that_it_is_asked_for(town, name, monkeypatch):
    model = build_model(name, town)
    shown = []
    own = model.score_links

    def watched(graph):
        scorer = own(graph)
        return lambda sources: shown.append((pairs_in(graph), sources)) or scorer(sources)

    def loss(scores, targets):
        edges, sources = shown[-1]
        asked = set(map(frozenset, zip(sources.tolist(), targets.tolist(), strict=True)))
        assert asked <= pairs_of(town, "train") and not asked & edges
        assert not edges & (pairs_of(town, "valid") | pairs_of(town, "test"))
        losses.append(torch.nn.functional.cross_entropy(scores, targets))
        return losses[-1]

    losses = []
    monkeypatch.setattr(model, "score_links", watched)
    train(model, town, Recipe(steps=5, batch_size=64, keep_best_of=1), loss=loss)
    assert len(losses) == 5
    assert not shown[-1][0] & (pairs_of(town, "valid") | pairs_of(town, "test"))
    evaluate(model, town, "test")
    assert not shown[-1][0] & pairs_of(town, "test")


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("Adamic-Adar", nx.adamic_adar_index),
        ("resource allocation", nx.resource_allocation_index),
        ("common neighbours", lambda g, pairs: nx.common_neighbor_centrality(g, pairs, alpha=1)),
    ],
)
def test_the_heuristics_are_networkxs(name, theirs):
    scores = heuristic(name, Graph.from_networkx(TOWN))([0, 1])
    pairs = [(u, v) for u in (0, 1) for v in range(2, 150)]
    wanted = torch.tensor([float(x) for *_, x in theirs(TOWN, pairs)])
    assert_close(scores[:, 2:].flatten(), wanted)


def test_short_walks_are_the_dense_formula():
    graph = Graph.from_networkx(nx.karate_club_graph())
    a = graph.adjacency()
    a = a / (a.sum(1)[:, None] * a.sum(0)).sqrt()
    wanted = sum(a.matrix_power(k) for k in range(2, 6))
    assert_close(heuristic("short walks", graph)(range(34)), wanted)


def test_ranks_are_a_loops_against_every_unlinked_node(town):
    seen = nx.Graph(list(map(tuple, pairs_of(town, "train") | pairs_of(town, "valid"))))
    seen.add_nodes_from(TOWN)

    def rank(u, v):
        others = [v, *nx.non_neighbors(TOWN, u)]
        return rankdata([-len(list(nx.common_neighbors(seen, u, w))) for w in others])[0]

    wanted = [[rank(u, v), rank(v, u)] for u, v in town.pairs[town.split["test"]].tolist()]
    assert link_ranks("common neighbours", town, "test").tolist() == wanted


def test_a_constant_score_ranks_in_the_middle():
    assert ranks(torch.zeros(1, 9), torch.tensor([0]), torch.zeros(1, 9, dtype=torch.bool)) == 5


def test_pair_attention_learns_to_rank(town, trained):
    untrained = evaluate(build_model("pair-attention", town), town, "test")
    formula = mrr(link_ranks("resource allocation", town, "test"))
    assert evaluate(trained, town, "test") > max(0.9 * formula, untrained)


@pytest.mark.parametrize("name", ["gcn", "gt", "nagphormer"])
def test_any_body_learns_with_a_dot_product(town, name):
    model = build_model(name, town)
    train(model, town, Recipe(steps=40, learning_rate=0.01, keep_best_of=1))
    assert evaluate(model, town, "test") > 0.15  # guessing has about 0.04


def test_pair_attention_is_its_formula(town, trained):
    body = trained.body
    graph = trained.prepare(town.graph)
    a = graph.adjacency()
    degree = a.sum(1)
    step = a / (degree[:, None] * degree).sqrt().clamp(min=1e-9)
    u = 3
    walked = torch.stack([step.matrix_power(k)[u] for k in range(1, 6)], dim=1)
    others = [(a @ a)[u].log1p(), degree.log1p() / 2, degree[u].log1p().expand(150) / 2]
    numbers = torch.column_stack([(1e4 * walked).log1p() / 4, *others, torch.zeros(150, 2)])
    z = body.embed(numbers)
    near = walked.sum(1) > walked.sum(1).topk(body.context + 1).values[-1]
    allowed = (a > 0) & near | torch.eye(150, dtype=torch.bool)
    q, k, v = body.qkv.split(z)
    scores = torch.einsum("ihd,jhd->hij", q, k) / q.shape[-1] ** 0.5
    heard = torch.einsum("hij,jhd->ihd", scores.masked_fill(~allowed, -torch.inf).softmax(2), v)
    takes_part = near | ((a > 0) & near).any(1)
    wanted = body.alone(z) + takes_part[:, None] * body.together(
        torch.cat([z, heard.flatten(1)], 1)
    )
    got = trained.score_links(graph)(torch.tensor([9, u]))[1]
    assert_close(got, wanted[:, 0], atol=1e-4, rtol=1e-4)


def test_top_links_are_new_and_agree_with_the_scores_of_pairs(town, trained, monkeypatch):
    monkeypatch.setattr(ranking, "AT_ONCE", 1000)
    top = top_links(trained, town, 3)
    assert len(top.pairs) == 3 * 150
    assert not any(u == v or TOWN.has_edge(u, v) for u, v in top.pairs.tolist())
    again = score_pairs(trained, town, top.pairs.flip(0))
    assert_close(again.chance.flip(0), top.chance)
    assert again.rank.flip(0).equal(top.rank)
    known = score_pairs(trained, town, [town.pairs[-1].tolist(), [4, 4]])
    assert known.chance.isnan().all() and known.rank.isnan().all()


def test_a_saved_model_ranks_as_before(town, trained, tmp_path):
    save_model(trained, tmp_path / "m")
    assert link_ranks(load_model(tmp_path / "m"), town, "test").equal(
        link_ranks(trained, town, "test")
    )


def test_the_report_chooses_its_heuristic_on_validation_and_says_when_it_samples(
    town, trained, monkeypatch
):
    found = report(trained, town)
    names = ["common neighbours", "Adamic-Adar", "resource allocation", "short walks", "degree"]
    assert found.rival == max(names, key=lambda name: mrr(link_ranks(name, town, "valid")))
    assert found.scores[found.rival][0] == mrr(link_ranks(found.rival, town, "test"))
    assert "Hits@10" in str(found) and "were ranked" not in str(found)
    monkeypatch.setattr(ranking, "MOST_SCORES", 1)
    monkeypatch.setattr(ranking, "FEWEST_LINKS", 40)
    assert f"A random 40 of the {len(town.split['test'])} test links" in str(report(trained, town))


def test_what_is_not_for_links_is_refused(town, trained, bace, club):
    with pytest.raises(ValueError, match="top_links"):
        predict(trained, town.graph)
    with pytest.raises(ValueError, match="one network"):
        link_task(bace)
    with pytest.raises(ValueError, match="link_task"):
        build_model("pair-attention", club)
    with pytest.raises(ValueError, match="training links are in the graph"):
        evaluate(trained, town, "train")
    small = link_task(from_graphs(Graph([0, 1], [1, 2], 9), [0.5, *range(8)]))
    with pytest.raises(ValueError, match="too few"):
        train(build_model("gcn", small), small)
