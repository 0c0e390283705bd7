# %% [markdown]
r"""
# 6 · Structure-aware attention

**Can attention over all pairs tell one carbon from another by its place in the molecule, and still
take linear time?** Lesson 5's bias depended on how *far apart* two nodes are. This lesson's bias
depends on each node's *surroundings*, the graph around it. The result is the Structure-Aware
Transformer, **SAT**. Its bias has a low rank, so we can also compute it with linear attention. That
version is called **LSAT**. The two models have the same learned parameters, so we can measure
exactly how much their outputs differ.

After this lesson you will be able to

- describe a node's surroundings in two ways, and say which structures each can detect,
- build SAT's attention, and turn it into LSAT's by changing one line,
- measure whether a trained linear model still approximates the exact one, and
- compare two models' speed fairly, and run LSAT on a graph far too large for SAT.

As before, "the paper" is *KDLGT* by Wu and others (2023).

**You need** the core path of [lesson 4](04_kernel_decomposition.ipynb). **It takes** 45 minutes for
the core path, which is sections 1 to 5 without the exercises, and about two hours for everything.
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
import math
from dataclasses import replace

import networkx as nx
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from gtutor import Graph
from gtutor.attention import dense_attention, linear_attention, max_kernel_error, random_features
from gtutor.datasets import load_or_fall_back, load_results
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.measure import megabytes, milliseconds
from gtutor.models import TooLarge, build_model, queries_and_keys
from gtutor.plots import figure
from gtutor.training import Recipe, evaluate, train
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. Nine carbons that look alike

<!-- slide: All-pairs attention does not use the bonds. Can it tell one carbon from another? -->

Our molecule is tranylcypromine, an antidepressant. It has one nitrogen and nine carbons. Three of
the carbons form a triangle, and six form a benzene ring, so to a chemist they are very different.
We give each atom a vector $h_i$ that depends only on its element, and let all pairs attend. How many
different rows will the matrix of attention weights have?

<!-- slide: The molecule has one nitrogen and nine carbons, and each atom's vector depends only on its element. If all pairs attend, how many different rows will the weights have? -->

<!-- slide code: none -->
"""

# %%
molecule = Graph.from_smiles("NC1CC1c1ccccc1")
A, N, D = molecule.adjacency(), molecule.num_nodes, 8
is_nitrogen = (torch.arange(N) == 0).long()
h = torch.randn(2, D)[is_nitrogen]  # [N, D]: one vector for carbon, and one for nitrogen

Wq, Wk, Wv = torch.randn(3, D, D) / math.sqrt(D)
content = (h @ Wq) @ (h @ Wk).T / math.sqrt(D)
assert_close(content[1:], content[1].expand(9, N))

title = "Without the edges, all nine carbons attend alike"
figure("matrices", {"weights": content.softmax(dim=1)}, graph=molecule, label="weight", title=title)

# %% [markdown]
r"""
There are only two. All the carbons have the same query, so they get the same output, and they stay
alike after any number of layers. Attention over all pairs does not use the bonds.

SAT's remedy is to give each node a second vector, its **structure vector** $S_i$, which describes
the graph around it. The part of the model that computes $S$ is the **extractor**. There are two
kinds of extractor, and both are built from the message passing of lesson 0.

<!-- slide: SAT gives each node a **structure vector** $S_i$, which describes the graph around it. The part that computes $S$ is the **extractor**. -->

## 2. The subtree extractor

<!-- slide: Run $k$ layers of message passing. The vector of node $i$ is then its $S_i$. -->

A network of message-passing layers is called a *graph neural network*, or **GNN**. We use one of
the simplest, the *graph isomorphism network*, or GIN. In each layer a node adds its neighbours'
vectors to its own, and passes the sum through a small network $f$:

<!-- slide: Our graph neural network (GNN) is the GIN. In each layer a node adds its neighbours' vectors to its own, and applies a small network $f$: -->

$$h_i \leftarrow f\Big(h_i + \sum_{j \to i} h_j\Big).$$

The GIN takes a sum, because a mean could not tell two carbon neighbours from three. After $k$
layers, the vector of node $i$ depends on every node within $k$ edges. The **$k$-subtree extractor**
takes that vector as $S_i$. It tells atoms apart even with random weights, so we can count the
different vectors before any training. How many layers will it take until no two carbons are alike?

<!-- slide: We run the GIN with random weights, and count the different vectors. How many layers will it take until no two carbons are alike? -->

<!-- slide code: subtree -->
"""

# %%
gin_weights = torch.randn(4, D, D) / math.sqrt(4 * D)


def subtree(A, h, hops):  # `hops` is the k of the text
    for W in gin_weights[:hops]:
        h = torch.tanh((h + A @ h) @ W)
    return h


def kinds(S):  # for each node, the first node that has the same vector
    return ((S[:, None] - S).abs().amax(dim=2) < 1e-5).long().argmax(dim=1)


panels = {f"k = {hops}": kinds(subtree(A, h, hops)) for hops in range(4)}
assert [len(row.unique()) for row in panels.values()] == [2, 4, 7, 8]
figure("06.kinds", molecule, panels, title="Each layer splits the atoms into more kinds")

# %% [markdown]
r"""
No number of layers separates all the carbons. The count stops at 8 kinds for 10 atoms, because the
benzene ring is symmetric. Two pairs of its carbons are mirror images. No method can separate them
if it uses only the elements and the bonds, and not the numbering of the atoms.

Why is this called a sub*tree*? Follow the computation backwards from one node, the *root*. The
root's vector is made from its neighbours' vectors, each of those from *their* neighbours' vectors,
and so on. Written out, that is a tree with a branch for every walk that starts at the root. The
left half of the next figure shows this tree for atom C2.

<!-- slide: A node's vector is made from its neighbours' vectors, and those from their neighbours' vectors. Written out, that is a tree. -->
"""

# %%
title = "The tree repeats atoms; the subgraph keeps the ring"
figure("06.extractors", molecule, 2, 2, title=title)

# %% [markdown]
r"""
We have written the atoms' numbers in the tree, but they are not an input to the GNN. So the GNN
cannot tell that the two copies of C3, one under C1 and one under the root, are the *same atom*.
Without that fact, the tree does not show the triangle.

**Exercise 1 (easy).** For each root, count the nodes of its tree, including the root. For C2 at
$k = 2$, the tree in the picture has 9.
"""


# %%
def tree_size(A, k):
    """A [N, N] is symmetric, of 0s and 1s. Returns [N]."""
    raise NotImplementedError


check("06.tree_size", tree_size)

# %% [markdown]
r"""
## 3. The subgraph extractor

<!-- slide: Cut out all nodes within $k$ edges of $i$, with the edges among them. Run the GNN on that subgraph alone, and sum its vectors to get $S_i$. -->

The right half of that figure shows the second kind of extractor. Cut out the **ball** of all nodes
within $k$ edges of $i$, with all the edges among them. That is the **$k$-hop subgraph** of $i$. The
**$k$-subgraph extractor** runs the GNN on this subgraph alone, and adds up the vectors of all its
nodes to get $S_i$.

Use the widget to compare the tree with the subgraph. **At $k = 1$, click C2 in the triangle, and
then C7 in the benzene ring. Do their trees differ? Do their subgraphs? Then find the smallest $k$
at which C7's subgraph contains the ring.**
"""

# %%
widget("06.extractors", molecule)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

At $k = 1$ both trees are a carbon with two carbons under it. But C2's subgraph has a third edge,
between its two neighbours. The benzene ring closes at $k = 3$, when the ball reaches the atom
opposite C7. Point at that atom. The tree has two copies of it, one for each way round the ring, and
the GNN cannot tell that they are the same atom.

</details>

With more layers, the subtree extractor did separate C2 from C7, because the branches further away
differ. So here is a harder test, with no branches: a ring of six carbons, against two separate
triangles. In both graphs, every node has two neighbours. Which extractor will tell them apart?

<!-- slide: Take a ring of six carbons, and two separate triangles. In both, every node has two neighbours. Which extractor will tell them apart? -->

<!-- slide code: subgraph -->
"""


# %%
def balls(A, hops):  # [N, N]: row i is True for the nodes within reach of i
    return (A + torch.eye(len(A))).matrix_power(hops) > 0


def subgraph(A, h, hops):
    pieces = [subtree(A[ball][:, ball], h[ball], hops) for ball in balls(A, hops)]
    return torch.stack([piece.sum(dim=0) for piece in pieces])


rings = {
    "one ring": Graph.from_smiles("C1CCCCC1"),
    "two triangles": Graph.from_smiles("C1CC1.C1CC1"),
}
carbons = h[1].expand(6, D)
for extractor in (subtree, subgraph):
    same = [
        torch.allclose(*(extractor(g.adjacency(), carbons, hops) for g in rings.values()))
        for hops in (1, 2, 3)
    ]
    print(f"{extractor.__name__:<9} gives both the same S, for k = 1, 2, 3: {same}")
    assert same == [extractor is subtree] * 3

figure("molecules", rings, title="Only the subgraph extractor tells these two apart")

# %% [markdown]
r"""
The subtree extractor fails for every $k$, and so does any method that only passes messages. The
subgraph extractor succeeds already at $k = 1$. Its drawback is that each node is copied into every
ball that contains it, and the GNN runs on all the copies.

<!-- slide: The subgraph extractor has a drawback: each node is copied into every ball that contains it. -->
"""

# %%
graphs = {
    "our molecule": molecule,
    "karate club": Graph.from_networkx(nx.karate_club_graph()),
    "1,000 nodes of degree 6": Graph.from_networkx(nx.random_regular_graph(6, 1000, seed=0)),
}
copies = {
    name: [balls(graph.adjacency(), hops).sum() / graph.num_nodes for hops in (1, 2, 3)]
    for name, graph in graphs.items()
}
assert copies["our molecule"][2] < 10 and copies["1,000 nodes of degree 6"][2] > 100

title = "Subgraphs are cheap in a molecule, and costly in a well-connected graph"
groups = ["k = 1", "k = 2", "k = 3"]
figure("bars", groups, copies, decimals=0, ylabel="copies of each node", title=title)

# %% [markdown]
r"""
In a molecule a ball grows slowly, so the extra work is a small factor. In a well-connected graph, a
ball grows exponentially with $k$. From here on we use the subtree extractor, which copies nothing.
gtutor has both, in the models `lsat` and `lsat-subgraph`.
"""

# %%
quiz("06.rings")

# %% [markdown]
r"""
**Exercise 2 (medium).** Count the edges in each node's $k$-hop subgraph. The widget gives
you cases to check by hand.
"""


# %%
def subgraph_edges(A, k):
    """A [N, N] is symmetric, of 0s and 1s. Returns [N]. An edge and its reverse count as one."""
    raise NotImplementedError


check("06.subgraph_edges", subgraph_edges)

# %% [markdown]
r"""
## 4. From SAT to LSAT

<!-- slide: SAT adds a bias that compares the structure vectors of two nodes. -->

Now we put $S$ into attention. Learned matrices turn $h$ into a query $q$ and a key $k$. (This $k$
is not the number of GIN layers.) In the same way, two more learned matrices turn $S$ into a
*structure query* $s^q$ and a *structure key* $s^k$. Their dot product is the bias:

<!-- slide: Two learned matrices turn $S$ into a *structure query* $s^q$ and a *structure key* $s^k$. Their dot product is the bias: -->

$$\text{score}_{ij} = \frac{q_i \cdot k_j}{\sqrt{D}} + B_{ij}, \qquad B_{ij} = \frac{s^q_i \cdot s^k_j}{\sqrt{D}}.$$

So a head can learn a rule such as "atoms with three neighbours should attend to atoms next to a
nitrogen". The values still come from $h$ alone. The next two figures show the layer, and its scores
on our molecule.
"""

# %%
figure("06.layer")

# %%
S = subtree(A, h, 2)
S = (S - S.mean(dim=0)) / S.std(dim=0)  # each column to mean 0 and spread 1
Wsq, Wsk = torch.randn(2, D, D) / math.sqrt(D)
B = (S @ Wsq) @ (S @ Wsk).T / math.sqrt(D)
assert torch.equal(kinds((content + B).softmax(dim=1)), kinds(S))

panels = {"q·k / √D": content, "the bias B": B, "their sum": content + B}
figure(
    "matrices",
    panels,
    graph=molecule,
    label="score",
    title="The bias gives each kind of atom its own row",
)

# %% [markdown]
r"""
A bias from distances would be strongest on the diagonal, but this bias is not. It compares the
*surroundings* of two atoms, however far apart the atoms are. So the mirror images C5 and C9 have
the same row and the same column.
"""

# %%
quiz("06.distance")

# %% [markdown]
r"""
$B$ is a product of two matrices with $D$ columns, so it is a bias of lesson 4's multiplication kind.
We need not factor $B$, because the model computes the factors $s^q$ and $s^k$ directly. A sum of
two dot products is one longer dot product, so we concatenate the vectors:

<!-- slide: Concatenate the vectors, and the bias becomes part of one dot product. Exact attention on $x$ and $y$ is SAT, and linear attention is LSAT. -->

$$x_i = [\,q_i,\; s^q_i\,] / D^{1/4}, \qquad y_j = [\,k_j,\; s^k_j\,] / D^{1/4}, \qquad \text{score}_{ij} = x_i \cdot y_j.$$

What is left is plain attention on $x$ and $y$, with no bias. SAT computes it exactly, and LSAT
estimates it with random features. The module below does both, with several heads.

<!-- slide: SAT and LSAT differ in one line. -->

<!-- slide code: forward -->
"""


# %%
class StructureAttention(nn.Module):
    def __init__(self, width, heads, r):
        super().__init__()
        self.heads, self.D = heads, width // heads
        self.content, self.structure = nn.Linear(width, 3 * width), nn.Linear(width, 2 * width)
        self.register_buffer("W", random_features(2 * self.D, r))  # drawn once, and never trained

    def project(self, h, S):  # q, k, v, sq, sk: [N, heads, D] each
        both = torch.cat([self.content(h), self.structure(S)], dim=1)
        return both.view(len(h), 5, self.heads, self.D).unbind(dim=1)

    def forward(self, h, S, linear):
        q, k, v, sq, sk = self.project(h, S)
        x = torch.cat([q, sq], dim=2) / self.D**0.25  # [N, heads, 2 D]
        y = torch.cat([k, sk], dim=2) / self.D**0.25
        if linear:
            return linear_attention(x, y, v, self.W, scale=1)  # x and y are scaled already
        return dense_attention(x, y, v, scale=1)


# %% [markdown]
r"""
We make two checks. SAT must agree with the definition, in which the bias is a full matrix. And with
small inputs and very many features, LSAT must come close to SAT.

<!-- slide code: none -->
"""

# %%
attention = StructureAttention(width=D, heads=2, r=50_000).requires_grad_(False)
h, S = h / 2, S / 2
q, k, v, sq, sk = attention.project(h, S)
bias = torch.einsum("ihd,jhd->hij", sq, sk) / math.sqrt(attention.D)

assert_close(attention(h, S, linear=False), dense_attention(q, k, v, bias=bias))
assert_close(attention(h, S, linear=True), attention(h, S, linear=False), atol=0.03, rtol=0)

# %% [markdown]
r"""
**Exercise 3 (easy).** The scaling is the easiest thing to get wrong here. Without looking back,
write the function that makes $x$ from $q$ and $s^q$, and equally $y$ from $k$ and $s^k$.
"""


# %%
def joined(q, sq):
    """q, sq [N, D]. Returns [N, 2 D], content first, with joined(q, sq) @ joined(k, sk).T the scores."""
    raise NotImplementedError


check("06.joined", joined)

# %% [markdown]
r"""
## 5. The same weights, run both ways

<!-- slide: Can we train SAT, and then run the same weights as LSAT? -->

So far LSAT has matched SAT with untrained weights and 50,000 features. Does it also match a trained
SAT, with a number of features that we can afford?

gtutor's models `sat` and `lsat` use the attention above in lesson 3's network. Each atom's features
become a vector, the layers update the vectors, and their mean over the molecule gives one
prediction. Each layer has its own extractor. The extractor's GIN also reads the types of the bonds, and $S$ is
made from the outputs of all $k$ GIN layers. The input also includes lesson 3's *random-walk
encoding*, which describes the rings around each atom.

We train on NCI1, which has 4,110 molecules, half of them active against a type of lung cancer cell.
If NCI1 cannot be loaded, a banner says so, and the lesson uses BACE.

Lesson 4 showed that the error grows exponentially when $x$ and $y$ get longer. So we train each
model in two designs. (The four runs take about half a minute.)

<!-- slide: The error grows fast with the length of $x$ and $y$. So we train on the molecules of NCI1 in two designs: -->

- In the **free** design, training decides the lengths of $x$ and $y$.
- In the other, every $x$ and $y$ is scaled to a **fixed length** $\tau = 0.6$, which keeps the error
  small. But every score then lies between $-\tau^2$ and $\tau^2$, so attention cannot be sharp.
"""

# %% tags=["nbval-ignore-output"]
data = load_or_fall_back("nci1")
lengths = {"free": None, "fixed length": 0.6}
recipe = Recipe(steps=250, batch_size=32, learning_rate=5e-3, keep_best_of=1)

models = {}
for name in ("sat", "lsat"):
    for design, length in lengths.items():
        models[name, design] = build_model(name, data, layers=3, length=length)
        score = train(models[name, design], data, recipe)[-1].valid
        print(f"{name:<5}{design:<13} validation {data.task.metric}: {score:.3f}")
        assert score > 0.56

# %% [markdown]
r"""
All four models learn something in this short run. One seed cannot rank them, and lesson 7 compares
SAT and LSAT properly. Here we ask a different question. We take a trained SAT, and swap its
attention for LSAT's, keeping all its weights. Then we run both versions on the same validation
molecules. Each dot in the widget is one molecule. If LSAT approximates SAT, the dots lie on the
diagonal. **Predict the picture for each design. Then raise $r$, and try other draws of $W$. Can you
bring the free design's dots to the diagonal? How much does the fixed-length design depend on the
draw?**

<!-- slide: Each dot is one molecule's output from a trained SAT, and from LSAT with the same weights. Raise $r$. Do the dots reach the diagonal? -->
"""

# %%
some = models["sat", "free"].prepare(data.graph.select(data.split["valid"][::4][:48]))


@torch.no_grad()
def both_ways(design, r, seed, length=None):
    sat = models["sat", design]
    length = length or lengths[design]
    lsat = build_model("lsat", data, layers=3, length=length, num_features=r, seed=seed).eval()
    learned = {name: w for name, w in sat.state_dict().items() if not name.endswith("features")}
    lsat.load_state_dict(learned, strict=False)  # all but the random features
    return sat(some), lsat(some)


widget("06.swap", lambda r, seed: {design: both_ways(design, r, seed) for design in lengths})

# %% [markdown]
r"""
Let us measure the effect of the swap, over eight draws of $W$. We divide the typical change in an
output by the standard deviation of the outputs over the molecules. As always, the baseline is plain
averaging, which we get by scaling $x$ and $y$ to almost zero.
"""


# %%
def moved(design, r, length=None):
    runs = [both_ways(design, r, seed, length) for seed in range(8)]
    return torch.stack([b - a for a, b in runs]).square().mean().sqrt() / runs[0][0].std()


counts = [2, 8, 32, 128, 512]
errors = {design: [moved(design, r) for r in counts] for design in lengths}
averaging = {design: moved(design, 2, length=1e-6) for design in lengths}
assert errors["fixed length"][-1] < errors["fixed length"][0] / 3
assert errors["free"][-1] > 3 * errors["fixed length"][-1]

figure(
    "06.moved",
    counts,
    errors,
    averaging,
    title=f"On {data.name}, only the fixed-length model keeps its outputs when the attention is swapped",
)

# %% [markdown]
r"""
With a fixed length, more features bring LSAT closer to SAT, apart from some noise from the draws.
This attention is soft, since no weight is more than about twice another. Yet the model relies on
this attention: plain averaging changes the outputs a lot. The free design has long queries and
keys. Even with 512 features, its error is more than half the error of plain averaging.

So you cannot, in general, train SAT and then run it as LSAT. Yet the free LSAT, which was trained
with linear attention from the start, did learn. The next section measures its error.

<!-- slide: In general, you cannot train SAT and then run it as LSAT. That works only if $x$ and $y$ are kept short. -->

## 6. The paper's measurement of the error

<!-- slide: How large is the error of the random features in a trained LSAT? -->

Recall $c$ from lesson 4, the typical relative error of one estimated kernel value:

$$c = \sqrt{\big(\exp\|x + y\|^2 - 1\big) / r}.$$

Its largest value over the pairs of a graph is $c_{\max}$. The paper's lemma says that if
$c_{\max} < 1$, each of LSAT's attention weights is within a factor $(1 + c_{\max})/(1 - c_{\max})$
of SAT's. (Lesson 4 found that this is only a rough guide, since single draws can exceed $c$.)

The paper measures $c_{\max}$ in a trained LSAT of three layers, on 1,000 graphs of NCI1, and takes
the largest value over the heads. In the first layer it reports a mean of about 0.1 and a maximum of
about 0.3. We do the same with our two LSATs, which have $r = 32$. `queries_and_keys` gives each
layer's $x$ and $y$. Will either design give values like the paper's?

<!-- slide: $c_{\max}$ is the largest $c$ in a graph. In the first layer of a trained LSAT, the paper reports a mean of about 0.1. Will either of our designs match that? -->
"""

# %%
thousand = models["lsat", "free"].prepare(data.graph.select(torch.randperm(len(data))[:1000]))

c_max = {}
for design in lengths:
    layers = queries_and_keys(models["lsat", design], thousand)
    by_head = [max_kernel_error(x, y, 32, graph=thousand, scale=1) for x, y in layers]
    c_max[design] = torch.stack(by_head).amax(dim=2)  # [layers, graphs]

assert c_max["free"].median(dim=1).values.min() > 10 and c_max["fixed length"].max() < 0.32
title = f"On {data.name}, c_max is small only if the length is fixed"
figure("06.c_max", c_max, reported=0.1, title=title)

# %% [markdown]
r"""
The two panels have very different axes. In the free design, $c_{\max}$ is many powers of ten above
0.1 in every layer, so the lemma does not apply. With the length fixed, $c_{\max}$ cannot exceed
0.32, and nearly every graph comes close to that limit. The limit matches the paper's maximum only
because we chose $\tau$ for that purpose.

We cannot say that the paper's numbers are wrong, because its code is not public. Its normalisation,
its starting weights and its far lower learning rate may keep $x$ and $y$ short, and its $r$ may
differ. But the formula tells us what such a small error implies. At our $r = 32$, a $c_{\max}$ of
0.3 needs $\|x + y\| \le 1.17$ for *all* pairs. Take any one key $y$. Every query must be within 1.17 of
$-y$, so all the queries lie near one point. Likewise, all the keys lie near the opposite point. Every node then attends in much the same way. **A small error
rules out sharp attention that differs from query to query**, unless $r$ is enormous.

<!-- slide: A small $c_{\max}$ needs $x + y$ to be short for all pairs. That rules out sharp attention that differs from query to query, unless $r$ is enormous. -->

So there are two ways to use LSAT.

- **Fix the length.** With a hundred features or more, LSAT is then a good estimate of a soft
  attention.
- **Leave the length free**, and save $W$ with the model. LSAT is then a different kind of
  attention, which we judge by its predictions.

gtutor's `lsat` leaves the length free unless you give it a `length`. (We have not tried lesson 4's
centring here. Centring removes only what all the queries, or all the keys, have in common.)
"""

# %%
quiz("06.large_c")

# %% [markdown]
r"""
**Exercise 4 (medium).** Where did our $\tau = 0.6$ come from? Find the largest length for which no
pair's typical error is above a given $c$. For the paper's 0.3 and our $r = 32$ you should get 0.58,
which we rounded.
"""


# %%
def longest(c, r):
    """The largest length of x and y that keeps every pair's typical error within c, with r features."""
    raise NotImplementedError


check("06.longest", longest)

# %% [markdown]
r"""
## 7. How much faster?

<!-- slide: A fair baseline is PyTorch's *fused* attention, which is exact but never stores the $N \times N$ matrix. -->

To measure a speed-up fairly, we need a fast baseline. Our `dense_attention` is slow, because it
builds the whole $N \times N$ matrix. PyTorch has a *fused* routine, `scaled_dot_product_attention`,
which is exact but computes the matrix one block at a time and never stores it.

In many versions of PyTorch, this routine needs $v$ to have as many entries as $x$. Otherwise it
builds the whole matrix, without a warning. Our $x$ has twice as many entries as $v$, so we pad $v$
with zeros.

<!-- slide: The fused routine may need $v$ to be as wide as $x$, or it builds the whole matrix. So we pad $v$ with zeros. -->
"""

# %% tags=["nbval-ignore-output"]
x, y, v = torch.randn(1, 4, 2048, 32), torch.randn(1, 4, 2048, 32), torch.randn(1, 4, 2048, 16)
fused, padded = F.scaled_dot_product_attention, F.pad(v, (0, 16))

assert_close(fused(x, y, padded)[..., :16], fused(x, y, v))
assert megabytes(fused, x, y, padded) < 5
print(
    f"v as it is: {megabytes(fused, x, y, v):.0f} MB;  padded: {megabytes(fused, x, y, padded):.0f} MB"
)

# %% [markdown]
r"""
gtutor's `sat` pads $v$, so it is a fair baseline. Like the paper, we time whole models on random
graphs in which every node has six edges. To make such a graph quickly, we join all the nodes into a
ring three times, each time in a random order. For section 8, we also colour 40% of the nodes red.

The extractor and the feed-forward network cost the same in both models. From what $N$ on do you
expect LSAT to be faster?

<!-- slide: We time whole models on random graphs with six edges at each node. From what $N$ on will LSAT be faster than SAT? -->
"""


# %%
def random_graph(n):
    rings = torch.stack([torch.randperm(n) for _ in range(3)])
    a, b = rings.flatten(), rings.roll(1, dims=1).flatten()
    nodes = torch.zeros(n, len(data.features.node_sizes), dtype=torch.long)
    nodes[:, 0] = torch.rand(n) < 0.4  # 1 is red
    edges = torch.zeros(6 * n, len(data.features.edge_sizes), dtype=torch.long)
    return Graph(torch.cat([a, b]), torch.cat([b, a]), n, node_features=nodes, edge_features=edges)


sizes, times = [128, 256, 512, 1024, 2048, 4096], {}
for name in ("sat", "lsat"):
    model = build_model(name, data, width=64, layers=1, num_features=64, encoding="none")
    model.eval().requires_grad_(False)
    times[name.upper()] = [milliseconds(model, model.prepare(random_graph(n))) for n in sizes]
assert times["LSAT"][-1] < times["SAT"][-1]

title = "On small graphs there is little to gain; on large ones LSAT is far faster"
figure("lines", sizes, times, log="xy", xlabel="nodes, N", ylabel="milliseconds", title=title)

# %% [markdown]
r"""
For a graph of the size of a molecule, linear attention saves nothing. It is faster from several
hundred nodes on.

The paper times graphs of $2^{11}$ to $2^{14}$ nodes, for several model widths, in evaluation and in
training. Repeating that takes minutes, so we load a result file, made on two processor cores by
`python -m experiments lesson06_speed`. SAT's time grows like $N^2$, and LSAT's like $N$. How must
the speed-up, which is their ratio, grow with $N$?

<!-- slide: SAT's time grows like $N^2$, and LSAT's like $N$. How must the speed-up, which is their ratio, grow with $N$? -->
"""

# %%
speed = load_results("lesson06_speed")
at_64 = speed.query("width == 64").pivot(index="nodes", columns="mode", values="speedup")
assert (at_64.loc[2**14] > 20).all() and speed.speedup.min() > 1
assert all(rows.nodes.corr(rows.speedup) > 0.85 for _, rows in speed.groupby(["width", "mode"]))

figure("06.speedups", speed, reported=9.63, title="The speed-up grows roughly linearly with N")

# %% [markdown]
r"""
The lines are roughly straight, as the paper says. Which line is highest means nothing, because
LSAT's time can double from run to run, and the widths were timed one after another.

The paper's best speed-up is 9.63, and it reports that LSAT can be slower than SAT up to about 2,900
nodes. Our LSAT is faster at every size in this figure. A likely reason for the difference is that
the paper used GPUs, which are very good at one huge matrix product. The size of a speed-up depends
on the machine. Only its linear growth should be the same everywhere.

## 8. A graph too large for SAT

<!-- slide: A **node task** has one answer for each node. Ours is: are at least three of this node's six neighbours red? -->

Finally, we try a task on a very large graph. For each node we ask: *are at least three of its six
neighbours red?* A task with one answer for each node, and not for each graph, is called a
**node task**. The model is the same as before, but without the pooling.

This task tests the bias. As the diagram in section 4 shows, $S$ is never added to $h$. So $S$ can
affect a node's output in only one way: by changing *which nodes it attends to*. One rule that would
work is "if at least three neighbours are red, attend to the red nodes of the whole graph, and
otherwise to the other nodes". The colour in the attention's output is then the answer. We use the
free design, because that rule needs sharp attention. First we train on a small graph.

<!-- slide: We train LSAT on a random graph of 1,500 nodes, where only the bias depends on a node's neighbours. It reaches an accuracy of nearly 1. -->

<!-- slide code: none -->
"""


# %% tags=["nbval-ignore-output"]
def red_task(n):
    graph = random_graph(n)
    red = torch.zeros(n).index_add(0, graph.dst, graph.node_features[graph.src, 0].float())
    split = dict(zip(("train", "valid", "test"), torch.arange(n).chunk(3), strict=True))
    task = replace(data.task, level="node", metric="accuracy")
    labels = (red >= 3).float()[:, None]
    return replace(data, name="red", graph=graph, labels=labels, split=split, task=task, smiles=())


small = red_task(1500)
lsat = build_model("lsat", small, layers=1, hops=1, dropout=0.0, encoding="none")
history = train(lsat, small, Recipe(epochs=80, learning_rate=0.02, keep_best_of=8))

commoner = max(small.labels.mean(), 1 - small.labels.mean())
print(f"accuracy {evaluate(lsat, small, 'test'):.3f}; always the commoner answer: {commoner:.3f}")
assert evaluate(lsat, small, "test") > 0.9

# %% [markdown]
r"""
No weight of the model depends on $N$, so the same model can run on a graph of any size. We make one
with 200,000 nodes, and try SAT first.
"""

# %% tags=["nbval-ignore-output"]
huge = red_task(200_000)
try:
    build_model("sat", huge).prepare(huge.graph)
except TooLarge as refusal:
    print(refusal)

accuracy, prepared = evaluate(lsat, huge, "test"), lsat.prepare(huge.graph)
memory = megabytes(lambda: lsat(prepared).sum().backward())
print(f"\nLSAT's accuracy: {accuracy:.3f}. A forward and backward pass needs {memory:,.0f} MB.")
assert accuracy > 0.9 and memory < 1500

# %% [markdown]
r"""
One matrix of all those pairs would take 160 GB for each head. The fused routine would not store
that matrix, but would still need minutes to compute it at every step. LSAT made two passes over the
graph in a few seconds, and what it learned on 1,500 nodes still works.
`python benchmarks/million_nodes.py` takes a training step on a million nodes.

<!-- slide: On a graph of 200,000 nodes, the same LSAT still has an accuracy of 1.000. A forward and backward pass needs about 1 GB. One matrix of all pairs would take 160 GB for each head. -->

**Exercise 5 (hard).** Write LSAT's attention for one head from memory, with no function from gtutor
and no $N \times N$ matrix. If you have forgotten $\varphi$, it is in lesson 4. The inputs are small
enough that you need not work in logarithms.
"""


# %%
def lsat_head(q, k, sq, sk, v, W):
    """q, k, sq, sk [N, D], not yet scaled; v [N, any]; W [r, 2 D], random. Returns a row per node."""
    raise NotImplementedError


check("06.lsat_head", lsat_head)

# %% [markdown]
r"""
## What to remember

- An extractor describes each node's surroundings. Subtrees are cheap, but cannot detect rings.
  Subgraphs detect rings, but need a copy of every ball.
- SAT's bias is a dot product of structure vectors. It compares surroundings, and does not use
  distances.
- Concatenate content and structure into one query and one key. Linear attention on those is LSAT,
  which has the same weights as SAT.
- A trained LSAT approximates SAT only if $x + y$ is kept short. Its attention then cannot be both
  sharp and different from query to query. With long vectors, LSAT is a different model.
- The speed-up grows roughly linearly with $N$. Measure it against the fastest exact method, not the
  simplest.
"""

# %%
tally("06")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. In section 8, $h_i$ and $S_i$ together already hold the answer. What would you gain, and what
   lose, by adding $S$ to $h$ as well? GPS, a model in lesson 7, does something like that.
2. Design a node task that LSAT can solve and that no GNN of three layers can.
3. You could draw a new $W$ at every training step. What would that teach the free model about the
   length of its queries?

To train from a terminal, run `gtutor train nci1 --model lsat`. [Lesson
7](07_checking_the_paper.ipynb) compares these models with the paper's other baselines.

**Sources, and to read on.** SAT and both extractors are from Chen, O'Bray and Borgwardt,
*Structure-Aware Transformer for Graph Representation Learning* (2022). There, the queries and keys
come from $S$ alone. The form with a bias, and LSAT, are from Wu and others, *KDLGT* (IJCAI 2023).
The GIN, and the limit of what subtrees can distinguish, are from Xu and others, *How Powerful are
Graph Neural Networks?* (2019). For fused attention, see Dao and others, *FlashAttention* (2022).
NCI1 is from Wale and others (2008), by way of Morris and others, *TUDataset* (2020).
"""
