# %% [markdown]
r"""
# 11 · The field today

New papers on graph transformers usually compare their results with GRIT, Exphormer and SGFormer.
**How do today's models work, and are they worth their cost?** Each of the three adds one new idea
to parts that you have already written. We build the three ideas. Then we compare the models with
plain message passing, on two benchmarks that those papers use.

After this lesson you will be able to

- say how GRIT, Exphormer and SGFormer work, and what each costs,
- test whether a model's attention improves its results,
- say when a published score can be compared with your own, and
- place a new model on a map of the field, and find its parts in PyG and DGL.

**You need** [lesson 10](10_when_attention_pays.ipynb), lesson 1's sparse attention, and the linear
attention of [lesson 4](04_kernel_decomposition.ipynb). **It takes** 45 minutes for the core path,
which is sections 1 to 5 without the exercises, and about 100 minutes for everything. Nothing is
downloaded.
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

<!-- slide: -->

1. **How does it get the graph's structure?** Attention alone ignores the edges. An encoding, a bias or
   message passing must supply the structure.
2. **Which nodes does a node attend to?** This is the attention *pattern*: the neighbours, a chosen
   few, or all nodes.
3. **What does a layer cost?** With $N$ nodes and $E$ edges, the cost grows like $N + E$, or like
   $N^2$.

Our three models give very different answers.

| | structure from | a node attends to | cost | its claim |
|---|---|---|---|---|
| GRIT | random walks between pairs | all nodes | $N^2$ | with enough information on pairs, attention needs no message passing |
| Exphormer | message passing | its neighbours, and a few random nodes | $N + E$ | a few random edges are as good as all pairs |
| SGFormer | message passing | all nodes, with no softmax | $N + E$ | one simple layer of attention is enough |

## 2. GRIT: a vector for every pair

<!-- slide: Graphormer describes a pair of nodes by one number, their distance. GRIT describes it by a vector. -->

Graphormer describes a pair of nodes by one number, their distance. That leaves out a lot. Two atoms
at distance 3 may be joined by one path or by two, and a path may or may not pass a branch.

Lesson 3's random walks give more information. Divide each row of the adjacency matrix by its sum,
and call the result $M$. Then $M_{ij}$ is the probability that a random walk steps from $i$ to $j$.
Likewise, $(M^t)_{ij}$ is the probability that a walk from $i$ is at $j$ after $t$ steps. Lesson 3
kept only the diagonal of each $M^t$. GRIT keeps every entry of the first $K$ powers, starting with
the identity matrix $I$. The pair $(i, j)$ gets the vector

<!-- slide: $(M^t)_{ij}$ is the probability that a random walk from $i$ is at $j$ after $t$ steps. GRIT gives the pair $(i, j)$ the vector -->

$$e_{ij} = \big(I_{ij},\; M_{ij},\; (M^2)_{ij},\; \dots,\; (M^{K-1})_{ij}\big).$$

We compute these vectors with $K = 8$ for ethylbenzene, a ring of six atoms with a tail of two.
"""

# %%
molecule = Graph.from_smiles("CCc1ccccc1")
N, K = 8, 8
A = molecule.adjacency()
M = A / A.sum(dim=1, keepdim=True)
e = torch.stack([M.matrix_power(t) for t in range(K)], dim=2)  # [N, N, K]

assert_close(e, random_walk_pairs(molecule, K).view(N, N, K))  # gtutor lists the pairs as rows
assert_close(e.diagonal().T[:, 1:], random_walk_pe(molecule, K - 1))  # lesson 3's encoding
figure("molecules", {"ethylbenzene": molecule}, title="Ethylbenzene: the ring is atoms 2 to 7")

# %%
panels = {f"t = {t}": e[:, :, t] for t in (1, 2, 3)}
axes = ("the walk ends at j", "it starts at i")
title = "A pair's vector is its entry in each of these matrices"
figure("matrices", panels, graph=molecule, label="chance", axes=axes, title=title)

# %% [markdown]
r"""
The first panel shows the edges, and each later panel reaches one step further. Now take two pairs
that Graphormer treats alike. Atoms 2 and 5 are three steps apart, across the ring. Atom 3 is three
steps from atom 0, at the end of the tail. Will the two pairs get different vectors?

<!-- slide: Atoms 2 and 5 are three steps apart, across the ring. Atoms 3 and 0 are three steps apart, along the tail. Will the two pairs get different vectors? -->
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
Both vectors start with three zeros, so the number of leading zeros gives the distance. But the next
entry is twice as large across the ring, since there are two paths round the ring. Notice also that
every second entry is 0. In the widget, first choose a few pairs and play the walk. **Then edit the
graph until a pair's vector has two nonzero entries in a row.**

<!-- slide: In this molecule, every second entry of a pair's vector is 0. Edit the graph until a vector has two nonzero entries in a row. -->
"""

# %%
widget("11.walks", molecule)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

You need a ring with an odd number of atoms. For example, a bond from atom 1 to atom 3 makes a
triangle. If all rings are even, the walks between two nodes have only even lengths, or only odd
lengths. So a pair's vector can reveal a nearby ring of five atoms, which the distance alone cannot.

</details>

**Exercise 1 (easy).** Recover the distances from the vectors. If no walk of fewer than $K$ steps
joins a pair, return $K$ for that pair.
"""


# %%
def first_arrival(walks):
    """walks [N, N, K] is like our e. Returns [N, N]."""
    raise NotImplementedError


check("11.first_arrival", first_arrival)

# %% [markdown]
r"""
How can attention use a vector for each pair? The dot product $q_i \cdot k_j$ has no term for it, so
GRIT replaces the dot product. First, a linear map takes $e_{ij}$ to the head's width $D$. If the
pair has a bond, the bond's vector is added. Then a small network computes a hidden vector $u_{ij}$,
and from it the attention weight $a_{ij}$:

<!-- slide: GRIT replaces the dot product by a small network. $W_1$, $W_2$ and $w$ are learned, $\odot$ multiplies entry by entry, and $\rho$ is a signed square root. -->

$$u_{ij} = \mathrm{ReLU}\Big(\rho\big((q_i + k_j) \odot e_{ij} W_1\big) + e_{ij} W_2\Big), \qquad
a_{ij} = \mathop{\mathrm{softmax}}_j \big(w \cdot u_{ij}\big).$$

Here $\odot$ multiplies entry by entry, and $W_1$, $W_2$ and the vector $w$ are learned. Through
$W_1$, the pair decides *which entries of the query and the key matter*. Through $W_2$, the pair
changes the score directly, as a bias does. Two details keep training stable. The function $\rho$
takes the square root of each entry's absolute value, and keeps its sign. And the scores are clamped
to lie between −5 and 5.

GRIT has no message passing. Its authors argue that it needs none, since this attention can *learn*
to do message passing. Let us check that this is possible, by setting $W_1$, $W_2$ and $w$ by hand.
We take $D = K$, so that `e` already has the head's width.

<!-- slide: GRIT has no message passing. But with suitable weights, this attention does message passing. -->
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

title = "One kind of attention can select the neighbours, those two steps away, or all"
figure("matrices", panels, graph=molecule, label="weight", title=title)

# %% [markdown]
r"""
The left panel is nearly $M$, which takes the mean over the neighbours. With another $w$, the same
head attends to the nodes that a walk reaches in two steps. Each head can learn its own pattern.

The pair's vector also goes into the message. Node $i$'s output is
$\sum_j a_{ij} \, (v_j + u_{ij} W_3)$, where $W_3$ is another learned matrix. So node $i$ receives
$j$'s value, and also information on *where* $j$ is. Finally, $u_{ij}$ is added to $e_{ij}$, so each
layer updates the pairs as well as the nodes.

<!-- slide: The pair's vector also goes into the message: node $i$'s output is $\sum_j a_{ij} \, (v_j + u_{ij} W_3)$. Then $u_{ij}$ is added to $e_{ij}$ for the next layer. -->

**Exercise 2 (medium).** Compute that output for every node.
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

<!-- slide: Exphormer is sparse attention along the graph's own edges and a few extra ones. Which edges should it add? -->

GRIT's cost limits it to small graphs. Lesson 1's attention along the edges is cheap, but it moves a
message only one edge in each layer. Exphormer uses that same sparse attention **with extra edges**.
Which edges would you add, if each node could have only two more?

Try it on a chain of 32 nodes. The live widget draws the chain as a circle, but its two ends, at the
top, are not joined. One choice is a regular pattern: join each node to the node two places further
on ("the next but one"). Another choice is a **random ring**, which visits all the nodes in a random
order and returns to the first. **Both choices add about 32 edges. With which one does every node
reach every other in fewer layers?**

<!-- slide: Join each node of a chain to the next but one, or add a ring through the nodes in random order. Which lets every node reach every other in fewer layers? -->
"""

# %%
widget("11.shortcuts")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The regular edges only halve the number of layers, from 31 to 16. A random ring reduces it to about
five, depending on the random order. A regular edge leads to a node whose neighbours have mostly
been reached already. A random edge usually leads to a new part of the graph.

</details>

The difference grows with the graph. If nearly every edge leads to a new node, each layer
*multiplies* the number of nodes reached. Then about $\log N$ layers reach all the nodes. An
**expander** is a sparse graph in which every set of nodes has many edges to the other nodes. Two
random rings almost always form an expander, and so does our chain with one random ring.

<!-- slide: In an **expander**, a sparse graph, every set of nodes has many edges to the rest. About $\log N$ layers then reach all nodes. Two random rings almost always form one. -->

Now take a chain of 2,000 nodes, and add a random ring. How many layers does the middle node need to
reach all the others?

<!-- slide code: none -->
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
reached = {name: (anchor_distances(g, [1000]) <= layers).sum(dim=0) for name, g in graphs.items()}
assert reached["and a random ring"][9] == 2000 and reached["and the next but one"][9] == 37

title = "With a random ring, nine layers reach all 2,000 nodes"
figure("lines", layers, reached, xlabel="layers", ylabel="nodes reached", log="y", title=title)

# %% [markdown]
r"""
The vertical axis is logarithmic, so a straight line means growth by a constant factor. Here each
layer about triples the number of nodes reached. A node has four edges. A message arrives by one of
them, and continues along the other three.

**Exercise 3 (easy).** Build one ring. `order` lists the $N \geq 3$ nodes in the order in which the
ring visits them. Return the ring's adjacency matrix, with each edge in both directions.
"""


# %%
def ring_through(order):
    """order [N] holds each of the numbers 0 to N - 1 once. Returns [N, N], of 0s and 1s."""
    raise NotImplementedError


check("11.ring_through", ring_through)

# %% [markdown]
r"""
Random rings can fail to form a good expander. So Exphormer tests how quickly a random walk spreads
over them. The largest eigenvalue of the walk's matrix $M$ is always 1. If the second largest,
$\lambda_2$, is near 1 too, the graph has a bottleneck, and a walk stays on one side of it for a
long time. The difference $1 - \lambda_2$ is the **spectral gap**. Exphormer draws new rings until
the gap is large.

<!-- slide: The **spectral gap** is $1 - \lambda_2$, where $\lambda_2$ is the second largest eigenvalue of the walk's matrix. A small gap means a bottleneck, so Exphormer draws new rings. -->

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
Exphormer uses three kinds of edge: the graph's own, the expander's, and those to and from lesson
10's virtual node. The virtual node makes every path short. The expander adds many other paths, so
that the virtual node is not a bottleneck. Attention along all these edges is one call of
`sparse_attention`, which we check against dense attention.

The score should also depend on the kind of edge. So each kind gets a learned vector $e$, and the
score becomes $\sum_d q_{id} \, k_{jd} \, e_d / \sqrt{D}$. As in GRIT, the scores are clamped to lie
between −5 and 5.

<!-- slide: Exphormer has three kinds of edge: the graph's own, an expander's and a virtual node's. Each kind has a learned vector, which is multiplied into the score. -->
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
The last row and column belong to the virtual node. With 20 nodes, this pattern saves little. With a
million nodes, it has 8 million edges instead of $10^{12}$ pairs. Our expander has degree 4. In the
full Exphormer model, the degree is 10. Each layer of the full model adds the output of this
attention to the output of message passing.

The expander has a drawback. Its edges depend on how the nodes are *numbered*. So the same molecule,
numbered in another order, gets a slightly different output.
"""

# %%
quiz("11.expander")

# %% [markdown]
r"""
## 4. SGFormer: how little attention will do?

<!-- slide: SGFormer has one layer of attention, one head, no encoding and no softmax. -->

SGFormer simplifies the transformer. It has one layer of attention, one head, no encoding and no
softmax. Queries and keys are scaled to length 1, so that a score $s_{ij} = q_i \cdot k_j$ lies
between −1 and 1. Node $i$'s output is

<!-- slide: Queries and keys have length 1, so the score $s_{ij} = q_i \cdot k_j$ lies between −1 and 1. Node $i$'s output is -->

$$z_i = \frac{N v_i + \sum_j s_{ij} v_j}{N + \sum_j s_{ij}}.$$

Lesson 4 needed random features to approximate the softmax. Without a softmax, associativity applies
directly: we sum over the keys and values first, and then multiply by each query. So the cost is
linear, with no approximation.

The full model averages this attention's output with the output of a GCN. After each of that GCN's
layers, the GCN's input is added to the result. SGFormer does well on graphs with millions of nodes.
Below, we form the $N \times N$ weights, and check the result against gtutor's linear form.

<!-- slide: These are the $N \times N$ weights. With no softmax, associativity gives the same output in linear time. The full model averages it with a GCN's. -->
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
title = "In SGFormer a node gives most weight to itself"
figure("matrices", panels, graph=molecule, label="weight", title=title)

# %% [markdown]
r"""
Look at the diagonal. A node's own value counts about $N$ times. Any other value counts at most
once, and perhaps negatively. A softmax can put nearly all the weight on one key, if training makes
the scores large. In SGFormer, any other node has at most about $1/N$ of the weight of the node
itself. So the output changes much only if *many* nodes push it in the same direction.

**Exercise 5 (medium).** Compute $z$ without any $N \times N$ matrix. The queries and keys are scaled already.
"""


# %%
def simple_linear(q, k, v):
    """q and k are [N, D], and v is [N, dim]. Returns [N, dim]."""
    raise NotImplementedError


check("11.simple_linear", simple_linear)

# %% [markdown]
r"""
The scaling matters. We scaled *each node's* query to length 1, as PyG's SGFormer does. The authors'
code, and gtutor's `sgformer`, instead divide by the norm of the *whole matrix* of queries, and
likewise for the keys. This makes every score about $N$ times smaller than with our scaling. How
much does the output $z_i$ then differ from the node's own value $v_i$? We try a case that favours a
large difference: the keys equal the values.

<!-- slide: The authors divide by the norm of the *whole matrix* of queries, and likewise for keys. Scores become about $N$ times smaller. How much does $z$ then differ from $v$? -->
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
With the authors' scaling, on 10,000 nodes, $z$ equals $v$ to more than four digits. So does the
attention do anything? Random vectors cannot answer that, since a trained model might still use it.
The test is an **ablation**: set $z = v$, change nothing else, and *train again*. In gtutor, the
option is `attention="none"`.

We start with lesson 10's probe `lookup`, where attention should matter most. We train SGFormer with
and without attention. We also train lesson 4's linear attention, to show that this many steps are
enough to learn the task. The cell takes about half a minute. Will SGFormer learn the lookup?

<!-- slide: An **ablation** tests the attention: set $z = v$, and train again. On lesson 10's lookup, will SGFormer beat its ablation? -->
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
In this one run, SGFormer stays close to its ablation. Both do a little better than guessing, as a
GCN can when the right key happens to be nearby. SGFormer's formula could do the lookup, as linear
attention did in lesson 10. But the right value would get a very small weight, and training does not
find that solution in these steps.

The model with linear attention also has two layers of attention and more weights, so this run does
not show which of these differences explains its success. And SGFormer was not designed for lookups.
So we repeat the ablation on real benchmarks.

## 5. Against tuned message passing

<!-- slide: The baseline is GINE. In the figures, red is a model with no attention, blue is a model with attention, and grey is a published score. -->

The baseline is lesson 10's `gine`, which has all of a transformer's parts except the attention. The
runs take some hours, so we load stored results, made by `python -m experiments lesson11_field`. In
each figure, **red is a model with no attention**, blue is a model with attention, and grey is a
published score. Each of our models has three seeds. The numbers at the right are their mean, and
the seconds for one run on one core.

### Molecules: ZINC

<!-- slide: The **ZINC benchmark**: predict one computed number for each of 12,000 drug-like molecules. -->

The **ZINC benchmark** has 12,000 drug-like molecules. The target combines three terms: how oily a
molecule is, how hard it is to make, and a penalty for large rings. Papers give their models little
more than the types of the atoms and bonds. So we keep only the element, the charge and the bond's
type, with `load("zinc_subset").keep_columns(nodes=[0, 3], edges=[0])`.

All our models have 4 layers of width 64, and lesson 3's encodings of random walks and rings. GINE
also has a virtual node, which lowered its validation error. GT is lesson 3's transformer, in which
a node attends only to its neighbours.

We train with `Recipe(muon=True)`. Muon is an optimiser that is newer than Adam, and learns more in
a short run. We chose these settings on short runs of GT and GINE, and did not tune the other
models. First, every model trains for 12 epochs. GRIT has the best published score. Will it be the
best here?

<!-- slide: Every model has 4 layers of width 64, and trains for 12 epochs. GRIT has the best published score. Will it be the best here? -->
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
After 12 epochs, GRIT has no clear lead. GINE, GRIT and Exphormer end within 0.01 of each other, and
GRIT takes over ten times as long as GINE. The reason is its cost of $N^2$: a molecule of 23 atoms
has over 500 pairs, but only 50 edges. Still, GRIT has learned nearly as much with no message
passing.

SGFormer is far behind, with or without its attention. It was designed for other tasks: its GCN is
small, and does not read the bonds' types.

A run of 12 epochs favours models that learn quickly. So we also train GT and GINE, the two models
that we tuned, for a quarter of an hour each. We have not measured GRIT or Exphormer in a long run.

The figure adds published scores. GPS is a transformer with message passing beside its attention.
PNA, GatedGCN and GIN are older message-passing networks.

<!-- slide: Short runs favour models that learn quickly. So GT, with attention along the edges, and GINE now train for a quarter of an hour each. -->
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
GT is a little ahead on the test set, and GINE on the validation set, so we cannot name a winner.
The large gap between the published GIN and GRIT may seem to show that attention is needed. But our
GINE reaches 0.08, so message passing can do far better than GIN's score.

The published scores tell us no more than that. Do not rank our models against them, since the
experiments differ in many ways:

<!-- slide: Do not rank our models against the published scores. The experiments differ in many ways. -->

| what differs | ours | published |
|---|---|---|
| training | 130 or 160 epochs, with Muon | 2,000 epochs for GRIT, with AdamW |
| size | 4 layers, under 150,000 weights | 10 layers for GRIT, and up to about 500,000 weights |
| encodings | random walks and rings, and the target has a term for rings | random walks for GPS and GRIT, and none for the other three |
| atoms | element and charge | 21 types, some of which also count hydrogens |
| bonds | "aromatic" is a type of its own | single, double or triple; GIN does not read them |

### One large graph: minesweeper

<!-- slide: Each square of a 100 × 100 board is a node, joined to the eight around it. Which squares hide a mine? -->

The second benchmark is a node task, based on the game Minesweeper. Each square of a 100 × 100 board
is a node, joined to the eight around it. A fifth of the squares hide a mine, and the task is to
predict which. Half of the squares show a *clue*: the number of their neighbours that are mines. The
others show nothing. Unlike in the game, a square with a mine can show a clue too. Here is a small
board of that kind.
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
We leave out GRIT, since 10,000 nodes have 100 million pairs. The other models have width 32,
dropout 0.5 and 8 layers. GINE and Exphormer also run with 2 layers. Exphormer's expander and
virtual node connect distant squares, and so does SGFormer's attention. We also train both models
without these *global* parts. How much will the global parts help?

<!-- slide: Exphormer's extra edges and SGFormer's attention connect distant squares. We also train both models without these global parts. How much will they help? -->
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
On this task the global parts do not help, and we should expect that. The mines are placed
independently, so a distant square carries almost no information. What helps is a *chain* of local
deductions: this square is safe, so the mine of that clue must be in another square. A longer chain
needs more layers. GINE gains 0.04 when we go from 2 layers to 8. With 2 layers, Exphormer and GINE
score about the same.

With 8 layers, Exphormer is ahead of GINE, but its expander is not the reason. Without the expander
and the virtual node, it does *even better*, in half the time. So its lead comes from the attention
among neighbours, or from that attention's extra weights. On this board, the extra edges only lower
the score.

SGFormer is the weakest. It is also by far the smallest of the deep models, with 13,000 weights,
where GINE has 44,000. And it has no feed-forward blocks.

Now return to section 4's ablation. **On minesweeper, SGFormer scores the same with and without its
attention.** The difference is under 0.002 in every seed, with either scaling. But this task has
almost no distant signal for attention to find. So the result does not show that global attention is
useless on other tasks. In lesson 10, global attention solved the lookup.

<!-- slide: Minesweeper has almost no distant signal. So this result says nothing about tasks that have one, such as lesson 10's lookup. -->

SGFormer's attention did not clearly help on ZINC or on the lookup either, so this attention may
also be too weak at the sizes that we tried. We have not tried its authors' graphs. On all three
tasks, only the ablation could show how little this attention contributed.

Of the two published models, Polynormer is a transformer with linear attention after its local
layers. The tuned GCN has no attention, and scores about the same. Both are larger than ours, and
were tuned for this task. Their scores are means over ten splits, and we use only the first split.
"""

# %%
quiz("11.ablation")

# %% [markdown]
r"""
## 6. A map of the field

<!-- slide: For each model: how does it get the graph's structure, which nodes does a node attend to, and what does a layer cost? -->

The widget sorts this course's models, and related ones, by the three questions of section 1. It
shows the cost of one layer. Eigenvectors and distances must be computed beforehand, which can cost
far more. Most models can take any encoding, and we list the usual ones. **Which models could you
run on a million nodes, with every node attending to every other? Then find a combination that no
model uses.**
"""

# %%
widget("11.models")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Only the models that attend to "all, by a kernel" can do so on a million nodes. Most of them have
message passing beside the attention. Linear attention cannot take an arbitrary bias for each pair,
so message passing or an encoding must supply the structure.

Some combinations are missing for a reason. For example, no model gives distances to attention over
the neighbours, since all those distances are 1.

</details>

Three more families of models extend these ideas.

- **3D models**, such as Equiformer, read the atoms' positions. When the molecule is rotated, their
  vectors rotate with it. That needs mathematics which this course does not teach, such as spherical
  harmonics and tensor products.
- **Relational models**, such as HGT, handle graphs with many types of node and edge, like the
  tables of a database.
- **Pre-trained models**, such as GROVER, first learn from millions of graphs without labels.
  [Lesson 13](13_pretraining.ipynb) introduces pre-training.

## 7. The same parts in PyG and DGL

For your own work, you will probably use PyTorch Geometric (PyG) or DGL. `graph.to_pyg()` and
`graph.to_dgl()` convert a graph, and the table translates the names. PyG's names are under
`torch_geometric`, and DGL's under `dgl`. A dash means that you would write that part yourself.

<!-- slide: gtutor's names in PyG and DGL. A dash means that you would write that part yourself. -->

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

Neither library has GRIT, Exphormer, lesson 6's SAT or lesson 5's anchors. Take care with the order
of arguments. DGL's `u` is an edge's source, so `sddmm(graph, q, k)` is `u_dot_v(g, k, q)`.

## What to remember

- Ask of any model how it gets the graph's structure, which nodes a node attends to, and what a layer costs.
- GRIT gives each pair a vector of random-walk probabilities, and can learn message passing as a
  special case. Its cost grows like $N^2$ times the width.
- Exphormer is sparse attention with extra edges. Random edges reach the whole graph in about
  $\log N$ layers.
- SGFormer's attention has linear cost with no approximation, but changes each vector little. To
  learn whether a part helps on a task, train again without it.
- The baseline to beat is strong message passing, with the same training time and the same
  encodings.
- A published score depends on its own features, model size and training. Compare models only within
  one experiment.
"""

# %%
tally("11")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Could GRIT keep pair vectors only for Exphormer's edges, instead of all pairs? Which vector would
   an expander's edge start with?
2. Exphormer keeps the same expander throughout training. What would change if it drew a new one at
   every step?
3. A comparison can give the models equal epochs, equal seconds or equal numbers of weights. Which
   would you expect from a paper? Which would you use to choose a model for your own work?

**Next.** In [lesson 12](12_your_own_model.ipynb) you design a layer of your own, and test it in the
same way.

**Sources, and to read on.** GRIT is from Ma and others, *Graph Inductive Biases in Transformers without Message Passing*; Exphormer from Shirzad and others, *Exphormer: Sparse Transformers for
Graphs*; and SGFormer from Wu and others, *Simplifying and Empowering Transformers for Large-Graph Representations* (all 2023). The ZINC benchmark is from Dwivedi and others,
*Benchmarking Graph Neural Networks* (2020), and minesweeper from Platonov and others, *A Critical Look at the Evaluation of GNNs under Heterophily* (2023). The tuned GCN is from Luo and others,
*Classic GNNs are Strong Baselines* (2024). We took the other published scores from later papers' tables. Muon is from Jordan and others (2024). The manual's page on the models lists where ours depart from
their authors' code.
"""
