"""A test score beside its baselines, with error bars, and what may be said of it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gtutor.core.digits import readable
from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.task import ERRORS
from gtutor.training.baselines import forest_scores, trivial_answer
from gtutor.training.inference import predict_part
from gtutor.training.metrics import METRICS, resampled

TRIVIAL = {"binary": "guessing", "multiclass": "the commonest class", "regression": "the median"}
FOREST = "fingerprints and a forest"
FEW = 30  # test examples; and a third as many of the rarer class


@dataclass(frozen=True)
class Report:
    """`scores` has (score, low, high), a 95% interval, for the model and then each baseline."""

    metric: str
    scores: dict[str, tuple[float, float, float]]
    verdicts: tuple[str, ...]
    advice: str = ""  # which model would probably serve better, if one would

    def __str__(self) -> str:
        better = "lower" if self.metric in ERRORS else "higher"
        lines = [f"Test {self.metric} ({better} is better), with 95% bootstrap intervals:"]
        for name, (score, low, high) in self.scores.items():
            lines.append(f"  {name:<27}{readable(score)}  ({readable(low)} to {readable(high)})")
        return "\n".join([*lines, *self.verdicts, self.advice]).rstrip()


def report(model: Network, dataset: Dataset, *, seed: int = 0) -> Report:
    """Score the model on the test part, beside a trivial answer and, for molecules, a forest."""
    labels, ours = predict_part(model, dataset, "test")
    task = dataset.task
    labelled = (~labels.isnan()).any(1)
    ids = dataset.split["test"][labelled]
    labels = labels[labelled]
    answers = {model.name: ours[labelled]}
    answers[TRIVIAL[task.kind]] = trivial_answer(dataset).nan_to_num(task.log).expand(len(ids), -1)
    advice = ""
    if dataset.smiles:
        asked = torch.cat([ids, dataset.split.get("valid", ids[:0])])
        votes = forest_scores(dataset, asked, trees=200, seed=seed)
        answers[FOREST] = votes[: len(ids)]
        advice = _advice(model, dataset, votes[len(ids) :])

    draws = dict(zip(answers, resampled(task.metric, labels, list(answers.values())), strict=True))
    scores = {
        name: (METRICS[task.metric](labels, answer), *_interval(draws[name]))
        for name, answer in answers.items()
    }
    sign = -1 if task.metric in ERRORS else 1
    verdicts = []
    if small := _too_small(labels, task.kind):
        verdicts.append(f"The data is too small to tell which is better: {small}.")
    for name in list(answers)[1:]:  # both are scored on each pretend test set
        low, high = _interval(sign * (draws[model.name] - draws[name]))
        ahead = sign * (scores[model.name][0] - scores[name][0])
        rival = "the forest" if name == FOREST else name
        if not small and (low > 0 or high < 0):
            verdicts.append(
                f"{model.name} beats {rival}." if low > 0 else f"{rival.capitalize()} wins."
            )
        elif not small or (name == FOREST and ahead < 0):
            lead = (
                f"{rival.capitalize()} wins on this test set"
                if ahead < 0
                else f"{model.name} is level with {rival} or ahead"
            )
            verdicts.append(f"{lead}, but the data is too small to tell them apart.")
    return Report(task.metric, scores, tuple(verdicts), advice)


def _advice(model: Network, dataset: Dataset, forest: Tensor) -> str:
    """It goes by the validation part, so that following it does not choose on the test part."""
    if hasattr(model.body, "blend_in") or not len(forest):
        return ""
    labels, ours = predict_part(model, dataset, "valid")
    metric = dataset.task.metric
    try:
        alone, trees, both = (
            METRICS[metric](labels, x) for x in (ours, forest, (ours + forest) / 2)
        )
    except ValueError:  # a part with one class, or no label, cannot tell
        return ""
    if (min if metric in ERRORS else max)(alone, trees, both) == alone:
        return ""
    advice = (
        f"On the validation part, {model.name} scores {readable(alone)}, the forest "
        f"{readable(trees)}, and their mean {readable(both)}. So --model gt+forest, which blends a "
        f"transformer with a forest, would probably serve you better."
    )
    if hasattr(model.body, "find_teacher") or (trees > alone) == (metric in ERRORS):
        return advice
    return f"{advice} For a transformer alone, try --model gt-distilled, which a forest teaches."


def _interval(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _too_small(labels: Tensor, kind: str) -> str:
    if len(labels) < FEW:
        return f"the test part has only {len(labels)} examples"
    rarer = int(torch.minimum((labels == 0).sum(0), (labels == 1).sum(0)).max())
    few = kind == "binary" and rarer < FEW / 3
    return f"the test part has only {rarer} examples of the rarer class" if few else ""
