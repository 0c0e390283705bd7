"""One molecule, one graph; and our features and scaffolds against ogb's and RDKit's."""

import copy
import functools
import pickle
import re

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.compat.guarded_ogb import import_ogb
from gtutor.datasets import load
from gtutor.datasets.molecules import read_smiles
from gtutor.models import build_model
from gtutor.models.registry import MODELS
from gtutor.training import load_pretrained, predict, save_model
from tests.classroom.classes import read_csv
from tests.tables.files import CASES, run

TENSORS = ("src", "dst", "sizes", "node_features", "edge_features")
# Each ? is a centre, and each % a side of a double bond.
SKELETONS = [
    "C[C?H](N)C(=O)O",
    "OC(=O)[C?H](O)[C?H](O)C(=O)O",  # with a meso form
    "OC[C?H](O)[C?H](O)[C?H](O)CO",
    "C[C?H]1CC[C?H](C)CC1",  # cis or trans, and not chiral
    "O[C?H]1[C?H](O)[C?H](O)[C?H](O)[C?H](O)[C?H]1O",
    "CN1[C?H]2CC[C?H]1C[C?H](O)C2",
    "C1CC[C?H]2CCCC[C?H]2C1",
    "C[S?](=O)c1ccccc1",
    "C%C=C%[C?H](O)C%C=C%C",
    "C[C?]12CC[C?H]3c4ccc(O)cc4CC[C?H]3[C?H]1CC[C?H]2O",
    "C[C?H]([NH3+])c1ccccn1.[Cl-].C[C?H](O)C(=O)O",
    "C1CC1.C1CCCCC1.C[C?H](F)Cl",
]
ODD = ["[Na+]", "*C", "[CH3]", "[H][H]", "N[Pt](N)(Cl)Cl", "N->[Cu+2]", "FS(F)(F)(F)(F)F", "[Os+8]"]
ODD += ["Cl[Pt@SP1](Cl)(N)N", "O=C1CCC(=NO)CC1", "C1CCCC1C1CCCC1", "C1CCC2CCCCC2C1", "C#CC=C=C"]


@st.composite
def stereoisomers(draw):
    marks = {"?": ["@", "@@"], "%": ["/", "\\"]}
    skeleton = draw(st.sampled_from(SKELETONS))
    return "".join(draw(st.sampled_from(marks.get(c, [c]))) for c in skeleton)


@st.composite
def spellings(draw, text):
    molecule = Chem.MolFromSmiles(text)
    if draw(st.booleans()):
        molecule = Chem.AddHs(molecule)
    molecule = Chem.RenumberAtoms(molecule, draw(st.permutations(range(molecule.GetNumAtoms()))))
    if draw(st.booleans()):
        molecule.GetAtomWithIdx(0).SetAtomMapNum(7 * (molecule.GetAtomWithIdx(0).GetMass() > 3))
    style = {"kekuleSmiles": draw(st.booleans()), "allHsExplicit": draw(st.booleans())}
    return Chem.MolToSmiles(molecule, canonical=False, **style)


def inchi(text):
    return Chem.MolToInchi(Chem.MolFromSmiles(text))


def tensors(graph):
    return [getattr(graph, name) for name in TENSORS]


@functools.cache
def released():
    return load_pretrained("bace")


@settings(max_examples=250)
@given(text=stereoisomers(), data=st.data())
def test_every_spelling_gives_one_graph_from_a_file_and_one_prediction(text, data):
    other = data.draw(spellings(text))
    assume(inchi(other) == inchi(text))  # RDKit's writer sometimes turns inositol into an isomer
    from_file = read_smiles([text, other]).graph()
    assert_close(tensors(from_file.select([0])), tensors(from_file.select([1])))
    graphs = batch([Graph.from_smiles(text), Graph.from_smiles(other), from_file.select([0])])
    answers = predict(released(), graphs)
    assert_close(answers, answers[:1].expand(3, 1))


@settings(max_examples=20)
@given(texts=st.lists(stereoisomers(), min_size=40, max_size=40))
def test_two_molecules_count_as_one_just_when_their_inchis_are_equal(texts):
    texts = [text for text in texts if text.count("O") < 6]  # some inositols differ only as r and R
    ours, theirs = read_smiles(texts).identities, list(map(inchi, texts))
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


@functools.cache
def drugs():
    return load("bace").smiles


@settings(max_examples=200)
@given(data=st.data())
def test_map_numbers_isotopes_and_hydrogens_change_no_graph(data):
    text = data.draw(st.sampled_from([*drugs()[::10], "CC(C)=CCC/C(C)=C/CO"]) | stereoisomers())
    molecule = Chem.AddHs(Chem.MolFromSmiles(text))
    some_atoms = st.sets(st.integers(0, molecule.GetNumAtoms() - 1), max_size=6)
    for i in data.draw(some_atoms):
        molecule.GetAtomWithIdx(i).SetAtomMapNum(i + 1)
    for atom in map(molecule.GetAtomWithIdx, data.draw(some_atoms)):
        atom.SetIsotope(round(atom.GetMass()) + 1)
    other = data.draw(spellings(Chem.MolToSmiles(molecule)))
    assume(inchi(re.sub(r"(?<=\[)\d+", "", other)) == inchi(text))  # as for inositol, above
    assert len(set(read_smiles([text, other]).identities)) == 1


@pytest.mark.parametrize(
    ("salt", "drug"),
    [
        ("CC(=O)Oc1ccccc1C(=O)O.NCCCC[C@H](N)C(=O)O", "CC(=O)Oc1ccccc1C(=O)O"),
        ("Oc1c(Cl)cc(Cl)cc1Cl.CCCCNCCCC", "Oc1c(Cl)cc(Cl)cc1Cl"),  # more hydrogens, fewer atoms
        ("CCCC(CCC)C(=O)O[Na]", "CCCC(CCC)C(=O)O"),
        ("[NH3][Pt]1([NH3])OC(=O)C2(CCC2)C(=O)O1.O", "[NH3][Pt]1([NH3])OC(=O)C2(CCC2)C(=O)O1"),
    ],
)
def test_stripping_keeps_the_drug_whole(salt, drug):
    assert read_smiles([salt], strip_salts=True).identities == read_smiles([drug]).identities


def test_alanine_gets_one_answer_from_every_model_and_its_mirror_image_another(tiny, tmp_path):
    for model in [load_pretrained("bace"), *(build_model(name, tiny) for name in MODELS)]:
        save_model(model, tmp_path / "m")
        assert run("predict", tmp_path / "m", CASES / "alanine.csv", "--out", tmp_path / "p") == 0
        left, again, right = (float(row["prediction"]) for row in read_csv(tmp_path / "p"))
        assert left == pytest.approx(again, rel=1e-6) and left != right, model.name


def test_chirality_is_r_or_s_and_from_smiles_keeps_the_written_order():
    left, right = (Graph.from_smiles(f"N[C{turn}H](C)C(=O)O") for turn in ("@@", "@"))
    assert (left.node_features[:, 0] + 1).tolist() == [7, 6, 6, 6, 8, 8]
    assert (left.node_features[1, 1], right.node_features[1, 1]) == (2, 1)  # L-alanine is S


def test_features_are_ogbs_but_for_which_turn_a_centre_has(bace):
    smiles2graph = import_ogb("ogb.utils.mol").smiles2graph
    for text in [*bace.smiles[::10], *ODD, "F/C=C/C=C\\F"]:
        ours, theirs = Graph.from_smiles(text), smiles2graph(text)
        atoms = [ours.node_features, torch.tensor(theirs["node_feat"])]
        for each in atoms:
            each[each[:, 1] == 2, 1] = 1
        assert_close(*atoms)
        assert_close(ours.edge_features, torch.tensor(theirs["edge_feat"]))
        assert_close(torch.stack([ours.src, ours.dst]), torch.tensor(theirs["edge_index"]))


def test_scaffolds_are_equal_just_when_rdkits_are(bace):
    texts = [*bace.smiles, *ODD]
    ours, theirs = read_smiles(texts).scaffolds, list(map(MurckoScaffoldSmiles, texts))
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def test_packed_graph_behaves_as_any_other(monkeypatch):
    monkeypatch.setattr("gtutor.datasets.molecules.PIECE", 2)
    texts = ["CCO", "C", "c1ccccc1", "C(", "[Na+].[Cl-]"]
    plain = batch([read_smiles([text]).graph().select([0]) for text in texts if text != "C("])
    packed = read_smiles(texts).graph()
    assert repr(packed) == repr(plain)
    assert_close(tensors(packed.select([3, 0, 0])), tensors(plain.select([3, 0, 0])))
    assert "src" not in vars(packed)
    for each in (pickle.loads(pickle.dumps(packed)), copy.deepcopy(packed), batch([packed])):
        assert_close(tensors(each.replace()), tensors(plain))
    packed.node_features[0, 0] = 99
    assert packed.select([0]).node_features[0, 0] == 99
