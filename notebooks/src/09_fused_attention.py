# %% [markdown]
r"""
# 9 · Fused attention

**A processor can do about a hundred billion operations a second. Sparse attention in plain PyTorch
reaches one per cent of that, or less. Why, and how can we make it faster?** Lesson 1 split
attention into three operations. They are easy to understand, but slow to run one after another. In
this lesson we measure why, and write one compiled loop that does all three. FlashAttention uses the
same idea on a GPU.

After this lesson you will be able to

- count the bytes and the arithmetic of an operation, and say which of the two limits its speed,
- derive a softmax that needs only one pass, and its backward pass,
- write a compiled loop, or *kernel*, and train through it with PyTorch, and
- predict how much a faster kernel will speed up a whole model.

**You need** [lesson 1](01_sparse_attention.ipynb), and the chain rule. Section 7 times the model of
[lesson 3](03_graph_transformer_molhiv.ipynb). **It takes** about two hours. For a core path of 45
minutes, read sections 1 to 4, 6 and 7, and leave section 5 and the exercises for later.

The times shown come from the computer that last ran the notebook. To measure your own computer,
close other programs and run every cell, including those of section 5. Your numbers will differ from
anyone else's.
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

<!-- slide: Our graph has $N$ = 16,384 nodes and $E$ = 262,144 edges, with $H$ = 8 heads of $D$ = 16 numbers. So `q`, `k` and `v` take 8 MB each. -->

We need a graph that is large enough to time. It has $N$ = 16,384 nodes. Each node has 16 incoming
edges from random nodes, which makes $E$ = 262,144 edges. There are $H$ = 8 heads of $D$ = 16
numbers, and a number takes 4 bytes. So `q`, `k` and `v` take 8 MB each.

Here is lesson 1's attention in plain PyTorch. Its three steps are the scores, the softmax and the
weighted sum. Guess before you look at the output: what is the most memory that it uses at one time,
in megabytes?

<!-- slide: Sparse attention in plain PyTorch. Its result takes 8 MB. What is the most memory that it uses at one time? -->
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
the **cache**, of perhaps 10 to 30 MB. These tensors do not fit into the cache. So one operation
writes each tensor to the main memory, and the next operation reads it back.

The bytes that are read and written are called the **traffic**. Let us count them in *vectors*, each
of which is one head's $D$ numbers. To *gather* is to copy a node's row to each of its edges, as
`index_select` does. For each edge and head, a gather reads one vector and writes one. The product
of queries and keys reads two and writes one, and so on. We ignore the scores, which are single
numbers.

Now count the arithmetic. The dot product takes $D$ multiplications and $D$ additions, and so does
the weighted sum. That is $4D$ **floating-point operations**, or FLOP, for each edge and head.

<!-- slide: The three steps use over 500 MB. Each `[E, H, D]` tensor is too large for the cache, so it is written to the main memory and read back. Those bytes are the **traffic**. -->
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
So attention moves 13 bytes for each operation. Whether that is a lot depends on the machine.

## 2. The roofline of a machine

<!-- slide: A machine has a **peak**, in operations a second, and a **bandwidth**, in bytes a second. -->

Two numbers describe a machine's speed well enough. Its **peak** is the most operations that it can
do in a second, and a large matrix product comes close to that. Its **bandwidth** is the most bytes
that it can move in a second, and a plain copy comes close to that.

The **intensity** of a piece of code is its number of operations per byte of traffic. The processor
fetches and computes at the same time, so the slower of the two limits the speed. The memory
delivers at most `bandwidth` bytes a second, and the code does `intensity` operations with each
byte. So

<!-- slide: The **intensity** of code is its operations per byte of traffic. The **roofline** is this bound on its speed: -->

$$\text{speed} \le \min(\text{peak},\; \text{bandwidth} \times \text{intensity}).$$

On logarithmic axes, this bound is a slope followed by a flat line. It looks like a roof, so it is
called a **roofline**. The next cell measures the peak and the bandwidth, and plots attention's
speed under the roofline. A GFLOP is a billion operations.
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

figure(
    "09.roofline",
    peak,
    bandwidth,
    points,
    title="Attention is limited by memory, and not by arithmetic",
)

# %% [markdown]
r"""
On most machines, the slope meets the flat line between 1 and 10 operations per byte. Our attention
does only 1/13 of an operation per byte. Code under the sloping part of the roofline is called
**memory-bound**: the
processor mostly waits for the memory, so faster arithmetic would gain nothing.

The measured dot usually lies well below the slope, too. We measured the bandwidth with a copy,
which goes in order through tensors that already exist. A gather reads from scattered addresses, and the
operating system must also clear the memory for each new tensor.

To go faster, we need a higher intensity: the same operations with less traffic. Suppose that we
handle one node at a time, from start to finish. We read its query once. For each edge we read a key
and a value, and use them at once, with no copy. Then we write the output once. To **fuse** several
operations is to run them as one loop like this. The compiled loop is called a **kernel**.

<!-- slide: Sparse attention is **memory-bound**, so we must cut its traffic. We **fuse** the three steps into one compiled loop, a **kernel**, which stores nothing for each edge. -->

The widget has three dots: the three steps, fused attention, and the linear layer that computes `q`.
Each dot is the highest speed that the roofline allows, and is not a measurement. The *degree* is
the number of incoming edges at each node. **Can any degree or any $D$ bring fused attention to the
flat part of the roofline? Which of the three dots moves with $D$, and why?**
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

Fused attention never exceeds half an operation per byte. Each number of a key or a value takes 4
bytes, and is used for only one multiplication and one addition. So fusing cuts the traffic to about
a sixth, but sparse attention stays memory-bound. A linear layer uses each input number once for
every output, so its intensity grows with the width. (The widget caps that intensity at 100.)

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

<!-- slide: A fused loop must use each value as soon as it has the score. But a softmax first needs the largest score and the total. -->

The softmax makes fusing hard. We want to use each value as soon as we have its score. But lesson
1's safe softmax subtracts the node's largest score, and divides by the total of the exponentials.
We need the largest score and the total before we can compute any weight. That seems to take three
passes over the edges.

We can avoid both extra passes. We divide by the total only once, at the end. And we subtract the
largest score *so far*. Let $s_e$ and $v_e$ be the score and the value of edge $e$. For the edges
that a node has seen so far, we keep a *state* of three things:

<!-- slide: Subtract the largest score *so far*, and divide only at the end. Over the edges $e$ seen so far, with scores $s_e$ and values $v_e$, keep: -->

$$\text{top} = \max_e s_e, \qquad \text{total} = \sum_e \exp(s_e - \text{top}), \qquad \text{mixed} = \sum_e \exp(s_e - \text{top})\, v_e.$$

Suppose that the next edge has a score above `top`. Every earlier term was computed with the old
`top`, and is now too large. We have kept only the sums of those terms, but that is enough, because
the same factor corrects every term:

<!-- slide: When a higher score arrives, one factor corrects all the earlier terms. So multiply `total` and `mixed` by that factor. -->

$$\exp(s_e - \text{new top}) = \exp(s_e - \text{top}) \cdot \exp(\text{top} - \text{new top}).$$

The code calls that last factor `shrink`, since it is at most 1. We multiply `total` and `mixed` by
it, and then add the new edge's terms. At the end, the output is `mixed / total`. This is the
**online softmax**. We try it on one node with five edges, whose values are single numbers.

<!-- slide: The **online softmax**: rescale the sums, then add the new edge. At the end, the output is `mixed / total`. -->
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

**Step through the edges in each order. In which order do the sums never need to shrink? Does the
order change the final state?** Then drag the scores. Each step adds a positive number to the total,
so how can you make the total *fall*?
"""

# %%
widget("09.online", scores, values, online)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

With falling scores, the first edge sets `top`, which then never changes. With rising scores, `top`
changes at nearly every step, and the total can fall, because `shrink` multiplies it. To make the
total fall by half or more, make the earlier scores equal and the latest score far higher. The total
always stays between 1 and the number of edges, so nothing overflows. All the orders end in the same
state.

</details>
"""

# %%
quiz("09.online")

# %% [markdown]
r"""
**Exercise 2 (medium).** A **thread** is a sequence of work that runs on one of the processor's
cores, at the same time as other threads. Two threads could each take half of a node's edges, and
each would end with its own state. Merge the two states into the state for all the edges. Avoid
overflow: each state's `top` may be large.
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
destination, once for each graph, and record where each node's edges start. Node $i$'s edges are
then the slice from `start[i]` to `start[i + 1]`. This layout is called **CSR**, for compressed
sparse rows. Here it is for glycine, the molecule of lesson 1.

<!-- slide: **CSR**: sort the edges by destination. Node $i$'s edges are then the slice from `start[i]` to `start[i + 1]`. -->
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
Node 2's edges start at place 3, and the next node's at place 6. So node 2 has three incoming edges,
from atoms 1, 3 and 4. `group_by` also returns each edge's index before the sorting, which only the
backward pass needs.

The kernel is the online softmax inside two loops, over the nodes and over the heads. Python would
take minutes to run these loops, so we use **numba**. It compiles a function on numpy arrays to
machine code when the function is first called. The option `fastmath` lets numba reorder a sum, and
so add several numbers with one instruction.

The kernel also stores one number for each node and head, for the backward pass. This number,
`log_total`, is $\text{top} + \log(\text{total})$, which equals $\log \sum_e \exp(s_e)$.

<!-- slide: The kernel, for each node $i$ and each head:

1. Start with `top` at $-\infty$, and with `total` and `mixed` at 0.
2. For each edge $j \to i$, compute the score, and do one step of the online softmax with $v_j$.
3. Write `mixed / total`. For the backward pass, keep `log_total`, which is
   $\text{top} + \log(\text{total})$. -->

<!-- slide: The kernel as plain Python loops, which **numba** compiles to machine code. -->

<!-- slide code: forward_kernel -->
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
PyTorch's tensors. We check the kernel's result against `three_steps`, and measure its peak memory.

<!-- slide code: none -->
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
The forward pass no longer makes any tensor with a row for each edge. On a large graph, the memory
saved can matter more than the time saved.

**Exercise 3 (easy).** We found `start` by sorting and searching. Find it instead by counting each
node's incoming edges. The edges come in any order.
"""


# %%
def starts(dst, num_nodes):
    """dst [E], not sorted. Returns [num_nodes + 1]."""
    raise NotImplementedError


check("09.starts", starts)

# %% [markdown]
r"""
## 5. The backward pass

Autograd cannot look inside our kernel, so we must supply the derivatives. Autograd gives us $g_i$,
the derivative of the loss with respect to node $i$'s output. In the code, `d_x` is the derivative
of the loss with respect to `x`, so $g$ is `d_out`. We apply the chain rule to the three steps, from
last to first, for an edge from $j$ to $i$ with the weight $w_{ij}$.

**The weighted sum** is $\text{out}_i = \sum_j w_{ij} v_j$. So this edge adds $w_{ij}\, g_i$ to the
gradient of $v_j$. The gradient of the weight $w_{ij}$ is $g_i \cdot v_j$.

<!-- slide: Let $g_i$ be the gradient of $\text{out}_i = \sum_j w_{ij} v_j$. Each edge adds $w_{ij}\, g_i$ to the gradient of $v_j$. The gradient of its weight is $g_i \cdot v_j$. -->

**The softmax.** Raise this edge's score by a small $\epsilon$. That has two effects. First, the
edge's exponential is multiplied by about $1 + \epsilon$, which adds $\epsilon\, w_{ij}$ to its
weight.
Second, the node's total is multiplied by $1 + \epsilon\, w_{ij}$. This lowers every weight $w_{il}$
of node $i$ by $\epsilon\, w_{ij}\, w_{il}$, where $l$ is any node that sends an edge to $i$, including $j$.

Multiply the change in each weight $w_{il}$ by that weight's gradient, $g_i \cdot v_l$. Add the
products, and divide by $\epsilon$. The result is the gradient of the score:

<!-- slide: Raising a score raises its own weight, and lowers the node's other weights. So the gradient of the score of edge $j \to i$ is -->

$$\delta_{ij} = w_{ij} \Big(g_i \cdot v_j - \sum_{l} w_{il}\; g_i \cdot v_l\Big) = w_{ij}\; g_i \cdot (v_j - \text{out}_i).$$

The sum over $l$ equals $g_i \cdot \text{out}_i$. We have kept the output, so that sum needs no
extra pass. The formula also has a simple meaning: a score matters only if its value $v_j$ differs
from the node's present output.

**The score** is $s_{ij} = q_i \cdot k_j / \sqrt{D}$. So the edge adds
$\delta_{ij}\, k_j / \sqrt{D}$ to the gradient of $q_i$, and $\delta_{ij}\, q_i / \sqrt{D}$ to the
gradient of $k_j$.

<!-- slide: Each edge adds $\delta_{ij}\, k_j / \sqrt{D}$ to the gradient of $q_i$, and $\delta_{ij}\, q_i / \sqrt{D}$ to the gradient of $k_j$. -->

These formulas need the weights, which the forward pass did not keep. So we compute the score again,
and then $w_{ij} = \exp(s_{ij} - \text{log\_total}_i)$. In memory-bound code, this extra arithmetic
costs little.

One problem remains. Our kernel has one thread, but gtutor's kernel gives different nodes $i$ to
different threads. Two such nodes may have the same source $j$. Both threads could read `d_v[j]`,
add their own term, and write the sum back. The later write would then erase the earlier one. This
is a **race**, and its result changes from run to run.

To avoid races, we write a node's row of `d_q`, `d_k` or `d_v` only while we handle that node. That
takes two passes. In the second pass, the gradients flow from each edge's destination back to its
source.

<!-- slide: Two threads that add to the same row can lose an update: a **race**. So each node writes only its own rows, which takes two passes. -->
"""

# %%
figure("09.passes", glycine, 2)

# %% [markdown]
r"""
The first pass goes over each node's incoming edges, and computes `d_q`. For each edge and head, it
also stores two numbers: the weight in `weights`, and $\delta / \sqrt{D}$ in `deltas`. The second
pass goes over each node's outgoing edges, and computes `d_k` and `d_v`. Each sum has a fixed order,
so the result is identical in every run, with any number of threads.

<!-- slide: The first pass computes the weights again, and sums `d_q` over incoming edges. The second sums `d_k` and `d_v` over outgoing edges. -->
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
A `torch.autograd.Function` tells PyTorch which backward pass belongs to a forward pass.
`our_attention` sorts a graph's edges once for each of the two directions, and returns an attention
that we can train through.

<!-- slide: A `torch.autograd.Function` tells PyTorch which backward pass belongs to our forward pass. -->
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


# %% [markdown]
r"""
A wrong gradient raises no error, and only makes training worse, so we test ours twice. First,
`gradcheck` changes each input slightly, and compares the change in the output with our derivatives.
We run it in double precision on a small directed graph. Second, we compare our gradients with
gtutor's on the large graph.

<!-- slide: A wrong gradient raises no error. So test the backward pass with `gradcheck`, which compares it with finite differences. -->

<!-- slide code: none -->
"""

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
**Exercise 4 (medium).** Compute `d_v` for one head in plain PyTorch. Take care when several edges
have the same source: one obvious way to write the sum loses updates, as a race does.
"""


# %%
def d_values(src, dst, weights, d_out):
    """weights [E], d_out [N, D]. Returns [N, D]: the derivative of the loss with respect to v."""
    raise NotImplementedError


check("09.d_values", d_values)

# %% [markdown]
r"""
## 6. Against the clock

<!-- slide: We time a forward and a backward pass on the large graph, without the time for compiling. -->

We now time a forward and a backward pass of each implementation on the large graph. The times leave
out compiling, which happens only in the first call. `backend` chooses which implementation gtutor's
`sparse_attention` uses. If DGL is installed, we also time lesson 2's `dgl.ops`. Those operations
avoid the `[E, H, D]` tensors, but still take three separate steps.

Our kernel uses one thread, and the others use all of PyTorch's threads. Will our kernel beat plain
PyTorch?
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
Our short kernel on one thread usually beats plain PyTorch on several. gtutor's kernel has the same
three loops, and `backend="auto"` uses it wherever possible. It can also add a vector for each edge
to the keys and values, as lesson 3's model does with bonds. It is faster than ours because of five
optimisations.

<!-- slide: gtutor's kernel has the same loops as ours, and five optimisations. -->

- **Vector instructions.** One instruction can add or multiply up to 16 numbers. To use such
  instructions, the kernel is compiled for each $D$, and handles several heads together. `mixed`
  stays in the processor's registers, its fastest storage, until the node is done.
- **One exp for each edge.** Either `shrink` or `weight` is always 1. So only the other one needs an
  exp, which the kernel approximates by a polynomial to avoid calling a library.
- **Prefetching.** The list of sources shows which keys come next, so the kernel requests them from
  the memory early.
- **One backward pass for molecules.** In a batch of small graphs, each thread takes whole graphs.
  No two threads write to the same node, so the second pass is not needed.
- **PyTorch's own threads.** The kernel uses PyTorch's threads instead of numba's.

The last point matters. After each operation, PyTorch's threads wait for more work in a loop, which
keeps their cores busy for a while. A second set of threads would compete with them for the cores.
The kernel would look fast
alone, but a training step could become many times slower. So always time the whole step.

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
    title="Fusing moves fewer bytes; tuning and threads raise the speed",
)

# %% [markdown]
r"""
Fusing raised the intensity, and with it the bound on the speed. But our own kernel is far below
that bound. It uses one core, calls exp twice for each edge, and fetches each key only when it needs
that key. So it requests bytes too slowly to use the whole bandwidth.

Tuning and threads do not change the bound, but they bring the speed closer to it. When a dot is
near the roofline, stop tuning. (A dot may even lie above the line. We counted every key as a read
from the main memory, but a large cache can hold all 16 MB of the keys and values.)

## 7. What does the whole model gain?

<!-- slide: A faster kernel speeds up only one part of a training step. -->

Suppose that attention takes the fraction $p$ of a training step's time, and we make attention $a$
times as fast. The rest of the step takes as long as before. So the whole step becomes faster by the
factor

<!-- slide: **Amdahl's law.** If attention takes the fraction $p$ of a step, and becomes $a$ times as fast, the step speeds up by -->

$$\text{gain} = \frac{1}{(1 - p) + p / a}.$$

This is **Amdahl's law**. Even if attention took no time at all, the gain would be only
$1 / (1 - p)$.
"""

# %%
factors = torch.tensor([1.0, 2, 4, 8, 16, 32, 64])
curves = {f"p = {p}": 1 / (1 - p + p / factors) for p in (0.8, 0.5, 0.2)}
assert curves["p = 0.5"].max() < 2

axes = {"xlabel": "a: attention is so many times as fast", "ylabel": "gain of the whole step"}
figure("lines", factors, curves, log="x", title="The rest of the step limits the gain", **axes)

# %% [markdown]
r"""
Let us test the law on lesson 3's model `gt`, with a batch of 128 molecules. First we time the whole
step in plain PyTorch. Then we time the attention alone, in plain PyTorch and fused. These times
give $p$ and $a$, and so a forecast of the gain. Last, we time the whole step with the fused kernel.
(The attention includes the bond vectors. There are few kinds of bond, so `gt` stores one vector for
each kind.)

Expect a smaller $a$ than in section 6. An atom has about three incoming edges, not 16, so the
kernel's fixed cost for each node matters more. Also, this batch's edge tensors take 4 MB, not 134
MB, so they may fit into the cache, which helps plain PyTorch.

<!-- slide: To forecast the gain of lesson 3's `gt`, we time its attention alone. That gives $p$ and $a$. -->

<!-- slide code: none -->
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
The forecast should be near the measurement, and both should be well below $a$. Which operations
take the time now? PyTorch's **profiler** records how long each operation takes. We group its
entries by kind.

<!-- slide: The whole step gains much less than attention does. Which operations take the time now? -->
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
On most machines, the matrix products now take the most time, far more than attention. They are
limited by the peak, not by the bandwidth, and their code is already highly tuned. A much faster
step would need a smaller model, so we stop here.
"""

# %%
quiz("09.amdahl")

# %% [markdown]
r"""
**Exercise 5 (medium).** A paper reports that its kernel is `kernel_gain` times as fast, and that
training is `step_gain` times as fast. What fraction of the old step's time did attention take?
"""


# %%
def attention_share(kernel_gain, step_gain):
    """Two numbers above 1. Returns p, one number."""
    raise NotImplementedError


check("09.attention_share", attention_share)

# %% [markdown]
r"""
## What to remember

- Count bytes as well as operations. Sparse attention does few operations per byte, so the memory
  limits its speed.
- Fusing avoids writing intermediate tensors and reading them back. The online softmax makes fusing
  possible, and is exact.
- In a backward pass, computing a value again can be cheaper than storing it. If only one thread
  writes each row, there is no race.
- A model gains less than its kernel does. Profile, change one thing, and time the whole step.
"""

# %%
tally("09")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Our graph's edges are random. In a mesh or a molecule, neighbours can have nearby indices. How
   does that change the traffic? How would you renumber a graph's nodes to reduce it?
2. Dense attention uses each key for *every* query. How could a kernel use that to reach the flat
   part of the roofline? This is FlashAttention's other main idea.
3. Suppose that one node has half of all the edges. What happens to gtutor's threads, and how does
   exercise 2 help?

**Next.** You can now build a graph transformer, make its cost linear, test its scores, and make it
fast. [Lesson 10](10_when_attention_pays.ipynb) asks when you should use one.

**Sources, and to read on.** The roofline is from Williams, Waterman and Patterson (2009), and the
law from Amdahl (1967). The online softmax is by Milakov and Gimelshein (2018). Its use for
attention, and the backward pass, follow Rabe and Staats (2021) and Dao and others, *FlashAttention*
(2022). numba is by Lam, Pitrou and Seibert (2015).
"""
