"""Data as the lessons want it: the shipped result tables, and BACE when a data set is missing."""

import pandas as pd

from gtutor.core.files import shipped
from gtutor.core.messages import show_note
from gtutor.datasets.catalogue import load
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.download import DataUnavailable

FORMAT_VERSION = 1  # of a result table
IN_LESSONS = ("molhiv", "proteins", "nci1", "peptides_func")  # the outputs were made with these


def load_results(name: str) -> pd.DataFrame:
    """The table of this `name`, with experiments that take too long to run in a lesson.

    An unknown name gets an error that lists them all.

    >>> load_results("lesson03_runs").columns.tolist()
    ['dataset', 'experiment', 'seed', 'valid', 'test', 'cpu_seconds']
    """
    tables = {path.stem: path for path in sorted((shipped("data") / "results").glob("*.csv"))}
    if name not in tables:
        raise ValueError(f"There is no result table {name!r}. Choose {', '.join(tables)}.")
    table = pd.read_csv(tables[name])
    if (table["format_version"] > FORMAT_VERSION).any():
        raise ValueError(f"{tables[name]} was written by a newer gtutor. Update gtutor to read it.")
    return table.drop(columns="format_version")


def load_or_fall_back(name: str) -> Dataset:
    """For lessons: `load` this `name`, or if its files cannot be had, BACE with a banner.

    >>> load_or_fall_back("bace").name  # this says which data set you got
    'bace'
    """
    try:
        return load(name)
    except DataUnavailable as error:
        show_note(
            "warning",
            f"This lesson is running on BACE, not on {name}",
            "BACE ships with gtutor: 1,513 molecules, of which nearly half inhibit an enzyme "
            "linked to Alzheimer's disease. Every cell works on it, but your numbers will differ "
            f"from those that the text gives for {name}. Each figure's title names its data set.",
            str(error),
        )
        return load("bace")
