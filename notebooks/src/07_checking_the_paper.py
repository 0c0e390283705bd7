# %% [markdown]
r"""
# 7 · Checking the paper

**A paper says that its models are the best. How would you find out?** You have now built both
models of the KDLGT paper (Wu and others, 2023). In this lesson we run them against all of its
baselines, and give a verdict on ten of its claims. The running is the easy part. The hard part is
to know what a table of scores can show, and you will see that it is much less than it seems.

After this lesson you will be able to

- say in a few sentences how GCN, Graphormer, GPS, GKAT and DGT work,
- measure whether a graph's edges say anything about its labels, and use them if they do,
- put a margin on a difference between two models, from both of its sources of noise,
- say which of your own choices a verdict depends on, and
- tell "does not hold" from "cannot be told".

**You need** [lesson 5](05_sapd_anchors.ipynb) and [lesson 6](06_structure_aware_attention.ipynb).
**It takes** 45 minutes for the core path, which is sections 1, 3, 4 and 6 without the exercises,
with a glance at section 2's pictures, and about two hours for everything.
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

The paper uses ten data sets. Six are **graph tasks**, with one label for each of many small graphs.
MUTAG, COX2_MD, NCI1 and molhiv ask whether a molecule has some biological effect, PROTEINS whether
a protein is an enzyme, and ZINC for a number that describes a molecule.

Four are **node tasks**, with one large graph and a label for each node. In Cora, Citeseer and
PubMed a node is a scientific paper, its features are its words, an edge is a citation, and the
label is its subject. In LastFM-Asia a node is a user of a music site, and the label is their
country. The model sees the whole graph, but only the training nodes' labels.

**Our LastFM-Asia is a stand-in.** `lastfm_asia_structure` has the real edges and labels but no real
features. In their place, each node has random numbers that were averaged over its surroundings. Never
compare a score on it with a published one.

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
MUTAG's test set has 28 graphs, so a single molecule is worth 3.6 points of accuracy. The citation
graphs have the opposite trouble, with only 20 training labels for each class. And COX2_MD has about
25 edges into each node, because its graphs are *complete*: every two atoms have an edge, whose
label says whether it is a bond. Every distance in them is 1, so a bias from distances can do
nothing there.

In a node task, the first thing to ask is whether neighbours tend to have the same label. The share
of edges that join two nodes of one class is the graph's **homophily**. Here it is for the karate
club, whose members split into two factions, beside what we get if we shuffle the labels.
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
Homophily needs only edges and labels, so LastFM-Asia's is the real data set's. It is high in all
four. On such a graph, simply averaging over the neighbours is a very good idea, and a model that
can look anywhere must first *learn* to do that. Remember LastFM-Asia's bar for claim 10.

**Exercise 1 (easy).** Compute the homophily by chance without shuffling. If each end of an edge
were drawn on its own from all the edges' ends, how often would the two have the same label?
"""


# %%
def by_chance(src, labels):
    """src [E] lists every edge in both directions. labels [N] are class numbers. Returns a number."""
    raise NotImplementedError


check("07.by_chance", by_chance)

# %% [markdown]
r"""
## 2. The baselines

Every model in this course answers one question in its own way: *whom does a node listen to?* So we
draw each baseline's answer, for the same atom of lesson 5's zidovudine. We leave out the learned
scores, and draw only what the graph contributes.

**GCN**, the graph convolutional network, has no attention at all. A node takes a fixed weighted sum
of itself and its neighbours, and passes it through a linear map and a ReLU. The weight of an edge
is $1/\sqrt{n_i \, n_j}$, where $n_i$ is the number of node $i$'s neighbours, counting itself. It is
not among the paper's baselines. We add it as the simple method that any clever one should beat.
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
figure("07.listening", molecule, query, panels, title="GCN hears one more bond with each layer")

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
**Graphormer** is exact attention over all pairs, and so quadratic. It is told about the graph in
three ways. A learned vector for each degree is added to the input. Each head has a table with a
learned bias for each distance. And a second bias comes from the kinds of edge along the shortest
path. The table can hold any numbers, so a head can prefer what is near, or exactly what is three
bonds away. SAPDGT is the paper's linear stand-in for it.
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
    title="Graphormer can learn any liking for any distance",
)

# %% [markdown]
r"""
**GPS** does not put the graph into attention at all. Each layer runs two branches side by side and
adds them: a GNN for what is near, and lesson 4's linear attention, with no bias, for everything
else. A positional encoding from lesson 3 is added to the input. The paper also tries GPS without
its GNN, which we call `gps-no-gnn`. That model knows of the edges only through the encoding.
"""

# %%
panels = {
    "the GNN": near[query] / near[query].sum(),
    "attention, before any scores": torch.ones(N) / N,
}
figure("07.listening", molecule, query, panels, title="GPS has one branch for near and one for far")

# %% [markdown]
r"""
**GKAT** multiplies the weights of linear attention by a *mask*. Let $P$ hold the chances of one
step of a random walk. Then row $i$ of $F = I + P + P^2$ says how often a walk of two steps from $i$
is expected at each node. The mask is $F F^\top$, which is large where two nodes' walks visit the
same places. As a product of two matrices, it lets us move the brackets once more, so the cost stays
linear.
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
    title="GKAT listens to the nodes whose walks meet its own",
)

# %% [markdown]
r"""
**Exercise 3 (hard).** Multiply by that mask without forming it, or $F$. In a real model $P$ is
sparse, so multiply only as `P @ something` and `P.T @ something`, where the something has the shape
of `z`.
"""


# %%
def times_mask(P, z):
    """P [N, N], z [N, any]. Returns F @ F.T @ z, where F = I + P + P @ P."""
    raise NotImplementedError


check("07.times_mask", times_mask)

# %% [markdown]
r"""
**DGT**, the Deformable Graph Transformer, has no keys. Before training, each node sorts the other
nodes into three short lists: by distance, by how often a random walk from it visits them, and by
how alike their features are. A query then names a few *places* in each list, and a weight for each
place. A place such as 2.3 reads a blend of the entries around it, so it has a gradient and can be
learned. The input also has a *Katz encoding*, which counts the walks from a node to each of a few
well-connected nodes.
"""

# %%
element = molecule.node_features[:, 0]
likeness = (element == element[query]).float() - 0.01 * spd[query]  # ties go to the nearer
lists = {
    "by distance, at place 2.3": (-spd[query], 2.3),
    "by likeness, at place 5.5": (likeness, 5.5),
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
With lesson 5's SAPDGT, and lesson 6's SAT and LSAT, that makes nine models. The course's
`docs/models.md` lists where each departs from its paper.

## 3. The table

Every model has 2 layers of width 32, and on one data set all get the same **budget**: the same number
of steps, and two learning rates to try. Validation chooses the rate, and also which of the weights
along the way to keep. Those are scored once on the test set.

| data | training | runs |
|---|---|---|
| NCI1, molhiv and ZINC | 2,000 steps of 32 graphs | three seeds |
| MUTAG, COX2_MD and PROTEINS | 400 such steps | ten **folds** |
| Cora, Citeseer and PubMed | 40 steps of the whole graph, since more only overfit | three seeds |
| the other node tasks | 200 such steps | three seeds |

Folds make the most of a small data set. We cut it into tenths. Each tenth is the test set once, with
the next for validation and the other eight for training, so that every graph is tested.

The budget is small: a run takes about a minute of one processor core, where the paper had three GPUs.
`python -m experiments lesson07_fair` makes the whole table in three hours, and it ships with the course.
"""

# %%
quiz("07.budget")

# %% [markdown]
r"""
Here are the graph tasks. The bottom row is the **trivial answer**, which ignores the graph and
always says the training set's commonest class, or its median. Before you look, write down which
model you expect to win.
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
Every model's mean beats the trivial answer. On NCI1 and ZINC, where the ± is small, the best three are
SAT, LSAT and GPS. They are the three that have both a GNN and a positional encoding. On the three
small sets the ± is over the folds, and is larger than most gaps between the models. So do not crown
LSAT yet. Section 4 will ask which of these gaps are more than noise.

Now the node tasks. A blank is a model that is too slow for that graph, or that no claim needs there.
"""

# %%
assert (means[node_sets].idxmax() == "gcn").all()
assert abs(means.cora["gcn"] - 0.815) < 0.03 and abs(means.citeseer["gcn"] - 0.703) < 0.03

title = "On the citation graphs, the model with no attention wins by far"
figure("07.grid", runs, node_sets, models, title=title)

# %% [markdown]
r"""
First, a check of our own work. GCN's published accuracies are 0.815 on Cora and 0.703 on Citeseer,
and ours are about two points lower after a fifth of its training steps. So the data and the loop
are sound. Always reproduce one known number before you doubt someone else's.

Every transformer is behind it there, most of them by far, and the likely reason is the homophily. With 20 labels for
each class, a model with residual connections can memorise the training papers by their words, and
then has no reason to learn to use the neighbours. GCN has no choice but to average. We will
put that explanation to the test at the end of this section.

On LastFM-Asia the gap is small. It has 5,336 labels, and our stand-in's features have been averaged
over the neighbours already, which does GCN's work for everyone. (The trivial answer is so low on the
citation graphs because their training sets have all classes equally often, and it takes the first.)

Equal steps are not equal time. Does a slower model at least buy a better score?
"""

# %%
seconds = compared.pivot_table(index="model", columns="dataset", values="cpu_seconds")
assert seconds.nci1.idxmin() == means.nci1.idxmin() == "gcn" == seconds.cora.idxmin()
assert seconds.nci1["sat"] < seconds.nci1["lsat"] and seconds.cora["sat"] > 3 * seconds.cora["lsat"]

title = "The fastest model is the worst on NCI1, and the best on Cora"
figure("07.frontier", runs, ["nci1", "cora"], title=title)

# %% [markdown]
r"""
Notice SAT and LSAT. On NCI1's small molecules the *exact* model is the faster one, and on Cora's
2,708 nodes it is several times slower, as lesson 6 would predict.

The widget has every run. Click a column's heading to sort by it, type a few letters to keep only some
models, and point at a dot to see one run. **On molhiv, sort by the validation score, as you would to
choose a model. Where does your choice stand on the test set? Then do the same on NCI1 and on Cora.
Where does the order hold?**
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

On NCI1 and Cora the two orders nearly agree. On molhiv they have little to do with each other, and the
validation's winner is seventh of nine on the test set. Each of the two parts has only about a hundred
actives, and they have other scaffolds. That column of the table is far less sure than its small ± suggests.

</details>
"""

# %% [markdown]
r"""
### Give everyone the neighbours

If the transformers lose on Cora only because they do not use the neighbours, there is an easy cure.
We can do the averaging for them, on their *outputs*. Let $z_0$ hold each node's logits, and let
$\hat{A}$ be the matrix of GCN's weights from section 2. **Smoothing** repeats

$$z \leftarrow 0.9\, \hat{A} z + 0.1\, z_0$$

ten times. Each round passes the opinions one edge further, and mixes each node's own back in, so
that they do not all melt into one. It has no weights. Try it on the karate club, with a "model" that
knows the faction of only the two leaders, and has no opinion on anyone else. How many of the 34 will
it get right?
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
title = f"From two opinions, smoothing finds the faction of {right} of 34 members"
panels = {"before": opinions[:, 0], "the sign afterwards": spread[:, 0].sign()}
clubs = dict.fromkeys(panels, club)
figure("molecules", clubs, values=list(panels.values()), numbered=False, label="logit", title=title)

# %% [markdown]
r"""
That is what homophily is worth. In a network, the gradients pass through the smoothing, and training
goes as usual. The paper's models have none, so our table had it switched off. But by default, gtutor's
`train` trains twice on a node task, without and with it, and keeps whichever validates better. On a
graph with few labels, a transformer also gets just one layer and a strong penalty on its weights.

A cure that helps everyone needs a **control**, or we would credit attention with the cure's work.
Ours is `mlp`, a plain network that sees each node's words and no edge at all. Where will it land,
once it is smoothed too?
"""

# %%
smoothing = load_results("lesson07_smoothing")
shown = ["mlp", "gcn", "gt", "gps", "lsat", "sapdgt-softmin"]
on_cora = smoothing.query("dataset == 'cora'").groupby("model").mean(numeric_only=True).loc[shown]
transformers = on_cora.drop(["mlp", "gcn"])
assert (transformers.test_smoothed > transformers.test_plain + 0.15).all()
assert transformers.test_smoothed.max() < on_cora.test_smoothed["mlp"] + 0.02

title = "On Cora, smoothing closes the gap, and attention adds next to nothing to it"
arms = {"as it is": on_cora.test_plain, "smoothed": on_cora.test_smoothed}
figure("bars", shown, arms, ylabel="test accuracy, mean of five seeds", title=title)

# %% [markdown]
r"""
Both bars use that one-layer recipe, so the blue ones differ from the table above. Smoothing
gains the transformers 18 to 33 points, and brings them level with GCN or past it. Even lesson 3's `gt` gains. It
already attends to its neighbours, but it was free to ignore them, and heard only one edge far. Had we stopped there, we might have written that graph transformers beat GCN on Cora.
But the MLP gets just as far, with no attention at all. **The score is earned by the smoothing.**
Citeseer tells the same story, at about 0.68.

Nor is smoothing always a help. In `minesweeper`, a node is a square of the game's grid, and its
label says whether it hides a mine. A neighbour's mine says nothing about one's own. Half of the
squares show a clue: the number of mines around them. Here are two seeds of `gt` and of the control.
"""

# %%
mines = smoothing.query("dataset == 'minesweeper'")
with_gt = mines.query("model == 'gt'")
assert (with_gt.chosen == "plain").all() and with_gt.test.min() > mines.test_smoothed.max()
print("test ROC-AUC on minesweeper")
print(mines.groupby("model")[["test_plain", "test_smoothed"]].mean().round(2).to_string())

# %% [markdown]
r"""
Here smoothing harms `gt`, and validation rightly turns it down. And here `gt`'s layers do earn
their score, for the smoothed MLP is far behind. Smoothing does lift the MLP above chance, since it is
its only way to hear of the clues next door. But finding a mine takes reasoning about those clues, and
not just their average.
"""

# %% [markdown]
r"""
## 4. What a table can show

Two things make a score noisy. One is the **seed**: other starting weights give another model. A ± over
seeds shows that. The other is the **test set**, which is a small sample of all the graphs
that we care about. A ± over seeds does *not* show that, since all seeds are tested on the same graphs.

If a model's true accuracy is $p$, then its accuracy on $n$ test examples has a **standard error**,
or typical deviation, of $\sqrt{p(1-p)/n}$. In about 19 cases of 20 it lands within two standard
errors of $p$.

To feel what that means, take nine models that are all *exactly* as good, each right on any example
with a chance of 0.8, independently of the others. **On 28 examples, how far ahead is the winner?
Back it with a click, and press Play to try it on fresh test sets. Does it stay ahead? How many
examples does it take until you would no longer be fooled?**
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
On 28 examples, as in MUTAG's test set, the best of nine equal models scores above 0.9 on average. Somebody
always wins, and the winner's score is always too high: on fresh test sets it falls back to 0.8. Real models tend to fail on the same
examples, which makes the effect smaller, but it does not go away.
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
To judge claims, we need one rule, applied alike to all of them. One model's **lead** over another
is the difference of their mean scores, and its **noise** is that difference's standard error. We call a
model *ahead* or *behind* if the lead is more than twice the noise, and otherwise the comparison is *unclear*.

Both models meet the same test examples, and so share part of their luck. We therefore measure the noise
of the *pair*, and not of each score. There are two cases.

- **Three seeds on one test set.** Each run was also scored on the same 100 pretend test sets, as in lesson 3's
  bootstrap. How much the lead varies among those is the test set's part. Each model's seeds add a part, and
  independent parts add as squares.
- **Ten folds.** We take the lead in each fold. If the ten leads were independent, the noise² of their mean would be
  their variance × 1/10. But the folds share most of their training graphs, so that is too hopeful. The usual correction
  makes it their variance × (1/10 + 1/8), where 1/8 is the ratio of test graphs to training graphs.

ZINC's score is an error, so we turn its sign: a positive lead is always good.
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
The rule is rough. Three seeds give only a poor idea of their own spread, and of every twenty
comparisons between equal models, about one will look clear by luck.

**Exercise 5 (medium).** For accuracy, a formula does the work of the pretend test sets. Compute the
standard error of the difference between two accuracies on the *same* examples. What do you get for
two models that always agree?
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

Do not take our table on trust either. We train GCN on NCI1 again, on the table's budget, which takes about
ten seconds. We take a seed that the table does not have, since a result should not depend on one. The test
graphs are the same, so only the seed's noise counts, and we expect to land near the table's three runs. If
NCI1 cannot be had, a banner says so, and the cell runs on BACE, for which the table has no row.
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
Even a seed that the table has gives the same scores only with the same processor and libraries.
Elsewhere the rounding differs a little, training magnifies that, and the run behaves like another
seed. Now try `"mutag"` with a few seeds, and see how little its 28 test molecules pin down. Or try
another model, or five times the steps.

## 6. Ten claims

The claims are in our words. We read the paper's prose, but not its displayed equations, tables or
figures, which our copy lacked, and it has no public code. So our models follow its text, and we quote none
of its scores. "Does not hold" means that the claim fails *here*, and not that the paper's own numbers are
wrong. Guess each verdict before you run its cell.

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
**For LSAT it holds.** Most rows are unclear about who leads, but here "unclear" says something. On all but
MUTAG, the margins rule out a loss of more than 0.05. That is remarkable, since lesson 6 showed that this
LSAT is a poor *approximation* of SAT. One caution remains. On Cora and Citeseer both models do worse than
an MLP that sees no edges, so those two rows say little.

**For our SAPDGT it does not hold**, since it loses clearly on five sets. On three of them it lacks more than
exactness. On ZINC, Graphormer also sees the kinds of bond. And our cap of 8 anchors is harsh on Cora and Citeseer, which fall into
many pieces, of which the largest get one anchor each. The graphs of NCI1 and PROTEINS are small and have no kinds of bond, so they have neither excuse.

**Claim 2. SAPDGT beats Graphormer on MUTAG, PROTEINS and NCI1.**

**Claim 3. LSAT beats SAT on Cora, Citeseer and LastFM-Asia.** We did not run SAT on LastFM-Asia. A run takes
a quarter of an hour, and without the real features it could not settle the claim.
"""

# %%
claim_2 = (["mutag", "proteins", "nci1"], "sapdgt", "graphormer")
claim_3 = (["cora", "citeseer"], "lsat", "sat")
assert verdicts(*claim_2) == [1, -1, -1] and verdicts(*claim_3) == [0, 1]

show([claim_2, claim_3], "Of five claimed wins, two are wins, one is unclear and two are losses")

# %% [markdown]
r"""
**Claim 2 does not hold.** SAPDGT is ahead on MUTAG, but behind on NCI1, and narrowly behind on PROTEINS. Had we run
MUTAG alone, we would have confirmed the paper.

**Claim 3 cannot be told** as a whole, though the evidence leans its way. LSAT is ahead on Citeseer, and nearly
so on Cora. But those are three or four points between two models that are both thirty behind GCN.

**Claim 4. GPS drops sharply without its GNN, and both new models then beat it on every graph
task.**
"""

# %%
assert verdicts(graph_sets, "gps", "gps-no-gnn") == [0, 0, 0, 0, 0, 1]
assert verdicts(graph_sets, "lsat", "gps-no-gnn") == [0, 1, 0, 1, 1, 1]
assert verdicts(graph_sets, "sapdgt", "gps-no-gnn") == [0, 0, -1, -1, 0, -1]

pairs = [(graph_sets, model, "gps-no-gnn") for model in ("gps", "lsat", "sapdgt")]
show(pairs, "Against GPS without its GNN, LSAT is often ahead, and SAPDGT is often behind")

# %% [markdown]
r"""
**It does not hold.** The drop is clear only on ZINC, though NCI1 comes close. And a claim about *every* data
set falls with one counterexample, of which SAPDGT has three. For LSAT alone the evidence is good, with four
wins and no loss.

How much do such verdicts depend on the way we built the rival? Our GPS puts its random-walk encoding through a
BatchNorm, as its authors do. It is a detail that is easy to miss. But ZINC's label punishes large rings, which show in
that encoding only as very small numbers, and a norm scales those up. So we ran a control that takes out just this norm. What do you expect?
"""

# %%
no_norm = "gps-no-gnn, no norm"
gain_of_gnn, _ = lead("zinc_subset", "gps", "gps-no-gnn")
gain_of_norm, _ = lead("zinc_subset", "gps-no-gnn", no_norm)
assert gain_of_norm > 2 * gain_of_gnn

pairs = [(["zinc_subset"], "gps", "gps-no-gnn"), (["zinc_subset"], "gps-no-gnn", no_norm)]
pairs += [(["zinc_subset"], "lsat", rival) for rival in ("gps-no-gnn", no_norm)]
show(pairs, "On ZINC, one BatchNorm is worth more than the whole GNN")

# %% [markdown]
r"""
The first row is what the GNN adds, and the second what the norm adds. Had we missed the norm, LSAT's lead would be the
last row in place of the third: four times as large, because of a part that has nothing to do with attention. No margin
would have warned us. **A margin covers the seeds and the test set, and never your own choices.**

**Claim 5. SAT and Graphormer do poorly on the citation graphs.** We take GCN as the measure. Both refuse PubMed as
too large.
"""

# %%
pairs = [(["cora", "citeseer"], exact, "gcn") for exact in ("sat", "graphormer")]
assert all(verdicts(*pair) == [-1, -1] for pair in pairs)
assert all(verdicts(node_sets[:3], new, "gcn") == [-1] * 3 for new in ("lsat", "sapdgt"))

show(pairs, "The exact models are far behind GCN on both citation graphs")

# %% [markdown]
r"""
**It holds**, by a wide margin. But LSAT and SAPDGT trail GCN too, also on PubMed, so it is no argument for
them. And section 3 showed that smoothing closes the gap.

The next three claims need no table. You have met the evidence in earlier lessons, and the cell
below checks two of them again.

**Claim 6. LSAT's speed-up over SAT grows linearly with $N$, and reaches 9.63. It holds.** Lesson 6
found roughly straight lines, and a larger speed-up on our processor. One detail differs: the
paper's SAT runs out of memory above $2^{14}$ nodes, where fused attention only gets slow.

**Claim 7. In the first layer of an LSAT trained on NCI1, $c_{\max}$ is about 0.1, and at most about
0.3.** That is the typical relative error of the random features, for the worst pair in a graph. **It does not hold** for our LSAT, where lesson 6 found it to be many powers of ten larger. It
can be made true by keeping queries and keys short. Whether the paper's model did that cannot be
told without its code.

**Claim 8. SAPD is within $k$ of the true distance. It does not hold.** This one needs no budget and
no margin, since one counterexample settles it. Lesson 5 proved that the bound is $2k$.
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
**Claim 9. The two new models are the best of all on molhiv, COX2_MD, PROTEINS and NCI1.** We set each against
whichever of the paper's baselines has the best *validation* score on that data set.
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
**It does not hold**, since SAPDGT is clearly behind on NCI1. For LSAT alone it cannot be told, with one win and three
unclear rows. Its row for molhiv flatters it, since DGT validates best there and then tests badly. Over the next best
model, which is SAT, its lead is half as large.

**Claim 10. LSAT suits graphs whose neighbours seldom share a label, and LastFM-Asia is such a graph.** The second
half fell in section 1, where LastFM-Asia had the *highest* homophily of all. To test the first half we need other
data: `minesweeper`, and `tolokers`, a network of workers of whom some were banned. Each has two classes, and one is common, so
many neighbours agree by luck alone. What counts is how far the homophily is above chance.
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
We set LSAT against GCN on both kinds of graph, and against GPS on the new kind. The new graphs' scores are ROC-AUCs, and the others' are accuracies.
"""

# %%
assert verdicts(node_sets + unlike, "lsat", "gcn") == [-1, -1, -1, 0, 1, 0]
assert verdicts(unlike, "lsat", "gps") == [0, 0]

pairs = [(node_sets + unlike, "lsat", "gcn"), (unlike, "lsat", "gps")]
show(pairs, "LSAT is clearly ahead of GCN only on minesweeper")

# %% [markdown]
r"""
**The first half cannot be told.** The pattern leans its way, for LSAT loses to GCN on three graphs with high homophily and wins on one without.
But those three also have very few labels. Among the graphs with many labels there are one win and two unclear rows, and one graph makes no rule.
GPS does as well as LSAT on it, too. So the win may say less about LSAT than about our
plain GCN, which mixes a node's own features into its neighbours' and cannot get them back.

| | claim | verdict |
|---|---|---|
| 1 | the linear models lose little | **holds** for LSAT; **does not hold** for our SAPDGT |
| 2 | SAPDGT beats Graphormer on three sets | **does not hold**, except on MUTAG |
| 3 | LSAT beats SAT on three node tasks | **cannot be told**, except that it holds on Citeseer |
| 4 | GPS needs its GNN, and both beat it everywhere without | **does not hold**, though LSAT wins on four sets of six |
| 5 | SAT and Graphormer do poorly on citation graphs | **holds**, unless they are smoothed |
| 6 | the speed-up grows linearly | **holds** |
| 7 | $c_{\max}$ is small | **does not hold** for our LSAT |
| 8 | SAPD is within $k$ | **does not hold**, by proof |
| 9 | the new models are the best on four sets | **does not hold** for SAPDGT; **cannot be told** for LSAT |
| 10 | LSAT suits low homophily, as in LastFM-Asia | **cannot be told**; LastFM-Asia is no such graph |

A larger experiment might change some of these. Do not read the table as a
score out of ten. The paper's central idea is that a bias of the right form can ride along with linear attention, at a
large gain in speed and a small loss in accuracy. For LSAT, none of our data sets contradicts that, and most put a tight bound on the loss. What did not
survive is mostly SAPDGT's place in the ranking, and a ranking is the most fragile kind of claim in any paper.

## What to remember

- Look at the data before the scores: the size of the test set, the number of labels, and the
  homophily.
- Put a trivial answer and a simple model in every table, and reproduce one published number.
- Where neighbours share a label, smooth the outputs. Then ask what attention adds to an MLP with the
  same help.
- A score is noisy because of the seed *and* the test set. More seeds cure only the first.
- Somebody always wins. A lead counts when it is larger than its noise, and "unclear" does not mean
  "equal".
- A verdict holds for the models and the budget that were tried. Say what they were, since a larger
  experiment can settle an unclear lead, and one small part can outweigh a clear one.
"""

# %%
tally("07")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. Choose one verdict that you distrust, and design the cheapest experiment that could overturn it.
   You could start from
   `gtutor compare --datasets nci1 --models sapdgt graphormer --seeds 10 --budget 5 --out mine.csv`.
2. Which is fairer: the same number of steps, the same time, or the same effort of tuning for each
   model? Whom does each favour?
3. Claim 10 names no rival. Against which model would it be true, and against which would it be
   interesting?

**Next.** [Lesson 8](08_your_own_molecules.ipynb) puts the model to work on a table of your own.

**Sources, and to read on.** The claims are from Wu and others, *KDLGT* (IJCAI 2023). The baselines
are by Kipf and Welling (GCN, 2017), Ying and others (Graphormer, 2021), Rampášek and others (GPS,
2022), Choromanski and others (GKAT, 2022), and Park and others (DGT, 2022). The smoothing is that of
Gasteiger, Bojchevski and Günnemann, *Predict then Propagate* (2019). On fair comparisons,
read Shchur and others, *Pitfalls of Graph Neural Network Evaluation* (2018), and Errica and others,
*A Fair Comparison of Graph Neural Networks for Graph Classification* (2020). The correction for folds is from Nadeau and
Bengio, *Inference for the Generalization Error* (2003). The course's `data/README.md` credits the data sets.
"""
