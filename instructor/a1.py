# %% [markdown]
r"""
# Assignment 1 · Sparse attention, backwards and sideways

In lesson 1 you wrote attention on edges, and left its gradients to PyTorch. Here you derive them
yourself, and build three variations that real models use. **It takes** two to three hours. The
problems do not depend on each other, so you can do them in any order.

As in the lesson, edge $e$ runs from `src[e]` to `dst[e]`, and the destination is the query. The
graphs are directed, a node may have no incoming edge, and an edge may be listed twice. A loop is
allowed, but try to do without.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import math

import torch
from IPython.display import display

from gtutor.ops import edge_softmax, sddmm
from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a1")

# %% tags=["instructor"]
from gtutor import Graph


def at_nodes(rows, index, n):
    return rows.new_zeros(n, *rows.shape[1:]).index_add(0, index, rows)


def largest_at(scores, dst, n):
    return torch.full((n,), -torch.inf).scatter_reduce(0, dst, scores, "amax")


def random_weights(draw, src, dst, n, heads=1):
    return edge_softmax(Graph(src, dst, n), draw.floats(len(dst), heads))


# %% [markdown]
r"""
## 1. How sharp is a node's attention?

The **entropy** of node $i$'s weights is $H_i = -\sum_{e \text{ into } i} w_e \ln w_e$. It is 0 if
one edge has all the weight, and $\ln d$ if $d$ edges share it evenly. Compute it for every node. A
node with no incoming edge gets 0. A weight can be exactly 0, and then its term is 0, which is the
limit of $w \ln w$.
"""


# %%
def entropy(dst, weights, num_nodes):
    """dst [E], weights [E]. Returns [num_nodes]."""
    # BEGIN SOLUTION
    return torch.zeros(num_nodes).index_add(0, dst, -torch.xlogy(weights, weights))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    entropy, hints=["Compute one term for each edge. Then add them up at the destinations."]
)


@problem.test(2)
def positive_weights(draw):
    """positive weights"""
    for src, dst, n in draw.graphs():
        yield dst, random_weights(draw, src, dst, n)[:, 0], n


@problem.test(1, hidden=True)
def zero_weights(draw):
    """weights of exactly 0"""
    yield torch.tensor([0, 0, 0]), torch.tensor([0.0, 0.25, 0.75]), 1
    for src, dst, n in draw.graphs():
        yield dst, edge_softmax(Graph(src, dst, n), 200.0 * draw.integers(2, len(dst), 1))[:, 0], n


@problem.mistake
def no_minus(dst, weights, n):
    """The minus sign is missing. An entropy is never negative."""
    return at_nodes(torch.xlogy(weights, weights), dst, n)


@problem.mistake
def in_bits(dst, weights, n):
    """That is the entropy in bits. The formula has the natural logarithm."""
    return -at_nodes(torch.xlogy(weights, weights), dst, n) / math.log(2)


@problem.mistake
def zero_times_infinity(dst, weights, n):
    """For a weight of 0, `w * w.log()` is 0 × −∞, which is NaN. Such a term must be 0."""
    return -at_nodes(weights * weights.log(), dst, n)


# %% [markdown]
r"""
## 2. The backward pass of SDDMM

Training needs the derivative of the loss $\mathcal{L}$ with respect to every tensor. A **backward
pass** gets that derivative for an operation's output, and returns it for the operation's inputs. It
is the chain rule: if $x$ affects the outputs $s_1, s_2, \ldots$, then

$$\frac{\partial \mathcal{L}}{\partial x} = \sum_e \frac{\partial \mathcal{L}}{\partial s_e}\, \frac{\partial s_e}{\partial x}.$$

SDDMM gives the edge $j \to i$ the score $s_e = q_i \cdot k_j / \sqrt{D}$. You are given
`d_scores[e]`, which is $\partial \mathcal{L} / \partial s_e$. Work out the derivatives for `q` and
for `k`, without autograd. Ask yourself which edges a given $q_i$ takes part in, and which a given
$k_j$.
"""


# %%
def sddmm_backward(src, dst, q, k, d_scores):
    """q, k [N, D], d_scores [E]. Returns torch.stack([d_q, d_k]), which is [2, N, D]."""
    # BEGIN SOLUTION
    scaled = d_scores[:, None] / math.sqrt(q.shape[1])
    d_q = torch.zeros_like(q).index_add(0, dst, scaled * k[src])
    d_k = torch.zeros_like(k).index_add(0, src, scaled * q[dst])
    return torch.stack([d_q, d_k])
    # END SOLUTION


# %% tags=["instructor"]
AUTOGRAD = ["autograd", "backward", "requires_grad_", "vjp", "jacrev", "jacfwd", "func"]
problem = assignment.problem(
    sddmm_backward,
    forbid=AUTOGRAD,
    hints=[
        "The derivative of q · k with respect to q is k.",
        "Node i's query is in the edges that arrive at i, and its key in those that leave it.",
    ],
)


@problem.test(1)
def one_entry(draw):
    """D = 1"""
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 1), draw.floats(n, 1), draw.floats(len(dst))


@problem.test(3)
def any_width(draw):
    """any D"""
    for src, dst, n in draw.graphs():
        dim = draw.integer(2, 4)
        yield src, dst, draw.floats(n, dim), draw.floats(n, dim), draw.floats(len(dst))


def both_gradients(q_rows, q_index, k_rows, k_index, d_scores, q, scale):
    pairs = [(q_rows, q_index), (k_rows, k_index)]
    return scale * torch.stack([at_nodes(d_scores[:, None] * r, i, len(q)) for r, i in pairs])


@problem.mistake
def unscaled(src, dst, q, k, d_scores):
    """The score is divided by √D, so its derivatives are too."""
    return both_gradients(k[src], dst, q[dst], src, d_scores, q, 1)


@problem.mistake
def keys_at_destination(src, dst, q, k, d_scores):
    """d_q is right, but you added d_k up at the destinations. A key belongs to an edge's source,
    so its gradient flows against the edge."""
    return both_gradients(k[src], dst, q[dst], dst, d_scores, q, q.shape[1] ** -0.5)


@problem.mistake
def source_as_query(src, dst, q, k, d_scores):
    """You took the source for the query. It is the destination."""
    return both_gradients(k[dst], src, q[src], dst, d_scores, q, q.shape[1] ** -0.5)


# %% [markdown]
r"""
## 3. The backward pass of the edge softmax

The weights are $w_e = \exp(s_e) / \sum_f \exp(s_f)$, where $f$ runs over the edges that arrive at
the same node as $e$. Given the weights and $\partial \mathcal{L} / \partial w_e$, find
$\partial \mathcal{L} / \partial s_e$, again without autograd. Start on paper: raising one score
raises its own weight, and lowers all of its rivals'. You will find that you do not need the scores.

The tensors are `[E]` for one head, or `[E, H]` for several, each with a softmax of its own. Your
function must take both.
"""


# %%
def softmax_backward(dst, weights, d_weights, num_nodes):
    """weights and d_weights are both [E], or both [E, H]. Returns d_scores, of the same shape."""
    # BEGIN SOLUTION
    mean = torch.zeros(num_nodes, *weights.shape[1:]).index_add(0, dst, weights * d_weights)
    return weights * (d_weights - mean[dst])
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    softmax_backward,
    forbid=AUTOGRAD,
    hints=[
        "Use the quotient rule to find the derivative of w[f] with respect to s[e], once for "
        "f = e and once for any other f into the same node.",
        "When you add up over f, one part is the same for all of a node's edges. Compute that "
        "part once for each node.",
    ],
)


@problem.test(3)
def one_head(draw):
    """one head"""
    for src, dst, n in draw.graphs():
        yield dst, random_weights(draw, src, dst, n)[:, 0], draw.floats(len(dst)), n


@problem.test(2, hidden=True)
def several_heads(draw):
    """several heads"""
    for src, dst, n in draw.graphs():
        yield dst, random_weights(draw, src, dst, n, 3), draw.floats(len(dst), 3), n


@problem.mistake
def diagonal_only(dst, weights, d_weights, n):
    """w(1 − w) is how a score moves its own weight. It also moves the other weights of that node,
    and those terms are missing."""
    return weights * (1 - weights) * d_weights


@problem.mistake
def one_sum_for_all(dst, weights, d_weights, n):
    """You summed over all the edges of the graph. Only edges into the same node compete."""
    return weights * (d_weights - (weights * d_weights).sum(0))


@problem.mistake
def unweighted_sum(dst, weights, d_weights, n):
    """In the sum over a node's edges, each d_weights must be multiplied by its own weight."""
    return weights * (d_weights - at_nodes(d_weights, dst, n)[dst])


# %% [markdown]
r"""
Once your function passes, the next cell uses it on a node with two edges. The first has the score
$s$ and the second the score 0, and the loss is minus the first one's weight. Keep the picture in
mind for question 7.
"""

# %%
if assignment.passed("softmax_backward"):
    gaps, into_0, d = torch.linspace(-10, 10, 81), torch.tensor([0, 0]), torch.tensor([-1.0, 0])
    pulls = [-softmax_backward(into_0, torch.tensor([s, 0]).softmax(0), d, 1)[0] for s in gaps]
    title = "The pull on a score vanishes at both ends"
    display(figure("lines", gaps, {"first edge": pulls}, title=title, xlabel="s", ylabel="−∂L/∂s"))

# %% [markdown]
r"""
## 4. Hard attention

As the temperature falls to 0, each node listens only to its best edge. Find that edge's number. If
several edges into a node tie, take the lowest number. A node with no incoming edge gets −1. Scores
can be negative.
"""


# %%
def best_edge(dst, scores, num_nodes):
    """dst [E], scores [E]. Returns [num_nodes] of whole numbers."""
    # BEGIN SOLUTION
    top = torch.full((num_nodes,), -torch.inf).scatter_reduce(0, dst, scores, "amax")
    winners = torch.where(scores == top[dst])[0]
    none = torch.full((num_nodes,), -1)
    return none.scatter_reduce(0, dst[winners], winners, "amin", include_self=False)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    best_edge,
    hints=[
        "First find each node's largest score, as in the lesson's safe softmax.",
        'Then reduce the numbers of the edges that reach it, with "amin".',
    ],
)


@problem.test(2)
def distinct_scores(draw):
    """no ties"""
    for _, dst, n in draw.graphs():
        yield dst, draw.permutation(len(dst)) - len(dst) / 1.5, n


@problem.test(2, hidden=True)
def tied_scores(draw):
    """ties"""
    yield torch.tensor([0, 0]), torch.tensor([1.0, 1.0]), 1
    for _, dst, n in draw.graphs():
        yield dst, 1.0 + draw.integers(2, len(dst)), n


def pick(dst, chosen, n, how):
    edges = torch.where(chosen)[0]
    return torch.full((n,), -1).scatter_reduce(0, dst[edges], edges, how, include_self=False)


@problem.mistake
def starts_at_zero(dst, scores, n):
    """A node whose scores are all negative got no edge. Start the maximum at −∞, not at 0."""
    return pick(dst, scores == largest_at(scores, dst, n).clamp(min=0)[dst], n, "amin")


@problem.mistake
def last_of_a_tie(dst, scores, n):
    """In a tie you took the highest edge number. Take the lowest."""
    return pick(dst, scores == largest_at(scores, dst, n)[dst], n, "amax")


# %% [markdown]
r"""
## 5. The right to ignore everyone

A softmax forces a node to spend all its weight, even if no neighbour is worth hearing. An
**attention sink** is a way out. Each node $i$ gets one more score $z_i$, which competes with its
edges but carries no value:

$$w_e = \frac{\exp(s_e)}{\exp(z_i) + \sum_{f \text{ into } i} \exp(s_f)}.$$

Compute these weights. As in the lesson, they must be right even when a node's scores or its sink
are near ±10,000.
"""


# %%
def softmax_with_sink(dst, scores, sink):
    """dst [E], scores [E], sink [N]. Returns [E]."""
    # BEGIN SOLUTION
    top = sink.scatter_reduce(0, dst, scores, "amax")
    raised = (scores - top[dst]).exp()
    return raised / (sink - top).exp().index_add(0, dst, raised)[dst]
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    softmax_with_sink,
    hints=[
        "Each node's total starts at exp(sink), in place of 0.",
        "Whatever you subtract from a node's scores must be subtracted from its sink too.",
    ],
)


@problem.test(2)
def moderate_scores(draw):
    """moderate scores"""
    for _, dst, n in draw.graphs():
        yield dst, draw.floats(len(dst)), draw.floats(n)


@problem.test(2, hidden=True)
def extreme_scores(draw):
    """scores near ±10,000"""
    yield torch.tensor([0, 1]), torch.tensor([1e4, -1e4]), torch.tensor([1e4 - 1, -1e4])
    for _, dst, n in draw.graphs():
        level = 1e4 * (draw.integers(3, n) - 1)
        yield (
            dst,
            level[dst] + draw.integers(3, len(dst)),
            level + 200.0 * (draw.integers(3, n) - 1),
        )


@problem.mistake
def overflows(dst, scores, sink):
    """exp overflows for large scores, and gives 0 / 0 for very negative ones. Shift each node."""
    return scores.exp() / sink.exp().index_add(0, dst, scores.exp())[dst]


@problem.mistake
def sink_not_shifted(dst, scores, sink):
    """You shifted the scores, but not the sink. That changes the sink's share."""
    raised = (scores - largest_at(scores, dst, len(sink))[dst]).exp()
    return raised / sink.exp().index_add(0, dst, raised)[dst]


@problem.mistake
def sink_for_each_edge(dst, scores, sink):
    """You counted the sink once for each edge. A node has only one."""
    top = sink.scatter_reduce(0, dst, scores, "amax")[dst]
    raised = (scores - top).exp()
    return raised / at_nodes(raised + (sink[dst] - top).exp(), dst, len(sink))[dst]


# %% [markdown]
r"""
## 6. A graph of your own

The next cell gives you a graph, queries and keys, and the lesson's attention weights on it. Each
line in the drawing is two edges. Your data may differ from your classmates'. Leave that cell as it is, and compute two numbers with code.

- `most_heard`: the node whose value gets the most weight in all, summed over the nodes that listen
  to it.
- `effective_neighbours`: a node with the weights $w_e$ listens in effect to $1 / \sum_e w_e^2$
  neighbours, which is $d$ if $d$ edges share the weight evenly. Give the mean over the nodes.
"""

# %%
mine = assignment.draw("problem 6")
my_graph = mine.connected_graph(24, rings=5)
my_q, my_k = (mine.floats(24, 1, 4) + mine.floats(24, 1, 4) / 41 for _ in "qk")
my_weights = edge_softmax(my_graph, sddmm(my_graph, my_q, my_k) / math.sqrt(4))[:, 0]  # [E]
figure("molecules", {"": my_graph}, title="Your graph")

# %%
# BEGIN SOLUTION
most_heard = torch.zeros(24).index_add(0, my_graph.src, my_weights).argmax()
effective_neighbours = (1 / torch.zeros(24).index_add(0, my_graph.dst, my_weights**2)).mean()
# END SOLUTION

# %% tags=["instructor"]
heard_from = {
    "That is the source of the one heaviest edge. Add up all of a node's outgoing edges.": my_graph.src[
        my_weights.argmax()
    ]
}
assignment.result("most_heard", most_heard, 1, mistakes=heard_from)
squares = at_nodes(my_weights**2, my_graph.dst, 24)
wrong = {
    "You took the mean first, and then one over it. Invert each node's sum.": 1 / squares.mean(),
    "You summed over outgoing edges. A node's weights are on its incoming ones.": (
        1 / at_nodes(my_weights**2, my_graph.src, 24)
    ).mean(),
}
assignment.result("effective_neighbours", effective_neighbours, 2, mistakes=wrong)

# %% [markdown]
r"""
## 7. In your own words

A classmate leaves out the division by $\sqrt{D}$, with $D = 512$, and finds that the queries and
keys hardly learn. Explain why, from your formula in problem 3. Then say what that formula gives for
an atom with a single neighbour, and how a sink would change that. About 150 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "why_no_learning",
    4,
    rubric=[
        "1: unscaled scores have a spread near √512, so one weight is near 1 and the others near 0.",
        "1: w · (d − the weighted mean of d) is then near 0 on every edge: the losers have w ≈ 0, "
        "and the winner's d is the mean. So nothing reaches q and k.",
        "1: with one neighbour w = 1, and the gradient is exactly 0 whatever the score.",
        "1: with a sink w < 1, the gradient is w(1 − w) d, and the atom can learn how much to listen.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
