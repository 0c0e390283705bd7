"""The settings of a training run."""

from dataclasses import dataclass, fields, replace

from gtutor.core.counts import as_count
from gtutor.datasets import Dataset
from gtutor.datasets.catalogue import is_own
from gtutor.datasets.dataset import check_dataset
from gtutor.models import Network
from gtutor.models.network import check_network
from gtutor.models.parts.scale import UNDECIDED
from gtutor.models.settings import FEW_GRAPHS, settings_for
from gtutor.task import Task


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of `train`.

    A recipe that you write out is the same for any data. To change one setting and keep the
    others that suit your data, start from `recipe_for`.

    >>> Recipe(epochs=5).examples_in_step
    128
    >>> replace(recipe_for(load("bace")), epochs=5).examples_in_step  # small data, small batches
    32
    """

    epochs: int = 20  #: the number of passes through the training part
    #: The examples in a step. None is 128 graphs or links, or in a node task all the nodes.
    batch_size: int | None = None
    learning_rate: float = 2e-3  #: the optimiser's step size
    weight_decay: float = 0.01  #: how strongly the weights are pulled toward 0
    decoupled: bool = True  #: use AdamW; if not, Adam with the decay as a penalty in the loss
    one_cycle: bool = True  #: raise the rate to `learning_rate`, then lower it to almost zero
    #: With one binary target, an epoch is every positive and at most this many negatives for each,
    #: drawn afresh. None makes it the whole training set.
    negatives_per_positive: int | None = 3
    steps: int | None = None  #: if given, train for so many batches, and ignore `epochs`
    #: Validate after every so many epochs, counted from the first, and always after the last.
    validate_every: int = 1
    #: None keeps the last weights. A number ignores `validate_every`, validates so many times,
    #: evenly spaced, and keeps the best.
    keep_best_of: int | None = None
    average_last: float = 0.0  #: end with the mean of the weights over this share of the steps
    muon: bool = False  #: step matrices of 32 × 32 or more with Muon, and only the rest with Adam
    patience: int | None = None  #: stop after so many validations with no gain, and keep the best
    #: In a node task, train once with each of these rounds of `smooth`, and keep the best. With
    #: none, the model's own `Network.smoothing` stands.
    smoothing: tuple[int, ...] = ()
    #: In batches of nodes, how many of its edges each node keeps in a step. None keeps all.
    fan_out: int | None = 10
    calibrate: bool = False  #: end by fitting the probabilities to the validation part
    squared_error: bool = False  #: in a regression, minimise the squared error, not the absolute
    #: In a regression on molecules, make so many relatives of each training molecule, label them
    #: with a Gaussian process, and add as many of them to each epoch as it has real molecules.
    analogues: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "validate_every"):
            as_count(name, getattr(self, name), least=1)
        optional = ["batch_size", "negatives_per_positive", "steps", "keep_best_of", "patience"]
        for name in [*optional, "fan_out"]:
            if getattr(self, name) is not None:
                as_count(name, getattr(self, name), least=1)
        as_count("analogues", self.analogues)
        if not 0 <= self.average_last <= 1:
            raise ValueError(f"average_last must be a share from 0 to 1, not {self.average_last}.")
        if not self.learning_rate > 0:
            raise ValueError(f"learning_rate must be above 0, not {self.learning_rate}.")
        if not self.weight_decay >= 0:
            raise ValueError(f"weight_decay must be 0 or more, not {self.weight_decay}.")
        rounds = self.smoothing if isinstance(self.smoothing, tuple | list) else [self.smoothing]
        object.__setattr__(self, "smoothing", tuple(as_count("smoothing", x) for x in rounds))

    @property
    def examples_in_step(self) -> int:
        """The `batch_size`, or 128 if that is None."""
        return self.batch_size or 128

    @property
    def keeps_best(self) -> bool:
        """Whether training ends with the weights that validated best, and not with the last."""
        return bool(self.keep_best_of or self.patience or len(self.smoothing) > 1)


# experiments/lesson13_search.py compares these with other settings.
FINE_TUNING = Recipe(epochs=16, batch_size=32, learning_rate=5e-4)
WITH_ANALOGUES = replace(FINE_TUNING, epochs=8, average_last=0.5, squared_error=True, analogues=4)
MOST_TAUGHT = 5_000  # labelled molecules, above which there are no analogues
MOST_SHOWN = 50_000  # graphs in all the epochs of fine-tuning


def recipe_for(dataset: Dataset, model: Network | None = None) -> Recipe:
    """What `train` uses when it is given no recipe. It suits the size and task of `dataset`.

    A small table gets smaller batches and more epochs, and a pre-trained model is fine-tuned. A
    node task is trained without and with smoothing, unless the `model` has its own. On data of
    your own, probabilities are calibrated.

    >>> recipe = recipe_for(load("bace"))
    >>> recipe.epochs, recipe.batch_size
    (29, 32)
    """
    check_dataset(dataset)
    body = None if model is None else check_network(model).body
    recipe = Recipe(**settings_for(dataset, body).recipe)
    if model is not None and model.pretrained and dataset.task.level == "graph":
        recipe = _for_fine_tuning(dataset)
    if model is not None and model.scale.smoothing != UNDECIDED:
        recipe = replace(recipe, smoothing=())
    return replace(
        recipe, calibrate=is_own(dataset) and "calibrate" not in cannot_apply(dataset.task)
    )


def _for_fine_tuning(dataset: Dataset) -> Recipe:
    """A large table gets fewer epochs, so that it still takes only minutes."""
    labels = dataset.labels[dataset.split["train"]]
    in_epoch = int((~labels.isnan()).any(1).sum())
    is_numbers = dataset.task.kind == "regression"
    if is_numbers and dataset.smiles and in_epoch <= MOST_TAUGHT:
        return WITH_ANALOGUES
    if dataset.task.kind == "binary" and labels.shape[1] == 1:
        for_each_positive = 1 + (FINE_TUNING.negatives_per_positive or 0)
        in_epoch = min(in_epoch, for_each_positive * int((labels == 1).sum()))
    epochs = max(1, min(FINE_TUNING.epochs, round(MOST_SHOWN / max(1, in_epoch))))
    every = epochs if len(labels) > FEW_GRAPHS else 1
    return replace(FINE_TUNING, epochs=epochs, validate_every=every, squared_error=is_numbers)


def cannot_apply(task: Task) -> dict[str, str]:
    """The fields of a recipe that mean nothing in this task, each with the reason."""
    reasons = {}
    if task.level != "node":
        reasons["smoothing"] = reasons["fan_out"] = "it is for node tasks"
    if task.level == "link":
        reasons["calibrate"] = "links are ranked"
    if task.kind != "binary" or len(task.targets) > 1 or task.level == "link":
        reasons["negatives_per_positive"] = "it is for one target of yes or no"
    if task.kind == "regression":
        reasons["calibrate"] = "it is for probabilities, and the targets are numbers"
    else:
        reasons["squared_error"] = "it is for numbers, and the targets are classes"
    if task.kind != "regression" or task.level == "node":
        reasons["analogues"] = "it is for molecules whose targets are numbers"
    return reasons


def check_recipe(recipe: Recipe, task: Task) -> None:
    """Refuse a setting that would be silently ignored."""
    if not isinstance(recipe, Recipe):
        raise ValueError(f"recipe must be a Recipe, such as Recipe(epochs=10), not {recipe!r}.")
    reasons = cannot_apply(task)
    if task.level == "node" and not recipe.batch_size:
        reasons["fan_out"] = "a step uses the whole graph, unless you give a batch_size"
    for name, reason in reasons.items():
        value = getattr(recipe, name)
        if value and value != getattr(Recipe, name):
            others = ", ".join(field.name for field in fields(Recipe) if field.name not in reasons)
            raise ValueError(f"{name} cannot apply here, since {reason}. These can: {others}.")
