# %% [markdown]
r"""
# Assignment 3 · New encodings, and whether they help

Lesson 3 gave atoms positions from random walks and from eigenvectors. Here you build two more
encodings, measure what message passing can tell apart, and put the encodings through an ablation.
**It takes** two to three hours. The problems do not depend on each other.

All graphs are undirected. `adjacency` is a symmetric matrix of 0s and 1s with a zero diagonal, and
$L = \text{Deg} - A$ is the plain Laplacian, not the normalised one. A graph may be in several
pieces, and a node may be alone. Real numbers come as `float64`, so keep them that way.

Under each problem is a check. Grading runs it on other random cases, and adds hidden tests. Those
only test what the problem's text says, so read it closely.
"""

# %%
import torch
from IPython.display import display

from gtutor.datasets import load
from gtutor.encodings import random_walk_pe
from gtutor.plots import figure

# %% tags=["instructor"]
from gtutor.classroom import Assignment

assignment = Assignment("a3")


# %% tags=["instructor"]
def connected(draw):
    yield torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]]).double()
    for _ in range(11):
        yield draw.connected_graph(draw.integer(5, 8), draw.integer(0, 3)).adjacency().double()


def in_pieces(draw):
    for piece in connected(draw):
        others = draw.connected_graph(draw.integer(2, 4), 0).adjacency(), torch.zeros(1, 1)
        whole = torch.block_diag(piece, *others)
        order = draw.permutation(len(whole))
        yield whole[order][:, order]


def laplacian_of(adjacency):
    return adjacency.sum(1).diag() - adjacency


# %% [markdown]
r"""
## 1. The heat kernel

Put one unit of heat on atom $i$, and let it flow along the bonds. After a time $t$, the heat on the
atoms is column $i$ of the matrix

$$e^{-tL} = \sum_n e^{-t \lambda_n}\, x_n x_n^\top,$$

where $x_n$ and $\lambda_n$ are all of $L$'s eigenvectors and eigenvalues. The heat that is still on
atom $i$ says how well connected it is, nearby for a small $t$ and overall for a large one. Unlike
an eigenvector it has no arbitrary sign. Compute it for each atom and each time.
"""


# %%
def heat_pe(adjacency, times):
    """adjacency [N, N], times [T]. Returns [N, T]."""
    # BEGIN SOLUTION
    values, vectors = torch.linalg.eigh(adjacency.sum(dim=1).diag() - adjacency)
    return vectors**2 @ (-values[:, None] * times).exp()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    heat_pe, hints=["Entry (i, i) of x xᵀ is x[i]². One decomposition serves all the times."]
)


@problem.test(2)
def heat_in_one_piece(draw):
    """connected graphs"""
    return ((a, (1 + draw.integers(8, 2)).double() / 4) for a in connected(draw))


@problem.test(1, hidden=True)
def heat_in_pieces(draw):
    """graphs in several pieces"""
    return ((a, (1 + draw.integers(8, 3)).double() / 4) for a in in_pieces(draw))


@problem.mistake
def entrywise(adjacency, times):
    """`torch.exp` acts on each entry. The exponential of a matrix acts on its eigenvalues."""
    return (-adjacency.sum(1)[:, None] * times).exp()


@problem.mistake
def skips_the_first(adjacency, times):
    """You skipped the eigenvalue 0, as the lesson's encoding does. Here it counts: it is the heat
    that is left when all has evened out."""
    values, vectors = torch.linalg.eigh(laplacian_of(adjacency))
    return vectors**2 @ ((-values[:, None] * times).exp() * (values[:, None] > 1e-8))


@problem.mistake
def eigenvectors_as_rows(adjacency, times):
    """`eigh` returns the eigenvectors as columns, and you used its rows."""
    values, vectors = torch.linalg.eigh(laplacian_of(adjacency))
    return vectors.T**2 @ (-values[:, None] * times).exp()


# %% [markdown]
r"""
## 2. Resistance

Make each bond a resistor of 1 ohm. The **resistance** between two atoms is their distance if there
is only one route, and less if there are several, so it sees rings. Within one piece of a graph,

$$R_{ij} = L^+_{ii} + L^+_{jj} - 2 L^+_{ij},$$

where the pseudo-inverse $L^+$ is the sum of $x_n x_n^\top / \lambda_n$ over the eigenvalues above
zero. A computed zero is rarely exactly 0, so count anything below $10^{-8}$ as zero. Give each atom the mean of its resistances to the atoms **of its own piece**, itself included.
Between pieces the formula gives a finite number that means nothing.
"""


# %%
def resistance_pe(adjacency):
    """adjacency [N, N]. Returns [N]."""
    # BEGIN SOLUTION
    laplacian = adjacency.sum(dim=1).diag() - adjacency
    inverse = torch.linalg.pinv(laplacian, atol=1e-8, hermitian=True)
    resistance = inverse.diag()[:, None] + inverse.diag() - 2 * inverse
    within = torch.eye(len(adjacency)) - laplacian @ inverse  # averages over a node's own piece
    return (within * resistance).sum(dim=1)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    resistance_pe,
    hints=[
        "To find the pieces, let each node reach out along the bonds until nothing changes.",
    ],
)


@problem.test(3)
def resistance_in_one_piece(draw):
    """connected graphs"""
    return ((a,) for a in connected(draw))


@problem.test(2, hidden=True)
def resistance_in_pieces(draw):
    """graphs in several pieces"""
    return ((a,) for a in in_pieces(draw))


def resistances(adjacency):
    inverse = torch.linalg.pinv(laplacian_of(adjacency), atol=1e-8, hermitian=True)
    return inverse.diag()[:, None] + inverse.diag() - 2 * inverse


@problem.mistake
def across_pieces(adjacency):
    """You averaged over all the atoms. Take only those in the atom's own piece."""
    return resistances(adjacency).mean(1)


@problem.mistake
def without_itself(adjacency):
    """You divided by the number of the other atoms. The atom itself counts too, with R = 0."""
    return resistances(adjacency).sum(1) / (len(adjacency) - 1)


# %% [markdown]
r"""
## 3. What can message passing tell apart?

In the lesson, decalin's atoms ended in three kinds, whatever the weights. The **Weisfeiler-Leman
test** finds such kinds with no network at all. Each node starts with a colour. In each round, two
nodes get the same new colour if and only if they had the same colour, and their neighbours had the
same colours, *in the same numbers*. No network that passes messages along the bonds can separate
two nodes that this test leaves alike. Return the number of different colours after each round.
"""


# %%
def count_colours(adjacency, colours, rounds):
    """adjacency [N, N], colours [N] of whole numbers from 0. Returns [rounds] of whole numbers."""
    # BEGIN SOLUTION
    counts = []
    for _ in range(rounds):
        own = torch.nn.functional.one_hot(colours).to(adjacency)
        kinds, colours = torch.cat([own, adjacency @ own], dim=1).unique(dim=0, return_inverse=True)
        counts.append(len(kinds))
    return torch.tensor(counts)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    count_colours,
    hints=[
        "Describe each node by its own colour and the sorted list of its neighbours' colours.",
        "A dictionary, or `unique(dim=0, return_inverse=True)`, turns descriptions into numbers.",
    ],
)


@problem.test(2)
def one_colour(draw):
    """all nodes start alike"""
    return ((a, torch.zeros(len(a), dtype=torch.long), 3) for a in connected(draw))


@problem.test(2)
def several_colours(draw):
    """nodes start with several colours"""
    pairs = torch.eye(4).double()[[1, 0, 3, 2]]
    yield pairs, torch.tensor([0, 0, 0, 1]), 1
    chain = torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]]).double()
    yield torch.block_diag(chain, chain), torch.tensor([0, 1, 2, 1, 1, 1]), 1
    yield from ((a, draw.integers(3, len(a)), 2) for a in in_pieces(draw))


def refine(adjacency, colours, rounds, describe):
    counts = []
    for _ in range(rounds):
        own = torch.nn.functional.one_hot(colours).double()
        colours = describe(own, adjacency @ own).unique(dim=0, return_inverse=True)[1]
        counts.append(colours.max() + 1)
    return torch.stack(counts)


@problem.mistake
def as_sets(adjacency, colours, rounds):
    """You noted which colours the neighbours have, but not how many of each."""
    return refine(adjacency, colours, rounds, lambda own, seen: torch.cat([own, seen.sign()], 1))


@problem.mistake
def forgets_own_colour(adjacency, colours, rounds):
    """Two nodes with alike neighbours got the same colour, although their own colours differed."""
    return refine(adjacency, colours, rounds, lambda own, seen: seen)


# %% [markdown]
r"""
## 4. A score for the top of the list

ROC-AUC cares as much about the bottom of a ranking as about its top. **Average precision** does
not. For each active molecule, flag everything that scores *at least* as high as it does, and find
the share of actives among the flagged. Average precision is the mean of those shares. Scores can
tie, and the result must not depend on the molecules' order. There is at least one active.
"""


# %%
def average_precision(labels, scores):
    """labels [n] of 0s and 1s, scores [n]. Returns one number. Use no library's metric."""
    # BEGIN SOLUTION
    flagged = scores >= scores[labels == 1][:, None]  # [actives, n]
    return ((flagged * labels).sum(dim=1) / flagged.sum(dim=1)).mean()
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    average_precision,
    forbid=["sklearn", "ogb_evaluator"],
    hints=["Compare every active's score with every score, in a matrix of [actives, n]."],
)


def some_labels(draw, n):
    return torch.cat([torch.tensor([1, 0]), draw.integers(2, n - 2)]).double()


@problem.test(2)
def distinct_scores(draw):
    """no ties"""
    return ((some_labels(draw, n), draw.permutation(n).double()) for n in range(3, 15))


@problem.test(2, hidden=True)
def tied_scores(draw):
    """ties"""
    yield torch.tensor([1.0, 0.0]).double(), torch.ones(2).double()
    yield from ((some_labels(draw, n), draw.integers(3, n).double()) for n in range(3, 15))


def down_the_list(labels, scores):
    hits = labels[scores.argsort(descending=True, stable=True)]
    return hits, hits.cumsum(0) / torch.arange(1, len(hits) + 1)


@problem.mistake
def breaks_ties(labels, scores):
    """Sorting broke the ties by position. A threshold flags all tied molecules together."""
    hits, precision = down_the_list(labels, scores)
    return precision[hits == 1].mean()


@problem.mistake
def over_all_molecules(labels, scores):
    """You averaged over every molecule. Average over the actives only."""
    return down_the_list(labels, scores)[1].mean()


# %% [markdown]
r"""
## 5. An ablation in a second

Training a network for each variant is slow and noisy. A **linear probe** gives a quick first
answer. Describe each molecule by a row of $X$, and fit a ridge regression on the training rows:

$$w = (X^\top X + \text{penalty} \cdot I)^{-1} X^\top y.$$

First standardise each column, by subtracting its mean and dividing by its `.std()`, and subtract the
mean from $y$. Take all these statistics **from the training rows alone**. A prediction is $x \cdot w$
plus that mean of $y$. No column is constant.

The columns come in groups, such as one encoding each. Return the mean squared error on the
validation rows: first with all the columns, then without group 0, without group 1, and so on,
fitting anew each time.
"""


# %%
def ablate(x, y, is_train, group, penalty):
    """x [n, columns], y [n], is_train [n] of booleans, group [columns] from 0. Returns [1 + groups]."""
    # BEGIN SOLUTION
    x = (x - x[is_train].mean(dim=0)) / x[is_train].std(dim=0)
    y = y - y[is_train].mean()
    errors = []
    for left_out in range(-1, group.max() + 1):
        fit, held = x[is_train][:, group != left_out], x[~is_train][:, group != left_out]
        w = torch.linalg.solve(fit.T @ fit + penalty * torch.eye(fit.shape[1]), fit.T @ y[is_train])
        errors.append(((held @ w - y[~is_train]) ** 2).mean())
    return torch.stack(errors)
    # END SOLUTION


# %% tags=["instructor"]
problem = assignment.problem(
    ablate, hints=["Write the probe for one set of columns first. `torch.linalg.solve` fits it."]
)


def probe_cases(draw, group):
    for n in range(8, 18):
        x = torch.stack([draw.permutation(n) for _ in group], 1).double()
        is_train = draw.permutation(n) >= 3
        yield x, 1 + draw.floats(n).double(), is_train, torch.tensor(group), draw.integer(1, 6) / 2


@problem.test(3)
def single_columns(draw):
    """a column in each group"""
    return probe_cases(draw, [0, 1])


@problem.test(2, hidden=True)
def scattered_groups(draw):
    """groups of several columns"""
    return probe_cases(draw, [1, 0, 2, 0, 1])


def probe(x, y, train, scored, known, penalty):
    x, y = (x - x[known].mean(0)) / x[known].std(0), y - y[train].mean()
    w = (x[train].T @ x[train] + penalty * torch.eye(x.shape[1])).inverse() @ x[train].T @ y[train]
    return ((x @ w - y)[scored] ** 2).mean()


def each_group(x, group, *rest):
    return torch.stack([probe(x[:, group != g], *rest) for g in range(-1, group.max() + 1)])


@problem.mistake
def leaks(x, y, is_train, group, penalty):
    """You standardised with all the rows, so the validation rows leak into the fit."""
    return each_group(x, group, y, is_train, ~is_train, is_train | True, penalty)


@problem.mistake
def scores_the_training_rows(x, y, is_train, group, penalty):
    """That is the error on the training rows. Score the others."""
    return each_group(x, group, y, is_train, is_train, is_train, penalty)


# %% [markdown]
r"""
Now use your three functions on BACE, the small data set that ships with the course. Each molecule is
described by counts of its elements, and by the mean and spread over its atoms of three encodings.
The figure shows the probe's error without each group, beside that of always predicting the mean.
You will need it for question 7.
"""

# %%
if assignment.passed("heat_pe", "resistance_pe", "ablate"):
    bace, rows = load("bace"), []
    ids = torch.cat([bace.split["train"], bace.split["valid"]])  # the test set stays closed
    for i in ids.tolist():
        molecule = bace.graph.select([i])
        A = molecule.adjacency().double()
        elements = (molecule.node_features[:, :1] + 1 == torch.tensor([6, 7, 8, 9])).sum(
            0
        )  # C N O F
        heat = torch.as_tensor(heat_pe(A, torch.tensor([0.5, 2, 8]).double()))
        walks, ohms = random_walk_pe(molecule, 6)[:, 3:], torch.as_tensor(resistance_pe(A))[:, None]
        summaries = [f(pe, 0) for pe in (walks, heat, ohms) for f in (torch.mean, torch.std)]
        rows.append(torch.cat([elements, *summaries]))
    groups = torch.repeat_interleave(torch.tensor([4, 6, 6, 2]))
    fitted = torch.arange(len(ids)) < len(bace.split["train"])
    found = ablate(torch.stack(rows), bace.labels[ids, 0].double(), fitted, groups, 10.0)
    names = ["the mean", "all", "no elements", "no walks", "no heat", "no resistance"]
    y = bace.labels[ids, 0]
    trivial = ((y[~fitted] - y[fitted].mean()) ** 2).mean()
    title = f"The probe's error on BACE's {len(ids) - fitted.sum()} validation molecules"
    bars = {"error": [trivial, *found]}
    display(figure("bars", names, bars, title=title, ylabel="mean squared error", decimals=3))

# %% [markdown]
r"""
## 6. A screen of your own

The next cell gives you the true labels of 300 molecules and a model's scores for them, which may
differ from your classmates'. Leave that cell as it is. A laboratory will test every molecule whose
score is above some threshold. Each test costs 1, and each active that is found earns 8. Compute two
numbers with code.

- `best_profit`: the largest profit that any threshold gives. No two scores are equal.
- `enrichment`: the share of actives among the 30 best scores, divided by their share among all 300.
"""

# %%
mine = assignment.draw("problem 6")
my_labels = (mine.permutation(300) < mine.integer(20, 40)).double()
my_scores = mine.permutation(300) + 100.5 * my_labels
by_label = {"inactive": my_scores[my_labels == 0], "active": my_scores[my_labels == 1]}
figure("histograms", by_label, xlabel="score", bins=15, title="Your screen")

# %%
# BEGIN SOLUTION
ranked = my_labels[my_scores.argsort(descending=True)]
best_profit = (8 * ranked - 1).cumsum(0).max().clamp(min=0)
enrichment = ranked[:30].mean() / ranked.mean()
# END SOLUTION

# %% tags=["instructor"]
wrong = {"Testing an active costs 1 as well.": (9 * ranked - 1).cumsum(0).max()}
assignment.result("best_profit", best_profit, 2, mistakes=wrong)
wrong = {"You took the 30 lowest scores.": ranked[-30:].mean() / ranked.mean()}
assignment.result("enrichment", enrichment, 1, tolerance=0.01, mistakes=wrong)

# %% [markdown]
r"""
## 7. In your own words

Report your ablation in two sentences. A classmate sees that leaving out one of the encodings hardly
raises the error, or even lowers it, and concludes that it carries no information, so that `gt` could not use it either.
Give three separate reasons why that does not follow, and one experiment that would be better
evidence. About 200 words will do.
"""

# %% tags=["instructor"]
assignment.written(
    "what_the_ablation_shows",
    5,
    rubric=[
        "1: reports the figure correctly, against the bars for all columns and for the mean.",
        "1: the encodings overlap, so another group can stand in for the one left out.",
        "1: 152 molecules and one split are too few for such small gaps; there is no error bar.",
        "1: a linear probe on means and spreads is not a network, which sees each atom's encoding.",
        "1: a sound experiment, such as each group alone with a paired bootstrap, or gt with "
        "several seeds, judged on validation data.",
    ],
)

# %% tags=["instructor"]
assignment.verify()
