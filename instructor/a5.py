# %% [markdown]
r"""
# Assignment 5 · What else anchors know

Lesson 5 used the distances to a few anchors for one thing: an upper bound on every other distance.
The same $N \times K$ numbers also give a lower bound, a small map of the graph, and an address for
each node. **It takes** two to three hours. The problems do not depend on each other.

All graphs are undirected. `distances[i, a]` is the number of edges from node $i$ to the $a$-th
anchor, as `anchor_distances` gives it. A graph may be in several pieces. Then a distance to an
anchor in another piece is `inf`, and every piece has an anchor.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import torch
from IPython.display import display

from gtutor.anchors import anchor_distances, greedy_dominating_set, sapd
from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a5")

# %% tags=["instructor"]
from gtutor import Graph, batch


def connected(draw):
    """Graphs and their anchors."""
    yield Graph([0, 1, 1, 2], [1, 0, 2, 1], 3), torch.tensor([2, 0])
    for _ in range(11):
        graph = draw.connected_graph(draw.integer(6, 8), draw.integer(0, 2))
        yield graph, draw.permutation(graph.num_nodes)[: draw.integer(2, 3)]


def in_pieces(draw):
    for graph, anchors in connected(draw):
        both = batch([graph, draw.connected_graph(3, 0)])
        anchors = torch.cat([anchors, graph.num_nodes + draw.integers(3, 1)])
        yield Graph(both.src, both.dst, both.num_nodes), anchors


def all_distances(graph):
    return anchor_distances(graph, torch.arange(graph.num_nodes))


# %% [markdown]
r"""
## 1. A lower bound

If $i$ is 7 edges from an anchor and $j$ is 2, they cannot be neighbours. Use the triangle inequality
to find the best lower bound on $d(i, j)$ that one anchor gives, and then take the best over the
anchors. If an anchor reaches one of the two nodes and not the other, the bound is `inf`. An anchor
that reaches neither says nothing.
"""


# %%
def lower_bound(distances):
    """distances [N, K]. Returns [N, N]."""
    # BEGIN SOLUTION
    gaps = (distances[:, None] - distances).abs()
    return gaps.masked_fill(gaps.isnan(), 0).amax(dim=2)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    lower_bound,
    hints=[
        "d(i, a) ≤ d(i, j) + d(j, a), and the same with i and j swapped. Solve both for d(i, j)."
    ],
)


@problem.test(2)
def bound_in_one_piece(draw):
    """connected graphs"""
    return ((anchor_distances(*case),) for case in connected(draw))


@problem.test(2, hidden=True)
def bound_in_pieces(draw):
    """graphs in several pieces"""
    return ((anchor_distances(*case),) for case in in_pieces(draw))


@problem.mistake
def infinity_minus_infinity(distances):
    """For an anchor that reaches neither node, inf − inf is NaN, which spoils the maximum."""
    return (distances[:, None] - distances).abs().amax(2)


@problem.mistake
def largest_float(distances):
    """`nan_to_num` also turns inf into the largest finite number, unless you set `posinf`."""
    return (distances[:, None] - distances).abs().nan_to_num().amax(2)


@problem.mistake
def weakest(distances):
    """You kept the smallest bound. Every anchor's bound holds, so the largest is the best."""
    return (distances[:, None] - distances).abs().amin(2)


@problem.mistake
def one_direction(distances):
    """A distance is the same both ways, so the bound must be too. Take absolute values."""
    return (distances[:, None] - distances).amax(2)


# %% [markdown]
r"""
## 2. A small map

Let each node belong to its nearest anchor, and in a tie to the one with the lowest column. That cuts
the graph into $K$ **cells**. Shrink each cell to a point, and you have a small graph on which even
exact attention is cheap. Return its matrix: entry $(a, b)$ counts the edges whose destination is in
cell $a$ and whose source is in cell $b$. Edges inside a cell are left out, so the diagonal is 0.
Each bond is listed in both directions.
"""


# %%
def cell_graph(src, dst, distances):
    """src, dst [E], distances [N, K]. Returns [K, K]."""
    # BEGIN SOLUTION
    count, cell = distances.shape[1], distances.argmin(dim=1)
    between = (cell[dst] * count + cell[src]).bincount(minlength=count**2).view(count, count)
    return between.fill_diagonal_(0)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    cell_graph,
    hints=["`argmin` takes the first of a tie. Look up the cell at each end of each edge."],
)


@problem.test(2)
def cells_in_one_piece(draw):
    """connected graphs"""
    ring = torch.tensor([[0, 1], [1, 2], [2, 3], [3, 0]])
    cases = [(Graph(ring.flatten(), ring.flip(1).flatten(), 4), [0, 1]), *connected(draw)]
    return ((g.src, g.dst, anchor_distances(g, anchors)) for g, anchors in cases)


@problem.test(1, hidden=True)
def cells_in_pieces(draw):
    """graphs in several pieces"""
    return ((g.src, g.dst, anchor_distances(g, anchors)) for g, anchors in in_pieces(draw))


def between_cells(src, dst, distances):
    cell = torch.eye(distances.shape[1])[distances.argmin(1)]
    return cell[dst].T @ cell[src]


@problem.mistake
def keeps_the_diagonal(src, dst, distances):
    """The edges inside a cell are still on your diagonal."""
    return between_cells(src, dst, distances)


@problem.mistake
def overwrites(src, dst, distances):
    """Several edges between two cells counted as one. `out[a, b] += 1` with tensors of indices does
    not accumulate."""
    return between_cells(src, dst, distances).fill_diagonal_(0).sign()


# %% [markdown]
r"""
## 3. Nodes with the same address

A node's row of `distances` is its address. Two nodes with the same address look alike to any bias
that is built from anchors. Count the pairs of different nodes that have the same address, each pair
once. For the last two points, do it on a large graph without any $N \times N$ matrix.
"""


# %%
def confused_pairs(distances):
    """distances [N, K]. Returns one whole number."""
    # BEGIN SOLUTION
    counts = distances.unique(dim=0, return_counts=True)[1]
    return (counts * (counts - 1) // 2).sum()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    confused_pairs, hints=["Group equal rows. How many pairs are there in a group of m nodes?"]
)


@problem.test(2)
def few_addresses(draw):
    """small graphs"""
    yield (torch.tensor([[0.0], [1], [1], [1]]),)  # a star
    for cases in zip(connected(draw), in_pieces(draw), strict=True):
        yield from ((anchor_distances(*case),) for case in cases)


@problem.test(2, hidden=True, max_megabytes=2)
def many_addresses(draw):
    """a large graph, in little memory"""
    yield (anchor_distances(draw.connected_graph(2000, rings=100), draw.permutation(2000)[:3]),)


@problem.mistake
def both_orders(distances):
    """You counted each pair twice."""
    counts = distances.unique(dim=0, return_counts=True)[1]
    return (counts * (counts - 1)).sum()


@problem.mistake
def repeated_rows(distances):
    """That is the number of repeated rows. Three nodes with one address make three pairs, not two."""
    return len(distances) - len(distances.unique(dim=0))


# %% [markdown]
r"""
## 4. A new bond, with no new search

Graphs change. When a bond between $u$ and $v$ is added, we would rather not search from all $K$
anchors again. You are given the old distances from $u$ and from $v$ to every node, which cost two
searches. Return the new `distances`. The bond may join two pieces.
"""


# %%
def after_new_bond(distances, u, v, from_u, from_v):
    """distances [N, K]; the node numbers u and v; from_u, from_v [N]. Returns [N, K]."""
    # BEGIN SOLUTION
    over = torch.minimum(from_u[:, None] + distances[v], from_v[:, None] + distances[u]) + 1
    return torch.minimum(distances, over)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    after_new_bond,
    hints=["A shortest path uses the new bond once or not at all. It can cross it in two ways."],
)


def bond_case(graph, anchors, u):
    spd = all_distances(graph)
    v = int(spd[u].argmax())  # as far away as can be
    return anchor_distances(graph, anchors), u, v, spd[u], spd[v]


@problem.test(3)
def bond_in_one_piece(draw):
    """connected graphs"""
    return (bond_case(graph, anchors, int(anchors[0])) for graph, anchors in connected(draw))


@problem.test(1, hidden=True)
def bond_between_pieces(draw):
    """a bond between two pieces"""
    return (bond_case(*case, draw.integer(0, 2)) for case in in_pieces(draw))


@problem.mistake
def one_way(distances, u, v, from_u, from_v):
    """Your paths cross the bond only from u to v. They can also cross from v to u."""
    return torch.minimum(distances, from_u[:, None] + 1 + distances[v])


@problem.mistake
def free_bond(distances, u, v, from_u, from_v):
    """The new bond itself has length 1."""
    over = torch.minimum(from_u[:, None] + distances[v], from_v[:, None] + distances[u])
    return torch.minimum(distances, over)


# %% [markdown]
r"""
## 5. A spare anchor for everyone

To survive the loss of any one anchor, each node should have several anchors within $k$ edges.
`covers[a, i]` says whether node $i$ is within $k$ edges of node $a$. Adapt the greedy algorithm:

- A node is **needy** while fewer than `times` of the chosen anchors cover it.
- In each step choose, among the nodes not chosen yet, the one that covers the most needy nodes. In a
  tie, take the lowest number.
- Stop when no such node covers any needy node. A lone node can never be covered twice, so some may
  stay needy.

Return the anchors in the order in which you chose them.
"""


# %%
def greedy_multicover(covers, times):
    """covers [N, N] of booleans, and a whole number times. Returns a tensor of node numbers."""
    # BEGIN SOLUTION
    anchors = []
    while True:
        gains = (covers & (covers[anchors].sum(dim=0) < times)).sum(dim=1)
        gains[anchors] = 0
        if gains.max() == 0:
            return torch.tensor(anchors)
        anchors.append(int(gains.argmax()))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    greedy_multicover,
    hints=["Keep a count for each node of how often it is covered. A chosen node gains nothing."],
)


@problem.test(3)
def twice(draw):
    """twice, in connected graphs"""
    return ((all_distances(graph) <= 1, 2) for graph, _ in connected(draw))


@problem.test(2, hidden=True)
def beyond_reach(draw):
    """more often than some nodes can be"""
    return ((all_distances(graph) <= 1, draw.integer(3, 4)) for graph, _ in in_pieces(draw))


def greedily(covers, times, gain, again=False):
    anchors = []
    while (gains := covers.long() @ gain((times - covers[anchors].sum(0)).relu())).any():
        gains[[] if again else anchors] = 0
        if not gains.any():
            break
        anchors.append(int(gains.argmax()))
    return torch.tensor(anchors)


@problem.mistake
def chooses_twice(covers, times):
    """You chose one node twice. That gives no spare."""
    return greedily(covers, times, torch.sign, again=True)


@problem.mistake
def weighs_the_need(covers, times):
    """You added up how many anchors the nodes still lack. Each needy node counts once."""
    return greedily(covers, times, lambda lacking: lacking)


# %% [markdown]
r"""
## 6. A graph of your own

The next cell gives you a graph, which may differ from your classmates', with its greedy anchors for
$k = 2$ and its true distances. Leave that cell as it is. The **excess** of a pair is its SAPD less
its true distance. Compute two numbers with code, over all $N^2$ ordered pairs, $i = j$ included.

- `exact_pairs`: the number of pairs with an excess of 0.
- `least_excess`: you may add one more anchor. What is the smallest total excess that you can reach?
"""

# %%
my_graph = assignment.draw("problem 6").connected_graph(30, rings=5)
my_anchors = greedy_dominating_set(my_graph, 2)
my_spd = anchor_distances(my_graph, torch.arange(30))  # [N, N]: every node as an anchor
marked = [torch.isin(torch.arange(30), my_anchors)]
figure("molecules", {"": my_graph}, values=marked, title="Your graph, with its anchors dark")

# %%
# BEGIN SOLUTION
my_sapd = sapd(my_graph, my_anchors)
exact_pairs = (my_sapd == my_spd).sum()
least_excess = min((torch.minimum(my_sapd, d[:, None] + d) - my_spd).sum() for d in my_spd)
# END SOLUTION

# %% tags=["instructor"]
wrong = {"Count (i, j) and (j, i) apart, and i = j too.": (my_sapd == my_spd).triu(1).sum()}
assignment.result("exact_pairs", exact_pairs, 1, mistakes=wrong)
wrong = {"That is the total before the new anchor.": (my_sapd - my_spd).sum()}
assignment.result("least_excess", least_excess, 2, mistakes=wrong)

# %% [markdown]
r"""
Once problem 1 passes, the next cell compares both bounds on your graph, for question 7.
"""

# %%
if assignment.passed("lower_bound"):
    below = torch.as_tensor(lower_bound(anchor_distances(my_graph, my_anchors)))
    misses = {"SAPD": sapd(my_graph, my_anchors) - my_spd, "lower bound": my_spd - below}
    lengths = my_spd.unique()
    means = {name: [miss[my_spd == d].mean() for d in lengths] for name, miss in misses.items()}
    axes = {"xlabel": "true distance", "ylabel": "mean error, in edges"}
    display(figure("lines", lengths, means, title="The errors of the two bounds", **axes))

# %% [markdown]
r"""
## 7. In your own words

Prove that with a $k$-dominating set, the lower bound is at most $2k$ below the true distance. Which
of the two bounds is better for near pairs, and why? Finally, the lesson made $c$ times
one anchor's SAPD into an exact factor on the keys. Why does that fail for one anchor's lower bound? About 200 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "two_bounds",
    5,
    rubric=[
        "2: takes i's anchor a, with d(i, a) ≤ k. Then d(j, a) ≥ d(i, j) − k, and so "
        "d(j, a) − d(i, a) ≥ d(i, j) − 2k.",
        "1: the lower bound lies between 0 and d(i, j), so it is near for near pairs, whereas SAPD "
        "must make a detour to an anchor.",
        "2: an absolute difference is not of the form b_i + b_j, so its "
        "exponential does not split into one factor for the query and one for the key.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
