# %% [markdown]
r"""
# 9 · Fused attention

**Your processor can do something like a hundred billion operations a second. Sparse attention uses
about one per cent of that. Where does the rest go, and can we have it back?** The three operations
of lesson 1 are the right way to think about attention, and a slow way to run it. In this lesson we
find out why, on your own machine, and write a kernel that does all three at once. The same idea, on
a GPU, is called FlashAttention.

After this lesson you will be able to

- count an operation's bytes and arithmetic, and say which of the two limits it,
- derive a softmax that needs only one pass, and its backward pass,
- write a compiled kernel that PyTorch can train through, and
- predict what a faster kernel will do for a whole model.

**You need** [lesson 1](01_sparse_attention.ipynb), and the chain rule. Section 7 times the model of
[lesson 3](03_graph_transformer_molhiv.ipynb). **It takes** about two hours. For a core path of 45
minutes, read sections 1 to 4, 6 and 7, and leave section 5 and the exercises for later. Run every
cell on the way. All the times are measured as you go, so close other programs, and expect your
numbers to differ from anyone else's.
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

import numba
import numpy as np
import torch
from torch.testing import assert_close

from gtutor import Graph
from gtutor.attention import sparse_attention
from gtutor.datasets import load
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.measure import megabytes, milliseconds
from gtutor.models import build_model
from gtutor.ops import edge_softmax
from gtutor.plots import figure
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. Count the bytes

We need a graph that is large enough to time. It has $N$ = 16,384 nodes, and each listens to 16
random others, which makes $E$ = 262,144 edges. There are $H$ = 8 heads of $D$ = 16 numbers, and a
number takes 4 bytes. So `q`, `k` and `v` take 8 MB each.

Here is lesson 1's attention in plain PyTorch, with a name for everything that it makes on the way.
Before you run it, guess: how many megabytes does it hold at its peak?
"""

# %%
N, H, D = 16_384, 8, 16
E = 16 * N
graph = Graph(torch.randint(N, (E,)), torch.arange(E) // 16, N)
q, k, v = torch.randn(3, N, H, D)


def three_steps(graph, q, k, v):
    queries, keys = q.index_select(0, graph.dst), k.index_select(0, graph.src)  # [E, H, D] each
    scores = (queries * keys).sum(dim=2) / math.sqrt(q.shape[2])  # [E, H]
    weights = edge_softmax(graph, scores)  # [E, H]
    messages = weights[:, :, None] * v.index_select(0, graph.src)  # [E, H, D]
    return torch.zeros_like(v).index_add_(0, graph.dst, messages)  # [N, H, D]


exact = three_steps(graph, q, k, v)
held = megabytes(three_steps, graph, q, k, v)
assert held > 50 * exact.nbytes / 1e6
print(
    f"the result takes {exact.nbytes / 1e6:.0f} MB; on the way it holds over {held // 100 * 100:.0f} MB"
)

# %% [markdown]
r"""
Every tensor of shape `[E, H, D]` takes 134 MB. The processor has a small, fast memory of its own,
the **cache**, of perhaps 10 to 30 MB. These tensors do not fit into it. So each is written out to
the main memory, only to be read back by the next operation and thrown away.

Let us count that **traffic**. We call one head's $D$ numbers a *vector*. To *gather* is to copy a
node's row to each of its edges, as `index_select` does. For each edge and head, that reads one
vector and writes one. The product reads two and writes one, and so on. The scores are single
numbers, and hardly count.

The arithmetic is quickly counted too. The dot product takes $D$ multiplications and $D$ additions,
and so does the weighted sum. That is $4D$ **floating-point operations**, or FLOP, for each edge and
head.
"""

# %%
vectors_moved = {  # read + written, for each edge and head
    "gather the queries": 1 + 1,
    "gather the keys": 1 + 1,
    "multiply them": 2 + 1,
    "sum to scores": 1 + 0,
    "gather the values": 1 + 1,
    "weight them": 1 + 1,
    "add up at the nodes": 1 + 0,
}
traffic = {step: count * E * H * D * 4 for step, count in vectors_moved.items()}  # bytes
operations, moved = 4 * E * H * D, sum(traffic.values())
assert round(moved / operations) == 13

title = f"{moved / 1e9:.1f} GB are moved for {operations / 1e9:.2f} billion operations"
figure("09.costs", {step: n / 1e6 for step, n in traffic.items()}, xlabel="MB", title=title)

# %% [markdown]
r"""
That is 13 bytes for each operation. Is that a lot? It depends on the machine.

## 2. The roofline of your machine

Two numbers describe a machine well enough. Its **peak** is the most operations that it can do in a
second, and a large matrix product comes close to that. Its **bandwidth** is the most bytes that it
can move in a second, and a plain copy comes close to that.

A piece of code is described by its **intensity**, its operations per byte. Fetching and computing
go on at the same time, so the slower of the two sets the pace. The memory delivers at most
`bandwidth` bytes a second, and each byte is good for `intensity` operations. So

$$\text{speed} \le \min(\text{peak},\; \text{bandwidth} \times \text{intensity}).$$

On logarithmic axes, that bound is a slope and then a flat line, which is why it is called a
**roofline**. A GFLOP is a billion operations. Let us measure your roof, and see where attention
stands under it.
"""

# %% tags=["nbval-ignore-output"]
square, here, there = torch.randn(1500, 1500), torch.ones(50_000_000), torch.ones(50_000_000)
peak = 2 * 1500**3 / milliseconds(torch.mm, square, square) / 1e6  # GFLOP/s
bandwidth = 2 * here.nbytes / milliseconds(there.copy_, here) / 1e6  # GB/s, read and written
del here, there

slow = milliseconds(three_steps, graph, q, k, v)
points = {"three steps, measured": (operations / moved, operations / slow / 1e6)}
print(f"{slow:.0f} ms, which is {operations / slow / 1e6 / peak:.1%} of the peak")
assert peak > 0 and bandwidth > 0

figure("09.roofline", peak, bandwidth, points, title="Attention stands far out under the slope")

# %% [markdown]
r"""
On most machines the corner of the roof lies between 1 and 10 operations per byte, and we have one
thirteenth. Code under the slope is called **memory-bound**: the arithmetic units spend their time
waiting, and cleverer arithmetic would gain nothing. Our dot probably lies well below even the
slope. A copy runs straight through memory that is ready, whereas a gather jumps about, and the
operating system has to clear the memory for each new tensor.

The way up is to the right: the same operations on fewer bytes. Suppose that we handled one node at
a time, from start to finish. We would read its query once. For each edge we would read a key and a
value, use them, and forget them. And we would write the output once. To run several operations as
one loop like this is to **fuse** them, and the compiled loop is called a **kernel**.

The widget shows the *most* that your roof allows each form, and the linear layer that makes `q`. So
its dots are bounds, and not measurements. **Can any degree or any $D$ bring the fused form to the
flat part? Which of the three dots moves with $D$, and why?**
"""


# %% tags=["nbval-ignore-output"]
def intensities(degree, dim):
    work = 4 * dim * degree  # for one node and head
    unfused = 4 * degree * (13 * dim + 8)  # bytes, with 8 single numbers for the softmax
    fused = 4 * dim * (2 * degree + 2)  # a key and a value for each edge; the query; the output
    linear = 2 * (H * dim) ** 2 / (4 * 2 * H * dim)  # for one node, with the weights in the cache
    return {"three steps": work / unfused, "fused": work / fused, "linear layer": min(linear, 100)}


assert intensities(256, 256)["fused"] < 0.5 and intensities(16, 16)["linear layer"] == 32
widget("09.roofline", peak, bandwidth, intensities)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The fused form never passes half an operation per byte, because each number of a key or a value is
fetched for one multiplication and one addition. Fusing moves about six times fewer bytes, but
sparse attention stays memory-bound. A linear layer uses each input number once for every output, so
its intensity grows with the width. (The widget stops it at 100.)

</details>
"""

# %%
quiz("09.upgrade")

# %% [markdown]
r"""
**Exercise 1 (easy).** A program runs several steps, one after the other. Find the least time that
the roofline allows it.
"""


# %%
def least_time(operations, traffic, peak, bandwidth):
    """operations and traffic are [steps]; peak and bandwidth are per second. Returns one number."""
    raise NotImplementedError


check("09.least_time", least_time)

# %% [markdown]
r"""
## 3. A softmax in one pass

There is a catch. We want to use each value as soon as we have its score. But the safe softmax of
lesson 1 first needs the node's largest score, and then the total, before it can give a single
weight. That looks like three passes over the edges.

The total is easy: we add up without dividing, and divide once at the end. For the largest score, we
use the largest *so far*. After some of a node's edges, with the scores $s_e$ and the values $v_e$,
we keep three things:

$$\text{top} = \max_e s_e, \qquad \text{total} = \sum_e \exp(s_e - \text{top}), \qquad \text{mixed} = \sum_e \exp(s_e - \text{top})\, v_e.$$

Now a new edge raises the top. All the old terms have the wrong shift, and we no longer have them.
But they are all wrong by the same factor:

$$\exp(s_e - \text{new top}) = \exp(s_e - \text{top}) \cdot \exp(\text{top} - \text{new top}).$$

So we multiply `total` and `mixed` by that last factor, which is at most 1, and then add the new
edge's terms. At the end, the output is `mixed / total`. This is the **online softmax**. We try it
on one node with five edges, whose values are single numbers.
"""


# %%
def online(scores, values):
    top, total, mixed, states = -math.inf, 0.0, 0.0, []
    for s, value in zip(scores.tolist(), values.tolist(), strict=True):
        new_top = max(top, s)
        shrink, weight = math.exp(top - new_top), math.exp(s - new_top)
        top, total, mixed = new_top, total * shrink + weight, mixed * shrink + weight * value
        states.append((top, total, mixed))
    return states


scores, values = torch.tensor([2.0, 1, 4, 3, 2]), torch.tensor([10.0, 0, 2, 8, 5])
states, wanted = online(scores, values), (scores.softmax(dim=0) @ values).item()
assert_close(states[-1][2] / states[-1][1], wanted, atol=1e-5, rtol=0)
assert online(scores + 10_000, values)[-1][1:] == states[-1][1:]  # and it is safe

figure(
    "09.online", scores, states, wanted, title="One pass over the edges ends at the exact output"
)

# %% [markdown]
r"""
Check the third step by hand. After two edges the top is 2, and the total is $1 + e^{-1} = 1.37$.
The third score is 4, so the old total shrinks by $e^{-2}$ to 0.19, and the new edge adds 1. At each
step, `mixed / total` is the exact attention over the edges seen so far.

**Step through the edges in each order. In which order is there never anything to shrink? Does the
order change where you end?** Then drag the scores. A sum of positive numbers can only grow, so how
can you make the total *fall*?
"""

# %%
widget("09.online", scores, values, online)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

With falling scores the first edge sets the top for good. With rising scores it moves at nearly
every step, and the total can even fall, since it is measured against a higher top. It always stays
between 1 and the number of edges, so nothing overflows. To make it fall by half or more, make the earlier scores equal
and the latest far higher. All the orders end in the same state.

</details>
"""

# %%
quiz("09.online")

# %% [markdown]
r"""
**Exercise 2 (medium).** A **thread** is a line of work that one of the processor's cores runs while
the others run theirs. A node with a million edges could share them out between two threads. Each
ends with a state of its own. Merge the two into the state that one thread would have reached. The
tops may be large.
"""


# %%
def merge(a, b):
    """Each state is one tensor: top, total, and then the entries of mixed. Returns such a tensor."""
    raise NotImplementedError


check("09.merge", merge)

# %% [markdown]
r"""
## 4. The kernel

To handle one node at a time, we must find its edges without searching. So we sort the edges by
destination, once for each graph, and note where each node's run begins. Node $i$'s edges are then
at the places from `start[i]` up to just before `start[i + 1]`. This layout is called **CSR**, for
compressed sparse rows. Here it is for glycine, the molecule of lesson 1.
"""


# %%
def group_by(owner, other, num_nodes):
    """Where each node's edges start, and for each place the edge's number and its other end."""
    owner, edge = owner.sort(stable=True)
    start = torch.searchsorted(owner, torch.arange(num_nodes + 1))
    return start.numpy(), edge.numpy(), other[edge].numpy()


glycine = Graph.from_smiles("NCC(=O)O")
start, _, source = group_by(glycine.dst, glycine.src, glycine.num_nodes)
assert source[start[2] : start[3]].tolist() == [1, 3, 4]
figure("09.grouped", start, source)

# %% [markdown]
r"""
Node 2 starts at place 3 and the next node at place 6, so node 2 hears the atoms 1, 3 and 4.
`group_by` also returns the number that each edge had before the sorting. Only the backward pass
will need that.

Now the kernel is just the online softmax inside two loops, over the nodes and over the heads. Loops
like these would take Python minutes. **numba** compiles a function on numpy arrays to machine code,
the first time that it is called. `fastmath` allows it to reorder a sum, so that it can add several
numbers with one instruction. Beside the output, we keep one number for each node and head,
`log_total`, which the backward pass will need. It is the logarithm of the total without any shift,
$\text{top} + \log(\text{total})$.
"""

# %%
compiled = numba.njit(fastmath={"reassoc", "contract"})


@compiled
def dot(x, y):
    result = x.dtype.type(0)  # a zero of x's type; with 0.0, the sum would be in float64
    for d in range(len(x)):
        result += x[d] * y[d]
    return result


@compiled
def forward_kernel(start, _, source, q, k, v, out, log_total):
    scale = q.dtype.type(q.shape[2] ** -0.5)
    for i in range(len(q)):
        for h in range(q.shape[1]):
            top, total, mixed = -np.inf, 0.0, out[i, h]  # a view into out, which comes as zeros
            for j in source[start[i] : start[i + 1]]:
                s = dot(q[i, h], k[j, h]) * scale
                new_top = max(top, s)
                shrink, weight = math.exp(top - new_top), math.exp(s - new_top)
                top, total = new_top, total * shrink + weight
                for d in range(len(mixed)):
                    mixed[d] = mixed[d] * shrink + weight * v[j, h, d]
            if total > 0:  # a node with no incoming edge keeps its zeros
                mixed /= total
                log_total[i, h] = top + math.log(total)


# %% [markdown]
r"""
A tensor on the CPU and its `.numpy()` share their memory, so the kernel writes straight into
PyTorch's tensors. We check it against the three steps, and weigh it.
"""


# %%
def arrays(*tensors):
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def fused_forward(into, q, k, v):
    out, log_total = v.new_zeros(v.shape), q.new_zeros(q.shape[:2])
    forward_kernel(*into, *arrays(q, k, v, out, log_total))
    return out, log_total


into = group_by(graph.dst, graph.src, N)
assert_close(fused_forward(into, q, k, v)[0], exact, atol=1e-4, rtol=0)

memory = {"three steps": held, "fused": megabytes(fused_forward, into, q, k, v)}
assert memory["fused"] < 1.1 * exact.nbytes / 1e6
figure(
    "09.costs",
    memory,
    xlabel="MB at the peak",
    title="The kernel holds little more than its result",
)

# %% [markdown]
r"""
The forward pass now makes no tensor with a row for each edge. On a large graph, that can matter
more than the time.

**Exercise 3 (easy).** We found `start` by sorting and searching. Find it by counting, from the
edges in any order.
"""


# %%
def starts(dst, num_nodes):
    """dst [E], not sorted. Returns [num_nodes + 1]."""
    raise NotImplementedError


check("09.starts", starts)

# %% [markdown]
r"""
## 5. The backward pass

Autograd cannot look inside our kernel, so we must supply the derivatives. It hands us $g_i$, the
derivative of the loss with respect to node $i$'s output. In the code, `d_x` is the derivative of
the loss with respect to `x`, so $g$ is `d_out`. We walk back through the three steps, for an edge
from $j$ to $i$ with the weight $w_{ij}$.

**The weighted sum** is $\text{out}_i = \sum_j w_{ij} v_j$. So $v_j$ gets $w_{ij}\, g_i$ from this
edge, and the weight gets $g_i \cdot v_j$.

**The softmax.** Raising one score by a small $\epsilon$ multiplies its exponential by
$1 + \epsilon$, and the node's total by $1 + \epsilon\, w_{ij}$. So its own weight gains
$\epsilon\, w_{ij}$, and then every weight $w_{il}$ of that node, for each of its sources $l$, loses
$\epsilon\, w_{ij}\, w_{il}$. We have just seen that a change in $w_{il}$ changes the loss by
$g_i \cdot v_l$ times as much. Add up these changes and divide by $\epsilon$. That is the derivative
of the loss with respect to the score, which we call

$$\delta_{ij} = w_{ij} \Big(g_i \cdot v_j - \sum_{l} w_{il}\; g_i \cdot v_l\Big) = w_{ij}\; g_i \cdot (v_j - \text{out}_i).$$

The sum would cost another pass, but it is just $g_i \cdot \text{out}_i$, and we have kept the
output. The result is worth reading: a score matters as far as its value differs from what the node
already gets.

**The score** is $q_i \cdot k_j / \sqrt{D}$. So $q_i$ gets $\delta_{ij}\, k_j / \sqrt{D}$, and $k_j$
gets $\delta_{ij}\, q_i / \sqrt{D}$.

The forward pass did not keep the weights. That costs little, for arithmetic is what we have to
spare: we compute the score again, and $w_{ij} = \exp(s_{ij} - \text{log\_total}_i)$.

One trouble is left. Our kernel has one thread, but gtutor's gives different nodes $i$ to different
threads. Two such nodes may listen to the same $j$. Both threads would read `d_v[j]`, add their
part, and write it back, and the later one would wipe out the earlier. That is a **race**, and its
result changes from run to run. The cure is to give every row of `d_q`, `d_k` and `d_v` one owner:
it is written only while its own node is handled. That takes two passes. In the second, gradients
flow against the arrows.
"""

# %%
figure("09.passes", glycine, 2)

# %% [markdown]
r"""
The first pass goes over each node's incoming edges, for `d_q`. It leaves two single numbers for
each edge and head: the weight, and in `deltas` the score's $\delta / \sqrt{D}$. The second goes
over each node's outgoing edges, for `d_k` and `d_v`. Each sum has a fixed order, so the result has
the same bits every time, however many threads share the nodes.
"""


# %%
@compiled
def incoming_pass(start, edge, source, q, k, v, out, log_total, d_out, d_q, weights, deltas):
    scale = q.dtype.type(q.shape[2] ** -0.5)
    for i in range(len(q)):
        for h in range(q.shape[1]):
            mean = dot(d_out[i, h], out[i, h])
            for place in range(start[i], start[i + 1]):
                e, j = edge[place], source[place]
                weights[e, h] = math.exp(dot(q[i, h], k[j, h]) * scale - log_total[i, h])
                deltas[e, h] = weights[e, h] * (dot(d_out[i, h], v[j, h]) - mean) * scale
                for d in range(q.shape[2]):
                    d_q[i, h, d] += deltas[e, h] * k[j, h, d]


@compiled
def outgoing_pass(start, edge, target, q, d_out, weights, deltas, d_k, d_v):
    for j in range(len(q)):
        for place in range(start[j], start[j + 1]):
            e, i = edge[place], target[place]
            for h in range(q.shape[1]):
                for d in range(q.shape[2]):
                    d_k[j, h, d] += deltas[e, h] * q[i, h, d]
                for d in range(d_out.shape[2]):
                    d_v[j, h, d] += weights[e, h] * d_out[i, h, d]


# %% [markdown]
r"""
A `torch.autograd.Function` ties a forward and a backward pass together. A wrong gradient does not
crash, it only trains badly, so we test it twice. `gradcheck` nudges each input in turn and compares
the change in the output with our derivatives, in double precision on a small directed graph. Then
we compare with gtutor's version on the large graph.
"""


# %%
class Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx, into, out_of, q, k, v):
        out, log_total = fused_forward(into, q, k, v)
        ctx.into, ctx.out_of = into, out_of
        ctx.save_for_backward(q, k, v, out, log_total)
        return out

    @staticmethod
    def backward(ctx, d_out):
        q, k, v, out, log_total = ctx.saved_tensors
        d_q, d_k, d_v = (x.new_zeros(x.shape) for x in (q, k, v))
        on_edges = q.new_empty(2, len(ctx.into[1]), q.shape[1])  # the weights and the deltas
        incoming_pass(*ctx.into, *arrays(q, k, v, out, log_total, d_out, d_q, *on_edges))
        outgoing_pass(*ctx.out_of, *arrays(q, d_out, *on_edges, d_k, d_v))
        return None, None, d_q, d_k, d_v


def our_attention(graph):
    ends, n = (graph.dst, graph.src), graph.num_nodes
    both = group_by(*ends, n), group_by(*reversed(ends), n)
    return lambda q, k, v: Fused.apply(*both, q, k, v)


# %%
small = Graph([0, 1, 3, 3, 2, 2], [1, 2, 2, 0, 2, 1], 5)
inputs = [torch.randn(5, 2, 3, dtype=torch.float64, requires_grad=True) for _ in "qkv"]
assert torch.autograd.gradcheck(our_attention(small), inputs)

inputs, d_out = [x.clone().requires_grad_() for x in (q, k, v)], torch.randn(N, H, D)


def there_and_back(attend):
    return torch.autograd.grad(attend(*inputs), inputs, d_out)


def packaged(backend):
    return lambda q, k, v: sparse_attention(graph, q, k, v, backend=backend)


ours = our_attention(graph)
assert_close(there_and_back(ours), there_and_back(packaged("fused")), atol=1e-4, rtol=0)

# %% [markdown]
r"""
**Exercise 4 (medium).** Write `d_v` for one head in plain PyTorch. There is a way to write it that
loses updates just as a race does.
"""


# %%
def d_values(src, dst, weights, d_out):
    """weights [E], d_out [N, D]. Returns [N, D]: the derivative of the loss with respect to v."""
    raise NotImplementedError


check("09.d_values", d_values)

# %% [markdown]
r"""
## 6. Against the clock

Now the fun part. Each runner does a forward and a backward pass on the large graph. All have run
once before, or do so as the first of three tries, so no compiling is timed. `backend` chooses how
gtutor's `sparse_attention` does its work. If DGL is installed, lesson 2's `dgl.ops` take part too.
They already avoid the `[E, H, D]` tensors, but they are still three steps. Our kernel has one
thread, and the others have all of yours. Where do you expect it to finish?
"""

# %% tags=["nbval-ignore-output"]
runners = {
    "plain torch": packaged("torch"),
    "our kernel, one thread": ours,
    "gtutor's kernel": packaged("fused"),
}
try:
    graph.to_dgl()
    runners["dgl.ops"] = packaged("dgl.ops")
except ValueError:
    print("Real DGL is not installed here, so it does not take part.")

times = {name: milliseconds(there_and_back, attend) for name, attend in runners.items()}
for attend in runners.values():  # a fast wrong answer would not count
    assert_close(attend(q, k, v), exact, atol=1e-4, rtol=0)

gain = times["plain torch"] / times["gtutor's kernel"]
title = f"gtutor's kernel is {gain:.0f} times as fast as plain torch here"
figure(
    "09.costs",
    dict(sorted(times.items(), key=lambda pair: -pair[1])),
    xlabel="ms, forward and backward",
    title=title,
)

# %% [markdown]
r"""
A few dozen lines on one thread usually beat plain PyTorch on several. gtutor's kernel, which
`backend="auto"` takes wherever it can, has the same three loops. It can also add a vector for each
edge to the keys and values, as lesson 3's model does with bonds, and has been tuned in five ways.

- **Whole vectors at once.** One instruction can add or multiply up to 16 numbers, and the kernel is
  compiled for each $D$ to make use of that. It takes several heads together, so that their scores
  share instructions too. `mixed` stays inside the processor until the node is done.
- **One exp for each edge.** Of `shrink` and `weight`, one is always 1. The other comes from a
  polynomial, without a call to a library.
- **Prefetching.** The list of sources says which keys will be needed soon, so it asks the memory
  for them ahead of time.
- **One backward pass for molecules.** In a batch of small graphs, each thread takes whole graphs. It
  then owns both ends of its edges, so there is no race, and no need for the second pass.
- **PyTorch's own threads.** numba can start threads too, but after each operation PyTorch's idle
  threads keep their cores busy for a while, in wait for more work. Two sets of threads would fight
  for the cores. The kernel alone then looks fast, while a training step can get many times slower.
  Always time the whole step.

Let us put the forward passes on the roofline.
"""

# %% tags=["nbval-ignore-output"]
for name in ["our kernel, one thread", "gtutor's kernel"]:
    speed = operations / milliseconds(runners[name], q, k, v) / 1e6
    points[name] = (intensities(16, D)["fused"], speed)
assert points["gtutor's kernel"][0] > 6 * points["three steps, measured"][0]

figure(
    "09.roofline",
    peak,
    bandwidth,
    points,
    title="Fusing moves us to the right; tuning and threads move us up",
)

# %% [markdown]
r"""
Fusing changed the intensity, and so raised the roof over our heads. But a roof is only a bound, and
our own kernel is far below it. It uses one core, calls exp twice for each edge, and fetches each
key only at the moment it needs it. It does not ask for bytes fast enough for the bandwidth to
matter. Tuning and threads leave the roof where it is, and bring us closer to it. When your dot
nears the roof, stop tuning. (It may even poke through. We counted every key as fetched from the
main memory, but a large cache can hold all 16 MB of the keys and values.)

## 7. What does the whole model gain?

Suppose that attention takes the share $p$ of a training step, and we make it $a$ times as fast. The
rest takes as long as before. So the whole step gains

$$\text{gain} = \frac{1}{(1 - p) + p / a}.$$

This is **Amdahl's law**. Even an attention that takes no time at all cannot gain more than
$1 / (1 - p)$.
"""

# %%
factors = torch.tensor([1.0, 2, 4, 8, 16, 32, 64])
curves = {f"p = {p}": 1 / (1 - p + p / factors) for p in (0.8, 0.5, 0.2)}
assert curves["p = 0.5"].max() < 2

axes = {"xlabel": "a: attention is so many times as fast", "ylabel": "gain of the whole step"}
figure("lines", factors, curves, log="x", title="The rest of the step sets a ceiling", **axes)

# %% [markdown]
r"""
Let us test the law on lesson 3's `gt`, with a batch of 128 molecules. We time its attention alone on
both back ends, with its bond vectors. (Bonds come in few kinds, so it keeps one vector for each kind,
and not one for each edge.) That gives $p$ and $a$, and so a forecast. Only then do we
time the whole step with the kernel. Expect a smaller $a$ than in section 6. An atom has three
edges and not 16, so the kernel's work for each node is shared among fewer. And this batch's tensors take 4 MB and not 134,
which may help the three steps.
"""

# %% tags=["nbval-ignore-output"]
bace = load("bace")
model = build_model("gt", bace)
molecules = model.prepare(bace.graph.select(torch.arange(128)))
layers = [module for module in model.modules() if hasattr(module, "backend")]
table, bond_kinds = model.body.bond.by_kind(molecules.edge_features)  # a vector for each kind
rows = [molecules.num_nodes] * 3 + [len(table)]
*qkv, e = (torch.randn(n, layers[0].heads, layers[0].dim, requires_grad=True) for n in rows)
bonds = {"edge_k": e, "edge_v": e, "edge_kinds": bond_kinds}


def attention_alone(backend):
    for _ in layers:
        sparse_attention(molecules, *qkv, **bonds, backend=backend).sum().backward()


def whole_step(backend):
    for layer in layers:
        layer.backend = backend
    model(molecules).sum().backward()


def best(function, backend):
    return min(milliseconds(function, backend) for _ in range(5))


before, alone = best(whole_step, "torch"), best(attention_alone, "torch")
p, a = alone / before, alone / best(attention_alone, "fused")
print(f"attention is {p:.0%} of the step, and gets {a:.1f} times as fast")
print(
    f"forecast: {1 / (1 - p + p / a):.1f} times; measured: {before / best(whole_step, 'fused'):.1f} times"
)
assert p > 0 and a > 0

# %% [markdown]
r"""
The forecast should be near the measurement, and both well below $a$. So where does the time go now?
PyTorch's **profiler** notes how long each operation takes. We sort its entries by kind.
"""

# %% tags=["nbval-ignore-output"]
with torch.autograd.profiler.profile(use_kineto=False) as profile:
    for _ in range(10):
        whole_step("fused")

kinds = {  # and how their operations' names end
    "matrix products": ("::mm", "::addmm"),
    "the fused kernel": ("_Attention", "_AttentionBackward"),
    "BatchNorm": ("batch_norm", "batch_norm_backward"),
}
spent = dict.fromkeys([*kinds, "all else"], 0.0)
for entry in profile.key_averages():
    kind = next((kind for kind, ends in kinds.items() if entry.key.endswith(ends)), "all else")
    spent[kind] += entry.self_cpu_time_total / 1000 / 10  # from microseconds, for ten steps
assert min(spent.values()) > 0

title = f"Matrix products now take {spent['matrix products'] / sum(spent.values()):.0%} of the step"
figure("09.costs", spent, xlabel="ms in one step", decimals=1, title=title)

# %% [markdown]
r"""
On most machines the matrix products are now the largest part, well ahead of attention. They stand
under the flat part of the roof, and were tuned by experts, so from here on a faster step mostly
means a smaller model. That is a good place to stop.
"""

# %%
quiz("09.amdahl")

# %% [markdown]
r"""
**Exercise 5 (medium).** A paper reports that its kernel is `kernel_gain` times as fast, and that
training is `step_gain` times as fast. What share of the old step was attention?
"""


# %%
def attention_share(kernel_gain, step_gain):
    """Two numbers above 1. Returns p, one number."""
    raise NotImplementedError


check("09.attention_share", attention_share)

# %% [markdown]
r"""
## What to remember

- Count bytes as well as operations. Sparse attention does very little with each byte, so the memory
  sets its speed.
- Fusing saves the writing and reading back of what lies between the steps. The online softmax makes
  that possible, and is exact.
- In a backward pass, computing again can be cheaper than storing. Give each row one owner, and
  there is no race.
- A kernel's gain is not the model's. Profile, change one thing, and time the whole step.
"""

# %%
tally("09")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Our graph's edges are random. In a mesh or a molecule, neighbours can have nearby numbers. What
   does that do to the traffic? How would you renumber a graph to gain from it?
2. Dense attention uses each key for *every* query. How could a kernel use that to reach the flat
   part of the roof? That is the other half of FlashAttention.
3. One node has half of all the edges. What happens to gtutor's threads, and how does exercise 2
   help?

**Next.** You began with a list of edges, and can now build a graph transformer, make it linear,
doubt its scores, and make it fast. [Lesson 10](10_when_attention_pays.ipynb) asks when you should.

**Sources, and to read on.** The roofline is from Williams, Waterman and Patterson (2009), and the
law from Amdahl (1967). The online softmax is by Milakov and Gimelshein (2018). Its use for
attention, and the backward pass, follow Rabe and Staats (2021) and Dao and others, *FlashAttention*
(2022). numba is by Lam, Pitrou and Seibert (2015).
"""
