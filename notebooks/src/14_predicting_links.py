# %% [markdown]
r"""
# 14 · Predicting links

Whom might you know? Which paper should this one have cited? Each of these asks for an edge that is missing from
a graph. We use the world's airline routes. **If we hide some routes, can a model find them again? And how do we know that its score is not misleading?**

After this lesson you will be able to

- split a network's links without a leak,
- score pairs of nodes with lesson 1's SDDMM,
- choose between ROC-AUC and a ranking, and say why they can disagree, and
- build an attention for pairs, which uses information that the vectors of single nodes lack.

**You need** [lesson 1](01_sparse_attention.ipynb) for sparse attention, and [lesson 3](03_graph_transformer_molhiv.ipynb) for ROC-AUC.
**It takes** 45 minutes for the core path, which is sections 1 to 5 without the exercises, and about 80 minutes for everything. Nothing is downloaded.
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
import pandas as pd
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph, batch
from gtutor.attention import sparse_attention
from gtutor.datasets import example_network, link_task, load, load_results
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.links import heuristic
from gtutor.ops import sddmm
from gtutor.plots import figure
from gtutor.training import link_ranks, mrr, roc_auc
from gtutor.widgets import widget

# %% [markdown]
r"""
## 1. Hiding some routes

<!-- slide: Hide some real links, and see whether a model scores them above other pairs. -->

A node is an airport. Two airports have a **link** if an airline flew between them in 2014. As with a bond, our
graph holds each link as two edges, one in each direction. The nodes have no features. We use the airports' coordinates only to draw the map.
"""

# %%
flights = load("flights")
N = flights.graph.num_nodes
edges = torch.stack([flights.graph.src, flights.graph.dst], dim=1)  # [edges, 2]
links = edges[edges[:, 0] < edges[:, 1]]  # each link once
print(f"{N:,} airports and {len(links):,} links, of {N * (N - 1) // 2:,} possible ones")

figure("14.routes", flights, {"a route": links}, title="Fewer than 1 in 250 pairs have a route")

# %% [markdown]
r"""
**Link prediction** gives each pair of nodes a score, which should be high if their link is missing from the data. To test it, we
hide some real links. The obvious way is to shuffle the edge list, and hold out a tenth.

We then ask whether the held-out edges score higher than random pairs do. Those random pairs are called **negatives**. Our first model is very simple:
it scores a pair 1 if the training graph has an edge between them, and 0 otherwise. The held-out edges are not in that graph. What ROC-AUC do you
expect?

<!-- slide: We hold out a tenth of the edge list. A model scores a pair 1 if the training graph has an edge between them. What ROC-AUC will it get, against random pairs? -->

<!-- slide code: none -->
"""

# %%
negatives = torch.randint(N, (20_000, 2))


def auc(score, positives):
    """`score` takes pairs [pairs, 2], and gives a number for each."""
    labels = torch.cat([torch.ones(len(positives)), torch.zeros(len(negatives))])
    return roc_auc(labels, score(torch.cat([positives, negatives])))


held_out, kept = edges[torch.randperm(len(edges))].tensor_split([len(edges) // 10])
seen = Graph(kept[:, 0], kept[:, 1], N).adjacency()
seen = (seen + seen.T).clamp(max=1)  # an edge in either direction

looked_up = auc(lambda pairs: seen[pairs[:, 0], pairs[:, 1]], held_out)
print(f"ROC-AUC {looked_up:.2f}")
assert looked_up > 0.9

# %% [markdown]
r"""
<!-- slide: It gets over 0.9. We held out Oslo → Paris, but kept Paris → Oslo. That is a **leak**: the answer is in the input. So split links, and not edges. -->

A model that only looks up known edges gets an excellent score. We held out the edge from Oslo to Paris, but kept the one from Paris to Oslo.
That is a **leak**: the answer is in the input. It would raise a neural network's score in the same way, and be much harder to notice there.

So we must split links, and not edges. `link_task` holds out 5% for validation and 10% for the test. Its `graph` has only the training links.
"""

# %%
data = link_task(flights)
train_links, valid_links, test_links = (data.pairs[data.split[p]] for p in data.split)
A = data.graph.adjacency()  # [N, N]

assert not A[valid_links[:, 0], valid_links[:, 1]].any()
assert not A[valid_links[:, 1], valid_links[:, 0]].any()
print(f"ROC-AUC {auc(lambda pairs: A[pairs[:, 0], pairs[:, 1]], valid_links):.2f}")

title = "The links that we must find again"
figure("14.routes", flights, {"a validation link": valid_links}, title=title)

# %% [markdown]
r"""
Now looking the link up is no better than chance, as it should be. Most of the hidden links join airports of one region, as most routes do.

**Exercise 1 (medium).** Write a test for this leak. For each held-out edge, say whether it or its reverse is among the kept edges.
"""


# %%
def leaked(held_out, kept):
    """held_out [n, 2] and kept [m, 2] hold node numbers. Returns [n] booleans."""
    raise NotImplementedError


check("14.leaked", leaked)

# %%
quiz("14.leak")

# %% [markdown]
r"""
## 2. Scoring pairs is SDDMM

<!-- slide: The usual model computes a vector $z_u$ for each node. A pair's score is $z_u \cdot z_v$. -->

The usual model computes a vector $z_u$ for each node $u$. A pair's score is the dot product $z_u \cdot z_v$. We need it for a list of pairs,
and not for all $N^2$. That is lesson 1's SDDMM, with the pairs as its edge list.

<!-- slide: We need the scores of a list of pairs, and not of all $N^2$. That is SDDMM, with the pairs as its edge list. -->
"""


# %%
def dot_products(z, pairs):
    asked = Graph(pairs[:, 0], pairs[:, 1], len(z))
    return sddmm(asked, z[:, None], z[:, None])[:, 0]  # [pairs], from one head


z = torch.randn(N, 8)
assert_close(dot_products(z, valid_links), (z @ z.T)[valid_links[:, 0], valid_links[:, 1]])

# %% [markdown]
r"""
The vectors come from a graph convolutional network, or GCN. Each of its two layers takes a weighted sum over a node and its neighbours. The weight of
the edge between $u$ and $v$ is $1 / \sqrt{d_u d_v}$, where $d$ is a node's number of neighbours, itself included. Airports have no features, so each starts from a vector that it learns.

<!-- slide: A GCN gives the vectors. Each layer sums over a node and its neighbours, with weights $1 / \sqrt{d_u d_v}$. Each airport starts from a learned vector. -->

<!-- slide code: GCN -->
"""


# %%
def gcn_weights(A):
    root = A.sum(dim=1).clamp(min=1).sqrt()
    return (A / root / root[:, None]).to_sparse()  # [N, N]


class GCN(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.start = nn.Parameter(0.1 * torch.randn(N, width))
        self.linear = nn.Linear(width, width)
        self.offset = nn.Parameter(torch.zeros(()))  # most pairs have no link
        self.weights = gcn_weights(A + torch.eye(N))

    def forward(self):
        return self.weights @ self.linear((self.weights @ self.start).relu())  # [N, width]


# %% [markdown]
r"""
Training is a binary classification. The training links are the positives, and each step draws as many negatives.
We keep a copy of the vectors at several steps, to score them afterwards. The cell takes about five seconds.
"""

# %%
gcn = GCN()
optimiser = torch.optim.Adam(gcn.parameters(), lr=0.02)
labels = torch.cat([torch.ones(len(train_links)), torch.zeros(len(train_links))])
STEPS = [50, 75, 100, 125, 150, 200, 300]
vectors = []
for step in range(1, STEPS[-1] + 1):
    pairs = torch.cat([train_links, torch.randint(N, train_links.shape)])
    loss = F.binary_cross_entropy_with_logits(dot_products(gcn(), pairs) + gcn.offset, labels)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step in STEPS:
        vectors.append(gcn().detach())

# %% [markdown]
r"""
Our baseline needs no training. Two airports are likely to be linked if they have many
**common neighbours**. A common neighbour is stronger evidence if it has few links than if it is a
*hub*, a node with very many links. So the formula called **resource allocation** gives each common
neighbour $w$ the weight $1 / d_w$, where $d_w$ is its number of links:

<!-- slide: Our baseline is a **heuristic**, which needs no training. **Resource allocation** counts the common neighbours $w$, each weighted by 1 over its degree: -->

$$\text{score}(u, v) = \sum_{w \text{ linked to both}} \frac{1}{d_w}.$$

Such a formula is called a **heuristic**. We call a node whose missing links we look for a *source*. gtutor's `heuristic` returns a function that
takes some sources, and gives a row of $N$ scores for each.

<!-- slide code: none -->
"""

# %%
formula = heuristic("resource allocation", data.graph)
u, v = flights.ids.index("OSL"), flights.ids.index("SIN")  # Oslo and Singapore
common = (A[u] * A[v]).nonzero()[:, 0]
assert_close(formula([u])[0, v], (1 / A[common].sum(dim=1)).sum())
print(f"{len(common)} common neighbours, and a score of {formula([u])[0, v]:.2f}")

# %% [markdown]
r"""
**Exercise 2 (easy).** Compute resource allocation for all pairs with one matrix product. A node may have no link at all. The diagonal follows the same formula.
"""


# %%
def resource_allocation(A):
    """A [N, N] is symmetric, and holds 0s and 1s. Returns [N, N]."""
    raise NotImplementedError


check("14.resource_allocation", resource_allocation)

# %% [markdown]
r"""
## 3. Which score?

<!-- slide: ROC-AUC compares a true link with one random pair. The mean reciprocal rank (MRR) compares it with every candidate, and averages 1 / rank. -->

ROC-AUC asks whether a true link beats *one* random pair. A random pair is usually two small airports on different continents, so that is easy.
An airline asks something harder: of *all* the airports that Oslo has no route to, which are the likeliest new destinations?

So for a held-out link $(u, v)$, we score $u$ with $v$, and with every other node that $u$ has no link to. These other nodes are the *candidates*. We
note the rank of $v$ among them. Then we swap $u$ and $v$.
The **mean reciprocal rank**, or **MRR**, is the mean of 1 / rank.
It is 1 if the true link always comes first, and 0.1 if it always comes tenth.
"""

# %%
u, v = valid_links[0].tolist()
scores = formula([u])[0]  # [N]
candidates = A[u] == 0
candidates[u] = False
candidates[valid_links[(valid_links == u).any(dim=1)]] = False  # its other true links are no errors

higher = (scores[candidates] > scores[v]).sum()
tied = (scores[candidates] == scores[v]).sum()
rank = 1 + higher + tied / 2
assert rank == link_ranks("resource allocation", data, "valid")[0, 0]  # gtutor's version
print(f"From {flights.ids[u]}, {flights.ids[v]} has rank {rank:g} of {candidates.sum() + 1:,}.")

# %% [markdown]
r"""
`link_ranks` does that for every held-out link. Its first argument is a heuristic's name, or a function `method(graph)`. This function returns a
second function, which takes sources and gives their rows of scores. Here are the ROC-AUC and the MRR, as the GCN trains. Will they agree on when the
GCN overtakes the heuristic?

<!-- slide: We follow the ROC-AUC and the MRR as the GCN trains. Will they agree on when the GCN overtakes the heuristic? -->
"""


# %% tags=["nbval-ignore-output"]
def by_vectors(z):
    return lambda sources: z[sources] @ z.T


everything = formula(range(N))  # [N, N]
formula_auc = auc(lambda pairs: everything[pairs[:, 0], pairs[:, 1]], valid_links)
formula_mrr = mrr(link_ranks("resource allocation", data, "valid"))
aucs = [auc(lambda pairs, z=z: dot_products(z, pairs), valid_links) for z in vectors]
mrrs = [mrr(link_ranks(lambda graph, z=z: by_vectors(z), data, "valid")) for z in vectors]
assert any(a > formula_auc and m < formula_mrr for a, m in zip(aucs, mrrs, strict=True))
assert mrrs[-1] > max(formula_mrr, 1.3 * mrrs[2]) and aucs[-1] < aucs[2] + 0.03

both = {"ROC-AUC against random pairs": (aucs, formula_auc), "MRR": (mrrs, formula_mrr)}
figure(
    "14.two_scores",
    STEPS,
    both,
    title="The GCN overtakes the heuristic in ROC-AUC earlier than in MRR",
)

# %% [markdown]
r"""
After 100 steps, the GCN has the higher ROC-AUC, which has nearly stopped rising. But the heuristic still has the higher MRR. By step 300 the GCN is
ahead in MRR too. Between those steps, the GCN's MRR rises by about half, while its ROC-AUC gains about 0.01. To see why, look at the ranks themselves
after 100 steps.
"""

# %% tags=["nbval-ignore-output"]
early = by_vectors(vectors[STEPS.index(100)])
ranks = {"GCN after 100 steps": link_ranks(lambda graph: early, data, "valid")}
ranks["resource allocation"] = link_ranks("resource allocation", data, "valid")

limits = torch.tensor([3, 30, 1000])
shares = {
    name: torch.bucketize(x.flatten(), limits).bincount() / x.numel() for name, x in ranks.items()
}
assert shares["resource allocation"][0] > shares["GCN after 100 steps"][0]
assert shares["resource allocation"][3] > shares["GCN after 100 steps"][3]

groups = ["rank 1 to 3", "4 to 30", "31 to 1,000", "over 1,000"]
title = "The heuristic ranks more links very high, and also more very low"
figure("bars", groups, shares, ylabel="share of the links", title=title)

# %% [markdown]
r"""
<!-- slide: ROC-AUC is lowered most by the few links that rank very low. The MRR depends on whether a link is first or fifth, which matters more to a user. -->

ROC-AUC is lowered most by the few links that rank very low. The heuristic has more of those, since it gives 0 to every pair with no
common neighbour. The MRR hardly changes if a link falls from 500th to 3,000th. It depends on
whether a link is first or fifth, which is what matters to someone who reads the list.

**Exercise 3 (easy).** Compute the rank of the *target*, the node at the other end of the true link. Each tie adds 1/2 to the rank. The target itself
is not among the candidates.
"""


# %%
def rank_of(scores, target, candidates):
    """scores [N], the target's number, and candidates [N] booleans. Returns one number."""
    raise NotImplementedError


check("14.rank_of", rank_of)

# %%
quiz("14.auc")

# %% [markdown]
r"""
## 4. The limit of node vectors

<!-- slide: Symmetric nodes get the same vector, so two vectors cannot count common neighbours. -->

Our GCN has learned a vector for each airport, so it has no vector for an airport that is added after training. A model for new nodes must compute its
vectors from
the graph. But such vectors cannot tell some pairs apart.

Here are two groups of five nodes, which are mirror images of each other and are joined by one link. Every node starts from the same vector, and goes
through four layers with random weights.
**Find two pairs that the vectors cannot tell apart, although one is a far likelier link.**

<!-- slide code: none -->
"""

# %%
group = torch.tensor([[0, 1], [1, 2], [2, 3], [3, 0], [1, 3], [1, 4], [3, 4]])
ends = torch.cat([group, 9 - group, torch.tensor([[4, 5]])])
mirrored = Graph(ends.flatten(), ends.flip(1).flatten(), 10)

h = torch.ones(10, 16)
for _ in range(4):
    h = nn.Linear(16, 16)(h + mirrored.adjacency() @ h).tanh().detach()
assert_close(h, h.flip(0))  # node i and node 9 - i are symmetric

widget("14.twins", mirrored, h)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Take the two nodes with the letter A on one side. They have two common neighbours. Now replace one node of that pair by an A on the other side. That pair
has no common neighbour, but it has the same two vectors.

</details>

Training cannot change this. Replacing the dot product by a larger model cannot change it either.
Two nodes are *symmetric* if some renumbering takes one to the other and leaves the graph unchanged.
They get the same vector from any model that ignores the nodes' numbering. The number of common
neighbours is a fact about the *pair*, and it is in neither node's vector.

So let us describe each node $v$ *as seen from the source* $u$. Start with a 1 at $u$ and 0 elsewhere, and multiply again and again by a GCN's weights, here without self-loops. After $k$ rounds,
the number at $v$ is a weighted count of the walks of $k$ steps from $u$ to $v$. Two steps give a weighted count of common neighbours. The numbers are
tiny, so we take a logarithm. We keep the counts for 1 to 4 steps, and append the degree of $v$ as a fifth number.

<!-- slide: The **labelling trick** describes each node $v$ as seen from the source $u$: by the weighted counts of the walks from $u$ to $v$. -->
"""


# %%
def seen_from(sources, weights, degree):
    """[sources, N, 5]: the walks of 1 to 4 steps to each node, and its degree."""
    walks = [F.one_hot(sources, len(degree)).T.float()]  # [N, sources]
    for _ in range(4):
        walks.append(weights @ walks[-1])
    numbers = [1e4 * each.T for each in walks[1:]] + [degree.expand(len(sources), -1)]
    return torch.stack(numbers, dim=2).log1p() / 4


small = mirrored.adjacency()
from_0 = seen_from(torch.tensor([0]), gcn_weights(small), small.sum(dim=1))[0]
assert from_0[2, 1] > 0 == from_0[7, 1]  # the symmetric nodes 2 and 7 now differ

title = "Seen from node 0, the two sides differ"
figure("molecules", {"walks of 4 steps": mirrored}, values=[from_0[:, 3]], title=title)

# %% [markdown]
r"""
The symmetric nodes 2 and 7 now have different numbers. Marking the source with a 1 in this way is known as the **labelling trick**.

**Exercise 4 (easy).** Count the walks of 1, 2, ..., `steps` steps from one source to each node, with no weights. A walk may visit a node twice.
"""


# %%
def walk_counts(A, source, steps):
    """A [N, N] is symmetric. Returns [N, steps]."""
    raise NotImplementedError


check("14.walk_counts", walk_counts)

# %%
quiz("14.twins")

# %% [markdown]
r"""
## 5. A pair attends

<!-- slide: Describe each node as seen from the source, and let it attend to its neighbours. -->

Each pair $(u, v)$ now has five numbers: four counts of walks, and the degree of $v$. A linear map makes them a vector. Then the pair $(u, v)$ attends
to the pairs $(u, w)$, where $w$ is a neighbour of $v$. The model can learn to give most weight to the neighbour that is closest to $u$, or to ignore
the hubs.

That is ordinary sparse attention, on one copy of the graph for each source.

<!-- slide: Pair attention is ordinary sparse attention, on one copy of the graph for each source. -->

<!-- slide code: forward -->
"""


# %%
class PairAttention(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(5, width), nn.ReLU())
        self.qkv = nn.Linear(width, 3 * width)
        self.score = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, graph, numbers):
        """numbers [sources, N, 5] to scores [sources, N]."""
        h = self.embed(numbers).flatten(0, 1)  # [sources × N, width]
        q, k, v = self.qkv(h)[:, None].chunk(3, dim=2)  # one head
        mixed = sparse_attention(batch([graph] * len(numbers)), q, k, v)[:, 0]
        return self.score(torch.cat([h, mixed], dim=1)).view(len(numbers), -1)

    def on(self, graph):
        """A function from sources to their scores, as `link_ranks` wants it."""
        edges_only = Graph(graph.src, graph.dst, graph.num_nodes)
        A = graph.adjacency()
        weights, degree = gcn_weights(A), A.sum(dim=1)
        return lambda sources: self(edges_only, seen_from(sources, weights, degree))


# %% [markdown]
r"""
We train the model to rank. For a training link $(u, v)$, we take a softmax over $v$ and all the nodes that $u$ has no link to. The loss is the
cross-entropy, with $v$ as the right class.

There is one more choice to make. The training links are in the graph. Should the links that we train on be removed from the input graph? We try both, with 1,600 links.
The two cells take about 20 seconds.

<!-- slide: We train the model to rank each training link above all other candidates. Should those links be removed from the input graph? -->

<!-- slide code: none -->
"""


# %%
def fit(graph, asked):
    model = PairAttention()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    scorer = model.on(graph)
    for sources, targets in (pairs.T for pairs in asked.split(16)):
        allowed = (A[sources] + F.one_hot(sources, N) == 0) | F.one_hot(targets, N).bool()
        loss = F.cross_entropy(scorer(sources).masked_fill(~allowed, -torch.inf), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return model.requires_grad_(False)


asked, rest = train_links[:1600], train_links[1600:]  # they are in a random order
without_them = Graph(rest.flatten(), rest.flip(1).flatten(), N)
models = {"link left in": fit(data.graph, asked), "link taken out": fit(without_them, asked)}

# %% tags=["nbval-ignore-output"]
found = {name: mrr(link_ranks(model.on, data, "valid")) for name, model in models.items()}
assert found["link taken out"] > max(formula_mrr, 1.5 * found["link left in"])

found = {"resource allocation": formula_mrr, "GCN": mrrs[-1]} | found
title = "Pair attention learns only if the link is taken out"
figure("bars", list(found), {"validation": list(found.values())}, ylabel="MRR", title=title)

# %% [markdown]
r"""
<!-- slide: With the link left in, the count of one-step walks reveals the answer. The model learns to look the link up, which is useless for a missing link. -->

With the link left in, the first of the five numbers reveals the answer, since only a linked node has a walk of one step. The model learns to look the
link up, as our very first model did. A missing link has no such walk, so that skill is useless. This is the second leak. The first one raised the held-out score, and this one lowers it.

With the link taken out, the model beats the heuristic, and is about as good as the GCN. It has about 1,500 weights, where the GCN has 100,000, and
none of them belongs to a particular airport.

**Choose an airport, and compare the methods' guesses. Are the wrong guesses unreasonable?**
"""

# %% tags=["nbval-ignore-output"]
cities = pd.read_csv(example_network()[1], keep_default_na=False).city
methods = {"resource allocation": formula, "GCN": by_vectors(vectors[-1])}
methods["pair attention"] = models["link taken out"].on(data.graph)
assert len(cities) == N

widget("14.guesses", data, cities, methods)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Most wrong guesses are large airports in the same region, and would be plausible routes. Some of these guesses are real routes from the test part.
Those links are hidden too, and count as wrong here.


</details>

**Exercise 5 (easy).** Write the loss that `fit` uses.
"""


# %%
def ranking_loss(scores, targets, allowed):
    """scores [sources, N], targets [sources], allowed [sources, N] booleans. Returns one number."""
    raise NotImplementedError


check("14.ranking_loss", ranking_loss)

# %%
quiz("14.visible")

# %% [markdown]
r"""
## 6. What does the attention add?

<!-- slide: Does the gain come from the pair's five numbers, or from attention? In an ablation, each pair attends only to itself. -->

gtutor's `pair-attention` is our model with three changes. It also counts common neighbours, and compares the nodes' features if they have any. In each epoch it removes a different set of training links. And
to save time, a pair attends only to nodes that are among the 96 nearest to the source.

The gain could come from the numbers that describe each pair, or from the attention. To find out, we run an ablation: the same model, except that a
pair attends only to itself.
These are stored results on the test parts of five splits. Cora and Citeseer are networks of papers that cite each other, with their words as features.

The baselines differ from those above. For each split, we try up to seven heuristics, some of which compare features, and take the best on the
validation part. This `gcn` learns no separate vector for each node, so it is weaker on the flights than our GCN was.
The MRR is higher on the test part than in validation, for two reasons. The validation links are
added to the input graph. And in validation, the hidden test links count as wrong candidates, while
in the test no true link does.
"""

# %%
runs = load_results("lesson14_links")
means = runs.pivot_table("test", "dataset", "method").loc[["flights", "cora", "citeseer"]]
assert (means["no attention"] > means["best heuristic"]).all()
assert (means["best heuristic"] > means["gcn"]).all()

shown = {name: means[name] for name in ["gcn", "best heuristic", "no attention", "pair-attention"]}
title = "A model of pairs beats both baselines, with or without attention"
figure("bars", means.index, shown, ylabel="test MRR", title=title)

# %% [markdown]
r"""
Even without attention, the model of pairs beats both baselines on all three networks.

Both versions of the pair model ran on the same splits, so we can subtract their scores split by split.
"""

# %%
by_split = runs.pivot_table("test", ["dataset", "split"], "method")
gains = (by_split["pair-attention"] - by_split["no attention"]).unstack("dataset")[means.index]
assert (gains > 0).all(axis=None) and gains.mean().between(0.01, 0.035).all()

title = "Attention adds a little, on every split"
figure("dots", dict(gains), xlabel="gain in test MRR", baseline=("no gain", 0), title=title)

# %% [markdown]
r"""
The attention helps on all 15 splits, by 0.01 to 0.03 on average. That gain is real, but describing the pairs gains more. On the flights, the model
with no attention is already 0.11 ahead of the
heuristic, and attention adds 0.02 to that.

## What to remember

- Split links, and not edges. Compute everything from the training links alone.
- Scoring a list of pairs with dot products is SDDMM.
- Against random pairs, a method can have the higher ROC-AUC and still make worse top guesses. Rank
  against every candidate, and compare the model with a heuristic.
- Symmetric nodes get equal vectors, even if one is near the source and the other is far. Describe a node as seen from the source.
- The link that a model of pairs predicts must not be in its input graph, even in training.
"""

# %%
tally("14")

# %% [markdown]
r"""
From a terminal, the first command trains `pair-attention` on a table of your own edges, and compares it with the best heuristic. The second writes
each node's five likeliest new links.

```
gtutor train --edges my_edges.csv --links --out links.safetensors
gtutor predict links.safetensors --edges my_edges.csv --top 5 --out new_links.csv
```

**To think about.** These have no single answer.

1. We hid links at random. An airline wants next year's routes. How would you split, and would you expect a higher or a lower MRR?
2. In a network of buyers and products, a link never joins two nodes with a common neighbour. Which of our five numbers still helps?
3. A vector for each node is computed once, but our model makes a pass for each source. How would you combine them for a million nodes?

**Next.** [Lesson 15](15_large_graphs.ipynb) trains on graphs that are too large for one step.

**Sources, and to read on.** Resource allocation is from Zhou, Lü and Zhang, *Predicting missing links via local information* (2009). The GCN with a dot product is Kipf and Welling's
graph auto-encoder (2016). The limit of node vectors is in Zhang and others, *Labeling Trick* (2021). A pair that attends is the idea of Shomer and others, *LPFormer* (2024). That random
negatives mislead is shown by Li and others, *Evaluating Graph Neural Networks for Link Prediction* (2023). The routes are from [OpenFlights](https://openflights.org), under the Open Database Licence.
"""
