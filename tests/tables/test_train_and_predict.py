"""Train on one's own table or graph, report, calibrate, predict, and attribute."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.stats import bootstrap
from torch.testing import assert_close

from gtutor import Graph
from gtutor.cli.bar import Bar
from gtutor.datasets import from_networkx, read_molecules
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.training import (
    Recipe,
    attribute,
    calibrate,
    evaluate,
    load_model,
    load_pretrained,
    predict,
    report,
    save_model,
    train,
)
from tests.classroom.classes import read_csv
from tests.helpers import needs_tables, table_path
from tests.tables.files import run

LABELS = {  # of a molecule's SMILES and its number
    "binary": lambda s, i: ["yes" if "F" in s else "no"],
    "named": lambda s, i: ["fluorinated" if "F" in s else "bare"],
    "classes": lambda s, i: [("=none", "one", "more")[min(2, s.count("F"))]],
    "tasks": lambda s, i: [int("F" in s), "" if i % 3 == 0 else int("S" in s)],
    "numbers": lambda s, i: [1000.5 + 10 * s.count("F"), "" if i % 4 == 0 else s.count("O") / 2],
}
COLUMNS = {
    "binary": ["prediction"],
    "named": ["prediction: probability of fluorinated"],
    "classes": ["prediction", *(f"probability of {name}" for name in ("=none", "more", "one"))],
    "tasks": ["prediction: y0", "prediction: y1"],
    "numbers": ["prediction: y0", "prediction: y1"],
}


def table(path, smiles, kind="binary"):
    rows = [[s, *LABELS[kind](s, i)] for i, s in enumerate(smiles)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["smiles", "y0", "y1"][: len(rows[0])], *rows])
    return path


@pytest.mark.parametrize("kind", LABELS)
def test_train_works_out_the_task_and_predict_writes_its_predictions(kind, bace, tmp_path, capsys):
    path, model = table(tmp_path / "t.csv", bace.smiles[::4], kind), tmp_path / "m"
    options = ["--epochs", 10, "--set", "layers=1", "--set", "learning_rate=0.005", "--similarity"]
    assert run("train", path, "--target", "y*", *options, "--out", model, "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert result["metric"] == {"classes": "accuracy", "numbers": "mae"}.get(kind, "roc_auc")
    sign = -1 if kind == "numbers" else 1
    assert sign * result["test"] > sign * result["trivial"] < sign * result["forest"]
    assert result["interval"][0] <= result["test"] <= result["interval"][1]

    assert run("predict", model, path, "--out", tmp_path / "p.csv") == 0
    rows, dataset = read_csv(tmp_path / "p.csv"), read_molecules(path, targets="y*")
    assert list(rows[0]) == [
        "smiles",
        *dataset.task.targets,
        *COLUMNS[kind],
        "reason",
        "similarity",
    ]
    written = [[float(row[name]) for name in COLUMNS[kind][kind == "classes" :]] for row in rows]
    assert_close(torch.tensor(written), predict(load_model(model), dataset.graph))
    assert evaluate(load_model(model), dataset, "test") == pytest.approx(result["test"])
    if kind == "classes":
        assert {row["prediction"] for row in rows} == {"'=none", "one", "more"}


@needs_tables
@pytest.mark.before_release
def test_esol_clearly_beats_predicting_the_mean(capsys):
    path, target = table_path("ESOL.csv"), "measured log solubility in mols per litre"
    assert run("train", path, "--target", target, "--epochs", 10, "--json") == 0
    result, dataset = json.loads(capsys.readouterr().out), read_molecules(path, targets=[target])
    train_y, test_y = (dataset.labels[dataset.split[part]] for part in ("train", "test"))
    assert (
        result["skipped"] == 0
        and result["interval"][1] < 0.7 * (test_y - train_y.mean()).abs().mean()
    )


def test_predictions_in_a_new_process_equal_those_before_saving(tiny, tmp_path):
    model = build_model("gt", tiny)
    train(model, tiny, Recipe(epochs=2, batch_size=16))
    calibrate(model, tiny)
    before = predict(model, tiny.graph)[:, 0]
    save_model(model, tmp_path / "m")
    command = [
        sys.executable,
        "-m",
        "gtutor",
        "predict",
        tmp_path / "m",
        table(tmp_path / "t.csv", tiny.smiles),
    ]
    rows = csv.DictReader(subprocess.check_output(command, encoding="utf-8").splitlines())
    assert [row["prediction"] for row in rows] == [f"{x:.7g}" for x in before.tolist()]


def test_predict_keeps_every_row_and_cell_and_defuses_formulas(tmp_path, capsys):
    save_model(load_pretrained("bace"), model := tmp_path / "m")
    text = "Title\n\nreason;SMILES;=x\n=1+1;C(C;-1,5\n@é;CCO;+cmd\nb;;\n-2+3;CCN;a;extra\n"
    (path := tmp_path / "t.csv").write_text(text, "cp1252")
    for _ in range(2):  # its own output may be replaced
        assert run("predict", model, path, "--out", tmp_path / "p.csv") == 0
    rows = read_csv(tmp_path / "p.csv")
    assert list(rows[0]) == ["reason", "SMILES", "'=x", "column 4", "prediction", "new reason"]
    assert [list(row.values())[:4] for row in rows] == [
        ["'=1+1", "C(C", "-1,5", ""],
        ["'@é", "CCO", "'+cmd", ""],
        ["b", "", "", ""],
        ["'-2+3", "CCN", "a", "extra"],
    ]
    assert [(bool(r["prediction"]), bool(r["new reason"])) for r in rows] == [(0, 1), (1, 0)] * 2
    assert run("predict", model, path, "--out", path) == 2 and path.read_text("cp1252") == text
    (tmp_path / "bare.smi").write_text("C(C\nCCO\nc1ccccc1\n")
    capsys.readouterr()
    assert run("predict", model, tmp_path / "bare.smi") == 0
    assert len(capsys.readouterr().out.splitlines()) == 4


def test_predict_refuses_a_bad_out_before_it_reads_the_table(tmp_path, capsys):
    save_model(load_pretrained("bace"), model := tmp_path / "m")
    (unreadable := tmp_path / "t.csv").write_text("")
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert run("predict", model, unreadable, "--out", notes) == 2
    assert "Choose another --out" in capsys.readouterr().err and notes.read_text() == "mine"


def test_damaged_or_foreign_model_gets_a_clear_error(club, tmp_path, capsys):
    path, model = table(tmp_path / "t.csv", ["CCO", "CF"]), tmp_path / "m"
    save_model(build_model("gcn", club), model)
    foreign = model.read_bytes()
    save_model(load_pretrained("bace"), model)
    whole = model.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    for content, said in [
        (foreign, "not SMILES"),
        (flipped, "checksum"),
        (whole[:-9], "damaged"),
        (b"PK", "damaged"),
    ]:
        model.write_bytes(content)
        assert run("predict", model, path) == 2
        assert said in capsys.readouterr().err


def test_ctrl_c_keeps_the_best_model_so_far(bace, tmp_path, monkeypatch, capsys):
    path, seen, show = (
        table(tmp_path / "t.csv", bace.smiles[::8], "numbers"),
        [],
        Bar.__call__,
    )

    def interrupt(bar, progress):
        show(bar, progress)
        seen.extend([progress.valid] * (progress.valid is not None))
        if len(seen) > 1 and seen[-1] > min(seen):
            raise KeyboardInterrupt

    monkeypatch.setattr(Bar, "__call__", interrupt)
    monkeypatch.chdir(tmp_path)
    assert run("train", path, "--target", "y0") == 130
    assert "t-interrupted-1.safetensors" in capsys.readouterr().err
    kept = evaluate(
        load_model("t-interrupted-1.safetensors"), read_molecules(path, targets="y0"), "valid"
    )
    assert kept == pytest.approx(min(seen)) and kept < seen[-1]


def test_small_data_is_called_small(bace, tmp_path, capsys):
    assert run("train", table(tmp_path / "t.csv", bace.smiles[::25]), "--epochs", 2) == 0
    assert "too small to tell" in capsys.readouterr().out
    assert run("train", table(tmp_path / "t.csv", ["CCO", "CF"])) == 2
    assert "too small" in capsys.readouterr().err


def test_report_says_when_the_forest_wins_and_its_interval_is_scipys(bace):
    untrained = build_model("gt", bace)
    result = report(untrained, bace)
    assert "The forest wins." in result.verdicts
    from sklearn.metrics import roc_auc_score

    ids = bace.split["test"]
    pair = bace.labels[ids, 0].numpy(), predict(untrained, bace.graph.select(ids))[:, 0].numpy()
    theirs = bootstrap(
        pair, roc_auc_score, paired=True, n_resamples=1000, method="percentile", random_state=0
    )
    np.testing.assert_allclose(result.scores["gt"][1:], theirs.confidence_interval, atol=0.02)


def test_calibration_undoes_overconfidence_and_keeps_the_ranking(bace):
    model = load_pretrained("bace")
    true = predict(model, bace.graph)
    drawn = replace(
        bace, labels=torch.bernoulli(true), split=bace.split | {"valid": bace.split["train"]}
    )
    model.head[-1].weight.data *= 3
    model.scale.shift += 1.0
    before = predict(model, bace.graph)
    calibrate(model, drawn)
    after = predict(model, bace.graph)
    assert (after - true).abs().mean() < 0.03 < 0.1 < (before - true).abs().mean()
    assert (after[true[:, 0].argsort(), 0].diff() > -1e-6).all()


def test_attributions_add_up_to_the_change_in_the_output():
    club = from_networkx(nx.karate_club_graph(), "club")
    molecule = Graph.from_smiles("CC(=O)Nc1ccc(O)cc1")
    for model, graph, node in [
        (load_pretrained("bace"), molecule, None),
        (build_model("gt", club).eval(), club.graph, 5),
    ]:
        shares = attribute(model, graph, node=node, steps=400)
        full = model(model.prepare(graph))[node or 0, 0]
        model.embedding.weight.data.zero_()
        assert_close(
            shares.sum(), full - model(model.prepare(graph))[node or 0, 0], rtol=0.02, atol=1e-4
        )


def test_own_graph_keeps_its_labels_leaves_out_gaps_and_is_learned():
    g = nx.relabel_nodes(nx.planted_partition_graph(3, 40, 0.3, 0.01, seed=0), lambda i: f"n{i}")
    for i, node in enumerate(g):
        g.nodes[node].update({"team": "abc"[i // 40]} if i % 10 else {}, size=i // 40)
    dataset = from_networkx(g, "team", features=["size"])
    assert dataset.task.class_names == ("a", "b", "c")
    assert sorted(torch.cat(list(dataset.split.values())).tolist()) == [
        i for i in range(120) if i % 10
    ]
    train(model := build_model("gt", dataset), dataset)
    assert report(model, dataset).verdicts[0] == "gt beats the commonest class."
    shares = {"shares": attribute(model, dataset.graph, node=70)}
    drawn = figure("08.explanations", dataset.graph, shares, query=70, title="").axes[0].texts
    assert len(drawn) == 60 and drawn[0].get_text() == "70"
    for label, features in [("nothing", ()), ("team", ["team"])]:
        with pytest.raises(ValueError, match=label):
            from_networkx(g, label, features=features)
