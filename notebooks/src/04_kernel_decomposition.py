# %% [markdown]
r"""
# 4 · Kernel decomposition

**Can every node attend to every other node, without ever computing the $N^2$ weights?** Yes, if we
accept an estimate. The method needs two ideas: a different order of matrix products, and one
identity about random numbers. In this lesson we build the method and measure its error. We will
find out when the estimate is excellent, and when it is worse than no attention at all.

After this lesson you will be able to

- say why attention along edges is not always enough,
- derive linear attention from random features, and write it in six lines,
- predict its error from the number of features and the size of the queries and keys,
- reduce that error by centring and normalising, and
- tell which kinds of relative position can be used with linear attention.

We follow the paper *KDLGT: A Linear Graph Transformer Framework via Kernel Decomposition Approach*
by Wu and others (2023), which we will simply call "the paper".

**You need** the core path of [lesson 1](01_sparse_attention.ipynb). The end of section 8 also uses
the eigenvectors of [lesson 3](03_graph_transformer_molhiv.ipynb). **It takes** about two hours. For
a core path of 45 minutes, skim section 1, read sections 2 to 5, and read section 8 as far as its
quiz. Leave the exercises for later, but in a notebook run every cell on the way. Lessons 5 and 6
need only this core path. All the data is generated or ships with the course.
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
    needs = ["platformdirs", "safetensors"]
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
from torch.testing import assert_close

from gtutor import Graph
from gtutor.attention import (
    dense_attention,
    factor_bias,
    kernel_error,
    linear_attention,
    random_features,
)
from gtutor.datasets import load_ubiquitin
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.measure import megabytes, milliseconds
from gtutor.plots import figure
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. Why attend to all pairs?

<!-- slide: Attention along edges moves information one edge per layer. Why not just use many layers? -->

Attention along edges moves information one edge per layer. So why not just use many layers? There
are two reasons. We can see both in the simplest form of attention, in which each node averages its
own vector and its neighbours' vectors. One such round multiplies $h$ by a matrix $P$. To get $P$,
add self-loops to the adjacency matrix, and divide each row by its sum.

Our graph shows the friendships among the 34 members of a karate club, recorded by Wayne Zachary
in 1977. We give each member a random number. What will the numbers look like after 20 rounds?

<!-- slide: Each of the 34 members of a karate club gets a random number. In one round, each member averages their own number and their friends' numbers. What will we see after 20 rounds? -->
"""


# %%
def averaging_matrix(graph):
    A = graph.add_self_loops().adjacency()
    return A / A.sum(dim=1, keepdim=True)


club = Graph.from_networkx(nx.karate_club_graph())
h = torch.rand(34)
states = {f"round {t}": averaging_matrix(club).matrix_power(t) @ h for t in (0, 1, 20)}
assert states["round 20"].std() < 0.05 * h.std()

title = "Over-smoothing: many rounds of averaging make all nodes alike"
figure(
    "molecules",
    dict.fromkeys(states, club),
    values=states.values(),
    numbered=False,
    label="h",
    title=title,
)

# %% [markdown]
r"""
After 20 rounds, all nodes have nearly the same number. This is **over-smoothing**. Residual paths
slow over-smoothing down, but repeated averaging always makes the nodes more alike.

The second problem is **over-squashing**. A distant node's message is merged with other messages at
every node on its way. The more a graph branches, the more messages must fit into one vector. We
compare three trees, in which each node has one child (a chain), two children or five. After $L$
rounds, what share of the root's vector comes from one particular node at depth $L$?
"""

# %%
shares = {}
for children, name in [(1, "a chain"), (2, "two children"), (5, "five children")]:
    P = averaging_matrix(Graph.from_networkx(nx.balanced_tree(children, 5)))
    row, node, shares[name] = P[0], 1, []  # the root's shares after one round, and its first child
    for _ in range(4):
        shares[name].append(row[node])
        row, node = row @ P, children * node + 1  # one more round, and one step further down
    assert_close(shares[name][-1], shares[name][-2] / (children + 2))

figure(
    "lines",
    range(1, 5),
    shares,
    baseline=("the most that one layer of\nall-pairs attention can give", 1),
    log="y",
    xlabel="distance, and number of rounds",
    ylabel="that node's share of the root's vector",
    title="Over-squashing: a node's share falls exponentially, and faster with branching",
)

# %% [markdown]
r"""
A node with two children averages four vectors: its own, its parent's and its two children's. So
each further edge divides the share by 4. In the chain the divisor is 3, and with five children it
is 7. Learned weights can favour some routes, but each node on the way must then choose what to pass
on without using the root's query. With **all-pairs** attention, the root attends to the distant
node directly, in one layer.

The trouble is the cost: $N^2$ scores for each head. There are three well-known ways to reduce it.

<!-- slide: All-pairs attention reaches any node in one layer, but needs $N^2$ scores. There are three ways to reduce that cost. -->

| idea | example | what it gives up |
|---|---|---|
| attend along a fixed, sparse pattern | Longformer; lesson 2's hub | most pairs cannot attend directly |
| compress the $N$ keys into a few, by a learned matrix | Linformer | that matrix has a column for each position, so it needs ordered inputs of a fixed length |
| estimate the exponential by a **kernel decomposition** | Performer | exactness |

Nodes have no order and graphs have no fixed size, so the third way suits graphs best.

## 2. Moving the brackets

<!-- slide: Multiply in a different order, and the $N \times N$ matrix is never formed. -->

Here is attention again, for $N$ nodes with queries, keys and values of $D$ entries. To keep the
formulas short, we split the usual factor $1/\sqrt{D}$ between the query and the key, and write
$x_i = q_i / D^{1/4}$ and $y_j = k_j / D^{1/4}$. Then

<!-- slide: Attention, with scaled queries $x_i = q_i / D^{1/4}$ and scaled keys $y_j = k_j / D^{1/4}$: -->

$$\text{out}_i = \frac{\sum_j \exp(x_i \cdot y_j) \, v_j}{\sum_j \exp(x_i \cdot y_j)}.$$

A function like $\exp(x \cdot y)$, which measures how alike two vectors are, is called a **kernel**.
Now suppose that a function $\varphi$ turns each vector into $r$ numbers, its **features**. (These
are not the input features of lesson 0.) Suppose also that the kernel is close to a dot product of
features: $\exp(x \cdot y) \approx \varphi(x) \cdot \varphi(y)$. The factor $\varphi(x_i)$ does not
depend on $j$, so it can move out of both sums:

<!-- slide: Suppose that $\exp(x \cdot y) \approx \varphi(x) \cdot \varphi(y)$, where $\varphi$ gives $r$ **features**. Then the query moves out of both sums, and we compute each sum only once. -->

$$\text{out}_i \approx \frac{\varphi(x_i)^\top \sum_j \varphi(y_j) \, v_j^\top}{\varphi(x_i)^\top \sum_j \varphi(y_j)}.$$

The two sums are now the same for every query, so we compute them **once**. Write the features as
the rows of matrices $\Phi_x$ and $\Phi_y$. Then we have only moved the brackets, from
$(\Phi_x \Phi_y^\top) V$ to $\Phi_x (\Phi_y^\top V)$. The result is the same, because matrix
multiplication is *associative*.
"""

# %%
phi_x, phi_y, v = torch.rand(1000, 64), torch.rand(1000, 64), torch.rand(1000, 16)
assert_close((phi_x @ phi_y.T) @ v, phi_x @ (phi_y.T @ v), rtol=1e-4, atol=0)

print("in between, the old way:", list((phi_x @ phi_y.T).shape))
print("in between, the new way:", list((phi_y.T @ v).shape))
figure("04.brackets")

# %% [markdown]
r"""
The product $\Phi_y^\top V$ is a small **summary** of all the keys and values. It has $r \times D$
numbers, however large $N$ is. Each query then multiplies its features by the summary. The work is
proportional to $N$, which is why the method is called **linear attention**.
"""

# %%
quiz("04.brackets")

# %% [markdown]
r"""
## 3. Random features

<!-- slide: We need features $\varphi$ whose dot product is $\exp(x \cdot y)$ on average. -->

We still have to find $\varphi$. No finite list of features gives the exponential exactly. But
Choromanski and others found features that are right *on average*. Draw a vector $w$ whose entries
are independent standard normal numbers. For any fixed vector $z$, the number $w \cdot z$ is then
normal with variance $\|z\|^2$. The mean of its exponential, written with $\mathbb{E}$, is known to be

<!-- slide: Draw a vector $w$ of independent standard normal numbers. For any fixed vector $z$, -->

$$\mathbb{E}\,\exp(w \cdot z) = \exp(\|z\|^2 / 2).$$

Put $z = x + y$, so that $\|z\|^2/2 = \|x\|^2/2 + x \cdot y + \|y\|^2/2$. The middle term is the one
that we want. Move the other two terms to the left side, which then splits into one factor for $x$
and one for $y$:

<!-- slide: Put $z = x + y$, and move $\|x\|^2/2$ and $\|y\|^2/2$ to the left. We get one factor for $x$ and one for $y$: -->

$$\mathbb{E}\Big[\exp\big(w \cdot x - \|x\|^2/2\big) \, \exp\big(w \cdot y - \|y\|^2/2\big)\Big] = \exp(x \cdot y).$$

So each random $w$ gives one feature. We draw $r$ such vectors as the rows of a matrix $W$. We
divide the features by $\sqrt{r}$, so that their dot product is an average over the $r$ draws:

$$\varphi(x) = \exp\big(Wx - \|x\|^2/2\big) / \sqrt{r}.$$

An estimate that is right on average is called **unbiased**. Let us see how ours improves as $r$
grows, for two vectors in the plane.

<!-- slide: The random features in code. The estimate `phi(x, W) @ phi(y, W)` is **unbiased**: it is right on average. -->
"""


# %%
def phi(x, W):  # [..., D] and [r, D] to [..., r]
    return torch.exp(x @ W.T - (x**2).sum(dim=-1, keepdim=True) / 2) / math.sqrt(len(W))


x, y = torch.tensor([0.8, 0.4]), torch.tensor([0.2, 0.5])
print(f"exact: {torch.exp(x @ y):.2f}")
for r in [1, 100, 10_000]:
    estimates = [phi(x, W) @ phi(y, W) for W in torch.randn(4, r, 2)]
    print(f"r = {r:<6} four draws of W:", torch.stack(estimates))
assert all(abs(estimate - torch.exp(x @ y)) < 0.15 for estimate in estimates)

# %% [markdown]
r"""
With one feature the estimate is far off, and with ten thousand it is right to within a few per
cent. The features are also all **positive**. So the estimated weights are positive too, and the
total that we divide by can never be zero.

In the plane we can draw the whole kernel. We hold $x$ fixed, and colour each point $y$ by
$\exp(x \cdot y)$. The exact picture has straight bands, whose values rise in the direction of $x$.
Where do you expect the estimate to be worst?

<!-- slide: Hold $x$ fixed, and estimate $\exp(x \cdot y)$ at every point $y$ of the plane. Where will the estimate be worst? -->
"""

# %%
axis = torch.linspace(-2, 2, 81)
plane = torch.cartesian_prod(axis, axis).flip(1)  # every point y of a grid
panels = {"exact": torch.exp(plane @ x).view(81, 81)}
for r in [2, 32, 1024]:
    W = torch.randn(r, 2)
    panels[f"r = {r}"] = (phi(plane, W) @ phi(x, W)).view(81, 81)

off = (panels["r = 1024"] / panels["exact"] - 1).abs().flatten()
assert off[(plane + x).norm(dim=1) < 1].mean() < 0.1 < off[(plane + x).norm(dim=1) > 2.5].mean()
figure(
    "04.kernel",
    x,
    axis,
    panels,
    title="The estimate is good near y = −x, and more features widen that region",
)

# %% [markdown]
r"""
To see why, rewrite one feature of $y$ as a constant times $\exp(-\|y - w\|^2/2)$. That function is
a bell-shaped *bump*, centred on the random point $w$. The estimate is a weighted sum of $r$ such
bumps. Most of the $w$ lie near the origin, so far from the origin there are too few bumps to form
the bands.

The exact error depends on the random draw of $W$. But section 5 will show that the typical error
depends only on how far $y$ is from the point $-x$. So the error is largest where $y$ points the
same way as $x$. Unfortunately, those are the pairs with the largest attention weights.

The widget shows the single bumps. Each ring marks one $w$, and the middle panel is the sum of their
bumps. The query $x$ does not move the bumps. It only sets their heights.

<!-- slide: The estimate is a sum of bell-shaped bumps, one around each random $w$. The query $x$ sets their heights. -->

1. Set $r$ to 1, and then to 2, to see single bumps. Drag $x$. **Which bumps grow?**
2. Go to $r = 512$. Drag $x$ outwards, and watch the third panel. Where is the error still small?
3. Reach the widget's goal. Hint: for which $z = x + y$ is $\exp(w \cdot z)$ the same for every $w$?
"""

# %%
widget("04.bumps", x)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. The bumps whose $w$ lies in the direction of $x$. For a long $x$, the bump that lies furthest in
   that direction is far higher than the rest. In effect there is then only one feature.
2. In a region around the point $-x$, far from the keys that get high scores from $x$.
3. At $y = -x$ the random part is $\exp(w \cdot 0) = 1$ for every $w$, so one feature is exact.

</details>

## 4. Linear attention

<!-- slide: Sum the keys' features times their values into one $r \times D$ **summary**. Then multiply each query's features by that summary. -->

We can now write the whole method. For the rest of the lesson we use one set of 128 nodes with
$D = 16$. The entries of the queries and keys have a standard deviation of 0.5. We call that
standard deviation their **size**.

<!-- slide: Linear attention in full. We try it on 128 nodes with $D = 16$. The **size** of the queries and keys is the standard deviation of their entries, here 0.5. -->
"""


# %%
def attend_linearly(q, k, v, W):
    phi_x, phi_y = phi(q / q.shape[-1] ** 0.25, W), phi(k / k.shape[-1] ** 0.25, W)  # [N, r]
    summary = phi_y.T @ v  # [r, D]
    totals = phi_y.sum(dim=0)  # [r]
    return (phi_x @ summary) / (phi_x @ totals)[:, None]  # [N, D]


N, D = 128, 16
unit_q, unit_k, v = torch.randn(3, N, D)
q, k = 0.5 * unit_q, 0.5 * unit_k
W = torch.randn(256, D)

packaged = linear_attention(q[:, None], k[:, None], v[:, None], W)[:, 0]  # gtutor's, with one head
assert_close(attend_linearly(q, k, v, W), packaged)

# %% [markdown]
r"""
How good is the estimate? The method never forms the weights, but we can form them to look at them.
We also measure the **relative error** of the output. That is the length of its difference from the
exact output, divided by the length of the exact output.

An error means little without a baseline. Ours is **plain averaging**, which ignores the queries and
keys, and gives every value the weight $1/N$. Plain averaging costs almost nothing, so an estimate
with a larger error is of no use.

<!-- slide: Our baseline is **plain averaging**, which gives every node the weight $1/N$. An estimate with a larger error than that is of no use. -->
"""


# %%
def error(out, exact):
    return ((out - exact).norm() / exact.norm()).item()


def both_weights(q, k, W):
    kernel = phi(q / D**0.25, W) @ phi(k / D**0.25, W).T  # [N, N], only to look at
    return (q @ k.T / math.sqrt(D)).softmax(dim=1), kernel / kernel.sum(dim=1, keepdim=True)


exact, estimate = both_weights(q, k, torch.randn(1024, D))
ours, averaging = error(estimate @ v, exact @ v), error(v.mean(dim=0), exact @ v)
assert ours < 0.6 * averaging

print(f"error with 1,024 features: {ours:.2f}; of plain averaging: {averaging:.2f}")
title = "With 1,024 features, the estimate has the pattern of the exact weights (a corner is shown)"
figure("04.comparison", exact[:32, :32], estimate[:32, :32], title=title)

# %% [markdown]
r"""
The first two panels look alike, and the third shows their difference. In the widget you can change
the settings. Its heat maps have a row for each of the first 16 queries, and a column for **every**
key. Point at a cell to compare the exact weight with the estimate. Two charts show the error at
your setting and at the others.

The option "Orthogonal" draws the rows of $W$ at right angles to each other, $D$ rows at a time.
That spreads the rows more evenly, and the estimate stays unbiased.

<!-- slide: In the widget, compare the exact weights with the estimate. -->

1. At size 0.5, **how many features do you need to beat plain averaging?** The estimate must win in
   every draw of $W$.
2. Go to size 1.5, with 4 features. **What do the estimated weights look like?** Try the next draw.
3. At size 1.5, does any number of features beat plain averaging?
"""


# %%
def compare(r, size, orthogonal, seed):
    W = random_features(D, r, orthogonal=orthogonal, seed=seed)
    exact, estimate = both_weights(size * unit_q, size * unit_k, W)
    errors = error(estimate @ v, exact @ v), error(v.mean(dim=0), exact @ v)
    return exact[:16], estimate[:16], *errors


def to_five_keys(weights):  # the share of all the weight that the five most popular keys get
    return weights.mean(dim=0).topk(5).values.sum()


for seed in range(3):  # the widget's draws
    exact, estimate, _, _ = compare(4, 1.5, False, seed)
    assert to_five_keys(estimate) > 0.3 > 0.2 > to_five_keys(exact)
widget("04.features", compare)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. It takes 256 features to win in every draw, which is more than we have nodes.
2. Each row of exact weights has a few large entries, in different columns for each query. The
   estimate has vertical stripes: five of the 128 keys get a third of all the weight, or more. Those
   keys happen to lie near some $w$, so their features are far larger than the others, and most
   queries attend to them. Another draw has other stripes.
3. No number that you could afford: it would take many millions. With more features the stripes
   break up into spots, but in the wrong places. Even 4,096 features are worse than plain averaging.

</details>

## 5. The two laws of the error

<!-- slide: The error depends on the number of features, and on the size of the queries and keys. -->

The widget's two charts show how the error depends on the number of features and on the size. Let us
measure and explain both laws.

### More features help, slowly

The estimate is an average of $r$ independent draws, so its error should fall like $1/\sqrt{r}$. On
logarithmic axes that is a straight line of slope $-\tfrac12$. We draw $W$ twenty times for each
$r$, and plot the median with a band that holds the middle 80% of the draws.
"""


# %%
def errors(q, k, r, attend=attend_linearly, orthogonal=False):
    exact = (q @ k.T / math.sqrt(D)).softmax(dim=1) @ v
    draws = (random_features(D, r, orthogonal=orthogonal, seed=seed) for seed in range(20))
    return torch.tensor([error(attend(q, k, v, W), exact) for W in draws])


def averaging_error(q, k):
    return error(v.mean(dim=0), (q @ k.T / math.sqrt(D)).softmax(dim=1) @ v)


counts = [16, 64, 256, 1024, 4096]
draws = {"independent rows": torch.stack([errors(q, k, r) for r in counts])}
draws["orthogonal rows"] = torch.stack([errors(q, k, r, orthogonal=True) for r in counts])
medians = draws["independent rows"].median(dim=1).values
assert 1.6 < (medians[0] / medians[-1]) ** (1 / 4) < 2.1
assert draws["orthogonal rows"].log().mean() < draws["independent rows"].log().mean()

title = "Four times the features roughly halves the error"
figure(
    "04.errors", counts, draws, averaging=averaging, slope=True, xlabel="features, r", title=title
)

# %% [markdown]
r"""
The curves run nearly parallel to the dotted line of slope $-\tfrac12$. Orthogonal rows help a
little, at no extra cost. Now compare the curves with the dashed line, which is plain averaging. The
paper assumes $r \le D$, so that the features cost no more than the vectors that they replace. Here
$r = D$ is the leftmost point, where the estimate is clearly worse than plain averaging.
"""

# %%
quiz("04.more_features")

# %% [markdown]
r"""
### Larger queries and keys hurt, fast

<!-- slide: The error grows exponentially with $\|x + y\|^2$. -->

One draw of $w$, divided by the true value, is $\exp(w \cdot z - \|z\|^2/2)$ with $z = x + y$. Its mean
is 1. By the identity of section 3, with $2z$ in place of $z$, its mean square is $\exp(\|z\|^2)$. So its
variance is $\exp(\|z\|^2) - 1$, and the mean of $r$ draws has a typical relative error of

<!-- slide: With $r$ features, the typical (root mean square) relative error of one kernel value is -->

$$c = \sqrt{\frac{\exp\big(\|x + y\|^2\big) - 1}{r}}.$$

"Typical" means the root of the mean square, or RMS. This one formula contains both laws. The error
falls like $1/\sqrt{r}$, and it grows **exponentially** with $\|x + y\|^2$. It is zero at $y = -x$,
as in our picture of the plane.

An error of 100% makes an estimate meaningless, so the paper's bound on the error (section 6) needs
$c < 1$. The paper argues that $c < 1$ when the entries of $q$ and $k$ have variance 1, as they
roughly do after a normalisation layer. You can test that claim without a computer. At size 1, each
of the $D$ entries of $x + y$ has variance $2/\sqrt{D}$. What is $\|x + y\|^2$ for $D = 16$, and
what is $c$ for $r = 16$?

<!-- slide: The KDLGT paper claims that $c < 1$ at size 1. There, each entry of $x + y$ has variance $2/\sqrt{D}$. What is $c$ for $D = 16$ and $r = 16$? -->

The cell first checks the formula on one pair, against 5,000 draws. It then uses `kernel_error`,
which gives $c$ for each head, query and key.

<!-- slide code: none -->
"""

# %%
x1, y1 = q[0] / D**0.25, k[1] / D**0.25
c = torch.sqrt((torch.exp((x1 + y1) @ (x1 + y1)) - 1) / 16)
measured = torch.stack([phi(x1, W) @ phi(y1, W) for W in torch.randn(5000, 16, D)]) / torch.exp(
    x1 @ y1
)
assert_close(c, kernel_error(q[:, None], k[:, None], 16)[0, 0, 1].float())  # gtutor's version
assert_close(c, ((measured - 1) ** 2).mean().sqrt(), rtol=0.15, atol=0)  # and it is true

sizes = [0.125, 0.25, 0.5, 1, 2]
for size in sizes[:-1]:
    median = kernel_error(size * unit_q[:, None], size * unit_k[:, None], 16).median()
    print(f"size {size:<6} median c with 16 features: {median:.2f}")
assert median > 5

# %% [markdown]
r"""
At size 1, $\|x + y\|^2$ is about $2\sqrt{D} = 8$, and $e^8$ is about 3,000. So $c$ is above 10, not
below 1, and **the paper's claim is false**. With $D = 64$ the error would be far larger still. The
next figure shows the error of the whole output, at our $D = 16$.

<!-- slide: At size 1, $\|x + y\|^2$ is about 8, so $c$ is above 10. The paper's claim that $c < 1$ is false. -->
"""

# %%
draws = {
    f"r = {r}": torch.stack([errors(s * unit_q, s * unit_k, r) for s in sizes])
    for r in (16, 256, 4096)
}
baseline = [averaging_error(s * unit_q, s * unit_k) for s in sizes]
most = draws["r = 4096"].median(dim=1).values
assert most[2] < 0.4 * baseline[2] and most[3] > 0.6 * baseline[3] and most[4] > 0.9 * baseline[4]

title = "From size 1 on, even 4,096 features do little or no better than plain averaging"
figure("04.errors", sizes, draws, averaging=baseline, xlabel="size of q and k", title=title)

# %% [markdown]
r"""
At small sizes the error is tiny. But so is the error of plain averaging, because attention with
small scores is *soft*: its weights are nearly equal. At large sizes attention is *sharp*: a few keys
get most of the weight. There the estimate fails. **Random features can imitate soft attention, but
not sharp attention.**

That does not make the method useless. A model that is *trained* with linear attention never has to
match the softmax. It learns to work with the estimated kernel, and its outputs are still weighted
averages of the values. The error matters when you claim that linear and exact attention are the
same, or when you train with one and predict with the other.

On the core path, go on from here to section 8. In a notebook, run the cells in between.

**Exercise 1 (easy).** Solve the formula for $r$. How many features does one pair need, to reach a
given error $c$?
"""


# %%
def features_needed(q, k, c):
    """q, k [D], not yet scaled. Returns the r, not rounded, at which the RMS relative error is c."""
    D = len(q)
    raise NotImplementedError


check("04.features_needed", features_needed)

# %% [markdown]
r"""
`gtutor`'s version differs from our six lines in two ways. First, it handles batches, in which each
graph needs a summary of its own.

**Exercise 2 (medium).** Compute those summaries, without a loop over the graphs.
"""


# %%
def summaries(phi_y, v, graph_id, num_graphs):
    """phi_y [N, r], v [N, D], graph_id [N]. Returns [num_graphs, r, D].

    out[g] = phi_y[graph_id == g].T @ v[graph_id == g]
    """
    raise NotImplementedError


check("04.summaries", summaries)

# %% [markdown]
r"""
Second, it is safe from underflow. For long vectors, the term $-\|x\|^2/2$ makes every feature so
small that it is rounded to 0. Our function then divides 0 by 0.
"""

# %%
print("ours is finite:    ", attend_linearly(25 * q, 25 * k, v, W).isfinite().all().item())
print(
    "gtutor's is finite:",
    linear_attention(25 * q[:, None], 25 * k[:, None], v[:, None], W).isfinite().all().item(),
)

# %% [markdown]
r"""
**Exercise 3 (hard).** Prevent that underflow without changing the result. Do not add a small
constant anywhere, and do not form all the pairs. You get the *logarithms* of the features. As in
lesson 1, subtract maxima before you take the exp. But take care: some shifts cancel by themselves,
while others must be balanced by an opposite shift of the queries' or the keys' logarithms.
"""


# %%
def safe_attention(log_x, log_y, v):
    """log_x [queries, r], log_y [keys, r], v [keys, D]. Returns [queries, D].

    Linear attention with phi_x = exp(log_x) and phi_y = exp(log_y), even for entries near -5000.
    """
    raise NotImplementedError


check("04.safe_attention", safe_attention)

# %% [markdown]
r"""
## 6. From the kernel to the weights: Lemma 1

A weight is one kernel value divided by its row's total, and both are estimates. The paper's **Lemma
1** says how their errors combine. Suppose that every estimate in a row lies between $1 - c_{\max}$
and $1 + c_{\max}$ times its true value, with $c_{\max} < 1$. Then the same is true of the row's
total. At worst the numerator is too high while the denominator is too low, or the reverse. So each
weight is off by at most the factor

<!-- slide: **Lemma 1.** If every kernel value in a row has a relative error of at most $c_{\max} < 1$, then each weight is off by at most the factor -->

$$\frac{1 + c_{\max}}{1 - c_{\max}}.$$

Let us check the lemma with small queries and keys, where $c_{\max} < 1$. For each row, in several
draws, we find the largest factor by which a weight is off. We get $c_{\max}$ in two ways. The first
is to measure the largest relative error in the row. The second, which the paper uses, is to take
the largest $c$ from the formula of section 5. Will the bound hold for both?

<!-- slide: We can measure $c_{\max}$, or take it from the RMS formula as the paper does. Will the bound hold for both? -->
"""

# %%
small_q, small_k = 0.25 * unit_q, 0.25 * unit_k
true_kernel = torch.exp(small_q @ small_k.T / math.sqrt(D))
by_formula = kernel_error(small_q[:, None], small_k[:, None], 64)[0].amax(dim=1).float().repeat(10)

by_measurement, factors = [], []
for W in torch.randn(10, 64, D):
    kernel = phi(small_q / D**0.25, W) @ phi(small_k / D**0.25, W).T
    by_measurement.append((kernel / true_kernel - 1).abs().amax(dim=1))
    exact, estimate = both_weights(small_q, small_k, W)
    factors.append(torch.maximum(estimate / exact, exact / estimate).amax(dim=1))
by_measurement, factors = torch.cat(by_measurement), torch.cat(factors)

runs = {
    "c_max as measured": (by_measurement, factors),
    "c_max from the RMS formula": (by_formula, factors),
}
broken = [((c < 1) & (factors > (1 + c) / (1 - c))).float().mean() for c, _ in runs.values()]
assert broken[0] == 0 < broken[1]
print(f"rows that break the bound: {broken[0]:.0%} as measured, {broken[1]:.0%} by the formula")
figure("04.lemma", runs, title="Lemma 1 holds for the measured errors, but not for the RMS formula")

# %% [markdown]
r"""
With $c_{\max}$ as measured (blue), no point lies above the curve, as the lemma says. With
$c_{\max}$ from the formula (orange), 5% of the points do. The formula gives a typical error, and
single draws can exceed it. So a bound computed from the formula is a rough guide, not a guarantee.

## 7. Two remedies

Since the error grows with $\|x + y\|^2$, we should keep the vectors short. Here are two ways to do
that. Neither is in the paper.

**Centring.** In a trained model, all the queries often share a large common part, and so do the
keys. Write $x_i = \bar{x} + x'_i$ and $y_j = \bar{y} + y'_j$, where $\bar{x}$ and $\bar{y}$ are the
means over the graph. Then

<!-- slide: **Centring.** Subtract the means: $x'_i = x_i - \bar{x}$ and $y'_j = y_j - \bar{y}$. Only the last term needs an estimate, and its vectors are short. -->

$$x_i \cdot y_j = \underbrace{x_i \cdot \bar{y}}_{\text{the same along a row}} + \underbrace{\bar{x} \cdot y'_j}_{\text{one number per key}} + \; x'_i \cdot y'_j.$$

The first term cancels in the softmax. The second becomes a factor $\exp(\bar{x} \cdot y'_j)$ on each
key, which we can apply exactly. Only the third needs an estimate, and its vectors are short. So
centring improves the estimate without changing the attention that we are estimating.

The exact factor also gives us a stronger baseline. We can average the values with that factor as
their weight, and use no features at all.

<!-- slide: The first term cancels in the softmax. The second is an exact factor on each key. -->
"""


# %%
def attend_centred(q, k, v, W):
    x, y = q / D**0.25, k / D**0.25
    y = y - y.mean(dim=0)
    phi_y = phi(y, W) * torch.exp(y @ x.mean(dim=0))[:, None]  # the exact factor on each key
    phi_x = phi(x - x.mean(dim=0), W)
    return (phi_x @ (phi_y.T @ v)) / (phi_x @ phi_y.sum(dim=0))[:, None]


far_q, far_k = q + torch.randn(D), k + torch.randn(D)  # our vectors, plus a shared part
packaged = linear_attention(far_q[:, None], far_k[:, None], v[:, None], W, centre=True)[:, 0]
assert_close(attend_centred(far_q, far_k, v, W), packaged)

methods = {"as it is": attend_linearly, "centred": attend_centred}
draws = {
    name: torch.stack([errors(far_q, far_k, r, attend) for r in counts])
    for name, attend in methods.items()
}
assert draws["centred"][2].median() < 0.5 * draws["as it is"][2].median()

exact = (far_q @ far_k.T / math.sqrt(D)).softmax(dim=1) @ v
factor_alone = error((far_k @ far_q.mean(dim=0) / math.sqrt(D)).softmax(dim=0) @ v, exact)
draws["the exact factor alone"] = torch.full((len(counts), 1), factor_alone)
assert draws["centred"][1].median() > factor_alone > draws["centred"][2].median()

title = "With a large shared mean, the features help only after centring"
figure(
    "04.errors",
    counts,
    draws,
    averaging=averaging_error(far_q, far_k),
    xlabel="features, r",
    title=title,
)

# %% [markdown]
r"""
Without centring, thousands of features do no better than the exact factor alone. With centring,
about 256 features are enough to beat that baseline. That is as many as we needed without a common
part.

**Normalising.** The second remedy changes the model. Scale every $x$ and $y$ to one fixed length
$\tau$. Then $\|x + y\|^2 \le 4\tau^2$ whatever training does, so $c$ is bounded. With 256 features,
$c$ is below ½ if $\tau$ is 1 or less. Fewer features need a smaller $\tau$. (Our vectors of size 0.5
have a length of about 1.) The drawback is that all scores lie between $-\tau^2$ and $\tau^2$, which
limits how sharp attention can be.

<!-- slide: **Normalising.** Scale every $x$ and $y$ to length $\tau$. Then $\|x + y\|^2 \le 4\tau^2$, so the error is bounded. But all scores lie within $\pm\tau^2$, which limits how sharp attention can be. -->
"""

# %%
for tau in [0.5, 0.75, 1.0, 1.5]:
    limit = math.sqrt(math.expm1(4 * tau**2) / 256)
    x_fixed, y_fixed = (tau * z / z.norm(dim=1, keepdim=True) for z in (far_q, far_k))
    assert kernel_error(x_fixed[:, None], y_fixed[:, None], 256, scale=1).max() <= limit
    print(
        f"τ = {tau:<5} c ≤ {limit:.2f} with 256 features; one weight is at most {math.exp(2 * tau**2):.1f} times another"
    )

# %% [markdown]
r"""
So $\tau$ sets a trade-off. A larger $\tau$ allows sharper attention, and also a larger error.

**Exercise 4 (easy).** Without looking back, compute the logarithm of the factor that centring puts
on each key.
"""


# %%
def centring_bias(x, y):
    """x, y [N, D]. Returns b [N], with mean 0, such that for the centred x' and y',

    softmax(x @ y.T) equals softmax(x' @ y'.T + b), where b[j] is added to column j.
    """
    raise NotImplementedError


check("04.centring_bias", centring_bias)

# %% [markdown]
r"""
## 8. Three kinds of relative position

<!-- slide: A **bias** $B_{ij}$, added to each score, tells attention about the graph. Which biases can we use without forming an $N \times N$ matrix? -->

So far our attention has not used the edges at all. The usual way to include them is a **bias**, a
number $B_{ij}$ that is added to each score: $\operatorname{softmax}(QK^\top/\sqrt{D} + B)\,V$. For
example, $B_{ij}$ can be minus the distance from $i$ to $j$. A bias that depends on where $j$ lies
relative to $i$ is called a **relative position**.

But $B$ is an $N \times N$ matrix, and linear attention must not form such a matrix. The paper's
main idea is to sort biases into three kinds, by whether and how they split into a part for the
query and a part for the key.

### Multiplication: $B = B_q B_k^\top$

<!-- slide: If the bias is a dot product of two vectors, append one to the query and the other to the key. -->

Suppose that each node has two vectors with few entries, its rows of $B_q$ and $B_k$, and that the
bias is a dot product of such vectors. The smallest possible number of entries is the **rank** of
the bias. A sum of two dot products is one longer dot product. So we append the rows of $B_q$ to the
$x_i$, and the rows of $B_k$ to the $y_j$. Since $x$ and $y$ are already scaled, we must not scale
the longer vectors again.

### Addition: $B_{ij} = b_i + b_j$

<!-- slide: The $b_i$ cancels in the softmax. The $b_j$ becomes an exact factor $\exp(b_j)$ on the features of key $j$. -->

The paper treats addition as a special case of multiplication, since
$b_i + b_j = (b_i, 1) \cdot (1, b_j)$. But there is a better way. The $b_i$ is the same along a row,
so it cancels in the softmax. For any score $s$ we have $\exp(s + b_j) = \exp(s) \exp(b_j)$, so the
$b_j$ is an exact factor on the features of key $j$.

Appending, in contrast, makes the vectors longer. How much do you think that adds to the error?
(From here on we use `random_features`, which draws orthogonal rows by default.)

<!-- slide: The paper appends $(b_i, 1)$ and $(1, b_j)$ instead. With 256 features that gives an error of 0.68, and the exact factor gives 0.16. -->

<!-- slide code: none -->
"""

# %%
b = torch.randn(N, 1)
ones, heads = torch.ones(N, 1), (q[:, None], k[:, None], v[:, None])
exact = dense_attention(*heads, bias=b + b.T)

x_long, y_long = torch.cat([q / D**0.25, b, ones], dim=1), torch.cat([k / D**0.25, ones, b], dim=1)
assert_close(x_long @ y_long.T, q @ k.T / math.sqrt(D) + b + b.T)  # the bias is in the dot product

factors = {
    "bias_q": torch.cat([b, ones], dim=1)[:, None],
    "bias_k": torch.cat([ones, b], dim=1)[:, None],
}


def median_error(dim, **bias):
    draws = (random_features(dim, 256, seed=seed) for seed in range(20))
    return torch.tensor([error(linear_attention(*heads, W, **bias), exact) for W in draws]).median()


appended, on_keys = median_error(D + 2, **factors), median_error(D, key_bias=b)

averaging, factor_alone = error(v.mean(dim=0), exact), error(b.softmax(dim=0).T @ v, exact)
assert on_keys < factor_alone < 0.6 * averaging < appended
print(f"256 features: {appended:.2f} appended, {on_keys:.2f} as a factor on the keys")
print(f"no features:  {averaging:.2f} plain averaging, {factor_alone:.2f} with the factor alone")

# %% [markdown]
r"""
When we append the bias, the result is little better than plain averaging. As a factor on the keys,
the bias is exact. The features then only have to estimate the scores, and they reduce the error
from 0.27 to 0.16.
"""

# %%
quiz("04.addition")

# %% [markdown]
r"""
That is the end of the core path.

### Ineffective: rank near $N$

<!-- slide: If the rank of the bias is near $N$, we must append about $N$ entries, and the cost is $N^2$ again. -->

Any symmetric $B$ can be factored by its eigenvectors: $B = \sum_m \lambda_m u_m u_m^\top$, with a
term for each eigenvalue $\lambda_m$ and its eigenvector $u_m$. If we keep only the terms with the
largest $|\lambda_m|$, we get the nearest matrix of that rank. To keep both factors short, we
multiply $u_m$ by $\sqrt{|\lambda_m|}$ in both $B_q$ and $B_k$. The sign of $\lambda_m$ goes into
$B_k$.

Factoring only helps if a few terms are enough. If the rank is near $N$, the appended vectors have
about $N$ entries, and the cost is $N^2$ again. The paper calls such a bias *ineffective*. Let us
look at the most natural bias, the distance, on four graphs. One is the protein ubiquitin, with a
node for each amino acid and edges between those that lie close together. Which graph's distances
will have the lowest rank?

<!-- slide: Take the matrix of distances in a tree, a grid, a random graph and a protein. Which has the lowest rank? -->
"""


# %%
def factor(B, rank):
    values, vectors = torch.linalg.eigh(B.double())
    kept = values.abs().argsort(descending=True)[:rank]
    half = vectors[:, kept] * values[kept].abs().sqrt()
    return half.float(), (half * values[kept].sign()).float()


networks = {"tree": nx.balanced_tree(2, 5), "8 × 8 grid": nx.grid_2d_graph(8, 8)}
networks["random, 6 edges each"] = nx.random_regular_graph(6, 64, seed=0)
networks["ubiquitin"] = nx.Graph(load_ubiquitin().adjacency().numpy())

biases, spectra = {}, {}
for name, network in networks.items():
    biases[name] = B = -torch.tensor(nx.floyd_warshall_numpy(network)).float()
    (Bq, Bk), (packaged_q, packaged_k) = factor(B, len(B)), factor_bias(B, len(B))
    assert_close((Bq @ Bk.T, packaged_q @ packaged_k.T), (B, B), atol=1e-4, rtol=0)
    spectrum = torch.linalg.eigvalsh(B.double()).abs().sort(descending=True).values
    spectra[name] = (spectrum[:63] / spectrum[0]).clamp(min=1e-5)
    print(f"{name:<21} {len(B)} nodes, rank {(spectrum > 1e-6).sum()}")
assert [name for name, values in spectra.items() if values[55] == 1e-5] == ["8 × 8 grid"]

title = "A grid's distances have low rank, but the other graphs' do not"
figure(
    "lines",
    range(1, 64),
    spectra,
    log="y",
    xlabel="eigenvalues, largest first",
    ylabel="|λ| / largest (0 is drawn at 10⁻⁵)",
    title=title,
)

# %% [markdown]
r"""
Three of the graphs have full rank. Their eigenvalues fall at first, and then level off into a long
tail of small values. The grid has a rank of only 15, and exercise 5 shows why.

Can we drop the small eigenvalues? In the widget, **raise the tree's rank until the picture looks
right, then look at the error panel.** Where is the error that remains? Point at a cell to see its
error. An error of 1 in the bias changes a weight by a factor of 2.7.

<!-- slide: Raise the tree's rank until the picture looks right. Where is the error that remains? -->
"""


# %%
def approximate(B, rank):
    Bq, Bk = factor(B, rank)
    return Bq @ Bk.T


assert (approximate(biases["tree"], 12) - biases["tree"]).diagonal().abs().max() > 1
widget("04.rank", biases, approximate)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

A few terms are enough to reproduce the large blocks of the matrix. The error that remains lies on
the diagonal and between neighbouring nodes, which are the pairs that get the most weight. Besides,
to factor $B$ we first had to build it, at a cost of $N^2$ and more. Lesson 5 finds another way.

</details>

Even a low rank does not guarantee a good estimate. Let us append the grid's exact factors, and
attend with 4,096 features.

<!-- slide: A low rank is not enough. With the grid's exact factors and 4,096 features, the error is still 0.78, because the factors are long vectors. -->
"""

# %%
Bq, Bk = factor(biases["8 × 8 grid"], rank=15)
on_grid = [tensor[:64] for tensor in heads]
exact = dense_attention(*on_grid, bias=biases["8 × 8 grid"])
estimate = linear_attention(
    *on_grid, random_features(D + 15, 4096, seed=0), bias_q=Bq[:, None], bias_k=Bk[:, None]
)

print(f"error {error(estimate, exact):.2f}; plain averaging {error(v[:64].mean(dim=0), exact):.2f}")
assert error(estimate, exact) > 0.5

# %% [markdown]
r"""
The bias is exact, and the estimate is still poor. The grid's distances range from 0 to 14, so
attention is sharp and the factors are long vectors. As section 5 showed, long vectors give a large
error. Appending works only for a bias that has a low rank *and* small values.

**Exercise 5 (medium).** In a grid, the distance is the difference in rows plus the difference in
columns. Show that the matrix of distances has a rank of at most `2 * side`. We give you $B_k$. Its
row $j$ has two halves of `side` entries each. The first half has a 1 at node $j$'s row of the grid,
the second has a 1 at node $j$'s column, and all other entries are 0. Find $B_q$. (The true rank is
one less, because the columns of each half of $B_k$ add up to the same column of ones.)
"""


# %%
def grid_factors(rows, cols, side):
    """Node i is at (rows[i], cols[i]). Returns Bq [N, 2 * side], with Bq @ Bk.T = +distance.

    Let the first half of Bq[i] depend only on rows[i], the second only on cols[i], and each be 0 at
    node i's own place.
    """
    raise NotImplementedError


check("04.grid_factors", grid_factors)

# %% [markdown]
r"""
## 9. Time and memory

<!-- slide: Linear attention does about $2Nr$ units of work, and dense attention does $N^2$. -->

Finally, how much time and memory do we save? We compare `dense_attention` with `linear_attention`
at 64 features. The times come from the computer that last ran the cell, so they differ from run to
run. Linear attention does about $2Nr$ units of work, where dense attention does $N^2$. From which
$N$ on should linear attention be faster?

<!-- slide: With $r = 64$ features, from which $N$ on should linear attention be faster? -->
"""

# %% tags=["nbval-ignore-output"]
nodes, W = [64, 256, 1024, 4096], random_features(D, 64)
times, memory = {"dense": [], "linear": []}, {"dense": [], "linear": []}
for n in nodes:
    qkv = torch.randn(3, n, 4, D).unbind()
    for name, function, args in [
        ("dense", dense_attention, qkv),
        ("linear", linear_attention, (*qkv, W)),
    ]:
        times[name].append(milliseconds(function, *args))
        memory[name].append(megabytes(function, *args))
assert (
    memory["dense"][-1] > 15 * memory["dense"][-2]
    and memory["linear"][-1] < 4.1 * memory["linear"][-2]
)

print(
    f"At {n:,} nodes, linear attention is {times['dense'][-1] / times['linear'][-1]:.0f} times as fast."
)
figure(
    "lines",
    nodes,
    times,
    log="xy",
    xlabel="nodes, N",
    ylabel="milliseconds",
    title="Linear attention is faster on large graphs",
)

# %%
assert memory["dense"][-1] > 50 * memory["linear"][-1]
title = "At 4,096 nodes, dense attention needs over 50 times the memory"
figure(
    "lines", nodes, memory, log="xy", xlabel="nodes, N", ylabel="megabytes at the peak", title=title
)

# %% [markdown]
r"""
The two counts of work are equal at $N = 2r = 128$. In our run the times crossed between 64 and 256 nodes, and
on another computer they may cross somewhat earlier or later. So for a molecule of 25 atoms, dense
attention is both faster and exact. Linear attention is for graphs with thousands or millions of
nodes.

Exact attention can also be done better than in `dense_attention`. PyTorch's
`scaled_dot_product_attention` computes the scores one block at a time. It still takes $N^2$ time,
but not $N^2$ memory. The course's benchmark, `python benchmarks/linear_attention.py`, compares
linear attention with that routine.

## What to remember

- If the kernel is a dot product of features, we can reorder the matrix products (associativity),
  and replace all keys and values by an $r \times D$ summary.
- Positive random features estimate $\exp(x \cdot y)$, and are right on average. The error falls
  like $1/\sqrt{r}$, and grows exponentially with $\|x + y\|^2$.
- Always compare with plain averaging. To reduce the error, centre the vectors or fix their length.
- A bias of low rank can be appended, if its factors are short vectors. A bias $b_i + b_j$ is an exact
  factor on the keys. Neither way works for distances.
"""

# %%
tally("04")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. All information reaches the queries through a summary of $r \times D$ numbers. Is that another
   form of over-squashing?
2. You could draw a new $W$ at every training step, or always keep the same one. What would the
   model learn in each case, and what should you do at test time?

**Next.** [Lesson 5](05_sapd_anchors.ipynb) turns distances into a bias of the addition kind.

**Sources, and to read on.** Positive and orthogonal random features are from Choromanski and
others, *Rethinking Attention with Performers* (2021). Lemma 1 and the three kinds of bias are from
Wu and others, *KDLGT* (IJCAI 2023). That paper has no public code, so the formulas here are our
reading of its text. On over-smoothing, see Li, Han and Wu (2018), and on over-squashing, Alon and
Yahav, *On the Bottleneck of Graph Neural Networks* (2021). Ubiquitin's structure is entry 1UBI of
the Protein Data Bank, by Ramage and others (1994).
"""
