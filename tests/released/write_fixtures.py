"""Write one file of each stored format, with the gtutor that is on the path.

    python -m tests.released.write_fixtures tests/fixtures/COMMIT

Run it once, on a commit that is being released. What it wrote is never written again.
"""

import json
import shutil
import sys
from pathlib import Path

import networkx as nx
import torch

import start
from gtutor import Graph, batch
from gtutor.cli import main
from gtutor.datasets import from_networkx, load, read_molecules
from gtutor.models import build_model
from gtutor.training import Recipe, calibrate, predict, save_model, train

MODELS = "gt gt-reference sat lsat lsat-subgraph graphormer sapdgt sapdgt-softmin gps gps-no-gnn"
MODELS = [*MODELS.split(), "gkat", "dgt", "gcn"]
SMILES = ["CCO", "c1ccncc1", "CC(=O)Nc1ccc(O)cc1", "CCC(=O)[O-].[Na+]"]


def node_tasks():
    """The karate club, without features and with two numbers for each member."""
    g = nx.karate_club_graph()
    for node in g:
        g.nodes[node].update(age=20 + node * 7 % 31, friends=g.degree[node])
    return {
        "identity": from_networkx(g, "club"),
        "numbers": from_networkx(g, "club", features=["age", "friends"]),
    }


def inputs():
    """What each checkpoint predicts on, by the first word of its name."""
    graphs = {name: dataset.graph for name, dataset in node_tasks().items()}
    return graphs | {"molecules": batch(map(Graph.from_smiles, SMILES))}


def write_checkpoints(folder):
    folder.mkdir()
    bace = load("bace").sample(48, 24, 24)
    rows = [f"{text},{100 + 3 * len(text)},{'abc'[len(text) % 3]}" for text in load("bace").smiles]
    (table := folder / "table.csv").write_text("\n".join(["smiles,mass,kind", *rows[::10]]))
    runs = [("numbers", name, node_tasks()["numbers"]) for name in MODELS]
    runs += [("identity", name, node_tasks()["identity"]) for name in ("gt", "gcn")]
    runs += [("molecules-binary", "gt", bace)]
    runs += [("molecules-regression", "gps", read_molecules(table, targets="mass"))]
    runs += [("molecules-classes", "graphormer", read_molecules(table, targets="kind"))]
    table.unlink()
    predictions = {}
    for kind, name, dataset in runs:
        model = build_model(name, dataset, width=8, layers=1 + (name == "gcn"))
        train(model, dataset, Recipe(epochs=15, learning_rate=0.03, negatives_per_positive=1))
        if kind == "molecules-classes":
            calibrate(model, dataset)
        save_model(model, path := folder / f"{kind}-{name}.safetensors")
        predictions[path.name] = predict(model, inputs()[kind.split("-")[0]]).tolist()
    (folder / "predictions.json").write_text(json.dumps(predictions) + "\n")


def write_starting_weights(path):
    """A seed's weights decide every shipped result, and a state_dict's keys are a format too."""
    found = {}
    for kind, dataset in {"bace": load("bace"), "identity": node_tasks()["identity"]}.items():
        for name in MODELS:
            weights = build_model(name, dataset, seed=1).state_dict()
            sums = {key: round(float(w.double().abs().sum()), 4) for key, w in weights.items()}
            found[f"{kind} {name}"] = sums
    path.write_text(json.dumps(found) + "\n")


def write_class(folder):
    """A master, its handouts, what two students handed in, and their grades with marks."""
    folder.mkdir()
    guide = (start.ROOT / "docs" / "teaching.md").read_text("utf-8")
    (master := folder / "mine.py").write_text(
        "# %%" + guide.split("```python\n# %%")[1].split("```")[0]
    )
    (roster := folder / "roster.csv").write_text("id\nada\nbo\ncy\n")
    main(["assign", str(master), "--roster", str(roster), "--out", str(folder / "handed-in")])
    (folder / "handed-in" / "cy.ipynb").rename(folder / "handout.ipynb")
    for student, answer in [("ada", "2 * x"), ("bo", "2 * x.abs()")]:
        text = (path := folder / "handed-in" / f"{student}.ipynb").read_text("utf-8")
        text = text.replace("raise NotImplementedError", f"return {answer}")
        text = text.replace("summed = None", "summed = numbers.sum()")
        path.write_text(text.replace("*Double-click this cell, and write here.*", "It adds."))
    grade = ["grade", str(master), str(folder / "handed-in"), "--roster", str(roster)]
    main([*grade, "--out", str(folder / "grades.csv")])
    marks = folder / "grades-marks.csv"
    marks.write_bytes(marks.read_bytes().replace(b"ada,,,", "ada,2.5,-1,Très bien".encode()))
    main([*grade, "--out", str(folder / "grades.csv")])
    shutil.rmtree(folder / "grades-feedback")
    (folder / "grades-report.html").unlink()


def write_learners_folder(folder):
    """Lesson 0 alone, which the learner has renamed and begun."""
    main(["lab", str(folder), "--copy-only"])
    first, *others = sorted(folder.iterdir())
    text = first.read_text("utf-8")
    answer = "return x[index]"
    (folder / "my first lesson.ipynb").write_text(
        text.replace("  raise NotImplementedError", f"  {answer}", 1)
    )
    for path in [first, *others]:
        path.unlink()


if __name__ == "__main__":
    out = Path(sys.argv[1])
    torch.manual_seed(0)
    write_checkpoints(out / "checkpoints")
    write_starting_weights(out / "starting_weights.json")
    write_class(out / "class")
    write_learners_folder(out / "my-course")
    cells = "compare --datasets bace --models gcn gt --seeds 1 --budget 0.01 --out"
    main([*cells.split(), str(out / "results.csv")])
    start.MARKER = out / "gtutor-environment.json"
    start.write_marker(kind="pip", path="/course/.venv", recipes=start.fingerprint())
