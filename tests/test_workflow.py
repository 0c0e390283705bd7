import pytest

from gtutor.datasets import example_table
from gtutor.workflow import open_dataset, train_and_score


@pytest.mark.parametrize("name", ["bace", "=a.csv"])
def test_table_is_never_named_like_a_data_set_or_a_formula(name, tmp_path):
    (tmp_path / name).write_text("smiles,y\nCCO,1\nCCN,0\n")
    assert open_dataset(tmp_path / name).name == f"./{name}"


@pytest.mark.parametrize(("model", "advised"), [("gcn", True), ("gt+forest", False)])
def test_report_names_the_blend_where_a_forest_validates_better(model, advised, tmp_path):
    lines = example_table().read_text().splitlines()
    (path := tmp_path / "t.csv").write_text("\n".join([lines[0], *lines[1::4]]))
    report = train_and_score(path, model, epochs=1).report
    assert ("--model gt+forest" in str(report)) == advised
    assert "the forest 0." in report.advice or "the Gaussian process 0." in report.advice
