# %% [markdown]
r"""
# 15 · Graphs too large for one step

To train on a million molecules, we take 32 at a time. A social network of a million people is one graph, and each node's result depends on other
nodes. A training step on the whole graph takes many seconds and gigabytes. **How do we cut one graph into batches, and what do we lose?**

After this lesson you will be able to

- say why a batch of a few nodes can need most of the graph,
- sample neighbours, and say which results stay right on average,
- turn a neighbourhood into tokens for an ordinary transformer, and
- choose between an inductive and a transductive test.

**You need** [lesson 2](02_transformer_layer.ipynb) for the receptive field. Lesson 14 introduces the network of flights and the GCN, but you need not
read it first. Section 4 compares with the linear attention of [lesson 4](04_kernel_decomposition.ipynb).
**It takes** 40 minutes for the core path, which is everything but the exercises, and about 70 minutes with them. Nothing is downloaded.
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
import networkx as nx
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph
from gtutor.datasets import from_graphs, load, load_results
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.sampling import Sampler
from gtutor.training import Recipe, evaluate, label_propagation, score, train
from gtutor.widgets import widget

# %% [markdown]
r"""
## 1. Neighbourhood explosion

<!-- slide: With $L$ layers, a batch of nodes needs every node within $L$ edges of it. -->

In a **node task**, each node has a label. We would like each training step to use a batch of a few nodes. With one layer, the outputs of these nodes
depend on their neighbours. With two layers, they depend on those neighbours' neighbours too. That set is lesson 2's receptive field.

Take 8 random airports from the network of 3,214 in lesson 14. What share of all the airports do three layers need? We compare with a square grid of about the same size, which is like a map of roads.

<!-- slide: Take 8 random airports out of 3,214. What share of all the airports do three layers need? -->
"""


# %%
def needed(graph, chosen, layers):
    """[N] booleans: the nodes from which a message reaches the chosen ones."""
    reached = F.one_hot(chosen, graph.num_nodes).any(dim=0)
    for _ in range(layers):
        reached[graph.src[reached[graph.dst]]] = True
    return reached


flights = load("flights").graph
grid = Graph.from_networkx(nx.grid_2d_graph(57, 57))
chosen = torch.randperm(3214)[:8]
shares = {
    name: [100 * needed(graph, chosen, layers).float().mean() for layers in range(5)]
    for name, graph in [("flights", flights), ("grid", grid)]
}
assert shares["flights"][3] > 50 and shares["grid"][3] < 10

title = "For 8 airports, three layers need most of the network"
figure("lines", range(5), shares, xlabel="layers", ylabel="% of the nodes needed", title=title)

# %% [markdown]
r"""
On the grid, the number of nodes needed grows with the square of the number of layers. Why does it grow so much faster in the network of flights? A
node's degree is its number of neighbours.
Compare the degree of a random airport with that of the airport at the end of a random edge.
"""

# %%
degree = flights.dst.bincount().float()
degrees = {"a random airport": degree, "the end of a random edge": degree[flights.src]}
print({name: int(each.median()) for name, each in degrees.items()})
assert degree[flights.src].median() > 10 * degree.median()

title = "Most airports are small, but most edges lead to a large one"
figure("histograms", degrees, xlabel="degree", bins=25, title=title)

# %% [markdown]
r"""
<!-- slide: One or two steps lead to a hub, which has very many neighbours. So a small batch saves almost nothing. -->

One or two steps lead to a *hub*, a node with very many neighbours.
Networks of people, papers and web pages have hubs too. The fast growth of the receptive field is called **neighbourhood explosion**. It means that a
small batch saves almost nothing.
"""

# %%
quiz("15.batch")

# %% [markdown]
r"""
## 2. Sampling neighbours

<!-- slide: Each node receives messages from only a few random neighbours. Their number is the **fan-out**. -->

**Neighbour sampling** lets each node receive messages from only a few of its neighbours, drawn afresh in each training step. Their number is the **fan-out**.
**Change the layers and the fan-out. Which adds more nodes: one more layer, or a fan-out that is larger by one?**
"""

# %%
airline = nx.complete_graph(4)  # four hubs,
airline.add_edges_from((4 + i, i // 3) for i in range(12))  # each with three cities,
airline.add_edges_from((16 + i, 4 + i // 2) for i in range(24))  # each with two towns
widget("15.sample", Graph.from_networkx(airline))

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Without sampling, three layers at a hub need the whole graph. With sampling, the number of nodes has a bound that does not depend on the graph's size. But that bound is still
multiplied by the fan-out with each layer, so sampled models usually have only two or three layers.

</details>

In code, we go outwards from the batch, one step for each layer. Each newly reached node keeps at most `fan_out` of its incoming edges.
"""


# %%
def sampled_edges(graph, chosen, layers, fan_out):
    """The numbers of the edges that are kept."""
    kept, reached, newest = [], set(chosen), chosen
    for _ in range(layers):
        step = []
        for node in newest:
            incoming = (graph.dst == node).nonzero()[:, 0]
            step += incoming[torch.randperm(len(incoming))[:fan_out]].tolist()
        newest = set(graph.src[step].tolist()) - reached
        reached |= newest
        kept += step
    return kept


sampler = Sampler(
    flights
)  # gtutor's version, which sorts the edges once and has no loop over nodes
everything = sampled_edges(flights, chosen.tolist(), layers=2, fan_out=None)
assert len(everything) == sampler.around(chosen, steps=2, fan_out=None).num_edges

fan_outs = {"all neighbours": None, "a fan-out of 10": 10, "a fan-out of 3": 3}
sizes = {
    name: [sampler.around(chosen, layers, fan_out).num_nodes for layers in range(1, 5)]
    for name, fan_out in fan_outs.items()
}
assert 10 * sizes["a fan-out of 3"][2] < sizes["all neighbours"][2]

title = "Sampling slows the growth, but does not stop it"
figure("lines", range(1, 5), sizes, xlabel="layers", ylabel="nodes needed", log="y", title=title)

# %% [markdown]
r"""
The vertical axis is logarithmic. With three layers, a fan-out of 3 needs under a tenth of the nodes that are needed without sampling.

**Exercise 1 (easy).** How many nodes can a sample have at most? Count the batch itself too.
"""


# %%
def most_nodes(batch_size, fan_out, layers):
    """Returns a whole number."""
    raise NotImplementedError


check("15.most_nodes", most_nodes)

# %% [markdown]
r"""
### Is the result still right?

<!-- slide: A sampled result is random. It is **unbiased** if its mean over all possible samples is the true value. -->

We now need a task, and a larger graph. We make one of 40,000 nodes in four groups. A node has about ten neighbours, and 70% of them are in its own group. Its 16 features
are its group's mean plus a lot of noise, so a model must use the neighbours. The label is the group, and we know it for 1,000 training nodes.
"""

# %%
N = 40_000
group = torch.arange(N) % 4
u, v = torch.randint(N, (2, 5 * N))
v = torch.where(torch.rand(5 * N) < 0.6, v - group[v] + group[u], v)  # move some into u's group
x = 0.8 * F.one_hot(group, 16) + torch.randn(N, 16)
network = Graph(torch.cat([u, v]), torch.cat([v, u]), N, node_features=x)

parts = torch.randperm(N)[:7_000].split([1_000, 1_000, 5_000])
data = from_graphs(network, group, split=dict(zip(["train", "valid", "test"], parts, strict=True)))
print(data)

# %% [markdown]
r"""
First, a check of the sampler. With no limit on the fan-out, a sample holds the batch's whole receptive field, so a model must give exactly the whole graph's result.
The batch's nodes come first in the sample.
"""

# %%
model = build_model("gt", data, layers=2).eval()
prepared = model.prepare(network)
sample = Sampler(prepared).around([5, 17, 300], steps=2, fan_out=None)

with torch.no_grad():
    assert_close(model(sample)[:3], model(prepared)[[5, 17, 300]], atol=1e-4, rtol=1e-4)
assert sample.num_nodes < N / 50

# %% [markdown]
r"""
With a limit on the fan-out, the result is random. An estimate is **unbiased** if its mean over all possible samples is the true value. Its **bias**
is that mean minus the true value. (This is not the bias that earlier lessons added to attention scores.)

Here is one node with eight neighbours. One neighbour has a high attention score, and also a large value. Each dot is the node's result from one possible sample, and the red line is their mean.
A slider multiplies all the scores by a factor.
**Is sampled attention unbiased? What if all the scores are equal?**

<!-- slide code: none -->
"""

# %%
scores = torch.tensor([3.0, 0, 0, 0, 0, 0, 0, 0])
values = torch.tensor([4.0, 0, 1, 0, 1, 0, 1, 1])

pairs = torch.combinations(torch.arange(8), 2)  # every sample with a fan-out of 2
assert_close(values[pairs].mean(), values.mean())
attended = (scores[pairs].softmax(dim=1) * values[pairs]).sum(dim=1)
assert attended.mean() < scores.softmax(dim=0) @ values - 1

widget("15.bias", scores, values)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

With a factor of 0, the weights are equal. Attention is then a plain mean, and a sampled mean is unbiased at every fan-out. With unequal scores, most samples
miss the important neighbour. The weights of the others still sum to 1, so the result is too low on average.

</details>

<!-- slide: A sampled mean is unbiased, and a sampled softmax is not: most samples miss the neighbour with the high score. -->

So a sampled mean is unbiased, and a sampled softmax is not. Even a sampled mean becomes biased once it goes through a ReLU and into the next layer.
In practice we sample only in training, and predict with all the neighbours. Section 4 tests whether sampling lowers the accuracy.

**Exercise 2 (medium).** A GCN *sums* its messages, and the sum over a sample is too small. Estimate each node's whole sum without bias. A node with no kept edge gets 0.
"""


# %%
def estimated_sum(values, dst, degree):
    """values and dst [kept edges]. degree [N] counts all incoming edges. Returns [N]."""
    raise NotImplementedError


check("15.estimated_sum", estimated_sum)

# %% [markdown]
r"""
**Exercise 3 (medium).** Compute the widget's red line: the mean of sampled attention over all the samples of `fan_out` different neighbours.
"""


# %%
def mean_of_samples(scores, values, fan_out):
    """scores and values [neighbours]. Returns one number."""
    raise NotImplementedError


check("15.mean_of_samples", mean_of_samples)

# %%
quiz("15.bias")

# %% [markdown]
r"""
## 3. Hop tokens

<!-- slide: Compute $X$, $\hat A X$, $\hat A^2 X$, ... once. Each node is then a short sequence, and batches need no edges. -->

Sampling is needed because every training step repeats the message passing. But a weighted sum over neighbours with fixed weights has nothing to
learn, so we could compute it once, before training.

Let $X$ hold the features. Let $\hat A$ take a weighted sum over each node and its neighbours, with a GCN's weights $1 / \sqrt{d_u d_v}$, where $d$ is a node's degree plus one. Then row $i$ of
$\hat A^k X$ summarises what lies within $k$ steps, or hops, of node $i$. It is that node's $k$-th **hop token**.

<!-- slide: $\hat A$ takes a weighted sum over each node and its neighbours. Row $i$ of $\hat A^k X$ is node $i$'s $k$-th **hop token**. -->
"""


# %%
def tokens_of(graph, x, hops):
    """[N, 1 + hops, columns]"""
    graph = graph.add_self_loops()
    root = graph.dst.bincount().sqrt()
    weights = 1 / (root[graph.src] * root[graph.dst])  # [edges]
    tokens = [x]
    for _ in range(hops):
        messages = weights[:, None] * tokens[-1][graph.src]
        tokens.append(torch.zeros_like(x).index_add(0, graph.dst, messages))
    return torch.stack(tokens, dim=1)


# %% [markdown]
r"""
Here is a small graph with two groups, and one feature. The feature is 1 in one group and −1 in the other, plus noise. **How many hops does it take to see the groups?**
"""

# %%
two = Graph.from_networkx(nx.planted_partition_graph(2, 10, 0.45, 0.03, seed=4))
sides = torch.where(torch.arange(20) < 10, 1.0, -1.0)
noisy = sides + 1.6 * torch.randn(20, generator=torch.Generator().manual_seed(1))
hops = tokens_of(two, noisy[:, None], hops=3)[:, :, 0]  # [20, 4]

right = (hops.sign() == sides[:, None]).sum(dim=0)
assert right[2] > right[0]
widget("15.tokens", two, hops, sides)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

One or two hops average most of the noise away. Far more hops would also mix the two groups. The best number depends on the graph, and even on the node, so we give the model all the tokens.

</details>

Each node is now a short sequence, like a sentence of four words: its own features, and three hop tokens. The edges are no longer needed, so PyTorch's own transformer layer can train on ordinary batches.
This is the idea of the model NAGphormer. A learned vector for each hop tells the tokens apart, as positions do in a sentence.

<!-- slide: NAGphormer runs an ordinary transformer layer over each node's tokens. A learned vector for each hop tells them apart. -->
"""


# %%
class HopTransformer(nn.Module):
    def __init__(self, tokens, width=32):
        super().__init__()
        self.embed = nn.Linear(16, width)
        self.which_hop = nn.Parameter(torch.zeros(tokens, width))
        self.layer = nn.TransformerEncoderLayer(width, 2, 2 * width, 0.0, batch_first=True)
        self.out = nn.Linear(width, 4)

    def forward(self, tokens):
        z = self.layer(self.embed(tokens) + self.which_hop)  # [batch, tokens, width]
        return self.out(z.mean(dim=1))


def accuracy_with(tokens, known, seen_in_training=None):
    """Train on the `known` nodes' tokens, and give the accuracy on the test nodes."""
    inputs = tokens[known] if seen_in_training is None else seen_in_training
    model = HopTransformer(tokens.shape[1])
    optimiser = torch.optim.Adam(model.parameters(), lr=0.003)
    for ids in torch.randint(len(known), (150, 128)):
        optimiser.zero_grad()
        F.cross_entropy(model(inputs[ids]), group[known[ids]]).backward()
        optimiser.step()
    test = data.split["test"]
    return (model(tokens[test]).argmax(dim=1) == group[test]).float().mean().item()


# %% [markdown]
r"""
We compare it with the same model on the node's own features alone, and with `gt` trained by neighbour sampling. The simple baseline is **label
propagation**. It uses no features,
and gives each node a weighted average of the known labels near it. The cell takes about ten seconds.

<!-- slide: 40,000 nodes lie in four groups, with noisy features. Which finds the groups best: sampled `gt`, hop tokens, or label propagation, which only averages the known labels nearby? -->

<!-- slide code: none -->
"""

# %% tags=["nbval-ignore-output"]
tokens = tokens_of(network, x, hops=3)
known, test = data.split["train"], data.split["test"]
nagphormer = build_model("nagphormer", data)  # gtutor's version, which first standardises x
ready = nagphormer.prepare(network)
assert_close(ready.positions, tokens_of(network, ready.node_features, hops=3)[:, 1:])

train(model, data, Recipe(batch_size=64, fan_out=5, steps=80, learning_rate=0.005, keep_best_of=1))
found = {
    "no edges": accuracy_with(tokens[:, :1], known),
    "label propagation": score("accuracy", data.labels[test], label_propagation(data)[test]),
    "sampled gt": evaluate(model, data, "test"),
    "hop tokens": accuracy_with(tokens, known),
}
assert min(found["sampled gt"], found["hop tokens"]) > found["no edges"] + 0.1

title = "Neighbour sampling and hop tokens both make use of the neighbours"
figure("bars", list(found), {"test": list(found.values())}, ylabel="accuracy", title=title)

# %% [markdown]
r"""
Both do far better than the model with no edges. Label propagation comes close to the sampled `gt`, although it reads no features. The hop tokens win here, but this task
suits them: we made every neighbour equally useful, so a plain average is all that is needed. The hop tokens also reach three hops, and our `gt` only
two. But hop tokens cannot select one neighbour, as attention along edges can.

**Exercise 4 (easy).** Write the hop tokens for a dense matrix `M`.
"""


# %%
def hop_tokens(M, x, hops):
    """M [N, N] and x [N, columns]. Returns [N, 1 + hops, columns], with x itself first."""
    raise NotImplementedError


check("15.hop_tokens", hop_tokens)

# %%
quiz("15.tokens")

# %% [markdown]
r"""
## 4. What each method costs

<!-- slide: Linear attention costs $N$ in place of $N^2$. Is that enough for a large graph? -->

Lesson 4's linear attention was also made for large graphs. It lets all nodes attend to each other, at a cost that grows with $N$ in place of $N^2$. Is that enough? These are stored
times of one training step, on two processor cores. A batch has 512 nodes, and the fan-out is 10.
"""

# %%
cost = load_results("lesson15_cost")
times = cost.pivot_table("ms", "nodes", "way")
growth = times.iloc[-1] / times.iloc[0]
assert growth["hop tokens"] < 2 and growth["linear attention"] > 8

title = "The time of a whole-graph step grows with the graph, even with linear attention"
figure("lines", times.index, times, log="xy", xlabel="nodes", ylabel="milliseconds", title=title)

# %%
largest = cost[cost.nodes == 160_000].set_index("way")
memory = {"160,000 nodes": largest.MB}
title = "Batches need a small part of the memory"
figure("bars", largest.index, memory, ylabel="MB in one step", decimals=0, title=title)

# %% [markdown]
r"""
Linear attention still computes every node in every step, so its time and memory grow at least as fast as the graph. The cost of a sampled step stops
growing once the graph is much larger than the sample. On the smallest graph, sampling saves nothing, since the sample holds most of the nodes. Hop
tokens cost the same at every size, after half a second of preparation on the largest graph.

A step on the whole graph does use every label, and a batch only 512. But a model usually learns more from many cheap steps than from one costly step.

One could also run linear attention on a random part of the nodes in each step. But an edge is kept only if both its ends are in the part. With a tenth of the nodes, that is one edge in a hundred.

Do batches cost accuracy? Here are two real networks that are small enough to try both ways. PubMed has papers, with their topic as the label, and is
scored by accuracy. In tolokers the nodes are workers, who have 88 neighbours on average. The label is whether a worker was banned, and the score is
ROC-AUC.

<!-- slide: Do batches cost accuracy? We train on two real networks both ways. -->
"""

# %%
runs = load_results("lesson15_batches").query("model != 'nagphormer'")
means = runs.pivot_table("test", ["dataset", "model"], "steps_on")
lost = means["whole graph"] - means["batches"]
assert lost.drop(("tolokers", "gcn")).max() < 0.01 < lost["tolokers", "gcn"]

names = [f"{model} on {dataset}" for dataset, model in means.index]
title = "Batches lower the score by under 0.01, except for the GCN on tolokers"
figure("bars", names, dict(means), ylabel="accuracy, or ROC-AUC", decimals=3, title=title)

# %% [markdown]
r"""
PubMed's scores are means of three seeds, and those of tolokers come from one seed. `gt` loses almost nothing, although its sampled attention is
biased. The GCN loses over 0.02 on
tolokers, although its sampled sums are unbiased. So bias alone does not predict the harm: an unbiased estimate can still be noisy. If you can afford it, compare with the whole graph on your own data.

## 5. Nodes that come later

<!-- slide: In a transductive test, the test nodes were in the training graph. In an inductive test, they were not. -->

So far, the test nodes were in the graph during training. Their labels were hidden, but message passing used their features and edges. Such a test is
**transductive**.
It fits a user who has one fixed network, with some labels missing.

Large networks grow. In an **inductive** test, the test nodes are removed from the training graph, and come back only to be predicted. Let us remove half of all nodes, the test nodes among them, and compute the
training tokens from what is left. Will the model still work on the whole graph?
"""

# %% tags=["nbval-ignore-output"]
old = torch.rand(N) < 0.5
old[known], old[test] = True, False
between_old = old[network.src] & old[network.dst]
earlier = Graph(network.src[between_old], network.dst[between_old], N)
assert not torch.isin(earlier.src, test).any()

seen = tokens_of(earlier, x, hops=3)[known]
tests = {
    "transductive": [accuracy_with(tokens, known) for _ in range(3)],
    "inductive": [accuracy_with(tokens, known, seen) for _ in range(3)],
}
assert min(tests["inductive"]) > found["no edges"] + 0.1
assert sum(tests["inductive"]) < sum(tests["transductive"])

title = "A model that was trained on half the network works on new nodes"
figure("dots", tests, xlabel="accuracy", baseline=("no edges", found["no edges"]), title=title)

# %% [markdown]
r"""
The inductive score is lower than the transductive one, but still far above that of the model with no edges. A likely reason for the drop is that
nodes have half as many neighbours in training as in the test. For a growing network, the transductive score would be too optimistic.

The model works on new nodes because no weight belongs to a particular node. Lesson 14's GCN, which learned a vector for each airport, cannot be
tested inductively. Our test is still easy, because our new nodes are like the old ones. Real new nodes usually have fewer links. If your data has
dates, split by date.

**Exercise 5 (medium).** We left the removed nodes in the graph, with no edges. Remove them properly. Keep the edges between kept nodes, in their order. Renumber the kept nodes from 0, in their original order.
"""


# %%
def induced(src, dst, keep):
    """src, dst [E], and keep [N] booleans. Returns [2, kept edges]: the new src and dst."""
    raise NotImplementedError


check("15.induced", induced)

# %%
quiz("15.inductive")

# %% [markdown]
r"""
## What to remember

- In a network with hubs, a few layers need most of the graph, however small the batch.
- Neighbour sampling bounds a step's cost. The bound is still multiplied by the fan-out with each layer.
- A sampled mean is unbiased. A sampled softmax is not.
- Hop tokens pass the messages once, before training. They are cheap, but cannot pick out one neighbour.
- Linear attention costs $N$ in place of $N^2$, but every training step still processes every node.
- Test inductively if the model is meant for nodes that do not exist yet.
"""

# %%
tally("15")

# %% [markdown]
r"""
From a terminal, the first command trains on your own tables of nodes and edges. On a large network it chooses `nagphormer`, with batches. The second samples neighbours for `gt`.

```
gtutor train my_nodes.csv --edges my_edges.csv --target group
gtutor train my_nodes.csv --edges my_edges.csv --target group --model gt --set batch_size=512 --set fan_out=5
```

**To think about.** These have no single answer.

1. How could you draw neighbours so that sampled attention has less bias? What would you need to know first?
2. One edge is added to the network. Whose hop tokens change?
3. You could cut the graph into parts with few edges between them, and train on one part in each step. Which edges would the model never see?

**Sources, and to read on.** Neighbour sampling and the inductive test are from Hamilton, Ying and Leskovec, *Inductive Representation Learning on Large Graphs* (2017), whose model is GraphSAGE.
Hop tokens are from Chen and others, *NAGphormer* (2023). The linear attention that we timed is that of Wu and others, *SGFormer* (2023). Label propagation follows Zhou and others,
*Learning with Local and Global Consistency* (2004). Training on parts of a graph is Chiang and others' *Cluster-GCN* (2019).
"""
