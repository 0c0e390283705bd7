"""From bytes to text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gtutor.cli import main
from gtutor.datasets import read_molecules
from gtutor.datasets.reading.rows import read_rows
from gtutor.training import load_pretrained, save_model

WESTERN = ["", "a", "µM", "Müller", "Très bien", "°C", "Ångström", "“so”", "5 €"]
OTHERS = ["Иван", "Хорошо", "αβ", "Δ G", "阿司匹林", "Łukasz"]
RUSSIAN = "smiles;название;активность\nCCO;этиловый спирт;0\nCCN;этиламин;1\nCCC;пропан;1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@settings(max_examples=150)
@given(data=st.data())
def test_text_in_an_encoding_that_needs_no_naming_comes_back_as_it_was(
    encoding, data, tmp_path_factory
):
    words = WESTERN + OTHERS if encoding in ("utf-8", "utf-8-sig", "utf-16") else WESTERN
    cells = data.draw(st.lists(st.sampled_from(words), min_size=1, max_size=12))
    rows = [["student", "comment"], *([f"s{i}", cell] for i, cell in enumerate(cells))]
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    path.write_bytes("".join(f"{a},{b}\r\n" for a, b in rows).encode(encoding))
    assert [row.cells for row in read_rows(path, "student".__eq__)] == rows


def test_an_encoding_can_be_named(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(RUSSIAN.encode("cp1251"))
    for encoding, said in [("klingon", "as klingon"), ("utf-8", "as utf-8")]:
        with pytest.raises(ValueError, match=said):
            read_molecules(path, encoding=encoding)
    assert read_molecules(path, encoding="cp1251").task.targets == ("активность",)


@pytest.mark.parametrize(
    ("encoding", "target"),
    [("cp1251", "активность"), ("gbk", "溶解度"), ("cp932", "溶解度のデータ")],
)
def test_a_table_in_another_alphabet_is_recognised(read, encoding, target):
    content = f"smiles,{target}\nCCO,1.5\nCCN,2.5\nCCC,4\n"
    assert read(content.encode(encoding)).task.targets == (target,)


def test_commands_take_the_encoding(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_bytes(RUSSIAN.encode("cp1251"))
    save_model(load_pretrained("bace"), "m")
    assert main(["predict", "m", "t.csv", "--encoding", "cp1251", "--out", "p.csv"]) == 0
    assert "CCO,этиловый спирт,0," in (tmp_path / "p.csv").read_text("utf-8")
    assert main(["train", "t.csv", "--encoding", "cp1251"]) == 2  # three molecules are too few
    assert "Target (binary): активность" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accent_far_down_a_long_file_is_read_rightly(encoding, tmp_path):
    lines = ["student,comment", *["s,good enough"] * 60_000, "t,Très bien"]
    (path := tmp_path / "t.csv").write_bytes("\r\r\n".join(lines).encode(encoding))
    assert read_rows(path, "student".__eq__)[-1][:2] == (len(lines), ["t", "Très bien"])
