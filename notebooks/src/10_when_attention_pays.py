# %% [markdown]
r"""
# 10 · When attention pays

**When should you use a graph transformer at all?** So far the simple rivals have done awkwardly well. A
forest beat our transformer in lesson 3, and a smoothed MLP matched them all in lesson 7. In this lesson
we look for the tasks on which attention wins *for a reason*. Each reason gets a **probe**: a made-up
task that needs that one ability and little else. Then we ask how much of it is left on real data.

After this lesson you will be able to

- work out by hand whether message passing can tell two graphs apart,
- say what attention sees with no encoding, and what distances add,
- tell a task that is too *far* for message passing from one that is too *narrow*, and
- choose a first model for a new task, and the rival that it has to beat.

**You need** [lesson 3](03_graph_transformer_molhiv.ipynb), and the models of
[lesson 7](07_checking_the_paper.ipynb), section 2. Two short passages build on lessons 4 and 5. **It
takes** 45 minutes for the core path, which is sections 1 to 5 and 7 without the exercises, and about
100 minutes for everything.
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
import re
from collections import Counter

import networkx as nx
import torch
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph, batch
from gtutor.anchors import anchor_distances, greedy_dominating_set, sapd
from gtutor.datasets import load_or_fall_back, load_results, probe
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.training import Recipe, average_precision, train
from gtutor.widgets import widget

# %% [markdown]
r"""
## 1. What message passing can tell apart

A network that gives two graphs the same answer, *whatever its weights*, cannot learn any task in which
they have different labels. You met such a pair in lesson 3: decalin, with two fused rings of six, and
bicyclopentyl, with two separate rings of five. There is a way to find such pairs with no network at all.

Give every node a **colour**. At first, nodes with equal features have equal colours, and we take bare skeletons, so all start
alike. (If edges have features, those go along with the neighbours' colours.) In each round, a node notes its own colour and the
**bag** of its neighbours' colours. A bag is a list with no order, in which repeats count. Nodes whose
notes are equal get the same new colour, and all others get different ones. This is **colour
refinement**, also known as the Weisfeiler-Leman test, or 1-WL. Two graphs are *told apart* if at some
round their bags of all the colours differ.

We refine both molecules as one batch, so that a colour means the same in both. How many rounds will it
take to tell them apart?
"""


# %%
def refine(colours, heard):
    """heard[i] lists what node i hears. Returns the new colours, as numbers from 0."""
    notes = [(own, *sorted(bag)) for own, bag in zip(colours, heard, strict=True)]
    palette = sorted(set(notes))
    return [palette.index(note) for note in notes]


def by_neighbours(graph, colours):
    heard = [[] for _ in colours]
    for j, i in zip(graph.src.tolist(), graph.dst.tolist(), strict=True):
        heard[i].append(colours[j])
    return refine(colours, heard)


decalin, bicyclopentyl = map(Graph.from_smiles, ["C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1"])
both = batch([decalin, bicyclopentyl])
colours = [0] * 20
for step in range(1, 5):
    colours = by_neighbours(both, colours)
    assert Counter(colours[:10]) == Counter(colours[10:])
    print(f"round {step}: {sorted(colours[:10])} and {sorted(colours[10:])}")

# %%
panels = {"decalin": (decalin, colours[:10]), "bicyclopentyl": (bicyclopentyl, colours[10:])}
figure("10.colours", panels, title="Both end with four A, four B and two C")

# %% [markdown]
r"""
It never does. Round 1 finds the degrees, and round 2 finds who is next to a branching atom. After that no
colour splits, and once a round splits nothing, no later one can. Check it in the picture: in both
molecules every C has one C and two Bs around it, and every B has a C and an A.

Why does this matter for networks? A layer of message passing computes a node's new vector from its own
vector and the bag of its neighbours' vectors. Those are just the things in a node's note. So nodes of one
colour have one vector, layer after layer, and pooling gives both graphs the same answer. **No
message-passing network tells apart two graphs that colour refinement does not.** That includes lesson 3's
`gt` without its encodings, since attention along the edges is message passing too.

Let us try to break that rule with a strong network. **GINE** is lesson 6's GIN with edge features. It sums messages along the edges, and has all of a
transformer's other parts: residual sums, norms and feed-forward blocks. We give it ten layers, and a
**virtual node**, which hands every node a summary of the whole graph between two layers.
"""

# %%
twins = probe("twins", 20_000)  # more on this task in section 3; for now it only shapes the model
plain = both.replace(node_features=torch.zeros(20, 1).long(), edge_features=None)


def tells_apart(name, **options):
    model = build_model(name, twins, **options).double().eval()
    first, second = model(model.prepare(plain))
    return bool((first - second).abs() > 1e-12)


assert not tells_apart("gine", encoding="none", layers=10, virtual_node=True)
assert tells_apart("gine", encoding="random_walk")

# %% [markdown]
r"""
The two answers agree to twelve decimals. The second line shows a way out that you know already. An
encoding gives the nodes different colours *from the start*.

Now find such a pair yourself. **Edit the right-hand graph until neighbours can no longer tell it from the
ring of six, though it is another graph.** Step through the rounds as you go, and point at a node to see its
note. Then try the two other rules of hearing, which the next two sections are about.
"""

# %%
widget("10.refine")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Part the middle two nodes of the path, and close each half into a triangle. Now every node of both graphs
has two neighbours, so all stay A for ever. Message passing cannot even see that one graph is in two pieces.
With distances, one round is enough. With "all nodes", no colour ever splits unless the graphs differ in
size.

</details>

**Exercise 1 (medium).** Do a round with tensors in place of lists, and return only how many colours there
are afterwards. Each node hears its neighbours.
"""


# %%
def colours_after(A, colours):
    """A [N, N] is the adjacency matrix, and colours [N] are whole numbers from 0. Returns a number."""
    raise NotImplementedError


check("10.colours_after", colours_after)

# %%
quiz("10.deeper")

# %% [markdown]
r"""
## 2. Attention alone sees even less

Attention over all pairs lets every node hear every other. That sounds like more than hearing the
neighbours. Is it? Change one line of the refinement: each node now hears the bag of *all* the colours in its
graph.
"""


# %%
def by_all(graph, colours):
    own = graph.graph_id.tolist()
    bags = [[c for c, h in zip(colours, own, strict=True) if h == g] for g in own]
    return refine(colours, bags)


chain, star = Graph.from_smiles("CCCCC"), Graph.from_smiles("CC(C)(C)C")
pair = batch([chain, star])
everyone, neighbours = by_all(pair, by_all(pair, [0] * 10)), by_neighbours(pair, [0] * 10)
assert everyone == [0] * 10 and Counter(neighbours[:5]) != Counter(neighbours[5:])

panels = {"hearing all": (chain, everyone[:5]), "hearing all ": (star, everyone[5:])}
panels |= {
    "hearing neighbours": (chain, neighbours[:5]),
    "hearing neighbours ": (star, neighbours[5:]),
}
figure("10.colours", panels, title="A node that hears everyone cannot tell a chain from a star")

# %% [markdown]
r"""
The function never looked at an edge. **With no encoding and no bias, a transformer sees a bag of nodes.**
Whatever it knows of the graph, you must put in.

Our first probe, `neighbours`, makes that a task. Six of a tree's 12 nodes are marked, and the label is the
number of edges that join two marked nodes. The bag is the same for every example. We set GINE against **linear attention** alone,
which is lesson 7's `gps-no-gnn` with no encoding.

The probes' runs take half an hour, so they ship as a table, which `python -m experiments lesson10_probes` makes. On one
probe, all models have width 32 and the same steps and learning rate, and two layers unless we say otherwise.
Blue is the model that we expected to win, and red is a rival. Those have ten seeds each. At the right stand the mean error and the seconds that a run takes. We count the probe as
won only if **the winner's error is under half of the best rival's, in every seed**.
"""

# %%
runs = load_results("lesson10_probes")


def seeds_won(name):
    own = runs.query("probe == @name")
    winner = own.query("role == 'winner'").set_index("seed").test
    best_rival = own.query("role == 'rival'").groupby("seed").test.min()
    return (winner < best_rival / 2).sum()


assert seeds_won("neighbours") == 10
title = "Attention with no encoding cannot learn what two layers of messages can"
figure("10.probe", runs.query("probe == 'neighbours'"), xlabel="test error, in edges", title=title)

# %% [markdown]
r"""
Attention is no better than the trivial answer, which always says the median. That is one point to message
passing.

## 3. What distances add

Now let a node hear every other node *together with its distance*. This is what a bias from distances
offers, as in Graphormer. The neighbours are the nodes at distance 1, so this rule knows all that colour
refinement does. Does it know more?
"""


# %%
def by_distances(graph, colours):
    g = nx.Graph(graph.adjacency().numpy())
    heard = []
    for i in g:
        apart = nx.shortest_path_length(g, i)  # from each node that can be reached, to its distance
        heard.append([(distance, colours[j]) for j, distance in apart.items()])
    return refine(colours, heard)


colours = by_distances(both, [0] * 20)
assert len(set(colours[:10]) & set(colours[10:])) == 1

panels = {"decalin": (decalin, colours[:10]), "bicyclopentyl": (bicyclopentyl, colours[10:])}
figure("10.colours", panels, title="With distances, one round tells them apart")

# %% [markdown]
r"""
Only the branching atoms still look alike. Take an atom next to one, and count the atoms at distances 1, 2, 3 and 4.
In decalin there are 2, 3, 3 and 1, and in bicyclopentyl 2, 3, 2 and 2. That is enough.

**Exercise 2 (easy).** Those numbers are all that the first round uses. Compute them: for each node, how many
nodes are at each distance from 0 to `longest`?
"""


# %%
def distance_counts(spd, longest):
    """spd [N, N] holds the distances, and may hold infinity. Returns [N, longest + 1]."""
    raise NotImplementedError


check("10.distance_counts", distance_counts)

# %% [markdown]
r"""
That a model *can* tell two graphs apart does not mean that training will find out how. So here is the probe
`twins`. Each graph is two copies of a ring with side chains, joined by an edge. The nodes have random marks of 0 or 1,
the same in both copies. In half of the graphs, each ring is cut open next to the joining edge, and its loose end is tied to the
*other* copy. That turns a shape like bicyclopentyl's into one like decalin's, and changes no node's note. The label says
whether the rings are fused. Here is one example, before and after that cut. Each node shows its number above its mark.
"""

# %%
candidates = (twins.graph.select([g]) for g in range(100) if twins.labels[g] == 0)
separate = next(graph for graph in candidates if nx.girth(nx.Graph(graph.adjacency().numpy())) == 6)
before = nx.Graph(separate.adjacency().numpy())  # the rings are nodes 0 to 5, and 8 to 13
after = before.copy()
after.remove_edges_from([(5, 0), (13, 8)])
after.add_edges_from([(5, 8), (13, 0)])

marks = separate.node_features[:, 0]
for i in before:  # each node has the same marks around it as before
    assert sorted(marks[list(before[i])]) == sorted(marks[list(after[i])])

examples = {"separate": Graph.from_networkx(before), "fused": Graph.from_networkx(after)}
title = "The probe: are the two rings fused? Only the edges at nodes 5 and 13 have moved"
figure("molecules", examples, values=[marks, marks], decimals=0, title=title)

# %% [markdown]
r"""
Train the pair yourself, which takes about 20 seconds. gtutor's Graphormer normally starts out preferring near
nodes. We let its table of biases start at random, since here the far ones matter. Where will each curve end?
"""

# %% tags=["nbval-ignore-output"]
contestants = {
    "Graphormer": ("graphormer", {"heads": 8, "local_start": False}),
    "GINE, 6 layers, virtual node": (
        "gine",
        {"layers": 6, "virtual_node": True, "encoding": "none"},
    ),
}
recipe = Recipe(steps=800, batch_size=32, learning_rate=0.004, keep_best_of=8)

curves = {}
for label, (name, options) in contestants.items():
    model = build_model(name, twins, width=32, dropout=0.0, **options)
    curves[label] = [report.valid for report in train(model, twins, recipe)]

attention, messages = curves.values()
assert attention[-1] > 0.8 and max(messages) < 0.56

title = "Distances find the fused rings, and message passing stays at chance"
axes = {"xlabel": "step", "ylabel": "validation accuracy", "baseline": ("chance", 0.5)}
figure("lines", range(100, 801, 100), curves, title=title, **axes)

# %% [markdown]
r"""
We knew that the red curve could not rise. It is worth seeing all the same, because nothing in such a run warns
you: it just looks like a hard task. Here are all ten seeds, and in grey, with three seeds, one more arm.
"""

# %%
own = runs.query("probe == 'twins'")
assert seeds_won("twins") == 10 and own.query("arm == 'GINE, random walks'").test.max() < 0.02

title = "Distances solve it, but so does a cheap encoding"
figure("10.probe", own, xlabel="share of wrong test answers", title=title)

# %% [markdown]
r"""
The grey row spoils the party. Two layers of message passing with the random-walk encoding solve the task too,
and faster. **What was missing was information about structure, and attention is only one way to deliver it.**
So telling graphs apart is no reason by itself to pay for all pairs.

Nor do distances tell all graphs apart. And a bias only *reweights* the values, so if all the values are equal,
it changes nothing. That is one reason why Graphormer also adds the degrees to its input.

## 4. Too far

A second reason is reach. After $L$ layers a node has heard only from $L$ edges away. In the probe `distance`,
two of a long tree's 48 nodes are marked, and the label is their distance. Some node has to hear from both, and
the best placed is half-way between them. So six layers can measure up to 12. How often is that enough?
"""

# %%
trees = probe("distance", 2000)
beyond = (trees.labels > 12).float().mean()
assert 0.4 < beyond < 0.5

title = f"{beyond:.0%} of the pairs are too far apart for six layers"
axes = {
    "xlabel": "distance between the marked nodes",
    "baseline": ("the reach of six layers", 12.5),
}
figure("histograms", {"pairs": trees.labels}, bins=torch.arange(0.5, 42), title=title, **axes)

# %% [markdown]
r"""
Graphormer's two marked nodes hear each other in the first layer, with a weight that depends on their distance. For that, its
table has an entry for each distance up to 47.
Its rivals are a deep GCN, and GINE with a virtual node. In grey are GINE with no virtual node, at two depths, and lesson 5's two
linear models, which know distances only by way of at most 8 anchors. Guess the order.
"""

# %%
own = runs.query("probe == 'distance'")
means = own.groupby("arm").test.mean()
assert seeds_won("distance") == 10 and means.idxmin() == "GINE, 16 layers"
assert abs(means["GINE, 6 layers"] - means["GINE, 6 layers, virtual node"]) < 0.1
assert means["SAPDGT"] > means["SAPDGT, softmin"] > 1.8 * means["Graphormer"]
assert means["SAPDGT, softmin"] < means["GINE, 6 layers"]

title = "Two layers with exact distances beat six of messages, but not sixteen"
figure("10.probe", own, xlabel="test error, in edges", title=title)

# %% [markdown]
r"""
Against the two rivals of six layers, Graphormer wins in every seed. GCN is well ahead of the trivial answer, since "more than 12"
is itself a useful thing to know. GINE does much better still, and it is tempting to credit its virtual node. But the grey
row without one is just as good. GINE has probably found a shortcut. It can also measure how far each mark is from an *end* of the tree, up to 12, and
all our trees are about equally long. Even a made-up task can have more than one solution.

But **the expected winner is not the best**. Sixteen layers of plain message passing are, in 1.6 times the time. Where only
a little must travel, reach can be bought with depth, at one layer for every two edges. For a longer tree Graphormer needs only a
longer table, but it pays for all the pairs.

Of the two linear models, the soft minimum beats six layers of GINE, but has twice Graphormer's error. The published
form is worse, and in one seed much worse. Why? Lesson 5 bounded SAPD's *error*, and found it good for far pairs. Let us look at
what it says in these trees, where 8 anchors must share 48 nodes.
"""

# %%
true, through = [], []
for g in range(200):
    tree = trees.graph.select([g])
    anchors = next(a for k in range(1, 9) if len(a := greedy_dominating_set(tree, k)) <= 8)
    i, j = tree.node_features[:, 0].nonzero()[:, 0]
    true.append(trees.labels[g, 0])
    through.append(sapd(tree, anchors)[i, j])
excess = torch.stack(through) - torch.stack(true)
assert (excess == 0).float().mean() > 0.7 and 0.3 < excess.mean() < 0.6
near = torch.stack(true) <= 6
assert excess[near].mean() > 3 * excess[~near].mean()
print(
    f"mean excess: {excess.mean():.2f} edges in all, {excess[near].mean():.2f} for pairs up to 6 apart, {excess[~near].mean():.2f} for the others"
)

title = f"By way of an anchor, {(excess == 0).float().mean():.0%} of these distances are exact"
axes = {"xlabel": "SAPD less the true distance", "bins": torch.arange(-0.5, 9)}
figure("histograms", {"marked pairs": excess}, title=title, **axes)

# %% [markdown]
r"""
Near pairs take a detour, and that alone costs about as much as Graphormer's whole error. But both linear models
err by more than that, so something must also be lost later. SAPD is the *minimum* over the anchors, and a
minimum cannot ride along with linear attention. `sapdgt` averages over the anchors instead, and its bias does not
even depend on where the query is (lesson 5). The soft minimum mends that in part. A bias that is good enough to
say "near" or "far" need not be good enough to *measure*.

## 5. Too narrow, and nothing to match with

The third reason applies even when everything is within reach. The number of nodes that a node hears can double
with each layer, while its vector keeps its size. Their messages are squeezed through the same few nodes on the way.
This is **over-squashing**.

Below, every node of a tree has something to tell the one that asks, and each shows how many messages it must carry.
**Reach the goal. Then try the other two ways to travel. What does the virtual node cure, and what does it not?**
"""

# %%
widget("10.squash", Graph.from_networkx(nx.balanced_tree(2, 3)), most=4, budget=2)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

On each side, join the asking node to a node that shows 3. Adding such edges is called *rewiring*. The virtual node
makes every path short, but it then carries all the far messages itself, which is more than any node did before.
With attention, nobody carries anyone else's message.

</details>

**Exercise 3 (medium).** Let each layer replace a node's number by the mean over itself and its neighbours. After
some layers, node $i$'s number is a weighted sum of all the starting numbers. Return those weights. In the tree above,
which is `nx.balanced_tree(2, 3)`, you should find that after three layers node 0 hears just 1/48 of each leaf.
"""


# %%
def share_heard(A, layers):
    """A [N, N] has no self-loops. Returns [N, N], in which row i holds node i's weights."""
    raise NotImplementedError


check("10.share_heard", share_heard)

# %% [markdown]
r"""
The probe `lookup` asks for one message out of many. Eight of a tree's 12 nodes each hold a **key**, from 1
to 8, and a **value**. (These are data here, but they are about to meet their namesakes in attention.) One more node has only a key, and asks for the value that goes with it. Message passing has two ways to answer.
It can bring all the keys and values to the asker, through the narrow way. Or it can send the question out to all the others. Either way, some node must then learn to compare two keys.

For attention this is the very thing that it was made for. The asker's query matches one key, and that node's value
comes straight over. It does not even need the exact softmax. With keys that are rows of 0s and a 1, lesson 4's
moved brackets do it with no error. Here that is, by hand, on the first example.
"""

# %%
lookups = probe("lookup", 10)
key, value = lookups.graph.select([0]).node_features.T  # [12] each; 0 stands for none
asker = ((key > 0) & (value == 0)).nonzero().item()
print(f"keys   {key.tolist()}\nvalues {value.tolist()}\nnode {asker} asks for key {key[asker]}")

asks = torch.eye(9)[key]  # [12, 9]: the queries' features
holds = asks * (value > 0)[:, None]  # the keys' features: a node with no value offers no key
summary = holds.T @ value.float()  # [9]: one pass over the nodes files each value under its key
answers = asks @ summary  # [12]: and one more lets every node look its key up

assert asks[asker] @ holds.sum(dim=0) == 1  # attention's denominator, so we need not divide
assert answers[asker] == lookups.labels[0, 0] + 1  # the classes are numbered from 0
print(f"and gets the value {answers[asker]:.0f}")

# %% [markdown]
r"""
Notice that `summary` is a single object for the whole graph, just like a virtual node's vector. The difference is
that it has a *slot for each feature of the keys*, and that a query is multiplied into it. A virtual node could in
principle learn to imitate that, but nothing in its design helps it to. Will training find the lookup in either?
"""

# %%
own = runs.query("probe == 'lookup'")
assert seeds_won("lookup") == 10

title = "Linear attention learns the lookup, and message passing does not"
figure("10.probe", own, xlabel="share of wrong test answers", title=title)

# %% [markdown]
r"""
This is attention's clearest win. Linear attention, the very model that failed section 2's probe, gets nearly every answer
right in two layers. Graphormer gets them all. SAPDGT does too in one seed, and in the other two it is only part of the way
there. GCN learns next to nothing.
GINE is wrong three times in four, although the virtual node puts everything within its reach.

Be careful with the cause, though. Message passing has two handicaps: the narrow way, and having nothing like $q \cdot k$
with which to compare two keys. These trees are small, so the second probably counts for more, but this probe does not separate them. More steps or more width might overcome both, but attention
needed neither.

**Exercise 4 (medium).** Write the lookup for vectors, and for keys that several nodes hold. Each node gets the mean
of the values under the key that it asks for. Every key has at least one holder. Do not form a matrix of all pairs.
"""


# %%
def look_up(keys, values, asked):
    """keys and asked are [N, kinds], with one 1 in each row. values is [N, dim], and so is the result."""
    raise NotImplementedError


check("10.look_up", look_up)

# %%
quiz("10.hub")

# %% [markdown]
r"""
## 6. Real data

We built the probes to make a point. Do real tasks look like them? The best-known candidate is `peptides_func`, from
the Long Range Graph Benchmark. A peptide is a short protein: a long chain of atoms, which folds so that far parts
touch. Each of 15,535 has ten labels of yes or no, such as whether it kills microbes.

The next cell downloads 1 MB, and takes half a minute to read the molecules. They are for non-commercial use only.
If they cannot be had, a banner says so, and the two figures that look at the data show BACE.
"""

# %%
data = load_or_fall_back("peptides_func")

some = [data.graph.select([g]) for g in torch.randperm(len(data))[:150].tolist()]
spds = [anchor_distances(graph, range(graph.num_nodes)) for graph in some]
across = torch.stack([spd[spd < torch.inf].max() for spd in spds])
assert across.median() > 12

title = f"In {data.name}, a typical molecule is {across.median():.0f} bonds across"
axes = {"xlabel": "the longest distance in a molecule", "baseline": ("the reach of four layers", 8)}
figure("histograms", {"150 molecules": across}, title=title, **axes)

# %% [markdown]
r"""
The peptides are far beyond the reach of a usual network. Their score is **average precision**, which suits rare
labels. Rank the molecules by the model's answer. At each positive, note the **precision**: the share of positives
among the molecules down to there. Average those, and then average over the labels. A model that knows nothing scores
about the share of positives, and not 0.5.
"""

# %%
labels, ranked = torch.tensor([1.0, 0, 0, 1, 0]), torch.tensor([0.9, 0.7, 0.5, 0.3, 0.1])
precisions = labels.cumsum(0) / torch.arange(1, 6)  # down to each place
assert_close(precisions[labels == 1].mean().item(), average_precision(labels, ranked))

shares = data.labels.mean(dim=0)
guessing = average_precision(data.labels, torch.rand(data.labels.shape))
assert abs(guessing - shares.mean()) < 0.05

names = [
    re.sub("(anti|hyper|micro|bac|para)", "\\1-\n", name).split("_")[0]
    for name in data.task.targets
]
title = f"On {data.name}, guessing has an average precision of {shares.mean():.2f}"
figure("bars", names, {"yes": shares}, ylabel="share of the molecules", title=title)

# %% [markdown]
r"""
**Exercise 5 (easy).** A laboratory can test only $k$ molecules, and takes those with the highest scores. What share of
them are positive?
"""


# %%
def precision_at(labels, scores, k):
    """labels [n] are 0.0 or 1.0, and no two of scores [n] are equal. Returns a number."""
    raise NotImplementedError


check("10.precision_at", precision_at)

# %% [markdown]
r"""
When the benchmark came out in 2022, it seemed to settle the matter: transformers were far ahead. A year later,
Tönshoff and others gave the message-passing networks the same care, with residual sums, norms, an encoding, a deeper
last block and a search over settings. These are the published scores, from long runs of far larger models than ours. GRIT is a later transformer,
with a learned vector for every pair of nodes.
"""

# %%
published = {"GCN, 2022": 0.593, "GPS": 0.653, "GCN, tuned": 0.686, "GRIT": 0.699}
title = "Published: tuning took a GCN past GPS, and nearly to the best transformer"
figure(
    "bars",
    list(published),
    {"published": list(published.values())},
    ylabel="test average precision",
    decimals=3,
    title=title,
)

# %% [markdown]
r"""
The tuned GCN has no attention at all, and closes nearly nine tenths of the gap between the first GCN and GRIT. So how far must a model
see? We can ask that directly, with models that differ in their reach. They have no encoding, since that would see further.

| model | an atom hears from |
|---|---|
| an MLP | no other atom |
| GINE, with 2 or 6 layers | the atoms within 2 or 6 bonds |
| GPS, with 2 layers of such messages and linear attention beside them | the whole molecule |
| lesson 3's forest | the atoms within 2 bonds, whose fragment it counts |

Each network has width 64 and trains for 20 epochs, which is far less than the published ones had. `python -m experiments lesson10_peptides` makes the
table, with two seeds each. **Where will the forest land?**
"""

# %%
ladder = load_results("lesson10_peptides")
order = ["MLP", "GINE, 2 layers", "GINE, 6 layers", "GPS, 2 layers", "forest"]
for part in ("valid", "test"):
    assert ladder.groupby("arm")[part].mean()[order].is_monotonic_increasing
assert ladder.query("arm == 'forest'").test.min() > max(published.values())

title = "More reach helps the networks, and yet counting small fragments beats them all"
figure("10.ladder", ladder, order, baseline=("GRIT, as published", published["GRIT"]), title=title)

# %% [markdown]
r"""
Look at the networks alone, and you would say that this task needs reach. Each step up helps, and attention helps more than four more layers
of messages do. But the forest sees only two bonds far, and it beats them all, and every published score above as well. So
whatever the reach bought, a model can do better without it. Perhaps attention only gave GPS an early summary of the molecule, or more weights.

How can that be, on graphs that are 50 bonds across? Because **a long graph is not the same as a long-range
task**. Pooling and counting already gather findings from the whole molecule. If the label depends mostly on *which* short pieces a
peptide has, and how many of each, no two far atoms ever need to meet.
"""

# %%
quiz("10.long")

# %% [markdown]
r"""
## 7. A guide to choosing

Start with a trivial answer, a model that sees no edges, and a well-equipped message-passing network such as `gine`. For molecules, add lesson
3's forest. Then ask what they are missing.

| you find that | try | because |
|---|---|---|
| you have a small table of molecules | `gt-pretrained`, beside a Gaussian process | lesson 13: pre-training gains more than size does |
| neighbours share labels, and labels are few | smoothing | lesson 7: an MLP with it matched every transformer |
| rings or other shapes matter | an encoding, in any model | section 3: it did as well as distances, in less time |
| a summary of the whole graph matters | a virtual node | it costs next to nothing, but is no cure for sections 4 and 5 |
| nodes must find each other by their *content* | attention; linear will do | section 5 |
| exact distances between far nodes matter, and graphs are small | exact attention with a bias, or many layers | section 4 |
| graphs have many thousands of nodes | message passing, with linear or sparse attention beside it | all pairs cost $N^2$ |
| one graph is too large for a step | neighbour sampling, or hop tokens | lesson 15: a step then costs the same on any graph |
| you want missing edges | a model of pairs | lesson 14: a vector for each node cannot count common neighbours |

Whichever you add, take it out again and measure the difference. If your task is like none of the probes, write a probe that
is like your task. Lesson 12 writes one in five lines, and an answer takes seconds.

## What to remember

- Message passing tells apart no more than colour refinement does, at any depth.
- Attention with no encoding sees only a bag of nodes, which is less.
- Distances add to both, but so does an encoding, which needs no attention.
- A task can be too far for message passing, or too narrow, or need a match by content. Depth cures the first. A virtual node makes every path short, and yet solved neither `distance` nor `lookup`.
- Linear attention keeps the lookup by content. With anchors, it measures distances only roughly.
- On real data, most of a transformer's lead may come from its other parts, and from tuning. Give the rival the same, and try one that is no network at all.
"""

# %%
tally("10")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. We chose each probe's size so that the effect shows. How would the `distance` probe come out on trees of 20 nodes, or of 200?
   What does that say about any benchmark?
2. Name a real task that is a lookup by key. Would a benchmark of molecules ever reveal it?
3. A model that tells *all* graphs apart can also learn any training set by heart. When might you want it to tell fewer apart?

**Next.** [Lesson 11](11_the_field_today.ipynb) builds the models that today's papers compare with, and puts them to such tests.

**Sources, and to read on.** The limit of message passing is from Xu and others, *How Powerful are Graph Neural Networks?*, and
Morris and others, *Weisfeiler and Leman Go Neural* (both 2019). Refinement with distances is from Zhang and others, *Rethinking the
Expressive Power of GNNs via Graph Biconnectivity* (2023). Over-squashing and its probe are from Alon and Yahav, *On the Bottleneck of
Graph Neural Networks* (2021). More probes are in Müller and others, *Attending to Graph Transformers*. The peptides are from Dwivedi and
others, *Long Range Graph Benchmark* (2022), and the published scores from Tönshoff and others, *Where Did the Gap Go?* (2023).
Our GINE's recipe is from Luo, Shi and Wu, *Can Classic GNNs Be Strong Baselines for Graph-level Tasks?* (2025).
That counting fragments beats the networks there was found by Adamczyk, Ludynia and Czech, *Molecular Fingerprints Are Strong Models for
Peptide Function Prediction* (2025).
"""
