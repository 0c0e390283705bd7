"""The logarithm, salts, a split of one's own, and the similarity beside each prediction."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from torch.testing import assert_close

from gtutor import Graph
from gtutor.datasets import read_molecules
from gtutor.models import build_model
from gtutor.training import (
    Recipe,
    forest_scores,
    load_model,
    nearest_similarity,
    predict,
    save_model,
    train,
)
from tests.classroom.classes import read_csv
from tests.tables.files import CASES, column, labels_of, run, text_of


def test_training_on_the_logarithm_equals_training_on_a_column_of_logarithms(read, bace):
    rows = [[s, 10.0 ** -(len(s) % 7)] for s in bace.smiles[::20]]
    in_units = read(text_of([["smiles", "y"], *rows]), log=True)
    plain = replace(in_units.task, log=False, metric="mae")
    logarithms = replace(
        in_units, labels=torch.tensor(np.log10(in_units.labels.numpy())), task=plain
    )
    answers = []
    for dataset in (in_units, logarithms):
        model = build_model("gcn", dataset)
        valid = train(model, dataset, Recipe(epochs=3))[-1].valid
        answers.append((valid, predict(model, dataset.graph), forest_scores(dataset, trees=5)))
    (our_score, *ours), (their_score, *theirs) = answers
    assert in_units.labels[:, 0].tolist() == pytest.approx([y for _, y in rows])
    assert our_score == pytest.approx(their_score, abs=1e-4)
    assert_close([x.log10() for x in ours], theirs, atol=1e-3, rtol=0)


def test_value_with_no_logarithm_is_named(read):
    with pytest.raises(ValueError, match=r"'0' on line 3, which has no logarithm.*--censored"):
        read(column(2.5, 0, -1), log=True)
    assert labels_of(read(column(2.5, 0, -1), log=True, censored="missing")) == [2.5, None, None]
    with pytest.raises(ValueError, match="Leave out --log"):
        read(column(1, 0), log=True, kind="binary")


@pytest.mark.parametrize(
    ("salt", "parent"),
    [
        ("Cl.CCN", "CCN"),
        ("[Cl-].CC[NH3+]", "CCN"),
        ("[Na+].[O-]C(=O)c1ccccc1", "OC(=O)c1ccccc1"),
        ("[Na]OC(=O)c1ccccc1", "OC(=O)c1ccccc1"),
        ("C[C@H](N)CO.Cc1ccc(cc1)S(=O)(=O)O", "C[C@H](N)CO"),  # the counter-ion is the larger
        ("C[N+](C)(C)CCO.[Br-].O", "C[N+](C)(C)CCO"),
    ],
)
def test_salt_is_read_as_its_parent_only_when_asked(read, salt, parent):
    content = f"smiles,y\n{salt},1.5\n{parent},2.5"
    stripped, whole = read(content, strip_salts=True), read(content)
    assert set(stripped.smiles) == {Chem.CanonSmiles(parent)}
    assert "Conflicting" in " ".join(stripped.notes) and whole.smiles == (salt, parent)
    assert ("--strip-salts" in " ".join(whole.notes)) == ("." in salt)


def with_parts(smiles, parts):
    rows = ([s, i + 0.5, part] for i, (s, part) in enumerate(zip(smiles, parts, strict=False)))
    return text_of([["smiles", "y", "Set"], *rows])


def test_split_comes_from_a_column_and_a_leak_is_reported(read):
    content = with_parts(
        ["CCO", "C(", "CCN", "CCF", "OCC", "CCS"], ["Train", "test", "training", "VAL", "test", ""]
    )
    dataset = read(content, split="set")
    assert {part: ids.tolist() for part, ids in dataset.split.items()} == {
        "train": [0, 1],
        "valid": [2],
        "test": [3],
    }
    said = " ".join(dataset.notes)
    assert "flatters the score: line 6" in said and "empty on line 7" in said
    assert "split by 'Set', give --split" in " ".join(read(content).notes)
    for parts, said in [
        (["train", "1"], "'1' on line 3"),
        (["train", "valid"], "no row in the test"),
    ]:
        with pytest.raises(ValueError, match=said):
            read(with_parts(["CC", "CN"], parts), split="Set", targets="y")


def test_validation_is_taken_from_training_if_the_column_has_none(read, bace):
    split = read(with_parts(bace.smiles[::15], ["train"] * 80 + ["test"] * 20), split="Set").split
    assert split["test"].tolist() == list(range(80, 100)) and 6 <= len(split["valid"]) <= 10
    assert sorted([*split["train"].tolist(), *split["valid"].tolist()]) == list(range(80))


def test_checkpoint_remembers_the_options_and_the_training_molecules(tmp_path, bace, capsys):
    smiles = list(bace.smiles[::25])
    parts = ["train"] * 41 + ["valid"] * 10 + ["test"] * 10
    rows = [
        [f"{s}.Cl", 2.0 ** (i % 9) * 1e-9, p]
        for i, (s, p) in enumerate(zip(smiles, parts, strict=True))
    ]
    rows[0][1] = ""  # training never sees this one
    (path := tmp_path / "t.csv").write_text(text_of([["smiles", "Ki (M)", "part"], *rows]))
    options = ["--log", "--strip-salts", "--split", "part", "--epochs", 2, "--out", tmp_path / "m"]
    assert run("train", path, *options, "--similarity", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["metric"], result["units"], result["split"]) == ("log_mae", ["M"], "part")

    model = load_model(tmp_path / "m")
    assert model.task.log and model.reading.strip_salts and model.reading.split == "part"
    for _ in range(2):  # its own output may be replaced
        assert run("predict", tmp_path / "m", path, "--out", tmp_path / "p.csv") == 0
    assert "Predicted Ki (M) in M for 61 rows" in capsys.readouterr().err
    written = read_csv(tmp_path / "p.csv")
    assert list(written[0])[3:] == ["prediction", "reason", "similarity"]
    parents = read_molecules(path, strip_salts=True).smiles
    wanted = [predict(model, Graph.from_smiles(text)).item() for text in parents]
    assert [float(row["prediction"]) for row in written] == pytest.approx(wanted, rel=1e-4, abs=0)
    assert 1e-10 < min(wanted) < max(wanted) < 1e-6 and not any(".Cl" in text for text in parents)

    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    prints = [morgan.GetFingerprint(Chem.MolFromSmiles(text)) for text in parents]
    nearest = [max(DataStructs.TanimotoSimilarity(x, y) for y in prints[1:41]) for x in prints]
    assert [float(row["similarity"]) for row in written] == pytest.approx(nearest, abs=6e-4)
    assert nearest_similarity(model, [row[0] for row in rows]).tolist() == pytest.approx(nearest)
    assert nearest[0] < 1 == nearest[1]


def test_fingerprints_are_announced_and_can_be_taken_out(tmp_path, capsys):
    path, kept, bare = CASES / "plain.csv", tmp_path / "kept", tmp_path / "bare"
    assert run("train", path, "--epochs", 1, "--out", kept, "--similarity") == 0
    assert "fingerprints, which reveal" in capsys.readouterr().out
    assert run("train", path, "--epochs", 1, "--out", bare) == 0
    assert "fingerprints, which reveal" not in capsys.readouterr().out
    weights = set(build_model("gt", read_molecules(path)).state_dict())
    assert (
        set(safetensors.torch.load_file(bare)) == weights < set(safetensors.torch.load_file(kept))
    )
    assert b"c1ccccc1" not in kept.read_bytes()
    model = load_model(kept)
    model.fingerprints = None
    save_model(model, kept)
    assert kept.read_bytes() == bare.read_bytes()
    with pytest.raises(ValueError, match="remember_molecules"):
        nearest_similarity(model, ["CCO"])


@pytest.mark.parametrize("suffix", ["csv", "sdf"])
def test_predict_holds_no_more_for_a_longer_file(tmp_path, tiny, monkeypatch, suffix):
    save_model(build_model("gcn", tiny), tmp_path / "m")
    monkeypatch.setattr("gtutor.tables.predictions.PIECE", 100)
    monkeypatch.setattr("gtutor.datasets.reading.columns.SAMPLE", 20)
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    row = {"csv": "CCO,{}\n", "sdf": block + "> <note>\n{}\n\n$$$$\n"}[suffix].format(
        "Très bien merci. " * 110
    )
    peaks = []
    for count in (1, 900, 2700):  # the first loads the libraries
        (tmp_path / "t").write_text(row * count, "utf-8")
        tracemalloc.start()
        assert (
            run("predict", tmp_path / "m", tmp_path / "t", "--out", tmp_path / f"{count}.csv") == 0
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(read_csv(tmp_path / "2700.csv")) == 2700
    assert peaks[2] < peaks[1] + 400_000  # the further rows are 3.6 million characters
