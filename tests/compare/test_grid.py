"""`gtutor compare`: its file, resuming after a kill, and a cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from gtutor.cli import main
from gtutor.compare import grid
from gtutor.compare.results_file import Cell, ResultsFile
from gtutor.models.registry import MODELS
from gtutor.training import run_cell


@pytest.fixture
def out(tmp_path):
    return tmp_path / "grid.csv"


@pytest.fixture
def compare(out, tiny, monkeypatch):
    real = grid.load
    monkeypatch.setattr(grid, "load", lambda name: tiny if name == "bace" else real(name))

    def run(arguments=""):
        defaults = "compare --datasets BACE --models gcn --seeds 2 --budget 0.01"
        return main([*defaults.split(), "--out", str(out), *arguments.split()])

    return run


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(out, *more):
    arguments = "-m gtutor compare --datasets bace --models gcn gt --seeds 4 --budget 0.1"
    return subprocess.Popen([sys.executable, *arguments.split(), "--out", out, *more])


def test_each_row_is_what_run_cell_gives(compare, out, tiny, capsys):
    assert compare("--json") == 0 and json.loads(capsys.readouterr().out) == {"ok": 2}
    for row in pd.read_csv(out).itertuples():
        wanted = run_cell(tiny, "gcn", row.seed, budget=0.01)
        assert (row.valid, row.test) == pytest.approx((wanted["valid"], wanted["test"]), abs=1e-4)
        assert (row.dataset, row.steps, row.trivial, row.format_version) == ("bace", 4, 0.5, 2)


def test_refused_failed_and_unavailable_cells_have_reasons_and_are_tried_again(
    compare, out, no_data, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setitem(MODELS["sat"].__init__.__kwdefaults__, "max_nodes", 5)
        patch.setitem(MODELS, "gt", lambda features, *, width=0, layers=0: 1 / 0)
        assert compare("--datasets bace cora --models gt sat gcn --seeds 1") == 0
    table = pd.read_csv(out).set_index(["dataset", "model"])
    assert table.status["bace"].to_dict() == {"gcn": "ok", "gt": "failed", "sat": "refused"}
    assert "ZeroDivision" in table.reason["bace", "gt"] and "lsat" in table.reason["bace", "sat"]
    assert set(table.status["cora"]) == {"unavailable"} and str(no_data) not in out.read_text()
    assert compare("--models gt sat gcn --seeds 1") == 0
    table = pd.read_csv(out)
    assert len(table) == 6 and table.query("dataset == 'bace'").reason.isna().all()


def test_file_saved_by_a_spreadsheet_keeps_its_rows_and_notes(compare, out):
    compare()
    table = pd.read_csv(out).assign(note=["é, mine", "b"], test=[0.123, 0.456])
    table.to_csv(out, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert compare("--seeds 3") == 0
    after = pd.read_csv(out)
    assert after.note[:2].tolist() == ["é, mine", "b"] and after.test[:2].tolist() == [0.123, 0.456]
    assert after.seed.tolist() == [0, 1, 2]


def test_cut_last_line_is_run_again(compare, out):
    compare()
    wanted = pd.read_csv(out).test.tolist()
    out.write_bytes(out.read_bytes()[:-45])
    assert compare() == 0 and pd.read_csv(out).test.tolist() == wanted


def test_two_runs_on_one_file_keep_each_others_rows(out):
    files = ResultsFile(out, 1.0), ResultsFile(out, 1.0)
    for seed, file in enumerate(files):
        file.add(Cell("bace", "gcn", seed), {"status": "ok"})
    files[1].add(Cell("bace", "gcn", 0), {"status": "failed"})
    assert pd.read_csv(out).status.tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "smiles,active\nC,1\n", "no column 'dataset'"),
        (lambda text: text.replace(",", ";"), "among commas"),
        (lambda text: text.replace(",2\n", ",3\n"), "newer gtutor"),
        (lambda text: text.replace(",0.01,", ",0.5,"), "--budget 0.5"),
        (lambda text: text.replace("gcn,0,", "gcn,", 1), "line 2"),
        (lambda text: text.replace("gcn,1,", "gcn,0,"), "same cell"),
        (lambda text: text.replace("\n", ",note,note\n"), "same name"),
    ],
)
def test_file_that_cannot_be_added_to_is_left_alone(compare, out, change, message, capsys):
    compare()
    out.write_text(before := change(out.read_text()))
    assert compare("--seeds 3") == 2
    assert message in capsys.readouterr().err and out.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--models gcn gat", "no model 'gat'"),
        ("--datasets bace qm9", "no data set 'qm9'"),
        ("--seeds 0", "--seeds must be"),
        ("--budget nan", "budget must be"),
        ("--device abacus", "device 'abacus'"),
        ("--out no/such/folder/x.csv", "folder that exists"),
        ("--scheduler nonsense://x", "Dask"),
    ],
)
def test_mistake_is_named_before_any_training(compare, out, arguments, message, capsys):
    assert compare(arguments) == 2
    assert message in capsys.readouterr().err and not out.exists()


def test_run_resumes_after_a_kill(out):
    first = start(out)
    wait_for(out.exists)
    first.kill()
    first.wait()
    before = out.read_text().splitlines()
    assert len(before) < 9 and start(out).wait() == 0
    after = out.read_text().splitlines()
    assert set(before) < set(after) and len(after) == 9


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
@pytest.mark.before_release
def test_cluster_finishes_the_grid_when_a_busy_worker_is_killed(out, bace):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        pids, run = client.run(os.getpid), start(out, "--scheduler", cluster.scheduler_address)
        wait_for(out.exists)
        victim = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(pids[victim], signal.SIGKILL)
        assert run.wait(240) == 0
        assert victim not in client.scheduler_info()["workers"]
    table = pd.read_csv(out)
    assert table.status.tolist() == ["ok"] * 8
    assert table.test[0] == pytest.approx(run_cell(bace, "gcn", 0, budget=0.1)["test"], abs=1e-4)
