"""`read_molecules`: each form of a file against its clean twin, ambiguities, limits and damage."""

import csv
import gzip

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rdkit import Chem
from torch.testing import assert_close

from gtutor.datasets import example_table, read_molecules
from gtutor.datasets.molecules import read_smiles
from tests.helpers import needs_tables, table_path
from tests.tables.files import column, labels_of, text_of, xlsx

SMILES = [
    "CCO",
    "c1ccccc1O",
    "C(C",
    "CC(=O)[O-].[Na+]",
    "N",
    "C1CCNCC1",
    "F/C=C\\F",
    "C#N",
    "Clc1ccncc1",
]
NAMES = ["éthanol", "phenol, pure", "faulty", "a salt; dry", 'the "gas"', "µ", "x", "y", "z"]
NUMBERS = ["0.5", "-1.25", "3", "1234.5", "", "1.234", "2e-3", "0.125", "7"]
YES_NO = ["1", "0", "1", "0", "", "1", "1", "0", "0"]


def rows_with(labels):
    return [["name", "smiles", "y"], *map(list, zip(NAMES, SMILES, labels, strict=True))]


def decimal_commas(rows):
    return [[*row[:2], row[2].replace(".", ",")] for row in rows]


# Each form, and how many lines further down it puts the faulty molecule.
FORMS = {
    "tabs": (lambda r: text_of(r, "\t"), 0),
    "semicolons": (lambda r: text_of(r, ";"), 0),
    "decimal commas": (lambda r: text_of(decimal_commas(r), ";"), 0),
    "quoted decimal commas": (lambda r: text_of(decimal_commas(r)), 0),
    "all quoted": (lambda r: text_of(r, quoting=csv.QUOTE_ALL), 0),
    "BOM": (lambda r: text_of(r).encode("utf-8-sig"), 0),
    "UTF-16": (lambda r: text_of(r, "\t", "\r\n").encode("utf-16"), 0),
    "UTF-16, no BOM": (lambda r: text_of(r).encode("utf-16-be"), 0),
    "Windows-1252": (lambda r: text_of(r, end="\r\n").encode("cp1252"), 0),
    "CR": (lambda r: text_of(r, end="\r"), 0),
    "no last line end": (lambda r: text_of(r).rstrip("\n"), 0),
    "gzip": (lambda r: gzip.compress(text_of(r).encode()), 0),
    "xlsx": (xlsx, 0),
    "xlsx with a title": (lambda r: xlsx([["My assay"], [], *r]), 2),
    "title": (lambda r: "Assay 12; SMILES and results\nexported,by me\n\n" + text_of(r), 3),
    "Excel's sep line": (lambda r: "sep=;\n" + text_of(r, ";"), 1),
    "empty rows": (lambda r: text_of([r[0], [], ["", "", ""], *r[1:], [" "], []]), 2),
    "empty columns": (lambda r: text_of([["", *row, "", ""] for row in r]), 0),
    "stray spaces": (lambda r: text_of([[f" {c}\xa0 " for c in row] for row in r]), 0),
    "upper-case header": (lambda r: text_of([[c.upper() for c in r[0]], *r[1:]]), 0),
    "other header": (lambda r: text_of([["name", "Struktur", "y"], *r[1:]]), 0),
    "a note of two lines": (lambda r: text_of([r[0], ["one\ntwo", *r[1][1:]], *r[2:]]), 1),
    "row numbers": (lambda r: text_of([[str(i or ""), *row] for i, row in enumerate(r)]), 0),
    "smi": (lambda r: "".join(f"{row[1]}  m{i} {row[2]}\n" for i, row in enumerate(r[1:])), -1),
    "smi with spaces in names": (
        lambda r: "".join(
            f"{row[1]} {'a salt of ' * (i % 3)}m{i} {row[2] or 'NA'}\n"
            for i, row in enumerate(r[1:])
        ),
        -1,
    ),
    "the same with a header": (
        lambda r: (
            "# SMILES name y\n"
            + "".join(f"{x[1]} {x[0].replace(chr(34), '')} {x[2] or 'NA'}\n" for x in r[1:])
        ),
        0,
    ),
    "R": (
        lambda r: text_of(
            [r[0], *([i, *row] for i, row in enumerate(r[1:], 1))], " ", quoting=csv.QUOTE_ALL
        ),
        0,
    ),
    "R with named rows": (lambda r: text_of([r[0][1:], *r[1:]], "\t"), 0),
    "second sheet": (lambda r: xlsx([["Measured in May"]], r), 0),
    "smi with a header": (lambda r: "".join(f"{row[1]} {row[2]}\n" for row in r), 0),
}


@pytest.mark.parametrize("labels", [NUMBERS, YES_NO], ids=["numbers", "yes or no"])
@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_same_data_as_its_clean_twin(read, form, labels):
    write, shift = FORMS[form]
    clean, other = read(text_of(rows_with(labels))), read(write(rows_with(labels)))
    good = [(s, float(y or "nan")) for s, y in zip(SMILES, labels, strict=True) if s != "C(C"]
    graph = read_smiles([s for s, _ in good]).graph()
    for dataset in (clean, other):
        assert dataset.smiles == tuple(s for s, _ in good)
        assert_close(dataset.labels, torch.tensor([[y] for _, y in good]), equal_nan=True)
        for name in ("src", "dst", "sizes", "node_features", "edge_features"):
            assert_close(getattr(dataset.graph, name), getattr(graph, name))
    assert_close(other.split, clean.split)
    assert other.task.kind == clean.task.kind == ("binary" if labels is YES_NO else "regression")
    assert [(row.line, row.text) for row in other.skipped] == [(4 + shift, "C(C")]


@pytest.mark.parametrize(
    "words",
    [
        "FALSE TRUE",
        "no Yes",
        "Inactive active",
        "N Y",
        "0.0 1.0",
        "-1 1",
        "- +",
        "safe toxic",
        "decoy active",
        "BBB- BBB+",
        "non-binder binder",
    ],
)
def test_words_for_yes_and_no(read, words):
    no, yes = words.split()
    dataset = read(column(yes, no, "NA", no, yes.upper(), no))
    assert (dataset.task.kind, labels_of(dataset)) == ("binary", [1, 0, None, 0, 1, 0])


def test_classes_keep_their_names_even_if_those_are_smiles(read):
    dataset = read(column(*"CBNBCNB", ""))
    assert (dataset.task.kind, dataset.task.class_names) == ("multiclass", ("B", "C", "N"))
    assert labels_of(dataset) == [1, 0, 2, 0, 1, 2, 0, None]
    numbered = read(column(*"312312"))
    assert numbered.task.class_names == ("1", "2", "3") and "--kind regression" in numbered.notes[0]
    assert labels_of(read(column(*"312312"), kind="regression")) == [3, 1, 2] * 2


@pytest.mark.parametrize(
    ("content", "said", "options", "labels"),
    [
        ("a,b,y\nCC,CCO,1\nCN,CCN,0", "'a', 'b'.*--smiles", {"smiles": "B"}, [1, 0]),
        ("smiles,a,b\nCC,1,0\nCN,0,", "'a', 'b'.*--target", {"targets": ["B"]}, [0, None]),
        ("smiles,a,a\nCC,1,0\nCN,0,1", "--target", {"targets": "column 3"}, [0, 1]),
        (column("1,234", "17"), "'1,234' on line 2.*--decimal", {"decimal": "."}, [1234, 17]),
        (column("1,234", "2.5"), "1.234 or 1234", {"decimal": ","}, None),
        (column("1,234", "17"), "1.234 or 1234", {"decimal": ","}, [1.234, 17]),
        (column("0,5", "1.234"), "line 3.*--decimal", {"decimal": ","}, [0.5, 1234]),
        (
            column("2.5", ">10", "3"),
            "'>10' on line 3.*--censored",
            {"censored": "bound"},
            [2.5, 10, 3],
        ),
        (column("2.5", "< 1", "3"), "--censored", {"censored": "missing"}, [2.5, None, 3]),
        (
            column("2.5", "1e99", "inf", "4", "3"),
            "line 3",
            {"censored": "missing"},
            [2.5, None, None, 4, 3],
        ),
        (
            column("yes", "no", "maybe"),
            "'maybe' on line 4.*--kind",
            {"kind": "multiclass"},
            [2, 1, 0],
        ),
    ],
)
def test_ambiguity_names_its_cause_and_the_option_that_settles_it(
    read, content, said, options, labels
):
    with pytest.raises(ValueError, match=said):
        read(content)
    if labels is None:  # the option contradicts another cell
        with pytest.raises(ValueError, match=r"'2\.5' on line 3"):
            read(content, **options)
    else:
        assert labels_of(read(content, **options)) == labels


def test_thousands_are_read_where_the_cell_itself_settles_it(read):
    assert labels_of(read(column("1,234.5", "1.234,5", "1 234", "−2", "1,000,000"))) == [
        1234.5,
        1234.5,
        1234,
        -2,
        1e6,
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ("12.5", "inactive", "3.2"),
        ("6.1", "(6.2)", "7"),
        ("1 nM", "5 nM") * 3,
        ("2.5", "?!", "?!", "?!", "1.5"),
    ],
)
def test_text_among_amounts_is_neither_a_number_nor_a_class(read, labels):
    with pytest.raises(ValueError, match="no usable number"):
        read(column(*labels))


@pytest.mark.parametrize(
    ("content", "target", "skipped"),
    [
        ("Structure,Name,y\nN/A,a,n.d.\nCC,b,1.5\nCN,c,2.5", "y", [2]),
        ("Formel,Name,y\nCCXC,a,\nCC,b,1.5\nCN,c,2.5", "y", [2]),
        ("CC(C)[Si,\nCC,1.5\nCN,2.5", "column 2", [1]),
        ("Structure,active\nCC,active\nCN,inactive", "active", []),
        ("smiles,Compound No.,Selectivity index\nCC,71,1.5\nCN,23,2.5", "Selectivity index", []),
        ("smiles,y,note\nCC,1,200,\nCN,5.5,\nCO,7.5,", "y", [2]),
        ("smiles,y,\nCC,1.5,retest\nCN,5.5,\nCO,7.5,", "y", []),
    ],
)
def test_header_target_and_shifted_rows_are_told_apart(read, content, target, skipped):
    dataset = read(content)
    assert dataset.task.targets == (target,) and [row.line for row in dataset.skipped] == skipped


def test_several_targets_with_gaps(read):
    content = "id,smiles,NR-a,NR-b,weight\n1,CC,1,,3.5\n2,CN,,no,4.5\n3,CO,0,yes,1.5"
    dataset = read(content, targets=["nr-*"])
    assert (dataset.task.kind, dataset.task.targets) == ("binary", ("NR-a", "NR-b"))
    assert dataset.labels.nan_to_num(9).tolist() == [[1, 9], [9, 0], [0, 1]]
    with pytest.raises(ValueError, match="--kind regression"):
        read(content, targets=["*"])


def test_no_row_is_lost_without_a_word(read):
    lines = [
        "smiles,y",
        "C(C,1",
        ",0",
        "CCé,1",
        "CC O,1",
        "CCO,1,5",
        "C" * 1001 + ",1",
        "CCN,1",
        "CCC,0",
        "Total,57",
    ]
    dataset = read("\n".join(lines))
    assert dataset.smiles == ("CCN", "CCC") and dataset.task.kind == "binary"
    reasons = {row.line: row.reason for row in dataset.skipped}
    words = {
        2: "cannot read",
        3: "empty",
        4: "'é'",
        5: "space",
        6: "more cells",
        7: "1,000 atoms",
        10: "cannot",
    }
    assert reasons.keys() == words.keys() and all(words[n] in reasons[n] for n in words)
    with pytest.raises(ValueError, match="line 3: a quotation mark is not closed"):
        read('name,smiles,y\na,CC,1\n"b,CCO,0\nc,CCN,1\nd,CCC,0\n')


def test_duplicates_share_a_part_and_conflicts_are_reported(read, bace):
    rewritten = [Chem.MolToSmiles(Chem.MolFromSmiles(s), rootedAtAtom=5) for s in bace.smiles[::15]]
    rows = [[s, i % 2] for i, s in enumerate(bace.smiles[::15])] + [
        [s, i % 2 or i == 4] for i, s in enumerate(rewritten)
    ]
    dataset, n = read(text_of([["smiles", "y"], *rows])), len(rewritten)
    for ids in dataset.split.values():
        assert len(ids) and set(ids[ids < n].tolist()) == set((ids[ids >= n] - n).tolist())
    (conflict,) = [note for note in dataset.notes if "Conflicting" in note]
    assert f"lines 6, {n + 6}" in conflict


def test_molecules_without_rings_still_get_three_parts(read):
    dataset = read(column(*[i % 2 for i in range(40)]))
    assert [len(ids) for ids in dataset.split.values()] == [32, 4, 4]
    assert "molecule by molecule" in dataset.notes[0]


def test_embedded_table_reads_as_the_embedded_data_set(bace):
    dataset = read_molecules(example_table())
    assert dataset.task == bace.task and dataset.smiles == bace.smiles
    assert_close((dataset.labels, dataset.split), (bace.labels, bace.split))


@needs_tables
def test_bbbp_lists_its_11_bad_rows_and_keeps_every_other_label_with_its_molecule():
    dataset = read_molecules(table_path("BBBP.csv"), targets=["p_np"])
    with table_path("BBBP.csv").open(encoding="utf-8") as file:
        rows = {
            line: (r["smiles"], float(r["p_np"])) for line, r in enumerate(csv.DictReader(file), 2)
        }
    bad = [line for line, (text, _) in rows.items() if Chem.MolFromSmiles(text) is None]
    assert [row.line for row in dataset.skipped] == bad and len(bad) == 11
    kept = [row for line, row in rows.items() if line not in bad]
    assert list(zip(dataset.smiles, dataset.labels[:, 0].tolist(), strict=True)) == kept


def test_limits_refuse_clearly(read, monkeypatch):
    for length in (100_001, 200_000):
        with pytest.raises(ValueError, match="line 3: a cell has more than the limit"):
            read(f"smiles,y,note\nCC,1,\nCCO,0,{'x' * length}")
    monkeypatch.setattr("gtutor.datasets.reading.files.MAX_BYTES", 3000)
    text = column(*[1] * 100)
    for content in (text, gzip.compress(text.encode()), xlsx(rows_with(YES_NO))):
        with pytest.raises(ValueError, match="unpacks to more than the limit"):
            read(content)


JUNK = [b"", b"\0", b"\xff", b"9" * 400, *(bytes([byte]) for byte in b'"\n,;\r[%e. >')]
CUTS = st.tuples(st.integers(0, 10**4), st.sampled_from([0, 1, 9, 10**6]), st.sampled_from(JUNK))


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(labels=st.sampled_from([NUMBERS, YES_NO]), cuts=st.lists(CUTS, min_size=1, max_size=4))
def test_damaged_table_gives_a_result_or_our_own_error(read, form, labels, cuts):
    content = FORMS[form][0](rows_with(labels))
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for place, length, junk in cuts:
        at = place % (len(data) + 1)
        data[at : at + length] = junk
    try:
        dataset = read(bytes(data))
    except ValueError as error:
        assert type(error) is ValueError and ("t.csv" in str(error) or "--target" in str(error))
    else:
        assert len(dataset.smiles) == len(dataset) == sum(map(len, dataset.split.values()))
        assert not dataset.labels.isinf().any()
