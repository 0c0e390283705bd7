# %% [markdown]
r"""
# 2 · A transformer layer from DGL's operators

**What is the difference between a transformer for text and a transformer for graphs?** The
difference is smaller than you might think. In this lesson we build a whole layer for graphs, and
run it on a graph in which every node is joined to every node. Its output then equals that of
PyTorch's own transformer layer. So the only difference is the choice of edges.

After this lesson you will be able to

- read and combine the operators of `dgl.ops`,
- build a transformer layer, and say what each of its parts is for,
- predict how far information travels through a stack of layers, and change that,
- put information on the edges, such as relative positions, and
- choose between LayerNorm and BatchNorm.

**You need** the core path of [lesson 1](01_sparse_attention.ipynb), and `torch.nn.Module`. **It
takes** 45 minutes for the core path, which is sections 1 to 4 with exercises 1 and 2, and about 100
minutes for everything. The core path is enough for lesson 3. That lesson uses the layer of section
2 with a different normalisation, which section 7 explains.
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

import networkx as nx
import torch
from torch import nn
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.attention import sparse_attention
from gtutor.compat import dgl
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import GraphTransformerLayer, TransformerLayer
from gtutor.plots import figure
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
Glycine is too small to show what several layers do, so our molecule for this lesson is paracetamol.
In its SMILES, the lower-case letters are the atoms of an aromatic ring (a flat ring, as in
benzene), and the two 1s mark the bond that closes the ring. We will often need the **distance**
between two atoms, which is the number of bonds on the shortest path between them. The library
networkx computes it for us.
"""

# %%
molecule = Graph.from_smiles("CC(=O)Nc1ccc(O)cc1")
N, E = molecule.num_nodes, molecule.num_edges

as_networkx = nx.from_numpy_array(molecule.adjacency().numpy())
distance = torch.tensor(nx.floyd_warshall_numpy(as_networkx)).long()  # [N, N]
assert distance[0, 8] == distance.max() == 7

print(molecule)
figure(
    "molecules",
    {"paracetamol": molecule},
    values=[distance[0]],
    label="bonds from C0",
    title="From C0 to O8 is 7 bonds",
)

# %% [markdown]
r"""
## 1. Operators that are named after their inputs

<!-- slide: `dgl.ops` describes lesson 1's operations in terms of edges instead of matrices. -->

Lesson 1 used `dgl.sparse`, which describes the operations in terms of matrices, rows and columns.
DGL has a second interface, `dgl.ops`, which describes them in terms of edges. It is more convenient
when the edges carry data of their own.

Think of a single edge. DGL calls its source **u**, its destination **v**, and the edge itself
**e**. An operator's name says what it computes from these:

- `u_dot_v(g, x, y)` takes, for each edge, the dot product of `x` at the source and `y` at the
  destination. The result has a row for each **edge**. This is SDDMM.
- `u_mul_e_sum(g, x, y)` multiplies `x` at the source by `y` on the edge, and sums the products at
  the destination. A name that ends in `_sum` gives a row for each **node**. This is SpMM.

The letter v now has two meanings. In an operator's *name*, v is the destination. Our *tensor* `v`
holds the values, and those are read at the source.
"""

# %%
figure("02.names")

# %% [markdown]
r"""
The arguments come in the order of the letters in the name. The key is at the source and the query
at the destination, so the call is `u_dot_v(g, k, q)`, with the key **first**.

Let us try the simplest operator. `copy_u_sum` copies each source's row onto the edge and sums at
the destination, which is lesson 0's message passing. What does it compute if every atom holds a 1?
"""

# %%
g = dgl.graph((molecule.src, molecule.dst), num_nodes=N)

dgl.ops.copy_u_sum(g, torch.ones(N))

# %% [markdown]
r"""
It counts each atom's neighbours. That count is the atom's **degree**. Atoms C1, C4 and C7 have
degree 3.

Now we write attention. Unlike `dgl.sparse`, these operators accept our layout `[N, H, D]` directly,
for $N$ nodes, $H$ heads and vectors with $D$ entries. `u_dot_v` keeps a last axis of length 1, so
the weights broadcast over the $D$ entries of the values. We check the result against
`sparse_attention`, which lesson 1 showed to be equal to our loops and to `dgl.sparse`.

<!-- slide: Attention is three operators. The key is at the source (u), so it comes before the query. -->
"""


# %%
def attend(g, q, k, v):
    scores = dgl.ops.u_dot_v(g, k, q) / math.sqrt(q.shape[-1])  # [E, H, 1]
    weights = dgl.ops.edge_softmax(g, scores)  # [E, H, 1], add up to 1 at each destination
    return dgl.ops.u_mul_e_sum(g, v, weights)  # [N, H, D]


H, D = 4, 8
q, k, v = torch.randn(3, N, H, D)
assert_close(attend(g, q, k, v), sparse_attention(molecule, q, k, v))

# %% [markdown]
r"""
### Which way does an edge point?

<!-- slide: In a molecule every edge has its reverse, so a test on a molecule cannot find swapped edges. -->

The assertion passed, so `attend` agrees with `sparse_attention` on paracetamol. But every edge of a
molecule has its reverse, so this test would not notice if we swapped `src` and `dst`. That mistake
is easy to make, because DGL's two interfaces expect the lists in opposite orders:

<!-- slide: DGL's two interfaces expect the lists in opposite orders: -->

| | build it from | the query is | layout |
|---|---|---|---|
| `dgl.sparse` | `spmatrix(stack([dst, src]))` | the row | `[N, D, H]` |
| `dgl.ops` | `graph((src, dst))` | the destination | `[N, H, D]` |

So let us test on a directed graph. We keep only the edges from a lower to a higher number, give
atom N3 a value of 1 and all others 0, and attend once. N3 is bonded to C1 and C4. Which of them
gets the 1?

<!-- slide code: none -->
"""

# %%
forward = molecule.src < molecule.dst
src, dst = molecule.src[forward], molecule.dst[forward]
right, reversed_ = dgl.graph((src, dst), num_nodes=N), dgl.graph((dst, src), num_nodes=N)
assert_close(attend(right, q, k, v), sparse_attention(Graph(src, dst, N), q, k, v))

signal, zeros = torch.eye(N)[3].view(N, 1, 1), torch.zeros(N, 1, 1)
received = [attend(graph, zeros, zeros, signal).flatten() for graph in (right, reversed_)]
assert received[0].argmax() == 4 and received[1].argmax() == 1

figure(
    "molecules",
    {
        "graph((src, dst)): C4 receives from N3": molecule,
        "graph((dst, src)): C1 receives from N3": molecule,
    },
    values=received,
    arrows=[Graph(src, dst, N), Graph(dst, src, N)],
    label="output",
    title="Values travel from source to destination",
)

# %% [markdown]
r"""
C4 gets the 1, along the edge 3 → 4. With the lists swapped, the value goes to C1. There it is
averaged with O2's value of 0, so C1's output is 0.5. Notice that N3's own output is 0 both times:
attention *replaces* a node's vector by an average of its neighbours' values. Section 2 shows how a
layer keeps the node's own vector too.
"""

# %%
quiz("02.direction")

# %% [markdown]
r"""
**Exercise 1 (easy).** For each node, add up how much its neighbours differ from it. Use two
operators from `dgl.ops` that you have not seen yet: one that puts a difference on each edge, and
one that sums the edges at each node. You can guess their names: `sub` subtracts, and `copy_e` takes
the data on the edge unchanged.
"""


# %%
def differences(src, dst, h):
    """h [N, width]. Returns [N, width].

    out = zeros(N, width); for e in range(E): out[dst[e]] += h[src[e]] - h[dst[e]]
    """
    g = dgl.graph((src, dst), num_nodes=len(h))
    raise NotImplementedError


check("02.differences", differences)

# %% [markdown]
r"""
## 2. The whole layer

<!-- slide: Learned linear maps turn each node's vector into its query, key and value. -->

So far we have chosen `q`, `k` and `v` ourselves. A layer computes them. Each node comes in with one
vector $h_i$, whose length is called the **width**. Three learned linear maps turn $h_i$ into the
query, the key and the value. Each map produces $H \cdot D$ numbers, which we split into $H$ heads.
After attention we concatenate the heads, and a fourth linear map turns them into one vector of the
original width. So $H \cdot D$ need not equal the width, although it usually does.

All nodes share these maps. That is why the same layer can run on a graph of any size.

<!-- slide: All nodes share the four linear maps, so the layer can run on a graph of any size. -->
"""


# %%
class Attention(nn.Module):
    def __init__(self, width, heads, dim, dropout):
        super().__init__()
        self.heads, self.dim = heads, dim
        self.q, self.k, self.v = (nn.Linear(width, heads * dim, bias=False) for _ in range(3))
        self.out = nn.Linear(heads * dim, width, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, g, h):  # h is [N, width]
        q, k, v = (f(h).view(-1, self.heads, self.dim) for f in (self.q, self.k, self.v))
        scores = dgl.ops.u_dot_v(g, k, q) / math.sqrt(self.dim)  # [E, H, 1]
        weights = self.dropout(dgl.ops.edge_softmax(g, scores))  # in training, some edges drop out
        mixed = dgl.ops.u_mul_e_sum(g, v, weights)  # [N, H, D]
        return self.out(mixed.flatten(1))  # [N, width]


# %% [markdown]
r"""
A transformer layer adds three more parts to attention.

- A **residual path** adds the attention's result to $h$ instead of replacing $h$. The node keeps
  its own information, and attention only has to supply a correction.
- A **feed-forward network** (FFN) is two linear maps with a ReLU between them. Attention gathers
  information from other nodes, and the FFN then processes each node alone. The FFN has a residual
  path too.
- **LayerNorm** shifts and scales each node's vector to mean 0 and variance 1, then applies a
  learned scale and shift. It keeps the numbers from growing from layer to layer.

<!-- slide: A layer is two steps, each with a residual path and a LayerNorm: -->

$$h \leftarrow \operatorname{LayerNorm}\big(h + \operatorname{Attention}(g, h)\big), \qquad
h \leftarrow \operatorname{LayerNorm}\big(h + \operatorname{FFN}(h)\big)$$
"""

# %%
figure("02.layer")

# %% [markdown]
r"""
The code follows the picture from left to right. The default sizes are those of the original
transformer, and we will use much smaller ones. Dropout sets random entries to zero during training,
to reduce overfitting. Our layer applies it in three places: on the attention weights, on the
attention's output, and inside the FFN. PyTorch's own layer also applies it to the FFN's output, so
we will compare the two layers with dropout off.

<!-- slide: The two lines of `forward` are the layer's two steps. -->
"""


# %%
class Layer(nn.Module):
    def __init__(self, width=512, heads=8, dim=64, hidden=2048, dropout=0.1):
        super().__init__()
        self.attention = Attention(width, heads, dim, dropout)
        self.dropout = nn.Dropout(dropout)
        self.norm1 = nn.LayerNorm(width)
        self.ffn = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, width)
        )
        self.norm2 = nn.LayerNorm(width)

    def forward(self, g, h):  # [N, width] in, [N, width] out
        h = self.norm1(h + self.dropout(self.attention(g, h)))
        return self.norm2(h + self.ffn(h))


# %% [markdown]
r"""
`gtutor` has this layer as `TransformerLayer`. To compare it with our `Layer`, we copy our weights
into it, and switch dropout off with `.eval()`.

<!-- slide code: none -->
"""

# %%
width = H * D
h = torch.randn(N, width)  # a stand-in for the atoms' vectors
layer = Layer(width, H, D, hidden=64).eval()

packaged = TransformerLayer(width, H, D, hidden=64).eval()
packaged.load_state_dict(layer.state_dict())
assert_close(layer(g, h), packaged(molecule, h))

for name, part in [("attention", layer.attention), ("feed-forward", layer.ffn), ("all", layer)]:
    print(f"{name:<13}{sum(p.numel() for p in part.parameters()):>6,} parameters")

# %% [markdown]
r"""
The attention's 4,096 parameters are four maps of 32 × 32. None of the parameter counts depends on
$N$ or $E$.

Are the residual paths really needed? Let us stack twelve layers with and without them. We give
every atom a self-loop, so that it can attend to itself even without a residual path. After each
layer we measure how much the atoms still differ. For this we subtract the mean vector from every
atom's vector, and divide the norm of the result by the norm of the original vectors. What do you
expect when every step replaces a vector instead of adding to it?

<!-- slide: Stack twelve untrained layers, with and without residual paths. How different will the atoms' vectors be at the end? -->
"""

# %%
looped = molecule.add_self_loops()
g_looped = dgl.graph((looped.src, looped.dst), num_nodes=N)
stack = [Layer(width, H, D, hidden=64).eval() for _ in range(12)]

states = {"whole layer": [h], "no residual paths": [h]}
for one in stack:
    states["whole layer"].append(one(g_looped, states["whole layer"][-1]))
    x = one.norm1(one.attention(g_looped, states["no residual paths"][-1]))
    states["no residual paths"].append(one.norm2(one.ffn(x)))

spread = {
    name: [((x - x.mean(0)).norm() / x.norm()).item() for x in xs] for name, xs in states.items()
}
assert spread["whole layer"][-1] > 0.5 and spread["no residual paths"][-1] < 0.2

title = "Without residual paths, the atoms soon have almost the same vector"
figure("lines", range(13), spread, xlabel="layers", ylabel="how much the atoms differ", title=title)

# %% [markdown]
r"""
Without the residual paths, most of the difference is gone after a few layers. After twelve, a model
could hardly tell an oxygen from a ring carbon. Both halves of the layer contribute: attention
averages over neighbours, and each FFN maps different inputs to more similar outputs. With the
residual paths, most of the difference remains. These layers are untrained, so the figure shows the
model at the start of training.

## 3. On a complete graph, it is the ordinary transformer

A **complete graph** has an edge from every node to every node, and here we include the self-loops.
Sparse attention on it leaves out no pair, so it should equal dense attention. Our layer should then
equal PyTorch's `nn.TransformerEncoderLayer`. That layer was written for text, independently of our
code, so the comparison is a strong test.

We copy our weights into PyTorch's layer. PyTorch keeps the maps for `q`, `k` and `v` stacked in one
matrix, and gives them biases, which we set to zero.

<!-- slide code: none -->
"""

# %%
theirs = nn.TransformerEncoderLayer(width, H, dim_feedforward=64).eval()
ours = layer.attention
with torch.no_grad():
    theirs.self_attn.in_proj_weight.copy_(torch.cat([ours.q.weight, ours.k.weight, ours.v.weight]))
    theirs.self_attn.out_proj.weight.copy_(ours.out.weight)
    theirs.self_attn.in_proj_bias.zero_()
    theirs.self_attn.out_proj.bias.zero_()
theirs.linear1, theirs.linear2 = layer.ffn[0], layer.ffn[3]
theirs.norm1, theirs.norm2 = layer.norm1, layer.norm2

dst, src = torch.ones(N, N).nonzero().T  # every pair
complete = dgl.graph((src, dst), num_nodes=N)
assert_close(layer(complete, h), theirs(h))
assert not torch.allclose(layer(g, h), theirs(h), atol=0.1)

figure(
    "02.agreement",
    theirs(h),
    {"complete graph, 121 edges": layer(complete, h), "bonds only, 22 edges": layer(g, h)},
    xlabel="PyTorch's output",
    title="On a complete graph our layer equals PyTorch's",
)

# %% [markdown]
r"""
Each dot is one of the 11 × 32 numbers in the output. On the left, all the dots lie on the diagonal,
so the two layers agree. On the right, with the same parameters but only the bonds as edges, the
dots scatter. They stay near the diagonal because the residual path adds the same `h` in both
layers.

So a transformer for text is a graph transformer whose graph is complete. A language model in which
no word attends to later words is a graph transformer whose edges only point forwards. **The edges
are an input, and we are free to choose them.**

## 4. How far does a signal travel?

One layer carries information from an atom to its neighbours. A second layer carries it on to their
neighbours. To measure this, we *nudge* one atom: we add a small vector to its input. Then we run a
stack of layers, and see how much each atom's output changes. The changes get very small, so we use
64-bit floats.

In the widget, you nudge an atom by pointing at it. **Start with C0, and raise the number of layers.
How many layers does the signal need to reach O8?** Look at the numbers as well: how strong is the
signal when it gets there? Then set four layers, and find the atoms whose signal reaches all the
others.
"""

# %%
deep = [Layer(width, H, D, hidden=64).double().eval() for _ in range(8)]
nudge = 0.01 * torch.randn(width).double()


@torch.no_grad()
def influence(source, layers):
    plain, nudged = h.double(), h.double()
    nudged[source] += nudge
    for one in deep[:layers]:
        plain, nudged = one(g, plain), one(g, nudged)
    return (nudged - plain).norm(dim=1) / nudge.norm()  # [N]


for layers in range(9):
    assert torch.equal(influence(0, layers) > 0, distance[0] <= layers)
assert influence(0, 7)[8] < 1e-4
widget("02.reach", molecule, influence, most_layers=8)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

It takes seven layers, one for each bond. The change at O8 is less than a ten-thousandth of the
nudge (1e−4 is short for $10^{-4}$). C4, C5 and C10, near the middle, need only four layers to reach
every atom.

</details>

The first assertion in the cell checks the general rule. After $L$ layers, an atom's vector depends
on the atoms at most $L$ edges away, and not at all on any other. Those atoms are its **receptive
field**. Even inside the receptive field, the signal gets weaker at every step, because it is
averaged with other messages. Training can make the signal stronger, but it cannot enlarge the
receptive field.

<!-- slide: After $L$ layers, an atom's vector depends only on the atoms at most $L$ edges away. Those atoms are its **receptive field**. -->

### Other edges on the same atoms

<!-- slide: To enlarge the receptive field, add layers or add edges. Attention's edges do not have to be the bonds. -->

To enlarge the receptive field, we can add layers, or we can add edges. The edges that attention
uses do not have to be the bonds. In the widget, click two atoms to add a shortcut (an extra edge in
each direction) between them. Point at an atom to see which atoms it now reaches. **With three
shortcuts, can every atom reach every other in three layers instead of seven?** Compare your answer
with a **hub**, which is one atom joined to all the others.
"""

# %%
with_shortcuts = nx.Graph(as_networkx)
with_shortcuts.add_edges_from([(1, 4), (1, 7)])
assert nx.diameter(as_networkx) == 7 and nx.diameter(with_shortcuts) == 3
widget("02.shortcuts", molecule, layers=3, budget=3)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Joining the two ends is the obvious choice, but it only makes a large ring. Shortcuts help more when
they share an atom. Even two are enough: join C1 to C4 and to C7. C1 is then a partial hub. With a
full hub, two layers are enough in a graph of any size.

</details>

The set of pairs that may attend is called an **attention pattern**, and any Boolean $N \times N$
matrix defines one. The next cell builds five patterns. All but the first include the 11 self-loops.
For each pattern we count the layers needed until every atom's receptive field is the whole
molecule.

<!-- slide: Any Boolean matrix defines an **attention pattern**: the set of pairs that may attend. -->
"""


# %%
def from_mask(allowed):
    dst, src = allowed.nonzero().T  # a row is a query, so the rows are the destinations
    return Graph(src, dst, len(allowed))


def layers_needed(pattern):
    return nx.floyd_warshall_numpy(nx.DiGraph(pattern.adjacency().numpy())).max()


number = torch.arange(N)
patterns = {
    "bonds": from_mask(distance == 1),
    "within 2 bonds": from_mask(distance <= 2),
    "bonds and a hub at C4": from_mask((distance <= 1) | (number == 4) | (number[:, None] == 4)),
    "a window over the numbers": from_mask((number - number[:, None]).abs() <= 1),
    "complete": from_mask(distance >= 0),
}
for name, pattern in patterns.items():
    print(f"{name:<26}{pattern.num_edges:>4} edges, layers needed: {layers_needed(pattern):.0f}")

# %% [markdown]
r"""
Look at each pattern in the widget. **Which pattern connects all atoms in two layers with the fewest
edges, and what might go wrong with it in a large molecule?** The window, in which each node attends
to the nodes numbered next to it, is a popular pattern for text. Click C10 to make it the query. Can
you see why a window makes no sense for a molecule?
"""

# %%
widget("02.patterns", molecule, patterns, layers_needed)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The hub needs only about $2N$ extra edges. But all long-range information must then pass through one
vector. (In practice the hub is an extra node, called a *virtual node*, and not one of the atoms.)

The window joins atoms whose *numbers* are close. C10 loses its edge to C4, and O8 is joined to C9,
which it is not bonded to. The order of words has a meaning, but the numbering of atoms is
arbitrary.

</details>

All the larger patterns have a drawback. On the complete graph, for example, one layer reaches every
atom, but the layer can no longer tell which atoms are bonded. Section 5 puts that information on
the edges.
"""

# %%
quiz("02.reach")

# %% [markdown]
r"""
**Exercise 2 (medium).** Compute receptive fields from the adjacency matrix alone, without networkx.
The graph may be directed. Remember that the residual path lets a node keep the information that it
already has.
"""


# %%
def within_hops(adjacency, hops):
    """adjacency [N, N], with a 1 at (i, j) for an edge j -> i. Returns [N, N] of 0s and 1s.

    Entry (i, j) is 1 if node i's output can depend on node j's input after `hops` layers.
    """
    raise NotImplementedError


check("02.within_hops", within_hops)

# %% [markdown]
r"""
That is the end of the core path.

## 5. Relative positions on the edges

<!-- slide: A score depends only on two atoms' vectors, and not on the distance between the atoms. -->

With the pattern "within 2 bonds", an atom attends to itself, to its neighbours and to their
neighbours. But each score depends only on the two atoms' vectors. If a near carbon and a far carbon
have the same vector, they get the same score.

To tell them apart, we give each edge a vector $p_{ij}$ that says how its two ends are related. This
is called a **relative position**. We use a learned vector for each distance, looked up in a table.
The score gets two more terms:

<!-- slide: Give each edge a **relative position** $p_{ij}$: a learned vector for the distance between its two ends. The score gets two more terms: -->

$$s_{ij} = \frac{q_i \cdot k_j \;+\; p_{ij} \cdot q_i \;+\; k_j \cdot p_{ij}}{\sqrt{D}}$$

With the second term, a query can prefer atoms at a certain distance, such as two bonds away. With
the third, a key can get a higher score from the atoms at a certain distance, such as its direct
neighbours. Each term is one operator. The vector $p$ is on the edge and $q$ is at the destination,
so the second term is `e_dot_v`. The key is at the source, so the third is `u_dot_e`.
"""


# %%
def relative_weights(g, q, k, p):  # p is [E, H, D]
    scores = dgl.ops.u_dot_v(g, k, q) + dgl.ops.e_dot_v(g, p, q) + dgl.ops.u_dot_e(g, k, p)
    return dgl.ops.edge_softmax(g, scores / math.sqrt(q.shape[-1]))  # [E, H, 1]


near = patterns["within 2 bonds"]
g_near = dgl.graph((near.src, near.dst), num_nodes=N)
table = torch.randn(3, H, D)  # a vector for each distance: 0, 1 and 2. A model would learn these.
p = table[distance[near.dst, near.src]]  # [E, H, D]

assert_close(
    dgl.ops.u_mul_e_sum(g_near, v, relative_weights(g_near, q, k, p)),
    sparse_attention(near, q, k, v, edge_q=p, edge_k=p),  # gtutor's: p as a query and as a key
)

# %% [markdown]
r"""
To see the effect, take the hardest case, in which all atoms have the *same* query and the same key.
Without $p$, all the scores are equal. Now we set the table by hand. The vector for one chosen
distance points the same way as the queries, and the other vectors are zero. Which atoms will C4
attend to?

<!-- slide: All atoms have the same query and key. For one chosen distance, $p$ points the same way as the queries. For the others it is zero. Which atoms will C4 attend to? -->
"""

# %%
same = torch.ones(N, 1, 2)  # one head, D = 2
rows = {}
for name, liked in [("no positions", []), ("p favours 1 bond", [1]), ("p favours 2 bonds", [2])]:
    by_hand = torch.zeros(3, 1, 2)
    by_hand[liked] = 1.0
    weights = relative_weights(g_near, same, same, by_hand[distance[near.dst, near.src]]).flatten()
    rows[name] = torch.zeros(N).index_add(0, near.src[near.dst == 4], weights[near.dst == 4])
assert rows["p favours 1 bond"][distance[4] == 1].sum() > 0.9
assert rows["p favours 2 bonds"][distance[4] == 2].sum() > 0.9

figure(
    "molecules",
    dict.fromkeys(rows, molecule),
    values=rows.values(),
    label="C4's weight",
    title="With relative positions, C4 can choose among identical atoms by distance",
)

# %% [markdown]
r"""
Without positions, C4 spreads its weight evenly over the seven atoms within two bonds, itself
included. With positions, it selects its three neighbours, or the three atoms that are two bonds
away. Each head has its own slice of the table, so one head can attend to near atoms while another
attends to far ones. `TransformerLayer` takes `p` as a third argument.

Any information about a pair of nodes can go on an edge in this way. Lesson 3 puts the kind of bond
there.

## 6. The numbering must not matter

<!-- slide: **Permutation equivariance**: if we renumber the atoms, the output's rows are renumbered in the same way, and nothing else changes. -->

We happened to give the nitrogen the number 3. Another program might give it the number 7, and the
molecule would still be paracetamol. So if we renumber the atoms, the layer's output rows should be
renumbered in the same way, and otherwise stay the same. This property is called **permutation
equivariance**.

Our layer is equivariant by construction. All nodes share the same parameters, a sum over neighbours
does not depend on their order, and node numbers are used only as indices. To test this, we shuffle
the rows of `h`, and shuffle the rows and columns of the adjacency matrix to match.

<!-- slide: To test equivariance, shuffle the rows of `h`, and shuffle the adjacency matrix to match. -->
"""

# %%
order = torch.randperm(N)  # new node i is old node order[i]
shuffled = from_mask(molecule.adjacency()[order][:, order])
g_shuffled = dgl.graph((shuffled.src, shuffled.dst), num_nodes=N)

assert_close(layer(g_shuffled, h[order]), layer(g, h)[order])  # equivariant
assert_close(layer(g_shuffled, h[order]).mean(0), layer(g, h).mean(0))  # and the mean is invariant

figure(
    "matrices",
    {
        "the layer's output": layer(g, h)[:, :9],
        "that output, shuffled": layer(g, h)[order, :9],
        "the output for shuffled input": layer(g_shuffled, h[order])[:, :9],
    },
    axes=("the first 9 features", "node"),
    label="value",
    title="Shuffling before the layer equals shuffling after it",
)

# %% [markdown]
r"""
The second and third panels are identical. The second assertion shows why equivariance is useful.
The mean over the atoms does not depend on their order, so it is **invariant**: the molecule gets
the same vector however its atoms are numbered. Lesson 3 makes its predictions from this mean.

<!-- slide: The mean over the atoms is **invariant**: the molecule gets the same vector however its atoms are numbered. -->

A transformer for text adds to each word's vector an encoding of its position in the sentence. We
must not do the same with atom numbers, because the prediction would then depend on an arbitrary
numbering. Positions in a graph have to come from its structure, as our distances did.

**Exercise 3 (medium).** We renumbered the atoms in the adjacency matrix, which takes $N^2$ memory.
Renumber them in the edge list instead. Try a small example on paper first, because the obvious
answer is wrong.
"""


# %%
def renumber(src, dst, order):
    """New node i is old node order[i]. Returns torch.stack([new_src, new_dst]), which is [2, E].

    The edges stay in their order, and each still joins the same two atoms.
    """
    raise NotImplementedError


check("02.renumber", renumber)

# %% [markdown]
r"""
## 7. LayerNorm or BatchNorm?

Both norms subtract a mean and divide by a standard deviation. They differ in the axis along which
they compute these two statistics. **LayerNorm** uses the features of one node. **BatchNorm** uses
one feature across all the nodes of the batch, whichever molecule they belong to.

<!-- slide: **LayerNorm** normalises over the features of one node. **BatchNorm** normalises one feature over all the nodes of the batch. -->
"""

# %%
figure("02.norms")

# %% [markdown]
r"""
Each norm has a drawback. LayerNorm erases how large a node's vector was compared with those of
other nodes. BatchNorm keeps that information, and Dwivedi and Bresson found that it trained graph
transformers faster and to better scores. But BatchNorm's mean and variance mix the atoms of
different molecules. So it has two modes. In training it uses the current batch, and keeps running
averages of the means and variances. In evaluation it uses those stored averages.

<!-- slide: In training, BatchNorm uses the mean and variance of the current batch. In evaluation, it uses averages stored during training. -->

`gtutor`'s version of Dwivedi and Bresson's layer is `GraphTransformerLayer`. It is our `Layer` with
BatchNorm in both places, and with biases in the linear maps. Its $D$ is the width divided by $H$,
and its FFN has twice the width. The next cell makes these changes to a `Layer`, and checks that the
two agree.

<!-- slide code: none -->
"""

# %%
batch_layer = Layer(width, H, D, hidden=2 * width, dropout=0.0)
batch_layer.norm1, batch_layer.norm2 = nn.BatchNorm1d(width), nn.BatchNorm1d(width)
for name in ["q", "k", "v", "out"]:
    setattr(batch_layer.attention, name, nn.Linear(width, width))  # now with a bias

graph_layer = GraphTransformerLayer(width, H)
graph_layer.load_state_dict(batch_layer.state_dict())
assert_close(batch_layer(g, h), graph_layer(molecule, h))

# %% [markdown]
r"""
In lesson 0, a molecule's result did not depend on its *batch mates*, the other molecules in its
batch. Is that still true? We run paracetamol alone, then in a batch with a molecule whose vectors
are rather different, and measure the largest change in paracetamol's output. We do so for both
norms, in training and in evaluation mode. In which of the four cases will the output change?

<!-- slide: Run paracetamol alone, then in a batch with another molecule. Try LayerNorm and BatchNorm, in training and in evaluation. In which cases will its output change? -->
"""

# %%
mate = Graph.from_smiles("CCCCCCCCCC")
both, h_both = batch([molecule, mate]), torch.cat([h, 2 + torch.randn(10, width)])

change = {"LayerNorm": [], "BatchNorm": []}
for name, one in zip(
    change, [TransformerLayer(width, H, D, 64, dropout=0), graph_layer], strict=True
):
    for training in [True, False]:
        one.train(training)
        change[name].append((one(both, h_both)[:N] - one(molecule, h)).abs().max())
assert change["BatchNorm"][0] > 0.5 and max(*change["LayerNorm"], change["BatchNorm"][1]) < 1e-4

figure(
    "bars",
    ["model.train()", "model.eval()"],
    change,
    ylabel="largest change in the output",
    title="The other molecules in a batch matter only to BatchNorm, and only in training",
)

# %% [markdown]
r"""
Only BatchNorm in training mode depends on the batch mates. With large shuffled batches, that adds a
little harmless noise to training. In prediction it would be a bug, so **call `model.eval()` before
you predict**.

There is one special case. A batch of a single atom has no variance, so PyTorch's BatchNorm raises
an error on it in training. `GraphTransformerLayer` uses the stored averages in that case.
"""

# %%
quiz("02.batch_norm")

# %% [markdown]
r"""
**Exercise 4 (easy).** Write the step "add, then LayerNorm" from means and variances, without `nn`,
and without the learned scale and shift.
"""


# %%
def post_norm(h, update):
    """h, update [N, width]. With x = h + update, returns (x - mean) / sqrt(variance + 1e-5).

    Each node has its own mean and variance. The variance is the mean of the squared deviations.
    """
    raise NotImplementedError


check("02.post_norm", post_norm)

# %% [markdown]
r"""
**Exercise 5 (hard).** Relative positions changed only the attention *weights*. In lesson 3 we also
want a bond to change the *message*, since an oxygen on a double bond differs chemically from an
oxygen on a single bond. So a vector $e_{ij}$ for the bond is added to both the key and the value:

<!-- slide: To let a bond change the message as well as the weight, add its vector $e_{ij}$ to both the key and the value: -->

$$s_{ij} = \frac{q_i \cdot (k_j + e_{ij})}{\sqrt{D}}, \qquad
\text{out}_i = \sum_{j \to i} w_{ij} \, (v_j + e_{ij}).$$

Build this from `dgl.ops`. It is what `GraphTransformerLayer` does when it is given a third
argument.
"""


# %%
def edge_attention(src, dst, q, k, v, e):
    """q, k, v [N, H, D]; e [E, H, D]. Returns [N, H, D]."""
    raise NotImplementedError


check("02.edge_attention", edge_attention)

# %% [markdown]
r"""
## What to remember

- In `dgl.ops`, u is the source, v the destination and e the edge. Attention is `u_dot_v(g, k, q)`,
  `edge_softmax` and `u_mul_e_sum`.
- A layer is attention and a feed-forward network, each with a residual path and a norm. Only
  attention uses the edges.
- On a complete graph, our layer is the ordinary transformer layer.
- After $L$ layers, a node depends on the nodes at most $L$ edges away.
- Information about a pair of nodes goes on their edge. Node numbers must never be an input.
- With BatchNorm, the molecules of a batch affect each other until you call `model.eval()`.
"""

# %%
tally("02")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. You can afford 4 layers and about $10N$ edges for proteins of 1,000 nodes. Which pattern would
   you choose, and what would you put on its edges?
2. C5 and C10 are in symmetric places in paracetamol. By equivariance, they get the same output
   whenever the inputs have the same symmetry. When do you want that, and when is it a limitation?

**Next.** [Lesson 3](03_graph_transformer_molhiv.ipynb) stacks these layers into a model, and trains
it on real molecules.

**Sources, and to read on.** The layer is that of Vaswani and others, *Attention Is All You Need*
(2017). Building it from DGL's operators follows a short public example, *Efficient Sparse
Transformer implementation with DGL's builtin operators* (2020). For relative positions, see Shaw,
Uszkoreit and Vaswani, *Self-Attention with Relative Position Representations* (2018). The BatchNorm
layer is from Dwivedi and Bresson, *A Generalization of Transformer Networks to Graphs* (2020). Adding
a bond's vector to the key and the value is from Shi and others, *Masked Label Prediction* (2021).
"""
