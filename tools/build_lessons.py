"""Rebuild the executed notebooks from their sources in notebooks/src.

    python tools/build_lessons.py          the lessons whose source has changed
    python tools/build_lessons.py 01 03    these, changed or not
    python tools/build_lessons.py --prose  keep the outputs, where no code has changed

It needs real DGL and the lessons' data sets, because nbval holds the lessons to these outputs.
"""

import argparse
import base64
import io
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import jupytext
import nbclient
import nbformat
from PIL import Image

from gtutor.cli.lab_extension import WIDGET_VIEW
from gtutor.core.files import write_whole
from gtutor.exercises import progress

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # for tools/

from tools.set_address import TITLE, setting, with_first_cell

NOTEBOOKS = Path(__file__).resolve().parent.parent / "notebooks"
COMMAND = "python tools/build_lessons.py"
COVER = "<Figure: With the soft minimum, each query attends to its own region>"  # for the README
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
NEED_A_KERNEL = ("widgets/js/live_curve.js", "widgets/js/upload.js")  # the site shows their stills


def sources() -> list[Path]:
    return sorted((NOTEBOOKS / "src").glob("[0-9]*.py"))


def published() -> list[Path]:
    """The lessons that the README lists. The others are drafts, of which the tests ask less."""
    readme = (NOTEBOOKS.parent / "README.md").read_text(encoding="utf-8")
    return [source for source in sources() if f"(notebooks/{source.stem}.ipynb)" in readme]


def built(source: Path) -> Path:
    return source.parent.parent / f"{source.stem}.ipynb"


def drift(source: Path) -> str | None:
    """Says so, and what to do, if the notebook is not what its source would build."""

    def content(notebook: nbformat.NotebookNode) -> list[tuple[str, str, list[str] | None]]:
        return [(c.cell_type, c.source, c.metadata.get("tags")) for c in notebook.cells]

    target = built(source)
    if target.exists() and content(nbformat.read(target, 4)) == content(jupytext.read(source)):
        return None
    return f"{target.name} does not match src/{source.name}. Edit the source, then run: {COMMAND}"


def what_is_missing() -> str | None:
    """Why this environment's outputs would not be the reference ones, if they would not."""
    from gtutor.compat.detect import find_dgl
    from gtutor.datasets.catalogue import DOWNLOADED
    from gtutor.datasets.for_lessons import IN_LESSONS

    absent = [name for name in IN_LESSONS if DOWNLOADED[name].find() is None]
    return find_dgl().reason or (f"{absent[0]} is not on this computer" if absent else None)


def _make_fit_to_keep(output: nbformat.NotebookNode, widgets: dict[str, dict]) -> None:
    """A widget's view is dead without its kernel. Its data is kept instead, for the site."""
    if view := output.data.pop(WIDGET_VIEW, None):
        about = output.metadata["gtutor"]
        if about["module"] not in NEED_A_KERNEL:
            data = widgets[view["model_id"]]["state"]["data"]
            about["data"] = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    if "image/png" in output.data:
        picture = base64.b64decode(output.data["image/png"])
        if output.data.get("text/plain") == COVER:
            write_whole(NOTEBOOKS.parent / "docs" / "cover.png", picture)
        smaller = io.BytesIO()  # with 256 colours it takes a third of the room
        Image.open(io.BytesIO(picture)).convert("RGB").quantize(256).save(smaller, "png")
        output.data["image/png"] = base64.b64encode(smaller.getvalue()).decode()


def stored_widgets(notebook: Path) -> dict[str, dict]:
    """The data of each widget in a built notebook, by its module. Of the quizzes, the last."""
    cells = json.loads(notebook.read_bytes())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    kept = [output.get("metadata", {}).get("gtutor", {}) for output in outputs]
    return {about["module"]: json.loads(about["data"]) for about in kept if "data" in about}


def _save(notebook: nbformat.NotebookNode, path: Path) -> None:
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # random ones would show up in every diff
        cell.metadata = {"tags": cell.metadata.tags} if "tags" in cell.metadata else {}
        if cell.source.startswith("# @title"):  # the Colab cell is folded, there and in JupyterLab
            cell.metadata = {"cellView": "form", "jupyter": {"source_hidden": True}}
    write_whole(path, (nbformat.writes(nbformat.from_dict(notebook)) + "\n").encode())


def build(source: Path) -> None:
    if TITLE not in source.read_text(encoding="utf-8"):  # a new lesson
        write_whole(source, with_first_cell(source, *setting()).encode())
    notebook = jupytext.read(source)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, progress.switched_off():
        nbclient.NotebookClient(
            notebook,
            kernel_name="python3",
            record_timing=False,
            coalesce_streams=True,
            resources={"metadata": {"path": folder}},
        ).execute()
    seconds = time.perf_counter() - start
    widgets = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "data" in output:
                _make_fit_to_keep(output, widgets)
    _save(notebook, built(source))
    print(f"{built(source).name}: {seconds:.0f} s, {built(source).stat().st_size / 1e6:.2f} MB")


def rebuild_prose(source: Path) -> None:
    """The source's prose, around the code cells as they were last run."""
    notebook = nbformat.read(built(source), 4)
    cells = jupytext.read(source).cells
    ran, code = ([c for c in each if c.cell_type == "code"] for each in (notebook.cells, cells))
    if [cell.source for cell in ran] != [cell.source for cell in code]:
        sys.exit(f"The code of {source.name} has changed. Build it without --prose.")
    for old, new in zip(ran, code, strict=True):
        new.update(outputs=old.outputs, execution_count=old.execution_count)
    notebook.cells = cells
    _save(notebook, built(source))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lessons", nargs="*", metavar="NN", help="default: those that have changed")
    parser.add_argument("--prose", action="store_true", help="run nothing, and keep the outputs")
    args = parser.parse_args()
    wanted = args.lessons
    if unknown := set(wanted) - {source.name[:2] for source in sources()}:
        parser.error(f"there is no lesson {unknown.pop()} in notebooks/src")
    if not args.prose and (missing := what_is_missing()):
        parser.error(f"{missing}. docs/writing-lessons.md says how to set up for this.")
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    if data := os.environ.get("GTUTOR_DATA"):  # the kernels run in another folder
        os.environ["GTUTOR_DATA"] = str(Path(data).expanduser().resolve())
    for source in sources():
        if source.name[:2] in wanted if wanted else drift(source):
            try:
                (rebuild_prose if args.prose else build)(source)
            except nbclient.exceptions.CellExecutionError as error:
                sys.exit(f"{source.name} failed, and its notebook is unchanged.\n{error}")


if __name__ == "__main__":
    main()
