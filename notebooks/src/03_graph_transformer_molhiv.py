# %% [markdown]
r"""
# 3 · A graph transformer on molhiv

**Can a network look at a molecule and tell whether it stops HIV from multiplying? And how would we
know that it can?** In this lesson we stack lesson 2's layers into a model, give it information
about each atom's position, and train it on tens of thousands of laboratory results. Measuring the
model takes as much care as building it. On this data it is easy to train a model that has learned
nothing useful, and not notice.

After this lesson you will be able to

- explain a scaffold split and ROC-AUC, and why this data needs both,
- show which molecules attention over bonds cannot tell apart, and fix that with a positional
  encoding,
- build and train a whole graph transformer,
- measure the noise in a score, and compare the score with baselines and random guessing, and
- let a network learn from a baseline that beats it.

**You need** [lesson 2](02_transformer_layer.ipynb), and to have trained a network in PyTorch. **It
takes** about two hours. For a core path of 45 minutes, read sections 2, 3, 5 and 7 closely, and
skim the text of sections 1, 6 and 8. Leave sections 4, 9 and 10 and the exercises for later. In a
notebook, run every cell, even in the sections that you skip. The training takes a minute or two, or
you can load a trained model instead.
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
human cells from HIV. Those that did are called **active**, and the rest inactive. The Open Graph
Benchmark (ogb) publishes the results as *ogbg-molhiv*, together with a fixed split into training,
validation and test sets.

The next cell downloads molhiv the first time that it runs. If the download fails, the cell says so,
and the lesson runs on a smaller data set called BACE. In BACE, "active" means that a molecule
blocks an enzyme linked to Alzheimer's disease, and nearly half of the molecules are active. The
text describes molhiv, and says where BACE differs.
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
We fit weights on the **training** set, choose the design and the settings on the **validation**
set, and score our model on the **test** set once, at the very end. `data.graph` is one huge batch
of all the molecules, and `select` picks some out. Here are a few from the training set. Can you
tell the actives from the inactives?

<!-- slide: An **active** molecule protects cells from HIV. Can you tell the actives from the inactives? -->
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
The molecules are drawn as chemists draw them: a corner without a letter is a carbon. No simple rule
separates the two rows, so we train a model to do it.

### The split is by scaffold

<!-- slide: A molecule's **scaffold** is its core: its rings and the chains that link them. -->

Chemists make molecules in families: they keep a core, and vary the groups attached to it. A
molecule's **scaffold** is that core: its rings, the chains that link them, and any atom attached to
those by a double bond.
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

title = "Paracetamol and aspirin share a scaffold (dark), so they would be in the same set"
figure("molecules", graphs, values=in_scaffold, numbered=False, title=title)

# %% [markdown]
r"""
With a random split, most test molecules would have a very similar molecule in the training set, and
a model could score well by memorising. A **scaffold split** puts all the molecules with the same
scaffold into the same set. The test then measures what matters in drug discovery: does the model
work on a *new kind* of molecule? The scores are lower than with a random split, and more realistic.

<!-- slide: A **scaffold split** puts all the molecules with one scaffold into the same set. So the test measures how the model does on new kinds of molecule. -->

### Why not accuracy?

<!-- slide: Only 3.5% of molhiv is active, so calling everything inactive is 96.5% accurate, and useless. We need to score a ranking. -->

In molhiv only 3.5% of the molecules are active. A "model" that calls everything inactive is
therefore 96.5% accurate, and useless. What a laboratory wants is a **ranking**, so that it can test
the most promising molecules first.

So let a model give each molecule a score, and *flag* the molecules whose score is above a
threshold. A lower threshold flags more of the actives, but also more of the inactives. The **ROC
curve** plots the share of actives flagged against the share of inactives flagged, for all
thresholds. The area under this curve is called **ROC-AUC**. It is 1 for a perfect ranking and 0.5
for a random one, however rare the actives are.

<!-- slide: Flag the molecules that score above a threshold. The **ROC curve** plots the share of actives flagged against the share of inactives flagged, for all thresholds. -->

Let us try this on a trivial baseline, whose score is just the number of atoms. We call it *counting
atoms*. **Drag the threshold. To find half of the actives, what share of the inactives do you have
to flag?** If size told us nothing, you would have to flag half.

<!-- slide: The score here is the number of atoms. To find half of the actives, what share of the inactives do you have to flag? -->
"""

# %%
widget("03.threshold", labels[train_ids], sizes[train_ids], data.name)

# %% [markdown]
r"""
You have to flag well under half, about a third on molhiv, because active molecules tend to be
larger. So a ROC-AUC above 0.5 is not enough. Our model must also beat counting atoms.

ROC-AUC has a second meaning, which is easier to compute. It is the chance that a random active has
a higher score than a random inactive, with a tie counting as one half. We can check that by drawing
random pairs.

<!-- slide: **ROC-AUC** is the area under the ROC curve. It equals the chance that a random active scores above a random inactive: 1 is perfect, and 0.5 is guessing. -->

<!-- slide: -->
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

<!-- slide: The plan: turn each atom's features into a vector, run some layers, and average over the atoms, which is called **pooling**. -->

Our model will turn each atom's features into a vector, run some layers, and average over the atoms.
This last step is called **pooling**. The first step is an embedding: each of the nine features
(element, charge, number of hydrogens and so on) selects a learned vector from a table, and the nine
vectors are added.

Before we train this model, we test it on two different substances. Decalin is two rings of six
atoms that share a bond. Bicyclopentyl is two rings of five, joined by a bond. How different will
their pooled vectors be after eight layers?

<!-- slide: Decalin is two rings of six atoms, and bicyclopentyl is two rings of five. How different will their pooled vectors be after eight layers? -->

<!-- slide code: none -->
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
The pooled vectors do not differ at all. To see why, we group the atoms by their final vectors.
There are only three different vectors, which we call kinds 1, 2 and 3.

<!-- slide: The pooled vectors are identical. To see why, group the atoms by their final vectors. -->
"""

# %%
same = (h[:, None] - h[None, :]).abs().amax(dim=2) < 1e-4  # [20, 20]
kind = same.int().argmax(dim=1).unique(return_inverse=True)[1]  # named after the first of each kind
assert kind[:10].bincount().tolist() == kind[10:].bincount().tolist() == [4, 4, 2]

title = "Both molecules have the same three kinds of atom, in the same numbers"
figure("molecules", twins, values=(kind + 1).view(2, 10), decimals=0, numbered=False, title=title)

# %% [markdown]
r"""
Check the neighbours. In both molecules, an atom of kind 3 has one neighbour of kind 3 and two of
kind 2. An atom of kind 2 has neighbours of kinds 3 and 1. An atom of kind 1 has neighbours of kinds
2 and 1. So atoms of one kind start with the same vector and get the same messages, and their
vectors are still equal after every layer.

<!-- slide: Atoms of one kind start with the same vector and get the same messages, so their vectors stay equal in every layer. -->

**Neither more layers nor training can separate the two molecules.** This holds for every network
that starts from these features and only passes messages along the bonds.

Message passing cannot tell a ring of five from a ring of six, because a message does not record
which atom it came from. So when an atom's own information comes back round a ring, it looks like
information from any other atom. We have to add information about each atom's place in the graph. A
few numbers per node that do this are called a **positional encoding**, or *positions* for short.
Lesson 2 showed that they must come from the graph's structure, never from the numbering of the
atoms. We will build two kinds.

<!-- slide: A **positional encoding** gives each atom a few numbers about its place in the graph. They must come from the structure, never from the numbering. -->

## 3. Positions from random walks

<!-- slide: A random walk steps to a random neighbour again and again. Its chance of being back at the start after $t$ steps depends on the rings nearby. -->

A *random walk* starts at an atom, and steps to a random neighbour again and again. What is the
chance that it is back at its start after exactly $t$ steps? That depends on the rings nearby, and
on their lengths.

Let $\text{Deg}$ be the diagonal matrix of the degrees. Dividing each row of the adjacency matrix by
its sum gives $P = \text{Deg}^{-1} A$, where $P_{ij}$ is the chance of stepping from $i$ to $j$. The
matrix power $P^t$ holds the chances of getting from $i$ to $j$ in $t$ steps. The **random-walk
encoding** of atom $i$ is the list of the diagonal entries $(P^1)_{ii}, (P^2)_{ii}, \ldots$

In which of the two molecules, decalin or bicyclopentyl, can a walk be back at its start after
exactly five steps?

<!-- slide: $P_{ij}$ is the chance of stepping from $i$ to $j$. The **random-walk encoding** of atom $i$ is $(P^1)_{ii}, (P^2)_{ii}, \ldots$ -->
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
A walk that returns by retracing its steps always takes an even number of steps. To return after an
odd number, it must go round a ring of odd length, and decalin has no such ring. To use the
encoding, we map it linearly to the model's width and add it to the atom's vector. The same layers
as before now tell the molecules apart.

<!-- slide: Map the encoding linearly to the model's width, and add it to each atom's vector. The same layers now tell the two molecules apart. -->

<!-- slide: -->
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
### An encoding of rings

<!-- slide: A walk that never steps straight back can return to its start only by going round a ring. -->

Most walks that return have only retraced their steps, so a ring changes the chances of returning
only a little. To detect rings directly, we forbid a walk to step straight back to the atom that it
just left. Such a *non-backtracking* walk can return to its start only by going round a ring.

Let the matrix $C_t$ count the non-backtracking walks of $t$ steps between each pair of atoms. The
product $A\,C_t$ puts one more step in front of each walk. Some of these longer walks backtrack:
they go to a neighbour, come straight back, and then follow a walk of $t - 1$ steps. We must
subtract them. That neighbour cannot be the atom to which the walk of $t - 1$ steps goes first,
because $C_t$ counts no walk that backtracks. So there are degree − 1 choices. With $I$ for the
identity matrix,

<!-- slide: $C_t$ counts these non-backtracking walks of $t$ steps. Put one more step in front of each, and subtract the walks that now backtrack. Deg is the diagonal matrix of degrees. -->

$$C_{t+1} = A\,C_t - (\text{Deg} - I)\,C_{t-1}.$$

The **ring encoding** of an atom has a 0 or 1 for each length 3, 4, ..., 8. It is 1 if a
non-backtracking walk of that length leads from the atom back to itself.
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
A 1 does *not* mean that the ring passes through the atom. A walk can step onto a ring, go round it,
and leave by the same bond, without ever backtracking. Toluene is a ring of six with
one more carbon attached. After how many steps can a non-backtracking walk from that carbon first
return?
"""

# %%
ringed = {"toluene": Graph.from_smiles("Cc1ccccc1"), "cyclooctane": Graph.from_smiles("C1CCCCCCC1")}
toluene, cyclooctane = (ring_returns(graph, longest=8) for graph in ringed.values())
assert torch.equal(toluene[0], cyclooctane[0])

title = "A walk of 8 steps can return near a ring of six, just as in a ring of eight"
steps = [rows.argmax(dim=1) + 3 for rows in (toluene, cyclooctane)]
figure("molecules", ringed, values=steps, decimals=0, numbered=False, title=title)

# %% [markdown]
r"""
It takes eight steps: one onto the ring, six round it and one back. So the encoding marks atoms *in
or near* a ring. Toluene's outer carbon gets the same encoding as an atom in a ring of eight. Our
model can still tell these two atoms apart, because one of an atom's nine features says whether it
is in a ring.

## 4. Positions from the Laplacian

<!-- slide: We want coordinates: a number $x_i$ for each atom, such that bonded atoms get similar numbers. -->

The random-walk encoding says what an atom's surroundings look like. It does not say *where* the
atom is: the two ends of decalin get the same numbers. For that we would like coordinates, a number
$x_i$ for each atom such that bonded atoms get similar numbers.

Let us make "similar" precise. The **roughness** of $x$ is the sum of $(x_i - x_j)^2$ over all
bonds, and we call $x$ *smooth* if its roughness is small. If you expand the squares, each $x_i^2$
appears once for each of the atom's bonds, and each bond gives a term $-2 x_i x_j$. So in matrix
form

<!-- slide: The **roughness** of $x$ measures how much it differs across bonds. The matrix $L = \text{Deg} - A$ is the **Laplacian**. -->

$$\text{roughness}(x) = \sum_{\text{bonds } ij} (x_i - x_j)^2 = x^\top (\text{Deg} - A)\, x.$$

The matrix $L = \text{Deg} - A$ is called the graph's **Laplacian**. An **eigenvector** of $L$ is a
vector that $L$ only scales, $Lx = \lambda x$, and the factor $\lambda$ is its **eigenvalue**. If an
eigenvector $x$ has length 1, its roughness is $x^\top L x = \lambda\, x^\top x = \lambda$. So **the
eigenvalue is the roughness**.

A symmetric $N \times N$ matrix has $N$ eigenvectors that are orthogonal (at right angles to each
other). `torch.linalg.eigh` returns them as columns, from the smallest eigenvalue up. Eigenvector 0
is the smoothest of all vectors of length 1. Eigenvector 1 is the smoothest that is orthogonal to
eigenvector 0, and so on.

On a chain of 20 atoms, what is the smoothest possible $x$? And what might the next eigenvectors
look like?

<!-- slide: For an eigenvector of length 1, with $Lx = \lambda x$, the roughness is $\lambda$. `eigh` returns the smoothest eigenvectors first. -->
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
falls steadily from one end to the other, and is the coordinate that we wanted. The later
eigenvectors are waves of higher frequency, which add finer detail. Transformers for text encode the
positions of words with such waves. The Laplacian extends them from a line to any graph.

In practice one uses the **normalised** Laplacian $I - \text{Deg}^{-1/2} A\, \text{Deg}^{-1/2}$. It
is $L$ with each row and each column divided by the square root of that atom's degree. Its
eigenvalues lie between 0 and 2 in every graph. The **Laplacian encoding** of an atom is its entries
in the first $k$ eigenvectors whose eigenvalue is above zero.

<!-- slide: The **Laplacian encoding** of an atom is its entries in the first $k$ eigenvectors with an eigenvalue above zero. In practice the Laplacian is first normalised by the degrees. -->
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
title = "Eigenvector 1 splits zidovudine in two; later ones split it into more parts"
figure("molecules", panels, values=vectors.T, numbered=False, label="entry", title=title)

# %% [markdown]
r"""
Together, an atom's three entries work as its coordinates in the molecule. But eigenvectors have
three problems.

<!-- slide: Eigenvectors have three problems. -->

- **The sign is arbitrary.** If $x$ is an eigenvector, so is $-x$. We made the first entry positive,
  but that depends on which atom is numbered first. So in training we flip each eigenvector's sign
  at random, and the model learns not to rely on the sign.
- **Eigenvalues can tie.** In a symmetric molecule several eigenvectors can have the same
  eigenvalue. Any rotation of those vectors is then an equally valid choice.
- **A molecule can be in several pieces** (connected components), as salts are. A vector that is
  constant on each piece has roughness 0. So there is one zero eigenvalue *per piece*, and we must
  skip them all. If fewer than $k$ eigenvectors are left, we pad with zeros.

The widget shows both encodings side by side, on a graph that you can edit.

1. Start from benzene, whose six atoms are all alike. **Which encoding gives them all the same
   numbers?**
2. In decalin, no walk returns after five steps. **Add one edge that makes such a walk possible.**
3. Now click the bond between bicyclopentyl's rings, to remove it. What happens to eigenvector 1?
   And which numbers does the salt's sodium, which has no bonds, get?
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
   gives them different numbers, which are arbitrary, since its first two eigenvalues tie.
2. Any edge that closes a ring of three or five works. The chances change most near that ring.
3. Eigenvector 1 was positive on one ring and negative on the other. Without the bond, that vector
   has roughness 0, so it is skipped, and a rougher one takes its place. One edit can change every
   atom's numbers. The sodium gets zeros from both encodings.

</details>

Our model will use the random-walk encoding, which has no arbitrary signs or ties, together with the
ring encoding. Section 8 measures whether that choice matters.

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
**Exercise 3 (medium).** Now choose the right eigenvectors, for a graph with any number of pieces.
Signs and ties make eigenvectors hard to compare, so return their eigenvalues. Remember that
rounding errors rarely leave a zero eigenvalue exactly zero. In these small graphs, every true
non-zero eigenvalue is above 0.01.
"""


# %%
def useful_eigenvalues(laplacian, k):
    """Returns [k]: the k smallest eigenvalues above zero, ascending, then zeros if there are too few."""
    raise NotImplementedError


check("03.useful_eigenvalues", useful_eigenvalues)

# %% [markdown]
r"""
**Exercise 4 (medium).** Flip the signs for a whole batch. `coins` holds one random bit for each
graph and each eigenvector. All the atoms of a graph must use the same bit, or the result would not
be an eigenvector.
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

<!-- slide: Embed the atoms and their positions, run the layers, pool, and predict one number for each molecule. -->

We now have all the parts. Here is how they fit together, for a batch with $N$ atoms and $E$ edges.
"""

# %%
figure("03.model")

# %% [markdown]
r"""
The function `prepare` does the work that needs no weights, once, before training. It computes the
positions. It also adds a self-loop to each atom. An atom with one neighbour then has two edges to
weigh, and an atom with no neighbour can attend to itself. A self-loop is not a bond, so we add 1 to
the bonds' categories, and let 0 mean "self-loop".

The model itself is short. Each bond's features are embedded like an atom's, which gives a vector
`e`. The layer adds `e` to the key and the value on the bond's edges, as in lesson 2's last
exercise. After pooling, a small network, called the `readout` here, gives one **logit** per
molecule: a number that the sigmoid function turns into a probability.

<!-- slide: The model's forward pass. The vectors `e` of the bonds go into every layer. -->

<!-- slide code: forward -->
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
In `gtutor` this model is called `gt`. As before, we give both versions the same weights and compare
their outputs. (`gtutor`'s model also stores a `scale` for its outputs, which we do not copy.)

<!-- slide code: none -->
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
The next section is about `gt-reference`, the much larger model.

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

<!-- slide: DGL's tutorial trains a larger model, our `gt-reference`, on 2,000 molecules, and tests it on 1,000. It scores 0.556. Why is that so near chance? -->

Many people first meet this model in DGL's tutorial *Graph Transformer in a Nutshell*. The
tutorial's version, which we call `gt-reference`, has 8 layers of width 80, the Laplacian encoding,
and no bond features. To stay short, the tutorial draws 2,000 molecules for training and 1,000 each
for validation and testing, and trains for 20 epochs. We call such a choice of data and training
settings a *recipe*. The published run ends with a test ROC-AUC of 0.556. The tutorial is a good
demonstration of DGL. But people copy recipes, so it is worth understanding why that score is so
near *chance*, the 0.5 of random guessing.

First, how far can we trust a score from 1,000 molecules? The **bootstrap** tells us, without any
new data. We draw a *resample*: an artificial test set of the same size, drawn from the real one
with replacement. We score many resamples, and see how much the score varies. The next cell does
this for counting atoms, on the validation set and on a quarter of it, which in molhiv is about
1,000 molecules.

<!-- slide: The **bootstrap** measures the noise in a score. Resample the molecules with replacement, score each resample, and see how much the score varies. -->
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
very wide, although the model never changed. The width depends mainly on the number of *actives*,
and 1,000 molecules of molhiv contain only about 15 to 40.

Now we test the recipe itself. We ran it on molhiv with eight seeds, each with its own sample of
molecules. That takes too long for a lesson, so the results come from a file, which
`python -m experiments lesson03_small_sample` regenerates. Will the model at least fit its own
training sample?

<!-- slide: We ran the tutorial's recipe with eight seeds, each on its own sample. Will the model at least fit its training sample? -->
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
    title="On molhiv, the small-sample recipe overfits its training sample",
)

# %% [markdown]
r"""
The model fits the training sample almost perfectly, so the network works, and its training loss
gives no warning. The recipe has two other problems.

1. **The training sample is too small.** With 435,361 parameters, the model can simply memorise its
   75 or so actives. The figure's triangles score the same models on the whole test set, where there
   is less noise, and those scores are just as low. On average they are below the 0.72 of counting
   atoms.
2. **The test sample is too small.** Each bootstrap interval is about 0.2 wide. Our runs score from
   0.54 to 0.69, a range that includes the published 0.556. For three of the eight runs, the
   interval includes chance.

Two smaller details of the tutorial should not be copied either. Its learning-rate schedule would
first change the rate after the run has ended. And it prints the test score after every epoch, which
tempts you to stop at the best epoch. With this much noise, the best of twenty scores is high even
if the model is poor.

## 7. A recipe that works

A better recipe spends a similar training time on more data and a smaller model.

<!-- slide: -->

- **Use every active.** Each epoch takes all the actives in the training set, and a new random
  sample of three times as many inactives. On molhiv an epoch then has 4,928 molecules instead of
  32,901. Over 30 epochs the model still sees most of the inactives.
- **Use a small model**, with dropout.
- **Let the learning rate rise and then fall to almost zero**, which is called a *one-cycle*
  schedule. The weights hardly change at the end, so we can simply take the last epoch. With so few
  validation actives, noise would mostly decide which epoch has the best score.

We compared 23 choices of size, dropout, pooling, encoding and training settings on validation data,
and kept the best. Many of them differed by little more than noise. Here is the whole training loop.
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
`gtutor`'s `train` is this loop, with a validation score after each epoch and progress reports. It
uses a GPU if there is one. A `Recipe` holds its settings. If you give no recipe, `train` chooses
one from the data and the model, and on molhiv it chooses the settings above. To check that `fit`
and `train` are the same, we run both for two epochs on a small sample, from the same weights and
the same seed.

<!-- slide code: none -->
"""

# %%
sample = data.sample(train=2000, valid=1000, test=1000)
torch.manual_seed(0)
fit(mine, sample, epochs=2)
train(packaged, sample, Recipe(epochs=2), seed=0, device="cpu")
assert_close(mine(prepare(few)), packaged(packaged.prepare(few)), atol=1e-3, rtol=0)

# %% [markdown]
r"""
The two loops agree, so we now train on the whole training set. To save time in a notebook, set
`TRAIN = False`. The cell then loads a model that was trained in the same way and comes with the
course.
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
The loss falls steadily. On molhiv the validation score varies a lot while the learning rate is
high, and less as the rate falls. The numbers differ a little from one computer to another, because
rounding errors grow during training.

### From scores to probabilities

<!-- slide: A quarter of each epoch's molecules were active, far more than in molhiv. So the model's probabilities are too high. -->

On molhiv, a quarter of the molecules in each epoch were active, far more than in the data set. So
the model's probabilities are far too high. That does not change the ranking, but it matters as soon
as someone reads an output as a probability.

We can correct this error exactly. The **odds** of a probability $p$ are $p / (1 - p)$, here the
ratio of actives to inactives. A logit is the logarithm of the odds. If each epoch has only a share
$s$ of the inactives, all the odds that the model learns are $1/s$ times too high. So we add
$\log s$ to each logit. `predict` does that for you. (BACE has so many actives that no inactive is
left out, and $s = 1$.)

<!-- slide: With only a share $s$ of the inactives, the learned odds are $1/s$ times too high. A logit is the logarithm of the odds, so add $\log s$ to it. -->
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
On molhiv the corrected mean is far below the raw mean. The correction aims for 3.7%, the share of
actives in the training set. The validation set happens to have a smaller share.

**Exercise 6 (medium).** Make the same correction for a model that returns probabilities instead of
logits.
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
For a laboratory, the most important part is the steep start of the curve, which comes from the
top-ranked molecules. On molhiv, 3% of the test molecules are active. The model's top 50 contain
several times as many actives as the 50 largest molecules do. But over the whole curve, counting
atoms does surprisingly well: on molhiv its ROC-AUC is near the lower end of our model's interval.

Is our model really better? The model and counting atoms are scored on the same molecules, so their
scores can rise and fall together from one resample to the next. (They do on molhiv, but not on
BACE.) The fair test is a *paired* bootstrap: score *both* on each resample, and look at the
difference.

<!-- slide: To compare two models, score both on each bootstrap resample, and look at the difference. By this test, `gt` is at best narrowly ahead of counting atoms on molhiv. -->
"""

# %% tags=["nbval-ignore-output"]
rows = torch.randint(len(test_ids), (1000, len(test_ids)))  # 1,000 resamples
by_model, by_size = (
    torch.tensor([roc_auc(y_test[some], values[some]) for some in rows])
    for values in curves.values()
)
leads = by_model - by_size
if on_molhiv:  # the luck that they share cancels
    assert leads.var() < by_model.var() + by_size.var()
low, high = leads.quantile(torch.tensor([0.025, 0.975]))
print(f"gt is ahead of counting atoms in {(leads > 0).float().mean():.0%} of the resamples")
print(f"95% of its leads lie between {low:+.3f} and {high:+.3f}")

# %% [markdown]
r"""
If the model were ahead in about 50% of the resamples, there would be no evidence that it is better.
Above 97.5%, the evidence would be clear. The share depends on the training run: it is above 97.5%
in some runs, and below in others. So this test set shows at best a narrow lead, and the size of
that lead is very uncertain.

A narrower question is easier to answer: has the model learned anything *besides* size? Take only
those pairs of an active and an inactive that have the same number of atoms. Counting atoms ties on
every such pair, and so scores exactly 0.5. Any score above 0.5 must come from something other than
size.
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
The interval in brackets, which comes from resampling the actives, lies above 50%. So the model has
learned some chemistry that generalises to new scaffolds. But on molhiv this share is well below
the model's ROC-AUC, so a large part of the ROC-AUC does come from size.

<!-- slide: Among molecules of equal size, the model still ranks actives above inactives more often than chance. So it has learned more than size. -->

One run is not enough, because another seed gives other starting weights and other batches. We also
need a stronger baseline. Chemists have long described a molecule by a **fingerprint**, a vector
that counts the small fragments around each of its atoms. They feed the fingerprint to a **random
forest**, which averages the predictions of many decision trees.

The next figure shows ten seeds of our model beside that baseline, from the result file. On molhiv
it adds published scores, which come from ogb's leaderboard and, for GraphGPS, from its paper. GCN
and GIN pass messages without attention. GraphGPS and Graphormer are graph transformers. How do you
expect the forest to compare with the networks?

<!-- slide: A stronger baseline counts a molecule's fragments (a **fingerprint**), and feeds them to a **random forest** of decision trees. How will it compare with the networks? -->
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
The forest has the highest score. With only a thousand or so actives to learn from, well-designed
features are hard to beat. On molhiv, the only network shown that matches the forest is Graphormer,
which was first trained on millions of other molecules. Our model, after its short training, scores
about the same as the published message-passing networks. The small-sample recipe is worse than
counting atoms.

Look also at the spread of the ten seeds. On molhiv the best and the worst are about 0.04 apart,
which is more than the gaps between several published models. So a single run of each model could
not rank them.

Several seeds also let us test our own design. Did the positional encoding help? Was `gt-reference`
a bad model, or did it only have a bad recipe? Changing one part and measuring again is called an
**ablation**. Below are `gt` and two variants, with ten seeds each. One variant has the Laplacian
encoding and the other has no positions, and neither has the ring encoding. `gt-reference` appears
twice: three seeds trained for 20 epochs with section 7's recipe, and the eight seeds of section 6.
All are scored on molhiv's whole test set.

<!-- slide: An **ablation** changes one part and measures again. Did the positions help? Was `gt-reference` a bad model, or did it only have a bad recipe? -->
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

on_bace = load_results("lesson03_runs").query("dataset == 'bace'").groupby("experiment").test.mean()
assert on_bace["gt"] > on_bace["gt, no positions"] + 0.04
print(f"On BACE: gt {on_bace['gt']:.2f}, with no positions {on_bace['gt, no positions']:.2f}")

variants = {name: group.test.to_numpy() for name, group in by_design}
variants["gt-reference, small sample"] = small.whole_test
figure(
    "03.scoreboard",
    variants,
    title="On molhiv, the recipe matters far more than the design",
)

# %% [markdown]
r"""
On molhiv, the ablation does not settle whether positions help. The four mean test scores in the
table all lie within the range of `gt`'s own seeds. On the validation set, positions help by 0.01 to
0.02. On the test set, the model without positions is a little ahead. **A gain on validation data
need not reach the test set.** The two sets contain different scaffolds, and only about a hundred
actives each. We must not change our design now because of these test scores, or the test score
would no longer be a fair estimate.

On BACE, `gt`'s positions do help. In the same result file, `gt` has a mean test score of 0.83 over
ten seeds. It has 0.78 without positions, and also 0.78 with the Laplacian encoding, over three
seeds each. Every run of `gt` is above every run of these variants, though BACE's test set has only
about 150 molecules.

None of this contradicts section 2. Positions let a model tell more molecules apart, but that need
not raise its score. Unlike in decalin and bicyclopentyl, most atoms in these data sets already
differ by their elements and bonds.

<!-- slide: Whether positions help depends on the data. molhiv shows no clear gain. On BACE, `gt`'s random walks and rings raise the test score from 0.78 to 0.83. -->

The clearest result on molhiv is in the figure's last two rows. Section 7's recipe, whose main
change is sixteen times as many actives, raises `gt-reference` from 0.62 to 0.76. So its low score
came from the recipe, and not from the model. `gt-reference` scores about the same as `gt` on
molhiv's validation set. On BACE, for which we tuned nothing, it is ahead of `gt` in the result
file. The best model on one data set need not be the best on another.
"""

# %%
quiz("03.selection")

# %% [markdown]
r"""
## 9. Learning from the forest

<!-- slide: **Distillation** trains one model, the student, on the predictions of another, the teacher. Here the forest teaches the transformer. -->

The forest scores higher than our model, so we can try to train our model on the forest's
predictions. Training one model on another's predictions is called **distillation**. Here the forest
is the **teacher**, and the transformer is the **student**.

What can a teacher add, when it has seen only the same labels? All 31,669 inactive training
molecules get the same label, however much they resemble active ones. Let us fit a small forest to
section 7's sample, and look at its predictions for its own training molecules.
"""

# %% tags=["nbval-ignore-output"]
seen = sample.split["train"]
answers, y_seen = forest_scores(sample, seen, trees=100)[:, 0], sample.labels[seen, 0]
lowest, highest = answers[y_seen == 0].quantile(torch.tensor([0.1, 0.9]))
assert highest > 3 * lowest

title = f"In {data.name}, the forest gives some inactives a far higher probability than others"
logits = answers.logit(eps=0.001)
groups = {"labelled inactive": logits[y_seen == 0], "labelled active": logits[y_seen == 1]}
figure("histograms", groups, xlabel="the forest's answer, as a logit", title=title)

# %% [markdown]
r"""
Actives are so rare in molhiv that the forest gives even most actives a probability below 0.5, which
is a negative logit. What matters is the ranking. The forest gives different scores to the
inactives: low if a molecule is unlike any active, and higher if it resembles one. So the student
can learn what actives look like even from the inactives.

We add a second term to the loss: the cross-entropy with the forest's predictions (`answers` in the
code). The weight of this term is `teacher`. Cross-entropy is linear in its target, so this equals
training on a **soft label**, a weighted mean of the true label and the forest's prediction.

<!-- slide: The student's loss mixes the true labels `y` with the forest's `answers`. That equals training on their weighted mean, a **soft label**. -->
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
`gtutor`'s `gt-distilled` is a `gt` with 2 layers of width 48, trained with this loss. To help it
imitate the forest, each atom also gets a learned vector for its fragment, which is everything
within one bond of it. Only fragments that occur in at least five training molecules get such a
vector. The student's batches contain extra actives, as in section 7, so we shift the teacher's
logits to match. After training, `gt-distilled` discards the forest. Another model, `gt+forest`,
keeps it, and predicts with a **blend**: a weighted mean of the student's and the forest's logits.

<!-- slide: `gt-distilled` is the student alone. `gt+forest` predicts with a **blend**: a weighted mean of the student's and the forest's logits. -->

How should we choose the teacher's weight, and the forest's share in the blend? molhiv's validation
set has only 81 actives, too few to tell similar settings apart. So we used **cross-validation**,
which holds out several parts of the data in turn. We merged the training and validation sets, and
took the molecules that share their scaffold with no other molecule. (All the validation and test
molecules are of this kind.) We split these into three parts, each called a **fold**. For each fold,
we train on all the other molecules of the merged set, and score on the fold. Together the folds
contain 320 actives, and the test set is not used. Each fold's score is the mean of three runs.

<!-- slide: 81 validation actives are too few for choosing settings. So we use **cross-validation**: hold out each of three **folds** in turn, and train on the rest. -->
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
in every fold, and closes about two thirds of the gap between the transformer and the forest. (In
the loss, `teacher=0.7` and `teacher=1` scored about the same.) The best blend is only just ahead of
the forest, and not in every fold. We fixed the forest's share at 0.75, and only then scored the
test set, with ten seeds. (`python -m experiments lesson03_forest_tests` does that.)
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
The student alone scores nearly 0.80, with fewer layers than `gt` and half as many epochs. The blend
scores about as much as the published Graphormer, which was first trained on millions of molecules.
But this comparison has three limitations.

<!-- slide: The student scores nearly 0.80. But this comparison has three limitations. -->

- The forest alone scores nearly as much as the blend. (This forest is a little better than section
  8's. Among other changes, each of its trees sees equally many actives and inactives.)
- The teacher is not the only difference between the student and `gt`. The student's fragment
  vectors alone have more parameters than all of `gt`. Only the folds measure what the teacher adds.
- The dots show only the noise from the seeds. Section 8 found the test set's noise to be larger
  than these gaps.

The printed line is a further warning: on the validation set, plain `gt` is ahead of both new
models. However, `gt` was tuned on that set, and the set is small. So our evidence that the teacher
helps comes from the folds, and not from a gain of 0.03 on one test set.

Finally, the settings were chosen without the test set, but the *idea* of using a forest was not. It
came from ogb's leaderboard, and from trials that had seen test scores. When a benchmark is used for
years, its test set influences which methods people try. So expect slightly lower scores on new
molecules.

To train the two models, run `gtutor train molhiv --model gt-distilled`, or `--model gt+forest`.

**The forest saw the same labels as its student. How can it teach anything new?**

<details><summary>An answer</summary>

The forest has no other data, and no way to know which labels are wrong. But it generalises
differently, by the fragments that molecules share. When there are few actives, many different rules
fit the labels. The forest's predictions for thousands of inactives tell the student which of those
rules to prefer.

</details>
"""

# %% [markdown]
r"""
## 10. What does it attend to?

<!-- slide: In each layer and head, an atom divides a total weight of 1 between itself and its neighbours. -->

We now look inside the trained `gt`. `attention_weights` gives the weight on every edge, for each
layer and head. Each atom divides a total weight of 1 between itself and its neighbours. In the
drawing, an atom's disc shows the weight on its self-loop. An arrow from a neighbour into the atom
shows the weight that the atom gives to that neighbour, as in lesson 1. Here are two heads of the
first layer on zidovudine, the first drug that was approved against HIV. (It is in molhiv's training
set, so a confident prediction for it proves nothing.)

<!-- slide: `attention_weights` gives the weight on every edge, for each layer and head. The molecule is zidovudine, an HIV drug. -->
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
The heads differ, although no term in the loss makes them differ. The widget also offers three test
molecules, chosen among those small enough to draw. They are the active with the highest score
("surest hit"), the active with the lowest ("worst miss"), and the inactive with the highest ("worst
false alarm"). Point at an atom to see its weights in all twelve heads at once. **Click one head,
and look for a rule in its weights.** Does it favour nitrogens, or double bonds, or the atom itself?
Then see whether your rule holds on the next molecule.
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
head of one layer. It does not say that the neighbour mattered to the prediction: the value may be
tiny, or a later layer may ignore it. An atom at the end of a chain has only two incoming edges, so
its weights are large for that reason alone. And a model from another seed scores about the same
with quite different heads.

<!-- slide: A large attention weight does not show that a neighbour mattered to the prediction. Its value may be tiny, or a later layer may ignore it. -->

### Edit a molecule under a trained model

A more reliable way to learn what a model depends on is to change its input. The next widget holds a
`gt` that is small enough to run in the browser, and it predicts again after each of your edits.
Nearly any edited molecule would be inactive against HIV, so this model predicts another property,
**logP**. The higher a molecule's logP, the more readily it dissolves in oil rather than water,
which affects how easily it crosses a cell's membrane.

The model reads only each atom's element and number of hydrogens, each bond's order (single, double
and so on), and the two encodings of section 3. It pools by a sum instead of a mean.
`python -m experiments lesson03_logp` trained it.

<!-- slide: This small `gt` predicts **logP**, which is high for a molecule that dissolves in oil rather than water. -->

1. Click O8 in paracetamol, and make it a chlorine. Guess first which way the prediction will move.
   **Then reach the goal.** Which elements lower logP?
2. Start again. Choose C1, and look at its bars in all the heads. Change O8, which is six bonds
   away, then choose C1 again and compare. Do the same with C6, which is two bonds from O8. **For
   each of the two atoms, in which layer do its weights first change?**
3. Try to give a carbon five bonds.
"""

# %%
starts = {"paracetamol": drugs["paracetamol"], "aspirin": drugs["aspirin"], "glycine": "NCC(=O)O"}
widget("03.live", starts)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

1. Chlorine, bromine, sulphur and more carbon raise logP. Nitrogen and oxygen mostly lower it, since
   they attract water. Making O8 a bromine and O2 a sulphur reaches the goal.
2. In layer 1, an atom's weights depend only on itself and its neighbours. That layer carries the
   change to C7, a neighbour of C6, so C6's weights change from layer 2 on. C1's weights never
   change, because O8 is outside its receptive field (lesson 2). The prediction still changes,
   because pooling includes every atom.
3. The editor refuses, because a carbon cannot have five bonds. The model itself would give a
   prediction, as it does for any graph.

</details>

## What to remember

- When actives are rare, use ROC-AUC. With molecules, split by scaffold. Always score a trivial
  baseline first.
- Attention along bonds cannot tell some molecules apart. Random walks and Laplacian eigenvectors
  give positions that come from the graph itself. Whether they raise the score depends on the data.
- A model is an embedding, some layers, pooling and a small readout. With too few actives, no model
  scores well.
- A score needs two error bars, one over seeds and one over test molecules. Choose on validation
  data, and test once.
- A stronger baseline can teach your model by distillation. Report the scores of both.
"""

# %%
tally("03")

# %% [markdown]
r"""
**To think about.** These have no single answer.

1. A laboratory can afford to test 50 molecules. Is ROC-AUC the right score for it? What would you
   report instead?
2. The forest's fragments reach two bonds from an atom, and three layers of attention reach further.
   Why might the forest still do better with 1,232 actives? What would you expect with a million?
3. Try `build_model("gt", data, layers=4)` or `Recipe(epochs=60)`. How many seeds would you need
   before you believed an improvement, and on which part of the split would you measure it?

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
