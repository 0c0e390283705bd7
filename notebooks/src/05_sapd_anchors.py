# %% [markdown]
r"""
# 5 · Distances through anchors

**How can attention know the distance between every two nodes, without a table of all the
distances?** A road atlas faces the same problem. It cannot list the distance between every two
villages, so it lists how far each village is from a few cities, and you add two numbers. In this
lesson the cities are called *anchors*. We choose them, measure what the detours cost, and build the
result into linear attention. On the way you will find three flaws in the published method, and mend
them.

After this lesson you will be able to

- choose anchors by a greedy algorithm, and judge that choice against the best and against chance,
- state and prove how far a distance through anchors can be off,
- turn such distances into a bias that linear attention can carry, and
- show by experiment whether a bias does what it was meant to do.

As in lesson 4, "the paper" is *KDLGT* by Wu and others (2023). Its model with anchors is called
SAPDGT.

**You need** the core path of [lesson 4](04_kernel_decomposition.ipynb). **It takes** about two
hours. For a core path of 45 minutes, skim section 1, read sections 2 and 4 to 7, and leave the
exercises for later. Run every cell on the way.
"""

# %%
# @title On Colab, this cell installs gtutor. Elsewhere it does nothing.
import importlib.util
import subprocess
import sys


def installed(name):  # a mere folder of that name has no origin
    return getattr(importlib.util.find_spec(name), "origin", None)


if "google.colab" in sys.modules and not installed("gtutor"):
    from pathlib import Path

    from google.colab import files

    how = "Upload gtutor's .whl file. In the course's folder, `pip wheel --no-deps .` builds it."
    if not any(Path().glob("gtutor-*-any.whl")):
        print(how)
        files.upload()
    if not (source := max(Path().glob("gtutor-*-any.whl"), default=None)):
        raise RuntimeError(how)
    needs = ["platformdirs", "safetensors", "ogb==1.3.6", "rdkit"]
    lacking = [need for need in needs if not installed(need.split("==")[0])]
    # With --no-deps nothing of Colab's own is upgraded, so no restart is needed.
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", source, *lacking]
    if (done := subprocess.run(pip, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"Could not install {source}:\n{done.stderr[-2000:]}")
    importlib.invalidate_caches()

# %%
import functools
import itertools
import math

import networkx as nx
import torch
from torch.testing import assert_close

from gtutor import Graph
from gtutor.anchors import anchor_distances, capped_dominating_set, greedy_dominating_set, sapd
from gtutor.attention import (
    anchor_attention,
    dense_attention,
    factor_bias,
    linear_attention,
    random_features,
)
from gtutor.datasets import load_or_fall_back, load_results, load_ubiquitin
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.training import Recipe, evaluate, train
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
Our running example is zidovudine, the HIV drug from lesson 3. The widgets also offer a grid, a
tree, the friendships in a karate club, and the protein ubiquitin. For each we compute all the **shortest-path
distances** $d(i, j)$, or SPD for short. That is the $N \times N$ table that we want to do without,
but on these small graphs it lets us check everything.
"""

# %%
graphs = {
    "zidovudine": Graph.from_smiles("Cc1cn(C2CC(N=[N+]=[N-])C(CO)O2)c(=O)[nH]c1=O"),
    "grid": Graph.from_networkx(nx.grid_2d_graph(6, 8)),
    "tree": Graph.from_networkx(nx.balanced_tree(2, 4)),
    "karate club": Graph.from_networkx(nx.karate_club_graph()),
    "ubiquitin": load_ubiquitin(),
}
networks = {name: nx.Graph(graph.adjacency().numpy()) for name, graph in graphs.items()}
spds = {
    name: torch.tensor(nx.floyd_warshall_numpy(network)).float()
    for name, network in networks.items()
}

molecule, spd = graphs["zidovudine"], spds["zidovudine"]
N = molecule.num_nodes
assert spd[0].max() == 9
figure(
    "molecules",
    {"zidovudine": molecule},
    values=[spd[0]],
    label="d(0, j)",
    title="No atom is more than 9 bonds from C0",
)

# %% [markdown]
r"""
## 1. Why distances resist factoring

All-pairs attention is blind to the edges. Graphormer, one of the most successful graph
transformers, cures that with a bias that depends on the distance. The simplest such bias is
$B_{ij} = c \cdot d(i, j)$ with a number $c < 0$. Each further edge then multiplies a weight by
$e^c$, so a node prefers its surroundings but can still look far away when the scores are strong
enough. (This $c$ has nothing to do with the error $c$ of lesson 4. We follow the paper's letters.)

Linear attention can carry a bias of low rank. A table of distances usually has *full* rank, the
useless rank $N$. But perhaps a low rank is *nearly* enough? `factor_bias` finds the two factors of any
rank whose product is nearest to a bias. Let us ask what rank it takes for the weights
$\operatorname{softmax}(B)$, at $c = -1$, to be right within 20%. If that stays small as the graph
grows, we are done.
"""


# %%
def rank_needed(network):
    B = -torch.tensor(nx.floyd_warshall_numpy(network))
    Bq, Bk = factor_bias(B, len(B))
    for rank in range(1, len(B) + 1):
        weights = (Bq[:, :rank] @ Bk[:, :rank].T).softmax(dim=1)
        if (weights - B.softmax(dim=1)).norm() < 0.2 * B.softmax(dim=1).norm():
            return rank


sizes = [32, 64, 128, 256]
ranks = {
    f"{degree} edges each": [rank_needed(nx.random_regular_graph(degree, n, seed=0)) for n in sizes]
    for degree in (3, 6)
}
assert all(needed[-1] > 5 * needed[0] for needed in ranks.values())

title = "On random graphs, the rank that distances need grows with N"
figure(
    "lines",
    sizes,
    ranks,
    baseline=("full rank", sizes),
    xlabel="nodes, N",
    ylabel="rank needed",
    title=title,
)

# %% [markdown]
r"""
On these graphs it grows in step with $N$. A very regular graph such as a grid can do with less,
because a few coordinates say where each node is. A random graph has no such coordinates, and
we want a method for all graphs.

So we give up the exact distance, and keep something that has a simple form. Pick a node $a$, an
**anchor**. The shortest path from $i$ to $j$ that visits $a$ has the length

$$\text{SAPD}_a(i, j) = d(i, a) + d(a, j).$$

The paper calls this the *shortest anchor path distance*. It is one number for $i$ plus one number
for $j$, which is lesson 4's addition kind. With $K$ anchors we store $N \times K$ distances in
place of $N \times N$, and each column takes one search through the graph. The detour is small if
there is an anchor near $i$. So we want few anchors, yet one near every node.

## 2. Choosing anchors

Fix a **radius** $k$. (In this lesson $k$ is always this radius, and we will call the keys `keys`.)
The **ball** of a node is the set of nodes at most $k$ edges from it, and an anchor **covers** the
nodes in its ball. A set of anchors that covers every node is a **$k$-dominating set**.

Finding the smallest one is NP-hard, which means that no fast method is known. The **greedy**
algorithm does the obvious thing: take the node whose ball holds the most nodes that are not yet
covered, and repeat. Look at the drawing above. For $k = 2$, which atom would you take first?
"""


# %%
def greedy(covers):  # covers[a, j] is True if a's ball holds j
    anchors, uncovered = [], torch.ones(len(covers), dtype=torch.bool)
    while uncovered.any():
        gains = (covers & uncovered).sum(dim=1)  # what each node would add
        anchors.append(gains.argmax().item())  # among equals, the lowest number
        uncovered &= ~covers[anchors[-1]]
    return anchors


k = 2
anchors = greedy(spd <= k)
assert anchors == greedy_dominating_set(molecule, k).tolist()  # gtutor's, which needs no table
assert spd[:, anchors].amin(dim=1).max() <= k

print("anchors:", anchors)
figure(
    "05.greedy",
    molecule,
    spd <= k,
    anchors,
    range(6),
    title="Greedy takes big bites first, and mops up at the end",
)

# %% [markdown]
r"""
The first anchor sits in the middle and covers about half of the molecule. The last two are each
chosen for a single atom. That is typical, since a greedy first bite leaves crumbs around its edge.

Can you do better? In the widget, click nodes to make them anchors. The number on each node is its
**gain**, the count of uncovered nodes in its ball, so greedy always clicks the largest. Pointing at a
node shows that ball.

1. **Cover zidovudine with four anchors, where greedy needs five.** Do not start with the largest gain.
2. On the grid with $k = 1$, press Play. What do greedy's last anchors gain? Beat its 15.
3. Why does the karate club need so few anchors?
"""


# %%
@functools.cache
def play(name, k):
    return spds[name] <= k, greedy(spds[name] <= k)


assert len(play("karate club", 1)[1]) == 4 and len(play("grid", 1)[1]) == 15
assert len(anchors) == 5 and spd[:, [1, 7, 10, 14]].amin(dim=1).max() <= 2
widget("05.greedy", graphs, play)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. Work inwards from the tips. Each must be covered by something, so give it the anchor that lies as
   far in as will still reach it. "The optimum" shows an answer. In the chart your line starts more
   slowly than greedy's, and gets to zero first.
2. The first anchors gain five nodes each and the last ones only one. Twelve are enough, if hardly any
   two balls overlap. Try placing them a knight's move apart.
3. It has two hubs, the instructor and the president, who between them are friends with nearly
   everyone. Four anchors cover it at $k = 1$, and nobody can beat greedy there.

</details>
"""

# %%
quiz("05.covered")

# %% [markdown]
r"""
**Exercise 1 (easy).** Given any anchors, find the smallest $k$ for which they are a $k$-dominating
set. We will call that their radius.
"""


# %%
def radius(distances):
    """distances [N, K], from each node to each anchor. Returns one number."""
    raise NotImplementedError


check("05.radius", radius)

# %% [markdown]
r"""
## 3. How good is greedy?

On small graphs we can find the true optimum, by trying all sets of one node, then of two, and so
on. At the other extreme, we can add random nodes as anchors until everything is covered. We compare
the three on 30 random trees with 16 nodes each. Will greedy be nearer to the optimum, or to chance?
"""


# %%
def optimum(covers):
    balls = [set(row.nonzero()[:, 0].tolist()) for row in covers]
    for count in range(1, len(balls) + 1):
        if any(
            len(set().union(*some)) == len(balls) for some in itertools.combinations(balls, count)
        ):
            return count


def at_random(covers):
    covered_so_far = covers[torch.randperm(len(covers))].cumsum(dim=0) > 0
    return (~covered_so_far.all(dim=1)).sum().item() + 1


trees = [nx.from_prufer_sequence(torch.randint(16, (14,)).tolist()) for _ in range(30)]
tables = [torch.tensor(nx.floyd_warshall_numpy(tree)) for tree in trees]
methods = {"optimum": optimum, "greedy": lambda covers: len(greedy(covers)), "random": at_random}
counts = {
    name: [sum(f(d <= k) for d in tables) / 30 for k in (1, 2, 3)] for name, f in methods.items()
}
assert all(o <= g < 1.3 * o and r > 1.7 * o for o, g, r in zip(*counts.values(), strict=True))

title = "Greedy is close to the optimum; chance needs about twice as many"
figure(
    "bars",
    ["k = 1", "k = 2", "k = 3"],
    counts,
    decimals=1,
    ylabel="anchors, mean over 30 trees",
    title=title,
)

# %% [markdown]
r"""
Greedy is not perfect, but it is close. There is also a guarantee: it never needs more than
$1 + \ln b$ times the optimum, where $b$ is the size of the largest ball.

**Exercise 2 (medium).** Greedy never takes a choice back, so later anchors can make an early one
nearly useless. Find out what would be lost by dropping each anchor.
"""


# %%
def undominated(spd, anchors, k):
    """spd [N, N], anchors [K]. Returns a tensor [K]: how many nodes only that anchor covers."""
    raise NotImplementedError


check("05.undominated", undominated)

# %% [markdown]
r"""
## 4. What the detours cost

With several anchors, each pair of nodes takes the best one:

$$\text{SAPD}(i, j) = \min_a \; \big[\, d(i, a) + d(a, j) \,\big].$$

It can never be less than $d(i, j)$, since a path through an anchor is still a path. It equals
$d(i, j)$ when some shortest path happens to run through an anchor. We call the difference the
**excess**. Where do you expect it to be largest, for near pairs or for far ones?
"""

# %%
distances = spd[:, anchors]  # [N, K]: all that we will store
through = (distances[:, None, :] + distances[None, :, :]).amin(dim=2)  # [N, N], only to look at

assert torch.equal(distances, anchor_distances(molecule, anchors))  # gtutor's versions
assert torch.equal(through, sapd(molecule, anchors))
excess = through - spd
assert (excess - excess.diag().diag()).max() <= k
assert excess.min() == 0 and excess[spd <= 1].mean() > 1 and excess[spd >= 5].mean() < 0.2

panels = {"SPD": spd, "SAPD": through, "excess": excess}
figure(
    "matrices",
    panels,
    axes=("node j", "node i"),
    label="bonds",
    shared=False,
    title="In zidovudine, SAPD is right for far pairs, and too long for near ones",
)

# %% [markdown]
r"""
In this molecule, far pairs are nearly all exact. It is almost a tree, and a quarter of its atoms are
anchors, so a long path can hardly avoid them. Section 5 shows that other graphs are less kind. The
excess, which has its own colour scale, falls on atoms that are close in the molecule: two neighbours may have to
walk to an anchor and back to meet. (Ignore the diagonal for now, where an atom meets itself.)

How large can the excess get? **The paper states that it is at most $k$.** Put that to the test. The
widget draws both paths for the two nodes that you click, or for any cell of the excess matrix. **Hunt
for two different nodes whose excess is more than $k$.** Use what the heat map has told you about
where to look. Zidovudine has no such pair at $k = 2$, so try the grid, or another $k$.
"""

# %%
widget("05.detours", graphs, play)

# %% [markdown]
r"""
Did you find one? Here is a pair in the grid, found by looking at all of them. Its detour takes the
best anchor, and a shortest path for each of the two legs.
"""


# %%
def routes(name, k, i, j):
    chosen, d = play(name, k)[1], spds[name]
    best = min(chosen, key=lambda a: d[i, a] + d[a, j])
    path = functools.partial(nx.shortest_path, networks[name])
    return chosen, path(i, j), path(i, best) + path(best, j)[1:]


grid = graphs["grid"]
grid_excess = (sapd(grid, play("grid", k)[1]) - spds["grid"]).fill_diagonal_(0)
i, j = (grid_excess == grid_excess.max()).nonzero()[0].tolist()
assert grid_excess[i, j] == 4 > k

title = f"With k = 2, the detour from {i} to {j} adds 4 edges"
figure("05.paths", grid, *routes("grid", k, i, j), title=title)

# %% [markdown]
r"""
So the paper's bound is wrong. The smallest counterexample is even simpler: take $i = j$, at $k$
edges from the nearest anchor. The distance is 0, and the trip to the anchor and back is $2k$. That
also suggests the right bound. Try to prove it before you open the proof.

> **Claim.** For a $k$-dominating set and any two nodes that are joined by a path,
> $\;0 \le \text{SAPD}(i, j) - d(i, j) \le 2k$.

<details><summary>Proof</summary>

We have seen the left half. For the right half, let $a$ be an anchor that covers $i$, so that
$d(i, a) \le k$. One way from $a$ to $j$ is to go back to $i$ and on from there, so
$d(a, j) \le k + d(i, j)$. Add the two: $\text{SAPD}_a(i, j) \le 2k + d(i, j)$. The best anchor is
at least as good as this one.

</details>

The picture shows the idea of the proof, and the cell after it checks the claim on every pair of all
five graphs.
"""

# %%
figure("05.bound")

# %%
shares = {}
for name, graph in graphs.items():
    extra = sapd(graph, play(name, k)[1]) - spds[name]
    assert extra.min() >= 0 and extra.max() <= 2 * k
    shares[name] = [100 * (extra == e).float().mean() for e in range(2 * k + 2)]
    assert shares[name][4] > 0 == shares[name][5]

shown = {name: shares[name] for name in ["zidovudine", "grid", "ubiquitin"]}
title = "With k = 2, the excess passes k and reaches 2k, but never more"
figure(
    "bars",
    ["excess 0", "1", "2 = k", "3", "4 = 2k", "5"],
    shown,
    decimals=0,
    ylabel="% of all pairs",
    title=title,
)

# %% [markdown]
r"""
Most pairs do stay within $k$, so the paper's claim is a fair description, though not a bound. The
grid has no odd excess at all. Like a chessboard it has two colours, and all paths between two given
squares have lengths that differ by an even number.

**Exercise 3 (medium).** Let the computer hunt, in any graph. The graph may be in several pieces,
and a distance between pieces is `inf`. Every piece has an anchor.
"""


# %%
def worst_excess(spd, distances):
    """spd [N, N], distances [N, K]. Returns the largest SAPD - SPD over the pairs i != j with a path."""
    raise NotImplementedError


check("05.worst_excess", worst_excess)

# %% [markdown]
r"""
## 5. How many anchors?

Attention will cost something for each anchor, so $K$ matters. The paper treats it as a small
constant. Think about that for a moment. If each node has 6 neighbours, a ball of radius 2 holds at
most $1 + 6 + 30 = 37$ nodes. What must happen to $K$ when $N$ doubles?
"""

# %%
sizes = [256, 512, 1024, 2048, 4096]
large = [Graph.from_networkx(nx.random_regular_graph(6, n, seed=0)) for n in sizes]
counts = {f"k = {k}": [len(greedy_dominating_set(graph, k)) for graph in large] for k in (1, 2, 3)}
assert all(1.8 < (row[-1] / row[0]) ** (1 / 4) < 2.1 for row in counts.values())

title = "At a fixed radius, twice the nodes need twice the anchors"
figure(
    "lines",
    sizes,
    counts,
    log="xy",
    baseline=("N / 37, the least\npossible for k = 2", [n / 37 for n in sizes]),
    xlabel="nodes, N",
    ylabel="anchors, K",
    title=title,
)

# %% [markdown]
r"""
$K$ grows in proportion to $N$. So a cost of $N \cdot K$ is quadratic after all, only with a smaller
constant. To be truly linear we must **cap** $K$, and let the radius grow in its place.
`capped_dominating_set` raises $k$ until the anchors are few enough, and reports the radius that it
reached.
"""

# %%
for graph in large[:3]:
    capped, reached = capped_dominating_set(graph, k, max_anchors=8)
    assert len(capped) <= 8 and anchor_distances(graph, capped).amin(dim=1).max() == reached
    print(f"{graph.num_nodes:>5} nodes: {len(capped)} anchors, radius {reached.item():.0f}")

# %% [markdown]
r"""
What does the cap do to the distances? In zidovudine, far pairs were nearly all exact. Let us call a
pair *far* if its distance is at least the graph's median, and count how many of those are exact as
a random graph grows. Its nodes have 6 edges each, and for comparison we try 3 as well. At most eight anchors cannot lie on everyone's way. How many would you guess at 1,024
nodes?
"""


# %%
def exact_far_pairs(graph, anchors):
    spd = anchor_distances(
        graph, range(graph.num_nodes)
    )  # every node as an anchor gives all of SPD
    far = spd >= spd.median()
    return 100 * (sapd(graph, anchors) == spd)[far].float().mean()


sizes = [64, 128, 256, 512, 1024]
exact = {"6 edges, k = 2": [], "6 edges, at most 8 anchors": []}
sparser = []
for n in sizes:
    graph = Graph.from_networkx(nx.random_regular_graph(6, n, seed=0))
    choices = greedy_dominating_set(graph, k), capped_dominating_set(graph, k, max_anchors=8)[0]
    for shares, chosen in zip(exact.values(), choices, strict=True):
        shares.append(exact_far_pairs(graph, chosen))
    uncapped, with_cap = (shares[-1] for shares in exact.values())
    print(f"{n:>5} nodes: {uncapped:.0f}% are exact at k = 2, and {with_cap:.0f}% with the cap")
    graph = Graph.from_networkx(nx.random_regular_graph(3, n, seed=0))
    sparser.append(exact_far_pairs(graph, greedy_dominating_set(graph, k)))
in_molecule = exact_far_pairs(molecule, anchors)
assert in_molecule > 85 and max(max(shares) for shares in exact.values()) < 65
assert exact["6 edges, at most 8 anchors"][-1] < 10 and min(sparser) > 75
exact["3 edges, k = 2"] = sparser

title = "With more edges, fewer far pairs are exact, and with a cap hardly any"
axes = {"xlabel": "nodes, N", "ylabel": "% of the far pairs that are exact"}
figure("lines", sizes, exact, log="x", baseline=("zidovudine", in_molecule), title=title, **axes)

# %% [markdown]
r"""
The molecule flattered us. A pair is exact if some shortest path meets an anchor. With 3 edges for each node, paths are long and anchors are many,
so most do. With 6, paths are short and few anchors cover the graph, so most miss them all. With the radius fixed, the anchors at least keep pace with the graph. With
the cap they thin out, and the share of exact pairs falls towards zero.

That is the real trade. You can have a fixed bound on the excess, or a fixed cost per node, but not
both.
"""

# %%
quiz("05.linear")

# %% [markdown]
r"""
## 6. Into attention, as published

For one anchor, the bias $c \cdot \text{SAPD}_a(i, j) = c\,d(i, a) + c\,d(a, j)$ is of the addition
kind, with $b_i = c\,d(i, a)$. But the *minimum* over the anchors is not. So SAPDGT attends once for
each anchor, and pools the $K$ results. We pool by the mean. The model learns $c$.

Here it is twice: by its definition, with full matrices, and in linear time, where each anchor's
bias is a factor on the keys. The queries and keys are small and the features many, so that the two
should agree closely.
"""

# %%
c, K = -1.0, len(anchors)
queries, keys, values = 0.3 * torch.randn(N, 1, 8), 0.3 * torch.randn(N, 1, 8), torch.randn(N, 1, 8)
W = random_features(8, 4096, seed=0)

by_definition, in_linear_time = 0, 0
for d in distances.T:  # d is [N]: the distances to one anchor
    bias = c * (d[:, None] + d[None, :])
    by_definition += dense_attention(queries, keys, values, bias=bias) / K
    in_linear_time += linear_attention(queries, keys, values, W, key_bias=c * d[:, None]) / K

assert_close(in_linear_time, by_definition, atol=0.02, rtol=0)
assert_close(in_linear_time, anchor_attention(queries, keys, values, W, distances, c))  # gtutor's

# %% [markdown]
r"""
It works, and each anchor costs one linear attention. But look at `key_bias` in that code: the keys
get their distances, and the queries get nothing. Is that a loss? Let us look at what the bias does
on its own, by setting all the query-key scores to zero. We hope that each atom will then attend to
its own surroundings. Predict the picture for C0 and for N9, at opposite ends of the molecule.
"""


# %%
def published(distances, c):
    each = [(c * (d[:, None] + d[None, :])).softmax(dim=1) for d in distances.T]
    return torch.stack(each).mean(dim=0)  # [N, N]


weights = published(distances, c)
assert_close(weights, weights[0].expand(N, N))  # every row is the same

panels = {"query C0": (0, weights[0]), "query N9": (9, weights[9])}
figure(
    "05.weights",
    molecule,
    anchors,
    panels,
    title="As published, every query attends to the same atoms",
)

# %% [markdown]
r"""
The two pictures are identical. Each query attends to the atoms near the anchors, wherever it is
itself. Lesson 4 told us why. In a bias $b_i + b_j$, the $b_i$ is the same along a row, and
**cancels in the softmax**. Our linear version never even used it. It was the only term that knew
where the query is, so what is left is not a *relative* position at all.

The anchors' separate results do still describe different regions of the graph. But the mean, like
any pooling that treats the anchors alike, cannot tell which region is the query's own.
"""

# %%
quiz("05.forgets")

# %% [markdown]
r"""
## 7. The remedy: one softmax for all anchors

The query's term cancelled because each anchor was normalised on its own. So let us add up over the
anchors first, and normalise once. With $u_{ia} = \exp\big(c \, d(i, a)\big)$, which is large when
$i$ is near $a$, and with $s_{ij}$ for the usual query-key score,

$$w_{ij} \;\propto\; \exp(s_{ij}) \sum_a u_{ia} \, u_{ja} \;=\; \exp(s_{ij}) \sum_a \exp\big(c \cdot \text{SAPD}_a(i, j)\big).$$

The sign $\propto$ means that each row is then divided by its total. Now a query gives a large share
to the anchors near it, and a small share to the far ones. A sum of exponentials is dominated by its
largest term, which for $c < 0$ belongs to the *shortest* detour. So the bias is a **soft minimum**
over the anchors, and as $c$ gets more negative it approaches $c \cdot \text{SAPD}(i, j)$, which is
what we wanted all along.
"""


# %%
def soft_min(distances, c):
    u = torch.exp(c * distances)  # [N, K]
    return (u @ u.T) / (u @ u.T).sum(dim=1, keepdim=True)


u = torch.exp(-10 * distances.double())
assert_close((u @ u.T).log() / -10, through.double(), atol=math.log(len(anchors)) / 10, rtol=0)

weights = soft_min(distances, c)
assert weights[0, spd[0] <= 3].sum() > 0.6 and weights[9, spd[9] <= 3].sum() > 0.6
panels = {"query C0": (0, weights[0]), "query N9": (9, weights[9])}
figure(
    "05.weights",
    molecule,
    anchors,
    panels,
    title="With the soft minimum, each query attends to its own region",
)

# %% [markdown]
r"""
Is it still linear? Yes. $\sum_a u_{ia} u_{ja}$ is a dot product, so we can move the brackets just
as before. For each anchor we compute the numerator and the denominator of linear attention, with
the factor $u_{ja}$ on the keys. Each query then mixes those with its own $u_{ia}$, and divides
once. The cost is the same as in the published form.
"""


# %%
def phi(x):  # lesson 4's features, for the queries or keys of one head
    x = x[:, 0] / 8**0.25
    return torch.exp(x @ W.T - (x**2).sum(dim=1, keepdim=True) / 2)


top, bottom = 0, 0
for u in torch.exp(c * distances).T:  # u is [N]: the factors for one anchor
    phi_x, phi_y = u[:, None] * phi(queries), u[:, None] * phi(keys)
    top += phi_x @ (phi_y.T @ values[:, 0])
    bottom += phi_x @ phi_y.sum(dim=0)
out = (top / bottom[:, None])[:, None]

assert_close(out, dense_attention(queries, keys, values, bias=weights.log()), atol=0.03, rtol=0)
assert_close(out, anchor_attention(queries, keys, values, W, distances, c, softmin=True))

# %% [markdown]
r"""
The widget shows both forms on the grid, beside the bias from true distances. **Click some nodes
to make them the query, and see which panels follow. Then make $c$ very negative.** Where does the soft minimum put its
weight, and how does that differ from true distances?
"""

# %%
grid_anchors = play("grid", k)[1]
grid_distances = spds["grid"][:, grid_anchors]
rules = {
    "as published": lambda c: published(grid_distances, c),
    "soft minimum": lambda c: soft_min(grid_distances, c),
    "true distances": lambda c: (c * spds["grid"]).softmax(dim=1),
}
assert rules["soft minimum"](-4)[:, grid_anchors].sum(dim=1).min() > 0.8
widget("05.locality", grid, grid_anchors, rules)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The published form never moves. The soft minimum follows the query from region to region. But its
weight peaks on a nearby *anchor*, where true distances peak on the query itself, and a more negative $c$ only
sharpens that. It is the excess of near pairs again. Anchors cannot see finer than their radius.

</details>

Section 1 gave up on low rank because its weights were not right within 20%. In fairness, the anchors should take the same test.
"""

# %%
wanted = rules["true distances"](-1)
off = {
    name: (rules[name](-1) - wanted).norm() / wanted.norm()
    for name in ("as published", "soft minimum")
}
assert off["as published"] > off["soft minimum"] > 0.5
for name, share in off.items():
    print(f"{name}: the grid's weights are {share:.0%} off")

# %% [markdown]
r"""
They fail it badly. Anchors do not *approximate* the weights of true distances. They give a coarser bias of their own, which tells a node its
region. What they have over `factor_bias` is that they never build the $N \times N$ table: one search from each anchor is enough.

### The paper's three flaws, side by side

The paper has no public code, so the left column is our reading of its prose.

| the paper says | we found | the mending | its price |
|---|---|---|---|
| SAPD is within $k$ of the distance | the excess reaches $2k$ (section 4) | state the bound as $2k$ | none |
| the cost is linear in $N$ | at a fixed $k$, the anchors grow with $N$, so it is quadratic (section 5) | cap the anchors, and let $k$ grow | coarser distances on large graphs |
| the bias is a relative position | the query's half cancels, so every query gets the same bias (section 6) | one softmax over all the anchors | no extra time, but it still sees no finer than $k$ |

**Exercise 4 (medium).** Real data has graphs in several pieces, where some distances are `inf`. An
anchor that a node cannot reach should get the factor 0. `exp(c * inf)` does give 0 for a negative
`c`, but its gradient with respect to `c` is $0 \cdot \infty$, which is NaN, and one such number
ruins a whole model. The check tests that gradient as well as the result.
"""


# %%
def anchor_factors(distances, c):
    """distances [N, K], c a tensor with one number. Returns exp(c * distances), and 0 for inf."""
    raise NotImplementedError


check("05.anchor_factors", anchor_factors)

# %% [markdown]
r"""
**Exercise 5 (hard).** Get rid of our loop over the anchors. Soft-min attention is plain linear
attention with $K \cdot r$ features for each node. Find them, and build no $N \times N$ matrix.
"""


# %%
def softmin_linear(phi_x, phi_y, v, u):
    """phi_x, phi_y [N, r]; v [N, D]; u [N, K]. Returns [N, D].

    The weight of j for i is proportional to (phi_x[i] @ phi_y[j]) * (u[i] @ u[j]).
    """
    raise NotImplementedError


check("05.softmin_linear", softmin_linear)

# %% [markdown]
r"""
## 8. Does it help a model?

A better picture is not yet a better model, so let us train three. Each is a smaller version of
lesson 3's network, with all-pairs linear attention in its layers. As in Graphormer, a learned
vector for each node's degree is added to the input. Beyond that, only the bias knows of the edges,
and the three differ only in the bias: none, the published one, or the soft minimum. Each head learns its own
$c$, written as minus a positive function of a parameter, so that it stays negative. There are at
most 8 anchors in a graph.

The data set is PROTEINS, where the task is to tell enzymes from other proteins. A node is a helix,
a sheet or a turn of the protein, and edges join those that are close. The score is accuracy, on a
random split. If PROTEINS cannot be had, a banner says so, and the models train on BACE and are
scored by ROC-AUC.

The model with no bias sees only a bag of nodes with their degrees, which makes it a good control. How far behind do
you expect it to be?
"""

# %% tags=["nbval-ignore-output"]
data = load_or_fall_back("proteins")
designs = {
    "no bias": ("sapdgt", {"distance_bias": False}),
    "as published": ("sapdgt", {}),
    "soft minimum": ("sapdgt-softmin", {}),
}

losses, scores = {}, {}
for design, (name, options) in designs.items():
    model = build_model(name, data, **options)
    history = train(model, data, Recipe(epochs=8, batch_size=32))
    losses[design] = [epoch.loss for epoch in history]
    scores[design] = evaluate(model, data, "valid")
    print(f"{design:<13} validation {data.task.metric}: {scores[design]:.3f}")
    assert losses[design][-1] < losses[design][0] and scores[design] > 0.55

figure(
    "lines",
    range(1, 9),
    losses,
    xlabel="epoch",
    ylabel="training loss",
    title=f"All three models learn on {data.name}",
)

# %% [markdown]
r"""
All three learn, and on PROTEINS their validation scores are within a few graphs of each other. But
this was a short run with one seed, and lesson 3 taught us what that is worth. The result file has
five seeds of each design, trained with the default recipe and scored on the test set, for both data sets.
(`python -m experiments lesson05_runs` regenerates it.) The trivial baseline always answers
with the class that is commoner in training.
"""


# %%
def scoreboard(dataset):
    runs = load_results("lesson05_runs").query("dataset == @dataset")
    return {name: group.test.to_numpy() for name, group in runs.groupby("experiment")}


tests = scoreboard("proteins")
means = [tests[design].mean() for design in designs]
assert min(means) > tests["trivial"] + 0.05
assert max(means) - min(means) < min(tests[design].std() for design in list(designs)[1:])

title = "On PROTEINS, all three beat the trivial baseline and are hard to tell apart"
figure("03.scoreboard", tests, metric="accuracy", title=title)

# %%
tests = scoreboard("bace")
assert tests["no bias"].mean() < tests["as published"].mean() < tests["soft minimum"].mean()

figure("03.scoreboard", tests, title="On BACE, a bias helps, and the soft minimum may help more")

# %% [markdown]
r"""
Read these with care. On PROTEINS the three means lie within one point of accuracy, which is two of
the 167 test graphs, and less than the spread over seeds. A bag of nodes does as well as anything, so
this data set can say little about positions. On BACE,
where the way the atoms are joined matters more, the order is the one we hoped for, and each gap
is about as large as the spread over seeds. But its test set is small too, so take this as a hint and not as a proof.

Why does the published form help on BACE, if it forgets where the query is? We have not tested this,
but here is a guess. Its bias still marks the nodes near the anchors, and the first greedy anchors
sit where the graph is densely connected. That is information about structure, although not the kind
that was promised.

## What to remember

- Distances through an anchor are a sum of two numbers, so $N \times K$ numbers stand in for
  $N \times N$.
- A greedy $k$-dominating set is a good choice of anchors. The excess is then at most $2k$, and is
  worst for near pairs. Far pairs are mostly exact where paths are long and anchors many, as in a molecule.
- At a fixed $k$, the number of anchors grows with $N$. For linear cost, cap it and let the radius
  grow.
- Whatever is constant along a row cancels in a softmax. To keep the query's position, normalise
  once over all the anchors.
- Test a claim on the smallest case, and draw what a component does before you trust its name.
"""

# %%
tally("05")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Greedy breaks ties by node number, and lesson 2 said that the numbering must not matter. What
   does that mean for these models' predictions? Could you turn it into an advantage?
2. Anchors give a rough map of a whole graph, and no detail. Sparse attention sees only near pairs.
   How would you combine the two?
3. Design a task on which the soft minimum should beat the published form by a wide margin. What
   must the label depend on?

To train from a terminal, run `gtutor train proteins --model sapdgt-softmin`.
[Lesson 6](06_structure_aware_attention.ipynb) builds the paper's other model.

**Sources, and to read on.** SAPD and SAPDGT are from Wu and others, *KDLGT* (IJCAI 2023). That
paper has no public code, so the "published" form here is our reading of its text. The bound $2k$
and the soft minimum are not in it. Graphormer is by Ying and others, *Do Transformers Really
Perform Bad for Graph Representation?* (2021). For another use of anchors, see You, Ying and
Leskovec, *Position-aware Graph Neural Networks* (2019). PROTEINS is from Dobson and Doig (2003) and
Borgwardt and others (2005), by way of Morris and others, *TUDataset* (2020).
"""
