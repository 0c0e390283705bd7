"""The runner, and that the shipped tables are what the experiments make."""

import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from experiments import common, lesson07_fair, lesson11_field, runner
from gtutor.datasets import load_results
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, forest_scores, train


def test_every_table_has_an_experiment():
    assert sorted(path.stem for path in runner.RESULTS.glob("*.csv")) == runner.TABLES


@pytest.mark.parametrize("table", runner.TABLES)
def test_table_has_one_row_for_each_job(table):
    rows = runner.read_rows(runner.RESULTS / f"{table}.csv")
    assert runner.missing(table, runner.RESULTS) == []
    assert len(rows) == len(runner.experiment(table).jobs(rows))


def test_runner_makes_only_the_missing_row_and_keeps_the_others(tmp_path):
    whole = (runner.RESULTS / "lesson05_runs.csv").read_text()
    lines = [line for line in whole.splitlines(True) if not line.startswith("1,bace,trivial")]
    (tmp_path / "lesson05_runs.csv").write_text("".join(lines))
    command = [sys.executable, "-m", "experiments", "lesson05_runs", "--out", tmp_path]
    printed = subprocess.check_output(command, cwd=runner.RESULTS.parents[1], text=True)
    assert "1 rows to make" in printed and (tmp_path / "lesson05_runs.csv").read_text() == whole


def test_fair_table_has_one_rate_for_all_seeds_and_draws_around_each_score():
    table = load_results("lesson07_fair")
    assert (table.groupby(["dataset", "model", "fold"]).rate.nunique() == 1).all()
    draws = table.resampled.str.split(expand=True).astype(float)
    assert draws.shape[1] == lesson07_fair.DRAWS
    assert ((draws.mean(axis=1) - table.test).abs() <= draws.std(axis=1)).all()


def test_fair_row_tests_the_rate_that_validates_better(tiny, monkeypatch):
    recipe = Recipe(steps=12, batch_size=16, keep_best_of=2)
    monkeypatch.setattr(lesson07_fair, "load", lambda name: tiny)
    monkeypatch.setattr(lesson07_fair, "budget", lambda data: (recipe, [0.02, 1e-6]))
    each = pd.DataFrame(lesson07_fair.row("bace", "gcn", 0, 0, rate) for rate in (0.02, 1e-6))
    chosen = lesson07_fair.row("bace", "gcn", 0, 0)
    assert each.valid.nunique() == 2
    assert each.loc[each.valid.idxmax(), ["rate", "test"]].tolist() == [
        chosen["rate"],
        chosen["test"],
    ]


def test_forests_row_scores_each_part_on_its_own_molecules(tiny):
    row = common.forest(tiny, seed=1)
    for part in ("valid", "test"):
        ids = tiny.split[part]
        wanted = roc_auc_score(tiny.labels[ids], forest_scores(tiny, ids, seed=1))
        assert row[part] == pytest.approx(wanted)


def test_row_of_the_field_table_has_its_arms_own_settings(monkeypatch, tiny):
    arm = lesson11_field.Arm("gine", {"width": 8, "layers": 1}, Recipe(epochs=2))
    monkeypatch.setattr(lesson11_field, "EXPERIMENTS", {"minesweeper": {"small": arm}})
    monkeypatch.setattr(lesson11_field, "load", lambda name: tiny)
    row = lesson11_field.row("minesweeper", "small", 4)
    model = build_model("gine", tiny, seed=4, width=8, layers=1)
    train(model, tiny, Recipe(epochs=2), seed=4, device="cpu")
    assert row["test"] == pytest.approx(evaluate(model, tiny, "test"))
