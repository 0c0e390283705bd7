# %% [markdown]
r"""
# 3 · A graph transformer on molhiv

**Can a network look at a molecule and tell whether it stops HIV from multiplying? And how would we
know that it can?** We have a layer. In this lesson we give it a sense of position, stack it into a
model, and train that model on tens of thousands of laboratory results. The second question takes as
much care as the first, because on this data it is easy to train a model that has learned nothing
useful, and not notice.

After this lesson you will be able to

- explain a scaffold split and ROC-AUC, and why this data needs both,
- show what attention over bonds cannot see, and mend that with a positional encoding,
- build and train a whole graph transformer,
- judge a score against baselines, against chance and against its own noise, and
- let a network learn from a baseline that beats it.

**You need** [lesson 2](02_transformer_layer.ipynb), and to have trained a network in PyTorch. **It
takes** about two hours. For a core path of 45 minutes, read sections 2, 3, 5 and 7 closely, skim
the text of sections 1, 6 and 8, and leave sections 4, 9 and 10 and the exercises for later. Run every
cell on the way. The training takes a minute or two, and you can skip it.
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

import torch
from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold
from torch import nn
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.compat import ogb_evaluator
from gtutor.datasets import load_or_fall_back, load_results
from gtutor.encodings import laplacian_pe, random_walk_pe, ring_pe
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import FeatureEmbedding, GraphTransformerLayer, build_model
from gtutor.ops import pool
from gtutor.plots import figure
from gtutor.training import (
    Recipe,
    bootstrap_interval,
    forest_scores,
    load_pretrained,
    predict,
    roc_auc,
    train,
)
from gtutor.widgets import LiveCurve, widget

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %% [markdown]
r"""
## 1. Look at the data first

The United States' National Cancer Institute tested over 40,000 compounds for whether they protect
human cells from HIV. Those that did are called **active**. The Open Graph Benchmark (ogb) publishes
the results as *ogbg-molhiv*, together with a fixed split into training, validation and test sets.

The next cell downloads it once. If it cannot, it says so in a banner, and the lesson runs on a
smaller data set called BACE. There "active" means that a molecule blocks an enzyme linked to
Alzheimer's disease, and nearly half do. The text describes molhiv, and says where BACE differs.
"""

# %%
data = load_or_fall_back("molhiv")
on_molhiv = data.name == "molhiv"
labels, sizes = data.labels[:, 0], data.graph.sizes  # 1 for active; the number of atoms
train_ids, valid_ids, test_ids = data.split["train"], data.split["valid"], data.split["test"]

print(f"{data.name}: {len(data):,} molecules, {labels.mean():.1%} active")
for part, ids in data.split.items():
    print(f"{part:<6}{len(ids):>7,} molecules{labels[ids].sum():>7,.0f} active")

# %% [markdown]
r"""
The three parts have three jobs. We fit weights on the **training** set, make our choices on the
**validation** set, and score our model on the **test** set once, at the very end. `data.graph` is
one huge batch of all the molecules, and `select` picks some out. Here are a few from the training
set. Can you tell the actives from the inactives?
"""

# %%
drawable = train_ids[(sizes[train_ids] > 14) & (sizes[train_ids] < 30)]
gallery = {}
for label, word in [(1, "active"), (0, "inactive")]:
    ids = drawable[labels[drawable] == label]
    for i in ids[torch.randperm(len(ids))[:3]].tolist():
        gallery[f"{word}, number {i}"] = data.graph.select([i])

title = f"Three active and three inactive molecules from {data.name}"
figure("molecules", gallery, numbered=False, cols=3, title=title)

# %% [markdown]
r"""
They are drawn as chemists draw them, where a corner without a letter is a carbon. No simple rule
separates the two rows, which is why we want to learn one.

### The split is by scaffold

Chemists make molecules in families, keeping a core and varying what hangs from it. A molecule's
**scaffold** is that core: its rings, the chains that link them, and any atom that hangs from those
by a double bond.
"""

# %%
drugs = {
    "paracetamol": "CC(=O)Nc1ccc(O)cc1",
    "aspirin": "CC(=O)Oc1ccccc1C(=O)O",
    "zidovudine, an HIV drug": "Cc1cn(C2CC(N=[N+]=[N-])C(CO)O2)c(=O)[nH]c1=O",
}
graphs, in_scaffold, scaffolds = {}, [], []
for name, smiles in drugs.items():
    graphs[name], molecule = Graph.from_smiles(smiles), Chem.MolFromSmiles(smiles)
    core = MurckoScaffold.GetScaffoldForMol(molecule)
    scaffolds.append(Chem.MolToSmiles(core))
    in_scaffold.append(
        [i in molecule.GetSubstructMatch(core) for i in range(molecule.GetNumAtoms())]
    )
assert scaffolds[0] == scaffolds[1] != scaffolds[2]

title = "Paracetamol and aspirin share a scaffold (dark), so they would land in the same set"
figure("molecules", graphs, values=in_scaffold, numbered=False, title=title)

# %% [markdown]
r"""
With a random split, most test molecules would have a close cousin in the training set, and a model
could do well by remembering cousins. A **scaffold split** keeps each family in one part. The test
then asks what a drug hunter wants to know: does the model work on a *new kind* of molecule? The
scores are lower, and more honest.

### Why not accuracy?

In molhiv only 3.5% of the molecules are active. A "model" that calls everything inactive is
therefore 96.5% accurate, and useless. What a laboratory wants is a **ranking**, so that it can test
the most promising molecules first.

So let a model give each molecule a score, and flag those above some threshold. A lower threshold
finds more of the actives, but also flags more of the inactives. The **ROC curve** plots the one
share against the other, for all thresholds. The area under it is called **ROC-AUC**. It is 1 for a
perfect ranking and 0.5 for a random one, however rare the actives are.

Let us try this on the laziest model there is, whose score is just the number of atoms. **Drag the
threshold. To find half of the actives, what share of the inactives do you have to flag?** If size
told us nothing, it would be half.
"""

# %%
widget("03.threshold", labels[train_ids], sizes[train_ids], data.name)

# %% [markdown]
r"""
It is well under half, about a third on molhiv, because active molecules tend to be larger. So the
bar for our model is not 0.5. A model that cannot beat counting atoms has shown nothing.

The area has a second meaning, which is easier to compute. It is the chance that a random active has
a higher score than a random inactive, with a tie counting as one half. We can check that by drawing
pairs.
"""

# %%
actives, inactives = train_ids[labels[train_ids] == 1], train_ids[labels[train_ids] == 0]
a = sizes[actives[torch.randint(len(actives), (200_000,))]]
b = sizes[inactives[torch.randint(len(inactives), (200_000,))]]
wins = ((a > b) + 0.5 * (a == b)).mean()

area = roc_auc(labels[train_ids], sizes[train_ids])  # gtutor's version
assert abs(wins - area) < 0.005 and area > 0.6
print(f"share of pairs won {wins:.2f}, area under the curve {area:.2f}")

# %%
quiz("03.auc")

# %% [markdown]
r"""
**Exercise 1 (easy).** Compute ROC-AUC exactly, by comparing every active with every inactive.
"""


# %%
def pairwise_auc(labels, scores):
    """labels [n] of 0s and 1s, scores [n]. Returns one number.

    The mean, over all pairs of an active and an inactive, of 1 for a win and 0.5 for a tie.
    """
    raise NotImplementedError


check("03.pairwise_auc", pairwise_auc)

# %% [markdown]
r"""
## 2. Two molecules that attention cannot tell apart

Our plan is simple. We turn each atom's features into a vector, run some layers, and average over
the atoms, which is called **pooling**. To get the vectors we use an embedding: each of the nine
features (element, charge, number of hydrogens and so on) looks up a learned vector, and the nine
are added.

Before we train that, here is a test. Decalin is two rings of six atoms that share a bond.
Bicyclopentyl is two rings of five, joined by a bond. They are different substances. How different
will their pooled vectors be after eight layers?
"""

# %%
twins = {
    "decalin": Graph.from_smiles("C1CCC2CCCCC2C1"),
    "bicyclopentyl": Graph.from_smiles("C1CCC(C1)C1CCCC1"),
}
pair = batch(twins.values())
embed = FeatureEmbedding(data.features.node_sizes, 32)
layers = [GraphTransformerLayer(32, heads=4).eval() for _ in range(8)]


def run_layers(h):
    for layer in layers:
        h = layer(pair, h)
    return h


h = run_layers(embed(pair.node_features))  # [20 atoms, 32]
first, second = pool(pair, h, "mean")  # [2 molecules, 32]
assert_close(first, second)
print(f"largest difference between the two molecules: {(first - second).abs().max():.4f}")

# %% [markdown]
r"""
They do not differ at all. To see why, let us give atoms the same label, 1, 2 or 3, when they ended
with the same vector.
"""

# %%
same = (h[:, None] - h[None, :]).abs().amax(dim=2) < 1e-4  # [20, 20]
kind = same.int().argmax(dim=1).unique(return_inverse=True)[1]  # named after the first of each kind
assert kind[:10].bincount().tolist() == kind[10:].bincount().tolist() == [4, 4, 2]

title = "Both molecules have the same three kinds of atom, in the same numbers"
figure("molecules", twins, values=(kind + 1).view(2, 10), decimals=0, numbered=False, title=title)

# %% [markdown]
r"""
Check the neighbours. In both molecules, an atom of kind 3 sees one 3 and two 2s. A 2 sees a 3 and a
1, and a 1 sees a 2 and a 1. Atoms of one kind start with the same vector and get the same messages,
so they still agree after a layer, and then after the next. **No depth and no training can separate
the two molecules.** The same goes for every network that starts from these features and only passes
messages along the bonds.

An atom cannot tell whether it sits in a ring of five or of six, because it cannot recognise its own
message when that comes back round. We have to tell it something about where it is. A few numbers
per node that do this are called a **positional encoding**. Lesson 2 showed that they must come from
the graph's structure, never from the atoms' numbers. We will build two.

## 3. Positions from random walks

Put a walker on an atom, and let it step to a random neighbour again and again. What is the chance
that it is back at its start after exactly $t$ steps? That depends on the rings nearby, and on their
lengths.

Let $\text{Deg}$ be the diagonal matrix of the degrees. Dividing each row of the adjacency matrix by
its sum gives $P = \text{Deg}^{-1} A$, where $P_{ij}$ is the chance of stepping from $i$ to $j$. Its
power $P^t$ holds the chances for $t$ steps. The **random-walk encoding** of atom $i$ is the list of
the diagonal entries $(P^1)_{ii}, (P^2)_{ii}, \ldots$

Think about five steps. In which of the two molecules can a walker be back home?
"""


# %%
def return_chances(graph, steps):
    A = graph.adjacency()
    P = A / A.sum(dim=1, keepdim=True)
    return torch.stack([P.matrix_power(t).diagonal() for t in range(1, steps + 1)], dim=1)


walks = return_chances(pair, steps=8)  # [20 atoms, 8]
assert_close(walks, random_walk_pe(pair, 8))  # gtutor's version
assert (walks[:10, 4] == 0).all() and (walks[10:, 4] > 0).all()

title = "After five steps a walk can be back in bicyclopentyl, but never in decalin"
values = walks[:, 4].view(2, 10)
figure("molecules", twins, values=values, decimals=2, numbered=False, title=title)

# %% [markdown]
r"""
A walk that retraces its steps always takes an even number of them. To return after an odd number it
must go round a ring of odd length, and decalin has none. To use the encoding, we map it linearly to
the model's width and add it to the atom's vector. The very same layers now tell the molecules
apart.
"""

# %%
h = run_layers(embed(pair.node_features) + nn.Linear(8, 32)(walks))
first, second = pool(pair, h, "mean")
assert (first - second).abs().max() > 0.001
print(f"largest difference between the two molecules: {(first - second).abs().max():.3f}")

# %%
quiz("03.twins")

# %% [markdown]
r"""
### Rings, said outright

Most walks that return have merely retraced their steps, so a ring is only a faint signal among
those chances. If the walker may never step straight back, it can only get home by way of a ring.

Let $C_t$ count such walks of $t$ steps between each two atoms. The product $A\,C_t$ puts one more
step in front of each. But some of those now begin by going to a neighbour and straight back, and then
follow a walk of $t - 1$ steps. That neighbour can be any but the one to which this shorter walk goes
first, so we take off $\text{Deg} - I$ copies of it:

$$C_{t+1} = A\,C_t - (\text{Deg} - I)\,C_{t-1}.$$

The **ring encoding** notes whether any such walk of 3, 4, ..., 8 steps ends at its start.
"""


# %%
def ring_returns(graph, longest):
    A = graph.adjacency()
    degree = A.sum(dim=1)
    shorter, counts, returns = A, A @ A - torch.diag(degree), []  # walks of 1 and of 2 steps
    for _ in range(3, longest + 1):
        shorter, counts = counts, A @ counts - (degree[:, None] - 1) * shorter
        returns.append(counts.diagonal() > 0)
    return torch.stack(returns, dim=1).float()


rings = ring_returns(pair, longest=8)  # [20 atoms, 6]
assert_close(rings, ring_pe(pair, 8))  # gtutor's version
for name, rows in zip(twins, rings.split(10), strict=True):
    print(
        f"{name}: every atom is first back after {(rows.argmax(dim=1) + 3).unique().item()} steps"
    )

# %% [markdown]
r"""
Mind what the encoding does *not* say. The ring need not pass through the atom. A walker can step
onto a ring, go round it, and step off again the way it came, without ever turning straight back.
Toluene is a ring of six with one more carbon hanging from it. After how many steps will a walker from
that carbon first be home?
"""

# %%
ringed = {"toluene": Graph.from_smiles("Cc1ccccc1"), "cyclooctane": Graph.from_smiles("C1CCCCCCC1")}
toluene, cyclooctane = (ring_returns(graph, longest=8) for graph in ringed.values())
assert torch.equal(toluene[0], cyclooctane[0])

title = "A walk of 8 steps comes home beside a ring of six, just as in a ring of eight"
steps = [rows.argmax(dim=1) + 3 for rows in (toluene, cyclooctane)]
figure("molecules", ringed, values=steps, decimals=0, numbered=False, title=title)

# %% [markdown]
r"""
One step in, six round and one out make eight. So the encoding marks atoms *in or near* a ring, and
gives that outer carbon the very numbers of an atom in a ring of eight. Our model can still tell the
two apart, because one of an atom's nine features says whether it is in a ring.

## 4. Positions from the Laplacian

The random-walk encoding says what an atom's surroundings look like. It does not say *where* the
atom is: the two ends of decalin get the same numbers. For that we would like coordinates, a number
$x_i$ for each atom such that bonded atoms get similar numbers.

Let us make "similar" precise. The **roughness** of $x$ is the sum of $(x_i - x_j)^2$ over all
bonds. If you multiply that out, each $x_i^2$ appears once for each of the atom's bonds, and each
bond gives a $-2 x_i x_j$. So in matrix form

$$\text{roughness}(x) = \sum_{\text{bonds } ij} (x_i - x_j)^2 = x^\top (\text{Deg} - A)\, x.$$

The matrix $L = \text{Deg} - A$ is called the graph's **Laplacian**. An **eigenvector** of $L$ is a
vector that $L$ merely stretches, $Lx = \lambda x$, and the factor $\lambda$ is its **eigenvalue**.
If $x$ has length 1, its roughness is $x^\top L x = \lambda\, x^\top x = \lambda$. So **the
eigenvalue is the roughness**.

A symmetric matrix of size $N$ has $N$ eigenvectors at right angles to each other, and
`torch.linalg.eigh` returns them as columns, from the smallest eigenvalue up. The first is the
smoothest of all vectors of length 1. The second is the smoothest at right angles to the first, and
so on. Take a plain chain of 20 atoms. What is the smoothest possible $x$? And what might the next
ones look like?
"""

# %%
chain = Graph.from_smiles("C" * 20)
A = chain.adjacency()
L = torch.diag(A.sum(dim=1)) - A
eigenvalues, eigenvectors = torch.linalg.eigh(L)
eigenvectors = eigenvectors * eigenvectors[0].sign()  # let each start above zero

x = eigenvectors[:, 1]
assert_close(L @ x, eigenvalues[1] * x)  # L only stretches it
assert_close(((x[1:] - x[:-1]) ** 2).sum(), eigenvalues[1])  # by its roughness
assert_close(
    x, torch.cos(math.pi * (torch.arange(20) + 0.5) / 20) / math.sqrt(10), atol=1e-4, rtol=0
)

waves = {f"eigenvector {n}, λ = {eigenvalues[n].abs():.3f}": eigenvectors[:, n] for n in range(4)}
title = "On a chain, the Laplacian's eigenvectors are cosine waves"
figure("lines", range(20), waves, xlabel="atom along the chain", ylabel="entry", title=title)

# %% [markdown]
r"""
Eigenvector 0 is constant. Its roughness is 0, and it tells us nothing, so we skip it. Eigenvector 1
falls steadily from one end to the other, and is the coordinate that we wanted. The later ones are
faster waves that add finer detail. Transformers for text give their words positions with just such
waves. The Laplacian is how to get them on a shape that is not a line.

In practice one uses the **normalised** Laplacian $I - \text{Deg}^{-1/2} A\, \text{Deg}^{-1/2}$,
where $I$ is the identity matrix. It is $L$ with its rows and columns divided by the roots of the
degrees, which keeps the eigenvalues between 0 and 2 in every graph. The **Laplacian encoding** of
an atom is its entries in the first $k$ eigenvectors whose eigenvalue is above zero.
"""


# %%
def smooth_vectors(graph, k):
    A = graph.adjacency()
    root = A.sum(dim=1) ** -0.5
    laplacian = torch.eye(len(A)) - root[:, None] * A * root[None, :]
    vectors = torch.linalg.eigh(laplacian).eigenvectors[:, 1 : k + 1]  # skip eigenvector 0
    return vectors * vectors[0].sign()


zidovudine = graphs["zidovudine, an HIV drug"]
vectors = smooth_vectors(zidovudine, k=3)  # [19 atoms, 3]
assert_close(vectors, laplacian_pe(zidovudine, 3), atol=1e-4, rtol=0)  # gtutor's version

crossings = (vectors[zidovudine.src] * vectors[zidovudine.dst] < 0).sum(dim=0) // 2
assert crossings[0] == 1 and (crossings[1:] > 1).all()  # bonds at which the sign changes
panels = {f"eigenvector {n}": zidovudine for n in (1, 2, 3)}
title = "Eigenvector 1 cuts zidovudine in two; the later ones cut it finer"
figure("molecules", panels, values=vectors.T, numbered=False, label="entry", title=title)

# %% [markdown]
r"""
Together the three numbers work like an address. But eigenvectors come with three catches.

- **The sign is arbitrary.** If $x$ is an eigenvector, so is $-x$. We made the first entry positive,
  but that depends on which atom happens to be first. So a model that uses this encoding flips each
  eigenvector's sign at random in training, and learns not to rely on it.
- **Eigenvalues can tie.** In a symmetric molecule several eigenvectors can be equally rough, and
  then any rotation among them is as good as any other.
- **A molecule can be in several pieces**, as salts are. Nothing ties one piece to another, so each
  has a perfectly smooth vector of its own. There is one zero eigenvalue *per piece*, and we must
  skip them all. A small molecule may then have fewer than $k$ eigenvectors left, and we fill up
  with zeros.

The widget shows both encodings side by side, on a graph that you can edit.

1. Start from benzene, whose six atoms are all alike. **Which encoding respects that?**
2. In decalin, no walk is back after five steps. **Add one edge that changes this.**
3. Now click the bond between bicyclopentyl's rings, to cut it. What happens to eigenvector 1? And
   what does the lone sodium of the salt get?
"""

# %%
others = {
    "benzene": Graph.from_smiles("c1ccccc1"),
    "a salt": Graph.from_smiles("CCC(=O)[O-].[Na+]"),
}
assert random_walk_pe(others["benzene"], 8).std(dim=0).max() < 1e-6
assert laplacian_pe(others["a salt"], 8)[-1].abs().max() < 1e-6
widget("03.encodings", twins | others | graphs)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. The random-walk encoding gives all of benzene's atoms the same numbers. The Laplacian encoding
   tells them apart, but has to do so arbitrarily, since its first two eigenvalues tie.
2. Any edge that closes a ring of three or five will do. The chances change most near that ring.
3. Eigenvector 1 was positive on one ring and negative on the other. With the bond cut, that vector
   is perfectly smooth, so it is skipped, and a rougher one takes its place. One edit can change
   every atom's numbers. The sodium gets zeros from both encodings.

</details>

Because it has no sign and no ties to worry about, our model will use the random-walk encoding, with
the rings beside it. Section 8 measures whether that choice matters.

**Exercise 2 (hard).** Our `smooth_vectors` fails on the salt, because the sodium has degree 0. Over
2,000 of molhiv's molecules have such an atom. Write a normalised Laplacian that gives it a row and
column of zeros.
"""


# %%
def safe_laplacian(adjacency):
    """adjacency [N, N], symmetric. Returns I - Deg^-½ A Deg^-½, with a zero row and column for a lone atom."""
    raise NotImplementedError


check("03.safe_laplacian", safe_laplacian)

# %% [markdown]
r"""
**Exercise 3 (medium).** Now choose the right eigenvectors, for any number of pieces. Signs and ties
make the vectors themselves hard to compare, so return their eigenvalues. Remember that a computed
zero is rarely exactly zero. In these small graphs, every true non-zero eigenvalue is above 0.01.
"""


# %%
def useful_eigenvalues(laplacian, k):
    """Returns [k]: the k smallest eigenvalues above zero, ascending, then zeros if there are too few."""
    raise NotImplementedError


check("03.useful_eigenvalues", useful_eigenvalues)

# %% [markdown]
r"""
**Exercise 4 (medium).** Flip the signs for a whole batch. Each graph tosses its own coin for each
eigenvector, and all its atoms must follow that coin, or the result would be no eigenvector at all.
"""


# %%
def flip_signs(positions, graph_id, coins):
    """positions [N, k], graph_id [N], coins [graphs, k] of 0s and 1s. Returns [N, k].

    Column c of graph g changes its sign if coins[g, c] is 1.
    """
    raise NotImplementedError


check("03.flip_signs", flip_signs)

# %% [markdown]
r"""
## 5. The model

We now have all the parts. Here is how they fit together, for a batch with $N$ atoms and $E$ edges.
"""

# %%
figure("03.model")

# %% [markdown]
r"""
Some of the work needs no weights, so we do it once, before training. We compute the positions. We
also add a self-loop to each atom, so that an atom with one neighbour has a choice, and a lone atom
has something to attend to. A self-loop is not a bond, so we shift the bonds' categories up by one
and let 0 mean "self-loop".

The model itself is short. Each bond's features are embedded like an atom's, and the layer adds that
vector `e` to the key and the value on the bond's edges, as in lesson 2's last exercise. After
pooling, a small network, called the `readout` here, gives one **logit** per molecule: a number that
the sigmoid function turns into a probability.
"""


# %%
def prepare(graph):
    positions = torch.cat([random_walk_pe(graph, 16), ring_pe(graph, 8)], dim=1)  # [N, 22]
    return graph.replace(
        positions=positions, edge_features=graph.edge_features + 1
    ).add_self_loops()


class MoleculeTransformer(nn.Module):
    def __init__(self, features, width=64, heads=4, layers=3, dropout=0.3):
        super().__init__()
        self.atom = FeatureEmbedding(features.node_sizes, width)
        self.position = nn.Linear(22, width)
        self.bond = FeatureEmbedding([size + 1 for size in features.edge_sizes], width)
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, heads, dropout=dropout) for _ in range(layers)
        )
        self.readout = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def forward(self, graph):
        h = self.atom(graph.node_features) + self.position(graph.positions)  # [N, width]
        e = self.bond(graph.edge_features)  # [E, width]
        for layer in self.layers:
            h = layer(graph, h, e)  # [N, width]
        return self.readout(pool(graph, h, "mean"))  # [graphs, 1]


# %% [markdown]
r"""
`gtutor` knows this model by the name `gt`. As before, we give both versions the same weights and
compare their outputs. (The packaged model also stores a `scale` for its outputs, which we skip.)
"""

# %%
mine, packaged = MoleculeTransformer(data.features), build_model("gt", data)
weights = [w for name, w in packaged.state_dict().items() if not name.startswith("scale.")]
mine.load_state_dict(dict(zip(mine.state_dict(), weights, strict=True)))

few = data.graph.select(train_ids[:50])
assert_close(mine.eval()(prepare(few)), packaged.eval()(packaged.prepare(few)))

for name in ["gt", "gt-reference"]:
    print(
        f"{name:<13}{sum(p.numel() for p in build_model(name, data).parameters()):>8,} parameters"
    )

# %% [markdown]
r"""
The second, much larger model is the subject of the next section.

**Exercise 5 (easy).** Write the mean pooling that `pool` did for us. Every graph has at least one
node.
"""


# %%
def mean_pool(h, graph_id, num_graphs):
    """h [N, width], graph_id [N]. Returns [num_graphs, width]: the mean of each graph's rows."""
    raise NotImplementedError


check("03.mean_pool", mean_pool)

# %% [markdown]
r"""
## 6. A recipe that does not work

DGL's tutorial *Graph Transformer in a Nutshell* is where many people first meet this model. Its
version, which we call `gt-reference`, has 8 layers of width 80, the Laplacian encoding, and no bond
features. To keep the demonstration short, it draws 2,000 molecules for training and 1,000 each for
validation and testing, and trains for 20 epochs. Its published run ends with a test ROC-AUC of
0.556. It is a good demonstration of DGL. But people copy recipes, so it is worth understanding why
that score is so near chance.

First, how far can we trust a score from 1,000 molecules? The **bootstrap** tells us, without any
new data. We draw a pretend test set from the real one, of the same size and with repeats allowed,
and score that. We do so many times, and see how much the score moves. Here it is for the
atom-counting model, on the validation set and on a quarter of it, which in molhiv is about 1,000
molecules.
"""


# %%
def bootstrap(ids, draws=1000):
    samples = (ids[torch.randint(len(ids), (len(ids),))] for _ in range(draws))
    return torch.tensor([roc_auc(labels[sample], sizes[sample]) for sample in samples])


quarter = valid_ids[torch.randperm(len(valid_ids))[: len(valid_ids) // 4]]
spreads, widths = {}, []
for ids in [valid_ids, quarter]:
    name = f"{len(ids):,} molecules, {labels[ids].sum():.0f} active"
    spreads[name] = bootstrap(ids)
    low, high = spreads[name].quantile(torch.tensor([0.025, 0.975])).tolist()
    assert_close((low, high), bootstrap_interval(labels[ids], sizes[ids]), atol=0.04, rtol=0)
    widths.append(high - low)
    print(f"{name}: 95% of the scores lie between {low:.2f} and {high:.2f}")
assert 1.4 < widths[1] / widths[0] < 2.8

title = f"A quarter of {data.name}'s validation set gives about twice the uncertainty"
figure(
    "histograms",
    spreads,
    xlabel="ROC-AUC of one and the same model",
    baseline=("chance", 0.5),
    title=title,
)

# %% [markdown]
r"""
The range that holds 95% of the scores is called a **bootstrap interval**. On the small set it is
enormous, although the model never changed. What counts is not the number of molecules but the
number of *actives*, and 1,000 molecules of molhiv hold only about 15 to 40.

Now the recipe itself. We ran it on molhiv with eight seeds, each with a sample of its own. That
takes too long for a lesson, so the results come from a file, which `python -m experiments lesson03_small_sample`
regenerates. Before you look: will the model at least fit its own training sample?
"""

# %%
small = load_results("lesson03_small_sample")
assert small.train.min() > 0.85 and (small.train - small.test).min() > 0.2

print(
    f"actives per sample: {small.train_actives.mean():.0f} in training, {small.test_actives.mean():.0f} in the test"
)
print(
    f"mean ROC-AUC: {small.train.mean():.2f} on the training sample, {small.test.mean():.2f} on the test sample"
)
print(f"runs whose interval includes chance: {(small.test_low < 0.5).sum()} of {len(small)}")
figure(
    "03.small_sample",
    small,
    title="On molhiv, the small-sample recipe learns its sample and little else",
)

# %% [markdown]
r"""
It fits the training sample almost perfectly, so the network is not broken and its loss curve looks
splendid. Two other things go wrong.

1. **There is too little to learn from.** 435,361 parameters meet about 75 actives, and can simply
   memorise them. The triangles score the same models on the whole test set, where there is less
   noise, and they are just as low. On average these models do worse than counting atoms,
   which scores 0.72 on that test set.
2. **There is too little to measure with.** Each interval is about 0.2 wide. Our runs range from
   0.54 to 0.69, with the published 0.556 among them, and three of the eight cannot be told from
   guessing.

The tutorial has two smaller habits not to copy. Its learning-rate schedule is set to act only after
the run is over. And it prints the test score after every epoch, which tempts you to stop at the
best one. With noise like this, the best of twenty looks good by luck alone.

## 7. A recipe that works

The cure is to spend our minute differently, on more data and a smaller model.

- **Use every active.** They are the scarce thing. Each epoch takes all the actives in the training
  set, and three times as many inactives, drawn afresh. On molhiv that makes an epoch 4,928
  molecules in place of 32,901, and over 30 epochs the model still meets most of the inactives.
- **Use a small model**, with dropout.
- **Let the learning rate rise and then fall to almost zero**, which is called a *one-cycle*
  schedule. The model settles, so we can simply take the last epoch. Picking the best epoch on a few
  validation actives would mostly pick noise.

We compared 23 choices of size, dropout, pooling, encoding and training on validation data, and kept
the best. Many differed by little more than noise. Here is the whole loop.
"""


# %%
def fit(model, dataset, epochs):
    graph = prepare(dataset.graph.select(dataset.split["train"]))
    y = dataset.labels[dataset.split["train"]]  # [molecules, 1]
    active, inactive = torch.where(y[:, 0] == 1)[0], torch.where(y[:, 0] == 0)[0]
    drawn = min(len(inactive), 3 * len(active))
    steps = epochs * math.ceil((len(active) + drawn) / 128)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=2e-3, total_steps=steps)
    model.train()
    for _ in range(epochs):
        ids = torch.cat([active, inactive[torch.randperm(len(inactive))[:drawn]]])
        for some in ids[torch.randperm(len(ids))].split(128):
            loss = nn.functional.binary_cross_entropy_with_logits(
                model(graph.select(some)), y[some]
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    model.eval()


# %% [markdown]
r"""
`gtutor`'s `train` is this loop, with a validation score after each epoch, progress reports, and a
move to the GPU if you have one. A `Recipe` holds its settings, and if you give none, `train` chooses
one from the data and the model. On molhiv it chooses the settings above. To be sure that the two loops are the same,
we run both for two epochs on a small sample, from the same weights and the same seed.
"""

# %%
sample = data.sample(train=2000, valid=1000, test=1000)
torch.manual_seed(0)
fit(mine, sample, epochs=2)
train(packaged, sample, Recipe(epochs=2), seed=0, device="cpu")
assert_close(mine(prepare(few)), packaged(packaged.prepare(few)), atol=1e-3, rtol=0)

# %% [markdown]
r"""
They agree, so on to the real thing, on the whole official split. If you are in a hurry, set
`TRAIN = False` to load a model that was trained in the same way and ships with the course.
"""

# %% tags=["nbval-ignore-output"]
TRAIN = True

if TRAIN:
    model = build_model("gt", data, seed=0)
    history = train(model, data, seed=0, callback=LiveCurve(f"gt on {data.name}"))
    assert history[-1].loss < history[0].loss and history[-1].valid > 0.7
else:
    model = load_pretrained(data.name)

# %% [markdown]
r"""
The loss falls steadily. On molhiv the validation score jumps about while the learning rate is high,
and calms down as the rate falls. Your numbers may differ a little from another computer's, because
rounding errors grow during training.

### From scores to probabilities

On molhiv we have misled the model. A quarter of the molecules that it saw were active, so it will
be far too hopeful. That does not change the ranking, but it matters as soon as someone reads an
output as a probability.

Luckily the error is known exactly. The **odds** of a probability $p$ are $p / (1 - p)$, actives to
inactives, and a logit is the logarithm of the odds. If we show the model only a share $s$ of the
inactives, all the odds that it learns are $1/s$ times too high. So we add $\log s$ to each logit.
`predict` does that for you. (BACE has so many actives that no inactive is left out, and $s = 1$.)
"""

# %% tags=["nbval-ignore-output"]
share = min(1, 3 * len(actives) / len(inactives))
valid_graph = data.graph.select(valid_ids)
with torch.no_grad():
    logits = model(model.prepare(valid_graph))
corrected = (logits + math.log(share)).sigmoid()
assert_close(corrected, predict(model, valid_graph), atol=1e-4, rtol=0)

print(f"share of the inactives in an epoch: {share:.3f}")
print(f"mean prediction, raw:       {logits.sigmoid().mean():.1%}")
print(f"mean prediction, corrected: {corrected.mean():.1%}")
print(f"really active:              {labels[valid_ids].mean():.1%}")
assert 0.5 < corrected.mean() / labels[valid_ids].mean() < 2

# %% [markdown]
r"""
On molhiv the corrected mean is near the training set's 3.7% of actives, which is all that the
correction can aim for. The validation set happens to have fewer.

**Exercise 6 (medium).** Make the same correction for a model that hands you probabilities.
"""


# %%
def true_probability(p, share):
    """p [n] came from a model that saw only `share` of the inactives. Returns the corrected [n]."""
    raise NotImplementedError


check("03.true_probability", true_probability)

# %% [markdown]
r"""
## 8. How good is it?

Our choices are made, so we may now score the model on the test set. We let ogb's own evaluator do
it, as the benchmark's rules ask, and check that our `roc_auc` agrees with it.
"""

# %% tags=["nbval-ignore-output"]
y_test = data.labels[test_ids]
chances = predict(model, data.graph.select(test_ids))  # [molecules, 1]

evaluator = ogb_evaluator("ogbg-molhiv" if on_molhiv else "ogbg-molbace")
score = evaluator.eval({"y_true": y_test, "y_pred": chances})["rocauc"]
low, high = bootstrap_interval(y_test, chances)
size_only = roc_auc(y_test, sizes[test_ids])
curves = {"gt": chances[:, 0], "counting atoms": sizes[test_ids]}

print(f"test ROC-AUC {score:.3f}, with a 95% interval from {low:.3f} to {high:.3f}")
for name, values in curves.items():
    top = values.argsort(descending=True, stable=True)[:50]
    print(f"{name}: {y_test[top].sum():.0f} actives among its top 50")
assert abs(score - roc_auc(y_test, chances)) < 1e-6 and score > max(0.7, size_only)

figure(
    "03.roc",
    y_test,
    curves,
    title=f"On {data.name}'s test set, the model scores above counting atoms",
)

# %% [markdown]
r"""
The steep start of the curve is the part that a laboratory cares about. On molhiv, where 3% of the
test molecules are active, the model's top 50 holds several times as many actives as the 50 largest
molecules do. But over the whole curve, counting atoms does surprisingly well, and on molhiv it lies
near the lower end of our interval. Is our lead real? Both are scored on the same molecules, so
their luck can be shared, as it is on molhiv but not on BACE. The fair test is to score *both* on each pretend test set, and to look
at the difference.
"""

# %% tags=["nbval-ignore-output"]
rows = torch.randint(len(test_ids), (1000, len(test_ids)))  # 1,000 pretend test sets
by_model, by_size = (
    torch.tensor([roc_auc(y_test[some], values[some]) for some in rows])
    for values in curves.values()
)
leads = by_model - by_size
if on_molhiv:  # the luck that they share cancels
    assert leads.var() < by_model.var() + by_size.var()
low, high = leads.quantile(torch.tensor([0.025, 0.975]))
print(f"gt is ahead of counting atoms in {(leads > 0).float().mean():.0%} of the pretend test sets")
print(f"95% of its leads lie between {low:+.3f} and {high:+.3f}")

# %% [markdown]
r"""
A share near 50% would be a coin toss, and one above 97.5% a clear win. Depending on your run, you
may fall short of that. So this test set can hardly say whether the model is ahead, let alone how far. But we can ask
a sharper question: has it learned anything *besides* size? Take only those pairs of an active and an
inactive that have the same number of atoms. Counting atoms ties on every one, and so scores exactly
0.5. Whatever the model scores above that, it owes to something else.
"""

# %% tags=["nbval-ignore-output"]
active, size = y_test[:, 0] == 1, sizes[test_ids]
same_size = size[active, None] == size[~active]  # [actives, inactives]
won = chances[active] > chances[~active, 0]  # [actives, inactives]
beyond_size = won[same_size].float().mean()

wins, pairs = (won & same_size).sum(dim=1), same_size.sum(dim=1)  # for each active
drawn = torch.randint(len(wins), (1000, len(wins)))
low, high = (wins[drawn].sum(dim=1) / pairs[drawn].sum(dim=1)).quantile(
    torch.tensor([0.025, 0.975])
)
print(
    f"of the pairs of one size, the model ranks {beyond_size:.0%} rightly ({low:.0%} to {high:.0%})"
)
assert beyond_size > 0.58

# %% [markdown]
r"""
The interval, from resampling the actives, lies above a half. So the model has learned some chemistry
that carries over to new scaffolds. On molhiv the share is also well below the model's ROC-AUC. A good
part of that score *is* size.

One number is not yet a result, though. Another seed gives other starting weights and other batches.
And we should ask what else could have been done. Chemists have long described a molecule by a
**fingerprint**, which counts the small fragments around each of its atoms, and fed that to a
**random forest**, a vote among many decision trees. The next figure shows ten seeds of our model
beside that baseline, from the result file. On molhiv it adds published scores, which come from
ogb's leaderboard and, for GraphGPS, from its paper. GCN and GIN pass messages without attention,
and the other two are graph transformers. Where do you expect the forest to land?
"""

# %% tags=["nbval-ignore-output"]
runs = load_results("lesson03_runs").query("dataset == @data.name")
tests = {name: group.test.to_numpy() for name, group in runs.groupby("experiment")}
assert (
    abs(score - tests["gt"].mean()) < 0.06
    and tests["forest"].mean() > tests["gt"].mean() > size_only
)

ours = {"gt, your run": score, "gt, ten seeds": tests["gt"], "counting atoms": size_only}
ours["fingerprints and a forest"] = tests["forest"]
published = {}
if on_molhiv:
    ours["the small-sample recipe"] = small.whole_test
    published = {"GIN": 0.756, "GCN": 0.761, "GIN with a virtual node": 0.771, "GraphGPS": 0.788}
    published |= {"Graphormer, pre-trained": 0.805, "fingerprints and a forest": 0.806}

title = f"On {data.name}, our model lies between counting atoms and the forest"
figure("03.scoreboard", ours, published=published, title=title)

# %% [markdown]
r"""
The forest wins, and that is worth knowing. With only a thousand or so actives to learn from, a good
hand-made description of a molecule is hard to beat. On molhiv, the only network shown that matches
it was first trained on millions of other molecules. Our model, after its short training, is level
there with the published message-passing networks, and the small-sample recipe is worse than
counting atoms.

Look also at the spread of the ten seeds. On molhiv the best and the worst are about 0.04 apart,
which is more than the gaps between several published models. A single run cannot rank them.

We can ask the same of our own design. Did the positional encoding help? Was `gt-reference` a bad
model, or did it only have a bad recipe? Changing one part and measuring again is called an
**ablation**. Below, `gt` has ten seeds, and so have its two variants, which have no rings.
`gt-reference` has three with 20 epochs of the working recipe, beside the eight of section 6. All
are scored on molhiv's whole test set.
"""

# %%
ablation = load_results("lesson03_runs").query("dataset == 'molhiv' and experiment != 'forest'")
by_design = ablation.groupby("experiment")
assert by_design.test.mean().between(by_design.test.min()["gt"], by_design.test.max()["gt"]).all()
assert by_design.valid.mean().idxmin() == by_design.test.mean().idxmax() == "gt, no positions"
print(
    by_design[["valid", "test"]]
    .mean()
    .sort_values("test", ascending=False)
    .round(2)
    .to_string(index_names=False)
)

variants = {name: group.test.to_numpy() for name, group in by_design}
variants["gt-reference, small sample"] = small.whole_test
figure(
    "03.scoreboard",
    variants,
    title="On molhiv, the recipe matters far more than the design",
)

# %% [markdown]
r"""
The first four means all lie within the range of `gt`'s own seeds. On the validation set, positions
help by one or two hundredths. On the test set, the model with none is a little ahead. **A gain on
validation data need not reach the test set.** The two sets hold other kinds of molecule, and about
a hundred actives each. It would be easy to change our design now, and just as wrong, for the test
score would then mean nothing. None of this contradicts section 2. Pairs like decalin and
bicyclopentyl are simply rare in real data, where most atoms already differ by their elements and
bonds. A model that *can* express more does not always *score* more.

The clear result is in the figure's last two rows. With the working recipe, which above all means sixteen
times as many actives, the very same `gt-reference` goes from 0.62 to 0.76. It was never a bad
model. It is about level with `gt` on the validation set. And on BACE, for which we tuned nothing,
the result file has it ahead of `gt`. What wins on one data set need not win on the next.
"""

# %%
quiz("03.selection")

# %% [markdown]
r"""
## 9. Learning from the forest

If the forest knows something that our model does not, why not let it teach? Training one model on
another's answers is called **distillation**. The two are the **teacher** and the **student**.

What can a teacher add, when it has seen only the same labels? A label says "inactive" in the same
voice for every one of 31,669 molecules. Let us grow a small forest on section 7's sample, and hear
what it says of its own training molecules.
"""

# %% tags=["nbval-ignore-output"]
seen = sample.split["train"]
answers, y_seen = forest_scores(sample, seen, trees=100)[:, 0], sample.labels[seen, 0]
lowest, highest = answers[y_seen == 0].quantile(torch.tensor([0.1, 0.9]))
assert highest > 3 * lowest

title = f"In {data.name}, the forest finds some inactives far more suspect than others"
logits = answers.logit(eps=0.001)
groups = {"labelled inactive": logits[y_seen == 0], "labelled active": logits[y_seen == 1]}
figure("histograms", groups, xlabel="the forest's answer, as a logit", title=title)

# %% [markdown]
r"""
Actives are so rare in molhiv that the forest gives even most of them less than an even chance, which is a negative
logit. What matters is the order. The forest grades the inactives: this one is nothing like an active, and that one is a near miss. So
each molecule now carries a number where it carried one bit, and the student learns what actives
look like even from the inactives. It takes one more term in the loss, with a weight that we call
`teacher`. Cross-entropy is linear in its target, so that is the same as training on a **soft label**, somewhere between the two.
"""

# %%
bce = nn.functional.binary_cross_entropy_with_logits


def distillation_loss(logits, y, answers, teacher=0.7):
    return (1 - teacher) * bce(logits, y) + teacher * bce(logits, answers)


guesses = torch.randn(len(seen))
soft_labels = 0.3 * y_seen + 0.7 * answers
assert_close(distillation_loss(guesses, y_seen, answers), bce(guesses, soft_labels))

# %% [markdown]
r"""
gtutor's `gt-distilled` trains a `gt` of 2 layers of 48 with this loss. So that it can follow the forest, each
atom also gets a learned vector for the fragment within one bond of it, if at least five training molecules have that fragment. The teacher's logits are shifted to the
odds of the student's resampled batches. After training, the forest is thrown away. `gt+forest` keeps it, and answers with a **blend**: a weighted mean of the two logits.

How should we choose the teacher's weight, and the blend? molhiv's validation set has only 81 actives, too
few to tell close settings apart. So we used **cross-validation**. We pooled the training and validation sets. From
those we took the molecules that have a scaffold to themselves, as all the validation and test molecules do, and cut them into thirds.
Each third is a **fold**: we hold it out, and train on all the rest. Together the folds judge on 320 actives, and the test set is left
alone. Each fold's score is the mean of three runs.
"""

# %%
folds = load_results("lesson03_forest_folds").query("dataset == 'molhiv'")
blends = [0, 0.25, 0.5, 0.75, 1]
columns = [f"blend_{share}" for share in blends]
taught, untaught = (
    folds[folds.name == name].groupby("fold")[columns].mean().to_numpy()  # [folds, blends]
    for name in ("start", "no teacher")
)
print(f"the student alone, in each fold: {taught[:, 0].round(3)} with the teacher")
print(f"                                 {untaught[:, 0].round(3)} without")
assert (taught[:, 0] > untaught[:, 0] + 0.01).all()

title = "On molhiv's folds, the teacher closes most of the gap"
axes = {"xlabel": "the forest's share in the blend", "ylabel": "ROC-AUC, mean of three folds"}
series = {"the student": taught.mean(axis=0), "the same, with no teacher": untaught.mean(axis=0)}
figure("lines", blends, series, title=title, **axes)

# %% [markdown]
r"""
At the left edge is the transformer alone, and at the right edge the forest alone. The teacher helps
in every fold, and closes about two thirds of the gap. (In the loss, `teacher=0.7` and `teacher=1`
scored about the same.) The best blend is only just ahead of the forest, and not in every fold. We fixed
the blend at 0.75, and only then
scored the test set, with ten seeds. (`python -m experiments lesson03_forest_tests` does that.)
"""

# %%
tested = load_results("lesson03_forest_tests").query("dataset == 'molhiv'")
student, blend = (tested[tested.model == name] for name in ("gt-distilled", "gt+forest"))
plain = ablation.query("experiment == 'gt'").test
board = {"gt": plain, "gt-distilled": student.test, "gt+forest": blend.test}
board["its forest alone"] = blend.forest_alone
assert plain.mean() + 0.015 < student.test.mean() < blend.forest_alone.mean() < blend.test.mean()
on_valid = ablation.query("experiment == 'gt'").valid.mean()
assert student.valid.mean() < blend.valid.mean() < on_valid
print(
    f"on the validation set: gt {on_valid:.3f}, gt-distilled {student.valid.mean():.3f}, gt+forest {blend.valid.mean():.3f}"
)

title = "On this test set, the student lies between gt and its teacher"
figure("03.scoreboard", board, published={"Graphormer, pre-trained": 0.805}, title=title)

# %% [markdown]
r"""
A transformer alone now scores nearly 0.80, with fewer layers than `gt` and half as many epochs. The blend scores about as much as the
published Graphormer, which was first trained on millions of molecules. But read the figure with care.

- Nearly all of the blend's score is the forest's. (This forest is a little better than section 8's. Among other
  changes, each of its trees sees equally many actives and inactives.)
- The student differs from `gt` in more than its teacher. Its fragment vectors alone are more parameters than all of `gt`.
  Only the folds measure what the teacher adds.
- The dots show the seeds' noise, and not the test set's, which section 8 found to be larger than these gaps. The printed line is a
  warning: on the validation set, plain `gt` is ahead of both. It was tuned there, and the set is small. So we trust the
  teacher because of the folds, and not because of three points on one test set.

One more caution. The settings were chosen without the test set, but the *idea* was not. It came from
ogb's leaderboard, and from trials that had seen test scores. A benchmark that is used for years
leaks in this way into everything that is tried on it, so expect a little less on new molecules.

To try them, run `gtutor train molhiv --model gt-distilled`, or `--model gt+forest`.

**The forest saw the same labels as its student. How can it teach anything new?**

<details><summary>An answer</summary>

It has no other data, and no way to know which labels are wrong. But it has another way to generalise: by
shared fragments. A few actives leave many rules that fit them. The forest's graded answers on thousands of
inactives tell the student which of those rules to prefer.

</details>
"""

# %% [markdown]
r"""
## 10. What does it attend to?

Finally, let us look inside. `attention_weights` gives the weight on every edge, for each layer and
head. Each atom shares out a total of 1 between itself and its neighbours. In the drawing, an atom's
disc shows the weight that it keeps for itself, and an arrow into it shows the weight that it gives
to that neighbour, as in lesson 1. Here are two heads of the first layer on zidovudine, the first
drug that was approved against HIV. (It is in molhiv's training set, so a confident prediction for
it proves nothing.)
"""

# %%
prepared = model.prepare(zidovudine)
weights = model.attention_weights(prepared)  # [layers, edges, heads]
totals = torch.zeros(zidovudine.num_nodes).index_add(0, prepared.dst, weights[0, :, 0])
assert_close(totals, torch.ones_like(totals))
assert (weights[0, :, 0] - weights[0, :, 1]).abs().max() > 0.1

panels = {
    f"layer 1, head {head + 1}": (zidovudine, prepared, weights[0, :, head]) for head in (0, 1)
}
figure(
    "03.attention",
    panels,
    title=f"Trained on {data.name}, two heads weigh zidovudine's bonds differently",
)

# %% [markdown]
r"""
Nobody told the heads to differ. In the widget you can also pick molecules from the test set: the
active that the model was surest of, the active that it missed most badly, and its worst false
alarm. Point at an atom to see its weights in all twelve heads at once. **Click one head, and look for
its habit.** Does it favour nitrogens, or double bonds, or the atom itself? Then see whether your rule
survives on the next molecule.
"""

# %%
chosen = {"zidovudine": zidovudine}
ranked = test_ids[chances[:, 0].argsort(descending=True)]
ranked = ranked[sizes[ranked] <= 40]  # small enough to draw
for name, label, place in [
    ("surest hit", 1, 0),
    ("worst miss", 1, -1),
    ("worst false alarm", 0, 0),
]:
    chosen[name] = data.graph.select([ranked[labels[ranked] == label][place].item()])

widget("03.attention", model, chosen, data.name)

# %% [markdown]
r"""
Be careful with what you conclude. A weight says how an atom mixed its neighbours' values in one
head of one layer. It does not say that the neighbour mattered to the prediction, for the value may
be tiny, or a later layer may ignore it. An atom at the end of a chain has only two edges to share
its weight between, so its weights look large for no deeper reason. And a model from another seed
scores about the same with other heads altogether.

### A model that you can poke

A surer way to learn what a model cares about is to change its input. So here is a `gt` that is small
enough to run in this page, where it follows your every edit. Nearly any edit would leave a molecule
inactive against HIV, so this one has another target: **logP**, which says how much a molecule prefers
oil to water, and thus how readily it crosses a cell's membrane. It reads only each atom's element and
number of hydrogens, the bonds' orders, and the random walks and rings of section 3. It adds up its
atoms' vectors where ours took their mean. `python -m experiments lesson03_logp` trained it.

1. Click O8 in paracetamol, and make it a chlorine. Guess first which way the prediction will move.
   **Then reach the goal.** Which elements pull a molecule towards water?
2. Start again. Choose C1, and watch its bars in all the heads. Now change O8 once more, six bonds
   away, come back to C1, and compare. Then do the same with C6, which is two bonds from O8.
   **In which layer does each first notice?**
3. Try to give a carbon five bonds.
"""

# %%
starts = {"paracetamol": drugs["paracetamol"], "aspirin": drugs["aspirin"], "glycine": "NCC(=O)O"}
widget("03.live", starts)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. Chlorine, bromine, sulphur and more carbon raise logP. Nitrogen and oxygen mostly lower it, since
   water clings to them. Making O8 a bromine and O2 a sulphur reaches the goal.
2. In layer 1, an atom's weights depend only on itself and its neighbours. C6's neighbour C7 hears of
   the change in that layer, so C6's weights move from layer 2 on. C1 never notices: that is lesson
   2's receptive field. The prediction moves all the same, because pooling hears every atom.
3. The editor refuses, as chemistry does. The model itself would have answered, as it does for any
   graph.

</details>

## What to remember

- With rare positives, use ROC-AUC. With molecules, split by scaffold. Always score a trivial
  baseline first.
- Attention along bonds cannot tell some molecules apart. Random walks and Laplacian eigenvectors
  give the atoms positions that come from the graph itself.
- A model is an embedding, some layers, pooling and a small readout. No model makes up for too few
  positives.
- A score needs two error bars, one over seeds and one over test molecules. Choose on validation
  data, and test once.
- A baseline that beats you can also teach you. Show it beside its student.
"""

# %%
tally("03")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. A laboratory can afford to test 50 molecules. Is ROC-AUC the right score for it? What would you
   report in its place?
2. The forest's fragments reach two bonds from an atom, and three layers of attention reach further.
   Why might the forest still do better with 1,232 actives? What would you expect with a million?
3. Try `build_model("gt", data, layers=4)` or `Recipe(epochs=60)`. How many seeds would you need
   before you believed an improvement, and on which part of the split would you look?

To train from a terminal, and keep the model, run `gtutor train molhiv --out model.safetensors`.

**Next.** [Lesson 4](04_kernel_decomposition.ipynb) lets every node attend to every other, in linear
time.

**Sources, and to read on.** The data is from the National Cancer Institute's AIDS Antiviral Screen,
by way of Wu and others, *MoleculeNet* (2018), and Hu and others, *Open Graph Benchmark* (2020).
BACE is from Subramanian and others (2016). The bonds enter attention as in Shi and others,
*Masked Label Prediction* (2021). The rest of the model and the Laplacian encoding follow Dwivedi and
Bresson, *A Generalization of Transformer Networks to Graphs* (2020), and DGL's tutorial *Graph
Transformer in a Nutshell*. The random-walk encoding is from Dwivedi and others, *Graph Neural
Networks with Learnable Structural and Positional Representations* (2022). For what message passing
cannot tell apart, see Xu and others, *How Powerful are Graph Neural Networks?* (2019). GraphGPS is
by Rampášek and others (2022), and Graphormer by Ying and others (2021). Distillation is from
Hinton, Vinyals and Dean, *Distilling the Knowledge in a Neural Network* (2015), and the fingerprint
from Rogers and Hahn, *Extended-Connectivity Fingerprints* (2010).
"""
