# %% [markdown]
r"""
# 6 · Structure-aware attention

**Can attention over all pairs tell one carbon from another by its place in the molecule, and still
take linear time?** Lesson 5 told attention how *far apart* two nodes are. In this lesson we tell it
what each node's *surroundings* look like. That gives the Structure-Aware Transformer, SAT. Its bias
happens to be of just the kind that linear attention can carry, which gives its linear twin, LSAT.
The two have the same weights, so we can measure exactly what the speed costs.

After this lesson you will be able to

- describe a node's surroundings in two ways, and say what each can and cannot see,
- build SAT's attention, and turn it into LSAT's by changing one line,
- measure whether a trained linear model still approximates the exact one, and
- compare two models' speed fairly, and run one on a graph far too large for the other.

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

Our molecule is tranylcypromine, an antidepressant. It has one nitrogen and nine carbons. Three of
the carbons form a tight, strained triangle, and six form a flat benzene ring, so to a chemist they
are very different. We give each atom a vector $h_i$ that depends only on its element. How many
different rows will the matrix of attention weights have?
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
There are only two. All the carbons ask the same question and get the same answer, so they will be
alike after any number of layers. Attention over all pairs has never seen a bond.

SAT's remedy is to give each node a second vector, its **structure vector** $S_i$, which describes
the graph around it. The part of the model that makes $S$ is the **extractor**. There are two kinds,
and both are built from the message passing of lesson 0.

## 2. The subtree extractor

A network of message-passing layers is called a *graph neural network*, or GNN. We use one of the
simplest, the GIN. In each layer a node adds its neighbours' vectors to its own, and passes the sum
through a small network:

$$h_i \leftarrow f\Big(h_i + \sum_{j \to i} h_j\Big).$$

It takes a sum and not a mean, because a mean of two carbons equals a mean of three. After $k$
layers, node $i$ has heard from everything within $k$ edges. The **$k$-subtree extractor** simply
takes that vector as $S_i$. Even with random weights it tells atoms apart, so we can count the
different vectors before any training. How many layers will it take until no two carbons are alike?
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
It never happens. The count stops at 8, because the benzene ring is symmetric: two pairs of its
carbons are mirror images, and no method that goes by the bonds, and not by the atoms' numbers, can separate them.

Why is this called a sub*tree*? Follow the computation backwards. The root's vector is made from its
neighbours' vectors, each of those from *their* neighbours', and so on. Written out, that is a tree
with a branch for every walk that starts at the root. The left of the next figure shows it for atom
C2.
"""

# %%
title = "The tree repeats atoms without knowing it; the subgraph keeps the ring"
figure("06.extractors", molecule, 2, 2, title=title)

# %% [markdown]
r"""
We have written the atoms' numbers in the tree, but the GNN does not see those. It cannot tell that
the C3 under C1 is the *same atom* as the C3 next to C1, and that is the only evidence of the
triangle.

**Exercise 1 (easy).** Count the nodes of each node's tree, root included. For C2 at $k = 2$ the
picture has 9.
"""


# %%
def tree_size(A, k):
    """A [N, N] is symmetric, of 0s and 1s. Returns [N]."""
    raise NotImplementedError


check("06.tree_size", tree_size)

# %% [markdown]
r"""
## 3. The subgraph extractor

The right half of that figure shows the other way. Cut out the **ball** of all nodes within $k$
edges of $i$, with all the edges among them. That is $i$'s **$k$-hop subgraph**. The **$k$-subgraph
extractor** runs the GNN on this piece alone, and adds up the vectors of all its nodes to get $S_i$.

Use the widget to compare the two views. **At $k = 1$, click C2 in the triangle, and then C7 in the
benzene ring. Which view differs between them? Then find the smallest $k$ at which C7's subgraph
shows that it is in a ring.**
"""

# %%
widget("06.extractors", molecule)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

At $k = 1$ both trees are a carbon with two carbons under it. But C2's subgraph has a third edge,
between its two neighbours. The benzene ring closes at $k = 3$, when the ball reaches the atom
opposite C7. Point at that atom: the tree has it twice, once for each way round, and cannot tell that
the two copies are one.

</details>

With more layers, the subtree extractor did separate C2 from C7, by way of the branches further off.
So here is a harder test, with no branches: a ring of six carbons, against two separate triangles.
Every node has two neighbours in both. Predict what each extractor will say.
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
The subtree extractor fails at every depth, as anything must that only passes messages. The
subgraph extractor succeeds at once. Its price is that each node is copied into every ball that
holds it, and the GNN runs on all the copies.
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

title = "Subgraphs are cheap in a molecule, and dear in a network"
groups = ["k = 1", "k = 2", "k = 3"]
figure("bars", groups, copies, decimals=0, ylabel="copies of each node", title=title)

# %% [markdown]
r"""
In a molecule a ball grows slowly, so the extra work is a small factor. In a well-connected network
it grows exponentially with $k$. From here on we use the subtree extractor, which copies nothing.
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

Now we put $S$ into attention. Just as $h$ gives a query $q$ and a key $k$, two more learned
matrices turn $S$ into a *structure query* $s^q$ and a *structure key* $s^k$. Their dot product is
the bias:

$$\text{score}_{ij} = \frac{q_i \cdot k_j}{\sqrt{D}} + B_{ij}, \qquad B_{ij} = \frac{s^q_i \cdot s^k_j}{\sqrt{D}}.$$

So a head can learn a rule such as "atoms with three neighbours should look at atoms next to a
nitrogen". The values still come from $h$ alone. Here is the layer, and then its scores on our
molecule.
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
A bias from distances would be strongest on the diagonal. This one is not. It compares what two
places *look like*, wherever they are, so the mirror images C5 and C9 have the same row and column.
"""

# %%
quiz("06.distance")

# %% [markdown]
r"""
$B$ is a product of two thin matrices, which is lesson 4's multiplication kind. We need not factor
anything, since the model hands us the factors. A sum of two dot products is one longer dot product,
so we put the vectors side by side:

$$x_i = [\,q_i,\; s^q_i\,] / D^{1/4}, \qquad y_j = [\,k_j,\; s^k_j\,] / D^{1/4}, \qquad \text{score}_{ij} = x_i \cdot y_j.$$

What is left is plain attention on $x$ and $y$, with no bias. Compute it exactly and you have SAT.
Estimate it with random features and you have LSAT. The module below does both, with several heads.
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
We check it against the definition, with the bias as a full matrix, and check that for small inputs
and very many features, LSAT comes close to SAT.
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

That agreement was for untrained weights and 50,000 features. What about a trained model, and a
number of features that we can afford? gtutor's `sat` and `lsat` put the attention above into lesson
3's network: each atom's features become a vector, the layers update those, and their mean over the
molecule gives one answer. Each layer has an extractor, whose GIN also reads the bonds' types, and
which makes $S$ from the vectors after every one of its $k$ layers. The input also has a few numbers for each atom
that describe the rings around it, lesson 3's *random-walk encoding*. We train them on
NCI1, which has 4,110 molecules, half of them active against a line of lung cancer cells. If NCI1
cannot be had, a banner says so, and the lesson uses BACE.

Lesson 4 showed that the error explodes with the length of $x$ and $y$. So we train each model in
two designs. In the **free** one, training decides their lengths. In the other, every $x$ and $y$ is
scaled to a **fixed length** $\tau = 0.6$, which keeps the error small whatever training does. The
price is that every score lies between $-\tau^2$ and $\tau^2$, so attention cannot be sharp. The
four runs take about half a minute.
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
All four learn something in this short run, and one seed cannot rank them. Lesson 7 does that
properly. Our question here is another. Take a trained SAT, swap its attention for LSAT's while
keeping all its weights, and run both on the same validation molecules. If LSAT approximates SAT,
the dots below will lie on the diagonal. **Predict the picture for each design. Then raise $r$, and
try other draws of $W$. Can you bring the free model into line? How much does the other depend on
the draw?**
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
Let us put numbers on it. We measure how far the outputs move, as a share of how much they vary from
molecule to molecule, over eight draws of $W$. As always, the baseline is plain averaging, which we
get by shrinking $x$ and $y$ to almost nothing.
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
    title=f"On {data.name}, only the model of fixed length survives the swap",
)

# %% [markdown]
r"""
With a fixed length, more features bring LSAT steadily closer to SAT, with some luck in the draws.
That attention is gentle, since no weight is more than about twice another, and yet the model relies
on it: plain averaging changes its outputs a lot. The free model is another story. Its queries and
keys are long, and even with 512 features it errs more than half as much as plain averaging does.

So you cannot, in general, train SAT and then run it as LSAT. Yet the free LSAT that we trained
*as* LSAT did learn. The next section looks at what it is doing.

## 6. The paper's measurement of the error

Recall $c$ from lesson 4, the typical relative error of one estimated kernel value:

$$c = \sqrt{\big(\exp\|x + y\|^2 - 1\big) / r}.$$

Its largest value in a graph is $c_{\max}$. If $c_{\max} < 1$, the paper's lemma puts each attention
weight within a factor $(1 + c_{\max})/(1 - c_{\max})$ of SAT's. (Lesson 4 found that to be a rough
guide, since single draws can exceed $c$.) The paper measures $c_{\max}$ in a trained LSAT of three
layers, on 1,000 graphs of NCI1, and takes the largest over the heads. In the first layer it reports
a mean of about 0.1 and a maximum of about 0.3.

We do the same with our two LSATs, which have $r = 32$. `queries_and_keys` gives each layer's $x$
and $y$. Will either design look like the paper's?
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
Look at the two axes. Left free, $c_{\max}$ is not 0.1 but many powers of ten above it, in every
layer, and the lemma does not apply. With the length fixed it cannot pass 0.32. That matches the
paper's maximum only because we chose $\tau$ to make it so, and nearly every graph comes close to
it.

We cannot say that the paper's figure is wrong. Its code is not public, and its normalisation, its
starting weights, its $r$ and its far lower learning rate may all keep $x$ and $y$ short. But the
formula tells us what such a figure means. At our $r = 32$, a $c_{\max}$ of 0.3 needs
$\|x + y\| \le 1.17$ for *all* pairs. So all the queries lie near one point, all the keys lie near
the opposite point, and every node asks much the same question. **A small error rules out sharp
attention that differs from query to query**, unless $r$ is enormous.

That leaves two ways to use LSAT. Fix the length, and with a hundred features or more you have a good estimate of a gentle
attention. Or leave it free, keep $W$ with the model, and regard it as an attention of its own, to
be judged by its results. gtutor's `lsat` does the second unless you give it a `length`. (We have not
tried lesson 4's centring here. It removes only what all the queries, or all the keys, have in common.)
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

A speed-up is only as honest as its baseline. Our `dense_attention` builds the whole $N \times N$
matrix, and nobody who cared about speed would do that. PyTorch has a *fused* routine,
`scaled_dot_product_attention`, which is exact but works through the matrix in tiles and never
stores it. There is a trap, though. In many versions of PyTorch it needs $v$ to be as wide as $x$,
and otherwise falls back, silently, to the slow way. Our $x$ is twice as wide as $v$. The cure is to
pad $v$ with zeros.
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
gtutor's `sat` pads, so it is a fair opponent. Like the paper, we time whole models on random graphs
in which every node has six edges. To make one quickly, we lay three rings through all the nodes,
each in a random order. For later, we also colour two nodes in five red.

The extractor and the feed-forward network cost the same in both models. At what $N$ do you expect
LSAT to pull ahead?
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

title = "On small graphs there is little to gain; on large ones LSAT pulls away"
figure("lines", sizes, times, log="xy", xlabel="nodes, N", ylabel="milliseconds", title=title)

# %% [markdown]
r"""
For a graph of the size of a molecule, linear attention saves nothing. It pays from several hundred
nodes on.

The paper's own figure runs from $2^{11}$ to $2^{14}$ nodes, for several widths, in evaluation and
in training. That takes minutes, so it comes from a result file, made on two processor cores by
`python -m experiments lesson06_speed`. SAT's time grows like $N^2$ and LSAT's like $N$. What
shape must their ratio have?
"""

# %%
speed = load_results("lesson06_speed")
at_64 = speed.query("width == 64").pivot(index="nodes", columns="mode", values="speedup")
assert (at_64.loc[2**14] > 20).all() and speed.speedup.min() > 1
assert all(rows.nodes.corr(rows.speedup) > 0.85 for _, rows in speed.groupby(["width", "mode"]))

figure("06.speedups", speed, reported=9.63, title="The speed-up grows roughly linearly with N")

# %% [markdown]
r"""
The lines are roughly straight, as the paper says. The widths were timed one after another, and
LSAT's time can double from run to run, so read nothing into their order. The paper's best speed-up is 9.63, and it reports that LSAT can be the slower one up to
about 2,900 nodes. Ours is ahead throughout, but do not make much of that. The paper used GPUs, and
a likely reason is that those are very good at one huge matrix product. A speed-up belongs to a
machine, and only its shape carries over.

## 8. A graph too large for SAT

Finally, a task on which the size matters. For each node we ask: *are at least three of your six
neighbours red?* There is now one answer for each node and not for each graph, which is called a
**node task**. The model is the same, only without the pooling.

This is a real test of the bias. Look at the diagram in section 4 again: $S$ is never added to $h$.
To get the answer out, a node must use $s^q$ to *choose whom it attends to*. One rule that would
work is "if I have three red neighbours, attend to the red nodes of the whole graph, and otherwise
to the rest". The colour that comes back is then the answer. We take the free design, which can make that
choice a sharp one. We train on a small graph.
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
No weight of the model depends on $N$, so the same model can run on any graph. We take one with
200,000 nodes, and offer it to SAT first.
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
One matrix of all those pairs would take 160 GB for each head. The fused routine would not store it,
but would still have to compute it, for minutes at every step. LSAT has just made two passes in a
few seconds, and what it learned on 1,500 nodes carries over. `python benchmarks/million_nodes.py`
takes a training step on a million.

**Exercise 5 (hard).** Put it all together. Write LSAT's attention for one head from memory, with no
function from gtutor and no $N \times N$ matrix. If you have forgotten $\varphi$, it is in lesson 4.
The inputs are small enough that you need not work in logarithms.
"""


# %%
def lsat_head(q, k, sq, sk, v, W):
    """q, k, sq, sk [N, D], not yet scaled; v [N, any]; W [r, 2 D], random. Returns a row per node."""
    raise NotImplementedError


check("06.lsat_head", lsat_head)

# %% [markdown]
r"""
## What to remember

- An extractor describes each node's surroundings. Subtrees are cheap but blind to rings. Subgraphs
  see rings, and cost a copy of every ball.
- SAT's bias is a dot product of structure vectors. It compares surroundings, and knows no
  distances.
- Join content and structure into one query and one key, and SAT becomes LSAT with the same weights.
- A trained LSAT approximates SAT only if $x + y$ is kept short, and then its attention cannot be
  both sharp and different from query to query. Otherwise it is a model in its own right.
- The speed-up grows roughly linearly with $N$. Measure it against the best exact method, not the
  plainest.
"""

# %%
tally("06")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. In section 8, $h_i$ and $S_i$ together already hold the answer. What would you gain, and what
   lose, by adding $S$ to $h$ as well? Lesson 7's GPS does something like that.
2. Design a node task that LSAT can solve and that no GNN of three layers can.
3. You could draw a new $W$ at every training step. What would that teach the free model about the
   length of its queries?

To train from a terminal, run `gtutor train nci1 --model lsat`. [Lesson
7](07_checking_the_paper.ipynb) sets these models against the paper's other baselines.

**Sources, and to read on.** SAT and both extractors are from Chen, O'Bray and Borgwardt,
*Structure-Aware Transformer for Graph Representation Learning* (2022). There, the queries and keys
come from $S$ alone. The form with a bias, and LSAT, are from Wu and others, *KDLGT* (IJCAI 2023).
The GIN, and the limit of what subtrees can see, are from Xu and others, *How Powerful are Graph
Neural Networks?* (2019). For fused attention, see Dao and others, *FlashAttention* (2022). NCI1 is
from Wale and others (2008), by way of Morris and others, *TUDataset* (2020).
"""
