# %% [markdown]
r"""
# Assignment 4 · Better features, and more uses for them

Lesson 4 estimated $\exp(x \cdot y)$ with positive random features, and moved the brackets. Here you
lower the error of that estimate, meet the features that it replaced, and move the brackets in two
harder settings. **It takes** two to three hours. The problems do not depend on each other.

As in the lesson, $x$ and $y$ are a query and a key that are scaled already, and $W$ has $r$ rows
from a standard normal distribution. Real numbers come as `float64`, so keep them that way.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import math

import torch
from IPython.display import display

from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a4")


# %% tags=["instructor"]
def reals(draw, *shape):
    return draw.floats(*shape).double() / 2


def positives(draw, *shape):
    return 0.1 + reals(draw, *shape).abs()


def feature_cases(draw, rows):
    for n in range(1, 11):
        dim = draw.integer(2, 3)
        yield reals(draw, 1 + n % 3, dim), reals(draw, rows or draw.integer(2, 4), dim)


def half_square(x):
    return (x**2).sum(1, keepdim=True) / 2


# %% [markdown]
r"""
## 1. Antithetic features

If $w$ is a standard normal draw, so is $-w$. When one of them makes $\exp(w \cdot (x + y))$ too
large, the other makes it small, so their errors partly cancel. Using both is called **antithetic**
sampling. Return $2r$ features for each row of `x`: first the $r$ from $W$, then the $r$ from $-W$.
Scale them all by one number, so that $\varphi(x) \cdot \varphi(y)$ is still right on average.
"""


# %%
def antithetic_features(x, W):
    """x [N, D], W [r, D]. Returns [N, 2r]."""
    # BEGIN SOLUTION
    both = torch.cat([W, -W])
    return (x @ both.T - (x**2).sum(dim=1, keepdim=True) / 2).exp() / math.sqrt(len(both))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    antithetic_features, hints=["The dot product must be a mean over all 2r draws."]
)


@problem.test(1)
def one_draw(draw):
    """r = 1"""
    return feature_cases(draw, 1)


@problem.test(2)
def several_draws(draw):
    """any r"""
    return feature_cases(draw, None)


@problem.mistake
def root_of_r(x, W):
    """Your estimate is twice too large. There are now 2r features to average over."""
    return (x @ torch.cat([W, -W]).T - half_square(x)).exp() / len(W) ** 0.5


@problem.mistake
def negates_everything(x, W):
    """Only w changes its sign. The term −‖x‖²/2 is the same in both halves."""
    exponent = x @ W.T - half_square(x)
    return torch.cat([exponent, -exponent], 1).exp() / (2 * len(W)) ** 0.5


# %% [markdown]
r"""
## 2. How much do they gain?

The lesson found the relative RMS error of $r$ independent features to be
$c = \sqrt{(\exp \|x + y\|^2 - 1) / r}$. Derive $c$ for $r$ antithetic *pairs*. You need only
$\mathbb{E} \exp(w \cdot z) = \exp(\|z\|^2 / 2)$, for $z = x + y$ and for a multiple of it, and that
the mean of $r$ independent draws has $1/r$ of the variance of one. Return $c$ for every query with
every key. There may be more keys than queries.
"""


# %%
def antithetic_error(x, y, r):
    """x [N, D], y [M, D]. Returns [N, M]."""
    # BEGIN SOLUTION
    squares = ((x[:, None] + y) ** 2).sum(dim=2)
    return ((squares.cosh() - 1) / r).sqrt()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    antithetic_error,
    hints=[
        "Apart from a constant factor, one pair gives (exp(w·z) + exp(−w·z)) / 2.",
        "Square that, and take the mean of each of the three terms. c² is the mean of the square, "
        "over the square of the mean, less 1, all divided by r.",
    ],
)


@problem.test(3)
def one_pair(draw):
    """one query and one key"""
    return ((reals(draw, 1, 2), reals(draw, 1, 2), r) for r in range(1, 13))


@problem.test(2)
def all_pairs(draw):
    """several queries and keys"""
    return ((reals(draw, 2, 2), reals(draw, 3, 2), r) for r in range(1, 13))


@problem.mistake
def as_if_independent(x, y, r):
    """That is the error of 2r independent features. The two of a pair are not independent: their
    product is constant, which gives a cross term."""
    return (torch.cdist(x, -y).square().expm1() / (2 * r)).sqrt()


@problem.mistake
def counts_features(x, y, r):
    """The variance of one pair is right. But there are r independent pairs, not 2r."""
    return ((torch.cdist(x, -y).square().cosh() - 1) / (2 * r)).sqrt()


@problem.mistake
def difference(x, y, r):
    """z is x + y, and you used x − y."""
    return ((torch.cdist(x, y).square().cosh() - 1) / r).sqrt()


# %% [markdown]
r"""
## 3. The features that came first

Before positive features there were sines and cosines (Rahimi and Recht, 2007). They rest on

$$\mathbb{E} \cos\big(w \cdot (x - y)\big) = \exp\big(-\|x - y\|^2 / 2\big).$$

Turn that into features with $\mathbb{E}\, \varphi(x) \cdot \varphi(y) = \exp(x \cdot y)$. Return
first the $r$ features $\cos(w \cdot x)$ and then the $r$ features $\sin(w \cdot x)$, all times one
positive factor that may depend on $x$ and $r$.
"""


# %%
def trig_features(x, W):
    """x [N, D], W [r, D]. Returns [N, 2r]."""
    # BEGIN SOLUTION
    waves = torch.cat([(x @ W.T).cos(), (x @ W.T).sin()], dim=1)
    return waves * ((x**2).sum(dim=1, keepdim=True) / 2).exp() / math.sqrt(len(W))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    trig_features,
    hints=["cos(a − b) = cos a cos b + sin a sin b.", "Multiply out ‖x − y‖². What is left over?"],
)
problem.test(1)(one_draw)
problem.test(3)(several_draws)


def waves_of(x, W):
    return torch.cat([(x @ W.T).cos(), (x @ W.T).sin()], 1)


@problem.mistake
def shrinks(x, W):
    """The factor has the wrong sign in its exponent. It must undo the −‖x‖²/2 on the right."""
    return waves_of(x, W) * (-half_square(x)).exp() / len(W) ** 0.5


@problem.mistake
def root_of_2r(x, W):
    """A cosine and a sine together make one estimate, so there are r to average over, not 2r."""
    return waves_of(x, W) * half_square(x).exp() / (2 * len(W)) ** 0.5


# %% [markdown]
r"""
Once problems 1 and 3 pass, the next cell measures both kinds of feature. It turns a key of length 1
away from a query of length 1, so that the true kernel falls. Keep the picture for question 7.
"""

# %%
if assignment.passed("antithetic_features", "trig_features"):
    plane = torch.cartesian_prod(*[torch.linspace(-9, 9, 37).double()] * 2)  # every w, on a grid
    chances = (-(plane**2).sum(dim=1) / 2).softmax(dim=0)
    degrees = torch.arange(10, 171, 20).double()
    turned = torch.stack([degrees.deg2rad().cos(), degrees.deg2rad().sin()], dim=1)
    vectors, errors = torch.cat([torch.eye(2)[:1], turned]), {}
    for name, features in [("antithetic", antithetic_features), ("sine and cosine", trig_features)]:
        draws = torch.stack([torch.as_tensor(features(vectors, w[None])) for w in plane])
        estimates = (draws[:, :1] * draws[:, 1:]).sum(dim=2)  # of one w each
        errors[name] = (chances @ (estimates / turned[:, 0].exp() - 1) ** 2 / 16).sqrt()
    axes = {"xlabel": "angle between x and y, in degrees", "ylabel": "relative RMS error, r = 16"}
    display(figure("lines", degrees, errors, title="Each is good where the other is bad", **axes))

# %% [markdown]
r"""
## 4. Only the past

Suppose that the nodes are events in time, and that node $i$ may attend only to the nodes
$j \le i$ **of its own graph**:

$$\text{out}_i = \frac{\sum_{j \le i} (\varphi(x_i) \cdot \varphi(y_j))\, v_j}{\sum_{j \le i} \varphi(x_i) \cdot \varphi(y_j)}.$$

A mask on all pairs would do it, but would cost $N^2$ again. Each query now needs a summary of its
own, yet each summary is almost the one before. In a batch, `graph_id` rises from 0, so a graph's
nodes stand together. For the last two points, build no $N \times N$ matrix.
"""


# %%
def causal_attention(phi_x, phi_y, v, graph_id):
    """phi_x, phi_y [N, r], positive; v [N, D]; graph_id [N]. Returns [N, D]."""
    # BEGIN SOLUTION
    terms = phi_y[:, :, None] * torch.cat([v, torch.ones(len(v), 1)], dim=1)[:, None, :]
    first = torch.searchsorted(graph_id, graph_id)  # the first node of each node's graph
    running = terms.cumsum(dim=0)
    sums = torch.einsum("nr,nrd->nd", phi_x, running - (running - terms)[first])
    return sums[:, :-1] / sums[:, -1:]
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    causal_attention,
    hints=[
        "Each key adds an r × D matrix to the summary. `cumsum` gives all the running totals.",
        "In a batch, subtract what the running total was before the graph's first node.",
    ],
)


def causal_case(draw, sizes):
    n, graph_id = sum(sizes), torch.repeat_interleave(torch.tensor(sizes))
    return positives(draw, n, 3), positives(draw, n, 3), reals(draw, n, 2), graph_id


@problem.test(2)
def one_graph(draw):
    """one graph"""
    return (causal_case(draw, [2 + n % 5]) for n in range(10))


@problem.test(1)
def a_batch(draw):
    """a batch"""
    return (causal_case(draw, (1 + draw.integers(3, 3)).tolist()) for _ in range(10))


@problem.test(2, hidden=True, max_megabytes=1.9)
def long_graph(draw):
    """a large graph, in little memory"""
    yield causal_case(draw, [1000])


def weighted(kernel, v):
    return kernel @ v / kernel.sum(1, keepdim=True)


@problem.mistake
def into_other_graphs(phi_x, phi_y, v, graph_id):
    """The running total must start afresh with each graph of the batch."""
    return weighted((phi_x @ phi_y.T).tril(), v)


@problem.mistake
def whole_denominator(phi_x, phi_y, v, graph_id):
    """Your denominator sums over all the keys. It too must stop at j = i."""
    kernel = phi_x @ phi_y.T * (graph_id[:, None] == graph_id)
    return kernel.tril() @ v / kernel.sum(1, keepdim=True)


# %% [markdown]
r"""
## 5. Exact nearby, estimated far away

Random features are worst for large scores, and a node's largest scores often go to its neighbours.
So let us have both lessons at once, as Scatterbrain does (Chen and others, 2021). Every node attends
to every node. For a pair with an edge $j \to i$, the kernel is the number `exact[e]`. For every
other pair it is $\varphi(x_i) \cdot \varphi(y_j)$. Divide by each row's total, as always.

The graph is directed, and no edge is listed twice. For the last two points, build no $N \times N$
matrix.
"""


# %%
def corrected_attention(src, dst, exact, phi_x, phi_y, v):
    """exact [E] and phi_x, phi_y [N, r] are positive; v [N, D]. Returns [N, D]."""
    # BEGIN SOLUTION
    v = torch.cat([v, torch.ones(len(v), 1)], dim=1)
    correction = exact - (phi_x[dst] * phi_y[src]).sum(dim=1)
    sums = (phi_x @ (phi_y.T @ v)).index_add(0, dst, correction[:, None] * v[src])
    return sums[:, :-1] / sums[:, -1:]
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    corrected_attention,
    hints=[
        "Start from linear attention's numerator and denominator, over all the pairs.",
        "Along each edge, take out what the estimate put in, and put in the exact number.",
    ],
)


def corrected_case(draw, src, dst, n):
    features = positives(draw, n, 3), positives(draw, n, 3)
    return src, dst, 3 * positives(draw, len(dst)), *features, reals(draw, n, 2)


@problem.test(3)
def small_graphs(draw):
    """small graphs"""
    return (corrected_case(draw, *graph) for graph in draw.graphs(repeats=False))


@problem.test(2, hidden=True, max_megabytes=1.9)
def large_graph(draw):
    """a large graph, in little memory"""
    graph = draw.connected_graph(1000, rings=50)
    src, dst, exact, *rest = corrected_case(draw, graph.src, graph.dst, 1000)
    yield src, dst, 100 * exact, *rest


@problem.mistake
def counts_edges_twice(src, dst, exact, phi_x, phi_y, v):
    """A pair with an edge got the exact number on top of the estimate. It should replace it."""
    return weighted((phi_x @ phi_y.T).index_put((dst, src), exact, accumulate=True), v)


@problem.mistake
def old_denominator(src, dst, exact, phi_x, phi_y, v):
    """You corrected the numerator, but not the denominator."""
    estimate = phi_x @ phi_y.T
    return estimate.index_put((dst, src), exact) @ v / estimate.sum(1, keepdim=True)


@problem.mistake
def source_as_query(src, dst, exact, phi_x, phi_y, v):
    """You took the source for the query. It is the destination."""
    return weighted((phi_x @ phi_y.T).index_put((src, dst), exact), v)


# %% [markdown]
r"""
## 6. Vectors of your own

The next cell gives you 40 queries and 40 keys, scaled already, which may differ from your
classmates'. Leave that cell as it is. We want the relative RMS error $c$ to be at most 0.1, with
the lesson's independent positive features. Compute two numbers with code.

- `share_within`: the share of the 1,600 pairs for which $r = 256$ features are enough.
- `share_centred`: the same, after you subtract the mean query from the queries and the mean key from
  the keys.
"""

# %%
mine = assignment.draw("problem 6")
my_x, my_y = (mine.floats(40, 4).double() / 3.7 + 0.3 + mine.floats(4) / 11 for _ in "xy")


# %%
# BEGIN SOLUTION
def share_of(x, y, r=256):
    return (((x[:, None] + y).square().sum(dim=2).expm1() / r).sqrt() <= 0.1).double().mean()


share_within = share_of(my_x, my_y)
share_centred = share_of(my_x - my_x.mean(dim=0), my_y - my_y.mean(dim=0))
# END SOLUTION

# %% tags=["instructor"]
wrong = {"The error depends on x + y, and you used x − y.": share_of(my_x, -my_y)}
assignment.result("share_within", share_within, 1, mistakes=wrong)
by_row = share_of(my_x - my_x.mean(1, keepdim=True), my_y - my_y.mean(1, keepdim=True))
wrong = {"You took each vector's mean over its entries. Take the mean over the nodes.": by_row}
assignment.result("share_centred", share_centred, 2, mistakes=wrong)

# %% [markdown]
r"""
## 7. In your own words

In the figure of problem 3, sines and cosines are the better estimate wherever the kernel is large.
Yet linear attention uses positive features. Explain why, by thinking about one row's denominator when
a query has a few good keys and a million with a tiny kernel. What can the sign of one estimate be? Then say whether antithetic pairs cure the lesson's problem with long
vectors, using your formula from problem 2. About 150 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "why_positive",
    4,
    rubric=[
        "1: most pairs have a small kernel, and there the waves' error is large beside the value.",
        "1: those estimates can be negative, so a row's total can be near 0 or below, and the output "
        "is no longer an average of values. Positive features rule that out.",
        "1: cosh s − 1 against (exp s − 1) / 2, at equal cost: a large gain only for a small s = ‖x + y‖².",
        "1: for long vectors both are about exp(s) / 2, so it is no cure.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
