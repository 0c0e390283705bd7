"""Which label-free target teaches the most? One small model, pre-trained on ZINC in five ways.

Each is then probed linearly and fine-tuned on four of MoleculeACE's tables. A score is their mean.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor
from torch.nn import functional as F

from experiments.common import grid
from experiments.runner import Row
from gtutor import datasets
from gtutor.chemistry import ATOM_SIZES
from gtutor.chemistry.computed import BITS
from gtutor.datasets import Corpus, Dataset, Task, read_corpus
from gtutor.models import Network, build_model, from_pretrained
from gtutor.training import Recipe, embed, evaluate, pretrain, pretraining_loss, score, train
from gtutor.training.pretraining import PRETRAINING, SeededBatches
from gtutor.training.steps import Run

TABLES = ["chembl2034_ki", "chembl1871_ki", "chembl262_ki", "chembl2047_ec50"]
OPTIONS = {"width": 64, "heads": 2, "layers": 3, "hidden": 256}
PRE = replace(PRETRAINING, epochs=5, batch_size=128)
FINE = Recipe(epochs=20, batch_size=32, learning_rate=2e-3, validate_every=20)
MASKED = 0.15  # of the atoms, as in Hu et al. (2020)
LOSSES = {
    "descriptors": lambda out, y: F.mse_loss(out[:, :-BITS], y[:, :-BITS]),
    "fingerprint": lambda out, y: F.binary_cross_entropy_with_logits(out[:, -BITS:], y[:, -BITS:]),
    "both": pretraining_loss,
}
load = cache(datasets.load)


@cache
def zinc() -> Corpus:
    return read_corpus("zinc_subset")


class Masking:
    """The `Objective` of naming hidden atoms' elements. All of their features are hidden."""

    metric = "loss"

    def __init__(self, model: Network, corpus: Corpus, seed: int) -> None:
        self.model = model
        self.graphs = model.prepare(corpus.graph.select(range(corpus.graph.num_graphs)))
        self.valid = corpus.split["valid"]
        self.batches = SeededBatches(corpus.split["train"], PRE, seed, rank=0)

    def loss_on(self, ids: Tensor) -> Tensor:
        graph = self.graphs.select(ids)
        atoms = graph.node_features
        assert atoms is not None
        hidden = torch.rand(len(atoms)) < MASKED
        shown = torch.where(hidden[:, None], torch.tensor(ATOM_SIZES) - 1, atoms)
        guesses = self.model(graph.replace(node_features=shown))  # [atoms, elements]
        return F.cross_entropy(guesses[hidden], atoms[hidden, 0])

    def validate(self) -> float:
        with torch.no_grad():
            return self.loss_on(self.valid).item()


def pretrained(objective: str, seed: int) -> Network:
    corpus = zinc()
    if objective == "masked atoms":
        elements = Task("node", "multiclass", ("element",), "accuracy", ATOM_SIZES[0])
        model = build_model(
            "gt-large", replace(corpus, task=elements), seed=seed, **OPTIONS, dropout=0.0
        )
        for _ in Run(model, Masking(model, corpus, seed), PRE, seed):
            pass
        return model
    model = build_model("gt-large", corpus, seed=seed, **OPTIONS)
    if objective in LOSSES:
        pretrain(corpus, model, PRE, seed=seed, device="cpu", loss=LOSSES[objective])
    return model


def probed(model: Network, data: Dataset) -> float:
    """The test RMSE of ridge regression on the embeddings, with a penalty by leave-one-out."""
    z = embed(model, data.graph).numpy()
    known, asked = data.split["train"], data.split["test"]
    z = (z - z[known].mean(0)) / z[known].std(0).mean()
    ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(z[known], data.labels[known, 0].numpy())
    return score("rmse", data.labels[asked], torch.tensor(ridge.predict(z[asked]))[:, None])


def jobs(done: list[Row]) -> list[Row]:
    return grid(seed=range(3), objective=["none", "masked atoms", *LOSSES])


def row(seed: int, objective: str) -> Row:
    source = pretrained(objective, seed)
    scores = []
    for data in map(load, TABLES):
        model = from_pretrained(source, data)
        linear = probed(model, data)
        train(model, data, FINE, seed=seed, device="cpu", loss=F.mse_loss)
        scores.append([linear, evaluate(model, data, "valid"), evaluate(model, data, "test")])
    return dict(zip(["probe", "valid", "test"], np.mean(scores, axis=0).tolist(), strict=True))
