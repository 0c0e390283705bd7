# %% [markdown]
r"""
# 12 · Your own model

**You have an idea for a better layer. How do you find out whether it is one?** Until now you have
built other people's ideas. In this lesson we take one small idea the whole way, from a hunch to a
saved model and a report of one page. Then you send an idea of your own down the same road, with the
same cells.

After this lesson you will be able to

- turn a hunch into a prediction that could be wrong,
- write a model, test it, and have gtutor train it like any other,
- compare it fairly with its own ablation and with a strong rival, and
- report the result with error bars, whichever way it falls.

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

Good ideas seldom start from "what could I add?". They start from a case in which the present model
does something silly. Here is ours. A softmax makes each node's weights add up to 1, so attention
returns a weighted *mean* of the neighbours' values.

Take the skeleton of isooctane, a fuel, in which every atom is a carbon. Give them all the same value,
1, and give the edges any scores you like. One atom has four neighbours, and five have only one. How
will their results differ? (As in lesson 1, `edge_softmax` makes the weights and `spmm` the weighted sums.) Guess, then run the cell.
"""

# %%
molecule = Graph.from_smiles("CC(C)CC(C)(C)C")
v = torch.ones(8, 1, 1)  # [nodes, heads, dim]
scores = torch.randn(molecule.num_edges, 1)  # [edges, heads]

heard = spmm(molecule, edge_softmax(molecule, scores), v)
assert_close(heard, v)

title = "Through a softmax, four neighbours sound just like one"
figure("molecules", {"": molecule}, values=[heard], decimals=1, numbered=False, title=title)

# %% [markdown]
r"""
They do not differ at all. A mean of ones is one, whatever the weights. **Attention cannot count.**
The models of the earlier lessons get round this in other ways: an atom's features include its degree,
or a self-loop or an encoding gives it away. But could the attention itself do the counting?

Here is the idea. Let each edge decide on its own how much gets through, and do not make the weights
add up to anything. Write $s_{ij}$ for the score of the edge from $j$ to $i$, and $v_j$ for the value.
Then

$$\text{out}_i = \sum_{j \to i} \sigma(s_{ij})\, v_j, \qquad \sigma(s) = \frac{1}{1 + e^{-s}}.$$

The sigmoid $\sigma$ lies between 0 and 1, so we call $\sigma(s_{ij})$ a **gate**. Try both rules
below, on ethylene glycol. An atom's value is its atomic number, 6 or 8. **Edit it until two atoms both hear 7
through the softmax, but different amounts through the gates. Then move the slider: which of the two sides takes no notice of it, and why?**
"""

# %%
widget("12.gates", Graph.from_smiles("OCCO"))

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Join C1 to the far oxygen too, and give it a new carbon. It then hears two carbons and two oxygens,
and C2 hears one of each. The softmax gives both 7, since it knows only the *proportions*. The gates
give C1 twice as much. The softmax also ignores the slider, because adding one number to all of a
node's scores cancels. So it can never say "none of my neighbours matters". Gates can all close.

</details>

Every design has a price, so look for it now. What happens at a node with very many neighbours?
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
An atom has at most a handful of bonds, so that is harmless here. But at a **hub**, such as a celebrity in a
social network, the vector would be thousands of times as long as anyone else's. We note it as a limit of the design.

Now **write down your predictions before you train anything**, so that you cannot talk yourself into
them afterwards. Ours are these.

1. On a task that needs counting, with no help from the features, gates succeed and a softmax fails.
2. On a real property of molecules, gates have a lower error than a softmax.
3. They also have a lower error than a good message-passing network.

Look for earlier work too. Our idea is far from new: Bresson and Laurent put gates on edges in 2017.
That is no reason to stop, but the report must say so.

**Exercise 1 (easy).** There is a gentler way to count. Keep the mean, and multiply it by
$\log(1 + \text{degree})$. Write that for a plain mean, with equal weights. A node with no incoming
edge gets zeros.
"""


# %%
def scaled_mean(src, dst, v):
    """src and dst are [E], and v is [N, dim]. The degree counts incoming edges. Returns [N, dim]."""
    raise NotImplementedError


check("12.scaled_mean", scaled_mean)

# %% [markdown]
r"""
## 2. Write it

Change one thing, and borrow the rest. Lesson 3's `GraphTransformerLayer` has the residual sums, the
norms and the feed-forward block, and it takes an attention of our own: a module from a graph and its
node vectors `h` to the heads' results.

Ours is lesson 1's three steps with another middle step. The kind of bond adds a learned bias to the
score, for which `EdgeEmbedding` makes one number for each head. It needs `features`, gtutor's
description of what the data set's nodes and edges carry.

Notice the switch `gates`. An **ablation** is your model with its new part taken out. Build it in from
the start, so that the two versions cannot differ in anything else.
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
Next comes the **body**, the part of a network that you write. gtutor turns each node's features into
a vector before it, and pools the nodes and predicts after it. A body has three duties. It is made from
`features` and from options that have defaults. It sets `self.width`. And its `forward` takes `h` from
`[nodes, width]` to `[nodes, width]`.

`self.readout` is optional. We ask for a sum over the nodes in place of the usual mean, since the things
that we will predict grow with the molecule.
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

A network with a bug usually still learns, only a little worse, and you would blame the idea. So test
in three ways. **First, against the formula**, written as the plainest loop that you can think of. Use
random inputs, since ones and zeros hide mistakes.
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
**Second, for the mistakes that graph models are prone to.** `check_model` runs a body on small
made-up graphs. It renumbers their nodes, puts them into batches, takes their edges away, and saves and
loads the model. It also sees that every weight gets a gradient.
"""

# %%
assert check_model(Gated, gates=False) == check_model(Gated)
check_model(Gated)

# %% [markdown]
r"""
All passed. To see a failure, let us make an "improvement". If all the scores drift upwards, every gate
is wide open and stops learning. So we might subtract the mean score first. It is one line, and it
looks harmless. Which of the seven checks will it fail?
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
In a batch, `scores` holds the edges of *all* the graphs, so the mean leaks from one molecule to the
next. Here is how far isooctane's results move when it is given company.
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

title = "The centred model's answer depends on who shares the batch"
groups = [f"beside {mate}" for mate in mates]
figure("bars", groups, moves, ylabel="largest change in a result", title=title)

# %% [markdown]
r"""
Training would never have complained. You would have found out when the same molecule got two
predictions on two days.

**Exercise 2 (medium).** Mend the centring, so that each edge's score loses the mean score of its *own*
graph.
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
**Third, on a task where you know what must happen.** Such a made-up task is a **probe**, and ours is
prediction 1. Each graph is a random tree of 12 nodes, and the label is its number of leaves, the
nodes with just one neighbour. All the nodes of one tree have the same feature, 0 or 1, which tells
nothing. (If all trees had the same one, a softmax would give every node in a batch the same vector, and BatchNorm would have no spread to divide by.)
networkx turns any ten random numbers below 12 into a tree. `from_graphs` makes a data set of any graphs and
labels, and splits it.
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
`register_model` gives our class a name. From then on `build_model` takes it like a built-in one, and
so do training, saving and loading. If you edit the class, run its cell and this one again.

We train the model and its ablation for seven epochs each. Beside them stands the trivial answer, which
always says the median. How near to it will the softmax be?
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
Prediction 1 holds. The softmax sees nothing of a tree's shape, so the best that it could ever do is the
median. It only wanders about above that. We now know that the code can learn, and that the idea does what
we said. We do not know that it is of any *use*, since we built this task to suit it.

## 4. A fair comparison

For real data we take BACE's 1,513 molecules and predict their **logP**, which says how much better a
molecule dissolves in oil than in water, in powers of ten. RDKit computes it from each atom's surroundings, so these
labels have no noise of measurement, and a small data set can show small differences.

We show the models only each atom's element and charge, and each bond's type. The other features
include the degree, which would do the counting for everyone. We keep BACE's split by scaffold.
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
An experiment's contestants are its **arms**. You need at least four, and each answers one question.

| arm | the question that it answers |
|---|---|
| the trivial answer | has anything been learned? |
| a simple model, `gcn` | is all this machinery needed? |
| the ablation | is the *new part* the reason? |
| the strongest rival that you know | should anyone switch to yours? |

Our rival is `gine`: a network that sums its neighbours' messages, and has the same residual sums,
norms and feed-forward blocks as ours. A sum can count too, which is why it is the rival to fear. We
switch off its dropout and its encoding, since ours has neither, and give it our width, depth and pooling.
The simple `gcn` cannot read the bonds' types, so a lead over it would have more than one cause.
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
The ablation has exactly as many parameters as the model, so a gap between those two cannot come from
size. The rivals are smaller. If we beat them, we would have to widen them and try again before we
believed it.

**Exercise 3 (easy).** Count the parameters of a standard transformer layer. It has linear maps for the
queries, the keys and the values, and one that joins the heads, all from `width` to `width`. Its
feed-forward block goes to `hidden` and back. Every linear map has a bias. It also has two norms, and
each of those learns a scale and a shift for every column.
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
The commonest unfairness is an innocent one. You try twenty settings for your own model, because it is
the one that you are working on, and one for the rival. So fix the **budget** first, and give it to
every arm alike. Ours is 200 steps, and a search over two learning rates with one seed, judged on the
validation set.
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
Compare the gap between an arm's two bars with the gaps between the arms. Where they are of a size, the
learning rate alone can decide whether a lead looks large or small.

**Exercise 4 (medium).** A larger search has several seeds for each setting. Given its tables of errors,
return the one number that you may honestly report: the mean test error of the setting whose mean
validation error is the lowest.
"""


# %%
def honest_error(valid, test):
    """Both are [settings, seeds], and lower is better. Returns a number."""
    raise NotImplementedError


check("12.honest_error", honest_error)

# %% [markdown]
r"""
## 5. Error bars

One more thing must be fixed beforehand, and that is the seeds. Below are five runs each of two models
on molhiv. Suppose that some runs "looked odd", and you left them out. **How few must go before your
model looks clearly ahead**, if we count only the seeds' noise, as many papers do?
"""

# %%
stored = load_results("lesson03_runs").query("dataset == 'molhiv' and experiment == 'gt'").test
assert len(stored) == 10

halves = {"yours": stored.tolist()[0::2], "theirs": stored.tolist()[1::2]}
widget("12.seeds", halves, metric="test ROC-AUC")

# %% [markdown]
r"""
Look at the cell's code. Those are not two models. They are the even and the odd seeds of lesson 3's
`gt`, and you have just shown that it beats itself. Adding seeds until a lead looks clear, and stopping
there, works in the same way. So choose the number first, and report every run.

We take only three seeds, to keep the lesson quick, and new ones, since seed 0 has helped to
choose the rates. Everything is now frozen, and we open the test set, once. We keep the error on *each
molecule*, for a reason that will soon be clear. Do you expect predictions 2 and 3 to hold?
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
The dots show the noise of the seeds. But all of them met the same 151 molecules, and other molecules
would give other means. To get both kinds of noise, we use lesson 3's bootstrap twice over. A pretend
experiment draws three seeds and 151 molecules from ours, with repeats, and measures the **lead**: the
other arm's error less our own. Both arms get the same molecules in each draw, so a molecule that is
hard for everyone cancels. That is why we kept each error.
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
The middle 95% of each histogram is our error bar. The verdict follows by a rule that leaves no room
for hope: *ahead* if all of that interval is above 0, *behind* if all is below, and otherwise *unclear*.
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
In our run all three verdicts are "unclear", so **neither prediction 2 nor prediction 3 is borne out.** The
lead over the softmax is far smaller than its noise. The other two intervals only just reach 0, and since
rounding differs between computers, you may get "behind" against `gine` or "ahead" against `gcn`. Had we
trained each arm once, and compared ours only with `gcn`, we would have announced a success.

This is how most ideas end, and it is worth knowing. The gates really can count, as the probe showed. But
here the elements and bond types may say enough without that, and GINE's plain sum can count too.

With only three seeds, the bootstrap makes the seeds' part of the noise somewhat too small. For a
result that matters, put five or ten into `SEEDS`.

**Exercise 5 (medium).** Get the noise of a lead by formula, with no random draws. The lead with each seed
varies, and so does the lead on each molecule, averaged over the seeds. Each of the two gives a standard
error of the overall mean. Add their squares, and take the root.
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

We save the run that did best on *validation*, in a new folder, so that nothing of yours is overwritten.
The file holds the weights and the options, and none of your code. On another day, run the cells of the
class and `register_model` before you load it.

Never trust a file that you have not opened. We load it again, and see that it gives the same answers.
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
Last comes the report. Its reader has five minutes, and wants to know what you tried, how, what came
out, and how far to trust it. The words are yours to write. **The numbers come from the variables**, and
are never typed, so that they cannot go stale when you run the experiment again.
"""

# %%
TITLE = "Gates in place of the softmax"
IDEA = """A softmax returns a mean, so attention cannot count neighbours. We give each edge a sigmoid
gate instead, as Bresson and Laurent (2017) did. We predicted that this solves a counting probe,
and that it predicts logP better than a softmax and than GINE."""
DATA = "RDKit's logP of BACE's molecules, from elements, charges and bond types, split by scaffold"
LOOKS = "Nothing was changed after it had been scored."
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
Every arm had {STEPS} steps, and the better on validation of the rates {RATES}.
The seeds were {SEEDS}. The test set has {len(test_labels)} examples. {LOOKS}
A lead is the other arm's error less ours, with a 95% bootstrap interval over seeds and examples."""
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
In JupyterLab, right-click `report.md` in the file browser, and choose *Open With › Markdown Preview*. On
Colab, download the folder's files before you leave, since they vanish with the runtime.

## 7. Your turn

Save a copy of this notebook, and put an idea of your own in the place of ours. Here are some that fit
into a few lines. Each has a price, and none is sure to win.

| what goes wrong | an idea | a probe for it |
|---|---|---|
| a gated sum explodes at a hub | exercise 1's factor, on a softmax | the leaves again, validated on trees with larger degrees than any in training |
| with a softmax, a bond changes how loud a message is, but not what it says | add the bond's vector to the value | count the double bonds in a chain of 12 carbons |
| no node hears beyond its neighbours | let one layer attend over `all_pairs(graph)`, from `gtutor.encodings` | `probe("lookup")`, from `gtutor.datasets` |
| fused rings look like separate ones | gates that also read an encoding | `probe("twins")` |

Then take the steps in order.

1. Write down the failure and your predictions (section 1).
2. Copy `GatedAttention` and `Gated` under new names, and change them. Give your body a switch of its own for the
   ablation, in the place of `gates`. Register it under a new name.
3. Rewrite section 3's loop and probe for your idea, with their assertions and titles. If the ablation solves the
   probe too, the probe has a shortcut, and shows nothing. `lookup` and `twins` are scored by accuracy, so higher is
   better there, and the trivial answer is guessing: 1/8 and 1/2.
4. Make your model the first entry of `arms`, and its ablation the second. For other `data`, change section 4's first
   cell. The rest works for any data set with one number to predict for each graph.
5. Until you are done, use *Run All Above* from section 5's heading, so that you see only validation scores. Then
   freeze, and run the rest. Running it again unchanged is no new look at the test set. Running it after a change is.
6. Rewrite the report's texts, from `TITLE` to `LIMITS`. Each run makes a new folder, and the last one counts.

What needs no weights goes into a method `prepare`, which gtutor calls once, on a whole batch. Always return
`graph.replace(...)`, which keeps the batch's graphs apart, and not a new `Graph`. Here is the start of the last idea.
"""


# %%
class Placed(Gated):
    def __init__(self, features, *, width=32, walks=True):
        super().__init__(features, width=width)
        self.walks = walks  # the switch for the ablation
        self.position = nn.Linear(8, width)

    def prepare(self, graph):
        return graph.replace(positions=self.walks * random_walk_pe(graph, 8))  # [nodes, 8]

    def forward(self, graph, h):
        return super().forward(graph, h + self.position(graph.positions))


assert set(check_model(Placed).values()) == {"passed"}

# %% [markdown]
r"""
The course's `docs/own-model.md` has all that a body may have, such as how to excuse it from a check that cannot hold,
and how to run longer comparisons from the command line. `docs/project.md` has a brief and a rubric for a marked project.

## What to remember

- Start from a failure, and write down a prediction that could be wrong.
- Change one thing, and build its ablation in as a switch.
- Test against a loop, with `check_model`, and on a probe, before any real training.
- A probe shows that an idea works. Only a strong rival on real data shows that it is needed.
- Fix the budget, the search and the seeds first, give them to every arm, and open the test set once.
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

**Next.** [Lesson 13](13_pretraining.ipynb) teaches a model from molecules that have no labels.

**Sources, and to read on.** Gates on edges are from Bresson and Laurent, *Residual Gated Graph ConvNets*
(2017). That a mean cannot count is shown by Xu and others, *How Powerful are Graph Neural Networks?*
(2019). The factor of exercise 1 is from Corso and others, *Principal Neighbourhood Aggregation* (2020).
On seeds and budgets, read Bouthillier and others, *Accounting for Variance in Machine Learning
Benchmarks* (2021). RDKit's logP is that of Wildman and Crippen (1999), and the course's `data/README.md`
credits BACE.
"""
