import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.compat import ogb_evaluator
from gtutor.models import build_model
from gtutor.task import Task
from gtutor.training import (
    Recipe,
    average_precision,
    bootstrap_interval,
    evaluate,
    predict,
    roc_auc,
    train,
)
from gtutor.training.baselines import forest_scores

QUICK = Recipe(epochs=2, batch_size=16)


def weights_after(dataset, recipe=QUICK, seed=0):
    model = build_model("gt", dataset)
    train(model, dataset, recipe, seed=seed, device="cpu")
    return torch.nn.utils.parameters_to_vector(model.parameters())


@given(
    rows=st.lists(st.tuples(st.integers(0, 1), st.integers(0, 4)), max_size=60),
    low=st.integers(0, 4),
)
def test_roc_auc_and_average_precision_equal_scikit_learns_with_ties(rows, low):
    labels, scores = torch.tensor([(0, low), (1, 2), *rows]).T
    assert roc_auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    theirs = average_precision_score(labels, scores)
    assert average_precision(labels, scores) == pytest.approx(theirs)


def test_roc_auc_leaves_out_empty_labels_as_ogb_does():
    labels, scores = torch.randint(2, (80, 12)).float(), torch.rand(80, 12)
    labels[torch.rand(80, 12) < 0.3] = math.nan
    labels[:, 3] = 0
    theirs = ogb_evaluator("ogbg-moltox21").eval({"y_true": labels, "y_pred": scores})["rocauc"]
    assert roc_auc(labels, scores) == pytest.approx(theirs)
    assert roc_auc(labels.nan_to_num(), scores) != pytest.approx(theirs)


def test_average_precision_leaves_out_empty_labels_as_ogb_does():
    labels, scores = torch.randint(2, (40, 128)).float(), torch.rand(40, 128)
    labels[torch.rand(40, 128) < 0.3] = math.nan
    labels[:, 3] = 1
    theirs = ogb_evaluator("ogbg-molpcba").eval({"y_true": labels, "y_pred": scores})["ap"]
    assert average_precision(labels, scores) == pytest.approx(theirs)


@pytest.mark.parametrize("score", [roc_auc, bootstrap_interval])
@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([0, 0], [0.1, 0.2], "only one class"),
        ([0.1, 0.2], [0, 1], "labels come first"),
        ([0, 1], [0.1], "one prediction for each"),
        ([0, 1], [0.1, math.nan], "NaN"),
    ],
)
def test_bad_scores_are_named(score, labels, scores, message):
    with pytest.raises(ValueError, match=message):
        score(labels, scores)


def test_bootstrap_interval_has_the_width_that_theory_gives():
    labels = torch.arange(400) < 100
    low, high = bootstrap_interval(labels, torch.rand(400))
    standard_error = math.sqrt((100 + 300 + 1) / (12 * 100 * 300))  # Mann and Whitney's, by chance
    assert high - low == pytest.approx(2 * 1.96 * standard_error, rel=0.15)


def test_seed_decides_the_run_and_the_test_set_plays_no_part(tiny):
    labels = tiny.labels.clone()
    labels[tiny.split["test"]] = math.nan
    state, first = torch.get_rng_state(), weights_after(tiny)
    assert torch.equal(first, weights_after(replace(tiny, labels=labels)))
    assert not torch.equal(first, weights_after(tiny, seed=1))
    assert torch.equal(state, torch.get_rng_state())


def test_callback_gets_every_step_and_history_every_epoch(tiny):
    model, reports = build_model("gt", tiny), []
    history = train(model, tiny, QUICK, callback=reports.append)
    assert [(r.epoch, r.step, r.steps) for r in reports] == [
        (1 + s // 3, s + 1, 6) for s in range(6)
    ]
    assert history == [r for r in reports if r.valid is not None] == [reports[2], reports[5]]
    assert history[-1].valid == pytest.approx(evaluate(model, tiny, "valid"))
    assert not model.training


def copies(like, labels, smiles="CCO"):
    """The same molecule many times, so that all a model can learn is how common each label is."""
    ids = torch.arange(len(labels))
    graph = batch([Graph.from_smiles(smiles)] * len(labels))
    task = replace(like.task, targets=tuple("abc"[: labels.shape[1]]))
    return replace(like, graph=graph, labels=labels, split={"train": ids, "valid": ids}, task=task)


def learned_rates(dataset):
    model = build_model("gt", dataset, dropout=0.0)
    for part in (model.embedding, model.body):  # their gradients would be rounding noise alone
        part.requires_grad_(False)
    train(model, dataset, Recipe(epochs=100, learning_rate=0.01))
    return predict(model, Graph.from_smiles("CCO"))[0].tolist(), model


def test_logit_correction_restores_the_base_rate(tiny):
    rates, model = learned_rates(copies(tiny, (torch.arange(400) < 20).float()[:, None]))
    assert model.scale.shift.item() == pytest.approx(math.log(60 / 380))
    assert rates == pytest.approx([0.05], abs=0.015)


def test_empty_labels_are_left_out_of_the_loss(tiny):
    labels = torch.tensor([[1, 1], [1, 0], [1, math.nan], [0, math.nan], [math.nan] * 2] * 10)
    assert learned_rates(copies(tiny, labels))[0] == pytest.approx([0.75, 0.5], abs=0.05)


def test_last_batch_of_one_atom_trains_on(tiny):
    dataset = copies(tiny, (torch.arange(17) % 2).float()[:, None], "C")
    assert weights_after(dataset).isfinite().all()


def test_regression_predicts_in_the_targets_units(tiny):
    oxygens = torch.tensor([[1000.0 + 50 * text.count("O")] for text in tiny.smiles])
    dataset = replace(tiny, labels=oxygens, task=Task("graph", "regression", ("y",), "mae"))
    model = build_model("gt", dataset)
    train(model, dataset, Recipe(epochs=30, batch_size=16, learning_rate=5e-3))
    seen = oxygens[dataset.split["train"]]
    assert evaluate(model, dataset, "train") < 0.6 * (seen - seen.median()).abs().mean()


def test_averaging_ends_with_the_mean_of_the_last_weights(tiny):
    def run(share):
        model, seen = build_model("gt", tiny), []
        recipe = Recipe(steps=8, batch_size=16, average_last=share)
        train(
            model,
            tiny,
            recipe,
            callback=lambda _: seen.append(model.head[-1].weight.detach().clone()),
        )
        return torch.stack(seen)

    assert_close(run(0.5)[-1], run(0.0)[4:].mean(0))


def test_validating_less_often_changes_no_weight(tiny):
    often, seldom = build_model("gt", tiny), build_model("gt", tiny)
    recipe = replace(QUICK, epochs=5)
    every = train(often, tiny, recipe, device="cpu")
    some = train(seldom, tiny, replace(recipe, validate_every=3), device="cpu")
    assert some == [every[0], every[3], every[4]]
    assert_close(seldom.state_dict(), often.state_dict(), atol=0, rtol=0)


def test_split_with_one_class_is_refused_before_training(tiny):
    labels, reports = tiny.labels.clone(), []
    labels[tiny.split["valid"]] = 0
    with pytest.raises(ValueError, match=r"valid part of bace.*only one class"):
        train(build_model("gt", tiny), replace(tiny, labels=labels), callback=reports.append)
    assert reports == []


def test_bad_arguments_are_named(tiny):
    model = build_model("gt", tiny)
    other = replace(tiny, task=replace(tiny.task, targets=("other",)))
    for message, call in {
        "epochs must be": lambda: Recipe(epochs=0),
        "learning_rate": lambda: Recipe(learning_rate=-1),
        "device 'abacus'": lambda: train(model, tiny, device="abacus"),
        "other features or targets": lambda: train(model, other),
        "no part 'val'": lambda: evaluate(model, tiny, "val"),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_forest_learns_from_the_training_part_alone(bace):
    sample = bace.sample(300, 10, 150)
    ids, flipped = sample.split["test"], sample.labels.clone()
    flipped[ids] = 1 - flipped[ids]
    scores = forest_scores(sample, trees=30)
    assert roc_auc(sample.labels[ids], scores[ids]) > 0.7
    assert_close(scores, forest_scores(replace(sample, labels=flipped), trees=30))


@pytest.mark.parametrize(("metric", "best"), [("roc_auc", 2), ("mae", 1)])
def test_steps_cut_an_epoch_short_and_the_best_weights_are_kept(tiny, metric, best, monkeypatch):
    scores, seen = iter([0.7, 0.1, 0.7, 0.4]), []

    def score(model, *_):
        seen.append(model.embedding.weight.detach().clone())
        return next(scores)

    monkeypatch.setattr("gtutor.training.loop.score_part", score)
    kind = "regression" if metric == "mae" else "binary"
    dataset = replace(tiny, task=replace(tiny.task, kind=kind, metric=metric))
    model = build_model("gt", dataset)
    history = train(model, dataset, Recipe(steps=8, batch_size=16, keep_best_of=4), device="cpu")
    assert [(r.epoch, r.step) for r in history] == [(1, 2), (2, 4), (2, 6), (3, 8)]
    kept = [torch.equal(model.embedding.weight, weight) for weight in seen]
    assert kept == [i == best for i in range(4)]


def test_training_part_with_one_class_is_named_whatever_the_metric(tiny):
    dataset = replace(tiny, labels=tiny.labels * 0, task=replace(tiny.task, metric="accuracy"))
    with pytest.raises(ValueError, match="only one class"):
        train(build_model("gt", dataset), dataset)
