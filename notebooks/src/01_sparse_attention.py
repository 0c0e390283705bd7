# %% [markdown]
r"""
# 1 · Sparse attention

**How can an atom decide how much weight to give each neighbour, without computing anything for the
other atoms?** In a transformer for text, every word attends to every word: it takes a weighted
average over all of them. On a graph we often want a node to attend only to its neighbours. That is
easy to get wrong. Doing it cheaply takes three operations, which are the core of every graph
library.

After this lesson you will be able to

- compute attention by hand,
- restrict it to a graph's edges, and say why the obvious way to do so is wrong,
- write the three sparse operations (SDDMM, the sparse softmax and SpMM) yourself, and call them
  from `dgl.sparse`, and
- say what dense and sparse attention cost as the graph grows.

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

<!-- slide: Attention is a weighted average, whose weights are computed from the atoms' own vectors. -->

We use glycine for the whole lesson. It has $N = 5$ atoms and $E = 8$ edges. Most examples follow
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
replaces that sum by a *weighted* average, and computes the weights from the atoms' own vectors. For
this, each atom $i$ has three vectors with $D$ entries each:

<!-- slide: Each atom $i$ has three vectors with $D$ entries each: -->

- a **query** $q_i$, which says what the atom is looking for,
- a **key** $k_i$, which other atoms compare with their queries, and
- a **value** $v_i$, which the atom sends to the atoms that attend to it.

In a real model, three learned linear maps compute these from the atom's vector $h_i$. We will build
the maps in lesson 2. Here we choose the vectors by hand, with $D = 2$ and small whole numbers, so
that you can check every step on paper.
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
at `k` above. Which atoms will get the most weight? Work it out before you look at the output.

<!-- slide: C2's query is $(1, 1)$. The keys are N0 $(2, 0)$, C1 $(0, 1)$, C2 $(-1, 1)$, O3 $(1, 1)$ and O4 $(-1, 0)$. Which atoms will get the most weight? -->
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
N0 and O3 tie, with a dot product of 2 and a weight of 0.35 each. The left panel shows why: their
keys extend equally far in the direction of the query, up to the dotted line. The right panel shows
the output, which is the weighted average of the values. Because the weights are positive and add up
to 1, the output always lies in the region between the values.

To compute attention for all the atoms at once, stack the queries, keys and values as the rows of
matrices $Q$, $K$ and $V$. In the code these are `q`, `k` and `v`. With the softmax taken along each
row,

$$\text{out} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{D}}\right) V.$$

The next cell computes this in three lines, and checks the result against `gtutor`'s
`dense_attention`. That function expects an extra middle axis for the *heads* of section 5, so we
add an axis of length 1 with `[:, None]`.

<!-- slide: Dense attention takes three lines. A row is a query, and a column is a key. -->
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

So far we have not used the bonds. C2 is not bonded to N0, yet no atom gets more of C2's weight than
N0 does. If we changed the bonds, the output would not change at all. The simplest way to make the
graph matter is to let each atom attend only to its neighbours.

## 2. Multiplying is not masking

<!-- slide: We want each atom to attend only to its neighbours. The obvious way to do that is wrong. -->

The adjacency matrix $A$ has a 1 where there is an edge and a 0 elsewhere. So it is tempting to
multiply the scores by $A$, entry by entry ($\circ$). You will often see the formula written that
way:

$$\operatorname{softmax}\!\left(\frac{QK^\top \circ A}{\sqrt{D}}\right) V.$$

Let us compute exactly what the formula says. C2 has three neighbours. If we multiply its scores by
its row of $A$ and take the softmax, how much weight goes to the two atoms that it is *not* bonded
to, N0 and itself? Guess before you look at the output.

<!-- slide: Multiply C2's scores by its row of $A$, and take the softmax. How much weight goes to the two atoms that C2 is *not* bonded to? -->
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
Almost a quarter of C2's weight goes to non-neighbours. We call this weight the *leak*. A score of 0
does not mean "ignore this atom", because $\exp(0) = 1$. Each non-neighbour even gets more weight
than O4, a real neighbour whose score is negative.

To get a weight of 0 we need $\exp(s) = 0$, and so a score of $-\infty$. Setting the scores of
non-edges to $-\infty$ is called **masking**, and the right-hand matrix shows the result. The
formula above is only correct if $\circ A$ means "leave the other entries out of the softmax".

<!-- slide: A score of 0 still gets weight, because $\exp(0) = 1$. **Masking** sets the score of each non-edge to $-\infty$, which gives a weight of 0. -->

The leak grows with the graph. An atom in a larger molecule still has two or three neighbours, but
it has more non-neighbours, and each of those adds 1 to the softmax's denominator. The next cell
measures the leak on chains of carbon atoms with random scores.

<!-- slide: The weight on non-neighbours is the *leak*. With scores multiplied by $A$, how does it change as the molecule grows? -->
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
would still fall, so nothing would warn you. But at the start of training the model would almost
ignore the bonds. It would have to learn large scores just to reduce the weight on non-neighbours.

The widget shows C2's query and all the keys in the plane, and you can drag each of them. Under the
pictures is the softmax formula, with the current numbers in it. You can choose among three rules:
"masked", "multiplied by A", and "all pairs", which is dense attention.

<!-- slide: The widget shows C2's query and all the keys. You can drag each of them. -->

1. Drag the query round in a circle, and then outwards. **Does the query's direction or its length
   decide which neighbour gets the most weight? What does the other one change?** Use both answers
   to reach the widget's goal.
2. Drag the key of N0, which is not a neighbour of C2. Under which rules does that change C2's
   weights?
"""

# %%
widget("01.plane", glycine, q, k)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. The direction decides the neighbour: the key that reaches furthest that way gets the most weight.
   The length multiplies all the scores, so a longer query makes the weights more unequal. With the
   query at the origin, each of the three neighbours gets a third.
2. Only under "all pairs". Under "multiplied by A", N0 does get weight, but its score is always 0,
   so that weight does not depend on N0's key.

</details>

A **temperature** $T$ is a number by which all the scores are divided before the softmax. So a
longer query acts like a lower temperature. The next widget shows the same three rules at any
temperature.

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

1. At a low temperature C2 gives all its weight to O3, the neighbour with the highest score. At a
   high temperature the three neighbours get a third each, which is the plain mean of lesson 0. So
   attention can do anything from picking one neighbour to averaging them all.
2. O3 has only one neighbour, and a softmax over one score is 1.
3. No, all the weight then leaks. O4's score for its only neighbour is negative, so the zeros of the
   non-neighbours are the highest scores.

</details>
"""

# %%
quiz("01.one_neighbour")

# %% [markdown]
r"""
**Exercise 1 (easy).** Write the masked softmax for any mask. One case does not occur in glycine. An
atom may have no neighbour at all, like the sodium in a salt, and then its whole row is $-\infty$.
Such an atom should get weights of zero, and so an output of zeros.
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

<!-- slide: Masking computes all the scores, and discards most of them. **Sparse attention** computes one score for each edge. -->

Masking is correct but wasteful. We computed 25 scores and discarded 17. For a drug with 25 atoms we
would keep about 54 of 625, and for a social network of 10,000 people perhaps one in a thousand.

**Sparse attention** never computes the scores of non-edges. In place of an $N \times N$ matrix, it
keeps one number for each edge, in the order of the edge list. Recall that an edge runs from `src`
to `dst`, and that messages travel along it. So on the edge $j \to i$, **the destination $i$
supplies the query**, and the source $j$ supplies the key and the value:

<!-- slide: On the edge $j \to i$, the destination $i$ supplies the query, and the source $j$ supplies the key and the value: -->

$$\text{out}_i = \sum_{j \to i} w_{ij} \, v_j, \qquad
w_{ij} = \frac{\exp(s_{ij})}{\sum_{j' \to i} \exp(s_{ij'})}, \qquad
s_{ij} = \frac{q_i \cdot k_j}{\sqrt{D}}.$$

These are the same three steps as before: score, normalise and average. The sparse form of each step
has a name. We will write each as a plain loop, which is slow but shows exactly what is computed.

### Step 1: SDDMM, a score for each edge

**SDDMM** stands for *sampled dense-dense matrix multiplication*. We multiply two ordinary ("dense")
matrices, $Q$ and $K^\top$, but compute only those entries of the product where there is an edge.

<!-- slide: Compute only those entries of $QK^\top$ where there is an edge. -->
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
The figure follows edge 5, from O3 to C2. SDDMM takes C2's row of `q` and O3's row of `k`, and fills
one cell. We draw the scores in a grid to show where they belong, but only the eight numbers printed
above are stored. A grey cell is not a zero: nothing is stored there. The two zeros at the top left
are real scores that happen to be 0.

Most bonds here have the same score in both directions, but only by accident. Edges 2 and 3, between
C1 and C2, have different scores.

### Step 2: the sparse softmax, a weight for each edge

The **sparse softmax** normalises the scores of the edges that arrive at the same node. So we loop
over the edges twice. The first loop adds up $\exp(s)$ at each destination, and the second divides
each edge's $\exp(s)$ by that total.

<!-- slide: Add up $\exp(s)$ at each destination. Then divide each edge's $\exp(s)$ by that total. -->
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
No $-\infty$ was needed. A pair without an edge never enters a total, so it needs no mask. A node
with no incoming edge has a total of 0, but no edge ever divides by that total.

One danger remains. In 32-bit floats, `exp` overflows to infinity once a score passes about 88. To
prevent this, libraries first subtract each node's largest score from all of that node's scores. The
weights do not change, because the numerator and the denominator are multiplied by the same factor.
You will do the same in exercise 4.

<!-- slide: `exp` overflows once a score passes about 88. So first subtract each node's largest score from all its scores. The weights do not change. -->

### Step 3: SpMM, a weighted sum for each node

**SpMM** stands for *sparse matrix times dense matrix*. The sparse matrix holds the weights, and the
dense matrix is $V$. SpMM is lesson 0's message passing, with each message multiplied by its edge's
weight.

<!-- slide: SpMM is message passing, with each message multiplied by its edge's weight. -->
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
same as `gtutor`'s `sparse_attention`, which later lessons use. Notice that the data goes from the
nodes to the edges, and back to the nodes:

<!-- slide: The data goes from the nodes to the edges, and back to the nodes: -->

| operation | reads | writes |
|---|---|---|
| SDDMM | two vectors per **node** | a number per **edge** |
| sparse softmax | a number per **edge** | a number per **edge** |
| SpMM | a number per **edge**, a vector per **node** | a vector per **node** |

Press Play in the widget to watch the three loops run, one edge at a time. Then pause, and click an
edge's arrow to follow that edge through all three loops. **Take edge 0, from N0 to C1. Its score
is 0. Is its weight 0 too?** Before each operation, work out the number that will appear. Then find
the edges whose weight is exactly 1, and say what they have in common.
"""

# %%
assert edge_scores[0] == 0 and 0.19 < edge_weights[0] < 0.2
widget("01.steps", glycine, q, k, v, edge_scores, edge_weights, sparse_out)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Edge 0 gets the weight 0.20. It contributes $\exp(0) = 1$ to C1's total, and the edge from C2
contributes $\exp(1.41) = 4.11$. Edges 1, 4 and 6 have weight 1. Each is the only edge that arrives
at its destination.

</details>
"""

# %%
quiz("01.symmetry")

# %% [markdown]
r"""
Python loops over edges are far too slow for real use. In the next three exercises you replace the
loops by the tensor operations of lesson 0. Together your answers make a complete sparse attention
that is fast, is differentiable and runs on a GPU.

**Exercise 2 (easy).** SDDMM. In the check's graphs an edge need not have a reverse edge, so it
matters which end supplies the query.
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
**Exercise 4 (hard).** The sparse softmax. First make it work for ordinary scores. Then make it work
even when one node's scores are near 10,000 and another's near −10,000. You will need
`start.scatter_reduce(0, index, values, "amax")`. It is like `index_add`, but takes the maximum in
place of the sum. At each position, the number already in `start` also takes part in the maximum.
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
algebra on a **sparse matrix**. A sparse matrix is stored like an edge list, as three lists: the
rows, the columns and the values of its entries. The values are all 1 unless you give others.

In DGL's sparse matrices, as in our pictures, the row is the query. Our queries are at the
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

<!-- slide: $QK^\top \circ A$ is right for a sparse matrix, whose softmax runs over the stored entries only. For a dense matrix it is wrong. -->

What if we had written `[src, dst]` by mistake? In a molecule every edge has its reverse, so the
output would be the same, and only the order of `.val` would change. To see the mistake we need a
**directed** graph, in which an edge need not have a reverse. Let us keep only glycine's edges that
run from a lower to a higher number: N0 → C1, C1 → C2, C2 → O3 and C2 → O4. Which atom should then
receive nothing?

<!-- slide: Keep only the edges N0 → C1, C1 → C2, C2 → O3 and C2 → O4. Which atom should receive nothing? And what if we swap `src` and `dst` by mistake? -->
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
    title="On a directed graph, swapping rows and columns reverses the edges",
)

# %% [markdown]
r"""
No edge arrives at N0, so its row should be empty, as it is on the left. On the right, N0 attends to
C1, against the direction of the edge, and the oxygens receive nothing. So **test graph code on a
directed graph**, even if you only plan to use molecules.

<!-- slide: A molecule hides a swap of `src` and `dst`, because every edge has its reverse. Test graph code on a directed graph. -->

## 5. More entries and many heads

The attention in a real model differs from our example in two ways: its vectors are longer, and it
has several heads.

### Why we divide by √D

<!-- slide: With random entries of variance 1, a dot product has standard deviation $\sqrt{D}$. Dividing by $\sqrt{D}$ keeps the scores the same size for any $D$. -->

Real queries and keys have more than 2 entries. A dot product is a sum of $D$ terms. If the entries
are independent with mean 0 and variance 1, that sum has variance $D$, and so standard deviation
$\sqrt{D}$. Without the division, a larger $D$ therefore acts like a lower temperature. Let us
measure the largest weight of an atom with three neighbours, for random queries and keys.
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
Without the division, an untrained model with a large $D$ gives almost all the weight to one random
neighbour. Changing a score then hardly changes the weights, so the gradient is tiny, and training
can hardly correct the choice. With the division, the weights start out about equally spread at any
$D$.

### Many heads

<!-- slide: One set of weights gives only one weighted average. So we run $H$ attentions, called **heads**, on the same edges, each with its own queries, keys and values. -->

One set of weights gives an atom only one weighted average. An atom might need information both from
an oxygen neighbour and from a carbon neighbour, and a single average would mix the two. So we run
$H$ attentions side by side, called **heads**. They share the edges, but each has its own queries,
keys and values. From now on `q`, `k` and `v` have the shape `[N, H, D]`, and each edge has $H$
scores.

DGL's batched operations `bsddmm` and `bspmm` handle all the heads in one call. They expect the
heads on the **last** axis, so we permute the axes of the inputs and of the output.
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
heads do not interact here. In lesson 2 their outputs are concatenated and mixed by a linear map.
This is the end of the core path.

**Exercise 5 (medium).** Use `dgl.sparse` to write attention with many heads, for any directed
graph. Try to do it without looking back at sections 4 and 5.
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

Attention along edges is best known from the **graph attention network**, or GAT (Veličković and
others, 2018). GAT has our softmax and our weighted sum, but no dot product between the query and
the key. With two learned vectors $a$ and $b$, it scores the edge $j \to i$ as

$$\text{LeakyReLU}(a \cdot q_i + b \cdot k_j).$$

LeakyReLU leaves a positive number unchanged, and multiplies a negative number by 0.2. It never
changes which of two numbers is larger. So *every* query ranks the keys in the same order, that of
$b \cdot k_j$. With a dot product between the query and the key, each query can rank the keys
differently.

<!-- slide: In GAT, every query ranks the keys in the same order, that of $b \cdot k_j$. With $q_i \cdot k_j$, each query can have its own order. -->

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

<!-- slide: Dense attention takes $O(N^2 H D)$ work, and sparse attention takes $O(E H D)$. In molecules, $E \approx 2N$. -->

Dense attention computes $N^2$ scores per head, masked or not, and each takes $D$ multiplications.
So its work is $O(N^2 H D)$. Sparse attention computes $E$ scores per head, for $O(E H D)$. Atoms
have about two neighbours on average, so in molecules $E \approx 2N$, and the work grows only as
fast as the number of atoms.

Those are counts of operations, not times. Processors are very fast at dense matrix products, while
sparse operations are slowed by reading from scattered places in memory. So let us time both, on
batches of real drug-like molecules.

The comparison needs a fair dense baseline. The simplest baseline treats a batch as one large graph,
with one $N \times N$ mask. But that also scores all the pairs of atoms from *different* molecules,
which nobody does in practice. The usual method is **padding**: add dummy atoms to each molecule
until it has the size $n$ of the largest, and give each molecule its own $n \times n$ matrix. We add
a self-loop to every atom, real or dummy, so that no row of a mask is empty.

<!-- slide: The fair dense baseline is **padding**: fill each molecule with dummy atoms to the size $n$ of the largest, and give it its own $n \times n$ mask. -->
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
The next cell checks that the three methods give the same output. It then times them on the computer
that runs the cell, taking the best of three runs. The one large mask goes to `dense_attention` as a
**bias**: a matrix that is added to the scores, here with 0 on the edges and $-\infty$ elsewhere. On
64 molecules, how many times faster than each dense method do you expect sparse attention to be?

<!-- slide: We time sparse attention, padding, and one large mask for the whole batch. On 64 molecules, how many times faster than each dense method will sparse attention be? -->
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

title = "Padding is a few times slower than sparse attention; one mask is far slower"
axes = {"xlabel": "molecules in the batch", "ylabel": "milliseconds"}
figure("lines", counts, times, log="xy", title=title, **axes)

# %% [markdown]
r"""
Both axes are logarithmic, so equal distances between two lines mean equal ratios of time. On one
molecule the three methods are close, because most of the time is the fixed cost of calling PyTorch.
On larger batches the one large mask is far slower, but a speed-up over so weak a baseline means
little. Padding computes over 20 times as many scores as sparse attention. Each score is so much
cheaper, though, that padding is only a few times slower. On a GPU, which favours dense products
even more, padding may be the faster method. (`backend="torch"` runs our three steps. Lesson 9 makes
them faster.)

So on small molecules, sparse attention saves a modest amount of time. It becomes necessary when a
*single* graph is large. Padding cannot help then, and dense attention must compute all $N^2$
scores.

Memory is a stricter limit than time. For 100,000 nodes, one head's dense scores take 40 GB. With
200,000 edges, the sparse scores take less than 1 MB.

<!-- slide: On one large graph, only sparse attention fits in memory. With 100,000 nodes and 200,000 edges, one head's scores take 40 GB if dense, and under 1 MB if sparse. -->

Sparse attention has a drawback too. After one round, an atom has information only from its direct
neighbours. Lesson 2 looks at how far information travels, and at other choices of edges.
"""

# %%
quiz("01.cost")

# %% [markdown]
r"""
**Exercise 7 (hard, but short).** An edge list may contain the same edge twice. Our loops then count
it twice, but a bias of only 0 and $-\infty$ counts it once. Find the bias that makes dense
attention equal to sparse attention for *every* edge list.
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
  dense attention, but its cost grows with $E$ and not with $N^2$.
- On small graphs, dense attention with padding is only a few times slower. On one large graph,
  padding does not help.
- The query is at the edge's destination, which is the matrix's row. Only a directed graph tests
  this.
"""

# %%
tally("01")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. An average of two oxygens is the same as an average of three. What information about an atom's
   neighbours does lesson 0's sum keep, and attention lose? How would you give the model that
   information?
2. In a social network a few people have millions of neighbours. How does that affect each of the
   three operations?

**Next.** [Lesson 2](02_transformer_layer.ipynb) computes `q`, `k` and `v` with learned maps, and
builds a whole layer.

**Sources, and to read on.** Scaled dot-product attention and heads are from Vaswani and others,
*Attention Is All You Need* (2017). Their use along a graph's edges follows Dwivedi and Bresson, *A
Generalization of Transformer Networks to Graphs* (2020). The form in `dgl.sparse` follows DGL's
tutorial *Graph Transformer in a Nutshell*. Wang and others, *Deep Graph Library* (2019), explain
why SDDMM and SpMM are enough for most graph networks.
"""
