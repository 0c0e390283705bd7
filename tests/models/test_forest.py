"""`gt-distilled` and `gt+forest`, and the trees and fingerprints under them."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestRegressor
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.chemistry.descriptors import describe
from gtutor.datasets import Task, from_graphs
from gtutor.models import DistilledGT, build_model
from gtutor.models.body import Teacher
from gtutor.models.parts import fragments, growing
from gtutor.models.parts.forest import Forest
from gtutor.training import (
    Recipe,
    calibrate,
    evaluate,
    load_model,
    predict,
    save_model,
    train,
)
from gtutor.training.inference import raw_outputs

QUICK = Recipe(epochs=1)


@pytest.fixture(autouse=True)
def _few_trees(monkeypatch):
    monkeypatch.setattr(growing, "SAMPLES", 2)


def oxygens(dataset):
    graph = dataset.graph
    is_oxygen = (graph.node_features[:, 0] == 7).float()
    return torch.zeros(len(dataset)).index_add(0, graph.graph_id, is_oxygen)[:, None]


def test_trees_as_tensors_answer_as_scikit_learns_even_between_neighbouring_floats():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4)).astype(np.float32)
    x[:, 0] = 1000 + np.spacing(np.float32(1000)) * random.integers(6, size=300)
    y = random.normal(size=(2, 300, 3))
    theirs = [RandomForestRegressor(5, random_state=0).fit(x, each) for each in y]
    ours = Forest()
    ours.keep([[tree.tree_ for tree in f.estimators_] for f in theirs], 1.0, torch.zeros(6))
    wanted = np.hstack([forest.predict(x) for forest in theirs])
    assert_close(ours.votes(torch.from_numpy(x)), torch.from_numpy(wanted).float())


def test_two_atoms_share_a_fragment_exactly_where_rdkits_morgan_code_says_so(tiny, monkeypatch):
    monkeypatch.setattr(fragments, "KINDS", 2**62)  # no folding, so no collision
    generator = rdFingerprintGenerator.GetMorganGenerator(
        radius=2, includeRedundantEnvironments=True
    )
    pairs = set()
    for smiles in tiny.smiles[:30]:
        ours = fragments.fragments(Graph.from_smiles(smiles), tiny.features)
        found = rdFingerprintGenerator.AdditionalOutput()
        found.AllocateBitInfoMap()
        generator.GetSparseCountFingerprint(Chem.MolFromSmiles(smiles), additionalOutput=found)
        for code, places in found.GetBitInfoMap().items():
            pairs |= {(code, int(ours[atom, radius])) for atom, radius in places}
    assert len(pairs) > 300
    assert all(max(Counter(side).values()) == 1 for side in zip(*pairs, strict=True))


def test_fragments_keep_the_numbers_that_saved_models_depend_on(tiny):
    assert fragments.fragments(Graph.from_smiles("CO"), tiny.features).tolist() == [
        [3357, 1528, 376],
        [844, 538, 2581],
    ]


def test_descriptors_of_a_graph_equal_those_of_its_smiles(tiny):
    texts = [*tiny.smiles[:10], "c1cc[nH]c1", "CC(=O)[O-].[Na+]", "C", "c1ccccc1[N+](=O)[O-]"]
    graph = build_model("gt+forest", tiny).prepare(batch(map(Graph.from_smiles, texts)))
    wanted = np.stack([describe(Chem.MolFromSmiles(text)) for text in texts])
    assert_close(graph.derived.node_features, torch.from_numpy(wanted))


def test_large_data_set_gets_no_descriptors_unless_asked(tiny, monkeypatch):
    monkeypatch.setattr("gtutor.models.settings.FEW_GRAPHS", 10)
    assert not build_model("gt+forest", tiny).options["descriptors"]
    assert build_model("gt+forest", tiny, descriptors=True).body.descriptors


def test_blend_lies_between_the_distilled_model_and_the_forest(tiny):
    alone = build_model("gt-distilled", tiny)
    both = build_model("gt+forest", tiny, descriptors=False, blend=0.75)
    for model in (alone, both):
        train(model, tiny, QUICK)
    graph = both.prepare(tiny.graph)
    trees = both.body.forest(both.body.forest_inputs(graph), "binary")
    assert_close(raw_outputs(both, graph), 0.25 * raw_outputs(alone, graph) + 0.75 * trees)
    assert not any("forest" in key for key in alone.state_dict())


def test_student_follows_its_teacher_and_not_the_labels(tiny, monkeypatch):
    def contrary(body, task, graph, targets, shift, seed):
        return Teacher(4 - 8 * targets, body.teacher)

    monkeypatch.setattr(DistilledGT, "find_teacher", contrary)
    scores = []
    for teacher in (0.1, 0.9):
        model = build_model("gt-distilled", tiny, teacher=teacher)
        train(model, tiny, Recipe(epochs=15, batch_size=16, learning_rate=5e-3))
        scores.append(evaluate(model, tiny, "train"))
    assert scores[0] > 0.9 and scores[1] < 0.1


def test_forest_gives_the_true_odds_although_its_samples_are_balanced():
    graphs = [Graph.from_smiles("CCO")] * 400  # nothing to tell them apart by
    data = from_graphs(graphs, (torch.arange(400) % 10 == 0).float(), kind="binary")
    model = build_model("gt+forest", data, blend=1.0)
    train(model, data, QUICK)
    assert model.scale.shift < 0
    assert predict(model, graphs[0]).item() == pytest.approx(0.1, abs=0.01)


def test_forest_learns_numbers_in_their_units_with_gaps_and_a_target_with_no_label(bace):
    data = bace.sample(500, 20, 50)
    labels = torch.cat([100 + 10 * oxygens(data), -oxygens(data), data.labels * torch.nan], 1)
    labels[::3, 1] = torch.nan
    data = replace(data, labels=labels, task=Task("graph", "regression", ("a", "b", "c"), "mae"))
    model = build_model("gt+forest", data, blend=1.0, descriptors=False)
    train(model, data, QUICK)
    ids = data.split["test"]
    got, wanted = predict(model, data.graph.select(ids)), oxygens(data)[ids, 0]
    assert (got[:, 0] - 100 - 10 * wanted).abs().mean() < 3 and (
        got[:, 1] + wanted
    ).abs().mean() < 0.4
    assert got.isfinite().all()


def test_forest_learns_several_classes(bace):
    data = bace.sample(200, 20, 50)
    task = Task("graph", "multiclass", ("y",), "accuracy", classes=4)  # the last never occurs
    data = replace(data, labels=(oxygens(data) - 1).clamp(0, 4) // 2, task=task)
    model = build_model("gt+forest", data, blend=1.0, descriptors=False)
    train(model, data, QUICK)
    assert evaluate(model, data, "test") > 0.75


def test_calibration_scales_the_whole_blend_and_the_file_is_plain_tensors(tiny, tmp_path):
    model = build_model("gt+forest", tiny)
    train(model, tiny, Recipe(epochs=1, negatives_per_positive=1))
    before = predict(model, tiny.graph).logit().flatten()
    calibrate(model, tiny)
    after = predict(model, tiny.graph)
    assert not torch.allclose(after.logit().flatten(), before, atol=0.01)
    assert torch.stack([before, after.logit().flatten()]).double().corrcoef()[0, 1] > 1 - 1e-8
    save_model(model, tmp_path / "m")
    assert len(safetensors.torch.load_file(tmp_path / "m")["body.forest.threshold"]) > 100
    assert torch.equal(predict(load_model(tmp_path / "m"), tiny.graph), after)


@pytest.mark.parametrize("name", ["gt-distilled", "gt+forest"])
def test_what_has_no_fingerprint_is_refused_with_a_way_out(name, tiny, club):
    path = Graph([0, 1, 2], [1, 2, 3], 40)
    for data, said in [
        (club, "numbers. Use gt"),
        (from_graphs([path], torch.randn(40)), "node task"),
    ]:
        with pytest.raises(ValueError, match=said):
            build_model(name, data)
    with pytest.raises(ValueError, match="teacher must be a share"):
        build_model(name, tiny, teacher=70)
    with pytest.raises(ValueError, match="9 columns"):
        predict(build_model(name, tiny), path.replace(node_features=torch.zeros(40, 2).long()))


@pytest.mark.parametrize("name", ["gt-distilled", "gt+forest"])
def test_file_knows_only_fragments_that_five_different_molecules_share(name, bace, tmp_path):
    """So it cannot be asked whether it has met all of a molecule's fragments."""
    data = bace.sample(160, 20, 20)
    secret = Graph.from_smiles("[Se]1C=CC(=N1)P(Br)I")
    copies = torch.arange(200, 208)  # as when one compound was measured again and again
    data = replace(
        data,
        graph=batch([data.graph, *[secret] * 8]),
        labels=torch.cat([data.labels, torch.ones(8, 1)]),
        split=data.split | {"train": torch.cat([data.split["train"], copies])},
        smiles=(),
    )
    train(model := build_model(name, data), data, Recipe(epochs=2))
    save_model(model, tmp_path / "m")
    stored = safetensors.torch.load_file(tmp_path / "m")

    each = [fragments.fragments(data.graph.select([i]), data.features) for i in [*range(160), 200]]
    rows = Counter(kind for kinds in each for kind in set(kinds[:, 1].tolist()))
    learned = set(stored["body.fragment"].any(1).nonzero()[:, 0].tolist())
    assert learned == {kind for kind, molecules in rows.items() if molecules >= 5}
    assert not learned >= set(each[-1][:, 1].tolist())
    if name == "gt+forest":
        columns = Counter(c for kinds in each for c in set((kinds % 2048).flatten().tolist()))
        children = stored["body.forest.children_of"][:, 0]
        asked = stored["body.forest.column"][children != torch.arange(len(children))]
        assert min(columns[c] for c in asked[asked < 2048].tolist()) == 5
