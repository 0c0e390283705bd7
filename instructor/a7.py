# %% [markdown]
r"""
# Assignment 7 · Links and samples

Lesson 14 ranked missing links, and lesson 15 cut a large graph into batches. Here you build two more heuristics for links, draw
negatives that are fair, and make a sample stand for the whole. **It takes** about two hours. The problems do not depend on each other.

All graphs are undirected, with no self-loops. An edge list holds each edge in both directions. A node may have no edge at all.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import torch

from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a7")


# %% tags=["instructor"]
def networks(draw, lone=0):
    for _ in range(12):
        A = draw.connected_graph(draw.integer(5, 8), draw.integer(1, 2)).adjacency()
        yield torch.nn.functional.pad(A, (0, lone, 0, lone))


# %% [markdown]
r"""
## 1. Jaccard's similarity

A hub has many common neighbours with everybody. Jaccard's similarity corrects for that. It divides the number of nodes that are
neighbours of *both* $u$ and $v$ by the number that are neighbours of *either*. If neither has a neighbour, it is 0. The diagonal follows the same rule.
"""


# %%
def jaccard(A):
    """A [N, N] is the adjacency matrix. Returns [N, N]."""
    # BEGIN SOLUTION
    both = A @ A
    degree = A.sum(dim=1)
    return both / (degree[:, None] + degree - both).clamp(min=1)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    jaccard, hints=["Adding the two degrees counts each common neighbour twice."]
)


@problem.test(3)
def jaccard_in_one_piece(draw):
    """connected graphs"""
    return ((A,) for A in networks(draw))


@problem.test(1, hidden=True)
def jaccard_with_lone_nodes(draw):
    """nodes with no edge"""
    return ((A,) for A in networks(draw, lone=2))


@problem.mistake
def counted_twice(A):
    """You divided by the sum of the degrees, which counts each common neighbour twice."""
    return A @ A / (A.sum(1)[:, None] + A.sum(1)).clamp(min=1)


@problem.mistake
def nothing_over_nothing(A):
    """Two nodes with no neighbour give 0 / 0. Their similarity should be 0."""
    return A @ A / (A.sum(1)[:, None] + A.sum(1) - A @ A)


# %% [markdown]
r"""
## 2. Personalised PageRank

A walker starts at `source`. In each step it jumps back there with the chance `restart`, and otherwise moves to a random neighbour.
Its chances $p$ start as 1 at the source, and each step makes them

$$p_v \leftarrow \text{restart} \cdot [v = \text{source}] + (1 - \text{restart}) \sum_{u \to v} \frac{p_u}{d_u},$$

where $d_u$ is the degree of $u$. The source has at least one edge. Give $p$ after `steps` steps. For full marks, use no $N \times N$ matrix.
"""


# %%
def pagerank(src, dst, num_nodes, source, restart, steps):
    """src, dst [E]. Returns [N]."""
    # BEGIN SOLUTION
    degree = src.bincount(minlength=num_nodes)
    start = (torch.arange(num_nodes) == source).float()
    p = start
    for _ in range(steps):
        p = (restart * start).index_add(0, dst, (1 - restart) * p[src] / degree[src])
    return p
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    pagerank, hints=["One step is an SpMM, in which an edge's weight is 1 / its source's degree."]
)


@problem.test(3)
def small_walks(draw):
    """small graphs"""
    for A in networks(draw, lone=1):
        yield (
            *A.nonzero().T,
            len(A),
            draw.integer(0, 4),
            draw.integer(1, 4) / 10,
            draw.integer(2, 4),
        )


@problem.test(2, hidden=True, max_megabytes=2)
def large_walks(draw):
    """a large graph, in little memory"""
    graph = draw.connected_graph(2000, rings=100)
    yield graph.src, graph.dst, 2000, 7, 0.2, 5


@problem.mistake
def receivers_degree(src, dst, num_nodes, source, restart, steps):
    """You divided by the degree of the node that receives. The sender shares its chance out."""
    p = start = (torch.arange(num_nodes) == source).float()
    for _ in range(steps):
        p = (restart * start).index_add(0, dst, (1 - restart) * p[src] / dst.bincount()[dst])
    return p


@problem.mistake
def stays_put(src, dst, num_nodes, source, restart, steps):
    """Your walker stays where it is with the chance `restart`. It should jump to the source."""
    p = (torch.arange(num_nodes) == source).float()
    for _ in range(steps):
        p = (restart * p).index_add(0, dst, (1 - restart) * p[src] / src.bincount()[src])
    return p


# %% [markdown]
r"""
## 3. Negatives that are no links

A random pair can happen to be a real link, and then it is no negative. For each of the `pairs`, say whether it is usable: its
two nodes differ, and they are not among the `links`, in either order. Here each link is listed only once. For full marks, do it with no matrix of
$N \times N$ or of pairs × links.
"""


# %%
def usable(pairs, links, num_nodes):
    """pairs [P, 2], links [L, 2]. Returns [P] booleans."""

    # BEGIN SOLUTION
    def keys(ends):
        return ends.amin(dim=1) * num_nodes + ends.amax(dim=1)

    return (pairs[:, 0] != pairs[:, 1]) & ~torch.isin(keys(pairs), keys(links))
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    usable,
    hints=["Turn each pair into one number, with its smaller node first. Then use `torch.isin`."],
)


@problem.test(3)
def few_negatives(draw):
    """small graphs"""
    return ((draw.integers(len(A), 12, 2), A.triu().nonzero(), len(A)) for A in networks(draw))


@problem.test(2, hidden=True, max_megabytes=2)
def many_negatives(draw):
    """a large graph, in little memory"""
    links = draw.integers(3000, 3000, 2)
    yield torch.cat([draw.integers(3000, 3000, 2), links[:50].flip(1)]), links, 3000


@problem.mistake
def one_order(pairs, links, num_nodes):
    """You missed the pairs that name a link in the other order."""
    keys = [ends[:, 0] * num_nodes + ends[:, 1] for ends in (pairs, links)]
    return (pairs[:, 0] != pairs[:, 1]) & ~torch.isin(*keys)


@problem.mistake
def node_with_itself(pairs, links, num_nodes):
    """A node and itself are no usable pair."""
    return ~torch.isin(*(ends.amin(1) * num_nodes + ends.amax(1) for ends in (pairs, links)))


# %% [markdown]
r"""
## 4. Ranking against a few

Many papers rank a true link against only `m` random negatives. Suppose that `higher` of its `candidates` wrong candidates score above it, and none ties.
We draw `m` of the candidates, without replacement. What is the chance that the true link comes first among them? `m` is at most `candidates`.
"""


# %%
def chance_of_first(higher, candidates, m):
    """Three whole numbers. Returns one number."""
    # BEGIN SOLUTION
    chance = 1.0
    for drawn in range(m):
        chance *= (candidates - higher - drawn) / (candidates - drawn)
    return abs(chance)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    chance_of_first,
    hints=["Each draw must miss all the higher ones, and leaves one candidate fewer."],
)


@problem.test(3)
def few_draws(draw):
    """a few negatives"""
    return ((draw.integer(1, 4), draw.integer(9, 14), draw.integer(2, 4)) for _ in range(12))


@problem.test(1, hidden=True)
def extreme_draws(draw):
    """none higher, or nearly all drawn"""
    return ((i % 3, 10 + i, 9 + i) for i in range(draw.integer(6, 9)))


@problem.mistake
def with_replacement(higher, candidates, m):
    """That draws with replacement. A candidate that has been drawn cannot be drawn again."""
    return (1 - higher / candidates) ** m


@problem.mistake
def one_draw(higher, candidates, m):
    """That is the chance of beating one negative. It must beat all m of them."""
    return 1 - higher / candidates


# %% [markdown]
r"""
## 5. Sampling by importance

Lesson 15 drew each neighbour with the same chance. We may favour some, if we correct for it. Suppose that each edge was kept independently, with its own `chance`.
Estimate each node's sum over *all* its incoming edges without bias, from the kept ones. Then divide that by an unbiased estimate of its degree, made in the same way.
The result estimates the mean. A node with no kept edge gets 0.
"""


# %%
def weighted_mean(values, dst, chance, num_nodes):
    """values, dst and chance [kept edges]. Returns [N]."""
    # BEGIN SOLUTION
    total = torch.zeros(num_nodes).index_add(0, dst, values / chance)
    degree = torch.zeros(num_nodes).index_add(0, dst, 1 / chance)
    return total / degree.clamp(min=1)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    weighted_mean, hints=["An edge that is kept one time in four stands for four edges."]
)


def samples(draw, nodes):
    for _ in range(12):
        dst = torch.cat([torch.arange(4), draw.integers(4, 5)])
        yield draw.floats(9), dst, (1 + draw.integers(10, 9)) / 10, nodes


@problem.test(3)
def every_node_has_an_edge(draw):
    """small samples"""
    return samples(draw, 4)


@problem.test(1, hidden=True)
def some_nodes_have_none(draw):
    """nodes with no kept edge"""
    return samples(draw, 6)


@problem.mistake
def times_the_chance(values, dst, chance, num_nodes):
    """You multiplied by the chance, which favours the likely edges twice. Divide by it."""
    weights = (dst == torch.arange(num_nodes)[:, None]) * chance
    return (weights @ values / weights.sum(1)).nan_to_num()


@problem.mistake
def over_the_kept(values, dst, chance, num_nodes):
    """You divided by the number of kept edges. Divide by the estimate of the whole degree."""
    into = (dst == torch.arange(num_nodes)[:, None]).float()
    return into @ (values / chance) / into.sum(1).clamp(min=1)


# %% [markdown]
r"""
## 6. A graph of your own

The next cell gives you a graph, which may differ from your classmates'. Leave that cell as it is. Compute two numbers with code.

- `open_pairs`: the number of unordered pairs of different nodes that have a common neighbour, and no link.
- `largest_field`: the most nodes that a model of three layers needs for one node's result, that node included.
"""

# %%
my_graph = assignment.draw("problem 6").connected_graph(40, rings=14)
figure("molecules", {"": my_graph}, title="Your graph")

# %%
# BEGIN SOLUTION
my_A = my_graph.adjacency()
open_pairs = ((my_A @ my_A > 0) & (my_A == 0)).triu(1).sum()
largest_field = ((my_A + torch.eye(40)).matrix_power(3) > 0).sum(dim=1).max()
# END SOLUTION

# %% tags=["instructor"]
wrong = {"You counted each pair in both orders.": 2 * open_pairs}
assignment.result("open_pairs", open_pairs, 2, mistakes=wrong)
wrong = {"Count the node itself too.": largest_field - 1}
assignment.result("largest_field", largest_field, 1, mistakes=wrong)

# %% [markdown]
r"""
## 7. In your own words

A colleague recommends friends in a network of ten million people. They compute hop tokens on the whole network, hold out 10% of the rows of its
edge list, and report a ROC-AUC of 0.99 against random pairs. Name two ways in which held-out links can reach their model, and a repair for each. Then say why
0.99 would not show that the recommendations are good even with no leak, and what you would report. About 200 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "an_honest_score",
    5,
    rubric=[
        "2: the reverse of a held-out edge stays in the list, so split links; and the tokens were "
        "computed with the held-out links, so compute them from the training links.",
        "2: random pairs are easy; at 0.99, about 100,000 wrong candidates beat a true link on average.",
        "1: a ranking against all or hard candidates, such as MRR or Hits@10, beside a heuristic.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
