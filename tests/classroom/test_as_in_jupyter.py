"""Ordinary notebooks earn from the grader what they earn in a real kernel."""

import sys

import nbclient
import nbformat
import pytest

from gtutor.classroom.running import processes
from tests.classroom.classes import EXAMPLE, by_student, graded, hand_in, handout, solved, with_cell

# Each is a list of cells that ends with `two`, which a right answer then uses.
PLAIN = {
    "future": [
        "from __future__ import annotations",
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: Unknown\ntwo = P(2).x",
    ],
    "underscore": ["1 + 1", "5;", "print('Łucja ✓')", "two = _"],
    "older outputs": ["2", "3", "two = __ if list(Out.values())[-1] == 3 else 0"],
    "pickle": ["import pickle\nclass K:\n    n = 2", "two = pickle.loads(pickle.dumps(K())).n"],
    "torch save": [
        "import torch\nclass Two(torch.nn.Module):\n    def forward(self):\n        return 2",
        "torch.save(Two(), 'm.pt')\ntwo = torch.load('m.pt', weights_only=False)()",
    ],
    "main": ["import __main__\nif __name__ == '__main__':\n    k = 2\ntwo = __main__.k"],
    "await": ["import asyncio\ntwo = await asyncio.sleep(0, 2)"],
    "source": [
        "import inspect\ndef f():\n    return 2",
        "two = int(inspect.getsource(f).split()[-1])",
    ],
    "threads": [
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(2) as pool:\n    two = sum(pool.map(abs, [1, -1]))"
    ],
    "magics": [
        "%matplotlib inline\n%load_ext autoreload\n%env TWO=2",
        "%%capture said\nimport os\nprint(os.environ['TWO'])",
        "t = %timeit -n 2 -r 2 -o 1 + 1",
        "%%time\ntwo = int(said.stdout) * (t.best > 0)",
    ],
    "time in a function": ["def f(n):\n    m = %time n + 1\n    return m\ntwo = f(1)"],
    "helper": ["%%writefile own.py\nk = 1", "%run own.py", "import own\ntwo = k + own.k"],
    "files": [
        "import os, pathlib, shutil, tempfile\nos.makedirs('a/b')\nopen('a/x', 'w').write('2')",
        "shutil.copy2('a/x', 'y')\nos.rename('y', 'a/b/z')",
        "cd a",
        "with tempfile.TemporaryDirectory() as d:\n"
        "    two = int(pathlib.Path(shutil.copy('b/z', d)).read_text())",
    ],
    "matplotlib": [
        "import matplotlib.pyplot as plt, os\nplt.plot([1, 2])\nplt.title('$x^2$')\n"
        "plt.savefig('p.png')\nplt.show()\ndisplay(plt.gcf())\ntwo = 2 * os.path.exists('p.png')"
    ],
    "widgets": [
        "from gtutor.widgets import LiveCurve\nfrom tqdm.auto import tqdm\n"
        "LiveCurve()\ntwo = len(list(tqdm('ab')))"
    ],
    "numba": ["import numba\n@numba.njit(cache=True)\ndef f():\n    return 2\ntwo = f()"],
    "gtutor": [
        "import torch\nfrom gtutor.attention import sparse_attention\n"
        "from gtutor.datasets import load\ngraph = load('bace').graph.select([0])\n"
        "x = torch.full((graph.num_nodes, 1, 4), 2.0)\n"
        "two = round(sparse_attention(graph, x, x, x).max().item())"
    ],
    "another python": [
        "import subprocess, sys\ncode = 'import gtutor; print(2)'\n"
        "two = int(subprocess.check_output([sys.executable, '-c', code], start_new_session=True))"
    ],
}
FORKING = {
    "pool": [
        "import multiprocessing, torch\ndef half(x):\n    return x / 2",
        "with multiprocessing.get_context('fork').Pool(16) as pool:\n"
        "    two = int(sum(pool.map(half, list(torch.ones(4)))))",
    ],
    "loader": [
        "import torch\nhow = {'num_workers': 2, 'multiprocessing_context': 'fork'}\n"
        "loader = torch.utils.data.DataLoader(torch.ones(2), **how)\ntwo = int(sum(loader))"
    ],
    "shared value": [
        "import multiprocessing\nfork = multiprocessing.get_context('fork')\n"
        "value = fork.Value('i', 0)\n"
        "def add():\n    with value.get_lock():\n        value.value += 1\n"
        "for _i in 'ab':\n    (p := fork.Process(target=add)).start()\n    p.join()\n"
        "two = value.value"
    ],
}
WAYS = PLAIN | (FORKING if sys.platform == "linux" else {})


def notebook_of(mine, cells):
    notebook = handout(mine)
    for source in [*cells, "def double(x):\n    print(x)\n    return two * x"]:
        with_cell(notebook, source)
    return notebook


def test_a_real_kernel_gets_two_in_each_way(tmp_path):
    cells = []
    for way in WAYS.values():
        cells += [f"%cd -q {tmp_path}", *way, "assert two == 2\ndel two"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=tmp_path)


def test_so_does_the_grader(tmp_path, mine):
    files = {f"{way}.ipynb": notebook_of(mine, cells) for way, cells in WAYS.items()}
    rows = by_student(graded(mine, hand_in(tmp_path / "in", files)))
    got = {way: (row["status"], row["double"]) for way, row in rows.items()}
    assert got == dict.fromkeys(WAYS, ("ok", "3"))


def test_so_does_a_new_process_for_each_notebook_as_on_windows(tmp_path, mine, monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    cells = [*PLAIN["underscore"], *PLAIN["torch save"]]
    files = {"a.ipynb": with_cell(notebook_of(mine, cells), "summed = numbers.sum()")}
    (row,) = graded(mine, hand_in(tmp_path / "in", files), "--no-sandbox")
    assert (row["status"], row["total"]) == ("ok", "4")


@pytest.mark.parametrize("way", ["future", "pickle", "await", "helper"])
def test_a_master_may_do_the_same(tmp_path, way):
    cells = "".join(f"# %%\n{cell}\n\n" for cell in PLAIN[way]).replace("\n%", "\n# %")
    (path := tmp_path / "m.py").write_text(cells + EXAMPLE.replace("2 * x", "two * x"), "utf-8")
    script = sys.modules["__main__"]
    assert graded(path, hand_in(tmp_path / "in", {"a.ipynb": solved(str(path))}))[0]["total"] == "4"
    assert sys.modules["__main__"] is script
