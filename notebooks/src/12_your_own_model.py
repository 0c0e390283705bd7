# %% [markdown]
r"""
# 12 · Your own model

**You have an idea for a new layer. How do you find out whether it is better?** Until now you have
built other people's ideas. In this lesson we take one small idea through every step, up to a saved
model and a one-page report. Then you use the same cells to test an idea of your own.

After this lesson you will be able to

- turn an idea into a prediction that could be wrong,
- write a model, test it, and train it like any of gtutor's models,
- compare it fairly with its own ablation and with a strong rival, and
- report the result with error bars, whether it is good or bad.

**You need** lessons [1](01_sparse_attention.ipynb) to [3](03_graph_transformer_molhiv.ipynb), and section 4 of
[lesson 7](07_checking_the_paper.ipynb). **It takes** 45 minutes for the core path, which is sections
1 to 6 without the exercises. The exercises take another 45. Section 7 is your own project, and takes
as long as you like.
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
import itertools
import random
import warnings
from pathlib import Path

import networkx as nx
import pandas as pd
import torch
from rdkit import Chem
from rdkit.Chem import Crippen
from torch import nn
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph, batch
from gtutor.datasets import from_graphs, load, load_results
from gtutor.encodings import random_walk_pe
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import (
    EdgeEmbedding,
    GraphTransformerLayer,
    Readout,
    build_model,
    check_model,
    register_model,
)
from gtutor.ops import edge_softmax, sddmm, spmm
from gtutor.plots import figure
from gtutor.training import Recipe, evaluate, load_model, predict, save_model, train
from gtutor.widgets import widget

# %% [markdown]
r"""
## 1. Start from something that goes wrong

<!-- slide: Start from a case in which the present model fails. Ours: a softmax returns a weighted *mean*, so attention cannot count neighbours. -->

Good ideas seldom start from the question "what could I add?". They start from a case in which the
present model fails. Here is our case. A softmax makes each node's weights add up to 1, so attention
returns a weighted *mean* of the neighbours' values.

Take the eight carbon atoms of isooctane, a fuel. Give every atom the value 1, and give the edges
random scores. As in lesson 1, `edge_softmax` computes the weights, and `spmm` the weighted sums.

One atom of isooctane has four neighbours, and five atoms have only one. Guess before you look: how
will their outputs differ?

<!-- slide: Every atom of isooctane has the value 1, and the scores are random. -->
"""

# %%
molecule = Graph.from_smiles("CC(C)CC(C)(C)C")
v = torch.ones(8, 1, 1)  # [nodes, heads, dim]
scores = torch.randn(molecule.num_edges, 1)  # [edges, heads]

received = spmm(molecule, edge_softmax(molecule, scores), v)
assert_close(received, v)

title = "Through a softmax, four equal neighbours give the same result as one"
figure("molecules", {"": molecule}, values=[received], decimals=1, numbered=False, title=title)

# %% [markdown]
r"""
The outputs do not differ at all. A weighted mean of ones is 1, whatever the weights. **Attention
cannot count.** The models of the earlier lessons get the count in other ways. An atom's features
include its degree, or a self-loop or an encoding reveals the degree. But could the attention itself
count?

Our idea is to compute each edge's weight from its own score alone, so that the weights need not add
up to 1. Write $s_{ij}$ for the score of the edge from $j$ to $i$, and $v_j$ for node $j$'s value.
Then

<!-- slide: The idea: replace the softmax by a **gate** on each edge, the sigmoid of its score $s_{ij}$. The weights no longer add up to 1. -->

$$\text{out}_i = \sum_{j \to i} \sigma(s_{ij})\, v_j, \qquad \sigma(s) = \frac{1}{1 + e^{-s}}.$$

The sigmoid $\sigma$ lies between 0 (closed) and 1 (open), so we call $\sigma(s_{ij})$ a **gate**.
The widget compares the softmax with gates on ethylene glycol. An atom's value is its atomic number,
6 or 8. **Edit the molecule until two atoms both get 7 from the softmax, but get different outputs
from the gates. Then move the slider. Which of the two methods ignores it, and why?**
"""

# %%
widget("12.gates", Graph.from_smiles("OCCO"))

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Join C1 to the other oxygen too, and add a new carbon to C1. Its neighbours are then two carbons and
two oxygens, while C2 has one of each. The softmax gives both atoms 7, since it depends only on the
*proportions*. The gates give C1 twice as much as C2.

The softmax ignores the slider, because adding the same number to all of a node's scores does not
change the weights. So a softmax can never give all the neighbours a small weight, as gates can.

</details>

Every design has a drawback, so look for it early. What happens to a gated sum at a node with very
many neighbours?
"""

# %%
degrees = [1, 4, 16, 64, 256]
results = {"gates": [], "softmax": []}
for degree in degrees:
    star = Graph(range(1, degree + 1), [0] * degree, degree + 1)  # every edge goes to node 0
    level, ones = torch.zeros(degree, 1), torch.ones(degree + 1, 1, 1)
    results["softmax"].append(spmm(star, edge_softmax(star, level), ones)[0].item())
    results["gates"].append(spmm(star, level.sigmoid(), ones)[0].item())
assert results["gates"] == [degree / 2 for degree in degrees]

title = "A gated sum grows with the degree, without limit"
labels = {"xlabel": "neighbours", "ylabel": "the node's result"}
figure("lines", degrees, results, log="xy", title=title, **labels)

# %% [markdown]
r"""
An atom has only a few bonds, so this growth is harmless in molecules. But a **hub** is a node with
very many neighbours, such as a celebrity in a social network. Its vector could be thousands of
times as long as the other nodes' vectors. We record this as a limit of the design.

Now **write down your predictions before you train anything**, so that the results cannot change
what you claim to have expected. We make three.

1. On a task that needs counting, with no help from the features, gates succeed and a softmax fails.
2. On a real property of molecules, gates have a lower error than a softmax.
3. On that property, gates also have a lower error than a good message-passing network.

Look for earlier work too. Our idea is far from new: Bresson and Laurent put gates on edges in 2017.
That is no reason to stop, but the report must say so.

**Exercise 1 (easy).** Another way to count grows more slowly with the degree: keep the mean, and
multiply it by $\log(1 + \text{degree})$. Write this for a plain mean, with equal weights. A node
with no incoming edge gets zeros.
"""


# %%
def scaled_mean(src, dst, v):
    """src and dst are [E], and v is [N, dim]. The degree counts incoming edges. Returns [N, dim]."""
    raise NotImplementedError


check("12.scaled_mean", scaled_mean)

# %% [markdown]
r"""
## 2. Write it

Change one thing, and reuse the rest. Lesson 3's `GraphTransformerLayer` has the residual
connections, the norms and the feed-forward block. It also accepts an attention module of our own.
That module takes a graph and its node vectors `h`, and returns each head's output.

Our module has lesson 1's three steps, with a sigmoid in place of the softmax. Each type of bond
adds a learned bias to the score. `EdgeEmbedding` holds these biases, one for each head. It needs
`features`, gtutor's description of a data set's node and edge features.

Notice the switch `gates`. An **ablation** is your model without its new part. Build the ablation in
as a switch from the start, so that the two versions cannot differ in anything else.

<!-- slide: An **ablation** is your model without its new part. Build it in as a switch, here `gates`, so that nothing else can differ. -->
"""


# %%
class GatedAttention(nn.Module):
    def __init__(self, features, width, heads, gates):
        super().__init__()
        self.heads, self.gates = heads, gates
        self.qkv = nn.Linear(width, 3 * width)
        self.bond = EdgeEmbedding(features, heads)

    def weights(self, graph, scores):
        return scores.sigmoid() if self.gates else edge_softmax(graph, scores)

    def forward(self, graph, h):
        q, k, v = self.qkv(h).unflatten(1, (3, self.heads, -1)).unbind(1)  # [nodes, heads, dim]
        scores = sddmm(graph, q, k) / q.shape[2] ** 0.5  # [edges, heads]
        scores = scores + self.bond(graph.edge_features)
        return spmm(graph, self.weights(graph, scores), v)  # [nodes, heads, dim]


# %% [markdown]
r"""
Next comes the **body**, the part of a network that you write. Before the body, gtutor embeds each
node's features as a vector. After the body, gtutor pools the nodes and makes the prediction. A body
must meet three requirements. Its constructor takes `features`, and options that have defaults. It
sets `self.width`. And its `forward` takes `h` of shape `[nodes, width]`, and returns the same
shape.

`self.readout` is optional, and chooses the pooling. We ask for a sum over the nodes instead of the
usual mean, since our targets grow with the size of the graph.

<!-- slide: You write the **body**, which maps node vectors to node vectors. gtutor adds the embedding before it, and the pooling after it. -->
"""


# %%
class Gated(nn.Module):
    Attention = GatedAttention  # a subclass can put another in its place

    def __init__(self, features, *, width=32, heads=4, layers=2, gates=True):
        super().__init__()
        self.width = width
        self.readout = Readout("sum", hidden=width)
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, attention=self.Attention(features, width, heads, gates))
            for _ in range(layers)
        )

    def forward(self, graph, h):
        for layer in self.layers:
            h = layer(graph, h)
        return h


# %% [markdown]
r"""
## 3. Test it before you train it

<!-- slide: A network with a bug usually still learns, only a little worse. So test it in three ways. -->

A network with a bug usually still learns, only a little worse, and you would blame the idea. So
test the code in three ways. **First, compare it with the formula**, written as the simplest
possible loop. Use random inputs, since ones and zeros hide mistakes.

<!-- slide: First, compare the code with the formula, written as a simple loop. Use random inputs. -->
"""

# %%
bace = load("bace")
attention = GatedAttention(bace.features, width=8, heads=2, gates=True)
h = torch.randn(8, 8)
q, k, v = attention.qkv(h).view(8, 3, 2, 4).unbind(1)
bias = attention.bond(molecule.edge_features)

by_loop = torch.zeros(8, 2, 4)
for e, (j, i) in enumerate(zip(molecule.src, molecule.dst, strict=True)):
    for head in range(2):
        score = q[i, head] @ k[j, head] / 4**0.5 + bias[e, head]
        by_loop[i, head] += v[j, head] / (1 + torch.exp(-score))

assert_close(attention(molecule, h), by_loop)

# %% [markdown]
r"""
**Second, run `check_model`, which looks for common mistakes in graph models.** It runs a body on
small synthetic graphs. It renumbers their nodes, puts them into batches, removes their edges, and
saves and loads the model. It also checks that every weight gets a gradient.
"""

# %%
assert check_model(Gated, gates=False) == check_model(Gated)
check_model(Gated)

# %% [markdown]
r"""
All seven checks passed. To see a failure, let us try an "improvement". If all the scores grow
large, every gate is near 1 and its gradient vanishes. To prevent that, we might subtract the mean
score first. The change is one line, and it looks harmless. Which check will it fail?

<!-- slide: This "improvement" subtracts the mean score, so that the gates cannot all stay open. What is wrong with it? -->
"""


# %%
class CentredAttention(GatedAttention):
    def weights(self, graph, scores):
        return (scores - scores.mean(dim=0)).sigmoid()


class Centred(Gated):
    Attention = CentredAttention


try:
    check_model(Centred)
except ValueError as error:
    print(error)

# %% [markdown]
r"""
In a batch, `scores` holds the edges of *all* the graphs. So through the mean, each molecule's
output depends on the other molecules. The figure shows how much isooctane's outputs change when a
second molecule joins its batch.

<!-- slide: In a batch, `scores` holds the edges of *all* the graphs. So the mean carries information from one molecule to another. -->
"""

# %%
mates = {"benzene": "c1ccccc1", "a nitrile": "N#CC(C#N)C#N", "a long chain": "C" * 30}
batches = [batch([molecule, Graph.from_smiles(smiles)]) for smiles in mates.values()]
moves = {}
for name, Attention in {"gated": GatedAttention, "centred": CentredAttention}.items():
    attention, h = Attention(bace.features, 8, 2, True), 3 * torch.randn(38, 8)
    alone = attention(molecule, h[:8])
    moves[name] = [(attention(g, h[: g.num_nodes])[:8] - alone).abs().max() for g in batches]
assert max(moves["gated"]) < 1e-5 and min(moves["centred"]) > 0.01

title = "The centred model's answer depends on the other graphs in the batch"
groups = [f"beside {mate}" for mate in mates]
figure("bars", groups, moves, ylabel="largest change in a result", title=title)

# %% [markdown]
r"""
Training would have raised no error. You would have noticed the bug only when the same molecule got
two different predictions.

**Exercise 2 (medium).** Fix the centring: from each edge's score, subtract the mean score of its
*own* graph.
"""


# %%
def centred(scores, graph_id):
    """scores [E], and graph_id [E], the number of each edge's graph. Returns [E]."""
    return scores - scores.mean()


check("12.centred", centred)

# %%
quiz("12.checks")

# %% [markdown]
r"""
**Third, train on a task where you know what must happen.** Such a synthetic task is a **probe**,
and ours tests prediction 1. Each graph is a random tree of 12 nodes. The label is its number of
leaves, which are the nodes with just one neighbour.

All the nodes of a tree have the same feature, 0 or 1, which says nothing about the label. (We need
two values. If all trees had the same feature, a softmax would give every node in a batch the same
vector, and BatchNorm would have no variance to divide by.) In the cell, networkx turns ten random
numbers below 12 into a tree. Then `from_graphs` makes a data set from the graphs and labels, and
splits it.
"""

# %%
draw = random.Random(0)
trees = [nx.from_prufer_sequence(draw.choices(range(12), k=10)) for _ in range(1000)]
leaves = [float(sum(degree == 1 for _, degree in tree.degree)) for tree in trees]
graphs = [
    Graph.from_networkx(tree).replace(node_features=torch.full((12, 1), draw.randrange(2)))
    for tree in trees
]
forest = from_graphs(graphs, leaves)
print(forest)

panels = {f"{n:.0f} leaves": graphs[leaves.index(n)] for n in (3, 5, 7)}
figure("molecules", panels, title="The probe: how many leaves has this tree?")

# %% [markdown]
r"""
`register_model` gives our class a name. We can then build, train, save and load it like a built-in
model. If you edit the class, run its cell and the next cell again.

We train the model and its ablation for seven epochs each. The figure also shows the trivial answer,
which is always to predict the median. Can the softmax beat the trivial answer?
"""

# %% tags=["nbval-ignore-output"]
register_model("gated", Gated)

curves = {}
for name, gates in {"gates": True, "softmax": False}.items():
    model = build_model("gated", forest, gates=gates)
    history = train(model, forest, Recipe(epochs=7, batch_size=32, learning_rate=0.005))
    curves[name] = [report.valid for report in history]

labels = forest.labels[forest.split["valid"]]
trivial = (labels - labels.median()).abs().mean().item()
assert curves["gates"][-1] < trivial / 2 and curves["softmax"][-1] > 0.9 * trivial, curves

title = "Gates learn to count leaves, and a softmax never can"
axes = {"xlabel": "epoch", "ylabel": "validation error, in leaves"}
figure("lines", range(1, 8), curves, baseline=("the median", trivial), title=title, **axes)

# %% [markdown]
r"""
Prediction 1 holds. The softmax model gets no information about a tree's shape, so it can do no
better than predict the median. Its error only fluctuates above the median's error. We now know that
the code can learn, and that gates can count. We do not yet know that gates are *useful*, since we
designed this task for them.

## 4. A fair comparison

<!-- slide: The real task: predict **logP**, which measures how oily a molecule is, for BACE's 1,513 molecules. -->

For real data, we take BACE's 1,513 molecules and predict their **logP**. This number says how much
better a molecule dissolves in oil than in water, in powers of ten. RDKit computes it from each
atom's surroundings. So the labels have no measurement noise, and even a small data set can show
small differences between models.

The models get only each atom's element and charge, and each bond's type. The other features include
the degree, which would make counting unnecessary. We keep BACE's scaffold split.
"""

# %%
logp = [Crippen.MolLogP(Chem.MolFromSmiles(smiles)) for smiles in bace.smiles]


def bare(graph):
    """Columns 0 and 3 of an atom's features are its element and its charge."""
    atoms, bonds = graph.node_features[:, [0, 3]], graph.edge_features[:, [0]]
    return graph.replace(node_features=atoms, edge_features=bonds)


data = from_graphs(bare(bace.graph), logp, split=bace.split)
known = {part: data.labels[ids] for part, ids in data.split.items() if part != "test"}
median = known["train"].median().item()
assert known["train"].std() > 1

title = "logP spreads over several units, so there is something to learn"
figure("histograms", known, xlabel="logP", baseline=("the training median", median), title=title)

# %% [markdown]
r"""
The models that an experiment compares are its **arms**. You need at least four, and each answers
one question.

| arm | the question that it answers |
|---|---|
| the trivial answer | has anything been learned? |
| a simple model, `gcn` | is a complex model needed? |
| the ablation | does the *new part* cause the gain? |
| the strongest rival that you know | should anyone switch to your model? |

Our rival is `gine`. It sums its neighbours' messages, and has the same residual connections, norms
and feed-forward blocks as our model. A sum can count too, which makes `gine` a strong rival. We
switch off its dropout and its encoding, since our model has neither. We also give it our width,
depth and pooling. The simple `gcn` cannot read the bonds' types, so a lead over `gcn` would have
more than one possible cause.
"""

# %%
alike = {"width": 32, "layers": 2, "dropout": 0.0, "pooling": ("sum",)}
arms = {  # the first is the model on trial
    "gates": ("gated", {}),
    "softmax": ("gated", {"gates": False}),
    "gine": ("gine", alike | {"encoding": "none"}),
    "gcn": ("gcn", alike),
}

warnings.filterwarnings("ignore", "gcn ignores your edges")  # as we know
sizes = {}
for arm, (name, options) in arms.items():
    sizes[arm] = sum(weight.numel() for weight in build_model(name, data, **options).parameters())
print(pd.Series(sizes, name="parameters").to_string())

# %% [markdown]
r"""
The ablation has exactly as many parameters as the model, so size cannot explain a gap between those
two. `gine` and `gcn` are smaller. If we beat them, we would have to widen them and repeat the
comparison before we trusted the result.

**Exercise 3 (easy).** Count the parameters of a standard transformer layer. It has four linear maps
from `width` to `width`: for the queries, for the keys, for the values, and to combine the heads.
Its feed-forward block maps `width` to `hidden` and back. Every linear map has a bias. The layer
also has two norms, each of which learns a scale and a shift for every column.
"""


# %%
def layer_size(width, hidden):
    """Both are whole numbers. Returns the number of learned parameters."""
    raise NotImplementedError


check("12.layer_size", layer_size)

# %%
quiz("12.ablation")

# %% [markdown]
r"""
Most unfair comparisons are accidental. You try twenty settings for your own model, because you are
working on it, and only one setting for the rival. So fix the **budget** for training and tuning
first, and give every arm the same. Our budget is 200 steps for each run. Each arm tries two
learning rates with one seed, and keeps the rate with the lower validation error.

<!-- slide: Fix the **budget** first, and give every arm the same. Ours is 200 steps and two learning rates, judged on the validation set. -->
"""

# %% tags=["nbval-ignore-output"]
STEPS, RATES = 200, (0.003, 0.01)


def fit(arm, rate, seed):
    name, options = arms[arm]
    model = build_model(name, data, seed=seed, **options)
    recipe = Recipe(steps=STEPS, batch_size=32, learning_rate=rate, validate_every=STEPS)
    train(model, data, recipe, seed=seed)
    return model


search = pd.DataFrame(
    {rate: {arm: evaluate(fit(arm, rate, 0), data, "valid") for arm in arms} for rate in RATES}
)
rates = search.idxmin(axis="columns")
assert (search < (known["valid"] - median).abs().mean().item()).all(axis=None)

bars = {f"rate {rate}": search[rate] for rate in RATES}
title = "Every arm gets the same search, and keeps its own better rate"
figure("bars", list(arms), bars, ylabel="mean absolute error on validation", title=title)

# %% [markdown]
r"""
Compare the gap between an arm's two bars with the gaps between the arms. Where these gaps are
similar in size, the learning rate alone can decide whether a lead looks large or small.

**Exercise 4 (medium).** A larger search has several seeds for each setting. You get its tables of
validation and test errors. Choose the setting with the lowest mean validation error, and return its
mean test error. That is the number that you may honestly report.
"""


# %%
def honest_error(valid, test):
    """Both are [settings, seeds], and lower is better. Returns a number."""
    raise NotImplementedError


check("12.honest_error", honest_error)

# %% [markdown]
r"""
## 5. Error bars

<!-- slide: Runs differ from seed to seed. What happens if you leave out the runs that "look odd"? -->

The seeds must also be fixed in advance. The widget shows two models on molhiv, with five runs each.
Like many papers, it counts only the noise between seeds. Suppose that some runs "looked odd", and
you left them out. **How few runs must you remove before your model looks clearly ahead?**
"""

# %%
stored = load_results("lesson03_runs").query("dataset == 'molhiv' and experiment == 'gt'").test
assert len(stored) == 10

halves = {"yours": stored.tolist()[0::2], "theirs": stored.tolist()[1::2]}
widget("12.seeds", halves, metric="test ROC-AUC")

# %% [markdown]
r"""
The two "models" are the same model, as the cell's code shows. They are the even and the odd seeds
of lesson 3's `gt`. So leaving out runs made `gt` seem better than itself. It is just as misleading
to add seeds until a lead looks clear, and then stop. So choose the number of seeds first, and
report every run.

<!-- slide: Both "models" were the same model, with different seeds. Choose the number of seeds first, and report every run. -->

We use only three seeds, to keep the lesson quick. They are new seeds, since we used seed 0 to
choose the learning rates. All choices are now fixed, so we evaluate on the test set, once. We keep
the error on *each molecule*, because the error bars will need it. Do you expect predictions 2 and 3
to hold?

<!-- slide: All choices are now fixed, so we evaluate on the test set, once. Will gates beat the softmax and GINE? -->
"""

# %% tags=["nbval-ignore-output"]
SEEDS = (1, 2, 3)
models = {arm: [fit(arm, rates[arm], seed) for seed in SEEDS] for arm in arms}

test_graphs, test_labels = data.graph.select(data.split["test"]), data.labels[data.split["test"]]
errors = {  # [seeds, molecules] for each arm
    arm: torch.stack([(predict(model, test_graphs) - test_labels).abs()[:, 0] for model in own])
    for arm, own in models.items()
}
trivial = (test_labels - median).abs().mean().item()
assert all(own.mean() < 0.75 * trivial for own in errors.values()), "An arm has hardly learned."

by_seed = {arm: own.mean(dim=1) for arm, own in errors.items()}
title = "The arms differ from each other far less than from the median"
axes = {"xlabel": "mean absolute error on the test set", "baseline": ("the median", trivial)}
picture = figure("dots", by_seed, title=title, **axes)
picture

# %% [markdown]
r"""
The dots show the noise from the seeds. But every run was tested on the same 151 molecules, and
other molecules would give other means. To include both kinds of noise, we apply lesson 3's
bootstrap to both the seeds and the molecules.

Each bootstrap sample draws three of our seeds and 151 of our test molecules, with replacement. On
that sample we compute the **lead**: the other arm's error minus our model's error. Both arms get
the same molecules in each sample, so a molecule that is equally hard for both does not affect the
lead.

<!-- slide: The **lead** is the other arm's error minus ours. For its error bar, bootstrap both the seeds and the test molecules, with the same molecules for both arms. -->
"""


# %% tags=["nbval-ignore-output"]
def pretend_leads(mine, theirs, draws=20_000):
    same = torch.Generator().manual_seed(0)  # or a rerun of this cell could change a close verdict
    gaps = theirs - mine  # [seeds, molecules]; above 0 where mine is better
    seeds = torch.randint(gaps.shape[0], (draws, gaps.shape[0], 1), generator=same)
    molecules = torch.randint(gaps.shape[1], (draws, 1, gaps.shape[1]), generator=same)
    return gaps[seeds, molecules].mean(dim=(1, 2))  # [draws]


mine, *others = arms
leads = {arm: pretend_leads(errors[mine], errors[arm]) for arm in others}
for arm in others:
    assert abs(leads[arm].mean() - (errors[arm] - errors[mine]).mean()) < 0.01

title = "A lead is clear only if nearly all of its histogram is on one side of 0"
series = {f"over {arm}": draws for arm, draws in leads.items()}
figure("histograms", series, xlabel=f"the lead of {mine}", baseline=("no lead", 0), title=title)

# %% [markdown]
r"""
The middle 95% of each histogram is our error bar. A fixed rule gives the verdict. Our model is
*ahead* if the whole interval is above 0, and *behind* if the whole interval is below 0. Otherwise
the verdict is *unclear*.

<!-- slide: The middle 95% of the leads is the error bar. We are *ahead* if all of it is above 0, and *behind* if all of it is below 0. Otherwise the verdict is *unclear*. -->
"""

# %% tags=["nbval-ignore-output"]
verdicts = []
for arm, draws in leads.items():
    low, high = draws.quantile(torch.tensor([0.025, 0.975])).tolist()
    word = "ahead" if low > 0 else "behind" if high < 0 else "unclear"
    lead = (errors[arm] - errors[mine]).mean()
    assert low < lead < high
    verdicts.append(f"Against {arm}: {word}. The lead is {lead:+.3f} ({low:+.3f} to {high:+.3f}).")
print(*verdicts, sep="\n")

# %% [markdown]
r"""
The verdict is not "ahead" against the softmax or against `gine`, so **the results support neither
prediction 2 nor prediction 3.** The lead over the softmax is far smaller than its noise. The other
two intervals each have one end close to 0. Rounding differs between computers, so you may get
"behind" or "unclear" against `gine`, and "unclear" or "ahead" against `gcn`. With one run for each
arm, and only `gcn` as a rival, we would have announced a success.

<!-- slide: Gates can count, but on logP they have no clear lead over the softmax, and GINE has a lower mean error. -->

Most ideas end like this, and the result is still useful. Gates can count, as the probe showed. But
for logP, the elements and bond types may give enough information without counting. And GINE's plain
sum can count too.

With only three seeds, the bootstrap somewhat underestimates the noise from the seeds. For a result
that matters, put five or ten seeds into `SEEDS`.

**Exercise 5 (medium).** Estimate the noise of a lead by a formula, with no random draws. Compute
the lead for each seed, averaged over the molecules. Also compute the lead for each molecule,
averaged over the seeds. Each of these two lists gives a standard error of the overall mean. Return
the square root of the sum of their squares.
"""


# %%
def lead_noise(mine, theirs):
    """Both are errors [seeds, molecules]. Use Tensor.var, which has n - 1. Returns a number."""
    raise NotImplementedError


check("12.lead_noise", lead_noise)

# %%
quiz("12.peek")

# %% [markdown]
r"""
## 6. Keep it, and tell it

<!-- slide: Save the model, and write a one-page report: idea, method, result, conclusion and limits. Take the report's numbers from variables. -->

We save the run that did best on *validation*. It goes into a new folder, so that none of your files
is overwritten. The file holds the weights and the options, but none of your code. So in a new
notebook, define the class and call `register_model` before you load the file.

Always test a saved model. We load the file again, and check that the predictions are the same.

<!-- slide: Always test a saved model: load the file again, and check that the predictions are the same. -->

<!-- slide code: none -->
"""

# %% tags=["nbval-ignore-output"]
names = (Path(f"my-model-{number}") for number in itertools.count(1))
folder = next(name for name in names if not name.exists())
folder.mkdir()

best = min(models[mine], key=lambda model: evaluate(model, data, "valid"))
save_model(best, folder / "model.safetensors")
loaded = load_model(folder / "model.safetensors")
assert_close(predict(loaded, test_graphs), predict(best, test_graphs))

first = predict(loaded, test_graphs.select([0])).item()
print(f"the first test example: predicted {first:.2f}, and its label is {test_labels[0, 0]:.2f}")

# %% [markdown]
r"""
Last comes the report. Its reader has five minutes, and wants to know what you tried, how you tested
it, what you found, and how far to trust it. You write the words, but **the numbers come from the
variables**. Numbers that you typed would be out of date after the next run.
"""

# %%
TITLE = "Gates in place of the softmax"
IDEA = """A softmax returns a mean, so attention cannot count neighbours. We give each edge a sigmoid
gate instead, as Bresson and Laurent (2017) did. We predicted that this solves a counting probe,
and that it predicts logP better than a softmax and than GINE."""
DATA = "RDKit's logP of BACE's molecules, from elements, charges and bond types, split by scaffold"
LOOKS = "Nothing was changed after the test part had been scored."
CONCLUSION = (
    "The probe is solved. On logP, gates did not beat a softmax, and GINE had the lower mean error."
)
LIMITS = """One small data set with computed labels, and a very short training. The rivals have
fewer parameters, and gcn sees no bond types. A gated sum grows with the degree, and no graph with hubs was tried."""

# %% tags=["nbval-ignore-output"]
rows = [
    f"| {arm} | {sizes[arm]:,} | {rates[arm]} | {own.mean():.3f} ± {own.std():.3f} |"
    for arm, own in by_seed.items()
]
method = f"""{DATA}.
Every arm had {STEPS} steps. Its learning rate was chosen from {RATES} on the validation set.
The seeds were {SEEDS}. The test set has {len(test_labels)} examples. {LOOKS}
A lead is the other arm's error minus ours, with a 95% bootstrap interval over seeds and examples."""
table = [
    "| arm | parameters | rate | test error ± deviation over seeds |",
    "|---|---|---|---|",
    *rows,
]
table.append(f"| always the median | | | {trivial:.3f} |")
parts = [f"# {TITLE}", "## Idea", IDEA, "## Method", method, "## Result", "\n".join(table)]
parts += ["\n".join(f"- {line}" for line in verdicts), "![Each seed's test error](runs.png)"]
text = "\n\n".join([*parts, "## Conclusion", CONCLUSION, "## Limits", LIMITS]) + "\n"

picture.savefig(folder / "runs.png", dpi=100)
(folder / "report.md").write_text(text, encoding="utf-8")
assert len(text.split()) < 450, "That is more than one page."
print(f"{folder} now has the model, the figure and this report.md:\n\n{text}")

# %% [markdown]
r"""
In JupyterLab, right-click `report.md` in the file browser, and choose *Open With › Markdown
Preview*. On Colab, download the folder's files before you leave, since they are deleted when the
runtime ends.

## 7. Your turn

Save a copy of this notebook, and replace our idea with one of your own. Here are some ideas that
take only a few lines. Each has a drawback, and none is sure to win.

<!-- slide: Some ideas that take only a few lines. None is sure to win. -->

| what goes wrong | an idea | a probe for it |
|---|---|---|
| a gated sum becomes very large at a hub | multiply a softmax's output by exercise 1's factor | count leaves, and validate on trees with larger degrees than any in training |
| with a softmax, a bond changes a message's weight, but not its content | add the bond's vector to the value | count the double bonds in a chain of 12 carbons |
| a node attends only to its neighbours | let one layer attend over `all_pairs(graph)`, from `gtutor.encodings` | `probe("lookup")`, from `gtutor.datasets` |
| fused rings look like separate ones | gates that also read an encoding | `probe("twins")` |

Then take the steps in order.

1. Write down the failure and your predictions (section 1).
2. Copy `GatedAttention` and `Gated` under new names, and change them. Replace `gates` with a switch
   for your own ablation. If your new part has weights, create them only when the switch is on.
   Run `check_model` with the switch on and off, and register the body under a new name.
3. Rewrite section 3's loop and probe for your idea, with their assertions and titles. If the
   ablation solves the probe too, the probe does not test your idea.
4. Make your model the first entry of `arms`, and its ablation the second. To use other `data`,
   change section 4's first cell. The rest works for any data set with one number to predict for
   each graph.
5. While you develop, use *Run All Above* from section 5's heading, so that you see only validation
   scores. Run the rest when your choices are final.
6. Rewrite the report's texts, from `TITLE` to `LIMITS`. Each run makes a new folder, and the newest
   holds your final report.

In step 3, note that `lookup` and `twins` are scored by accuracy, so higher is better. Their trivial
answer is to guess, which scores 1/8 and 1/2. After step 5, you may run the notebook again
unchanged. But a run after any change is a second use of the test set, which the report must
mention.

Put any computation that needs no weights, such as an encoding, into a method `prepare`. gtutor
calls it once, on a whole batch. Always return `graph.replace(...)`, because a new `Graph` would not
keep the batch's graphs apart.

Here is a start on the last idea in the table. Its new part, `self.position`, has weights, which a
gate does not. The ablation does not create these weights. With unused weights, the ablation would
fail the check `gradients`, and its count of parameters would be too high.

<!-- slide: Computation that needs no weights, such as an encoding, goes into `prepare`. Always return `graph.replace(...)`. -->
"""


# %%
class Placed(Gated):
    def __init__(self, features, *, width=32, walks=True):
        super().__init__(features, width=width)
        self.walks = walks  # the switch for the ablation
        if walks:
            self.position = nn.Linear(8, width)

    def prepare(self, graph):
        return graph.replace(positions=random_walk_pe(graph, 8))  # [nodes, 8]

    def forward(self, graph, h):
        if self.walks:
            h = h + self.position(graph.positions)
        return super().forward(graph, h)


for walks in (True, False):
    assert set(check_model(Placed, walks=walks).values()) == {"passed"}

# %% [markdown]
r"""
The course's `docs/own-model.md` lists everything that a body may define. It also shows how to skip
a check that does not apply to your model, and how to run longer comparisons from the command line.
`docs/project.md` has a brief and a rubric for a graded project.

## What to remember

- Start from a failure, and write down a prediction that could be wrong.
- Change one thing, and build its ablation in as a switch.
- Before any real training, test against a loop, with `check_model`, and on a probe.
- A probe shows that an idea works. Only a comparison with a strong rival on real data shows that it
  is useful.
- Fix the budget, the search and the seeds first. Give every arm the same, and use the test set
  once.
- "Unclear" and "behind" are results too. Report them as plainly as "ahead".
"""

# %%
tally("12")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. We hid the degree from the models. Was that fair? What would you predict with all of ogb's features,
   and which of the two experiments should a chemist care about?
2. An interval that includes 0 can be narrowed with more seeds or with more molecules. How would you find
   out which of them to spend your time on?
3. Suppose that a hundred people try a useless idea, and those who get "ahead" publish. What does the
   literature then show, and what could a reader do about it?

**Next.** [Lesson 13](13_pretraining.ipynb) trains a model on molecules that have no labels.

**Sources, and to read on.** Gates on edges are from Bresson and Laurent, *Residual Gated Graph ConvNets*
(2017). That a mean cannot count is shown by Xu and others, *How Powerful are Graph Neural Networks?*
(2019). The factor of exercise 1 is from Corso and others, *Principal Neighbourhood Aggregation* (2020).
On seeds and budgets, read Bouthillier and others, *Accounting for Variance in Machine Learning
Benchmarks* (2021). RDKit's logP is that of Wildman and Crippen (1999), and the course's `data/README.md`
credits BACE.
"""
