"""Build the web site from tools/site/, docs/ and the executed notebooks.

    python tools/build_site.py [FOLDER]     default: site/

It needs the extra `site`, and no network. A warning or a broken internal link fails the build.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from gtutor.classroom.slides.deck import MATHJAX, deck, library_file
from gtutor.cli.learners_copy import copy_lessons

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))  # for tools/

from tools.pages.api import api_pages  # noqa: E402
from tools.pages.downloads import with_downloads, write_downloads  # noqa: E402
from tools.pages.front import front_page  # noqa: E402
from tools.pages.lessons import for_reading  # noqa: E402

NEEDS = ("myst_nb", "furo", "sphinx_copybutton", "sphinx_revealjs", "hatchling")
MANUAL = [
    "installing",
    "training",
    "own-data",
    "networks",
    "pretraining",
    "own-model",
    "teaching",
    "project",
    "grading",
    "data",
    "models",
    "architecture",
    "writing-lessons",
    "benchmarks",
]
MARK = ".buildinfo"  # Sphinx writes it into every site


def stage(folder: Path) -> None:
    """The site's sources, laid out as the repository is, so that the same links work in both."""
    from tools.pages.terms import (
        linked_glossary,
        terms_script,
    )  # it needs docutils, which comes with Sphinx

    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copytree(ROOT / "tools" / "site", folder, dirs_exist_ok=True)
    shutil.copy(library_file(MATHJAX, "tex-svg-full.js"), folder / "static")
    copy_lessons(folder / "extra" / "take")
    pages = api_pages(ROOT / "notebooks") | {"static/terms.js": terms_script(ROOT)}
    pages["data/README.md"] = (ROOT / "data" / "README.md").read_text(encoding="utf-8")
    wheel = write_downloads(ROOT, folder / "extra" / "take")
    installing = (ROOT / "docs" / "installing.md").read_text(encoding="utf-8")
    pages["docs/installing.md"] = with_downloads(installing, "../take", wheel)
    pages["docs/glossary.md"] = linked_glossary(ROOT)
    lessons = sorted((ROOT / "notebooks").glob("*.ipynb"))
    for path in lessons:
        notebook = nbformat.read(path, 4)
        pages[f"extra/slides/{path.stem}.html"] = deck(notebook.cells)
        pages[f"notebooks/{path.name}"] = nbformat.writes(for_reading(notebook, path.name))
    pages["index.md"] = with_downloads(front_page(ROOT), "take", wheel)
    for caption, listed in {
        "Lessons": [f"notebooks/{path.stem}" for path in lessons],
        "Manual": [f"docs/{page}" for page in MANUAL],
        "Reference": ["docs/glossary", "api", "data/README"],
    }.items():
        tree = ["\n```{toctree}", ":hidden:", f":caption: {caption}", *listed, "```\n"]
        pages["index.md"] += "\n".join(tree)
    for name, text in pages.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "site")
    out = parser.parse_args(argv).folder
    if out.exists() and not (out / MARK).exists() and (out.is_file() or any(out.iterdir())):
        parser.error(f"{out} exists and is no site. Name another folder.")
    if not all(map(importlib.util.find_spec, NEEDS)):
        parser.error('this needs Sphinx and myst-nb: pip install --editable ".[site]"')
    with tempfile.TemporaryDirectory() as scratch:
        source, html = Path(scratch, "source"), Path(scratch, "html")
        stage(source)
        sphinx = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning"]
        if code := subprocess.call([*sphinx, "--doctree-dir", f"{scratch}/trees", source, html]):
            return code
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(html, out, dirs_exist_ok=True)
    print(f"Open {out / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
