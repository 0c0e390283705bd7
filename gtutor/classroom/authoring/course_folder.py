"""The course as students may have it: no masters, no tests with answers, and no git history."""

import shutil
from pathlib import Path

from gtutor.core.files import shipped

PATTERNS = ["start.py", "environment.yml", "pyproject.toml", "constraints.txt", "notebooks/*.ipynb"]
PATTERNS += [f"gtutor/**/*.{suffix}" for suffix in ("py", "js", "css", "html", "typed")]
PATTERNS += ["tools/jupyter/gtutor.json", "LICENSE", "data/**/*.*"]
PAGES = (
    "installing",
    "training",
    "own-data",
    "networks",
    "pretraining",
    "own-model",
    "data",
    "models",
    "glossary",
    "benchmarks",
    "project",
)
PATTERNS += [f"docs/{page}.md" for page in PAGES]
README = """# gtutor

A course on graph transformers, in Jupyter notebooks. With Python 3.11 to 3.14, run

```
python start.py
```

It sets up `.venv/`, and opens your own copy of the lessons, in `my-course/`. Put your
assignments into that folder too. [docs/installing.md](docs/installing.md) covers Colab and
troubleshooting.
"""


def write_course(folder: Path) -> None:
    root = shipped("start.py").parent
    if not (root / "start.py").exists():
        raise ValueError(
            "This needs gtutor's repository. Run it from the environment of a checkout."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not empty. Choose a new folder.")
    for path in [path for pattern in PATTERNS for path in root.glob(pattern)]:
        target = folder / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    (folder / "README.md").write_text(README, encoding="utf-8")
