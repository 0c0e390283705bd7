# %% [markdown]
r"""
# 1 · Sparse attention

**How can an atom decide which of its neighbours to listen to, without ever looking at the atoms
that are not its neighbours?** In a transformer for text, every word attends to every word. On a
graph we often want attention to follow the edges. Doing that correctly takes some care, and doing
it cheaply takes three operations that every graph library is built around.

After this lesson you will be able to

- compute attention by hand,
- restrict it to a graph's edges, and say why the obvious way to do so is wrong,
- write SDDMM, the sparse softmax and SpMM yourself, and call them from `dgl.sparse`, and
- say what each form costs as the graph grows.

**You need** [lesson 0](00_start_here.ipynb): edge lists, `index_add` and `einsum`. You do not need
to have met attention. **It takes** 45 minutes for the core path, which is sections 1 to 5 with
exercise 2, and about 90 minutes for everything.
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

import torch
from torch.testing import assert_close

from gtutor import Graph
from gtutor.attention import dense_attention, sparse_attention
from gtutor.compat import dgl
from gtutor.datasets import load
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.measure import milliseconds
from gtutor.plots import figure
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. Attention by hand

We stay with glycine for the whole lesson. It has $N = 5$ atoms and $E = 8$ edges. Keep your eye on
atom C2, which is bonded to C1, O3 and O4.
"""

# %%
glycine = Graph.from_smiles("NCC(=O)O")
N, E = glycine.num_nodes, glycine.num_edges
assert glycine.src[glycine.dst == 2].tolist() == [1, 3, 4]

figure("molecules", {"glycine": glycine}, title="C2 has three neighbours, and N0 is not one")

# %% [markdown]
r"""
In lesson 0 an atom added up its neighbours' vectors, and all of them counted the same. Attention
makes that a *weighted* average, and lets the atoms' own vectors decide the weights. For this, each
atom $i$ has three vectors with $D$ entries each:

- a **query** $q_i$, which says what the atom is looking for,
- a **key** $k_i$, which says what it has to offer, and
- a **value** $v_i$, which is what it hands over to an atom that listens.

In a real model they are three learned linear maps of the atom's vector $h_i$, and we will build
those in lesson 2. Today we make them up, with $D = 2$ and small whole numbers, so that you can
check every step on paper.
"""

# %%
D = 2
#                   N0       C1       C2       O3       O4
q = torch.tensor([[1, 0], [0, 2], [1, 1], [-1, 1], [0, -1]]).float()  # [N, D]
k = torch.tensor([[2, 0], [0, 1], [-1, 1], [1, 1], [-1, 0]]).float()  # [N, D]
v = torch.tensor([[4, 0], [0, 0], [0, 4], [4, 4], [-2, 2]]).float()  # [N, D]

# %% [markdown]
r"""
We begin by ignoring the bonds, so that every atom attends to every atom, itself included. This is
**dense** attention, and it has three steps.

1. **Score.** Atom $i$ compares its query with the key of each atom $j$ by a dot product, which is
   large when the two point the same way: $s_{ij} = q_i \cdot k_j / \sqrt{D}$. (Section 5 explains
   the $\sqrt{D}$.)
2. **Normalise.** A softmax turns the scores into weights that are positive and add up to 1:
   $w_{ij} = \exp(s_{ij}) \,/ \sum_{j'} \exp(s_{ij'})$.
3. **Average.** The output is $\text{out}_i = \sum_j w_{ij} \, v_j$.

C2's query is $(1, 1)$, so its dot product with a key is just the sum of the key's two numbers. Look
at `k` above. Which atoms will get the most weight? Work it out, then run the cell.
"""

# %%
dots = k @ q[2]  # [N]: C2's query against every key
exps = (dots / math.sqrt(D)).exp()
weights_of_c2 = exps / exps.sum()

print("dot products", dots)
print("exp(score)  ", exps)
print("weights     ", weights_of_c2)
print("output      ", weights_of_c2 @ v)
figure("01.vectors", glycine, q, k, v, weights_of_c2, query=2)

# %% [markdown]
r"""
N0 and O3 tie, with a dot product of 2 and a weight of 0.35 each. On the left you can see why: their
keys reach equally far in the direction of the query, up to the dotted line. On the right, each
value pulls on the output as hard as its weight says. Because the weights are positive and add up to
1, the output always lies somewhere among the values, never outside them.

To do this for all the atoms at once, stack the queries, keys and values as the rows of matrices
$Q$, $K$ and $V$, which is what `q`, `k` and `v` already are. With the softmax taken along each row,

$$\text{out} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{D}}\right) V.$$

We then check our three lines against `gtutor`'s version. That one expects an extra middle axis for
the *heads* of section 5, so we add one of length 1 with `[:, None]`.
"""

# %%
scores = q @ k.T / math.sqrt(D)  # [N, N]: row i holds query i's scores
weights = scores.softmax(dim=1)  # [N, N]: each row adds up to 1
out = weights @ v  # [N, D]

assert_close(weights[2], weights_of_c2)
assert_close(out, dense_attention(q[:, None], k[:, None], v[:, None])[:, 0])

figure(
    "matrices",
    {"scores": scores, "weights": weights},
    graph=glycine,
    row=2,
    shared=False,
    title="The softmax turns each row of scores into weights that add up to 1",
)

# %% [markdown]
r"""
The framed row holds the numbers that you just worked out. **A row is a query and a column is a
key**, here and in every matrix of this course.

So far the bonds have played no part. C2 listens to N0, which it is not bonded to, as much as to
anyone. If we rewired the molecule, the output would not change at all. The simplest way to make the
graph matter is to let each atom attend only to its neighbours.

## 2. Multiplying is not masking

The adjacency matrix $A$ has a 1 where there is an edge and a 0 elsewhere. So it is tempting to
multiply the scores by it, entry by entry ($\circ$). You will often see the formula written that
way:

$$\operatorname{softmax}\!\left(\frac{QK^\top \circ A}{\sqrt{D}}\right) V.$$

Let us take it at its word. C2 has three neighbours. If we multiply its scores by its row of $A$ and
take the softmax, how much weight goes to the two atoms that it is *not* bonded to, N0 and itself?
Guess, then run the cell.
"""

# %%
A = glycine.adjacency()  # [N, N]

multiplied = (scores * A).softmax(dim=1)
masked = scores.masked_fill(A == 0, -torch.inf).softmax(dim=1)

print(f"C2's weight on non-neighbours, multiplied: {multiplied[2, A[2] == 0].sum():.2f}")
print(f"C2's weight on non-neighbours, masked:     {masked[2, A[2] == 0].sum():.2f}")
assert (multiplied[A == 0] > 0).all() and (masked[A == 0] == 0).all()

figure(
    "matrices",
    {"scores × A: wrong": multiplied, "non-edges set to −∞: right": masked},
    graph=glycine,
    row=2,
    label="weight",
    title="Multiplying by A leaves weight on every non-edge",
)

# %% [markdown]
r"""
Almost a quarter of C2's attention leaks. A score of 0 does not mean "ignore this atom", because
$\exp(0) = 1$. It is a perfectly ordinary score, and it even beats O4, a real neighbour whose score
happens to be negative.

To get a weight of 0 we need $\exp(s) = 0$, and so a score of $-\infty$. That is **masking**, and
the right-hand matrix shows it. The tempting formula is only correct if you read $\circ A$ as "the
other entries do not exist".

The leak grows with the graph. An atom keeps its two or three neighbours while the number of
strangers rises, and every stranger adds 1 to the softmax's total. Here are chains of carbon atoms
with random scores.
"""

# %%
lengths, leaks = [3, 5, 10, 25, 50, 100], []
for n in lengths:
    chain = Graph.from_smiles("C" * n).adjacency()
    leaky = (torch.randn(200, n, n) * chain).softmax(dim=-1)  # 200 draws of the scores
    leaks.append((leaky * (1 - chain)).sum(dim=-1).mean())
assert leaks[lengths.index(25)] > 0.85

figure(
    "lines",
    lengths,
    {"multiplied by A": leaks},
    baseline=("masked", 0),
    xlabel="atoms in the chain",
    ylabel="weight on non-neighbours",
    title="At 25 atoms, over 85% of the attention leaks",
)

# %% [markdown]
r"""
A typical drug molecule has about 25 atoms. A model with this bug would still run, and its loss
would still fall. But it would start out hardly seeing the bonds, and would have to learn large scores
just to shut out the strangers. Nothing would warn you.

Now take the vectors in hand. The widget shows C2's query and all the keys in the plane, and you can
drag each of them. Under the pictures is the softmax, with the present numbers in it.

1. Drag the query round in a circle, and then outwards. **Which of the two chooses the neighbour,
   and which decides how firmly?** Use that to reach the goal.
2. Drag the key of N0, which is no neighbour of C2. Under which rules does that change C2's weights?
"""

# %%
widget("01.plane", glycine, q, k)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. The query's direction chooses: the key that reaches furthest that way wins. Its length decides how
   firmly, for it multiplies all the scores. At the origin all three neighbours get a third.
2. Only under "all pairs". Under "multiplied by A", N0 does get weight, but its score is always 0,
   so the leak carries no information about the key at all.

</details>

A longer query acts like a lower **temperature** $T$, a number by which all the scores are divided
before the softmax. The next widget shows the three rules that the cell defines, at any temperature.

1. With the rule "masked", where does C2's weight go when $T$ is very small? And when it is very
   large?
2. Click O3, to make it the query. Why does the temperature do nothing now?
3. Switch to "multiplied by A", with O4 as the query. Can a low temperature stop the leak?
"""

# %%
rules = {
    "masked": lambda T: (scores / T).masked_fill(A == 0, -torch.inf).softmax(dim=1),
    "multiplied by A": lambda T: (scores / T * A).softmax(dim=1),
    "all pairs": lambda T: (scores / T).softmax(dim=1),
}
assert rules["masked"](0.05)[2, 3] > 0.99 and rules["multiplied by A"](0.05)[4, 2] < 0.01
widget("01.query", glycine, rules)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. At a low temperature C2 gives everything to O3, its best-scoring neighbour. At a high one the
   three neighbours get a third each, which is the plain average of lesson 0. Attention can move
   anywhere between picking one neighbour and averaging them all.
2. O3 has only one neighbour, and a softmax over one score is 1.
3. No, it makes the leak complete. O4's only real score is negative, so all the zeros beat it.

</details>
"""

# %%
quiz("01.one_neighbour")

# %% [markdown]
r"""
**Exercise 1 (easy).** Write the masked softmax for any mask. There is one case that glycine did not
show us. An atom may have no neighbour at all, like the sodium in a salt, and then its whole row is
$-\infty$. Such an atom should get weights of zero, and so an output of zeros.
"""


# %%
def masked_softmax(scores, allowed):
    """scores [N, N] floats, allowed [N, N] booleans. Returns weights [N, N].

    Each row is a softmax over its allowed entries, and 0 elsewhere.
    """
    raise NotImplementedError


check("01.masked_softmax", masked_softmax)

# %% [markdown]
r"""
## 3. Three sparse operations

Masking is correct but wasteful. We computed 25 scores and threw away 17. For a drug with 25 atoms we
would keep about 54 of 625, and for a network of 10,000 people perhaps one in a thousand.

**Sparse attention** never computes the others. In place of an $N \times N$ matrix, it keeps one
number for each edge, in the order of the edge list. Recall that an edge runs from `src` to `dst`,
and that messages travel along it. So on the edge $j \to i$, **the destination $i$ is the query**,
and the source $j$ supplies the key and the value:

$$\text{out}_i = \sum_{j \to i} w_{ij} \, v_j, \qquad
w_{ij} = \frac{\exp(s_{ij})}{\sum_{j' \to i} \exp(s_{ij'})}, \qquad
s_{ij} = \frac{q_i \cdot k_j}{\sqrt{D}}.$$

These are the same three steps as before, and each has a name. We will write each one as a plain
loop, which is slow but leaves no doubt about what it means.

### Step 1: SDDMM, a score for each edge

SDDMM stands for *sampled dense-dense matrix multiplication*. We multiply two ordinary ("dense")
matrices, $Q$ and $K^\top$, but compute only a sample of the product's entries, those where there is
an edge.
"""

# %%
edges = list(zip(glycine.src.tolist(), glycine.dst.tolist(), strict=True))  # pairs (j, i)

edge_scores = torch.zeros(E)
for e, (j, i) in enumerate(edges):
    edge_scores[e] = q[i] @ k[j] / math.sqrt(D)

assert_close(edge_scores, scores[glycine.dst, glycine.src])  # 8 of the 25 dense scores
assert edges[2:4] == [(1, 2), (2, 1)] and edge_scores[2] != edge_scores[3]
print(edge_scores)
figure("01.operation", "SDDMM", glycine, q, k, None, edge_scores, None, None, edge=5)

# %% [markdown]
r"""
The figure follows edge 5, from O3 to C2. It takes C2's row of `q` and O3's row of `k`, and fills
one cell. We draw the scores in a grid to show where they belong, but what is stored is only the
list of eight numbers printed above. A grey cell is not a zero. It does not exist. The two zeros at
the top left are different: they are real scores that happen to be 0.
It is also by accident that most bonds here score the same both ways. Edges 2 and 3, between C1 and C2, do not.

### Step 2: the sparse softmax, a weight for each edge

Edges that arrive at the same node compete with each other, and with no others. So we go over the
edges twice: first to add up each destination's total, then to divide by it.
"""

# %%
total = torch.zeros(N)
for e, (_, i) in enumerate(edges):
    total[i] += edge_scores[e].exp()

edge_weights = torch.zeros(E)
for e, (_, i) in enumerate(edges):
    edge_weights[e] = edge_scores[e].exp() / total[i]

assert_close(edge_weights, masked[glycine.dst, glycine.src])  # the same as masking
print(edge_weights)
figure(
    "01.operation", "softmax", glycine, None, None, None, edge_scores, edge_weights, None, edge=5
)

# %% [markdown]
r"""
No $-\infty$ was needed. A pair without an edge never enters a total, so it is masked for free. A
node with no incoming edge is no trouble either, since no edge ever divides by its total.

One danger remains. In 32-bit floats, `exp` overflows to infinity once a score passes about 88. The
remedy uses the fact that subtracting the same number from all of a node's scores leaves its weights
unchanged, because the factor cancels between the top and the bottom of the fraction. So libraries
subtract each node's largest score first. You will do the same in exercise 4.

### Step 3: SpMM, a weighted sum for each node

SpMM stands for *sparse matrix times dense matrix*. The sparse one holds the weights, and the dense
one is $V$. It is lesson 0's message passing, with each message multiplied by its edge's weight.
"""

# %%
sparse_out = torch.zeros(N, D)
for e, (j, i) in enumerate(edges):
    sparse_out[i] += edge_weights[e] * v[j]

assert_close(sparse_out, masked @ v)
assert_close(sparse_out, sparse_attention(glycine, q[:, None], k[:, None], v[:, None])[:, 0])
figure("01.operation", "SpMM", glycine, None, None, v, None, edge_weights, sparse_out, edge=5)

# %% [markdown]
r"""
The assertions confirm that our three loops give the same output as masked dense attention, and the
same as `gtutor`'s `sparse_attention`, which later lessons use. Notice the rhythm of the shapes:

| operation | reads | writes |
|---|---|---|
| SDDMM | two vectors per **node** | a number per **edge** |
| sparse softmax | a number per **edge** | a number per **edge** |
| SpMM | a number per **edge**, a vector per **node** | a vector per **node** |

Press Play in the widget to watch the three loops run, one edge at a time. Then pause, and follow one
edge through all three by clicking its arrow. **Take edge 0, from N0 to C1.** Before each operation,
work out the number that will appear. Its score is 0. Is its weight 0 too? Then find the edges whose
weight is exactly 1, and say what they have in common.
"""

# %%
assert edge_scores[0] == 0 and 0.19 < edge_weights[0] < 0.2
widget("01.steps", glycine, q, k, v, edge_scores, edge_weights, sparse_out)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Edge 0 gets the weight 0.20, since $\exp(0) = 1$ competes with $\exp(1.41) = 4.11$ from C2. Edges 1,
4 and 6 have weight 1. Each is the only edge that arrives at its destination.

</details>
"""

# %%
quiz("01.symmetry")

# %% [markdown]
r"""
Python loops over edges are far too slow for real use. In the next three exercises you remove them,
with the tools of lesson 0. Together your answers make a complete sparse attention that is fast,
differentiable and runs on a GPU.

**Exercise 2 (easy).** SDDMM. The checks use directed graphs, so it matters which end is the query.
"""


# %%
def sddmm(src, dst, q, k):
    """q, k [N, D]. Returns scores [E].

    for e in range(E): scores[e] = q[dst[e]] @ k[src[e]] / sqrt(D)
    """
    N, D = q.shape  # not glycine's: the check brings its own sizes
    raise NotImplementedError


check("01.sddmm", sddmm)

# %% [markdown]
r"""
**Exercise 3 (medium).** SpMM. Several edges may arrive at one node, and all of them must count.
"""


# %%
def spmm(src, dst, weights, v):
    """weights [E], v [N, D]. Returns out [N, D].

    out = zeros(N, D); for e in range(E): out[dst[e]] += weights[e] * v[src[e]]
    """
    N, D = v.shape
    raise NotImplementedError


check("01.spmm", spmm)

# %% [markdown]
r"""
**Exercise 4 (hard).** The sparse softmax. First make it work for ordinary scores. Then make it
safe, even when one node's scores are near 10,000 and another's near −10,000. You will want
`start.scatter_reduce(0, index, values, "amax")`, which is like `index_add` but keeps the largest
number that lands in each place, counting the one that `start` had there.
"""


# %%
def edge_softmax(src, dst, scores, num_nodes):
    """scores [E]. Returns weights [E].

    weights[e] = exp(scores[e]) / the sum of exp(scores[f]) over the edges f with dst[f] == dst[e]
    """
    raise NotImplementedError


check("01.edge_softmax", edge_softmax)

# %% [markdown]
r"""
## 4. The same in `dgl.sparse`

DGL has compiled versions of all three operations. Its `sparse` module presents them as linear
algebra on a **sparse matrix**, which is an edge list under another name: a list of rows, a list of
columns and a list of values. The values are all 1 unless you give others.

In DGL's sparse matrices, as in our pictures, the row is the query. Our queries are the
destinations. So the rows are `dst` and the columns are `src`, **in that order**.
"""

# %%
A_sparse = dgl.sparse.spmatrix(torch.stack([glycine.dst, glycine.src]), shape=(N, N))

S = dgl.sparse.sddmm(A_sparse, q, k.T) / math.sqrt(D)  # step 1: a sparse matrix of scores
W = S.softmax()  # step 2: over the stored entries of each row
dgl_out = dgl.sparse.spmm(W, v)  # step 3: an ordinary tensor, [N, D]

assert_close(S.val, edge_scores)
assert_close(W.val, edge_weights)
assert_close(dgl_out, sparse_out)

print("rows   ", W.row)
print("columns", W.col)
print("values ", W.val)

# %% [markdown]
r"""
Three lines replace our three loops, and `.val` holds the same eight weights that we computed
ourselves. This also explains the formula of section 2. DGL's `sddmm(A, q, k.T)` really does compute
$QK^\top \circ A$. But the result is a sparse matrix, and its `softmax` runs over the stored entries
only. The formula is right for sparse matrices and wrong for dense ones.

What if we had written `[src, dst]` by mistake? On a molecule every edge has its reverse, so the
output would be the same, and only the order of `.val` would change. To see the difference we need a **directed**
graph. Let us keep only glycine's edges that run from a lower to a higher number, so that
information should flow from N0 towards the oxygens: N0 → C1 → C2, then C2 → O3 and C2 → O4. Which
atom should then receive nothing?
"""

# %%
forward = glycine.src < glycine.dst
src, dst = glycine.src[forward], glycine.dst[forward]  # 0→1, 1→2, 2→3, 2→4

panels = {}
for name, rows, columns in [("(dst, src): right", dst, src), ("(src, dst): wrong", src, dst)]:
    pattern = dgl.sparse.spmatrix(torch.stack([rows, columns]), shape=(N, N))
    panels[name] = (dgl.sparse.sddmm(pattern, q, k.T) / math.sqrt(D)).softmax().to_dense()

right, wrong = panels.values()
assert right[0].sum() == 0 and wrong[0].sum() == 1
figure(
    "matrices",
    panels,
    graph=glycine,
    label="weight",
    title="On a directed graph, swapping rows and columns reverses the flow",
)

# %% [markdown]
r"""
No edge arrives at N0, so its row should be empty, as it is on the left. On the right N0 listens to
C1, against the direction of the edge, and it is the oxygens that hear nothing. The habit to take
from this is to **test graph code on a directed graph**, even if you only ever plan to use
molecules.

Two things still separate this toy from the attention that a real model uses.

## 5. More entries and many heads

### Why we divide by √D

Real queries and keys have more than 2 entries. A dot product is a sum of $D$ terms, and if the
entries are independent with mean 0 and variance 1, then the sum has variance $D$. So the scores spread out
like $\sqrt{D}$, which acts like lowering the temperature in the widget. Let us measure the largest
weight of an atom with three neighbours, for random queries and keys.
"""

# %%
dims, largest = [1, 4, 16, 64, 256], {"not divided": [], "divided by √D": []}
for dim in dims:
    dots = torch.einsum("nd,njd->nj", torch.randn(2000, dim), torch.randn(2000, 3, dim))
    largest["not divided"].append(dots.softmax(dim=1).amax(dim=1).mean())
    largest["divided by √D"].append((dots / math.sqrt(dim)).softmax(dim=1).amax(dim=1).mean())
assert largest["not divided"][-1] > 0.95 and max(largest["divided by √D"]) < 0.65

figure(
    "lines",
    dims,
    largest,
    baseline=("equal weights", 1 / 3),
    log="x",
    xlabel="D, the number of entries in a query",
    ylabel="largest of three weights",
    title="Without the √D, a large D puts nearly all the weight on one neighbour",
)

# %% [markdown]
r"""
Without the division, an untrained model already gives almost everything to one neighbour, picked at
random. Changing a score then hardly changes the weights, so the gradient is tiny and the choice is
hard to unlearn. With the division, attention starts out equally soft at any $D$.

### Many heads

One set of weights can express only one preference. An atom might want to know both "is there an
oxygen next to me?" and "what is on my carbon side?", and a single average would blur the two. So we
run $H$ attentions side by side, called **heads**. They share the edges, but each has its own
queries, keys and values. From now on `q`, `k` and `v` have the shape `[N, H, D]`, and each edge has
$H$ scores.

DGL's batched operations `bsddmm` and `bspmm` handle all the heads in one call. They want the heads
on the **last** axis, so we have to move the axes around on the way in and on the way out.
"""

# %%
H = 3
qs, ks, vs = torch.randn(3, N, H, D)  # three tensors of [N, H, D]

S = dgl.sparse.bsddmm(A_sparse, qs.permute(0, 2, 1), ks.permute(2, 0, 1))  # [N, D, H], [D, N, H]
W = (S / math.sqrt(D)).softmax()  # W.val is [E, H]
heads_out = dgl.sparse.bspmm(W, vs.permute(0, 2, 1)).permute(0, 2, 1)  # back to [N, H, D]

assert_close(heads_out, sparse_attention(glycine, qs, ks, vs))
per_head = W.to_dense()  # [N, N, H]
assert per_head[2].std(dim=1).max() > 0.1  # the heads disagree about C2's neighbours

figure(
    "matrices",
    {f"head {h}": per_head[:, :, h] for h in range(H)},
    graph=glycine,
    row=2,
    label="weight",
    title="The heads share the edges, but each weighs them in its own way",
)

# %% [markdown]
r"""
The filled cells are the same in all three panels, and C2's framed row is different in each. The
heads do not interact here. In lesson 2 their outputs are laid end to end and mixed by a linear map.
This is the end of the core path.

**Exercise 5 (medium).** Put sections 4 and 5 together, if you can without looking back: attention
with many heads from `dgl.sparse`, for any directed graph.
"""


# %%
def many_heads(src, dst, q, k, v):
    """q, k, v [N, H, D]. Returns [N, H, D]: sparse attention in each head."""
    N, H, D = q.shape
    raise NotImplementedError


check("01.many_heads", many_heads)

# %% [markdown]
r"""
### Another score: GAT

Attention along edges is best known from the **graph attention network**, or GAT (Veličković and others, 2018). It has our
softmax and our weighted sum, but no dot product between the query and the key. With two learned vectors $a$ and $b$, it scores the edge $j \to i$ as

$$\text{LeakyReLU}(a \cdot q_i + b \cdot k_j).$$

LeakyReLU keeps a positive number, and multiplies a negative one by 0.2. It never changes which of two numbers is larger. So the key with the largest $b \cdot k_j$
is *every* query's favourite. With a dot product, each query can have its own.

**Exercise 6 (easy).** Write GAT's scores.
"""


# %%
def gat_scores(src, dst, q, k, a, b):
    """q, k [N, D], and a, b [D]. Returns [E]."""
    raise NotImplementedError


check("01.gat_scores", gat_scores)

# %% [markdown]
r"""
## 6. What it costs

Dense attention computes $N^2$ scores per head, masked or not, and each takes $D$ multiplications.
So its work is $O(N^2 H D)$. Sparse attention computes $E$ scores per head, for $O(E H D)$. Atoms
have about two neighbours on average, so in molecules $E \approx 2N$, and the work grows only as
fast as the number of atoms.

That is the theory. But a dense matrix product is the thing that processors do best, while sparse
operations jump around in memory. So let us race them, on batches of real drug-like molecules.

A race is only worth as much as the rival. The simplest dense rival treats a batch as one large
graph, with one $N \times N$ mask. But it scores all the pairs of atoms from *different* molecules,
which nobody does in practice. People use **padding**: they fill each molecule up with dummy atoms
to the size $n$ of the largest, and give each its own $n \times n$ matrix. We add a self-loop to every
atom, real or dummy, so that no row of a mask is empty.
"""


# %%
def padded_masks(graph):
    n = graph.sizes.max()
    real = torch.arange(n) < graph.sizes[:, None]  # [molecules, n]: False for a dummy
    place = real.nonzero()[:, 1]  # [N]: each atom's number within its own molecule
    allowed = torch.eye(n, dtype=torch.bool).repeat(graph.num_graphs, 1, 1)  # [molecules, n, n]
    allowed[graph.graph_id[graph.dst], place[graph.dst], place[graph.src]] = True
    return real, allowed


def padded_attention(q, k, v, real, allowed):
    padded = q.new_zeros(3, *real.shape, *q.shape[1:])
    padded[:, real] = torch.stack([q, k, v])
    q, k, v = padded.transpose(2, 3)  # [molecules, H, n, D] each
    scores = q @ k.mT / math.sqrt(q.shape[-1])  # [molecules, H, n, n]
    weights = scores.masked_fill(~allowed[:, None], -torch.inf).softmax(dim=-1)
    return (weights @ v).transpose(1, 2)[real]  # without the dummies: [N, H, D]


# %% [markdown]
r"""
The next cell checks that all three give the same output, and times them on your computer, taking
the best of three runs. The one large mask goes to `dense_attention` as a **bias**: a matrix that is
added to the scores, here with 0 on the edges and $-\infty$ elsewhere. On 64 molecules, how far ahead
of each rival do you expect sparse attention to be?
"""

# %% tags=["nbval-ignore-output"]
molecules = load("bace").graph  # 1,513 molecules that come with the course
counts, times = [1, 4, 16, 64], {"sparse": [], "dense, padded": [], "dense, one mask": []}
for count in counts:
    graph = molecules.select(range(count)).add_self_loops()
    qkv = torch.randn(3, graph.num_nodes, 4, 16)
    real, allowed = padded_masks(graph)
    mask = torch.where(graph.adjacency() > 0, 0.0, -torch.inf)
    assert_close(padded_attention(*qkv, real, allowed), dense_attention(*qkv, bias=mask))
    assert_close(sparse_attention(graph, *qkv, backend="torch"), dense_attention(*qkv, bias=mask))
    times["sparse"].append(milliseconds(sparse_attention, graph, *qkv, backend="torch"))
    times["dense, padded"].append(milliseconds(padded_attention, *qkv, real, allowed))
    times["dense, one mask"].append(milliseconds(dense_attention, *qkv, bias=mask))

for name, scored in zip(times, [graph.num_edges, allowed.numel(), mask.numel()], strict=True):
    ratio = times[name][-1] / times["sparse"][-1]
    print(f"{name:<16}{scored:>10,} scores for each head, {ratio:5.1f} times the time of sparse")
assert mask.numel() > 20 * allowed.numel() > 400 * graph.num_edges

title = "Padding stays near sparse attention; one mask for the batch does not"
axes = {"xlabel": "molecules in the batch", "ylabel": "milliseconds"}
figure("lines", counts, times, log="xy", title=title, **axes)

# %% [markdown]
r"""
Both axes are logarithmic, so equal distances between two lines are equal ratios of time. On one molecule the three are close, because the time goes into calling
PyTorch at all. Then the one mask turns steeply upwards, and we could boast of a huge speed-up. It
would mean nothing. Padding computes over 20 times as many scores as sparse attention, but each is
so much cheaper that it is only a few times slower. On a GPU, which favours dense products even
more, it may well win. (`backend="torch"` runs our three steps. Lesson 9 makes them faster.)

So on small molecules, sparsity is a modest saving. It becomes a necessity when a *single* graph is
large, for then there is nothing to pad, and the one mask is all that dense attention can do.

Memory is the harder limit. For 100,000 nodes, one head's dense scores take 40 GB. With 200,000
edges, the sparse ones take less than 1 MB.

Sparsity has a price too. After one round, an atom knows only about its direct neighbours. Lesson 2
looks at how far information gets, and at other choices of edges.
"""

# %%
quiz("01.cost")

# %% [markdown]
r"""
**Exercise 7 (hard, but short).** An edge list may name the same edge twice. Our loops then count it
twice, but a bias of only 0 and $-\infty$ counts it once. Find the bias that makes dense attention
equal to sparse attention for *every* edge list.
"""


# %%
def edges_as_bias(src, dst, num_nodes):
    """Returns bias [N, N], with 0 for an edge that is listed once, and -inf for no edge.

    dense_attention(q, k, v, bias=bias) must equal sparse attention, even with repeated edges.
    """
    raise NotImplementedError


check("01.edges_as_bias", edges_as_bias)

# %% [markdown]
r"""
## What to remember

- Attention is a weighted average of values. The weights are a softmax of query-key dot products.
- To mask a pair, set its score to $-\infty$. A score of 0 still gets weight.
- Sparse attention is SDDMM, a softmax over each node's incoming edges, and SpMM. It equals masked
  dense attention, at a cost that grows with the edges in place of the pairs.
- On small graphs, dense attention with padding is a close rival. On one large graph it is not.
- The query is the edge's destination, which is the matrix's row. Only a directed graph tests this.
"""

# %%
tally("01")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. An average of two oxygens is the same as an average of three. What can attention therefore not
   tell about an atom's surroundings, which lesson 0's sum could? How would you give that back?
2. In a social network a few people have millions of neighbours. What does that do to each of the
   three operations?

**Next.** [Lesson 2](02_transformer_layer.ipynb) learns `q`, `k` and `v`, and builds a whole layer.

**Sources, and to read on.** Scaled dot-product attention and heads are from Vaswani and others,
*Attention Is All You Need* (2017). Their use along a graph's edges follows Dwivedi and Bresson, *A
Generalization of Transformer Networks to Graphs* (2020). The form in `dgl.sparse` follows DGL's
tutorial *Graph Transformer in a Nutshell*. Wang and others, *Deep Graph Library* (2019), explain
why SDDMM and SpMM are enough for most graph networks.
"""
