"""Write one file of each stored format, with the gtutor that is on the path.

    python -m tests.stored.write_fixtures /course && mv /course tests/fixtures/COMMIT

Run it once, on a commit that is being released. What it wrote is never written again. A term
records its downloads' paths, hence the neutral folder. It needs the extra `browser`, since the
report's own page saves the marks.
"""

import contextlib
import json
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import torch

import start
from gtutor.cli import main
from gtutor.datasets import load, read_molecules
from gtutor.models import build_model
from gtutor.models.registry import MODELS, options_of
from gtutor.training import (
    Recipe,
    calibrate,
    nearest_similarity,
    predict,
    remember_molecules,
    save_model,
    train,
)
from gtutor.widgets import TableUpload
from tests.stored.inputs import OWN, SMILES, inputs, node_tasks, register_own
from tools.browser import chromium

WITH_FOREST = ("gt-distilled", "gt+forest")
SWITCHED = ("gt", "lsat", "gps", "sapdgt", "gine", "graphormer")  # also with each switch turned


def tables():
    rows = [f"{text},{100 + 3 * len(text)},{'abc'[len(text) % 3]}" for text in load("bace").smiles]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        table.write_text("\n".join(["smiles,mass,kind", *rows[::25]]))
        return {
            "regression": read_molecules(table, targets="mass"),
            "log": read_molecules(table, targets="mass", log=True, strip_salts=True),
            "classes": read_molecules(table, targets="kind"),
        }


def runs():
    """A file's name, its model, the data and the options."""
    bace, nodes, table = load("bace").sample(48, 24, 24), node_tasks(), tables()
    for name in [*MODELS, *(body.__name__ for body in OWN)]:
        yield f"molecules-binary-{name}", name, bace, {}
        if name not in WITH_FOREST:
            yield f"numbers-smoothed-{name}", name, nodes["numbers"], {}
    for name in SWITCHED:
        switches = {key: x for key, x in options_of(MODELS[name]).items() if isinstance(x, bool)}
        turned = {key: not x for key, x in switches.items() if key not in ("gnn", "distance_bias")}
        yield f"molecules-switched-{name}", name, bace, turned
    yield "molecules-matrix-sgformer", "sgformer", bace, {"attention": "matrix"}
    yield "molecules-walks-sgformer", "sgformer", bace, {"encoding": "random_walk"}
    yield "identity-gt", "gt", nodes["identity"], {}
    yield "molecules-regression-gt", "gt", table["regression"], {}
    yield "molecules-log-gps", "gps", table["log"], {}
    yield "molecules-classes-gt+forest", "gt+forest", table["classes"], {}


def write_checkpoints(folder):
    folder.mkdir()
    register_own()
    predictions, similarities = {}, {}
    for stem, name, dataset, options in runs():
        width = 4 if name in WITH_FOREST else 8
        model = build_model(name, dataset, width=width, layers=2, **options)
        if "smoothed" in stem:
            model.smoothing = 10
        ratio = {"negatives_per_positive": 1} if "binary" in stem else {}
        train(model, dataset, Recipe(epochs=15, learning_rate=0.03, **ratio))
        path = folder / f"{stem}.safetensors"
        if dataset.reading:
            calibrate(model, dataset)
            remember_molecules(model, dataset)
            similarities[path.name] = nearest_similarity(model, SMILES).tolist()
        save_model(model, path)
        predictions[path.name] = predict(model, inputs()[stem.split("-")[0]]).tolist()
    (folder / "predictions.json").write_text(json.dumps(predictions) + "\n")
    (folder / "similarities.json").write_text(json.dumps(similarities) + "\n")


def hand_in(name, answers):
    with zipfile.ZipFile(name, "w") as download:
        for student, answer in answers.items():
            text = Path("handouts", f"{student}.ipynb").read_text("utf-8")
            text = text.replace("raise NotImplementedError", f"return {answer}")
            text = text.replace("summed = None", "summed = numbers.sum()")
            text = text.replace("*Double-click this cell, and write here.*", f"It is {answer}.")
            download.writestr(f"{student}.ipynb", text)


def mark_in_the_report(fields, out):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path("grades-report.html").resolve().as_uri())
        for label, text in fields.items():
            page.get_by_label(label).fill(text)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save the marks").click()
        download.value.save_as(out)


def write_class():
    """A term: a download, marks, a later one with a resubmission, and marks not yet taken in."""
    guide = (start.ROOT / "docs" / "teaching.md").read_text("utf-8")
    Path("mine.py").write_text("# %%" + guide.split("```python\n# %%")[1].split("```")[0])
    Path("roster.csv").write_text("id\nada\nbo\ncy\ndi\n")
    main(["assign", "mine.py", "--roster=roster.csv", "--out=handouts"])
    hand_in("first.zip", {"ada": "2 * x", "bo": "2 * x.abs()"})
    hand_in("later.zip", {"bo": "x + x", "cy": "x * x"})
    options = ["--roster=roster.csv", "--out=grades.csv"]
    main(["grade", "mine.py", "first.zip", *options])
    marks = {"points of ada": "2.5", "comment for ada": "Très bien", "points of bo": "1"}
    mark_in_the_report(marks, "grades-marks.json")
    main(["grade", "mine.py", "later.zip", *options])
    mark_in_the_report({"points of cy": "3"}, "new-marks.json")
    Path("handouts/di.ipynb").rename("handout.ipynb")
    for made in ("handouts", "grades-feedback"):
        shutil.rmtree(made)
    for made in ("grades-report.html", "first.zip"):  # grades-term/ has a copy of that download
        Path(made).unlink()


def write_learners_folder():
    """Lesson 0 alone, which the learner has renamed and begun, and an uploaded table."""
    main(["lab", ".", "--copy-only"])
    first, *others = sorted(Path().glob("*.ipynb"))
    text = first.read_text("utf-8").replace("  raise NotImplementedError", "  return x[index]", 1)
    Path("my first lesson.ipynb").write_text(text, "utf-8")
    for path in [first, *others]:
        path.unlink()
    for content in ("c21pbGVzLHkKQ0NPLDEK", "c21pbGVzLHkKQ0NOLDIK"):  # two tables of one name
        TableUpload()._receive("mine.csv", 15, 0, content)


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    out.mkdir()
    torch.manual_seed(0)
    write_checkpoints(out / "checkpoints")
    for name, write in {"class": write_class, "my-course": write_learners_folder}.items():
        (out / name).mkdir()
        with contextlib.chdir(out / name):
            write()
    cells = "compare --datasets bace --models gcn gps --seeds 1 --budget 0.01 --out"
    main([*cells.split(), str(out / "results.csv")])
    start.MARKER = out / "gtutor-environment.json"
    start.write_marker(kind="pip", path="/course/.venv", recipes=start.fingerprint())
