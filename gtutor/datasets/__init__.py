"""Real data sets, by name, and the result tables that ship with the course."""

from gtutor.datasets._dataset import Dataset
from gtutor.datasets._download import DataUnavailable
from gtutor.datasets._protein import load_ubiquitin
from gtutor.datasets._results import load_results
from gtutor.datasets._table import load, load_or_fall_back

__all__ = [
    "DataUnavailable",
    "Dataset",
    "load",
    "load_or_fall_back",
    "load_results",
    "load_ubiquitin",
]
