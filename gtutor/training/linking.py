"""Training on links: hide some of the training links, and learn to rank them first."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.datasets import Dataset
from gtutor.datasets.linking import with_links
from gtutor.models import Network
from gtutor.training.history import Progress
from gtutor.training.losses import Loss
from gtutor.training.ranking import Taken, link_ranks, mrr
from gtutor.training.recipe import Recipe
from gtutor.training.steps import Run

HIDDEN = 0.1  # the share of the training links that an epoch hides, at most
MOST_STEPS = 16  # in an epoch


class LinkTrainer:
    """The `Objective` of a link task, and its batches.

    A held-out link is not in the graph, so a training link must not be either while the model is
    asked for it. Each epoch hides some afresh, and asks for each of them from both ends.
    """

    metric = "mrr"

    def __init__(
        self,
        model: Network,
        dataset: Dataset,
        recipe: Recipe,
        loss: Loss | None,
        seed: int,
        where: torch.device,
    ) -> None:
        self.model = model.to(where)
        self.dataset = dataset
        self.recipe = recipe
        self.loss = loss or F.cross_entropy
        self.seed = seed
        self.where = where
        self.links = dataset.split["train"]
        self.taken = Taken(with_links(dataset, self.links))
        self.size = recipe.examples_in_step
        self.hidden = min(math.ceil(HIDDEN * len(self.links)), MOST_STEPS * self.size // 2)
        self.per_epoch = math.ceil(2 * self.hidden / self.size)
        self.steps = recipe.steps or recipe.epochs * self.per_epoch
        self.epochs = math.ceil(self.steps / self.per_epoch)
        self.batches = self

    def runs(self) -> Iterator[Progress]:
        return iter(Run(self.model, self, self.recipe, self.seed))

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        """For each step, its epoch and its pairs [batch, 2]: a source, and the node to find."""
        assert self.dataset.pairs is not None
        for epoch in range(1, self.epochs + 1):
            links = self.links[torch.randperm(len(self.links))]
            visible = with_links(self.dataset, links[self.hidden :])
            self.graph = self.model.prepare(visible).to(self.where)
            hidden = self.dataset.pairs[links[: self.hidden]]
            asked = torch.cat([hidden, hidden.flip(1)])
            steps_left = self.steps - (epoch - 1) * self.per_epoch
            for batch in asked[torch.randperm(len(asked))].split(self.size)[:steps_left]:
                yield epoch, batch

    def loss_on(self, ids: Tensor) -> Tensor:
        """A softmax over all the nodes that the source has no other link to."""
        sources, targets = ids.T
        barred = self.taken(sources).scatter(1, targets[:, None], False)
        scores = self.model.score_links(self.graph)(sources.to(self.where))  # [batch, nodes]
        scores = scores.masked_fill(barred.to(self.where), -torch.inf)
        return self.loss(scores, targets.to(self.where))

    def validate(self) -> float:
        return mrr(link_ranks(self.model, self.dataset, "valid"))
