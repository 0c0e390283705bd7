"""From ChEMBL: ten of MoleculeACE's tables of potency, and a sample of molecules with no labels."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from gtutor.datasets import checksums
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.download import Source
from gtutor.datasets.molecules import from_rows
from gtutor.task import Task

TABLES = {  # and their molecules
    "CHEMBL1871_Ki": 659,
    "CHEMBL2034_Ki": 750,
    "CHEMBL2047_EC50": 631,
    "CHEMBL2147_Ki": 1456,
    "CHEMBL231_Ki": 973,
    "CHEMBL234_Ki": 3657,
    "CHEMBL239_EC50": 1721,
    "CHEMBL262_Ki": 856,
    "CHEMBL2835_Ki": 615,
    "CHEMBL4616_EC50": 682,
}
POTENCY = "y [pEC50/pKi]"
SAMPLE = {"mini_train": 50_000, "valid": 100_000}  # the molecules in each archive


def read_potencies(name: str, count: int, folder: Path) -> Dataset:
    """The test part is the publishers', and its molecules on activity cliffs are the part "cliffs".

    They give no validation part. Ours is a random tenth of their training part.
    """
    table = pd.read_csv(folder / f"{name}.csv", dtype={POTENCY: float})
    rows = zip(table.index + 2, table["smiles"], table[[POTENCY]].to_numpy().tolist(), strict=True)
    task = Task("graph", "regression", ("p" + name.partition("_")[2],), "rmse")
    dataset = from_rows(name.lower(), task, rows)
    if len(dataset) != count or dataset.skipped or dataset.labels.isnan().any():
        raise ValueError(f"{name}.csv does not have {count} molecules with a number")
    is_test = torch.tensor((table["split"] == "test").to_numpy())
    others = torch.where(~is_test)[0]
    others = others[torch.randperm(len(others), generator=torch.Generator().manual_seed(0))]
    valid, train = others.tensor_split([len(others) // 10])
    on_cliffs = torch.tensor((table["cliff_mol"] == 1).to_numpy())
    split = {"train": train.sort().values, "valid": valid.sort().values, "test": is_test}
    return replace(dataset, split=split | {"cliffs": is_test & on_cliffs})


def sample_smiles(folder: Path, counts: dict[str, int] = SAMPLE) -> list[str]:
    smiles = []
    for stem, count in counts.items():
        with zipfile.ZipFile(folder / f"{stem}.zip") as archive:
            listed = archive.read(f"{stem}.txt").decode().split()
        if len(listed) != count:
            raise ValueError(f"{stem}.zip has {len(listed)} molecules, not {count}")
        smiles += listed
    return smiles


def read_sample(counts: dict[str, int], folder: Path) -> Dataset:
    rows = ((line, text, ()) for line, text in enumerate(sample_smiles(folder, counts), 1))
    return from_rows("chembl_sample", Task("graph", "regression", (), "mae"), rows)


MOLECULEACE = [
    Source(
        name=name.lower(),
        folder="moleculeace",
        url=None,
        folder_in_archive="moleculeace",
        files=(),
        read=partial(read_potencies, name, count),
        # All ten come together, since they share a folder. They are 1.2 MB.
        singles={f"{each}.csv": f"{checksums.MOLECULEACE}/{each}.csv" for each in TABLES},
    )
    for name, count in TABLES.items()
]
CHEMBL_SAMPLE = Source(
    name="chembl_sample",
    folder="chembl_sample",
    url=None,
    folder_in_archive="chembl_sample",
    files=(),
    read=partial(read_sample, SAMPLE),
    singles={f"{stem}.zip": f"{checksums.CHEMBL}/{stem}.zip" for stem in SAMPLE},
)
