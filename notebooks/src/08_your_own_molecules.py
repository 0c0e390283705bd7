# %% [markdown]
r"""
# 8 · Your own molecules

**You have a spreadsheet of molecules and measurements. Can a graph transformer learn from it, and
should you believe what it then tells you?** The data sets of the earlier lessons were cleaned and
split by other people. With your own data you must clean and split it yourself, and that matters more than the choice of model.

After this lesson you will be able to

- read a real table so that no label ends up on the wrong molecule,
- choose a split that matches how the model will be used,
- compare a model with baselines, and study its errors,
- find which atoms raise or lower a prediction, and say why attention does not show that, and
- train and explain a model on a graph of your own.

**You need** [lesson 3](03_graph_transformer_molhiv.ipynb). Bring a table if you have one; if not,
the lesson has its own. **It takes** about 90 minutes. For a core path of 45 minutes, read sections
1 to 4, and section 5 as far as its second figure, and leave the exercises for later. Run every cell
on the way.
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
import contextlib
import copy
import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pandas as pd
import torch
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from torch.testing import assert_close

torch.manual_seed(0)
rdBase.DisableLog("rdApp.*")  # we will report faulty molecules ourselves

# %%
from gtutor import Graph, batch
from gtutor.datasets import example_table, from_networkx, read_molecules
from gtutor.exercises import check, hint, quiz, solution, tally  # noqa: F401
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.training import (
    attribute,
    fingerprints,
    forest_scores,
    load_model,
    load_pretrained,
    predict,
    report,
    save_model,
    score,
    train,
)
from gtutor.widgets import LiveCurve, TableUpload, widget

# %% [markdown]
r"""
## 1. Six rows, and what can go wrong with them

<!-- slide: A table gives each molecule as a **SMILES**, such as `CCO` for ethanol. Real tables have typing errors and repeated molecules. -->

A table gives each molecule as a **SMILES**, a line of text such as `CCO` for ethanol. Here is a
tiny table of boiling points, as a colleague in Germany might send it. It has a title, semicolons
between the cells, and a decimal comma. One SMILES has a typing error, and one molecule appears
twice. Can you find both problems?

<!-- slide: One SMILES in a table of boiling points has a typing error. We drop it, and pair the other SMILES with the column of labels. What goes wrong? -->
"""

# %%
folder = Path(tempfile.mkdtemp())
small = folder / "solvents.csv"
small.write_text("""Solvents, third draft

name;Structure;boils at;melts at
ethanol;CCO;78,4;-114
acetone;CC(C=O;56,1;-95
water;O;100,0;0
phenol;Oc1ccccc1;181,7;41
ether;CCOCC;34,6;-116
spirit;OCC;87,4;
""")

table = pd.read_csv(small, sep=";", decimal=",", skiprows=2)
readable = [text for text in table["Structure"] if Chem.MolFromSmiles(text)]
pairs = list(zip(readable, table["boils at"], strict=False))  # spot the bug
assert pairs[1] == ("O", 56.1)

panels = {f"{boils} °C": Graph.from_smiles(text) for text, boils in pairs}
title = "One dropped row, and water boils at 56 °C"
figure("molecules", panels, numbered=False, cols=5, title=title)

# %% [markdown]
r"""
That cell has a common bug. It drops the SMILES that RDKit cannot read, but keeps its label. So every
later molecule gets the label of the row before. Nothing crashes. The model would score badly, and
we would not know why. **Keep a molecule and its labels in one row, and report every row that you drop.**

`read_molecules` follows that rule. It finds the delimiter, the header and the SMILES column by
looking at the cells. If the table is ambiguous, it raises an error and does not guess. What is ambiguous here?
"""

# %%
try:
    read_molecules(small)
except ValueError as error:
    print(str(error).replace(str(small), small.name))

# %% [markdown]
r"""
Two columns could be the **target**, the thing to predict. You also get an error for a second column of
SMILES, for `1,234` (over a thousand, or about one?), and for `>10` among numbers. Each message
names the option that you need to set. Let us choose the boiling point.

<!-- slide: `read_molecules` records how it read the table, which rows it skipped, and which labels conflict. Always read that record. -->

<!-- slide code: none -->
"""

# %%
solvents = read_molecules(small, targets=["boils at"])
assert solvents.smiles[1] == "O" and solvents.labels[1] == 100


def describe(data):
    print(f"{data.name}: {len(data):,} molecules", data.reading.describe(data.task), sep="\n")
    for row in data.skipped[:20]:
        print(f"skipped line {row.line}: {row.reason}")
    for note in data.notes[:20]:
        print(note)
    if max(len(data.skipped), len(data.notes)) > 20:
        print("The rest is in data.skipped and data.notes.")


describe(solvents)

# %% [markdown]
r"""
The output gives the line of the faulty row, so you can correct it in an editor. (It also says that five molecules are too few to train on.)
`read_molecules` has also found that
`CCO` and `OCC` are one molecule, written from opposite ends. To detect this, it puts the atoms into
a **canonical** order, which is the same however the molecule was written.

The two rows have different labels, 78.4 and 87.4, probably because someone swapped two digits. No program can know which is right, so both
are kept and the conflict is reported. Such conflicts show how noisy your labels are. Do not expect a model's error to be
smaller than that noise.

**Exercise 1 (medium).** Find the conflicts yourself. Rows with the same number in `molecule` hold the same
molecule. A missing label is NaN, and does not count as a label. If a molecule has a conflict, mark
all its rows, those with NaN too.
"""


# %%
def conflicting(molecule, labels):
    """molecule [n], labels [n]. Returns [n] booleans: does this row's molecule have two different labels?"""
    raise NotImplementedError


check("08.conflicting", conflicting)

# %%
quiz("08.gaps")

# %% [markdown]
r"""
### One molecule, two spellings

<!-- slide: One molecule can be written as several SMILES. Does a model give them all the same prediction? -->

One molecule can be written as several SMILES, which we call its spellings. They number the atoms differently,
and a graph network's output does not depend on the numbering. So does every spelling get the same
prediction? Only if the *features* do not depend on the spelling either. One of the atom features of ogb, the Open Graph Benchmark, does depend on it.

A carbon with four different neighbours comes in two forms that are mirror images, like your hands.
This property is called *chirality*. A SMILES marks the two forms with `@` and `@@`. Seen from the first neighbour, the other three run
anticlockwise (`@`) or clockwise (`@@`), *in the order in which they are written*. If you swap two neighbours in the
text, the same molecule needs the other mark.

ogb copies that mark into column 1 of the atom's features. Below are two spellings of L-alanine, and its
mirror image D-alanine. We give them to a trained model that comes with the course. (It was trained on BACE, the table of section 2.)
With ogb's features, which two will get the same prediction?

<!-- slide: The marks `@` and `@@` tell mirror images apart, but depend on the order in which the atoms are written. ogb copies the mark into the features. So two spellings of L-alanine get different predictions. -->

<!-- slide code: none -->
"""

# %%
spellings = {
    "L-alanine": "C[C@H](N)C(=O)O",
    "L-alanine again": "N[C@@H](C)C(=O)O",
    "D-alanine": "C[C@@H](N)C(=O)O",
}
assert len({Chem.CanonSmiles(text) for text in spellings.values()}) == 2  # two molecules


def with_ogbs_marks(text):
    graph = Graph.from_smiles(text)
    marks = [int(atom.GetChiralTag()) for atom in Chem.MolFromSmiles(text).GetAtoms()]
    graph.node_features[:, 1] = torch.tensor(marks)
    return graph


bace_model = load_pretrained("bace")
by_ogb = predict(bace_model, batch(map(with_ogbs_marks, spellings.values())))[:, 0].logit()
by_us = predict(bace_model, batch(map(Graph.from_smiles, spellings.values())))[:, 0].logit()
assert abs(by_ogb[0] - by_ogb[1]) > 1 and by_ogb[1].isclose(by_ogb[2])
assert by_us[0].isclose(by_us[1]) and not by_us[0].isclose(by_us[2])

print(f"{'the logit, with':35}ogb's mark   R or S")
for (name, text), a, b in zip(spellings.items(), by_ogb, by_us, strict=True):
    print(f"{name:17}{text:18}{a:10.2f}{b:9.2f}")

# %% [markdown]
r"""
With ogb's features, the two spellings of L-alanine get very different predictions. The second gets exactly
the prediction of D-alanine. Every model that uses those features has this problem. No test score
shows it, since each test molecule is spelt only once.

Chemists call the two forms R and S. These names come from ranking the four neighbours by fixed rules,
so they do not depend on the spelling. gtutor puts R or S into column 1. The two spellings then agree,
and the mirror image can still differ. (molhiv keeps ogb's own features, so that scores can be
compared with published ones.) Use this check on any model. **If you spell a molecule in
another way, its prediction must not change.**
"""

# %% [markdown]
r"""
## 2. Your table

<!-- slide: Use your own table, or BACE: 1,513 molecules, each labelled by whether it blocks an enzyme. First look at the labels in each part of the split. -->

Now we read a real table. It can be a CSV, TSV, `.smi`, xlsx or SDF file, and should have at least a few
hundred rows. The labels can be yes or no, classes, or numbers. Either upload it with the button below, or set
`PATH` in the cell after the button. The file goes to the computer that runs this notebook, which on Colab
is Google's. An upload stays in use when you run the lesson again, until you press "Stop using it".
"""

# %%
upload = TableUpload()

# %% [markdown]
r"""
If you give no table, we use BACE, which comes with the course. It has 1,513 molecules, and the label says whether each blocks an
enzyme linked to Alzheimer's disease. The text describes the results on BACE. The same cells work for your table, but
your results may differ. If `read_molecules` asks for an option, put it in `OPTIONS`.
"""

# %%
PATH = None  # such as "my_assay.xlsx"
OPTIONS = {}  # such as {"targets": ["potency"], "censored": "missing"}, which makes >10 a gap

embedded = not (PATH or upload.path)
data = read_molecules(PATH or upload.path or example_table(), **OPTIONS)
whose = "the course's example, BACE" if embedded else f"your table {PATH or upload.path}"
describe(data)
# data = data.sample(2000, 300, 300)  # for a first look at a large table

labels, sizes, metric = data.labels, data.graph.sizes, data.task.metric
train_ids, test_ids = data.split["train"], data.split["test"]
if labels[test_ids, :1].isnan().all():
    raise ValueError("The test part has no label. Add rows, or name another target in OPTIONS.")
print(f"All the results below are for {whose}.")
by_part = {
    f"{part}, {len(ids):,}": labels[ids, 0][~labels[ids, 0].isnan()]
    for part, ids in data.split.items()
}
title = f"The labels of {data.name}, in each part of the split"
figure("histograms", by_part, xlabel=data.task.targets[0], bins=10, title=title)

# %% [markdown]
r"""
Always look at these histograms. Is the task the one that you meant? Are the three parts alike? In BACE
they differ a little. Nearly half of the training molecules are active, but under 40% of the validation and test molecules,
whose scaffolds are rarer.

If your numbers span several powers of ten, as concentrations do, put
`"log": True` in `OPTIONS`. Training then fits their logarithm. Otherwise the few largest values would
dominate the loss. A drug may be listed as a salt, which adds a separate ion such as chloride. With `"strip_salts": True`, a drug and its salts count
as one molecule.

With over a few thousand rows, the cells below take minutes. For a first look, remove the `#` before
`data.sample` above.

## 3. Which question does your split ask?

<!-- slide: With a random split, most test molecules closely resemble a training molecule. That makes the test easy. Let us measure the similarity. -->

Lesson 3 claimed that a random split gives too high a score, because most test molecules then closely
resemble a training molecule. To measure that, we need a number for how alike two molecules
are. A fingerprint records which small fragments a molecule has. The **Tanimoto similarity** of
two molecules is

<!-- slide: A fingerprint records which small fragments a molecule has. The **Tanimoto similarity** compares the fingerprints of two molecules: -->

$$\text{similarity} = \frac{\text{fragments that both have}}{\text{fragments that either has}}.$$

It is 1 for the same molecule. Above 0.7 or so, two molecules usually differ by an atom or two.

The function `split_by` makes both kinds of split. It takes groups of molecules, which we call *families*, and holds out
randomly chosen families that together have about a fifth of the molecules. If each family is the molecules of one scaffold, we get a scaffold split. If each row is a family of its own,
we get a random split. We split only the training part, so that the test set stays unused.

<!-- slide: For each held-out molecule, we find the most similar training molecule. We do that for random splits and for scaffold splits. -->
"""

# %%
bits = (fingerprints(data.smiles) > 0).float()  # [molecules, 2048]


def nearest(ids, among):
    """For each of `ids`, the similarity to its most alike in `among`, and that one's number."""
    both = bits[ids] @ bits[among].T
    best = (both / (bits[ids].sum(1, keepdim=True) + bits[among].sum(1) - both)).max(dim=1)
    return best.values, among[best.indices]


def split_by(family):
    family = torch.randperm(int(family.max()) + 1)[family]  # give the families random numbers
    held = family.bincount().cumsum(0)[family] > 0.8 * len(family)
    return train_ids[~held], train_ids[held]


# %%
texts = pd.Series([data.smiles[i] for i in train_ids])
cores = texts.map(MurckoScaffoldSmiles)
# A scaffold that most molecules share cannot be held out, so those count one by one.
cores = cores.where(cores.map(cores.value_counts()) < len(cores) / 2, texts)
families = {
    "random": torch.arange(len(cores)),
    "by scaffold": torch.tensor(pd.factorize(cores)[0]),
}
splits = {name: [split_by(family) for _ in range(8)] for name, family in families.items()}

alike = {
    name: torch.cat([nearest(held, known)[0] for known, held in drawn])
    for name, drawn in splits.items()
}
assert not embedded or alike["random"].median() > alike["by scaffold"].median() + 0.03
title = f"In {data.name}, how similar is a held-out molecule to the training set?"
figure("histograms", alike, xlabel="Tanimoto similarity", bins=20, title=title)

# %% [markdown]
r"""
With a random split, most held-out molecules have a very similar training molecule. The scaffold split gives lower similarities, but many similarities
stay above 0.7. The reason is that replacing one ring
gives a molecule a new scaffold, although the molecule has hardly changed. So a scaffold split is harder than a random
one, but still easier than predicting the molecules that chemists will make next year.

How does the split affect a score? We fit the random forest of lesson 3 on each of our 16 splits, since a fit takes
under a second. Guess first: which changes the score more, the kind of split, or chance between splits of one kind?

<!-- slide: We fit a random forest on eight random splits and eight scaffold splits. Which changes the score more: the kind of split, or chance? -->
"""

# %% tags=["nbval-ignore-output"]
scores = {name: [] for name in splits}
for name, drawn in splits.items():
    for known, held in drawn:
        votes = forest_scores(replace(data, split={"train": known}), held, trees=50)
        with contextlib.suppress(ValueError):  # a held-out part with one class has no ROC-AUC
            scores[name].append(score(metric, labels[held], votes))
assert not embedded or sum(scores["random"]) > sum(scores["by scaffold"])

title = f"The same forest on {data.name}, on eight splits of each kind"
figure("03.scoreboard", scores, metric=metric.replace("roc_auc", "ROC-AUC"), title=title)

# %% [markdown]
r"""
On BACE the scaffold splits score lower on average. (In this figure, "test" means the fifth that each split holds out.) But the variation among the
scaffold splits is larger than the gap between the two kinds of split. So a single
split could have shown the opposite result. Remember that spread whenever you read one score from a
table of this size.

`read_molecules` has made a scaffold split for us: 80% for training, 10% for validation and 10% for the test. The commonest scaffolds are in the
training part. Copies of one molecule share a scaffold, so they are always in the same part.
"""

# %%
quiz("08.split")

# %% [markdown]
r"""
**Exercise 2 (easy).** Compute the similarity of every row of `a` to every row of `b`. Two
fingerprints with no fragment at all should get 0.
"""


# %%
def tanimoto(a, b):
    """a [n, bits] and b [m, bits] hold 0s and 1s. Returns [n, m]."""
    raise NotImplementedError


check("08.tanimoto", tanimoto)

# %% [markdown]
r"""
**Exercise 3 (easy).** A colleague gives you a split. Check it: how many of the held-out
molecules belong to a family that also occurs in training?
"""


# %%
def leaked(family, is_train):
    """family [n] of whole numbers, is_train [n] of booleans. Returns one whole number."""
    raise NotImplementedError


check("08.leaked", leaked)

# %% [markdown]
r"""
## 4. Train, and look at the errors

<!-- slide: We train `gt-pretrained`, a transformer that has already learned from molecules without labels. Then we compare it with simple baselines. -->

The model is `gt-pretrained`, which the command `gtutor train` also uses for a table. It is a wider version of lesson 3's `gt` that has
already learned from 190,000 molecules without labels. [Lesson 13](13_pretraining.ipynb) shows how.

`build_model` gives the model one output for each target or class, and `train` picks the loss. Numeric targets are scaled to mean 0 and
standard deviation 1 for training, and `predict` scales them back. The cell takes under a minute.
"""

# %% tags=["nbval-ignore-output"]
model = build_model("gt-pretrained", data)
history = train(model, data, callback=LiveCurve(f"gt-pretrained on {data.name}"))
assert history[-1].loss < history[0].loss or not embedded

# %% [markdown]
r"""
Towards the end the loss still falls, while the validation score has stopped improving. The model is
becoming more confident on its training molecules, and so also on new ones. We would
like its probabilities to be **calibrated**: of the molecules that get 70%, about 70% should be
active.

There is a cheap way to calibrate. Multiply every logit by one number and add another, and fit those
two numbers on the validation set. That does not change the ranking. On data of your own, `train` ends with this
step, so our model is already calibrated. A regression model skips the step.

<!-- slide: A model is **calibrated** if its probabilities match the true shares: of the molecules that get 70%, about 70% are active. To calibrate it, scale and shift its logits to fit the validation set. -->

We have no more choices to make, so we may now use the test set. `report` scores the model there, with lesson 3's bootstrap intervals. It also scores three
baselines: a trivial answer, the forest and a Gaussian process. The Gaussian process is a second simple method on fingerprints,
which lesson 13 builds.

To decide whether the model beats a baseline, `report` scores both on the same resamples of the test set, and looks at the difference.
A resample that is easy for the model is usually easy for the baseline too. So the difference can be clear even when the two intervals overlap.
"""

# %% tags=["nbval-ignore-output"]
result = report(model, data)
print(f"On {whose}:", *result.verdicts, sep="\n")
assert not embedded or result.scores["gt-pretrained"][1] > 0.5

figure(
    "08.intervals",
    result,
    title=f"The model and its baselines, on {len(test_ids)} test molecules of {data.name}",
)

# %% [markdown]
r"""
On BACE the model has clearly learned something. The forest is a little ahead, but 151 test molecules are too few to tell which is better.

No model wins on every table. In our runs, the pre-trained transformer beat the forest on a table of solubilities, and on nine of ten tables of potencies.
(Solubility is how well a molecule dissolves, and potency is how strongly it acts on a protein.) So read the report for
your own table, and if the forest wins, use it. `gtutor train FILE --model gt+forest` blends a transformer with a forest, as in lesson 3's section 9.

<!-- slide: On BACE, the forest is a little ahead, but 151 test molecules are too few to be sure. No model wins on every table. -->

A single score does not show where a model fails. For yes-or-no labels, the next figure's left panel shows every test
molecule, and its right panel checks the calibration. The right panel sorts the molecules into five groups by their
predicted probability, and plots each group's mean probability against its true share of active molecules.

For numeric labels, the figure shows the predicted against the measured values. For classes it shows a confusion matrix, which counts how often each class is predicted as each other class.
"""

# %% tags=["nbval-ignore-output"]
predictions = predict(model, data.graph.select(test_ids))
assert not embedded or abs(predictions.mean() - labels[test_ids].mean()) < 0.15

figure(
    "08.errors", data.task, labels[test_ids], predictions, title=f"The test errors on {data.name}"
)

# %% [markdown]
r"""
The groups lie near the diagonal. Each has just 30 molecules, so chance alone can move a group by
0.2. In the left panel, the dots to study are those at the top left and the bottom right,
where the model was confident and wrong.

The widget sorts the test molecules by their error, largest first.
It shows each beside the most similar training molecule, and colours the atoms in which the two differ.
**Go through the ten largest errors. Does the nearest training molecule look almost the same, or
quite different?**
"""

# %%
known = ~labels[test_ids, 0].isnan()
ids, y, p = test_ids[known], labels[test_ids][known, 0], predictions[known]
classes = data.task.kind == "multiclass"
error = 1 - p[range(len(y)), y.long()] if classes else (p[:, 0] - y).abs()
error = (p[:, 0] / y).log10().abs() if data.task.log else error
similarity, neighbour = nearest(ids, train_ids[~labels[train_ids, 0].isnan()])


def named(label):
    return data.task.class_names[int(label)] if classes else f"{label:g}"


def look_up(rank):
    i = error.argsort(descending=True)[rank]
    said = named(p[i].argmax()) if classes else f"{p[i, 0]:.3g}"
    graphs = {
        f"test: label {named(y[i])}, predicted {said}": data.graph.select([ids[i]]),
        f"nearest in training: label {named(labels[neighbour[i], 0])}": data.graph.select(
            [neighbour[i]]
        ),
    }
    return f"Error number {rank + 1}: the similarity is {similarity[i]:.2f}", graphs


widget("08.misses", min(30, len(ids)), look_up)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

Look for two kinds of error. In the first, no training molecule is similar. The model was guessing, and more data of
that kind would help. In the second, a very similar training molecule has the opposite label. Chemists call such a
pair an *activity cliff*.

Some cliffs are real. Others come from turning a measured potency into
yes or no: two nearly equal values can lie on opposite sides of the threshold. And some are wrong
labels, so this list is a good place to start checking a table. But never improve a score by
deleting the test molecules that you got wrong.

</details>

**Exercise 4 (medium).** Measure the calibration with one number. Cut the range from 0 to 1 into `bins`
equal bins, with $p = 1$ in the last. In each bin, take the absolute gap between the mean label and
the mean probability. Average these gaps, weighting each bin by its share of the molecules.
"""


# %%
def calibration_error(labels, p, bins):
    """labels [n] of 0s and 1s, probabilities p [n]. Returns one number. A bin may be empty."""
    raise NotImplementedError


check("08.calibration_error", calibration_error)

# %% [markdown]
r"""
## 5. What did it look at?

<!-- slide: Which atoms caused a prediction? We compare two answers: the attention that each atom receives, and integrated gradients. -->

A chemist will ask next *which atoms* caused a prediction. The attention weights seem to
give an answer, and we already have them. For each atom, we add up the weights that it receives from its
neighbours and itself, and average over the heads and layers.

A second method uses gradients. Multiply every atom's embedding $h_i$ by a number
$\alpha$ that rises from 0 to 1, and watch the output $f$ change. By the chain rule, the change in each small
step is a sum with one term for each atom. Atom $i$'s *attribution* is the sum of its terms over all the steps:

<!-- slide: **Integrated gradients** scale every atom's embedding $h_i$ by $\alpha$, from 0 to 1. Atom $i$'s attribution is its share of the change in the output $f$: -->

$$\text{attribution}_i = h_i \cdot \int_0^1 \frac{\partial f}{\partial h_i}(\alpha h)\, d\alpha.$$

This method is called **integrated gradients**. An attribution can be positive or negative. Together the attributions add up to the whole change of
the output, which we will check. For the integral we average over 32 values of
$\alpha$. To replace the embedding layer's output we use a *hook*, a function that PyTorch calls after a module has run.

<!-- slide: The integral is a mean over 32 values of $\alpha$. -->

<!-- slide code: integrated_gradients -->
"""


# %%
def output(model, prepared, h):
    """The raw output, with h in place of the atoms' embeddings."""
    with model.embedding.register_forward_hook(lambda *_: h):
        return model(prepared)[0, 0]


def integrated_gradients(model, prepared, steps=32):
    h = model.embedding(prepared.node_features).detach()  # [atoms, width]
    gradients = []
    for alpha in (torch.arange(steps) + 0.5) / steps:
        faded = (alpha * h).requires_grad_()
        gradients.append(torch.autograd.grad(output(model, prepared, faded), faded)[0])
    return (h * torch.stack(gradients).mean(dim=0)).sum(dim=1)  # [atoms]


def attention_received(model, prepared):
    weights = model.attention_weights(prepared).mean(dim=(0, 2))  # [edges]
    return torch.zeros(prepared.num_nodes).index_add(0, prepared.src, weights)


# %% [markdown]
r"""
We try both methods on a test molecule of medium size that has a high prediction. The output
that we explain is the logit, or for a numeric target the scaled prediction. With several targets or classes,
we explain the first one.

<!-- slide code: none -->
"""

# %% tags=["nbval-ignore-output"]
middling = (sizes[test_ids] - sizes[test_ids].median()).abs().argsort(stable=True)[:30]
chosen = int(test_ids[middling][predictions[middling, 0].argmax()])
molecule = data.graph.select([chosen])
prepared = model.prepare(molecule)

shares = integrated_gradients(model, prepared)
assert_close(shares, attribute(model, molecule), atol=1e-3, rtol=1e-3)  # gtutor's version
h = model.embedding(prepared.node_features)
blank, full = output(model, prepared, 0 * h), output(model, prepared, h)
print(
    f"the output goes from {blank:.2f} to {full:.2f}; the attributions add up to {shares.sum():.2f}"
)
assert not embedded or abs(shares.sum() - (full - blank)) < 0.1 * shares.abs().sum()

panels = {
    "attention received": attention_received(model, prepared),
    "attribution (blue raises the output)": shares,
}
figure(
    "08.explanations",
    molecule,
    panels,
    title="Which atoms matter? Attention and attribution disagree",
)

# %% [markdown]
r"""
The attributions explain the change from the first printed number to the second. The first is the output when
all the atoms are *blank*, which means that their embeddings are 0. The model has never seen such a molecule, so that output could be anything. The colours
therefore show which atoms raise the output from that starting point. They do not show whether the prediction is high.

The two pictures differ. Which should we believe? An experiment gives part of
the answer. We copy the model, and negate its last layer. The copy is wrong wherever the original is
right, and just as confident. Before you run the cell, predict what happens to each of the two pictures.

<!-- slide: We copy the model and negate its last layer, so that it predicts the opposite. What happens to the attention, and to the attributions? -->

<!-- slide code: none -->
"""

# %%
contrarian = copy.deepcopy(model)
for parameter in contrarian.head[-1].parameters():
    parameter.data *= -1

attention, reversed_shares = (
    attention_received(contrarian, prepared),
    attribute(contrarian, molecule),
)
assert_close(contrarian(prepared), -model(prepared))
assert torch.equal(attention, attention_received(model, prepared))
assert_close(reversed_shares, -attribute(model, molecule))

panels = dict(zip(panels, [attention, reversed_shares], strict=True))
figure(
    "08.explanations",
    molecule,
    panels,
    title="The opposite prediction, with the very same attention",
)

# %% [markdown]
r"""
The attributions have changed sign, but the attention is exactly the same. **Attention is the same for a prediction and for its
opposite, so it cannot tell you whether an atom raises or lowers the prediction.** A weight says how much of a neighbour's value goes into
an average. It does not say what that value holds, or what the later layers do with it. Also, an atom with three neighbours receives weight from more
atoms than an atom at the end of a chain does.

You might still hope that attention finds the atoms that matter, whether they raise or lower the output. We can test that too. For 30 test molecules,
we take the atoms that each method ranks highest, set their embeddings to 0, and see how far the output moves. Random atoms are the baseline.

<!-- slide: Does attention at least find the atoms that matter? We set the embeddings of each method's top atoms to 0, and measure how far the output moves. -->
"""

# %% tags=["nbval-ignore-output"]
counts, moved = range(6), {"attribution": [], "attention": [], "random": []}
for i in test_ids[:30].tolist():
    graph = data.graph.select([i])
    ready = model.prepare(graph)
    h, found = model.embedding(ready.node_features), attribute(model, graph)
    direction = found[found.abs().argmax()].sign()  # or two strong atoms could cancel each other
    ranks = [direction * found, attention_received(model, ready), torch.rand(len(h))]
    for name, rank in zip(moved, ranks, strict=True):
        blanked = [h.index_fill(0, rank.argsort(descending=True)[:n], 0) for n in counts]
        outputs = torch.stack([output(model, ready, each) for each in blanked]).detach()
        moved[name].append((outputs - outputs[0]).abs())

means = {name: torch.stack(rows).mean(dim=0) for name, rows in moved.items()}
assert not embedded or means["attribution"][-1] > max(means["attention"][-1], means["random"][-1])
axes = {"xlabel": "atoms blanked", "ylabel": "mean change of the output"}
figure("lines", counts, means, title=f"On {data.name}, which method's atoms matter most?", **axes)

# %% [markdown]
r"""
On BACE, the atoms that attribution picks move the output most. The few atoms with the most attention move it no more than random atoms do,
and attention does not tell you in which direction the output will move. The test favours
attribution, however, because attribution is also computed by scaling embeddings towards 0.

Attribution has limits too. A blank
atom is not a real atom, and another starting point would give other numbers. We never scale the bonds and the positional encodings,
so they get no attribution. Most importantly, **an attribution explains the model, and not the chemistry**.
If the model has learned an accidental pattern in your table, the attribution will show that pattern.

Now type a molecule of your own, and press Enter. (That needs Python, so on the web site only the
buttons work.) **Change one atom of the starting molecule, say an
`N` into a `C`. Does the prediction move as that atom's colour suggested? Then try the buttons for caffeine
and for plain water. Does the output ever show that the model is uncertain?**
"""


# %%
def explain(graph):
    value = predict(model, graph)[0, 0]
    name = f"class {data.task.class_names[0]}" if classes else data.task.targets[0]
    attention = attention_received(model, model.prepare(graph))
    panels = {
        "attention received": attention,
        "attribution (blue raises the output)": attribute(model, graph),
    }
    return f"Prediction for {name}: {value:.3g}", panels


widget("08.smiles", data.smiles[chosen], explain)

# %% [markdown]
r"""
<details><summary>What you should have seen</summary>

The model gives a number for anything, even for water, and that number can look confident. Calibration
only holds for molecules like those in the validation set. Before you trust a prediction, check that
the training set has something similar, as `nearest` does. If you train with `gtutor train --similarity`, then
`gtutor predict` writes that similarity beside each prediction. The model's file then holds the
training molecules' fingerprints, so do not share the file if the molecules are secret.

</details>

To keep the model, save it. The file holds the weights and everything that is needed to rebuild the model.
It holds no code, so it is safe to open. It goes into a folder `models` beside this notebook. Its name ends in an unused
number, so that a second run does not replace the first run's file.
"""

# %% tags=["nbval-ignore-output"]
Path("models").mkdir(exist_ok=True)
names = (Path("models", f"{Path(data.name).stem}-{n}.safetensors") for n in itertools.count(1))
saved = next(name for name in names if not name.exists())

save_model(model, saved)
assert torch.equal(predict(load_model(saved), molecule), predict(model, molecule))
print(f"The model for {whose} is in {saved.as_posix()}.")

# %%
quiz("08.attention")

# %% [markdown]
r"""
**Exercise 5 (easy).** Without looking back, do the last step of integrated gradients. You are given
the gradient of the output at each of several evenly spaced points on the way from 0 to `h`.
"""


# %%
def integrate(h, gradients):
    """h [atoms, width], gradients [steps, atoms, width]. Returns [atoms]."""
    raise NotImplementedError


check("08.integrate", integrate)

# %% [markdown]
r"""
## 6. A graph of your own

<!-- slide: The same steps work for the nodes of one network. Our example is a karate club of 34 members that split in two. Can we predict which club each member joined? -->

Apart from the fingerprints, nothing in sections 4 and 5 needed chemistry. Suppose that you have one
network, of people or papers or power stations, and know a class for some of its nodes. Put it into
networkx, with the class as an attribute of the nodes, and `from_networkx` makes it a data set.

If your nodes also have numeric attributes, name them with `features=[...]`. Without those, each node
learns a vector of its own, which works for up to 5,000 nodes. Edges keep their directions, and an edge
attribute named `weight` becomes their feature.

Our example is Zachary's karate club, whose 34 members split into two clubs after a quarrel. An edge
joins two members who also met outside the club, and its weight counts the situations in which they
met. We tell the model which club half of the members joined. To use your own graph and its attribute,
change the cell's first two lines.
"""

# %% tags=["nbval-ignore-output"]
network = nx.karate_club_graph()
people = from_networkx(network, "club")

node_model = build_model("gt", people, seed=0)
train(node_model, people)
node_result = report(node_model, people)
print(node_result)
assert 0 <= node_result.scores["gt"][1] <= node_result.scores["gt"][0]

held_out, chances = people.split["test"], predict(node_model, people.graph)
title = f"The {len(held_out)} test nodes, by their true and their predicted class"
figure("08.errors", people.task, people.labels[held_out], chances[held_out], title=title)

# %% [markdown]
r"""
For nodes, the baselines include a model that sees no edges, and label propagation, which averages the known labels near a node.
The report draws no conclusion, because there are only ten test nodes. Each changes the accuracy by ten
percentage points. Even the bootstrap interval misleads here: if all ten predictions are right, every
resample also scores 1, and the interval has no width.

This split is random, so about half of a test node's neighbours are in the training set. The score therefore measures predictions for other members of
this network. It says nothing about another network.

We can draw attention and attribution here too, for one node's prediction. We take the test node with the most
neighbours, and explain the class that the model chose for it. The nodes are numbered in
networkx's order. If a graph has over 60 nodes, the figure shows the 60 that matter most.

<!-- slide code: none -->
"""

# %% tags=["nbval-ignore-output"]
node = int(held_out[people.graph.dst.bincount(minlength=len(people))[held_out].argmax()])
choice, ready = int(chances[node].argmax()), node_model.prepare(people.graph)

weights = node_model.attention_weights(ready).mean(dim=(0, 2)) * (ready.dst == node)
given = torch.zeros(len(people)).index_add(0, ready.src, weights)
node_shares = attribute(node_model, people.graph, node=node, column=choice)
assert_close(given.sum(), torch.tensor(1.0))

panels = {
    "attention that it gives": given,
    "attribution (blue raises that class)": node_shares,
}
title = f"Why {people.task.class_names[choice]!r} for the node named {list(network)[node]!r}?"
figure("08.explanations", people.graph, panels, query=node, title=title)

# %% [markdown]
r"""
A node attends no further than its neighbours, and its weights are never negative. In the karate club the weights are all equal,
and so they explain nothing. The attribution shows which members make the chosen class more likely, and which make it less likely.

With so few labels, `build_model` gives a transformer only one layer. Yet the attribution reaches beyond the neighbours.
The cause is lesson 7's smoothing, which averages the outputs over the edges. On a node task, `train` tries with and
without smoothing, and keeps the run with the better validation score.

## What to remember

- Keep a molecule and its labels in one row. Read what was skipped, and look at the conflicts.
- One molecule has many spellings, which must all get the same prediction. With ogb's chirality mark they do not.
- Choose the split that matches how the model will be used. A score from one small
  test set is noisy.
- Compare every model with a trivial answer and a simple method, such as a forest. If the simple method wins, use it.
- Calibrate on validation data, and read the worst errors one by one.
- Attention is not an explanation. An attribution explains the model, but not the chemistry.
"""

# %%
tally("08")

# %% [markdown]
r"""
In a terminal, the first command below reads a table and trains a model, as in sections 2 and 4. The second writes each
row of a new table with a prediction, or with the reason why there is none.

```
gtutor train my_assay.xlsx --target potency --out model.safetensors
gtutor predict model.safetensors new_molecules.csv --out predictions.csv
```

**To think about.** These have no single answer.

1. Your table has the date on which each molecule was made. What split would you use now?
2. A label `>10` means that the value was above the instrument's limit of 10. What goes wrong if you read it as
   10, and what if you leave it out? Can you think of a loss that uses it properly?
3. Train with three seeds, and compare the attributions for one molecule. Which parts would you show
   to a chemist?

**Next.** [Lesson 9](09_fused_attention.ipynb) makes sparse attention several times as fast.

**Sources, and to read on.** BACE is from Subramanian and others (2016), by way of MoleculeNet, and
the karate club from Zachary (1977). Scaffolds are by Bemis and Murcko (1996), and the calibration
by Platt (1999). Integrated gradients are by Sundararajan, Taly and Yan, *Axiomatic Attribution for
Deep Networks* (2017). For both sides of the debate, read Jain and Wallace, *Attention is not
Explanation*, and Wiegreffe and Pinter, *Attention is not not Explanation* (both 2019).
"""
