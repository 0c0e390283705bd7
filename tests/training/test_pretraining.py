import csv
import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from rdkit import Chem
from rdkit.Chem import Crippen, Descriptors
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.chemistry.analogues import analogues
from gtutor.chemistry.computed import BITS, counted_bits
from gtutor.cli import main
from gtutor.datasets import Task, from_graphs, load, read_corpus
from gtutor.datasets.molecules import read_smiles
from gtutor.models import build_model, from_pretrained
from gtutor.training import (
    Recipe,
    embed,
    load_model,
    predict,
    pretrain,
    pretraining_loss,
    recipe_for,
    resuming,
    save_model,
    train,
)
from gtutor.training.examples import Batches
from gtutor.training.pretraining import PRETRAINING
from gtutor.training.teaching import labelled_analogues

SMALL = {"width": 32, "heads": 2, "layers": 1, "hidden": 32}
ONE_NUMBER = Task("graph", "regression", ("a",), "mae")
THREE_NUMBERS = replace(ONE_NUMBER, targets=("a", "b", "c"))
SHORT = replace(PRETRAINING, epochs=3, batch_size=16)


@pytest.fixture(scope="module")
def smiles():
    return list(load("bace").smiles[::15])


@pytest.fixture(scope="module")
def corpus(smiles):
    return read_corpus(smiles)


def small(corpus, **options):
    return build_model("gt-large", corpus, **SMALL | options)


def weights(model):
    return dict(model.state_dict())


def test_corpus_has_the_graphs_of_a_table_and_rdkits_numbers(smiles, corpus):
    ours, theirs = corpus.graph.select(range(len(smiles))), read_smiles(smiles).graph()
    for name in ("src", "dst", "node_features", "edge_features"):
        assert torch.equal(getattr(ours, name), getattr(theirs, name))
    targets = corpus.targets(torch.arange(len(smiles)))
    for name, compute in [("MolLogP", Crippen.MolLogP), ("MolWt", Descriptors.MolWt)]:
        wanted = torch.tensor([compute(Chem.MolFromSmiles(text)) for text in smiles])
        known = wanted[corpus.split["train"]]
        standardised = ((wanted - known.mean()) / known.std(correction=0)).clamp(-6, 6)
        assert_close(targets[:, corpus.task.targets.index(name)], standardised, atol=0.01, rtol=0)
    bits = counted_bits(Chem.MolFromSmiles(smiles[3]))
    assert targets[3, -BITS:].tolist() == bits.tolist()


def test_bits_tell_mirror_images_and_lengths_apart_but_not_spellings():
    texts = ["C[C@H](N)C(=O)O", "N[C@@H](C)C(=O)O", "C[C@@H](N)C(=O)O", "C" * 8, "C" * 9]
    left, again, right, shorter, longer = (counted_bits(Chem.MolFromSmiles(x)) for x in texts)
    assert (left == again).all() and (left != right).any() and (shorter != longer).any()


def test_corpus_names_faulty_rows_and_holds_no_copy_of_a_training_molecule_out(tmp_path, smiles):
    (tmp_path / "a.csv").write_text("id,smiles\n1,C(C\n" + "".join(f"2,{x}\n" for x in smiles))
    respelt = [Chem.MolToSmiles(Chem.MolFromSmiles(x), rootedAtAtom=3) for x in smiles]
    corpus = read_corpus(tmp_path / "a.csv", [*respelt, "[Pt+2]", "[H][H]"])
    assert len(corpus) == len(smiles) + 2
    assert [row.split(":")[0] for row in corpus.skipped] == [f"{tmp_path / 'a.csv'}, line 2"]
    assert corpus.targets(corpus.split["train"]).isfinite().all()
    with pytest.raises(ValueError, match=r"at least 20 different molecules, and found 1\."):
        read_corpus(["CCO"] * 50)


def test_loss_equals_its_formula():
    outputs, targets = torch.randn(2, 3, 5 + BITS, generator=torch.Generator().manual_seed(0))
    targets[:, 5:] = targets[:, 5:] > 1
    p, bits = outputs[:, 5:].sigmoid(), targets[:, 5:]
    entropy = -(bits * p.log() + (1 - bits) * (1 - p).log()).mean()
    wanted = (outputs - targets)[:, :5].square().mean() + 10 * entropy
    assert_close(pretraining_loss(outputs, targets), wanted)


def test_pretraining_learns_a_descriptor_of_molecules_that_it_has_not_seen(corpus):
    model = pretrain(corpus, small(corpus), replace(SHORT, epochs=15, learning_rate=0.01))
    others = load("bace").smiles[7::15]
    wanted = [Descriptors.MolWt(Chem.MolFromSmiles(text)) for text in others]
    got = predict(model, batch(map(Graph.from_smiles, others)))[:, 0]
    assert np.abs(got.numpy() - wanted).mean() < 0.5 * np.std(wanted)


class Killed(Exception):
    pass


def stop_at(step):
    def callback(progress):
        if progress.step == step:
            raise Killed

    return callback


def test_a_killed_run_goes_on_to_the_same_model_and_cleans_up(tmp_path, corpus, monkeypatch):
    whole = pretrain(corpus, small(corpus, dropout=0.2), SHORT)
    monkeypatch.setattr(resuming, "EVERY", 0)
    for step in (4, 9):
        with pytest.raises(Killed):
            model = small(corpus, dropout=0.2)
            pretrain(corpus, model, SHORT, out=tmp_path / "m", callback=stop_at(step))
    with pytest.raises(ValueError, match="differs in its recipe"):
        pretrain(corpus, small(corpus, dropout=0.2), replace(SHORT, epochs=4), out=tmp_path / "m")
    seen = []
    pretrain(corpus, small(corpus, dropout=0.2), SHORT, out=tmp_path / "m", callback=seen.append)
    assert seen[0].step == 10 and [path.name for path in tmp_path.iterdir()] == ["m"]
    assert_close(weights(load_model(tmp_path / "m")), weights(whole), atol=0, rtol=0)


def test_a_damaged_run_is_named_and_left_alone(tmp_path, corpus):
    (tmp_path / "m.pretraining").mkdir()
    (state := tmp_path / "m.pretraining" / "run.safetensors").write_bytes(b"half a file")
    with pytest.raises(ValueError, match=r"run\.safetensors is damaged"):
        pretrain(corpus, small(corpus), SHORT, out=tmp_path / "m")
    assert state.read_bytes() == b"half a file"


def test_two_processes_make_the_model_that_one_does(tmp_path, smiles, corpus):
    """BatchNorm would see only its own process's share, so this model has none."""
    (tmp_path / "a.smi").write_text("\n".join(smiles))
    command = ["pretrain", tmp_path / "a.smi", "--model", "gcn", "--set", "batch_norm=false"]
    command += ["--set", "dropout=0", "--set", "batch_size=15", "--epochs", "2", "--device", "cpu"]
    assert main([*map(str, command), "--out", str(tmp_path / "one")]) == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(port), "-m", "gtutor"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    arguments = [*torchrun, *command, "--json", "--out", tmp_path / "two"]
    assert json.loads(subprocess.check_output(arguments, env=loopback))["molecules"] == len(smiles)
    one, two = (load_model(tmp_path / name) for name in ("one", "two"))
    assert_close(weights(one), weights(two), atol=1e-4, rtol=0)
    untrained = build_model("gcn", corpus, batch_norm=False, dropout=0.0)
    assert (one.head[-1].weight - untrained.head[-1].weight).abs().max() > 0.01


def test_settings_that_cannot_apply_are_refused(corpus, tiny):
    for arguments, message in [
        ((corpus, "gt", Recipe(patience=2)), "patience cannot apply to pre-training"),
        ((corpus, build_model("gt", tiny)), "built for its corpus"),
        ((corpus, "gt+forest"), "no forest"),
        ((["missing.smi", "too.smi"],), "no file missing.smi"),
    ]:
        with pytest.raises(ValueError, match=message):
            pretrain(*arguments)


@pytest.mark.parametrize("name", ["gt", "gps", "gt+forest"])
def test_from_pretrained_keeps_all_but_the_last_layer_and_leaves_its_source(name, tiny, tmp_path):
    source = build_model(name, tiny)
    train(source, tiny, Recipe(epochs=1))
    before = {key: x.clone() for key, x in weights(source).items()}
    save_model(source, tmp_path / "m")
    three = replace(tiny, labels=torch.randn(len(tiny), 3), task=THREE_NUMBERS)
    for model in (from_pretrained(source, three), from_pretrained(tmp_path / "m", three)):
        assert_close(embed(model, tiny.graph), embed(source, tiny.graph))
        assert torch.equal(predict(model, tiny.graph), torch.zeros(len(tiny), 3))
        train(model, three, Recipe(epochs=1))
        save_model(model, tmp_path / "tuned")
        assert_close(
            predict(load_model(tmp_path / "tuned"), tiny.graph), predict(model, tiny.graph)
        )
    assert_close(weights(source), before)


def test_from_pretrained_goes_to_a_node_task_and_refuses_other_features(tiny):
    atoms = replace(
        tiny,
        labels=tiny.graph.node_features[:, 7:8].float(),
        split={"train": torch.arange(50), "valid": torch.arange(50, 99)},
        task=replace(tiny.task, level="node"),
    )
    assert embed(from_pretrained("gt-pretrained", atoms), tiny.graph).shape == (len(atoms), 192)
    paths = from_graphs([Graph([0], [1], 2)] * 20, torch.arange(20.0))
    with pytest.raises(ValueError, match=r"takes ogb.*but this data has your own"):
        build_model("gt-pretrained", paths)
    with pytest.raises(ValueError, match="layers cannot be set"):
        build_model("gt-pretrained", tiny, layers=2)


def test_an_embedding_is_what_the_last_layer_reads(tiny):
    model = build_model("gt", tiny).eval()
    assert_close(model.head[-1](embed(model, tiny.graph)), model(model.prepare(tiny.graph)))


def test_commands_go_from_molecules_to_embeddings_and_a_fine_tuned_model(tmp_path, capsys):
    def run(*arguments):
        capsys.readouterr()
        return main(list(map(str, arguments))), capsys.readouterr()

    bace = load("bace")
    rows = list(zip(bace.smiles, bace.labels[:, 0].tolist(), strict=True))[::12]
    table, base = tmp_path / "t.csv", tmp_path / "base.safetensors"
    table.write_text("smiles,y\nC(C,1\n" + "".join(f"{text},{y}\n" for text, y in rows))
    options = [x for name, value in SMALL.items() for x in ("--set", f"{name}={value}")]
    code, said = run("pretrain", table, "--out", base, "--epochs", 1, *options)
    assert code == 0 and "t.csv, line 2: RDKit cannot read" in said.err

    for source in (base, "gt-pretrained"):
        assert run("embed", source, table, "--out", tmp_path / "e.csv")[0] == 0
        _, faulty, first, *_ = csv.reader((tmp_path / "e.csv").read_text().splitlines())
        assert "cannot read" in faulty[-1] and not any(faulty[2:-1])
        wanted = embed(source, Graph.from_smiles(rows[0][0]))[0].tolist()
        assert list(map(float, first[2:-1])) == pytest.approx(wanted, abs=1e-3)

    code, said = run("train", table, "--from", base, "--epochs", 1, "--json")
    assert code == 0 and json.loads(said.out)["options"].items() >= SMALL.items()
    for arguments, message in [
        (("train", table, "--from", base, "--set", "layers=2"), "layers is fixed"),
        (("train", table, "--from", base, "--model", "gps"), "Leave out --model gps"),
        (("predict", base, table), "has learned no labels yet"),
    ]:
        code, said = run(*arguments)
        assert code == 2 and message in said.err


def test_fine_tuning_a_large_table_shows_a_bounded_number_of_molecules(tiny):
    model = build_model("gt-pretrained", tiny)
    many = torch.arange(len(tiny)).repeat(20_000 // len(tiny))
    large = replace(tiny, split={"train": many}, labels=tiny.labels + 0.5, task=ONE_NUMBER)
    assert recipe_for(large, model).epochs * len(many) < 100_000
    assert recipe_for(tiny, model).epochs >= 10


def test_analogues_are_new_molecules_made_of_the_old_ones_parts(smiles):
    made = analogues(smiles, [[i] for i in range(len(smiles))], 200, seed=0)
    found = read_smiles(made)
    assert not found.faults and not any("*" in text or "." in text for text in made)
    assert len(set(found.identities) - set(read_smiles(smiles).identities)) > 100
    assert analogues(["c1ccccc1", "C", "CCO.[Na+]"], [[0], [1], [2]], 20, seed=0) == []


@pytest.mark.parametrize("log", [False, True])
def test_analogues_get_labels_that_are_about_right_from_the_training_part_alone(log):
    data = load("bace").sample(150, 10, 10)
    atoms = data.graph.sizes[:, None].float()
    atoms[150:] = 1e6
    data = replace(data, labels=atoms, task=replace(ONE_NUMBER, log=log))
    more = labelled_analogues(build_model("gt-pretrained", data), data, 1, seed=0)
    errors = more.labels[:, 0] - more.graph.sizes
    assert errors.abs().mean() < 0.4 * more.graph.sizes.float().std()


def test_an_epoch_has_each_labelled_molecule_once_and_as_many_analogues():
    targets = torch.ones(50, 1)
    targets[3] = torch.nan
    batches = Batches(ONE_NUMBER, targets, Recipe(epochs=1, batch_size=4), analogues=40)
    ids = torch.cat([ids for _, ids in batches]).sort().values.tolist()
    assert ids[:9] == [0, 1, 2, 4, 5, 6, 7, 8, 9] and len(set(ids[9:])) == len(ids[9:]) == 9
    assert batches.logit_correction == 0


def test_squared_error_is_torchs_and_analogues_need_smiles(tiny):
    data = replace(tiny, labels=tiny.graph.sizes[:, None], task=ONE_NUMBER, smiles=())
    ours, theirs = build_model("gcn", data), build_model("gcn", data)
    train(ours, data, Recipe(epochs=1, squared_error=True))
    train(theirs, data, Recipe(epochs=1), loss=torch.nn.functional.mse_loss)
    assert_close(weights(ours), weights(theirs))
    with pytest.raises(ValueError, match="has no SMILES"):
        train(ours, data, Recipe(analogues=2))
