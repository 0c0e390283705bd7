import base64
import contextlib
import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import torch

from gtutor import Graph, keys
from gtutor.cli.lab_extension import WIDGET_VIEW, drop_views
from gtutor.models import build_model
from gtutor.plots import figure
from gtutor.plots.layout import layout
from gtutor.training import Recipe, train
from gtutor.widgets import LiveCurve, TableUpload, explorable, widget
from gtutor.widgets.payload import drawing, levels, plain
from tests.helpers import needs_molhiv
from tools.build_lessons import sources

WIDGETS = keys.functions("widgets")
WITH_DOWNLOADS = [path for path in sources() if "load_or_fall_back(" in path.read_text("utf-8")]


@pytest.fixture
def outputs(monkeypatch):
    shown = []

    def show(data, metadata, **_):
        shown.append({"data": data, "metadata": metadata})

    monkeypatch.setattr(explorable, "show", show)
    return shown


@pytest.mark.parametrize("source", WITH_DOWNLOADS, ids=lambda path: path.stem)
def test_widgets_also_show_when_the_lesson_falls_back_to_bace(source, no_data, outputs, request):
    if request.config.option.journeys:
        pytest.skip("the rehearsal for Colab runs the whole lesson on BACE")
    cells = source.read_text("utf-8").replace("TRAIN = True", "TRAIN = False").split("# %%")
    last = max(number for number, cell in enumerate(cells) if "\nwidget(" in cell)
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile("# %%".join(cells[: last + 1]), source, "exec"), {"__name__": "lesson"})
    torch.set_printoptions(profile="default")
    stills = [output for output in outputs if "image/png" in output["data"]]
    assert len(stills) == sum("\nwidget(" in cell for cell in cells)


@pytest.mark.parametrize("key", WIDGETS)
def test_widget_has_its_module(key):
    assert (explorable.PACKAGE / "lessons" / f"l{key.replace('.', '/')}.js").is_file()


def test_error_in_an_answer_is_sent_to_the_page_and_raised():
    view, sent = explorable.View("widgets/js/quiz.js", {}, lambda n: torch.tensor(1 / n)), []
    view.send = sent.append
    view._handle_custom_msg({"id": "a", "question": {"n": 2}}, [])
    with pytest.raises(ZeroDivisionError):
        view._reply(view, {"id": "b", "question": {"n": 0}}, [])
    assert sent[0] == {"id": "a", "answer": 0.5} and "ZeroDivisionError" in sent[1]["error"]


def test_saved_notebook_loses_our_views_and_nobody_elses(outputs):
    widget("06.extractors", Graph.from_smiles("CCO"))
    theirs = {"data": {WIDGET_VIEW: {}}, "metadata": {}}
    cells = [{"cell_type": "markdown"}, {"outputs": [outputs[0], theirs, {"text": "printed"}]}]
    assert WIDGET_VIEW in outputs[0]["data"]
    drop_views(model={"type": "notebook", "content": {"cells": cells}}, path="x")
    assert set(outputs[0]["data"]) == {"text/plain", "image/png"} and WIDGET_VIEW in theirs["data"]


def test_colab_gets_the_address_of_its_widget_manager(outputs, monkeypatch):
    colab = SimpleNamespace(
        enable_custom_widget_manager=lambda: None, _widgets=SimpleNamespace(_installed_url="there")
    )
    monkeypatch.setitem(sys.modules, "google.colab.output", colab)
    widget("06.extractors", Graph.from_smiles("CCO"))
    assert "there" in json.dumps(outputs[0]["metadata"][WIDGET_VIEW])


def test_data_is_json_whatever_the_numbers():
    data = plain({"a": torch.tensor([0.1, torch.nan, -torch.inf]), 2: (np.int64(3), range(2))})
    assert json.dumps(data, allow_nan=False) == '{"a": [0.1, null, null], "2": [3, [0, 1]]}'


def test_weights_at_one_byte_each_are_right_within_three_per_cent():
    weights = np.geomspace(1e-6, 1, 1000)
    packed = levels([*weights, np.nan], floor=1e-6)
    *steps, gap = base64.b64decode(packed["levels"])
    unpacked = np.exp(packed["low"] + (packed["high"] - packed["low"]) * np.array(steps) / 254)
    assert np.abs(unpacked / weights - 1).max() < 0.03 and gap == 255


@pytest.mark.parametrize(
    "network", [nx.complete_graph(30), nx.empty_graph(40), nx.star_graph(60), nx.empty_graph(1)]
)
def test_no_two_nodes_of_a_drawing_touch(network):
    drawn = drawing(Graph.from_networkx(network))
    gaps = np.linalg.norm(drawn["xy"][:, None] - drawn["xy"], axis=2) + np.eye(len(network))
    assert gaps.min() > 2 * drawn["radius"]


def test_arguments_that_cannot_be_drawn_are_refused():
    with pytest.raises(ValueError, match="1 to 300 nodes"):
        widget("06.extractors", Graph([], [], 301))
    with pytest.raises(ValueError, match="uncharged molecule"):
        widget("03.live", {"a salt": "[Na+].[Cl-]"})
    with pytest.raises(ValueError, match=r"shape \[2, 2\]"):
        widget("01.plane", Graph.from_smiles("CC"), torch.ones(2, 3), torch.ones(2, 3))


def send(upload, name, content, piece=2):
    for offset in range(0, len(content), piece):
        text = base64.b64encode(content[offset : offset + piece]).decode()
        upload._receive(name, len(content), offset, text)


def test_upload_replaces_no_file_and_stays_in_use_until_it_is_dropped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    upload = TableUpload()
    assert upload.path is None
    send(upload, "../t.csv", b"old")
    send(upload, "t.csv", b"newer")
    assert Path("uploads/t.csv").read_bytes() == b"old" and upload.path.read_bytes() == b"newer"
    assert TableUpload().path == upload.path == Path("uploads/2-t.csv")
    upload._receive()
    assert TableUpload().path is upload.path is None and Path("uploads/2-t.csv").exists()


def test_upload_that_is_incomplete_or_gone_is_never_passed_over(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    upload = TableUpload()
    upload._receive("t.csv", 9, 0, "YWJj")
    with pytest.raises(ValueError, match="was lost"):
        upload._receive("t.csv", 9, 6, "YWJj")
    assert upload.path is None
    send(upload, "t.csv", b"whole")
    upload.path.unlink()
    assert TableUpload().path is None and "no longer there" in capsys.readouterr().out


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


def test_live_curve_fills_its_bar_and_has_each_validation_at_its_own_epoch(tiny):
    curve, recipe = LiveCurve(), Recipe(epochs=12, validate_every=5)
    history = train(build_model("gcn", tiny), tiny, recipe, callback=curve)
    epochs, scores = zip(*curve._view.data["curves"][1]["points"], strict=True)
    assert epochs == (1, 6, 11, 12) and curve._view.data["done"] == 1
    assert scores == pytest.approx([report.valid for report in history])
