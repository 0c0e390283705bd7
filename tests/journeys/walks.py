"""For each widget, what its lesson asks the reader to do, and the numbers that they must see.

`you` is a Pointer or a Keyboard. `data` is what the lesson gave the widget; it is used only for
what came out of training, or of a lesson's random numbers.
"""

import math

import networkx as nx
import numpy as np
import torch
from playwright.sync_api import expect
from pytest import approx
from rdkit import Chem
from rdkit.Chem import Crippen

from gtutor import Graph
from gtutor.anchors import greedy_dominating_set, sapd
from gtutor.attention import random_features
from gtutor.datasets import load_results
from gtutor.encodings import laplacian_pe, random_walk_pairs, random_walk_pe
from gtutor.expanders import expander
from gtutor.lessons.l03 import logp
from gtutor.training import predict

WALKS = {}
GRID = Graph.from_networkx(nx.grid_2d_graph(6, 8))


def walk(function):
    lesson, _, name = function.__name__.partition("_")
    WALKS[f"lessons/{lesson}/{name}.js"] = function
    return function


def softmax(*scores):
    return torch.tensor(scores, dtype=torch.double).softmax(0).tolist()


@walk
def l00_draw(you, data):
    assert you.values() == [6, 13, 22, 6, 6] and not you.reached()
    you.pick(1, 4)
    assert you.values() == [6, 21, 22, 6, 12] and you.stat("edges") == 10 and you.reached()
    you.cell("adjacency matrix", 0, 1, click=True)
    assert you.values() == [0, 14, 22, 6, 12] and "h′ of N0 = an empty sum = 0" in you.text()
    you.pick(3)
    you.press("Add a node")
    assert you.values() == [0, 14, 22, 12, 12, 8]
    you.pick(2)
    you.press("Remove the node")
    assert you.values() == [0, 8, 6, 6, 8]


@walk
def l00_rounds(you, data):
    you.slide("rounds", 3)
    assert you.values() == [4, 5, 3, 1, 1]
    you.pick(3)
    assert you.values() == [1, 3, 6, 4, 3]


@walk
def l01_plane(you, data):
    assert not you.reached()
    you.drag("query", 20, 20)  # straight outwards, as the lesson says
    assert you.reached()
    you.drag("query", 0, -10)  # to (3, 2)
    c1, o3, o4 = softmax(2 / 2**0.5, 5 / 2**0.5, -3 / 2**0.5)
    assert you.values() == approx([0, c1, 0, o3, o4])
    you.drag("key of O3", 10, 0)
    assert you.values()[3] == approx(softmax(2 / 2**0.5, 8 / 2**0.5, -3 / 2**0.5)[1])
    you.drag("query", -50, 0)
    assert "score of C2 for C1" in you.text()  # the key with most weight, not the last one dragged
    you.pick(4)
    you.press("multiplied by A")
    assert you.values() == approx(softmax(0, 0, -1 / 2**0.5, 0, 0))


@walk
def l01_query(you, data):
    you.slide("temperature", 0)
    assert you.values()[3] > 0.99 and you.stat("weight on non-neighbours") == 0
    you.press("multiplied by A")
    you.pick(4)
    assert you.stat("weight on non-neighbours") > 0.99
    you.slide("temperature", 4)
    you.cell("weights", 2, 0)
    assert you.values() == approx(softmax(0, 2**-0.5, 0, 2**0.5, -(2**-0.5)), abs=1e-6)


@walk
def l01_steps(you, data):
    you.press("softmax")
    assert you.stat("its weight") == approx(softmax(0, 2**0.5)[0], abs=1e-6)
    you.pick(2, 2)
    assert you.stat("edge") == 5 and "exp(0.71) + exp(1.41) + exp(−0.71)) = 0.62" in you.text()
    for _ in range(3):
        you.press("Next step")
    assert "out = 0.20 × (4, 0) + 0.80 × (0, 4) ≈ (0.78, 3.22)" in you.text()
    you.press("Play")
    expect(you.root.locator('[data-stat="edge"]')).not_to_have_attribute("data-value", "0")
    you.press("Pause")


@walk
def l02_reach(you, data):
    you.slide("layers", 6)
    assert you.stat("atoms reached") == 10 and you.values()[8] == 0
    you.slide("layers", 7)
    assert 0 < you.values()[8] < 1e-4
    you.slide("layers", 4)
    you.point_at(5)
    assert you.stat("atoms reached") == 11


@walk
def l02_shortcuts(you, data):
    you.pick(0, 8)
    assert you.stat("layers to connect all pairs") == 5 and you.values()[0] == 1
    you.pick(8, 0, 1, 4, 1, 7)
    assert you.stat("shortcuts") == 2 and you.reached()
    you.pick(4)
    you.press("Make C4 a hub")
    assert you.stat("layers to connect all pairs") == 2 and not you.reached()


@walk
def l02_patterns(you, data):
    you.press("a window over the numbers")
    you.pick(10)
    assert you.values() == [0] * 9 + [1, 1] and you.stat("layers to connect all pairs") == 10
    you.press("complete")
    you.cell("the pattern", 3, 3)
    assert you.stat("edges") == 121 and "What N3 attends to" in you.text()


@walk
def l03_threshold(you, data):
    half = max(n for n in range(80) if sum(data["actives"][n:]) >= 0.5)
    you.drag("threshold", half - 40, 0)
    assert you.stat("atoms or more") == half and you.reached()
    assert 0.25 < you.stat("of the inactives") < 0.4  # "about a third"
    you.choose_point("points of the curve", 20)
    assert you.stat("of the actives") == approx(sum(data["actives"][20:]))


@walk
def l03_encodings(you, data):
    assert you.values(0) == [0] * 10
    you.pick(0, 2)
    decalin = Graph.from_smiles("C1CCC2CCCCC2C1")
    edited = Graph([*decalin.src.tolist(), 0, 2], [*decalin.dst.tolist(), 2, 0], 10)
    assert you.values(0) == approx(random_walk_pe(edited, 5)[:, 4].tolist(), abs=1e-6)
    you.slide("eigenvector", 2)
    assert you.values(1) == approx(laplacian_pe(edited, 3)[:, 2].tolist(), abs=1e-5)
    you.press("benzene")
    assert you.stat("kinds of node, by their walks") == 1 and "a tie" in you.text()


@walk
def l03_attention(you, data):
    you.press("worst miss")
    you.press("layer 2, head 3")
    you.point_at(2)
    molecule = data["molecules"][2]
    edges = zip(molecule["src"], molecule["dst"], molecule["weights"][1][2], strict=True)
    weights = {src: weight for src, dst, weight in edges if dst == 2}
    assert {j: w for j, w in enumerate(you.values()) if w} == weights
    assert sum(you.values()) == approx(1, abs=1e-5)


@walk
def l03_live(you, data):
    def weights_of(atom, layer):
        you.pick(atom)
        you.press(f"layer {layer}, head 1")
        return you.values()

    before = [weights_of(1, 3), weights_of(6, 1), weights_of(6, 2)]
    you.pick(8)
    you.press("Br", "make")
    after = [weights_of(1, 3), weights_of(6, 1), weights_of(6, 2)]
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, True, False]
    assert not you.reached()
    you.pick(2)
    you.press("S", "make")
    made = "CC(=S)Nc1ccc(Br)cc1"
    wanted = predict(logp.trained(), logp.from_smiles(made)).item()
    assert you.stat("predicted logP") == approx(wanted, abs=1e-4) and you.reached()
    assert wanted == approx(Crippen.MolLogP(Chem.MolFromSmiles(made)), abs=0.2)
    you.pick(1)
    you.press("C", "attach")
    assert "C forms only 4 bonds here, and atom 1 would have 5" in you.text()
    you.press("Remove it")
    assert "cut the molecule in two" in you.text()
    assert you.stat("predicted logP") == approx(wanted, abs=1e-4)


@walk
def l04_bumps(you, data):
    you.drag("query x", 4, 2)
    x, y = torch.tensor([1.0, 0.5]), torch.tensor([0.5, -1.0])
    W = random_features(2, 512, orthogonal=False, seed=0)[:8]
    estimate = torch.exp(W @ (x + y) - (x @ x + y @ y) / 2).mean().item()
    assert you.stat("estimate") == approx(estimate, rel=1e-5) and you.stat("exact at y") == 1
    you.slide("features r", 0)
    you.drag("key y", -30, 10)
    you.press("Draw W again")
    assert you.stat("relative error") == approx(0, abs=1e-9) and you.reached()


@walk
def l04_features(you, data):
    assert you.stat("error of the output") > you.stat("of plain averaging") and not you.reached()
    you.choose_point("points by features r", 4)
    assert you.stat("error of the output") < you.stat("of plain averaging") and you.reached()
    you.slide("size of q and k", 5)
    you.slide("features r", 6)
    you.press("orthogonal")
    you.press("Next draw of W (1 of 3)")
    assert you.stat("error of the output") == data["sizes"][5]["estimates"][1][6][1]["error"] > 1
    you.cell("Estimated weights", 3, 127)
    assert "Query 3 on key 127" in you.text()


@walk
def l04_rank(you, data):
    you.press("8 × 8 grid")
    you.slide("rank", 4)
    assert you.stat("worst error") > 0.1
    you.slide("rank", 5)  # 15
    you.cell("Error", 0, 63)
    assert you.stat("worst error") < 1e-4 and "is −14.0 and its estimate −14.0" in you.text()


@walk
def l05_greedy(you, data):
    assert (you.stat("greedy needs"), you.stat("the optimum")) == (5, 4)
    you.pick(1, 7, 10)
    assert you.stat("nodes left") == you.values()[14] > 0 and not you.reached()
    you.pick(14)
    assert you.stat("nodes left") == 0 and you.reached()
    you.press("grid")
    you.slide("radius k", 0)
    for _ in range(3):
        you.press("Greedy's next step")
    assert (you.stat("nodes left"), you.stat("the optimum")) == (48 - 3 * 5, 12)
    you.press("the optimum")
    assert you.stat("nodes left") == 0 and not you.reached()


@walk
def l05_detours(you, data):
    through = sapd(GRID, greedy_dominating_set(GRID, 2))
    you.press("grid")
    you.pick(9, 20)
    assert (you.stat("SPD"), you.stat("SAPD")) == (4, through[9, 20])
    i, j = next((i, i + 1) for i in range(47) if i % 8 < 7 and through[i, i + 1] == 5)
    you.cell("excess", i, j, click=True)
    assert you.stat("excess") == 4 and you.reached()


@walk
def l05_locality(you, data):
    published = you.values(0)
    you.pick(27, picture=1)
    you.slide("c", 0)
    rows, cols = np.divmod(np.arange(48), 8)
    assert you.values(2) == approx(softmax(*(-4.0 * (abs(rows - 3) + abs(cols - 3)))), abs=1e-6)
    assert int(np.argmax(you.values(1))) in data["anchors"]
    you.slide("c", 2)
    assert you.values(0) == approx(published, abs=1e-6)


@walk
def l06_extractors(you, data):
    assert (you.stat("edges in the subgraph"), you.stat("nodes in the subtree")) == (3, 3)
    you.pick(7)
    assert (you.stat("edges in the subgraph"), you.stat("nodes in the subtree")) == (2, 3)
    you.slide("k", 2)
    a = Graph.from_smiles("NC1CC1c1ccccc1").adjacency()
    assert you.stat("nodes in the subtree") == sum(a.matrix_power(k)[7].sum() for k in range(4))
    assert you.stat("edges in the subgraph") == you.stat("nodes in the subgraph") == 6


@walk
def l06_swap(you, data):
    you.slide("features r", 0)
    you.press("Next draw of W (1 of 4)")
    free = data["outputs"][0][1][0]
    changed = np.mean((np.array(free["sat"]) > 0) != (np.array(free["lsat"]) > 0))
    assert you.stat("free: answers that change") == approx(changed)
    far = int(np.argmax(free["sat"]))
    you.choose_point("molecules, free", far)
    assert f"molecule {far}: free, from {free['sat'][far]:.2f}" in you.text()


@walk
def l07_lottery(you, data):
    luck = [torch.rand(9, 28, generator=torch.Generator().manual_seed(seed)) for seed in range(3)]
    scores = (torch.stack(luck) < 0.8).float().mean(dim=2)
    you.choose_point("models", 5)
    you.press("New test set")
    you.press("New test set")
    assert you.stat("the winners' mean") == approx(scores.amax(dim=1).mean().item())
    assert you.stat("your model's mean") == approx(scores[:, 5].mean().item())
    you.slide("test examples", 5)
    assert you.stat("this winner's score") < 0.82


@walk
def l07_table(you, data):
    def order():
        return you.root.locator("[data-model] th").all_inner_texts()

    runs = load_results("lesson07_fair").query("dataset == 'nci1'")
    means = runs.groupby("model")[["test", "cpu_seconds"]].mean()
    you.press("nci1")
    assert means.test[order()].round(6).is_monotonic_decreasing and len(order()) == len(means)
    you.press("seconds")
    assert order() == means.sort_values("cpu_seconds").index.tolist()
    you.type("filter", "GCN")
    assert order() == ["gcn"]
    if type(you).__name__ == "Keyboard":
        you.root.locator("tbody").press("ArrowDown")
    else:
        you.root.locator('[data-run="gcn seed 0"]').hover(position={"x": 5, "y": 2})
    first = runs.query("model == 'gcn' and seed == 0").iloc[0]
    assert f"gcn, seed 0: valid {first.valid:.3f}, test {first.test:.3f}" in you.text()


@walk
def l08_misses(you, data):
    you.press("7")
    miss = data["misses"][6]
    assert miss["title"].startswith("Error number 7") and miss["title"] in you.text()
    assert len(you.values(1)) == len(miss["molecules"][1]["drawing"]["xy"])


@walk
def l08_smiles(you, data):
    you.press("water")
    assert you.values(0) == approx([1], abs=1e-6)  # a lone atom attends to itself
    you.press("caffeine")
    you.point_at(5, picture=1)
    assert sum(you.values(0)) == approx(14, abs=1e-4) and "C5: attention received" in you.text()


@walk
def l09_online(you, data):
    assert you.stat("total") == approx(1 + math.exp(-2) + math.exp(-3)) and not you.reached()
    you.drag("score 2", 0, 10)
    you.drag("score 3", 0, 40)
    assert you.stat("total") == approx(1 + 2 * math.exp(-6))
    you.press("Next step")
    you.press("Next step")
    exact = np.dot(softmax(2, 2, 8, 3, 2), [10, 0, 2, 8, 5])
    assert you.stat("mixed / total") == approx(exact) == you.stat("exact output")
    you.drag("score 5", 0, 60)
    you.drag("score 3", 0, -60)
    you.drag("score 4", 0, -10)
    assert you.stat("total") == approx(1 + 4 * math.exp(-6)) and you.reached()


@walk
def l09_roofline(you, data):
    you.slide("edges per node", 5)
    you.slide("D", 4)
    assert you.stat("fused, per byte") == approx(256 / (2 * 256 + 2))
    you.choose_point("forms", 1)
    assert "fused: min(" in you.text() and "bound by memory" in you.text()


@walk
def l10_refine(you, data):
    assert you.values(0) == [0] * 6 and you.values(1) == [1, 0, 0, 0, 0, 1]
    assert you.stat("told apart") == 1 and not you.reached()
    you.slide("round", 3)
    assert you.stat("colours") == 4
    you.press("all nodes")
    assert you.stat("colours") == 1 and you.stat("told apart") == 0
    you.press("its neighbours")
    you.pick(2, 3, 0, 2, 3, 5, picture=1)  # two triangles
    assert you.stat("told apart") == 0 and you.reached()
    you.press("all, with distances")
    assert you.values(0) == [0] * 6 and you.values(1) == [1] * 6 and you.stat("told apart") == 1


@walk
def l10_squash(you, data):
    assert you.values() == [0, 7, 7, 3, 3, 3, 3, *[1] * 8] and you.stat("layers needed") == 3
    you.press("a virtual node too")
    assert you.stat("the virtual node carries") == 8 == you.stat("heaviest load")
    you.press("attention")
    assert you.stat("heaviest load") == 1 == you.stat("layers needed") and not you.reached()
    you.pick(0, 3, 0, 6)
    assert you.values()[:7] == [0, 4, 4, 3, 3, 3, 3] and you.reached()


@walk
def l11_walks(you, data):
    walks = random_walk_pairs(Graph.from_smiles("CCc1ccccc1"), 8).view(8, 8, 8)
    assert you.values() == approx(walks[0, :, 3].tolist()) and not you.reached()
    you.pick(5)
    you.press("chooses the start")
    you.pick(2)
    assert you.stat("distance") == 3 and you.stat("chance at the end") == approx(1 / 6)
    you.press("edits the graph")
    you.pick(1, 3)
    you.slide("steps", 6)
    with_triangle = Graph.from_networkx(
        nx.Graph([*nx.path_graph(8).edges, (2, 7), (1, 3)])  # the tail, the ring and the new bond
    )
    walks = random_walk_pairs(with_triangle, 8).view(8, 8, 8)
    assert you.values() == approx(walks[2, :, 6].tolist()) and you.reached()


@walk
def l11_shortcuts(you, data):
    assert you.stat("layers until all reach all") == 31 and you.stat("nodes reached") == 3
    you.press("to the next but one")
    assert you.stat("layers until all reach all") == 16 and not you.reached()
    you.press("a random ring")
    you.pick(7)
    reached = []
    for seed in range(4):
        g = nx.Graph(expander(32, 2, seed=seed).adjacency().numpy())
        nx.add_path(g, range(32))
        assert you.values() == [nx.shortest_path_length(g, 7, node) for node in range(32)]
        assert you.stat("layers until all reach all") == nx.diameter(g)
        reached.append(you.reached())
        you.press("Draw again")
    assert any(reached)


@walk
def l11_models(you, data):
    def shown():
        return you.root.locator("[data-model] th b").all_inner_texts()

    assert len(shown()) == you.stat("models") == len(data["models"])
    you.press("random walks")
    you.press("N²")
    assert shown() == ["SAT", "GPS", "GRIT"]
    you.press("its neighbours")
    assert not shown() and not you.reached()
    you.press("any", group="a layer costs")
    assert shown() == ["GT"]
    you.press("distances")
    assert not shown() and you.reached()


@walk
def l12_gates(you, data):
    assert you.values(0) == [6, 7, 7, 6] and you.values(1) == [3, 7, 7, 3]
    you.pick(1, 3)
    assert not you.reached()
    you.pick(1)
    you.press("Add a node")
    assert you.values(0) == [6, 7, 7, 6, 6] and you.values(1) == [3, 14, 7, 6, 3] and you.reached()
    you.slide("every edge's score", 1)
    gate = torch.tensor(-2.0).sigmoid().item()
    assert you.values(0) == [6, 7, 7, 6, 6]
    assert you.values(1) == approx([gate * total for total in (6, 28, 14, 12, 6)])


@walk
def l12_seeds(you, data):
    stored = load_results("lesson03_runs").query("dataset == 'molhiv' and experiment == 'gt'").test
    yours, theirs = stored.to_numpy()[0::2], stored.to_numpy()[1::2]
    assert you.stat("lead") == approx(yours.mean() - theirs.mean()) and not you.reached()
    for name, scores, sign in [("yours", yours, 1), ("theirs", theirs, -1)]:
        for run in (sign * scores).argsort()[:3]:  # the third is refused
            you.press(f"{name}, run {run + 1}: {scores[run]:.3f}")
    a, b = np.sort(yours)[2:], np.sort(theirs)[:3]
    assert you.stat("lead") == approx(a.mean() - b.mean()) and you.reached()
    assert you.stat("twice the noise") == approx(2 * ((a.var(ddof=1) + b.var(ddof=1)) / 3) ** 0.5)


@walk
def l13_atlas(you, data):
    before, after = (np.array(view["similarity"]) for view in data["views"])
    you.choose_point("molecules", int((after - before).argmin()))
    assert not you.reached() and you.stat("mean over all molecules") == approx(before.mean())
    chosen = int((after - before).argmax())
    you.choose_point("molecules", chosen)
    you.press(data["views"][1]["name"])
    assert you.stat("similarity of these two") == approx(after[chosen]) and you.reached()
    nearest = data["drawings"][data["views"][1]["nearest"][chosen]]
    assert len(you.values(1)) == len(nearest["xy"])


@walk
def l13_labels(you, data):
    means = load_results("lesson13_labels").groupby(["model", "labels"]).test.mean()
    assert you.stat("pre-trained") == approx(means["gt-pretrained", 100]) and not you.reached()
    you.slide("labels", 1)
    assert you.stat("from scratch") == approx(means["gt-large", 200])
    scratch = means["gt-large"]
    matched = np.interp(np.log(data["needed"][1]), np.log(scratch.index), scratch)
    assert matched == approx(means["gt-pretrained", 200], abs=1e-3)
    assert f"needs about {data['needed'][1]:.0f} labels" in you.text()
    you.slide("labels", 3)
    assert you.reached()


@walk
def l13_cliffs(you, data):
    for number, pair in enumerate(data["pairs"], 1):
        you.press(str(number))
        assert sorted(pair["active"]) == [0, 1]
        chances = {name: each[1] for name, each in pair["chances"].items()}
        assert {name: you.stat(f"{name}, new") for name in chances} == approx(chances)
        assert you.reached() == any(round(x) == pair["active"][1] for x in chances.values())


@walk
def l14_guesses(you, data):
    you.press("pair attention")
    places = [data["xy"][each["node"]] for each in data["airports"]]
    firsts = [i for i, each in enumerate(data["airports"]) if 1 in each["ranks"][2]]
    chosen = max(firsts, key=lambda i: sorted(math.dist(places[i], x) for x in places)[1])
    you.choose_point("airports", chosen)
    airport = data["airports"][chosen]
    assert data["names"][airport["node"]] in you.text() and you.reached()
    assert you.stat("mean reciprocal rank") == approx(np.mean(1 / np.array(airport["ranks"][2])))
    hits = set(airport["best"][2]) & set(airport["missing"])
    assert you.stat("missing routes among the ten guesses") == len(hits) > 0


@walk
def l14_twins(you, data):
    assert you.stat("common neighbours of the first pair") == 2 and not you.reached()
    assert you.values() == you.values()[::-1]
    you.pick(0, 7, picture=1)
    assert you.stat("common neighbours of the second pair") == 0 and you.reached()


@walk
def l15_sample(you, data):
    g = nx.Graph([edge[:2] for edge in data["drawing"]["edges"]])
    assert you.stat("nodes needed") == len(nx.ego_graph(g, 0, 2))
    you.slide("layers", 2)
    assert you.stat("nodes needed") == len(g) and not you.reached()
    you.slide("fan-out", 1)
    steps = you.values()
    assert steps.count(1) == 2 and you.stat("nodes needed") <= 15 and you.reached()
    assert all(step < 1 or step - 1 in [steps[w] for w in g[v]] for v, step in enumerate(steps))
    you.press("Draw again")
    assert you.values() != steps


@walk
def l15_bias(you, data):
    scores, values = (torch.tensor(data[name]).float() for name in ("scores", "values"))
    kept = torch.combinations(torch.arange(8), 2)
    sampled = (scores[kept].softmax(1) * values[kept]).sum(1).mean()
    assert you.stat("bias") == approx(float(sampled - scores.softmax(0) @ values), abs=1e-5)
    assert not you.reached()
    you.slide("factor on the scores", 0)
    assert you.stat("mean over all samples") == approx(float(values.mean())) and you.reached()


@walk
def l15_tokens(you, data):
    right = np.array(data["hops"]) * np.array(data["sides"])[:, None] > 0
    you.pick(int((right[:, 2] & ~right[:, 0]).argmax()))
    assert you.stat("nodes with their group's sign") == right[:, 0].sum() and not you.reached()
    you.press("2", "hop")
    assert you.values() == approx([row[2] for row in data["hops"]]) and you.reached()
