import shutil

import numpy as np
import pytest
import torch
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from gtutor.compat.guarded_ogb import import_ogb
from gtutor.datasets import DataUnavailable, load, load_or_fall_back, load_results
from gtutor.datasets.molecules import from_rows, read_smiles
from gtutor.datasets.molhiv import MOLHIV
from tests.helpers import needs_molhiv


def test_bace_is_whole_and_split_by_scaffold(bace):
    assert (len(bace), int(bace.labels.sum()), bace.skipped) == (1513, 691, ())
    assert sorted(torch.cat(list(bace.split.values())).tolist()) == list(range(1513))
    assert [len(ids) for ids in bace.split.values()] == [1210, 152, 151]
    families = [{MurckoScaffoldSmiles(bace.smiles[i]) for i in ids} for ids in bace.split.values()]
    assert sum(map(len, families)) == len(set().union(*families))
    assert all(0.3 < bace.labels[ids].mean() < 0.6 for ids in bace.split.values())


def test_bad_and_empty_smiles_are_reported_by_line_and_labels_stay_aligned(bace):
    rows = [(2, "CCO", [1]), (3, "C(C", [0]), (4, "", [0]), (6, " c1ccccc1 ", [0]), (7, "N", [1])]
    dataset = from_rows("mine", bace.task, rows)
    assert [(row.line, row.text) for row in dataset.skipped] == [(3, "C(C"), (4, "")]
    assert "cannot read" in dataset.skipped[0].reason and "empty" in dataset.skipped[1].reason
    assert dataset.graph.sizes.tolist() == [3, 6, 1]
    assert dataset.labels[:, 0].tolist() == [1, 0, 1]


def test_sample_keeps_each_molecule_with_its_label_and_its_part(bace, tiny):
    for part, ids in tiny.split.items():
        source = {bace.smiles[i]: bace.labels[i] for i in bace.split[part]}
        for i in ids.tolist():
            assert tiny.labels[i] == source[tiny.smiles[i]]
            wanted = read_smiles([tiny.smiles[i]]).graph().node_features
            assert torch.equal(tiny.graph.select([i]).node_features, wanted)


@needs_molhiv
def test_molhiv_has_the_published_counts(molhiv):
    assert (len(molhiv), molhiv.graph.num_nodes) == (41_127, 1_049_163)
    assert [int(molhiv.labels[ids].sum()) for ids in molhiv.split.values()] == [1232, 81, 130]
    assert molhiv.labels.dtype == torch.float32


@needs_molhiv
def test_molhiv_equals_what_ogbs_own_class_reads(molhiv, tmp_path, monkeypatch):
    # ogb writes beside the data, so it gets a copy; and we have no use for its pickle.
    shutil.copytree(MOLHIV.find(), tmp_path / "ogbg_molhiv", copy_function=shutil.copyfile)
    for folder in filter(lambda path: path.is_dir(), tmp_path.rglob("*")):
        folder.chmod(0o755)
    (tmp_path / "ogbg_molhiv" / "RELEASE_v1.txt").touch()
    monkeypatch.setattr(torch, "save", lambda *args, **kwargs: None)
    theirs = import_ogb("ogb.graphproppred").GraphPropPredDataset("ogbg-molhiv", root=str(tmp_path))

    graph, sizes = molhiv.graph, [g["num_nodes"] for g in theirs.graphs]
    starts = np.cumsum([0, *sizes[:-1]])
    edges = np.hstack([g["edge_index"] + s for g, s in zip(theirs.graphs, starts, strict=True)])
    assert graph.sizes.tolist() == sizes
    assert np.array_equal(torch.stack([graph.src, graph.dst]), edges)
    assert np.array_equal(graph.node_features, np.vstack([g["node_feat"] for g in theirs.graphs]))
    assert np.array_equal(graph.edge_features, np.vstack([g["edge_feat"] for g in theirs.graphs]))
    assert np.array_equal(molhiv.labels, theirs.labels)
    for part, ids in theirs.get_idx_split().items():
        assert np.array_equal(molhiv.split[part], ids)


def test_missing_molhiv_says_what_to_put_where(no_data):
    with pytest.raises(DataUnavailable, match=r"GTUTOR_OFFLINE.*hiv\.zip.*GTUTOR_DATA") as caught:
        load("MolHIV")
    assert str(no_data) in str(caught.value) and not no_data.exists()


def test_only_a_lesson_falls_back_and_it_says_so(no_data, capsys):
    assert load_or_fall_back("molhiv").name == "bace"
    assert "running on BACE, not on molhiv" in capsys.readouterr().out


def test_unknown_names_list_the_known_ones():
    for loader in (load, load_or_fall_back):
        with pytest.raises(ValueError, match=r"Choose molhiv.*bace"):
            loader("hiv2")
    with pytest.raises(ValueError, match="lesson03_runs"):
        load_results("nothing")
