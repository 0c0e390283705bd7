# %% [markdown]
r"""
# 11 · The field today

Open a new paper on graph transformers, and its table will compare with models called GRIT, Exphormer and
SGFormer. **What is inside today's models, and does it earn its keep?** Each turns out to be one new idea, on top of parts
that you have already written. We build the three ideas, and then set the models against plain message passing
on two benchmarks that those papers use.

After this lesson you will be able to

- say how GRIT, Exphormer and SGFormer work, and what each costs,
- test whether a model's attention does anything,
- read a published score beside your own without fooling yourself, and
- place a new model on a map of the field, and find its parts in PyG and DGL.

**You need** [lesson 10](10_when_attention_pays.ipynb), lesson 1's sparse attention, and the moved brackets
of [lesson 4](04_kernel_decomposition.ipynb). **It takes** 45 minutes for the core path, which is sections 1
to 5 without the exercises, and about 100 minutes for everything. Nothing is downloaded.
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
import networkx as nx
import torch
from torch.nn import functional as F
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph
from gtutor.anchors import anchor_distances
from gtutor.attention import dense_attention, sparse_attention
from gtutor.datasets import load_results, probe
from gtutor.encodings import random_walk_pairs, random_walk_pe
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.expanders import expander
from gtutor.models import build_model, simple_attention
from gtutor.ops import edge_softmax, spmm
from gtutor.plots import figure
from gtutor.training import Recipe, train
from gtutor.widgets import widget

# %% [markdown]
r"""
## 1. Three questions for any model

There are hundreds of graph transformers, but three questions tell most of them apart.

1. **How does it know the graph?** Attention alone sees a bag of nodes, so the structure must come in by an
   encoding, by a bias, or by message passing beside the attention.
2. **Whom does a node attend to?** That is its *pattern*: the neighbours, a chosen few, or all.
3. **What does a layer cost?** With $N$ nodes and $E$ edges, it is about $N + E$, or about $N^2$.

Our three models answer these as differently as they can.

| | knows the graph by | a node attends to | cost | its bet |
|---|---|---|---|---|
| GRIT | walks between pairs | all | $N^2$ | tell attention enough, and it needs no help |
| Exphormer | message passing | its neighbours, and a few at random | $N + E$ | a few random edges are as good as all pairs |
| SGFormer | message passing | all, with no softmax | $N + E$ | one faint layer of attention is enough |

## 2. GRIT: a vector for every pair

Graphormer tells attention one number about a pair of nodes, which is their distance. That leaves much out.
Two atoms at distance 3 may be joined by one path or by two, and the way between them may or may not pass a
branch.

Lesson 3's random walks can say more. Divide each row of the adjacency matrix by its sum, and call the result
$M$. Then $M_{ij}$ is the chance that a walker at $i$ steps to $j$, and $(M^t)_{ij}$ is the chance that it is at $j$
after $t$ steps. Lesson 3 kept only the diagonal. GRIT keeps everything, and gives the pair $(i, j)$ the vector

$$e_{ij} = \big(I_{ij},\; M_{ij},\; (M^2)_{ij},\; \dots,\; (M^{K-1})_{ij}\big).$$

Here is that for ethylbenzene, a ring of six with a tail of two, and $K = 8$.
"""

# %%
molecule = Graph.from_smiles("CCc1ccccc1")
N, K = 8, 8
A = molecule.adjacency()
M = A / A.sum(dim=1, keepdim=True)
e = torch.stack([M.matrix_power(t) for t in range(K)], dim=2)  # [N, N, K]

assert_close(e, random_walk_pairs(molecule, K).view(N, N, K))  # gtutor lists the pairs as rows
assert_close(e.diagonal().T[:, 1:], random_walk_pe(molecule, K - 1))  # lesson 3's encoding
figure("molecules", {"": molecule}, title="Ethylbenzene: the ring is atoms 2 to 7")

# %%
panels = {f"t = {t}": e[:, :, t] for t in (1, 2, 3)}
axes = ("the walk ends at j", "it starts at i")
title = "A pair's vector is its entry in each of these matrices"
figure("matrices", panels, graph=molecule, label="chance", axes=axes, title=title)

# %% [markdown]
r"""
The first panel is the edges, and each later one reaches a step further. Now take two pairs that look the same
to Graphormer. From atom 2, the ring leads to atom 5 in three steps. From atom 3, three steps lead out to the
end of the tail, which is atom 0. Will their vectors differ?
"""

# %%
spd = anchor_distances(molecule, range(N))
assert spd[2, 5] == spd[3, 0] == 3
assert_close(e[2, 5, 3], 2 * e[3, 0, 3])

pairs = {"from 2 to 5, across the ring": e[2, 5], "from 3 to 0, into the tail": e[3, 0]}
title = "Two pairs at distance 3 get different vectors"
figure("lines", range(K), pairs, xlabel="steps t", ylabel="chance", title=title)

# %% [markdown]
r"""
Both start with three zeros, so the vector holds the distance. But the first chance is twice as large across the
ring, since there are two ways round it. Notice also that every second entry is 0. **Find out what it takes to
change that.** Choose a few pairs first, and play the walk.
"""

# %%
widget("11.walks", molecule)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

You need a ring with an odd number of atoms, such as the triangle that a bond from atom 1 to atom 3 makes. With
only even rings, all the ways between two nodes have even lengths, or all have odd ones. So a pair's vector can
reveal a ring of five nearby, which its distance never could.

</details>

**Exercise 1 (easy).** Recover the distances from the vectors. If no walk of under $K$ steps joins a pair, give it $K$.
"""


# %%
def first_arrival(walks):
    """walks [N, N, K] is like our e. Returns [N, N]."""
    raise NotImplementedError


check("11.first_arrival", first_arrival)

# %% [markdown]
r"""
How does attention use a vector for each pair? A dot product $q_i \cdot k_j$ has no place for one, so GRIT drops the dot
product. A linear map first takes $e_{ij}$ to the head's width $D$, and where the pair has a bond, that bond's vector is added. Then a small network scores each pair:

$$u_{ij} = \mathrm{ReLU}\Big(\rho\big((q_i + k_j) \odot e_{ij} W_1\big) + e_{ij} W_2\Big), \qquad
a_{ij} = \mathop{\mathrm{softmax}}_j \big(w \cdot u_{ij}\big).$$

Here $\odot$ multiplies entry by entry, and $W_1$, $W_2$ and the vector $w$ are learned. So $W_1$ lets the pair decide *which entries of
the query and the key matter*, and $W_2$ lets it speak for itself, as a bias does. Two details keep training calm: $\rho$ takes the square
root of each entry's size and keeps its sign, and the scores are cut off at ±5.

GRIT has no message passing at all. Its authors argue that it needs none, since this attention can *become* message passing. Let us check that,
by setting the weights by hand. We take $D = K$, so that our `e` needs no first map.
"""


# %%
def grit_weights(q, k, e, W1, W2, w):
    """One head. q and k are [N, D], e is [N, N, D], W1 and W2 are [D, D], and w is [D]."""
    x = (q[:, None] + k) * (e @ W1)  # [N, N, D]
    u = (x.sign() * x.abs().sqrt() + e @ W2).relu()  # [N, N, D]
    return (u @ w).clamp(-5, 5).softmax(dim=1)  # [N, N]


q, k = torch.randn(2, N, K)
off, loud = torch.zeros(K, K), 100 * torch.eye(K)
panels = {
    "w reads step 1": grit_weights(q, k, e, off, loud, w=torch.eye(K)[1]),
    "w reads step 2": grit_weights(q, k, e, off, loud, w=torch.eye(K)[2]),
    "random weights": grit_weights(q, k, e, *torch.randn(2, K, K), w=torch.randn(K)),
}
assert (panels["w reads step 1"] - M).abs().max() < 0.05

title = "One kind of attention can hear the neighbours, those two steps away, or all"
figure("matrices", panels, graph=molecule, label="weight", title=title)

# %% [markdown]
r"""
The left panel is nearly $M$, the mean over the neighbours. With another $w$, the same head hears whatever a walk of two steps can reach.
Each head can choose for itself.

The pair's vector also goes into the message. Node $i$ hears $\sum_j a_{ij} \, (v_j + u_{ij} W_3)$, so it learns *where* $j$ is, as well as what $j$
holds. Last, $u_{ij}$ is added to $e_{ij}$ for the next layer, so that pairs are updated just as nodes are.

**Exercise 2 (medium).** Write that sum.
"""


# %%
def pair_output(weights, v, u, W3):
    """weights [N, N] is a, v is [N, D], u is [N, N, D], and W3 is [D, D]. Returns [N, D]."""
    raise NotImplementedError


check("11.pair_output", pair_output)

# %%
quiz("11.pairs")

# %% [markdown]
r"""
## 3. Exphormer: a few random edges

GRIT is for small graphs. At the other end stands lesson 1's attention along the edges, which is cheap, but in which a message moves only
one edge in a layer. Exphormer keeps that kernel and **hands it a longer list of edges**. Which edges would you add, if you could afford only two for each node?

Try it on a chain of 32 nodes. To save room the live widget curls it up, but its two ends, at the top, are not joined. An orderly choice is to join each node to the next but one. Another is a
**random ring**, which visits all the nodes in a random order, and returns to the first. **Both add about 32 edges. Which lets everyone hear everyone sooner?**
"""

# %%
widget("11.shortcuts")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Edges to the next node but one only halve the layers, from 31 to 16. A random ring brings them down to about five,
depending on the draw. An orderly edge leads to a node whose neighbours you have mostly heard already. A random edge
leads somewhere new.

</details>

The difference grows with the graph. If nearly every edge leads somewhere new, the number of nodes heard is *multiplied* in each layer, and about $\log N$ layers
reach them all. A sparse graph in which every set of nodes has many edges to the outside is called an **expander**, and two random rings
almost always make one, as does one on top of our chain. Here is a chain of 2,000 nodes. Guess how many layers the middle one needs to hear them all.
"""


# %%
def joined(*graphs):
    """One list with the edges of all these graphs. An edge's feature says which it came from."""
    src, dst = torch.cat([g.src for g in graphs]), torch.cat([g.dst for g in graphs])
    kinds = torch.cat([torch.full([g.num_edges], kind) for kind, g in enumerate(graphs)])
    return Graph(src, dst, max(g.num_nodes for g in graphs), edge_features=kinds)


path = nx.path_graph(2000)
chain = Graph.from_networkx(path)
graphs = {
    "the chain": chain,
    "and the next but one": Graph.from_networkx(nx.power(path, 2)),
    "and a random ring": joined(chain, expander(2000, degree=2)),
}
layers = torch.arange(13)
heard = {name: (anchor_distances(g, [1000]) <= layers).sum(dim=0) for name, g in graphs.items()}
assert heard["and a random ring"][9] == 2000 and heard["and the next but one"][9] == 37

title = "With a random ring, nine layers hear all 2,000 nodes"
figure("lines", layers, heard, xlabel="layers", ylabel="nodes heard", log="y", title=title)

# %% [markdown]
r"""
The axis is logarithmic, so the straight rise is a factor of about three in each layer. A node has four edges: one by which the
message came, and three that lead on.

**Exercise 3 (easy).** Make one ring. `order` lists the $N \geq 3$ nodes in the order in which it visits them. Return its adjacency matrix, with
each edge in both directions.
"""


# %%
def ring_through(order):
    """order [N] holds each of the numbers 0 to N - 1 once. Returns [N, N], of 0s and 1s."""
    raise NotImplementedError


check("11.ring_through", ring_through)

# %% [markdown]
r"""
A draw can be unlucky, so Exphormer checks it, by how fast a random walk forgets where it began. The largest eigenvalue of the walk's matrix $M$ is always 1.
If the second largest, $\lambda_2$, is near 1 too, the graph has a bottleneck, behind which a walk stays trapped for long. The difference $1 - \lambda_2$ is
the **spectral gap**, and an expander is drawn again until its gap is large.

**Exercise 4 (medium).** Compute the gap of an undirected graph in which all nodes have the same degree. `torch.linalg.eigvalsh` will help. One ring of 100
nodes has a gap of 0.002, and `expander(100, degree=4)`, which is two random rings, has more than 0.1.
"""


# %%
def spectral_gap(A):
    """A [N, N] is symmetric, and all its rows have the same sum. Returns a number."""
    raise NotImplementedError


check("11.spectral_gap", spectral_gap)

# %% [markdown]
r"""
Exphormer's list has three kinds of edge: the graph's own, the expander's, and those to and from lesson 10's virtual node. The virtual node
makes every path short, and the expander offers many other ways, so that not everything is squeezed through one place. Attention along that list is one call that you know. We check it against the dense form.

A node should also know which kind of edge it is listening on. So each kind gets a learned vector $e$, which is multiplied into the score entry by entry: $\sum_d q_{id} \, k_{jd} \, e_d / \sqrt{D}$. As
in GRIT, the scores are cut off at ±5.
"""

# %%
n = 20
nodes, hub = torch.arange(n), torch.full([n], n)  # the virtual node gets the next number
star = Graph(torch.cat([nodes, hub]), torch.cat([hub, nodes]), n + 1)
own = Graph.from_networkx(nx.path_graph(n))
longer = joined(own, expander(n, degree=4), star)

q, k, v = torch.randn(3, n + 1, 2, 4) / 2  # [nodes, heads, dim] each
allowed = longer.adjacency().log()  # minus infinity forbids a pair; two edges count twice
assert_close(sparse_attention(longer, q, k, v), dense_attention(q, k, v, bias=allowed))


def exphormer_attention(vectors):  # [kinds, heads, dim]
    terms = q[longer.dst] * k[longer.src] * vectors[longer.edge_features]  # [edges, heads, dim]
    scores = (terms.sum(dim=2) / 4**0.5).clamp(-5, 5)
    return spmm(longer, edge_softmax(longer, scores), v)


assert_close(exphormer_attention(torch.ones(3, 2, 4)), sparse_attention(longer, q, k, v))

panels = {"its own edges": own, "the expander's": expander(n, degree=4), "all three kinds": longer}
title = f"Exphormer's pattern has about {longer.num_edges / n:.0f} edges for each node, at any size"
figure("matrices", {name: g.adjacency().sign() for name, g in panels.items()}, title=title)

# %% [markdown]
r"""
The last row and column are the virtual node's. At 20 nodes, little is saved. At a million, the list has 8 million edges, in place of a million million pairs. The full
model's expander has degree 10, where ours has 4. Each of its layers runs this attention beside a layer of message passing, and adds the two.

There is a price besides. The expander is laid over the nodes' *numbers*, so the same molecule, numbered in another order, gets a slightly different answer.
"""

# %%
quiz("11.expander")

# %% [markdown]
r"""
## 4. SGFormer: how little attention will do?

SGFormer takes things away. It has one layer of attention, one head, no encoding and no softmax. Queries and keys are scaled to length 1, so that a score
$s_{ij} = q_i \cdot k_j$ lies between −1 and 1. Then

$$z_i = \frac{N v_i + \sum_j s_{ij} v_j}{N + \sum_j s_{ij}}.$$

Lesson 4 needed random features to get past the softmax. With no softmax, the brackets move exactly, and the cost is linear. The model's answer is the mean of this
branch and a GCN, which adds its input again after each layer. It does well on graphs with millions of nodes. Here is the plain form, beside gtutor's linear one.
"""


# %%
def plain_weights(q, k):
    weights = len(k) * torch.eye(len(k)) + q @ k.T  # [N, N]
    return weights / weights.sum(dim=1, keepdim=True)


q, k, v = torch.randn(3, N, 4)
q, k = F.normalize(q), F.normalize(k)
weights = plain_weights(q, k)
assert_close(weights @ v, simple_attention(molecule, q, k, v))

panels = {
    "SGFormer": weights,
    "a softmax of the same scores, times 5": (5 * q @ k.T).softmax(dim=1),
}
title = "In SGFormer a node mostly hears itself"
figure("matrices", panels, graph=molecule, label="weight", title=title)

# %% [markdown]
r"""
Look at the diagonal. A node's own value counts $N$ times, and any other's at most once, and perhaps negatively. A softmax can put nearly all the weight on one key, if training makes the
scores large. SGFormer cannot. Any other node is at most about $1/N$ as loud as the node itself. To be loud, *many* nodes must say the same.

**Exercise 5 (medium).** Compute $z$ without any $N \times N$ matrix. The queries and keys are scaled already.
"""


# %%
def simple_linear(q, k, v):
    """q and k are [N, D], and v is [N, dim]. Returns [N, dim]."""
    raise NotImplementedError


check("11.simple_linear", simple_linear)

# %% [markdown]
r"""
There is a twist. We scaled *each node's* query to length 1, as PyG's SGFormer does. The authors, and gtutor's `sgformer` with them, divide by the length of the *whole matrix* of queries, and likewise
for the keys, which makes every score about $N$ times smaller again. How far does attention then move a node's vector, from $v_i$ to $z_i$? We try a favourable case,
in which keys and values are the same.
"""

# %%
sizes = [10, 100, 1_000, 10_000, 100_000]
moved = {"each node scaled": [], "the whole matrix scaled": []}
for size in sizes:
    q, v = torch.randn(2, size, 8).double()
    scaled = [(F.normalize(q), F.normalize(v)), (q / q.norm(), v / v.norm())]
    for name, (queries, keys) in zip(moved, scaled, strict=True):
        z = simple_attention(Graph([], [], size), queries, keys, v)
        moved[name].append((z - v).norm() / v.norm())
assert moved["each node scaled"][-1] > 0.1 and moved["the whole matrix scaled"][3] < 1e-4

title = "Scaled by the whole matrix, the attention fades as the graph grows"
figure("lines", sizes, moved, xlabel="nodes", ylabel="|z − v| / |v|", log="xy", title=title)

# %% [markdown]
r"""
With that scaling, on 10,000 nodes, $z$ is $v$ to more than four digits. So does the attention do anything? Random vectors cannot settle that, since training might find a use for
it. The test is an **ablation**: set $z = v$, change nothing else, and *train again*. In gtutor that is `attention="none"`.

We start where attention should matter most, on lesson 10's lookup by key. Lesson 4's linear attention runs beside the two, to show that the task can be learned in these
steps. This takes about half a minute. Which curve will SGFormer's follow?
"""

# %% tags=["nbval-ignore-output"]
lookup = probe("lookup", 20_000)
recipe = Recipe(steps=1500, batch_size=32, learning_rate=0.004, keep_best_of=10)
contestants = {
    "linear attention": ("gps-no-gnn", {"encoding": "none"}),
    "SGFormer": ("sgformer", {}),
    "SGFormer, no attention": ("sgformer", {"attention": "none"}),
}
curves = {}
for label, (name, options) in contestants.items():
    model = build_model(name, lookup, seed=0, width=32, dropout=0.0, **options)
    curves[label] = [report.valid for report in train(model, lookup, recipe, seed=0)]
assert max(curves["SGFormer"]) < 0.5 < max(curves["linear attention"])

title = "SGFormer does not learn the lookup, with its attention or without"
axes = {"xlabel": "steps", "ylabel": "validation accuracy", "baseline": ("guessing", 1 / 8)}
figure("lines", range(150, 1501, 150), curves, title=title, **axes)

# %% [markdown]
r"""
In this one run, SGFormer stays close to its ablation. Both do a little better than guessing, as a GCN can when the key happens to lie nearby. SGFormer's formula could do the lookup, as lesson 10's plain products did, but the answer would arrive faintly, and in these steps training does not
find it. The blue model also has two layers of attention and more weights, so this run does not say which difference counts. And SGFormer was not made for lookups. So we repeat the ablation on real benchmarks.

## 5. Against tuned message passing

The rival is lesson 10's `gine`, which has all of a transformer's parts except the attention. The runs take some hours, so they ship as a
table, which `python -m experiments lesson11_field` makes. In each figure, **red is a model with no attention**, blue is one with it, and grey is a published score. Each of ours has three seeds,
and at the right stand their mean and the seconds of one run on one core.

### Molecules: ZINC

The **ZINC benchmark** has 12,000 drug-like molecules. The number to predict is made of how oily a molecule is, how hard it is to make, and a penalty for
large rings. Papers give their models little more than the atoms' and the bonds' types, so we keep only the element, the charge and the bond's type, by
`load("zinc_subset").keep_columns(nodes=[0, 3], edges=[0])`.

All our models have 4 layers of width 64, and lesson 3's encodings of random walks and rings. GINE also has a virtual node, which did better on the validation set. GT is lesson 3's
transformer, in which a node attends only to its neighbours. We train with `Recipe(muon=True)`: Muon is a newer optimiser than Adam, which gets further in a short run. We chose these settings on short runs of GT and GINE, and the others had no tuning of their own. First, every model gets 12 epochs. Will the best published model be the best here?
"""

# %%
runs = load_results("lesson11_field")
short = runs.query("experiment == 'zinc_short'")
errors, seconds = short.groupby("arm").test.mean(), short.groupby("arm").cpu_seconds.mean()
assert errors[["GINE", "GT", "GRIT", "Exphormer"]].max() < 0.15 < 0.3 < errors["SGFormer"]
assert seconds["GRIT"] > 10 * seconds["GINE"] and errors["GRIT"] > errors["GINE"] - 0.005

title = "After 12 epochs, no transformer is clearly ahead of GINE"
figure("11.scores", short, xlabel="test mean absolute error", title=title)

# %% [markdown]
r"""
Not on this budget. GINE, GRIT and Exphormer end within 0.01 of each other, and GRIT takes over ten times as long as GINE to get there. That is its $N^2$: with 23 atoms, a molecule has over 500 pairs and only 50 edges. Still, GRIT
has learned nearly as much with no message passing at all.

SGFormer is far behind, with or without its attention. That is no fault of the idea, since it was made for other tasks: its GCN is small, and does not see the bonds' types.

Twelve epochs favour whatever learns fast. So we give the two models that we tuned a quarter of an hour each, and put published scores beside them. What GRIT or Exphormer would reach in a long run, we have not measured. GPS is a
transformer with message passing beside its attention. PNA, GatedGCN and GIN are older kinds of message passing.
"""

# %%
long = runs.query("experiment == 'zinc_long'")
errors = long.groupby("arm").test.mean()
print(long.groupby("arm")[["valid", "test"]].mean().round(3).to_string(index_names=False))
published = {"GRIT": 0.059, "GPS": 0.070, "PNA": 0.188, "GatedGCN": 0.282, "GIN": 0.526}
assert errors.max() < 0.1 and 0 < errors["GINE"] - errors["GT"] < 0.005
assert long.groupby("arm").valid.mean().idxmin() == "GINE"

title = "In equal time, GT and GINE end close together"
figure("11.scores", long, published, xlabel="test mean absolute error", title=title)

# %% [markdown]
r"""
GT is a little ahead on the test set, and GINE on the validation set, so we cannot name a winner. The large gap between
the published GIN and GRIT looks like a victory of attention. But a well-equipped GINE reaches 0.08, so GIN's score was never the limit of message passing.

That is all that the grey rows can tell us. Do not rank ours against them, since much differs besides the model:

| what differs | ours | published |
|---|---|---|
| training | 130 or 160 epochs, with Muon | 2,000 epochs for GRIT, with AdamW |
| size | 4 layers, under 150,000 weights | 10 layers for GRIT, and up to about 500,000 weights |
| encodings | random walks and rings, and the target has a term for rings | random walks for GPS and GRIT, and none for the other three |
| atoms | element and charge | 21 types, some of which also count hydrogens |
| bonds | "aromatic" is a type of its own | single, double or triple; GIN does not read them |

### One large graph: minesweeper

The second benchmark is made after the game, as a node task. Each square of a 100 × 100 board is a node, joined to the eight around it. A fifth of the squares hide a mine, and the task is to say which. Half
of the squares show how many of their neighbours are mines, and the others show nothing. Unlike in the game, a square with a mine can show such a clue too. Here is a small board of that kind.
"""

# %%
mines = (torch.rand(1, 8, 8) < 0.2).float()
counts = F.conv2d(mines, torch.ones(1, 1, 3, 3), padding=1) - mines
clues = counts.where(torch.rand(8, 8) < 0.5, torch.nan)

panels = {"what the model sees": clues[0], "the mines": mines[0]}
title = "A square's clue is about its neighbours, and never about itself"
figure("matrices", panels, axes=("column", "row"), shared=False, title=title)

# %% [markdown]
r"""
GRIT cannot take part, since 10,000 nodes have 100 million pairs. The others have width 32, dropout 0.5 and 8 layers, and two run with 2 layers as well. Exphormer's expander and virtual node reach
across the whole board, and so does SGFormer's attention. Each model also runs without those parts. How much should they help?
"""

# %%
board = runs.query("experiment == 'minesweeper'")
auc = board.pivot(index="seed", columns="arm", values="test")
assert auc["Exphormer, own edges only"].min() > auc["Exphormer"].max()
assert auc["Exphormer"].min() > auc["GINE"].max() > auc["GINE, 2 layers"].max() + 0.04
assert abs((auc["Exphormer, 2 layers"] - auc["GINE, 2 layers"]).mean()) < 0.005
for arm in ("SGFormer", "SGFormer, each node scaled"):
    assert (auc[arm] - auc["SGFormer, no attention"]).abs().max() < 0.002

published = {"a tuned GCN": 0.979, "Polynormer": 0.975}
title = "On minesweeper, depth helps, and attention to far nodes does not"
figure("11.scores", board, published, xlabel="test ROC-AUC", title=title)

# %% [markdown]
r"""
Not at all. The mines are placed independently, so a far square says next to nothing. What pays is a *chain* of local deductions: this square is safe, so that clue's mine must be over there. Each
link takes more layers, and GINE gains 0.04 from the six that we add. With 2 layers, Exphormer is level with GINE.

With 8 layers, Exphormer is ahead of GINE, and it is tempting to credit its expander. But take out the expander and the virtual node, and it does *better still*, in half the time. So its gain comes from the attention
among neighbours, or from the weights that this adds, and the far edges only do harm. SGFormer is the weakest. It is also by far the smallest of the deep models, with 13,000 weights to GINE's 44,000, and it has no feed-forward blocks.

And there is the answer to section 4's question. **Seed by seed, SGFormer scores the same with its attention as without it**, to within 0.002, in either scaling. Here that may be because the task has no use for far nodes. But its attention did
not clearly help on ZINC or on the lookup either, so it may also be too faint at our sizes. We have not tried its authors' graphs. Either way, you could not have seen it from its score alone.

Polynormer is a transformer that puts linear attention after its local layers. The published models are larger, were tuned for this task, and are averaged over ten splits, where we use the first. Among them, a network with no attention is about level with the transformer.
"""

# %%
quiz("11.ablation")

# %% [markdown]
r"""
## 6. A map of the field

Here are the models of this course among their relatives, by the three questions of section 1. The costs are those of a layer: eigenvectors and distances must be computed
first, and can cost far more. Most models can take any encoding, and we list the usual ones. **Which models could you run on a million nodes, with every node
hearing every other? Then look for a gap in the map.**
"""

# %%
widget("11.models")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

On a million nodes, those that attend to "all, by a kernel" remain. Most of them have message passing beside the attention. That is no accident: a kernel cannot take
an arbitrary bias for each pair, so the structure has to come in by another door. Some gaps have a reason too. Nobody gives distances to attention over the neighbours,
since all of those are 1.

</details>

Three families go beyond this course. **3D models**, such as Equiformer, read the atoms' positions, and are built so that turning the molecule turns their vectors. **Relational
models**, such as HGT, serve graphs with many types of node and edge, like the tables of a database. **Pre-trained models**, such as GROVER, first learn from millions of graphs
without labels. All are made of the parts that you know.

## 7. The same parts in PyG and DGL

For work of your own you will probably move to PyTorch Geometric (PyG) or DGL. `graph.to_pyg()` and `graph.to_dgl()` take a graph across, and this table takes your vocabulary. PyG's names are under
`torch_geometric`, and DGL's under `dgl`. A dash means that you would write it yourself.

| in gtutor | lesson | in PyG | in DGL |
|---|---|---|---|
| `Graph` | 0 | `data.Data`, whose `edge_index` is `[src, dst]` | `graph` |
| `batch` | 0 | `data.Batch.from_data_list` | `batch` |
| `sddmm` | 1 | – | `ops.u_dot_v` |
| `edge_softmax` | 1 | `utils.softmax` | `ops.edge_softmax` |
| `spmm` | 1 | `utils.scatter`, of the weighted messages | `ops.u_mul_e_sum` |
| `sparse_attention`, with its projections | 2 | `nn.TransformerConv` | `nn.DotGatConv`, with one projection for all three |
| `pool` | 3 | `nn.global_mean_pool` | `mean_nodes` |
| `laplacian_pe` | 3 | `transforms.AddLaplacianEigenvectorPE` | `lap_pe` |
| `random_walk_pe` | 3 | `transforms.AddRandomWalkPE` | `random_walk_pe` |
| `linear_attention` | 4 | `nn.attention.PerformerAttention`, with other features | – |
| `anchor_distances` | 5 | – | `shortest_dist` |
| `graphormer` | 7 | – | `nn.GraphormerLayer` and `nn.SpatialEncoder` |
| `gcn` | 7 | `nn.GCNConv` | `nn.GraphConv` |
| `gps` | 7 | `nn.GPSConv` | – |
| `smooth`, which averages outputs over the edges | 7 | `nn.APPNP` | `nn.APPNPConv` |
| `gine` | 10 | `nn.GINEConv` | `nn.GINEConv` |
| a virtual node | 10 | `transforms.VirtualNode` | – |
| `sgformer` | 11 | `nn.models.SGFormer` | – |

Neither has GRIT, Exphormer, lesson 6's SAT or lesson 5's anchors. Watch the order of arguments as you cross: DGL's `u` is an edge's source, so `sddmm(graph, q, k)` is `u_dot_v(g, k, q)`.

## What to remember

- Ask of any model how it knows the graph, whom a node attends to, and what a layer costs.
- GRIT gives each pair a vector of random walks, and can learn message passing as a special case. It pays $N^2$ times the width.
- Exphormer is sparse attention on a longer list. Random edges reach the whole graph in about $\log N$ layers.
- SGFormer's attention is exactly linear, but faint. Only an ablation that is trained again shows whether a part does anything.
- Well-equipped message passing is the rival to beat, at the same time and with the same encodings.
- A published score comes with its own features, size and training. Compare models only within one experiment.
"""

# %%
tally("11")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Could GRIT's pair vectors live on Exphormer's list of edges, and not on all pairs? What would an expander's edge start from?
2. Exphormer keeps one expander for good. What would change if it drew a new one at every step of training?
3. Equal epochs, equal seconds and equal numbers of weights are three kinds of "fair". Which would you ask of a paper, and which of a model for your own work?

**Next.** [Lesson 12](12_your_own_model.ipynb) has you design a layer of your own, and put it to the same tests.

**Sources, and to read on.** GRIT is from Ma and others, *Graph Inductive Biases in Transformers without Message Passing*; Exphormer from Shirzad and others, *Exphormer: Sparse Transformers for
Graphs*; and SGFormer from Wu and others, *Simplifying and Empowering Transformers for Large-Graph Representations* (all 2023). The ZINC benchmark is from Dwivedi and others,
*Benchmarking Graph Neural Networks* (2020), and minesweeper from Platonov and others, *A Critical Look at the Evaluation of GNNs under Heterophily* (2023). The tuned GCN is from Luo and others,
*Classic GNNs are Strong Baselines* (2024). We took the other published scores from later papers' tables. Muon is from Jordan and others (2024). The manual's page on the models lists where ours depart from
their authors' code.
"""
