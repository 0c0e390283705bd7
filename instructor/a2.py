# %% [markdown]
r"""
# Assignment 2 · Other layers from the same operators

Lesson 2 built one layer from DGL's operators. Many published layers are a few lines away from it.
Here you build the hearts of four of them, and trace a signal through a stack. **It takes** two to
three hours. The problems do not depend on each other.

Edge $e$ runs from `src[e]` to `dst[e]`. The graphs are directed, a node may have no incoming edge,
and an edge may be listed twice. These operators of `dgl.ops` work with real DGL and with the
stand-in: `copy_u`, `copy_v`, `u_add_v`, `u_sub_v`, `u_dot_v`, `u_dot_e`, `e_dot_v`, `e_div_v`,
`edge_softmax`, `copy_u_sum`, `copy_e_sum` and `u_mul_e_sum`. Plain torch earns the same points.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import torch
from IPython.display import display
from torch.nn.functional import leaky_relu

from gtutor.compat import dgl
from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a2")


# %% tags=["instructor"]
def at_nodes(rows, index, n):
    return rows.new_zeros(n, *rows.shape[1:]).index_add(0, index, rows)


def mean_at(rows, index, n):
    return at_nodes(rows, index, n) / at_nodes(torch.ones_like(rows), index, n).clamp(min=1)


# %% [markdown]
r"""
## 1. GATv2

A dot product is not the only way to score an edge. GATv2 (Brody and others, 2022) gives the edge
$j \to i$, in each head, the score

$$s_{ij} = a \cdot \text{LeakyReLU}(q_i + k_j),$$

where $a$ is a learned vector for that head, and the LeakyReLU multiplies negative entries by 0.2.
There is no division by $\sqrt{D}$. Return the weights: the softmax of these scores over each node's
incoming edges.
"""


# %%
def gatv2_weights(src, dst, q, k, a):
    """q, k [N, H, D], a [H, D]. Returns [E, H]."""
    g = dgl.graph((src, dst), num_nodes=len(q))
    # BEGIN SOLUTION
    scores = (leaky_relu(dgl.ops.u_add_v(g, k, q), 0.2) * a).sum(dim=2)
    return dgl.ops.edge_softmax(g, scores)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    gatv2_weights, hints=["One operator puts q[i] + k[j] on every edge. Which end is u?"]
)


def gat_cases(draw, heads):
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, heads, 3), draw.floats(n, heads, 3), draw.floats(heads, 3)


@problem.test(2)
def one_head(draw):
    """one head"""
    return gat_cases(draw, 1)


@problem.test(2, hidden=True)
def several_heads(draw):
    """several heads"""
    return gat_cases(draw, 2)


def softmax_at(scores, dst, n):
    return scores.exp() / at_nodes(scores.exp(), dst, n)[dst]


@problem.mistake
def first_gat(src, dst, q, k, a):
    """That is the first GAT, where the LeakyReLU comes after the dot product with a. In GATv2 it
    comes before."""
    return softmax_at(leaky_relu(((q[dst] + k[src]) * a).sum(2), 0.2), dst, len(q))


@problem.mistake
def default_slope(src, dst, q, k, a):
    """torch's LeakyReLU has a slope of 0.01 unless you give another. We want 0.2."""
    return softmax_at((leaky_relu(q[dst] + k[src]) * a).sum(2), dst, len(q))


@problem.mistake
def swapped_ends(src, dst, q, k, a):
    """You took the query from the source. In `u_add_v`, u is the source and so gets k."""
    return softmax_at((leaky_relu(q[src] + k[dst], 0.2) * a).sum(2), dst, len(q))


# %% [markdown]
r"""
Once that passes, the next cell lets six nodes attend to all six, with GATv2 and with the first GAT,
whose score is $\text{LeakyReLU}(a \cdot (q_i + k_j))$. Look for each row's darkest cell. You will
need this for question 7.
"""

# %%
if assignment.passed("gatv2_weights"):
    torch.manual_seed(3)
    some_q, some_k, some_a = torch.randn(6, 1, 8), torch.randn(6, 1, 8), torch.randn(1, 8)
    key, query = torch.arange(36) % 6, torch.arange(36) // 6
    first = leaky_relu(((some_q[query] + some_k[key]) * some_a).sum(2), 0.2).view(6, 6).softmax(1)
    second = gatv2_weights(key, query, some_q, some_k, some_a).view(6, 6)
    display(figure("matrices", {"GAT": first, "GATv2": second}, title="Who listens to whom?"))

# %% [markdown]
r"""
## 2. A gate for each feature

Attention gives an edge one weight for all of a head's features. GatedGCN (Bresson and Laurent,
2017) gives it one for *each* feature, from a sigmoid $\sigma$:

$$\eta_{ij} = \sigma(q_i + k_j), \qquad \text{out}_i = \frac{\sum_{j \to i} \eta_{ij}\, v_j}{\varepsilon + \sum_{j \to i} \eta_{ij}}.$$

Everything acts entry by entry. The small number $\varepsilon$ is added once for each node, so that
a node with no incoming edge gets zeros.
"""


# %%
def gated_mean(src, dst, q, k, v, epsilon):
    """q, k, v [N, D], and a number epsilon. Returns [N, D]."""
    g = dgl.graph((src, dst), num_nodes=len(q))
    # BEGIN SOLUTION
    gates = dgl.ops.u_add_v(g, k, q).sigmoid()
    return dgl.ops.u_mul_e_sum(g, v, gates) / (epsilon + dgl.ops.copy_e_sum(g, gates))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    gated_mean,
    hints=["The gates are [E, D]. The numerator is one operator, and so is the sum below."],
)


def gated_cases(draw, epsilon):
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 2), draw.floats(n, 2), draw.floats(n, 2), epsilon


@problem.test(3)
def tiny_epsilon(draw):
    """a tiny ε"""
    return gated_cases(draw, 1e-9)


@problem.test(1, hidden=True)
def large_epsilon(draw):
    """an ε large enough to show"""
    return gated_cases(draw, 0.5)


@problem.mistake
def own_value(src, dst, q, k, v, epsilon):
    """You gated the destination's own value. A message carries the source's."""
    gates = (q[dst] + k[src]).sigmoid()
    return at_nodes(gates * v[dst], dst, len(q)) / (epsilon + at_nodes(gates, dst, len(q)))


@problem.mistake
def not_divided(src, dst, q, k, v, epsilon):
    """That is the numerator. Divide it by ε plus the sum of the node's gates."""
    return at_nodes((q[dst] + k[src]).sigmoid() * v[src], dst, len(q))


@problem.mistake
def fixed_epsilon(src, dst, q, k, v, epsilon):
    """Your result ignores the argument epsilon."""
    gates = (q[dst] + k[src]).sigmoid()
    return at_nodes(gates * v[src], dst, len(q)) / (1e-9 + at_nodes(gates, dst, len(q)))


# %% [markdown]
r"""
## 3. What a mean cannot see

Neighbours with the values 0 and 4 have the same mean as neighbours with 2 and 2, and so look alike
to any layer that only averages. PNA (Corso and others, 2020) therefore also takes their **standard
deviation**: the root of the mean squared distance from their mean, feature by feature. Compute it
over each node's incoming edges, with 0 for a node that has none. It must stay accurate when the
values are large and close together, such as 10,000 and 10,001.
"""


# %%
def neighbour_std(src, dst, h):
    """h [N, D]. Returns [N, D]."""
    g = dgl.graph((src, dst), num_nodes=len(h))
    # BEGIN SOLUTION
    count = dgl.ops.copy_u_sum(g, torch.ones_like(h)).clamp(min=1)
    gaps = dgl.ops.u_sub_v(g, h, dgl.ops.copy_u_sum(g, h) / count)
    return (dgl.ops.copy_e_sum(g, gaps**2) / count).sqrt()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    neighbour_std,
    hints=[
        "Find each node's mean first. Summing ones counts its edges.",
        "Then put on each edge the source's value minus the destination's mean.",
    ],
)


@problem.test(2)
def small_values(draw):
    """small values"""
    for src, dst, n in draw.graphs():
        yield src, dst, 1.0 * draw.integers(7, n, 2) - 3


@problem.test(2, hidden=True)
def large_values(draw):
    """large values that are close together"""
    for src, dst, n in draw.graphs():
        yield src, dst, 10_000.0 + draw.integers(7, n, 2)


@problem.mistake
def variance(src, dst, h):
    """That is the variance. Take its root."""
    return mean_at((h[src] - mean_at(h[src], dst, len(h))[dst]) ** 2, dst, len(h))


@problem.mistake
def around_itself(src, dst, h):
    """You measured the distances from the node's own value, and not from its neighbours' mean."""
    return mean_at((h[src] - h[dst]) ** 2, dst, len(h)).sqrt()


@problem.mistake
def cancels(src, dst, h):
    """The mean of the squares less the square of the mean is right on paper. But near 10,000 both
    are about 10⁸, where float32 cannot tell numbers apart by less than 8. Subtract first."""
    return (mean_at(h[src] ** 2, dst, len(h)) - mean_at(h[src], dst, len(h)) ** 2).relu().sqrt()


# %% [markdown]
r"""
## 4. A norm that keeps batch mates apart

BatchNorm lets the graphs of a batch affect each other. GraphNorm (Cai and others, 2021) takes its
statistics within each graph. Since subtracting the whole mean can erase what the graph is like, it
subtracts only a learned share $\alpha$ of it. For each feature, with means over the node's own graph,

$$c_i = h_i - \alpha\, \text{mean}(h), \qquad \text{out}_i = \frac{c_i}{\sqrt{\text{mean}(c^2) + 10^{-5}}}.$$

The graphs are numbered from 0, but their nodes need not stand next to each other.
"""


# %%
def graph_norm(h, graph_id, alpha):
    """h [N, D], graph_id [N], alpha [D]. Returns [N, D]."""
    # BEGIN SOLUTION
    sizes = graph_id.bincount()[:, None]

    def mean(x):
        return (torch.zeros(len(sizes), x.shape[1]).index_add(0, graph_id, x) / sizes)[graph_id]

    centred = h - alpha * mean(h)
    return centred / (mean(centred**2) + 1e-5).sqrt()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    graph_norm,
    hints=["Write a helper that gives each node its own graph's mean of a tensor. Use it twice."],
)


def norm_cases(draw, graphs):
    for _ in range(12):
        graph_id = torch.cat([torch.arange(graphs), draw.integers(graphs, draw.integer(2, 4))])
        h = draw.permutation(2 * len(graph_id)).view(-1, 2) - 3.0
        yield h, graph_id, draw.integers(5, 2) / 4


@problem.test(1)
def one_graph(draw):
    """one graph"""
    return norm_cases(draw, 1)


@problem.test(3)
def a_batch(draw):
    """a batch"""
    return norm_cases(draw, 3)


@problem.mistake
def whole_batch(h, graph_id, alpha):
    """You took the means over the whole batch, which is BatchNorm. Take them graph by graph."""
    centred = h - alpha * h.mean(0)
    return centred / ((centred**2).mean(0) + 1e-5).sqrt()


@problem.mistake
def variance_of_h(h, graph_id, alpha):
    """You divided by the spread of h around its whole mean. The formula has the mean of c²."""
    mean = mean_at(h, graph_id, len(h))[graph_id]
    return (h - alpha * mean) / (mean_at((h - mean) ** 2, graph_id, len(h))[graph_id] + 1e-5).sqrt()


# %% [markdown]
r"""
## 5. Where did this come from?

The lesson asked *whether* a node can affect another. **Attention rollout** (Abnar and Zuidema,
2020) estimates *how much*. It pretends that a layer only averages, half along the residual path and
half by attention: $h \leftarrow \tfrac12 h + \tfrac12 A h$, where $A_{ij}$ is the layer's total
weight on the edges $j \to i$. After all the layers, node `target` holds a weighted sum of the input
vectors. Return those $N$ weights.

`weights[0]` belongs to the first layer. For the last two points, your function must work on a large
graph without any $N \times N$ matrix.
"""


# %%
def rollout(src, dst, weights, target, num_nodes):
    """weights [layers, E]. Returns [num_nodes]: the share of each node's input in the target's output."""
    # BEGIN SOLUTION
    share = torch.zeros(num_nodes)
    share[target] = 1
    for layer in weights.flip(0):
        share = share.index_add(0, src, layer * share[dst]) / 2
    return share
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    rollout,
    hints=[
        "With matrices, the answer is one row of a product. Which layer's matrix stands leftmost?",
        "To get one row of a product, start from a one-hot row and multiply from left to right. "
        "That passes a number for each node backwards along the edges.",
    ],
)


def rollout_case(draw, src, dst, n, layers):
    weights = softmax_at(draw.floats(len(dst), layers), dst, n).T.contiguous()
    return src, dst, weights, int(dst.mode().values) if len(dst) else 0, n


@problem.test(1)
def one_layer(draw):
    """one layer"""
    return (rollout_case(draw, *graph, 1) for graph in draw.graphs())


@problem.test(2)
def several_layers(draw):
    """several layers"""
    return (rollout_case(draw, *graph, 3) for graph in draw.graphs())


@problem.test(2, hidden=True, max_megabytes=2)
def large_graph(draw):
    """a large graph, in little memory"""
    graph = draw.connected_graph(1500, rings=100)
    yield rollout_case(draw, graph.src, graph.dst, 1500, 3)


def spread(start, end, layers, target, n, keep=0.5):
    share = (torch.arange(n) == target).float()
    for layer in layers:
        share = keep * share + (1 - keep) * at_nodes(layer * share[start], end, n)
    return share


@problem.mistake
def layers_in_order(src, dst, weights, target, n):
    """Your layers are in the wrong order. Going back from the output, you meet the last one first."""
    return spread(dst, src, weights, target, n)


@problem.mistake
def column(src, dst, weights, target, n):
    """That is where the target's input goes to. We want where its output comes from."""
    return spread(src, dst, weights, target, n)


@problem.mistake
def no_residual(src, dst, weights, target, n):
    """The residual path is missing: in each layer, a node keeps half of what it had."""
    return spread(dst, src, weights.flip(0), target, n, keep=0)


# %% [markdown]
r"""
## 6. A graph of your own

The next cell gives you an undirected graph, which may differ from your classmates'. Leave that cell
as it is. A model with three layers runs on the graph. Compute two numbers with code.

- `out_of_reach`: the number of pairs of nodes that cannot affect each other. Count a pair once.
- `after_shortcut`: you may add one bond, in both directions, between any two nodes. What is the
  smallest number of such pairs that you can be left with?
"""

# %%
my_graph = assignment.draw("problem 6").connected_graph(22, rings=3)
figure("molecules", {"": my_graph}, title="Your graph")


# %%
# BEGIN SOLUTION
def unreached(adjacency, layers=3):
    return ((adjacency + torch.eye(22)).matrix_power(layers) == 0).sum() // 2


ends = torch.eye(22)[torch.combinations(torch.arange(22))]  # [pairs, 2, 22]
shortcuts = ends[:, 0, :, None] * ends[:, 1, None, :]
out_of_reach = unreached(my_graph.adjacency())
after_shortcut = min(unreached(my_graph.adjacency() + bond + bond.T) for bond in shortcuts)
# END SOLUTION

# %% tags=["instructor"]
twice = "You counted each pair twice, once in each direction."
no_residual_path = (my_graph.adjacency().matrix_power(3) == 0).triu(1).sum()
wrong = {
    twice: 2 * out_of_reach,
    "A node also keeps what it heard in earlier layers.": no_residual_path,
}
assignment.result("out_of_reach", out_of_reach, 1, mistakes=wrong)
assignment.result("after_shortcut", after_shortcut, 2, mistakes={twice: 2 * after_shortcut})

# %% [markdown]
r"""
## 7. In your own words

In the figure of problem 1, every row of the first GAT has the same favourite key. Show that this is
no accident, whatever $q$, $k$ and $a$ are. Why does neither GATv2 nor the lesson's dot product have
this limit? Give one task on a graph for which it matters. About 150 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "static_attention",
    4,
    rubric=[
        "1: a · (q_i + k_j) = a · q_i + a · k_j, and the first term is the same for all keys.",
        "1: LeakyReLU and softmax are increasing, so every query ranks the keys by a · k_j.",
        "1: in GATv2 the query decides which entries are damped before the sum, and in a dot "
        "product it multiplies the key, so the score does not split into two parts.",
        "1: a task where nodes with the same neighbours must choose differently, such as a look-up.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
