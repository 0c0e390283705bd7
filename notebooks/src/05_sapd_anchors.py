# %% [markdown]
r"""
# 5 · Distances through anchors

**How can attention use the distance between every two nodes, without a table of all the
distances?** A book of road maps has the same problem. It cannot list the distance between every two
villages, so it lists how far each village is from a few cities, and you add two numbers. In a
graph, the nodes that correspond to the cities are called *anchors*. We choose anchors, measure
how much longer a path through an anchor is, and use such paths as a bias in linear attention. On
the way you will find three flaws in the published method, as we read it, and correct them.

After this lesson you will be able to

- choose anchors by a greedy algorithm, and compare them with the best and with random anchors,
- state and prove how far a distance through anchors can be off,
- turn such distances into a bias that works with linear attention, and
- show by experiment whether a bias does what it was meant to do.

As in lesson 4, "the paper" is *KDLGT* by Wu and others (2023). Its model with anchors is called
SAPDGT. We read the paper's prose, but not its displayed equations, which our copy lacked. The paper
has no public code either. So the three flaws are flaws of the method as its prose describes it.

**You need** the core path of [lesson 4](04_kernel_decomposition.ipynb). **It takes** about two
hours. For a core path of 45 minutes, skim section 1, read sections 2 and 4 to 7, and leave the
exercises for later. In a notebook, run every cell on the way.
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
tree, the friendships in a karate club, and the protein ubiquitin. For each graph we compute all the
**shortest-path distances** $d(i, j)$, or SPD for short. This is the $N \times N$ table that we want
to avoid, but on these small graphs it lets us check our results.

<!-- slide: The **shortest-path distance** $d(i, j)$, or SPD, counts the edges on a shortest path from $i$ to $j$. Our example is zidovudine, an HIV drug. -->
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

<!-- slide: We want the bias $B_{ij} = c \cdot d(i, j)$ with $c < 0$, so that a node prefers nearby nodes. Linear attention needs a bias of low rank. -->

All-pairs attention ignores the edges. Graphormer, one of the most successful graph transformers,
therefore adds a bias that depends on the distance. The simplest such bias is
$B_{ij} = c \cdot d(i, j)$ with a number $c < 0$. Each further edge then multiplies a weight by
$e^c$. So a node prefers nearby nodes, but it can still attend to a distant node whose score is high
enough. (This $c$ is not the error $c$ of lesson 4. We follow the paper's letters.)

Linear attention can use a bias of low rank, but a table of distances usually has the *full* rank
$N$. Perhaps an approximation of low rank is good enough? For a given rank, `factor_bias` finds the
two factors whose product is nearest to a bias. We set $c = -1$, and find the smallest rank at which
the weights $\operatorname{softmax}(B)$ are right to within 20%. If that rank stays small as the
graph grows, our problem is solved.

<!-- slide: We approximate the distances at a low rank, and want the attention weights right to within 20%. Is a small rank still enough as the graph grows? -->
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
On these graphs, the rank that we need grows in proportion to $N$. A very regular graph such as a
grid needs less, because a few coordinates say where each node is. A random graph has no such
coordinates, and we want a method for all graphs.

So we replace the exact distance by one that has a simpler form. Pick a node $a$, and call it an
**anchor**. The shortest path from $i$ to $j$ that visits $a$ has the length

<!-- slide: Pick a node $a$ as an **anchor**. The *shortest anchor path distance* goes by way of $a$. It is one number for $i$ plus one for $j$. -->

$$\text{SAPD}_a(i, j) = d(i, a) + d(a, j).$$

The paper calls this the *shortest anchor path distance*. It is one number for $i$ plus one number
for $j$, so it gives a bias of the form $b_i + b_j$. This is the "addition" kind of bias from lesson 4.
With $K$ anchors we store $N \times K$ distances in place of $N \times N$, and each anchor takes one
search through the graph. The detour through an anchor is small if the anchor is near $i$. So we
want few anchors, but one near every node.

## 2. Choosing anchors

<!-- slide: We want few anchors, but one near every node. -->

Fix a **radius** $k$. (In this lesson $k$ is always this radius, and we will call the keys `keys`.)
The **ball** of a node is the set of nodes at most $k$ edges from it, and an anchor **covers** the
nodes in its ball. A set of anchors that covers every node is a **$k$-dominating set**.

<!-- slide:
- The **ball** of a node holds all nodes at most $k$ edges from it.
- An anchor **covers** the nodes in its ball.
- A **$k$-dominating set** is a set of anchors that covers every node.
-->

Finding the smallest such set is NP-hard, so no fast method is known. The **greedy** algorithm
("greedy" for short) finds a small set:

<!-- slide: The **greedy** algorithm finds a small $k$-dominating set: -->

1. For each node, count the uncovered nodes in its ball. That count is the node's **gain**.
2. Make the node with the largest gain an anchor, and mark its ball as covered.
3. Repeat until every node is covered.

Look at the drawing of zidovudine. For $k = 2$, which atom would you take first?

<!-- slide: The greedy algorithm in code. In zidovudine, with $k = 2$, which atom will it take first? -->

<!-- slide code: greedy -->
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
    title="The first greedy anchors cover many nodes, and the last ones few",
)

# %% [markdown]
r"""
The first anchor is in the middle and covers about half of the molecule. The last two anchors each
cover only one new atom. That is typical: the first balls leave a few scattered nodes uncovered.

Can you do better? In the widget, click nodes to make them anchors. The number on each node is its
gain. Point at a node to see its ball.

<!-- slide: Click nodes to make them anchors. The number on each node is its gain. -->

1. **Cover zidovudine with four anchors, where greedy needs five.** Do not start with the largest gain.
2. On the grid with $k = 1$, press Play. What are the gains of greedy's last anchors? Try to use
   fewer than its 15 anchors.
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

1. Start from the atoms at the ends of the molecule. Cover each with an anchor that is as near to
   the middle as possible. "The optimum" shows an answer. In the chart, your line falls more slowly
   than greedy's at first, but reaches zero sooner.
2. The first anchors gain five nodes each, and the last ones only one. Twelve anchors are enough if
   their balls hardly overlap. From one anchor to the next, try going two steps along a row and one
   step along a column.
3. It has two hubs, the instructor and the president. Nearly every member is a friend of one of
   them. Greedy covers the club with four anchors at $k = 1$, and no smaller set does.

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

<!-- slide: Greedy never needs more than $1 + \ln b$ times the fewest possible anchors, where $b$ is the size of the largest ball. -->

On small graphs we can find the optimum, the smallest possible set of anchors. We try all sets of
one node, then all sets of two, and so on. As a baseline, we add random nodes as anchors until every
node is covered. We compare the three methods on 30 random trees with 16 nodes each. Will greedy be
nearer to the optimum, or to the random choice?

<!-- slide: On 30 random trees of 16 nodes, we choose anchors in three ways: optimally, greedily and at random. Will greedy be nearer to the optimum, or to the random choice? -->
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

title = "Greedy is close to the optimum; random choice needs about twice the anchors"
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
Greedy is close to the optimum. There is also a guarantee: greedy never needs more than $1 + \ln b$
times as many anchors as the optimum, where $b$ is the size of the largest ball.

**Exercise 2 (medium).** Greedy never removes an anchor, although later anchors can make an early
one nearly useless. For each anchor, count the nodes that would be uncovered without it.
"""


# %%
def undominated(spd, anchors, k):
    """spd [N, N], anchors [K]. Returns a tensor [K]: how many nodes only that anchor covers."""
    raise NotImplementedError


check("05.undominated", undominated)

# %% [markdown]
r"""
## 4. What the detours cost

<!-- slide: How much longer is a path through an anchor than the shortest path? -->

With several anchors, each pair of nodes uses the anchor that gives the shortest path:

$$\text{SAPD}(i, j) = \min_a \; \big[\, d(i, a) + d(a, j) \,\big].$$

SAPD can never be less than $d(i, j)$, since a path through an anchor is still a path. The two are
equal when some shortest path runs through an anchor. We call their difference the **excess**. Do
you expect the excess to be larger for near pairs or for far pairs?

<!-- slide: The **excess** is $\text{SAPD}(i, j) - d(i, j)$, which is never negative. Is it larger for near pairs or for far pairs? -->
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
In this molecule, SAPD is exact for nearly all far pairs. The molecule is almost a tree, and a
quarter of its atoms are anchors, so almost every long path passes an anchor. Section 5 shows that
other graphs are different. The excess, which has its own colour scale, is largest for atoms that
are close together. The path between two neighbours may have to go to an anchor and back. (Ignore
the diagonal, where $i = j$, for now.)

How large can the excess get? **The paper states that the excess is at most the radius $k$.** Let us
test that. Click two nodes in the widget, or a cell of the excess matrix, to see both paths. **Look
for two different nodes whose excess is more than $k$.** The heat map suggests where to look.
Zidovudine has no such pair at $k = 2$, so try the grid, or another $k$.

<!-- slide: The paper states that the excess is at most the radius $k$. Find two different nodes whose excess is larger. Try the grid. -->
"""

# %%
widget("05.detours", graphs, play)

# %% [markdown]
r"""
Did you find one? The next cell checks all pairs in the grid, and draws one with the largest excess.
The detour is a shortest path to the best anchor, followed by a shortest path from that anchor.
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
So the paper's bound is wrong. There is an even simpler counterexample. Take $i = j$, at $k$ edges
from the nearest anchor. The distance is 0, but the path to the anchor and back has length $2k$.
That example suggests the right bound. Try to prove it before you open the proof.

> **Claim.** For a $k$-dominating set and any two nodes that are joined by a path,
> $\;0 \le \text{SAPD}(i, j) - d(i, j) \le 2k$.

<details><summary>Proof</summary>

We have already seen the lower bound. For the upper bound, let $a$ be an anchor that covers $i$, so
that $d(i, a) \le k$. One path from $a$ to $j$ goes through $i$, so $d(a, j) \le k + d(i, j)$. Add
the two inequalities: $\text{SAPD}_a(i, j) \le 2k + d(i, j)$. The best anchor is at least as good
as $a$.

</details>

The picture shows the idea of the proof, and the cell after it checks the claim on every pair of all
five graphs.

<!-- slide: The paper's bound $k$ is wrong. For a $k$-dominating set, the right bound is $\text{SAPD}(i, j) - d(i, j) \le 2k$. -->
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
title = "With k = 2, the excess can be larger than k, but never larger than 2k"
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
For most pairs the excess is at most $k$. So the paper's claim describes the typical pair, but it is
not a bound. The grid has no odd excess at all. To see why, colour it like a chessboard. Every step
changes the colour, so the lengths of two paths between the same nodes differ by an even number.

**Exercise 3 (medium).** Find the largest excess in any graph. The graph may be in several
unconnected pieces, and a distance between pieces is `inf`. Every piece has an anchor.
"""


# %%
def worst_excess(spd, distances):
    """spd [N, N], distances [N, K]. Returns the largest SAPD - SPD over the pairs i != j with a path."""
    raise NotImplementedError


check("05.worst_excess", worst_excess)

# %% [markdown]
r"""
## 5. How many anchors?

<!-- slide: Attention with $K$ anchors costs about $N \cdot K$. The paper treats $K$ as a small constant. -->

Each anchor will add to the cost of attention, so the number of anchors $K$ matters. The paper
treats $K$ as a small constant. But if each node has 6 neighbours, a ball of radius 2 holds at most
$1 + 6 + 30 = 37$ nodes. What must happen to $K$ when $N$ doubles?

<!-- slide: If each node has 6 neighbours, a ball of radius 2 holds at most 37 nodes. What must happen to $K$ when $N$ doubles? -->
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
$K$ grows in proportion to $N$. So a cost of $N \cdot K$ is still quadratic, only with a smaller
constant. For a linear cost we must **cap** $K$, which means to set an upper limit on it. The radius
must then grow instead. `capped_dominating_set` raises $k$ until the anchors are few enough, and
reports the radius that it reached.

<!-- slide: At a fixed radius, the cost $N \cdot K$ is still quadratic. For a linear cost, **cap** $K$: raise the radius until few enough anchors cover the graph. -->
"""

# %%
for graph in large[:3]:
    capped, reached = capped_dominating_set(graph, k, max_anchors=8)
    assert len(capped) <= 8 and anchor_distances(graph, capped).amin(dim=1).max() == reached
    print(f"{graph.num_nodes:>5} nodes: {len(capped)} anchors, radius {reached.item():.0f}")

# %% [markdown]
r"""
What does the cap do to the distances? Call a pair *far* if its distance is at least the graph's
median, and *exact* if its excess is 0. In zidovudine, nearly all far pairs were exact. We now count
the exact far pairs in random graphs of growing size. Each node has 6 edges, or 3 for comparison.
With 6 edges, 1,024 nodes and at most eight anchors, what share of the far pairs will be exact?

<!-- slide: In zidovudine, SAPD is exact for nearly all far pairs. What share will be exact in a random graph with 1,024 nodes, 6 edges at each node, and at most 8 anchors? -->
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
The molecule was an easy case. A pair is exact if some shortest path passes an anchor. With 3 edges
at each node, paths are long and there are many anchors, so most far pairs are exact. With 6 edges,
paths are short and a few anchors cover the graph, so most paths pass no anchor.

<!-- slide: You can have a fixed bound on the excess, or a fixed cost per node, but not both. -->

With a fixed radius, the number of anchors grows with the graph, and the share of exact pairs stays
about the same. With the cap, that share falls towards zero. So you can have a fixed bound on the
excess, or a fixed cost per node, but not both.
"""

# %%
quiz("05.linear")

# %% [markdown]
r"""
## 6. Into attention, as published

<!-- slide: The paper's model, SAPDGT, attends once for each anchor, and pools the $K$ results. -->

For one anchor, the bias $c \cdot \text{SAPD}_a(i, j) = c\,d(i, a) + c\,d(a, j)$ is of the addition
kind, with $b_i = c\,d(i, a)$. But the *minimum* over the anchors does not split into a query term
and a key term. So SAPDGT attends once for each anchor, and pools the $K$ results. We pool by the
mean. The model learns $c$.

The cell computes this attention twice. The first version follows the definition, with full
matrices. The second takes linear time, and applies each anchor's bias as a factor on the keys. We
use small queries and keys and many features, so the two should agree closely.

<!-- slide: For one anchor $a$, the bias is $c\,d(i, a) + c\,d(a, j)$. In linear attention it becomes a factor on the keys. -->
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
The two agree, and each anchor costs one linear attention. But look at `key_bias` in that code: it
uses the keys' distances, and nothing uses the queries' distances. Does that matter? To see the
effect of the bias alone, we set all the query-key scores to zero. We hope that each atom will then
attend to the atoms near it. Predict the weights for the atoms C0 and N9, at opposite ends of the
molecule.

<!-- slide: Set all scores to zero, so that only the bias counts. Where will C0 and N9 attend, from opposite ends of the molecule? -->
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
The two pictures are identical. Every query attends to the atoms near the anchors, wherever the
query is. Lesson 4 told us why. In a bias $b_i + b_j$, the $b_i$ is the same along a row, and
**cancels in the softmax**. That is why our linear version did not need it. But $b_i$ was the only
term that depends on the query's position. What is left is not a *relative* position at all.

<!-- slide: In $c\,d(i, a) + c\,d(a, j)$, the query's term cancels in the softmax. So every query gets the same bias, which is not a *relative* position. -->

The results for the separate anchors do still describe different regions of the graph. But the mean,
like any pooling that treats all anchors alike, cannot prefer the region that the query is in.
"""

# %%
quiz("05.forgets")

# %% [markdown]
r"""
## 7. The remedy: one softmax for all anchors

<!-- slide: Sum over the anchors first, and normalise only once. -->

The query's term cancelled because each anchor had its own softmax. So let us sum over the anchors
first, and normalise only once. Let $s_{ij}$ be the usual query-key score. Let
$u_{ia} = \exp\big(c \, d(i, a)\big)$, which is large when $i$ is near $a$. The weights are

<!-- slide: Let $s_{ij}$ be the score, and $u_{ia} = \exp(c \, d(i, a))$. The shortest path has the largest term, so the sum acts as a **soft minimum** over the anchors. -->

$$w_{ij} \;\propto\; \exp(s_{ij}) \sum_a u_{ia} \, u_{ja} \;=\; \exp(s_{ij}) \sum_a \exp\big(c \cdot \text{SAPD}_a(i, j)\big).$$

The sign $\propto$ means that each row is then divided by its total. Now the anchors near a query
contribute much to its weights, and the far anchors little. A sum of exponentials is dominated by
its largest term, and for $c < 0$ that term belongs to the *shortest* path through an anchor. So the
bias is a **soft minimum** over the anchors. As $c$ gets more negative, the bias approaches
$c \cdot \text{SAPD}(i, j)$, which is the bias that we wanted.

<!-- slide: The weights of the soft minimum, with all scores set to zero: -->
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
Does this still take linear time? Yes: $\sum_a u_{ia} u_{ja}$ is a dot product, so we can reorder
the matrix products as in lesson 4. For each anchor we compute the numerator and the denominator of
linear attention, with the factor $u_{ja}$ on the keys. Query $i$ multiplies both by its own
$u_{ia}$, sums them over the anchors, and divides once. The cost is the same as in the published
form.

<!-- slide:
The soft minimum still takes linear time:

1. For each anchor $a$, multiply the features of each node $i$ by $u_{ia}$, as a query and as a key.
2. Compute the numerator and the denominator of linear attention.
3. Sum both over the anchors, and divide once.
-->

Here is that computation, checked against dense attention.

<!-- slide code: none -->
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
The widget shows both forms on the grid, beside the weights from true distances. **Click a node to
make it the query, and see which panels change. Then make $c$ very negative.** Where does the soft
minimum put its weight, and how does that differ from true distances?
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

The published form never changes. The soft minimum puts its weight in the region of the query. But
its largest weight is on a nearby *anchor*, while true distances put the largest weight on the query
itself. A more negative $c$ makes that difference stronger. The cause is the excess of near pairs:
anchors cannot distinguish distances that are smaller than their radius.

</details>

In section 1 we rejected a low rank because its weights were not right to within 20%. To be fair, we
apply the same test to the anchors.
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
Both forms fail the test badly. Anchors do not *approximate* the weights of true distances. They
give a different, coarser bias, which mainly reflects the regions that the nodes are in. Their
advantage over `factor_bias` is that they never build the $N \times N$ table: one search from each
anchor is enough.

<!-- slide: On the grid, even the soft minimum's weights are 78% off those of true distances. Anchors give only a node's region, but they need no $N \times N$ table. -->

### The paper's three flaws, side by side

<!-- slide: We read the paper's prose, but not its displayed equations. It has no public code. -->

The left column is our reading of the paper's prose. We have not seen its displayed equations, and
it has no public code, so the authors' own model may differ.

<!-- slide: -->

| the paper says | we found | the correction | its drawback |
|---|---|---|---|
| SAPD is within $k$ of the distance | the excess reaches $2k$ (section 4) | state the bound as $2k$ | none |
| the cost is linear in $N$ | at a fixed $k$, the number of anchors grows with $N$, so the cost is quadratic (section 5) | cap the anchors, and let $k$ grow | coarser distances on large graphs |
| the bias is a relative position | the query's term cancels, so every query gets the same bias (section 6) | one softmax over all the anchors | no extra time, but distances below $k$ are still not distinguished |

**Exercise 4 (medium).** Real data has graphs in several pieces, where some distances are `inf`. An
anchor that a node cannot reach should get the factor 0. For a negative `c`, `exp(c * inf)` does
give 0. But its gradient with respect to `c` is $0 \cdot \infty$, which is NaN, and one NaN ruins a
whole model. Compute the factors so that both the result and the gradient are right.
"""


# %%
def anchor_factors(distances, c):
    """distances [N, K], c a tensor with one number. Returns exp(c * distances), and 0 for inf."""
    raise NotImplementedError


check("05.anchor_factors", anchor_factors)

# %% [markdown]
r"""
**Exercise 5 (hard).** Remove our loop over the anchors. Attention with the soft minimum is plain
linear attention with $K \cdot r$ features for each node. Find those features, and build no
$N \times N$ matrix.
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

<!-- slide: We train three models that differ only in the bias: none, the published one, or the soft minimum. -->

The soft minimum gives better weights, but does it give better predictions? We train three models
that differ only in the bias: none, the published one, or the soft minimum. Each is a smaller
version of lesson 3's network, with all-pairs linear attention in its layers. As in Graphormer, a
learned vector for each node's degree is added to the input. Apart from the degrees, only the bias
depends on the edges. Each head learns its own $c$, which is constrained to be negative. A graph has
at most 8 anchors.

The data set is PROTEINS, where the task is to tell enzymes from other proteins. A node is a small
part of the protein (a helix, a sheet or a turn), and edges join parts that are close. The score is
accuracy, on a random split. If PROTEINS cannot be loaded, a banner says so, and the models train on
BACE and are scored by ROC-AUC.

The model with no bias sees only the set of nodes and their degrees, so it shows what the bias adds.
How much worse do you expect it to be?

<!-- slide: In PROTEINS, the task is to tell enzymes from other proteins. The model with no bias sees only the nodes and their degrees. How much worse will it be? -->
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
All three models learn, and on PROTEINS their validation scores differ by only a few graphs. But
lesson 3 showed that one short run with one seed cannot rank models. So the course includes a result
file with five seeds of each design, on PROTEINS and on BACE. Those models were trained with the
default recipe and scored on the test set. (`python -m experiments lesson05_runs` makes the file
again.) The trivial baseline always predicts the most common class of the training set.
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
On PROTEINS the three means lie within one percentage point of accuracy. That is two of the 167 test
graphs, and less than the spread over seeds. The model with no bias does as well as the others, so
this data set says little about positions.

On BACE it matters more how the atoms are joined. There the soft minimum is best, the published form
second, and no bias last. But each gap is only about as large as the spread over seeds, and the test
set is small. So the evidence is weak.

Why does the published form help on BACE, if it ignores where the query is? Here is a guess, which
we have not tested. Its bias still favours the nodes near the anchors, and greedy puts its first
anchors where the graph is densely connected. That is information about structure, although it is
not a relative position.

## What to remember

- A distance through an anchor is a sum of two numbers, so we store $N \times K$ numbers in place of
  $N \times N$.
- A greedy $k$-dominating set is a good choice of anchors. The excess is then at most $2k$, and is
  worst for near pairs. Far pairs are mostly exact if paths are long and there are many anchors, as
  in a molecule.
- At a fixed $k$, the number of anchors grows with $N$. For a linear cost, cap that number and let
  the radius grow.
- A term that is constant along a row cancels in a softmax. To keep the query's position, normalise
  once over all the anchors.
- Test a claim on the smallest case, and draw what a component does before you rely on it.
"""

# %%
tally("05")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Greedy breaks ties by node number, and lesson 2 said that the numbering must not matter. What
   does that mean for these models' predictions? Could you turn it into an advantage?
2. Anchors give rough distances across a whole graph. Sparse attention sees only near pairs, but
   sees them exactly. How would you combine the two?
3. Design a task on which the soft minimum should beat the published form by a wide margin. What
   must the label depend on?

To train from a terminal, run `gtutor train proteins --model sapdgt-softmin`.
[Lesson 6](06_structure_aware_attention.ipynb) builds the paper's other model.

**Sources, and to read on.** SAPD and SAPDGT are from Wu and others, *KDLGT* (IJCAI 2023). That
paper has no public code, so the "published" form here is our reading of its prose. The bound $2k$
and the soft minimum are not in that prose. Graphormer is by Ying and others, *Do Transformers Really
Perform Bad for Graph Representation?* (2021). For another use of anchors, see You, Ying and
Leskovec, *Position-aware Graph Neural Networks* (2019). PROTEINS is from Dobson and Doig (2003) and
Borgwardt and others (2005), by way of Morris and others, *TUDataset* (2020).
"""
