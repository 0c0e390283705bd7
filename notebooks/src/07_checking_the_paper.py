# %% [markdown]
r"""
# 7 · Checking the paper

**A paper says that its models are the best. How would you find out?** You have now built both
models of the KDLGT paper (Wu and others, 2023). Here we compare them with all of its baselines, and
judge ten of its claims. The hard part is to decide which conclusions a table of scores supports.

After this lesson you will be able to

- say in a few sentences how GCN, Graphormer, GPS, GKAT and DGT work,
- measure whether neighbours tend to share a label, and use that to improve predictions,
- put a margin of error on the difference between two models,
- say which of your own choices a verdict depends on, and
- distinguish the verdicts "does not hold" and "cannot be told".

**You need** [lesson 5](05_sapd_anchors.ipynb) and [lesson 6](06_structure_aware_attention.ipynb).
**It takes** about two hours. For a core path of 45 minutes, look at section 2's pictures, and read
sections 1, 3, 4 and 6 without the exercises.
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

import networkx as nx
import torch
from torch.testing import assert_close

from gtutor import Graph
from gtutor.anchors import greedy_dominating_set, sapd
from gtutor.datasets import load_or_fall_back, load_results
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model, smooth
from gtutor.plots import figure
from gtutor.training import Recipe, evaluate, train
from gtutor.widgets import widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. The data

<!-- slide: The paper uses ten data sets: six with a label for each graph, and four with a label for each node. -->

The paper uses ten data sets. Six are **graph tasks**, with one label for each of many small graphs.
MUTAG, COX2_MD, NCI1 and molhiv ask whether a molecule has some biological effect. PROTEINS asks
whether a protein is an enzyme, and ZINC asks for a number that describes a molecule.

Four are **node tasks**, with one large graph and a label for each node. In the citation graphs Cora,
Citeseer and PubMed, a node is a paper, its features are its words, and its label is its subject. In
LastFM-Asia a node is a user of a music site, and the label is their country. The model sees the
whole graph, but only the training nodes' labels.

**Our LastFM-Asia is a stand-in**: `lastfm_asia_structure` has the real edges and labels, but its
features are random numbers, averaged over nearby nodes. Never compare a score on it with a
published one.

<!-- slide: Our copy of LastFM-Asia has the real edges and labels, but random features. Its scores cannot be compared with published ones. -->

Look at the last three columns below. Which data set would you trust least?
"""

# %%
graph_sets = ["mutag", "cox2_md", "proteins", "nci1", "molhiv", "zinc_subset"]
node_sets = ["cora", "citeseer", "pubmed", "lastfm_asia_structure"]
measured = load_results("lesson07_datasets").set_index("dataset")
facts = measured.loc[graph_sets + node_sets]

assert facts.test["mutag"] == 28 and facts.train["cora"] == 140
print(facts[["metric", "graphs", "nodes", "edges", "train", "valid", "test"]].to_string())

# %% [markdown]
r"""
MUTAG's test set has 28 graphs, so one molecule changes the accuracy by 3.6 percentage points. The
citation graphs have only 20 training labels for each class. And in COX2_MD every two atoms have an
edge, so every distance is 1.

<!-- slide: MUTAG has only 28 test graphs, so one molecule changes the accuracy by 3.6 percentage points. The citation graphs have only 20 training labels for each class. -->

In a node task, first ask whether neighbours tend to have the same label. The share of edges that
join two nodes of the same class is the graph's **homophily**. We compare it with the homophily *by
chance*, which we get by shuffling the labels. We also include the karate club, a small network of
34 people who split into two groups, or factions.

<!-- slide: **Homophily** is the share of edges that join two nodes of the same class. Shuffling the labels gives its value by chance. -->
"""


# %%
def homophily(graph, labels):
    return (labels[graph.src] == labels[graph.dst]).float().mean()


members = nx.karate_club_graph()
club = Graph.from_networkx(members)
faction = torch.tensor([members.nodes[i]["club"] == "Officer" for i in members])
shuffled = torch.stack([homophily(club, faction[torch.randperm(34)]) for _ in range(200)]).mean()

nodes = facts.loc[node_sets]
shares = {
    "measured": [homophily(club, faction), *nodes.homophily],
    "by chance": [shuffled, *nodes.by_chance],
}
assert min(shares["measured"]) > 0.7 and nodes.homophily.idxmax() == "lastfm_asia_structure"

names = ["karate club", "Cora", "Citeseer", "PubMed", "LastFM-Asia"]
title = "In all these graphs, most neighbours share a label"
figure("bars", names, shares, ylabel="homophily", title=title)

# %% [markdown]
r"""
Homophily is high in all these graphs, so averaging over the neighbours works very well. A model that
can attend to any node must first *learn* to average.

**Exercise 1 (easy).** Compute the homophily by chance without shuffling. List the nodes at the ends
of all the edges, and draw two of them independently at random. How often do they have the same
label?
"""


# %%
def by_chance(src, labels):
    """src [E] lists every edge in both directions. labels [N] are class numbers. Returns a number."""
    raise NotImplementedError


check("07.by_chance", by_chance)

# %% [markdown]
r"""
## 2. The baselines

<!-- slide: The models differ in which nodes a node takes information from. -->

The models differ in which nodes a node takes information from. For each baseline we colour the
nodes that one atom takes information from. The molecule is lesson 5's zidovudine. We leave out the
learned scores.

**GCN**, the graph convolutional network, has no attention. A node takes a fixed weighted sum of its
own and its neighbours' vectors, and applies a linear map and a ReLU. The weight of an edge is
$1/\sqrt{n_i \, n_j}$, where $n_i$ is node $i$'s degree plus one. GCN is not among the paper's
baselines. We add it as a simple model that the others should beat.

<!-- slide: **GCN** has no attention. Each node takes a fixed weighted sum of its own and its neighbours' vectors. -->
"""

# %%
molecule = Graph.from_smiles("Cc1cn(C2CC(N=[N+]=[N-])C(CO)O2)c(=O)[nH]c1=O")
A, N, query = molecule.adjacency(), molecule.num_nodes, 6
spd = torch.tensor(nx.floyd_warshall_numpy(nx.Graph(A.numpy()))).float()

near = spd <= 1
gcn = torch.tensor(
    [[near[i, j] / (near[i].sum() * near[j].sum()) ** 0.5 for j in range(N)] for i in range(N)]
)
assert torch.equal(gcn @ gcn > 0, spd <= 2)

panels = {"one layer": gcn[query], "two layers": (gcn @ gcn)[query]}
figure(
    "07.listening", molecule, query, panels, title="GCN reaches one bond further with each layer"
)

# %% [markdown]
r"""
**Exercise 2 (easy).** We built that matrix entry by entry. Build it from $A$ with no loop.
"""


# %%
def gcn_matrix(A):
    """A [N, N] is symmetric, with no self-loops. Returns [N, N]."""
    raise NotImplementedError


check("07.gcn_matrix", gcn_matrix)

# %% [markdown]
r"""
**Graphormer** is exact attention over all pairs, so its cost is quadratic. Each head has a table with a learned bias for each distance, and the input has a learned vector for each degree. SAPDGT is the paper's linear replacement for Graphormer.

<!-- slide: **Graphormer** is exact attention over all pairs, with a learned bias for each distance. SAPDGT is the paper's linear replacement for it. -->
"""

# %%
tables = {
    "a table that falls with distance": -torch.arange(12.0),
    "a table with a peak at 3": 3 * torch.eye(12)[3],
}
panels = {name: table[spd.long()].softmax(dim=1)[query] for name, table in tables.items()}
assert spd[query, panels["a table with a peak at 3"].argmax()] == 3

figure(
    "07.listening",
    molecule,
    query,
    panels,
    title="Graphormer learns a bias for each distance",
)

# %% [markdown]
r"""
**GPS** adds the outputs of two branches in each layer: a GNN, and lesson 4's linear attention with
no bias. A positional encoding from lesson 3 is added to the input. The paper also tries GPS without
its GNN, which we call `gps-no-gnn`. That model uses the edges only through the encoding.

<!-- slide: **GPS** adds the outputs of two branches in each layer: a GNN, and linear attention with no bias. -->
"""

# %%
panels = {
    "the GNN": near[query] / near[query].sum(),
    "attention, before any scores": torch.ones(N) / N,
}
figure("07.listening", molecule, query, panels, title="GPS has a local branch and a global branch")

# %% [markdown]
r"""
**GKAT** multiplies the weights of linear attention by a *mask*. Let $P$ hold the probabilities for
one step of a random walk. Row $i$ of $F = I + P + P^2$ holds the expected visits to each node, in a
walk of two steps from $i$. The mask is $F F^\top$, which is large where two nodes' walks visit the
same nodes. The mask is a product of two matrices, so we can use associativity, as in lesson 4, and
the cost stays linear.

<!-- slide: **GKAT** multiplies the weights of linear attention by a mask $F F^\top$. Row $i$ of $F$ holds the expected visits of a short random walk from $i$. -->
"""

# %%
P = A / A.sum(dim=1, keepdim=True)
F = torch.eye(N) + P + P @ P
mask = F @ F.T
assert torch.equal(mask > 0, spd <= 4)

panels = {
    "its own visits, F": F[query] / F[query].sum(),
    "the mask": mask[query] / mask[query].sum(),
}
figure(
    "07.listening",
    molecule,
    query,
    panels,
    title="GKAT attends to nodes whose walks overlap the query's",
)

# %% [markdown]
r"""
**Exercise 3 (hard).** Multiply by that mask without forming the mask or $F$. In a real model $P$ is
sparse, so use only products `P @ t` and `P.T @ t`, where `t` has the shape of `z`.
"""


# %%
def times_mask(P, z):
    """P [N, N], z [N, any]. Returns F @ F.T @ z, where F = I + P + P @ P."""
    raise NotImplementedError


check("07.times_mask", times_mask)

# %% [markdown]
r"""
**DGT**, the Deformable Graph Transformer, has no keys. Before training, each node sorts the other
nodes into three short lists: by distance, by the visits of a random walk, and by the similarity of
their features. A query chooses a few *places* in each list, and a weight for each place. Place 2.3
reads mostly entry 2 of the list, and some of entry 3. The result changes smoothly with the place,
so places have gradients and can be learned.

<!-- slide: **DGT** has no keys. Each node has short, sorted lists of other nodes, and its query chooses which places in those lists to read. -->
"""

# %%
element = molecule.node_features[:, 0]
similarity = (element == element[query]).float() - 0.01 * spd[query]  # ties go to the nearer
lists = {
    "by distance, at place 2.3": (-spd[query], 2.3),
    "by similarity, at place 5.5": (similarity, 5.5),
}

panels = {}
for name, (score, place) in lists.items():
    listed = score.argsort(descending=True, stable=True)[:8]
    blend = (-((torch.arange(8) - place) ** 2)).softmax(dim=0)
    panels[name] = torch.zeros(N).index_add(0, listed, blend)
    assert_close((blend * torch.arange(8)).sum().item(), place, atol=0.05, rtol=0)

figure("07.listening", molecule, query, panels, title="DGT samples a few nodes from sorted lists")

# %% [markdown]
r"""
With SAPDGT, SAT and LSAT, that makes nine models. The course's `docs/models.md` lists where each
differs from its paper.

## 3. The table

<!-- slide: We train nine models on ten data sets, all with the same small budget. -->

Every model has 2 layers of width 32. On each data set, all models get the same **budget**: the same
number of steps, and two learning rates to try. The validation score chooses the learning rate, and
the step whose weights we keep. Those weights are scored once on the test set.

<!-- slide: Every model has 2 layers of width 32, and tries two learning rates. -->

| data | training | runs |
|---|---|---|
| NCI1, molhiv and ZINC | 2,000 steps of 32 graphs | three seeds |
| MUTAG, COX2_MD and PROTEINS | 400 steps of 32 graphs | ten **folds** |
| Cora, Citeseer and PubMed | 40 steps on the whole graph, since more steps cause overfitting | three seeds |
| the other node tasks | 200 steps on the whole graph | three seeds |

With ten folds, each tenth of the data is the test set once. The next tenth is for validation, and the other eight for training.

The budget is small: a run takes about a minute on one processor core, while the paper used three
GPUs. `python -m experiments lesson07_fair` repeats all the runs in three hours.
"""

# %%
quiz("07.budget")

# %% [markdown]
r"""
Here are the graph tasks. The bottom row is the **trivial answer**, which always predicts the
training set's most common class, or for ZINC its median. Which model do you expect to win?

<!-- slide: First the six graph tasks. The **trivial answer** ignores the input, and always predicts the same. Which model will win? -->
"""

# %%
runs = load_results("lesson07_fair")
models = ["gcn", "sat", "lsat", "graphormer", "sapdgt", "gps", "gps-no-gnn", "gkat", "dgt"]
compared = runs[runs.model.isin(models)]  # the other rows are controls, for section 6
means = compared.pivot_table(index="model", columns="dataset", values="test")
means["zinc_subset"] *= -1  # an error, so that from here on higher is better everywhere

trivial = runs.groupby("dataset").trivial.mean()
assert (means[graph_sets[:5]] > trivial[graph_sets[:5]]).all(axis=None)
assert (means[graph_sets].idxmax() == "lsat").sum() == 4
assert set(means.nci1.nlargest(3).index) == set(means.zinc_subset.nlargest(3).index)

title = "On four of the six graph tasks, LSAT has the best mean"
figure("07.grid", runs, graph_sets, models, title=title)

# %% [markdown]
r"""
Every model's mean beats the trivial answer. On NCI1 and ZINC, where the ± is small, the best three
are SAT, LSAT and GPS. Only these three have both a GNN and a positional encoding. On the three small
data sets, the ± over the folds is larger than most gaps between models.

Now the node tasks. An empty cell means that the model is too slow on that data set, or that no
claim needs that score.
"""

# %%
assert (means[node_sets].idxmax() == "gcn").all()
assert abs(means.cora["gcn"] - 0.815) < 0.03 and abs(means.citeseer["gcn"] - 0.703) < 0.03

title = "On the citation graphs, the model with no attention wins by far"
figure("07.grid", runs, node_sets, models, title=title)

# %% [markdown]
r"""
First we check our own work. GCN's published accuracies are 0.815 on Cora and 0.703 on Citeseer. Ours
are about two points lower, with a fifth of the training steps. Always reproduce one known number before you doubt someone else's.

On the citation graphs every transformer is behind GCN, most of them by far. With 20 labels for each
class, a transformer can memorise the training papers by their words, and need not learn to use the
neighbours. GCN always averages over the neighbours, which suits high homophily.

<!-- slide: A likely reason: with 20 labels for each class, a transformer memorises the training nodes and ignores their neighbours. GCN always uses the neighbours. -->

LastFM-Asia has 5,336 training labels, and there the gap is small.

Equal steps do not take equal time. Do the slower models get better scores?
"""

# %%
seconds = compared.pivot_table(index="model", columns="dataset", values="cpu_seconds")
assert seconds.nci1.idxmin() == means.nci1.idxmin() == "gcn" == seconds.cora.idxmin()
assert seconds.nci1["sat"] < seconds.nci1["lsat"] and seconds.cora["sat"] > 3 * seconds.cora["lsat"]

title = "The fastest model is the worst on NCI1, and the best on Cora"
figure("07.frontier", runs, ["nci1", "cora"], title=title)

# %% [markdown]
r"""
On NCI1's small molecules, SAT is faster than LSAT. On Cora's 2,708 nodes it is several times slower,
as lesson 6 would predict.

The widget shows every run. **On molhiv, sort by the validation score. Where does the best model
rank on the test set? Do the two orders agree better on NCI1 and on Cora?**
"""

# %%
valid = compared.pivot_table(index="model", columns="dataset", values="valid")
agreement = valid.corrwith(means, method="spearman")  # 1 if the two orders are the same
assert abs(agreement["molhiv"]) < 0.3 and min(agreement["nci1"], agreement["cora"]) > 0.9
assert means.molhiv.rank(ascending=False)[valid.molhiv.idxmax()] == 7

widget("07.table", compared, graph_sets + node_sets)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

On NCI1 and Cora the two orders nearly agree. On molhiv, the best model in validation is seventh of
nine on the test set. The validation set and the test set each have only about a hundred active
molecules, and their
scaffolds differ. So molhiv's scores are far less certain than their small ± suggests.

</details>
"""

# %% [markdown]
r"""
### Smoothing the outputs

<!-- slide: If the transformers lose because they ignore the neighbours, averaging their outputs over the edges should help. -->

If the transformers lose on Cora because they ignore the neighbours, it should help to average their
*outputs* over the edges. Let $z_0$ hold each node's logits, and let $\hat{A}$ be the matrix of GCN's
weights from section 2. **Smoothing** starts from $z = z_0$, and repeats this step ten times:

<!-- slide: **Smoothing** starts from the logits $z_0$, and repeats this step ten times. $\hat{A}$ holds GCN's weights. -->

$$z \leftarrow 0.9\, \hat{A} z + 0.1\, z_0.$$

Each step spreads the logits one edge further, and the term $0.1\, z_0$ prevents over-smoothing.
Smoothing has no learned weights.

In the karate club, we give the two leaders the logits −1 and +1, and everyone else 0. After
smoothing, for how many of the 34 members will the sign give the right faction?

<!-- slide: Smoothing in code. It has no learned weights. -->
"""


# %%
def smoothed(A, first):
    A = A + torch.eye(len(A))
    root = A.sum(dim=1).sqrt()
    z = first
    for _ in range(10):
        z = 0.9 * (A / root[:, None] / root) @ z + 0.1 * first
    return z


opinions = torch.zeros(34, 1)
opinions[0], opinions[33] = -1, 1  # the instructor and the president
spread = smoothed(club.adjacency(), opinions)
assert_close(spread, smooth(club, opinions))  # gtutor's version

right = ((spread[:, 0] > 0) == faction).sum()
assert right > 30
title = f"From two labels, smoothing finds the faction of {right} of 34 members"
panels = {"before": opinions[:, 0], "the sign afterwards": spread[:, 0].sign()}
clubs = dict.fromkeys(panels, club)
figure("molecules", clubs, values=list(panels.values()), numbered=False, label="logit", title=title)

# %% [markdown]
r"""
With high homophily, two labels are almost enough. The paper's models have no smoothing, so our table has none
either. gtutor's `train` tries both ways, and keeps the one with the better validation score.

To separate the effect of attention from that of smoothing, we need a **control**: a model with
smoothing but no attention. Ours is `mlp`, a plain network that sees each node's words and no edges.
How well will it do with smoothing?

<!-- slide: On Cora we smooth one-layer transformers, and also a **control**: an MLP that sees no edges. How well will the smoothed MLP do? -->
"""

# %%
smoothing = load_results("lesson07_smoothing")
shown = ["mlp", "gcn", "gt", "gps", "lsat", "sapdgt-softmin"]
on_cora = smoothing.query("dataset == 'cora'").groupby("model").mean(numeric_only=True).loc[shown]
transformers = on_cora.drop(["mlp", "gcn"])
assert (transformers.test_smoothed > transformers.test_plain + 0.15).all()
assert transformers.test_smoothed.max() < on_cora.test_smoothed["mlp"] + 0.02

title = "On Cora, smoothing closes the gap to GCN, and attention adds almost nothing"
arms = {"as it is": on_cora.test_plain, "smoothed": on_cora.test_smoothed}
figure("bars", shown, arms, ylabel="test accuracy, mean of five seeds", title=title)

# %% [markdown]
r"""
These transformers have one layer, where those in the table had two. Smoothing raises their accuracy
by 18 to 33 points, to GCN's level or above.
But the smoothed MLP does
just as well. **The gain on Cora comes from smoothing, not from attention.** The same is true on
Citeseer, where the scores are about 0.68.

Smoothing does not always help. In `minesweeper`, a node is a square of the game's grid, and its
label says whether it hides a mine. Neighbours' labels are independent. Half of the squares show a
clue: the number of mines around them. Here are `gt` and the control, with two seeds each.
"""

# %%
mines = smoothing.query("dataset == 'minesweeper'")
with_gt = mines.query("model == 'gt'")
assert (with_gt.chosen == "plain").all() and with_gt.test.min() > mines.test_smoothed.max()
print("test ROC-AUC on minesweeper")
print(mines.groupby("model")[["test_plain", "test_smoothed"]].mean().round(2).to_string())

# %% [markdown]
r"""
Smoothing harms `gt`. Smoothing helps the MLP, but `gt` stays far ahead, because an average of the
clues is not enough to find a mine.

<!-- slide: Smoothing does not always help. In `minesweeper`, neighbours' labels are independent, and smoothing lowers the ROC-AUC of lesson 3's `gt` from 0.91 to 0.86. -->
"""

# %% [markdown]
r"""
## 4. What a table can show

<!-- slide: A score has two sources of noise: the seed and the test set. A ± over seeds shows only the first. -->

A score has two sources of noise. One is the **seed**: other starting weights give another model. The
other is the **test set**, which is only a small sample of all the graphs that we care about. A ± over
seeds shows only the first, since all seeds are tested on the same graphs.

If a model's true accuracy is $p$, its accuracy on $n$ test examples has a **standard error**, or
typical deviation, of $\sqrt{p(1-p)/n}$. About 19 times in 20, the measured accuracy is within two
standard errors of $p$.

<!-- slide: With a true accuracy $p$, the accuracy on $n$ test examples has a **standard error** of $\sqrt{p(1-p)/n}$. -->

The widget simulates nine models. Each is right on any example with probability 0.8,
independently of the others. **Of these nine equally good models, click the best on 28 examples.
Press Play to try new test sets. Does it stay ahead? How many examples does it take until the nine
look equal?**

<!-- slide code: none -->
"""


# %%
def measure(examples, seed):
    luck = torch.rand(9, examples, generator=torch.Generator().manual_seed(seed))
    return (luck < 0.8).float().mean(dim=1)


draws = torch.stack([measure(28, seed) for seed in range(500)])
assert_close(draws.std().item(), math.sqrt(0.8 * 0.2 / 28), atol=0.005, rtol=0)
assert draws.amax(dim=1).mean() > 0.9

widget("07.lottery", measure, 0.8)

# %% [markdown]
r"""
On 28 examples, as in MUTAG's test set, the best of nine equal models scores above 0.9 on average.
On new test sets, that same model scores 0.8 on average. So the best of several scores tends to be
too high.
"""

# %%
quiz("07.seeds")

# %% [markdown]
r"""
**Exercise 4 (easy).** How many test examples does it take to know an accuracy to within a given
margin?
"""


# %%
def examples_needed(accuracy, margin):
    """Both are fractions. Returns the n, not rounded, at which two standard errors are the margin."""
    raise NotImplementedError


check("07.examples_needed", examples_needed)

# %% [markdown]
r"""
We judge all claims by one rule. One model's **lead** over another is the difference of their mean
scores. The lead's **noise** is its standard error, and its **margin** is twice the noise. A model
is *ahead* or *behind* if the size of the lead exceeds the margin. Otherwise the comparison is *unclear*.

<!-- slide:
Our rule for comparing two models:

- The **lead** is the difference of their mean scores.
- Its **margin** is two standard errors.
- If the size of the lead exceeds the margin, the model is *ahead* or *behind*. Otherwise it is *unclear*.
-->

Both models are tested on the same examples, so we compute the noise of the difference, and not of
each score. There are two cases.

<!-- slide: We compute the standard error of the difference itself. There are two cases. -->

- **Three seeds on one test set.** Every run was scored on the same 100 resampled test sets, as in
  lesson 3's bootstrap. We take the variance of the lead over those sets. For each model, we then
  add the variance between its seeds, divided by the number of seeds.
- **Ten folds.** For ten independent leads, we would multiply their variance by 1/10. But the folds
  share most of their training graphs, so we multiply by 1/10 + 1/8 instead, which is the usual
  correction. Here 1/8 is the
  ratio of test graphs to training graphs.

The noise is the square root of the result. ZINC's score is an error, so we reverse its sign: a
positive lead is always good.
"""


# %%
def lead(dataset, first, second):
    a, b = (runs[(runs.dataset == dataset) & (runs.model == m)] for m in (first, second))
    sign = -1 if a.metric.iloc[0] == "mae" else 1
    if a.fold.nunique() == 10:
        variance = (a.test.to_numpy() - b.test.to_numpy()).var(ddof=1) * (1 / 10 + 1 / 8)
    else:
        draws = [own.resampled.str.split(expand=True).astype(float).mean() for own in (a, b)]
        variance = (draws[0] - draws[1]).var() + a.test.var() / len(a) + b.test.var() / len(b)
    return sign * (a.test.mean() - b.test.mean()), math.sqrt(variance)


def verdicts(datasets, first, second):  # on each: +1 ahead, -1 behind or 0 unclear
    leads = [lead(dataset, first, second) for dataset in datasets]
    return [int(math.copysign(abs(gap) > 2 * noise, gap)) for gap, noise in leads]


def show(comparisons, title):
    rows = {(d, a, b): lead(d, a, b) for datasets, a, b in comparisons for d in datasets}
    return figure("07.gaps", rows, title=title)


pairs = [(["cox2_md"], "lsat", "gcn"), (["nci1"], "lsat", "gps-no-gnn")]
assert [verdicts(*pair) for pair in pairs] == [[0], [1]]
show(pairs, "A lead of five points is unclear in the small COX2_MD, and clear in NCI1")

# %% [markdown]
r"""
The rule is rough. Three seeds give a poor estimate of their variance, and about one comparison in
twenty between equal models will look clear by luck.

**Exercise 5 (medium).** For accuracy, a formula can replace the bootstrap. Compute the standard
error of the difference between two accuracies on the *same* examples. What do you get for two
models that always agree?
"""


# %%
def paired_noise(a, b):
    """a, b [n]: 1 where that model is right, and 0 where it is wrong. Use Tensor.std, which has n - 1."""
    raise NotImplementedError


check("07.paired_noise", paired_noise)

# %%
quiz("07.unclear")

# %% [markdown]
r"""
## 5. Repeat a run yourself

<!-- slide: We train GCN on NCI1 again, with a new seed. Its score should be close to the table's 0.680, 0.685 and 0.674. -->

To check our table, we train GCN on NCI1 again, with the same budget and a new seed. That takes about
ten seconds. If
NCI1 cannot be loaded, a banner says so, and the cell uses BACE, which is not in the table.
"""

# %% tags=["nbval-ignore-output"]
data = load_or_fall_back("nci1")
stored = runs.query("dataset == 'nci1' and model == 'gcn'")
recipe = Recipe(steps=2000, batch_size=32, learning_rate=stored.rate.iloc[0], keep_best_of=4)

model = build_model("gcn", data, width=32, layers=2, seed=3)
train(model, data, recipe, seed=3)
score = evaluate(model, data, "test")

print(f"just now on {data.name}, with seed 3: {score:.3f}")
print(f"in the table on nci1, with seeds 0 to 2: {stored.test.round(3).tolist()}")
assert abs(score - stored.test.mean()) < 0.05 if data.name == "nci1" else score > 0.65

# %% [markdown]
r"""
In a notebook, try `"mutag"` with a few seeds, and see how
much the score varies.

## 6. Ten claims

<!-- slide: We read the paper's prose, but not its displayed equations, tables or figures. "Does not hold" means that a claim fails in *our* experiment. -->

The claims are in our words. We read the paper's prose, but not its displayed equations, tables or
figures, which our copy lacked. The paper has no public code. So our models follow its prose, and we
quote none of its scores. "Does not hold" means that a claim fails in *our* experiment, and not that
the paper's numbers are wrong. Guess each verdict before you look at its figure.

**Claim 1. LSAT and SAPDGT lose little against the exact models, SAT and Graphormer.**
"""

# %%
both_ran = [*graph_sets, "cora", "citeseer"]
assert verdicts(both_ran, "lsat", "sat") == [0, 0, 0, 0, 1, 0, 0, 1]
assert verdicts(both_ran, "sapdgt", "graphormer") == [1, 0, -1, -1, 0, -1, -1, -1]
assert all(gap - 2 * noise > -0.05 for gap, noise in (lead(d, "lsat", "sat") for d in both_ran[1:]))
no_edges = smoothing.query("model == 'mlp'").groupby("dataset").test_plain.mean()
assert all(means[d][["sat", "lsat"]].max() < no_edges[d] for d in ("cora", "citeseer"))

pairs = [(both_ran, "lsat", "sat"), (both_ran, "sapdgt", "graphormer")]
show(pairs, "LSAT is never clearly behind SAT, but SAPDGT is often behind Graphormer")

# %% [markdown]
r"""
**Claim 1 holds for LSAT, which is never clearly behind SAT.**
Most comparisons are unclear. But except on MUTAG, the margins show that LSAT is behind by at most
0.05. The rows for Cora and Citeseer say little, because there both models do worse than an MLP
that sees no edges.

**Claim 1 does not hold for our SAPDGT, which is behind Graphormer on five data sets.** On ZINC, only
Graphormer sees the types of the bonds, and on Cora and Citeseer our 8 anchors are too few. Neither
explanation applies to NCI1 or PROTEINS.

**Claim 2. SAPDGT beats Graphormer on MUTAG, PROTEINS and NCI1.**

**Claim 3. LSAT beats SAT on Cora, Citeseer and LastFM-Asia.** We did not run SAT on LastFM-Asia,
since our copy lacks the real features, and so cannot test the claim.
"""

# %%
claim_2 = (["mutag", "proteins", "nci1"], "sapdgt", "graphormer")
claim_3 = (["cora", "citeseer"], "lsat", "sat")
assert verdicts(*claim_2) == [1, -1, -1] and verdicts(*claim_3) == [0, 1]

show([claim_2, claim_3], "Of five claimed wins, two are wins, one is unclear and two are losses")

# %% [markdown]
r"""
**Claim 2 does not hold: SAPDGT beats Graphormer only on MUTAG.** It is behind on NCI1, and narrowly behind on
PROTEINS. With MUTAG alone, we would have confirmed the claim.

**Claim 3 cannot be told: LSAT is ahead of SAT on Citeseer, but not clearly on Cora.** LSAT's lead is three or four points, and both models are thirty points behind GCN.

**Claim 4. GPS is much worse without its GNN, and LSAT and SAPDGT then beat it on every graph task.**
"""

# %%
assert verdicts(graph_sets, "gps", "gps-no-gnn") == [0, 0, 0, 0, 0, 1]
assert verdicts(graph_sets, "lsat", "gps-no-gnn") == [0, 1, 0, 1, 1, 1]
assert verdicts(graph_sets, "sapdgt", "gps-no-gnn") == [0, 0, -1, -1, 0, -1]

pairs = [(graph_sets, model, "gps-no-gnn") for model in ("gps", "lsat", "sapdgt")]
show(pairs, "Against GPS without its GNN, LSAT is often ahead, and SAPDGT is often behind")

# %% [markdown]
r"""
**Claim 4 does not hold: the GNN clearly helps GPS only on ZINC, and SAPDGT is behind on three
tasks.** One counterexample is enough to refute a claim
about *every* task. For LSAT alone
the evidence is good, with four wins and no loss.

How much does a verdict depend on how we built the baseline? Our GPS applies a BatchNorm to its
random-walk encoding, as its authors do. ZINC's label depends on large rings, which appear in that
encoding only as very small numbers, and the BatchNorm scales those up. So we ran an ablation that
removes only this BatchNorm. How much do you expect it to matter?

<!-- slide: Our GPS applies a BatchNorm to its random-walk encoding. That detail is easy to miss. How much does it matter on ZINC? -->
"""

# %%
no_norm = "gps-no-gnn, no norm"
gain_of_gnn, _ = lead("zinc_subset", "gps", "gps-no-gnn")
gain_of_norm, _ = lead("zinc_subset", "gps-no-gnn", no_norm)
assert gain_of_norm > 2 * gain_of_gnn

pairs = [(["zinc_subset"], "gps", "gps-no-gnn"), (["zinc_subset"], "gps-no-gnn", no_norm)]
pairs += [(["zinc_subset"], "lsat", rival) for rival in ("gps-no-gnn", no_norm)]
show(pairs, "On ZINC, one BatchNorm helps more than the whole GNN")

# %% [markdown]
r"""
The first row is what the GNN adds, and the second is what the BatchNorm adds. If we had forgotten
the BatchNorm, LSAT's lead would be the fourth row, which is four times as large as the third. No
margin would have warned us. **A margin covers the seeds and the test set, but never your own
choices.**

**Claim 5. SAT and Graphormer do poorly on the citation graphs.** We compare them with GCN. PubMed is
too large for both.
"""

# %%
pairs = [(["cora", "citeseer"], exact, "gcn") for exact in ("sat", "graphormer")]
assert all(verdicts(*pair) == [-1, -1] for pair in pairs)
assert all(verdicts(node_sets[:3], new, "gcn") == [-1] * 3 for new in ("lsat", "sapdgt"))

show(pairs, "The exact models are far behind GCN on both citation graphs")

# %% [markdown]
r"""
**Claim 5 holds** clearly. But LSAT and SAPDGT are behind GCN on all three citation graphs too, so
the claim is no reason to prefer the linear models. And section 3 showed that smoothing closes the
gap to GCN.

<!-- slide: Claim 5 holds. But LSAT and SAPDGT are behind GCN too, and smoothing closes the gap. -->

Earlier lessons tested the next three claims, and the cell below checks two of them again.

**Claim 6. LSAT's speed-up over SAT grows linearly with $N$, and reaches 9.63. It holds.** Lesson 6
found roughly straight lines, and a larger speed-up on our processor.

**Claim 7. In an LSAT trained on NCI1, the first layer's kernel error $c_{\max}$ is about 0.1, and at
most about 0.3. It does not hold for our LSAT.** Lesson 6 found values many powers of ten larger.
The claim would be true if the queries and keys had a small norm. Without the paper's code, we
cannot tell whether they did in the paper's model.

**Claim 8. SAPD is within $k$ of the true distance. It does not hold.** One counterexample settles
this claim. Lesson 5 proved that the bound is $2k$.
"""

# %%
speed = load_results("lesson06_speed").query("width == 64")
least = speed.query("nodes == 2**14").speedup.min()
print(f"claim 6:  at 16,384 nodes and width 64, LSAT is {least:.0f} times as fast, or more")

path = Graph.from_networkx(nx.path_graph(7))
through = sapd(path, greedy_dominating_set(path, 3))[0, 1]
print(
    f"claim 8:  in a chain of 7 with k = 3, the first two nodes have SPD 1 and SAPD {through:.0f}"
)
assert through - 1 > 3

# %% [markdown]
r"""
**Claim 9. LSAT and SAPDGT are the best models on molhiv, COX2_MD, PROTEINS and NCI1.** On each data
set, we compare them with the paper's baseline that has the best *validation* score.
"""

# %%
four = ["molhiv", "cox2_md", "proteins", "nci1"]
best = valid.loc[["sat", "graphormer", "gps", "gkat", "dgt"], four].idxmax()
claim_9 = [([name], new, best[name]) for new in ("lsat", "sapdgt") for name in four]
assert [verdicts(*pair)[0] for pair in claim_9] == [1, 0, 0, 0, 0, 0, 0, -1]
assert best["molhiv"] == "dgt" and means.molhiv.nlargest(2).index.tolist() == ["lsat", "sat"]

show(claim_9, "LSAT clearly leads on one set of the four, and SAPDGT on none")

# %% [markdown]
r"""
**Claim 9 does not hold**, since SAPDGT is behind on NCI1. For LSAT alone it cannot be told, with one
win and three unclear rows. The win, on molhiv, is against DGT, which has the best validation score
there but a poor test score.

<!-- slide: Claim 9 does not hold for SAPDGT, and cannot be told for LSAT. -->

**Claim 10. LSAT suits graphs with low homophily, and LastFM-Asia is such a graph.** The second half
is false: in section 1, LastFM-Asia had the *highest* homophily. To test the first half, we add
`minesweeper` and `tolokers`. In `tolokers` a node is a worker on a web site, and the label says
whether that worker was banned. In both graphs, one of the two classes is common, so many neighbours
agree by chance. What matters is how far the homophily is above
chance.
"""

# %%
unlike = ["minesweeper", "tolokers"]
six = measured.loc[node_sets + unlike]
above = six.homophily - six.by_chance
assert above[unlike].max() < 0.05 and above.drop(unlike).min() > 0.4

names = ["Cora", "Citeseer", "PubMed", "LastFM-\nAsia", *unlike]
shares = {"measured": six.homophily, "by chance": six.by_chance}
title = "In the last two graphs, neighbours agree hardly more than by chance"
figure("bars", names, shares, ylabel="homophily", title=title)

# %% [markdown]
r"""
We compare LSAT with GCN on all six graphs, and with GPS on the two new ones. The scores are ROC-AUCs
on the new graphs, and accuracies on the others.
"""

# %%
assert verdicts(node_sets + unlike, "lsat", "gcn") == [-1, -1, -1, 0, 1, 0]
assert verdicts(unlike, "lsat", "gps") == [0, 0]

pairs = [(node_sets + unlike, "lsat", "gcn"), (unlike, "lsat", "gps")]
show(pairs, "LSAT is clearly ahead of GCN only on minesweeper")

# %% [markdown]
r"""
**Whether LSAT suits low homophily cannot be told from these graphs.**
LSAT loses to GCN on three graphs with high homophily,
and wins on one with low homophily. But those three also have very few labels. The graphs with many
labels give one win and two unclear rows. GPS does as well as LSAT on `minesweeper`, so that win may
only show a weakness of our GCN.

<!-- slide: Our verdicts, for our models and our budget: -->

| | claim | verdict |
|---|---|---|
| 1 | the linear models lose little | **holds** for LSAT; **does not hold** for our SAPDGT |
| 2 | SAPDGT beats Graphormer on three sets | **does not hold**, except on MUTAG |
| 3 | LSAT beats SAT on three node tasks | **cannot be told**, except that it holds on Citeseer |
| 4 | without its GNN, GPS is much worse, and always loses to both new models | **does not hold**, though LSAT wins on four sets of six |
| 5 | SAT and Graphormer do poorly on citation graphs | **holds**, unless they are smoothed |
| 6 | the speed-up grows linearly | **holds** |
| 7 | $c_{\max}$ is small | **does not hold** for our LSAT |
| 8 | SAPD is within $k$ | **does not hold**, by proof |
| 9 | the new models are the best on four sets | **does not hold** for SAPDGT; **cannot be told** for LSAT |
| 10 | LSAT suits low homophily, as in LastFM-Asia | **cannot be told**; LastFM-Asia has high homophily |

A larger experiment might change some verdicts. The paper's
central idea is that linear attention with a suitable bias gains much speed and loses little
accuracy. For LSAT, none of our data sets contradicts that, and most show that any loss is small.
Most of what we could not confirm concerns how well SAPDGT does against the other models.

<!-- slide: For LSAT, our results support the paper's central idea: linear attention with a suitable bias gains much speed and loses little accuracy. -->

## What to remember

- Look at the data before the scores: the size of the test set, the number of labels, and the
  homophily.
- Put a trivial answer and a simple model in every table, and reproduce one published number.
- If neighbours share a label, smooth the outputs. Then compare with a smoothed MLP.
- A score is noisy because of the seed *and* the test set. More seeds reduce only the first noise.
- Even among equal models, one has the best score. A lead counts only if it exceeds its margin,
  and "unclear" does not mean "equal".
- A verdict holds only for the models and the budget that were tried, so say what they were.
"""

# %%
tally("07")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Choose one verdict that you distrust, and design the cheapest experiment that could overturn it.
   You could start from
   `gtutor compare --datasets nci1 --models sapdgt graphormer --seeds 10 --budget 5 --out mine.csv`.
2. Which is fairest: the same number of steps, the same time, or the same effort of tuning for each
   model? Which models does each choice favour?
3. Claim 10 names no baseline. Against which model would it be true, and against which would it be
   interesting?

**Next.** [Lesson 8](08_your_own_molecules.ipynb) trains a model on a table of your own molecules.

**Sources, and to read on.** The claims are from Wu and others, *KDLGT* (IJCAI 2023). The baselines
are by Kipf and Welling (GCN, 2017), Ying and others (Graphormer, 2021), Rampášek and others (GPS,
2022), Choromanski and others (GKAT, 2022), and Park and others (DGT, 2022). The smoothing is that of
Gasteiger, Bojchevski and Günnemann, *Predict then Propagate* (2019). On fair comparisons,
read Shchur and others, *Pitfalls of Graph Neural Network Evaluation* (2018), and Errica and others,
*A Fair Comparison of Graph Neural Networks for Graph Classification* (2020). The correction for
folds is from Nadeau and Bengio, *Inference for the Generalization Error* (2003). The course's
`data/README.md` credits the data sets.
"""
