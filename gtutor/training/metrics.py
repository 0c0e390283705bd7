"""Scores. Labels and predictions are [examples] or [examples, targets]; a NaN label is left out."""

import contextlib
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gtutor.core.counts import as_count

Numbers = Tensor | ArrayLike


def roc_auc(labels: Numbers, scores: Numbers) -> float:
    """The chance that a random positive outscores a random negative, with ties as one half.

    `labels` are 0 or 1, or NaN to leave one out. They and the `scores` are [examples] or
    [examples, targets]. Several targets are averaged, leaving out any that has only one class, as
    ogb does.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])  # the positive wins 3 of the 4 pairs
    0.75
    """
    results = []
    for y, s in _two_classes("ROC-AUC", labels, scores):
        below = np.sort(s[y == 0])  # a positive beats those on its left, and ties by half
        wins = sum(below.searchsorted(s[y == 1], side).sum() for side in ("left", "right")) / 2
        results.append(wins / (y.sum() * len(below)))
    return float(np.mean(results))


def average_precision(labels: Numbers, scores: Numbers) -> float:
    """For each positive, the share of positives among all that score at least as high; their mean.

    Guessing scores about the share of positives. `labels` and `scores` are as for `roc_auc`.

    >>> average_precision([1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6])  # (1/1 + 2/4) / 2
    0.75
    """
    results = []
    for y, s in _two_classes("Average precision", labels, scores):
        positives = np.sort(s[y == 1])
        hits = len(positives) - positives.searchsorted(positives)
        flagged = len(s) - np.sort(s).searchsorted(positives)
        results.append(np.mean(hits / flagged))
    return float(np.mean(results))


def _two_classes(
    name: str, labels: Numbers, scores: Numbers
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The known labels and their scores, for each target that has both a yes and a no."""
    labels, scores = _tables(labels, scores)
    if not np.isin(labels[~np.isnan(labels)], (0, 1)).all():
        raise ValueError("Labels must be 0 or 1, or NaN where missing. The labels come first.")
    columns = zip(labels.T, scores.T, strict=True)
    known = [(y[~np.isnan(y)], s[~np.isnan(y)]) for y, s in columns]
    usable = [(y, s) for y, s in known if 0 < y.sum() < len(y)]
    if not usable:
        raise ValueError(
            f"{name} needs both positives and negatives, but these {len(labels)} examples have "
            f"only one class. Use more examples, or another split."
        )
    return usable


def accuracy(labels: Tensor, probabilities: Tensor) -> float:
    if probabilities.shape[1:] > labels.shape[1:]:  # a column for each class
        best, chosen = probabilities.max(1)
        wanted, got = _known(labels, best.where(best.isnan(), chosen))
        return float(np.mean(wanted == got))
    wanted, got = _known(labels, probabilities)
    return float(np.mean(wanted == (got > 0.5)))


def mean_absolute_error(labels: Numbers, predictions: Numbers) -> float:
    labels, predictions = _known(labels, predictions)
    return float(np.mean(np.abs(labels - predictions)))


def root_mean_square_error(labels: Numbers, predictions: Numbers) -> float:
    labels, predictions = _known(labels, predictions)
    return float(np.sqrt(np.mean((labels - predictions) ** 2)))


def log_error(labels: Numbers, predictions: Numbers) -> float:
    """The mean absolute error of log10: at 1, a prediction is typically off by a factor of ten."""
    labels, predictions = _known(labels, predictions)
    if min(labels.min(), predictions.min()) <= 0:
        raise ValueError("log_mae needs labels and predictions above 0. Train with log=True.")
    return float(np.mean(np.abs(np.log10(labels / predictions))))


def _known(labels: Numbers, predictions: Numbers) -> tuple[np.ndarray, np.ndarray]:
    labels, predictions = _tables(labels, predictions)
    if np.isnan(labels).all():
        raise ValueError(f"None of these {len(labels)} examples has a label. Use another split.")
    return labels[~np.isnan(labels)], predictions[~np.isnan(labels)]


METRICS: dict[str, Callable[[Tensor, Tensor], float]] = {
    "roc_auc": roc_auc,
    "average_precision": average_precision,
    "accuracy": accuracy,
    "mae": mean_absolute_error,
    "log_mae": log_error,
    "rmse": root_mean_square_error,
}


def score(metric: str, labels: Tensor, predictions: Tensor) -> float:
    """How well `predictions`, as `predict` gives them, match `labels` [examples, targets].

    `metric` is "roc_auc", "average_precision" or "accuracy", of which more is better, or one of the
    errors "mae", "log_mae" and "rmse". A NaN label is left out.

    >>> score("mae", torch.tensor([[1.0], [2.0]]), torch.tensor([[1.0], [3.0]]))
    0.5
    """
    if metric not in METRICS:
        raise ValueError(f"There is no metric {metric!r}. Choose {', '.join(METRICS)}.")
    return METRICS[metric](labels, predictions)


def bootstrap_interval(
    labels: Numbers, scores: Numbers, *, draws: int = 1000, seed: int = 0
) -> tuple[float, float]:
    """(low, high), a 95% interval for ROC-AUC: how far another test set of this size would move it.

    `labels` and `scores` are as for `roc_auc`. The examples are resampled `draws` times, by `seed`.

    >>> labels, scores = [0, 0, 1, 1] * 10, [0.1, 0.6, 0.4, 0.9] * 10  # the ROC-AUC is 0.75
    >>> [round(end, 1) for end in bootstrap_interval(labels, scores)]
    [0.6, 0.9]
    """
    roc_auc(labels, scores)  # says what is wrong with the input, if anything is
    labels, scores = map(torch.from_numpy, _tables(labels, scores))
    low, high = np.quantile(resampled("roc_auc", labels, [scores], draws, seed)[0], [0.025, 0.975])
    return float(low), float(high)


def resampled(
    metric: str, labels: Tensor, answers: list[Tensor], draws: int = 1000, seed: int = 0
) -> np.ndarray:
    """[answers, draws]: each one's score on the same pretend test sets, drawn with repeats."""
    METRICS[metric](labels, answers[0])  # or no draw could be scored, and this would never end
    generator = np.random.default_rng(seed)
    results: list[list[float]] = []
    while len(results) < as_count("draws", draws, least=1):
        rows = torch.from_numpy(generator.integers(len(labels), size=len(labels)))
        with contextlib.suppress(ValueError):  # a draw with one class, or with no label
            results.append([METRICS[metric](labels[rows], answer[rows]) for answer in answers])
    return np.array(results).T


def _tables(labels: Numbers, scores: Numbers) -> tuple[np.ndarray, np.ndarray]:
    y, s = (
        x.detach().cpu().double().numpy() if isinstance(x, torch.Tensor) else np.array(x, float)
        for x in (labels, scores)
    )
    y, s = (x[:, None] if x.ndim == 1 else x for x in (y, s))
    if y.shape != s.shape or y.ndim != 2:
        raise ValueError(
            f"Give one prediction for each label: got shapes {list(s.shape)} and {list(y.shape)}."
        )
    if np.isnan(s).any():
        raise ValueError("Some predictions are NaN. If training diverged, lower the learning rate.")
    return y, s
