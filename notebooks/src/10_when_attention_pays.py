# %% [markdown]
r"""
# 10 · When attention pays

**When should you use a graph transformer at all?** So far, simple baselines have done surprisingly
well. A random forest beat our transformer in lesson 3, and an MLP with smoothing matched every
transformer in lesson 7. In this lesson we look for tasks on which attention has a *reason* to win.
We test each reason with a **probe**: a synthetic task that needs one ability and little else. Then
we ask whether these abilities matter on real data.

After this lesson you will be able to

- work out by hand whether message passing can tell two graphs apart,
- say what attention sees with no encoding, and what distances add,
- say whether message passing fails because nodes are too far apart or because of a bottleneck, and
- choose a first model for a new task, and the baseline that it has to beat.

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

<!-- slide: If a network gives two graphs the same output, whatever its weights, it cannot learn different labels for them. -->

Suppose that a network gives two graphs the same output, *whatever its weights*. Then it cannot
learn any task in which their labels differ. You met such a pair in lesson 3: decalin, with two
fused rings of six atoms, and bicyclopentyl, with two separate rings of five. A simple algorithm
finds such pairs without any network.

The algorithm is **colour refinement**, also known as the Weisfeiler-Leman test, or 1-WL. It gives
every node a **colour**, which is just a name for a group of nodes. A **bag**, or multiset, is a
list in which repeats count but order does not.

<!-- slide: **Colour refinement**, or the Weisfeiler-Leman test. A **bag** is a list in which repeats count but order does not. -->

1. At first, nodes with equal features get the same colour.
2. In each round, every node makes a *note*: its own colour, and the bag of its neighbours' colours.
3. Nodes with equal notes get the same new colour. Nodes with different notes get different colours.
4. Two graphs are *told apart* if, in some round, the bags of all their nodes' colours differ.

If the edges have features, the note pairs each neighbour's colour with the edge's feature. Here we
ignore all features, so every node starts with the same colour. We refine both molecules as one
batch, so that a colour means the same in both. How many rounds will it take to tell them apart?

<!-- slide: One round: equal notes get equal colours. -->
"""


# %%
def refine(colours, received):
    """received[i] lists what node i receives. Returns the new colours, as numbers from 0."""
    notes = [(own, *sorted(bag)) for own, bag in zip(colours, received, strict=True)]
    palette = sorted(set(notes))
    return [palette.index(note) for note in notes]


def by_neighbours(graph, colours):
    received = [[] for _ in colours]
    for j, i in zip(graph.src.tolist(), graph.dst.tolist(), strict=True):
        received[i].append(colours[j])
    return refine(colours, received)


decalin, bicyclopentyl = map(Graph.from_smiles, ["C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1"])
both = batch([decalin, bicyclopentyl])
colours = [0] * 20
for step in range(1, 5):
    colours = by_neighbours(both, colours)
    assert Counter(colours[:10]) == Counter(colours[10:])
    print(f"round {step}: {sorted(colours[:10])} and {sorted(colours[10:])}")

# %%
panels = {"decalin": (decalin, colours[:10]), "bicyclopentyl": (bicyclopentyl, colours[10:])}
figure(
    "10.colours", panels, title="Both molecules end with the same colours: four A, four B and two C"
)

# %% [markdown]
r"""
Colour refinement never tells the two molecules apart. Round 1 separates the atoms by degree. Round
2 finds the atoms next to a branching atom. Round 3 splits no colour, and after such a round nothing
can change. Check this in the picture. In both molecules, every C has one C and two Bs as
neighbours, and every B has a C and an A.

Why does this matter for networks? A layer of message passing computes a node's new vector from its
own vector and the bag of its neighbours' vectors. A node's note holds the same information. So
nodes of the same colour have the same vector in every layer, and pooling gives both graphs the same
output. **If colour refinement cannot tell two graphs apart, no message-passing network can.** That
includes lesson 3's `gt` without its encodings, since attention along the edges is message passing
too.

Let us test this limit with a strong network. **GINE** is lesson 6's GIN with edge features. It sums
messages along the edges. It has no attention, but it has a transformer's other parts: residual
connections, norms and feed-forward blocks. We give it ten layers and a **virtual node**. This extra
node is joined to all the others. Between layers, it gives every node a summary of the whole graph.

<!-- slide: **GINE** is a strong message-passing network. We add a **virtual node**, which summarises the graph for every node. The two molecules still get equal outputs. -->

<!-- slide code: none -->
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
The two outputs agree to twelve decimals. The second assertion shows that the random-walk encoding
solves the problem. An encoding gives the nodes different colours *from the start*.

Now find such a pair yourself. **Edit the right-hand graph until colour refinement cannot tell it
from the ring of six, although it is a different graph.** Step through the rounds as you go, and
point at a node to see its note. Then try the two other choices under "a node receives from". The next two
sections explain them.
"""

# %%
widget("10.refine")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Remove the edge in the middle of the path. Then join the two ends of each half, to make two
triangles. Now every node of both graphs has two neighbours, so all nodes keep the colour A. Message
passing cannot even detect that one graph is in two pieces. With distances, one round tells the
graphs apart. With "all nodes", no colour ever splits unless the graphs differ in size.

</details>

**Exercise 1 (medium).** Do one round of colour refinement with tensors instead of lists. Return the
number of different colours after that round.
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

<!-- slide: With attention over all pairs, each node receives the bag of *all* the colours in its graph. Does that tell more graphs apart? -->

Attention over all pairs lets every node receive a message from every other node. Does that tell more
graphs apart than messages from the neighbours alone? To find out, we change one line of the refinement. Each node now
receives the bag of *all* the colours in its graph.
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

panels = {"from all nodes": (chain, everyone[:5]), "from all nodes ": (star, everyone[5:])}
panels |= {
    "from neighbours": (chain, neighbours[:5]),
    "from neighbours ": (star, neighbours[5:]),
}
figure("10.colours", panels, title="Messages from all nodes cannot tell a chain from a star")

# %% [markdown]
r"""
`by_all` never reads an edge. **With no encoding and no bias, a transformer sees only a bag of
nodes.** Any information about the structure must come from you.

Our first probe, `neighbours`, tests this. Six of a tree's 12 nodes are marked, and the label is the
number of edges that join two marked nodes. So every example has the same bag of nodes. We compare
GINE with **linear attention** alone, which is lesson 7's `gps-no-gnn` with no encoding.

<!-- slide: The probe `neighbours`: six of a tree's 12 nodes are marked. How many edges join two marked nodes? -->

Training on all the probes takes half an hour, so we load stored results, made by
`python -m experiments lesson10_probes`. On each probe, all models have width 32, the same number of
steps and the same learning rate. They have two layers unless we say otherwise.

In the figures, blue is the model that we expected to win, and red is a rival. Each has ten seeds.
The numbers at the right are the mean error and the seconds for one run. We count a win only if
**the winner's error is under half of the best rival's, in every seed**.

<!-- slide: GINE against linear attention with no encoding. Blue is the model that we expected to win, and red is a rival. Each dot is one seed. -->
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
Attention is no better than the trivial answer, which is always to predict the median. Message
passing wins this probe.

## 3. What distances add

Now let a node receive every other node's colour *together with its distance*. An attention bias from distances,
as in Graphormer, gives a node this information. The neighbours are the nodes at distance 1. So if
colour refinement tells two graphs apart, this rule does too. Can it tell other graphs apart as
well?

<!-- slide: Graphormer's bias gives attention the distances. Can distances tell decalin from bicyclopentyl? -->
"""


# %%
def by_distances(graph, colours):
    g = nx.Graph(graph.adjacency().numpy())
    received = []
    for i in g:
        apart = nx.shortest_path_length(g, i)  # from each node that can be reached, to its distance
        received.append([(distance, colours[j]) for j, distance in apart.items()])
    return refine(colours, received)


colours = by_distances(both, [0] * 20)
assert len(set(colours[:10]) & set(colours[10:])) == 1

panels = {"decalin": (decalin, colours[:10]), "bicyclopentyl": (bicyclopentyl, colours[10:])}
figure("10.colours", panels, title="With distances, one round tells them apart")

# %% [markdown]
r"""
Only the branching atoms still have the same colour in both molecules. Take an atom next to a
branching atom, and count the atoms at distances 1, 2, 3 and 4 from it. In decalin there are 2, 3, 3
and 1. In bicyclopentyl there are 2, 3, 2 and 2. The counts differ, so the colours differ.

**Exercise 2 (easy).** The first round uses only these counts. Compute them: for each node, how many
nodes are at each distance from 0 to `longest`?
"""


# %%
def distance_counts(spd, longest):
    """spd [N, N] holds the distances, and may hold infinity. Returns [N, longest + 1]."""
    raise NotImplementedError


check("10.distance_counts", distance_counts)

# %% [markdown]
r"""
A model may be *able* to tell two graphs apart, and still fail to learn to do so. The probe `twins`
tests whether training succeeds. Each graph has two copies of a ring with side chains, joined by an
edge. The nodes have random marks of 0 or 1, the same in both copies.

In half of the graphs, we cut each ring next to the joining edge, and connect the loose end to the
*other* copy. This turns two separate rings, as in bicyclopentyl, into two fused rings, as in
decalin. No node's note changes. The label says whether the rings are fused. Here is one example,
before and after the change. Each node shows its number above its mark.

<!-- slide: The probe `twins`: are a graph's two rings separate or fused? Colour refinement cannot tell the two cases apart. -->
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
The next cell trains Graphormer and GINE on this probe, in about 20 seconds. gtutor's Graphormer
normally starts with biases that favour near nodes. Far nodes matter here, so we start with random
biases. What accuracy will each model reach?

<!-- slide: We train Graphormer, and GINE with six layers and a virtual node. What accuracy will each reach? -->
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
Colour refinement told us that GINE's curve could not rise. The curve alone would not show this: an
impossible task looks the same as a hard one. The next figure shows all ten seeds. It adds, in grey
and with three seeds, GINE with the random-walk encoding.
"""

# %%
own = runs.query("probe == 'twins'")
assert seeds_won("twins") == 10 and own.query("arm == 'GINE, random walks'").test.max() < 0.02

title = "Distances solve it, but so does a cheap encoding"
figure("10.probe", own, xlabel="share of wrong test answers", title=title)

# %% [markdown]
r"""
With the random-walk encoding, two layers of message passing solve the task too, and in less time.
**Message passing lacked information about the structure, and an encoding can supply it without
attention.** So the need to tell graphs apart does not by itself justify the cost of all pairs.

Distances have limits too. They do not tell all graphs apart. And a bias only *reweights* the
values, so it changes nothing if all the values are equal. That is one reason why Graphormer also
adds the degrees to its input.

## 4. Too far

<!-- slide: After $L$ layers of message passing, a node depends only on nodes at most $L$ edges away. That is its *reach*. -->

A second reason to use attention is *reach*. After $L$ layers of message passing, a node depends only on nodes at most $L$ edges away. In the probe `distance`, two of a ring's 48 nodes are
marked, and the label is the distance between them, from 1 to 24. To measure it, some node must
receive messages from both marked nodes. The first node to do so is half-way between them. So six
layers can measure distances up to 12.

<!-- slide: The probe `distance`: how far apart are a ring's two marked nodes? Messages from both must reach some node, so six layers can measure up to 12. -->

A probe must have no **shortcut**: a way to get the label without the ability that it tests. On a
path, a network could measure each mark's distance from the nearest end, and subtract both from the
path's length. No node would need messages from both marks. A ring has no ends. To check that it has
no other shortcut, we run six rounds of colour refinement, with the marks as the first colours.
Which distances will it tell apart?

<!-- slide: A **shortcut** gives the label without the ability that the probe tests. Which distances do six rounds of colour refinement tell apart? -->
"""

# %%
ring = Graph.from_networkx(nx.cycle_graph(48))
copies = batch([ring] * 24)  # one for each distance, with marks on nodes 0 and `apart`
colours = [int(i in (0, apart)) for apart in range(1, 25) for i in range(48)]
for _ in range(6):
    colours = by_neighbours(copies, colours)

bags = {apart: Counter(colours[48 * (apart - 1) : 48 * apart]) for apart in range(1, 25)}
alike = [apart for apart, bag in bags.items() if list(bags.values()).count(bag) > 1]
assert alike == list(range(13, 25)) and all(bags[apart] == bags[24] for apart in alike)
print(f"These distances all give the same bag of colours: {alike}")

# %% [markdown]
r"""
Each distance up to 12 has a bag of its own, and all the longer distances share one. A ring looks
the same from every node, so it does not matter where the first mark is. So, as section 1 showed,
six layers of message passing must give *one* answer for all the far pairs, even with a virtual
node.

The best single answer is the median of the far pairs' distances. So we can compute a **lower bound**
on the test error of any such network, before we train it. The bound is the error of a model that is
exact on the near pairs, and answers that median on the far pairs.

<!-- slide: Six layers must give one answer for all distances over 12, even with a virtual node. That gives a **lower bound** on their error. -->
"""

# %%
rings = probe("distance", 5000)
distances = rings.labels[rings.split["test"], 0]
far = distances[distances > 12]
bound = ((far - far.median()).abs().sum() / len(distances)).item()
beyond = len(far) / len(distances)
assert 0.4 < beyond < 0.5

title = (
    f"{beyond:.0%} of the pairs are too far for six layers, so the error is at least {bound:.2f}"
)
axes = {
    "xlabel": "distance between the marked nodes",
    "baseline": ("the reach of six layers", 12.5),
}
figure("histograms", {"test pairs": distances}, bins=torch.arange(0.5, 25), title=title, **axes)

# %% [markdown]
r"""
In Graphormer, the two marked nodes attend to each other in the first layer, with a weight that
depends on their distance. We give its table of biases an entry for every distance. Its rivals have
six layers: a GCN, and GINE with a virtual node.

Four more models are in grey, with three seeds. Two are GINE with no virtual node, with 6 and 16
layers. The other two are lesson 5's models with linear attention, which know distances only through
at most 8 anchors. Which models will get below the bound?

<!-- slide: Graphormer has two layers and exact distances. Message passing has 6 or 16 layers. SAPDGT knows distances through 8 anchors. Which will get below the bound? -->
"""

# %%
own = runs.query("probe == 'distance'")
means = own.groupby("arm").test.mean()
six_layers = own.arm.str.contains(", 6 layers")
deep = own.arm == "GINE, 16 layers"
assert own.test[six_layers].min() >= bound > 2 * own.test[~six_layers & ~deep].max()
assert max(means["GINE, 6 layers"], means["GINE, 6 layers, virtual node"]) < bound + 0.1
assert (own.test[deep] < bound / 2).sum() == 2 and own.test[deep].max() > own.trivial.max()
assert seeds_won("distance") == 10
assert means["SAPDGT"] > means["SAPDGT, softmin"] > 2 * means["Graphormer"]

title = "Six layers cannot get below the bound, and attention does so in every seed"
line = ("the bound for six layers", bound)
figure("10.probe", own, xlabel="test error, in edges", bound=line, title=title)

# %% [markdown]
r"""
Graphormer beats both rivals in every seed. GINE with six layers ends just above the bound, with or
without a virtual node. It has learned nearly all that it can, so more training or wider layers
would hardly help. GCN has the same bound, and stays well above it.

With 16 layers, GINE can reach every pair, and two of its three seeds get far below the bound. The
third is worse than the trivial answer. So **more layers can supply the reach, but here they are
less reliable than attention.** Message passing needs one layer for every two edges between the
marks. On a longer ring, Graphormer needs only a longer table of biases, but it must compute a score
for every pair.

<!-- slide: More layers can supply the reach, but one run in three failed. Graphormer needs no more layers, but must score every pair. -->

This probe has two limits. First, apart from the numbering of the nodes, it has only 24 different
graphs, and all of them occur in training. So it does not test whether a model generalises to new
graphs. Second, most nodes of a ring have the same vector, which makes BatchNorm's running averages
unreliable. So for every model in this figure, we recomputed BatchNorm's statistics on 500 training
graphs after training. The failure with 16 layers may come from BatchNorm too.

Now look at the two linear models. Both get well below the bound with two layers, but their mean
errors are over twice Graphormer's. Is the cause SAPD, the distance through an anchor? Lesson 5
bounded SAPD's error, and found SAPD accurate for far pairs. Let us measure that error for all the
pairs of the ring, with at most 8 anchors.

<!-- slide: SAPDGT is worse than Graphormer. Are its distances through an anchor (SAPD) inaccurate? -->
"""

# %%
anchors = next(a for k in range(1, 9) if len(a := greedy_dominating_set(ring, k)) <= 8)
i, j = torch.triu_indices(48, 48, offset=1)  # every pair, once
true = anchor_distances(ring, range(48))[i, j]
excess = sapd(ring, anchors)[i, j] - true
near = true <= 6
assert (excess == 0).float().mean() > 0.7 and excess[~near].max() == 0 < excess[near].mean()
print(
    f"mean excess: {excess.mean():.2f} edges in all, {excess[near].mean():.2f} for pairs up to 6 apart, {excess[~near].mean():.2f} for the others"
)

title = f"By way of an anchor, {(excess == 0).float().mean():.0%} of these distances are exact"
axes = {"xlabel": "SAPD minus the true distance", "bins": torch.arange(-0.5, 7)}
figure("histograms", {"pairs": excess}, title=title, **axes)

# %% [markdown]
r"""
For a far pair, an anchor lies on the shortest path, so SAPD is exact. For a near pair, the path
through an anchor is often a detour. The mean excess is 0.26 edges, so these detours may explain
part of the linear models' error.

There is a second possible cause. SAPD is a *minimum* over the anchors. A minimum does not factor
into a query term and a key term, which linear attention needs. So `sapdgt` averages over the
anchors instead, and its bias does not even depend on where the query is (lesson 5). The soft
minimum partly corrects this, and has the lower mean error. With three seeds, that is only weak
evidence.

<!-- slide: SAPD is mostly exact. But it is a minimum over anchors, and a minimum does not factor into the query term and key term that linear attention needs. -->

## 5. Too narrow

<!-- slide: **Over-squashing**: many messages must pass through a few nodes, whose vectors have a fixed size. -->

The third reason to use attention applies even when every node is within reach. The number of nodes
that a node depends on can double with each layer, while its vector keeps the same size. All their
messages must pass through the same few nodes, which form a bottleneck, and information is lost
there. This is **over-squashing**.

In the widget, every node of a tree sends a message to the same node, the *asking node*. Each node
shows how many messages it must carry. **Add edges to reach the goal. Then try the virtual node, and
attention. Which problem does the virtual node solve, and which remains?**
"""

# %%
widget("10.squash", Graph.from_networkx(nx.balanced_tree(2, 3)), most=4, budget=2)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

On each side of the tree, join the asking node to a node that shows 3. Adding such edges is called
*rewiring*. The virtual node makes every path short. But it carries all the far messages itself,
which is more than any node carried before. With attention, every message travels directly, so no
node carries another's message.

</details>

**Exercise 3 (medium).** Each node starts with one number. Each layer replaces that number by the
mean over the node and its neighbours. After some layers, node $i$'s number is a weighted sum of all
the starting numbers. Return those weights. The tree above is `nx.balanced_tree(2, 3)`. There, after
three layers, node 0 should give each leaf a weight of only 1/48.
"""


# %%
def share_heard(A, layers):
    """A [N, N] has no self-loops. Returns [N, N], in which row i holds node i's weights."""
    raise NotImplementedError


check("10.share_heard", share_heard)

# %% [markdown]
r"""
The probe `lookup` asks for one message out of many. Eight of a tree's 12 nodes each hold a **key**,
from 1 to 8, and a **value**. (These are input features, which attention can turn into its own keys
and values.) One more node, the *asker*, has only a key. The label is the value that is stored with
that key.

Message passing has two ways to solve this. It can bring all the keys and values to the asker,
through the bottleneck. Or it can send the asker's key to all the other nodes. In both cases, some
node must then learn to compare two keys.

<!-- slide: The probe `lookup`: eight nodes each hold a key and a value. Another node has only a key, and must find the value stored with it. -->

Attention was designed for this task. The asker's query matches one node's key, and the asker
receives that node's value directly. The softmax is not even needed. A *one-hot* vector has a single
1, and 0s elsewhere. With one-hot keys, lesson 4's linear attention does this lookup exactly. The
next cell does so on the first example, with no training.

<!-- slide: With one-hot keys, linear attention does this lookup exactly. -->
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
Notice that `summary` is one vector for the whole graph, like a virtual node's vector. But `summary`
has a *separate entry for each possible key*, and a dot product with the query selects the right
entry. A virtual node could in principle learn to do the same, but its design does not help it. Will
either model learn the lookup?

<!-- slide: Linear attention and a virtual node both summarise the graph. Only attention multiplies the summary by a query. Will either learn the lookup? -->
"""

# %%
own = runs.query("probe == 'lookup'")
assert seeds_won("lookup") == 10

title = "Linear attention learns the lookup, and message passing does not"
figure("10.probe", own, xlabel="share of wrong test answers", title=title)

# %% [markdown]
r"""
This is attention's clearest win. Linear attention failed section 2's probe, but here it gets nearly
every answer right with two layers. Graphormer gets them all. SAPDGT gets them all in one seed, and
learns the task only partly in the other two. GCN learns almost nothing. GINE is wrong three times
in four, although its virtual node puts every node within reach.

This result does not show *why* message passing fails. The cause could be a bottleneck, or the number
of edges between the asker and the *holders*, which are the nodes with a value. Or message passing
might be unable to learn to compare two keys, since it has no product like $q \cdot k$.

To separate these causes we need a **control**: an experiment that changes only one of them. We put
the same keys and values on two trees of 17 nodes. In both, every holder is two edges from the
asker. In `lookup-wide`, each holder has its own path to the asker. In `lookup-narrow`, all eight
paths share one node.

<!-- slide: Why does message passing fail? A **control** keeps the keys, the values and the distance to the asker, and changes only the bottleneck. -->
"""

# %%
trees = {name: probe(name, 10).graph.select([0]) for name in ("lookup-wide", "lookup-narrow")}
assert_close(trees["lookup-wide"].node_features, trees["lookup-narrow"].node_features)

figure("10.relays", trees, title="The same lookup at the same depth, without and with a bottleneck")

# %% [markdown]
r"""
We train GINE with six layers on each tree, with ten seeds. It has no virtual node, which would add
a second path. If it cannot learn to compare keys, it will fail on both trees. If the bottleneck is
the obstacle, it will fail only on the narrow tree. Which do you expect?

<!-- slide: If GINE cannot learn to compare keys, it will fail on both trees. If the bottleneck is the obstacle, it will fail only on the narrow one. -->
"""

# %%
errors = {name: runs.query("probe == @name").test for name in trees}
assert errors["lookup-wide"].max() == 0 and errors["lookup-narrow"].min() > 0.5

title = "GINE learns to compare keys, but not through a bottleneck"
axes = {"xlabel": "share of wrong test answers", "baseline": ("guessing", 7 / 8)}
figure("dots", errors, title=title, **axes)

# %% [markdown]
r"""
On the wide tree, GINE gets every test answer right. So message passing *can* learn to compare keys.
On the narrow tree, the same model is wrong in more than half of its answers, in every seed. The
keys and the holders' distance from the asker are the same, so **the bottleneck alone is enough to
make message passing fail**. In the wide tree, each middle node receives messages from the asker and
from just one holder. In the narrow tree, one node gets the sum of all nine messages.

The control does not show that the bottleneck is the only obstacle in `lookup`, whose paths are also
longer. And unlike the bound of section 4, this failure is not a proven limit. More training steps
or wider layers might overcome it, but attention needed neither.

**Exercise 4 (medium).** Write the lookup for values that are vectors, and for keys that several
nodes hold. Each node asks for one key, and gets the mean of the values stored with that key. At
least one node holds each key. Do not form a matrix of all pairs.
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

<!-- slide: Do real tasks need long reach? In `peptides_func`, each of 15,535 short proteins has ten yes-or-no labels. -->

We designed each probe to show one effect. Do real tasks show the same effects? The best-known
candidate is `peptides_func`, from the Long Range Graph Benchmark. A peptide is a short protein: a
long chain of atoms, which folds so that distant parts touch. Each of the 15,535 peptides has ten
yes-or-no labels, such as whether it kills microbes.

The next cell downloads 1 MB, and takes half a minute to read the molecules. The data are for
non-commercial use only. If the download fails, a banner says so, and the next two figures show BACE
instead.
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
A peptide is far longer than the reach of a usual network. The benchmark's metric is **average
precision**, which suits rare labels. Rank the molecules by the model's output. At each positive
molecule, compute the **precision**: the share of positives among the molecules ranked down to that
one. Average these precisions, and then average over the labels. Random guessing scores about the
share of positives, not 0.5.

<!-- slide: **Average precision**: rank the molecules by the model's output. At each positive, take the share of positives so far. Average those shares. -->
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
When the benchmark appeared in 2022, transformers were far ahead of message passing. A year later,
Tönshoff and others tuned the message-passing networks with the same care. They added residual
connections, norms, an encoding and a deeper output block, and searched over the settings. The
figure shows published scores, from long runs of far larger models than ours. GRIT is a later
transformer, with a learned vector for every pair of nodes.

<!-- slide: In 2022, transformers such as GPS were far ahead on this benchmark. A year later, Tönshoff and others tuned a GCN with the same care. -->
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
The tuned GCN has no attention, yet it closes nearly nine tenths of the gap between the first GCN
and GRIT. So how much reach does this task need? We compare models that differ in their reach. They
get no encoding, since an encoding would add information from further away.

<!-- slide: How much reach does this task need? We compare models with no encoding. -->

| model | an atom depends on |
|---|---|
| an MLP | no other atom |
| GINE, with 2 or 6 layers | the atoms within 2 or 6 bonds |
| GPS, with 2 layers of message passing and linear attention | the whole molecule |
| lesson 3's random forest, which counts fragments | the atoms within 2 bonds |

Each network has width 64 and trains for 20 epochs, far fewer than the published models. We load
stored results with two seeds for each model, made by `python -m experiments lesson10_peptides`. How
will the random forest compare with the networks?

<!-- slide: The random forest has a reach of only two bonds. How will it compare with the networks? -->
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
The networks alone suggest that this task needs reach. Each increase in reach helps, and attention
helps more than four extra layers of message passing. But the random forest has a reach of only two
bonds. It beats all our networks, and every published score above. So a model can do better without
long reach. Perhaps attention helped GPS only by giving it an early summary of the molecule, or more
weights.

How can the forest win, on graphs that are about 50 bonds across? **A long graph does not imply a
long-range task.** Pooling and counting already collect local information from the whole molecule.
The label may depend mostly on *which* short fragments a peptide has, and how many of each. Then
distant atoms never need to exchange messages.

<!-- slide: If a label depends only on which short fragments occur, pooling and counting are enough. Distant atoms never need to exchange messages. -->

<!-- slide: -->
"""

# %%
quiz("10.long")

# %% [markdown]
r"""
## 7. A guide to choosing

<!-- slide: Start with a trivial answer, a model that sees no edges, and a strong message-passing network. For molecules, add a random forest. -->

Start with three baselines: a trivial answer, a model that sees no edges, and a strong
message-passing network such as `gine`. For molecules, add lesson 3's random forest. Then ask what
these baselines lack.

<!-- slide: Then ask what the baselines lack. -->

| you find that | try | because |
|---|---|---|
| you have few labelled molecules | `gt-pretrained`, and a Gaussian process | lesson 13: pre-training helps more than a larger model does |
| neighbours share labels, and labels are few | smoothing | lesson 7: an MLP with smoothing matched every transformer |
| rings or other shapes matter | an encoding, in any model | section 3: it did as well as distances, in less time |
| a summary of the whole graph matters | a virtual node | it costs almost nothing, though it solved neither `distance` nor `lookup` |
| nodes must find each other by their *content* | attention, which may be linear | section 5: it learned the lookup on trees where message passing did not |
| exact distances between far nodes matter, and graphs are small | exact attention with a bias, or many layers | section 4: both measured distances, and attention did so in every seed |
| graphs have many thousands of nodes | message passing, with linear or sparse attention beside it | all pairs cost $N^2$ |
| one graph is too large for a training step | neighbour sampling, or hop tokens | lesson 15: a step then costs the same on any graph |
| you want to predict missing edges | a model that scores pairs | lesson 14: a vector for each node cannot count common neighbours |

Whatever part you add, also train without it, and measure the difference. If your task is like none
of the probes, write a probe that is like your task. Lesson 12 writes one in five lines, and trains
on it in seconds.

## What to remember

- At any depth, message passing tells apart no more graphs than colour refinement does.
- Attention with no encoding sees only a bag of nodes, so it tells apart even fewer.
- Distances tell more graphs apart. So does an encoding, which needs no attention.
- Message passing can fail from short reach, or from a bottleneck. More layers add reach. A
  virtual node makes every path short, yet solved neither `distance` nor `lookup`.
- Message passing learned a lookup by content when each value had its own path. Attention, even
  linear attention, needs no such paths.
- Linear attention with anchors measures distances, but less accurately than exact attention.
- Check a probe for shortcuts, and use a control before you name the cause of a failure.
- On real data, most of a transformer's lead may come from tuning, and from parts other than
  attention. Give the baseline the same parts and tuning, and also try a model that is not a neural
  network.
"""

# %%
tally("10")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. We chose each probe's size so that its effect is visible. What results would the `distance` probe
   give on rings of 20 nodes, or of 200? What does that say about benchmarks in general?
2. Name a real task that is a lookup by key. Would a benchmark of molecules ever test that ability?
3. A model that tells *all* graphs apart can also memorise any training set. When might you want a
   model that tells fewer graphs apart?

**Next.** [Lesson 11](11_the_field_today.ipynb) builds the models that today's papers compare with,
and tests them in the same way.

**Sources, and to read on.** The limit of message passing is from Xu and others, *How Powerful are
Graph Neural Networks?*, and Morris and others, *Weisfeiler and Leman Go Neural* (both 2019).
Refinement with distances is from Zhang and others, *Rethinking the Expressive Power of GNNs via
Graph Biconnectivity* (2023). Over-squashing and its probe are from Alon and Yahav, *On the
Bottleneck of Graph Neural Networks* (2021). More probes are in Müller and others, *Attending to
Graph Transformers*. The peptides are from Dwivedi and others, *Long Range Graph Benchmark* (2022),
and the published scores from Tönshoff and others, *Where Did the Gap Go?* (2023). Our GINE's recipe
is from Luo, Shi and Wu, *Can Classic GNNs Be Strong Baselines for Graph-level Tasks?* (2025).
Adamczyk, Ludynia and Czech found that counting fragments beats the networks on peptides, in
*Molecular Fingerprints Are Strong Models for Peptide Function Prediction* (2025).
"""
