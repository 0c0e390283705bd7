from types import SimpleNamespace

import pytest
import torch

from gtutor import Graph, keys
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.plots.layout import layout
from gtutor.training import Recipe, train
from gtutor.widgets import LiveCurve, TableUpload, widget
from gtutor.widgets.controls import slider
from gtutor.widgets.panel import Panel
from tests.helpers import needs_molhiv
from tools.build_lessons import sources
from tools.drive_widgets import check_controls, drive, panels_of

WIDGETS = keys.functions("widgets")
WITH_DOWNLOADS = [path for path in sources() if "load_or_fall_back(" in path.read_text("utf-8")]


@pytest.mark.parametrize("source", WITH_DOWNLOADS, ids=lambda path: path.stem)
def test_widgets_also_draw_when_the_lesson_falls_back_to_bace(source, no_data):
    """With their real data, the widgets of every lesson are driven under nbval: see conftest.py."""
    panels = panels_of(source)
    assert set(panels) == set(keys.functions("widgets", source.name[:2]))
    check_controls(panels)


def test_error_in_a_callback_is_shown_and_raised_and_then_cleared():
    panel = Panel(
        lambda n: figure("bars", ["x"], {"y": [1 / n]}, title="t", ylabel="y"),
        n=slider("n", 0, 2, 1),
    )
    with pytest.raises(ZeroDivisionError):
        drive(panel)
    assert "ZeroDivisionError" in panel.error.value
    panel.controls["n"].value = 2
    assert panel.error.value == ""


def test_upload_takes_both_ipywidgets_forms_and_replaces_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    upload = TableUpload()
    upload._receive(SimpleNamespace(new={"../t.csv": {"content": b"old"}}))
    upload._receive(SimpleNamespace(new=({"name": "t.csv", "content": memoryview(b"new")},)))
    assert upload.path.read_bytes() == b"new" and "uploads/2-t.csv" in upload._reply.value
    assert (tmp_path / "uploads" / "t.csv").read_bytes() == b"old"


def test_redraw_button_draws_new_features():
    seeds = []
    panel = WIDGETS["04.features"](
        lambda *args: seeds.append(args[-1]) or (torch.eye(2), torch.eye(2), 0, 1)
    )
    for _ in range(2):
        panel.row.children[-1].click()
    assert seeds == [0, 1, 2]


def test_node_sliders_follow_the_size_of_the_chosen_graph():
    graphs = {"large": Graph(range(19), range(1, 20), 20), "small": Graph([0], [1], 2)}
    panel = WIDGETS["05.paths"](graphs, lambda name, k, i, j: ([0], [i, j], [i, 0, j]))
    panel.controls["name"].value = "small"
    assert panel.controls["j"].max == panel.controls["j"].value == 1 and panel.error.value == ""


def test_live_curve_fills_its_bar_and_redraws_after_each_epoch(tiny):
    curve, pictures = LiveCurve(), set()
    curve._image.observe(lambda change: pictures.add(bytes(change.new)), "value")
    train(build_model("gt", tiny), tiny, Recipe(epochs=2, batch_size=16), callback=curve)
    assert curve._bar.value == curve._bar.max == 6 and len(pictures) == 3


def test_molecule_is_drawn_with_its_elements_and_double_bonds():
    drawing = layout(Graph.from_smiles("[NH3+]Cc1ccccc1C#N"))
    assert [group for group in drawing.groups if group] == ["NH₃⁺", "N"]
    assert sorted(order for *_, order in drawing.bonds) == [1] * 6 + [2] * 3 + [3]


@pytest.mark.parametrize(
    "graph", [Graph([0, 1], [1, 2], 4), Graph([], [], 1), Graph.from_smiles("*.[Na+]")], ids=str
)
def test_odd_graphs_can_be_drawn(graph):
    picture = figure("molecules", {"g": graph}, values=[torch.ones(graph.num_nodes)], title="t")
    assert picture.png().startswith(b"\x89PNG")


@needs_molhiv
def test_metal_complexes_of_molhiv_can_be_laid_out(molhiv):
    metals = [i for i, text in enumerate(molhiv.smiles) if "[Al" in text or "[Cu" in text]
    assert len(metals) > 50
    for i in metals:
        assert len(layout(molhiv.graph.select([i])).xy) == molhiv.graph.sizes[i]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="Choose bars"):
        figure("pie")
    with pytest.raises(ValueError, match=r"01\.query"):
        widget("pie")
    with pytest.raises(ValueError, match="a number for each node"):
        figure("molecules", {"g": Graph.from_smiles("CC")}, values=[[1]], title="t")


def test_live_curve_draws_each_validation_at_its_own_epoch(tiny, monkeypatch):
    pictures = []
    monkeypatch.setattr("gtutor.widgets.live_curve.set_image", lambda _, p: pictures.append(p))
    recipe = Recipe(epochs=12, validate_every=5)
    history = train(build_model("gcn", tiny), tiny, recipe, callback=LiveCurve())
    curve = pictures[-1].axes[1].lines[0]
    assert list(curve.get_xdata()) == [1, 6, 11, 12]
    assert list(curve.get_ydata()) == [report.valid for report in history]
