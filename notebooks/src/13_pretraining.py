# %% [markdown]
r"""
# 13 · Pre-training

A language model is first trained on a vast amount of text that nobody has labelled. Only then is it
taught a task. Lesson 8 used a graph transformer that had been prepared in the same way. This lesson shows how that model was made. **Molecules
without labels are plentiful. What can a
network learn from them, and how many labels does that save?**

After this lesson you will be able to

- write an objective that needs no labels, and pre-train a model with it,
- measure what a model has learned with a linear probe,
- fine-tune a pre-trained model on your own table, and
- test whether a gain is due to pre-training, and whether a simpler method gets it too.

**You need** [lesson 3](03_graph_transformer_molhiv.ipynb) for the model, and
[lesson 8](08_your_own_molecules.ipynb) for fingerprints. **It takes** 45 minutes for the core path,
which is sections 1 to 5 without the exercises, and about 90 minutes for everything. Nothing is downloaded.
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
from dataclasses import replace

import torch
from rdkit import Chem
from rdkit.Chem import Descriptors
from torch.nn import functional as F
from torch.testing import assert_close

torch.manual_seed(0)
torch.set_printoptions(precision=2, sci_mode=False)

# %%
from gtutor import Graph
from gtutor.datasets import load, load_results, read_corpus
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model, from_pretrained
from gtutor.plots import figure
from gtutor.training import (
    Recipe,
    embed,
    evaluate,
    gaussian_process_scores,
    predict,
    pretrain,
    pretraining_loss,
    recipe_for,
    score,
    similarities,
    train,
)
from gtutor.widgets import LiveCurve, widget

# %% [markdown]
r"""
## 1. Targets that need no experiment

<!-- slide: Pre-training needs a target for every molecule. We cannot measure one, but we can compute one. -->

**Pre-training** means training a network on one task that has plenty of data, so that it starts another task
with useful weights. The first task needs a target for every molecule, and we cannot afford to measure one.
But we can compute one.

<!-- slide: A **descriptor** is a number that a formula gives for a structure, such as the mass, logP (solubility in oil against water) or the polar surface. RDKit has about 200. -->

A **descriptor** is a number that a formula gives for a molecule's structure. RDKit has about 200. Here are
three of them for the painkiller ibuprofen. `MolWt` is its mass. `MolLogP` estimates logP, which measures how much better it dissolves in oil than in
water. `TPSA` is the surface area of its polar atoms, those that attract water. Here they are the two oxygens.
"""

# %%
IBUPROFEN = "CC(C)Cc1ccc(cc1)C(C)C(=O)O"
NAMES = ["MolWt", "MolLogP", "TPSA"]


def describe(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    return [getattr(Descriptors, name)(molecule) for name in NAMES]


print({name: round(value, 1) for name, value in zip(NAMES, describe(IBUPROFEN), strict=True)})
ibuprofen = Graph.from_smiles(IBUPROFEN)
figure("molecules", {"ibuprofen": ibuprofen}, title="Ibuprofen has 15 atoms besides its hydrogens")

# %% [markdown]
r"""
<!-- slide: Our targets for each molecule of the **corpus**:

- about 200 descriptors, each **standardised** to mean 0 and standard deviation 1, and
- a fingerprint of 2,048 bits, each of which says whether some small fragment is present. -->

Descriptors are broad summaries, and two molecules that differ by one atom get nearly the same ones. So we add
a second kind of target, a fingerprint like lesson 8's. It has 2,048 bits, and each says whether some small fragment is present.

The molecules that we pre-train on are called the **corpus**. A real one has hundreds of thousands. To finish in
seconds, ours has only the 1,210 training molecules of BACE, without their labels. `read_corpus` computes their targets.
"""

# %%
bace = load("bace")
train_ids, valid_ids, test_ids = (bace.split[part] for part in ("train", "valid", "test"))
corpus = read_corpus([bace.smiles[i] for i in train_ids])

BITS = 2048
targets = corpus.targets(corpus.split["train"])  # [molecules, descriptors + BITS]
columns = [corpus.task.targets.index(name) for name in NAMES]
assert targets[:, columns].mean(dim=0).abs().max() < 0.05
assert targets[:, columns].abs().max() <= 6
print(f"{targets[:, -BITS:].mean():.0%} of the bits are 1")

raw = torch.tensor([describe(bace.smiles[i]) for i in train_ids])  # [molecules, 3]
spreads = {"as RDKit gives it": raw.std(dim=0), "standardised": targets[:, columns].std(dim=0)}
title = "Without standardising, the mass would dominate a squared error"
figure("bars", NAMES, spreads, ylabel="standard deviation", decimals=1, title=title)

# %% [markdown]
r"""
The mass varies about a hundred times as much as logP does, so its squared error would count about ten thousand times as much.
That is why `corpus.targets` gives each descriptor **standardised**: we subtract its mean, and divide by its standard deviation.
Rare values beyond ±6 are then clipped, which leaves a standard deviation a little below 1.

**Exercise 1 (easy).** Standardise each column of a table. Take the standard deviation with $n$, and not $n - 1$, in the
denominator. Some descriptors count a rare group of atoms, and may be 0 for every molecule. Such a constant column should become all 0.
"""


# %%
def standardised(x):
    """x [molecules, descriptors]. Returns the same shape."""
    raise NotImplementedError


check("13.standardised", standardised)

# %%
quiz("13.targets")

# %% [markdown]
r"""
## 2. Pre-train a small model

<!-- slide: We train a network to predict the computed targets from the graph. -->

The network has one output for each target. The descriptors are numbers, so they get a squared error. The bits are
yes or no, so they get a cross-entropy. The **objective**, which training minimises, is their sum:

<!-- slide: Descriptors are numbers, and bits are yes or no. The **objective**, which training minimises, has a term for each: -->

$$\text{objective} = \text{squared error of the descriptors} + 10 \times \text{cross-entropy of the bits}.$$

Each term is a mean over its entries. Nearly all bits are 0 and easy to predict, so their mean cross-entropy is small. The factor
of 10 gives the two terms a similar size.

<!-- slide: The factor of 10 gives the two terms a similar size. -->
"""


# %%
def objective(outputs, targets):
    """Both are [molecules, descriptors + BITS]."""
    descriptors = F.mse_loss(outputs[:, :-BITS], targets[:, :-BITS])
    bits = F.binary_cross_entropy_with_logits(outputs[:, -BITS:], targets[:, -BITS:])
    return descriptors + 10 * bits


guesses = torch.randn_like(targets)
assert_close(objective(guesses, targets), pretraining_loss(guesses, targets))  # gtutor's version

# %% [markdown]
r"""
The model `gt-large` is a wider version of lesson 3's transformer. Many descriptors are counts, and a mean over the atoms loses the molecule's size.
So this model pools the atoms by their sum as well as their mean. To save time we build a smaller version, and pre-train it with our objective.
`muon=True` chooses an optimiser called Muon in place of Adam, as gtutor's own pre-training does. The cell takes about 15 seconds.
"""

# %% tags=["nbval-ignore-output"]
SMALL = {"width": 64, "heads": 2, "layers": 2, "hidden": 128}
recipe = Recipe(epochs=12, batch_size=64, learning_rate=0.01, muon=True)

small = build_model("gt-large", corpus, **SMALL)
pretrain(corpus, small, recipe, loss=objective, callback=LiveCurve("on BACE, without labels"))
assert small.pretrained

# %% [markdown]
r"""
Does the model generalise, or has it only memorised these molecules? BACE's test molecules have other scaffolds, and were not in the corpus.
Which of our three descriptors do you expect to be the hardest?

<!-- slide: The test molecules have other scaffolds, and were not in the corpus. Which will be hardest to predict: the mass, logP or the polar surface? -->
"""

# %% tags=["nbval-ignore-output"]
computed = torch.tensor([describe(bace.smiles[i]) for i in test_ids])  # [molecules, 3]
predicted = predict(small, bace.graph.select(test_ids))[:, columns]
pairs = {name: (computed[:, c], predicted[:, c]) for c, name in enumerate(NAMES)}
assert all(torch.corrcoef(torch.stack(pair))[0, 1] > 0.7 for pair in pairs.values())

figure("13.recovered", pairs, title="The model predicts the descriptors of new molecules")

# %% [markdown]
r"""
The mass and the polar surface are nearly sums over the atoms, and the model has learned them well. LogP is the hardest, probably because each atom's contribution to logP
depends on the atom's surroundings.

**Exercise 2 (medium).** For some molecules, such as those with a metal, a descriptor cannot be computed, and is NaN.
Write the mean squared error over the known entries. Its gradient must have no NaN either.
"""


# %%
def known_error(outputs, targets):
    """Both are [molecules, descriptors]. Returns one number."""
    raise NotImplementedError


check("13.known_error", known_error)

# %% [markdown]
r"""
### Another objective: masking atoms

<!-- slide: **Masking** hides 15% of the atoms, and predicts their elements from the atoms around them. -->

Language models are pre-trained by hiding words and predicting them. The same idea for molecules is **masking**: hide 15%
of the atoms, and predict their elements from the atoms around them. Could you tell the elements of the three hidden atoms below from their surroundings?
"""

# %%
hidden = torch.zeros(15, dtype=torch.bool)
hidden[[1, 6, 13]] = True
elements = ibuprofen.node_features[:, 0] + 1  # 6 is carbon, and 8 is oxygen
assert elements[hidden].tolist() == [6, 6, 8]

carbon = (bace.graph.node_features[:, 0] + 1 == 6).float().mean()
print(f"In BACE, {carbon:.0%} of the atoms are carbon.")
figure("13.masked", ibuprofen, hidden, title="Masking asks for the elements of the hidden atoms")

# %% [markdown]
r"""
<!-- slide: Masking is an easy task: always answering "carbon" is right three times in four. -->

Two are carbon, and the one at the end of the double bond is oxygen. It is an easy task: always answering "carbon" is right
three times in four. A text has tens of thousands of different words, but drugs have about ten elements. Section 3 measures
whether masking teaches as much as our computed targets do.

**Exercise 3 (easy).** Write masking's objective, which is the mean cross-entropy over the hidden atoms.
"""


# %%
def masked_loss(logits, elements, hidden):
    """logits [atoms, kinds], elements [atoms] below kinds, hidden [atoms] booleans. Returns one number."""
    raise NotImplementedError


check("13.masked_loss", masked_loss)

# %% [markdown]
r"""
## 3. What has it learned?

<!-- slide: A molecule's **embedding** is the vector from which the last layer predicts the targets. -->

We do not want the predicted descriptors, since RDKit computes them exactly. We want the vector from which the last layer
predicts them. That vector is the molecule's **embedding**, and `embed` returns it. (In lesson 8, the word meant an atom's input vector.)

The course comes with a larger model, `gt-pretrained`. It was pre-trained with our objective on about 190,000 molecules, for 40 minutes of one
processor core. The map below shows 100 of BACE's molecules, placed by t-SNE, a method that draws molecules close together if their embeddings are similar.
One view uses random weights, and the other the pre-trained ones. **Click molecules in both views. Does a molecule's nearest neighbour look like it?**
"""

# %%
untrained = build_model("gt-large", bace)  # the same layers as gt-pretrained
embeddings = {
    "random": embed(untrained, bace.graph),
    "pre-trained": embed("gt-pretrained", bace.graph),
}
assert embeddings["pre-trained"].shape == (1513, 512)

widget("13.atlas", bace, train_ids[::12][:100], embeddings)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

With random weights, the molecules lie in one long band, and a molecule's nearest neighbour often looks quite different. After pre-training they form
groups of molecules with a similar scaffold. Some groups are mostly active or mostly inactive, although the model has never seen a label.

</details>

A map gives only an impression, so we need a number too. A **linear probe** keeps the network fixed, and fits only a linear map from its
embeddings to the labels. We use ridge regression, which is least squares with a penalty on large weights. With the embeddings as the rows of $Z$, the labels $y$, and the penalty
$\lambda$, its weights are

<!-- slide: A **linear probe** fits a linear model on the frozen embeddings $Z$. With labels $y$ and penalty $\lambda$, ridge regression gives -->

$$w = (Z^\top Z + \lambda I)^{-1} Z^\top y.$$

We choose $\lambda$ on the validation part. BACE's labels are 0 and 1, and ROC-AUC needs only a ranking, so we can use a regression in place of a classifier.
"""


# %%
def ridge(z, y, penalty):
    return torch.linalg.solve(z.T @ z + penalty * torch.eye(z.shape[1]), z.T @ y)  # [width, 1]


def linear_probe(z, known):
    """The test ROC-AUC of a ridge regression on the labels of the `known` molecules."""
    z = (z - z[known].mean(dim=0)) / z[known].std(dim=0).mean()
    y = bace.labels[known] - bace.labels[known].mean()
    answers = [z @ ridge(z[known], y, penalty) for penalty in (1, 10, 100, 1_000, 10_000)]
    best = max(answers, key=lambda x: score("roc_auc", bace.labels[valid_ids], x[valid_ids]))
    return score("roc_auc", bace.labels[test_ids], best[test_ids])


# %% [markdown]
r"""
We probe three networks, each with ten random draws of 100 training labels. We still choose $\lambda$ on the whole validation part. None of the
networks was trained on BACE's labels.
"""

# %% tags=["nbval-ignore-output"]
draws = [train_ids[torch.randperm(len(train_ids))[:100]] for _ in range(10)]
networks = {
    "random weights": embeddings["random"],
    "our small model": embed(small, bace.graph),
    "gt-pretrained": embeddings["pre-trained"],
}
probes = {name: [linear_probe(z, known) for known in draws] for name, z in networks.items()}
assert sum(probes["gt-pretrained"]) > sum(probes["random weights"])

title = "With 100 labels, pre-trained embeddings predict activity better"
figure("dots", probes, xlabel="test ROC-AUC on BACE", baseline=("chance", 0.5), title=title)

# %% [markdown]
r"""
Both pre-trained networks beat random weights. Our small model is no worse than `gt-pretrained` here, probably because its corpus resembles the
test molecules.

Now we can compare objectives. That takes too long for a cell, so we load the results. One small model was pre-trained on
12,000 molecules in five ways, with three seeds each. It was then probed on four tables of MoleculeACE, a benchmark in
which the label is a molecule's potency against one protein. The score is the root mean square error, or **RMSE**. An error of 1 means that the potency is off by a factor of ten.
Which objective do you expect to win?

<!-- slide: We pre-train one model in five ways, and then predict potencies. Which objective gives the lowest error: masking, descriptors or the fingerprint? -->
"""

# %%
objectives = load_results("lesson13_objectives").groupby("objective")[["probe", "test"]].mean()
objectives = objectives.loc[["none", "masked atoms", "descriptors", "fingerprint", "both"]]
assert objectives.probe["both"] < objectives.probe["masked atoms"] < objectives.probe["none"]
assert objectives.test["both"] < objectives.test["masked atoms"] - 0.02

errors = {"linear probe": objectives.probe, "all weights trained": objectives.test}
title = "Computed targets teach more than masking does"
figure("bars", objectives.index, errors, ylabel="test RMSE (lower is better)", title=title)

# %% [markdown]
r"""
Masking lowers the linear probe's error a little. But when all the weights are trained on the labels, masking's gain is within the noise between
seeds, which is about 0.01. With all the weights trained, the descriptors and the fingerprint still each lower the RMSE by 0.02 to 0.03. On these
potencies, both together are no better than the fingerprint alone.
We keep the descriptors because they resemble physical properties such as solubility, which a user may want to predict.
"""

# %%
quiz("13.probe")

# %% [markdown]
r"""
## 4. Fine-tune

**Fine-tuning** trains all of a pre-trained model's weights on the new task. Only the last layer is replaced, since it
predicted the descriptors. The new last layer starts with zero weights, because random ones would send random gradients into the pre-trained layers.
`from_pretrained` does that, and `train` then uses few epochs and a low learning rate.
"""

# %%
few = replace(bace, split=bace.split | {"train": train_ids[torch.randperm(len(train_ids))[:200]]})
tuned = from_pretrained("gt-pretrained", few)

assert_close(embed(tuned, ibuprofen), embed("gt-pretrained", ibuprofen))  # the same layers,
assert tuned.head[-1].weight.shape == (1, 512) and not tuned.head[-1].weight.any()  # but the last
gentle = recipe_for(few, tuned)
print(f"{gentle.epochs} epochs, at a learning rate of {gentle.learning_rate}")

# %% [markdown]
r"""
We fine-tune on only 200 of BACE's labels. The control is the same network, started from random weights, with the same *recipe*, or training settings.
Training from random weights is called training **from scratch**. Each run takes about 15 seconds.
"""

# %% tags=["nbval-ignore-output"]
train(tuned, few, gentle, callback=LiveCurve("gt-pretrained on 200 labels"))
scratch = build_model("gt-large", few)
train(scratch, few, gentle)

for name, model in [("pre-trained", tuned), ("from scratch", scratch)]:
    print(f"{name}: test ROC-AUC {evaluate(model, few, 'test'):.3f}")
assert evaluate(tuned, few, "test") > 0.6

# %% [markdown]
r"""
One pair of runs on 151 test molecules proves little, as lesson 3's error bars showed. The stored experiment below uses MoleculeACE's
largest table, whose test part has 733 molecules. Each model learns from 100 to 1,600 labels, and each point is the mean over two random draws of
those labels.
The model from scratch has more to learn, so it gets a higher learning rate and at least 800 steps.
The third curve is the Gaussian process, a baseline that predicts from the most similar training molecules (section 5). **Move the slider. How many labels does the model from scratch need to
match the pre-trained one?**
"""

# %%
SPOKEN = {
    "gt-pretrained": "pre-trained",
    "gt-large": "from scratch",
    "gaussian process": "Gaussian process",
}
curves = load_results("lesson13_labels").pivot_table("test", "labels", "model")
curves = curves[list(SPOKEN)].rename(columns=SPOKEN)
assert (curves["Gaussian process"] < curves["pre-trained"]).all()
assert (curves["from scratch"] - curves["pre-trained"]).between(0.03, 0.08).all()

widget("13.labels", curves, ours="pre-trained", scratch="from scratch")

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The model from scratch needs 1.3 to 1.8 times as many labels. That saving is useful if each label costs an experiment, but pre-training saves far more
for language models. Two draws on one table give only a rough estimate. The Gaussian process has a lower error than both models, with any of these
numbers of labels.

</details>

### Pre-training, or only size?

<!-- slide: `gt-pretrained` is also ten times as large as `gt`, and has another recipe. The control is the same large model, trained from scratch. -->

`gt-pretrained` differs from lesson 3's `gt` in more than pre-training. It has about ten times as many weights, and a different pooling. And when the
targets are numbers, its recipe adds *analogues*:
slightly changed copies of training molecules, whose labels are predicted by section 5's Gaussian process. Any of these could explain a gain.

So we need a third model, which has the same size, pooling and recipe, but starts from scratch. Here are the three, on ten of MoleculeACE's tables.
"""

# %%
runs = load_results("lesson13_tables").query("metric == 'rmse'")
by_table = runs.pivot_table("test", "dataset", "model")
means = by_table.mean()
assert abs(means["gt-large"] - means["gt"]) < 0.02 and means["gt-pretrained"] < means["gt"] - 0.1

shown = {"gt": "small, from scratch", "gt-large": "large, from scratch"}
shown["gt-pretrained"] = "large, pre-trained"
title = "With the same recipe, pre-training helps and size does not"
figure("13.tables", by_table[list(shown)].rename(columns=shown), title=title)

# %% [markdown]
r"""
<!-- slide: At equal steps, pre-training lowers the error by 0.12. If the model from scratch trains for longer, the gap is 0.03 to 0.08. -->

The large model from scratch is no better than the small one. Pre-training lowers its error on every table, by 0.12 on average.

Part of that gain arises only because the pre-trained model learns faster. Here both large models had the same number of steps, which is few for
training from scratch. In the widget's runs, the model from scratch trained
for longer, and the gap was 0.03 to 0.08.
"""

# %%
quiz("13.control")

# %% [markdown]
r"""
## 5. The rival that takes one second

<!-- slide: The strongest simple method on small tables is a **Gaussian process** on fingerprints. -->

A new method must be compared with the strongest simple one. On small tables of molecules that is a **Gaussian process** on
fingerprints. Its prediction for a new molecule is a weighted sum of that molecule's similarities to the training molecules.
Let $K$ hold the similarities among the training molecules, let $k$ hold the new molecule's similarities to them, and let $\bar y$ be the mean label. Then

<!-- slide: $K$ holds the similarities among the training molecules, $k$ those of the new molecule, and $y$ the labels, with mean $\bar y$. -->

$$\text{prediction} = \bar y + k^\top (K + \lambda I)^{-1} (y - \bar y).$$

Here $\lambda = 0.1$ allows for noise in the labels. The similarity is like lesson 8's, but it counts how often each fragment occurs.
"""


# %%
def gaussian_process(known, y, new, noise=0.1):
    """`known` and `new` are lists of SMILES, and y is [known, 1]."""
    K = similarities(known, known) + noise * torch.eye(len(known))  # [known, known]
    weights = torch.linalg.solve(K, y - y.mean())  # [known, 1]
    return y.mean() + similarities(new, known) @ weights  # [new, 1]


known = few.split["train"]
known_smiles = [bace.smiles[i] for i in known]
ours = gaussian_process(known_smiles, bace.labels[known], bace.smiles)

chances = gaussian_process_scores(few)  # gtutor's version squashes these into 0 to 1
assert_close((4 * (ours - 0.5)).sigmoid(), chances, atol=1e-4, rtol=0)
print(
    f"test ROC-AUC with 200 labels: {score('roc_auc', bace.labels[test_ids], ours[test_ids]):.3f}"
)

# %% [markdown]
r"""
The Gaussian process has no layers, no epochs and no random seed. On the ten tables, does it beat the pre-trained transformer?

<!-- slide: The Gaussian process has no layers, no epochs and no random seed. On ten tables, does it beat the pre-trained transformer? -->
"""

# %%
rivals = by_table[["gt-pretrained", "gaussian process", "forest"]].copy()
rivals["mean of the first two"] = runs.groupby("dataset").test_of_mean.mean()
assert abs(means["gt-pretrained"] - means["gaussian process"]) < 0.01
assert rivals.mean().idxmin() == "mean of the first two"

title = "The Gaussian process is as accurate as the transformer"
figure("13.tables", rivals, title=title)

# %% [markdown]
r"""
<!-- slide: The Gaussian process's mean error is 0.624, and the transformer's is 0.627. Fitting it takes a second, and fine-tuning takes a minute. -->

The Gaussian process wins narrowly. Its mean error is 0.624 against 0.627, and it is ahead on six of the ten tables. It takes about a second, and fine-tuning takes about a minute.
The Gaussian process needs no validation part, so it can also be fitted on the validation labels. Its error then falls to 0.614.

The transformer and the Gaussian process make different errors, so the mean of their predictions is better than either. Both beat the forest. On the
same ten tables, the published error of CheMeleon is 0.635. CheMeleon is a far larger model, which was pre-trained in a similar way.

Why use the transformer, then? These tables hold potencies, and other labels can give another result. On a table of solubilities, the
transformer's mean absolute error is 0.62, and the Gaussian process's is 0.78. And the Gaussian process must keep its training molecules, which their owner may not want to share.

**Exercise 4 (medium).** Ridge regression and the Gaussian process are the same method. If the similarity of two molecules is the dot product
of their embeddings, then $K = Z Z^\top$, and $k = Z z$ for a new embedding $z$. Predict with the Gaussian process's formula, where the labels' mean is already 0.
You will get the same numbers as `new @ ridge(z, y, penalty)`.
"""


# %%
def ridge_by_pairs(z, y, new, penalty):
    """z [n, width], y [n], new [m, width]. Returns [m]."""
    raise NotImplementedError


check("13.ridge_by_pairs", ridge_by_pairs)

# %% [markdown]
r"""
**Exercise 5 (easy).** Write the similarity that our Gaussian process uses. For each fragment, take the smaller and the larger of
the two molecules' counts. Divide the sum of the smaller counts by the sum of the larger.
"""


# %%
def min_max(a, b):
    """a [n, fragments] and b [m, fragments] hold counts, and no row is all 0. Returns [n, m]."""
    raise NotImplementedError


check("13.min_max", min_max)

# %% [markdown]
r"""
## 6. Activity cliffs

<!-- slide: An activity cliff is a pair of nearly equal molecules whose potencies differ at least tenfold. -->

Both models assume that similar molecules have similar labels. An **activity cliff** is a pair for which that fails: two
nearly equal molecules whose potencies differ at least tenfold. Chemists care about these most, since they show which small change matters.

BACE's labels are only yes or no, so we look for very similar molecules with opposite labels. In each pair below, one molecule was among the 200
that both models learned from, and the other is new. **Open the pairs. Does either model give the two molecules different predictions?**
"""

# %% tags=["nbval-ignore-output"]
alike = similarities(known_smiles, bace.smiles)  # [known, all]
alike[:, known] = 0
alike *= bace.labels[known] != bace.labels.T  # keep only pairs with opposite labels,
alike *= bace.graph.sizes[known, None] != bace.graph.sizes  # whose difference shows in a drawing
similarity, twin = alike.max(dim=1)
closest = similarity.argsort(descending=True, stable=True)[:8]
assert similarity[closest].min() > 0.7

twins = list(zip(known[closest].tolist(), twin[closest].tolist(), strict=True))
both = {"transformer": predict(tuned, bace.graph), "Gaussian process": chances}
widget("13.cliffs", bace, twins, both)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Usually both models give the new molecule nearly the same probability as the known one, and so get it wrong. Not every pair here is a true
cliff, since two similar potencies can lie on either side of the threshold for "active".

</details>

MoleculeACE has the measured potencies, and marks the molecules that are part of a cliff. Does pre-training help more on those than on the rest?
"""

# %%
on_cliffs = runs.groupby("model")[["test", "cliffs"]].mean().loc[list(SPOKEN)]
assert (on_cliffs.cliffs > on_cliffs.test + 0.03).all()
gain = on_cliffs.loc["gt-large"] - on_cliffs.loc["gt-pretrained"]
assert 0 < gain.cliffs < gain.test

errors = {"all test molecules": on_cliffs.test, "those on a cliff": on_cliffs.cliffs}
title = "Every model has a larger error on the cliffs"
figure("bars", list(SPOKEN.values()), errors, ylabel="test RMSE (lower is better)", title=title)

# %% [markdown]
r"""
<!-- slide: Pre-training helps no more on the cliffs. Targets that are computed from the structure cannot say which small change matters to a protein. -->

It does not. Pre-training lowers the error by 0.12 on all the molecules, and by 0.10 on the cliffs. That is to be expected: our targets are computed from the structure,
so they cannot say which small change matters to a protein.

One last check belongs in any report on pre-training. Our corpus and MoleculeACE both come from the database ChEMBL, so they can share molecules.
"""

# %%
overlap = load_results("lesson13_overlap").set_index("dataset").loc[by_table.index].sum()
print(
    f"{overlap.in_corpus} of the {overlap.test} test molecules were in the corpus, without labels."
)

# %%
quiz("13.overlap")

# %% [markdown]
r"""
## What to remember

- Targets that are computed from the structure need no experiment, and teach more than masking atoms does.
- A linear probe is a cheap test of what an embedding holds. Fine-tuning usually does better.
- To show that a gain comes from pre-training, compare with the same model from scratch.
- On small tables of potencies, a Gaussian process on fingerprints is as good as a pre-trained transformer, and far faster.
- Pre-training lowers the error on activity cliffs no more than elsewhere.
"""

# %%
tally("13")

# %% [markdown]
r"""
From a terminal, the first command fine-tunes `gt-pretrained` on your table, and compares it with the Gaussian process and the forest.
The next two pre-train a model on molecules of your own, and fine-tune that. The last writes embeddings.

```
gtutor train my_assay.xlsx --target potency
gtutor pretrain my_library.smi --out base.safetensors
gtutor train my_assay.xlsx --target potency --from base.safetensors
gtutor embed gt-pretrained my_assay.xlsx --out embeddings.csv
```

**To think about.** These have no single answer.

1. Our targets are computed from the structure, so they hold no knowledge of biology. What would you gain, and what would
   you risk, by pre-training on measured labels from other experiments?
2. Replace `objective` in section 2 with one of your own, and probe the result. How many draws of labels do you need before you trust the difference?
3. Your graphs are road maps or social networks. Which targets could you compute for them?

**Next.** [Lesson 14](14_predicting_links.ipynb) leaves molecules, and predicts the missing edges of a network.

**Sources, and to read on.** Pre-training on descriptors follows Burns and others, *Descriptor-based Foundation Models for Molecular
Property Prediction* (2025), whose model is CheMeleon. Masking atoms is from Hu and others, *Strategies for Pre-training Graph Neural
Networks* (2020). That many such gains shrink under fair tuning was found by Sun and others, *Does GNN Pretraining Help Molecular
Representation?* (2022). MoleculeACE is by van Tilborg, Alenicheva and Grisoni (2022). Muon is by Jordan and others (2024). The course's
`data/README.md` credits BACE and the corpus.
"""
