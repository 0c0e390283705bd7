"""The ZINC benchmark's 12,000 molecules (Dwivedi et al. 2020), as SMILES.

The benchmark itself holds only graphs. Its indices point into the lists of SMILES of Jin et al.
(2018), and its target is a formula, so the table is derived from those two when it is first loaded.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gtutor import chemistry
from gtutor.core.files import write_whole
from gtutor.datasets.checksums import ZINC_INDEX
from gtutor.datasets.dataset import Dataset, in_order
from gtutor.datasets.download import Source
from gtutor.datasets.molecules import from_rows
from gtutor.task import Task

if TYPE_CHECKING:
    from rdkit.Chem import Mol

LISTS = "https://github.com/wengong-jin/icml18-jtnn/raw/master/data/zinc"
LINES = {"train": 220_011, "valid": 24_445, "test": 5_000}  # of each whole list
COUNTS = {"train": 10_000, "valid": 1_000, "test": 1_000}
STEMS = {"train": "train", "valid": "val", "test": "test"}  # of the index files
TARGET = "logP_SA_cycle_normalized"
TABLE = "zinc_subset.csv"


def penalised_logp(molecule: Mol) -> float:
    """logP, less how hard the molecule is to make, less a penalty for a cycle of over six atoms.

    The weights are those by which the benchmark standardises the three terms.
    """
    import networkx
    from rdkit.Chem import Crippen, GetAdjacencyMatrix

    cycles = networkx.cycle_basis(networkx.Graph(GetAdjacencyMatrix(molecule)), root=0)
    excess = max([6, *map(len, cycles)]) - 6
    difficulty = _synthetic_accessibility()(molecule)
    logp = Crippen.MolLogP(molecule)
    return 0.6976318 * logp - 1.1981676 * difficulty - 3.47513911 * excess + 2.11182997


@cache
def _synthetic_accessibility() -> Callable[[Mol], float]:
    """Ertl and Schuffenhauer's (2009) score, which RDKit ships as a script and not as a module."""
    from rdkit import RDConfig

    script = Path(RDConfig.RDContribDir, "SA_Score", "sascorer.py")
    spec = importlib.util.spec_from_file_location("sascorer", script)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.calculateScore


def derive(lines: Mapping[str, int], folder: Path) -> bytes:
    """The table as a CSV, from the publishers' files in `folder`."""
    rows = []
    for part, stem in STEMS.items():
        listed = (folder / f"{part}.txt").read_text(encoding="utf-8-sig").split()
        if len(listed) != lines[part]:
            raise ValueError(f"{part}.txt has {len(listed)} molecules, not {lines[part]}")
        for index in (folder / f"{stem}.index").read_text().replace(",", " ").split():
            smiles = listed[int(index)]
            rows.append((smiles, penalised_logp(chemistry.parse(smiles)), part))
    table = pd.DataFrame(rows, columns=["smiles", TARGET, "split"])
    return table.to_csv(index=False, float_format="%.6f", lineterminator="\n").encode()


def read_subset(counts: Mapping[str, int], lines: Mapping[str, int], folder: Path) -> Dataset:
    stored = folder / TABLE
    content = stored.read_bytes() if stored.is_file() else derive(lines, folder)
    table = pd.read_csv(io.BytesIO(content), dtype={TARGET: float})
    if table["split"].tolist() != [part for part, n in counts.items() for _ in range(n)]:
        raise ValueError(f"its parts do not have {', '.join(map(str, counts.values()))} molecules")
    rows = zip(table.index + 2, table["smiles"], table[[TARGET]].to_numpy().tolist(), strict=True)
    dataset = from_rows("zinc_subset", Task("graph", "regression", (TARGET,), "mae"), rows)
    if dataset.skipped or dataset.labels.isnan().any():
        raise ValueError(f"{TABLE} has a row with no molecule or no number")
    if not stored.is_file():
        with contextlib.suppress(OSError):  # in a read-only folder, it is derived each time
            write_whole(stored, content)
    return replace(dataset, split=in_order(counts))


ZINC_SUBSET = Source(
    name="zinc_subset",
    folder="zinc_subset",
    url=None,
    folder_in_archive="zinc_subset",
    files=(),
    read=partial(read_subset, COUNTS, LINES),
    singles={f"{part}.txt": f"{LISTS}/{part}.txt" for part in STEMS}
    | {f"{stem}.index": f"{ZINC_INDEX}/{stem}.index" for stem in STEMS.values()},
    derived=TABLE,
)
