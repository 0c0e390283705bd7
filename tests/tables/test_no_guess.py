"""Where two readings give different labels, the reader stops. What was made is never replaced."""

import io
import threading

import openpyxl
import pytest

from gtutor import Graph
from gtutor.cli.learners_copy import copy_lessons
from gtutor.datasets import from_graphs, read_molecules
from gtutor.exercises import progress
from gtutor.models import build_model
from gtutor.training import load_pretrained, save_model
from gtutor.workflow import Interrupted, train_and_score
from tests.classroom.classes import read_csv
from tests.tables.files import column, labels_of, run, text_of

RINGS = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCOC1", "c1ccsc1", "C1CCNCC1", "C1CC1", "c1ccoc1"]
MOLECULES = [f"{first}{'C' * n}{last}" for first in RINGS for last in RINGS for n in (1, 2)]


def table(header, *columns):
    return text_of([["smiles", *header.split(",")], *zip(MOLECULES, *columns, strict=False)])


@pytest.mark.parametrize("header", ["IC50,SD,Units", "IC50,n,Result units", "IC50,IC50 SD,"])
def test_a_unit_reaches_its_value_across_other_columns(read, header):
    content = table(header, [12.5, 3.5], [1.1, 2.2], ["nM", "uM"])
    with pytest.raises(ValueError, match="units are mixed"):
        read(content, targets="IC50")
    assert labels_of(read(content, targets="IC50", unit="nM")) == [12.5, 3500]


def test_full_width_digits_and_units_are_the_usual_ones(read):
    content = table("IC50,Units", ["１２．５", "3.5", "4.5"], ["nM", "ｎＭ", "nM."])
    assert labels_of(read(content)) == [12.5, 3.5, 4.5]


def test_each_of_two_values_has_the_unit_that_is_named_for_it_or_beside_it(read):
    for header in ("IC50,Units,Ki,Units", "IC50,IC50 units,Ki,Ki units"):
        content = table(header, [1.5, 2.5], ["nM", "uM"], [3.5, 4.5], ["uM", "uM"])
        assert labels_of(read(content, targets="Ki")) == [3.5, 4.5]
        assert labels_of(read(content, targets="IC50", unit="nM")) == [1.5, 2500]


@pytest.mark.parametrize(
    ("header", "target"),
    [("IC50,Relation,MW", "IC50"), ("pIC50,IC50 relation,IC50", "pIC50")],
)
def test_a_bound_is_never_trained_as_exact(read, header, target):
    content = table(header, [5.5, 4.5], ["=", ">"], [212.5, 340.2])
    with pytest.raises(ValueError, match="--censored"):
        read(content, targets=target)
    assert labels_of(read(content, targets=target, censored="missing")) == [5.5, None]


def test_a_misspelt_class_stops_the_run_in_a_file_and_in_python(read):
    labels = ["toxic", "safe"] * 10 + ["toxc"]
    with pytest.raises(ValueError, match="'toxc' on line 22"):
        read(column(*labels))
    assert labels_of(read(column(*labels), censored="missing"))[-3:] == [1, 0, None]
    assert read(column(*labels), kind="multiclass").task.classes == 3
    with pytest.raises(ValueError, match=r"\[20\] are 'toxc'"):
        from_graphs([Graph.from_smiles("C")] * 21, labels)


def test_nt_beside_toxic_may_be_a_class_or_a_gap(read):
    content = column(*["toxic", "very toxic", "NT"] * 2)
    with pytest.raises(ValueError, match=r"'NT' on line 4.*lines 4, 7"):
        read(content)
    assert labels_of(read(content, censored="missing")) == [0, 1, None] * 2


@pytest.mark.parametrize("no", ["inactive", "non-binder", "decoy"])
def test_labels_mean_the_same_in_python_as_in_a_file(read, no):
    labels = ["Active", no, "active", "NA", no.upper(), "n.d."] * 3
    ours = from_graphs([Graph.from_smiles("C")] * len(labels), labels)
    assert labels_of(ours) == labels_of(read(column(*labels))) == [1, 0, 1, None, 0, None] * 3


def test_a_workbook_is_read_as_it_is_shown(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "smiles", "inhibition"], [123, "CCO", 0.45], [7, "CCN", 0.01234]]:
        book.active.append(row)
    for id_, _, share in book.active.iter_rows(min_row=2):
        id_.number_format, share.number_format = "000000", "0.0%"
    book.save(buffer := io.BytesIO())
    assert labels_of(read(column("45%", "1.234%"))) == labels_of(read(buffer.getvalue()))
    save_model(load_pretrained("bace"), tmp_path / "m")
    assert run("predict", tmp_path / "m", tmp_path / "t.csv", "--out", tmp_path / "p.csv") == 0
    assert [row["id"] for row in read_csv(tmp_path / "p.csv")] == ["000123", "000007"]
    with pytest.raises(ValueError, match="percentage or a fraction"):
        read(column("45%", "0.3"))


def test_predictions_name_their_class_and_keep_a_faulty_first_row_and_an_edit(read, tmp_path):
    data = read(
        table("herg,ames", ["blocker", "safe"] * 2, ["toxic", "non-toxic"] * 2), targets="*"
    )
    save_model(build_model("gt", data), tmp_path / "m")
    (new := tmp_path / "new.csv").write_text("compound 1,XXX\ncompound 2,CCO\ncompound 3,CCN\n")
    command = ["predict", tmp_path / "m", new, "--out", out := tmp_path / "p.csv"]
    assert run(*command) == run(*command) == 0 and not list(tmp_path.glob("p-*"))
    rows = read_csv(out)
    assert [bool(row["reason"]) for row in rows] == [True, False, False]
    assert list(rows[0])[2:4] == [
        "prediction: herg, probability of safe",
        "prediction: ames, probability of toxic",
    ]
    out.write_text(edited := "".join(f"{line},mine\n" for line in out.read_text().splitlines()))
    assert run(*command) == 0 and (tmp_path / "p-before-1.csv").read_text() == edited


def test_the_split_shares_out_the_labelled_rows(read):
    data = read(table("y", ["" if i % 5 < 2 and i > 20 else i + 0.5 for i in range(128)]))
    labelled = [int((~data.labels[ids].isnan()).sum()) for ids in data.split.values()]
    assert labelled == pytest.approx([share * sum(labelled) for share in (0.8, 0.1, 0.1)], abs=2)


def test_a_table_that_is_too_small_to_split_says_so_when_it_is_read(read):
    assert "Add labelled molecules" in " ".join(read(column(0, 1, 0, 1)).notes)
    assert "too small" not in " ".join(read(table("y", [0, 1] * 64)).notes)


def test_a_few_huge_values_get_the_advice_to_take_the_logarithm(read):
    values = [20000.5 if i % 25 == 7 else 1.5 + i / 4 for i in range(100)]
    assert "--log" in " ".join(read(table("y", values)).notes)


@pytest.mark.parametrize(
    ("other", "why"), [("[2H]C([2H])([2H])O", "isotopes"), ("CO.Cl", "salts"), ("O[CH3:1]", "")]
)
def test_the_note_on_duplicates_says_why_they_count_as_one(read, other, why):
    notes = read(f"smiles,y\nCO,1.5\n{other},2.5\n", strip_salts=True).notes
    (note,) = [note for note in notes if "Conflicting" in note]
    assert f"only in {why}" in note if why else "only in" not in note


def test_python_is_told_of_bad_rows_and_no_finished_model_is_replaced(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text(table("y", [i / 2 for i in range(128)]) + "C(,1\n")
    train_and_score(path, "mlp", epochs=1, out=(out := tmp_path / "m.safetensors"))
    assert "Skipped line 130" in capsys.readouterr().out
    finished = out.read_bytes()

    def interrupt(progress):
        if progress.valid is not None:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted, match="m-interrupted-1"):
        train_and_score(read_molecules(path), "mlp", epochs=3, out=out, callback=interrupt)
    assert out.read_bytes() == finished
    train_and_score(read_molecules(path), "mlp", epochs=1, seed=1, out=out)
    assert (tmp_path / "m-before-1.safetensors").read_bytes() == finished != out.read_bytes()


def test_two_copies_of_the_lessons_at_once_make_one(tmp_path):
    runs = [threading.Thread(target=copy_lessons, args=[tmp_path / "both"]) for _ in range(2)]
    for each in runs:
        each.start()
    for each in runs:
        each.join()
    assert len(list((tmp_path / "both").iterdir())) == len(copy_lessons(tmp_path / "alone"))


def test_a_progress_file_that_is_nested_too_deep_is_damaged(tmp_path):
    (tmp_path / progress.FILE).write_text("[" * 100_000)
    with pytest.raises(progress.Damaged):
        progress.read(tmp_path)


def test_pythons_none_among_classes_may_be_a_class_or_a_gap(read):
    content = column(*["mild", "severe", "None"] * 5)
    with pytest.raises(ValueError, match=r"'None' on line 4.*--kind multiclass"):
        read(content)
    assert labels_of(read(content, censored="missing")) == [0, 1, None] * 5
    assert labels_of(read(content, kind="multiclass")) == [0, 2, 1] * 5
    assert labels_of(read(column(*["toxic", "None"] * 5))) == [1, 0] * 5


@pytest.mark.parametrize("slip", [2, 11])
@pytest.mark.parametrize("censored", [None, "bound"])
def test_a_stray_number_among_0s_and_1s_stops_the_run(read, slip, censored):
    content = column(*[0, 1] * 10, slip)
    with pytest.raises(ValueError, match=f"'{slip}' on line 22"):
        read(content, censored=censored)
    assert labels_of(read(content, kind="regression"))[-1] == slip


@pytest.mark.parametrize("units_first", [False, True])
def test_columns_of_one_name_go_by_the_side_on_which_all_of_them_have_numbers(read, units_first):
    pairs = [
        (("IC50", [5.5, 4.5]), ("Units", ["nM", "uM"])),
        (("Ki", [1.5, 2.5]), ("Units", ["nM", "nM"])),
    ]
    names, cells = zip(
        *(x for pair in pairs for x in pair[:: -1 if units_first else 1]), strict=True
    )
    content = table(",".join(names), *cells)
    assert labels_of(read(content, targets="IC50", unit="nM")) == pytest.approx([5.5, 4500])
    assert labels_of(read(content, targets="Ki")) == [1.5, 2.5]
    either = table(",".join(["MW", *names, "logP"]), [46.1, 45.1], *cells, [0.1, 0.2])
    with pytest.raises(ValueError, match="could belong to 'IC50'"):
        read(either, targets="IC50")


@pytest.mark.parametrize(
    "lines",
    [
        ["smiles a b", "CC 1.5 2.5", "CN 3.5 4.5", "CO 5.5"],
        ["smiles a b", "CC yes no", "CN no yes", "CO yes"],
        ["smiles a name b", "CC 1.5 x 2.5", "CN 3.5 y 4.5", "CO z 5.5"],
    ],
)
def test_a_gap_between_spaces_shifts_no_label(read, lines):
    dataset = read("\n".join(lines), targets=["a", "b"])
    assert dataset.smiles == ("CC", "CN")
    assert [(row.line, "fewer cells" in row.reason) for row in dataset.skipped] == [(4, True)]


def test_a_names_number_is_no_label(read):
    content = "smiles name y\nCC compound 11 5.5\nCN compound 12\nCO aspirin 7"
    assert labels_of(read(content)) == [5.5, None, 7]
