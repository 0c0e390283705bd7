"""A test score beside its baselines, with error bars, and what may be said of it."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from gtutor.core.digits import readable
from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.models.network import check_network
from gtutor.task import ERRORS
from gtutor.training.baselines import forest_scores, trivial_answer
from gtutor.training.gaussian_process import gaussian_process_scores
from gtutor.training.inference import predict_part
from gtutor.training.metrics import METRICS, resampled
from gtutor.training.network_rivals import best_heuristic, label_propagation, without_edges
from gtutor.training.ranking import link_ranks, mrr

TRIVIAL = {"binary": "guessing", "multiclass": "the commonest class", "regression": "the median"}
FOREST = "fingerprints and a forest"
PROCESS = "a Gaussian process"
NO_EDGES = "a model with no edges"
PROPAGATION = "label propagation"
SPOKEN = {
    FOREST: "the forest",
    PROCESS: "the Gaussian process",
    NO_EDGES: "the model with no edges",
}
KEYS = {FOREST: "forest", PROCESS: "gaussian_process", NO_EDGES: "no_edges"}  # in JSON
KEYS |= {PROPAGATION: "label_propagation"} | dict.fromkeys(TRIVIAL.values(), "trivial")
FEW = 30  # test examples; and a third as many of the rarer class


@dataclass(frozen=True)
class Report:
    """Test scores beside those of baselines, from `report`. Print it to get a table.

    >>> print(Report("mae", {"gt": (0.5, 0.4, 0.6), "the median": (0.9, 0.8, 1.0)}, ()))
    Test mae (lower is better), with 95% bootstrap intervals:
      gt                         0.500  (0.400 to 0.600)
      the median                 0.900  (0.800 to 1.000)
    """

    metric: str  #: the name of the score, such as "roc_auc"
    #: For the model and then each baseline, (score, low, high), with a 95% interval.
    scores: dict[str, tuple[float, float, float]]
    verdicts: tuple[str, ...]  #: sentences on how the model compares with the baselines
    advice: str = ""  #: what did better on the validation part, if anything did
    rival: str = ""  #: of the baselines for molecules or links, the one that validated best
    #: for links, each method's share of ranks up to 10
    hits: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        better = "lower" if self.metric in ERRORS else "higher"
        lines = [f"Test {self.metric} ({better} is better), with 95% bootstrap intervals:"]
        for name, (score, low, high) in self.scores.items():
            hits = f", Hits@10 {readable(self.hits[name])}" if self.hits else ""
            interval = f"({readable(low)} to {readable(high)})"
            lines.append(f"  {name:<27}{readable(score)}  {interval}{hits}")
        return "\n".join([*lines, *self.verdicts, self.advice]).rstrip()


def report(model: Network, dataset: Dataset, *, seed: int = 0) -> Report:
    """A `Report` of `model` on the test part of `dataset`, beside a trivial answer.

    For molecules there are also a random forest and a Gaussian process. The verdict is against the
    one that does better on the validation part. For nodes there are a model with no edges and label
    propagation. For links there is only the heuristic that does best on the validation part. `seed`
    is for the baselines' random choices.

    >>> list(report(load_pretrained("bace"), load("bace").sample(50, 50, 50)).scores)
    ['gt', 'guessing', 'fingerprints and a forest', 'a Gaussian process']
    """
    if check_network(model).task.level == "link":
        return _on_links(model, dataset, seed)
    labels, ours = predict_part(model, dataset, "test")
    task = dataset.task
    labelled = (~labels.isnan()).any(1)
    ids = dataset.split["test"][labelled]
    labels = labels[labelled]
    answers = {model.name: ours[labelled]}
    answers[TRIVIAL[task.kind]] = trivial_answer(dataset).nan_to_num(task.log).expand(len(ids), -1)
    rivals = [TRIVIAL[task.kind]]
    stronger = ""
    advice = ""
    if dataset.smiles:
        asked = torch.cat([ids, dataset.split.get("valid", ids[:0])])
        votes = {
            FOREST: forest_scores(dataset, asked, trees=200, seed=seed),
            PROCESS: gaussian_process_scores(dataset, asked, seed=seed),
        }
        answers |= {name: x[: len(ids)] for name, x in votes.items()}
        on_valid = {name: x[len(ids) :] for name, x in votes.items()}
        stronger, advice = _on_validation(model, dataset, on_valid)
        rivals.append(stronger)
    if task.level == "node":
        if not dataset.features.only_stand_ins:
            answers[NO_EDGES] = without_edges(dataset, seed)[ids]
        answers[PROPAGATION] = label_propagation(dataset)[ids]
        rivals = list(answers)[1:]

    count = 1000 if len(labels) < 20_000 else 100  # with so many labels, the intervals are tiny
    draws = dict(
        zip(answers, resampled(task.metric, labels, [*answers.values()], count), strict=True)
    )
    scores = {
        name: (METRICS[task.metric](labels, answer), *_interval(draws[name]))
        for name, answer in answers.items()
    }
    small = _too_small(labels, task.kind)
    verdicts = _verdicts(task.metric, scores, draws, rivals, stronger, small)
    return Report(task.metric, scores, verdicts, advice, stronger)


def _on_links(model: Network, dataset: Dataset, seed: int) -> Report:
    rival = best_heuristic(dataset)
    ranks = {model.name: link_ranks(model, dataset, "test")}
    ranks[rival] = link_ranks(rival, dataset, "test")
    count, total = len(ranks[rival]), len(dataset.split["test"])
    pretend = np.random.default_rng(seed).integers(count, size=(1000, count))
    draws = {name: (1 / x).mean(1).numpy()[pretend].mean(1) for name, x in ranks.items()}
    scores = {name: (mrr(x), *_interval(draws[name])) for name, x in ranks.items()}
    small = f"the test part has only {count} links" if count < FEW else ""
    verdicts = _verdicts("mrr", scores, draws, [rival], rival, small)
    sampled = (
        f"A random {count:,} of the {total:,} test links were ranked." if count < total else ""
    )
    hits = {name: float((x <= 10).float().mean()) for name, x in ranks.items()}
    return Report("mrr", scores, verdicts, sampled, rival, hits)


def _verdicts(
    metric: str,
    scores: dict[str, tuple[float, float, float]],
    draws: dict[str, np.ndarray],
    rivals: list[str],
    stronger: str,
    small: str,
) -> tuple[str, ...]:
    """The model comes first in `scores`. `small` says why the test part is too small, if it is."""
    ours = next(iter(scores))
    sign = -1 if metric in ERRORS else 1
    verdicts = []
    if small:
        verdicts.append(f"The data is too small to tell which is better: {small}.")
    for name in rivals:  # both are scored on each pretend test set
        low, high = _interval(sign * (draws[ours] - draws[name]))
        ahead = sign * (scores[ours][0] - scores[name][0])
        rival = SPOKEN.get(name, name)
        subject = rival[0].upper() + rival[1:]
        if not small and (low > 0 or high < 0):
            verdicts.append(f"{ours} beats {rival}." if low > 0 else f"{subject} wins.")
        elif not small or (name == stronger and ahead < 0):
            lead = (
                f"{subject} wins on this test set"
                if ahead < 0
                else f"{ours} is level with {rival} or ahead"
            )
            verdicts.append(f"{lead}, but the data is too small to tell them apart.")
    return tuple(verdicts)


def _on_validation(model: Network, dataset: Dataset, votes: dict[str, Tensor]) -> tuple[str, str]:
    """The stronger baseline, and advice. Following it then does not choose on the test part."""
    metric = dataset.task.metric
    better = min if metric in ERRORS else max
    try:
        labels, ours = predict_part(model, dataset, "valid")
        alone = METRICS[metric](labels, ours)
    except ValueError:  # a part with one class, or no label, cannot tell
        return FOREST, ""
    scores = {name: METRICS[metric](labels, x) for name, x in votes.items()}
    rival = better(scores, key=scores.__getitem__)
    if better(alone, scores[rival]) == alone:
        return rival, ""
    mean = METRICS[metric](labels, (ours + votes[rival]) / 2)
    advice = [
        f"On the validation part, {model.name} scores {readable(alone)}, {SPOKEN[rival]} "
        f"{readable(scores[rival])}, and their mean {readable(mean)}. No model wins on every table."
    ]
    has_forest = hasattr(model.body, "blend_in")
    if not model.pretrained and not has_forest:
        advice.append("On most, --model gt-pretrained beats a transformer that starts afresh.")
    if rival == PROCESS:
        advice.append("In Python, gaussian_process_scores(data, smiles) predicts new molecules.")
    if better(alone, scores[FOREST]) != alone and not has_forest:
        advice.append("The forest is ahead here, so try --model gt+forest, which includes one.")
    return rival, " ".join(advice)


def _interval(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _too_small(labels: Tensor, kind: str) -> str:
    if len(labels) < FEW:
        return f"the test part has only {len(labels)} examples"
    rarer = int(torch.minimum((labels == 0).sum(0), (labels == 1).sum(0)).max())
    few = kind == "binary" and rarer < FEW / 3
    return f"the test part has only {rarer} examples of the rarer class" if few else ""
