"""Pre-training: fit what RDKit computes of molecules, so that a few labels then go further."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.chemistry.computed import BITS
from gtutor.core.files import keeping
from gtutor.datasets.corpus import Corpus, Source, read_corpus
from gtutor.datasets.reading.header import is_smiles
from gtutor.graph import Graph
from gtutor.models import Network, build_model
from gtutor.models.checkpoints import save_model
from gtutor.models.network import check_network
from gtutor.training.history import Progress
from gtutor.training.inference import raw_outputs
from gtutor.training.loop import choose_device
from gtutor.training.losses import Loss, own_loss
from gtutor.training.processes import Processes, joined
from gtutor.training.recipe import Recipe
from gtutor.training.resuming import SavedRun, digest_of, work_folder
from gtutor.training.steps import Run

PRETRAINING = Recipe(epochs=10, batch_size=256, learning_rate=3e-3, muon=True)
ADJUSTABLE = ["epochs", "steps", "batch_size", "learning_rate", "weight_decay", "decoupled"]
ADJUSTABLE += ["one_cycle", "muon", "validate_every"]
BLOCK = 4096  # molecules that are prepared together, which is far faster than batch by batch
BITS_WEIGHT = 10.0  # most bits are 0 and soon known, so their mean loss is small


def pretraining_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """One number: the descriptors' mean squared error, plus 10 times the bits' cross-entropy.

    `outputs` and `targets` are [molecules, descriptors + 2048], and the last 2,048 are the bits.

    >>> zeros = torch.zeros(1, 3 + 2048)
    >>> round(pretraining_loss(zeros, zeros).item(), 2)  # a logit of 0 costs log 2
    6.93
    """
    numbers = F.mse_loss(outputs[:, :-BITS], targets[:, :-BITS])
    bits = F.binary_cross_entropy_with_logits(outputs[:, -BITS:], targets[:, -BITS:])
    return numbers + BITS_WEIGHT * bits


def pretrain(
    molecules: Corpus | Source | Sequence[Path],
    model: Network | str = "gt-large",
    recipe: Recipe = PRETRAINING,
    *,
    seed: int = 0,
    device: str = "auto",
    loss: Loss = pretraining_loss,
    out: str | Path | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> Network:
    """Train a model on molecules with no labels, and return it for `from_pretrained` or `embed`.

    Under `torchrun`, the processes share each batch among them.

    Args:
        molecules: what `read_corpus` gives, or takes; or a list of files.
        model: a name, or a model from `build_model(name, corpus)`, which is trained in place.
        recipe: by default 10 epochs of batches of 256, with Muon.
        loss: of the outputs and `corpus.targets`, both [molecules, descriptors + 2048].
        out: where to save the model. The run is then also saved each minute, in OUT.pretraining,
            and the same call goes on from there.
        seed, device, callback: as for `train`.

    >>> corpus = read_corpus(["C" * n + "O" for n in range(30)])
    >>> model = pretrain(corpus, build_model("gt", corpus, layers=1), Recipe(epochs=2))
    >>> model.pretrained
    True
    """
    check_adjustable(recipe)
    choose_device(device)
    folder = None if out is None else work_folder(Path(out))
    corpus = _as_corpus(molecules, folder)
    if isinstance(model, str):
        model = build_model(model, corpus, seed=seed)
    network = check_network(model)
    if network.task != corpus.task or hasattr(network.body, "find_teacher"):
        raise ValueError(
            "Pre-training needs a model with no forest, built for its corpus: corpus = read_corpus"
            '(molecules), and then build_model("gt-large", corpus).'
        )
    network.set_scale([*corpus.mean, *[0.0] * BITS], [*corpus.std, *[1.0] * BITS])

    about = {"molecules": corpus.digest, "recipe": repr(recipe), "seed": str(seed)}
    about |= {"model": digest_of(network), "loss": getattr(loss, "__name__", "")}
    saved = None if folder is None else SavedRun(folder, about)

    with joined(device) as processes, torch.random.fork_rng(devices=processes.gpus):
        run = Run(network, Pretrainer(network, corpus, recipe, loss, seed, processes), recipe, seed)
        try:
            if saved:
                saved.restore(run)
            for report in run:
                if saved and processes.is_first:
                    saved.now_and_then(run)
                if callback and processes.is_first:
                    callback(report)
        finally:
            network.cpu().eval()
    network.pretrained = True
    if out and saved and processes.is_first:
        with keeping(Path(out)):
            save_model(network, out)
        saved.remove()
    return network


def check_adjustable(recipe: Recipe) -> None:
    if not isinstance(recipe, Recipe):
        raise ValueError(f"recipe must be a Recipe, such as Recipe(epochs=10), not {recipe!r}.")
    for name, value in vars(recipe).items():
        if name not in ADJUSTABLE and value != getattr(Recipe, name):
            raise ValueError(
                f"{name} cannot apply to pre-training. These can: {', '.join(ADJUSTABLE)}."
            )


def _as_corpus(molecules: Corpus | Source | Sequence[Path], cache: Path | None) -> Corpus:
    if isinstance(molecules, Corpus):
        return molecules
    if isinstance(molecules, list | tuple) and not any(is_smiles(str(x)) for x in molecules):
        return read_corpus(*molecules, cache=cache)  # several files
    return read_corpus(cast(Source, molecules), cache=cache)


class SeededBatches:
    """Each step's examples and its dropout follow from its number, so a run can go on from any."""

    def __init__(self, ids: Tensor, recipe: Recipe, seed: int, rank: int) -> None:
        self.ids = ids
        self.size = recipe.examples_in_step
        self.seed = seed
        self.rank = rank
        self.per_epoch = math.ceil(len(ids) / self.size)
        self.steps = recipe.steps or recipe.epochs * self.per_epoch
        self.epochs = math.ceil(self.steps / self.per_epoch)
        self.block: tuple[Tensor, ...] = ()  # the latest batch, and those around it

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        generator = torch.Generator().manual_seed(self.seed)
        in_block = math.ceil(BLOCK / self.size)
        for step in range(self.steps):
            epoch, place = divmod(step, self.per_epoch)
            if place == 0:
                order = self.ids[torch.randperm(len(self.ids), generator=generator)]
                batches = order.tensor_split(self.per_epoch)
            if place % in_block == 0:
                self.block = batches[place : place + in_block]
            torch.manual_seed(hash((self.seed, step, self.rank)))
            yield epoch + 1, batches[place]


class Pretrainer:
    """The `Objective`. To save memory, only one block of molecules is prepared at a time."""

    metric = "loss"

    def __init__(
        self,
        model: Network,
        corpus: Corpus,
        recipe: Recipe,
        loss: Loss,
        seed: int,
        processes: Processes,
    ) -> None:
        self.model = model.to(processes.device)
        self.shared = processes.shared(model)
        self.corpus = corpus
        self.loss = loss
        self.processes = processes
        self.batches = SeededBatches(corpus.split["train"], recipe, seed, processes.rank)
        self.block: tuple[Tensor, ...] = ()

    def prepared(self, ids: Tensor) -> Graph:
        if self.block is not self.batches.block:
            self.block = self.batches.block
            self.in_block = torch.cat([self.processes.share_of(x)[0] for x in self.block]).unique()
            self.graphs = self.model.prepare(self.corpus.graph.select(self.in_block))
        return self.graphs.select(torch.searchsorted(self.in_block, ids))

    def loss_on(self, ids: Tensor) -> Tensor:
        own, weight = self.processes.share_of(ids)
        where = self.processes.device
        outputs = self.shared(
            self.prepared(own).to(where)
        ).float()  # [molecules, descriptors + BITS]
        targets = self.corpus.targets(own).to(where)
        return weight * own_loss(self.loss, "regression", outputs, targets)

    def validate(self) -> float:
        ids = self.corpus.split["valid"]
        outputs = raw_outputs(self.model, self.model.prepare(self.corpus.graph.select(ids)))
        return float(self.loss(outputs.float(), self.corpus.targets(ids)))
