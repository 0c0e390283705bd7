"""BACE: 1,513 molecules, and whether each inhibits the enzyme β-secretase 1. Ships with gtutor."""

import csv
from pathlib import Path

from gtutor.core.files import shipped
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.molecules import from_rows
from gtutor.task import Task


def example_table() -> Path:
    """The path of BACE's table, to try `read_molecules` on.

    >>> pd.read_csv(example_table()).columns.tolist()
    ['smiles', 'active']
    """
    return shipped("data") / "bace.csv"


def load_bace() -> Dataset:
    with example_table().open(encoding="utf-8", newline="") as file:
        table = csv.DictReader(file)
        rows = [(table.line_num, row["smiles"], [float(row["active"])]) for row in table]
    return from_rows("bace", Task("graph", "binary", ("active",), "roc_auc"), rows)
