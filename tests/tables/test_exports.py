"""Files as chemists' programs write them. Each in `cases/` is followed by its relatives."""

import csv
import gzip
import io
import re

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem
from torch.testing import assert_close

from gtutor.datasets import read_molecules
from gtutor.training import load_pretrained, save_model
from tests.classroom.classes import read_csv
from tests.tables.files import CASES, column, labels_of, run, text_of, xlsx

with (CASES / "plain.csv").open() as file:
    _, SMILES, PIC50 = zip(*list(csv.reader(file))[1:], strict=True)
PIC50 = list(map(float, PIC50))
TENSORS = ("src", "dst", "sizes", "node_features", "edge_features")


@pytest.fixture
def predicted(tmp_path):
    save_model(load_pretrained("bace"), tmp_path / "m")

    def predicted(path, *options):
        assert run("predict", tmp_path / "m", path, "--out", tmp_path / "p.csv", *options) == 0
        return read_csv(tmp_path / "p.csv")

    return predicted


def assert_same_graphs(a, b):
    assert_close(
        [getattr(a.graph, name) for name in TENSORS], [getattr(b.graph, n) for n in TENSORS]
    )


@pytest.mark.parametrize(
    "name",
    ["r_write_table.tsv", "r_write_table_smiles_first.txt", "second_sheet.xlsx", "hash_header.smi"],
)
def test_export_gives_what_its_plain_twin_does(name, predicted):
    dataset = read_molecules(CASES / name, targets="pIC50")
    assert dataset.smiles == SMILES and labels_of(dataset) == PIC50 and len(dataset) == 40
    wanted = [row["prediction"] for row in predicted(CASES / "plain.csv")]
    rows = predicted(CASES / name)
    assert [row["prediction"] for row in rows] == wanted
    assert [float(row["pIC50"]) for row in rows] == PIC50


def test_rs_row_numbers_are_no_target_and_an_unsure_shift_is_refused(read):
    with pytest.raises(ValueError, match=r"targets: 'pIC50', 'MW'\."):
        read_molecules(CASES / "r_write_table.tsv")
    content = "Struktur Wert\n17 CCO 4\n3 CCN 95\n8 CCC 20"
    with pytest.raises(ValueError, match=r"R wrote.*--smiles"):
        read(content)
    assert labels_of(read(content, smiles="Struktur")) == [4, 95, 20]
    with pytest.raises(ValueError, match="more cells"):  # decimal commas, and no row names
        read("id,smiles,y\n1,CCO,4,5\n2,CCN,3,5")


def test_sheet_is_named_and_several_are_never_passed_over_in_silence(read):
    assert "Read the sheet 'Data'." in read_molecules(CASES / "second_sheet.xlsx").notes
    one, two = ([["smiles", "y"], *([s, y] for s in SMILES)] for y in ("1.5", "2.5"))
    with pytest.raises(ValueError, match=r"'Sheet 1', 'Sheet 2'.*--sheet"):
        read(xlsx(one, two))
    for first in ([["Notes"]], [["control", "CCO"]]):
        with pytest.raises(ValueError, match=r"'Sheet 2', 'Sheet 3'.*--sheet"):
            read(xlsx(first, one, two))
    assert set(labels_of(read(xlsx(one, two), sheet="sheet 2"))) == {2.5}
    for content, said in [
        (xlsx(one), "no sheet 'x'. It has 'Sheet 1'"),
        (column(1), "no workbook"),
    ]:
        with pytest.raises(ValueError, match=said):
            read(content, sheet="x")


def test_names_with_spaces_lose_no_row_and_shift_no_label(read, predicted):
    dataset = read_molecules(CASES / "names_with_spaces.smi")
    assert dataset.smiles == SMILES and dataset.task.targets == ()
    assert predicted(CASES / "names_with_spaces.smi")[0]["column 2"] == "drug0 sodium salt"
    lines = ["smiles name y", "CC vitamin B 12 4.5", "CN a b > 10", "CO c 1.5 2.5", "CF d 3.5"]
    with pytest.raises(ValueError, match="'>10' on line 3"):
        read("\n".join(lines))
    dataset = read("\n".join(lines), censored="missing")
    assert labels_of(dataset) == [4.5, None, 3.5] and [row.line for row in dataset.skipped] == [4]


@pytest.mark.parametrize("name", ["enamine.cxsmiles", "cx_mostly.csv"])
def test_cxsmiles_export_loses_no_row(name, predicted):
    dataset = read_molecules(CASES / name)
    assert labels_of(dataset) == PIC50 and "Racemic" in " ".join(dataset.notes)
    assert [bool(row["prediction"]) for row in predicted(CASES / name)] == [True] * 40


@pytest.mark.parametrize("delimiter", ",;\t| ")
def test_delimiters_inside_a_cx_block_part_no_cells(read, delimiter):
    pairs = {
        "C[C@H](O)[C@H](N)F |&1:1,3|": "CC(O)C(N)F",
        "C[C@@H](O)[C@@H](N)F |&1:1,3|": "CC(O)C(N)F",  # the same racemate
        "C[C@H](O)[C@H](N)F |a:1,o1:3|": "C[C@H](O)C(N)F",
        "CCO |$;;a$|": "CCO",
        "C[CH2] |^1:1|": "C[CH2]",
    }
    written, plain = (
        read("\n".join(f"{text}{delimiter}{i}.5" for i, text in enumerate(texts)))
        for texts in (pairs, pairs.values())
    )
    assert labels_of(written) == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert_same_graphs(written, plain)


def sdf(smiles=SMILES[:8], v3000=False, solid=False):
    with Chem.SDWriter(buffer := io.StringIO()) as writer:
        writer.SetForceV3000(v3000)
        for i, text in enumerate(smiles):
            molecule = Chem.MolFromSmiles(text)
            if solid:
                AllChem.EmbedMolecule(molecule := Chem.AddHs(molecule), randomSeed=1)
            molecule.SetProp("_Name", str(70 - i**2) if i % 2 else "")
            molecule.SetProp("note", f"réf. {i}\nsecond line")
            if i != 2:
                molecule.SetProp("y", str(PIC50[i]))
            writer.write(molecule)
    return buffer.getvalue()


SDF_FORMS = {
    "V2000": sdf,
    "V3000": lambda: sdf(v3000=True),
    "in space, with hydrogens": lambda: sdf(solid=True),
    "gzip": lambda: gzip.compress(sdf().encode()),
    "Windows": lambda: sdf().replace("\n", "\r\n").encode("cp1252"),
    "no last $$$$": lambda: sdf().removesuffix("$$$$\n"),
    "blank lines between records": lambda: sdf().replace("$$$$\n", "$$$$\n\n"),
    "first line trimmed": lambda: sdf().lstrip("\n"),
    "other headers": lambda: re.sub(r">  <(\w+)>.*", r"> 25 <\1> DT7", sdf()),
}


@pytest.mark.parametrize("form", SDF_FORMS)
def test_sdf_gives_what_its_plain_twin_does(read, form):
    dataset = read(SDF_FORMS[form]())
    assert dataset.task.targets == ("y",) and labels_of(dataset) == [*PIC50[:2], None, *PIC50[3:8]]
    assert_same_graphs(dataset, read("\n".join(SMILES[:8])))


def test_sdf_cases(predicted):
    dataset = read_molecules(CASES / "assay.sdf")
    assert dataset.task.targets == ("pIC50",) and labels_of(dataset) == PIC50[:12]
    drugs = Chem.SDMolSupplier(str(CASES / "three_drugs.sdf"))
    rows = predicted(CASES / "three_drugs.sdf")
    assert [Chem.CanonSmiles(row["smiles"]) for row in rows] == list(map(Chem.MolToSmiles, drugs))
    assert [bool(row["prediction"]) for row in rows] == [True] * 3


def test_faulty_record_is_reported_with_its_line_and_shifts_no_label(read, tmp_path, predicted):
    records = sdf().split("$$$$\n")[:-1]
    records[0] = records[0].replace(" C  ", " F  ", 2)
    records[3] = Chem.MolToMolBlock(Chem.Mol())
    records[5:7] = [records[5] + records[6]]
    records[6] = records[6][:200]
    dataset = read("$$$$\n".join(records))
    starts = [1 + "$$$$\n".join([*records[:i], ""]).count("\n") for i in range(7)]
    said = {0: "valence", 3: "no atoms", 5: "several structures", 6: "cut short"}
    assert [row.line for row in dataset.skipped] == [starts[i] for i in said]
    assert all(w in row.reason for w, row in zip(said.values(), dataset.skipped, strict=True))
    assert labels_of(dataset) == [PIC50[1], None, PIC50[4]]
    assert [bool(row["reason"]) for row in predicted(tmp_path / "t.csv")] == [
        i in said for i in range(7)
    ]


def test_sdf_limits_and_a_property_named_smiles(read, monkeypatch):
    dataset = read(sdf().replace("<note>", "<SMILES>"))
    assert len(dataset) == 8 and "drawing" in dataset.reading.structure
    assert "1,000 atoms" in read(sdf(["CCO", ".".join("C" * 1001)])).skipped[0].reason
    with pytest.raises(ValueError, match="line 1: a cell has more"):
        read(sdf().replace("second line", "x" * 100_001))
    for limit in ("MAX_PROPERTIES", "MAX_LINES"):
        monkeypatch.setattr(f"gtutor.datasets.reading.sdf.{limit}", 1)
        with pytest.raises(ValueError, match=f"limit of 1 .*{limit[4:].lower()}"):
            read(sdf())


@pytest.mark.parametrize("v3000", [False, True])
@settings(suppress_health_check=list(HealthCheck))
@given(
    at=st.integers(0, 3000),
    length=st.sampled_from([0, 1, 40]),
    junk=st.text("\n9$>M- ", max_size=5),
)
def test_damaged_sdf_gives_a_result_or_our_own_error(read, v3000, at, length, junk):
    text = sdf(SMILES[:4], v3000)
    try:
        dataset = read(text[:at] + junk + text[at + length :])
    except ValueError as error:
        assert type(error) is ValueError and "t.csv" in str(error)
    else:
        assert 3 <= len(dataset) + len(dataset.skipped) <= 5


def test_chembls_relations_and_units_count():
    path = CASES / "chembl_export.csv"
    with pytest.raises(ValueError, match=r"'>10000.0' on line 2.*--censored.*36 in nM, 4 in ug"):
        read_molecules(path)
    with pytest.raises(ValueError, match=r"36 in nM, 4 in ug\.mL-1.*--unit"):
        read_molecules(path, censored="missing")
    for censored, first in [("missing", None), ("bound", 10000)]:
        dataset = read_molecules(path, censored=censored, unit="nM")
        assert labels_of(dataset)[:4] == [first, None, 234.6, 158.4]
    assert dataset.reading.units == ("nM",)
    with pytest.raises(ValueError, match="None of its values is in kg"):
        read_molecules(path, censored="bound", unit="kg")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("standard_relation,standard_value,MW", "{},{},80.5"),
        ("MW,Qualifier,IC50", "80.5,{},{}"),
        ("IC50,MW,IC50 Modifier", "{1},80.5,{0}"),
        ("relation,MW,x,value", "{},80.5,,{}"),
        (",IC50,MW", "{},{},80.5"),
    ],
)
def test_relation_goes_with_its_own_column_and_no_other(read, header, row):
    rows = [
        f"C{'C' * i}O,{row.format(sign, i + 0.5)}" for i, sign in enumerate(["=", ">'", "", "<="])
    ]
    content = "\n".join([f"smiles,{header}", *rows])
    target = next(name for name in ("standard_value", "IC50", "value") if name in header.split(","))
    with pytest.raises(ValueError, match=r"'>1\.5' on line 3"):
        read(content, targets=target)
    assert labels_of(read(content, targets=target, censored="missing")) == [0.5, None, 2.5, None]
    if not re.search("standard|Modifier", header):  # no name says whose it is
        with pytest.raises(ValueError, match="--ignore"):
            read(content, targets="MW")
    relation = f"column {row.split(',').index('{0}' if '{0}' in row else '{}') + 2}"
    assert labels_of(read(content, targets="MW", ignore=relation)) == [80.5] * 4


def test_molar_units_are_converted_and_measurements_pooled_only_when_asked(read):
    content = "smiles,type,value,units\nCC,IC50,1.5,µM\nCN,Ki,20,nM\nCO,IC50,3,uM\nCF,IC50,7,"
    with pytest.raises(ValueError, match=r"1 in nM.*1 in no unit"):
        read(content, targets="value")
    with pytest.raises(ValueError, match=r"3 in IC50, 1 in Ki.*--type.*--ignore"):
        read(content, targets="value", unit="nM")
    assert labels_of(read(content, unit="nM", ignore="type")) == [1500, 20, 3000, None]
    assert labels_of(read(content, unit="nM", type="ic50")) == [1500, None, 3000, None]
    assert read("smiles,y,unit\nCC,1.5,µM\nCN,2.5,uM").reading.units == ("µM",)


def test_sorted_whole_numbers_are_not_taken_for_row_numbers(read):
    with pytest.raises(ValueError, match=r"'MW', 'IC50_nM'.*--target"):
        read_molecules(CASES / "sorted_ic50.csv")
    assert labels_of(read(column(*range(1, 90, 3)))) == list(range(1, 90, 3))
    rows = [[s, i + 1, 700 + i**2, y] for i, (s, y) in enumerate(zip(SMILES, PIC50, strict=True))]
    with pytest.raises(ValueError, match=r"targets: 'Kovats index', 'MW'\."):
        read(text_of([["smiles", "Lfd", "Kovats index", "MW"], *rows]))


def test_point_that_may_set_thousands_apart_is_asked_about(read):
    path = CASES / "european_thousands.csv"
    with pytest.raises(ValueError, match=r"'1\.200' on line 3.*--decimal"):
        read_molecules(path)
    assert labels_of(read_molecules(path, decimal=","))[:3] == [850, 1200, 12500]
    assert labels_of(read_molecules(path, decimal="."))[:3] == [850, 1.2, 12.5]
    for content in [
        column("850", "1.234", delimiter="\t"),
        column("1.200", "12.500", delimiter=";"),
        "smiles;y;MW\nCC;1.234;30,07\nCN;2.345;31,06",
    ]:
        with pytest.raises(ValueError, match="--decimal"):
            read(content, targets="y")
    for cells, delimiter in [("17 1.234", ","), ("17 1.234 0.125", ";"), ("4.671 5.280", ";")]:
        found = labels_of(read(column(*cells.split(), delimiter=delimiter)))
        assert found == list(map(float, cells.split()))


@pytest.mark.parametrize("kind", [None, "binary"])
def test_nt_beside_t_is_a_class(kind):
    dataset = read_molecules(CASES / "t_nt.csv", kind=kind)
    assert dataset.task.class_names == ("NT", "T") and labels_of(dataset)[:4] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("cells", "kind", "labels"),
    [
        ("D ND NA", None, [1, 0, None]),
        ("A NA", None, [1, 0]),
        ("HT NT T", None, [0, 1, 2]),
        ("toxic NT", "binary", [1, 0]),
        ("T F NT", None, [1, 0, None]),
        ("active inactive ND", "binary", [1, 0, None]),
        ("1 0 NT", None, [1, 0, None]),
    ],
)
def test_word_for_a_gap_is_a_class_only_where_the_column_shows_it(read, cells, kind, labels):
    assert labels_of(read(column(*cells.split() * 3), kind=kind)) == labels * 3


def test_tiny_values_keep_their_digits_and_a_logarithm_is_suggested(tmp_path, capsys):
    assert run("train", CASES / "molar.csv", "--epochs", 2) == 0
    said = capsys.readouterr().out
    assert "0.000 " not in said and re.search(
        r"mae: validation \d\.\d\de-0\d, test \d\.\d\de", said
    )
    assert "--log" in said and "Structure: the SMILES in 'smiles'" in said and "Unit: M\n" in said
    assert not [note for note in read_molecules(CASES / "plain.csv").notes if "--log" in note]
    table = tmp_path / "r.csv"
    options = ["--models", "gcn", "--seeds", 1, "--budget", 0.01, "--out", table]
    assert run("compare", "--datasets", CASES / "molar.csv", *options) == 0
    assert 0 < float(read_csv(table)[0]["trivial"]) < 1e-4


def test_name_with_commas_is_never_predicted_as_a_molecule(tmp_path, predicted):
    lines = ["name,smiles", "N,N,N-trimethylglycine,C[N+](C)(C)CC(=O)[O-]", "a,CCO", "b,CCN"]
    (path := tmp_path / "t.csv").write_text("\n".join(lines))
    first, *others = predicted(path)
    assert not first["prediction"] and "quotes" in first["reason"]
    assert torch.tensor([float(row["prediction"]) for row in others]).gt(0).all()


def test_types_that_only_the_columns_name_shows_are_not_pooled(read):
    content = "smiles,type,value\nCC,LogD,1.5\nCN,Solubility,20\nCO,LogD,3.5\nCF,LogD,0.7\n"
    with pytest.raises(ValueError, match=r"3 in LogD, 1 in Solubility.*--type"):
        read(content, targets=["value"])
    chosen = read(content, targets=["value"], type="logd")
    assert labels_of(chosen) == pytest.approx([1.5, None, 3.5, 0.7])
    other = read(content.replace("value", "logS"), targets=["logS"])
    assert labels_of(other) == pytest.approx([1.5, 20, 3.5, 0.7])
